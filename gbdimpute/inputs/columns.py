"""Which column of an outcome's table plays which role."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gbdimpute.errors import InputError
from gbdimpute.inputs import vocabulary
from gbdimpute.inputs.bounds import Bound, find_bounds
from gbdimpute.inputs.messages import choices, option, quoted
from gbdimpute.inputs.tables import Table, as_typed
from gbdimpute.inputs.vocabulary import among, first, words
from gbdimpute.reference.names import fold

_BOUNDS = {
    "lower": Bound("percentile", 2.5, None),
    "upper": Bound("percentile", 97.5, None),
    "se": Bound("se", 95, None),
    "log_se": Bound("log_se", 95, None),
}
ROLES = ("country", "value", *_BOUNDS, *vocabulary.ROLES)
NATIONAL = ("population", "births")


@dataclass(frozen=True)
class Roles:
    named: Mapping[str, str]  # role: column
    bounds: Mapping[str, Bound]
    places: Sequence[str]
    adjust: Mapping[str, str]
    chosen: frozenset[str]  # the roles that the user gave
    national: str | None  # the shipped denominator that the user asked for
    is_review: bool  # a FERG 2025 review sheet

    def get(self, role: str) -> str | None:
        return self.named.get(role)

    @property
    def figures(self) -> list[str]:
        """The columns of which a row needs one to say anything."""
        return list(filter(None, map(self.get, ("value", "display", "median", "cases"))))

    @property
    def used(self) -> list[str]:
        return [*self.places, *self.named.values(), *self.bounds, *self.adjust.values()]


def chosen_roles(columns: Mapping[str, str]) -> dict[str, str]:
    """The user's --column choices by role. An empty name turns a role off."""
    chosen = {}
    for given, name in columns.items():
        role = given.strip().casefold()
        if role not in (*ROLES, "iso3"):
            raise InputError(
                f"{option('column', f'{given}={name}')}: there is no such role. "
                f"The roles are {', '.join(ROLES)}."
            )
        chosen["country" if role == "iso3" else role] = name.strip()
    return chosen


def assign(
    table: Table, places: Sequence[str], choice: Mapping[str, str], adjust: Sequence[str]
) -> Roles:
    found = {role: table.find(name) for role, name in choice.items() if name}
    national = None
    if found.get("denominator", "") is None and choice["denominator"].casefold() in NATIONAL:
        national = choice["denominator"].casefold()
        del found["denominator"]
    adjusted = {name: table.find(name) for name in adjust}
    faults = [
        table.no_column(option("column", f"{role}={choice[role]}"), choice[role])
        for role, column in found.items()
        if column is None
    ]
    faults += [table.no_column("--adjust", name) for name in adjust if not adjusted[name]]
    if faults:
        raise InputError(*faults)

    named = {role: column for role, column in found.items() if column and role != "country"}
    free = [c for c in table.cells if c not in (*places, *named.values(), *adjusted.values())]
    is_review = bool(first(table.cells, ["valuex", "valuemean", "valuemedian"])) and any(
        fold(name).startswith("reflocation") for name in table.cells
    )
    for role, names in vocabulary.ROLES.items():
        # In a review sheet, rows with a sample size keep it; only the others are national.
        is_open = role not in choice or (role == "denominator" and national and is_review)
        if is_open and (matches := among(free, names)):
            named[role] = matches[0]
            free.remove(matches[0])
            if role in ("cases", "denominator") and fold(matches[0]) != role and matches[1:]:
                faults.append(_several(table, role, matches))
    figures = [named[role] for role in ("value", "cases") if role in named]
    bounds = find_bounds(c for c in table.cells if c in free or c in figures)
    bounds = {name: bound for name, bound in bounds.items() if name not in figures}
    free = [c for c in free if c not in bounds]
    usual = first(table.cells, vocabulary.VALUES)
    has_counts = "cases" in named and ("denominator" in named or national is not None)
    if "value" not in choice and not is_review:
        if value := _value_column(table, free, has_counts, "cases" in named):
            named["value"] = value
    elif is_review and "value" not in choice:
        extra = {"value": first(free, ["valuemean"]), "median": first(free, ["valuemedian"])}
        named |= {role: column for role, column in extra.items() if column}

    value = named.get("value")
    is_usual = usual is None or value in (usual, None)
    if value and not is_usual:  # the file's own counts and bounds are about its own value
        named = {r: c for r, c in named.items() if r in choice or r not in ("cases", "denominator")}
    if faults and not is_review and "cases" in named and ("denominator" in named or not value):
        raise InputError(*faults)
    if value and value == usual:
        shown = {
            "display": first((c for c in free if c != value), vocabulary.DISPLAYS),
            "prefix": first(free, vocabulary.PREFIXES),
        }
        named |= {role: column for role, column in shown.items() if column}
    bounds = {
        name: bound
        for name, bound in bounds.items()
        if (bound.owner == (value or named.get("cases")) if bound.owner else is_usual)
        and not any(_BOUNDS[role][:2] == bound[:2] for role in choice if role in _BOUNDS)
    }
    if any(bound.owner for bound in bounds.values()):
        owned = {bound[:2] for bound in bounds.values() if bound.owner}
        bounds = {n: b for n, b in bounds.items() if b.owner or b[:2] not in owned}
    bounds |= {named.pop(role): bound for role, bound in _BOUNDS.items() if role in named}
    _refuse_twins(table, named, bounds, choice)
    levels = {name: str(column) for name, column in adjusted.items()}
    return Roles(named, bounds, places, levels, frozenset(choice), national, is_review)


def _several(table: Table, role: str, names: Sequence[str]) -> str:
    options = choices("column", (f"{role}={name}" for name in names))
    return f"{table.file}: several columns could hold the {role}. Choose one:{options}"


def _value_column(table: Table, free: list[str], has_counts: bool, has_cases: bool) -> str | None:
    if value := first(free, vocabulary.VALUES):
        return value
    others = [c for c in free if fold(c) not in vocabulary.DIMENSION_NAMES]
    others = [c for c in others if not vocabulary.IDS.search(words(c))]
    candidates = [name for name in others if table.is_numeric(name)]
    if len(estimate := among(candidates, ["estimate"])) == 1 and first(free, ["method"]):
        return estimate[0]
    if has_cases:  # any other number beside the counts is more likely a covariate
        candidates = [
            name
            for name in candidates
            if vocabulary.RATE_WORDS.search(words(name)) or fold(name) in ("estimate", "mean")
        ]
        if not candidates or (has_counts and len(candidates) > 1):
            return None
    if len(candidates) > 1:
        raise InputError(_several(table, "value", candidates))
    if not candidates and len(others) != 1:
        raise InputError(
            f"{table.file}: no column holds rates. Call one value, or give --column value=NAME."
        )
    return (candidates or others)[0]


def _refuse_twins(
    table: Table, named: Mapping[str, str], bounds: Mapping[str, Bound], choice: Mapping[str, str]
) -> None:
    """Two columns with one name, or with one meaning, are never settled by their order."""
    for role, column in named.items():
        twins = [name for name in table.cells if fold(as_typed(name)) == fold(column)]
        if len(twins) > 1 and role not in choice:
            raise InputError(_several(table, role, twins))
    seen: dict[tuple[str, float], str] = {}
    for name, bound in bounds.items():
        if (other := seen.setdefault((bound.kind, bound.percent), name)) != name:
            raise InputError(
                f"{table.file}: {quoted(other)} and {quoted(name)} give the same bound. Remove "
                "one, or choose with --column lower=NAME --column upper=NAME."
            )

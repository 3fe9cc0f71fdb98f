"""The units to estimate: the WHO Member States, or the user's own, with their groupings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gbdimpute import reference
from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import selection, vocabulary
from gbdimpute.inputs.groups import shared
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import quoted
from gbdimpute.inputs.places import Gazetteer
from gbdimpute.inputs.reading import AS_IT_IS, Reading
from gbdimpute.inputs.sources import Source, load_all
from gbdimpute.inputs.tables import Table, only
from gbdimpute.inputs.vocabulary import among, first, words

_MEASURES = {
    "latitude": (("latitude", "lat"), -90, 90),
    "longitude": (("longitude", "lon", "long", "lng"), -180, 360),
    "population": (("population", "pop"), 0, np.inf),
    "births": (("births", "livebirths"), 0, np.inf),
}
_CODES = ("iso3", "code", "unitcode", "unitid", "id", "pcode")
_NAMES = ("country", "countryname", "name", "unitname", "unit")


@dataclass(frozen=True, eq=False, repr=False)
class Units:
    """The countries, districts or territories that get an estimate.

    Attributes:
        table: By code (the index is named iso3): the display name `country`, the groupings and
            perhaps latitude, longitude, population and births.
        groupings: The columns that group the units.
        hierarchy: Nested groupings, from coarse to fine.
        headers: What the user's own list called its codes and names.
    """

    table: pd.DataFrame
    groupings: tuple[str, ...]
    hierarchy: tuple[str, ...]
    is_who: bool
    headers: tuple[str, ...] = ()

    def gazetteer(self, reading: Reading = AS_IT_IS) -> Gazetteer:
        return Gazetteer(self.table["country"], reading.names, self.headers, self.is_who)

    def to_frame(self) -> pd.DataFrame:
        return self.table.reset_index()

    def __repr__(self) -> str:
        kind = "WHO Member States" if self.is_who else "units"
        groupings = ", ".join(self.groupings) or "nothing"
        return f"<Units: {len(self.table)} {kind}, grouped by {groupings}>"

    def _repr_html_(self) -> str:
        return self.table.to_html(max_rows=20)


def read_units(
    source: Source | None = None, *, groups: Source | None = None, reading: Reading = AS_IT_IS
) -> Units:
    """The WHO Member States, or the units in `source`, with any further `groups`.

    >>> read_units().hierarchy
    ('who_region', 'who_subregion')
    """
    if source is None:
        table = reference.members().drop(columns=["iso2", "m49"]).sort_index()
        groupings = tuple(name for name in table if name not in ("country", *_MEASURES))
        units = Units(table, groupings, ("who_region", "who_subregion"), True)
    else:
        units = _own_units(only(load_all(source, decimal=reading.decimal)))
    if groups is None:
        return units
    return _with_groups(units, only(units.gazetteer(reading).load(groups, reading)), reading)


def with_grouping(units: Units, name: str, sources: Sequence[Source], reading: Reading) -> Units:
    """Add the column `name`, from the first of these tables that has it, as a grouping."""
    for source in sources:
        for table in units.gazetteer(reading).load(source, reading):
            if column := table.find(name):
                return _with_groups(units, table, reading, {column: name})
    return units


def _own_units(table: Table) -> Units:
    account = Account(table)
    measures = {role: first(table.cells, names) for role, (names, _, _) in _MEASURES.items()}
    free = [name for name in table.cells if name not in measures.values()]
    if not free:
        raise InputError(f"{table.file}: no column names the units. Add one called code or name.")
    code, name = _identifiers(table, free)
    codes, shown = table.text(code), table.text(name)
    shown = np.where(shown == "", codes, shown)
    account.name_rows(np.arange(len(codes)), shown.tolist(), codes.tolist())
    account.fault(codes == "", f"{quoted(code)} is empty. Give every unit a code.")
    repeated = shared(selection.level_codes(table, code), codes != "")
    account.fault(repeated, f"{quoted(code)} is repeated. List each unit once, with its own code.")
    columns = {"country": shown}
    groupings = _groupings(account, [c for c in free if c not in (code, name)])
    columns |= groupings
    for role, column in measures.items():
        if column:
            _, least, most = _MEASURES[role]
            columns[role] = values = account.numbers(column).value
            outside = (values < least) | (values > most) | ((values == 0) & (least == 0))
            account.fault(outside, f"{quoted(column)} is out of range. Correct it.")
    account.check()
    frame = pd.DataFrame(columns, index=pd.Index(codes, name="iso3")).sort_index()
    names = tuple(groupings)
    return Units(frame, names, _hierarchy(frame, names), False, tuple(dict.fromkeys((code, name))))


def _identifiers(table: Table, columns: list[str]) -> tuple[str, str]:
    """The columns of codes and names: those that tell most units apart, by their headers first."""
    columns = [c for c in columns if not vocabulary.is_row_label(c)] or columns
    counts = {
        name: len(set(table.text(name)) - {""})
        for name in columns
        if name == columns[0] or not table.is_numeric(name) or vocabulary.IDS.search(words(name))
    }
    telling = [name for name, count in counts.items() if count >= 0.6 * max(counts.values())]
    telling.sort(key=counts.__getitem__, reverse=True)
    codes = among(telling, _CODES) or [c for c in telling if words(c).endswith((" code", " id"))]
    texts = [c for c in telling if c not in codes and not table.is_numeric(c)]
    names = among(texts, _NAMES) or texts
    code = (codes or names or telling)[0]
    return code, (names or [code])[0]


def _groupings(account: Account, columns: Sequence[str]) -> dict[str, np.ndarray]:
    """Columns of labels, or of whole numbers that repeat. Other numbers are no groups."""
    table, found = account.table, {}
    for name in columns:
        labels = table.label(name)
        if table.is_numeric(name):
            value = table.numbers(name).value[account.live]
            if (value % 1 > 0).any() or len(np.unique(value)) == len(value) > 1:
                continue
        if vocabulary.REMARKS.search(words(name)) or not labels[account.live].any():
            continue
        account.fault(labels == "", f"{quoted(name)} is empty. Put every unit in a group.")
        is_taken = name in ("country", "iso3", "world", *_MEASURES)
        found[f"{name}_group" if is_taken else name] = labels
    return found


def _is_nested(table: pd.DataFrame, coarse: str, fine: str) -> bool:
    return len(table[[coarse, fine]].drop_duplicates()) == table[fine].nunique()


def _same_groups(first: pd.Series, second: pd.Series) -> bool:
    return bool((pd.factorize(first)[0] == pd.factorize(second)[0]).all())


def _hierarchy(table: pd.DataFrame, groupings: Sequence[str]) -> tuple[str, ...]:
    """The longest chain of groupings in which each divides the one before."""
    sizes = {name: table[name].nunique() for name in groupings}
    chains: list[tuple[str, ...]] = [()]
    for name in sorted((n for n in groupings if 1 < sizes[n] < len(table)), key=sizes.__getitem__):
        fits = [
            chain
            for chain in chains
            if not chain or (sizes[chain[-1]] < sizes[name] and _is_nested(table, chain[-1], name))
        ]
        chains.append((*max(fits, key=len), name))
    return max(chains, key=len)


def _with_groups(
    units: Units, table: Table, reading: Reading, wanted: dict[str, str] | None = None
) -> Units:
    gazetteer = units.gazetteer(reading)
    account = Account(table)
    places = gazetteer.columns(table)
    gazetteer.locate(account, places)
    groups = _groupings(account, list(wanted or (c for c in table.cells if c not in places)))
    groups = {(wanted or {}).get(column, column): labels for column, labels in groups.items()}
    if not groups:
        account.faults.append(f"{table.file}: no column holds groups. Add one with their names.")
    own = pd.DataFrame({"iso3": account.iso3, **groups})[account.live].drop_duplicates()
    twice = np.isin(account.iso3, own["iso3"][own["iso3"].duplicated()].tolist())
    account.fault(twice, "one unit is in two groups. List it once.")
    known = [name for name in (wanted or {}).values() if name in units.groupings and name in own]
    if known and _same_groups(own[known[0]], own["iso3"].map(units.table[known[0]])):
        return units
    if len(lacking := units.table.index.difference(own["iso3"].tolist())):
        account.faults.append(
            f"{table.file}: no group for {listing(lacking, 20)}. Every unit needs one, with or "
            "without data: add them, or give them all in --groups FILE."
        )
    account.check()
    frame = units.table.drop(columns=list(groups), errors="ignore").join(own.set_index("iso3"))
    names = tuple(dict.fromkeys((*units.groupings, *groups)))
    hierarchy = units.hierarchy
    if not units.is_who or set(hierarchy) & set(groups):
        hierarchy = _hierarchy(frame, hierarchy if units.is_who else names)
    return replace(units, table=frame, groupings=names, hierarchy=hierarchy)

"""What moved between two runs, and what changed to move it."""

import html
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.folder import read_records, read_table, write_tables
from gbdimpute.outputs.wording import number_text, setting_text, unit_text, years_text

_ENDS = ("median", "lower", "upper")
_FIGURES = dict.fromkeys(_ENDS, float)
_TOTALS = ("rate_median", "rate_lower", "rate_upper", "cases_median")
_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class Diff:
    """The differences from run A to run B. Each table holds only the rows that differ.

    Attributes:
        countries: Both runs' figures, the largest move first. `ratio` is B's median over A's.
            `shift` is the move as a share of the way to the end of A's interval, so that
            `outside` is true beyond 1 or -1.
        totals: The same for totals, with their cases.
        evidence: Rows of evidence that were added, removed or changed.
        changes: Input files, settings, model choices and versions.
        notes: What to know before comparing the figures.
    """

    countries: pd.DataFrame
    totals: pd.DataFrame
    evidence: pd.DataFrame
    changes: pd.DataFrame
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        return self.countries.copy()

    def write(self, folder: str | Path) -> None:
        """The four tables, as `diff_countries.csv` and so on."""
        names = ("countries", "totals", "evidence", "changes")
        write_tables(folder, {f"diff_{name}.csv": getattr(self, name) for name in names})

    def summary(self) -> str:
        countries, totals = self.countries, self.totals
        status = countries[countries["status_a"] != countries["status_b"]]
        world_first = totals.sort_values("level", key=lambda level: level != "world", kind="stable")
        sections = {
            _heading("Country estimates", countries): [
                f"{row.iso3} {row.year}: {_move(row)}" for row in countries.itertuples()
            ],
            _heading("Totals", totals): [
                f"{row.group} ({row.level}) {row.year}: {_move(row)}{_cases(row)}"
                for row in world_first.itertuples()
            ],
            "Changes of status": [
                f"{row.iso3}: {row.status_a or 'absent'} -> {row.status_b or 'absent'}"
                for row in status.drop_duplicates(["iso3", "status_a", "status_b"]).itertuples()
            ],
            "Evidence": [
                f"{row.iso3} {row.year} {row.change}: {' -> '.join(filter(None, (row.a, row.b)))}"
                for row in self.evidence.itertuples()
            ],
            "Inputs, settings and versions": [
                f"{row.kind} {row.name}: {row.a or 'none'} -> {row.b or 'none'}"
                for row in self.changes.itertuples()
            ],
        }
        blocks = list(self.notes)
        if countries.empty and totals.empty:
            blocks.append("No estimate moved.")
        for heading, lines in sections.items():
            more = [f"... and {len(lines) - _SHOWN:,} more"] * (len(lines) > _SHOWN)
            blocks += ["\n  ".join([f"{heading}:", *lines[:_SHOWN], *more])] * bool(lines)
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>"


class _Side(NamedTuple):
    countries: pd.DataFrame
    totals: pd.DataFrame
    evidence: pd.DataFrame
    run: dict[str, Any]


def diff(a: Fit | str | Path, b: Fit | str | Path) -> Diff:
    """Compare two runs. Each is a `Fit`, a saved fit or an output folder.

    >>> import gbdimpute as gi
    >>> fit = gi.impute(gi.example("tuberculosis"), "median")
    >>> gi.diff(fit, fit)
    No estimate moved.
    """
    old, new = _side(a), _side(b)
    notes = _unit_notes(old.run, new.run)
    years = old.run["years"], new.run["years"]
    if years[0] != years[1]:
        notes.append(f"A estimates {years_text(old.run)} and B {years_text(new.run)}.")
        if len(years[0]) == len(years[1]) == 1:
            countries, totals = (table.assign(year=years[1][0]) for table in old[:2])
            old = old._replace(countries=countries, totals=totals)
    return Diff(
        _moves(old.countries, new.countries, ["iso3", "year"], ["status"]),
        _moves(old.totals, new.totals, ["level", "group", "year"], ["cases_median"]),
        _evidence_changes(old.evidence, new.evidence),
        _record_changes(old.run, new.run),
        tuple(notes),
    )


def _side(source: Fit | str | Path) -> _Side:
    if not isinstance(source, Fit) and not Path(source).is_dir():
        from gbdimpute.outputs.storage import load

        source = load(source)
    if isinstance(source, Fit):
        countries, totals, evidence = source.countries, source.totals(), source.evidence
        run = source.run
    else:
        folder = Path(source)
        try:
            run = next(each for each in read_records(folder) if "countries.csv" in each["files"])
            countries, totals = read_table(folder, "countries"), read_table(folder, "totals")
            evidence = read_table(folder, "evidence", run["settings"]["adjust"])
            countries = countries.astype({"iso3": str, "year": int, "status": str} | _FIGURES)
            totals = totals.astype(dict.fromkeys(_TOTALS, float) | {"year": int})
        except (StopIteration, OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{folder} lacks the run.json, countries.csv, totals.csv and evidence.csv that "
                "impute writes, or they were changed. For a batch, give one job's folder."
            ) from None
    totals = totals.rename(columns={f"rate_{end}": end for end in _ENDS})
    return _Side(countries, totals, evidence, run)


def _unit_notes(a: dict[str, Any], b: dict[str, Any]) -> list[str]:
    units = f"A is {unit_text(a)} and B is {unit_text(b)}."
    is_rescaled = a["per"] and b["per"] and a["per"] != b["per"]
    if is_rescaled or {a["denominator"], b["denominator"]} == {"population", "births"}:
        raise InputError(
            f"The units differ, so the rates cannot be compared. {units} "
            "Run both with the same --per and --denominator."
        )
    if unit_text(a) != unit_text(b):
        return [f"The units may differ. {units} The rates are compared as they stand."]
    return []


def _moves(a: pd.DataFrame, b: pd.DataFrame, keys: list[str], extra: list[str]) -> pd.DataFrame:
    names = [*extra, *_ENDS]
    both = a[keys + names].merge(b[keys + names], "outer", keys, suffixes=("_a", "_b"))
    differs = np.zeros(len(both), bool)
    for name in names:
        pair = [f"{name}_a", f"{name}_b"]
        both[pair] = both[pair].fillna("") if name == "status" else both[pair].astype(float)
        old, new = both[pair].to_numpy().T
        # The last digits differ between machines.
        differs |= old != new if name == "status" else ~np.isclose(old, new, 1e-9, 0, True)
    both = both[differs]
    step = both["median_b"] - both["median_a"]
    step = step.mask(step.abs() <= 1e-9 * both["median_a"], 0)
    reach = (both["upper_a"].where(step > 0, both["lower_a"]) - both["median_a"]).abs()
    shift = (step / reach).mask(step == 0, 0)
    both = both.assign(ratio=both["median_b"] / both["median_a"], shift=shift)
    both = both.assign(outside=shift.abs() > 1, size=shift.abs(), step=step.abs())
    both = both.sort_values(["size", "step"], ascending=False, kind="stable")
    return both.drop(columns=["size", "step"]).reset_index(drop=True)


def _evidence_changes(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Rows count by their content, so a new order in the file is no change."""
    old, new = _described(a), _described(b)
    places: dict[tuple[Any, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, own in enumerate((old - new, new - old)):
        for *place, text in sorted(own.elements()):
            places[tuple(place)][side].append(text)
    rows = [
        (*place, "changed" if was and now else "removed" if was else "added", was, now)
        for place in sorted(places)
        for was, now in zip_longest(*places[place], fillvalue="")
    ]
    return pd.DataFrame(rows, columns=["iso3", "year", "study", "change", "a", "b"])


def _described(evidence: pd.DataFrame) -> Counter[tuple[Any, ...]]:
    figures = evidence.drop(columns=["iso3", "year", "study", "row"])
    texts = [
        ", ".join(
            f"{name} {cell:.12g}" if isinstance(cell, float) else f"{name} {cell}"
            for name, cell in row.items()
            if not pd.isna(cell) and cell != ""
        )
        for row in figures.to_dict("records")
    ]
    return Counter(zip(evidence["iso3"], evidence["year"], evidence["study"], texts, strict=True))


def _record_changes(a: dict[str, Any], b: dict[str, Any]) -> pd.DataFrame:
    old, new = _facts(a), _facts(b)
    rows = [
        (*key, old.get(key, ""), new.get(key, ""))
        for key in sorted(old | new)
        if old.get(key, "") != new.get(key, "")
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "a", "b"])


def _facts(run: dict[str, Any]) -> dict[tuple[str, str], str]:
    """Files go by their contents, so one that was only moved or renamed is no change."""
    inputs, files = defaultdict(list), {each["name"]: "a file" for each in run["inputs"]}
    for each in run["inputs"]:
        inputs[each["role"]].append(f"SHA-256 {each['sha256'][:12]}")
    chosen = {name: run[name] for name in ("clusters", "covariates")}
    chosen |= {"name": run["model"], "engine": run["diagnostics"].get("engine")}
    parts = {
        "input": inputs,
        "setting": run["settings"],
        "model": run["recipes"].get(run["model"], {}) | chosen,
        "version": run["versions"],
    }
    return {(k, name): setting_text(v, files) for k in parts for name, v in parts[k].items()}


def _heading(what: str, moves: pd.DataFrame) -> str:
    return f"{what} that differ ({len(moves):,}; {moves['outside'].sum():,} left A's interval)"


def _move(row: Any) -> str:
    a, b = (
        "absent"
        if np.isnan(getattr(row, f"median_{side}"))
        else "{} ({} to {})".format(*(number_text(getattr(row, f"{e}_{side}")) for e in _ENDS))
        for side in "ab"
    )
    change = f", {row.ratio - 1:+.1%}" if np.isfinite(row.ratio) else ""
    return f"{a} -> {b}{change}" + ", outside" * row.outside


def _cases(row: Any) -> str:
    a, b = number_text(row.cases_median_a), number_text(row.cases_median_b)
    return f"; cases {a or 'none'} -> {b or 'none'}" if a or b else ""

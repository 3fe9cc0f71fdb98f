"""The outcome: a file of rates, counts or studies becomes checked observations."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import scale, selection, subgroups, vocabulary, years
from gbdimpute.inputs.columns import Roles, assign, chosen_roles
from gbdimpute.inputs.ledger import LONGEST, Account, row_counts, row_range
from gbdimpute.inputs.rates import read_rates
from gbdimpute.inputs.reading import AS_IT_IS, Reading
from gbdimpute.inputs.sources import Source
from gbdimpute.inputs.tables import Table, only
from gbdimpute.inputs.units import Units
from gbdimpute.reference.names import fold


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """The usable observations of one outcome, and the fate of every input row.

    Attributes:
        rows: iso3, year, value, lower, upper, se, log_se, cases, exposure, denominator, below,
            study, row and the columns to adjust for. Where there are counts, value is
            cases / exposure. It is NaN only for a row that is `below` a limit.
        ledger: file, row, label, iso3, year, status and reason.
        label: The indicator's name, else the file's.
        per: The unit of the values, if the user gave it.
        stated: The unit that the file itself states, and its words.
        part: Any words by which the file suggests that its rates are not for everyone.
        is_sample: Whether the rows are the estimates that `records estimate` writes.
    """

    rows: pd.DataFrame
    ledger: pd.DataFrame
    label: str
    per: float | None
    stated: tuple[float, str] | None = None
    part: str | None = None
    is_sample: bool = False

    def summary(self) -> str:
        ledger = self.ledger[self.ledger["reason"] != "empty row"]
        counts = pd.Series(row_counts(ledger), index=ledger.index)
        units = self.rows["iso3"].nunique()
        text = (
            f"{listing(ledger['file'].unique())}: {len(self.rows):,} of {counts.sum():,} rows "
            f"used, from {units:,} {'country' if units == 1 else 'countries'}"
        )
        if converted := (ledger["status"] == "converted").sum():
            text += f" ({converted:,} converted)"
        aside = counts[ledger["status"] == "set aside"].groupby(ledger["reason"]).sum()
        aside = aside.sort_values(ascending=False, kind="stable")
        if len(aside):
            reasons = listing((f"{count:,} {why}" for why, count in aside.items()), 8, "; ")
            text += f"; {aside.sum():,} set aside: {reasons}"
        return text + "."

    def to_frame(self) -> pd.DataFrame:
        return self.rows.copy()

    def __repr__(self) -> str:
        return f"<Evidence {self.summary()}>"

    def _repr_html_(self) -> str:
        return self.rows.dropna(axis=1, how="all").to_html(index=False, max_rows=20, na_rep="")


def read_evidence(
    source: Source,
    units: Units,
    *,
    reading: Reading = AS_IT_IS,
    per: float | None = None,
    proportion: bool = False,
    adjust: Sequence[str] = (),
) -> Evidence:
    """Read rates, counts or studies of all years, from a spreadsheet or a portal's download.

    >>> from gbdimpute.inputs import read_units
    >>> table = pd.DataFrame({"country": ["Kenya", "World"], "value": ["12 [8-17]", "9"]})
    >>> read_evidence(table, read_units()).rows[["iso3", "value", "upper"]].values.tolist()
    [['KEN', 12.0, 17.0]]
    """
    if per is not None and not (per > 0 and math.isfinite(per)):
        raise InputError(f"--per {per} is not above zero. Give the unit, such as --per 100000.")
    gazetteer = units.gazetteer(reading)
    table = only(gazetteer.load(source, reading, is_data=True))
    choice = chosen_roles(reading.columns)
    table = _shortened(table, reading)
    places = (
        [table.find(choice["country"]) or ""] if choice.get("country") else gazetteer.columns(table)
    )
    table = _lengthen(table, reading, choice, places)
    roles = assign(table, places, choice, adjust)

    account = Account(table, forgives=roles.is_review)
    dates = years.date_columns(roles.named)
    narrowed = _select(account, roles, reading, dates)
    gazetteer.locate(account, places)
    years.date(account, *dates)
    account.require_rows()
    if not np.isnan(account.year[account.live]).all():
        account.fault(np.isnan(account.year), "no year, though other rows have one. Fill it in.")
    _refuse_mixtures(account, roles, narrowed)

    rates = read_rates(account, roles, per, proportion)
    selection.check_repeats(account, roles)
    account.require_rows()
    account.check()

    live = account.live
    columns = {"iso3": account.iso3, "year": account.year, **rates}
    columns |= {"study": _studies(table, roles), "row": table.rows}
    if taken := [name for name in adjust if name in columns]:
        raise InputError(f"--adjust cannot use {taken[0]!r}, which has a meaning of its own.")
    for name, column in roles.adjust.items():
        columns[name] = table.label(column)
        account.fault(
            np.isin(columns[name], ["", "NA"]), f"{name!r} is empty. Give every row a level."
        )
    account.check()
    rows = pd.DataFrame({name: values[live] for name, values in columns.items()})
    stated = scale.stated_unit(account, roles, account.numbers(roles.get("value"), False), per)
    label, within = _label(account, roles), subgroups.breakdown(account)
    about = scale.describe(account, (*vocabulary.SUBJECTS, "unit"))
    part = ", ".join(within) or subgroups.naming_a_part([*about, roles.get("value") or ""])
    label, is_sample = ", ".join([label, *within]), scale.is_estimate(account, roles)
    return Evidence(rows, account.ledger(), label, per, stated, part, is_sample)


def _is_year(name: str, column: str | None = None) -> bool:
    return fold(name) in ("year", fold(column or "year"))


def _shortened(table: Table, reading: Reading) -> Table:
    """A bulk download without the rows that --where leaves out, which are only counted."""
    for name, wanted in reading.where.items():
        if len(table.cells) > LONGEST and not _is_year(name):
            out = ~selection.matching(table, name, wanted)
            if out.any():
                line = row_range(out.sum(), *table.rows[out][[0, -1]])
                skipped = {**table.skipped, line: selection.left_out(name, wanted)}
                table = replace(table, cells=table.cells[~out], skipped=skipped)
    return table


def _lengthen(table: Table, reading: Reading, choice: dict[str, str], places: list[str]) -> Table:
    """A table with years as columns, in long form. Rows left out by --where are not expanded."""
    wide = {name: span for name, span in years.year_columns(table).items() if name not in places}
    if not wide or any(table.find(name) in wide for name in choice.values() if name):
        return table
    keep = np.ones(len(table.cells), dtype=bool)
    for name, wanted in reading.where.items():
        if not _is_year(name):
            keep &= selection.matching(table, name, wanted)
    indicator = {"indicator": vocabulary.DIMENSIONS["indicator"]}
    named = keep & (table.text(places[0]) != "") if places[0] else keep
    if not reading.where and (faults := selection.mixtures(table, named, places, indicator)):
        raise InputError(*faults)
    return years.to_long(table, wide, keep)


def _select(
    account: Account, roles: Roles, reading: Reading, dates: tuple[str | None, str | None]
) -> list[str]:
    """Set aside the rows that --where leaves out or that are empty. Returns its columns."""
    table, narrowed = account.table, []
    for name, wanted in reading.where.items():
        if not _is_year(name, dates[0]):
            narrowed.append(selection.where_column(table, name))
            account.set_aside(
                ~selection.matching(table, name, wanted), selection.left_out(name, wanted)
            )
    has_figure = np.logical_or.reduce([table.numbers(name).filled for name in roles.figures])
    account.set_aside(~has_figure, "no value")
    for name, wanted in reading.where.items():
        if _is_year(name, dates[0]):
            year = years.mid_years(table, *dates)
            keep = selection.in_years(table, np.where(account.live, year, np.nan), wanted)
            account.set_aside(~keep, selection.left_out(name, wanted))
    return narrowed


def _refuse_mixtures(account: Account, roles: Roles, narrowed: list[str]) -> None:
    families = dict(vocabulary.DIMENSIONS)
    if scale.is_estimate(account, roles):
        families["method"] = ("method",)
    exempt, blanks = [*narrowed, *roles.used], not roles.is_review
    faults = selection.mixtures(account.table, account.live, exempt, families, blank_counts=blanks)
    if faults:
        column = roles.get("value")
        if column and not roles.national and not roles.is_review:
            values = account.table.numbers(column).value
            if counts := scale.count_evidence(account, roles, values):
                faults.insert(0, scale.counts_refusal(account, column, counts))
        raise InputError(*account.faults, *faults)


def _studies(table: Table, roles: Roles) -> np.ndarray:
    column = roles.get("study")
    if column is None:
        return np.full(len(table.cells), "", dtype=object)
    study = table.label(column)
    published = vocabulary.first(table.cells, ["sourceyear"])
    if published and fold(column).endswith("author"):
        study = np.where(study == "", "", study + " " + table.text(published))
    return np.where(study == "NA", "", study)


def _label(account: Account, roles: Roles) -> str:
    if subjects := scale.describe(account, vocabulary.SUBJECTS):
        return ", ".join(subjects)
    name = roles.get("value") or "value"
    is_generic = fold(name) in vocabulary.VALUES or re.fullmatch("rate|estimate|mean", fold(name))
    return account.table.stem if is_generic else name

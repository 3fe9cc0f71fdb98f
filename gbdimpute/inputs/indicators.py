"""Covariates: every indicator in a file, by country and year."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import vocabulary, years
from gbdimpute.inputs.bounds import find_bounds
from gbdimpute.inputs.groups import combine, examples, shared
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.places import Gazetteer
from gbdimpute.inputs.reading import AS_IT_IS, Reading
from gbdimpute.inputs.selection import level_codes
from gbdimpute.inputs.sources import Source
from gbdimpute.inputs.tables import TIER, Table
from gbdimpute.inputs.units import Units
from gbdimpute.inputs.vocabulary import among, first, words
from gbdimpute.reference.names import fold


@dataclass
class _Series:
    """One column's values in the rows that have one."""

    stem: str
    period: tuple[int, int] | None  # set when the header gives it
    rows: np.ndarray
    values: np.ndarray

    def keep(self, mask: np.ndarray) -> None:
        if not mask.all():
            self.rows, self.values = self.rows[mask], self.values[mask]


def read_covariates(
    source: Source, units: Units, *, reading: Reading = AS_IT_IS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every indicator in a file, as rows of iso3, year, covariate and value, and the ledger.

    Each numeric column is a covariate, and so is each indicator, sex or age of a long table.
    A value without a year is timeless.

    >>> from gbdimpute.inputs import read_units
    >>> table = pd.DataFrame({"country": ["Peru"], "rain": [1738]})
    >>> read_covariates(table, read_units())[0].values.tolist()
    [['PER', nan, 'rain', 1738.0]]
    """
    gazetteer = units.gazetteer(reading)
    tables = gazetteer.load(source, reading)
    parts = [read_indicators(table, gazetteer, len(tables) > 1) for table in tables]
    long, ledger = (pd.concat([part[i] for part in parts], ignore_index=True) for i in (0, 1))
    return long, ledger


def read_indicators(
    table: Table, gazetteer: Gazetteer, name_sheet: bool
) -> tuple[pd.DataFrame, pd.DataFrame, list[np.ndarray]]:
    """The long table, the ledger, and the values' positions in the source."""
    account = Account(table)
    places = gazetteer.columns(table)
    wide = years.year_columns(table)
    free = [name for name in table.cells if name not in places and name not in wide]
    dates = years.date_columns(
        {role: first(free, names) for role, names in vocabulary.ROLES.items()}
    )
    free = [name for name in free if name not in dates]
    measured, splits, aside = _sort_columns(table, free, bool(wide))
    columns = {name: (stem, years.span(period)) for name, (stem, period) in wide.items()}
    columns |= {name: ("" if fold(name) in vocabulary.VALUES else name, None) for name in measured}
    bounds = find_bounds(stem for stem, _ in columns.values() if stem)
    aside |= {name: "a column of bounds" for name, (stem, _) in columns.items() if stem in bounds}
    columns = {name: column for name, column in columns.items() if name not in aside}
    if not columns:
        raise InputError(f"{table.file}: no column holds numbers. Add one for each covariate.")

    # Only rows with a value need a known country, so the numbers are read first.
    series, doubts = [], {}
    has_value = np.zeros(len(account.live), dtype=bool)
    for name, (stem, period) in columns.items():
        numbers = table.numbers(name)
        has_value |= numbers.filled
        rows = np.flatnonzero(np.isfinite(numbers.value)).astype(np.int32)
        series.append(_Series(stem, period, rows, numbers.value[rows]))
        if numbers.unreadable.any() or numbers.two_ways.any():
            doubts[name] = numbers
        account.convert(numbers.below | numbers.above, "a limit, taken as the value")
    account.set_aside(~has_value, "no value")
    gazetteer.locate(account, places)
    length = years.date(account, *dates)
    for name, numbers in doubts.items():
        account.faults += table.number_faults(name, numbers, account.live)
    for one in series:
        one.keep(account.live[one.rows])
    key = combine(np.zeros(len(length), np.int8), *(level_codes(table, name) for name in splits))
    if shared(cell := combine(account.unit, account.year, key), account.live).any():
        further = _further_splits(account, series, cell, list(aside))
        key = combine(key, *(level_codes(table, name) for name in further))
        splits += further
        _settle_repeats(account, series, combine(cell, key), length)
    account.require_rows()
    account.check()

    labels = _labels(table, splits, key, name_sheet)
    unused = {name: why for name, why in aside.items() if name not in splits}
    long = _stack(account, series, key, labels)
    return long, account.ledger(unused), [one.rows for one in series]


def _stack(
    account: Account, series: list[_Series], key: np.ndarray, labels: list[str]
) -> pd.DataFrame:
    size = sum(len(one.rows) for one in series)
    # As objects, millions of rows share a few thousand strings.
    iso3, covariate = np.empty(size, dtype=object), np.empty(size, dtype=object)
    year, value = np.empty(size), np.empty(size)
    names = {
        stem: np.array(
            [TIER.join(filter(None, (x, stem))) or account.table.stem for x in labels], object
        )
        for stem in {one.stem for one in series}
    }
    start = 0
    for one in series:
        part = slice(start, start := start + len(one.rows))
        account.codes.take(account.spelling[one.rows], out=iso3[part], mode="clip")
        names[one.stem].take(key[one.rows], out=covariate[part], mode="clip")
        year[part] = sum(one.period) // 2 if one.period else account.year[one.rows]
        value[part] = one.values
    columns = {"iso3": iso3, "year": year, "covariate": covariate, "value": value}
    return pd.DataFrame(
        {name: pd.Series(x, dtype=x.dtype, copy=False) for name, x in columns.items()}, copy=False
    )


def _sort_columns(
    table: Table, columns: list[str], is_wide: bool
) -> tuple[list[str], list[str], dict[str, str]]:
    """The columns of values, those that split the rows into indicators, and the rest with why."""
    bounds = find_bounds(columns)
    value = first(columns, vocabulary.VALUES)
    display = first((name for name in columns if name != value), vocabulary.DISPLAYS)
    numeric = [name for name in columns if table.is_numeric(name) or name == value]
    texts = [name for name in columns if name not in numeric]
    splits = list(filter(None, (first(texts, names) for names in vocabulary.DIMENSIONS.values())))
    aside = {}
    for name in columns:
        if name in bounds and name in numeric:
            aside[name] = "a column of bounds"
        elif vocabulary.IDS.search(words(name)):
            aside[name] = "a column of identifiers"
        elif name == display and value:
            aside[name] = f"a column that repeats {value}"
        elif name in texts or ((is_wide or value) and vocabulary.REMARKS.search(words(name))):
            aside[name] = "a column without numbers"
    return [name for name in numeric if name not in aside], splits, aside


def _clashes(series: Sequence[_Series], cell: np.ndarray) -> list[np.ndarray]:
    """For each column, which of its values share their cell with another."""
    return [np.bincount(cell[one.rows], minlength=1)[cell[one.rows]] > 1 for one in series]


def _further_splits(
    account: Account, series: list[_Series], cell: np.ndarray, others: list[str]
) -> list[str]:
    """Other columns that part many repeated rows, as urban and rural or two indicator codes do."""
    table = account.table
    coded = among((one.stem for one in series), vocabulary.DIMENSION_NAMES)  # sex as 1 and 2
    bounds = find_bounds(others)
    others = [n for n in others if n not in bounds and not vocabulary.REMARKS.search(words(n))]
    others.sort(key=lambda name: bool(vocabulary.IDS.search(words(name))))
    found = []
    for name in [*coded, *others]:
        if not shared(cell, account.live).any():
            break
        codes = level_codes(table, name)
        before = sum(map(np.sum, _clashes(series, cell)))
        finer = combine(cell, codes)
        parted = before - sum(map(np.sum, _clashes(series, finer)))
        is_breakdown = len(np.unique(codes)) <= max(2, len(codes) / 3) and (
            len(np.unique(finer[account.live])) >= 1.2 * len(np.unique(cell[account.live]))
        )
        is_named = fold(name) in vocabulary.DIMENSION_NAMES
        if before and (is_breakdown or (is_named and (parted or finer.max() > cell.max()))):
            found.append(name)
            cell = finer
    series[:] = [one for one in series if one.stem not in found]
    return found


def _settle_repeats(
    account: Account, series: list[_Series], cell: np.ndarray, length: np.ndarray
) -> None:
    """Of several values for one year keep the shortest period's, once. Never average them."""
    has_value = np.zeros(len(cell), dtype=bool)
    conflict = has_value.copy()
    for one, clash in zip(series, _clashes(series, cell), strict=True):
        rows = one.rows[clash]
        repeats = pd.DataFrame(
            {"cell": cell[rows], "length": length[rows], "value": one.values[clash]}
        )
        shortest = repeats[repeats["length"] == repeats.groupby("cell")["length"].transform("min")]
        distinct = shortest.drop_duplicates()
        conflict[rows[distinct.index[distinct["cell"].duplicated(keep=False)]]] = True
        keep = ~clash
        keep[np.flatnonzero(clash)[distinct.index]] = True
        one.keep(keep)
        has_value[one.rows] = True
    account.fault(
        conflict,
        "different values for one country and year, which are never averaged. Keep one row, or "
        "tell them apart in a column called indicator.",
    )
    account.set_aside(~has_value, "another row gives this year")


def _labels(table: Table, splits: list[str], key: np.ndarray, name_sheet: bool) -> list[str]:
    """The name of each combination of the splitting columns."""
    rows = examples(key)
    parts = [[table.sheet if name_sheet else ""] * len(rows)]
    for name in splits:
        codes, texts = table.labels(name)
        parts.append([f"{name} {text}" if text.isdigit() else text for text in texts[codes[rows]]])
    return [TIER.join(filter(None, levels)) for levels in zip(*parts, strict=True)]

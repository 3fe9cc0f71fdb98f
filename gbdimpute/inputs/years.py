"""Years: in a column, as ranges, or as the headers of a wide table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import numerals, vocabulary
from gbdimpute.inputs.groups import combine, examples
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import quoted
from gbdimpute.inputs.tables import TIER, YEAR, Table, as_typed

_YEAR = r"(?:1[89]|20)\d\d"
_RANGE = re.compile(rf"({_YEAR}) ?(?:-|/|to) ?({_YEAR}|\d\d)")
# Annual series are dated at the start, middle or end of the year. Other dates may be months.
_DAY = r"0?1[-/.]0?[17]|0?7[-/.]0?1|30[-/.]0?6|0?6[-/.]30|31[-/.]12|12[-/.]31"
_DAY += r"|0?1[- ](?:jan|jul)[a-z]*|30[- ]june?|31[- ]dec[a-z]*"
# A spreadsheet that takes the number 2009 for a date makes it 1 July 1905.
_DATE = re.compile(
    rf"(?:(?!1905)({_YEAR})[-/.](?:{_DAY})|(?:{_DAY})[-/. ](?!1905)({_YEAR}))"
    r"(?:[ T]0?0:00(?::00)?(?:Z|[+-]\d\d:\d\d)?)?",
    re.IGNORECASE,
)
_STEM = re.compile(rf"(?=.*[^\d\W_])(.+?)[ _.]?\(?(?<!\d)({_YEAR})\)?")


def span(text: str) -> tuple[int, int] | None:
    """The first and last year of a period.

    >>> span("2013-14"), span("2005 [YR2005]"), span("soon")
    ((2013, 2014), (2005, 2005), None)
    """
    text = re.sub(
        r"^([12])[ ,.'](\d{3})(?:[.,]0+)?$|^(\d{4})[.,]0+$", r"\1\2\3", numerals.tidy(text)
    )
    if single := YEAR.fullmatch(text) or _DATE.fullmatch(text) or re.fullmatch(f"({_YEAR})", text):
        year = int(single[single.lastindex or 1])
        return year, year
    if ends := _RANGE.fullmatch(text):
        start, end = int(ends[1]), int(ends[1][: 4 - len(ends[2])] + ends[2])
        end += 100 * (
            len(ends[2]) == 2 and ends[1][2] == "9" and ends[2][0] == "0" and start < 2000
        )
        return (start, end) if start <= end else None
    return None


def date_columns(named: Mapping[str, str | None]) -> tuple[str | None, str | None]:
    """Of the columns by role, the year's, or else those of the period's start and end."""
    if named.get("year"):
        return named["year"], None
    return named.get("year_start"), named.get("year_end")


def _periods(table: Table, start: str | None, end: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code into the distinct periods, and their first and last years or NaN."""
    columns = [table.distinct(name) for name in (start, end) if name]
    if not columns:
        return np.zeros(len(table.cells), dtype=np.int8), np.full((1, 2), np.nan)
    spans = [
        np.array([span(text) or (np.nan, np.nan) for text in texts], float) for _, texts in columns
    ]
    if len(columns) == 1:
        return columns[0][0], spans[0]
    group = combine(columns[0][0], columns[1][0])
    first, last = (
        ends[codes[examples(group)]] for (codes, _), ends in zip(columns, spans, strict=True)
    )
    first, last = np.where(np.isnan(first), last, first), np.where(np.isnan(last), first, last)
    return group, np.c_[first[:, 0], last[:, 1]]


def mid_years(table: Table, start: str | None, end: str | None) -> np.ndarray:
    codes, ends = _periods(table, start, end)
    return np.floor(ends.mean(axis=1))[codes]


def date(account: Account, start: str | None, end: str | None) -> np.ndarray:
    """Give each row its year, and note those that are no years. Returns the periods' lengths."""
    table = account.table
    periods, ends = _periods(table, start, end)
    account.year = np.floor(ends.mean(axis=1))[periods]
    for name in filter(None, (start, end)):
        odd = table.test(name, lambda x: not span(x) and x.casefold() not in numerals.MISSING)
        if (odd := odd & account.live).any():
            cells = listing(map(quoted, dict.fromkeys(table.text(name)[odd])), 4)
            remedy = "Write it as 2005 or 2003-2007, or rename the column."
            account.fault(odd, f"{cells} in {quoted(name)} is not a year. {remedy}")
            account.set_aside(odd, "not a year")
    length = np.nan_to_num(ends[:, 1] - ends[:, 0]).astype(np.int16)[periods]
    account.fault(length < 0, "the period ends before it starts. Correct the years.")
    account.convert(length > 0, "dated at the middle of its period")
    return length


def year_columns(table: Table) -> dict[str, tuple[str, str]]:
    """The columns of a wide table that hold a year, each with what it measures and its period."""
    found, stemmed = {}, {}
    for name in table.cells:
        bare = as_typed(name)
        tiers = bare.split(TIER)
        if period := next(filter(span, tiers), None):
            if bare != name:
                raise InputError(
                    f"{table.file}: two columns are called {quoted(bare)}. Rename or remove one."
                )
            found[name] = (TIER.join(tier for tier in tiers if tier != period), period)
        elif parts := _STEM.fullmatch(name):
            stemmed[name] = (parts[1], parts[2])
    if vocabulary.first(table.cells, vocabulary.ROLES["year"]):
        return found
    # rate_2005 beside rate_2010 is a series, but a lone population_2020 is just a name.
    repeats = Counter(stem for stem, _ in stemmed.values())
    return found | {name: parts for name, parts in stemmed.items() if repeats[parts[0]] > 1}


def to_long(table: Table, wide: dict[str, tuple[str, str]], keep: np.ndarray) -> Table:
    """One row for each filled cell of the kept rows, and one for every other row."""
    stems = list(dict.fromkeys(stem for stem, _ in wide.values()))
    others = table.cells.drop(columns=list(wide))
    made = ["year", *(stem or "value" for stem in stems)]
    others.columns = [
        f"{c} (other)" if vocabulary.among(made, [vocabulary.fold(c)]) else c for c in others
    ]
    kept = np.flatnonzero(keep)
    chosen = table.cells[list(wide)].iloc[kept].set_axis(kept)
    parts = []
    for period in dict.fromkeys(period for _, period in wide.values()):
        names = {name: stem or "value" for name, (stem, when) in wide.items() if when == period}
        has_value = np.logical_or.reduce(
            [numerals.parse(chosen[name], str).filled for name in names]
        )
        cells = {
            stem: chosen[name].to_numpy(dtype=object)[has_value] for name, stem in names.items()
        }
        parts.append(pd.DataFrame({**cells, "year": period}, kept[has_value], dtype=object))
    long = pd.concat(parts)
    rest = np.setdiff1d(np.arange(len(keep)), long.index)
    if len(rest):
        long = pd.concat([long, pd.DataFrame(index=rest)])
    long = long.sort_index(kind="stable")
    cells = others.iloc[long.index].assign(**{name: long[name].to_numpy() for name in made})
    return replace(table, cells=cells)

"""Finding the table in a grid of cells: its header, and the titles, notes and totals around it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import numerals
from gbdimpute.inputs.messages import at
from gbdimpute.inputs.tables import TIER, YEAR, Table, as_text, filled, unique_names
from gbdimpute.reference.names import fold

HeaderTest = Callable[[Sequence[str]], bool]
_NOTE = re.compile(
    r"#(?!\d)|[*†`]|(sources?|notes?|footnotes?|data from|last updated|exported|generated)\b",
    re.IGNORECASE,
)
_SURE_NOTE = re.compile(r":|^\W+ |( .*){3}")
_UNIT = re.compile(r"[-%]|[(\[]\D.*[)\]]|per .*", re.IGNORECASE)


def top_rows(grid: pd.DataFrame) -> dict[int, list[str]]:
    top = grid.iloc[:60]
    rows = zip(top.index, top.to_numpy(dtype=object), strict=True)
    texts = {number: [" ".join(as_text(cell).split()) for cell in row] for number, row in rows}
    return {number: row for number, row in texts.items() if any(row)}


def _count(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _has_figures(row: Sequence[str]) -> bool:
    return any(numerals.is_number(cell) and not YEAR.fullmatch(cell) for cell in row)


def _find_header(head: dict[int, list[str]], is_header: HeaderTest | None) -> int:
    """The first row that names a known column, else the first that is as wide as the data."""
    rows = list(head.values())
    usual = median_low(_count(row) for row in rows[len(rows) // 2 :])
    if max(map(_count, rows)) > 1:
        usual = max(usual, 2)
    if is_header:
        known = [
            n
            for n, row in head.items()
            if _count(row) >= min(usual, 2) and is_header(row) and not _has_figures(row)
        ]
        if known:
            return next((n for n in known if _count(head[n]) >= usual), known[0])
    left = min(next(i for i, cell in enumerate(row) if cell) for row in rows)
    numbers = list(head)
    for i, row in enumerate(rows):
        # R and pandas leave the name of the row labels empty.
        if _count(row) + (not row[left]) >= usual and not row[left].startswith("# "):
            if i and _has_figures(row) and _count(rows[i - 1]) > 1:
                return numbers[i - 1]
            return numbers[i]
    return numbers[0]


def find_table(raw: Table, is_header: HeaderTest | None) -> Table:
    grid = raw.cells
    head = top_rows(grid)
    if not head:
        raise InputError(f"{raw.file}: there is no header in the first rows, and no data.")
    top = _find_header(head, is_header)
    header = names = head[top]
    figures = [cell for cell in header if numerals.is_number(cell)]
    # Ages may name columns, and pandas numbers them from 0.
    is_data = len(figures) == len(header) and figures[0] != "0"
    if (is_data or not all(map(str.isdigit, figures))) and not any(map(YEAR.fullmatch, header)):
        raise InputError(
            f"{at(raw.file, [top])}: the table starts with numbers. Add a row of column names."
        )
    first = next(i for i, cell in enumerate(header) if cell)
    start = top
    while (above := head.get(start - 1)) and above[first] in ("", header[first]):
        if any(above[:first]):
            break
        if _count(above) < 2 and len(set(filter(None, names))) == _count(names):
            break
        # A merged cell holds its text in the leftmost column only.
        spread = pd.Series([cell or None for cell in above]).ffill().fillna("")
        names = [
            TIER.join(dict.fromkeys(filter(None, (over, name)))) if name else ""
            for over, name in zip(spread, names, strict=True)
        ]
        start -= 1
    titles = {n: " ".join(filter(None, row)) for n, row in head.items() if n < start}
    skipped: dict[int, str] = dict.fromkeys(titles, "title above the header")

    body = grid.iloc[grid.index.get_loc(top) + 1 :]
    empty = np.flatnonzero(~filled(body[first]))
    for column in body:
        empty = empty[~filled(body[column].iloc[empty])] if len(empty) else empty
    skipped |= dict.fromkeys(body.index[empty], "empty row")
    skipped |= _footers(body, first, skipped)
    below = head.get(top + 1)
    if below and not below[first] and all(map(_UNIT.fullmatch, filter(None, below))):
        skipped[top + 1] = "a row of units"
        titles[top + 1] = " ".join(below)
    for n in body.index[(body[first] == grid.at[top, first]).to_numpy(dtype=bool)]:
        if list(top_rows(body.loc[[n]]).values()) == [header]:
            skipped[n] = "repeated header"
    if drop := [n for n in skipped if n > top]:
        end = len(body) - len(drop)  # a slice spares the copy when only footers go
        body = body.iloc[:end] if min(drop) == top + 1 + end else body.drop(index=drop)
    if body.empty:
        raise InputError(f"{raw.file}: there are no data rows below the header in row {top}.")

    last = max(i for i, name in enumerate(names) if name)
    stray = {i: filled(body[i]) for i, name in enumerate(names) if not name}
    beyond = np.logical_or.reduce(
        [np.zeros(len(body), bool), *(stray[i] for i in stray if i > last)]
    )
    if raw.sheet is None and beyond.any():
        raise InputError(
            f"{at(raw.file, body.index[beyond])}: more cells than the header has names. Put "
            "quotes around names and numbers that hold the separator, or name every column."
        )
    kept = [i for i, name in enumerate(names) if name or stray[i].any()]
    cells = body[kept].set_axis(unique_names([names[i] for i in kept]), axis=1)
    return replace(raw, cells=cells, skipped=skipped, titles=tuple(titles.values()))


def _footers(body: pd.DataFrame, first: int, empty: dict[int, str]) -> dict[int, str]:
    """The closing rows that are a total, read like notes, or are lone texts after an empty row."""
    found: dict[int, str] = {}
    lone: dict[int, str] = {}
    tail = body.iloc[-40:]
    for number, row in zip(tail.index[::-1], tail.to_numpy(dtype=object)[::-1], strict=True):
        cells = list(filter(None, map(as_text, row)))
        if number in empty:
            found, lone = found | lone, {}
        elif _NOTE.match(cells[0]) and len(cells) <= 2 and not _has_figures(cells):
            lone[number] = "note, not data"
            # In two columns, "Source water,died" is as full as any record.
            if len(row) > len(cells) or _SURE_NOTE.search(cells[0]) or _NOTE.fullmatch(cells[0]):
                found, lone = found | lone, {}
        elif len(cells) == 1 and len(row) > 1 and " " in as_text(row[first]):
            lone[number] = "note, not data"
        else:
            label = as_text(row[first])
            is_sum = fold(label) in ("total", "grandtotal") and all(
                map(numerals.is_number, cells[1:])
            )
            # As a sex or an age group, Total is on other rows too.
            if is_sum and (body[first] == row[first]).sum() == 1:
                found[number] = "an aggregate"
            break
    return found

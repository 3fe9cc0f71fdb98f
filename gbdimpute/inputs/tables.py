"""The one way in: any source becomes a table with a header, and no row goes unaccounted for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median_low

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import formats, numerals
from gbdimpute.inputs.delimited import read_delimited
from gbdimpute.inputs.messages import at, choices, listing, quoted
from gbdimpute.reference.names import fold

Source = str | os.PathLike[str] | pd.DataFrame
HeaderTest = Callable[[Sequence[str]], bool]
TIER = " | "  # joins the rows of a header that has several
YEAR = re.compile(r"(?:x|y|yr|year)?[ _]?((?:19|20)\d\d)(?:\.0| ?\[yr\d{4}\])?", re.IGNORECASE)
_NOTE = re.compile(
    r"[#*†]|(sources?|notes?|footnotes?|data from|last updated|exported|generated)\b", re.IGNORECASE
)
_SIDE_SHEET = re.compile(
    r"metadata|codebook|read ?me|notes?$|drop.?down|dictionary|instructions|^about|^cover$",
    re.IGNORECASE,
)


def as_text(cell: object) -> str:
    """A cell as it was typed: a spreadsheet's 2005.0 is 2005."""
    if isinstance(cell, str):
        return cell.replace("\ufeff", "").replace("\u200b", "").strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


@dataclass(frozen=True)
class Table:
    """Cells under their header, indexed by the row numbers that the user sees."""

    file: str
    stem: str
    cells: pd.DataFrame
    skipped: dict[int | str, str] = field(default_factory=dict)  # row: why it is no data
    titles: tuple[str, ...] = ()
    decimal: str | None = None
    point_is_usual: bool = True  # whether 1.234 is a decimal when nothing says otherwise
    sheet: str | None = None
    is_typed: bool = False  # whether the source gave each column a type

    @cached_property
    def rows(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def distinct(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column as codes into its distinct texts, which is how large files stay quick."""
        cells = self.cells[name]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, values = cells.cat.codes.to_numpy(), cells.cat.categories
            # The header and the rows that were dropped leave their texts among the categories.
            used = np.zeros(len(values) + 1, dtype=bool)
            used[codes] = True
            texts = [
                as_text(v) if is_used else ""
                for v, is_used in zip(values.tolist(), used, strict=False)
            ]
        else:
            codes, values = pd.factorize(cells)
            texts = [as_text(value) for value in values.tolist()]
        return codes, np.array([*texts, ""], dtype=object)

    def text(self, name: str) -> np.ndarray:
        codes, values = self.distinct(name)
        return values[codes]

    def numbers(self, name: str) -> numerals.Numbers:
        return numerals.parse(self.cells[name], self._settle)

    def is_numeric(self, name: str) -> bool:
        """Whether at least half of the filled cells, judged by a sample, are numbers."""
        cells = self.cells[name]
        if len(cells) > 1000:
            sample = cells.iloc[:: len(cells) // 500]
            if filled(sample).sum() < 100:
                sample = cells[filled(cells)]
            cells = sample.iloc[:: len(sample) // 500 + 1].astype(object)
        numbers = numerals.parse(cells, lambda mark: mark)
        return 0 < numbers.filled.sum() >= 2 * numbers.unreadable.sum()

    def without(self, rows: np.ndarray, name: str, why: str) -> Table:
        """The table less these rows, which get one line of the ledger under `name`."""
        skipped = {**self.skipped, name: why}
        return replace(self, cells=self.cells[~rows], skipped=skipped)

    def find(self, name: str) -> str | None:
        """The column that the user means, whatever its case and punctuation."""
        if name in self.cells:
            return name
        return next((column for column in self.cells if fold(column) == fold(name)), None)

    def no_column(self, choice: str, name: str) -> str:
        columns = listing(map(quoted, self.cells), 60)
        return f"{self.file}: {choice} names no column. There is no {quoted(name)} among {columns}."

    @cached_property
    def proven_mark(self) -> str | None:
        sample = self.cells.iloc[:: len(self.cells) // 200 + 1].select_dtypes(exclude="number")
        marks = numerals.decimal_marks(
            {cell for cell in sample.to_numpy(dtype=object).ravel() if isinstance(cell, str)}
        )
        return marks.pop() if len(marks) == 1 else None

    def _settle(self, mark: str) -> str | None:
        usual = "." if mark == "." and self.point_is_usual else None
        return self.decimal or usual or self.proven_mark

    def number_faults(
        self, name: str, numbers: numerals.Numbers, among: np.ndarray | bool = True
    ) -> list[str]:
        two_ways = "could be read two ways. Give the decimal mark: --decimal . or --decimal ,"
        faults = []
        for bad, cause in (
            (numbers.unreadable & among, "is not a number. Correct it, or leave the cell empty."),
            (numbers.two_ways & among, two_ways),
        ):
            if bad.any():
                cells = listing(map(quoted, dict.fromkeys(self.cells[name][bad])), 4)
                faults.append(f"{at(self.file, self.rows[bad])}: {cells} in {quoted(name)} {cause}")
        return faults


def filled(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = [as_text(level) != "" for level in cells.cat.categories.tolist()]
        return np.array([*levels, False])[cells.cat.codes.to_numpy()]
    if numerals.is_text_typed(cells):
        return (cells.str.strip() != "").to_numpy(dtype=bool, na_value=False)
    if cells.dtype == object:
        return np.array([as_text(cell) != "" for cell in cells], dtype=bool)
    return cells.notna().to_numpy()


def load_all(
    source: Source,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    is_header: HeaderTest | None = None,
) -> list[Table]:
    """The source's table, or one for each sheet of a workbook that may hold data."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, "DataFrame", "value", decimal)]
    path = Path(source)
    formats.check_size(path)
    if path.suffix.lower() in formats.LABELLED:
        return [_from_frame(formats.read_labelled(path), path.name, path.stem, decimal)]
    if path.suffix.lower() not in formats.WORKBOOKS:
        grid, separator = read_delimited(path)
        blank = Table(path.name, path.stem, grid, decimal=decimal, point_is_usual=separator == ",")
        return [_from_grid(blank, is_header)]

    grids = formats.read_workbook(path)
    if sheet is None:
        names = [name for name, grid in grids.items() if len(grid) > 1] or list(grids)[:1]
        names = [name for name in names if not _SIDE_SHEET.search(name)] or names
        if is_header:
            names = [n for n in names if any(map(is_header, _head(grids[n]).values()))] or names
    else:
        names = [name for name in grids if name.strip().casefold() == sheet.strip().casefold()]
        if not names:
            raise InputError(
                f"{path.name}: there is no sheet {quoted(sheet)}. Choose:{choices('sheet', grids)}"
            )
    tables = []
    for name in names:
        file = f"{path.name} [{name}]" if len(grids) > 1 else path.name
        raw = Table(file, path.stem, grids[name], decimal=decimal, point_is_usual=False, sheet=name)
        tables.append(_from_grid(raw, is_header))
    return tables


def only(tables: list[Table]) -> Table:
    if len(tables) > 1:
        file = tables[0].file.removesuffix(f" [{tables[0].sheet}]")
        sheets = choices("sheet", (str(table.sheet) for table in tables))
        raise InputError(f"{file}: several sheets hold data. Choose one:{sheets}")
    return tables[0]


def _from_frame(frame: pd.DataFrame, file: str, stem: str, decimal: str | None) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.empty:
        raise InputError(f"{file}: there are no data rows.")
    names = [
        TIER.join(filter(None, map(as_text, name))) if isinstance(name, tuple) else as_text(name)
        for name in frame.columns
    ]
    cells = frame.set_axis(_unique(names), axis=1).set_axis(np.arange(len(frame)) + 1)
    return Table(file, stem, cells, decimal=decimal, is_typed=True)


def _head(grid: pd.DataFrame) -> dict[int, list[str]]:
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


def _from_grid(raw: Table, is_header: HeaderTest | None) -> Table:
    grid = raw.cells
    head = _head(grid)
    if not head:
        raise InputError(f"{raw.file}: there is no header in the first rows, and no data.")
    top = _find_header(head, is_header)
    header = names = head[top]
    if any(numerals.is_number(cell) and not cell.isdigit() for cell in header) and not any(
        map(YEAR.fullmatch, header)
    ):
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
    skipped |= dict.fromkeys(_notes(body, first, skipped), "note, not data")
    for n in body.index[(body[first] == grid.at[top, first]).to_numpy(dtype=bool)]:
        if list(_head(body.loc[[n]]).values()) == [header]:
            skipped[n] = "repeated header"
    if drop := [n for n in skipped if n > top]:
        end = len(body) - len(drop)  # a slice spares the copy when only footers go
        body = body.iloc[:end] if min(drop) == top + 1 + end else body.drop(index=drop)
    if body.empty:
        raise InputError(f"{raw.file}: there are no data rows below the header in row {top}.")

    last = max(i for i, name in enumerate(names) if name)
    stray = {i: filled(body[i]) for i, name in enumerate(names) if not name}
    beyond = np.logical_or.reduce([stray[i] for i in stray if i > last] or [False])
    if raw.sheet is None and beyond.any():
        raise InputError(
            f"{at(raw.file, body.index[beyond])}: more cells than the header has names. Put "
            "quotes around names and numbers that hold the separator, or name every column."
        )
    kept = [i for i, name in enumerate(names) if name or stray[i].any()]
    cells = body[kept].set_axis(_unique([names[i] for i in kept]), axis=1)
    return replace(raw, cells=cells, skipped={**skipped}, titles=tuple(titles.values()))


def _notes(body: pd.DataFrame, first: int, empty: dict[int, str]) -> list[int]:
    """Footers: the closing rows that read like notes, or are lone texts after an empty row."""
    notes: list[int] = []
    lone: list[int] = []
    tail = body.iloc[-40:]
    for number, row in zip(tail.index[::-1], tail.to_numpy(dtype=object)[::-1], strict=True):
        cells = list(filter(None, map(as_text, row)))
        if number in empty:
            notes, lone = notes + lone, []
        elif _NOTE.match(cells[0]) and len(cells) <= 2 and not _has_figures(cells):
            notes, lone = [*notes, *lone, number], []
        elif len(cells) == 1 and len(row) > 1 and " " in as_text(row[first]):
            lone.append(number)
        else:
            break
    return notes


def as_typed(column: str) -> str:
    """A column's header without the number that tells it from another of the same name."""
    return re.sub(r" \(column \d+\)$", "", column)


def _unique(names: list[str]) -> list[str]:
    result: dict[str, None] = {}
    for i, name in enumerate(names, 1):
        name = name or f"column {i}"
        result[f"{name} (column {i})" if name in result else name] = None
    return list(result)

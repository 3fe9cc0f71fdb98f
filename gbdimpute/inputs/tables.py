"""A table of cells as they were typed, read as texts or as numbers on demand."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import numerals
from gbdimpute.inputs.messages import at, choices, quoted
from gbdimpute.reference.names import fold

TIER = " | "  # joins the rows of a header that has several
YEAR = re.compile(r"(?:x|y|yr|year)?[ _]?((?:19|20)\d\d)(?:\.0| ?\[yr\d{4}\])?", re.IGNORECASE)
_INVISIBLE = {0xFEFF: None, 0x200B: None, 0xA0: " "}


def level_key(text: str) -> str:
    """What two spellings of one label share. Unlike fold, it keeps <5 apart from >5."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def as_text(cell: object) -> str:
    """A cell as it was typed: a spreadsheet's 2005.0 is 2005."""
    if isinstance(cell, str):
        if not cell.isascii():
            cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


@dataclass(frozen=True)
class Table:
    """Cells under their header, indexed by the row numbers that the user sees."""

    file: str
    stem: str
    cells: pd.DataFrame
    skipped: Mapping[Any, str] = field(default_factory=dict)  # row: why it is no data
    titles: tuple[str, ...] = ()
    decimal: str | None = None
    point_is_usual: bool = True  # whether 1.234 is a decimal when nothing says otherwise
    sheet: str | None = None
    is_typed: bool = False  # whether the source gave each column a type
    has_percent_style: bool = False  # whether its workbook shows some 0.12 as 12%
    _distinct: dict[str, tuple] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def distinct(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column as codes into its distinct texts, which is how large files stay quick."""
        if name in self._distinct:
            return self._distinct[name]
        cells = self.cells[name]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes, values = cells.array.codes, cells.cat.categories
            # The header and the rows that were dropped leave their texts among the categories.
            unused = np.ones(len(values) + 1, dtype=bool)
            unused[codes] = False
            values = np.where(unused[:-1], "", values.to_numpy(dtype=object))
        else:
            codes, values = pd.factorize(cells)
        texts = np.array([*map(as_text, values.tolist()), ""], dtype=object)
        return self._distinct.setdefault(name, (codes, texts))

    def labels(
        self, name: str, key: Callable[[str], str] = level_key
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `distinct`, with each label in its commonest spelling: PCR and pcr are one."""
        codes, texts = self.distinct(name)
        keys = [key(text) for text in texts]
        if len(set(keys)) < len(set(texts)):
            counts = np.bincount(codes[codes >= 0], minlength=len(texts))
            ranked = sorted(zip(-counts, texts, keys, strict=True), reverse=True)
            usual = {key: text for _, text, key in ranked}
            texts = np.array([usual[key] for key in keys], dtype=object)
        return codes, texts

    def label(self, name: str) -> np.ndarray:
        """Each row's label. A failed formula gives none."""
        codes, labels = self.labels(name)
        return np.array(["" if numerals.ERROR.fullmatch(x) else x for x in labels], object)[codes]

    def text(self, name: str) -> np.ndarray:
        codes, values = self.distinct(name)
        return values[codes]

    def test(self, name: str, holds: Callable[[str], object]) -> np.ndarray:
        """The rows of which something holds, asked once for each distinct text."""
        codes, texts = self.distinct(name)
        return np.array([bool(holds(text)) for text in texts])[codes]

    def numbers(self, name: str) -> numerals.Numbers:
        return numerals.parse(self.cells[name], self._settle)

    def is_numeric(self, name: str) -> bool:
        """Whether at least half of the filled cells, judged by a sample, are numbers."""
        cells = self.cells[name]
        if len(cells) > 1000:
            sample = cells.iloc[:: len(cells) // 500]
            if filled(sample).sum() < 100:
                sample = cells[filled(cells)]
            cells = sample.iloc[:: len(sample) // 100 + 1].astype(object)
        numbers = numerals.parse(cells, lambda mark: mark)
        return 0 < numbers.filled.sum() >= 2 * numbers.unreadable.sum()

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
        return np.array([*levels, False])[cells.array.codes]
    if numerals.is_text_typed(cells):
        return (cells.str.strip() != "").to_numpy(dtype=bool, na_value=False)
    if cells.dtype == object:
        return np.array([as_text(cell) != "" for cell in cells], dtype=bool)
    return cells.notna().to_numpy()


def unique_names(names: list[str]) -> list[str]:
    result: dict[str, None] = {}
    for i, name in enumerate(names, 1):
        name = name or f"column {i}"
        result[f"{name} (column {i})" if name in result else name] = None
    return list(result)


def as_typed(column: str) -> str:
    """A column's header without the number that tells it from another of the same name."""
    return re.sub(r" \(column \d+\)$", "", column)


def only(tables: list[Table]) -> Table:
    if len(tables) > 1:
        file = tables[0].file.removesuffix(f" [{tables[0].sheet}]")
        sheets = choices("sheet", (str(table.sheet) for table in tables))
        raise InputError(f"{file}: several sheets hold data. Choose one:{sheets}")
    return tables[0]

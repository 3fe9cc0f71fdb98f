"""Numbers as people write them: 1 100, 1,5, 12%, <0.1 and 396 [253 - 620]."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "..", "...", "-", "--", ":"}
    | {"no data", "not available", "data not available", "not applicable", "missing", "nd", "n.d."}
)
ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")  # a spreadsheet's
_COMMON_MISSING = pa.array(["", "NA", "..", "."])
TEXT = pd.ArrowDtype(pa.string())
_DASHES = str.maketrans("−–—‐‒’", "-----'")
_TWO_WAYS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_SPELLINGS = {
    point: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[ '{group}]\d{{3}})+"
        rf"|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"  # 12,34,567
        rf"(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}
_NUMBER = r"[+-]?[\d.,][\d.,' ]*?(?:[eE][+-]?\d+)?"
_CELL = re.compile(
    rf"(?:(?P<below><=?|≤)|(?P<above>>=?|≥))? ?(?P<value>{_NUMBER}) ?(?P<percent>%)? ?"
    rf"(?:[\[(] ?(?:95 ?% ?[CU]I:? ?)?(?P<floor><)? ?(?P<lower>{_NUMBER}) ?%? ?(?:-|to|;|, ) ?"
    rf"<? ?(?P<upper>{_NUMBER}) ?%? ?[\])])?"
)


@dataclass(frozen=True)
class Numbers:
    """A column of cells as numbers. A limit such as <0.1 is in `value`, with `below` set."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    below: np.ndarray
    above: np.ndarray
    percent: np.ndarray
    unreadable: np.ndarray
    two_ways: np.ndarray

    @classmethod
    def plain(cls, value: np.ndarray) -> Numbers:
        absent = np.broadcast_to(np.nan, value.shape)
        no = np.broadcast_to(False, value.shape)
        infinite = np.isinf(value)
        value = np.where(infinite, np.nan, value) if infinite.any() else value
        return cls(value, absent, absent, no, no, no, infinite, no)

    @property
    def worded(self) -> np.ndarray:
        """Cells that hold more, or less, than one number."""
        return self.unreadable | self.below | self.above | self.percent | ~np.isnan(self.upper)

    @property
    def filled(self) -> np.ndarray:
        return ~np.isnan(self.value) | self.unreadable | self.two_ways


def is_text_typed(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype) or cells.dtype == TEXT


def tidy(text: str) -> str:
    if not text.isascii():
        # NFKC would turn the footnote in 12² into 122.
        text = "".join(
            c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c)
            for c in text
            if unicodedata.category(c) != "Cf"
        ).translate(_DASHES)
    return " ".join(text.split())


def is_number(text: str) -> bool:
    return any(spelling.fullmatch(text) for spelling in _SPELLINGS.values())


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """The decimal marks that some cell proves: 1,5 proves a comma, but 1,500 proves nothing."""
    marks: set[str] = set()
    for cell in cells:
        if isinstance(cell, str) and (parts := _CELL.fullmatch(tidy(cell))):
            for text in filter(None, parts.group("value", "lower", "upper")):
                fits = [mark for mark, form in _SPELLINGS.items() if form.fullmatch(text.strip())]
                marks.update(fits if len(fits) == 1 else ())
    return marks


def parse(cells: pd.Series, decimal: Callable[[str], str | None]) -> Numbers:
    """Read a column. `decimal` is asked about a mark that the column itself leaves open."""
    if pd.api.types.is_numeric_dtype(cells):
        if (
            str(cells.dtype).lower() == "float32"
        ):  # Stata's default type, in which 0.1 is 0.10000000149
            return Numbers.plain(
                cells.to_numpy(np.float32, na_value=np.nan).astype(str).astype(float)
            )
        return Numbers.plain(cells.to_numpy(dtype=float, na_value=np.nan))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = [*cells.cat.categories, ""]
        is_text = all(isinstance(level, str) for level in levels)
        numbers = parse(pd.Series(levels, dtype=TEXT if is_text else object), decimal)
        codes = cells.array.codes
        return Numbers(*(part[codes] for part in vars(numbers).values()))
    if is_text_typed(cells):
        value = _parse_plain(pa.array(cells), decimal)
        if value is not None:
            return Numbers.plain(value)
    codes, distinct = pd.factorize(cells)
    spellings = distinct.tolist()
    marks = decimal_marks(spellings)

    def settle(mark: str) -> str | None:
        return next(iter(marks)) if len(marks) == 1 else None if marks else decimal(mark)

    parsed = np.array([_parse_cell(cell, settle) for cell in [*spellings, ""]], dtype=float)
    value, lower, upper, *flags = parsed[codes].T
    return Numbers(value, lower, upper, *(flag == 1 for flag in flags))


def _parse_plain(text: pa.Array, decimal: Callable[[str], str | None]) -> np.ndarray | None:
    """The fast path, for columns of bare numbers with one kind of decimal mark."""
    if pc.any(is_missing := pc.is_in(text, _COMMON_MISSING)).as_py():
        text = pc.if_else(is_missing, None, text)
    for mark in ".,":
        try:
            pointed = text if mark == "." else pc.replace_substring(text, ",", ".")
            pc.cast(pointed[:100], pa.float64())  # failing is slow, so fail on a few
            value = pc.cast(pointed, pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
        if mark == "," and pc.any(pc.match_substring(text, ".")).as_py():
            return None
        if decimal(mark) != mark:
            marked = pc.filter(text, pc.match_substring(text, mark))
            if pc.all(pc.match_substring_regex(marked, f"^{_TWO_WAYS}$")).as_py():
                return None
        return value
    return None


def _parse_cell(cell: Any, settle: Callable[[str], str | None]) -> tuple[float, ...]:
    """The fields of Numbers for one cell."""
    nan = math.nan
    unreadable = (nan, nan, nan, 0, 0, 0, 1, 0)
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return unreadable if math.isinf(cell) else (float(cell), nan, nan, 0, 0, 0, 0, 0)
    if not isinstance(cell, str):  # Decimal and the like print with a point
        return _parse_cell(str(cell), lambda mark: ".")
    text = tidy(cell)
    if text.casefold() in MISSING:
        return (nan, nan, nan, 0, 0, 0, 0, 0)
    parts = _CELL.fullmatch(text)
    if not parts:
        return unreadable
    numbers = []
    for part in parts.group("value", "lower", "upper"):
        if part is None:
            numbers.append(nan)
            continue
        part = part.strip()
        if re.fullmatch(_TWO_WAYS, part):
            mark = settle(part[-4])
            if mark is None:
                return (nan, nan, nan, 0, 0, 0, 0, 1)
        else:
            mark = next((m for m, form in _SPELLINGS.items() if form.fullmatch(part)), None)
            if mark is None:
                return unreadable
        numbers.append(float(re.sub(rf"[^\deE+\-{mark}]", "", part).replace(",", ".")))
    if math.isinf(numbers[0]):
        return unreadable
    if parts["floor"]:  # a lower bound of <0.1 may be anything down to zero
        numbers[1] = 0.0
    return (*numbers, *map(bool, parts.group("below", "above", "percent")), 0, 0)

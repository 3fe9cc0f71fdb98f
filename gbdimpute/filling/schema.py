"""What kind of thing each column holds, and the passage from a DataFrame to floats and back."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_choice, require_columns, rows_at

Kinds = Mapping[Any, str]
KINDS = ("number", "category", "date", "identifier")
MOST_LEVELS = 250
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|number|seqno|serial|index|row|key)$|^unnamed|^$)|[a-z]I[dD]$"
)
_EPOCH, _DAY = pd.Timestamp(0), pd.Timedelta(days=1)
_FEWEST_GAPS = 10
_NOTES = {
    "empty": "'{}' is empty, so it is neither used nor filled.",
    "constant": "'{}' holds one value only, so it predicts nothing and fills with that value.",
    "identifier": "'{}' is an identifier or free text, so it is neither used nor filled.",
}


@dataclass(frozen=True)
class Column:
    name: Hashable
    kind: str
    levels: tuple = ()

    def encode(self, cells: pd.Series) -> np.ndarray:
        """Floats, with NaN for a hole and for a category that training never saw."""
        if self.kind == "category":
            codes = pd.Index(self.levels, dtype=object).get_indexer(cells.astype(object))
            return np.where(codes < 0, np.nan, codes)
        if self.kind == "date":
            local = cells.dt.tz_localize(None) if _zone(cells) else cells
            dates = pd.to_datetime(local, format="ISO8601", errors="coerce", utc=True)
            dates = dates.where(dates.dt.year.between(1700, 2250))  # else a slip, such as 0221
            numbers = (dates.dt.tz_localize(None) - _EPOCH) / _DAY
        elif cells.dtype.kind == "m":
            numbers = cells / _DAY
        else:
            numbers = pd.to_numeric(cells, errors="coerce")
        values = numbers.to_numpy(dtype=float, na_value=np.nan)
        known = cells.notna().to_numpy()
        bad = known & ~np.isfinite(values)
        if bad.any():
            raise InputError(
                f"Column '{self.name}', {rows_at(cells, bad)}: {listing(cells[bad].unique(), 5)} "
                f"is not a usable {self.kind}. Correct the cell, empty it if the value is "
                "unknown, or declare the column a category."
            )
        return np.where(known, values, np.nan)  # pandas reads NaT as a number

    def fill(self, cells: pd.Series, values: np.ndarray) -> pd.Series:
        """`cells` with each hole replaced from `values`, in its own dtype where that can be."""
        holes = cells.isna().to_numpy()
        if not holes.any():
            return cells
        new: Any = values[holes]
        if self.kind in ("category", "constant"):
            new = np.array(self.levels, dtype=object)[new.astype(int)]
        elif self.kind == "date":
            new = pd.to_datetime(new.round(), unit="D")
            if not types.is_datetime64_any_dtype(cells):
                new = new.strftime("%Y-%m-%d")
            elif zone := _zone(cells):
                new = new.tz_localize(zone, np.zeros(len(new), bool), "shift_forward")
        elif cells.dtype.kind == "m":
            new = pd.to_timedelta(new, unit="D").round("s")
        elif types.is_integer_dtype(cells) and (new == new.round()).all():
            new = [int(value) for value in new]
        elif types.is_numeric_dtype(cells):
            merged = pd.Series(np.where(holes, values, cells.astype(float)), cells.index)
            return merged.astype(cells.dtype if types.is_float_dtype(cells) else float)
        filled = cells.to_numpy(dtype=object, copy=True)
        filled[holes] = np.asarray(new, dtype=object)
        result = pd.Series(filled, cells.index, dtype=object)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return result.astype(cells.dtype if set(new) <= set(cells.cat.categories) else object)
        if holes.all() or (self.kind == "number" and types.is_string_dtype(cells.dtype)):
            return result.infer_objects()
        return result.astype(cells.dtype)


@dataclass(frozen=True)
class Schema:
    """The columns of a table. `used` are those that models see, as one float column each."""

    columns: tuple[Column, ...]
    # For two date columns, the fewest and most days by which the first followed the other.
    gaps: tuple[tuple[Column, Column, float, float], ...] = ()

    @classmethod
    def learn(cls, frame: pd.DataFrame, kinds: Kinds | None = None) -> Schema:
        """Read each column's kind from its cells. `kinds` overrides that, by column name."""
        kinds = kinds or {}
        if frame.empty:
            raise InputError("The table has no rows or no columns, so there is nothing to learn.")
        if frame.columns.has_duplicates:
            twice = frame.columns[frame.columns.duplicated()]
            raise InputError(f"More than one column is called {listing(twice)}. Rename them.")
        require_columns(frame, kinds)
        for kind in kinds.values():
            require_choice("kind of column", kind, KINDS)
        columns = tuple(_describe(frame[name], kinds.get(name)) for name in frame)
        days = {c: c.encode(frame[c.name]) for c in columns if c.kind == "date"}
        gaps = []
        for one, other in permutations(days, 2):
            gap = days[one] - days[other]
            if len(gap := gap[~np.isnan(gap)]) >= _FEWEST_GAPS:
                gaps.append((one, other, gap.min(), gap.max()))
        return cls(columns, tuple(gaps))

    @classmethod
    def among(cls, frame: pd.DataFrame, kinds: Kinds | None) -> Schema:
        """As `learn`, for some of the columns of the table that `kinds` describes."""
        return cls.learn(
            frame, {name: kind for name, kind in (kinds or {}).items() if name in frame}
        )

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind not in _NOTES]

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.used]

    @property
    def levels(self) -> np.ndarray:
        return np.array([len(column.levels) for column in self.used], dtype=int)

    @property
    def notes(self) -> list[str]:
        return [_NOTES[c.kind].format(c.name) for c in self.columns if c.kind in _NOTES]

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        require_columns(frame, self.names)
        values = np.empty((len(frame), len(self.used)), order="F")
        faults: list[str] = []
        for place, column in enumerate(self.used):
            try:
                values[:, place] = column.encode(frame[column.name])
            except InputError as error:
                faults += error.faults
        if faults:
            raise InputError(*faults)
        return values

    def indicators(self, values: np.ndarray) -> np.ndarray:
        """One column for each number and for each level but the first, with holes kept."""
        blocks = [
            np.where(np.isnan(cells), np.nan, cells == np.arange(1, k)[:, None]) if k else cells
            for cells, k in zip(values.T, self.levels, strict=True)
        ]
        return np.vstack([np.empty((0, len(values))), *blocks]).T

    def decode(self, frame: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
        """A copy of `frame` whose holes come from `values`. No other cell changes."""
        cells = {name: frame[name] for name in frame}
        for column, filled in zip(self.used, values.T, strict=True):
            # No death before onset: a filled date keeps its usual distance from those already set.
            for one, other, least, most in self.gaps:
                if one is column:
                    anchor = other.encode(cells[other.name])
                    filled = np.fmin(np.fmax(filled, anchor + least), anchor + most)
            cells[column.name] = column.fill(cells[column.name], filled)
        for column in self.columns:
            if column.kind == "constant" and column.name in cells:
                cells[column.name] = column.fill(cells[column.name], np.zeros(len(frame)))
        return pd.DataFrame({name: filled.array for name, filled in cells.items()}, frame.index)


def standard_order(values: np.ndarray, *labels: np.ndarray) -> np.ndarray:
    """An order of the rows that depends on what they hold alone. Random numbers dealt out in it
    give the same result however a file was sorted."""
    return np.lexsort([*labels, *values.T])


def _zone(cells: pd.Series) -> Any:
    return getattr(cells.dtype, "tz", None)


def _describe(cells: pd.Series, kind: str | None) -> Column:
    known = cells.dropna()
    distinct = pd.Series(known.unique())
    if kind == "identifier":
        return Column(cells.name, kind)
    if len(distinct) < 2:
        return Column(cells.name, "constant" if len(distinct) else "empty", tuple(distinct))
    column = Column(cells.name, kind or _guess(known, distinct))
    if column.kind != "category":
        return column
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"Column '{cells.name}' has {len(distinct):,} categories and the limit is "
            f"{MOST_LEVELS}. Merge some, or leave the column out."
        )
    ordered = distinct.sort_values(key=lambda s: s.astype(str) if s.dtype == object else s)
    return replace(column, levels=tuple(ordered))


def _guess(known: pd.Series, distinct: pd.Series) -> str:
    n, k = len(known), len(distinct)
    if types.is_datetime64_any_dtype(known):
        return "date"
    if known.dtype.kind == "m":
        return "number"
    if (
        types.is_bool_dtype(known)
        or isinstance(known.dtype, pd.PeriodDtype)
        or (isinstance(known.dtype, pd.CategoricalDtype) and k <= MOST_LEVELS)
    ):
        return "category"
    is_named_id = n >= 5 and k > n / 2 and _ID_NAME.search(str(known.name))
    numbers = pd.to_numeric(distinct, errors="coerce").astype(float)
    if numbers.notna().all():
        if k == 2 and (n >= 10 or set(numbers) == {0, 1}):
            return "category"
        counts_rows = k == n >= 50 and numbers.min() in (0, 1) and np.ptp(numbers) == n - 1
        is_whole = (numbers == numbers.round()).all()
        return "identifier" if is_whole and (counts_rows or is_named_id) else "number"
    if is_named_id:
        return "identifier"
    # A few stray words among numbers or dates are faults to report, not categories.
    if numbers.notna().sum() >= max(8, 0.75 * k):
        return "number"
    if distinct.astype(str).str.match(r"\d{4}-\d\d-\d\d").mean() >= 0.75:
        return "date"
    return "identifier" if k == n >= 10 or k > min(MOST_LEVELS, max(20, n / 2)) else "category"

"""The pieces that a page is made of. All hold plain text, which the template escapes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from gbdimpute.outputs.wording import INCOMES, group_text, number_text, percent_text, range_text

MOST_ROWS = 300


@dataclass(frozen=True)
class Cell:
    """A table's cell, with small print below it. Plain text needs no `Cell`."""

    text: str
    note: str = ""
    is_number: bool = True
    is_flagged: bool = False


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str
    is_folded: bool


@dataclass(frozen=True)
class Picture:
    kind: ClassVar[str] = "picture"
    source: str
    alt: str
    caption: str
    style: str


@dataclass(frozen=True)
class Text:
    """`style` is a CSS class."""

    kind: ClassVar[str] = "text"
    text: str
    style: str = ""


Block = Table | Picture | Text


def table(
    title: str, columns: Mapping[str, Iterable[Any]], note: str = "", *, is_folded: bool = False
) -> list[Block]:
    """No table if there are no rows, and no column where all cells are empty."""
    cells = {name: [_as_cell(each) for each in column] for name, column in columns.items()}
    cells = {name: column for name, column in cells.items() if any(cell.text for cell in column)}
    rows = list(zip(*cells.values(), strict=True))
    if len(rows) > MOST_ROWS:
        note = f"The first {MOST_ROWS} of {len(rows):,} rows. {note}"
    return [Table(title, list(cells), rows[:MOST_ROWS], note, is_folded)] if rows else []


def groups(run: dict[str, Any], rows: pd.DataFrame) -> list[str]:
    return [group_text(run, level, group) for level, group in rows[["level", "group"]].to_numpy()]


def by_income(rows: pd.DataFrame) -> pd.DataFrame:
    """With the income groups last, from low to high."""
    rank = rows["group"].map({name: k for k, name in enumerate(INCOMES, 1)})
    rank = rank.where(rows["level"] == "income_group").fillna(0)
    return rows.iloc[rank.to_numpy(float).argsort(kind="stable")]


def numbers(values: Iterable[float]) -> list[Cell]:
    return [Cell(number_text(value)) for value in values]


def counts(values: Iterable[float]) -> list[Cell]:
    return [Cell(f"{value:,.0f}") for value in values]


def percents(shares: Iterable[float]) -> list[Cell]:
    return [Cell(percent_text(share)) for share in shares]


def estimates(rows: pd.DataFrame, *names: str) -> list[Cell]:
    """From three columns, or from their prefix: each value, with its interval if it has one."""
    if len(names) == 1:
        names = tuple(names[0] + end for end in ("median", "lower", "upper"))
    return [
        Cell(number_text(value), range_text(lower, upper) if lower < upper else "")
        for value, lower, upper in rows[list(names)].to_numpy(float)
    ]


def _as_cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    return Cell("" if pd.isna(value) else str(value), is_number=False)

"""The fate of every input row: used, converted, set aside, or at fault."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs.groups import combine, examples
from gbdimpute.inputs.messages import at, quoted
from gbdimpute.inputs.numerals import Numbers
from gbdimpute.inputs.tables import Table

COLUMNS = ["file", "row", "label", "iso3", "year", "status", "reason"]
LONGEST = 50_000  # in a longer table, like rows may share a line
MOST_FAULTS = 40


def row_range(count: int, first: int, last: int) -> str:
    return f"{count} rows of {first} to {last}"


def row_counts(ledger: pd.DataFrame) -> np.ndarray:
    """How many input rows each line of a ledger stands for."""
    rows = ledger["row"].tolist()
    return np.array([int((row or "0").split()[0]) if isinstance(row, str) else 1 for row in rows])


class Account:
    """Collects what happens to a table's rows, so that all faults are raised at once.

    Texts are kept as small codes, since a table may have millions of rows.
    """

    def __init__(self, table: Table, *, forgives: bool = False) -> None:
        size = len(table.cells)
        self.table, self.forgives = table, forgives
        self.live = np.ones(size, dtype=bool)
        self.year = np.broadcast_to(np.nan, size)
        self.faults: list[str] = []
        self._reason = np.zeros(size, dtype=np.int16)
        self._reasons = {"": 0}
        self.name_rows(np.zeros(size, dtype=np.int8), [""], [""])

    def name_rows(self, spelling: np.ndarray, labels: Sequence[str], codes: Sequence[str]) -> None:
        """`spelling` points each row to its label as written and to its unit's code."""
        self.spelling = spelling
        self.labels, self.codes = np.array(labels, dtype=object), np.array(codes, dtype=object)

    @property
    def iso3(self) -> np.ndarray:
        return self.codes[self.spelling]

    @property
    def unit(self) -> np.ndarray:
        """A number for each row's unit, however it was spelled."""
        return pd.factorize(self.codes)[0].astype(np.int32)[self.spelling]

    def _code(self, reason: str) -> int:
        return self._reasons.setdefault(reason, len(self._reasons))

    def set_aside(self, rows: np.ndarray, why: str) -> None:
        if (rows := rows & self.live).any():
            self._reason[rows] = self._code(why)
            self.live = self.live & ~rows

    def convert(self, rows: np.ndarray, how: str) -> None:
        if rows.any():
            found = np.flatnonzero(rows & self.live)
            notes = [x if how in x else f"{x}; {how}" if x else how for x in self._reasons]
            old, position = np.unique(self._reason[found], return_inverse=True)
            self._reason[found] = np.array([self._code(notes[i]) for i in old], int)[position]

    def fault(self, rows: np.ndarray, cause: str) -> None:
        if (rows := rows & self.live).any():
            self.faults.append(f"{self.where(rows)}: {cause}")

    def slip(self, rows: np.ndarray, cause: str, remedy: str) -> None:
        """A fault in one row's figures. A review workbook is not the user's to mend, so there
        the row is set aside instead."""
        if self.forgives:
            self.set_aside(rows, cause)
        else:
            self.fault(rows, f"{cause}. {remedy}")

    def where(self, rows: np.ndarray) -> str:
        labels = listing(filter(None, self.labels[pd.unique(self.spelling[rows])]), 3, "; ")
        return at(self.table.file, self.table.rows[rows].tolist()) + f" ({labels})" * bool(labels)

    def numbers(self, name: str | None, among: np.ndarray | bool = True) -> Numbers:
        """A column's numbers. Cells that are none count as faults in the rows still in use."""
        if name is None:
            return Numbers.plain(np.full(len(self.live), np.nan))
        numbers = self.table.numbers(name)
        if self.forgives:
            self.set_aside(numbers.unreadable & among, f"{name} is not a number")
        self.faults += self.table.number_faults(name, numbers, self.live & among)
        return numbers

    def exact(self, name: str | None, among: np.ndarray | bool = True) -> np.ndarray:
        """A column of counts or sizes, in which a withheld <5 must not pass for 5."""
        numbers = self.numbers(name, among)
        is_vague = (numbers.below | numbers.above | numbers.percent) & among
        cause = f"{quoted(name)} is a limit or a percentage"
        self.slip(is_vague, cause, "Give the number, or leave the cell empty.")
        return numbers.value

    def check(self) -> None:
        if faults := list(dict.fromkeys(self.faults)):
            more = [f"... and {len(faults) - MOST_FAULTS} more."] * (len(faults) > MOST_FAULTS)
            raise InputError(*faults[:MOST_FAULTS], *more)

    def require_rows(self) -> None:
        if not self.live.any():
            self.check()
            counts = zip(np.bincount(self._reason), self._reasons, strict=False)
            reasons = listing((f"{n:,}: {why}" for n, why in counts if n), 6, "\n  ")
            raise InputError(f"{self.table.file}: no data rows are left. Set aside:\n  {reasons}")

    def ledger(self, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
        """One line a row, then one for each of the columns that were set aside.

        Given `columns`, as for covariates, a long table's like rows are counted on one line.
        """
        shown: np.ndarray | slice = slice(None)
        rows, year = self.table.rows, self.year
        if len(rows) > LONGEST and columns is not None:
            group = combine(self.spelling, self._reason)
            shown, last = examples(group), examples(group, last=True)
            rows = np.array(
                list(map(row_range, np.bincount(group), rows[shown], rows[last])), object
            )
            year = np.full(len(rows), np.nan)
        reason, spelling = self._reason[shown], self.spelling[shown]
        statuses = np.array(["used", "converted", "set aside"], dtype=object)
        lines = pd.DataFrame(
            {
                "label": self.labels[spelling],
                "iso3": self.codes[spelling],
                "status": statuses[np.where(self.live[shown], reason != 0, 2)],
                "reason": np.array(list(self._reasons), dtype=object)[reason],
            },
            dtype=object,
        ).assign(row=rows, year=year)
        others = [(row, "", why) for row, why in self.table.skipped.items()]
        others += [("", name, why) for name, why in (columns or {}).items()]
        if others:
            extra = pd.DataFrame(others, columns=["row", "label", "reason"], dtype=object)
            lines = pd.concat([lines, extra.assign(iso3="", status="set aside", year=np.nan)])
            order = [row if isinstance(row, int) else np.inf for row in lines["row"].tolist()]
            lines = lines.iloc[np.argsort(order, kind="stable")]
        lines = lines.assign(file=self.table.file, year=lines["year"].astype("Int64"))
        return lines[COLUMNS].reset_index(drop=True)

"""The fate of every input row: used, converted, set aside, or at fault."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs.messages import at, listing
from gbdimpute.inputs.numerals import Numbers
from gbdimpute.inputs.tables import Table

COLUMNS = ["file", "row", "label", "iso3", "year", "status", "reason"]
LONGEST = 50_000  # past this, like rows share a line
MOST_FAULTS = 40


class Account:
    """Collects what happens to a table's rows, so that all faults are raised at once."""

    def __init__(self, table: Table) -> None:
        size = len(table.cells)
        self.table = table
        self.live = np.ones(size, dtype=bool)
        self.label, self.iso3, self._reason, self._note = np.full((4, size), "", dtype=object)
        self.year = np.full(size, np.nan)
        self.faults: list[str] = []

    def set_aside(self, rows: np.ndarray, why: str | np.ndarray) -> None:
        rows = rows & self.live
        self._reason[rows] = why if isinstance(why, str) else why[rows]
        self.live = self.live & ~rows

    def convert(self, rows: np.ndarray, how: str) -> None:
        rows = np.flatnonzero(rows & self.live)
        self._note[rows] = [
            note if how in note else f"{note}; {how}" if note else how for note in self._note[rows]
        ]

    def fault(self, rows: np.ndarray, cause: str) -> None:
        if (rows := rows & self.live).any():
            self.faults.append(f"{self.where(rows)}: {cause}")

    def where(self, rows: np.ndarray) -> str:
        labels = listing(filter(None, dict.fromkeys(self.label[rows])), 3, "; ")
        return at(self.table.file, self.table.rows[rows].tolist()) + f" ({labels})" * bool(labels)

    def numbers(self, name: str | None, among: np.ndarray | bool = True) -> Numbers:
        """A column's numbers. Cells that are none count as faults in the rows still in use."""
        if name is None:
            return Numbers.plain(np.full(len(self.live), np.nan))
        numbers = self.table.numbers(name)
        self.faults += self.table.number_faults(name, numbers, self.live & among)
        return numbers

    def check(self) -> None:
        if faults := list(dict.fromkeys(self.faults)):
            more = [f"... and {len(faults) - MOST_FAULTS} more."] * (len(faults) > MOST_FAULTS)
            raise InputError(*faults[:MOST_FAULTS], *more)

    def require_rows(self) -> None:
        if not self.live.any():
            self.check()
            counts = pd.Series(self._reason).value_counts()
            reasons = listing((f"{n:,}: {why}" for why, n in counts.items()), 6, "\n  ")
            raise InputError(f"{self.table.file}: no data rows are left. Set aside:\n  {reasons}")

    def ledger(self, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
        """One line a row, then one for each column that was set aside."""
        statuses = np.array(["used", "converted", "set aside"], dtype=object)
        lines = pd.DataFrame(
            {
                "label": self.label,
                "iso3": self.iso3,
                "status": statuses[np.where(self.live, self._note != "", 2)],
                "reason": np.where(self.live, self._note, self._reason),
            },
            dtype=object,
        ).assign(row=self.table.rows, year=self.year)
        others = [(row, "", why) for row, why in self.table.skipped.items()]
        if len(lines) > LONGEST and columns is not None:
            lines = _in_ranges(lines)
            others.sort()
        others += [("", name, why) for name, why in (columns or {}).items()]
        if others:
            extra = pd.DataFrame(others, columns=["row", "label", "reason"], dtype=object)
            lines = pd.concat([lines, extra.assign(iso3="", status="set aside", year=np.nan)])
            order = [row if isinstance(row, int) else np.inf for row in lines["row"].tolist()]
            lines = lines.iloc[np.argsort(order, kind="stable")]
        lines = lines.assign(file=self.table.file, year=lines["year"].astype("Int64"))
        return lines[COLUMNS].reset_index(drop=True)


def _in_ranges(lines: pd.DataFrame) -> pd.DataFrame:
    groups = lines.groupby(["label", "iso3", "status", "reason"], sort=False)["row"]
    ranges = groups.agg(["min", "max", "size"])
    rows = [f"{n:,} rows of {first} to {last}" for first, last, n in ranges.to_numpy().tolist()]
    return ranges.assign(row=rows, year=np.nan).reset_index().astype({"row": object})

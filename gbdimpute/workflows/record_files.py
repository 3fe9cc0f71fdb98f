"""The files that `gbdimpute records` reads and writes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.files import staged, write_csv
from gbdimpute.inputs import read_table
from gbdimpute.inputs.sources import load_all
from gbdimpute.inputs.tables import only

# What each command may write, so that a rerun leaves none of an earlier run's files behind.
_OUTPUTS = {
    "fill": r"filled_\d+\.csv|convergence\.(csv|png)",
    "estimate": r"(estimates|groups|associations|importance)\.csv",
    "diagnose": r"(columns|patterns|little|overlap)\.csv",
}


@dataclass
class RecordFile:
    """`with file as frame` gives its records, and puts its name on any fault found in them."""

    path: Path
    sheet: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()

    @cached_property
    def _read(self) -> tuple[pd.DataFrame, dict[int, str]]:
        frame = read_table(self.path, sheet=self.sheet, decimal=self.decimal, missing=self.missing)
        set_aside = frame.attrs.pop("set_aside")  # pandas would copy it in every operation
        numbers = np.setdiff1d(np.arange(1, len(frame) + len(set_aside) + 2), list(set_aside))
        return frame.set_axis(numbers[1 : len(frame) + 1]), set_aside

    @property
    def frame(self) -> pd.DataFrame:
        """Indexed by the row numbers that a spreadsheet shows."""
        return self._read[0]

    @property
    def set_aside(self) -> dict[int, str]:
        """Why each other row is no record."""
        return self._read[1]

    @property
    def notes(self) -> list[str]:
        rows = [f"row {number} ({why})" for number, why in self.set_aside.items()]
        return [f"Not records: {listing(rows)}."] if rows else []

    def __enter__(self) -> pd.DataFrame:
        return self.frame

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InputError):
            raise InputError(*(f"{self.path.name}: {fault}" for fault in error.faults)) from None

    def keep_empty_rows(self) -> None:
        """Count each empty row between the header and the last record as a record."""
        frame, aside = self._read
        header = min(set(range(1, frame.index[0] + 1)) - set(aside))
        empty = [n for n in aside if aside[n] == "empty row" and header < n < frame.index[-1]]
        rest = {number: aside[number] for number in sorted(set(aside) - set(empty))}
        self._read = frame.reindex(frame.index.union(empty)), rest

    def as_given(self, filled: pd.DataFrame) -> pd.DataFrame:
        """The records as they were typed, with only the holes taken from `filled`."""
        columns = {}
        for name, typed in self._typed.items():
            columns[name], holes = typed.copy(), self.frame[name].isna().to_numpy()
            columns[name][holes] = _texts(filled[name][holes])
        return pd.DataFrame(columns, dtype=object)

    @cached_property
    def _typed(self) -> dict[str, np.ndarray]:
        table, columns = only(load_all(self.path, sheet=self.sheet, decimal=self.decimal)), {}
        for name, cells in self.frame.items():
            if table.is_typed and not pd.api.types.is_string_dtype(table.cells[name].dtype):
                columns[name] = _texts(cells)
            elif not pd.api.types.is_numeric_dtype(cells):
                columns[name] = _texts(pd.Series(table.text(name)))
            else:
                # What is written has a decimal point, so 1,5 cannot stay as it was, but 1.50 can.
                columns[name] = typed = table.text(name)
                read = pd.to_numeric(typed, errors="coerce")
                differs = ~np.isclose(read, cells, rtol=1e-12, atol=0)
                typed[differs] = _texts(cells[differs])
        return columns


def _texts(cells: pd.Series) -> np.ndarray:
    """Cells for `write_csv`: a whole number has no `.0`, and a hole is empty."""
    codes, values = pd.factorize(cells)
    is_float = pd.api.types.is_float_dtype(cells)
    texts = [text.removesuffix(".0" * is_float) for text in pd.Series(values).astype(str)]
    return np.array([*texts, ""], dtype=object)[codes]


@contextmanager
def results_folder(out: Path, command: str, notes: Sequence[str]) -> Iterator[Path]:
    """Stage a command's files, with its notes as `COMMAND_notes.txt`."""
    stale = [f.name for f in out.glob("*") if re.fullmatch(_OUTPUTS.get(command, ""), f.name)]
    with staged(out, stale) as folder:
        yield folder
        text = "".join(f"{note}\n" for note in notes)
        (folder / f"{command}_notes.txt").write_text(text, encoding="utf-8")


def save(out: Path, command: str, tables: Mapping[str, pd.DataFrame], notes: Sequence[str]) -> None:
    with results_folder(out, command, notes) as folder:
        for name, table in tables.items():
            write_csv(table, folder / f"{name}.csv")

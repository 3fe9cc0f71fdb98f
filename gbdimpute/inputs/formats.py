"""Opening files: size limits, text, workbooks, Parquet and Stata."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs.messages import at

SIZE_LIMIT = 1_000_000_000
WORKBOOK_SIZE_LIMIT = 200_000_000  # compressed, and several times dearer to unpack than CSV
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
LABELLED = (".parquet", ".pq", ".dta")


def check_size(path: Path) -> None:
    limit = WORKBOOK_SIZE_LIMIT if path.suffix.lower() in WORKBOOKS else SIZE_LIMIT
    if not path.is_file():
        cause = "this is a folder" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}. Give the path of a table.")
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"{path.name}: {size / 1e6:,.0f} MB is past the limit of {limit / 1e6:,.0f} MB. "
            "Keep only the indicators and years that you need."
        )


def read_labelled(path: Path) -> pd.DataFrame:
    """Parquet and Stata files, which name and type their own columns."""
    try:
        if path.suffix.lower() == ".dta":
            return pd.read_stata(path)
        from pyarrow import parquet

        table = parquet.read_table(path)
        table.validate(full=True)
        return table.to_pandas()
    except Exception as error:  # each library has its own errors for a damaged file
        raise _damaged(path, error) from None


def read_workbook(path: Path) -> dict[str, pd.DataFrame]:
    from python_calamine import CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        merges = path.suffix.lower() != ".ods"
        return {
            name: _grid(book.get_sheet_by_name(name, load_merged_cells=merges), merges)
            for name in book.sheet_names
        }
    except Exception as error:
        raise _damaged(path, error) from None


def _grid(sheet: Any, merges: bool) -> pd.DataFrame:
    rows = sheet.to_python(skip_empty_area=False)
    # A label merged down several rows is each row's. A merged figure is not: it would count twice.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        cell = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
        if isinstance(cell, str) or cell in range(1900, 2100):
            for row in rows[top + 1 : bottom + 1] if cell else ():
                row[left] = cell
    return pd.DataFrame(rows, index=np.arange(len(rows)) + 1, dtype=object)


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path.name}: cannot be opened as a {path.suffix} file ({error}). "
        "Save it again without a password, or as CSV UTF-8."
    )


def read_text(path: Path, size: int = -1) -> str:
    """The file's text, or its first `size` characters."""
    remedy = 'Save it as UTF-8 ("CSV UTF-8" in Excel), or give an .xlsx, .parquet or .dta file.'
    if path.suffix.lower() in (".zip", ".gz"):
        raise InputError(f"{path.name}: this is an archive. Unpack it and give the table inside.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            text = file.read(size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Close it, or check its permissions.") from None
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{at(path.name, [row])}: the encoding is not UTF-8. {remedy}") from None
    if "\0" in text:
        raise InputError(f"{path.name}: the encoding is not UTF-8 (it holds zero bytes). {remedy}")
    return text

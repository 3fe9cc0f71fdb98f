"""Opening files: size limits, text, workbooks, Parquet and Stata."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs.messages import at
from gbdimpute.inputs.tables import as_text

SIZE_LIMIT = 1_000_000_000
WORKBOOK_SIZE_LIMIT = 200_000_000  # compressed, and several times dearer to unpack than CSV
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
LABELLED = (".parquet", ".pq", ".dta")
SAVE_AS_UTF8 = 'Save it as UTF-8 ("CSV UTF-8" in Excel), or give an .xlsx, .parquet or .dta file.'
# Excel's built-in formats 9 and 10 are 0% and 0.00%.
_PERCENT_STYLE = re.compile(rb'<xf [^>]*numFmtId="(9|10)"|formatCode="[^"]*[0#] ?%')


def check_file(path: Path) -> None:
    limit = WORKBOOK_SIZE_LIMIT if path.suffix.lower() in WORKBOOKS else SIZE_LIMIT
    if not path.is_file():
        cause = "this is a folder" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}. Give the path of a table.")
    if path.suffix.lower() in (".zip", ".gz"):
        raise InputError(f"{path.name}: this is an archive. Unpack it and give the table inside.")
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"{path.name}: {size / 1e6:,.0f} MB is past the limit of {limit / 1e6:,.0f} MB. "
            "Keep only the indicators and years that you need."
        )


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Close it, or check its permissions.") from None
    except BaseException as error:  # each library has its own, and Rust's panic is no Exception
        raise InputError(
            f"{path.name}: cannot be opened as a {path.suffix} file ({error}). "
            "Save it again without a password, or as CSV UTF-8."
        ) from None


def read_labelled(path: Path) -> pd.DataFrame:
    """Parquet and Stata files, which name and type their own columns."""
    from pyarrow import parquet

    with _opening(path), path.open("rb") as file:
        if path.suffix.lower() == ".dta":
            return pd.read_stata(file)
        table = parquet.ParquetFile(file).read(use_threads=False)
        table.validate(full=True)
        return table.to_pandas(use_threads=False)


def read_workbook(path: Path) -> dict[str, pd.DataFrame]:
    """Each sheet's cells, indexed by row number."""
    from python_calamine import CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    with _opening(path), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        return {
            name: _grid(book.get_sheet_by_name(name, load_merged_cells=merges), merges)
            for name in book.sheet_names
        }


def _grid(sheet: Any, merges: bool) -> pd.DataFrame:
    from python_calamine import CellError

    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    while rows and not any(cell != "" and as_text(cell) for cell in rows[-1]):
        rows.pop()
    # As texts, #REF! is no empty cell and TRUE is no 1.
    rows = [
        [x.value if type(x) is CellError else str(x) if type(x) is bool else x for x in row]
        for row in rows
    ]
    # A label merged down several rows is each row's. A merged figure is not: it would count twice.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        cell = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
        if isinstance(cell, str) or cell in range(1900, 2100):
            for row in rows[top + 1 : bottom + 1] if cell else ():
                row[left] = cell
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1), dtype=object)


def has_percent_style(path: Path) -> bool:
    """Whether an .xlsx workbook shows some 0.12 as 12%. Calamine reads no formats."""
    if not zipfile.is_zipfile(path):
        return False
    with _opening(path), zipfile.ZipFile(path) as book:
        styles = book.read("xl/styles.xml") if "xl/styles.xml" in book.namelist() else b""
    # Named styles, such as Percent, are listed whether or not a cell has them.
    return bool(_PERCENT_STYLE.search(re.sub(rb"(?s)<cellStyleXfs.*</cellStyleXfs>", b"", styles)))


def read_text(path: Path, size: int = -1) -> str:
    """The file's text, or its first `size` characters."""
    with _opening(path):
        file = path.open(encoding="utf-8-sig", newline="")
    try:
        with file:
            text = file.read(size)
    except UnicodeDecodeError as error:
        where = at(path.name, [error.object.count(b"\n", 0, error.start) + 1])
        raise InputError(f"{where}: the encoding is not UTF-8. {SAVE_AS_UTF8}") from None
    if "\0" in text:
        raise InputError(f"{path.name}: the encoding is not UTF-8 (zero bytes). {SAVE_AS_UTF8}")
    return text

"""From a file to its grids of cells, numbered as a spreadsheet would show them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gbdimpute.errors import InputError
from gbdimpute.inputs.messages import at

SIZE_LIMIT = 1_000_000_000
WORKBOOK_SIZE_LIMIT = 200_000_000  # compressed, and several times dearer to unpack than CSV
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
LABELLED = (".parquet", ".pq", ".dta")
TEXT = pd.StringDtype("pyarrow")
HEAD = 200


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
        return pd.read_stata(path) if path.suffix.lower() == ".dta" else pd.read_parquet(path)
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


def read_text(path: Path) -> str:
    remedy = 'Save it as UTF-8 ("CSV UTF-8" in Excel), or give an .xlsx, .parquet or .dta file.'
    if path.suffix.lower() in (".zip", ".gz"):
        raise InputError(f"{path.name}: this is an archive. Unpack it and give the table inside.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Close it, or check its permissions.") from None
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{at(path.name, [row])}: the encoding is not UTF-8. {remedy}") from None
    if "\0" in text:
        raise InputError(f"{path.name}: the encoding is not UTF-8 (it holds zero bytes). {remedy}")
    return text


def read_delimited(path: Path) -> tuple[pd.DataFrame, str]:
    """Every cell as text, and the separator."""
    from pyarrow import csv as arrow

    text = read_text(path).rstrip("\x1a")
    if not text or text.isspace():
        raise InputError(f"{path.name}: the file is empty. It needs a header and data rows.")
    separator, width = _dialect(text[:300_000])
    # Arrow takes no space between a separator and a quote.
    spaced = f'{separator} "' in text[:300_000] and f'{separator}"' not in text[:300_000]
    data = (text.replace(f'{separator} "', f'{separator}"') if spaced else text).encode()
    del text
    ragged: dict[int, str] = {}

    def keep(row: arrow.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(i) for i in range(width)]
    try:
        cells = arrow.read_csv(
            pa.BufferReader(data if data.endswith((b"\n", b"\r")) else data + b"\n"),
            arrow.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            arrow.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep,
            ),
            arrow.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
        odd = {row: _split(line, separator) for row, line in ragged.items()}
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(f"{path.name}: a quotation mark is never closed. Close it.") from None
    grid = cells.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    grid.columns = pd.RangeIndex(width)
    grid.index = np.delete(np.arange(len(grid) + len(odd)) + 1, [row - 1 for row in odd])
    if odd:
        extra = pd.DataFrame(list(odd.values()), index=list(odd), dtype=TEXT)
        grid = pd.concat([grid, extra]).sort_index().fillna("")
    if any(cell.endswith(("\n", "\r")) for cell in grid.iloc[-1]) and not re.search(
        rb'"[,;|\s]*$', data[-1000:]
    ):
        raise InputError(
            f"{at(path.name, grid.index[-1:])}: a quotation mark is never closed. Close it."
        )
    return grid, separator


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader(io.StringIO(line, newline=""), delimiter=separator), [])


def _dialect(sample: str) -> tuple[str, int]:
    """The separator that gives most rows the same width, and that width.

    csv.Sniffer is misled by title rows, and by decimal commas between semicolons.
    """
    best = (0, ",", 1)
    for separator in "\t;|,":
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        try:
            widths = Counter(len(row) for row in itertools.islice(rows, HEAD) if len(row) > 1)
        except csv.Error:
            continue
        for width, count in widths.most_common(1):
            if count > best[0]:
                best = (count, separator, width)
    return best[1:]

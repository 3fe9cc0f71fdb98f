"""CSV and its kin as a grid of texts, streamed through Arrow so that large files stay cheap."""

from __future__ import annotations

import csv
import io
import itertools
import operator
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow

from gbdimpute.errors import InputError
from gbdimpute.inputs.formats import SAVE_AS_UTF8, read_text
from gbdimpute.inputs.messages import at
from gbdimpute.inputs.numerals import TEXT

_SAMPLE = 300_000  # characters
_REPEATING = re.compile(r"[^\W\d]{3}|^\s*(19|20)\d\d\s*$")  # words and years
_LABELS = pa.dictionary(pa.int32(), pa.string())


def read_delimited(path: Path) -> tuple[pd.DataFrame, str]:
    """Every cell as text, indexed by row number, and the separator."""
    sample = read_text(path, _SAMPLE)
    if not sample.strip():
        raise InputError(f"{path.name}: the file is empty. It needs a header and data rows.")
    separator, rows = _dialect(sample)
    source: Path | pa.BufferReader = path
    # Arrow takes no space between a separator and a quote, and wants a last line ended.
    is_spaced = f'{separator} "' in sample and f'{separator}"' not in sample
    if is_spaced or len(sample) < _SAMPLE:
        text = read_text(path).rstrip("\x1a")
        text = text.replace(f'{separator} "', f'{separator}"') if is_spaced else text
        source = pa.BufferReader((text + "\n" * (not text.endswith(("\r", "\n")))).encode())
    types = {
        str(i): _LABELS if _repeats(cells) else pa.string()
        for i, cells in enumerate(zip(*rows, strict=True))
    }
    ragged: dict[int, str] = {}

    def keep(row: arrow.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    try:
        table = arrow.read_csv(
            source,
            arrow.ReadOptions(column_names=list(types), use_threads=False, block_size=1 << 22),
            arrow.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep,
            ),
            arrow.ConvertOptions(column_types=types),
        )
        odd = {row: list(next(_reader(line, separator), ())) for row, line in ragged.items()}
    except (pa.ArrowInvalid, csv.Error, UnicodeDecodeError) as error:
        _check_quotes(path, separator, is_spaced)
        raise InputError(f"{path.name}: cannot be read ({error}). {SAVE_AS_UTF8}") from None
    table = _with_rows(table, odd) if odd else table
    if any(_has_line_break(chunk) for column in table.columns for chunk in column.chunks):
        _check_quotes(path, separator, is_spaced)
    grid = table.to_pandas(types_mapper={pa.string(): TEXT}.get, use_threads=False)
    grid.columns, grid.index = pd.RangeIndex(grid.shape[1]), pd.RangeIndex(1, len(grid) + 1)
    return grid, separator


def _reader(text: str, separator: str, **style: Any) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, **style)


def _has_line_break(cells: pa.Array) -> bool:
    texts = cells.dictionary if cells.type == _LABELS else cells
    content = texts.buffers()[2].to_pybytes()
    return b"\n" in content or b"\r" in content


def _check_quotes(path: Path, separator: str, is_spaced: bool) -> None:
    """Refuse a quotation mark left open. Arrow lets it swallow the rows up to the next one."""
    reader = _reader(read_text(path) + "\n\n", separator, strict=True, skipinitialspace=is_spaced)
    while True:
        start = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > start:
                where = at(path.name, [start])
                raise InputError(f"{where}: a quotation mark is never closed. Close it.") from None


def _dialect(sample: str) -> tuple[str, list[list[str]]]:
    """The separator that gives most rows the same width, and those rows.

    csv.Sniffer is misled by title rows, and by decimal commas between semicolons.
    """
    best: tuple[str, list[list[str]]] = (",", [])
    for separator in "\t;|,":
        try:
            rows = list(itertools.islice(_reader(sample, separator), 200))
        except csv.Error:
            continue
        for width, count in Counter(len(row) for row in rows if len(row) > 1).most_common(1):
            # Titles and decimal commas can outvote a header, but they cannot split it.
            is_headed = 2 * len(best[1]) > count and separator not in "".join(best[1][0])
            if count > len(best[1]) and not is_headed:
                best = (separator, [row for row in rows if len(row) == width])
    return best if best[1] else (",", [[""]])


def _repeats(cells: tuple[str, ...]) -> bool:
    return 2 * sum(bool(_REPEATING.search(cell)) for cell in cells[:40]) > len(cells[:40])


def _with_rows(table: pa.Table, odd: dict[int, list[str]]) -> pa.Table:
    """Put the rows of another width back in their places."""
    # A bare run of separators would otherwise add a column for each.
    rows = [list(itertools.dropwhile(operator.not_, row[::-1]))[::-1] for row in odd.values()]
    padded = itertools.zip_longest([""] * table.num_columns, *rows, fillvalue="")
    blank = pa.chunked_array([pa.repeat("", len(table))])
    columns = [
        pa.chunked_array([*column.chunks, pa.array(cells[1:], column.type)])
        for cells, column in zip(
            padded, itertools.chain(table.columns, itertools.repeat(blank)), strict=False
        )
    ]
    before = np.array(list(odd)) - 1 - np.arange(len(odd))
    order = np.insert(np.arange(len(table)), before, len(table) + np.arange(len(odd)))
    return pa.table(columns, names=list(map(str, range(len(columns))))).take(order)

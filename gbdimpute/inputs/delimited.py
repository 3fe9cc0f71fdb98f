"""CSV and its kin as a grid of texts, streamed through Arrow so that large files stay cheap."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow

from gbdimpute.errors import InputError
from gbdimpute.inputs.formats import read_text
from gbdimpute.inputs.messages import at

_SAMPLE = 300_000  # characters
_REPEATING = re.compile(r"[^\W\d]{3}|^\s*(19|20)\d\d\s*$")  # words and years
_UNCLOSED = "a quotation mark is never closed. Close it."
_LABELS = pa.dictionary(pa.int32(), pa.string())


def read_delimited(path: Path) -> tuple[pd.DataFrame, str]:
    """Every cell as text, indexed by row number, and the separator."""
    sample = read_text(path, _SAMPLE)
    if not sample.strip():
        raise InputError(f"{path.name}: the file is empty. It needs a header and data rows.")
    separator, rows = _dialect(sample)
    if row := _runaway_quote(sample, separator):
        raise InputError(f"{at(path.name, [row])}: {_UNCLOSED}")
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
        odd = {row: next(_reader(line, separator), []) for row, line in ragged.items()}
    except (pa.ArrowInvalid, csv.Error, UnicodeDecodeError):
        read_text(path)  # names the row if the encoding is at fault
        raise InputError(f"{path.name}: {_UNCLOSED}") from None
    table = _with_rows(table, odd) if odd else table
    grid = table.to_pandas(
        types_mapper={pa.string(): pd.ArrowDtype(pa.string())}.get, use_threads=False
    )
    grid.columns, grid.index = pd.RangeIndex(grid.shape[1]), pd.RangeIndex(1, len(grid) + 1)
    last = [column[-1].as_py() for column in table.columns]
    if any("\n" in cell or "\r" in cell for cell in last) and read_text(path).count('"') % 2:
        raise InputError(f"{at(path.name, [len(grid)])}: {_UNCLOSED}")
    return grid, separator


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator)


def _runaway_quote(sample: str, separator: str) -> int | None:
    """The line of a quotation mark left open, which would swallow rows up to the next one."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return None
        except csv.Error as error:
            if reader.line_num > start and "expected after" in str(error):
                return start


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
            if count > len(best[1]):
                best = (separator, [row for row in rows if len(row) == width])
    return best if best[1] else (",", [[""]])


def _repeats(cells: tuple[str, ...]) -> bool:
    return 2 * sum(bool(_REPEATING.search(cell)) for cell in cells[:40]) > len(cells[:40])


def _with_rows(table: pa.Table, odd: dict[int, list[str]]) -> pa.Table:
    """Put the rows of another width back in their places."""
    for i in range(table.num_columns, max(map(len, odd.values()))):
        table = table.append_column(str(i), pa.repeat("", len(table)))
    padded = itertools.zip_longest([""] * table.num_columns, *odd.values(), fillvalue="")
    arrays = [
        pa.array(cells[1:], field.type) for cells, field in zip(padded, table.schema, strict=True)
    ]
    extra = pa.table(arrays, schema=table.schema)
    before = np.array(list(odd)) - 1 - np.arange(len(odd))
    if len(odd) > 200:
        order = np.insert(np.arange(len(table)), before, len(table) + np.arange(len(odd)))
        return pa.concat_tables([table, extra]).take(order)
    parts, start = [], 0
    for i, end in enumerate(before):  # slices copy nothing
        parts += [table[start:end], extra[i : i + 1]]
        start = end
    return pa.concat_tables([*parts, table[start:]])

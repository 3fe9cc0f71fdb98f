"""The one way in: any source becomes a table with a header, and no row goes unaccounted for."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import formats
from gbdimpute.inputs.delimited import read_delimited
from gbdimpute.inputs.grids import HeaderTest, find_table, top_rows
from gbdimpute.inputs.messages import choices, quoted
from gbdimpute.inputs.tables import TIER, Table, as_text, unique_names

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_SIDE_SHEET = re.compile(
    r"metadata|codebook|read ?me|notes?$|drop.?down|dictionary|instructions|^about|^cover$",
    re.IGNORECASE,
)


def load_all(
    source: Source,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    is_header: HeaderTest | None = None,
) -> list[Table]:
    """The source's table, or one for each sheet of a workbook that may hold data."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, "DataFrame", "value", decimal)]
    path = Path(source)
    formats.check_file(path)
    if path.suffix.lower() in formats.LABELLED:
        return [_from_frame(formats.read_labelled(path), path.name, path.stem, decimal)]
    if path.suffix.lower() not in formats.WORKBOOKS:
        grid, separator = read_delimited(path)
        blank = Table(path.name, path.stem, grid, decimal=decimal, point_is_usual=separator == ",")
        return [find_table(blank, is_header)]

    if not (grids := formats.read_workbook(path)):
        raise InputError(f"{path.name}: it holds no sheet and may be damaged. Save it again.")
    if sheet is None:
        names = [name for name, grid in grids.items() if len(grid) > 1] or list(grids)[:1]
        names = [name for name in names if not _SIDE_SHEET.search(name)] or names
        if is_header:
            names = [n for n in names if any(map(is_header, top_rows(grids[n]).values()))] or names
    else:
        names = [name for name in grids if name.strip().casefold() == sheet.strip().casefold()]
        if not names:
            raise InputError(
                f"{path.name}: there is no sheet {quoted(sheet)}. Choose:{choices('sheet', grids)}"
            )
    book = Table(path.name, path.stem, pd.DataFrame(), decimal=decimal, point_is_usual=False)
    book = replace(book, has_percent_style=formats.has_percent_style(path))
    files = {name: path.name + f" [{name}]" * (len(grids) > 1) for name in names}
    return [
        find_table(replace(book, file=file, cells=grids[name], sheet=name), is_header)
        for name, file in files.items()
    ]


def _from_frame(frame: pd.DataFrame, file: str, stem: str, decimal: str | None) -> Table:
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    if frame.empty:
        raise InputError(f"{file}: there are no data rows.")
    names = [
        TIER.join(filter(None, map(as_text, name))) if isinstance(name, tuple) else as_text(name)
        for name in frame.columns
    ]
    cells = frame.set_axis(unique_names(names), axis=1).set_axis(np.arange(len(frame)) + 1)
    for name in cells.columns[cells.dtypes == np.dtype(object)]:
        # Lists cannot be hashed, and True would be taken for the 1 beside it.
        if pd.api.types.infer_dtype(cells[name]).startswith("mixed"):
            cells[name] = cells[name].map(lambda x: x if type(x) in (int, float) else as_text(x))
    return Table(file, stem, cells, decimal=decimal, is_typed=True)

"""Plain tables, such as patient records, whose columns have no special meaning."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs.numerals import is_text_typed
from gbdimpute.inputs.sources import Source, load_all
from gbdimpute.inputs.tables import Table, only

_CODE = re.compile(r"0\d+|\d{16,}")
_BLANKS = ("", "NA", "#N/A", "NaN", "<NA>")
_COUNTRY_CODES = ("country", "iso2", "iso", "country_code", "country code")


def read_table(
    source: Source, *, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or Stata file, or a DataFrame, as people really save it.

    A column of numbers becomes numeric; any other stays text, as do codes such as 007. Blank
    cells and `NA` are missing, but `None` is a category. Titles, footnotes and empty rows are
    left out, and ``attrs["set_aside"]`` maps their row numbers to the reason.

    >>> read_table(pd.DataFrame({"dose": ["1,5", "NA"]}))["dose"].tolist()
    [1.5, nan]
    """
    table = only(load_all(source, sheet=sheet, decimal=decimal))
    columns, faults = {}, []
    for name, cells in table.cells.items():
        if table.is_typed and cells.dtype != object and not is_text_typed(cells):
            columns[name] = cells.reset_index(drop=True)
            continue
        if table.is_numeric(name) and not _is_code(cells):
            numbers = table.numbers(name)
            if not numbers.worded.any():
                faults += table.number_faults(name, numbers)
                value = numbers.value
                whole = ((value == np.round(value)) & (np.abs(value) < 2**53)).all()
                columns[name] = pd.Series(value.astype(np.int64) if whole else value)
                continue
        columns[name] = _texts(table, name)
    if faults:
        raise InputError(*faults)
    frame = pd.DataFrame(columns)
    frame.attrs["set_aside"] = {int(row): why for row, why in sorted(table.skipped.items())}
    return frame


def _is_code(cells: pd.Series) -> bool:
    """Leading zeros, or more digits than a float holds, mark an identifier."""
    sample = cells.iloc[:: len(cells) // 1000 + 1].tolist()
    return any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in sample)


def _texts(table: Table, name: str) -> pd.Series:
    codes, texts = table.distinct(name)
    blank = np.isin(texts, _BLANKS)
    if blank.all():
        return pd.Series(np.full(len(codes), np.nan))
    if name.casefold() in _COUNTRY_CODES and all(len(text) == 2 for text in texts[~blank]):
        blank &= texts != "NA"  # Namibia
    return pd.Series(np.where(blank, np.nan, texts)).take(codes).reset_index(drop=True)

"""Plain tables, such as patient records, whose columns have no special meaning."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs.messages import at, quoted
from gbdimpute.inputs.numerals import ERROR, TEXT, Numbers, is_text_typed
from gbdimpute.inputs.sources import Source, load_all
from gbdimpute.inputs.tables import Table, level_key, only
from gbdimpute.inputs.vocabulary import IDS, words

_CODE = r"^(?:0\d+|\d{16,})$"
_INFINITE = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_BLANKS = ("", "NA", "#N/A", "NaN", "<NA>")
_COUNTRY_CODES = ("country", "iso2", "iso", "country_code", "country code")


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    missing: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or Stata file, or a DataFrame, as people really save it.

    A column of numbers becomes numeric; any other stays text, as do codes such as 007. Blank
    cells, `NA` and the texts in `missing` are missing, but `None` is a category. Labels that
    differ only in case are one category. A stray word among measurements is refused. Titles,
    footnotes and empty rows are left out; ``attrs["set_aside"]`` maps their rows to the reason.

    >>> read_table(pd.DataFrame({"dose": ["1,5", "NA"]}))["dose"].tolist()
    [1.5, nan]
    """
    table = only(load_all(source, sheet=sheet, decimal=decimal))
    if missing:
        is_missing = {name: table.test(name, set(missing).__contains__) for name in table.cells}
        table = replace(table, cells=table.cells.mask(pd.DataFrame(is_missing, table.cells.index)))
    columns, faults = {}, []
    for name, cells in table.cells.items():
        if table.is_typed and cells.dtype != object and not is_text_typed(cells):
            columns[name] = cells.reset_index(drop=True)
            continue
        numbers = table.numbers(name) if table.is_numeric(name) else None
        if numbers and not _is_code(cells, numbers):
            if not numbers.worded.any() or (numbers.percent == numbers.filled).all():
                faults += table.number_faults(name, numbers)
                value = numbers.value
                whole = ((value == np.round(value)) & (np.abs(value) < 2**53)).all()
                columns[name] = pd.Series(value.astype(np.int64) if whole else value)
                continue
            if _is_measurement(table, name, numbers):
                faults += table.number_faults(name, replace(numbers, unreadable=numbers.worded))
        columns[name] = _texts(table, name)
        if (failed := table.test(name, lambda x: x != "#N/A" and ERROR.fullmatch(x))).any():
            where, error = at(table.file, table.rows[failed]), table.text(name)[failed][0]
            faults.append(f"{where}: {error} in {quoted(name)}. Correct it, or empty the cell.")
    if faults:
        raise InputError(*faults)
    frame = pd.DataFrame(columns)
    frame.attrs["set_aside"] = {int(row): why for row, why in sorted(table.skipped.items())}
    return frame


def _is_code(cells: pd.Series, numbers: Numbers) -> bool:
    """Leading zeros, or more digits than a float holds, mark an identifier."""
    whole = cells[numbers.value == np.floor(numbers.value)]
    return bool(whole.astype(TEXT if is_text_typed(cells) else str).str.contains(_CODE).any())


def _is_measurement(table: Table, name: str, numbers: Numbers) -> bool:
    """Whether a column's few words are slips among numbers, unlike the 3+ of 0, 1, 2, 3+."""
    if table.test(name, _INFINITE.fullmatch).any():
        return True
    plain = numbers.value[numbers.filled & ~numbers.worded]
    is_varied = len(np.unique(plain)) > 12 or bool((plain % 1 > 0).any())
    return is_varied and 4 * numbers.worded.sum() <= len(plain) and not IDS.search(words(name))


def _texts(table: Table, name: str) -> pd.Series:
    codes, texts = table.distinct(name)
    if len(texts) <= 100:
        # Died and DIED are one category, but the genotypes Aa and AA are two.
        texts = table.labels(
            name, lambda x: level_key(x) if len(x) > 2 and x not in _BLANKS else x
        )[1]
    blank = np.isin(texts, _BLANKS)
    if blank.all():
        return pd.Series(np.full(len(codes), np.nan))
    if name.casefold() in _COUNTRY_CODES and all(len(text) == 2 for text in texts[~blank]):
        blank &= texts != "NA"  # Namibia
    return pd.Series(np.where(blank, np.nan, texts)).take(codes).reset_index(drop=True)

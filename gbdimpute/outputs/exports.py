"""A fit's tables for other programs: a formatted workbook, Parquet or CSV."""

import io
import math
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.files import atomic, write_csv
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.wording import unit_text, years_text

MOST_LEDGER_ROWS = 100_000


def export(fit: Fit, path: str | Path) -> None:
    """Write the format that the suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix == ".nc":
        return fit.save(path)
    if suffix not in (".xlsx", ".parquet", ".csv"):
        raise InputError(f"{path}: end the name in .xlsx, .parquet, .csv or .nc to set the format.")
    with atomic(path) as scratch:
        if suffix == ".xlsx":
            scratch.write_bytes(_workbook(fit))
        elif suffix == ".parquet":
            table = fit.to_frame()
            table.attrs = {"label": fit.run["label"], "unit": unit_text(fit.run)}
            scratch.write_bytes(table.to_parquet(index=False))
        else:
            write_csv(fit.countries, scratch)


def _workbook(fit: Fit) -> bytes:
    import xlsxwriter

    ledger = fit.ledger
    if len(ledger) > MOST_LEDGER_ROWS:
        counts = ledger.groupby(["file", "status", "reason"], sort=False, observed=True).size()
        ledger = counts.reset_index(name="rows")
    sheets = {
        "countries": (fit.countries, 2),
        "totals": (fit.totals(), 2),
        "notes": (_notes(fit), 0),
        "ledger": (ledger, 0),
    }
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        style = cache(lambda **properties: book.add_format(properties))
        for name, (table, frozen_columns) in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, frozen_columns)
            sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
            sheet.repeat_rows(0)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            for column, (_, cells) in enumerate(table.items()):
                _write_column(sheet, column, cells, style)
    return buffer.getvalue()


def _notes(fit: Fit) -> pd.DataFrame:
    run = fit.run
    rows = [
        ("outcome", run["label"]),
        ("year", years_text(run)),
        ("unit", unit_text(run)),
        ("model", run["model"]),
        ("intervals", "lower and upper are the ends of a central 95% interval."),
        ("totals", "Summed draw by draw, so a total's median is not the sum of the medians."),
        *(("note", note) for note in run["notes"]),
        *((each["role"], f"{each['name']} (SHA-256 {each['sha256']})") for each in run["inputs"]),
        ("seed", str(run["seed"])),
        ("version", f"gbdimpute {run['versions']['gbdimpute']}"),
    ]
    return pd.DataFrame(rows, columns=["item", "text"])


def _write_column(sheet: Any, column: int, cells: pd.Series, style: Any) -> None:
    """Each cell by its type: the library's own guess would turn text into formulas and links."""
    name = str(cells.name)
    sheet.write_string(0, column, name, style(bold=True, bg_color="#E8EDF2", bottom=1))
    width = max(len(name) + 4, 9)  # with room for the filter's arrow
    for row, (cell, is_blank) in enumerate(zip(cells.tolist(), cells.isna(), strict=True), 1):
        if is_blank or cell == "":
            continue
        if isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif isinstance(cell, int | float) and math.isfinite(cell):
            number_format = _number_format(name, cell)
            sheet.write_number(row, column, cell, style(num_format=number_format))
            width = max(width, len(f"{cell:,.0f}") + 2, len(number_format) + 2)
        else:
            text, look = str(cell), style(num_format="@", text_wrap=name == "text", valign="top")
            if text.startswith("<r>") and text.endswith("</r>"):  # else taken for the sheet's XML
                sheet.write_rich_string(row, column, text[0], text[1], text[2:], look)
            else:
                sheet.write_string(row, column, text, look)
            width = max(width, len(text) + 2)
    sheet.set_column(column, column, min(width, 100 if name in ("text", "reason") else 45))


def _number_format(name: str, value: float) -> str:
    """At least three significant digits on screen; the cell keeps them all."""
    if name.endswith("share"):
        return "0.0%"
    if name in ("year", "row") or value == 0:
        return "0"
    decimals = 2 - math.floor(math.log10(abs(value)))
    if decimals <= 0 or isinstance(value, int):
        return "#,##0"
    return "0." + "0" * decimals if decimals <= 8 else "0.00E+00"

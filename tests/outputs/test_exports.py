from dataclasses import replace

import districts
import numpy as np
import openpyxl
import pandas as pd
import pytest

import gbdimpute as gi
from gbdimpute.files import read_csv
from gbdimpute.outputs import exports

LABELS = ["=1+1", "<script>", "{=SUM(A1)}", "https://example.org", "@x", "<r>a & b</r>", "007"]


@pytest.fixture(scope="module")
def fit():
    fit = districts.fit()
    names = [*LABELS, *fit.countries["country"][len(LABELS) :]]
    return replace(
        fit, countries=fit.countries.assign(country=names), run=fit.run | {"label": "=1+1"}
    )


@pytest.fixture(scope="module")
def workbook(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "fit.XLSX"
    fit.export(path)
    return path


def test_the_workbook_holds_the_tables(fit, workbook):
    sheets = pd.read_excel(workbook, sheet_name=None, engine="openpyxl")
    assert list(sheets) == ["countries", "totals", "notes", "ledger"]
    for name, table in (("countries", fit.countries), ("totals", fit.totals())):
        numbers = table.select_dtypes("number")
        np.testing.assert_allclose(sheets[name][list(numbers)], numbers, rtol=1e-14)
    assert len(sheets["ledger"]) == len(fit.ledger)
    assert "per 1,000 population" in set(sheets["notes"]["text"])


def test_text_in_the_workbook_is_no_formula_or_link(workbook):
    book = openpyxl.load_workbook(workbook)
    assert [cell.value for cell in book["countries"]["B"][1 : len(LABELS) + 1]] == LABELS
    assert book["notes"]["B2"].value == "=1+1"
    for sheet in book:
        assert sheet.freeze_panes.endswith("2")
        assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet for cell in row)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("median", 0.000123, "0.000000"),
        ("median", 12.34, "0.0"),
        ("median", 1e-12, "0.00E+00"),
        ("cases_median", 1234567.8, "#,##0"),
        ("year", 2010, "0"),
        ("imputed_share", 0.25, "0.0%"),
    ],
)
def test_no_number_shows_as_zero_or_with_false_precision(name, value, expected):
    assert exports._number_format(name, value) == expected


def test_a_huge_ledger_is_counted_by_reason(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MOST_LEDGER_ROWS", 3)
    fit.export(tmp_path / "fit.xlsx")
    ledger = pd.read_excel(tmp_path / "fit.xlsx", "ledger", engine="openpyxl")
    assert ledger["rows"].sum() == len(fit.ledger)


def test_parquet_and_csv_keep_every_digit(fit, tmp_path):
    fit.export(tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(table, fit.countries, check_exact=True, check_dtype=False)
    assert table.attrs["unit"] == "per 1,000 population"

    fit.export(tmp_path / "a.csv")
    assert "D00,'=1+1," in (tmp_path / "a.csv").read_text(encoding="utf-8")
    table = read_csv(tmp_path / "a.csv", ["country"])
    assert table["country"].tolist() == fit.countries["country"].tolist()
    assert table["upper"].tolist() == fit.countries["upper"].tolist()


def test_an_unknown_suffix_names_the_known_ones(fit, tmp_path):
    with pytest.raises(gi.InputError, match=r"\.xlsx, \.parquet, \.csv"):
        fit.export(tmp_path / "a.xls")
    assert not list(tmp_path.iterdir())

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gbdimpute.errors import InputError
from gbdimpute.inputs import formats, numerals, read_table, read_units

CLEAN = {"KEN": 1234.5, "CIV": 0.25, "COD": 12}


@pytest.mark.parametrize(
    "text",
    [
        "iso3,value\nKEN,1234.5\nCIV,0.25\nCOD,12",
        "\ufeffISO3 , Value \r\n ken , 1234.5 \r\n\r\nCIV,.25\r\nCOD,1.2E1\r\n,\r\n",
        "iso3\tvalue\rKEN\t1 234.5\rCIV\t0.25\rCOD\t+12\r",
        "sep=;\npays;valeur\nKenya;1.234,5\nCôte d'Ivoire;0,25\nCongo, Dem. Rep.;12\n",
        'country, value\nKenya, "1,234.5"\nCI, 0.25\n"Congo, Dem. Rep.", 12\n',
        "Rates, by country\nExported,2024-01-01\n\niso3,value,\nKEN,1'234.5,\nCIV,0.25\n"
        "iso3,value,\nCOD,12,\n\nSource: a survey\n",
        '"","Where","Incidence"\n"1","Kenya",1234.5\n"2","CIV",0.25\n"3","COD",12\n',
        "iso3|value\nKEN|1\u202f234,5\nCIV|0,25\nCOD|12\nPER|..\nTotal|1246,75\n",
        "Rates, by country\nAll, 2005\nNew, too\niso3;value\nKEN;1234,5\nCIV;0,25\nCOD;12,0\n",
        "iso3,value\nKEN,1234.5\nCIV,0.25\nCOD,12\n" + "," * 500,
    ],
)
def test_resavings_read_alike(values, text):
    assert values(text) == CLEAN


def test_other_formats_read_alike(values, tmp_path, workbook):
    frame = pd.DataFrame({"iso3": list(CLEAN), "value": list(CLEAN.values())})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_stata(tmp_path / "a.dta")
    rows = [[None, "A title"], [], [None, "iso3", "value"], [None, "KEN", "1234,5"]]
    book = workbook(
        Notes=[["Made up"], ["here"]], Data=[*rows, [None, "CIV", 0.25], [None, "COD", 12]]
    )
    frames = frame, frame.set_index("iso3"), frame.astype(str), frame.astype("category")
    for source in (
        *frames,
        frame.convert_dtypes(),
        tmp_path / "a.parquet",
        tmp_path / "a.dta",
        book,
    ):
        assert values(source) == CLEAN


def test_the_sheet_is_chosen_never_guessed(values, refusal, workbook):
    book = workbook(Men=[["iso3", "value"], ["KEN", 1]], Women=[["iso3", "value"], ["KEN", 2]])
    assert "--sheet Men\n  --sheet Women" in refusal(book)
    assert values(book, sheet="women") == {"KEN": 2}
    assert "--sheet Men" in refusal(book, sheet="All")


def test_a_merged_country_is_each_rows(read, workbook):
    rows = [["country", "year", "value"], ["Kenya", 2000, 1], [None, 2001, 2]]
    assert read(workbook(merge="A2:A3", Data=rows)).rows["iso3"].tolist() == ["KEN", "KEN"]


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('iso3,value\nKEN,"1,234"\nPER,5', 1234, 1.234),
        ("iso3;value\nKEN;1.234\nPER;5", 1.234, 1234),
    ],
)
def test_a_number_with_two_readings_needs_a_choice(values, refusal, text, point, comma):
    assert "row 2" in refusal(text) and "--decimal ." in refusal(text)
    assert values(text, decimal=".")["KEN"] == point
    assert values(text, decimal=",")["KEN"] == comma


def test_other_cells_settle_the_decimal_mark(values):
    assert values("iso3;value\nKEN;1.234\nPER;0,5")["KEN"] == 1234
    assert values("iso3;value;se\nKEN;1,234;0,5")["KEN"] == 1.234
    assert values("iso3,value\nKEN,1.234")["KEN"] == 1.234


@pytest.mark.parametrize("mark", ".,")
def test_the_fast_and_slow_paths_agree(mark):
    rng = np.random.default_rng(1)
    numbers = np.r_[rng.lognormal(0, 8, 300) * rng.choice([-1, 1], 300), np.nan]
    texts = [repr(x).replace(".", mark).replace("nan", "NA") for x in numbers.tolist()]
    for dtype in (numerals.TEXT, object, "category"):
        found = numerals.parse(pd.Series(texts, dtype=dtype), lambda _: None)
        np.testing.assert_array_equal(found.value, numbers)


@pytest.mark.parametrize("cell", ["12²", "1.2.3", "1 2", "inf", "12-15", "1e999", "0x1F", "12*"])
def test_what_is_no_number_is_refused(refusal, cell):
    assert f'row 3: "{cell}" in "value" is not a number' in refusal(
        f"iso3,value\nPER,1\nKEN,{cell}"
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(refusal, save, encoding):
    message = refusal(save("country,value\nCôte d'Ivoire,1\n", encoding=encoding))
    assert "encoding is not UTF-8" in message and "CSV UTF-8" in message


def test_a_bad_byte_late_in_a_large_file_is_named(refusal, save):
    text = "country,value\n" + "Peru,1\n" * 60_000 + "Côte d'Ivoire,1\n"
    assert "row 60002: the encoding" in refusal(save(text, encoding="cp1252"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("iso3,value\n", "no data rows"),
        ("KEN,1.5\nPER,2\n", "column names"),
        ("Kenya,1\nPeru,2\n", "column names"),
        ("iso3,value\nPER,2\nKEN,1,5\nCHL,3\n", "row 3: more cells than the header"),
        ('iso3,value,note\nKEN,1,"open\nPER,2,x\n', "never closed"),
        ('iso3,value\n"KEN,1\nPER,2\n', "never closed"),
        ('iso3,value,note\nKEN,1,"open\nPER,2,"x"\n', "row 2: a quotation"),
        ("iso3,value,value\nKEN,1,2\n", "--column value=value"),
        ("iso3,value,lower,lower,upper\nKEN,2,1,1.5,3\n", "same bound"),
    ],
)
def test_broken_files_name_the_cause(refusal, text, cause):
    assert cause in refusal(text)


def test_missing_damaged_and_oversized_files(refusal, save, tmp_path, monkeypatch):
    assert "no such file" in refusal(tmp_path / "absent.csv")
    for name in ("a.xlsx", "a.parquet", "a.dta"):
        assert "cannot be opened" in refusal(save("iso3,value\nKEN,1", name))
    monkeypatch.setattr(formats, "SIZE_LIMIT", 10)
    assert "past the limit" in refusal("iso3,value\nKEN,1")


def test_records_keep_their_types(save):
    text = "A ward's list\n\nid;dose;drug;country\n007;1,5;None;NA\n\n008;NA;NA;KE\n009;;=1+1;PE\n"
    table = read_table(save(text))
    assert table["id"].tolist() == ["007", "008", "009"]
    np.testing.assert_array_equal(table["dose"], [1.5, np.nan, np.nan])
    assert table["drug"].fillna("missing").tolist() == ["None", "missing", "=1+1"]
    assert table["country"].tolist() == ["NA", "KE", "PE"]
    assert table.attrs["set_aside"] == {1: "title above the header", 5: "empty row"}


def test_a_record_with_only_its_id_is_kept(save):
    assert len(read_table(save("id,age,sex\nA 1,3,f\nA 2,,\nA 3\n"))) == 3


def test_a_frames_own_types_survive():
    frame = pd.DataFrame({"a": pd.Categorical(["x", None]), "b": [True, False], "c": [1, 2]})
    pd.testing.assert_frame_equal(read_table(frame), frame, check_column_type=False)


def test_records_refuse_two_readings_too(save):
    with pytest.raises(InputError, match="two ways"):
        read_table(save("a;b\n1.234;x\n5;y\n"))


def test_records_drop_units_and_totals_and_merge_spellings(save):
    text = "id,kg,end,gene\n,(kg),,\n1,5,Died,Aa\n2,6,DIED,AA\n3,7,Died,aa\nTotal,18,,\n"
    table = read_table(save(text))
    assert table["kg"].tolist() == [5, 6, 7]
    assert table["end"].tolist() == ["Died"] * 3
    assert table["gene"].tolist() == ["Aa", "AA", "aa"]
    assert list(table.attrs["set_aside"]) == [2, 6]


@pytest.mark.parametrize("cell", ["about 3", "<5", "#DIV/0!"])
def test_a_slip_does_not_turn_measurements_into_categories(cell):
    with pytest.raises(InputError, match=r"row 21: .* is not a number"):
        read_table(pd.DataFrame({"age": [*range(20), cell]}))
    assert read_table(pd.DataFrame({"parity": [0, 1, 2] * 9 + ["3+"]}))["parity"].nunique() == 4


def test_an_open_quote_late_in_a_large_file_swallows_no_row(refusal, values):
    start = "iso3,value,note\n" + "WLD,1,a remark of some length\n" * 11_000
    assert "row 11002: a quotation" in refusal(start + 'KEN,1,"open\nPER,2,"x"\nCHL,3,y\n')
    assert values(start + 'KEN,1,"two\nlines"\nPER,2,"x"\n') == {"KEN": 1, "PER": 2}


@pytest.mark.parametrize("cell", ["#DIV/0!", "#REF!", True, datetime.date(2024, 5, 1)])
def test_a_workbooks_errors_truths_and_dates_are_no_figures(refusal, workbook, cell):
    book = workbook(Data=[["iso3", "value"], ["PER", 1], ["KEN", cell]])
    assert f'row 3: "{cell}" in "value" is not a number' in refusal(book)


def test_a_failed_lookup_is_missing(values, workbook):
    assert values(workbook(Data=[["iso3", "value"], ["PER", 1], ["KEN", "#N/A"]])) == {"PER": 1}


@pytest.mark.parametrize("style", ["0%", "0.0%"])
def test_cells_formatted_as_percentages_are_not_read_100_times_too_low(
    values, refusal, workbook, style
):
    path = workbook(Data=[["iso3", "Prevalence (%)"], ["KEN", 0.12]])
    assert values(path, per=100) == {"KEN": 0.12}
    book = openpyxl.load_workbook(path)
    book.active["B2"].number_format = style
    book.save(path)
    assert "give --per 1." in refusal(path, per=100) and "give --per 1." in refusal(path)
    assert values(path, per=1) == {"KEN": 0.12}


@pytest.mark.parametrize(
    "date",
    [datetime.date(2005, 7, 1), "31/12/2005", "1/1/2005", "2005/06/30", "1 Jul 2005", "01.01.2005"],
)
def test_annual_dates_are_years(read, workbook, date):
    book = workbook(Data=[["iso3", "date", "value"], ["KEN", date, 1]])
    assert read(book).rows["year"].tolist() == [2005]


@pytest.mark.parametrize("date", ["2005-03-01", "1905-07-01"])
def test_months_and_years_formatted_as_dates_are_no_years(refusal, date):
    assert "is not a year" in refusal(f"iso3,year,value\nKEN,{date},1")


def test_a_frames_odd_types(values):
    rates = pd.array([0.1, None], "Float32")
    frame = pd.DataFrame({"iso3": ["KEN", "PER"], "value": rates, "year": 2005, "x": [[1], [2]]})
    frame = frame.set_index(["iso3", "year"], drop=False).drop(columns="year")
    assert values(frame) == {"KEN": 0.1}
    assert read_table(frame)["x"].tolist() == ["[1]", "[2]"]


@pytest.mark.parametrize("last", ["#12", "Source water", "*A4"])
def test_a_last_record_is_not_taken_for_a_note(save, last):
    assert read_table(save(f"id,end\nA1,died\n{last},alive\n"))["id"].tolist() == ["A1", last]


def test_one_code_with_a_leading_zero_keeps_a_long_column_as_text():
    ids = [*map(str, range(1, 3002)), "007"]
    assert read_table(pd.DataFrame({"id": ids}))["id"].tolist() == ids


def test_the_users_marks_are_missing_among_numbers_and_labels(tmp_path):
    path = tmp_path / "records.csv"
    path.write_text("age,sex\n1.5,f\n?,m\n-99,?\n4.5,f\n7,m\n8,m\n")
    table = read_table(path, missing=["?", "-99"])
    assert table["age"].dropna().tolist() == [1.5, 4.5, 7, 8]
    assert table["sex"].isna().tolist() == [False, False, True, False, False, False]


def test_a_failed_formula_is_no_category_or_group(workbook):
    book = workbook(Data=[["name", "zone"], ["Bo", "South"], ["Kono", "#REF!"]])
    with pytest.raises(InputError, match='row 3: #REF! in "zone"'):
        read_table(book)
    with pytest.raises(InputError, match=r'row 3 \(Kono\): "zone" is empty'):
        read_units(book)

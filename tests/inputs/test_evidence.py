import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx


def first_choice(message):
    """The first option that a refusal prints, as a shell would pass it on."""
    line = next(line for line in message.splitlines() if line.startswith("  --"))
    flag, argument = shlex.split(line)
    return {{"--where": "where", "--column": "columns"}[flag]: dict([argument.split("=", 1)])}


def test_the_columns_of_the_result(read):
    evidence = read("iso3,value\nKEN,0\nKEN,2\nPER,<0.1\nCHL,\n")
    rows = evidence.rows
    floats = [
        "year",
        "value",
        "lower",
        "upper",
        "se",
        "log_se",
        "cases",
        "exposure",
        "denominator",
        "below",
    ]
    assert list(rows) == ["iso3", *floats, "study", "row"]
    assert set(rows[floats].dtypes) == {np.dtype(float)}
    np.testing.assert_array_equal(
        rows[["value", "below"]], [[0, np.nan], [2, np.nan], [np.nan, 0.1]]
    )
    assert evidence.ledger["row"].tolist() == [2, 3, 4, 5]
    assert evidence.ledger["status"].tolist() == ["used", "used", "converted", "set aside"]
    assert (evidence.label, evidence.per) == ("rates", None)


def test_all_faults_come_at_once(refusal):
    message = refusal(
        "iso3,year,value,lower,upper\nKEN,2005,-1,,\nPER,2005,2,3,1\nXXQ,2005,1,,\n"
        "CHL,2005,many,,\nBRA,soon,1,,\nARG,,1,,\nBOL,2005,9,1,2\nECU,2005,>5,,\n"
    )
    causes = ["negative", "lower is above", "unknown", "not a number", "not a year", "no year"]
    for row, cause in enumerate([*causes, "outside its own bounds", "upper limits"], 2):
        assert any(f"row {row}" in line and cause in line for line in message.splitlines()), cause
    assert len(message.splitlines()) == 8


def test_rows_that_are_left_out_need_not_be_right(values):
    text = "country,year,value\nKenya,2005,1\nNarnia,2004,-1\nMordor,2005,\nWorld,2005,x\n"
    assert values(text, where={"year": "2005"}) == {"KEN": 1}


def test_years(read, refusal):
    text = "iso3,year,value\nKEN,2003-2007,1\nPER,1999/00,2\nCHL,2010-01-01,3\nBRA,2012.0,4\n"
    assert read(text).rows["year"].tolist() == [2005, 1999, 2010, 2012]
    assert read(text, where={"year": "2000-2010"}).rows["iso3"].tolist() == ["KEN", "CHL"]
    assert "--where year=2012" in refusal(text, where={"year": 1980})
    assert "ends before" in refusal("iso3,year_start,year_end,value\nKEN,2005,2001,1\n")


@pytest.mark.parametrize(
    "text",
    [
        "iso3,value,lower,upper\nKEN,1100,745,1570",
        "iso3,value\nKEN,1 100 [ 745 - 1 570]",
        "iso3,Rate (95% CI)\nKEN,1100 (745 to 1570)",
        "iso3,rate,95% CI\nKEN,1100,745–1570",
        "iso3,Incidence,Lower 95% CI,Upper 95% CI\nKEN,1100,745,1570",
        "iso3,Incidence,inc_lo,inc_hi\nKEN,1100,745,1570",
        "iso3,val,upper,lower\nKEN,1100,1570,745",
        "iso3,RATE_N,RATE_NL,RATE_NU\nKEN,1100,745,1570",
        "iso3,value,p2.5,p97.5\nKEN,1100,745,1570",
        "iso3,rate_2004,rate_2005,lower_2004,lower_2005,upper_2004,upper_2005\nKEN,,1100,,745,,1570",
    ],
)
def test_bounds(read, text):
    assert read(text).rows[["value", "lower", "upper"]].values.tolist() == [[1100, 745, 1570]]


@pytest.mark.parametrize(
    ("header", "z"),
    [("p5,p95", [-1.644854, 1.644854]), ("90% CI lower,90% CI upper", [-1.644854, 1.644854]),
     ("p25,p90", [-0.674490, 1.281552]), ("upper", [1.959964])],
)  # fmt: skip
def test_other_percentiles_give_the_lognormals_sd(read, header, z):
    cells = ",".join(str(10 * np.exp(0.4 * each)) for each in z)
    row = read(f"iso3,value,{header}\nKEN,10,{cells}").rows.iloc[0]
    assert row["log_se"] == approx(0.4, rel=1e-5) and np.isnan(row["upper"])


def test_a_chosen_value_takes_only_its_own_bounds(read, refusal):
    text = "iso3,inc_100k,inc_100k_lo,inc_100k_hi,inc_num,mort_100k\nKEN,5,4,6,900,2\n"
    assert read(text, **first_choice(refusal(text))).rows["upper"].tolist() == [6]
    assert read(text, columns={"value": "mort_100k"}).rows["upper"].isna().all()
    assert "never taken for rates" in refusal(text, columns={"value": "inc_num"})
    assert "no such role" in refusal(text, columns={"rate": "inc_num"})
    assert "names no column" in refusal(text, columns={"value": "nope"})


def test_counts(read):
    text = "iso3,cases,denominator\nKEN,0,1000\nPER,3,2000\n"
    assert read(text).rows["exposure"].tolist() == [1000, 2000]
    rows = read(text, per=1000).rows
    assert rows[["value", "cases", "exposure"]].values.tolist() == [[0, 0, 1], [1.5, 3, 2]]


def test_a_value_implies_its_multiplier_and_must_agree(read, refusal):
    text = "iso3,value,cases,denominator\nKEN,33.3,1,3000\nPER,0.0,1,9000000\nCHL,2.5,,\n"
    rows = read(text).rows
    assert rows["exposure"][:2].tolist() == approx([0.03, 90])
    assert rows["value"].tolist() == approx([100 / 3, 1 / 90, 2.5])
    assert "row 2 (KEN): the value contradicts" in refusal(text, per=1000)
    assert "row 5" in refusal(text + "BRA,37,1,3000\n")
    assert read(text + "BRA,37,1,3000\n", columns={"cases": ""}).rows["cases"].isna().all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("iso3,cases\nKEN,3", "never taken for rates"),
        ("iso3,deaths,gdp\nKEN,3,5", "never taken for rates"),
        ("iso3,Number of new infections\nKEN,3", "never taken for rates"),
        ("iso3,indicator,value\nKEN,Measles - reported cases,3", "never taken for rates"),
        ("iso3,metric_name,val\nKEN,Number,3.5", "never taken for rates"),
        ("iso3,value,cases\nKEN,3,3", "never taken for rates"),
        ("iso3,cases,denominator\nKEN,1.5,10", "whole number"),
        ("iso3,cases,denominator\nKEN,-1,10", "negative"),
        ("iso3,cases,denominator\nKEN,0,0", "not above zero"),
        (
            "iso3,events,deaths,population\nKEN,5,1,90",
            "--column cases=",
        ),
        ("iso3,value,se\nKEN,1,-1", "negative"),
        ("iso3,value\nWorld,1", "no data rows are left"),
    ],
)
def test_bad_figures(refusal, text, cause):
    assert cause in refusal(text)


def test_national_totals_are_divided_only_on_request(read, refusal):
    national = {"columns": {"denominator": "population"}, "per": 1e5}
    row = read("iso3,year,cases\nKEN,2005,700\n", **national).rows.iloc[0]
    assert row["denominator"] == approx(35.8e6, rel=0.02)
    assert row["value"] == approx(700e5 / row["denominator"])
    text = "iso3,year,sex,metric,val,lower,upper\nKEN,2005,Both,Number,700,350,1400\n"
    scaled = read(text, **national).rows.loc[0, ["value", "lower", "upper"]]
    assert scaled.tolist() == approx(row["value"] * np.array([1, 0.5, 2]))
    assert "wrong denominator" in refusal(text.replace("Both", "Male"), **national)


@pytest.mark.parametrize(
    ("text", "per"),
    [
        ("iso3,Deaths (per 100 000 live births)\nKEN,3", 100_000),
        ("iso3,RATE_PER_1000_N\nKEN,3", 1000),
        ("iso3,value,unit\nKEN,3,cases per million", 1_000_000),
        ('"Incidence per 10,000"\n\niso3,value\nKEN,3', 10_000),
        ("iso3,value\nKEN,3%", 100),
        ("iso3,Prevalence at 15-49 (%)\nKEN,3", 100),
        ("iso3,metric_name,val\nKEN,Rate,3", 100_000),
    ],
)
def test_a_stated_unit_must_match(values, refusal, text, per):
    assert values(text, per=per) == values(text) == {"KEN": 3}
    assert f"Give --per {per}." in refusal(text, per=10)


def test_proportions(values, refusal):
    assert values("iso3,value\nKEN,100\nPER,0\n", proportion=True, per=100) == {
        "KEN": 100,
        "PER": 0,
    }
    assert "--per 100" in refusal("iso3,value\nKEN,45\n", proportion=True)
    assert "--per 100" in refusal("iso3,Prevalence (%)\nKEN,0.5\n", proportion=True)
    assert "more cases" in refusal("iso3,cases,denominator\nKEN,5,4\n", proportion=True)


def test_estimates_from_records(read, refusal):
    text = "method,country,n,estimate,se,lower,upper\nmice,Peru,90,0.5,0.05,0.4,0.6\n"
    both = text + "complete,Peru,70,0.7,0.05,0.6,0.8\n"
    assert "--where method=mice" in refusal(both)
    rows = read(both, where={"method": "mice"}, proportion=True).rows
    assert rows[["value", "se", "upper"]].values.tolist() == [[0.5, 0.05, 0.6]]
    assert "Give --per 1." in refusal(text, per=100)


@pytest.mark.parametrize(
    "text",
    [
        "iso3,value\nKEN,1\nKEN,2",
        "iso3,region,value\nKEN,East,1\nKEN,East,2",
        "iso3,value,study\nKEN,1,a\nKEN,1,b",
        "iso3,value,log_se,place name\nKEN,1,0.05,Kisumu\nKEN,10,2,Mombasa",
    ],
)
def test_repeats_are_studies(read, text):
    assert read(text).rows["iso3"].tolist() == ["KEN", "KEN"]


@pytest.mark.parametrize(
    "text",
    [
        "iso3,sex,value,se\nKEN,Male,1,1\nKEN,Female,2,1",
        "iso3,age,value,study\nKEN,<5,1,a\nKEN,>5,2,a",
        'iso3,Series Name,value\nKEN,"A, in US$ (x)",1\nPER,B,2',
        "iso3,setting,value\nKEN,urban,1\nKEN,rural,2",
        "iso3,kind,value,se\n" + "".join(f"{c},a,1,1\n{c},b,2,1\n" for c in ("KE", "PE", "CL")),
    ],
)
def test_breakdowns_are_never_averaged(read, refusal, text):
    evidence = read(text, **first_choice(refusal(text)))
    assert 2 * len(evidence.rows) == len(evidence.ledger)


def test_copies_are_refused(refusal):
    assert "rows 2, 3 (KEN; Kenya): the same row" in refusal("iso3,value,se\nKEN,1,1\nKenya,1,1\n")


def test_adjustments(read, refusal):
    text = "iso3,value,Test\nKEN,1,PCR\nKEN,2,None\nPER,3,pcr\n"
    assert read(text, adjust=["test"]).rows["test"].tolist() == ["PCR", "None", "PCR"]
    assert "row 5" in refusal(text + "CHL,1,\n", adjust=["test"])
    assert "names no column" in refusal(text, adjust=["assay"])


def test_years_as_columns(read, refusal):
    text = (
        '\ufeff"Data Source","Made up",\n\n"Last Updated Date","2022-04-27",\n\n'
        "Country Name,Country Code,Series Name,2004 [YR2004],2005 [YR2005],\n"
        "Zaire,ZAR,A,1,2,\nPeru,PER,A,..,..,\nArab World,ARB,A,..,3,\nZaire,ZAR,B,4,5,\n"
        ",,,,,\nData from database: made up,,,,,\n"
    )
    evidence = read(text, **first_choice(refusal(text)))
    assert evidence.rows[["year", "value", "row"]].values.tolist() == [[2004, 1, 6], [2005, 2, 6]]
    assert evidence.ledger["row"].tolist() == [1, 3, 6, 6, 7, 8, 9, 10, 11]
    assert evidence.label == "A"


def test_two_header_rows(read, refusal):
    text = ",Rate A,,Rate B,\nCountry, 2013, 2012, 2013, 2012\nPeru, 2 000,1940,1,2\n"
    assert read(text, **first_choice(refusal(text))).rows["value"].tolist() == [2000, 1940]


def test_a_displayed_limit_beats_its_numeric_twin(read):
    text = (
        "REGION,COUNTRY,Display Value,Numeric,Low,High\nAFR,KEN,2 [1-3],2.04,1.1,3.2\n"
        "AMR,PER,<0.1 [<0.1-0.2],0.1,,\nAMR,CHL,<0.2,,,\nAFR,,5,5,,\n"
    )
    rows = read(text).rows.fillna(-1)
    assert rows[["value", "upper", "below"]].values.tolist() == [
        [2.04, 3.2, -1], [-1, -1, 0.1], [-1, -1, 0.2]
    ]  # fmt: skip


def test_a_review_workbook(read, refusal, workbook):
    header = (
        "SOURCE_AUTHOR SOURCE_YEAR REF_YEAR_START REF_YEAR_END REF_LOCATION REF_LOCATION_ISO3 "
        "REF_SAMPLE_SIZE VALUE_X VALUE_MEAN VALUE_MEDIAN VALUE_DENOM VALUE_P2_5 VALUE_P25 "
        "VALUE_P97_5"
    )
    _ = None
    rows = [
        ["A", 2010, 2003, 2007, "Peru", "PER", "40 person years", _, 8, _, 1000, 6, _, 12],
        ["A", 2010, 2003, 2007, "Peru", "PER", "40 person years", _, 8, _, 1000, 6, _, 12],
        ["B", 2011, 2009, 2009, "Chile", _, _, _, _, 240, 100_000, _, _, _],
        ["C", 2012, 2010, 2010, "Kenya", "KEN", 2000, 5, _, _, _, _, _, _],
        ["D", 2013, 2010, 2010, "Japan", "JPN", _, 237, _, _, 100_000, _, _, _],
        ["E", 2014, 2005, 2005, "Kenya", "KEN", _, _, 35_800, _, _, _, _, _],
        ["F", 2015, 2005, 2005, "Kenya", "KEN", _, "20 to 50", _, _, _, _, _, _],
        ["G", 2016, 2005, 2005, "Italy", "ITA", _, _, 4, _, 100_000, 5, _, 9],
    ]
    book = workbook(
        Codebook=[["Variable", "Meaning"], ["A", "B"]], Incidence=[header.split(), *rows]
    )
    assert "--per 100000" in refusal(book)
    evidence = read(book, per=100_000)
    found = evidence.rows
    assert found["value"].tolist() == approx([800, 240, 250, 237])
    assert found.loc[0, ["year", "upper", "study"]].tolist() == [2005, 1200, "A 2010"]
    assert found.loc[2, ["cases", "exposure"]].tolist() == [5, 0.02]
    aside = evidence.ledger.query("status == 'set aside'").set_index("row")["reason"]
    assert list(aside.index) == [3, 7, 8, 9]
    assert "copy" in aside[3] and "without a denominator" in aside[7]
    national = read(book, per=100_000, columns={"denominator": "population"}).rows
    assert national["value"].tolist() == approx([800, 240, 250, 237, 100], rel=0.02)


def test_a_bulk_downloads_other_rows_are_counted(read):
    frame = pd.DataFrame({"iso3": "KEN", "indicator": np.arange(60_000), "value": 1.0})
    assert "1 of 60,000 rows used" in read(frame, where={"indicator": 7}).summary()


@pytest.mark.parametrize("seed", range(5))
def test_every_row_is_accounted_for(read, who, seed):
    rng = np.random.default_rng(seed)
    names = [*rng.permutation(who.table["country"].to_numpy())[:30], "World", "Guam"]
    cells = rng.choice(["1.5", "0", "", "NA", "<2", "3 [1-4]"], len(names))
    lines = [f'"{name}",{cell}' for name, cell in zip(names, cells, strict=True)] + ["", ","]
    evidence = read("country,value\n" + "\n".join(rng.permutation(lines)) + "\n")
    assert evidence.ledger["row"].tolist() == list(range(2, len(lines) + 2))
    kept = evidence.ledger.query("status != 'set aside'")
    assert kept[["row", "iso3"]].values.tolist() == evidence.rows[["row", "iso3"]].values.tolist()
    assert len(kept) == (~np.isin(cells[:30], ["", "NA"])).sum()


@pytest.mark.parametrize(
    ("label", "per"),
    [
        ("per 100 thousand", 100_000),
        ("per ten thousand", 10_000),
        ("per 10 million", 10_000_000),
        ("per 10⁵", 100_000),
        ("per_1e5", 100_000),
        ("(‰)", 1000),
    ],
)
def test_a_stated_unit_is_read_whole(read, refusal, label, per):
    text = f"iso3,Rate {label}\nKEN,1\n"
    assert read(text).stated[0] == per
    assert f"Give --per {per}." in refusal(text, per=100)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("iso3,cases,denominator\nKEN,<5,900", '"cases" is a limit'),
        ("iso3,cases,denominator\nKEN,5,>900", '"denominator" is a limit'),
        ("iso3,value,se\nKEN,200,10%", '"se" is a percentage and the value is not'),
        ("iso3,cases,denominator\nKEN,1e308,1e-9", "too large"),
    ],
)
def test_a_cell_is_not_taken_for_its_digits_alone(refusal, text, cause):
    assert cause in refusal(text, per=1000)

import numpy as np
import pandas as pd
import pytest

from gbdimpute.errors import InputError
from gbdimpute.inputs import Reading, read_covariates, read_denominators
from gbdimpute.inputs.ledger import row_counts


@pytest.fixture
def covariates(save, who):
    def covariates(source, **choices):
        source = save(source, "extra.csv") if isinstance(source, str) else source
        long, ledger = read_covariates(source, who, reading=Reading(**choices))
        keys = zip(long["covariate"], long["iso3"], long["year"].fillna(0), strict=True)
        found = dict(zip(keys, long["value"], strict=True))
        assert len(found) == len(long)
        return found, ledger

    return covariates


def test_each_numeric_column_is_a_covariate(covariates):
    found, ledger = covariates(
        "country,site_id,region,gdp,gdp_lo,gdp_hi,low_birthweight,water\n"
        "Kenya,7,East,1e13,1,2e13,8,>95\nWorld,8,,5,4,6,7,80\n"
    )
    names = {name: value for (name, _, _), value in found.items()}
    assert names == {"gdp": 1e13, "low_birthweight": 8, "water": 95}
    assert ledger["status"].tolist()[:2] == ["converted", "set aside"]
    assert ledger["label"].tolist()[2:] == ["site_id", "region", "gdp_lo", "gdp_hi"]


@pytest.mark.parametrize(
    "text",
    [
        "iso3,year,indicator,sex,value,upper\nKEN,2005,A,Male,1,9\nKEN,2005,A,Female,2,9",
        "iso3,Indicator Name,Indicator Code,Sex,2005\nKEN,A,X.1,Male,1\nKEN,A,X.1,Female,2",
        ",A,A\n,2005,2005\nCountry,Male,Female\nKEN,1,2",
        "Area Code (M49),Area,Item,kind,Year,Value,Flag\n'404,Kenya,A,Male,2005,1,E\n"
        "'404,Kenya,A,Female,2005,2,X",
    ],
)
def test_each_split_is_a_covariate(covariates, text):
    assert covariates(text)[0] == {("A | Male", "KEN", 2005): 1, ("A | Female", "KEN", 2005): 2}


def test_coded_sexes_are_splits(covariates):
    found, _ = covariates("iso3,sex,bmi\nKEN,1,22\nKEN,2,24\n")
    assert found == {("sex 1 | bmi", "KEN", 0): 22, ("sex 2 | bmi", "KEN", 0): 24}


def test_repeats_are_never_averaged(covariates):
    found, ledger = covariates("iso3,year,a\nKEN,2005,1\nKEN,2004-2006,2\nKEN,2005,1\n")
    assert found == {("a", "KEN", 2005): 1}
    assert ledger["status"].tolist() == ["used", "set aside", "set aside"]
    with pytest.raises(InputError, match=r"rows 2, 3 \(KEN\): different values"):
        covariates("iso3,year,a,note\nKEN,2005,1,old\nKEN,2005,2,new\n")


def test_faults(covariates):
    with pytest.raises(InputError, match=r'(?s)Nigerria.*row 3: "x" in "a"'):
        covariates("country,a\nNigerria,1\nPeru,x\nChile,2\n")


def test_only_names_and_decimal_apply(covariates):
    choices = {"where": {"sex": "Male"}, "sheet": "S", "columns": {"value": "b"}, "decimal": ","}
    assert covariates("iso3;a\nKorea;1.234\n", names={"Korea": "KOR"}, **choices)[0] == {
        ("a", "KOR", 0): 1234
    }
    assert covariates("iso3,a,b\nKEN,1.234,0.5\n", **choices)[0]["a", "KEN", 0] == 1.234


def test_every_sheet_is_read(covariates, workbook):
    book = workbook(Rain=[["iso3", 2005], ["KEN", 630]], Heat=[["iso3", 2005], ["KEN", 25]])
    assert covariates(book)[0] == {("Rain", "KEN", 2005): 630, ("Heat", "KEN", 2005): 25}


def test_a_huge_ledger_counts_ranges(who):
    size = 30_000
    frame = pd.DataFrame({"iso3": ["KEN", "WLD"] * size, "indicator": np.arange(2 * size) // 2})
    long, ledger = read_covariates(frame.assign(value=np.arange(2 * size)), who)
    assert long["value"].tolist() == list(range(0, 2 * size, 2))
    assert long["covariate"].is_unique
    assert row_counts(ledger).tolist() == [size, size]


@pytest.mark.parametrize(
    "text",
    [
        "iso3,year,population,area\nKEN,2005,35000,9",
        "iso3,year,denominator,births\nKEN,2005,35000,9",
        "Population (thousands)\n\ncountry,2005\nKenya,35",
        "Area,Element,Unit,Year,Value\nKenya,Total Population,1000 No,2005,35",
        "iso3,year,Population ('000)\nKEN,2005,35",
        "iso3,year,Population (100 000s)\nKEN,2005,0.35",
        "iso3,year,population_thousand_persons\nKEN,2005,35",
        "Countries of over a million people\n\niso3,year,population\nKEN,2005,35000",
    ],
)
def test_denominators(save, who, text):
    sizes, _ = read_denominators(save(text), who)
    assert sizes.to_dict("records") == [{"iso3": "KEN", "year": 2005, "size": 35_000}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("iso3,population\nKEN,0", "row 2: a denominator is not above zero"),
        ("iso3,women,children\nKEN,9,1", "Keep one"),
        ("iso3,Births per 1000\nKEN,9", "is a rate"),
        ("iso3,Birth rate\nKEN,9", "is a rate"),
        ("iso3,Children (% of total)\nKEN,9", "is a rate"),
    ],
)
def test_faulty_denominators(save, who, text, cause):
    with pytest.raises(InputError, match=cause):
        read_denominators(save(text), who)

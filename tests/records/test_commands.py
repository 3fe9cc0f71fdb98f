import numpy as np
import pandas as pd
import pytest

import gbdimpute
from gbdimpute import records
from gbdimpute.cli import main


@pytest.fixture
def run(tmp_path, capsys):
    """Runs a verb on a small line list; gives its status, its messages and a reader of results."""
    table = records.synthetic_line_list(rows=300)[["country", "delay", "hc", "died"]]
    table = records.Scenario(["died"], 0.3, others=0.1).hide(table.replace({"No": "None"}))
    table.insert(0, "id", [f"{n:04}" for n in range(300)])

    def run(line, change=lambda table: table):
        change(table.convert_dtypes()).to_csv(tmp_path / "cases.csv", index=False)
        verb, *rest = line.split()
        status = main(["records", verb, str(tmp_path / "cases.csv"), *rest, "--out", str(run.out)])
        return status, "".join(capsys.readouterr())

    run.out = tmp_path / "out"
    run.read = lambda name, **options: pd.read_csv(run.out / f"{name}.csv", **options)
    return run


def test_fill_keeps_every_given_cell_as_written(run):
    assert run("fill --method pmm --m 3 --plot --delta delay=1 --delta hc:Yes=0.5")[0] == 0
    assert (run.out / "convergence.png").exists()
    text = {"dtype": str, "keep_default_na": False}
    given, filled = run.read("../cases", **text), run.read("filled_3", **text)
    assert (filled != "").all().all() and filled.where(given != "", "").equals(given)
    assert run("fill --method knn")[0] == 0
    assert sorted(file.name for file in run.out.iterdir()) == ["fill_notes.txt", "filled_1.csv"]


def test_fill_gives_cells_back_as_typed_but_no_live_formula(tmp_path):
    rows = ["1718,1.50,+,Died,=1+1", ",+2,-,DIED,a", "1720,,+/-,,a", "1723,3e2,,Alive,-b"] * 3
    rows.append(",,,Died,a")  # so that this spelling is the commoner
    (tmp_path / "in.csv").write_text("\n".join(["Title", "", "n,x,test,fate,text", *rows]))
    line = ["records", "fill", str(tmp_path / "in.csv"), "--out", str(tmp_path), "--method"]
    assert main([*line, "mean"]) == 0
    assert (tmp_path / "filled_1.csv").read_text().splitlines()[1:5] == [
        "1718,1.50,+,Died,'=1+1",
        "1720.3333333333333,+2,-,DIED,a",
        "1720,101.16666666666667,+/-,Died,a",
        "1723,3e2,+,Alive,'-b",
    ]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_fill_writes_plain_numbers_from_any_format(tmp_path, suffix):
    table, path = pd.DataFrame({"x": [1.5, None, 4, 9], "n": [3, 5, None, 1718]}), f"in.{suffix}"
    write, options = {
        "csv": (table.to_csv, {"sep": ";", "decimal": ","}),
        "xlsx": (table.to_excel, {}),
        "parquet": (table.to_parquet, {}),
    }[suffix]
    write(tmp_path / path, index=False, **options)
    line = ["records", "fill", str(tmp_path / path), "--method", "median", "--out", str(tmp_path)]
    assert main(line) == 0
    assert (tmp_path / "filled_1.csv").read_text() == "x,n\n1.5,3\n4,5\n4,5\n9,1718\n"


def test_estimate_puts_the_recommended_method_first(run):
    assert run("estimate --outcome died --method ipw --by country --terms hc --importance")[0] == 0
    table = run.read("estimates")
    assert list(table)[:5] == ["method", "estimate", "se", "lower", "upper"]
    assert table.method[:2].tolist() == ["doubly-robust", "ipw"] and 0.6 < table.estimate[0] < 0.9
    assert run.read("groups").country.tolist() == ["A", "B", "C"]
    assert "hc=Yes" in set(run.read("associations").term) and len(run.read("importance")) == 3


def test_other_verbs(run):
    assert "the interval is above 0.6" in run("sensitivity --outcome died --reference 0.6 --m 4")[1]
    assert "Little's test" in run("diagnose --outcome died")[1]
    assert run.read("patterns").rows.sum() == 300 and run.read("overlap").empty
    assert run("simulate --outcome died --repeats 2 --rate 0.3 --m 2")[0] == 0
    assert len(run.read("simulation")) == 9
    assert run("simulate --hide delay,hc --method pmm,mean --repeats 2 --mechanism mar")[0] == 0
    assert run.read("simulation").nrmse.between(0.3, 3).all()


def test_a_category_can_be_declared_missing(run):
    assert (
        run("fill --method mode --missing Unknown", lambda t: t.fillna({"hc": "Unknown"}))[0] == 0
    )
    assert set(run.read("filled_1", keep_default_na=False).hc) == {"None", "Yes"}


def test_a_stray_word_is_refused_by_row(run):
    def slip(table):
        return table.assign(delay=table.delay.astype(object).mask(table.index == 3, "?"))

    status, text = run("estimate --outcome died", slip)
    assert status == 2 and "row 5" in text and "delay" in text and not run.out.exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("estimate --outcome dead", "cases.csv: There is no column 'dead'"),
        ("estimate --outcome hc", "--event. It has: None, Yes"),
        ("estimate --outcome died --weights w", "Column 'w', row 2: a sampling weight"),
        ("estimate --outcome died --method best", "Choose from"),
        ("fill --m 0", "1 or more"),
        ("fill --method class-mean", "--by"),
        ("fill --method pmm --k 3", "no setting k"),
        ("simulate", "--outcome or --hide"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(run, line, message):
    status, text = run(line, lambda table: table.assign(w=table.index % 300 / 2))
    assert status == 2 and message in text and not run.out.exists()


def test_country_estimates_go_straight_into_impute():
    rng = np.random.default_rng(0)
    codes = "KEN UGA TZA NGA GHA IND NPL BRA PER FRA DEU POL EGY JOR CHN VNM"
    rates = pd.Series(np.geomspace(0.4, 0.05, 16), codes.split())
    rates["VNM"] = 0
    country = np.repeat(rates.index, 150)
    died = pd.Series(rng.random(2400) < rates[country].to_numpy(), dtype=float)
    table = pd.DataFrame({"country": country, "died": died.mask(rng.random(2400) < 0.3)})
    groups = records.estimate(table, "died", by="country", methods=["doubly-robust"]).by_group()
    fit = gbdimpute.impute(groups, proportion=True, covariates="none").countries.set_index("iso3")
    assert len(fit) == 194 and (fit.status == "observed").sum() == 16 and fit.upper.max() < 1
    assert fit.lower["KEN"] < 0.4 < fit.upper["KEN"] and fit["median"]["VNM"] < 0.06

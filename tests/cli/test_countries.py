"""The command line's contract: files, columns and exit status."""

import json

import pandas as pd
import pytest
from synthetic import evidence

from gbdimpute.cli import main

COLUMNS = {
    "countries": "iso3 country status reported median mean lower upper",
    "totals": "level group rate_median rate_lower rate_upper cases_median cases_lower cases_upper "
    "imputed_share",
    "loo": "model iso3 observed median lower upper",
    "comparisons": "model_a model_b scale n mean_difference p p_bonferroni",
}


@pytest.fixture
def rates(tmp_path):
    path = tmp_path / "rates.csv"
    evidence().to_csv(path, index=False)
    return str(path)


def table(folder, name):
    found = pd.read_csv(folder / f"{name}.csv")
    assert list(found)[: len(COLUMNS[name].split())] == COLUMNS[name].split()
    return found


def test_impute_writes_the_contract_and_repeats_exactly(rates, tmp_path, capsys):
    for name in "ab":
        out = str(tmp_path / name)
        assert (
            main(["impute", rates, "--out", out, "--per=1e5", "--model=random", "--no-report"]) == 0
        )
    assert "Estimating 2010" in capsys.readouterr().out
    assert len(table(tmp_path / "a", "countries")) == 194
    assert table(tmp_path / "a", "totals")["level"][0] == "world"
    assert len(pd.read_csv(tmp_path / "a" / "ledger.csv")) == 40
    run = json.loads((tmp_path / "a" / "run.json").read_text())
    assert (run["seed"], len(run["inputs"][0]["sha256"])) == (2015, 64)
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()


def test_validate_labels_models_as_they_were_given(rates, tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text('method = "random"\ncluster = "gbd_region"\n')
    assert (
        main(["validate", rates, "--out", str(tmp_path), "--model=median", f"--model={recipe}"])
        == 0
    )
    assert set(table(tmp_path, "loo")["model"]) == {"median", str(recipe), "global_median"}
    assert set(table(tmp_path, "comparisons")["scale"]) == {"rate", "log"}
    assert (tmp_path / "report.html").exists()


def test_check_shows_what_was_set_aside_without_fitting(tmp_path, capsys):
    path = tmp_path / "two.csv"
    path.write_text("country;value\nKenya;1,5\nWorld;2,5\n")
    assert main(["check", str(path), "--out", str(tmp_path)]) == 0
    assert "World" in capsys.readouterr().out
    assert list(pd.read_csv(tmp_path / "ledger.csv")["status"])[1] == "set aside"


def test_bad_input_exits_2_with_all_faults_and_no_output(tmp_path, capsys):
    path = tmp_path / "bad.csv"
    path.write_text("country,value\nNigerria,1\nKenya,-2\nPeru,many\nChad,3\n")
    assert main(["impute", str(path), "--out", str(tmp_path / "out")]) == 2
    message = capsys.readouterr().err
    assert all(word in message for word in ("bad.csv", "Nigeria", "negative", "many"))
    assert not (tmp_path / "out").exists()

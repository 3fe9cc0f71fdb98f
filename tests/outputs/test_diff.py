from dataclasses import replace

import districts
import pandas as pd
import pytest

import gbdimpute as gi
from gbdimpute.cli import main
from gbdimpute.outputs.folder import write_folder


@pytest.fixture(scope="module")
def before():
    return districts.fit()


@pytest.fixture(scope="module")
def after():
    table = districts.rates()
    table.loc[0, "value"] *= 2
    table.loc[7, "code"] = "D11"
    return districts.fit(table, seed=1)


def test_a_fit_its_file_and_its_folder_do_not_differ(tmp_path):
    studies = districts.rates().assign(study="007", log_se=0.2, test=["1", "02"] * 4)
    fit = districts.fit(studies, "random", adjust={"test": "1"})
    write_folder(tmp_path, fit, None, report=False, exports=["netcdf"])
    for other in (tmp_path, tmp_path / "fit.nc"):
        assert gi.diff(fit, other).summary() == "No estimate moved."


def test_moves_are_set_against_the_first_interval(before, after):
    result = gi.diff(before, after)
    moves = result.countries.set_index("iso3")
    assert moves.loc["D00", "ratio"] == 2
    assert moves.loc["D00", "outside"]
    assert "D01" not in moves.index
    assert moves.loc["D07", ["status_a", "status_b"]].tolist() == ["observed", "imputed"]
    is_inside = moves["median_b"].between(moves["lower_a"], moves["upper_a"])
    assert is_inside.any()
    assert (moves["outside"] == ~is_inside).all()
    assert moves["shift"].abs().is_monotonic_decreasing
    world = result.totals.query("level == 'world'").iloc[0]
    assert world["cases_median_b"] == after.totals("world")["cases_median"].item()


def test_the_causes_are_named(before, after):
    result = gi.diff(before, replace(after, run=after.run | {"versions": {"gbdimpute": "9"}}))
    assert result.evidence[["iso3", "change"]].values.tolist() == [
        ["D00", "changed"],
        ["D07", "removed"],
        ["D11", "added"],
    ]
    changes = {(row.kind, row.name): (row.a, row.b) for row in result.changes.itertuples()}
    assert changes["setting", "seed"] == ("2015", "1")
    assert changes["version", "gbdimpute"] == (gi.__version__, "9")
    assert [name for kind, name in changes if kind == "input"] == ["data"]


def test_a_new_row_order_changes_the_file_and_nothing_else(before):
    result = gi.diff(before, districts.fit(districts.rates()[::-1]))
    assert result.countries.empty and result.totals.empty and result.evidence.empty
    assert result.changes["kind"].tolist() == ["input"]


def test_different_units_are_refused_and_unknown_ones_noted(before):
    for change in ({"per": 100_000.0}, {"denominator": "births"}):
        with pytest.raises(gi.InputError, match="units differ"):
            gi.diff(before, replace(before, run=before.run | change))
    assert "units may differ" in gi.diff(before, districts.fit(per=None)).summary()


def test_years_that_one_run_lacks_are_listed(before):
    result = gi.diff(before, districts.fit(year="2010-2011"))
    assert result.countries.query("year == 2011")["median_a"].isna().sum() == 12
    assert "absent ->" in result.summary()


def test_runs_without_totals_compare(tmp_path):
    fit = districts.fit(units=districts.UNITS.drop(columns="population"))
    write_folder(tmp_path, fit, None, report=False)
    assert gi.diff(tmp_path, fit).summary() == "No estimate moved."


def test_the_command(before, after, tmp_path, capsys):
    a, b, out = (str(tmp_path / name) for name in ("a", "b.nc", "out"))
    write_folder(a, before, None, report=False)
    after.save(b)
    assert main(["diff", a, b, "--out", out]) == 0
    assert "D07: observed -> imputed" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "out" / "diff_evidence.csv")) == 3
    assert main(["diff", a, out]) == 2
    (tmp_path / "a" / "totals.csv").write_text("level\nworld\n")
    assert main(["diff", a, b]) == 2
    assert "totals.csv" in capsys.readouterr().err

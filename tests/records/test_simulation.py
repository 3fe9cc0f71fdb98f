from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gbdimpute import records
from gbdimpute.errors import InputError
from gbdimpute.records import Scenario, Study

LIST = records.synthetic_line_list(rows=4000)


@pytest.mark.parametrize("mechanism", ["mcar", "mar", "mar-linear", "mnar", "cutoff"])
@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_the_asked_share_is_hidden(mechanism, rate):
    holed = Scenario(["died"], rate, mechanism).hide(LIST)
    assert holed.died.isna().mean() == pytest.approx(rate, abs=0.025)
    assert holed.drop(columns="died").notna().all().all()


def test_mechanisms_differ_as_named():
    def dependence(mechanism, drivers=None):
        lost = Scenario(["died"], 0.4, mechanism, drivers).hide(LIST).died.isna()
        fit = records.associate(
            LIST.assign(lost=lost), "lost", ["hc", "died"], methods=["complete-case"]
        )
        return fit.table.estimate[1:].tolist()

    assert dependence("mcar") == pytest.approx([0, 0], abs=0.25)
    assert dependence("mar", {"hc=Yes": 1}) == pytest.approx([1, 0], abs=0.25)
    assert dependence("mnar", {"died=1": 1}) == pytest.approx([0, 1], abs=0.25)


def test_littles_test_holds_its_level_and_has_power():
    rng = np.random.default_rng(0)

    def p(mechanism):
        table = pd.DataFrame(rng.normal(size=(200, 3)) + rng.normal(size=(200, 1)))
        return records.little_test(Scenario([1, 2], 0.3, mechanism).hide(table, rng)).p

    assert np.mean([p("mcar") for _ in range(60)]) == pytest.approx(0.5, abs=3 * 0.29 / 60**0.5)
    assert p("mar") < 0.01


def test_the_summary_is_right_and_failures_are_counted():
    def mean(trial):
        if trial.seed % 10 == 0:
            raise InputError("unlucky")
        x = trial.holed.x
        return {
            "estimate": x.mean(),
            "lower": x.mean() - x.sem(),
            "upper": x.mean() + x.sem(),
            "truth": 0,
        }

    def draw(rng):
        return pd.DataFrame({"x": rng.normal(size=200)})

    result = records.simulate(draw, [Scenario(["x"], 0.5)], {"mean": mean}, 200)
    row = result.table.iloc[0]
    assert row.repeats < 200 and f"failed {200 - row.repeats} times" in result.notes[0]
    assert row.coverage == pytest.approx(0.68, abs=3 * row.coverage_mc_error)
    assert row.rmse == pytest.approx(0.1, rel=0.16) and abs(row.bias) < 3 * row.bias_mc_error


def test_workers_do_not_change_the_result():
    study = Study("fill", ["mean", "bpca"], [Scenario(["delay", "hc"], 0.3)], repeats=2)
    one, two = (study.run(LIST[:200], jobs=jobs).runs.drop(columns="seconds") for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize(
    "name", ["attrition-2025", "attrition-2025-associations", "ebola-2021", "ebola-smooth"]
)
def test_recipes_run(name):
    study = Study.read(name)
    methods = [m for m in study.methods if not m.endswith(("bart", "boosting", "network"))]
    size = 0.15 if "attrition" in name else 0.04
    kinds = {s.name: replace(s, size=size) for s in study.scenarios}
    small = replace(study, methods=methods, scenarios=list(kinds.values()), repeats=1)
    result = replace(small, options={**study.options, "m": 2}).run()
    assert set(result.table.method) == set(methods) and "synthetic" in result.notes[0]
    assert result.runs.estimate.notna().mean() > 0.8


def test_bad_recipes_name_the_fault(tmp_path):
    path = tmp_path / "mine.toml"
    for text, fault in [
        ("task = ", "mine.toml"),
        ('task="fill"\nmethods=["mean"]\n[[scenario]]\nrate=20', "0.2 for 20%"),
        ('task="fill"\nmethods=["mean"]\nrepeat=3', "repeat"),
        ('task="estimate"\nmethods=["mi"]', "outcome"),
        ('task="fill"\nmethods=["mean"]\nrepeats="3"', "whole number"),
        ('task="fill"\nmethods=["mean"]\n[[scenario]]\ndrivers=["age"]', "each term a number"),
        ("task=" + "[" * 5000, "mine.toml"),
    ]:
        path.write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=fault):
            Study.read(path).run(LIST)

"""Against R, on the synthetic table that reference.R makes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gbdimpute import records
from gbdimpute.filling import ChainedImputer, NeighbourImputer
from gbdimpute.records.learners.linear import Logistic
from gbdimpute.records.scores import auc

HERE = Path(__file__).parent
R = json.loads((HERE / "reference.json").read_text(encoding="utf-8"))
DATA = pd.read_csv(HERE / "reference.csv")
SURVEY = {"weights": "w", "cluster": "psu", "strata": "stratum", "methods": ["complete-case"]}


def figures(result):
    return result.table[["estimate", "se"]].to_numpy()


def test_survey_means():
    found = figures(records.estimate(DATA, "y", by="g", **SURVEY))
    assert found == pytest.approx(np.array([R["mean"], *R["by"]]), rel=1e-9)


def test_survey_regression():
    found = figures(records.associate(DATA, "y", ["x", "g"], **SURVEY))
    assert found == pytest.approx(np.array(R["glm"]), rel=1e-5)


@pytest.mark.parametrize("method", ["ipw", "aipw"])
def test_weighting(method):
    found = records.estimate(DATA, "y", predictors=["x", "g"], methods=[method])
    assert figures(found)[0] == pytest.approx(R[method], rel=1e-6)


def test_rubins_rules():
    row = records.pool([1.2, 1.9, 1.4, 0.8], [0.3, 0.2, 0.4, 0.3], df=38).iloc[0]
    assert [row.estimate, row.se**2, row.df, row.fmi] == pytest.approx(list(R["pool"].values()))


def test_littles_test():
    test = records.little_test(DATA[["x", "u", "v"]])
    assert test.statistic == pytest.approx(R["little"]["statistic"], rel=1e-3)  # R stops EM early
    assert (test.df, test.patterns) == (R["little"]["df"], R["little"]["missing.patterns"])


def test_multinomial_fit_and_hand_till():
    X, y = DATA[["x", "w"]].to_numpy(), pd.factorize(DATA.g, sort=True)[0]
    chances = Logistic(ridge=0).fit(X, y).predict_proba(X)
    assert chances[:5] == pytest.approx(np.array(R["multinomial"]), abs=1e-5)
    assert auc(y, chances) == pytest.approx(R["hand_till"], abs=1e-4)


@pytest.mark.parametrize("interval", ["wilson", "clopper-pearson"])
def test_rogan_gladen(interval):
    apparent = np.array([7 / 40, *R[interval.replace("-", "_")]])
    assert records.rogan_gladen(7, 40, 0.8, 0.9, interval) == pytest.approx((apparent - 0.1) / 0.7)


def test_gower_neighbours():
    filled = NeighbourImputer().fit_transform(DATA[["x", "g", "u", "v"]])
    assert filled.u[DATA.u.isna()].tolist() == pytest.approx(R["knn"])


@pytest.mark.parametrize(("method", "name"), [("chained", "pmm"), ("linear", "norm")])
def test_chained_equations(method, name):
    imputer = ChainedImputer(method, m=200).fit(DATA[["x", "g", "u", "v", "y"]])
    means = np.array([table[:, 2:].mean(axis=0) for table in imputer.complete()])
    sd = np.array(R[name]["sd"])
    assert (abs(means.mean(axis=0) - R[name]["mean"]) < 4 * sd * np.sqrt(2 / 200)).all()
    assert abs(np.log(means.std(axis=0) / sd)).max() < 4 * np.sqrt(1 / 200)

"""reference/prediction.R made the figures that these tests compare with."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, mutual_info_score, roc_auc_score

from gbdimpute.records import MeasurementError, compare, correct_association
from gbdimpute.records.dependence import mutual_information
from gbdimpute.records.learners.bayes import NaiveBayes
from gbdimpute.records.learners.linear import Lasso, Stepwise
from gbdimpute.records.scores import calibration_slope, score

R = json.loads((Path(__file__).parent / "reference/prediction.json").read_text(encoding="utf-8"))
DATA = pd.DataFrame(R["data"])
NUMBERS = ["x", "z", "u", "v", "first"]


@pytest.mark.parametrize(
    ("design", "table", "outcome", "error", "terms"),
    [
        (
            "validation",
            DATA.assign(x=DATA.validated, group=DATA.holed),
            "y",
            MeasurementError("x", proxies="biased"),
            ["z", "group"],
        ),
        (
            "replicates",
            DATA.drop(columns="x"),
            "curved",
            MeasurementError("x", readings=["first", "second"]),
            ["z", "x*x"],
        ),
    ],
)
def test_compatible_imputation_agrees_with_smcfcs(design, table, outcome, error, terms):
    ours = correct_association(table, outcome, error, terms, methods="mi-me", m=60).table
    estimate, within, between, m = (
        np.array(R[design][key]) for key in ("estimate", "within", "between", "m")
    )
    assert (abs(ours.estimate - estimate) < 3 * np.sqrt(between / m + ours.mc_error**2)).all()
    # A variance from m draws has a relative error of sqrt(2 / (m - 1)).
    reach = 3 * np.maximum(between, 60 * ours.mc_error**2) * np.sqrt(2 / (m - 1) + 2 / 59)
    assert (abs(ours.se**2 - within - (1 + 1 / m) * between) < reach).all()


def test_the_naive_fit_is_glm():
    error = MeasurementError("first", variance=0.36)
    ours = correct_association(DATA, "y", error, ["z", "group", "first*z"], methods="naive").table
    np.testing.assert_allclose(ours[["estimate", "se"]], R["glm"], rtol=1e-3)


def test_lasso_is_glmnet():
    ours = Lasso(0.03).fit(DATA[NUMBERS].to_numpy(), DATA.y).models_[0].coefficients
    np.testing.assert_allclose(ours, R["lasso"], atol=1e-3)
    assert 0 in ours


def test_stepwise_keeps_the_terms_of_step():
    ours = Stepwise().fit(DATA[NUMBERS].to_numpy(), DATA.y).models_[0].coefficients
    theirs = [R["step"].get(name, 0) for name in ["(Intercept)", *NUMBERS]]
    np.testing.assert_allclose(ours, theirs, rtol=0.02)  # ours has a weak ridge
    assert 0 in ours


def test_naive_bayes_skips_holes_as_e1071_does():
    codes = DATA.holed.map({"a": 0, "b": 1, "c": 2})
    X = np.c_[DATA.validated, DATA.z, codes].astype(float)
    ours = NaiveBayes().fit(X, DATA.y).predict_proba(X[:40])[:, 1]
    assert np.isnan(X[:40]).any()
    np.testing.assert_allclose(ours, R["bayes"], atol=1e-6)


def test_scores_are_those_of_proc_and_scikit_learn():
    y, X = pd.factorize(DATA.group, sort=True)[0], DATA[["x", "z"]].to_numpy()
    chances = NaiveBayes().fit(X, y).predict_proba(X)
    assert score(y, chances, np.arange(3))[0] == pytest.approx(R["hand_till"])
    tied, truth = chances.round(2), np.eye(3)[y]
    theirs = roc_auc_score(truth, tied), average_precision_score(truth, tied)
    assert score(y, tied, np.arange(3))[1:3] == pytest.approx(theirs)


def test_the_bootstrap_interval_is_as_wide_as_delongs():
    row = compare(DATA[["x", "y"]], "y", ["single"], resamples=400).table.iloc[0]
    # The width between two quantiles of 400 draws has a relative error of 5%.
    assert row.auc_upper - row.auc_lower == pytest.approx(np.ptp(R["delong"]), rel=0.15)


def test_calibration_slope_of_overconfident_predictions():
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-2, 2, 20_000)
    event = rng.logistic(size=20_000) < log_odds
    assert calibration_slope(event, 1 / (1 + np.exp(-2 * log_odds))) == pytest.approx(
        0.5, abs=0.025
    )


def test_mutual_information_is_the_plain_one_less_its_bias():
    codes, y = pd.factorize(DATA.group)[0].astype(float), DATA.y.to_numpy()
    plain = mutual_info_score(DATA.group, y)
    assert mutual_information(codes, y, True) == pytest.approx(plain - 2 / (2 * len(y)))

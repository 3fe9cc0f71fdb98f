import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import stdtrit
from sklearn.linear_model import lars_path

from gbdimpute.covariates.selection import Sample, select, select_on_folds

R = json.loads((Path(__file__).parent / "r" / "glmnet_step.json").read_text(encoding="utf-8"))


def synthetic(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return X, X[:, :3] @ [1.0, -0.7, 0.4][:p] + rng.normal(size=n)


def whole(X, y, forced=()):
    return Sample(np.vstack([X.T, y]), np.zeros(len(y), dtype=bool), list(forced))


def least_squares(X, y, new):
    """Predictions, leverages, residual SD and degrees of freedom, the obvious way."""
    A, B = np.c_[np.ones(len(X)), X], np.c_[np.ones(len(new)), new]
    beta, freedom = np.linalg.lstsq(A, y)[0], len(y) - A.shape[1]
    sd = np.linalg.norm(y - A @ beta) / np.sqrt(freedom)
    return B @ beta, (B @ np.linalg.inv(A.T @ A) * B).sum(axis=1), sd, freedom


@pytest.mark.parametrize("name", R)
def test_path_agrees_with_glmnet(name):
    case = R[name]
    X, y = np.array(case["x"]), np.array(case["y"])
    sample = whole(X, y, case["forced"])
    np.testing.assert_allclose(sample.alphas(), case["alphas"], rtol=1e-6)
    free = np.setdiff1d(range(X.shape[1]), case["forced"])
    theirs = (case["path"] * X.std(axis=0))[:, free]
    unsaturated = np.cumprod((theirs != 0).sum(axis=1) < sample.freedom // 2).astype(bool)
    assert unsaturated.sum() >= 10
    ours = sample.path(sample.alphas())[case["shown"]][:, free]
    np.testing.assert_allclose(ours[unsaturated], theirs[unsaturated], atol=1e-6)


@pytest.mark.parametrize("penalty", [2, 6])
@pytest.mark.parametrize("name", ["tall", "forced"])
def test_choice_agrees_with_cv_glmnet_and_step(name, penalty):
    case = R[name]
    X, y, fold = (np.array(case[key]) for key in ("x", "y", "fold"))
    chosen = select_on_folds(X, y, fold, penalty, case["forced"])
    assert chosen.alpha == pytest.approx(case["alphas"][case["best"]], rel=1e-6)
    assert list(chosen.lasso) == case["lasso"]
    assert list(chosen.columns) == case["step"][str(penalty)]


def test_choice_stops_where_glmnet_goes_on_to_saturate():
    case = R["wide"]
    X, y, fold = (np.array(case[key]) for key in ("x", "y", "fold"))
    assert len(select_on_folds(X, y, fold, 6, []).lasso) < len(y) / 2 <= len(case["lasso"])
    for penalty, expected in case["step"].items():
        fit = whole(X, y).regress(np.array(case["lasso"]), float(penalty))
        assert fit.columns.tolist() == expected


def test_path_agrees_with_scikit_learn():
    sample = whole(*synthetic(110, 51))
    knots, _, coefficients = lars_path(sample.train[:-1].T, sample.train[-1], method="lasso")
    alphas = sample.alphas()
    expected = np.transpose([np.interp(-alphas, -knots, row) for row in coefficients])
    np.testing.assert_allclose(sample.path(alphas), expected, atol=1e-7)


@pytest.mark.parametrize("kind", ["normal", "binary", "collinear"])
def test_path_is_optimal_until_it_stops(kind):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = synthetic(rng.integers(5, 50), rng.integers(6, 60), seed)
        if kind == "binary":
            X, y = (X > 0) * 1.0, y.round()
        elif kind == "collinear":
            X[:, 3], X[:, 4], X[:, 5] = -2 * X[:, 0], X[:, 1] + X[:, 2], 7
        sample = whole(X, y)
        alphas = sample.alphas()
        path = sample.path(alphas)
        assert (path != 0).sum(axis=1).max() <= sample.freedom // 2
        moving = np.r_[True, np.diff(path, axis=0).any(axis=1)]
        path, alphas = path[moving], alphas[moving, None]
        gradient = (sample.train[-1] - path @ sample.train[:-1]) @ sample.train[:-1].T / len(y)
        assert (np.abs(gradient) <= alphas + 1e-7).all(), seed
        assert (np.abs(gradient - alphas * np.sign(path))[np.abs(path) > 1e-9] < 1e-7).all(), seed


def test_held_out_errors_equal_a_plain_refit():
    X, y = synthetic(40, 10)
    out = np.arange(40) % 7 == 0
    fit = Sample(np.vstack([X.T, y]), out, [8, 9]).regress(np.arange(8), 6)
    used = [8, 9, *fit.columns]
    mean, leverage, sd, freedom = least_squares(X[~out][:, used], y[~out], X[out][:, used])
    assert 0 < len(fit.columns) < 8 and fit.freedom == freedom
    assert fit.sd == pytest.approx(sd)
    np.testing.assert_allclose(fit.errors, (y[out] - mean) / np.sqrt(1 + leverage))


def test_inflation_restores_coverage():
    plain, inflated = [], []
    for seed in range(300):
        X, y = synthetic(233, 51, seed)
        chosen = select(X[:33], y[:33])
        X = X[:, list(chosen.columns)]
        mean, leverage, sd, freedom = least_squares(X[:33], y[:33], X[33:])
        miss = np.abs(y[33:] - mean) / (stdtrit(freedom, 0.975) * sd * np.sqrt(1 + leverage))
        plain.append((miss < 1).mean())
        inflated.append((miss < chosen.inflation).mean())
    assert np.mean(plain) < 0.9
    assert 0.92 < np.mean(inflated) < 0.97


def test_units_and_row_order_do_not_matter():
    X, y = synthetic(33, 51)
    order = np.random.default_rng(1).permutation(33)
    scales = np.r_[1e13, 1e-9, np.ones(49)]
    first, second = select(X, y), select((X * scales)[order], y[order] + np.log(1000))
    assert first.columns and (first.columns, first.lasso) == (second.columns, second.lasso)
    assert (first.alpha, first.inflation) == pytest.approx((second.alpha, second.inflation))


def test_constant_and_repeated_columns_keep_the_labels_aligned():
    X, y = synthetic(60, 6)
    constant_in_one_fold = np.eye(60)[0]
    X = np.c_[np.full(60, 0.1), constant_in_one_fold, X[:, 0], X]
    chosen = select(X, y).columns
    assert 0 not in chosen and 4 in chosen
    assert (2 in chosen) != (3 in chosen)


def test_forced_columns_stay_however_useless():
    X, y = synthetic(60, 10)
    X[:, 8] = X[:, 9]
    assert {0, 1, 8, 9} <= set(select(X, y, forced=[9, 8]).columns)
    assert select(X[:4], y[:4], forced=range(6)).columns == tuple(range(6))


@pytest.mark.parametrize("p", [0, 1, 5, 200])
@pytest.mark.parametrize("n", [3, 4, 5, 8, 12])
def test_small_samples_keep_half_their_freedom(n, p):
    for seed in range(5):
        chosen = select(*synthetic(n, p, seed))
        assert set(chosen.columns) <= set(chosen.lasso)
        assert len(chosen.lasso) <= (n - 1) // 2
        assert 1 <= chosen.inflation < np.inf


def test_constant_and_exact_outcomes():
    X, _ = synthetic(30, 8)
    assert select(X, np.full(30, 0.1)).columns == ()
    exact = select(X, 2 * X[:, 3] - X[:, 5])
    assert (exact.columns, exact.inflation) == ((3, 5), 1)

"""Classifiers with one coefficient for each feature."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin

from gbdimpute.filling.logistic import WEAK_RIDGE, fit_logistic, probabilities
from gbdimpute.records.features import with_intercept
from gbdimpute.records.learners.base import Classifier, OneAgainstRest, fold_masks


class Logistic(Classifier, ClassifierMixin, BaseEstimator):
    """Main-effects logistic or multinomial regression, with a ridge on standardised features."""

    def __init__(self, ridge: float = WEAK_RIDGE) -> None:
        self.ridge = ridge

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        targets = (y[:, None] == np.arange(1, len(self.classes_))).astype(float)
        ridge = np.r_[0, np.full(X.shape[1], self.ridge)]
        self.coefficients_ = fit_logistic(with_intercept(X), targets, ridge, tolerance=1e-4)[0]

    def _chances(self, X: np.ndarray) -> np.ndarray:
        return probabilities(with_intercept(X) @ self.coefficients_)


@dataclass(frozen=True)
class _Line:
    coefficients: np.ndarray

    def chance(self, X: np.ndarray) -> np.ndarray:
        return expit(self.coefficients[0] + X @ self.coefficients[1:])


class Stepwise(OneAgainstRest, ClassifierMixin, BaseEstimator):
    """Logistic regression with backward elimination by AIC, or by another `penalty` a term."""

    def __init__(self, penalty: float = 2) -> None:
        self.penalty = penalty

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _Line:
        design = with_intercept(X)

        def fit(kept: np.ndarray, start: np.ndarray | None) -> tuple:
            ridge = np.where(kept > 0, WEAK_RIDGE, 0)
            mode, precision = fit_logistic(design[:, kept], y[:, None], ridge, None, start, 1e-4)
            linear = design[:, kept] @ mode[:, 0]
            deviance = 2 * (np.logaddexp(0, linear) - y * linear).sum()
            return deviance + self.penalty * len(kept), kept, mode, precision

        score, kept, mode, precision = fit(np.arange(design.shape[1]), None)
        while len(kept) > 1:
            # Wald's statistic finds the few terms that are worth a refit.
            wald = mode[1:, 0] ** 2 / np.diag(np.linalg.inv(precision))[1:]
            trials = [
                fit(np.delete(kept, i), np.delete(mode, i, 0)) for i in 1 + wald.argsort()[:3]
            ]
            if (best := min(trials, key=lambda trial: trial[0]))[0] >= score:
                break
            score, kept, mode, precision = best
        return _Line(np.bincount(kept, mode[:, 0], design.shape[1]))


class Lasso(OneAgainstRest):
    """L1-penalised logistic regression (Friedman et al. 2010). The penalty is on glmnet's
    scale; without one, it is that of the least deviance in 5-fold cross-validation."""

    def __init__(self, penalty: float | None = None, random_state: int = 0) -> None:
        self.penalty, self.random_state = penalty, random_state

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _Line:
        centre, scale = X.mean(axis=0), X.std(axis=0) + 1e-12
        X = (X - centre) / scale
        penalties = (abs(X.T @ y).max() / len(y) + 1e-9) * np.geomspace(1, 0.01, 12)
        if self.penalty is not None:
            penalties = np.r_[penalties[penalties > self.penalty], self.penalty]
        elif min(y.sum(), (1 - y).sum()) < 2:
            penalties = penalties[:1]
        else:
            deviance = np.zeros(len(penalties))
            for test in fold_masks(y, np.random.default_rng(self.random_state)):
                linear = (
                    with_intercept(X[test]) @ _lasso_path(X[~test], y[~test], penalties, 0.02).T
                )
                deviance += (np.logaddexp(0, linear) - y[test, None] * linear).sum(axis=0)
            penalties = penalties[: deviance.argmin() + 1]
        last = _lasso_path(X, y, penalties, 1e-3)[-1]
        return _Line(np.r_[last[0] - last[1:] @ (centre / scale), last[1:] / scale])


def _lasso_path(X: np.ndarray, y: np.ndarray, penalties: np.ndarray, close: float) -> np.ndarray:
    """Reweighted least squares, with scikit-learn's coordinate descent inside."""
    from sklearn import config_context
    from sklearn.linear_model import lasso_path

    intercept, slopes, path = logit(y.mean()), np.zeros(X.shape[1]), []
    for penalty in penalties:
        for _ in range(20):
            linear = intercept + X @ slopes
            weights = np.maximum(expit(linear) * expit(-linear), 1e-4)
            working = linear + (y - expit(linear)) / weights
            middle, level = weights @ X / weights.sum(), weights @ working / weights.sum()
            rows, target = (
                (X - middle) * np.sqrt(weights)[:, None],
                (working - level) * np.sqrt(weights),
            )
            with config_context(skip_parameter_validation=True):
                new = lasso_path(
                    rows,
                    target,
                    alphas=np.array([penalty]),
                    precompute=rows.T @ rows,
                    Xy=rows.T @ target,
                    coef_init=slopes.copy(),
                    check_input=False,
                    tol=1e-6,
                )[1][:, 0]
            moved, slopes, intercept = abs(new - slopes).max(), new, level - middle @ new
            if moved < 10 * close:  # Newton's next step would be about its square
                break
        path.append(np.r_[intercept, slopes])
    return np.array(path)


class LinearSvm(Classifier, ClassifierMixin, BaseEstimator):
    """A linear support vector machine with squared hinge loss. Its margins become probabilities
    by a logistic regression on held-out rows (Platt 1999)."""

    def __init__(self, cost: float = 1, random_state: int = 0) -> None:
        self.cost, self.random_state = cost, random_state

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        from sklearn.svm import LinearSVC

        def margins(train: np.ndarray | slice) -> np.ndarray:
            machine = LinearSVC(C=self.cost, dual=False).fit(X[train], y[train])
            return np.c_[machine.intercept_, machine.coef_].T

        self.planes_ = margins(slice(None))
        held_out = with_intercept(X) @ self.planes_
        for test in (
            fold_masks(y, np.random.default_rng(self.random_state))
            if np.bincount(y).min() >= 5
            else ()
        ):
            held_out[test] = with_intercept(X[test]) @ margins(~test)
        self.scaling_ = Logistic().fit(held_out, y)

    def _chances(self, X: np.ndarray) -> np.ndarray:
        return self.scaling_.predict_proba(with_intercept(X) @ self.planes_)

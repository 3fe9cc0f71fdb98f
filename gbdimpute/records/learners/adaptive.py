"""Logistic regression that grows as flexible as the data can support.

It is the default model of both outcome and response: it follows curves and strong interactions,
stays stable on a hundred rows, and costs a tenth of boosting.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from gbdimpute.filling.logistic import fit_logistic
from gbdimpute.records.learners.base import OneAgainstRest

MOST_PAIRS = 8  # interactions added in each of two rounds


class AdaptiveLogistic(OneAgainstRest):
    """Natural splines for numbers, the pairwise interactions that pass a score test, and a
    Student t prior whose scale is learned, so that noise shrinks and large effects stay."""

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _Fit:
        return _Fit(X, y)


class _Fit:
    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        inner = (low < X) & (high > X)
        # An indicator whose holes took its mean has one inner value, and is no number.
        self.numbers = np.flatnonzero(
            np.where(inner, X, low).max(axis=0) > np.where(inner, X, high).min(axis=0)
        )
        self.middle = np.median(X[:, self.numbers], axis=0)
        gaps = abs(X[:, self.numbers] - self.middle)
        usual = np.median(gaps, axis=0)
        self.reach = 3 * np.where(usual > 1e-9, usual, gaps.mean(axis=0) + 1e-9)
        self.spread = np.ones(len(self.numbers))
        self.spread = self._tamed(X)[:, self.numbers].std(axis=0) + 1e-9
        X = self._tamed(X)
        self.knots = _knots(X, self.numbers)
        self.pairs: list[tuple[int, int]] = []
        self.centre = X.mean(axis=0)
        self.whiten = {column: _whitener(X[:, column], k) for column, k in self.knots.items()}
        design = self._design(X)
        self.coefficients = np.r_[logit(y.mean()), np.zeros(design.shape[1] - 1)]
        self._refit(design, y)
        for _ in range(2):
            found = _interactions(X, y, expit(design @ self.coefficients))
            if not (found := [pair for pair in found if pair not in self.pairs]):
                break
            self.pairs += found
            self.coefficients = np.r_[self.coefficients, np.zeros(len(found))]
            self._refit(design := self._design(X), y)

    def chance(self, X: np.ndarray) -> np.ndarray:
        return expit(self._design(self._tamed(X)) @ self.coefficients)

    def _tamed(self, X: np.ndarray) -> np.ndarray:
        """Far tails on a log scale: a straight line through them gives absurd weights."""
        X = X.copy()
        X[:, self.numbers] = (
            np.arcsinh((X[:, self.numbers] - self.middle) / self.reach) / self.spread
        )
        return X

    def _design(self, X: np.ndarray) -> np.ndarray:
        centred = X - self.centre
        curves = [_spline(X[:, c], knots) @ self.whiten[c] for c, knots in self.knots.items()]
        products = [centred[:, pair].clip(-4, 4).prod(axis=1) for pair in self.pairs]
        return np.column_stack([np.ones(len(X)), centred, *curves, *products])

    def _refit(self, design: np.ndarray, y: np.ndarray) -> None:
        ridge, start = np.r_[0, np.ones(design.shape[1] - 1)], self.coefficients[:, None]
        mode, precision = fit_logistic(design, y[:, None], ridge, start=start, tolerance=1)
        if len(ridge) > 1:
            ridge = _learn_ridge(precision - np.diag(ridge), precision @ mode[:, 0], ridge)
        mode = fit_logistic(design, y[:, None], ridge, start=mode, tolerance=0.1)[0]
        self.coefficients = mode[:, 0]


def _learn_ridge(information: np.ndarray, pull: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """EM for a t prior with 2 degrees of freedom, on a quadratic likelihood."""
    scale = 0.25
    for _ in range(12):
        covariance = np.linalg.inv(information + np.diag(ridge + 1e-9))
        squares = ((covariance @ pull) ** 2 + np.diag(covariance))[1:]
        ridge = np.r_[0, 3 / (2 * scale + squares)]
        scale = max(1 / ridge[1:].mean(), 0.01)
    return ridge


def _knots(X: np.ndarray, numbers: np.ndarray) -> dict[int, np.ndarray]:
    knots = {}
    for column in numbers:
        found = np.unique(np.quantile(X[:, column], [0.05, 0.35, 0.65, 0.95], method="lower"))
        if len(found) >= 3 and len(X) >= 100 and len(np.unique(X[:, column])) > 3:
            knots[int(column)] = found
    return knots


def _spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A constant, `x`, and the natural cubic basis (Hastie et al. 2009, section 5.2.1)."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, slopes[:, :-1] - slopes[:, -1:]])


def _whitener(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Maps `_spline` to curves of unit variance that are orthogonal to the straight line."""
    return np.linalg.pinv(np.linalg.qr(_spline(x, knots), mode="r"))[:, 2:] * np.sqrt(len(x))


def _interactions(X: np.ndarray, y: np.ndarray, fitted: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of features whose product explains more of the residual than chance allows."""
    first, second = np.triu_indices(X.shape[1], 1)
    if not len(first):
        return []
    variance = fitted * (1 - fitted)
    centred = (X - variance @ X / variance.sum()).clip(-4, 4).astype(np.float32)
    score = (centred.T * (y - fitted).astype(np.float32)) @ centred
    squared = centred**2 * np.sqrt(variance, dtype=np.float32)[:, None]
    # The added 1 stops a pair that meets in a handful of rows from passing.
    statistic = (score**2 / (squared.T @ squared + 1))[first, second]
    best = np.argsort(-statistic)[: min(MOST_PAIRS, int(variance.sum() / 10))]
    return [(first[i], second[i]) for i in best if statistic[i] > 4 + 2 * np.log(len(first))]

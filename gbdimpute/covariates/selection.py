"""Choosing covariates: a cross-validated LASSO, then backward elimination."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gbdimpute.covariates.homotopy import COLLINEAR, eliminate, lasso_path

FOLDS = 10
ALPHAS = 100


@dataclass(frozen=True)
class Selection:
    """The `columns` chosen from those that the `lasso` kept at the penalty `alpha`.

    A predictive SD that takes the choice as given must be multiplied by `inflation`.
    """

    columns: tuple[int, ...]
    lasso: tuple[int, ...]
    alpha: float
    inflation: float


def select(
    X: np.ndarray,
    y: np.ndarray,
    *,
    penalty: float = 6.0,
    forced: Sequence[int] = (),
    seed: int = 0,
    most: int | None = None,
) -> Selection:
    """Choose columns of `X` to predict `y`, as McDonald et al. (2015) did with glmnet and step.

    `penalty` is AIC's cost of a column. The `forced` columns are unpenalised and always kept.
    The LASSO stops before it holds more than `most` others.

    >>> X = np.random.default_rng(0).normal(size=(60, 8))
    >>> select(X[:, :7], 3 * X[:, 2] + X[:, 7]).columns
    (2,)
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    if not (np.isfinite(X).all() and np.isfinite(y).all()):
        raise ValueError("Selection needs finite covariates and outcomes.")
    fixed = sorted({int(column) for column in forced})
    if len(y) < 3 or X.shape[1] == len(fixed):
        return Selection(tuple(fixed), tuple(fixed), 0.0, 1.0)
    fold = np.empty(len(y), dtype=int)
    # Dealing the folds to sorted rows makes them the same in any order of rows.
    fold[np.lexsort((y, *X.T))] = np.random.default_rng(seed).permutation(len(y)) % FOLDS
    return select_on_folds(X, y, fold, penalty, fixed, most)


def select_on_folds(
    X: np.ndarray,
    y: np.ndarray,
    fold: np.ndarray,
    penalty: float,
    forced: list[int],
    most: int | None = None,
) -> Selection:
    """`select`, given each row's fold."""
    data = np.vstack([X.T, y])
    whole = Sample(data, np.zeros(len(y), dtype=bool), forced)
    alphas = whole.alphas()
    if most is not None and len(alphas):
        sizes = np.count_nonzero(whole.path(alphas), axis=1)
        alphas = alphas[np.maximum.accumulate(sizes) <= most]
    if not len(alphas):
        return Selection(tuple(forced), tuple(forced), 0.0, 1.0)
    folds = [Sample(data, fold == number, forced) for number in np.unique(fold)]
    paths = [sample.path(alphas) for sample in folds]
    errors = np.hstack([sample.errors(path) for sample, path in zip(folds, paths, strict=True)])
    loss = (errors * errors).sum(axis=1)
    best = int(np.argmax(loss <= loss.min() * (1 + 1e-10)))

    lasso = np.flatnonzero(whole.path(alphas[: best + 1])[best])
    final = whole.regress(lasso, penalty)
    fits = [s.regress(np.flatnonzero(p[best]), penalty) for s, p in zip(folds, paths, strict=True)]
    held_out = np.concatenate([fit.errors for fit in fits])
    return Selection(
        columns=tuple(sorted(forced + final.columns.tolist())),
        lasso=tuple(sorted(forced + lasso.tolist())),
        alpha=float(alphas[best]),
        # An exact fit would otherwise divide by rounding error.
        inflation=_inflation(held_out, max(final.sd, 1e-3 * whole.outcome_sd)),
    )


@dataclass(frozen=True)
class Regression:
    """A least-squares fit, and its held-out errors, each divided by sqrt(1 + leverage)."""

    columns: np.ndarray
    sd: float
    freedom: int
    errors: np.ndarray


class Sample:
    """Training and held-out rows, standardised by the former, with forced columns regressed out."""

    def __init__(self, data: np.ndarray, held_out: np.ndarray, forced: list[int]) -> None:
        train, test = data.compress(~held_out, axis=1), data.compress(held_out, axis=1)
        self.n = n = train.shape[1]
        mean = train.sum(axis=1, keepdims=True) / n
        train -= mean
        sd = np.sqrt(np.einsum("ij,ij->i", train, train)[:, None] / n)
        scale = 1 / np.where(sd > 1e-12 * np.abs(mean), sd, np.inf)
        self.outcome_sd = float(sd[-1, 0]) if scale[-1, 0] else 0.0
        scale[-1] = bool(self.outcome_sd)
        train *= scale
        test = (test - mean) * scale
        self.leverage = np.full(test.shape[1], 1 / n)
        self.freedom = n - 1
        for column in forced:
            size = train[column] @ train[column]
            if size > COLLINEAR * n:
                slopes = (train @ train[column] / size)[:, None]
                self.leverage += test[column] ** 2 / size
                self.freedom -= 1
                train, test = train - slopes * train[column], test - slopes * test[column]
        self.train, self.test = train, test

    def alphas(self) -> np.ndarray:
        """glmnet's penalties, down from the least that keeps all out. Empty if none can enter."""
        largest = np.abs(self.train[:-1] @ self.train[-1]).max() / self.n
        if largest <= 1e-9 * self.outcome_sd or self.freedom < 2:
            return np.empty(0)
        ratio = 0.01 if self.n < len(self.train) - 1 else 1e-4
        return largest * ratio ** (np.arange(ALPHAS) / (ALPHAS - 1))

    def path(self, alphas: np.ndarray) -> np.ndarray:
        """Standardised coefficients by penalty, until half the degrees of freedom are spent."""
        return lasso_path(self.train, alphas, min(self.freedom // 2, len(self.train)))

    def errors(self, path: np.ndarray) -> np.ndarray:
        return self.test[-1] - path @ self.test[:-1]

    def regress(self, candidates: np.ndarray, penalty: float) -> Regression:
        """Eliminate backward from `candidates`, then fit what is left."""
        rows = self.train[np.append(candidates, -1)]
        swept, kept = rows @ rows.T, np.zeros(len(candidates), dtype=bool)
        eliminate(swept, self.n, float(penalty), kept, np.empty(len(swept)))
        places = np.flatnonzero(kept)
        new = self.test[candidates[places]]
        leverage = self.leverage - (swept[places[:, None], places] @ new * new).sum(axis=0)
        errors = (self.test[-1] - swept[-1, places] @ new) / np.sqrt(1 + leverage)
        freedom = self.freedom - len(places)
        sd = math.sqrt(max(swept[-1, -1], 0) / max(freedom, 1))
        return Regression(candidates[places], sd, freedom, errors)


def _inflation(errors: np.ndarray, claimed_sd: float) -> float:
    """The error of the whole procedure on held-out rows, over the SD that the final fit claims.

    The factor 1 + 2 / n allows for tuning the LASSO on those same rows, and for the noise in
    their errors. benchmarks/selection.py measures the coverage that results.
    """
    n = len(errors)
    return max(1.0, math.sqrt(errors @ errors / n) / claimed_sd * (1 + 2 / n))

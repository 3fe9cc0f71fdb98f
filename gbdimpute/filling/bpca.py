"""Bayesian principal components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gbdimpute.errors import InputError
from gbdimpute.filling.base import Imputer
from gbdimpute.filling.chains import hole_patterns
from gbdimpute.filling.logistic import pick
from gbdimpute.filling.schema import Kinds

MOST_CELLS = 1e8  # rows x components squared


@dataclass(frozen=True)
class _Components:
    mean: np.ndarray
    loadings: np.ndarray
    uncertainty: np.ndarray
    precision: float

    def scores(
        self, table: np.ndarray, patterns: np.ndarray, which: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's posterior mean scores, and their covariance in each pattern of holes."""
        q = self.loadings.shape[1]
        gram = (~patterns @ self.outers()).reshape(-1, q, q)
        covariance = np.linalg.inv(np.eye(q) + self.uncertainty + self.precision * gram)
        pull = self.precision * np.where(np.isnan(table), 0, table - self.mean) @ self.loadings
        return np.einsum("nij,nj->ni", covariance[which], pull), covariance

    def outers(self) -> np.ndarray:
        return (self.loadings[:, :, None] * self.loadings[:, None]).reshape(len(self.mean), -1)


def _fit(table: np.ndarray, q: int) -> _Components:
    (n, d), holes = table.shape, np.isnan(table)
    patterns, which, counts = hole_patterns(holes)
    centred = np.where(holes, 0, table)
    variances, axes = np.linalg.eigh(centred.T @ centred / n)
    loadings = axes[:, -q:] * np.sqrt(variances[-q:].clip(1e-6))
    precision = 1 / max(variances[:-q].sum() / max(d - q, 1), 0.01)
    model = _Components(np.zeros(d), loadings, np.zeros((q, q)), precision)
    for _ in range(200):
        loadings, precision = model.loadings, model.precision
        relevance = d / (precision * (loadings**2).sum(axis=0) + np.diag(model.uncertainty) + 1e-10)
        scores, covariance = model.scores(table, patterns, which)
        covariance *= counts[:, None, None]
        previous, centred = centred, np.where(holes, scores @ loadings.T, table - model.mean)
        hole_covariance = (patterns.T @ covariance.reshape(len(counts), -1)).reshape(d, q, q)
        spread = (hole_covariance @ loadings[:, :, None])[:, :, 0]
        cross = (centred.T @ scores + spread) / n
        squares = ((centred**2).sum() + holes.sum() / precision + (spread * loadings).sum()) / n
        second_moment = (covariance.sum(axis=0) + scores.T @ scores) / n
        inverse = np.linalg.inv(second_moment + np.diag(relevance) / n)
        loadings = cross @ inverse
        noise = max((squares - (cross * loadings).sum()) / d, 1e-6)
        model = _Components(model.mean + centred.mean(axis=0), loadings, inverse * d / n, 1 / noise)
        if np.sqrt(np.mean((centred - previous) ** 2)) < 2e-4:
            break
    return model


class BayesianPCAImputer(Imputer):
    """Fill from a few principal components, whose prior switches off those not needed (Oba et
    al. 2003). Categories enter as indicators. With `m` above 1, each table comes from a fit to
    a bootstrap sample, with scores and noise drawn.

    >>> line = np.arange(20.0)[:, None] * [1, 2, 3]
    >>> BayesianPCAImputer(1).fit(line).transform(np.array([[4, np.nan, 12]])).round()
    array([[ 4.,  8., 12.]])
    """

    def __init__(
        self, components: int = 10, m: int = 1, seed: int = 0, kinds: Kinds | None = None
    ) -> None:
        self.components, self.m, self.seed, self.kinds = components, m, seed, kinds

    def _learn(self, y: Any, rng: np.random.Generator) -> None:
        table = self.schema_.indicators(self.values_)
        n, q = len(table), max(1, min(self.components, table.shape[1] - 1, len(table) - 1))
        if n * q**2 > MOST_CELLS:
            raise InputError(f"{n:,} rows are too many for {q} components. Use fewer, or pmm.")
        self.centre_, self.scale_ = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
        table = (table - self.centre_) / self.scale_
        samples = (table if self.m == 1 else rng.choice(table, n) for _ in range(self.m))
        self.models_ = [_fit(sample, q) for sample in samples]

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        table = (self.schema_.indicators(values) - self.centre_) / self.scale_
        starts, draws = np.cumsum(self.layout_.ranks)[:-1], []
        patterns, which, _ = hole_patterns(np.isnan(table))
        for model in self.models_:
            scores, covariance = model.scores(table, patterns, which)
            expected = drawn = model.mean + scores @ model.loadings.T
            if self.m > 1:
                shake = np.linalg.cholesky(covariance)[which] @ rng.standard_normal(
                    (*scores.shape, 1)
                )
                drawn = rng.normal(
                    expected + shake[:, :, 0] @ model.loadings.T, model.precision**-0.5
                )
            is_category = np.repeat(self.layout_.levels > 0, self.layout_.ranks)
            filled = self.centre_ + self.scale_ * np.where(is_category, expected, drawn)
            blocks = zip(np.hsplit(filled, starts), values.T, self.layout_.levels, strict=True)
            parts = [self._gather(block[np.isnan(cells)], k, rng) for block, cells, k in blocks]
            draws.append(np.concatenate(parts))
        return np.array(draws)

    def _gather(self, block: np.ndarray, levels: int, rng: np.random.Generator) -> np.ndarray:
        if not levels:
            return block[:, 0]
        chances = np.c_[1 - block.sum(axis=1), block].clip(0)
        if self.m == 1:
            return chances.argmax(axis=1).astype(float)
        return pick(chances / chances.sum(axis=1, keepdims=True), rng)

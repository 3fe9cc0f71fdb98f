"""Predictive mean matching: each hole takes the value of a row with a similar prediction."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import Chains, Layout, Visit, put_holes
from gbdimpute.filling.linear import regress

DONORS = 5
ITERATIONS = 5
KEPT_DONORS = 20_000


@dataclass(frozen=True)
class Donors:
    """Each chain's observed values, sorted by their prediction."""

    coefficients: np.ndarray
    predictions: np.ndarray
    values: np.ndarray
    # Running totals of Bayesian bootstrap weights, present only if predictions tie.
    weights: np.ndarray | None

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        targets = (rows @ self.coefficients[:, :, None])[:, :, 0]
        pool = self.predictions
        k = min(DONORS, (pool.shape[1] + 1) // 2)
        # The k nearest are adjacent, and their window moves on at these midpoints.
        midpoints = (pool[:, :-k] + pool[:, k:]) / 2
        picks = _search(midpoints, targets) + rng.integers(k, size=targets.shape)
        chain = np.arange(len(pool))[:, None]
        if self.weights is not None:
            # All tied donors are equally near. Uneven weights keep the imputation proper, since
            # among ties the drawn coefficients move nothing.
            chosen = pool[chain, picks]
            first, last = _search(pool, chosen), _search(pool, chosen, "right")
            spot = rng.uniform(self.weights[chain, first], self.weights[chain, last])
            picks = np.clip(_search(self.weights, spot) - 1, first, last - 1)
        return self.values[chain, picks]

    def compact(self) -> Donors:
        """An evenly thinned pool, small enough to keep for new rows."""
        every = -(-self.values.shape[1] // KEPT_DONORS)
        weights = self.weights
        if weights is not None:
            weights = np.c_[weights[:, :-1:every], weights[:, -1]]
        predictions, values = self.predictions[:, ::every].copy(), self.values[:, ::every].copy()
        return replace(self, predictions=predictions, values=values, weights=weights)


def _search(haystacks: np.ndarray, needles: np.ndarray, side: str = "left") -> np.ndarray:
    found = np.empty(needles.shape, dtype=np.intp)
    for chain, (haystack, needle) in enumerate(zip(haystacks, needles, strict=True)):
        # Searching in order keeps a long haystack in the cache.
        order = needle.argsort() if len(needle) > 500 else slice(None)
        found[chain, order] = haystack.searchsorted(needle[order], side)
    return found


def match(visit: Visit, rng: np.random.Generator) -> Donors:
    """Type 1 matching: donors are predicted by the fitted coefficients, holes by drawn ones."""
    fit = regress(visit, rng)
    predictions = (visit.chains.design @ fit.fitted[:, :, None])[:, :, 0].take(visit.known, axis=1)
    predictions = predictions.round(12)  # equal rows must tie, whatever order BLAS sums in
    order = predictions.argsort(axis=1)
    predictions = np.take_along_axis(predictions, order, axis=1)
    weights = None
    if (predictions[:, 1:] == predictions[:, :-1]).any():
        weights = np.c_[np.zeros(len(order)), rng.exponential(size=order.shape).cumsum(axis=1)]
    return Donors(fit.drawn, predictions, visit.y[order], weights)


def pmm_tables(
    values: np.ndarray,
    levels: np.ndarray,
    m: int,
    rng: np.random.Generator,
    classes: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """`m` completed copies of an encoded table, with no model kept for new rows.

    Holes start from values of their own row's class, if there are `classes`. Correlated columns
    that are missing together would otherwise take many iterations to feel it.
    """
    layout = Layout(values, levels)
    for size in layout.batches(len(values), m):
        chains = Chains(values, layout, size, rng)
        if classes is not None:
            _start_within(classes, chains, rng)
        for column in chains.incomplete * ITERATIONS:
            chains.update(column, match, rng)
        for draw in chains.hole_values():
            yield put_holes(values, draw)


def _start_within(classes: np.ndarray, chains: Chains, rng: np.random.Generator) -> None:
    for column, draws in chains.draws.items():
        known, lacking = classes[chains.is_known[column]], classes[chains.holes[column]]
        for label in np.intersect1d(known, lacking):
            own, pool = lacking == label, chains.layout.observed[column][known == label]
            draws[:, own] = rng.choice(pool, (len(draws), own.sum()))
        chains.put(column, draws)


def mean_of_pmm(values: np.ndarray, m: int = 100, seed: int = 0) -> np.ndarray:
    """Fill each NaN with its mean over `m` chained imputations by predictive mean matching.

    Five iterations and five donors, as in mice (van Buuren and Groothuis-Oudshoorn 2011).
    The mean suits prediction, not inference. A column with no value at all stays empty.

    >>> mean_of_pmm(np.array([[1.0, 7], [2, np.nan], [3, 7]]))[1]
    array([2., 7.])
    """
    filled = np.array(values, dtype=float)
    if filled.ndim != 2 or np.isinf(filled).any() or m < 1:
        raise InputError("PMM needs a two-way table of finite numbers or NaN, and m of 1 or more.")
    if not filled.size:
        return filled
    low, high = np.fmin.reduce(filled), np.fmax.reduce(filled)
    filled = np.where(np.isnan(filled) & (low == high), low, filled)
    varying = np.flatnonzero(low < high)
    table = filled[:, varying]
    if not np.isnan(table).any():
        return filled

    numbers = np.zeros(len(varying), dtype=int)
    totals = sum(pmm_tables(table, numbers, m, np.random.default_rng(seed)))
    filled[:, varying] = np.where(np.isnan(table), totals / m, table)
    return filled

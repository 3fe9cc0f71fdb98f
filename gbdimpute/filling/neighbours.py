"""k nearest neighbours by Gower distance, all at once or one column after another."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit

from gbdimpute.errors import InputError
from gbdimpute.filling.base import Imputer
from gbdimpute.filling.schema import Kinds

MOST_PAIRS = 2e10


class NeighbourImputer(Imputer):
    """Fill a hole with the mean or mode of the `k` nearest rows that have the value.

    Distance is Gower's (1971), over the columns that both rows have. Rows tied with the kth all
    count. With `sequential`, columns are filled from the fullest to the emptiest and each then
    counts in the distance (Mwanga et al. 2025). With `m` above 1, each hole instead takes one
    neighbour's value, drawn with Bayesian bootstrap weights.

    >>> table = np.array([[1.0, 10], [2, 20], [9, 90], [1.5, np.nan]])
    >>> NeighbourImputer(k=2).fit_transform(table)[3]
    array([ 1.5, 15. ])
    """

    def __init__(
        self,
        k: int = 5,
        sequential: bool = False,
        m: int = 1,
        seed: int = 0,
        kinds: Kinds | None = None,
    ) -> None:
        self.k, self.sequential, self.m, self.seed, self.kinds = k, sequential, m, seed, kinds

    def _learn(self, y: Any, rng: np.random.Generator) -> np.ndarray | None:
        if self.k < 1:
            raise InputError(f"kNN needs 1 neighbour or more, not {self.k}.")
        self.low_ = np.nanmin(self.values_, axis=0)
        # Levels stay a whole unit apart, and differences are capped at 1.
        spans = np.nanmax(self.values_, axis=0) - self.low_
        self.span_ = np.where((self.layout_.levels > 0) | (spans == 0), 1, spans)
        self.weights_ = rng.exponential(size=(self.m, len(self.values_)))
        self.order_ = np.argsort(np.isnan(self.values_).sum(axis=0), kind="stable")
        return self._in_turn(self.values_, None, rng) if self.sequential else None

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.sequential:
            return self._in_turn(values, list(self.complete()), rng)
        return self._fill(values, self.values_, np.isnan(values), self.weights_, rng)

    def _in_turn(
        self, values: np.ndarray, completed: list[np.ndarray] | None, rng: np.random.Generator
    ) -> np.ndarray:
        holes, draws = np.isnan(values), []
        for chain in range(self.m):
            rows, donors = values.copy(), self.values_.copy()
            for column in self.order_:
                wanted = holes & (np.arange(values.shape[1]) == column)
                if wanted.any():
                    weights = self.weights_[chain : chain + 1]
                    rows[wanted] = self._fill(rows, donors, wanted, weights, rng)[0]
                donors[:, column] = (rows if completed is None else completed[chain])[:, column]
            draws.append(rows.T[holes.T])
        return np.array(draws)

    def _fill(
        self,
        rows: np.ndarray,
        donors: np.ndarray,
        wanted: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        if (pairs := int(wanted.any(axis=1).sum()) * len(donors)) > MOST_PAIRS:
            raise InputError(
                f"kNN would compare {pairs:.1e} pairs of rows and the limit is {MOST_PAIRS:.0e}. "
                "Use pmm, whose time grows in step with the rows."
            )
        slots = np.full(wanted.T.shape, -1)
        slots[wanted.T] = np.arange(wanted.sum())
        own, other = (((t - self.low_) / self.span_).T.astype("f4", "C") for t in (rows, donors))
        spots = rng.random((len(weights), wanted.sum()))
        values, levels = np.ascontiguousarray(donors.T), self.layout_.levels
        return _nearest(own, other, values, levels, slots, self.k, self.m > 1, weights, spots)


@njit(cache=True, error_model="numpy", nogil=True)
def _nearest(
    rows: np.ndarray,
    donors: np.ndarray,
    values: np.ndarray,
    levels: np.ndarray,
    slots: np.ndarray,
    k: int,
    is_drawn: bool,
    weights: np.ndarray,
    spots: np.ndarray,
) -> np.ndarray:
    """Tables are columns x rows. `slots` says where each wanted cell goes in the result."""
    columns, n = donors.shape
    zero, one = np.float32(0), np.float32(1)
    filled = np.empty(spots.shape)
    distance, shared = np.empty(n, np.float32), np.empty(n, np.float32)
    nearest, found = np.empty(k, np.float32), np.empty(n, np.int64)
    for row in range(rows.shape[1]):
        if slots[:, row].max() < 0:
            continue
        distance[:] = shared[:] = zero
        for column in range(columns):
            own, others = rows[column, row], donors[column]
            if not np.isnan(own):
                for donor in range(n):
                    gap = abs(others[donor] - own)
                    distance[donor] += (one if gap > one else gap) if gap == gap else zero
                    shared[donor] += one if gap == gap else zero
        for donor in range(n):
            distance[donor] = distance[donor] / shared[donor] if shared[donor] else one

        for column in range(columns):
            slot = slots[column, row]
            if slot < 0:
                continue
            nearest[:] = 2
            count, reach = 0, np.float32(2)
            for donor in range(n):
                if distance[donor] <= reach and not np.isnan(donors[column, donor]):
                    found[count] = donor
                    count += 1
                    if distance[donor] < nearest[k - 1]:
                        place = k - 1
                        while place and nearest[place - 1] > distance[donor]:
                            nearest[place] = nearest[place - 1]
                            place -= 1
                        nearest[place] = distance[donor]
                        reach = nearest[k - 1] + np.float32(1e-6)  # ties, despite rounding
            kept = 0
            for donor in found[:count]:
                if distance[donor] <= reach:
                    found[kept] = donor
                    kept += 1
            for draw in range(len(spots)):
                filled[draw, slot] = _combine(
                    values[column],
                    found[:kept],
                    levels[column],
                    weights[draw],
                    spots[draw, slot] if is_drawn else -1.0,
                )
    return filled


@njit(cache=True, nogil=True)
def _combine(
    values: np.ndarray, near: np.ndarray, levels: int, weights: np.ndarray, spot: float
) -> float:
    """The neighbours' mean or mode, or, given a uniform `spot`, a weighted draw from them."""
    total = 0.0
    if spot >= 0:
        for donor in near:
            total += weights[donor]
        total *= spot
        for donor in near:
            total -= weights[donor]
            if total <= 0:
                break
        return values[donor]
    if levels:
        votes = np.zeros(levels)
        for donor in near:
            votes[int(values[donor])] += 1
        return float(votes.argmax())
    for donor in near:
        total += values[donor]
    return total / len(near)

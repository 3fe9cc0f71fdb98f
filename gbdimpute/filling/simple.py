"""Mean, median, mode and class mean."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.filling.base import Imputer
from gbdimpute.filling.checks import require_choice
from gbdimpute.filling.schema import Kinds


def _mode(known: np.ndarray) -> float:
    distinct, counts = np.unique(known, return_counts=True)
    return distinct[counts.argmax()]


_STATISTICS: dict[str, Any] = {
    "mean": np.mean,
    "median": np.median,
    "mode": _mode,
    "class-mean": np.mean,
}


class SimpleImputer(Imputer):
    """Fill each column with one statistic; a category always takes its mode.

    `class-mean` fills training rows within the classes of `y` (McCombe et al. 2021). New rows
    have no class and take the overall mean. With `m` above 1 the holes are instead drawn from the
    observed values by the approximate Bayesian bootstrap (Rubin and Schenker 1986).

    >>> SimpleImputer("median").fit_transform(np.array([[1.0], [2], [9], [np.nan]]))[3]
    array([2.])
    """

    def __init__(
        self, statistic: str = "mean", m: int = 1, seed: int = 0, kinds: Kinds | None = None
    ) -> None:
        self.statistic, self.m, self.seed, self.kinds = statistic, m, seed, kinds

    def _learn(self, y: Any, rng: np.random.Generator) -> np.ndarray | None:
        require_choice("statistic", self.statistic, _STATISTICS)
        self.statistics_ = [self._summary(*pair) for pair in enumerate(self.layout_.observed)]
        if self.statistic != "class-mean":
            return None
        if y is None or len(y) != len(self.values_):
            raise InputError("The class mean needs each training row's class: pass y, or --by.")
        classes = pd.factorize(pd.Series(np.asarray(y)))[0]
        parts = []
        for column, cells in enumerate(self.values_.T):
            holes = np.isnan(cells)
            draws = self._holes(column, holes.sum(), rng)
            for label in np.unique(classes[holes & (classes >= 0)]):
                known, within = cells[~holes & (classes == label)], classes[holes] == label
                if len(known):
                    draws[:, within] = self._holes(column, within.sum(), rng, known)
            parts.append(draws)
        return np.hstack(parts)

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        counts = np.isnan(values).sum(axis=0)
        return np.hstack([self._holes(column, count, rng) for column, count in enumerate(counts)])

    def _summary(self, column: int, known: np.ndarray) -> float:
        return _mode(known) if self.layout_.levels[column] else _STATISTICS[self.statistic](known)

    def _holes(
        self, column: int, count: int, rng: np.random.Generator, known: np.ndarray | None = None
    ) -> np.ndarray:
        if self.m == 1 or count == 0:
            value = self.statistics_[column] if known is None else self._summary(column, known)
            return np.full((self.m, count), value)
        pool = self.layout_.observed[column] if known is None else known
        return np.array([rng.choice(rng.choice(pool, len(pool)), count) for _ in range(self.m)])

"""Sampling variance from influence values, and intervals for a proportion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

Z = 1.959963984540054


@dataclass(frozen=True)
class Design:
    """Each row's weight and sampling unit, and each unit's stratum."""

    weights: np.ndarray
    units: np.ndarray
    strata: np.ndarray

    @classmethod
    def read(
        cls, weights: np.ndarray, cluster: pd.Series | None, strata: pd.Series | None
    ) -> Design:
        n = len(weights)
        stratum = np.zeros(n, dtype=int) if strata is None else pd.factorize(strata)[0]
        if cluster is None:
            return cls(weights, np.arange(n), stratum)
        # Surveys often number their clusters afresh in each stratum.
        pairs, units = np.unique(stratum * n + pd.factorize(cluster)[0], return_inverse=True)
        return cls(weights, units, pairs // n)

    def variance(self, influence: np.ndarray, rows: np.ndarray) -> float:
        """Variance of the sum of `influence` over `rows`, with units drawn with replacement.

        A stratum with one unit is centred on zero, like `lonely.psu = "adjust"` in R's survey.
        """
        totals = np.bincount(self.units[rows], influence, len(self.strata))
        sizes = np.bincount(self.strata)
        centres = np.where(sizes > 1, np.bincount(self.strata, totals) / sizes, 0)
        factors = sizes / np.maximum(sizes - 1, 1)
        return float(factors[self.strata] @ (totals - centres[self.strata]) ** 2)

    def df(self, rows: np.ndarray) -> int:
        """Units less strata, among those that `rows` reach; a lone unit still counts for one."""
        reached = np.bincount(self.units[rows], minlength=len(self.strata)) > 0
        units = np.bincount(self.strata[reached])
        return int(min(np.maximum(units[units > 0] - 1, 1).sum(), reached.sum() - 1))


def wilson(share: float, n: float, quantile: float = Z) -> tuple[float, float]:
    """Wilson's (1927) score interval, which stays honest near 0 and 1."""
    pull = quantile**2 / n
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return 0.0 if share <= 0 else float(low), 1.0 if share >= 1 else float(high)


def interval(estimate: float, variance: float, df: float, size: float) -> dict[str, float]:
    """A proportion with its error, and the Wilson interval at its effective sample size (Kott
    and Carr 1997). `size` stands in where the variance says nothing, as with no events."""
    estimate = float(np.clip(estimate, 0, 1))
    if 0 < estimate < 1 and variance > 1e-24:
        se, quantile = np.sqrt(variance), stdtrit(max(df, 1), 0.975)
        lower, upper = wilson(estimate, estimate * (1 - estimate) / variance, quantile)
    else:
        lower, upper = wilson(estimate, size)
        se = (upper - lower) / (2 * Z)
    return {"estimate": estimate, "se": float(se), "lower": lower, "upper": upper}

"""Rubin's rules."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from gbdimpute.errors import InputError


def pool(estimates: ArrayLike, variances: ArrayLike, df: ArrayLike = np.inf) -> pd.DataFrame:
    """Combine m analyses (Rubin 1987), with the degrees of freedom of Barnard and Rubin (1999).

    The first axis runs over imputations and a second, if any, over quantities. `df` is that of a
    complete-data analysis. The result has a row per quantity, with the variances `within` and
    `between`, the fraction of missing information `fmi`, and the estimate's `mc_error`.

    >>> pool([1.0, 2, 3], [1, 1, 1])[["estimate", "se"]].round(2).to_numpy()
    array([[2.  , 1.53]])
    """
    q, u = np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float)
    if q.shape != u.shape or q.ndim not in (1, 2) or len(q) < 2:
        raise InputError("Pooling needs an estimate and a variance from 2 or more imputations.")
    m, q, u = len(q), q.reshape(len(q), -1), u.reshape(len(u), -1)
    estimate, within, between = q.mean(axis=0), u.mean(axis=0), q.var(axis=0, ddof=1)
    total = within + (1 + 1 / m) * between
    lost = (1 + 1 / m) * between / np.where(total > 0, total, 1)
    floored, complete = np.maximum(lost, 1e-4), np.asarray(df, dtype=float)  # as mice floors it
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = (1 - 2 / (complete + 3)) * complete * (1 - floored)
        pooled_df = 1 / (floored**2 / (m - 1) + np.where(np.isinf(complete), 0, 1 / observed))
    return t_interval(estimate, total, pooled_df).assign(
        df=pooled_df,
        fmi=lost + (1 - lost) * 2 / (pooled_df + 3),
        mc_error=np.sqrt(between / m),
        within=within,
        between=between,
    )


def t_interval(estimate: np.ndarray, variance: np.ndarray, df: ArrayLike) -> pd.DataFrame:
    """`estimate`, `se`, `lower` and `upper`, with a row for each quantity."""
    margin = stdtrit(df, 0.975) * (se := np.sqrt(variance))
    return pd.DataFrame(
        {"estimate": estimate, "se": se, "lower": estimate - margin, "upper": estimate + margin}
    )

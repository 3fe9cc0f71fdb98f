"""The distribution of a held-out count, given that of its rate."""

import numpy as np
from scipy.special import betaincinv, gammaincinv, logit, ndtr

from gbdimpute.arrays import Floats
from gbdimpute.engines.quantiles import SCORES, Quantiles
from gbdimpute.models.likelihood import Observations

_NODES = np.linspace(-4, 4, 21)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def count_cdf(rate: Quantiles, rows: Observations, cases: Floats) -> Floats:
    """The chance of at most `cases` (rows x points).

    A Poisson count is at most k exactly when the rate lies below a Gamma(k + 1) waiting time, and
    a binomial one likewise with a beta. Averaging over that stays smooth however large k is.
    """
    exposure = np.broadcast_to(rows.exposure[:, None], cases.shape)
    if rows.link.whole is None:
        shapes, index = np.unique(np.maximum(cases, 0).ravel(), return_inverse=True)
        waits = np.log(gammaincinv(shapes[:, None] + 1, ndtr(_NODES)))
        thresholds = waits[index] - np.log(exposure).reshape(-1, 1)
        is_all = np.zeros(cases.shape, bool)
    else:
        hits, misses = np.maximum(cases, 0) + 1, np.maximum(exposure - cases, 1)
        thresholds = logit(betaincinv(hits.reshape(-1, 1), misses.reshape(-1, 1), ndtr(_NODES)))
        is_all = cases >= exposure
    cdf = ndtr(rate.score(thresholds.reshape(len(rows), -1))).reshape(*cases.shape, -1) @ _WEIGHTS
    return np.select([cases < 0, is_all], [0.0, 1.0], cdf)


def count_quantiles(rate: Quantiles, rows: Observations) -> Floats:
    """Rows x `SCORES` whole numbers of cases."""
    exposure, whole = rows.exposure[:, None], rows.link.whole
    expected = np.minimum(rows.link.inverse(rate.values[:, ::2]) * exposure / (whole or 1), 1e12)
    spread = np.round(expected + SCORES[::2] * np.sqrt(expected + 1))
    small = np.broadcast_to(np.arange(8.0), (len(rows), 8))
    most = np.inf if whole is None else np.round(exposure)
    # Every count near either end, where the steps of the CDF are large.
    ends = [small] if whole is None else [small, most - small]
    grid = np.sort(np.clip(np.column_stack([*ends, spread]), 0, most), axis=1)
    smooth = Quantiles.of_cdf(np.log1p(grid), count_cdf(rate, rows, grid)).values
    return np.minimum(np.ceil(np.expm1(smooth) - 1e-6), most) + 0.0

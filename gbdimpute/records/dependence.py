"""How much one incomplete column tells about a class, judged by the rows that have it."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc


def mutual_information(cells: np.ndarray, y: np.ndarray, is_category: bool) -> float:
    """In nats, less its bias (Miller 1955) so that columns with many levels or few values gain
    nothing."""

    def entropy(counts: np.ndarray) -> float:
        shares = counts[counts > 0] / counts.sum()
        return float(-shares @ np.log(shares) + (len(shares) - 1) / (2 * counts.sum()))

    table = _cross_table(cells, y, is_category)
    return entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table)


def independence_p(cells: np.ndarray, y: np.ndarray, is_category: bool) -> float:
    """The p-value of Pearson's chi-square test."""
    table = _cross_table(cells, y, is_category)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    df = (table.shape[0] - 1) * (table.shape[1] - 1)
    return float(chdtrc(df, ((table - expected) ** 2 / expected).sum())) if df else 1.0


def _cross_table(cells: np.ndarray, y: np.ndarray, is_category: bool) -> np.ndarray:
    """Counts by value and class. A number is cut at its quantiles."""
    y, cells = y[np.isfinite(cells)], cells[np.isfinite(cells)]
    if not is_category:
        bins = int(np.clip(len(cells) ** (1 / 3), 2, 10))
        cuts = np.quantile(cells, np.arange(1, bins) / bins)
        cells = cuts.searchsorted(cells, "left") + cuts.searchsorted(cells, "right")
    rows, columns = (np.unique(codes, return_inverse=True)[1] for codes in (cells, y))
    shape = (rows.max() + 1, columns.max() + 1)
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)

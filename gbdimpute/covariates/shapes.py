"""Transforms, correlations and components of a table of covariates, all free of their units."""

from __future__ import annotations

import numpy as np
import pandas as pd

SKEWED = 1.0


def varies(values: np.ndarray) -> bool:
    """Whether values differ by more than rounding error."""
    low, high = np.nanmin(values), np.nanmax(values)
    return bool(high - low > 1e-12 * max(abs(low), abs(high)))


def standardise(values: np.ndarray) -> np.ndarray:
    """Give each covariate, the last axis, a mean of 0 and an SD of 1."""
    rest = tuple(range(values.ndim - 1))
    values = values / np.nanmax(np.abs(values), axis=rest)  # squares of a huge unit would overflow
    return (values - np.nanmean(values, axis=rest)) / np.nanstd(values, axis=rest)


def skewness(values: np.ndarray) -> float:
    z = values[~np.isnan(values)]
    z = z / np.abs(z).max()  # cubes of a huge unit would overflow
    z -= z.mean()
    return float(z @ (z * z) * len(z) ** 0.5 / (z @ z) ** 1.5)


def logged(values: np.ndarray) -> tuple[np.ndarray, str, str] | None:
    """The log of a skewed covariate with its formula and the reason, if that makes it less so."""
    known = values[~np.isnan(values)]
    before = skewness(values)
    if abs(before) <= SKEWED or len(np.unique(known)) < 3:
        return None
    sizes = np.abs(known[known != 0])
    if known.min() > 0:
        result, formula = np.log(values), "log(x)"
    elif known.min() == 0:
        shift = np.quantile(sizes, 0.1)
        result, formula = np.log1p(values / shift), f"log(x + {shift:.3g})"
    else:
        # Like a log in both tails, for rates of growth and migration.
        scale = np.median(sizes)
        result, formula = np.arcsinh(values / scale), f"asinh(x / {scale:.3g})"
    after = skewness(result)
    if abs(after) > 0.9 * abs(before):
        return None
    return result, formula, f"its skewness goes from {before:.1f} to {after:.1f}"


def correlations(table: np.ndarray) -> np.ndarray:
    """Pearson's r over the rows that each pair of columns shares, or 0 if they are under four."""
    return np.nan_to_num(pd.DataFrame(table).corr(min_periods=4).to_numpy()).round(10)


def principal_axes(table: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Loadings (covariate x component) and shares of variance, for at most the table's rank."""
    _, lengths, axes = np.linalg.svd(table, full_matrices=False)
    count = min(count, int((lengths > 1e-6 * lengths[0]).sum()))
    axes = axes[:count].T
    leading = np.abs(axes).round(8).argmax(axis=0)
    return axes * np.sign(axes[leading, range(count)]), lengths[:count] ** 2 / (lengths**2).sum()

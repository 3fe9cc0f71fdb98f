"""Filling the holes in a table of standardised covariates."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gbdimpute.cache import cached
from gbdimpute.covariates.shapes import correlations, principal_axes
from gbdimpute.progress import track

# PMM's cost grows with the fourth power of the width, so wider tables are filled in groups.
WIDEST = 64
GROUP = 16
SUMMARIES = 12


def complete(table: np.ndarray, imputations: int) -> np.ndarray:
    """Each hole's mean over chained imputations by predictive mean matching, cached on disk."""
    # Rounding removes the last trace of each covariate's unit, from the draws and from the key.
    # Zero and NaN each have several bit patterns.
    table = np.where(np.isnan(table), np.nan, table.round(6) + 0.0)
    label = f"mean of {imputations} by PMM {WIDEST} {GROUP} {SUMMARIES}"
    return cached(lambda: _fill(table, imputations), label, table)


def _fill(table: np.ndarray, imputations: int) -> np.ndarray:
    from gbdimpute.filling.pmm import mean_of_pmm  # not needed once the cache is warm

    if table.shape[1] <= WIDEST:
        return mean_of_pmm(table, m=imputations, seed=0)
    filled = table.copy()
    for group in track(list(_groups(table)), "Filling covariates"):
        others = np.nan_to_num(np.delete(table, group, axis=1))
        summaries = (others @ principal_axes(others, SUMMARIES)[0]).round(6)
        both = mean_of_pmm(np.c_[table[:, group], summaries], m=imputations, seed=0)
        filled[:, group] = both[:, : len(group)]
    return filled


def _groups(table: np.ndarray) -> Iterator[np.ndarray]:
    """Split the columns into groups, each grown by adding the closest relative of any member."""
    closeness = np.abs(correlations(table))
    left = np.ones(table.shape[1], dtype=bool)
    while left.any():
        group, pull = [], np.zeros(len(left))
        for _ in range(min(GROUP, left.sum())):
            column = np.where(left, pull, -1).argmax()
            group.append(column)
            left[column], pull = False, np.maximum(pull, closeness[column])
        yield np.sort(group)

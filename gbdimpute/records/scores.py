"""Scores of predicted classes and of filled cells."""

from __future__ import annotations

from itertools import permutations

import numpy as np
import pandas as pd

from gbdimpute.filling.schema import Schema


def auc(y: np.ndarray, chances: np.ndarray) -> float:
    """The area under the ROC curve; for more than two classes, Hand and Till's (2001) M.

    `y` holds class numbers. `chances` has a column per class, or is the chance of class 1.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.6, 0.5, 0.9]))
    0.75
    """
    table = np.c_[-chances, chances] if chances.ndim == 1 else chances
    areas = []
    for own, other in permutations(np.unique(y).astype(int), 2):
        high, low = table[y == own, own], np.sort(table[y == other, own])
        beaten = low.searchsorted(high, "left") + low.searchsorted(high, "right")
        areas.append(beaten.mean() / (2 * len(low)))
    return float(np.mean(areas)) if areas else np.nan


def f1(y: np.ndarray, predicted: np.ndarray) -> float:
    """The harmonic mean of precision and recall for class 1."""
    total = y.sum() + predicted.sum()
    return float(2 * (y * predicted).sum() / total) if total else np.nan


def cell_errors(
    complete: pd.DataFrame, holed: pd.DataFrame, filled: list[pd.DataFrame]
) -> dict[str, float]:
    """Errors on the hidden cells alone, averaged over the filled tables.

    `nrmse` is each numeric column's root mean squared error over its SD, averaged over columns;
    `misclassified` is the share of wrong categories.
    """
    schema = Schema.learn(complete)
    truth, is_number = schema.encode(complete), schema.levels == 0
    hidden = holed[schema.names].isna().to_numpy() & ~np.isnan(truth)
    errors = np.array([np.where(hidden, schema.encode(table) - truth, 0) for table in filled])
    counts, scores = hidden.sum(axis=0), {}
    if (scored := is_number & (counts > 0)).any():
        rmse = np.sqrt((errors[:, :, scored] ** 2).sum(axis=1) / counts[scored])
        scores["nrmse"] = float((rmse / np.nanstd(truth[:, scored], axis=0, ddof=1)).mean())
    if cells := counts[~is_number].sum():
        scores["misclassified"] = float((errors[:, :, ~is_number] != 0).sum() / len(filled) / cells)
    return scores

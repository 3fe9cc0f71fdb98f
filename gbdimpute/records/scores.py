"""Scores of predicted classes and of filled cells."""

from __future__ import annotations

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import logit

from gbdimpute.filling.logistic import fit_logistic
from gbdimpute.filling.schema import Schema
from gbdimpute.records.features import with_intercept

SCORES = ("auc", "auroc", "auprc", "brier", "calibration_slope")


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


def average_precision(is_event: np.ndarray, chance: np.ndarray) -> float:
    """The area under the precision-recall steps, with tied rows taken together.

    >>> average_precision(np.array([False, True, False, True]), np.array([0.1, 0.4, 0.5, 0.9]))
    0.8333333333333333
    """
    events = np.sort(chance[is_event])
    found = len(events) - events.searchsorted(events)
    return float(np.mean(found / (len(chance) - np.sort(chance).searchsorted(events))))


def calibration_slope(is_event: np.ndarray, chance: np.ndarray) -> float:
    """Of the outcome's log odds on the predicted (Cox 1958): under 1 means overconfident."""
    predicted = logit(chance.clip(1e-3, 1 - 1e-3))
    if np.ptp(predicted) < 1e-9:
        return np.nan
    design, targets = with_intercept(predicted), is_event[:, None].astype(float)
    return float(fit_logistic(design, targets, 1e-6, tolerance=1e-3)[0][1, 0])


def scored_classes(y: np.ndarray) -> np.ndarray:
    """Every class in turn against the rest, or of two classes just the rarer."""
    counts = np.bincount(y)
    return np.arange(len(counts)) if len(counts) > 2 else np.array([int(counts[1] <= counts[0])])


def score(y: np.ndarray, chances: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The `SCORES`. `auc` is Hand and Till's (2001); the others are means over `classes`."""
    if not np.bincount(y, minlength=chances.shape[1]).all():
        return np.full(len(SCORES), np.nan)
    each = [
        (
            auc(event.astype(int), chance),
            average_precision(event, chance),
            np.mean((chance - event) ** 2),
            calibration_slope(event, chance),
        )
        for event, chance in ((y == label, chances[:, label]) for label in classes)
    ]
    return np.r_[auc(y, chances), np.mean(each, axis=0)]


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


def filling_r2(truth: np.ndarray, filled: np.ndarray, hidden: np.ndarray) -> float:
    """The share of variance explained in the hidden cells alone, averaged over columns. Cells
    that were never missing would flatter it. Filling with the mean scores about 0."""
    shares = [
        1 - np.mean((guess[holes] - true[holes]) ** 2) / true[holes].var()
        for true, guess, holes in zip(
            truth.T, filled.T, (hidden & np.isfinite(truth)).T, strict=True
        )
        if holes.sum() > 1 and np.ptp(true[holes]) > 0
    ]
    return float(np.mean(shares)) if shares else np.nan

"""Classify, then count (Forna et al. 2021). Biased, and kept for comparison."""

from __future__ import annotations

import numpy as np
from scipy.special import betaincinv

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import stream
from gbdimpute.filling.checks import require_choice
from gbdimpute.records.cases import Cases
from gbdimpute.records.estimators import Figures, report, weighted_mean
from gbdimpute.records.learners import event_chance, fit_learner
from gbdimpute.records.learners.base import deal_folds
from gbdimpute.records.nuisance import Settings
from gbdimpute.records.survey import wilson


def rogan_gladen(
    positive: int, tested: int, sensitivity: float, specificity: float, interval: str = "wilson"
) -> tuple[float, float, float]:
    """True prevalence and its limits, given a test of known accuracy (Rogan and Gladen 1978).

    As in epiR, nothing is clipped: a figure outside 0 to 1 shows that the accuracy is wrong.

    >>> round(rogan_gladen(150, 1000, 0.9, 0.95)[0], 4)
    0.1176
    """
    require_choice("interval", interval, ["wilson", "clopper-pearson"])
    youden, negative = sensitivity + specificity - 1, tested - positive
    if min(positive, negative, tested - 1) < 0 or youden <= 0 or max(sensitivity, specificity) > 1:
        raise InputError(
            "Give 0 <= positive <= tested, and a sensitivity and specificity of at most 1 each "
            "whose sum is above 1."
        )
    low, high = wilson(positive / tested, tested)
    if interval == "clopper-pearson":
        low = betaincinv(positive, negative + 1, 0.025) if positive else 0
        high = betaincinv(positive + 1, negative, 0.975) if negative else 1
    estimate, low, high = (np.array([positive / tested, low, high]) + specificity - 1) / youden
    return float(estimate), float(low), float(high)


def equal_error_threshold(y: np.ndarray, risk: np.ndarray) -> tuple[float, float, float]:
    """The cut at which sensitivity and specificity are closest, and those two."""
    cuts, events, others = np.unique(risk), np.sort(risk[y == 1]), np.sort(risk[y == 0])
    sensitivity = 1 - events.searchsorted(cuts) / len(events)
    specificity = others.searchsorted(cuts) / len(others)
    best = abs(sensitivity - specificity).argmin()
    return cuts[best], sensitivity[best], specificity[best]


def threshold(cases: Cases, settings: Settings, adjust: bool = False) -> Figures:
    y, known = np.nan_to_num(cases.outcome, nan=2).astype(int), cases.known
    if min((y == 0).sum(), (y == 1).sum()) < 10:
        raise InputError("A threshold needs at least 10 known outcomes of each class.")
    fold = deal_folds(y, 100, stream(settings.seed, 4)) * 61 % 100  # evenly spread
    train, check = (
        known & (fold < 100 * settings.training),
        known & (fold >= 100 * settings.training),
    )
    if any(len(set(y[part])) < 2 for part in (train, check)):
        raise InputError("The training share must leave both classes on each side of the split.")
    model = fit_learner(
        settings.learner, cases.features[train], y[train], settings.seed, settings.tune
    )
    risk = event_chance(model, cases.features)
    cut, sensitivity, specificity = equal_error_threshold(y[check], risk[check])
    youden, called = sensitivity + specificity - 1, risk >= cut
    if adjust and youden <= 0:
        raise InputError("The classifier is no better than chance, so it cannot be adjusted.")
    filled, figures = cases.spread(np.where(known, y, called), cases.y), []
    for rows in cases.domains.values():
        mean, variance = weighted_mean(cases.design, filled[rows], rows)
        weights, lost = cases.design.weights[rows], np.isnan(cases.y[rows])
        if adjust and lost.any():
            share = np.average(lost, weights=weights)
            apparent = np.average(filled[rows][lost], weights=weights[lost])
            true = np.clip((apparent + specificity - 1) / youden, 0, 1)
            mean += share * (true - apparent)
            # The delta method, with sensitivity and specificity as estimates.
            variance += (share / youden) ** 2 * (
                apparent * (1 - apparent) * (1 - youden**2) / lost.sum()
                + true**2 * sensitivity * (1 - sensitivity) / (y[check] == 1).sum()
                + (1 - true) ** 2 * specificity * (1 - specificity) / (y[check] == 0).sum()
            )
        figures.append(report(cases, rows, mean, variance))
    return Figures(figures, risk, called)

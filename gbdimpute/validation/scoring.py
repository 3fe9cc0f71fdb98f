"""Each held-out row's prediction beside what it showed, with its scores.

Scores are on the link scale. A zero has no logarithm, so prediction and observation alike are
first raised to the least that the row could have told from zero: half a case, or the censoring
limit. The scores stay proper, and a prediction is not blamed for detail that no row could show.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.quantiles import LOWER, UPPER, Quantiles
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.likelihood import Kind, Observations
from gbdimpute.validation.counts import count_cdf, count_quantiles

WORST_LOG_SCORE = 50.0
_LEVELS = (np.arange(200) + 0.5) / 200


def score_rows(data: Dataset, fold: Ints, predicted: Quantiles, seed: int) -> pd.DataFrame:
    """One row for each row of evidence whose `fold` is not negative."""
    is_held = fold >= 0
    given, rows, link = data.rows[is_held], data.observations.take(is_held), data.link
    shown = Quantiles(predicted.values.copy())
    bounds = link.inverse(predicted.values[:, [LOWER, UPPER]])

    score = predicted.score(rows.value[:, None])
    slope = (predicted.at(score + 0.2) - predicted.at(score - 0.2))[:, 0] / 0.4
    level = ndtr(score[:, 0])
    before = np.where(rows.kind == Kind.BELOW, 0.0, level)
    through = np.where(rows.kind == Kind.ABOVE, 1.0, level)
    if (counts := rows.kind == Kind.COUNT).any():
        counted, rate = rows.take(counts), predicted[counts]
        steps = counted.cases[:, None] - [1, 0]
        before[counts], through[counts] = count_cdf(rate, counted, steps).T
        rates = count_quantiles(rate, counted) / counted.exposure[:, None] * (link.whole or 1)
        shown.values[counts], bounds[counts] = link(rates), rates[:, [LOWER, UPPER]]
    _show_zeros(data, fold, predicted, bounds, ~counts)
    log_score = np.where(
        rows.kind == Kind.MEASURED,
        score[:, 0] ** 2 / 2 + np.log(np.sqrt(2 * np.pi) * np.maximum(slope, 1e-3)),
        -np.log(np.maximum(through - before, 1e-300)),
    )

    # A count or a censored row fills a stretch of the CDF. Its coverage is the share of that
    # stretch inside the interval: the randomised coverage, with the randomness averaged out.
    inside = np.minimum(through, 0.975) - np.maximum(before, 0.025)
    covered = np.where(
        through - before > 1e-12,
        np.maximum(inside, 0) / np.maximum(through - before, 1e-12),
        (level >= 0.025) & (level <= 0.975),
    )
    chance = np.random.default_rng(seed).random(len(fold))[is_held]

    floor, ceiling = (end[is_held, None] for end in _resolution(data.observations))
    truth = rows.value[:, None]
    shown = Quantiles(np.clip(shown.values, floor, ceiling))
    sample, lower, upper = shown.at(ndtri(_LEVELS)), shown.lower, shown.upper
    miss = np.maximum(lower - rows.value, 0) + np.maximum(rows.value - upper, 0)
    rate_error, log_error = absolute_errors(data, is_held, predicted.median)
    return pd.DataFrame(
        {
            "iso3": given["iso3"].to_numpy(),
            "observed": given["value"].to_numpy(float),
            "median": link.inverse(predicted.median),
            "lower": bounds[:, 0],
            "upper": bounds[:, 1],
            "year": given["year"].to_numpy(int),
            "row": given["row"].to_numpy(),
            "covered": covered,
            "pit": before + chance * (through - before),
            "rate_error": rate_error,
            "log_error": log_error,
            "rate_width": bounds[:, 1] - bounds[:, 0],
            "log_width": upper - lower,
            "interval_score": upper - lower + 2 / 0.05 * miss,
            "crps": 2 * (((sample > truth) - _LEVELS) * (sample - truth)).mean(axis=1),
            "log_score": np.minimum(log_score, WORST_LOG_SCORE),
        }
    )


def absolute_errors(data: Dataset, rows: Mask, median: Floats) -> tuple[Floats, Floats]:
    """Of predictions on the link scale: on the rate scale, and on the link scale."""
    observed, below = (data.rows[name].to_numpy(float)[rows] for name in ("value", "below"))
    rate = data.link.inverse(median)
    floor, ceiling = (end[rows] for end in _resolution(data.observations))
    return (
        np.where(np.isnan(observed), np.maximum(rate - below, 0), np.abs(rate - observed)),
        np.abs(np.clip(median, floor, ceiling) - data.observations.value[rows]),
    )


def _resolution(rows: Observations) -> tuple[Floats, Floats]:
    """The link values beyond which each row could not have told rates apart."""
    is_below, is_above, is_count = (
        rows.kind == kind for kind in (Kind.BELOW, Kind.ABOVE, Kind.COUNT)
    )
    half_case = np.log(0.5 / rows.exposure)
    # Without censored rows: far enough out never to bind on a model, yet finite for a median of 0.
    least = rows.value.min() - (0 if is_below.any() else 10)
    most = rows.value.max() + (0 if is_above.any() else 10)
    has_whole = rows.link.whole is not None
    floor = np.select([is_below, is_count], [rows.value, half_case], least)
    ceiling = np.select([is_above, is_count & has_whole], [rows.value, -half_case], most)
    return np.minimum(floor, rows.value), np.maximum(ceiling, rows.value)


def _show_zeros(
    data: Dataset, fold: Ints, predicted: Quantiles, bounds: Floats, uncounted: Mask
) -> None:
    """Where the training rows report small rates as zero, so does a bound that falls among them."""
    rows = data.observations
    if not np.isin(rows.kind, [Kind.BELOW, Kind.ABOVE]).any():
        return
    for each in np.unique(fold[fold >= 0]):
        training = rows.take(fold != each).with_limits()
        own = (fold[fold >= 0] == each) & uncounted
        if len(limits := training.value[training.kind == Kind.BELOW]):
            bounds[own & (predicted.lower < np.median(limits)), 0] = 0
        if len(limits := training.value[training.kind == Kind.ABOVE]):
            bounds[own & (predicted.upper > np.median(limits)), 1] = data.link.whole

"""From a posterior to the country table and joint draws, on the input's own scale."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gbdimpute.arrays import Floats, Ints
from gbdimpute.engines.posterior import Posterior
from gbdimpute.engines.quantiles import LOWER, MEDIAN, SCORES, UPPER, Quantiles
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.likelihood import Z95, Kind, spreads

FIRST_COLUMNS = ["iso3", "country", "status", "reported", "median", "mean", "lower", "upper"]
# The mean of an exponentiated heavy tail may not exist, so it is taken with the top 0.1% capped.
MEAN_CAP = 3.090232
TAIL_SHARE = 0.25


def estimates(
    data: Dataset, posterior: Posterior, *, keep_reported: bool
) -> tuple[pd.DataFrame, Floats]:
    """One row for each modelled unit and year, and those rows x draws."""
    link, years = data.link, np.array(data.years)
    rows, targets = _single_figures(data)
    reported = np.full(len(posterior.quantiles), np.nan)
    reported[targets] = data.rows["value"].to_numpy(float)[rows]

    is_national = (data.observations.kind == Kind.MEASURED) & (data.rows["study"] == "").to_numpy()
    for name, reference in data.adjust.items():
        is_national &= (data.rows[name] == reference).to_numpy()
    is_kept = is_national[rows] & (keep_reported and not data.is_sample)
    given, kept = data.rows.iloc[rows[is_kept]], targets[is_kept]
    quantiles = posterior.quantiles.replacing(kept, _as_reported(given, data))
    if data.rounding is not None and keep_reported:
        quantiles = _within_rounding(quantiles, data, rows, targets, data.rounding)

    median, lower, upper = link.inverse(quantiles.values[:, [MEDIAN, LOWER, UPPER]]).T
    mean, tail = _capped_mean(quantiles, data)
    # The trip through the link must not change a reported figure even in its last digit.
    median[kept] = reported[kept]
    for bound, name in ((lower, "lower"), (upper, "upper")):
        bound[kept] = np.where(given[name].notna(), given[name], bound[kept])
    is_fixed = quantiles.values[:, 0] == quantiles.values[:, -1]
    lower[is_fixed] = upper[is_fixed] = mean[is_fixed] = median[is_fixed]
    draws = np.repeat(median[:, None], len(posterior.draws), axis=1)
    arranged = quantiles[~is_fixed].arranged_like(posterior.draws[:, ~is_fixed])
    draws[~is_fixed] = link.inverse(arranged.T)

    has_data = np.isin(np.arange(len(data.units)), data.row_unit)
    table = pd.DataFrame(
        {
            "iso3": np.repeat(data.units.index, len(years)),
            "year": np.tile(years, len(data.units)),
            "status": np.repeat(np.where(has_data, "observed", "imputed"), len(years)),
            "reported": reported,
            "median": median,
            "mean": mean,
            "lower": lower,
            "upper": upper,
            "tail_driven": tail,
            "fixed": is_fixed,
        }
    )
    return table, draws


def _single_figures(data: Dataset) -> tuple[Ints, Ints]:
    """The rows that are their unit's only one in a year to estimate, and their targets."""
    year = data.rows["year"].to_numpy()
    is_single = ~data.rows.duplicated(["iso3", "year"], keep=False).to_numpy()
    rows = np.flatnonzero(is_single & np.isin(year, data.years))
    return rows, data.row_unit[rows] * len(data.years) + np.searchsorted(data.years, year[rows])


def _as_reported(rows: pd.DataFrame, data: Dataset) -> Quantiles:
    """Two half normals on the link scale, which meet the value and both bounds."""
    link, rate = data.link, rows["value"].to_numpy(float)[:, None]
    down, up = spreads(rows, link)
    values = link(rate) + SCORES * np.where(SCORES < 0, down[:, None], up[:, None])
    # The link cannot reach a bound of 0 or 100%, so that half is normal on the rate scale.
    for name, edge, half in (("lower", 0, SCORES < 0), ("upper", link.whole, SCORES > 0)):
        if (at_edge := (rows[name] == edge).to_numpy()).any():
            along = np.minimum(np.abs(SCORES[half]) / Z95, 1)
            values[np.ix_(at_edge, half)] = link(rate[at_edge] * (1 - along) + edge * along)
    return Quantiles(values)


def _within_rounding(
    quantiles: Quantiles, data: Dataset, rows: Ints, targets: Ints, rounding: float
) -> Quantiles:
    """Move the estimates of bare zeros and 100%s from beyond their limit to beyond the rounding."""
    own = data.observations.take(rows)
    is_zero = own.kind == Kind.BELOW
    edge = data.link(np.where(is_zero, rounding, (data.link.whole or 1) - rounding))
    shift = np.where(is_zero, np.minimum(edge - own.value, 0), np.maximum(edge - own.value, 0))
    at = targets[own.bare]
    return quantiles.replacing(at, Quantiles(quantiles.values[at] + shift[own.bare, None]))


def _capped_mean(quantiles: Quantiles, data: Dataset) -> tuple[Floats, Floats]:
    """The mean, and whether the top 2.5% of the distribution supplies over a quarter of it."""
    edges = np.linspace(-5, 5, 201)
    middles, mass = (edges[1:] + edges[:-1]) / 2, np.diff(ndtr(edges))
    parts = data.link.inverse(quantiles.at(np.minimum(middles, MEAN_CAP))) * mass / mass.sum()
    mean = parts.sum(axis=1)
    return mean, parts[:, middles > Z95].sum(axis=1) > TAIL_SHARE * mean

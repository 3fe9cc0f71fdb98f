"""Method 1 of McDonald et al. (2015): the cluster's median, else the global one."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaincinv, ndtr, stdtrit

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.explanation import Explanation
from gbdimpute.engines.posterior import DRAWS, Posterior
from gbdimpute.engines.quantiles import SCORES, Quantiles
from gbdimpute.models.build import clusters_of
from gbdimpute.models.dataset import DECISION_COLUMNS, Dataset
from gbdimpute.models.likelihood import Kind, Observations
from gbdimpute.models.links import ZERO
from gbdimpute.models.recipes import Recipe
from gbdimpute.progress import track

BOOTSTRAP_SAMPLES = 1000
_MEDIAN_VARIANCE = np.pi / 2  # of a median of normal values, relative to their mean's


@dataclass(frozen=True)
class ClusterMedian:
    """Each unit stands for one value: the median of its rows nearest to the year in question."""

    recipe: Recipe
    data: Dataset
    seed: int

    @cached_property
    def _cluster(self) -> Ints:
        return self.data.codes(clusters_of(self.recipe, self.data)[-1])

    @cached_property
    def _rates(self) -> Floats:
        """Units x span; NaN for units without data. `<0.1` counts as zero."""
        data = self.data
        by_cell = data.rows["value"].fillna(0).groupby([data.row_unit, data.row_year]).median()
        rates = np.full((len(data.units), len(data.span)), np.nan)
        rates[by_cell.index.get_level_values(0), by_cell.index.get_level_values(1)] = by_cell
        span = np.array(data.span)
        gap = np.abs(span[:, None] - span + 0.25) + np.where(np.isnan(rates), np.inf, 0)[:, None]
        return np.take_along_axis(rates, gap.argmin(axis=2), axis=1)

    def fit(self) -> Posterior:
        data, rng = self.data, np.random.default_rng(self.seed)
        everyone, with_data = np.arange(len(data.units)), np.unique(data.row_unit)
        shared = rng.standard_normal((DRAWS, self._cluster.max() + 1))[:, self._cluster]
        own = rng.standard_normal((DRAWS, len(everyone)))
        level = rng.standard_normal((DRAWS, 1))
        sizes = np.bincount(self._cluster[with_data], minlength=self._cluster.max() + 1)
        sizes = sizes[self._cluster]
        # A cluster's countries share the error of its median. Empty ones share half their
        # variance, and with each other the error of the global median.
        part = np.where(sizes, _MEDIAN_VARIANCE / (sizes + _MEDIAN_VARIANCE), 0.5)
        common = np.where(sizes, 0, _MEDIAN_VARIANCE / len(with_data))
        draws = np.sqrt(part) * shared + np.sqrt(1 - part) * own + np.sqrt(common) * level
        values = []
        for year in np.searchsorted(data.span, data.years):
            quantiles = self._quantiles(with_data, everyone, year)
            values.append(quantiles.replacing(with_data, self._own(with_data, year)).values)
        if self.recipe.interval == "bootstrap":
            draws = shared
        return Posterior(
            Quantiles(np.stack(values, axis=1).reshape(-1, len(SCORES))),
            np.repeat(draws, len(data.years), axis=1),
            diagnostics={"engine": "none"},
        )

    def predict(self, rows: Mask, *, rough: bool = False) -> Quantiles:
        data = self.data
        training = np.unique(data.row_unit[~rows])
        unit, year = data.row_unit[rows], data.row_year[rows]
        values = np.empty((len(unit), len(SCORES)))
        for each in np.unique(year):
            values[year == each] = self._quantiles(training, unit[year == each], each).values
        return Quantiles(values)

    def leave_one_out(self) -> Quantiles:
        values = np.empty((len(self.data.rows), len(SCORES)))
        for unit in track(np.unique(self.data.row_unit), self.recipe.label):
            rows = self.data.row_unit == unit
            values[rows] = self.predict(rows).values
        return Quantiles(values)

    def decisions(self) -> pd.DataFrame:
        return pd.DataFrame(columns=DECISION_COLUMNS)

    def explain(self, posterior: Posterior) -> Explanation:
        has_data = np.isin(np.arange(len(self._cluster)), self.data.row_unit)
        peers = (self._cluster[:, None] == self._cluster) & has_data
        peers[~peers.any(axis=1)] = has_data
        weights = np.repeat(peers / peers.sum(axis=1, keepdims=True), len(self.data.years), axis=0)
        return Explanation(weights, {}, [])

    def _own(self, units: Ints, year: int) -> Quantiles:
        """Units with data keep their value: with its own error if it is one row for this year,
        else with the spread of the countries like them.
        """
        data = self.data
        result = self._quantiles(units, units, year, own=True)
        is_current = data.row_year == year
        is_single = np.bincount(data.row_unit[is_current], minlength=len(data.units)) == 1
        rows = np.flatnonzero(is_current & is_single[data.row_unit])
        given, centre = data.observations.take(rows), self._rates[data.row_unit[rows], year]
        values = data.link(centre)[:, None] + np.sqrt(given.variance)[:, None] * SCORES
        has_limit = (given.kind == Kind.BELOW) & ~given.bare
        values[np.ix_(has_limit, SCORES > 0)] = given.value[has_limit, None]
        is_count = given.kind == Kind.COUNT
        values[is_count] = _exact_interval(given.take(is_count))
        return result.replacing(np.searchsorted(units, data.row_unit[rows]), Quantiles(values))

    def _quantiles(
        self, training: Ints, targets: Ints, year: int, *, own: bool = False
    ) -> Quantiles:
        link, rates = self.data.link, self._rates[training, year]
        cluster, wanted = self._cluster[training], self._cluster[targets]
        sizes = np.bincount(cluster, minlength=self._cluster.max() + 1)
        medians, others = _medians(rates, cluster, sizes)
        overall, rest = _medians(rates, np.zeros_like(cluster), np.array([len(rates)]))
        centre = np.where(sizes[wanted] > 0, medians[wanted], overall)
        if own:
            centre = self._rates[targets, year]
        elif self.recipe.interval == "bootstrap":
            result = Quantiles(link(_bootstrap(rates, cluster, wanted, self.seed)))
            result.values[:, SCORES == 0] = link(centre)[:, None]
            return Quantiles(np.sort(result.values, axis=1))

        # The spread is how far each training country lies from the median of the others. For that
        # alone, a zero is taken to lie at half the smallest positive value.
        values = link(rates)
        inner = values[np.abs(values) < -ZERO]
        low, high = (inner.min(), inner.max()) if len(inner) else (0.0, 0.0)
        low, high = low - np.log(2), high + np.log(2)

        def bounded(rate: Floats) -> Floats:
            return np.clip(link(rate), low, high)

        peers = sizes[cluster] - 1
        has_peers = peers > 0
        misses = (values.clip(low, high) - bounded(others))[has_peers]
        within = misses**2 / (1 + _MEDIAN_VARIANCE / peers[has_peers])
        anywhere = ((values.clip(low, high) - bounded(rest)) ** 2).mean()
        is_pooled = (sizes[wanted] > 0) & (len(within) >= 4)
        variance = np.where(
            is_pooled,
            within.sum()
            / max(len(within), 1)
            * (1 + _MEDIAN_VARIANCE / np.maximum(sizes[wanted], 1)),
            max(anywhere, within.sum() / max(len(within), 1) * (1 + _MEDIAN_VARIANCE)),
        )
        pooled_freedom = max(len(within) - (sizes > 1).sum(), 1)
        # Countries in one cluster are no independent evidence of how far another cluster lies.
        clusters = (sizes > 0).sum()
        freedom = len(rates) - 1 if len(sizes) == 1 else min(len(rates) - 1, 2 * clusters + 1)
        steps = np.where(is_pooled[:, None], _t_scores(pooled_freedom), _t_scores(freedom))
        result = bounded(centre)[:, None] + np.sqrt(variance)[:, None] * steps
        if (values == ZERO).any():
            result[result <= low] = ZERO
        if (values == -ZERO).any():
            result[result >= high] = -ZERO
        return Quantiles(result)


def _exact_interval(rows: Observations) -> Floats:
    """Counts' own rates, with Garwood's or Clopper and Pearson's bounds at every level."""
    cases, exposure, whole = rows.cases[:, None], rows.exposure[:, None], rows.link.whole
    shape, levels = cases + (SCORES > 0), ndtr(SCORES)
    if whole is None:
        rates = gammaincinv(shape, levels) / exposure
    else:
        rates = betaincinv(shape, exposure + 1 - shape, levels)
    is_observed = (SCORES == 0) | np.isnan(rates)  # no bound lies beyond none or all
    return rows.link(np.where(is_observed, cases / exposure, rates) * (whole or 1))


@cache
def _t_scores(freedom: int) -> Floats:
    return np.where(SCORES == 0, 0, stdtrit(freedom, ndtr(SCORES)))


def _medians(rates: Floats, cluster: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """Each cluster's median, and for each rate the median of the others in its cluster."""
    order = np.lexsort((rates, cluster))
    ranked = rates[order]
    first = sizes.cumsum() - sizes

    def at(index: Ints) -> Floats:
        return ranked.take(index, mode="clip")

    medians = (at(first + (sizes - 1) // 2) + at(first + sizes // 2)) / 2
    position = np.argsort(order)
    low, high = (first[cluster] + (sizes[cluster] - k) // 2 for k in (2, 1))
    return medians, (at(low + (low >= position)) + at(high + (high >= position))) / 2


def _bootstrap(rates: Floats, cluster: Ints, wanted: Ints, seed: int) -> Floats:
    """The paper's interval: resample the countries, and apply the same rule to each sample."""
    sample = np.random.default_rng(seed).integers(len(rates), size=(BOOTSTRAP_SAMPLES, len(rates)))
    drawn, samples = rates[sample], np.arange(BOOTSTRAP_SAMPLES)
    overall = np.median(drawn, axis=1)
    result = np.empty((len(wanted), len(SCORES)))
    for each in np.unique(wanted):
        is_member = cluster[sample] == each
        ranked, size = np.sort(np.where(is_member, drawn, np.inf)), is_member.sum(axis=1)
        medians = (ranked[samples, (size - 1) // 2] + ranked[samples, size // 2]) / 2
        result[wanted == each] = np.quantile(np.where(size, medians, overall), ndtr(SCORES))
    return result

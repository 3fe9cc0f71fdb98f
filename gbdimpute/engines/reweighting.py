"""Every leave-one-out fold from one pool of SDs, reweighted for each."""

from dataclasses import replace
from functools import partial

import numpy as np

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.algebra import sum_by
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.integration import Precision, integrate
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.engines.search import Search
from gbdimpute.engines.sweep import Sweep
from gbdimpute.progress import track

# Beyond these, in predictive SDs, a unit bends its neighbours' pseudo-observations too far to undo.
_MOST_SURPRISE, _MOST_SHIFT = 3.5, 0.2


def leave_one_out(search: Search, active: Mask, seed: int) -> tuple[Quantiles, Ints]:
    """Every row predicted without its unit.

    `active` holds each fold's own columns of the design, for the units with data in order.
    Also returns the units whose folds are served too poorly, which need a real refit.
    """
    model = replace(search.model, targets=search.model.targets[:0])
    layout = Layout(model, active.any(axis=0) | model.active)
    features, known, fold = layout.padded(active), model.observations.variance, layout.row_block

    def reading(each: Conditional, correction: Floats) -> tuple[Floats, Floats, Floats]:
        fits, mean, variance = each.held_out(features)
        fits += correction.sum(axis=1, keepdims=True) - sum_by(fold, correction, layout.observed)
        return fits, mean, variance + model.row_variance(each.sds, known)

    integrand = partial(Sweep(search, layout).read, reading)
    rng, precision = np.random.default_rng(seed), Precision.of(len(fold))
    pool = integrate(search.prior, search.mode, integrand, fold, rng, precision)
    if not len(search.sites.free):
        quantiles = Quantiles.of_mixture(pool.weight[fold], pool.mean, pool.variance)
        return quantiles, layout.units[pool.is_weak]

    shift, stretch = _untraced(search, layout, features)
    mean, variance = pool.mean + shift[:, None], pool.variance * stretch[:, None]
    quantiles, is_weak = Quantiles.of_mixture(pool.weight[fold], mean, variance), pool.is_weak
    spread = np.sqrt(quantiles.sd**2 + search.sites.variance)
    surprise = (search.sites.value - quantiles.median) / spread
    for pull, most in ((surprise, _MOST_SURPRISE), (shift / quantiles.sd, _MOST_SHIFT)):
        is_weak |= np.abs(np.bincount(fold, pull) / np.bincount(fold)) > most
    return quantiles, layout.units[is_weak]


def _untraced(search: Search, layout: Layout, features: Ints) -> tuple[Floats, Floats]:
    """What changes in each fold when the pseudo-observations are refitted without its unit.

    Those fitted to all rows carry a trace of the held-out ones. It is measured at the mode, as a
    shift of the mean and a ratio of variances, and taken out.
    """
    model, sds = layout.model, search.sds
    _, mean, variance = search.sites.condition(layout, sds).held_out(features)
    clean = np.empty((2, len(mean)))
    for block in track(range(layout.observed), "Refitting zeros and counts"):
        rows, own = layout.row_block == block, features[block][features[block] >= 0]
        sites = search.sites.without(rows).settled(layout, sds, own, tolerance=0.03)
        clean[:, rows] = sites.condition(layout, sds, own).at(layout.row_slot[rows])
    extra = model.row_variance(sds, model.observations.variance)
    return clean[0] - mean, (clean[1] + extra) / (variance + extra)

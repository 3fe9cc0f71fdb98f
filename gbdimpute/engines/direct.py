"""Targets that a count or a censored row observes directly.

A normal approximation would miss their skew, and draws would blur their tails. Each is its
prediction from the other rows, times its own true likelihood.
"""

import numpy as np

from gbdimpute.arrays import Floats, Ints
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.quantiles import Quantiles, merged
from gbdimpute.models.description import Model
from gbdimpute.models.likelihood import Kind


def direct_rows(model: Model, candidates: Ints) -> Ints:
    if model.study_terms:
        return candidates[:0]
    return candidates[np.isin(model.cell[candidates], model.targets)]


def moments(fit: Conditional, direct: Ints) -> tuple[Floats, Floats]:
    """The targets' means and variances, followed by those of the direct rows given the others."""
    mean, variance = fit.at(fit.layout.target_slot)
    if not len(direct):
        return mean, variance
    other_mean, other_variance = (moment[..., direct] for moment in fit.cavities)
    return np.append(mean, other_mean, axis=-1), np.append(variance, other_variance, axis=-1)


def sharpened(
    model: Model, direct: Ints, rough: Quantiles, weight: Floats, mean: Floats, variance: Floats
) -> Quantiles:
    """`rough` with the direct targets redone on a fine grid, from stacked `moments`."""
    if not len(direct):
        return rough
    rows, targets = (
        model.observations.take(direct),
        np.searchsorted(model.targets, model.cell[direct]),
    )
    centre, sd = rough.median[targets], rough.sd[targets]
    low = np.where(rows.kind == Kind.ABOVE, rows.value, centre - 12 * sd)
    high = np.where(rows.kind == Kind.BELOW, rows.value, centre + 12 * sd)
    edges = np.linspace(low, np.maximum(high, low + 1e-6), 301, axis=1)
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    log_likelihood = rows.log_likelihood(middles)
    mass = np.zeros(edges.shape)
    components = merged(weight, mean[len(rough) :], variance[len(rough) :])
    for share, middle, spread in zip(*(each.T for each in components), strict=True):
        height = log_likelihood - ((middles - middle[:, None]) / spread[:, None]) ** 2 / 2
        density = np.exp(height - height.max(axis=1, keepdims=True))
        mass[:, 1:] += density * (share / density.sum(axis=1))[:, None]
    return rough.replacing(targets, Quantiles.of_cdf(edges, mass.cumsum(axis=1)))

"""The paper's model by quadrature: one cluster effect, country noise and exact values.

Given the ratio of the two SDs the posterior comes from cluster sums, and the country SD only
scales it. A fit takes about a millisecond, so each fold is simply fitted afresh.
"""

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.algebra import invert, sum_by
from gbdimpute.models.description import Model
from gbdimpute.models.likelihood import Kind

_RATIOS, _SDS = 56, 40
_DEPTH = 13  # log density below the peak at which the grid ends


def applies(model: Model) -> bool:
    rows = model.observations
    return (
        len(model.all_terms) == len(model.terms) == 2
        and model.own_variance
        and all(t.is_indicator and t.prior.family not in ("fixed", "share") for t in model.terms)
        and all(prior.family == "flat" for prior in model.active_coefficients.values())
        and len(np.unique(model.unit)) == len(model.unit)
        and model.is_local(model.terms[1])
        and bool((rows.kind == Kind.MEASURED).all() and not rows.variance.any())
    )


def solve(model: Model) -> tuple[Floats, Floats, Floats, Floats]:
    """The grid's SDs (points x 2) and weights, and the targets' means and variances there."""
    cluster, country = model.terms
    design = model.design[:, model.active]
    group, outcome = cluster.group[model.cell], model.observations.value
    origin = outcome.mean()
    columns = np.column_stack([design[model.cell], outcome - origin])
    sizes = np.bincount(group, minlength=cluster.group.max() + 1)
    means = sum_by(group, columns.T, len(sizes)).T / np.maximum(sizes, 1)[:, None]
    within = (columns - means[group]).T @ (columns - means[group])
    width = design.shape[1]

    box = np.array([[-11.0, 9.0], [-9.0, min(6.0, np.log(country.prior.largest))]])
    for _ in range(6):
        log_ratio, log_sd = _midpoints(box[0], _RATIOS), _midpoints(box[1], _SDS)
        ratio = np.exp(2 * log_ratio)[:, None]
        growth = 1 + ratio * sizes
        gram = within + (means.T * (sizes / growth)[:, None]) @ means
        covariance, log_determinant = invert(gram[:, :-1, :-1] + 1e-13 * np.eye(width))
        coefficients = (covariance @ gram[:, :-1, -1:])[..., 0]
        scatter = np.maximum(gram[:, -1, -1] - (coefficients * gram[:, :-1, -1]).sum(axis=1), 0)
        sd, cluster_sd = np.exp(log_sd), np.exp(log_ratio[:, None] + log_sd)
        height = (
            (log_ratio - 0.5 * (log_determinant + np.log(growth).sum(axis=1)))[:, None]
            + (country.prior.log_density(sd) - (len(outcome) - width - 2) * log_sd)
            + cluster.prior.log_density(cluster_sd)
            - scatter[:, None] / (2 * sd**2)
        )
        inside = height > height.max() - _DEPTH
        closer = np.array(
            [_closer(box[0], inside.any(axis=1)), _closer(box[1], inside.any(axis=0))]
        )
        if (np.diff(closer) > 0.6 * np.diff(box)).all():
            break
        box = closer

    target = cluster.group[model.targets]
    shrink = 1 - 1 / growth[:, target]
    slope = design[model.targets] - shrink[..., None] * means[target, :-1]
    mean = origin + shrink * means[target, -1] + (slope @ coefficients[..., None])[..., 0]
    variance = 1 + ratio / growth[:, target] + ((slope @ covariance) * slope).sum(axis=2)
    row = np.full(len(model.unit), -1)
    row[model.cell] = np.arange(len(outcome))
    known = row[model.targets] >= 0
    mean[:, known], variance[:, known] = outcome[row[model.targets][known]], 0

    i, j = np.nonzero(inside)
    weight = np.exp(height[inside] - height.max())
    sds = np.column_stack([cluster_sd[inside], sd[j]])
    return sds, weight / weight.sum(), mean[i].T, variance[i].T * sd[j] ** 2


def _midpoints(ends: Floats, count: int) -> Floats:
    return ends[0] + (np.arange(count) + 0.5) * (ends[1] - ends[0]) / count


def _closer(ends: Floats, inside: Floats) -> Floats:
    """The part of a range that holds mass, and one step more on each side."""
    found = np.flatnonzero(inside)
    steps = np.clip([found[0] - 1, found[-1] + 2], 0, len(inside))
    return ends[0] + steps * (ends[1] - ends[0]) / len(inside)

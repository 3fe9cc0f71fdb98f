"""Integration over the few SDs, for many posteriors at once.

One pool of points serves the full posterior and every fold's. It grows, by adaptive multiple
importance sampling, towards whichever posterior is served worst, until the Monte Carlo error of
every 95% bound is small.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.controls import Controls
from gbdimpute.engines.proposal import Proposal, normalised
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.engines.surrogate import Surrogate
from gbdimpute.models.likelihood import Z95
from gbdimpute.models.priors import JointPrior

AIM = 0.03
# Past this many rows each point is dear, so shortcuts that only add Monte Carlo error are taken.
LARGE = 1000
_MOST_POINTS = 4096
_ENOUGH = 400  # effective points with which a sampler would do no better
_BATCH = 128

# For each of a stack of SDs: each posterior's log likelihood, and each target's mean and variance.
Integrand = Callable[[Floats], tuple[Floats, ...]]


@dataclass(frozen=True)
class Precision:
    """When to stop: the standard error of a bound, in predictive SDs, and the fewest points."""

    error: float = AIM
    effective: int = 25  # below this, the error cannot itself be judged
    points: int = 0

    @classmethod
    def of(cls, rows: int) -> Precision:
        if rows > LARGE:
            return cls(1.5 * AIM, 16)
        # Few rows leave heavy tails, which few points would miss, but they make points cheap.
        return cls(points=min(2560, 25_000 // rows))


ROUGH = Precision(4 * AIM)


@dataclass(frozen=True)
class Pool:
    """SDs (points x terms), weights (posteriors x points) and moments (targets x points)."""

    sds: Floats
    weight: Floats
    mean: Floats
    variance: Floats
    effective: Floats
    error: Floats
    is_weak: Mask


def integrate(
    prior: JointPrior,
    start: Proposal,
    integrand: Integrand,
    owner: Ints,
    rng: np.random.Generator,
    precision: Precision,
) -> Pool:
    """Grow the pool until each target is precise under the posterior that is its `owner`."""
    if not prior.free:
        sds = prior.at(np.empty((1, 0)))[0]
        fit, mean, variance = integrand(sds)
        ones = np.ones(fit.shape[1])
        return Pool(sds, ones[:, None], mean.T, variance.T, ones, 0 * ones, ones < 0)

    # Ridges curve, so the curvature at the mode understates the spread.
    start = Proposal(start.centre, 2 * start.covariance)
    sources: list[tuple[Surrogate, int]] = []
    batches: list[tuple[Floats, ...]] = []
    scores, density = np.empty((0, len(prior.free))), np.empty(0)
    source, count = Surrogate(prior, start, density), _BATCH
    while True:
        sources.append((source, count))
        batches.append(_evaluate(prior, integrand, source.sample(rng, count)))
        # Every point is weighed as a draw from the mixture of all sources.
        old = np.logaddexp(density, source.log_density(scores, source.known) + np.log(count))
        new = np.logaddexp.reduce([q.log_density(batches[-1][0]) + np.log(n) for q, n in sources])
        density = np.append(old, new)
        scores, sds, heights, mean, variance = map(np.concatenate, zip(*batches, strict=True))
        weight = normalised(heights.T - density)
        sizes, average = 1 / np.vecdot(weight, weight), weight.mean(axis=0)
        source = Surrogate.fitted(prior, start, scores, np.log(average + 1e-300), density)
        if len(scores) < precision.points:
            count = int(np.clip(precision.points - len(scores), _BATCH, 3 * len(scores)))
            continue
        controls = Controls(source, scores, density, average)
        error = _error(weight, mean.T, variance.T, owner, controls)
        need = np.maximum((error / precision.error) ** 2, precision.effective / sizes)
        if need.max() <= 1 or len(scores) >= _MOST_POINTS:
            is_vague = (error > 2 * precision.error) & (sizes < _ENOUGH)
            is_weak = is_vague | (sizes < precision.effective / 2)
            weight = weight * controls.factors(rng)
            weight /= weight.sum(axis=1, keepdims=True)
            return Pool(sds, weight, mean.T, variance.T, sizes, error, is_weak)
        # While most posteriors are short, serve them together; then the worst, one at a time.
        if np.mean(need > 1) > 0.25:
            shortfall = len(scores) * min(np.median(need[need > 1]) - 1, 1) / 2
            count = _BATCH * int(np.clip(shortfall / _BATCH, 1, 4))
        else:
            wanted, count = heights[:, need.argmax()] - density, _BATCH // 2
            source = Surrogate.fitted(prior, start, scores, wanted, density)


def _evaluate(prior: JointPrior, integrand: Integrand, scores: Floats) -> tuple[Floats, ...]:
    sds, density = prior.at(scores)
    fit, mean, variance = integrand(sds)
    # Points fail far out in the proposal's tails, where no weight lies.
    kept = np.isfinite(fit.sum(axis=1) + mean.sum(axis=1) + variance.sum(axis=1))
    if kept.mean() < 0.75:
        raise np.linalg.LinAlgError("Too many variances are singular or do not settle.")
    parts = scores, sds, fit + density[:, None], mean, np.maximum(variance, 1e-12)
    return tuple(part[kept] for part in parts)


def _error(
    weight: Floats, mean: Floats, variance: Floats, owner: Ints, controls: Controls
) -> Floats:
    """By posterior, the largest standard error of a 95% bound, in predictive SDs.

    Blending in the other posteriors' weights keeps a starved one from looking precise.
    """
    targets = np.flatnonzero(variance[: len(owner)].max(axis=1) > 1e-8)
    targets = targets[:: max(1, len(targets) // (2 * max(len(weight), 100)))]
    own = weight[owner[targets]]
    blend = (3 * own + weight.mean(axis=0)) / 4
    mean, sd = mean[targets], np.sqrt(variance[targets] + 1e-4)
    centre, spread = np.vecdot(blend, mean), np.vecdot(blend, sd)
    bounds = np.array([centre - Z95 * spread, centre + Z95 * spread])
    # The components' mean bound is the mixture's own, unless their spreads differ widely.
    is_uneven = np.vecdot(blend, sd**2) > 1.1 * spread**2
    exact = Quantiles.of_mixture(blend[is_uneven], mean[is_uneven], sd[is_uneven] ** 2)
    bounds[:, is_uneven] = exact.lower, exact.upper
    scale = (bounds[1] - bounds[0]) / (2 * Z95)
    result = np.zeros(len(weight))
    for bound in bounds:
        score = (bound[:, None] - mean) / sd
        level = ndtr(score)
        influence = own * (level - np.vecdot(blend, level)[:, None])
        density = np.vecdot(blend, np.exp(-0.5 * score**2) / sd) / np.sqrt(2 * np.pi)
        error = np.sqrt(controls.variance(influence)) / (density * scale + 1e-3)
        np.maximum.at(result, owner[targets], error)
    return result

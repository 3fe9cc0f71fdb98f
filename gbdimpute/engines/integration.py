"""Integration over the few SDs, for many posteriors at once.

One pool of points serves the full posterior and every fold's. It grows, by adaptive multiple
importance sampling, towards whichever posterior is served worst, until the Monte Carlo error of
every 95% bound is small.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, logsumexp, ndtr, ndtri

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.models.likelihood import Z95
from gbdimpute.models.priors import JointPrior

AIM = 0.03
# Past this many rows each point is dear, so shortcuts that only add Monte Carlo error are taken.
LARGE = 1000
_MOST_POINTS = 4096
_ENOUGH = 400  # effective points with which a sampler would do no better
_BATCH = 128
_TRUSTED_TURNS = 4  # Newton steps for which a hint's curvature saves measuring one

# At one vector of SDs: each posterior's log likelihood, and each target's mean and variance.
Integrand = Callable[[Floats], tuple[Floats, Floats, Floats]]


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
        return cls(points=768 if rows <= 64 else 0)


ROUGH = Precision(4 * AIM)


@dataclass(frozen=True)
class Proposal:
    """A multivariate t on the prior's scores."""

    centre: Floats
    covariance: Floats

    @property
    def freedom(self) -> int:
        """Heavy tails cost little in few dimensions, where a half-Cauchy's own tail needs them."""
        return 2 * max(len(self.centre), 1)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """A Latin hypercube in antithetic pairs, which beats a lattice at so few points."""
        half, size = count // 2, len(self.centre) + 1
        strata = rng.permuted(np.tile(np.arange(half)[:, None], size), axis=0)
        uniform = (strata + rng.random((half, size))) / half
        radius = np.sqrt(self.freedom / (2 * gammaincinv(self.freedom / 2, uniform[:, :1])))
        offsets = (radius * ndtri(uniform[:, 1:])) @ np.linalg.cholesky(self.covariance).T
        return self.centre + np.concatenate([offsets, -offsets])

    def log_density(self, scores: Floats) -> Floats:
        root = np.linalg.cholesky(self.covariance)
        distance = (np.linalg.solve(root, (scores - self.centre).T) ** 2).sum(axis=0)
        return -np.log(root.diagonal()).sum() - (self.freedom + len(root)) / 2 * np.log1p(
            distance / self.freedom
        )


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


def find_mode(
    prior: JointPrior,
    log_likelihood: Callable[[Floats], float],
    on_step: Callable[[Floats], None],
    hint: Proposal | None = None,
) -> Proposal:
    """The posterior's mode and curvature, by Newton steps on finite differences.

    `on_step` is told the SDs before each step, so that approximations can follow the search.
    """
    size = len(prior.free)

    def height(scores: Floats) -> Floats:
        sds, density = prior.at(scores)
        return density + [_guarded(log_likelihood, point) for point in sds]

    # Start from SDs of about one half, whatever the priors' scales.
    ladder = np.linspace(-2.5, 1, 36)
    rungs = prior.at(np.tile(ladder[:, None], size))[0][:, prior.free]
    centre, covariance = ladder[np.abs(rungs - 0.5).argmin(axis=0)], np.eye(size) / 25
    if hint is not None:
        centre, covariance = hint.centre, hint.covariance
    first, second = np.triu_indices(size, 1)
    for turn in range(20 if size else 0):
        on_step(prior.at(centre[None])[0][0])
        step = 0.3 / np.sqrt(np.linalg.inv(covariance).diagonal())
        axes = np.diag(step)
        here, up, down = np.split(
            height(centre + np.concatenate([np.zeros((1, size)), axes, -axes])), [1, size + 1]
        )
        if hint is None or turn >= _TRUSTED_TURNS:
            both = height(centre + axes[first] + axes[second])
            curvature = np.diag(2 * here - up - down)
            curvature[first, second] = up[first] + up[second] - both - here
            values, vectors = np.linalg.eigh(curvature / np.outer(step, step), UPLO="U")
            covariance = (vectors / np.maximum(np.abs(values), 0.5)) @ vectors.T
        move = covariance @ ((up - down) / (2 * step))
        move /= max(1, np.abs(move).max() / 1.5)
        candidates = centre + np.array([0.03, 0.2, 0.5, 1, 1.7])[:, None] * move
        gains = height(candidates) - here
        if gains.max() > 0:
            centre = candidates[gains.argmax()]
        if gains.max() < 0.15:
            break
    return Proposal(centre, covariance)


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
        fit, mean, variance = integrand(sds[0])
        ones = np.ones(len(fit))
        return Pool(sds, ones[:, None], mean[:, None], variance[:, None], ones, 0 * ones, ones < 0)

    proposals: list[tuple[Proposal, int]] = []
    batches: list[tuple[Floats, ...]] = []
    proposal, count = start, _BATCH
    while True:
        proposals.append((proposal, count))
        batches.append(_evaluate(prior, integrand, proposal.sample(rng, count)))
        scores, sds, heights, mean, variance = map(np.concatenate, zip(*batches, strict=True))
        density = logsumexp([q.log_density(scores) + np.log(n) for q, n in proposals], axis=0)
        log_weight = heights.T - density
        weight = _normalised(log_weight)
        sizes = 1 / (weight**2).sum(axis=1)
        error = _spread(weight, mean.T, variance.T, owner) / np.sqrt(sizes)
        need = np.maximum((error / precision.error) ** 2, precision.effective / sizes)
        need = np.maximum(need, precision.points / len(scores))
        if need.max() <= 1 or sum(n for _, n in proposals) >= _MOST_POINTS:
            is_vague = (error > 2 * precision.error) & (sizes < _ENOUGH)
            is_weak = is_vague | (sizes < precision.effective / 2)
            return Pool(sds, weight, mean.T, variance.T, sizes, error, is_weak)
        # While most posteriors are short, serve them together; then the worst, one at a time.
        if np.mean(need > 1) > 0.25:
            wanted = np.log(weight[need > 1].mean(axis=0) + 1e-300)
            shortfall = len(scores) * min(np.median(need[need > 1]) - 1, 1) / 2
            count = _BATCH * int(np.clip(shortfall / _BATCH, 1, 4))
        else:
            wanted, count = log_weight[need.argmax()], _BATCH // 2
        proposal = _fitted(scores, wanted, start.covariance)


def _evaluate(prior: JointPrior, integrand: Integrand, scores: Floats) -> tuple[Floats, ...]:
    sds, density = prior.at(scores)
    results = {}
    for i, point in enumerate(sds):
        # Rounding can break the algebra far out in the proposal's tails, where no weight lies.
        try:
            with np.errstate(all="ignore"):
                result = integrand(point)
        except np.linalg.LinAlgError:
            continue
        if all(np.isfinite(part).all() for part in result):
            results[i] = result
    if len(results) < len(sds) / 2:
        raise np.linalg.LinAlgError("The model's covariance is too close to singular")
    kept = list(results)
    fit, mean, variance = map(np.array, zip(*results.values(), strict=True))
    return scores[kept], sds[kept], fit + density[kept, None], mean, np.maximum(variance, 1e-12)


def _guarded(log_likelihood: Callable[[Floats], float], sds: Floats) -> float:
    try:
        with np.errstate(all="ignore"):
            return np.nan_to_num(log_likelihood(sds), nan=-1e12, neginf=-1e12, posinf=-1e12)
    except np.linalg.LinAlgError:
        return -1e12


def _normalised(log_weight: Floats) -> Floats:
    weight = np.exp(log_weight - log_weight.max(axis=-1, keepdims=True))
    return weight / weight.sum(axis=-1, keepdims=True)


def _spread(weight: Floats, mean: Floats, variance: Floats, owner: Ints) -> Floats:
    """By posterior, the largest SD over points of a 95% bound, in predictive SDs.

    Blending in the other posteriors' weights keeps a starved one from looking precise.
    """
    targets = np.flatnonzero(variance.max(axis=1) > 1e-8)
    targets = targets[:: max(1, len(targets) // (2 * max(len(weight), 100)))]
    average = weight.mean(axis=0)
    points = np.flatnonzero(weight.max(axis=0) > 0.01 / len(average))
    blend = (3 * weight + average)[owner[targets]][:, points]
    blend /= blend.sum(axis=1, keepdims=True)
    mean, sd = mean[targets][:, points], np.sqrt(variance[targets][:, points] + 1e-4)
    bounds = np.array([(blend * (mean + z * sd)).sum(axis=1) for z in (-Z95, Z95)])
    # The components' mean bound is the mixture's own, unless their spreads differ widely.
    is_uneven = (blend * sd**2).sum(axis=1) > 1.1 * (blend * sd).sum(axis=1) ** 2
    exact = Quantiles.of_mixture(blend[is_uneven], mean[is_uneven], sd[is_uneven] ** 2)
    bounds[:, is_uneven] = exact.lower, exact.upper
    scale = (bounds[1] - bounds[0]) / (2 * Z95)
    result = np.zeros(len(weight))
    for bound in bounds:
        score = (bound[:, None] - mean) / sd
        level = ndtr(score)
        spread = np.sqrt((blend * (level - (blend * level).sum(axis=1)[:, None]) ** 2).sum(axis=1))
        density = (blend * np.exp(-0.5 * score**2) / sd).sum(axis=1) / np.sqrt(2 * np.pi)
        np.maximum.at(result, owner[targets], spread / (density * scale + 1e-3))
    return result


def _fitted(scores: Floats, log_weight: Floats, covariance: Floats) -> Proposal:
    """A proposal matched to weighted points, leaning on `covariance` while they are few."""
    size = scores.shape[1]
    for power in 0.7 ** np.arange(30):
        weight = _normalised(power * log_weight)
        effective = 1 / (weight**2).sum()
        if effective >= 8:
            break
    centre = weight @ scores
    found = (weight * (scores - centre).T) @ (scores - centre)
    trust = effective / (effective + 3 * size)
    return Proposal(centre, trust * found + (1 - trust) * covariance)

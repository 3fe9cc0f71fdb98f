"""Where to put points: t distributions on the prior's scores, at the mode or fitted to a pool."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gbdimpute.arrays import Floats
from gbdimpute.models.priors import JointPrior

_NEAR, _FAR = 1.0, 6.0  # gains in log density by the last step
_TRUSTED_TURNS = 4  # Newton steps for which a hint's curvature saves measuring one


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
        half, size = count // 2, len(self.centre)
        strata = rng.permuted(np.tile(np.arange(half)[:, None], size), axis=0)
        uniform = (strata + rng.random((half, size))) / half
        radius = np.sqrt(self.freedom / rng.chisquare(self.freedom, (half, 1)))
        offsets = (radius * ndtri(uniform)) @ np.linalg.cholesky(self.covariance).T
        return self.centre + np.concatenate([offsets, -offsets])

    def log_density(self, scores: Floats) -> Floats:
        root = np.linalg.cholesky(self.covariance)
        whitened = (scores - self.centre) @ np.linalg.inv(root).T
        distance = np.vecdot(whitened, whitened)
        return -np.log(root.diagonal()).sum() - (self.freedom + len(root)) / 2 * np.log1p(
            distance / self.freedom
        )

    def fitted(self, scores: Floats, log_weight: Floats) -> Proposal:
        """A proposal matched to weighted points, leaning on this one's shape while they are few."""
        for power in 0.7 ** np.arange(30):
            weight = normalised(power * log_weight)
            effective = 1 / (weight**2).sum()
            if effective >= 8:
                break
        centre = weight @ scores
        found = (weight * (scores - centre).T) @ (scores - centre)
        trust = effective / (effective + 3 * len(centre))
        return Proposal(centre, trust * found + (1 - trust) * self.covariance)


def normalised(log_weight: Floats) -> Floats:
    weight = np.exp(log_weight - log_weight.max(axis=-1, keepdims=True))
    return weight / weight.sum(axis=-1, keepdims=True)


def find_mode(
    prior: JointPrior,
    log_likelihood: Callable[[Floats], Floats],
    on_step: Callable[[Floats], None],
    hint: Proposal | None = None,
) -> Proposal:
    """The posterior's mode and curvature, by Newton steps on finite differences.

    `on_step` is told the SDs before each step, so that approximations can follow the search.
    """
    size = len(prior.free)

    def height(scores: Floats) -> Floats:
        sds, density = prior.at(scores)
        return density + np.nan_to_num(log_likelihood(sds), nan=-1e12, neginf=-1e12, posinf=-1e12)

    # Start from SDs of about one half, whatever the priors' scales.
    ladder = np.linspace(-2.5, 1, 36)
    rungs = prior.at(np.tile(ladder[:, None], size))[0][:, prior.free]
    centre, covariance = ladder[np.abs(rungs - 0.5).argmin(axis=0)], np.eye(size) / 25
    if hint is not None:
        centre, covariance = hint.centre, hint.covariance
    first, second = np.triu_indices(size, 1)
    gain, is_measured = np.inf, hint is not None
    for turn in range(25 if size else 0):
        on_step(prior.at(centre[None])[0][0])
        step = 0.3 / np.sqrt(np.linalg.inv(covariance).diagonal())
        axes = np.diag(step)
        here, up, down = np.split(
            height(centre + np.concatenate([np.zeros((1, size)), axes, -axes])), [1, size + 1]
        )
        is_trusted = turn < _TRUSTED_TURNS if hint is not None else is_measured and gain < _NEAR
        if not is_trusted:
            curvature = np.diag(2 * here - up - down)
            # The cross terms cost most, and far from the mode they say little about it.
            is_measured = gain < _FAR or size == 1
            if is_measured and size > 1:
                both = height(centre + axes[first] + axes[second])
                curvature[first, second] = up[first] + up[second] - both - here
            values, vectors = np.linalg.eigh(curvature / np.outer(step, step), UPLO="U")
            covariance = (vectors / np.maximum(np.abs(values), 0.5)) @ vectors.T
        move = covariance @ ((up - down) / (2 * step))
        move /= max(1, np.abs(move).max() / 1.5)
        candidates = centre + np.array([0.03, 0.2, 0.5, 1, 1.7])[:, None] * move
        gains = height(candidates) - here
        if (gain := gains.max()) > 0:
            centre = candidates[gains.argmax()]
        if gain < 0.15 and is_measured:
            break
    return Proposal(centre, covariance)

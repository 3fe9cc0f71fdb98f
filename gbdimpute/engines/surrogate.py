"""A cheap stand-in for a posterior over the SDs: a quadratic fitted to its log likelihood.

It only says where to look and which way a sample erred. The weights stay exact however poor it is.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.proposal import Proposal, normalised
from gbdimpute.models.priors import JointPrior

_CANDIDATES = 16  # drawn for each point that is kept
_FLOOR = 0.15  # of the proposal's density, kept wherever the stand-in sees nothing
_RIDGE = 0.1

Coordinates = Callable[[Floats, Floats], Floats]


def _shares(variances: Floats, typical: Floats) -> Floats:
    """Where the data fix the total far better than its parts, this straightens the ridge."""
    total = variances.sum(axis=1, keepdims=True)
    parts = np.sqrt(variances / total + 0.3 * typical / typical.sum())
    return np.column_stack([parts, np.log(total)])


def _logs(variances: Floats, typical: Floats) -> Floats:
    """For variances that the data tell apart, as those between and within countries."""
    return np.log(variances + 2 * typical)


@dataclass(frozen=True)
class Surrogate:
    """A proposal, and the posterior's density relative to it.

    Attributes:
        known: That ratio at the points it was fitted to, each as if it had been left out.
    """

    prior: JointPrior
    proposal: Proposal
    known: Floats
    log_likelihood: Callable[[Floats], Floats] | None = None

    @classmethod
    def fitted(
        cls, prior: JointPrior, start: Proposal, scores: Floats, log_weight: Floats, density: Floats
    ) -> Surrogate:
        """The best of a few for a posterior with these weights on points of this log density."""
        proposal, weight = start.fitted(scores, log_weight), normalised(log_weight)
        sds, log_prior = prior.at(scores)
        choices = [cls(prior, proposal, np.ones(len(scores)))]
        offset = log_prior - proposal.log_density(scores)
        target = np.log(weight + 1e-300) + density - log_prior
        if len(scores) > (scores.shape[1] + 2) * (scores.shape[1] + 3):
            for coordinates in (_shares, _logs):
                function, left_out = _quadratic(coordinates, sds**2, target, weight)
                choices.append(cls(prior, proposal, _capped(left_out + offset), function))
        # The mean square of the weights that each would give.
        shares = [np.exp(each.log_density(scores, each.known) - density) for each in choices]
        return choices[np.argmin([share.sum() * (weight**2 / share).sum() for share in shares])]

    def ratio(self, scores: Floats) -> Floats:
        if self.log_likelihood is None:
            return np.ones(len(scores))
        sds, log_prior = self.prior.at(scores)
        return _capped(self.log_likelihood(sds**2) + log_prior - self.proposal.log_density(scores))

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """About `count` points: draws of the proposal, thinned to the stand-in's density."""
        if self.log_likelihood is None:
            return self.proposal.sample(rng, count)
        candidates = rng.permutation(self.proposal.sample(rng, _CANDIDATES * count))
        chances = np.maximum(self.ratio(candidates), _FLOOR) / _CANDIDATES
        steps = np.floor(np.cumsum([rng.random(), *chances]))
        return candidates[np.diff(steps) > 0]

    def log_density(self, scores: Floats, ratio: Floats | None = None) -> Floats:
        """Of `sample`, for each unit of `count`."""
        ratio = self.ratio(scores) if ratio is None else ratio
        return self.proposal.log_density(scores) + np.log(np.maximum(ratio, _FLOOR))


def _capped(log_ratio: Floats) -> Floats:
    return np.exp(np.minimum(log_ratio, np.log(_CANDIDATES)))


def _quadratic(
    coordinates: Coordinates, variances: Floats, target: Floats, weight: Floats
) -> tuple[Callable[[Floats], Floats], Floats]:
    """A weighted least-squares fit as a function of the variances, and its left-out values."""
    typical = np.exp(weight @ np.log(variances)) * 2
    raw = coordinates(variances, typical)
    centre = weight @ raw
    scale = np.sqrt(weight @ (raw - centre) ** 2) + 1e-6

    def powers(variances: Floats) -> Floats:
        x = (coordinates(variances, typical) - centre) / scale
        return np.column_stack([np.ones(len(x)), x])

    x, level = powers(variances), weight @ target
    first, second = np.triu_indices(x.shape[1])
    design, emphasis = x[:, first] * x[:, second], np.sqrt(weight) / np.sqrt(weight).mean()
    weighted = design.T * emphasis
    hat = np.linalg.inv(weighted @ design + _RIDGE * np.eye(len(first))) @ weighted
    coefficients = hat @ (target - level)
    residual = (target - level - design @ coefficients) / (1 - np.vecdot(design, hat.T))
    form = np.zeros((x.shape[1],) * 2)
    form[first, second] = coefficients
    # A quadratic can soar where it has seen no point.
    highest = target[weight > 0.01 / len(weight)].max()

    def function(variances: Floats) -> Floats:
        x = powers(variances)
        return np.minimum(level + np.einsum("ij,ij->i", x @ form, x), highest)

    return function, np.minimum(target - residual, highest)

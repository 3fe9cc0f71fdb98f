"""Control variates: a pool's chance errors, measured on a surrogate and taken out of its weights.

Most of a bound's Monte Carlo error comes from a pool that holds a little too much or too little of
some SD's range. A surrogate's moments are cheap to find precisely, so the weights are calibrated to
reproduce them.
"""

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.surrogate import Surrogate

_CHEAP_POINTS = 24  # for each real one


class Controls:
    """For the points that `surrogate` was fitted to, drawn with this log density."""

    def __init__(
        self, surrogate: Surrogate, scores: Floats, density: Floats, weight: Floats
    ) -> None:
        self.surrogate = surrogate
        self.typical = weight @ self._sds(scores) ** 0.5
        share = surrogate.known * np.exp(surrogate.proposal.log_density(scores) - density)
        self.values = np.column_stack([np.ones(len(scores)), share[:, None] * self._basis(scores)])
        axes, sizes, rotation = np.linalg.svd(self.values, full_matrices=False)
        kept = sizes > 1e-6 * sizes[0]
        self.axes, self.inverse = axes[:, kept], rotation[kept] / sizes[kept, None]

    def _sds(self, scores: Floats) -> Floats:
        prior = self.surrogate.prior
        return prior.at(scores)[0][:, prior.free]

    def _basis(self, scores: Floats) -> Floats:
        sds = self._sds(scores)
        bounded = sds / (sds + 4 * self.typical**2)
        return np.column_stack([np.ones(len(sds)), bounded, bounded**2])

    def variance(self, influence: Floats) -> Floats:
        """Of calibrated estimates, from each point's influence on them (estimates x points)."""
        explained = influence @ self.axes
        leverage = np.minimum(np.vecdot(self.axes, self.axes), 0.9)
        residual = (influence - explained @ self.axes.T) / (1 - leverage)
        # The cheap points follow the proposal alone, and count for about half as much.
        return np.vecdot(residual, residual) + 2 * np.vecdot(explained, explained) / _CHEAP_POINTS

    def factors(self, rng: np.random.Generator) -> Floats:
        """By which to multiply the points' weights."""
        cheap = self.surrogate.proposal.sample(rng, _CHEAP_POINTS * len(self.values))
        moments = self.surrogate.ratio(cheap) @ self._basis(cheap) / len(cheap)
        miss = np.append(len(self.values), moments) - self.values.sum(axis=0)
        return np.maximum(1 + self.axes @ (self.inverse @ miss), 0.05)

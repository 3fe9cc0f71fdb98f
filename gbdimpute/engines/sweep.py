"""A model's posterior at many SDs, with its counts and zeros approximated afresh at each."""

from collections.abc import Callable

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.search import Search
from gbdimpute.engines.sites import Sites

# Summed squares of the sites' errors, in posterior SDs. The corrected likelihood is second order in
# them, but the lower bounds in a cluster of zeros feel them.
_TOLERANCE = 0.03
_TOLERATED = 10  # times that, once the updates have run out
_MOST_UPDATES = 12
_PILOT = 32  # points that settle unaided, to teach the rest

# From the posteriors at a stack of SDs, and each row's correction to their log likelihood, to
# arrays with one entry for each point.
Reading = Callable[[Conditional, Floats], tuple[Floats, ...]]


class Sweep:
    """It learns how the cavities follow the SDs, so that later points start all but settled."""

    def __init__(self, search: Search, layout: Layout) -> None:
        self.search, self.layout = search, layout
        self._lessons: list[tuple[Floats, ...]] = []

    @np.errstate(all="ignore")
    def read(self, reading: Reading, sds: Floats) -> tuple[Floats, ...]:
        """A reading at each point. It meets NaN if the algebra breaks or sites do not settle."""
        if len(self.search.sites.free) and not self._lessons and len(sds) > _PILOT:
            parts = self.read(reading, sds[:_PILOT]), self.read(reading, sds[_PILOT:])
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        sites = self._guess(sds)
        pending, results = np.arange(len(sds)), []
        for update in range(1, _MOST_UPDATES + 1):
            again = []
            for chunk in self.layout.chunks(len(pending)):
                points = pending[chunk]
                present = sites.take(points)
                fit = present.condition(self.layout, sds[points])
                # Zeros in one region can overshoot together, so late steps are shorter.
                better, correction, error = self._update(present, fit, 0.85 if update < 5 else 0.5)
                sites.value[points], sites.variance[points] = better.value, better.variance
                is_done = (error < 1) | (update == _MOST_UPDATES)
                # Far from settled, the corrected likelihood can be wrong by any amount.
                correction[~(error < _TOLERATED)] = np.nan
                if is_done.any():
                    results.append([part[is_done] for part in (points, *reading(fit, correction))])
                again.append(points[~is_done])
            if not len(pending := np.concatenate(again)):
                break
        points, *found = map(np.concatenate, zip(*results, strict=True))
        return tuple(part[points.argsort()] for part in found)

    def _update(self, sites: Sites, fit: Conditional, step: float) -> tuple[Sites, Floats, Floats]:
        """Better sites, corrections to the log likelihood, and the error over its tolerance."""
        if not len(sites.free):
            return sites, np.zeros(sites.value.shape), np.zeros(len(sites.value))
        mean, variance = sites.cavities(fit)
        better, correction, changes = sites.refined(mean, variance, step)
        height = fit.log_likelihood + correction.sum(axis=1)
        error = np.vecdot(changes, changes) / (_TOLERANCE * max(1, len(sites.observations) / 200))
        is_settled = (error < 1) & np.isfinite(height)
        lesson = fit.sds, np.column_stack([mean, np.log(variance)]), height
        self._lessons.append(tuple(part[is_settled] for part in lesson))
        return better, correction, error

    def _guess(self, sds: Floats) -> Sites:
        """The mode's sites, updated once from cavities regressed on the SDs."""
        sites = self.search.sites.repeated(len(sds))
        if not any(len(height) for *_, height in self._lessons):
            return sites
        seen, cavities, height = map(np.concatenate, zip(*self._lessons, strict=True))
        design = self._design(seen)
        weighted = design.T / (1 + np.maximum(np.median(height) - height, 0) ** 2)
        normal = weighted @ design + 1e-3 * np.eye(len(weighted))
        guess = self._design(sds) @ np.linalg.solve(normal, weighted @ cavities)
        mean, log_variance = np.hsplit(guess.clip(cavities.min(axis=0), cavities.max(axis=0)), 2)
        return sites.refined(mean, np.exp(log_variance))[0]

    def _design(self, sds: Floats) -> Floats:
        total = np.vecdot(sds, sds)[:, None]
        size, shares = np.log(total / (self.search.sds @ self.search.sds)), sds**2 / total
        return np.column_stack([size ** np.arange(3), shares, np.sqrt(shares), shares * size])

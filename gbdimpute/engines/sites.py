"""Counts and censored rows as normal pseudo-observations, by expectation propagation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.layout import Layout
from gbdimpute.errors import FitError
from gbdimpute.models.likelihood import Kind, Observations

# A count this precise is normal on the link scale to within 0.02 of its own small SD.
NORMAL_COUNT = 2000
_WEAKEST, _STRONGEST = 1e4, 1e-6  # variances of a pseudo-observation
_STEPS = np.linspace(-2.3, 2.3, 35)
_NODES, _LOG_WEIGHTS = 2 * np.sinh(_STEPS), np.log(np.cosh(_STEPS))


@dataclass(frozen=True)
class Sites:
    """Every row as a normal `value` with a `variance`; `free` rows are approximations."""

    observations: Observations
    value: Floats
    variance: Floats
    free: Ints

    @classmethod
    def start(cls, observations: Observations) -> Sites:
        kind, information = observations.kind, observations.count_information
        variance = np.select(
            [kind == Kind.MEASURED, kind == Kind.COUNT], [observations.variance, 1 / information], 1
        )
        free = (kind != Kind.MEASURED) & (information < NORMAL_COUNT)
        return cls(observations, observations.working, variance, np.flatnonzero(free))

    def without(self, rows: Mask) -> Sites:
        """These rows silenced: their values are gone and their variance is vast."""
        value, variance = np.where(rows, 0, self.value), np.where(rows, 1e9, self.variance)
        return Sites(self.observations, value, variance, self.free[~rows[self.free]])

    def condition(self, layout: Layout, sds: Floats, features: Ints | None = None) -> Conditional:
        return Conditional(layout, sds, self.value, self.variance, features)

    def refined(self, fit: Conditional, step: float = 1.0) -> tuple[Sites, Floats, Floats]:
        """One update of all free rows.

        Also returns what each row's true likelihood adds to `fit`'s normal log likelihood, and
        the change that each free row's true likelihood asks for, in posterior SDs.
        """
        mean, variance = (moment[self.free] for moment in fit.cavities())
        value, noise = self.value[self.free], self.variance[self.free]
        gain = variance / (variance + noise)
        centre, spread = mean + gain * (value - mean), np.sqrt(gain * noise)
        log_mass, true_mean, true_variance = _tilted(
            self.observations.take(self.free), mean, variance, centre, spread
        )
        correction = np.zeros(len(self.value))
        normal = -0.5 * (np.log(variance + noise) + (value - mean) ** 2 / (variance + noise))
        correction[self.free] = log_mass - normal

        wanted = np.clip(1 / true_variance - 1 / variance, 1 / _WEAKEST, 1 / _STRONGEST)
        pull = wanted * mean + (true_mean - mean) * (wanted + 1 / variance)
        precision = step * wanted + (1 - step) / noise
        values, variances = self.value.copy(), self.variance.copy()
        values[self.free] = (step * pull + (1 - step) * value / noise) / precision
        variances[self.free] = 1 / precision
        change = np.maximum(np.abs(true_mean - centre), np.abs(np.sqrt(true_variance) - spread))
        sites = Sites(self.observations, values, variances, self.free)
        return sites, correction, change / (spread + 0.02)

    def settled(
        self, layout: Layout, sds: Floats, features: Ints | None = None, tolerance: float = 0.01
    ) -> Sites:
        """Iterate until no row's posterior moves by `tolerance` of its SD."""
        sites, step, last = self, 1.0, np.inf
        for _ in range(100 if len(self.free) else 0):
            sites, _, changes = sites.refined(sites.condition(layout, sds, features), step)
            if (change := changes.max()) < tolerance:
                return sites
            # Zeros in one region all move at once and can overshoot together.
            step, last = (max(0.7 * step, 0.2) if change > 0.8 * last else step), change
        if len(self.free):
            raise FitError("The approximation of counts and zeros did not settle.")
        return sites


def _tilted(
    rows: Observations, mean: Floats, variance: Floats, centre: Floats, spread: Floats
) -> tuple[Floats, Floats, Floats]:
    """The log mass, mean and variance of Normal(mean, variance) times each row's likelihood."""
    log_mass, first, second = np.empty((3, len(rows)))
    counts = rows.kind == Kind.COUNT
    if counts.any():
        x = centre[counts, None] + spread[counts, None] * _NODES
        log_density = rows.take(counts).log_likelihood(x) + _LOG_WEIGHTS
        log_density -= (x - mean[counts, None]) ** 2 / (2 * variance[counts, None])
        peak = log_density.max(axis=1)
        density = np.exp(log_density - peak[:, None])
        mass = density.sum(axis=1)
        offset = density @ _NODES / mass
        log_mass[counts] = peak + np.log(mass * spread[counts] / np.sqrt(variance[counts]))
        first[counts] = centre[counts] + spread[counts] * offset
        # The floor keeps nodes that missed the peak from collapsing onto one point.
        width = np.maximum(density @ _NODES**2 / mass - offset**2, 0.02)
        second[counts] = spread[counts] ** 2 * width
    if not counts.all():
        cut = ~counts
        side, sd = np.where(rows.kind[cut] == Kind.BELOW, 1, -1), np.sqrt(variance[cut])
        z = np.maximum(side * (rows.value[cut] - mean[cut]) / sd, -100)
        log_mass[cut] = log_ndtr(z)
        hazard = np.exp(-0.5 * z**2 - log_mass[cut]) / np.sqrt(2 * np.pi)
        first[cut] = mean[cut] - side * sd * hazard
        second[cut] = variance[cut] * np.maximum(1 - hazard * (hazard + z), 1e-6)
    return log_mass, first, second

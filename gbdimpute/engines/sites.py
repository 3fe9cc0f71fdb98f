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
_NODES = 2 * np.sinh(_STEPS)
_POWERS = _NODES[:, None] ** np.arange(3)
_EXPONENT = np.array([np.log(np.cosh(_STEPS)), _NODES, _NODES**2])


@dataclass(frozen=True)
class Sites:
    """Every row as a normal `value` with a `variance`; `free` rows are approximations.

    Rows run along the last axis. Leading axes, if any, match a stack of SDs.
    """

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

    def repeated(self, count: int) -> Sites:
        value, variance = (np.tile(each, (count, 1)) for each in (self.value, self.variance))
        return Sites(self.observations, value, variance, self.free)

    def take(self, points: Mask | Ints) -> Sites:
        return Sites(self.observations, self.value[points], self.variance[points], self.free)

    def condition(self, layout: Layout, sds: Floats, features: Ints | None = None) -> Conditional:
        return Conditional(layout, sds, self.value, self.variance, features)

    def cavities(self, fit: Conditional) -> tuple[Floats, Floats]:
        """The mean and variance of each free row's true value, given all other rows."""
        return fit.cavities[0][..., self.free], fit.cavities[1][..., self.free]

    def refined(
        self, mean: Floats, variance: Floats, step: float = 1.0
    ) -> tuple[Sites, Floats, Floats]:
        """One update of all free rows, from their cavities.

        Also returns what each row's true likelihood adds to the normal log likelihood, and
        the change that each free row's true likelihood asks for, in posterior SDs.
        """
        value, noise = self.value[..., self.free], self.variance[..., self.free]
        gain = variance / (variance + noise)
        centre, spread = mean + gain * (value - mean), np.sqrt(gain * noise)
        log_mass, true_mean, true_variance = _tilted(
            self.observations.take(self.free), mean, variance, centre, spread
        )
        correction = np.zeros(self.value.shape)
        normal = -0.5 * (np.log(variance + noise) + (value - mean) ** 2 / (variance + noise))
        correction[..., self.free] = log_mass - normal

        wanted = np.clip(1 / true_variance - 1 / variance, 1 / _WEAKEST, 1 / _STRONGEST)
        pull = wanted * mean + (true_mean - mean) * (wanted + 1 / variance)
        precision = step * wanted + (1 - step) / noise
        sites = Sites(self.observations, self.value.copy(), self.variance.copy(), self.free)
        sites.value[..., self.free] = (step * pull + (1 - step) * value / noise) / precision
        sites.variance[..., self.free] = 1 / precision
        change = np.maximum(np.abs(true_mean - centre), np.abs(np.sqrt(true_variance) - spread))
        return sites, correction, change / (spread + 0.02)

    def settled(
        self, layout: Layout, sds: Floats, features: Ints | None = None, tolerance: float = 0.01
    ) -> Sites:
        """Iterate until no row's posterior moves by `tolerance` of its SD."""
        sites, step, last = self, 1.0, np.inf
        for _ in range(100 if len(self.free) else 0):
            cavities = sites.cavities(sites.condition(layout, sds, features))
            sites, _, changes = sites.refined(*cavities, step)
            if (change := changes.max()) < tolerance:
                return sites
            # Zeros in one region all move at once and can overshoot together.
            step, last = (max(0.7 * step, 0.2) if change > 0.8 * last else step), change
        if len(self.free):
            raise FitError("The approximation of counts and zeros did not settle.")
        return sites


def _tilted(
    rows: Observations, mean: Floats, variance: Floats, centre: Floats, spread: Floats
) -> Floats:
    """The log mass, mean and variance of Normal(mean, variance) times each row's likelihood."""
    result = np.empty((3, *mean.shape))
    for rule, at in ((_counted, rows.kind == Kind.COUNT), (_censored, rows.kind != Kind.COUNT)):
        if at.any():
            moments = (each[..., at] for each in (mean, variance, centre, spread))
            result[..., at] = rule(rows.take(at), *moments)
    return result


def _counted(
    rows: Observations, mean: Floats, variance: Floats, centre: Floats, spread: Floats
) -> tuple[Floats, Floats, Floats]:
    """By quadrature around the present approximation, Normal(centre, spread)."""
    x = spread[..., None] * _NODES
    x += centre[..., None]
    density = rows.log_likelihood(x)
    # The normal's exponent is a quadratic in the nodes, so one product gives it.
    slope, curvature = (centre - mean) * spread / variance, spread**2 / (2 * variance)
    density += np.stack([np.ones_like(slope), -slope, -curvature], axis=-1) @ _EXPONENT
    peak = density.max(axis=-1)
    density -= peak[..., None]
    # Underflow would be slow.
    np.exp(np.maximum(density, -50, out=density), out=density)
    mass, first, second = np.moveaxis(density @ _POWERS, -1, 0)
    peak -= (centre - mean) ** 2 / (2 * variance)
    # The floor keeps nodes that missed the peak from collapsing onto one point.
    width = np.maximum(second / mass - (first / mass) ** 2, 0.02)
    log_mass = peak + np.log(mass * spread / np.sqrt(variance))
    return log_mass, centre + spread * first / mass, spread**2 * width


def _censored(
    rows: Observations, mean: Floats, variance: Floats, *_: Floats
) -> tuple[Floats, Floats, Floats]:
    side, sd = np.where(rows.kind == Kind.BELOW, 1, -1), np.sqrt(variance)
    z = np.maximum(side * (rows.value - mean) / sd, -100)
    log_mass = log_ndtr(z)
    hazard = np.exp(-0.5 * z**2 - log_mass) / np.sqrt(2 * np.pi)
    shrinkage = np.maximum(1 - hazard * (hazard + z), 1e-6)
    return log_mass, mean - side * sd * hazard, variance * shrinkage

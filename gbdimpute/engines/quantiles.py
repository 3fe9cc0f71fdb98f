"""Distributions held as quantile functions: the one currency of every method's predictions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.models.likelihood import Z95

# Normal scores out to 3.9, with nodes exactly at the median and at the 95% bounds.
SCORES = Z95 * np.arange(-16, 17) / 8
LOWER, MEDIAN, UPPER = 8, 16, 24
_FAR = 40.0


@dataclass(frozen=True)
class Quantiles:
    """Targets x `SCORES` on the link scale, linear in the normal score between and beyond them."""

    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, targets: Mask | Ints) -> Quantiles:
        return Quantiles(self.values[targets])

    @property
    def median(self) -> Floats:
        return self.values[:, MEDIAN]

    @property
    def lower(self) -> Floats:
        return self.values[:, LOWER]

    @property
    def upper(self) -> Floats:
        return self.values[:, UPPER]

    @property
    def sd(self) -> Floats:
        """The SD of a normal with the same 95% interval; it exists however heavy the tails."""
        return (self.upper - self.lower) / (2 * Z95)

    def at(self, scores: Floats) -> Floats:
        """The values at normal scores: a vector for all targets, or targets x points."""
        position = (scores - SCORES[0]) / (SCORES[1] - SCORES[0])
        left = np.clip(position.astype(int), 0, len(SCORES) - 2)
        targets = np.arange(len(self))[:, None]
        low, high = self.values[targets, left], self.values[targets, left + 1]
        return low + (position - left) * (high - low)

    def score(self, values: Floats) -> Floats:
        """The normal scores of values (targets x points): `ndtr` of them is the CDF."""
        ends = self.at(np.array([-_FAR, _FAR]))
        nodes = np.column_stack([ends[:, 0], self.values, ends[:, 1]])
        scores = np.concatenate([[-_FAR], SCORES, [_FAR]])
        found = [np.interp(x, row, scores) for x, row in zip(values, nodes, strict=True)]
        return np.array(found).reshape(values.shape)

    def widened(self, factor: Floats | float) -> Quantiles:
        centre = self.median[:, None]
        return Quantiles(centre + np.reshape(factor, (-1, 1)) * (self.values - centre))

    def replacing(self, targets: Mask | Ints, other: Quantiles) -> Quantiles:
        values = self.values.copy()
        values[targets] = other.values
        return Quantiles(values)

    def arranged_like(self, draws: Floats) -> Floats:
        """Draws (draws x targets) with these margins and the given draws' ranks."""
        even = self.at(ndtri((np.arange(len(draws)) + 0.5) / len(draws)))
        result = np.empty_like(even)
        np.put_along_axis(result, np.argsort(np.ascontiguousarray(draws.T), axis=1), even, axis=1)
        return result.T

    @classmethod
    def of_draws(cls, draws: Floats) -> Quantiles:
        return cls(np.quantile(draws, ndtr(SCORES), axis=0).T)

    @classmethod
    def of_cdf(cls, points: Floats, cdf: Floats) -> Quantiles:
        """From the CDF at ascending points, both targets x points."""
        scores = ndtri(np.clip(cdf, 1e-14, 1 - 1e-14))
        values = [np.interp(SCORES, z, x) for z, x in zip(scores, points, strict=True)]
        return cls(np.array(values).reshape(len(points), len(SCORES)))

    @classmethod
    def of_mixture(cls, weight: Floats, mean: Floats, variance: Floats) -> Quantiles:
        """Of normal mixtures, from their CDF. Arguments broadcast to targets x components."""
        arrays = np.broadcast_arrays(weight, mean, np.maximum(variance, 1e-18))
        step = max(1, 200_000 // max(arrays[0].shape[1], 1000))
        blocks = [
            _invert(*merged(*(array[start : start + step] for array in arrays)))
            for start in range(0, len(arrays[0]), step)
        ]
        return cls(np.concatenate(blocks) if blocks else np.empty((0, len(SCORES))))


def merged(weight: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
    """Merge components of like centre and spread, keeping their first two moments."""
    spreads, centres = 20, 6
    weight = np.broadcast_to(weight / weight.sum(axis=1, keepdims=True), mean.shape)

    def bins(x: Floats, count: int, reach: float) -> Ints:
        x = x - (weight * x).sum(axis=1, keepdims=True)
        sd = np.sqrt((weight * x**2).sum(axis=1, keepdims=True)) + 1e-12
        return np.clip((x / (sd * reach) + 1) * (count / 2), 0, count - 1).astype(int)

    if weight.shape[1] <= spreads * centres:
        return weight, mean, np.sqrt(variance)
    centre = (weight * mean).sum(axis=1, keepdims=True)
    offset = mean - centre
    index = bins(np.log(variance), spreads, 4.5) * centres + bins(mean, centres, 2.5)
    index += spreads * centres * np.arange(len(weight))[:, None]
    total, first, second = (
        np.bincount(index.ravel(), x.ravel(), len(weight) * spreads * centres).reshape(
            len(weight), -1
        )
        for x in (weight, weight * offset, weight * (variance + offset**2))
    )
    first, second = first / (total + 1e-300), second / (total + 1e-300)
    return total, centre + first, np.sqrt(np.maximum(second - first**2, 1e-18))


def _invert(weight: Floats, mean: Floats, sd: Floats) -> Floats:
    """Quantiles by repeated inverse interpolation: a mixture's probit CDF is nearly a line."""
    centre = (weight * mean).sum(axis=1, keepdims=True)
    spread = (weight * (np.abs(mean - centre) + sd)).sum(axis=1, keepdims=True)
    present = weight > 1e-12
    ends = np.column_stack(
        [
            np.where(present, mean - 4.5 * sd, np.inf).min(axis=1),
            np.where(present, mean + 4.5 * sd, -np.inf).max(axis=1),
        ]
    )

    def cdf(x: Floats, rows: Ints) -> Floats:
        each = ndtr((x[:, :, None] - mean[rows, None]) / sd[rows, None])
        return (each @ weight[rows, :, None])[..., 0]

    rows = np.arange(len(weight))
    result = centre + spread * SCORES
    points, levels = ends, cdf(ends, rows)
    for _ in range(12):
        found = cdf(result[rows], rows)
        points = np.sort(np.column_stack([points, result[rows]]), axis=1)
        levels = np.sort(np.column_stack([levels, found]), axis=1)
        result[rows] = Quantiles.of_cdf(points, levels).values
        # The step just taken shrinks an error of this size at least tenfold.
        is_off = (np.abs(ndtri(found) - SCORES) > 0.003 * (1 + SCORES**2)).any(axis=1)
        if not is_off.any():
            break
        rows, points, levels = rows[is_off], points[is_off], levels[is_off]
    return result

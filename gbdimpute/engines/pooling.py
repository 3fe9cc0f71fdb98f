"""Rows pooled into one measurement per cell, with the study terms integrated out."""

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.layout import Layout, invert, sum_by

EXACT_VARIANCE = 1e-12


class Pooling:
    """The rows' noise at given SDs. Each study is a rank-one update, so cost is linear in rows.

    Attributes:
        noise: Units x slots x slots, the covariance of the pooled measurements. It is the
            identity on slots that no row reaches.
        log_determinant: By unit, that of the rows' noise less that of `noise`.
    """

    def __init__(self, layout: Layout, sds: Floats, variance: Floats) -> None:
        self.layout = layout
        units, slots = layout.seen.shape
        self.row_variance = variance + (sds[layout.row_terms] ** 2).sum() + EXACT_VARIANCE
        self.weight = 1 / self.row_variance
        self.log_determinant = np.bincount(layout.row_block, np.log(self.row_variance))
        total = np.bincount(layout.row_slot, self.weight, units * slots).reshape(units, slots)
        total = total + ~layout.seen
        if layout.study_term is None:
            self.noise = np.eye(slots) / total[..., None]
            self.log_determinant += np.log(total).sum(axis=1)
            return
        self.study_sd = sds[layout.study_term]
        studies = len(layout.study_block)
        index = layout.study * slots + layout.row_slot % slots
        self.study_weight = np.bincount(index, self.weight, studies * slots).reshape(-1, slots)
        growth = 1 + self.study_sd**2 * self.study_weight.sum(axis=1)
        self.gain = self.study_sd**2 / growth
        shared = (self.gain[:, None] * self.study_weight)[:, :, None] * self.study_weight[:, None]
        first = np.searchsorted(layout.study_block, np.arange(units))
        self.noise, pooled = invert(
            np.eye(slots) * total[..., None] - np.add.reduceat(shared, first)
        )
        self.log_determinant += pooled + np.bincount(layout.study_block, np.log(growth))

    def solve(self, values: Floats) -> Floats:
        """The rows' noise precision times `values` (rows x columns)."""
        weighted = self.weight[:, None] * values
        if self.layout.study_term is None:
            return weighted
        study = self.layout.study
        effect = self.gain[:, None] * sum_by(study, weighted, len(self.gain))
        return weighted - self.weight[:, None] * effect[study]

    def pool(self, values: Floats) -> Floats:
        """Rows x columns to units x slots x columns."""
        seen = self.layout.seen
        totals = sum_by(self.layout.row_slot, self.solve(values), seen.size)
        return self.noise @ totals.reshape(*seen.shape, -1)

    def scatter(self, values: Floats, pooled: Floats) -> Floats:
        """By unit, the weighted sum of squares of the rows around their pooled measurements."""
        if len(values) == self.layout.seen.sum():
            return np.zeros(len(pooled))
        residual = values - pooled.ravel()[self.layout.row_slot]
        return np.bincount(self.layout.row_block, residual * self.solve(residual[:, None])[:, 0])

    def precision_given_others(self, covariance: Floats) -> Floats:
        """Each row's precision given all other rows, from the cells' posterior covariance."""
        layout = self.layout
        block, slot = np.divmod(layout.row_slot, layout.seen.shape[1])
        explained = covariance[block, slot, slot]
        if layout.study_term is not None:
            reach = self.gain[:, None] * self.study_weight
            cross = (covariance[layout.study_block] @ reach[..., None])[..., 0]
            by_study = self.gain + (cross * reach).sum(axis=1)
            explained = explained + by_study[layout.study] - 2 * cross[layout.study, slot]
        return self.weight - self.weight**2 * explained

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Rows x draws of the noise."""
        noise = np.sqrt(self.row_variance)[:, None] * rng.standard_normal((len(self.weight), count))
        if self.layout.study_term is not None:
            effects = self.study_sd * rng.standard_normal((len(self.gain), count))
            noise += effects[self.layout.study]
        return noise

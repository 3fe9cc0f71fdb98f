"""Rows pooled into one measurement per cell, with the study terms integrated out."""

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.algebra import diagonal, invert, sum_by
from gbdimpute.engines.layout import Layout, in_slots

EXACT_VARIANCE = 1e-12


class Pooling:
    """The rows' noise at given SDs. Each study is a rank-one update, so cost is linear in rows.

    Rows run along the last axis, and any leading axes are those of the SDs.

    Attributes:
        noise: Units x slots x slots, the covariance of the pooled measurements. It is the
            identity on slots that no row reaches.
        log_determinant: By unit, that of the rows' noise less that of `noise`.
    """

    def __init__(self, layout: Layout, sds: Floats, variance: Floats) -> None:
        self.layout = layout
        units, slots = layout.seen.shape
        own = (sds[..., layout.row_terms] ** 2).sum(axis=-1, keepdims=True)
        self.weight = 1 / (variance + own + EXACT_VARIANCE)
        total = self._by_slot(self.weight) + ~layout.seen
        self.log_determinant = -sum_by(layout.row_block, np.log(self.weight), units)
        if layout.study_term is None:
            self.noise = np.eye(slots) / total[..., None]
            self.log_determinant += np.log(total).sum(axis=-1)
            return
        between = sds[..., layout.study_term, None] ** 2
        studies = len(layout.study_block)
        index = layout.study * slots + layout.row_slot % slots
        weight = sum_by(index, self.weight, studies * slots).reshape(*own.shape[:-1], -1, slots)
        growth = 1 + between * weight.sum(axis=-1)
        self.gain = between / growth
        self.reach = self.gain[..., None] * weight
        first = np.searchsorted(layout.study_block, np.arange(units))
        precision = -np.add.reduceat(self.reach[..., None] * weight[..., None, :], first, axis=-3)
        diagonal(precision)[:] += total
        self.noise, pooled = invert(precision)
        self.log_determinant += pooled + sum_by(layout.study_block, np.log(growth), units)

    def _by_slot(self, values: Floats) -> Floats:
        seen = self.layout.seen
        return sum_by(self.layout.row_slot, values, seen.size).reshape(
            *values.shape[:-1], *seen.shape
        )

    def solve(self, values: Floats) -> Floats:
        """The precision of the rows' noise times `values`."""
        weighted = self.weight * values
        if self.layout.study_term is None:
            return weighted
        study = self.layout.study
        effect = self.gain * sum_by(study, weighted, self.gain.shape[-1])
        return weighted - self.weight * effect[..., study]

    def pool(self, values: Floats) -> Floats:
        """Rows to units x slots."""
        totals = self._by_slot(self.solve(values))
        if self.layout.study_term is None:
            return diagonal(self.noise) * totals
        return np.matvec(self.noise, totals)

    def scatter(self, values: Floats, pooled: Floats) -> Floats | float:
        """By unit, the weighted sum of squares of the rows around their pooled measurements."""
        layout = self.layout
        if len(layout.row_slot) == layout.seen.sum():
            return 0.0
        residual = values - in_slots(pooled, layout.row_slot)
        return sum_by(layout.row_block, residual * self.solve(residual), layout.observed)

    def precision_given_others(self, covariance: Floats) -> Floats:
        """Each row's precision given all other rows, from the cells' posterior covariance."""
        layout = self.layout
        block, slot, _ = layout.locate(layout.row_slot)
        explained = covariance[..., block, slot, slot]
        if layout.study_term is not None:
            cross = np.matvec(covariance[..., layout.study_block, :, :], self.reach)
            by_study = self.gain + np.vecdot(cross, self.reach)
            explained = explained + by_study[..., layout.study] - 2 * cross[..., layout.study, slot]
        return self.weight - self.weight**2 * explained

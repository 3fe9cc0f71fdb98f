"""The exact Gaussian posterior at given SDs, with every unit's held-out prediction.

Effects are integrated out from the finest up: studies (`Pooling`), then each unit's local terms,
which leaves one weighted mean per unit, then the terms between units, then the coefficients.
"""

from functools import cached_property

import numpy as np

from gbdimpute.arrays import Floats, Ints
from gbdimpute.engines.algebra import diagonal, invert, square_root, times, whiten
from gbdimpute.engines.layout import Layout, in_slots
from gbdimpute.engines.pooling import Pooling


class Conditional:
    """Given the SDs, and each row as a normal `value` with a known `variance`.

    `sds` may be a stack of points, whose axes then lead every result. Arrays called columns hold
    the features and, last, the outcome, so that one pass serves all.
    """

    def __init__(
        self,
        layout: Layout,
        sds: Floats,
        value: Floats,
        variance: Floats,
        features: Ints | None = None,
    ) -> None:
        self.layout, self.sds, self.value, self.variance = layout, sds, value, variance
        self.features = layout.features_of(layout.model.active) if features is None else features
        self._chosen = np.append(self.features, -1)
        n = layout.observed

        self.pooling = Pooling(layout, sds, variance)
        pooled = self.pooling.pool(value)
        self.columns = np.empty((*pooled.shape, layout.features.shape[-1] + 1))
        self.columns[..., :-1], self.columns[..., -1] = layout.features[:n], pooled

        self.local = self._weighted(layout.local, layout.local_kernels)
        seen = layout.seen[:, :, None] & layout.seen[:, None, :]
        inverse, log_determinant = invert(self.local[..., :n, :, :] * seen + self.pooling.noise)
        self.precision = inverse * seen
        weight = self.precision.sum(axis=-2, keepdims=True)
        self.unit_weight = weight.sum(axis=(-2, -1))
        self.shares = weight / self.unit_weight[..., None, None]
        self.unit_means, self.within = self._split(self.columns)
        self.unit_deviance = (
            self.pooling.log_determinant
            + self.pooling.scatter(value, pooled)
            + log_determinant
            + np.log(self.unit_weight)
        )

        covariance = self._weighted(layout.between, layout.inner_kernels)
        diagonal(covariance)[:] += 1 / self.unit_weight
        self.whitener, log_determinant = whiten(covariance)
        whitened = self.whitener @ self.unit_means
        self.gram = whitened.mT @ whitened
        if layout.seen.shape[1] > 1:
            self.gram += _flat(self.columns).mT @ _flat(self.within)
        self.deviance = self.unit_deviance.sum(axis=-1) + log_determinant
        self.prior_precision = layout.prior_precision(sds)

        self.coefficients, self.coefficient_root, deviance = _regress(
            self.gram[..., self._chosen[:, None], self._chosen],
            self.prior_precision[..., self.features],
            layout.prior_mean[self.features],
        )
        self.log_likelihood = -0.5 * (self.deviance + deviance)

    def _weighted(self, terms: list[int], kernels: Floats) -> Floats:
        return np.tensordot(self.sds[..., terms] ** 2, kernels, 1)

    def _solve_between(self, unit_means: Floats) -> Floats:
        return self.whitener.mT @ (self.whitener @ unit_means)

    @cached_property
    def _cross(self) -> Floats:
        """The covariance of the units without data and those with."""
        return self._weighted(self.layout.between, self.layout.cross_kernels)

    def _split(self, columns: Floats) -> tuple[Floats, Floats]:
        """Each unit's weighted mean, and the precision times the columns' departures from it."""
        if columns.shape[-2] == 1:
            return columns[..., 0, :], np.zeros(columns.shape)
        means = self.shares @ columns
        return means[..., 0, :], self.precision @ (columns - means)

    def _pull(self, means: Floats, within: Floats) -> tuple[Floats, Floats]:
        """Were these columns the data: each unit's between effect, and each cell's pull."""
        solved = self._solve_between(means)
        effect = [means - solved / self.unit_weight[..., None], self._cross @ solved]
        return np.concatenate(effect, axis=-2), within + self.shares.mT * solved[..., None, :]

    @cached_property
    def _pulled(self) -> tuple[Floats, Floats]:
        if len(self._chosen) == self.columns.shape[-1]:
            return self._pull(self.unit_means, self.within)
        return self._pull(self.unit_means[..., self._chosen], self.within[..., self._chosen])

    def _smooth(self, effect: Floats, pulls: Floats, width: int) -> Floats:
        """The local and between terms' posterior mean in each unit's first `width` slots."""
        n, result = self.layout.observed, np.repeat(effect[..., None, :], width, axis=-2)
        result[..., :n, :, :] += times(self.local[..., :n, :width, :], pulls)
        return result

    def _moments(self, width: int) -> tuple[Floats, Floats]:
        """In those slots, the posterior mean and its slope on the coefficients."""
        smooth = self._smooth(*self._pulled, width)
        slope = self.layout.features[:, :width, self.features] - smooth[..., :-1]
        return smooth[..., -1] + _along(slope, self.coefficients[..., None])[..., 0], slope

    @cached_property
    def _unit_precision(self) -> Floats:
        """Of each unit's mean given the others' and the coefficients."""
        return np.einsum("...ij,...ij->...j", self.whitener, self.whitener)

    def _covariance(self, slope: Floats) -> Floats:
        """The posterior covariance within each unit, among the slots that `slope` covers."""
        layout, n, width = self.layout, self.layout.observed, slope.shape[-2]
        between = self._weighted(layout.between, diagonal(layout.between_kernels))
        between[..., :n] = (1 - self._unit_precision / self.unit_weight) / self.unit_weight
        cross = self._cross @ self.whitener.mT
        between[..., n:] -= _squared(cross)
        own, local = self.local[..., :width, :width], self.local[..., :n, :width, :]
        gain, reach = times(local, self.precision), np.ones(slope.shape[:-1])
        reach[..., :n, :] -= gain.sum(axis=-1)
        result = own + (between[..., None] * reach)[..., :, None] * reach[..., None, :]
        result[..., :n, :, :] -= times(gain, local.mT)
        if not layout.model.own_variance:
            result[..., n:, :, :] -= own[..., n:, :, :]
        spread = _along(slope, self.coefficient_root)
        return result + times(spread, spread.mT)

    def at(self, slots: Ints) -> tuple[Floats, Floats]:
        """The posterior mean and variance in these slots."""
        block, slot, width = self.layout.locate(slots)
        mean, slope = self._moments(width)
        return mean[..., block, slot], self._covariance(slope)[..., block, slot, slot]

    @cached_property
    def cavities(self) -> tuple[Floats, Floats]:
        """The mean and variance of each row's true value, given all other rows."""
        layout, slots = self.layout, self.layout.row_slot
        if layout.model.study_terms:
            mean, slope = self._moments(layout.seen.shape[1])
            pull = self.pooling.solve(self.value - in_slots(mean, slots))
            precision = self.pooling.precision_given_others(self._covariance(slope))
        else:
            # Rows are cells, and this form loses no digits however precise they are.
            slope, outcome = self._pulled[1][..., :-1], self._pulled[1][..., -1]
            shares = self.shares[..., 0, :]
            shared = (self.unit_weight - self._unit_precision)[..., None] * shares**2
            shared += _squared(_along(slope, self.coefficient_root))
            pull = in_slots(outcome - _along(slope, self.coefficients[..., None])[..., 0], slots)
            precision = in_slots(diagonal(self.precision) - shared, slots)
        precision = np.maximum(precision, 1e-12)
        return self.value - pull / precision, np.maximum(1 / precision - self.variance, 1e-8)

    def held_out(self, features: Ints) -> tuple[Floats, Floats, Floats]:
        """Leave out each unit in turn, with its own row of `features` (padded with -1).

        Returns each fold's log likelihood, and the mean and variance of each row's cell.
        """
        layout, n = self.layout, self.layout.observed
        precision, solved = self._unit_precision, self._solve_between(self.unit_means)
        surprise = solved / precision[..., None]
        chosen = np.column_stack([features, np.full(n, -1)])
        is_real = np.column_stack([features >= 0, np.ones(n, bool)])
        uses_all = is_real.all() and chosen.shape[1] == self.columns.shape[-1]

        def gather(columns: Floats) -> Floats:
            if uses_all:
                return columns
            index = np.expand_dims(chosen[:, None], tuple(range(columns.ndim - 3)))
            return np.take_along_axis(columns, index, axis=-1) * is_real[:, None]

        # A unit's own columns less their prediction, and the precision of that times it.
        slope = gather(self.columns - (self.unit_means - surprise)[..., None, :])
        pull = gather(self.within + self.shares.mT * solved[..., None, :])
        gram = self.gram[..., None, :, :]
        if not uses_all:
            gram = self.gram[..., chosen[:, :, None], chosen[:, None, :]]
            gram *= is_real[:, :, None] & is_real[:, None, :]
        coefficients, root, deviance = _regress(
            gram - times(slope.mT, pull),
            np.where(features >= 0, self.prior_precision[..., features], 1.0),
            np.where(features >= 0, layout.prior_mean[features], 0.0),
        )
        deviance += self.deviance[..., None] - self.unit_deviance + np.log(precision)

        slope = slope[..., :-1]
        mean = (self.unit_means - surprise)[..., -1:] + times(slope, coefficients[..., None])[
            ..., 0
        ]
        variance = (1 / precision - 1 / self.unit_weight)[..., None]
        variance = variance + _squared(times(slope, root))
        if layout.model.own_variance:
            variance += diagonal(self.local)[..., :n, :]
        return -0.5 * deviance, in_slots(mean, layout.row_slot), in_slots(variance, layout.row_slot)

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Joint draws of the targets and of the coefficients, by correcting draws of the prior."""
        layout, n = self.layout, self.layout.observed

        def draw(root: Floats) -> Floats:
            return times(root, rng.standard_normal((*root.shape[:-1], count)))

        prior = draw(square_root(self.local))
        if not layout.model.own_variance:
            prior[..., n:, :, :] = 0
        between = square_root(self._weighted(layout.between, layout.between_kernels))
        prior += draw(between)[..., None, :]
        measured = prior[..., :n, :, :] + draw(square_root(self.pooling.noise))
        block, slot, width = layout.locate(layout.target_slot)
        shift, (mean, slope) = draw(self.coefficient_root), self._moments(width)
        draws = mean[..., None] + _along(slope, shift) + prior[..., :width, :]
        draws -= self._smooth(*self._pull(*self._split(measured)), width)
        return draws[..., block, slot, :].mT, (self.coefficients[..., None] + shift).mT

    def respond(self, values: Floats) -> Floats:
        """At one point, how the targets move with the rows: one column for each of `values`."""
        block, slot, width = self.layout.locate(self.layout.target_slot)
        slope, pooled = self._moments(width)[1], np.moveaxis(self.pooling.pool(values.T), 0, -1)
        pull = _flat(self._pulled[1][..., :-1]).T @ _flat(pooled)
        response = self._smooth(*self._pull(*self._split(pooled)), width)
        root = self.coefficient_root
        return (response + slope @ (root @ (root.T @ pull)))[block, slot]

    def parts(self) -> tuple[Floats, Floats]:
        """At one point, the targets' posterior mean by term and by column of the design."""
        layout, n = self.layout, self.layout.observed
        units, slots = layout.cells.shape
        effects = layout.features[..., self.features] * self.coefficients
        pull = self._pulled[1] @ np.append(-self.coefficients, 1)
        terms = np.zeros((units, slots, len(layout.model.terms)))
        for k, kernel in zip(layout.between, layout.between_kernels, strict=True):
            terms[..., k] = self.sds[k] ** 2 * kernel[:, :n] @ pull.sum(axis=1, keepdims=True)
        for k, kernel in zip(layout.local, layout.local_kernels, strict=True):
            terms[:n, :, k] = self.sds[k] ** 2 * np.matvec(kernel[:n], pull)
        fixed = len(self.features) - len(layout.feature_term)
        for k in np.unique(layout.feature_term):
            terms[..., k] = effects[..., fixed:][..., layout.feature_term == k].sum(axis=2)
        targets = layout.locate(layout.target_slot)[:2]
        return terms[targets], effects[targets][:, :fixed]


def _regress(gram: Floats, precision: Floats, mean: Floats) -> tuple[Floats, Floats, Floats]:
    """Stacked normal regressions: the coefficients, a root of their covariance, the deviance."""
    total = gram[..., :-1, :-1].copy()
    diagonal(total)[:] += precision
    whitener, log_determinant = whiten(total)
    pull = gram[..., :-1, -1] + precision * mean
    coefficients = times(whitener.mT, times(whitener, pull[..., None]))[..., 0]
    prior = precision * mean**2 - np.log(precision)
    deviance = gram[..., -1, -1] + log_determinant + (prior - pull * coefficients).sum(axis=-1)
    return coefficients, whitener.mT, deviance


def _flat(columns: Floats) -> Floats:
    """Units x slots x columns as one matrix."""
    return columns.reshape(*columns.shape[:-3], -1, columns.shape[-1])


def _along(columns: Floats, matrix: Floats) -> Floats:
    """Every slot's columns times one matrix."""
    return times(_flat(columns), matrix).reshape(*columns.shape[:-1], -1)


def _squared(vectors: Floats) -> Floats:
    return np.einsum("...i,...i", vectors, vectors)

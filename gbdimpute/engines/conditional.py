"""The exact Gaussian posterior at given SDs, with every unit's held-out prediction.

Effects are integrated out from the finest up: studies (`Pooling`), then each unit's local terms,
which leaves one weighted mean per unit, then the terms between units, then the coefficients.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from gbdimpute.arrays import Floats, Ints
from gbdimpute.engines.layout import Layout, invert
from gbdimpute.engines.pooling import Pooling


class Conditional:
    """Given the SDs, and each row as a normal `value` with a known `variance`.

    Arrays called columns hold the features and, last, the outcome, so that one pass serves all.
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
        units, slots = layout.cells.shape
        n = layout.observed

        self.pooling = Pooling(layout, sds, variance)
        pooled = self.pooling.pool(value[:, None])
        self.columns = np.concatenate([layout.features[:n], pooled], axis=-1)

        self.local = (sds[layout.local] ** 2 @ layout.local_kernels).reshape(units, slots, slots)
        seen = layout.seen[:, :, None] & layout.seen[:, None, :]
        inverse, log_determinant = invert(self.local[:n] * seen + self.pooling.noise)
        self.precision = inverse * seen
        self.unit_weight = self.precision.sum(axis=(1, 2))
        self.shares = self.precision.sum(axis=1, keepdims=True) / self.unit_weight[:, None, None]
        self.unit_means = (self.shares @ self.columns)[:, 0]
        self.unit_deviance = (
            self.pooling.log_determinant
            + self.pooling.scatter(value, pooled)
            + log_determinant
            + np.log(self.unit_weight)
        )

        self.between = (sds[layout.between] ** 2 @ layout.between_kernels).reshape(units, units)
        covariance = self.between[:n, :n].copy()
        covariance.flat[:: n + 1] += 1 / self.unit_weight
        self.root = _cholesky(covariance.T)
        whitened = lapack.dtrtrs(self.root, self.unit_means, lower=1)[0]
        self.gram = whitened.T @ whitened
        if slots > 1:
            self.within = self.columns - self.unit_means[:, None]
            self.weighted = self.precision @ self.within
            self.gram += self.within.reshape(n * slots, -1).T @ self.weighted.reshape(n * slots, -1)
        self.deviance = self.unit_deviance.sum() + 2 * np.log(self.root.diagonal()).sum()
        self.prior_precision = layout.prior_precision(sds)

        chosen = np.append(self.features, -1)
        coefficients, covariance, deviance = _regress(
            self.gram[chosen[:, None], chosen][None],
            self.prior_precision[None, self.features],
            layout.prior_mean[None, self.features],
        )
        self.coefficients, self.coefficient_covariance = coefficients[0], covariance[0]
        self.log_likelihood = float(-0.5 * (self.deviance + deviance[0]))

    def _solve_between(self, unit_means: Floats) -> Floats:
        return lapack.dpotrs(self.root, unit_means, lower=1)[0]

    def _smooth(self, columns: Floats) -> Floats:
        """The local and between terms' posterior mean in every slot, were `columns` the data."""
        n = self.layout.observed
        effect = self.between[:, :n] @ self._solve_between((self.shares @ columns)[:, 0])
        result = np.repeat(effect[:, None], columns.shape[1], axis=1)
        result[:n] += self.local[:n] @ (self.precision @ (columns - result[:n]))
        return result

    @cached_property
    def _pulls(self) -> Floats:
        """The precision of the cells with data, given the coefficients, times the columns."""
        n, chosen = self.layout.observed, np.append(self.features, -1)
        effect = self.between[:n, :n] @ self._solve_between(self.unit_means[:, chosen])
        return self.precision @ (self.columns[..., chosen] - effect[:, None])

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Each slot's posterior mean, and its slope on the coefficients."""
        smooth = self._smooth(self.columns[..., np.append(self.features, -1)])
        slope = self.layout.features[..., self.features] - smooth[..., :-1]
        return smooth[..., -1] + slope @ self.coefficients, slope

    @property
    def mean(self) -> Floats:
        """Units x slots."""
        return self._moments[0]

    @cached_property
    def _unit_precision(self) -> Floats:
        """Of each unit's mean given the others' and the coefficients."""
        inverse = lapack.dtrtri(self.root, lower=1)[0]
        return np.einsum("ij,ij->j", inverse, inverse)

    @cached_property
    def covariance(self) -> Floats:
        """Units x slots x slots: the posterior covariance within each unit."""
        n, slope = self.layout.observed, self._moments[1]
        gain = self.local[:n] @ self.precision
        reach = np.ones(self.local.shape[:2])
        reach[:n] -= gain.sum(axis=2)
        between = self.between.diagonal().copy()
        if n < len(between):
            cross = lapack.dtrtrs(self.root, self.between[n:, :n].T, lower=1)[0]
            between[n:] -= np.einsum("ij,ij->j", cross, cross)
        # Exact rows leave the other units no say, which saves an inverse.
        if np.abs(reach[:n]).max() > 1e-7:
            between[:n] = (1 - self._unit_precision / self.unit_weight) / self.unit_weight
        result = self.local + between[:, None, None] * reach[:, :, None] * reach[:, None, :]
        result[:n] -= gain @ self.local[:n]
        if not self.layout.model.own_variance:
            result[n:] -= self.local[n:]
        return result + (slope @ self.coefficient_covariance) @ slope.swapaxes(1, 2)

    def at(self, slots: Ints) -> tuple[Floats, Floats]:
        """The posterior mean and variance in these slots."""
        return self.mean.ravel()[slots], self.covariance.diagonal(0, 1, 2).ravel()[slots]

    def cavities(self) -> tuple[Floats, Floats]:
        """The mean and variance of each row's true value, given all other rows."""
        layout, slots = self.layout, self.layout.row_slot
        if layout.model.study_terms:
            residual = self.value - self.mean.ravel()[slots]
            pull = self.pooling.solve(residual[:, None])[:, 0]
            precision = self.pooling.precision_given_others(self.covariance)
        else:
            # Rows are cells, and this form loses no digits however precise they are.
            slope, outcome = self._pulls[..., :-1], self._pulls[..., -1]
            shared = (self.unit_weight - self._unit_precision)[:, None] * self.shares[:, 0] ** 2
            shared += ((slope @ self.coefficient_covariance) * slope).sum(axis=2)
            pull = (outcome - slope @ self.coefficients).ravel()[slots]
            precision = (self.precision.diagonal(0, 1, 2) - shared).ravel()[slots]
        precision = np.maximum(precision, 1e-12)
        return self.value - pull / precision, np.maximum(1 / precision - self.variance, 1e-8)

    def held_out(self, features: Ints) -> tuple[Floats, Floats, Floats]:
        """Leave out each unit in turn, with its own row of `features` (padded with -1).

        Returns each fold's log likelihood, and the mean and variance of each row's cell.
        """
        layout, n = self.layout, self.layout.observed
        slots = layout.seen.shape[1]
        precision = self._unit_precision
        surprise = self._solve_between(self.unit_means) / precision[:, None]
        chosen = np.column_stack([features, np.full(n, -1)])
        is_real = np.column_stack([features >= 0, np.ones(n, bool)])

        def gather(columns: Floats) -> Floats:
            return np.take_along_axis(columns, chosen[:, None], axis=2)

        slope = gather(surprise[:, None])
        gram = self.gram[chosen[:, :, None], chosen[:, None, :]]
        gram -= precision[:, None, None] * slope.swapaxes(1, 2) * slope
        if slots > 1:
            within = gather(self.within)
            gram -= within.swapaxes(1, 2) @ gather(self.weighted)
            slope = slope + within
        gram *= is_real[:, :, None] & is_real[:, None, :]
        slope = (slope * is_real[:, None])[..., :-1]
        coefficients, covariance, deviance = _regress(
            gram,
            np.where(features >= 0, self.prior_precision[features], 1.0),
            np.where(features >= 0, layout.prior_mean[features], 0.0),
        )
        deviance += self.deviance - self.unit_deviance + np.log(precision)

        mean = (self.unit_means - surprise)[:, -1:] + (slope @ coefficients[..., None])[..., 0]
        variance = (1 / precision - 1 / self.unit_weight)[:, None]
        variance = variance + ((slope @ covariance) * slope).sum(axis=2)
        if layout.model.own_variance:
            variance += self.local[:n].diagonal(0, 1, 2)
        return -0.5 * deviance, mean.ravel()[layout.row_slot], variance.ravel()[layout.row_slot]

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Joint draws of the targets and of the coefficients, by correcting draws of the prior."""
        layout, n = self.layout, self.layout.observed
        local = _root(self.local) @ rng.standard_normal((*layout.cells.shape, count))
        if not layout.model.own_variance:
            local[n:] = 0
        between = _root(self.between) @ rng.standard_normal((len(self.between), count))
        prior = local + between[:, None]
        measured = prior[:n] + self.pooling.pool(self.pooling.sample(rng, count))
        shift = _root(self.coefficient_covariance) @ rng.standard_normal(
            (len(self.features), count)
        )
        mean, slope = self._moments
        draws = mean[..., None] + slope @ shift + prior - self._smooth(measured)
        return draws.reshape(-1, count)[layout.target_slot].T, self.coefficients + shift.T

    def respond(self, values: Floats) -> Floats:
        """How the targets' means move with the rows: targets x columns for rows x columns."""
        slope, weighted, pooled = self._moments[1], self._pulls[..., :-1], self.pooling.pool(values)
        pull = weighted.reshape(-1, slope.shape[-1]).T @ pooled.reshape(-1, values.shape[1])
        response = self._smooth(pooled) + slope @ (self.coefficient_covariance @ pull)
        return response.reshape(-1, values.shape[1])[self.layout.target_slot]

    def parts(self) -> tuple[Floats, Floats]:
        """The posterior mean at the targets, by term and by column of the design."""
        layout, n = self.layout, self.layout.observed
        units, slots = layout.cells.shape
        effects = layout.features[..., self.features] * self.coefficients
        local_pull = self._pulls @ np.append(-self.coefficients, 1)[:, None]
        pull = local_pull.sum(axis=1)
        terms = np.zeros((units, slots, len(layout.model.terms)))
        for k, kernel in zip(layout.between, layout.between_kernels, strict=True):
            terms[..., k] = self.sds[k] ** 2 * kernel.reshape(units, units)[:, :n] @ pull
        for k, kernel in zip(layout.local, layout.local_kernels, strict=True):
            blocks = kernel.reshape(units, slots, slots)[:n]
            terms[:n, :, k] = self.sds[k] ** 2 * (blocks @ local_pull)[..., 0]
        fixed = len(self.features) - len(layout.feature_term)
        for k in np.unique(layout.feature_term):
            terms[..., k] = effects[..., fixed:][..., layout.feature_term == k].sum(axis=2)
        targets = np.divmod(layout.target_slot, slots)
        return terms[targets], effects[targets][:, :fixed]


def _regress(gram: Floats, precision: Floats, mean: Floats) -> tuple[Floats, Floats, Floats]:
    """Stacked normal regressions: the coefficients, their covariance and the deviance."""
    covariance, log_determinant = invert(
        gram[:, :-1, :-1] + precision[:, :, None] * np.eye(precision.shape[1])
    )
    pull = gram[:, :-1, -1] + precision * mean
    coefficients = (covariance @ pull[..., None])[..., 0]
    prior = precision * mean**2 - np.log(precision)
    deviance = gram[:, -1, -1] + log_determinant + (prior - pull * coefficients).sum(axis=1)
    return coefficients, covariance, deviance


def _cholesky(matrix: Floats) -> Floats:
    root, failed = lapack.dpotrf(matrix, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("The covariance between units is not positive definite")
    return root


def _root(covariance: Floats) -> Floats:
    """A square root of covariances that may be singular."""
    jitter = 1e-9 * covariance.diagonal(0, -1, -2)[..., None] + 1e-14
    return np.linalg.cholesky(covariance + jitter * np.eye(covariance.shape[-1]))

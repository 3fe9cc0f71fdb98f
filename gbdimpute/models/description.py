"""The one form of every Bayesian country model, which both engines read.

    link(rate) = X b + sum over k of sd_k f_k

A *cell* is a unit in a year, measured in one way. Rows observe cells; targets are cells to predict.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.models.likelihood import Observations
from gbdimpute.models.priors import Prior


@dataclass(frozen=True)
class Term:
    """A random effect: independent between groups, and correlated over levels within a group.

    At point i its value is `sd * factor[level[i]] @ z[group[i]]`, with z standard normal.
    """

    name: str
    prior: Prior
    group: Ints
    level: Ints
    factor: Floats = field(repr=False)

    @classmethod
    def indicator(cls, name: str, prior: Prior, group: Ints) -> Term:
        """One independent effect for each group."""
        return cls(name, prior, group, np.zeros_like(group), np.ones((1, 1)))

    @property
    def is_indicator(self) -> bool:
        return self.factor.shape == (1, 1)

    def take(self, points: Mask | Ints) -> Term:
        return replace(self, group=self.group[points], level=self.level[points])

    def covariance(self, points: Ints) -> Floats:
        """Between the points along the last axis, at an SD of 1."""
        basis, group = self.factor[self.level[points]], self.group[points]
        return (basis @ basis.swapaxes(-1, -2)) * (group[..., :, None] == group[..., None, :])


@dataclass(frozen=True)
class Model:
    """Terms, priors and evidence.

    Attributes:
        unit: Each cell's unit.
        design: Cells x candidate fixed effects, of which `active` are in the model.
        coefficients: The name and prior of each column of `design`.
        terms: Random effects over cells.
        study_terms: Indicators over rows. They blur what a row says and are no part of a rate.
        cell: Each row's cell.
        targets: The cells to predict.
        own_variance: False to predict a unit without data by its cluster's mean alone.
    """

    unit: Ints
    design: Floats
    coefficients: dict[str, Prior]
    active: Mask
    terms: tuple[Term, ...]
    study_terms: tuple[Term, ...]
    cell: Ints
    observations: Observations
    targets: Ints
    own_variance: bool = True

    @property
    def all_terms(self) -> tuple[Term, ...]:
        """In the order of every vector of SDs."""
        return self.terms + self.study_terms

    @property
    def active_coefficients(self) -> dict[str, Prior]:
        pairs = zip(self.coefficients.items(), self.active, strict=True)
        return dict(pair for pair, is_active in pairs if is_active)

    @property
    def row_unit(self) -> Ints:
        return self.unit[self.cell]

    @property
    def target_has_data(self) -> Mask:
        return np.isin(self.unit[self.targets], self.row_unit)

    def is_local(self, term: Term) -> bool:
        """Whether no two units share any of the term's effects."""
        owner = np.empty(term.group.max() + 1, int)
        owner[term.group] = self.unit
        return bool((owner[term.group] == self.unit).all())

    def row_variance(self, sds: Floats, known: Floats) -> Floats:
        """What new rows add to their cells' variance, for SDs along the last axis.

        Nothing without `own_variance`, so that a cluster mean's interval is judged as it is quoted.
        """
        study = (sds[..., len(self.terms) :] ** 2).sum(axis=-1, keepdims=True)
        return (study + known) * self.own_variance

    def holding_out(self, rows: Mask) -> Model:
        """The model without these rows, and with their cells as its targets."""
        return replace(
            self,
            study_terms=tuple(term.take(~rows) for term in self.study_terms),
            cell=self.cell[~rows],
            observations=self.observations.take(~rows).with_limits(),
            targets=self.cell[rows],
        )

    def priors(self) -> dict[str, str]:
        """The priors that the model really uses."""
        sds = {f"sd_{term.name}": term.prior for term in self.all_terms}
        return {name: str(prior) for name, prior in (self.active_coefficients | sds).items()}

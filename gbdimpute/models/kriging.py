"""A rough model between units, with each SD at its prior scale, so that nothing is learned."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gbdimpute.arrays import Floats, Ints
from gbdimpute.models.description import Model


@dataclass(frozen=True)
class Kriging:
    """The precision matrix over all units, with a flat intercept integrated out."""

    precision: Floats

    @classmethod
    def of(cls, model: Model) -> Kriging:
        cells = np.unique(model.unit, return_index=True)[1]
        shares = [term for term in model.terms if term.prior.family == "share"]
        covariance = 0.01 * np.eye(len(cells))
        for term in shares:
            covariance += term.prior.parameters[0] ** 2 * term.covariance(cells)
        inverse = np.linalg.inv(covariance)
        pull = inverse.sum(axis=1)
        return cls(inverse - np.outer(pull, pull) / pull.sum())

    def extend(self, units: Ints, values: Floats) -> Floats:
        """Values of these units (units x columns), with every other unit's prediction."""
        others = np.setdiff1d(np.arange(len(self.precision)), units)
        result = np.zeros((len(self.precision), values.shape[1]))
        result[units] = values
        pull = self.precision[others] @ result
        result[others] = -np.linalg.solve(self.precision[np.ix_(others, others)], pull)
        return result

    def solve(self, units: Ints, values: Floats) -> Floats:
        """The precision matrix of these units alone, times their values."""
        return self.precision[units] @ self.extend(units, values)

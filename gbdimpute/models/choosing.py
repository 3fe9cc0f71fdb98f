"""Which covariates become fixed effects. Each choice is made from its training rows alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.description import Model
from gbdimpute.models.kriging import Kriging
from gbdimpute.models.recipes import Recipe

STANDOUT_BAYES_FACTOR = 20
_FEWEST_FOR_STANDOUT = 10
_POSITIVES_PER_COVARIATE = 5


@dataclass(frozen=True)
class Choice:
    """Covariates by position, the widening that pays for choosing, and each one's reason."""

    columns: tuple[int, ...] = ()
    inflation: float = 1.0
    reasons: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Chooser:
    """For a model whose inactive columns are the covariates."""

    recipe: Recipe
    data: Dataset
    model: Model
    seed: int
    _made: dict[bytes, Choice] = field(default_factory=dict, repr=False)

    def without(self, held_out: Mask) -> Choice:
        if self.data.covariates is None or self.model.active.all():
            return Choice()
        rows = np.ones_like(held_out) if self.recipe.selection == "once" else ~held_out
        if (key := np.packbits(rows).tobytes()) not in self._made:
            rule = self._lasso if self.recipe.method == "mixed" else self._standout
            self._made[key] = rule(rows, self.data.covariates.forced)
        return self._made[key]

    def unit_means(self, rows: Mask) -> tuple[Ints, Floats, Floats]:
        """The units with such rows, and their mean covariates and outcome: each counts once."""
        model = self.model
        outcome = model.observations.take(rows).with_limits().working
        table = np.column_stack([model.design[model.cell[rows]][:, ~model.active], outcome])
        units, first, sizes = np.unique(model.row_unit[rows], return_index=True, return_counts=True)
        means = np.add.reduceat(table, first) / sizes[:, None]
        return units, means[:, :-1], means[:, -1]

    @cached_property
    def kriging(self) -> Kriging:
        return Kriging.of(self.model)

    def _lasso(self, rows: Mask, forced: tuple[int, ...]) -> Choice:
        """The paper's LASSO, tuned by cross-validation, and then backward elimination."""
        from gbdimpute.covariates.selection import select

        units, x, y = self.unit_means(rows)
        # A zero only bounds a rate, so covariates that separate the zeros can grow without limit.
        located = len(np.unique(self.model.row_unit[rows & self.model.observations.is_positive]))
        most = located // _POSITIVES_PER_COVARIATE if located < len(units) else None
        found = select(x, y, penalty=self.recipe.penalty, forced=forced, seed=self.seed, most=most)
        reasons = dict.fromkeys(range(x.shape[1]), f"zero in the LASSO at lambda {found.alpha:.3g}")
        reasons |= dict.fromkeys(found.lasso, f"eliminated by AIC, penalty {self.recipe.penalty:g}")
        reasons |= dict.fromkeys(found.columns, "kept by the LASSO and by backward elimination")
        reasons |= dict.fromkeys(forced, "forced in")
        inflation = found.inflation if self.recipe.interval == "predictive" else 1.0
        return Choice(found.columns, inflation, reasons)

    def _standout(self, rows: Mask, forced: tuple[int, ...]) -> Choice:
        """Shrinking all covariates alike wastes one that alone says much, so set that one free.

        The Bayes factors are averaged over the candidates, which pays for having looked at all.
        """
        reasons, (units, x, y) = dict.fromkeys(forced, "forced in"), self.unit_means(rows)
        if len(units) < _FEWEST_FOR_STANDOUT or not np.ptp(y):
            return Choice(forced, reasons=reasons)
        weighted = self.kriging.solve(units, np.column_stack([x, y]))
        precision = (x * weighted[:, :-1]).sum(axis=0) + 1
        explained = (y @ weighted[:, :-1]) ** 2 / (precision * (y @ weighted[:, -1]))
        log_factors = -((len(y) - 1) * np.log1p(-explained) + np.log(precision)) / 2
        if logsumexp(log_factors) - np.log(len(log_factors)) > np.log(STANDOUT_BAYES_FACTOR):
            reasons.setdefault(int(log_factors.argmax()), "stands out, so it is not shrunk")
        return Choice(tuple(sorted(reasons)), reasons=reasons)

"""A Bayesian recipe as a method: selection on the training rows, then an engine."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gbdimpute.arrays import Mask
from gbdimpute.engines import grid, marginal
from gbdimpute.engines.explanation import Explanation, explain
from gbdimpute.engines.layout import sum_by
from gbdimpute.engines.posterior import Posterior
from gbdimpute.engines.quantiles import SCORES, Quantiles
from gbdimpute.errors import FitError
from gbdimpute.models.build import build
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.description import Model
from gbdimpute.models.recipes import Recipe
from gbdimpute.progress import track

if TYPE_CHECKING:
    from gbdimpute.covariates.selection import Selection


@dataclass(frozen=True)
class Bayesian:
    """With no `engine`, `marginal` runs unless its own checks fail, and then `pymc` does."""

    recipe: Recipe
    data: Dataset
    seed: int
    engine: str | None = None
    _selections: dict[bytes, Selection] = field(default_factory=dict, repr=False)

    @cached_property
    def _candidates(self) -> Model:
        return build(self.recipe, self.data)

    @cached_property
    def model(self) -> Model:
        """The model of all rows."""
        return self._without(self._none)[0]

    @property
    def _none(self) -> Mask:
        return np.zeros(len(self.data.rows), bool)

    def fit(self) -> Posterior:
        posterior = self._run("fit", self.model, self.seed)
        factor = np.where(self.model.target_has_data, 1, self._without(self._none)[1])
        return replace(posterior, quantiles=posterior.quantiles.widened(factor))

    def predict(self, rows: Mask) -> Quantiles:
        model, inflation = self._without(rows)
        known = self._candidates.observations.variance[rows]
        return self._run("predict", model, known, self.seed).widened(inflation)

    def leave_one_out(self) -> Quantiles:
        data = self.data
        units = pending = np.unique(data.row_unit)
        values = np.empty((len(data.rows), len(SCORES)))
        if self.engine != "pymc" and not grid.applies(self.model):
            folds = [self._chosen(data.row_unit == unit) for unit in track(units, "Selecting")]
            active, inflation = map(np.array, zip(*folds, strict=True))
            try:
                quantiles, weak = marginal.leave_one_out(self.model, active, self.seed)
                values = quantiles.widened(inflation[np.searchsorted(units, data.row_unit)]).values
                pending = np.union1d(weak, self._limit_setters())
            except (FitError, np.linalg.LinAlgError):
                pass  # every fold is refitted, each with its own checks
        for unit in track(pending, self.recipe.label):
            rows = data.row_unit == unit
            values[rows] = self.predict(rows).values
        return Quantiles(values)

    def selected(self, held_out: Mask | None = None) -> list[str]:
        """The covariates chosen without these rows."""
        selection = self._select(self._none if held_out is None else held_out)
        if selection is None or self.data.covariates is None:
            return []
        return [self.data.covariates.names[j] for j in selection.columns]

    def decisions(self) -> pd.DataFrame:
        rows = []
        selection, covariates = self._select(self._none), self.data.covariates
        if selection is not None and covariates is not None:
            for j, name in enumerate(covariates.names):
                if j in covariates.forced:
                    outcome = "selected", "forced in"
                elif j in selection.columns:
                    outcome = "selected", "kept by the LASSO and by backward elimination"
                elif j in selection.lasso:
                    outcome = "dropped", f"eliminated by AIC with penalty {self.recipe.penalty:g}"
                else:
                    outcome = "dropped", f"zero in the LASSO at lambda {selection.alpha:.3g}"
                rows.append(("selection", name, *outcome))
            if (factor := self._chosen(self._none)[1]) > 1:
                reason = "the error of the selection's own cross-validation"
                rows.append(("selection", "intervals", f"widened {factor:.2f} times", reason))
        return pd.DataFrame(rows, columns=["step", "subject", "decision", "reason"])

    def explain(self, posterior: Posterior) -> Explanation:
        covariates = self.data.covariates
        uses_all = covariates is not None and self.recipe.method not in ("random", "mixed")
        used = list(covariates.names) if covariates and uses_all else self.selected()
        return explain(self.model, posterior, used)

    def _run(self, task: str, *arguments: object) -> Any:
        if self.engine == "pymc":
            return getattr(_pymc(), task)(*arguments)
        try:
            return getattr(marginal, task)(*arguments)
        except (FitError, np.linalg.LinAlgError) as error:
            if self.engine == "marginal":
                raise FitError(f"{error} Use --engine pymc.") from None
            return getattr(_pymc(), task)(*arguments)

    def _without(self, rows: Mask) -> tuple[Model, float]:
        active, inflation = self._chosen(rows)
        model = self._candidates.holding_out(rows) if rows.any() else self._candidates
        return replace(model, active=active), inflation

    def _chosen(self, held_out: Mask) -> tuple[Mask, float]:
        """The active columns, and the widening that pays for choosing them."""
        active = self._candidates.active.copy()
        selection = self._select(held_out)
        if selection is None:
            return active, 1.0
        active[active.sum() + np.array(selection.columns, int)] = True
        return active, selection.inflation if self.recipe.interval == "predictive" else 1.0

    def _select(self, held_out: Mask) -> Selection | None:
        """On each training unit's mean, so that a unit with many rows counts once."""
        model, covariates = self._candidates, self.data.covariates
        if model.active.all() or covariates is None:
            return None
        rows = ~(self._none if self.recipe.selection == "once" else held_out)
        if (key := np.packbits(rows).tobytes()) not in self._selections:
            from gbdimpute.covariates.selection import select

            outcome = model.observations.take(rows).with_limits().working
            table = np.column_stack([model.design[model.cell[rows]][:, ~model.active], outcome])
            _, unit, sizes = np.unique(
                self.data.row_unit[rows], return_inverse=True, return_counts=True
            )
            means = sum_by(unit, table, len(sizes)) / sizes[:, None]
            self._selections[key] = select(
                means[:, :-1],
                means[:, -1],
                penalty=self.recipe.penalty,
                forced=covariates.forced,
                seed=self.seed,
            )
        return self._selections[key]

    def _limit_setters(self) -> list[int]:
        """Units whose own value is where the bare zeros are censored: no shortcut can hide it."""
        rows = self._candidates.observations
        if not rows.bare.any():
            return []
        setters = []
        for limit in np.unique(rows.value[rows.bare]):
            holders = np.unique(self.data.row_unit[~rows.bare & (rows.value == limit)])
            setters += list(holders) if len(holders) == 1 else []
        return setters


def _pymc() -> ModuleType:
    from gbdimpute.engines import pymc

    return pymc

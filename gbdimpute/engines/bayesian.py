"""A Bayesian recipe as a method: covariates chosen on the training rows, then an engine."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.arrays import Mask
from gbdimpute.engines import grid, marginal, reweighting
from gbdimpute.engines.explanation import Explanation, explain
from gbdimpute.engines.integration import LARGE
from gbdimpute.engines.posterior import Posterior
from gbdimpute.engines.quantiles import SCORES, Quantiles
from gbdimpute.engines.search import Search
from gbdimpute.errors import FitError
from gbdimpute.models.build import build
from gbdimpute.models.choosing import Choice, Chooser
from gbdimpute.models.dataset import DECISION_COLUMNS, Dataset
from gbdimpute.models.description import Model
from gbdimpute.models.recipes import Recipe
from gbdimpute.progress import track

_SHORTCUT_FAILED = (FitError, np.linalg.LinAlgError)


@dataclass(frozen=True)
class Bayesian:
    """With no `engine`, `marginal` runs unless its own checks fail, and then `pymc` does."""

    recipe: Recipe
    data: Dataset
    seed: int
    engine: str | None = None

    @cached_property
    def chooser(self) -> Chooser:
        return Chooser(self.recipe, self.data, build(self.recipe, self.data), self.seed)

    @cached_property
    def model(self) -> Model:
        """The model of all rows."""
        return replace(self.chooser.model, active=self._active(self.chooser.without(self.no_rows)))

    @property
    def no_rows(self) -> Mask:
        return np.zeros(len(self.data.rows), bool)

    def fit(self) -> Posterior:
        posterior = self._run("fit", self.model, self.seed)
        inflation = self.chooser.without(self.no_rows).inflation
        factor = np.where(self.model.target_has_data, 1, inflation)
        return replace(posterior, quantiles=posterior.quantiles.widened(factor))

    def predict(self, rows: Mask, *, rough: bool = False) -> Quantiles:
        return self._refit(rows, rough)

    def leave_one_out(self) -> Quantiles:
        row_unit = self.data.row_unit
        units = pending = np.unique(row_unit)
        values = np.empty((len(row_unit), len(SCORES)))
        if self.engine != "pymc" and not grid.applies(self.model):
            choices = [self.chooser.without(row_unit == unit) for unit in track(units, "Selecting")]
            active = np.array([self._active(choice) for choice in choices])
            inflation = np.array([choice.inflation for choice in choices])
            try:
                quantiles, weak = reweighting.leave_one_out(self._search, active, self.seed)
                values = quantiles.widened(inflation[np.searchsorted(units, row_unit)]).values
                pending = np.union1d(weak, self._limit_setters()).astype(int)
            except _SHORTCUT_FAILED:
                pass  # every fold is refitted, each with its own checks
        for unit in track(pending, self.recipe.label):
            values[row_unit == unit] = self._refit(row_unit == unit, rough=False).values
        return Quantiles(values)

    def selected(self, held_out: Mask) -> list[str]:
        """The covariates chosen without these rows."""
        return [self.data.covariate_names[j] for j in self.chooser.without(held_out).columns]

    def decisions(self) -> pd.DataFrame:
        choice, names = self.chooser.without(self.no_rows), self.data.covariate_names
        rows = [
            ("selection", names[j], "selected" if j in choice.columns else "dropped", reason)
            for j, reason in choice.reasons.items()
        ]
        if choice.inflation > 1:
            reason = "the error of the selection's own cross-validation"
            rows.append(("selection", "intervals", f"widened {choice.inflation:.2f} times", reason))
        return pd.DataFrame(rows, columns=DECISION_COLUMNS)

    def explain(self, posterior: Posterior) -> Explanation:
        used = self.data.covariate_names if self.recipe.shrinks else self.selected(self.no_rows)
        return explain(self.model, posterior, list(used))

    def _refit(self, rows: Mask, rough: bool) -> Quantiles:
        choice = self.chooser.without(rows)
        model = replace(self.chooser.model.holding_out(rows), active=self._active(choice))
        known = self.chooser.model.observations.variance[rows]
        return self._run("predict", model, known, self.seed, rough).widened(choice.inflation)

    def _run(self, task: str, *arguments: object) -> Any:
        if self.engine != "pymc":
            try:
                return getattr(marginal, task)(*arguments, self._searcher)
            except _SHORTCUT_FAILED as error:
                if self.engine == "marginal":
                    raise FitError(f"{error} Use --engine pymc.") from None
        return getattr(import_module("gbdimpute.engines.pymc"), task)(*arguments)

    @cached_property
    def _search(self) -> Search:
        return Search(self.model)

    def _searcher(self, model: Model) -> Search:
        if model is self.model:
            return self._search
        return Search(model, self._search.mode if len(model.cell) > LARGE else None)

    def _active(self, choice: Choice) -> Mask:
        active = self.chooser.model.active.copy()
        active[active.sum() + np.array(choice.columns, int)] = True
        return active

    def _limit_setters(self) -> list[int]:
        """Units whose own value is where the bare zeros are censored: no shortcut can hide it."""
        rows, units = self.model.observations, self.data.row_unit
        if not rows.bare.any():
            return []
        others = ((unit, units != unit) for unit in np.unique(units))
        return [
            unit
            for unit, kept in others
            if (rows.take(kept).with_limits().value != rows.value[kept]).any()
        ]

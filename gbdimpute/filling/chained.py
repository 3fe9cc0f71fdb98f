"""Multiple imputation by chained equations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.base import Imputer
from gbdimpute.filling.chains import Chains, Model, Step, Visit
from gbdimpute.filling.checks import require_choice, require_columns
from gbdimpute.filling.linear import regress
from gbdimpute.filling.logistic import classify
from gbdimpute.filling.pmm import Donors, match
from gbdimpute.filling.schema import Column, Kinds
from gbdimpute.filling.settling import convergence
from gbdimpute.progress import track

# Past this many coefficients a multinomial fit is slow and unstable, so PMM stands in.
MOST_COEFFICIENTS = 600
ITERATIONS, MORE_ITERATIONS = 10, 50


def _forest(visit: Visit, rng: np.random.Generator) -> Model:
    from gbdimpute.filling.forest import leaf_donors  # numba is slow to import

    return leaf_donors(visit, rng)


STEPS: dict[str, Step] = {
    "pmm": match,
    "linear": regress,
    "logistic": classify,
    "multinomial": classify,
    "forest": _forest,
}
# Each method's step for a number, and for a category.
METHODS = {
    "chained": ("pmm", "logistic"),
    "pmm": ("pmm", "pmm"),
    "linear": ("linear", "logistic"),
    "forest": ("forest", "forest"),
}


@dataclass(frozen=True)
class _Shifted:
    model: Model
    delta: float

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.model.draw(rows, rng) + self.delta


class ChainedImputer(Imputer):
    """Draw each incomplete column in turn from all the others (van Buuren 2018, chapter 4).

    `method` sets every column's step and `steps` overrides it by name. `delta` moves the draws,
    for data missing not at random: by its own units for a number, and by log odds for a
    category, as in `{"died": {"yes": 0.5}}`. Zero means missing at random. Without a number of
    `iterations`, chains run 10, or 50 if those leave them unsettled.

    >>> table = np.array([[1.0, 10], [2, np.nan], [3, 30], [4, 40]])
    >>> len(list(ChainedImputer("pmm", m=3).fit(table).draws()))
    3
    """

    def __init__(
        self,
        method: str = "chained",
        m: int = 20,
        iterations: int | None = None,
        steps: Mapping[Any, str] | None = None,
        delta: Mapping[Any, Any] | None = None,
        seed: int = 0,
        kinds: Kinds | None = None,
    ) -> None:
        self.method, self.m, self.iterations = method, m, iterations
        self.steps, self.delta, self.seed, self.kinds = steps, delta, seed, kinds

    def _learn(self, y: Any, rng: np.random.Generator) -> np.ndarray:
        require_choice("method", self.method, METHODS)
        require_columns(self.training_, [*(self.steps or {}), *(self.delta or {})])
        if self.iterations is not None and self.iterations < 1:
            raise InputError(f"Chains need 1 iteration or more, not {self.iterations}.")
        self.steps_ = [self._choose(column) for column in self.schema_.used]
        self.shifts_ = [self._shift(column) for column in self.schema_.used]
        draws = self._run(self.iterations or ITERATIONS, rng)
        if self.iterations is None and convergence(self).is_unsettled.any():
            return self._run(MORE_ITERATIONS, rng)
        return draws

    def _run(self, iterations: int, rng: np.random.Generator) -> np.ndarray:
        self.iterations_ = iterations
        incomplete = np.isnan(self.values_).any(axis=0).sum()
        # A lone incomplete column depends on nothing that changes.
        sweeps = iterations if incomplete > 1 else 1
        self.trace_ = np.full((self.m, sweeps, self.values_.shape[1], 2), np.nan)
        self.batches_: list[tuple[slice, dict[int, Model]]] = []
        parts, first = [], 0
        for size in track(list(self.layout_.batches(len(self.values_), self.m)), "Imputing"):
            batch, models = slice(first, first + size), {}
            chains = Chains(self.values_, self.layout_, size, rng)
            for sweep in range(sweeps):
                for column in chains.incomplete:
                    model = chains.update(column, self._step, rng)
                    models[column] = _compact(model)
                    draws = chains.draws[column]
                    self.trace_[batch, sweep, column] = np.c_[draws.mean(axis=1), draws.std(axis=1)]
            self.batches_.append((batch, models))
            parts.append(chains.hole_values())
            first += size
        return np.vstack(parts)

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        parts = []
        for batch, models in self.batches_:
            size = batch.stop - batch.start
            chains = Chains(values, self.layout_, size, rng)
            # A column that was whole in training gets its model when it is first needed.
            if lacking := [column for column in chains.incomplete if column not in models]:
                training = Chains(self.values_, self.layout_, size, None)
                training.restore(self._hole_values(None)[batch])
                for column in lacking:
                    own = self._rng(2, batch.start, column)
                    models[column] = _compact(self._step(Visit(training, column), own))
            chains.apply(models, self.iterations_, rng)
            parts.append(chains.hole_values())
        return np.vstack(parts)

    def _step(self, visit: Visit, rng: np.random.Generator) -> Model:
        model: Any = STEPS[self.steps_[visit.column]](visit, rng)
        shift = self.shifts_[visit.column]
        if shift is None:
            return model
        return model.shifted(shift) if np.ndim(shift) else _Shifted(model, shift)

    def _choose(self, column: Column) -> str:
        is_category = bool(column.levels)
        step = METHODS[self.method][is_category]
        if (len(column.levels) - 1) * self.layout_.width > MOST_COEFFICIENTS and step == "logistic":
            step = "pmm"
        allowed = ["pmm", "forest", *(["logistic", "multinomial"] if is_category else ["linear"])]
        if is_category and column.name in (self.delta or {}):
            step, allowed = "logistic", allowed[2:]  # only these have log odds to move
        step = (self.steps or {}).get(column.name, step)
        require_choice(f"step for column '{column.name}' called", step, allowed)
        return step

    def _shift(self, column: Column) -> Any:
        delta = (self.delta or {}).get(column.name)
        if delta is None:
            return None
        if not column.levels and not isinstance(delta, Mapping):
            return float(delta)
        if column.levels == (0, 1) and not isinstance(delta, Mapping):
            delta = {1: delta}
        if not isinstance(delta, Mapping) or not set(delta) <= set(column.levels):
            wanted = (
                f"log odds for one of: {listing(column.levels)}" if column.levels else "a number"
            )
            raise InputError(f"The delta of '{column.name}' must be {wanted}.")
        return np.array([float(delta.get(level, 0)) for level in column.levels])


def _compact(model: Model) -> Model:
    if isinstance(model, _Shifted):
        return _Shifted(_compact(model.model), model.delta)
    return model.compact() if isinstance(model, Donors) else model

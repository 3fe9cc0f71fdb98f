"""missForest: repeated random-forest predictions of every hole."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gbdimpute.filling.base import Imputer
from gbdimpute.filling.chains import Chains, Model, Visit
from gbdimpute.filling.forest import Forest, fit_forest, tree_inputs
from gbdimpute.filling.schema import Kinds
from gbdimpute.progress import track


@dataclass(frozen=True)
class _BestGuess:
    forest: Forest
    inputs: np.ndarray
    centre: float
    scale: float

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        predicted = self.forest.predict(rows[0][:, self.inputs])
        if predicted.shape[1] > 1:
            return predicted.argmax(axis=1)[None].astype(float)
        return self.centre + self.scale * predicted.T


class MissForestImputer(Imputer):
    """Predict each column from the others until a pass changes the table more than the last did
    (Stekhoven and Bühlmann 2012). It gives one best guess: for inference, draw with
    `ChainedImputer("forest")`.

    >>> table = np.c_[np.arange(40.0) / 2, np.r_[np.nan, np.arange(1, 40.0)]]
    >>> bool(MissForestImputer().fit_transform(table)[0, 1] < 5)
    True
    """

    m = 1

    def __init__(
        self, trees: int = 100, iterations: int = 10, seed: int = 0, kinds: Kinds | None = None
    ) -> None:
        self.trees, self.iterations, self.seed, self.kinds = trees, iterations, seed, kinds

    def _learn(self, y: Any, rng: np.random.Generator) -> np.ndarray:
        chains = Chains(self.values_, self.layout_, 1, None)
        order = sorted(chains.incomplete, key=lambda column: len(chains.holes[column]))
        counts = [len(rows) for rows in chains.holes]
        is_number = np.repeat(self.layout_.levels == 0, counts)
        scale = np.repeat(self.layout_.scale, counts)
        kept, last_change = chains.hole_values(), np.full(2, np.inf)
        # Early passes only set the stage for the last, so small forests serve.
        rough = partial(self._step, trees=max(1, self.trees // 5))
        self.passes_ = 1
        for _ in track(range(self.iterations - 1 if len(order) > 1 else 0), "Growing forests"):
            for column in order:
                chains.update(column, rough, rng)
            self.passes_ += 1
            moved = ((chains.hole_values() - kept) / scale)[0]
            change = np.array([(moved[is_number] ** 2).sum(), (moved[~is_number] != 0).sum()])
            if (change >= last_change).all():
                break
            kept, last_change = chains.hole_values(), change
        self.models_ = {column: chains.update(column, self._step, rng) for column in order}
        return chains.hole_values()

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chains = Chains(values, self.layout_, 1, None)
        # A column that was whole in training gets its forest when it is first needed.
        for column in set(chains.incomplete) - set(self.models_):
            training = Chains(next(self.complete()), self.layout_, 1, None)
            self.models_[column] = self._step(Visit(training, column), self._rng(2, column))
        chains.apply(self.models_, max(self.passes_, 3), rng)
        return chains.hole_values()

    def _step(self, visit: Visit, rng: np.random.Generator, trees: int = 0) -> Model:
        layout, column, inputs = self.layout_, visit.column, tree_inputs(visit)
        classes = int(layout.levels[column])
        target = visit.y if classes else layout.encode(column, visit.y)[:, 0]
        rows = visit.chains.design[0, visit.known][:, inputs]
        forest = fit_forest(rows, target, classes, rng, trees or self.trees, least_split=6)
        return _BestGuess(forest, inputs, layout.centre[column], layout.scale[column])

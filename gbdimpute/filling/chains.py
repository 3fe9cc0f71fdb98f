"""The loop of chained equations, on plain arrays, for a batch of chains at once.

A table is a float array with NaN for holes; a category is its level number. A *step* looks at
one column of every chain and returns a *model*, which draws that column for any rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

# A batch of chains holds about this many design cells, so that it stays in the CPU's cache.
BATCH_CELLS = 2**18


def stream(seed: int, *purpose: int) -> np.random.Generator:
    """A generator unrelated to `default_rng(seed)`, which may well have made the data."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2015, *purpose)))


def hole_patterns(holes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows of a mask, which one each row is, and their counts. Packing the bits
    makes this many times faster than `np.unique(holes, axis=0)`."""
    packed = np.ascontiguousarray(np.packbits(holes, axis=1))
    _, first, which, counts = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), True, True, True
    )
    return holes[first], which, counts


def put_holes(values: np.ndarray, draw: np.ndarray) -> np.ndarray:
    """A copy of `values` with its holes filled, column by column, from `draw`."""
    filled = values.T.copy()
    filled[np.isnan(filled)] = draw
    return filled.T


class Layout:
    """How a table becomes a design matrix: a constant, standardised numbers, and indicators.

    `levels` has each column's number of categories, or 0 for a number.
    """

    def __init__(self, values: np.ndarray, levels: np.ndarray) -> None:
        self.levels = levels
        self.observed = [column[~np.isnan(column)] for column in values.T]
        self.centre = np.array([known.mean() for known in self.observed])
        self.scale = np.array([known.std() or 1.0 for known in self.observed])
        widths = np.where(levels > 2, levels, 1)
        ends = 1 + np.cumsum(widths)
        self.blocks = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
        self.width = 1 + int(widths.sum())
        self.is_indicator = np.r_[False, np.repeat(levels > 0, widths)]
        self.ranks = np.maximum(levels - 1, 1)
        self.warm_starts: dict[int, np.ndarray] = {}  # iterative steps resume from their last fit

    def encode(self, column: int, values: np.ndarray) -> np.ndarray:
        """The design columns of one table column, along a new last axis."""
        values = values[..., None]
        if self.levels[column] == 0:
            return (values - self.centre[column]) / self.scale[column]
        if self.levels[column] <= 2:
            return values
        return (values == np.arange(self.levels[column])).astype(float)

    def typical(self, column: int) -> float:
        """A number's mean or a category's mode."""
        if self.levels[column] == 0:
            return self.centre[column]
        return float(np.bincount(self.observed[column].astype(int)).argmax())

    def batches(self, rows: int, m: int) -> Iterator[int]:
        """Sizes of the batches in which to run `m` chains."""
        size = max(1, BATCH_CELLS // (max(rows, self.width) * self.width))
        for first in range(0, m, size):
            yield min(size, m - first)


class Model(Protocol):
    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Values, chains x rows, for design rows, chains x rows x width."""


@dataclass
class Visit:
    """What a step sees: one column's observed values, and every chain's current design."""

    chains: Chains
    column: int

    @property
    def layout(self) -> Layout:
        return self.chains.layout

    @property
    def y(self) -> np.ndarray:
        return self.layout.observed[self.column]

    @cached_property
    def known(self) -> np.ndarray:
        return np.flatnonzero(self.chains.is_known[self.column])

    @cached_property
    def predictors(self) -> np.ndarray:
        """Which design columns may be used: all but the column's own."""
        allowed = np.ones(self.layout.width, dtype=bool)
        allowed[self.layout.blocks[self.column]] = False
        return allowed

    @cached_property
    def hole_rows(self) -> np.ndarray:
        return self.chains.design.take(self.chains.holes[self.column], axis=1)

    def gram(self) -> np.ndarray:
        """Cross-products over the observed rows, found by taking the holes' rows away."""
        return self.chains.gram - self.hole_rows.mT @ self.hole_rows


Step = Callable[[Visit, np.random.Generator], Model]


class Chains:
    """`m` completed copies of a table. They start from random observed values of `layout`,
    or, without a generator, from its means and modes."""

    def __init__(
        self, values: np.ndarray, layout: Layout, m: int, rng: np.random.Generator | None
    ) -> None:
        self.layout = layout
        self.is_known = np.ascontiguousarray(~np.isnan(values).T)
        self.holes = [np.flatnonzero(~known) for known in self.is_known]
        self.incomplete = [column for column, rows in enumerate(self.holes) if len(rows)]
        self.design = np.ones((m, len(values), layout.width))
        self.draws: dict[int, np.ndarray] = {}
        for column, block in enumerate(layout.blocks):
            self.design[:, :, block] = layout.encode(column, values[:, column])
        for column in self.incomplete:
            shape = (m, len(self.holes[column]))
            if rng is None:
                self.put(column, np.full(shape, layout.typical(column)))
            else:
                self.put(column, rng.choice(layout.observed[column], shape))

    @cached_property
    def gram(self) -> np.ndarray:
        return self.design.mT @ self.design

    def put(self, column: int, draws: np.ndarray, before: np.ndarray | None = None) -> None:
        """Fill a column's holes. `before` is their design rows as they stand, if at hand."""
        block, holes = self.layout.blocks[column], self.holes[column]
        encoded = self.layout.encode(column, draws)
        if "gram" in self.__dict__:
            before = self.design.take(holes, axis=1) if before is None else before
            change = encoded - before[:, :, block]
            cross = change.mT @ before
            self.gram[:, block, :] += cross
            self.gram[:, :, block] += cross.mT
            self.gram[:, block, block] += change.mT @ change
        self.design[:, holes, block] = encoded
        self.draws[column] = draws

    def update(self, column: int, step: Step, rng: np.random.Generator) -> Model:
        """Fit a step to a column's observed rows and redraw its holes."""
        visit = Visit(self, column)
        model = step(visit, rng)
        self.put(column, model.draw(visit.hole_rows, rng), visit.hole_rows)
        return model

    def hole_values(self) -> np.ndarray:
        """Chains x holes, column by column."""
        return np.hstack([np.empty((len(self.design), 0)), *self.draws.values()])

    def restore(self, hole_values: np.ndarray) -> None:
        """Return to the state that `hole_values` recorded."""
        ends = np.cumsum([len(rows) for rows in self.holes])
        for column in self.incomplete:
            self.put(column, hole_values[:, ends[column] - len(self.holes[column]) : ends[column]])

    def apply(self, models: dict[int, Model], sweeps: int, rng: np.random.Generator) -> None:
        """Redraw the holes from models fitted elsewhere, so that no row informs another."""
        for column in self.incomplete * (sweeps if len(self.incomplete) > 1 else 1):
            self.put(column, models[column].draw(Visit(self, column).hole_rows, rng))

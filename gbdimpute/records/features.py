"""A table of mixed, incomplete columns as the numbers that a learner takes."""

from __future__ import annotations

import numpy as np

from gbdimpute.filling.chains import Layout
from gbdimpute.filling.schema import Schema


class Features:
    """Standardised numbers and indicators. A hole takes the training mean and, in a column that
    had holes in training, raises a flag. `sources` names the column behind each feature.
    """

    def __init__(self, schema: Schema, values: np.ndarray) -> None:
        self.layout = Layout(values, schema.levels)
        self.flagged = np.isnan(values).any(axis=0)
        self.shown: list[np.ndarray] = []
        self.shares: list[np.ndarray | float] = []
        self.sources: list = []
        for place, column in enumerate(schema.used):
            k, known = len(column.levels), self.layout.observed[place]
            # Many levels all get an indicator, so that shrinkage pulls them to their average.
            shown = np.arange(k)
            if k <= 3:
                shown = shown[shown != self.layout.typical(place)]
            self.shown.append(shown)
            self.shares.append((known[:, None] == shown).mean(axis=0) if k else 0.0)
            self.sources += [column.name] * (max(len(shown), 1) + int(self.flagged[place]))

    def expand(self, values: np.ndarray, recorded: np.ndarray | None = None) -> np.ndarray:
        """If `values` have been imputed, the flags come from the table as `recorded`."""
        blocks = [np.empty((len(values), 0))]
        for place, cells in enumerate(values.T):
            shown, holes = self.shown[place], np.isnan(cells)[:, None]
            block = cells[:, None] == shown if len(shown) else self.layout.encode(place, cells)
            blocks.append(np.where(holes, self.shares[place], block))
            if self.flagged[place]:
                blocks.append(holes if recorded is None else np.isnan(recorded[:, [place]]))
        return np.hstack(blocks)


def independent_columns(design: np.ndarray) -> np.ndarray:
    """Which columns are not linear combinations of those to their left."""
    gram = design.T @ design
    sizes, kept = np.diag(gram).copy(), np.zeros(len(gram), dtype=bool)
    for column in range(len(gram)):
        if gram[column, column] > 1e-9 * sizes[column]:
            kept[column] = True
            gram = gram - np.outer(gram[column], gram[column] / gram[column, column])
    return kept


def standardised(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A design with a constant first, in SDs, and the matrix that takes coefficients back. A fit
    to it, and a test for separation, are the same in any unit."""
    centre, scale = np.r_[0, design.mean(axis=0)[1:]], np.r_[1, design.std(axis=0)[1:]]
    scale[scale == 0] = 1
    back = np.diag(1 / scale)
    back[0] -= centre / scale
    return (design - centre) / scale, back


def with_intercept(features: np.ndarray) -> np.ndarray:
    return np.c_[np.ones(len(features)), features]

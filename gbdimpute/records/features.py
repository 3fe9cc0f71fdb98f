"""A table of mixed, incomplete columns as the numbers that a learner takes."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from gbdimpute.filling.chains import Layout
from gbdimpute.filling.schema import Kinds, Schema


class Features(TransformerMixin, BaseEstimator):
    """Standardised numbers and indicators. A hole takes the training mean and, in a column that
    had holes in training, raises a flag. `sources_` names the column behind each feature.

    >>> Features().fit_transform(pd.DataFrame({"age": [20, None, 40]}))
    array([[-1.,  0.],
           [ 0.,  1.],
           [ 1.,  0.]])
    """

    def __init__(self, kinds: Kinds | None = None) -> None:
        self.kinds = kinds

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None, **_: Any) -> np.ndarray:
        frame = pd.DataFrame(X)
        schema = Schema.learn(frame, self.kinds)
        values = schema.encode(frame)
        return self.learn(schema, values).expand(values)

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return self.expand(self.schema_.encode(pd.DataFrame(X)))

    def learn(self, schema: Schema, values: np.ndarray) -> Self:
        """As `fit`, on a table that `schema` has already encoded."""
        self.schema_, self.layout_ = schema, Layout(values, schema.levels)
        self.flagged_ = np.isnan(values).any(axis=0)
        self.shown_, self.shares_, self.sources_ = [], [], []
        for place, column in enumerate(schema.used):
            k, known = len(column.levels), self.layout_.observed[place]
            # Many levels all get an indicator, so that shrinkage pulls them to their average.
            shown = np.arange(k)
            if k <= 3:
                shown = shown[shown != self.layout_.typical(place)]
            self.shown_.append(shown)
            self.shares_.append((known[:, None] == shown).mean(axis=0) if k else 0.0)
            self.sources_ += [column.name] * (max(len(shown), 1) + int(self.flagged_[place]))
        return self

    def expand(self, values: np.ndarray, recorded: np.ndarray | None = None) -> np.ndarray:
        """If `values` have been imputed, the flags come from the table as `recorded`."""
        blocks = [np.empty((len(values), 0))]
        for place, cells in enumerate(values.T):
            shown, holes = self.shown_[place], np.isnan(cells)[:, None]
            block = cells[:, None] == shown if len(shown) else self.layout_.encode(place, cells)
            blocks.append(np.where(holes, self.shares_[place], block))
            if self.flagged_[place]:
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


def with_intercept(features: np.ndarray) -> np.ndarray:
    return np.c_[np.ones(len(features)), features]

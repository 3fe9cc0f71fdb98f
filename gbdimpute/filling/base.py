"""The one contract of all imputers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import Layout, put_holes, stream
from gbdimpute.filling.schema import Kinds, Schema

Table: TypeAlias = pd.DataFrame | np.ndarray


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A scikit-learn transformer for tables of mixed columns.

    `fit` learns from training rows. `transform` then fills any rows, one or many, without
    refitting and without letting one new row inform another. `draws` gives the `m` completed
    tables that inference needs; `transform` gives their mean or mode, which suits prediction.

    A subclass implements `_learn` and `_draw`. They return the holes' values only, as an array
    of m x holes, in the order of `values.T[np.isnan(values.T)]`.
    """

    m: int
    seed: int
    kinds: Kinds | None

    def _learn(self, y: Any, rng: np.random.Generator) -> np.ndarray | None:
        """Fit to `values_`. Return the training rows' draws, unless `_draw` gives the same."""
        raise NotImplementedError

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Table, y: Any = None) -> Self:
        if self.m < 1:
            raise InputError(f"The number of imputations must be 1 or more, not {self.m}.")
        self.training_ = pd.DataFrame(X).copy()
        self.n_features_in_ = self.training_.shape[1]
        if all(isinstance(name, str) for name in self.training_):
            self.feature_names_in_ = self.training_.columns.to_numpy(dtype=object)
        self.schema_ = Schema.learn(self.training_, self.kinds)
        self.values_ = self.schema_.encode(self.training_)
        self.layout_ = Layout(self.values_, self.schema_.levels)
        self._training_draws = self._learn(y, self._rng(0)) if self.values_.size else None
        return self

    def fit_transform(self, X: Table, y: Any = None, **_: Any) -> Table:
        return self.fit(X, y)._pooled(None, isinstance(X, pd.DataFrame))

    def transform(self, X: Table) -> Table:
        return self._pooled(X, isinstance(X, pd.DataFrame))

    def draws(self, X: Table | None = None) -> Iterator[pd.DataFrame]:
        """The `m` completed tables, one at a time: of new rows, or else of the training rows."""
        frame, values = self._read(X)
        for filled in self.complete(None if X is None else values):
            yield self.schema_.decode(frame, filled)

    def complete(self, values: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """As `draws`, on arrays encoded by `schema_`, without the cost of a DataFrame."""
        for draw in self._hole_values(values):
            yield put_holes(self.values_ if values is None else values, draw)

    def _read(self, X: Table | None) -> tuple[pd.DataFrame, np.ndarray]:
        check_is_fitted(self)
        if X is None:
            return self.training_, self.values_
        if not isinstance(X, pd.DataFrame):
            if np.shape(X)[1:] != (self.n_features_in_,):
                raise InputError(f"Give a table of {self.n_features_in_} columns, as in training.")
            X = pd.DataFrame(X, columns=self.training_.columns)
        return X, self.schema_.encode(X)

    def _hole_values(self, values: np.ndarray | None) -> np.ndarray:
        if values is None:
            if self._training_draws is None:
                self._training_draws = self._hole_values(self.values_)
            return self._training_draws
        if not np.isnan(values).any():
            return np.empty((self.m, 0))
        return self._draw(values, self._rng(1))

    def _pooled(self, X: Table | None, as_frame: bool) -> Table:
        frame, values = self._read(X)
        draws = self._hole_values(None if X is None else values)
        pooled = consensus(draws, np.repeat(self.layout_.levels, np.isnan(values).sum(axis=0)))
        filled = self.schema_.decode(frame, put_holes(values, pooled))
        return filled if as_frame else filled.to_numpy()

    def _rng(self, *purpose: int) -> np.random.Generator:
        return stream(self.seed, *purpose)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def consensus(draws: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The mean of each number over the first axis, and the mode of each category. `levels`
    describes the last axis."""
    pooled = draws.mean(axis=0)
    if len(draws) > 1 and levels.any():
        codes = draws[..., levels > 0]
        votes = [(codes == level).sum(axis=0) for level in range(levels.max())]
        pooled[..., levels > 0] = np.where(np.isnan(codes[0]), np.nan, np.argmax(votes, axis=0))
    return pooled

"""What the classifiers share. It needs no scikit-learn, which is slow to import."""

from __future__ import annotations

from typing import Self

import numpy as np


class Classifier:
    """Labels and prediction for a subclass that implements `_fit` and `_chances` on class
    numbers. Trained on one class, it predicts that class."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def _chances(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.n_features_in_ = np.shape(X)[1]
        if len(self.classes_) > 1:
            self._fit(np.asarray(X, dtype=float), codes)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 1:
            return np.ones((len(X), 1))
        return self._chances(np.asarray(X, dtype=float))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class OneAgainstRest(Classifier):
    """For a subclass whose `_fit_one` returns a model with `chance(X)` for a 0/1 outcome."""

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> object:
        raise NotImplementedError

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        labels = range(len(self.classes_) == 2, len(self.classes_))
        self.models_: list = [self._fit_one(X, (y == label).astype(float)) for label in labels]

    def _chances(self, X: np.ndarray) -> np.ndarray:
        chances = np.column_stack([model.chance(X) for model in self.models_])
        if len(self.models_) == 1:
            return np.c_[1 - chances, chances]
        return chances / chances.sum(axis=1, keepdims=True)


def deal_folds(strata: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row, with every stratum dealt out evenly, however small."""
    order = np.lexsort((rng.random(len(strata)), strata))
    dealt = np.empty(len(strata), dtype=int)
    dealt[order] = np.arange(len(strata)) % folds
    return dealt


def fold_masks(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Five rows of flags, each marking a held-out fifth."""
    return deal_folds(strata, 5, rng) == np.arange(5)[:, None]

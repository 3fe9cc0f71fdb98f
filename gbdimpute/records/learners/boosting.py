"""Boosted trees, alone and in the default blend."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from gbdimpute.records.learners import LEARNERS
from gbdimpute.records.learners.base import Classifier

_POOLS = ThreadpoolController()
MANY_ROWS = 100_000


def _threads(X: np.ndarray) -> Any:
    """With little to share, OpenMP's threads spin, and on a busy machine cost tenfold."""
    return _POOLS.limit(limits=1 if len(X) < MANY_ROWS else None, user_api="openmp")


class Boosting(HistGradientBoostingClassifier):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        # scikit-learn 1.9 cannot bin an empty column, as a sparse one is in some training folds.
        X = np.where(np.isnan(X).all(axis=0), 0, X)
        with _threads(X):
            return super().fit(X, y)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        with _threads(X):
            return super().predict_proba(X)


class Blend(Classifier):
    """The mean probability of boosted trees (counted twice), a random forest and the adaptive
    logistic model. The last carries smooth effects, and the trees carry the rest. Of a column
    with holes, boosting sees the values and the other two see only where they are missing."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        boosting, *others = (
            LEARNERS[name].build(self.random_state) for name in ("boosting", "forest", "adaptive")
        )
        # A fixed number of rounds is overconfident on small tables and too few for large ones.
        rounds = int(np.clip(4 * len(y) ** 0.5, 30, 400))
        boosting.set_params(max_iter=rounds, max_features=0.3, l2_regularization=5)
        self.holed_ = np.isnan(X).any(axis=0)
        self.boosting_ = boosting.fit(X, y)
        self.others_ = [member.fit(self._flagged(X), y) for member in others]

    def _flagged(self, X: np.ndarray) -> np.ndarray:
        return np.where(self.holed_, np.isnan(X), np.nan_to_num(X))

    def _chances(self, X: np.ndarray) -> np.ndarray:
        others = [member.predict_proba(self._flagged(X)) for member in self.others_]
        return (self.boosting_.predict_proba(X) + np.mean(others, axis=0)) / 2

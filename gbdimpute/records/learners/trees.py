"""Random forests and Bayesian additive regression trees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from gbdimpute.errors import InputError
from gbdimpute.records.learners.base import Classifier, OneAgainstRest


class RandomForest(Classifier, ClassifierMixin, BaseEstimator):
    """A probability forest. `tried` features compete at each split; 0 means their square root."""

    def __init__(
        self, trees: int = 200, tried: int = 0, leaf: int = 5, random_state: int = 0
    ) -> None:
        self.trees, self.tried, self.leaf, self.random_state = trees, tried, leaf, random_state

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        from gbdimpute.filling.forest import fit_forest  # numba is slow to import

        rng, classes = np.random.default_rng(self.random_state), len(self.classes_)
        self.forest_ = fit_forest(X, y, classes, rng, self.trees, self.tried, self.leaf)

    def _chances(self, X: np.ndarray) -> np.ndarray:
        chances = self.forest_.predict(X)
        return chances / chances.sum(axis=1, keepdims=True)


class Bart(OneAgainstRest, ClassifierMixin, BaseEstimator):
    """Probit Bayesian additive regression trees (Chipman et al. 2010), by stochtree."""

    def __init__(
        self, trees: int = 50, draws: int = 100, beta: float = 2, random_state: int = 0
    ) -> None:
        self.trees, self.draws, self.beta, self.random_state = trees, draws, beta, random_state

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _BartFit:
        try:
            import stochtree
        except ImportError:
            raise InputError("BART needs an extra: pip install 'gbdimpute[bart]'.") from None
        model = stochtree.BARTModel()
        general = {
            "outcome_model": stochtree.OutcomeModel(outcome="binary", link="probit"),
            "sample_sigma2_global": False,
            "random_seed": self.random_state,
        }
        model.sample(
            X,
            y,
            num_gfr=5,
            num_burnin=25,
            num_mcmc=self.draws,
            general_params=general,
            mean_forest_params={"num_trees": self.trees, "beta": self.beta},
        )
        return _BartFit(model)


@dataclass(frozen=True)
class _BartFit:
    model: Any

    def chance(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X, type="mean", terms="y_hat", scale="probability")

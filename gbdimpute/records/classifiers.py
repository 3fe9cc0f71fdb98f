"""The classifiers that scikit-learn lacks, or has only in a form too slow to refit often."""

from __future__ import annotations

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from gbdimpute.errors import InputError
from gbdimpute.filling.logistic import WEAK_RIDGE, fit_logistic, probabilities
from gbdimpute.records.features import with_intercept


class Classifier(ClassifierMixin, BaseEstimator):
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


class Logistic(Classifier):
    """Main-effects logistic or multinomial regression, with a ridge on standardised features."""

    def __init__(self, ridge: float = WEAK_RIDGE) -> None:
        self.ridge = ridge

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        targets = (y[:, None] == np.arange(1, len(self.classes_))).astype(float)
        ridge = np.r_[0, np.full(X.shape[1], self.ridge)]
        self.coefficients_ = fit_logistic(with_intercept(X), targets, ridge, tolerance=1e-4)[0]

    def _chances(self, X: np.ndarray) -> np.ndarray:
        return probabilities(with_intercept(X) @ self.coefficients_)


class RandomForest(Classifier):
    """A probability forest. `tried` features compete at each split; 0 means their square root."""

    def __init__(self, trees: int = 200, tried: int = 0, leaf: int = 5, seed: int = 0) -> None:
        self.trees, self.tried, self.leaf, self.seed = trees, tried, leaf, seed

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        from gbdimpute.filling.forest import fit_forest  # numba is slow to import

        rng, classes = np.random.default_rng(self.seed), len(self.classes_)
        self.forest_ = fit_forest(X, y, classes, rng, self.trees, self.tried, self.leaf)

    def _chances(self, X: np.ndarray) -> np.ndarray:
        chances = self.forest_.predict(X)
        return chances / chances.sum(axis=1, keepdims=True)


class Bart(OneAgainstRest):
    """Probit Bayesian additive regression trees (Chipman et al. 2010), by stochtree."""

    def __init__(self, trees: int = 50, draws: int = 100, beta: float = 2, seed: int = 0) -> None:
        self.trees, self.draws, self.beta, self.seed = trees, draws, beta, seed

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _BartFit:
        try:
            import stochtree
        except ImportError:
            raise InputError("BART needs an extra: pip install 'gbdimpute[bart]'.") from None
        model = stochtree.BARTModel()
        general = {
            "outcome_model": stochtree.OutcomeModel(outcome="binary", link="probit"),
            "sample_sigma2_global": False,
            "random_seed": self.seed % 2**31,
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


class _BartFit:
    def __init__(self, model: object) -> None:
        self.model = model

    def chance(self, X: np.ndarray) -> np.ndarray:
        predict = self.model.predict  # type: ignore[attr-defined]
        return predict(X, type="mean", terms="y_hat", scale="probability")

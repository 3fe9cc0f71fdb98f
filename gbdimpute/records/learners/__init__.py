"""Outcome models by name, with tuning."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np

from gbdimpute.filling.checks import require_choice


@dataclass(frozen=True)
class Learner:
    """Where a classifier of float arrays lives, the settings to tune over, and its usual ones."""

    home: str
    space: Mapping[str, list] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def build(self, seed: int) -> Any:
        model = resolve_name(self.home)(**self.settings)
        if hasattr(model, "random_state"):
            model.random_state = seed % 2**31  # scikit-learn and stochtree take no more
        return model


# The ranges follow Forna et al. (2021), widened where their best values would lie at an edge.
LEARNERS = {
    "adaptive": Learner(f"{__name__}.adaptive:AdaptiveLogistic"),
    "logistic": Learner(f"{__name__}.linear:Logistic", {"ridge": [0.01, 0.16, 1, 3, 10, 30, 100]}),
    "forest": Learner(
        f"{__name__}.trees:RandomForest",
        {"trees": [50, 100, 200, 300], "tried": [*range(3, 11)], "leaf": [1, 5, 10, 20, 30]},
    ),
    "boosting": Learner(
        f"{__name__}.boosting:Boosting",
        {
            "max_iter": [100, 300, 1000],
            "max_depth": [2, 3, 4, 6, 10],
            "min_samples_leaf": [10, 20, 40, 80],
            "learning_rate": [0.003, 0.01, 0.02, 0.05],
        },
        {"max_iter": 150, "max_depth": 4, "learning_rate": 0.05, "early_stopping": False},
    ),
    "bart": Learner(f"{__name__}.trees:Bart", {"trees": [5, 10, 20, 50], "beta": [1.0, 1.5, 2.0]}),
    "network": Learner(
        "sklearn.neural_network:MLPClassifier",
        {"hidden_layer_sizes": [(n,) for n in range(3, 11)], "alpha": [1e-3, 0.01, 0.1, 1, 10]},
        {"hidden_layer_sizes": (5,), "activation": "logistic", "solver": "lbfgs", "alpha": 1},
    ),
    "blend": Learner(f"{__name__}.boosting:Blend"),
    "stepwise": Learner(f"{__name__}.linear:Stepwise", {"penalty": [1, 2, 4, 6]}),
    "lasso": Learner(f"{__name__}.linear:Lasso"),
    "tree": Learner(
        "sklearn.tree:DecisionTreeClassifier",
        {"max_depth": [2, 3, 4, 6, 10], "min_samples_leaf": [7, 20, 50]},
        {"max_depth": 6, "min_samples_leaf": 20},
    ),
    "svm": Learner(f"{__name__}.linear:LinearSvm", {"cost": [0.01, 0.1, 1, 10]}),
    "naive-bayes": Learner(f"{__name__}.bayes:NaiveBayes"),
}


def fit_learner(name: str, X: np.ndarray, y: np.ndarray, seed: int = 0, tune: int = 0) -> Any:
    """A fitted classifier. With `tune`, that many random settings compete by 5-fold log loss
    on these rows alone, so calling it on a training fold keeps the tuning inside the fold.

    >>> fit_learner("logistic", np.array([[-1.0], [1]]), np.array(["a", "b"])).predict([[2]])[0]
    np.str_('b')
    """
    require_choice("learner", name, LEARNERS)
    learner, counts = LEARNERS[name], np.unique(y, return_counts=True)[1]
    if len(counts) == 1 or X.shape[1] == 0:
        return LEARNERS["logistic"].build(seed).fit(X, y)  # only the class shares can be learned
    model = learner.build(seed)
    with warnings.catch_warnings():
        # A network is stopped early on purpose, and a lasso path is solved only roughly.
        warnings.filterwarnings("ignore", ".*converge", UserWarning, "sklearn")
        if not (tune and learner.space and counts.min() >= 5):
            return model.fit(X, y)
        from sklearn.model_selection import ParameterGrid, RandomizedSearchCV, StratifiedKFold

        search = RandomizedSearchCV(
            model,
            learner.space,
            n_iter=min(tune, len(ParameterGrid(learner.space))),
            scoring="neg_log_loss",
            cv=StratifiedKFold(5, shuffle=True, random_state=seed % 2**31),
            random_state=seed % 2**31,
            error_score="raise",
        )
        return search.fit(X, y).best_estimator_


def event_chance(model: Any, X: np.ndarray) -> np.ndarray:
    """The probability of class 1, also from a model that never saw it."""
    return model.predict_proba(X) @ (model.classes_ == 1)

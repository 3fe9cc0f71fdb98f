"""Outcome models by name, with tuning and permutation importance."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.filling.checks import require_choice
from gbdimpute.records.adaptive import AdaptiveLogistic
from gbdimpute.records.classifiers import Bart, Logistic, RandomForest
from gbdimpute.records.prediction.classifiers import MORE_LEARNERS


@dataclass(frozen=True)
class Learner:
    """`build(seed)` gives a classifier of float arrays; `space` lists settings to tune over."""

    build: Callable[[int], Any]
    space: Mapping[str, list]


def _boosting(seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=150, max_depth=4, early_stopping=False, random_state=seed
    )


def _network(seed: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier((5,), "logistic", solver="lbfgs", alpha=1, random_state=seed)


# The ranges follow Forna et al. (2021), widened where their best values would lie at an edge.
LEARNERS: dict[str, Learner] = {
    "adaptive": Learner(lambda seed: AdaptiveLogistic(), {}),
    "logistic": Learner(lambda seed: Logistic(), {"ridge": [0.01, 0.16, 1, 3, 10, 30, 100]}),
    "forest": Learner(
        lambda seed: RandomForest(seed=seed),
        {"trees": [50, 100, 200, 300], "tried": [*range(3, 11)], "leaf": [1, 5, 10, 20, 30]},
    ),
    "boosting": Learner(
        _boosting,
        {
            "max_iter": [100, 300, 1000],
            "max_depth": [2, 3, 4, 6, 10],
            "min_samples_leaf": [10, 20, 40, 80],
            "learning_rate": [0.003, 0.01, 0.02, 0.05],
        },
    ),
    "bart": Learner(
        lambda seed: Bart(seed=seed), {"trees": [5, 10, 20, 50], "beta": [1.0, 1.5, 2.0]}
    ),
    "network": Learner(
        _network,
        {"hidden_layer_sizes": [(n,) for n in range(3, 11)], "alpha": [1e-3, 0.01, 0.1, 1, 10]},
    ),
    **{name: Learner(*entry) for name, entry in MORE_LEARNERS.items()},
}


def fit_learner(name: str, X: np.ndarray, y: np.ndarray, seed: int = 0, tune: int = 0) -> Any:
    """A fitted classifier. With `tune`, that many random settings compete by 5-fold log loss
    on these rows alone, so calling it on a training fold keeps the tuning inside the fold.

    >>> fit_learner("logistic", np.array([[-1.0], [1]]), np.array(["a", "b"])).predict([[2]])[0]
    np.str_('b')
    """
    from sklearn.exceptions import ConvergenceWarning

    require_choice("learner", name, LEARNERS)
    learner, counts = LEARNERS[name], np.unique(y, return_counts=True)[1]
    if len(counts) == 1 or X.shape[1] == 0:
        return Logistic().fit(X, y)  # the class shares, which is all that there is to learn
    model = learner.build(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a network is stopped early on purpose
        if not (tune and learner.space and counts.min() >= 5):
            return model.fit(X, y)
        from sklearn.model_selection import ParameterGrid, RandomizedSearchCV, StratifiedKFold

        search = RandomizedSearchCV(
            model,
            learner.space,
            n_iter=min(tune, len(ParameterGrid(learner.space))),
            scoring="neg_log_loss",
            cv=StratifiedKFold(5, shuffle=True, random_state=seed),
            random_state=seed,
            error_score="raise",
        )
        return search.fit(X, y).best_estimator_


def event_chance(model: Any, X: np.ndarray) -> np.ndarray:
    """The probability of class 1, also from a model that never saw it."""
    return model.predict_proba(X) @ (model.classes_ == 1)


def deal_folds(strata: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row, with every stratum dealt out evenly, however small."""
    order = np.lexsort((rng.random(len(strata)), strata))
    dealt = np.empty(len(strata), dtype=int)
    dealt[order] = np.arange(len(strata)) % folds
    return dealt


def permutation_importance(
    model: Any, X: np.ndarray, y: np.ndarray, sources: list, rng: np.random.Generator
) -> pd.DataFrame:
    """Each held-out row's rise in squared error when a column is shuffled (Breiman 2001).

    `sources` names the column behind each feature; a column's features move together.
    """
    truth = y[:, None] == model.classes_

    def errors(rows: np.ndarray) -> np.ndarray:
        return ((model.predict_proba(rows) - truth) ** 2).sum(axis=1) / 2

    before, rises = errors(X), {}
    for name in dict.fromkeys(sources):
        moves = np.array([source == name for source in sources])
        rises[name] = errors(np.where(moves, rng.permutation(X), X)) - before
    return pd.DataFrame(rises)

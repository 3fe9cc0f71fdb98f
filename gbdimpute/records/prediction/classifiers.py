"""The further classifiers of McCombe et al. (2021) and of the myopia study."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from gbdimpute.filling.logistic import WEAK_RIDGE, fit_logistic
from gbdimpute.records.classifiers import Classifier, Logistic, OneAgainstRest
from gbdimpute.records.features import with_intercept


@dataclass(frozen=True)
class _Line:
    coefficients: np.ndarray

    def chance(self, X: np.ndarray) -> np.ndarray:
        return expit(self.coefficients[0] + X @ self.coefficients[1:])


def _inner_folds(y: np.ndarray, seed: int) -> np.ndarray:
    """Five rows of flags, each marking a held-out fifth."""
    from gbdimpute.records.learners import deal_folds  # which imports this module

    return deal_folds(y, 5, np.random.default_rng(seed)) == np.arange(5)[:, None]


class Stepwise(OneAgainstRest):
    """Logistic regression with backward elimination by AIC, or by another `penalty` a term."""

    def __init__(self, penalty: float = 2) -> None:
        self.penalty = penalty

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _Line:
        design = with_intercept(X)

        def fit(kept: np.ndarray, start: np.ndarray | None) -> tuple:
            ridge = np.where(kept > 0, WEAK_RIDGE, 0)
            mode, precision = fit_logistic(design[:, kept], y[:, None], ridge, None, start, 1e-4)
            linear = design[:, kept] @ mode[:, 0]
            deviance = 2 * (np.logaddexp(0, linear) - y * linear).sum()
            return deviance + self.penalty * len(kept), kept, mode, precision

        score, kept, mode, precision = fit(np.arange(design.shape[1]), None)
        while len(kept) > 1:
            # Wald's statistic finds the few terms that are worth a refit.
            wald = mode[1:, 0] ** 2 / np.diag(np.linalg.inv(precision))[1:]
            trials = [
                fit(np.delete(kept, i), np.delete(mode, i, 0)) for i in 1 + wald.argsort()[:3]
            ]
            if (best := min(trials, key=lambda trial: trial[0]))[0] >= score:
                break
            score, kept, mode, precision = best
        return _Line(np.bincount(kept, mode[:, 0], design.shape[1]))


class Lasso(OneAgainstRest):
    """L1-penalised logistic regression (Friedman et al. 2010). The penalty is on glmnet's
    scale; without one, it is that of the least deviance in 5-fold cross-validation."""

    def __init__(self, penalty: float | None = None, seed: int = 0) -> None:
        self.penalty, self.seed = penalty, seed

    def _fit_one(self, X: np.ndarray, y: np.ndarray) -> _Line:
        centre, scale = X.mean(axis=0), X.std(axis=0) + 1e-12
        X = (X - centre) / scale
        penalties = (abs(X.T @ y).max() / len(y) + 1e-9) * np.geomspace(1, 0.01, 12)
        if self.penalty is not None:
            penalties = np.r_[penalties[penalties > self.penalty], self.penalty]
        elif min(y.sum(), (1 - y).sum()) < 2:
            penalties = penalties[:1]
        else:
            deviance = np.zeros(len(penalties))
            for test in _inner_folds(y, self.seed):
                linear = (
                    with_intercept(X[test]) @ _lasso_path(X[~test], y[~test], penalties, 0.02).T
                )
                deviance += (np.logaddexp(0, linear) - y[test, None] * linear).sum(axis=0)
            penalties = penalties[: deviance.argmin() + 1]
        last = _lasso_path(X, y, penalties, 1e-3)[-1]
        return _Line(np.r_[last[0] - last[1:] @ (centre / scale), last[1:] / scale])


def _lasso_path(X: np.ndarray, y: np.ndarray, penalties: np.ndarray, close: float) -> np.ndarray:
    """Reweighted least squares, with scikit-learn's coordinate descent inside."""
    from sklearn import config_context
    from sklearn.linear_model import lasso_path

    intercept, slopes, path = logit(y.mean()), np.zeros(X.shape[1]), []
    for penalty in penalties:
        for _ in range(20):
            linear = intercept + X @ slopes
            weights = np.maximum(expit(linear) * expit(-linear), 1e-4)
            working = linear + (y - expit(linear)) / weights
            middle, level = weights @ X / weights.sum(), weights @ working / weights.sum()
            rows, target = (
                (X - middle) * np.sqrt(weights)[:, None],
                (working - level) * np.sqrt(weights),
            )
            with config_context(skip_parameter_validation=True):
                new = lasso_path(
                    rows,
                    target,
                    alphas=np.array([penalty]),
                    precompute=rows.T @ rows,
                    Xy=rows.T @ target,
                    coef_init=slopes.copy(),
                    check_input=False,
                    tol=1e-6,
                )[1][:, 0]
            moved, slopes, intercept = abs(new - slopes).max(), new, level - middle @ new
            if moved < 10 * close:  # Newton's next step would be about its square
                break
        path.append(np.r_[intercept, slopes])
    return np.array(path)


class LinearSvm(Classifier):
    """A linear support vector machine with squared hinge loss. Its margins become probabilities
    by a logistic regression on held-out rows (Platt 1999)."""

    def __init__(self, cost: float = 1, seed: int = 0) -> None:
        self.cost, self.seed = cost, seed

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        from sklearn.svm import LinearSVC

        def margins(train: np.ndarray | slice) -> np.ndarray:
            machine = LinearSVC(C=self.cost, dual=False).fit(X[train], y[train])
            return np.c_[machine.intercept_, machine.coef_].T

        self.planes_ = margins(slice(None))
        held_out = with_intercept(X) @ self.planes_
        for test in _inner_folds(y, self.seed) if np.bincount(y).min() >= 5 else ():
            held_out[test] = with_intercept(X[test]) @ margins(~test)
        self.scaling_ = Logistic().fit(held_out, y)

    def _chances(self, X: np.ndarray) -> np.ndarray:
        return self.scaling_.predict_proba(with_intercept(X) @ self.planes_)


class NaiveBayes(Classifier):
    """Naive Bayes that skips missing values. A column of level numbers (0, 1, 2, ...) is a
    category, with one added to each count; any other is normal within each class."""

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        member = y == np.arange(len(self.classes_))[:, None]
        self.prior_ = np.log(member.mean(axis=1))
        self.tables_: dict[int, np.ndarray] = {}
        self.normals_: dict[int, np.ndarray] = {}
        for column, cells in enumerate(X.T):
            known = cells[np.isfinite(cells)]
            groups = [cells[own & np.isfinite(cells)] for own in member]
            if len(levels := np.unique(known)) < 2:
                continue
            if (levels % 1 == 0).all() and levels[0] >= 0 and levels[-1] < 250:
                width = int(levels[-1]) + 1
                counts = 1 + np.array(
                    [np.bincount(own.astype(int), minlength=width) for own in groups]
                )
                self.tables_[column] = np.log(counts / counts.sum(axis=1, keepdims=True)).T
            else:
                # Without a floor, a class that never varied would veto every other value.
                groups = [own if len(own) > 1 else known for own in groups]
                moments = [(own.mean(), max(own.std(ddof=1), known.std() / 10)) for own in groups]
                self.normals_[column] = np.array(moments).T

    def _chances(self, X: np.ndarray) -> np.ndarray:
        total = np.tile(self.prior_, (len(X), 1))
        for column, table in self.tables_.items():
            seen = np.isin(X[:, column], np.arange(len(table)))
            total[seen] += table[X[seen, column].astype(int)]
        for column, (mean, sd) in self.normals_.items():
            total -= np.nan_to_num(((X[:, [column]] - mean) / sd) ** 2 / 2 + np.log(sd))
        return softmax(total, axis=1)


class Blend(Classifier):
    """The mean probability of boosted trees (counted twice), a random forest and the adaptive
    logistic model. The last carries smooth effects, and the trees carry the rest. Of a column
    with holes, boosting sees the values and the other two see only where they are missing."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        from gbdimpute.records.learners import LEARNERS  # which imports this module

        boosting, *others = (
            LEARNERS[n].build(self.seed) for n in ("boosting", "forest", "adaptive")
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


def _tree(seed: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(min_samples_leaf=20, max_depth=6, random_state=seed)


# Each is a `Learner`: how to build it from a seed, and the settings to tune over.
MORE_LEARNERS: dict[str, tuple[Callable[[int], Any], dict[str, list]]] = {
    "blend": (Blend, {}),
    "stepwise": (lambda seed: Stepwise(), {"penalty": [1, 2, 4, 6]}),
    "lasso": (lambda seed: Lasso(seed=seed), {}),
    "tree": (_tree, {"max_depth": [2, 3, 4, 6, 10], "min_samples_leaf": [7, 20, 50]}),
    "svm": (lambda seed: LinearSvm(seed=seed), {"cost": [0.01, 0.1, 1, 10]}),
    "naive-bayes": (lambda seed: NaiveBayes(), {}),
}

"""The two models behind weighting: who has the event, and whose outcome gets recorded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from gbdimpute.filling.chains import stream
from gbdimpute.filling.logistic import fit_logistic
from gbdimpute.records.cases import Cases
from gbdimpute.records.features import independent_columns, with_intercept
from gbdimpute.records.learners import event_chance, fit_learner
from gbdimpute.records.learners.base import deal_folds
from gbdimpute.records.overlap import Gap, column_gaps, covered, joint_gap

FOLDS = 5
# Of the predictors. They move only the correction, so they differ little and a few serve.
IMPUTATIONS = 5


@dataclass(frozen=True)
class Settings:
    """What a method may need besides the cases."""

    learner: str = "adaptive"
    tune: int = 0
    m: int = 20
    delta: float = 0.0
    training: float = 0.8  # the share of known rows on which a threshold method trains
    seed: int = 0


@dataclass(frozen=True)
class CrossFit:
    """For each modelled row, predictions by models that never saw it."""

    risk: np.ndarray
    propensity: np.ndarray
    unseen: np.ndarray  # the rows in a gap


class Nuisance:
    """Both models, cross-fitted (Chernozhukov et al. 2018), and the `gaps` that neither sees."""

    def __init__(self, cases: Cases, settings: Settings) -> None:
        self.cases, self.settings = cases, settings
        self.gaps: list[Gap] = []
        self.imputes, self._propensity = False, np.ones(len(cases.known))
        if not cases.known.all():
            self.gaps, self._propensity = fit_response(cases, settings)
            self.imputes = bool(cases.imputed.any())

    def recorded(self) -> list[CrossFit]:
        """One fit, with the mean and a flag for each hole in a predictor."""
        cases = self.cases
        risk = cases.outcome if cases.known.all() else self._risks([cases.values])[0]
        return [CrossFit(risk, self._propensity, covered(self.gaps, len(risk)))]

    def imputed(self) -> list[CrossFit]:
        """A fit for each imputation of the predictors, if any needs imputing."""
        if not self.imputes:
            return self.recorded()
        cases, settings = self.cases, self.settings
        tables = list(cases.completed(IMPUTATIONS, settings.seed))
        unseen = [covered([gap.after(table) for gap in self.gaps], len(table)) for table in tables]
        chances = _propensities(cases, settings, tables, ~np.array(unseen))
        return [CrossFit(*each) for each in zip(self._risks(tables), chances, unseen, strict=True)]

    def _risks(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        known = np.tile(self.cases.known, (len(tables), 1))
        return _held_out(self.cases, self.settings, tables, self.cases.outcome == 1, known)


def fit_response(cases: Cases, settings: Settings) -> tuple[list[Gap], np.ndarray]:
    """From the recorded values: the gaps, and each row's chance of a known outcome."""

    def outside(gaps: list[Gap]) -> np.ndarray:
        seen = ~covered(gaps, len(cases.known))
        return _propensities(cases, settings, [cases.values], seen[None])[0]

    propensity = outside(gaps := column_gaps(cases))
    if joint := joint_gap(cases, propensity, ~covered(gaps, len(propensity))):
        propensity = outside(gaps := gaps + joint)
    return gaps, propensity


def _propensities(
    cases: Cases, settings: Settings, tables: Sequence[np.ndarray], seen: np.ndarray
) -> np.ndarray:
    """Rows in a gap stay out of the response model, and stand for themselves alone."""
    known = cases.known
    if not (known & seen).any(axis=1).all():
        return np.ones(seen.shape)
    chances = _held_out(cases, Settings(seed=settings.seed), tables, known, seen)
    # No one row may stand for more than a fifth of the table, unless so few are known.
    return np.where(seen, np.maximum(chances, min(5 / len(known), known.mean() / 4)), 1)


def _held_out(
    cases: Cases,
    settings: Settings,
    tables: Sequence[np.ndarray],
    target: np.ndarray,
    usable: np.ndarray,
) -> np.ndarray:
    """Tables x rows of the chance of `target`, learned from the `usable` rows of other folds.

    Each fold trains on one table and predicts for all. The estimate is insensitive to small
    errors in either model, so fitting both to every table would add only time.
    """
    # In a small table the luck of one split would move the estimate, so several are averaged.
    rng, splits = stream(settings.seed, 4), int(np.clip(1500 // len(target), 1, 10))
    folds = [deal_folds(cases.state, FOLDS, rng) for _ in range(splits)]
    features = [cases.features_of(table) for table in tables]
    chances = np.full((splits, *usable.shape), target[usable[0]].mean())
    for (split, fold), number in product(enumerate(folds), range(FOLDS)):
        test, own = fold == number, number % len(tables)
        if test.any() and (train := usable[own] & ~test).any():
            X, y = features[own][train], target[train].astype(int)
            model = fit_learner(settings.learner, X, y, settings.seed, settings.tune)
            held = np.vstack([each[test] for each in features])
            chances[split][:, test] = event_chance(model, held).reshape(len(tables), -1)
    return chances.mean(axis=0)


def plain_logistic(
    features: np.ndarray, target: np.ndarray, train: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Unpenalised main effects, as `glm` fits them: every row's chance, and the design."""
    design = with_intercept(features)
    design = design[:, independent_columns(design[train])]
    coefficients = fit_logistic(design[train], target[train, None].astype(float), 1e-8)[0]
    return expit(design @ coefficients[:, 0]), design


class Response:
    """Inverse probability weights from a plain logistic model of the `modelled` rows."""

    def __init__(self, features: np.ndarray, known: np.ndarray) -> None:
        self.known = known
        if known.all():
            self.chance, self.design = np.ones(len(known)), np.empty((len(known), 0))
        else:
            self.chance, self.design = plain_logistic(features, known, np.ones_like(known))
        self.weights = known / np.maximum(self.chance, 1e-12)
        information = (self.design.T * (self.chance * (1 - self.chance))) @ self.design
        self.covariance = np.linalg.pinv(information, hermitian=True)

    def credit(self, influence: np.ndarray) -> np.ndarray:
        """What to add to weighted influence values because the weights were estimated."""
        slope = self.design.T @ (influence * (1 - self.chance))
        return (self.chance - self.known) * (self.design @ (self.covariance @ slope))

"""The two models behind weighting: who has the event, and whose outcome gets recorded."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from gbdimpute.filling.chains import stream
from gbdimpute.filling.logistic import fit_logistic
from gbdimpute.records.cases import Cases
from gbdimpute.records.features import independent_columns, with_intercept
from gbdimpute.records.learners import deal_folds, event_chance, fit_learner
from gbdimpute.records.overlap import Gap, column_gaps, covered, joint_gap

FOLDS = 5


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
    gaps: list[Gap]

    @property
    def unseen(self) -> np.ndarray:
        return covered(self.gaps, len(self.risk))


def cross_fit(cases: Cases, settings: Settings) -> CrossFit:
    """Chernozhukov et al. (2018). Rows in a gap stay out of the response model."""
    known, X = cases.known, cases.features
    if known.all():
        return CrossFit(cases.outcome, np.ones(len(known)), [])
    kind = np.nan_to_num(cases.outcome, nan=2)
    # In a small table the luck of one split would move the estimate, so several are averaged.
    rng, splits = stream(settings.seed, 4), int(np.clip(1500 // len(known), 1, 10))
    folds = [deal_folds(kind, FOLDS, rng) for _ in range(splits)]

    def held_out(learner: str, target: np.ndarray, usable: np.ndarray) -> np.ndarray:
        chances = np.full((splits, len(target)), target[usable].mean())
        for (split, fold), number in product(enumerate(folds), range(FOLDS)):
            test = fold == number
            if test.any() and (train := usable & ~test).any():
                model = fit_learner(learner, X[train], target[train], settings.seed, settings.tune)
                chances[split, test] = event_chance(model, X[test])
        return chances.mean(axis=0)

    gaps = column_gaps(cases)
    seen = ~covered(gaps, len(known))
    if (known & seen).any():
        propensity = held_out("adaptive", known.astype(int), seen)
        if joint := joint_gap(cases, propensity, seen):
            gaps, seen = gaps + joint, seen & ~joint[0].rows
            propensity = held_out("adaptive", known.astype(int), seen)
    else:
        propensity = np.ones(len(known))
    # No one row may stand for more than a fifth of the table, unless so few are known.
    floor = min(5 / len(known), known.mean() / 4)
    risk = held_out(settings.learner, kind.astype(int), known)
    return CrossFit(risk, np.where(seen, np.maximum(propensity, floor), 1), gaps)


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

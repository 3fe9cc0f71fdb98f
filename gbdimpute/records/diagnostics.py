"""Whose outcome is never known, and what predicts the outcome."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import stream
from gbdimpute.records.cases import read_cases
from gbdimpute.records.learners import fit_learner
from gbdimpute.records.learners.base import fold_masks
from gbdimpute.records.nuisance import FOLDS, Settings, fit_response
from gbdimpute.records.rates import describe
from gbdimpute.records.results import Result


def check_overlap(frame: pd.DataFrame, outcome: str, seed: int = 0, **roles: Any) -> Result:
    """The kinds of case whose outcome is never known, if any, and how uneven the weights are.

    >>> age = np.tile(np.arange(20, 80), 5)
    >>> cases = pd.DataFrame({"age": age, "died": np.where(age < 70, age % 2, np.nan)})
    >>> check_overlap(cases, "died").table["where"].tolist()
    ['age is 70 or more']
    """
    cases = read_cases(frame, outcome, **roles)
    gaps, propensity = fit_response(cases, Settings(seed=seed))
    rows = [(gap.reason, gap.rows.sum(), cases.known[gap.rows].sum()) for gap in gaps]
    weights = 1 / propensity[cases.known]
    note = (
        f"{'Apart from these, every' if rows else 'Every'} kind of case has known outcomes. The "
        f"largest weight is {weights.max():.1f}, and the {len(weights):,} known outcomes are worth "
        f"{weights.sum() ** 2 / (weights @ weights):,.0f} evenly weighted ones."
    )
    return Result(pd.DataFrame(rows, columns=["where", "rows", "known"]), (*cases.notes, note))


def importance(
    frame: pd.DataFrame,
    outcome: str,
    learner: str = "adaptive",
    tune: int = 0,
    seed: int = 0,
    **roles: Any,
) -> Result:
    """How much the held-out Brier score worsens when each predictor is shuffled (Breiman 2001).

    >>> rng = np.random.default_rng(0)
    >>> cases = pd.DataFrame(rng.normal(size=(200, 2)), columns=["noise", "dose"])
    >>> importance(cases.assign(ill=cases.dose > 0), "ill").table.predictor[0]
    'dose'
    """
    cases, rng = read_cases(frame, outcome, **roles), stream(seed, 4)
    X, y = cases.features[cases.known], cases.outcome[cases.known].astype(int)
    if X.shape[1] == 0 or np.bincount(y, minlength=2).min() < FOLDS:
        raise InputError(f"Importance needs a predictor and {FOLDS} known outcomes of each class.")
    parts = []
    for test in fold_masks(y, rng):
        model = fit_learner(learner, X[~test], y[~test], seed, tune)
        parts.append(_rises(model, X[test], y[test], cases.encoder.sources, rng))
    rises = pd.concat(parts)
    table = pd.DataFrame({"importance": rises.mean(), "se": rises.sem()}).rename_axis("predictor")
    table = table.sort_values("importance", ascending=False).reset_index()
    return Result(table, (describe(cases), *cases.notes))


def _rises(
    model: Any, X: np.ndarray, y: np.ndarray, sources: list, rng: np.random.Generator
) -> pd.DataFrame:
    """Each held-out row's rise in squared error when a column is shuffled.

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

"""Where the holes are, whether they look random, and what predicts the outcome."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import stream
from gbdimpute.filling.schema import Kinds, Schema
from gbdimpute.records.cases import read_cases
from gbdimpute.records.features import independent_columns, with_intercept
from gbdimpute.records.learners import deal_folds, fit_learner, permutation_importance
from gbdimpute.records.nuisance import FOLDS, Settings, fit_response
from gbdimpute.records.rates import describe
from gbdimpute.records.results import Result

MOST_WORK = 3e7  # patterns x columns squared, in Little's test


@dataclass(frozen=True)
class LittleTest:
    statistic: float
    df: int
    p: float
    patterns: int

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)])


def patterns(frame: pd.DataFrame) -> pd.DataFrame:
    """Each set of columns that are missing together, commonest first.

    >>> patterns(pd.DataFrame({"a": [1, None, None], "b": [1, 2, 3]})).missing.tolist()
    ['a', '']
    """
    holes, members = _patterns(frame.isna().to_numpy())
    names = np.array([str(name) for name in frame])
    rows = np.array([len(own) for own in members])
    table = pd.DataFrame({"rows": rows, "share": rows / len(frame), "holes": holes.sum(axis=1)})
    table["missing"] = [", ".join(names[pattern]) for pattern in holes]
    return table.sort_values(["rows", "holes"], ascending=[False, True], ignore_index=True)


def _patterns(holes: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    if not holes.size:
        raise InputError("The table has no rows, or no column that varies.")
    packed = np.ascontiguousarray(np.packbits(holes, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, which, counts = np.unique(keys, True, True, True)
    return holes[first], np.split(which.argsort(kind="stable"), counts.cumsum()[:-1])


def little_test(frame: pd.DataFrame, kinds: Kinds | None = None) -> LittleTest:
    """Little's (1988) test that values are missing completely at random.

    A small p says that means differ between patterns. A large one proves nothing, and no test
    can tell missing at random from missing not at random. Categories enter as indicators.

    >>> x = np.linspace(0, 9, 40)
    >>> little_test(pd.DataFrame({"x": x, "y": np.where(x < 5, np.sin(x), np.nan)})).p < 0.001
    True
    """
    schema = Schema.learn(frame, kinds)
    table = schema.indicators(schema.encode(frame))
    table = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    # An exact sum or copy with the same holes adds degrees of freedom and nothing else.
    table = table[:, independent_columns(with_intercept(np.nan_to_num(table)))[1:]]
    table = table[~np.isnan(table).all(axis=1)]
    holes, members = _patterns(np.isnan(table))
    if len(holes) * table.shape[1] ** 2 > MOST_WORK or len(table) <= table.shape[1]:
        raise InputError("Little's test needs fewer columns than this table has. Leave some out.")
    counts, seen = np.array([len(own) for own in members]), ~holes
    rows = [with_intercept(np.nan_to_num(table[own])) for own in members]
    moments = np.array([own.T @ own for own in rows])
    mean, inverses = _normal_em(moments, seen)
    gaps = (moments[:, 0, 1:] / counts[:, None] - mean) * seen
    statistic = float(np.einsum("k,ki,kij,kj", counts, gaps, inverses, gaps))
    df = int(seen.sum() - table.shape[1])
    return LittleTest(
        statistic if df else 0.0, df, float(chdtrc(df, statistic)) if df else 1.0, len(holes)
    )


def _normal_em(moments: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maximum-likelihood mean, and each pattern's inverse covariance of its seen columns.
    `moments` has each pattern's cross-products of a constant and the columns."""
    d, counts = seen.shape[1], moments[:, 0, 0]
    both, identity = seen[:, :, None] & seen[:, None], np.eye(d)
    mean, covariance = np.zeros(d), identity
    for _ in range(500):
        inverses = np.linalg.inv(np.where(both, covariance + 1e-9 * identity, identity)) * both
        slopes = covariance @ inverses
        expect = np.concatenate([(mean - slopes @ mean)[:, :, None], slopes], axis=2)
        weighted = expect @ moments
        doubt = covariance - np.tensordot(counts, slopes, 1) @ covariance / counts.sum()
        before = np.c_[mean, covariance]
        mean = weighted[:, :, 0].sum(axis=0) / counts.sum()
        squares = np.tensordot(weighted, expect, ([0, 2], [0, 2])) / counts.sum()
        covariance = squares + doubt - np.outer(mean, mean)
        covariance = (covariance + covariance.T) / 2
        if abs(np.c_[mean, covariance] - before).max() < 1e-6:
            break
    return mean, inverses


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
    for test in deal_folds(y, FOLDS, rng) == np.arange(FOLDS)[:, None]:
        model = fit_learner(learner, X[~test], y[~test], seed, tune)
        parts.append(permutation_importance(model, X[test], y[test], cases.encoder.sources_, rng))
    rises = pd.concat(parts)
    table = pd.DataFrame({"importance": rises.mean(), "se": rises.sem()}).rename_axis("predictor")
    table = table.sort_values("importance", ascending=False).reset_index()
    return Result(table, (describe(cases), *cases.notes))

"""How far the unknown outcomes would have to differ from the known to change a conclusion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.records.cases import read_cases
from gbdimpute.records.estimators import imputation
from gbdimpute.records.nuisance import Settings
from gbdimpute.records.rates import describe
from gbdimpute.records.results import Result

DELTAS = (-3, -2, -1.5, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 1.5, 2, 3)


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Result):
    """The estimate at each delta. `tipping_point` is None if the conclusion never changes."""

    tipping_point: float | None


def tipping_point(
    frame: pd.DataFrame,
    outcome: str,
    reference: float | None = None,
    *,
    deltas: Sequence[float] = DELTAS,
    m: int = 20,
    seed: int = 0,
    **roles: Any,
) -> Sensitivity:
    """Impute with each delta added to the log odds of the event (van Buuren 2018, section 3.8).

    Delta 0 is missing at random, and 0.69 doubles the odds in the unknown cases. The tipping point
    is the delta nearest 0 at which a limit of the interval crosses `reference`.

    >>> cases = pd.DataFrame({"died": [1, 0, 0, 0, None, None] * 50})
    >>> tipping_point(cases, "died", reference=0.4).tipping_point > 0
    True
    """
    grid = np.unique(np.r_[deltas, 0.0])
    if not np.isfinite(grid).all() or not (reference is None or 0 < reference < 1):
        raise InputError("Deltas must be finite, and the reference a proportion such as 0.05.")
    cases = read_cases(frame, outcome, **roles)
    if np.nanmin(cases.outcome) == np.nanmax(cases.outcome):
        raise InputError("Every known outcome is of one class, so there are no odds to shift.")
    # One seed throughout makes the curve smooth.
    rows = [imputation(cases, Settings(m=m, delta=delta, seed=seed)).rows[0] for delta in grid]
    table = pd.concat(
        [pd.DataFrame({"delta": grid, "odds_ratio": np.exp(grid)}), pd.DataFrame(rows)], axis=1
    )
    notes, point = [describe(cases), *cases.notes], None
    if reference is not None:
        crossings = [x for end in ("lower", "upper") for x in _zeros(grid, table[end] - reference)]
        point = min(crossings, key=abs, default=None)
        base = rows[int(grid.searchsorted(0))]
        side = (
            "is above"
            if base["lower"] > reference
            else "is below"
            if base["upper"] < reference
            else "includes"
        )
        change = (
            f"No delta from {grid[0]:g} to {grid[-1]:g} changes that."
            if point is None
            else f"That changes at delta {point:.2f}: unknown cases with {np.exp(point):.2f} "
            "times the odds of like known cases."
        )
        notes.append(f"If missing at random, the interval {side} {reference:g}. {change}")
    return Sensitivity(table, tuple(notes), point)


def _zeros(x: np.ndarray, heights: pd.Series) -> list[float]:
    y = heights.to_numpy()
    changes = np.flatnonzero((y[:-1] > 0) != (y[1:] > 0))
    return [float(x[i] + (x[i + 1] - x[i]) * y[i] / (y[i] - y[i + 1])) for i in changes]

"""Finding kinds of case whose outcome is never, or all but never, known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from gbdimpute.errors import listing
from gbdimpute.filling.schema import Column
from gbdimpute.records.cases import Cases

# A kind of case is out of sight if fewer than 5, and at most 2%, have a known outcome...
FEW, SHARE = 5, 0.02
# ...and chance would leave any of the kinds examined so bare less often than this.
CHANCE = 0.01


@dataclass(frozen=True)
class Gap:
    """Modelled rows about which the known outcomes say nothing."""

    reason: str
    rows: np.ndarray
    place: int | None = None  # of the predictor that marks them, if one does

    def after(self, filled: np.ndarray) -> Gap:
        """With the rows whose hole has been imputed into the gap. PMM draws recorded values."""
        if self.place is None:
            return self
        cells = filled[:, self.place]
        return replace(self, rows=np.isin(cells, cells[self.rows]))


def column_gaps(cases: Cases) -> list[Gap]:
    """Groups, categories and ranges of one predictor that are out of sight, largest first."""
    known, gaps = cases.known, []
    if cases.groups is not None:
        own = cases.groups.iloc[cases.modelled]
        bare = ~pd.Series(known).groupby(own.to_numpy()).transform("any").to_numpy(dtype=bool)
        if bare.any():
            gaps.append(Gap(f"{own.name} is {listing(own[bare].unique())}", bare))
    tests = int(np.maximum(cases.schema.levels, 2).sum())
    found = [
        gap
        for place, column in enumerate(cases.schema.used)
        for gap in _candidates(column, place, cases.values[:, place], known)
        if _is_bare(gap.rows, known, tests)
    ]
    for gap in sorted(found, key=lambda gap: -gap.rows.sum()):
        if _is_bare(gap.rows & ~covered(gaps, len(known)), known, tests):
            gaps.append(gap)
    return gaps


def joint_gap(cases: Cases, propensity: np.ndarray, among: np.ndarray) -> list[Gap]:
    """The rows least likely to respond, by a model of all predictors, if they are out of sight."""
    rows = _tail(np.where(among, -propensity, np.nan), cases.known)
    if not _is_bare(rows[among], cases.known[among], 2):
        return []
    features = cases.features[among]
    shift = features[rows[among]].mean(axis=0) - features.mean(axis=0)
    strength = pd.Series(abs(shift) / (features.std(axis=0) + 1e-12), cases.encoder.sources)
    names = strength[strength >= strength.max() / 2].nlargest(4).index.unique()
    return [Gap(f"certain values of {listing(names)} meet", rows)]


def covered(gaps: list[Gap], n: int) -> np.ndarray:
    return np.any([np.zeros(n, dtype=bool), *(gap.rows for gap in gaps)], axis=0)


def _candidates(column: Column, place: int, cells: np.ndarray, known: np.ndarray) -> Iterator[Gap]:
    yield Gap(f"{column.name} is empty", np.isnan(cells))
    for code, level in enumerate(column.levels):
        yield Gap(f"{column.name} is {level}", cells == code, place)
    if column.levels:
        return
    for sign, side in ((1, "more"), (-1, "less")):
        if (rows := _tail(sign * cells, known)).any():
            edge = sign * (sign * cells[rows]).min()
            text = pd.Timestamp(edge, unit="D").date() if column.kind == "date" else f"{edge:g}"
            yield Gap(f"{column.name} is {text} or {side}", rows, place)
    # A stretch inside the range, such as a month without follow-up.
    seen = np.unique(cells[known & ~np.isnan(cells)])
    unseen = ~np.isnan(cells) & ~np.isin(cells, seen)
    stretch = np.where(unseen, seen.searchsorted(cells), 0)
    if len(counts := np.bincount(stretch, minlength=len(seen))[1 : len(seen)]):
        rows = stretch == 1 + counts.argmax()
        # There are as many stretches as values, so chance alone makes some long.
        if rows.any() and _is_bare(rows, known, len(seen) ** 2):
            ends = np.array([cells[rows].min(), cells[rows].max()])
            low, high = (
                pd.to_datetime(ends, unit="D").date
                if column.kind == "date"
                else [f"{end:g}" for end in ends]
            )
            yield Gap(f"{column.name} is from {low} to {high}", rows, place)


def _tail(score: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The top rows by `score` that are most surprisingly bare of known outcomes."""
    best, least = np.zeros(len(score), dtype=bool), 1.0
    for edge in np.sort(score[known & ~np.isnan(score)])[-FEW:]:  # the longest tail first
        rows = score > edge
        n, seen = rows.sum(), known[rows].sum()
        if n and seen <= SHARE * n and (chance := bdtr(seen, n, known.mean())) < least:
            best, least = rows, chance
    return best


def _is_bare(rows: np.ndarray, known: np.ndarray, tests: int) -> bool:
    n, seen = rows.sum(), known[rows].sum()
    if not n or seen >= FEW or seen > SHARE * n:
        return False
    rate = known[~rows].mean() if n < len(rows) else 0
    # A sliver of the table is often just the thin end of a smooth trend.
    return bool(bdtr(seen, n, rate if n > 0.05 * len(rows) else rate / 4) * tests < CHANCE)

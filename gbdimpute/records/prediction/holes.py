"""The holes of one table, learned and imposed on another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.filling.checks import require_columns
from gbdimpute.filling.schema import Column
from gbdimpute.records.events import as_list


@dataclass(frozen=True, eq=False)
class LearnedHoles:
    """From `learn_holes`; it serves wherever a `Scenario` does. In the source, a row's share of
    holes is about `rate` + `slope` x its driver in SDs."""

    columns: tuple[str, ...]
    driver: str | None
    rate: float
    slope: float
    patterns: np.ndarray = field(repr=False)  # in the order of the source's driver
    by_name: bool = field(repr=False)
    mechanism: str = field(default="learned", repr=False)
    name: str = field(default="", repr=False)
    size: float = field(default=1.0, repr=False)

    def hide(self, frame: pd.DataFrame, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """A copy of `frame` in which each row has the holes of a source row of like rank."""
        require_columns(frame, [*self.columns, self.driver])
        rng, n = np.random.default_rng(seed), len(frame)
        rank = rng.random(n)
        if self.driver is not None:
            values = pd.Series(Column(self.driver, "number").encode(frame[self.driver]))
            low, high = values.rank(method="min") - 1, values.rank(method="max")
            rank = np.where(values.isna(), rank, (low + rank * (high - low)) / values.count())
        holes = self.patterns[(rank * len(self.patterns)).astype(int)]
        if not self.by_name:
            count = (holes.mean(axis=1) * len(self.columns) + rng.random(n)).astype(int)
            holes = rng.permuted(np.arange(len(self.columns)) < count[:, None], axis=1)
        holed = frame.copy()
        for name, own in zip(self.columns, holes.T, strict=True):
            holed[name] = frame[name].mask(own)
        return holed


def learn_holes(
    source: pd.DataFrame,
    columns: Sequence[str] = (),
    driver: str | None = None,
    onto: Sequence[str] = (),
    onto_driver: str | None = None,
) -> LearnedHoles:
    """Learn how `columns` (default: all with holes) go missing together, and with a numeric
    `driver` (after McCombe et al. 2021).

    If the other table's columns are different ones, name them in `onto`: each row's share of
    holes is then carried over, but not their places. Drivers are matched by rank, so
    `onto_driver` may be on any scale that runs the same way.

    >>> clinic = pd.DataFrame({"age": [60, 70, 80, 90], "score": [9, 7, None, None]})
    >>> trial = pd.DataFrame({"age": [20, 50], "score": [1, 2]})
    >>> learn_holes(clinic, driver="age").hide(trial).score.tolist()
    [1.0, nan]
    """
    require_columns(source, [*as_list(columns), driver])
    names = as_list(columns) or [n for n in source if n != driver and source[n].isna().any()]
    holes, slope = source[names].isna().to_numpy(), 0.0
    if not holes.any():
        raise InputError("The table to learn from has no holes in the columns to be hidden.")
    if onto_driver is not None and driver is None:
        raise InputError("Name the source's driver as well as the other table's.")
    if driver is not None:
        values = pd.Series(Column(driver, "number").encode(source[driver]))
        if values.nunique() < 2:
            raise InputError(f"The driver '{driver}' does not vary. Choose another, or none.")
        known = values.notna().to_numpy()
        slope = float(np.cov(values[known], holes[known].mean(axis=1))[0, 1] / values.std())
        # Rows without a driver, often the emptiest, are spread evenly so that none is lost.
        rank = values.rank(pct=True).to_numpy(copy=True)
        rank[~known] = (np.arange((~known).sum()) + 0.5) / max((~known).sum(), 1)
        holes = holes[rank.argsort(kind="stable")]
    targets = tuple(as_list(onto) or names)
    return LearnedHoles(
        targets, onto_driver or driver, float(holes.mean()), slope, holes, not as_list(onto)
    )

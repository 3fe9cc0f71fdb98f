"""What is known about a measurement's error, and the calibration that follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_columns
from gbdimpute.filling.schema import Column, Kinds, Schema
from gbdimpute.records.events import as_list

FEWEST_CHECKS = 10  # rows with a true value, or with a second reading
LEAST_RELIABILITY = 0.05  # the true value's variance over the noise's, given the other columns
Variance = np.ndarray | float


@dataclass(frozen=True)
class MeasurementError:
    """How the true value of `column` is known (Keogh and Bartlett 2021).

    - Validation subsample: `column` holds true values in some rows, and `proxies` name what was
      recorded in its place. A proxy may be biased in any linear way.
    - Replicates: `readings` are two or more columns, each the true value plus its own noise.
      Only some rows need a second. `column` is then just the true value's name.
    - Known `variance` of that noise: of the `readings`, or else of `column` itself.

    >>> MeasurementError("pressure", readings=["first", "second"]).design
    'replicates'
    """

    column: str
    proxies: Sequence[str] = ()
    readings: Sequence[str] = ()
    variance: float | None = None

    def __post_init__(self) -> None:
        readings = as_list(self.readings) or [self.column] * (self.variance is not None)
        object.__setattr__(self, "readings", tuple(readings))
        object.__setattr__(self, "proxies", tuple(as_list(self.proxies)))
        if self.variance is not None and not 0 < self.variance < np.inf:
            raise InputError(f"The error variance must be a number above 0, not {self.variance}.")
        if len(set(self.recorded)) < len(self.recorded) or self.column in self.proxies:
            raise InputError("Name each reading and proxy once, and no proxy as the true value.")
        if self.variance is None and (len(readings) == 1 or not self.recorded):
            raise InputError(
                f"Nothing tells how large the error in '{self.column}' is. Name its proxies if "
                "some rows have the true value, or two readings, or the error variance."
            )

    @property
    def design(self) -> str:
        if self.variance is not None:
            return "a known error variance"
        return "replicates" if self.readings else "a validation subsample"

    @property
    def recorded(self) -> list[str]:
        """The error-prone columns of the user's table."""
        return [*self.proxies, *self.readings]

    @property
    def stand_ins(self) -> list[str]:
        """The same in a table from `prepare`. A naive analysis takes the first for the truth."""
        return [*self.proxies, *self.renamed]

    @property
    def renamed(self) -> list[str]:
        """The readings' names in a table from `prepare`."""
        return [f"{name} (as read)" if name == self.column else name for name in self.readings]

    def prepare(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with the true value as a column of its own, empty where it is not known."""
        require_columns(frame, self.recorded)
        table = frame.rename(columns=dict(zip(self.readings, self.renamed, strict=True)))
        return table if self.column in table else table.assign(**{self.column: np.nan})

    def without_truth(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` as it would be recorded outside the validation subsample."""
        return frame.drop(
            columns=[self.column] * (self.column not in self.readings), errors="ignore"
        )

    def check(self, truth: np.ndarray, readings: np.ndarray, predictors: int) -> None:
        """Refuse training rows that cannot show how large the error is."""
        known, counts = np.isfinite(truth).sum(), np.isfinite(readings).sum(axis=1)
        if self.readings and known:
            raise InputError(
                f"'{self.column}' has {known:,} values of its own. If they are true values, name "
                f"{listing(self.readings)} as proxies. If not, name '{self.column}' as a reading."
            )
        if not self.readings and known < FEWEST_CHECKS + predictors:
            raise InputError(
                f"Only {known} rows have a true '{self.column}', and with these predictors the "
                f"calibration needs {FEWEST_CHECKS + predictors}. Validate more, or use fewer."
            )
        if self.design == "replicates" and (twice := (counts > 1).sum()) < FEWEST_CHECKS:
            raise InputError(
                f"Only {twice} rows have two readings of '{self.column}', and the error variance "
                f"needs {FEWEST_CHECKS}. Add replicates, or give the variance."
            )


@dataclass(frozen=True)
class Readings:
    """Each row's number of readings, their mean (0 for none) and their squares about it."""

    count: np.ndarray
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Readings:
        count = np.isfinite(values).sum(axis=1)
        mean = np.nansum(values, axis=1) / np.maximum(count, 1)
        return cls(count, mean, np.nansum((values - mean[:, None]) ** 2, axis=1))

    def update(self, mean: np.ndarray, spread: Variance, noise: Variance) -> tuple[np.ndarray, ...]:
        """The true value's mean and variance given the readings, from those without them."""
        trust = self.count * spread / np.maximum(self.count * spread + noise, 1e-300)
        return mean + trust * (self.mean - mean), spread * (1 - trust)

    def calibrate(
        self, design: np.ndarray, weights: np.ndarray, noise: float | None
    ) -> tuple[np.ndarray, float, float]:
        """By moments (Carroll et al. 2006, section 4.4): the true value's prediction from
        `design`, its variance about that, which may come out negative, and the noise's."""
        if noise is None:
            noise = weights @ self.squares / max(weights @ np.maximum(self.count - 1, 0), 1e-300)
        weights = weights * self.count
        mean, rank = least_squares(design, self.mean, weights)
        read = (self.count > 0).sum()
        total = np.average((self.mean - mean) ** 2, weights=weights) * read / max(read - rank, 1)
        share = np.average(1 / np.maximum(self.count, 1), weights=weights)
        return mean, total - noise * share, noise


def least_squares(design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Every row's fitted value, and the design's rank."""
    weighted = design.T * weights
    slopes, _, rank, _ = np.linalg.lstsq(weighted @ design, weighted @ np.nan_to_num(y), 1e-12)
    return design @ slopes, int(rank)


def read_records(
    frame: pd.DataFrame, error: MeasurementError, kinds: Kinds | None = None
) -> tuple[pd.DataFrame, Schema, np.ndarray]:
    """A checked table with the true value first and the readings last, and its encoding."""
    require_columns(frame, [] if error.readings else [error.column])
    table = error.prepare(frame)
    others = [name for name in table if name not in (error.column, *error.renamed)]
    table = table[[error.column, *others, *error.renamed]]
    kinds = {name: kind for name, kind in (kinds or {}).items() if name in others}
    columns = Schema.learn(table, kinds | dict.fromkeys([error.column, *error.renamed], "number"))
    truth = Column(error.column, "number")
    schema = Schema((truth, *columns.columns[1:]))
    faults = [
        f"'{c.name}' is {c.kind}, so it says nothing about '{error.column}'. Leave it out."
        for c in schema.columns
        if c.name in error.stand_ins and c not in schema.used
    ]
    if 0 < table[error.column].nunique() < 3:
        faults.append(
            f"'{error.column}' is not a measurement: it has under three distinct values. For a "
            "misclassified category, estimate with the true class as a partly unknown outcome."
        )
    if faults:
        raise InputError(*faults)
    values, modelled = schema.encode(table), len(schema.used) - len(error.readings)
    predictors = int(np.maximum(schema.levels[1:modelled] - 1, 1).sum())
    error.check(values[:, 0], values[:, modelled:], predictors)
    return table, schema, values


def first_guess(values: np.ndarray, modelled: int) -> np.ndarray:
    """`values` with the mean of each row's readings, if there are any, for its true value."""
    readings = Readings.of(values[:, modelled:])
    return np.c_[np.where(readings.count > 0, readings.mean, values[:, 0]), values[:, 1:]]


def require_signal(error: MeasurementError, spread: float, noise: float) -> None:
    if spread < LEAST_RELIABILITY * noise:
        raise InputError(
            f"An error variance of {noise:.3g} leaves nothing of '{error.column}' to recover: it "
            "is about all the variance that the other columns do not explain. Check that it is a "
            "variance in the readings' unit, and that all readings are of the same thing."
        )


def needed_columns(
    frame: pd.DataFrame, error: MeasurementError, others: Sequence[str]
) -> pd.DataFrame:
    truth = [error.column] * (error.column in frame or not error.readings)
    require_columns(frame, names := list(dict.fromkeys([*truth, *others, *error.recorded])))
    return frame[names]

"""A workflow fitted to training rows, ready for one new row at a time."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_columns, rows_at
from gbdimpute.filling.schema import Kinds, Schema, standard_order
from gbdimpute.progress import track
from gbdimpute.records.features import Features
from gbdimpute.records.learners import fit_learner
from gbdimpute.records.measurement.design import MeasurementError
from gbdimpute.records.prediction.training import Filling, read_labelled
from gbdimpute.records.prediction.workflow import (
    IMPUTED_LABEL,
    Workflow,
    choose_workflow,
    takes_delta,
)
from gbdimpute.records.results import Result

CACHED_PATTERNS = 256
BATCH_CELLS = 2e6
FEWEST_FLAGS = 10  # a column with fewer holes than this has no flag to learn from


class _Committee:
    """A classifier for each filled table, on some of the columns."""

    def __init__(
        self, filling: Filling, y: np.ndarray, columns: np.ndarray, rows: np.ndarray, seed: int
    ) -> None:
        self.workflow, self.columns = filling.workflow, columns
        values = filling.values[:, columns]
        self.schema = Schema(tuple(filling.schema.used[column] for column in columns))
        holes = np.isnan(values).sum(axis=0)
        self.flagged = self.workflow.flags & (np.minimum(holes, len(y) - holes) >= FEWEST_FLAGS)
        self.encoder = Features(self.schema, filling.tables[0][:, columns])
        self.members = [
            fit_learner(
                self.workflow.classifier,
                self._features(table[rows], filling.values[rows]),
                y[rows],
                seed + number,
                self.workflow.tune,
            )
            for number, table in enumerate(filling.tables)
        ]
        # Thinning a class changes only its prior, which is put back afterwards.
        self.prior = np.bincount(y) / np.bincount(y[rows])

    def chances(self, tables: Sequence[np.ndarray] | np.ndarray, holed: np.ndarray) -> np.ndarray:
        parts = []
        for member, table in zip(self.members, tables, strict=True):
            draws = len(table) // len(holed)
            features = self._features(table, np.tile(holed, (draws, 1)))
            odds = member.predict_proba(features) * self.prior
            parts.append((odds / odds.sum(axis=1, keepdims=True)).reshape(draws, len(holed), -1))
        return np.mean(parts, axis=(0, 1))

    def _features(self, filled: np.ndarray, holed: np.ndarray) -> np.ndarray:
        values, workflow = filled[:, self.columns], self.workflow
        if workflow.classifier == "naive-bayes":
            layout = self.encoder.layout
            return np.where(layout.levels > 0, values, (values - layout.centre) / layout.scale)
        if workflow.classifier == "boosting" and workflow.fill == "none":
            return self.schema.indicators(values)  # it routes holes itself
        extra = holed[:, self.columns[self.flagged]]
        takes_holes = workflow.classifier in ("blend", "boosting")
        return np.c_[self.encoder.expand(values), extra if takes_holes else np.isnan(extra)]


class Fit:
    """A workflow on class numbers. `seconds` has the CPU time of filling and of fitting."""

    def __init__(
        self, table: pd.DataFrame, y: np.ndarray, workflow: Workflow, seed: int = 0, **options: Any
    ) -> None:
        start = time.process_time()
        self.workflow, self.y, self.seed = workflow, y, seed
        self.filling = Filling(table, y, workflow, seed=seed, **options)
        filled = time.process_time()
        self.rows = np.arange(len(y))
        if workflow.balance:
            self.rows = thin(y, np.bincount(y).min(), np.random.default_rng(seed))
        self._committees: dict[bytes, _Committee] = {}
        self._every = np.arange(len(self.filling.shown))
        if workflow.new == "fill" and workflow.classifier != IMPUTED_LABEL:
            self._committee(self._every)
        self.seconds = {"fill_seconds": filled - start, "fit_seconds": time.process_time() - filled}

    def chances(self, values: np.ndarray) -> np.ndarray:
        """Rows x classes, from `filling.read`'s values."""
        chances, copies = np.empty((len(values), self.y.max() + 1)), len(self.filling.tables)
        if self.workflow.new == "reduced":
            patterns, which = np.unique(np.isfinite(values), axis=0, return_inverse=True)
            for number, present in enumerate(track(patterns, "Fitting reduced models")):
                own = values[rows := which.ravel() == number]
                committee = self._committee(np.flatnonzero(present))
                chances[rows] = committee.chances([own] * copies, own)
            return chances
        size = max(1, int(BATCH_CELLS / (self.workflow.m * self.workflow.draws * values.shape[1])))
        for first in range(0, len(values), size):
            own = values[rows := slice(first, first + size)]
            filled = self.filling.fill(own)
            if self.workflow.classifier == IMPUTED_LABEL:
                votes = filled.reshape(-1, len(own), 1) == np.arange(chances.shape[1])
                chances[rows] = votes.mean(axis=0)
            else:
                committee = self._committee(self._every)
                chances[rows] = committee.chances(filled, own[:, self.filling.shown])
        return chances

    def _committee(self, columns: np.ndarray) -> _Committee:
        key = columns.tobytes()
        found = self._committees.pop(key, None)
        self._committees[key] = found or _Committee(
            self.filling, self.y, columns, self.rows, self.seed
        )
        if len(self._committees) > CACHED_PATTERNS:
            del self._committees[next(iter(self._committees))]  # the longest unused
        return self._committees[key]


def thin(y: np.ndarray, most: np.ndarray | int, rng: np.random.Generator) -> np.ndarray:
    """The places of a random `most` rows of each class."""
    sizes = np.broadcast_to(most, y.max() + 1)
    kept = [rng.permutation(np.flatnonzero(y == label))[:size] for label, size in enumerate(sizes)]
    return np.sort(np.concatenate(kept))


@dataclass(frozen=True, repr=False, eq=False)
class Predictor:
    """From `train`. It keeps its imputer and classifiers, so `predict` refits nothing, except a
    reduced model the first time that it meets a pattern of holes."""

    classes: tuple[str, ...]
    workflow: Workflow
    notes: tuple[str, ...]
    _fit: Fit

    @property
    def columns(self) -> list:
        """The columns that new rows must have, even if empty."""
        filling = self._fit.filling
        if filling.error is None:
            return filling.reader.names
        return [*filling.schema.names[1:], *filling.error.recorded]

    def predict(self, new: pd.DataFrame) -> Result:
        """For each new row: the likeliest class, `p_CLASS` for each, and its number of `holes`."""
        if absent := [name for name in self.columns if name not in new.columns]:
            raise InputError(
                f"The new rows have no column {listing(absent)}. Add it, empty if need be, or "
                "leave it out of training with --exclude."
            )
        if new.columns.has_duplicates:
            raise InputError("The new rows need a different name for each column.")
        filling = self._fit.filling
        values = filling.read(new)
        chances = self._fit.chances(values)
        cells = {"predicted": np.array(self.classes, dtype=object)[chances.argmax(axis=1)]}
        cells |= {f"p_{label}": own for label, own in zip(self.classes, chances.T, strict=True)}
        cells["holes"] = np.isnan(values[:, int(filling.error is not None) :]).sum(axis=1)
        return Result(pd.DataFrame(cells, new.index), tuple(self._strangers(new, values)))

    def _strangers(self, new: pd.DataFrame, values: np.ndarray) -> list[str]:
        filling, notes = self._fit.filling, []
        for column, place, known in zip(
            filling.schema.used, filling.shown, filling.tables[0].T, strict=True
        ):
            cells = values[:, place]
            if (
                column.levels
                and (odd := np.isnan(cells) & new[column.name].notna().to_numpy()).any()
            ):
                notes.append(
                    f"Column '{column.name}', {rows_at(new, odd)}: training never saw "
                    f"{listing(new[column.name][odd].unique(), 5)}, so it counts as missing."
                )
            low, high = np.nanmin(known), np.nanmax(known)
            if (far := abs(cells - (low + high) / 2) > high - low).any():
                notes.append(
                    f"Column '{column.name}', {rows_at(new, far)}: far outside the range in "
                    "training. Check the unit, and whether it is a code for missing."
                )
        return notes

    def __repr__(self) -> str:
        chosen = self.workflow
        return "\n".join(
            [
                f"Predictor of {listing(self.classes)} from {len(self.columns)} columns and "
                f"{len(self._fit.y):,} rows: {chosen.fill}/{chosen.new}/{chosen.classifier}",
                *self.notes,
            ]
        )


def train(
    frame: pd.DataFrame,
    outcome: str,
    workflow: str | Workflow | None = None,
    *,
    predictors: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    unknown: Any = None,
    error: MeasurementError | None = None,
    delta: Mapping | None = None,
    kinds: Kinds | None = None,
    seed: int = 0,
    **changes: Any,
) -> Predictor:
    """Fit a workflow (McCombe et al. 2021) to the rows whose `outcome` is known.

    The workflow is `default`, or `mi-me` if an `error` is described. `changes` set any of its
    fields. `delta` is that of `ChainedImputer`, for `mi-mnar`.

    >>> table = pd.DataFrame({"fever": [36.5, 37, 39, 40] * 20, "ill": [0, 0, 1, 1] * 20})
    >>> train(table, "ill").predict(pd.DataFrame({"fever": [39.5]})).table.predicted.item()
    '1'
    """
    workflow = workflow or ("default" if error is None else "mi-me")
    check_options(frame, [workflow], delta, kinds)
    chosen = choose_workflow(workflow, **changes)
    data = read_labelled(frame, outcome, predictors, exclude, unknown, error)
    table = data.table[sorted(data.table, key=str)]
    order = standard_order(Schema.among(table, kinds).encode(table), data.y)
    fit = Fit(table.iloc[order], data.y[order], chosen, seed, error=error, delta=delta, kinds=kinds)
    notes = [*data.notes, *fit.filling.described.notes]
    if chosen.select:
        notes.append(f"Selected by mutual information: {listing(fit.filling.schema.names, 30)}.")
    return Predictor(data.classes, chosen, tuple(notes), fit)


def check_options(
    frame: pd.DataFrame,
    workflows: Sequence[str | Workflow],
    delta: Mapping | None,
    kinds: Kinds | None,
) -> None:
    require_columns(frame, [*(delta or {}), *(kinds or {})])
    if bool(delta) != any(map(takes_delta, workflows)):
        raise InputError("The workflow mi-mnar and a delta go together: give both or neither.")

"""Training rows: their classes, the columns worth keeping, and their filled copies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.base import Imputer, consensus
from gbdimpute.filling.checks import require_columns
from gbdimpute.filling.methods import make_imputer
from gbdimpute.filling.schema import Column, Kinds, Schema
from gbdimpute.records.cases import following
from gbdimpute.records.dependence import mutual_information
from gbdimpute.records.events import as_list, spelling
from gbdimpute.records.measurement.coded import fit_coded, outcome_column
from gbdimpute.records.measurement.compatible import CompatibleImputer
from gbdimpute.records.measurement.design import MeasurementError
from gbdimpute.records.prediction.workflow import IMPUTED_LABEL, Workflow

MOST_CLASSES = 20
MOST_CELLS = 1e8  # rows x features x imputations


@dataclass(frozen=True)
class Labelled:
    """The rows whose class is known: their place in the table, predictors and class numbers."""

    rows: np.ndarray
    table: pd.DataFrame
    y: np.ndarray
    classes: tuple[str, ...]
    notes: tuple[str, ...]


def read_labelled(
    frame: pd.DataFrame,
    outcome: str,
    predictors: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    unknown: Any = None,
    error: MeasurementError | None = None,
) -> Labelled:
    require_columns(frame, [outcome, *as_list(predictors), *as_list(exclude)])
    if frame.columns.has_duplicates:
        raise InputError("The table needs a different name for each column.")
    codes, values = pd.factorize(frame[outcome])
    # One class however it was typed: 1 and 1.0, or "Death" and "death ".
    commonest_last = values[np.bincount(codes + 1, minlength=1)[1:].argsort(kind="stable")]
    shown = {spelling(v): str(v).strip().removesuffix(".0") for v in commonest_last}
    words = sorted(set(shown) - {"", *map(spelling, as_list(unknown))})
    if not 2 <= len(words) <= MOST_CLASSES:
        raise InputError(
            f"A classifier needs from 2 to {MOST_CLASSES} classes, and '{outcome}' has "
            f"{len(words):,}: {listing([shown[w] for w in words], 5) or 'none'}. An empty cell "
            "counts as not known."
        )
    y = np.r_[pd.Index(words).get_indexer([spelling(value) for value in values]), -1][codes]
    names = list(frame) if predictors is None else as_list(predictors)
    if error is not None:
        require_columns(frame, error.recorded)
        names = [*names, *error.recorded, *[error.column] * (error.column in frame)]
    names = [name for name in dict.fromkeys(names) if name not in [outcome, *as_list(exclude)]]
    if not names:
        raise InputError(f"There is no column to predict '{outcome}' from.")
    rows, lost = np.flatnonzero(y >= 0), (y < 0).sum()
    notes = [f"The {lost:,} rows whose '{outcome}' is not known take no part."] if lost else []
    table = frame[names]
    if lost >= 10:
        spared = [error.column, *error.recorded] if error else []
        follows = following(table, y < 0).difference(spared, sort=False)
        if predictors is None and 0 < len(follows) <= len(names) / 2:
            table = table.drop(columns=follows)
            notes.append(f"Left out, as recorded only with a known outcome: {listing(follows)}.")
    return Labelled(rows, table.iloc[rows], y[rows], tuple(shown[w] for w in words), tuple(notes))


class Filling:
    """A workflow's first choice, made on training rows. `schema` has the columns that the
    classifier sees; `values` is their encoding with holes, and `tables` the filled copies."""

    def __init__(
        self,
        table: pd.DataFrame,
        y: np.ndarray,
        workflow: Workflow,
        error: MeasurementError | None = None,
        delta: Mapping | None = None,
        kinds: Kinds | None = None,
        seed: int = 0,
    ) -> None:
        self.workflow, self.error = workflow, error if workflow.fill == "compatible" else None
        if workflow.fill == "compatible" and error is None:
            raise InputError("This workflow corrects measurement error: say which column has it.")
        if error is not None and self.error is None:
            table = error.without_truth(table)
        self.described = Schema.among(table, kinds)
        protected = [error.column, *error.recorded] if self.error and error else []
        self.reader = Schema(tuple(_select(self.described, table, y, workflow.select, protected)))
        self.imputer: Imputer | None = None
        values, columns, self.spare = self.reader.encode(table), self.reader.used, 0
        if len(values) * (self.reader.levels + 1).sum() * workflow.m > MOST_CELLS:
            raise InputError(
                f"Rows x features x imputations is past the limit of {MOST_CELLS:.0e}. Use fewer "
                "predictors or imputations, or a sample of the rows."
            )
        if self.error is not None:
            own = table[list(dict.fromkeys([*self.reader.names, *self.error.recorded]))]
            kinds = {column.name: column.kind for column in columns}
            self.imputer = CompatibleImputer(self.error, m=workflow.m, seed=seed, kinds=kinds)
            self.imputer.fit(own, y if workflow.with_outcome else None)
            self.reader, values = self.imputer.schema_, self.imputer.values_
        elif workflow.fill != "none":
            shifts = {
                name: size for name, size in (delta or {}).items() if name in self.reader.names
            }
            options = {"delta": shifts} if shifts else {}
            imputer = make_imputer(workflow.fill, workflow.m, seed=seed, **options)
            self.spare = int(workflow.with_outcome)
            columns = [*columns, *[outcome_column(y.max() + 1)] * self.spare]
            self.imputer = fit_coded(imputer, columns, np.c_[values, y][:, : len(columns)], y)
        hidden = self.error.stand_ins if self.error else []
        self.shown = np.flatnonzero([name not in hidden for name in self.reader.names])
        self.schema = Schema(tuple(self.reader.used[place] for place in self.shown))
        self.values = values[:, self.shown]
        filled = [values] if self.imputer is None else list(self.imputer.complete())
        self.tables = self._pooled(np.array(filled)[:, :, self.shown])

    def read(self, frame: pd.DataFrame) -> np.ndarray:
        """New rows' values. A category counts however it was typed, or read from its file."""
        values = self.reader.encode(frame := self.error.prepare(frame) if self.error else frame)
        for column, cells in zip(self.reader.used, values.T, strict=True):
            if column.levels and (unread := np.isnan(cells)).any():
                codes = {spelling(level): code for code, level in enumerate(column.levels)}
                typed = frame[column.name][unread]
                cells[unread] = [
                    np.nan if pd.isna(x) else codes.get(spelling(x), np.nan) for x in typed
                ]
        return values

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Copies x (draws x rows) x columns, from `read`'s values. The outcome's place, if the
        imputer has one, starts empty: a new row's class is never known."""
        values = np.tile(values, (self.workflow.draws, 1))
        if self.imputer is None:
            return values[None]
        blank = np.full((len(values), self.spare), np.nan)
        filled = np.array(list(self.imputer.complete(np.c_[values, blank])))
        is_label = self.workflow.classifier == IMPUTED_LABEL
        return filled[:, :, -1] if is_label else self._pooled(filled[:, :, self.shown])

    def _pooled(self, tables: np.ndarray) -> np.ndarray:
        is_pooled = self.workflow.pool == "values"
        return consensus(tables, self.schema.levels)[None] if is_pooled else tables


def _select(
    schema: Schema, table: pd.DataFrame, y: np.ndarray, count: int, protected: Sequence[str]
) -> list[Column]:
    if not schema.used:
        raise InputError(f"No column can predict anything. {' '.join(schema.notes)}")
    if not count:
        return schema.used
    scores = {
        column.name: mutual_information(cells, y, bool(column.levels))
        for column, cells in zip(schema.used, schema.encode(table).T, strict=True)
        if column.name not in protected
    }
    best = sorted(scores, key=lambda name: -scores[name])[:count]
    return [column for column in schema.used if column.name in [*best, *protected]]

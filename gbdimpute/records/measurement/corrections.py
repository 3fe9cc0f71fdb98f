"""Regression coefficients corrected for measurement error."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.chains import Layout
from gbdimpute.filling.checks import require_choice, require_columns
from gbdimpute.filling.logistic import fit_logistic
from gbdimpute.filling.methods import make_imputer
from gbdimpute.filling.schema import Column, Kinds, Schema
from gbdimpute.records.events import as_list, read_events
from gbdimpute.records.features import independent_columns, standardised
from gbdimpute.records.measurement.analysis import Terms, factors
from gbdimpute.records.measurement.coded import fit_coded, outcome_column
from gbdimpute.records.measurement.compatible import CompatibleImputer
from gbdimpute.records.measurement.design import (
    LEAST_RELIABILITY,
    MeasurementError,
    Readings,
    first_guess,
    least_squares,
    needed_columns,
    read_records,
    require_signal,
)
from gbdimpute.records.pooling import pool, t_interval
from gbdimpute.records.results import Result

METHODS = ("mi-me", "calibration", "naive", "single", "mi-mar", "mi-mnar")
RESAMPLES = 200
_FIGURES = ["estimate", "se", "lower", "upper", "fmi", "mc_error"]


@dataclass(frozen=True)
class _Analysis:
    """The regression of interest. `values` has the true value first and the readings last."""

    error: MeasurementError
    schema: Schema
    values: np.ndarray
    layout: Layout
    terms: Terms
    y: np.ndarray
    linear: bool

    @property
    def naive(self) -> np.ndarray:
        """`values` with the first error-prone column taken for the truth."""
        place = self.schema.names.index(self.error.stand_ins[0])
        return np.c_[self.values[:, place], self.values[:, 1:]]

    def design(self, values: np.ndarray, raw: bool = True) -> np.ndarray:
        """As `layout` has it, but with holes kept and, if `raw`, in the columns' own units."""
        blocks = [np.ones((len(values), 1))]
        for place, (k, cells) in enumerate(zip(self.layout.levels, values.T, strict=False)):
            block = cells[:, None] if raw and not k else self.layout.encode(place, cells)
            blocks.append(np.where(np.isnan(cells)[:, None], np.nan, block))
        return np.hstack(blocks)

    def fit(self, design: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Coefficients, their variances and the degrees of freedom, from the complete rows."""
        matrix = self.terms.matrix(design)
        whole = np.isfinite(matrix.sum(axis=1) + self.y)
        matrix, y, width = matrix[whole], self.y[whole], matrix.shape[1]
        if len(y) <= width:
            return np.full((3, width), np.nan)
        weight = np.ones(len(y)) if weights is None else weights[whole]
        standard, back = standardised(matrix)
        if self.linear:
            inverse = np.linalg.inv((standard.T * weight) @ standard + 1e-9 * np.eye(width))
            mode = inverse @ standard.T @ (weight * y)
            dispersion = weight @ (y - standard @ mode) ** 2 / (len(y) - width)
        else:
            modes, precision = fit_logistic(standard, y[:, None], 1e-8, weight)
            mode, inverse, dispersion = modes[:, 0], np.linalg.inv(precision), 1
        variances = np.diag(back @ inverse @ back.T)
        fit = np.array([back @ mode, dispersion * variances, np.full(width, len(y) - width)])
        return np.where(variances / (back**2).sum(axis=1) < 1e4, fit, np.nan)  # else separated

    def pooled(self, tables: Iterable[np.ndarray]) -> pd.DataFrame:
        fits = np.array([self.fit(self.design(table)) for table in tables])
        if len(fits) == 1:
            return t_interval(*fits[0])
        return pool(fits[:, 0], fits[:, 1], fits[0, 2])[_FIGURES]


def correct_association(
    frame: pd.DataFrame,
    outcome: str,
    error: MeasurementError,
    terms: Sequence[str] = (),
    *,
    methods: Sequence[str] = METHODS[:3],
    delta: Mapping[str, Any] | None = None,
    m: int = 50,
    seed: int = 0,
    kinds: Kinds | None = None,
    **events: Any,
) -> Result:
    """Regress `outcome` on the true value and `terms`, which may have holes or be products such
    as `dose*age`. The regression is logistic for an event, and linear for a number.

    `mi-me` is `CompatibleImputer`, and `calibration` is regression calibration (Carroll et al.
    2006). The others take the error-prone value as it is, in complete rows (`naive`), after
    filling with means (`single`), or after chained imputation (`mi-mar`; `mi-mnar` adds `delta`).
    `event`, `non_event` and `unknown` are as in `estimate`.

    >>> dose, noise, rest = np.random.default_rng(0).normal(size=(3, 3000))
    >>> table = pd.DataFrame({"dose": dose + noise, "response": 2 * dose + rest})
    >>> fits = correct_association(table, "response", MeasurementError("dose", variance=1)).table
    >>> fits.estimate[fits.term == "dose"].round().tolist()
    [2.0, 2.0, 1.0]
    """
    for name in (methods := as_list(methods)):
        require_choice("correction", name, METHODS)
    if m < 2:
        raise InputError(f"Pooling needs 2 or more imputations, not {m}.")
    if bool(delta) != ("mi-mnar" in methods):
        raise InputError("The method mi-mnar and a delta go together: give both or neither.")
    terms = list(dict.fromkeys([error.column, *as_list(terms)]))
    named = [name for term in terms for name in factors(term, [error.column, *frame])]
    others = [name for name in dict.fromkeys(named) if name != error.column]
    require_columns(frame, [outcome, *others, *error.recorded, *(kinds or {})])
    if clash := {outcome, *others} & {error.column, *error.recorded} | {outcome} & {*others}:
        raise InputError(f"Only one role each is possible for: {listing(clash)}.")
    y, is_linear, note = _read_outcome(frame[outcome], events)
    table = needed_columns(frame, error, others)
    _, schema, values = read_records(table, error, kinds)
    if unused := [c for c in schema.columns if c not in schema.used]:
        raise InputError(*(f"The term '{c.name}' is {c.kind}. Leave it out." for c in unused))
    modelled = len(schema.used) - len(error.readings)
    layout = Layout(first_guess(values, modelled)[:, :modelled], schema.levels[:modelled])
    model = _Analysis(error, schema, values, layout, Terms.of(terms, schema, layout), y, is_linear)
    _require_independent(model)

    fits, telling = [], _differential(model)
    for name in methods:
        if name == "mi-me":
            # A proxy that tells of the outcome beyond the true value must be modelled as doing so.
            imputer = CompatibleImputer(
                error, [*terms, *telling], is_linear, m, seed=seed, kinds=kinds
            )
            fit = model.pooled(imputer.fit(table, y).complete())
        elif name == "calibration":
            fit = _calibration(model, np.random.default_rng(seed))
        elif name == "naive":
            fit = model.pooled([model.naive])
        else:
            fit = model.pooled(_ignoring(model, name, delta, m, seed))
        fits.append(fit.assign(method=name, term=model.terms.labels))
    result = pd.concat(fits, ignore_index=True).reindex(columns=["method", "term", *_FIGURES])
    notes = [note, f"The error in '{error.column}' is known from {error.design}."]
    notes += _drifts(model)
    if telling:
        notes.append(
            f"The error in {listing(telling)} depends on the outcome. Only mi-me allows for that."
        )
    if len(endless := result.term[result.estimate.isna()].unique()):
        notes.append(f"No finite estimate for {listing(endless)}: too few rows or events.")
    return Result(result, tuple(notes))


def _read_outcome(cells: pd.Series, events: dict) -> tuple[np.ndarray, bool, str]:
    if not events and pd.api.types.is_numeric_dtype(cells) and cells.nunique() > 2:
        y = Column(cells.name, "number").encode(cells)
        return y, True, f"Linear regression of '{cells.name}', known in {cells.count():,} rows."
    y, label = read_events(cells, **events)
    if np.nanmin(y) == np.nanmax(y):
        raise InputError(f"Every known '{cells.name}' is of one class, so there is no association.")
    return y, False, f"Log odds of {label}, known in {np.isfinite(y).sum():,} rows."


def _require_independent(model: _Analysis) -> None:
    design = model.design(first_guess(model.values, len(model.layout.levels)), raw=False)
    matrix = model.terms.matrix(design)
    # Noise in the holes breaks every tie but those among the values that were recorded.
    matrix = np.where(np.isnan(matrix), np.random.default_rng(0).random(matrix.shape), matrix)
    if not (kept := independent_columns(matrix[np.isfinite(model.y)])).all():
        raise InputError(
            f"{listing(np.array(model.terms.labels)[~kept])} is constant or follows exactly from "
            "the terms before it. Leave it out, or merge levels."
        )


def _calibration(model: _Analysis, rng: np.random.Generator) -> pd.DataFrame:
    """Put the true value's expectation in its place. Errors come from a Bayesian bootstrap."""
    design, truth = model.design(model.values), model.values[:, 0]
    others = np.delete(model.design(model.values, raw=False), 1, axis=1)
    usable = np.isfinite(others).all(axis=1)
    others, readings = (
        np.nan_to_num(others),
        Readings.of(model.values[:, len(model.layout.levels) :]),
    )
    informed = usable & (np.isfinite(truth) | (readings.count > 0))
    if informed.sum() <= others.shape[1]:
        return t_interval(*np.full((3, len(model.terms.labels)), np.nan))
    fits = []
    for repeat in range(RESAMPLES + 1):
        weights = usable * (rng.exponential(size=len(truth)) if repeat else 1.0)
        if model.error.readings:
            mean, spread, noise = readings.calibrate(others, weights, model.error.variance)
            if not repeat:
                require_signal(model.error, spread, noise)
            expected = readings.update(mean, max(spread, LEAST_RELIABILITY * noise), noise)[0]
        else:
            mean = least_squares(others, truth, weights * informed)[0]
            expected = np.where(np.isnan(truth), mean, truth)
        design[:, 1] = np.where(usable, expected, np.nan)
        fits.append(model.fit(design, weights))
    return t_interval(fits[0][0], np.var(np.array(fits)[1:, 0], axis=0, ddof=1), fits[0][2])


def _ignoring(model: _Analysis, name: str, delta: Mapping | None, m: int, seed: int) -> Iterable:
    """Filled tables in which the error-prone value stands for the truth."""
    used = [c for c in model.schema.used if c.name not in model.error.stand_ins]
    places = [model.schema.names.index(column.name) for column in used]
    if name == "single":
        imputer = make_imputer("mean")
    else:
        shifts = delta if name == "mi-mnar" else None
        imputer = make_imputer("linear", m, seed=seed, delta=shifts)
    columns = [*used, outcome_column(0 if model.linear else 2)]
    fit_coded(imputer, columns, np.c_[model.naive[:, places], model.y])
    for filled in imputer.complete():
        values = model.naive
        values[:, places] = filled[:, :-1]
        yield values


def _drifts(model: _Analysis) -> list[str]:
    """A note on each reading whose mean differs from the first's, at the 1% level."""
    notes, names, modelled = [], model.schema.names, len(model.layout.levels)
    for place in range(modelled + 1, len(names)):
        gaps = model.values[:, place] - model.values[:, modelled]
        gaps = gaps[np.isfinite(gaps)]
        if len(gaps) > 9 and abs(gaps.mean()) > ndtri(0.995) * gaps.std() / np.sqrt(len(gaps)):
            notes.append(
                f"'{names[place]}' differs from '{names[modelled]}' by {gaps.mean():.3g} on "
                "average, but readings are taken to be unbiased. Remove the drift and run again."
            )
    return notes


def _differential(model: _Analysis) -> list[str]:
    """The proxies whose error depends on the outcome among validated rows, at the 1% level."""
    found, design = [], np.c_[model.design(model.values, raw=False), model.y]
    rows = design[np.isfinite(design).all(axis=1)]
    for name in () if model.error.readings else model.error.proxies:
        block = model.layout.blocks[model.schema.names.index(name)]
        proxy, rest = rows[:, block.stop - 1], np.delete(rows, block, axis=1)
        (full, rank), (less, _) = (
            least_squares(x, proxy, rows[:, 0]) for x in (rest, rest[:, :-1])
        )
        left, df = ((proxy - full) ** 2).sum(), len(rows) - rank
        if df > 9 and ((full - less) ** 2).sum() * df > stdtrit(df, 0.995) ** 2 * (left + 1e-9):
            found.append(name)
    return found

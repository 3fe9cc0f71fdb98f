"""Logistic associations when the outcome, or a term, is sometimes unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_choice, require_columns
from gbdimpute.filling.logistic import fit_logistic
from gbdimpute.filling.methods import IMPUTERS, make_imputer
from gbdimpute.filling.schema import Schema
from gbdimpute.records.cases import Cases, read_cases
from gbdimpute.records.estimators import imputed_tables, pseudo_outcomes
from gbdimpute.records.events import as_list
from gbdimpute.records.features import Features, independent_columns, standardised, with_intercept
from gbdimpute.records.nuisance import Nuisance, Response, Settings
from gbdimpute.records.overlap import column_gaps
from gbdimpute.records.pooling import pool, t_interval
from gbdimpute.records.rates import DEFAULT_METHODS, RECOMMENDED, describe
from gbdimpute.records.results import Result

METHODS = [*DEFAULT_METHODS, "ipw"]
METHODS += [f"{how}-{name}" for how in ("mi", "single") for name in IMPUTERS]


@dataclass(frozen=True)
class _Model:
    """The regression of interest. `values` holds its terms for all rows, as `schema` encodes."""

    cases: Cases
    schema: Schema
    values: np.ndarray

    @property
    def labels(self) -> list[str]:
        labels = ["intercept"]
        for column in self.schema.used:
            labels += [f"{column.name}={level}" for level in column.levels[1:]] or [
                str(column.name)
            ]
        return labels

    @property
    def is_whole(self) -> np.ndarray:
        return ~np.isnan(self.cases.y) & ~np.isnan(self.values).any(axis=1)

    def design(self, values: np.ndarray) -> np.ndarray:
        return with_intercept(np.nan_to_num(self.schema.indicators(values)))

    def fit(
        self, values: np.ndarray, y: np.ndarray, weights: Any = 1, response: Response | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and their sandwich variances. Those that run off to infinity are NaN."""
        design, survey = self.design(values), self.cases.design
        weights, y = survey.weights * weights, np.nan_to_num(y)
        standard, back = standardised(design)
        mode, precision = fit_logistic(standard, y[:, None], 1e-8, weights)
        bread = back @ np.linalg.inv(precision)
        influence = (standard * (weights * (y - expit(standard @ mode[:, 0])))[:, None]) @ bread.T
        modelled, everyone, variances = self.cases.modelled, np.arange(len(y)), []
        for own in influence.T:
            if response is not None:
                own[modelled] += response.credit(own[modelled])
            variances.append(survey.variance(own, everyone))
        coefficients = back @ mode[:, 0]
        vagueness = np.diag(bread @ back.T) / (back**2).sum(axis=1)
        is_finite = (vagueness < 1e4) & (abs(coefficients) < 1e3 * np.diag(back))
        return np.where(is_finite, coefficients, np.nan), np.where(is_finite, variances, np.nan)


def associate(
    frame: pd.DataFrame,
    outcome: str,
    terms: Sequence[str],
    *,
    methods: Sequence[str] | None = None,
    learner: str = "adaptive",
    tune: int = 0,
    m: int = 20,
    seed: int = 0,
    **roles: Any,
) -> Result:
    """Log odds ratios of the event for `terms`, each adjusted for the others (Mwanga et al. 2025).

    The recommended method comes first: doubly robust, or multiple imputation if a term has holes.
    A category is compared with its first level. `roles` are those of `estimate`.

    >>> cases = pd.DataFrame({"ill": [1, 1, 0, 1, 0, 0] * 9, "smokes": [1, 1, 1, 0, 0, 0] * 9})
    >>> associate(cases, "ill", ["smokes"]).table.odds_ratio.round(2)[1].item()
    4.0
    """
    terms = list(dict.fromkeys(as_list(terms)))
    require_columns(frame, terms)
    if not terms or outcome in terms:
        raise InputError("Name at least one term, and not the outcome itself.")
    if roles.get("predictors") is not None:
        roles["predictors"] = [*as_list(roles["predictors"]), *terms]
    cases = read_cases(frame, outcome, **roles)
    schema = Schema.among(frame[terms], roles.get("kinds"))
    model = _Model(cases, schema, schema.encode(frame))
    _check(model)
    has_holes = np.isnan(model.values).any()
    names = as_list(methods) or DEFAULT_METHODS[int(has_holes) :]
    for name in names:
        require_choice("method of association", name, METHODS[int(has_holes) :])

    settings = Settings(learner, tune, m, seed=seed)
    table = pd.concat([_analyse(model, name, settings) for name in names], ignore_index=True)
    notes = [describe(cases), *cases.notes]
    if len(endless := table.term[table.estimate.isna()].unique()):
        notes.append(
            f"No finite estimate for {listing(endless)}: all or none are events. Merge levels."
        )
    notes += [
        f"Hardly any outcome is known where {gap.reason}: the odds ratios may not hold there."
        for gap in column_gaps(cases)
    ]
    return Result(table, tuple(notes))


def _check(model: _Model) -> None:
    y = model.cases.y
    faults = [
        f"The term '{column.name}' is {column.kind}, so it has no odds ratio. Leave it out."
        for column in model.schema.columns
        if column not in model.schema.used
    ]
    if np.nanmin(y) == np.nanmax(y):
        faults.append("Every known outcome is of one class, so there are no odds ratios.")
    design = model.design(model.values)[model.is_whole]
    if len(design):
        design[:, 1:] -= design[0, 1:].copy()
    if not (kept := independent_columns(design)).all():
        faults.append(
            f"Among complete rows, {listing(np.array(model.labels)[~kept])} is constant or follows "
            "exactly from the terms before it. Leave it out, or merge levels."
        )
    if faults:
        raise InputError(*faults)


def _analyse(model: _Model, name: str, settings: Settings) -> pd.DataFrame:
    cases, whole = model.cases, model.is_whole
    df: Any = max(cases.design.df(np.arange(len(whole))) + 1 - len(model.labels), 1)
    how, _, imputer = name.partition("-")
    extra, separated = {}, 0.0
    if name == RECOMMENDED:
        everyone = cases.domains[None]
        fits = [
            model.fit(model.values, pseudo_outcomes(cases, fit.risk, fit.propensity)(everyone))
            for fit in Nuisance(cases, settings).imputed()
        ]
        separated = 0 * model.fit(model.values, cases.y, whole)[0]  # NaN where the data separate
    elif name == "ipw":
        response = _response(model)
        fits = [model.fit(model.values, cases.y, cases.spread(response.weights, whole), response)]
    elif name == "complete-case":
        fits = [model.fit(model.values, cases.y, whole)]
    else:
        fits = _imputed_fits(
            model, replace(settings, m=1) if how == "single" else settings, imputer
        )
    estimate, variance = fits[0]
    if len(fits) > 1 or how == "mi":
        pooled = pool([fit[0] for fit in fits], [fit[1] for fit in fits], df)
        estimate, variance, df = pooled.estimate, pooled.se**2, pooled.df
        extra = {"fmi": pooled.fmi, "mc_error": pooled.mc_error} if how == "mi" else {}
    table = t_interval(estimate + separated, variance + separated + 0 * estimate, df)
    with np.errstate(over="ignore"):
        odds_ratio, p = np.exp(table.estimate), 2 * stdtr(df, -abs(table.estimate) / table.se)
    figures = {**table, "odds_ratio": odds_ratio, "p": p, **extra}
    return pd.DataFrame({"method": name, "term": model.labels, **figures})


def _response(model: _Model) -> Response:
    """Who is complete, given all that is known whether they are or not."""
    cases = model.cases
    holed = [
        n
        for n, cells in zip(model.schema.names, model.values.T, strict=True)
        if np.isnan(cells).any()
    ]
    usable = [name not in holed for name in cases.schema.names]
    schema = Schema(tuple(c for c, use in zip(cases.schema.used, usable, strict=True) if use))
    features = Features(schema, cases.values[:, usable]).expand(cases.values[:, usable])
    if cases.known.all():
        features = np.c_[features, cases.outcome]
    return Response(features, model.is_whole[cases.modelled])


def _imputed_fits(model: _Model, settings: Settings, imputer: str) -> list:
    """Terms are imputed along with the outcome; rows that a screen settled are imputed apart."""
    cases, names = model.cases, model.schema.names
    others = [place for place, name in enumerate(cases.schema.names) if name not in names]
    joint = replace(
        cases,
        schema=Schema((*model.schema.used, *(cases.schema.used[place] for place in others))),
        values=np.c_[model.values[cases.modelled], cases.values[:, others]],
        terms=len(names),
    )
    settled = np.setdiff1d(np.arange(len(cases.y)), cases.modelled)
    rest: Any = [model.values[settled]] * settings.m
    if np.isnan(model.values[settled]).any():
        kinds = {
            place: "category" if k else "number" for place, k in enumerate(model.schema.levels)
        }
        filler = make_imputer("pmm", settings.m, seed=settings.seed, kinds=kinds)
        rest = filler.fit(model.values[settled]).draws()
    fits, values = [], model.values.copy()
    for filled, spare in zip(
        imputed_tables(joint, settings, imputer, settings.m), rest, strict=True
    ):
        values[cases.modelled], values[settled] = filled[:, : len(names)], spare
        weights = ~np.isnan(values).any(axis=1)
        fits.append(model.fit(values, cases.spread(filled[:, -1], cases.y), weights))
    return fits

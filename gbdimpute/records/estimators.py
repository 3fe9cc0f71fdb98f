"""Estimators of a proportion. Each gives one row of figures for everyone and for each group."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import stream
from gbdimpute.filling.logistic import fit_logistic, scatter, weak_prior
from gbdimpute.filling.methods import make_imputer
from gbdimpute.records.cases import Cases
from gbdimpute.records.features import with_intercept
from gbdimpute.records.nuisance import Response, Settings, plain_logistic
from gbdimpute.records.pooling import pool
from gbdimpute.records.survey import Design, interval


@dataclass(frozen=True)
class Figures:
    """`risk` is each modelled row's predicted chance, and `called` its predicted class."""

    rows: list[dict]
    risk: np.ndarray | None = None
    called: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def weighted_mean(design: Design, values: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The mean of `values`, which belong to `rows`, and its variance."""
    share = design.weights[rows] / design.weights[rows].sum()
    mean = share @ values
    return mean, design.variance(share * (values - mean), rows)


def report(cases: Cases, rows: np.ndarray, mean: float, variance: float, df: float = 0) -> dict:
    """Figures for one domain, with the small-sample safeguards that all methods share."""
    y, weights, design = cases.y[rows], cases.design.weights[rows], cases.design
    known, lost = ~np.isnan(y), np.isnan(y).sum()
    if not known.any():
        return {}
    modelled = np.isin(rows, cases.modelled, assume_unique=True, kind="table").sum()
    size = weights.sum() ** 2 / (weights @ weights) * max(1 - lost / max(modelled, 1), 1 / len(y))
    if design.df(rows) < 1 < len(rows):
        variance, size = 0, 1  # one cluster is one draw, however many people it holds
    return interval(mean, variance, df or design.df(rows[known]), size)


def combined(cases: Cases, rows: np.ndarray, means: Sequence[tuple[float, float]]) -> dict:
    """As `report`, by Rubin's rules if there is a mean and variance from several imputations."""
    if len(means) == 1:
        return report(cases, rows, *means[0])
    estimates, variances = np.transpose(means)
    p = pool(estimates, variances, max(cases.design.df(rows), 1)).iloc[0]
    return report(cases, rows, p.estimate, p.se**2, p.df) | {"fmi": p.fmi, "mc_error": p.mc_error}


def pseudo_outcomes(
    cases: Cases, risk: np.ndarray, propensity: np.ndarray, normalise: bool = True
) -> Callable[[np.ndarray], np.ndarray]:
    """For a domain's rows, values whose mean is the augmented weighted estimate (Robins et al.
    1994). Normalising makes the known rows' weights add up to the domain's own size."""
    base = cases.spread(risk, cases.y)
    residual = cases.spread(np.nan_to_num(cases.outcome - risk), 0)
    inverse = cases.spread(cases.known / propensity, 0)
    modelled = cases.spread(np.ones(len(risk)), 0)

    def within(rows: np.ndarray) -> np.ndarray:
        weights, shift, stretch = cases.design.weights[rows], 0.0, 1.0
        if normalise and (mass := weights @ inverse[rows]):
            shift = weights @ (inverse * residual)[rows] / mass
            stretch = weights @ modelled[rows] / mass
        correction = stretch * inverse[rows] * (residual[rows] - shift)
        return base[rows] + shift * modelled[rows] + correction

    return within


def _augmented(cases: Cases, values_in: Callable[[np.ndarray], np.ndarray]) -> list[dict]:
    return [
        report(cases, rows, *weighted_mean(cases.design, values_in(rows), rows))
        for rows in cases.domains.values()
    ]


def aipw(cases: Cases, settings: Settings) -> Figures:
    """The textbook form: plain logistic models, fitted to all rows."""
    risk = plain_logistic(cases.features, cases.outcome, cases.known)[0]
    chance = np.maximum(Response(cases.features, cases.known).chance, 1e-12)
    return Figures(_augmented(cases, pseudo_outcomes(cases, risk, chance, normalise=False)), risk)


def complete_case(cases: Cases, settings: Settings) -> Figures:
    """The known outcomes stand for the lost ones, within screening strata if there are any."""
    if cases.screened is not None:
        share = pd.Series(cases.outcome).groupby(cases.screened).transform("mean").fillna(0)
        chance = pd.Series(cases.known).groupby(cases.screened).transform("mean").clip(lower=1e-12)
        values_in = pseudo_outcomes(cases, share.to_numpy(), chance.to_numpy())
        return Figures(_augmented(cases, values_in))
    return naive_complete_case(cases, settings)


def naive_complete_case(cases: Cases, settings: Settings) -> Figures:
    """Drop every row with a lost outcome. After a screen that drops positives only."""
    figures = []
    for rows in cases.domains.values():
        kept = rows[~np.isnan(cases.y[rows])]
        mean = weighted_mean(cases.design, cases.y[kept], kept) if len(kept) else (0, 0)
        figures.append(report(cases, rows, *mean))
    return Figures(figures)


def ipw(cases: Cases, settings: Settings) -> Figures:
    response = Response(cases.features, cases.known)
    weights, y = cases.design.weights * cases.spread(response.weights, 1), np.nan_to_num(cases.y)
    figures = []
    for rows in cases.domains.values():
        share = np.zeros(len(y))
        share[rows] = weights[rows] / (weights[rows].sum() or 1)
        influence = share * (y - share @ y)
        influence[cases.modelled] += response.credit(influence[cases.modelled])
        variance = cases.design.variance(influence, cases.domains[None])
        figures.append(report(cases, rows, float((share @ y) / (share.sum() or 1)), variance))
    heaviest = response.weights.max() / response.weights.sum()
    note = f"In ipw one row carries {heaviest:.0%} of the weight, so that estimate is unstable."
    return Figures(figures, notes=(note,) if heaviest > max(0.01, 20 / cases.known.sum()) else ())


def imputed_tables(cases: Cases, settings: Settings, imputer: str, m: int) -> Iterator[np.ndarray]:
    """Completed tables of the modelled rows: predictors as `cases.schema` encodes them, then the
    outcome. Without a named imputer, PMM fills predictors and logistic regression the outcome."""
    if not imputer:
        return _in_two_steps(cases, settings, m)
    table = pd.DataFrame(np.c_[cases.values, cases.outcome])
    kinds = dict(enumerate(np.where(np.r_[cases.schema.levels, 2], "category", "number")))
    classes = np.zeros(len(table)) if cases.groups is None else cases.groups.iloc[cases.modelled]
    fitted = make_imputer(imputer, m, seed=settings.seed, kinds=kinds).fit(table, classes)
    return (filled.to_numpy(dtype=float) for filled in fitted.draws())


def _in_two_steps(cases: Cases, settings: Settings, m: int) -> Iterator[np.ndarray]:
    rng, known, mode = stream(settings.seed, 7), cases.known, None
    y = cases.outcome[known]
    for filled in cases.completed(m, settings.seed):
        chance = np.full(len(known), y[0])
        if np.ptp(y) and not known.all():
            design = with_intercept(cases.features_of(filled))
            ridge = weak_prior(design.shape[1])
            mode, precision = fit_logistic(design[known], y[:, None], ridge, None, mode, 0.05)
            drawn = mode + scatter(precision, mode.shape, rng)
            chance = expit(design @ drawn[:, 0] + settings.delta)
        yield np.c_[filled, np.where(known, cases.outcome, rng.random(len(known)) < chance)]


def imputation(
    cases: Cases, settings: Settings, imputer: str = "", single: bool = False
) -> Figures:
    """Multiple imputation with Rubin's rules, or one imputation analysed as if it were data."""
    if not single and settings.m < 2:
        raise InputError(f"Multiple imputation needs m of 2 or more, not {settings.m}.")
    m, domains = 1 if single else settings.m, list(cases.domains.values())
    means, risk = [], np.zeros(len(cases.outcome))
    for table in imputed_tables(cases, settings, imputer, m):
        risk += table[:, -1] / m
        y = cases.spread(table[:, -1], cases.y)
        means.append([weighted_mean(cases.design, y[rows], rows) for rows in domains])
    return Figures(
        [combined(cases, *pair) for pair in zip(domains, zip(*means, strict=True), strict=True)],
        risk,
    )

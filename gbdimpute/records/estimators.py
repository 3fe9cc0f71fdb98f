"""Estimators of a proportion. Each gives one row of figures for everyone and for each group."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.filling.methods import make_imputer
from gbdimpute.records.cases import Cases
from gbdimpute.records.nuisance import Response, Settings, cross_fit, plain_logistic
from gbdimpute.records.pooling import pool
from gbdimpute.records.survey import Design, Z, interval

# Bounds narrower than this many standard errors would not change what the interval covers.
NEGLIGIBLE = 0.25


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


def doubly_robust(cases: Cases, settings: Settings) -> Figures:
    fit = cross_fit(cases, settings)
    values_in = pseudo_outcomes(cases, fit.risk, fit.propensity)
    blind = cases.spread(fit.unseen & ~cases.known, 0) > 0
    figures = []
    for rows in cases.domains.values():
        values, y = values_in(rows), cases.y[rows]
        if np.isnan(y).all():
            figures.append({"lower": 0.0, "upper": 1.0, "bounded": True})
            continue
        if not np.isnan(y).any():
            values = y
        elif np.nanmin(y) == np.nanmax(y):
            values = np.full(len(rows), np.nanmax(y))  # other groups' events are no evidence here

        def summary(values: np.ndarray, rows: np.ndarray = rows) -> dict:
            return report(cases, rows, *weighted_mean(cases.design, values, rows))

        row = summary(values) | {"bounded": False}
        if np.average(blind[rows], weights=cases.design.weights[rows]) > NEGLIGIBLE * row["se"]:
            # Manski's (1989) bounds: none of the unseen cases is an event, or all are.
            lower = summary(np.where(blind[rows], 0, values))["lower"]
            upper = summary(np.where(blind[rows], 1, values))["upper"]
            lower, upper = min(lower, row["lower"]), max(upper, row["upper"])
            row |= {
                "lower": lower,
                "upper": upper,
                "se": (upper - lower) / (2 * Z),
                "bounded": True,
            }
        figures.append(row)
    is_bounded = any(row["bounded"] for row in figures)
    notes = [
        f"The outcome is known for {cases.known[gap.rows].sum()} of the {gap.rows.sum():,} rows "
        f"where {gap.reason}."
        for gap in fit.gaps
    ]
    if is_bounded:
        notes.append(
            "No model can be checked there, so where `bounded` is true the interval runs from none "
            "of those cases being events to all of them, and the estimate is an extrapolation. "
            "Following up a random sample of them would narrow it. If they screened negative, say "
            "so with --screen; if the column only records follow-up, use --exclude."
        )
    return Figures(figures, fit.risk, notes=tuple(notes) if is_bounded else ())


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


def imputed_tables(
    cases: Cases, settings: Settings, imputer: str, m: int
) -> Iterator[pd.DataFrame]:
    """Completed tables of the modelled rows: predictors as `cases.schema` encodes them, then the
    outcome. Without a named imputer, PMM fills predictors and logistic regression the outcome."""
    table = pd.DataFrame(np.c_[cases.values, cases.outcome])
    last = table.columns[-1]
    kinds = dict(enumerate(np.where(np.r_[cases.schema.levels, 2], "category", "number")))
    options: dict = {"seed": settings.seed, "kinds": kinds}
    if not imputer:
        options |= {"steps": {last: "logistic"}, "delta": {last: settings.delta}}
    classes = np.zeros(len(table)) if cases.groups is None else cases.groups.iloc[cases.modelled]
    return make_imputer(imputer or "pmm", m, **options).fit(table, classes).draws()


def imputation(
    cases: Cases, settings: Settings, imputer: str = "", single: bool = False
) -> Figures:
    """Multiple imputation with Rubin's rules, or one imputation analysed as if it were data."""
    if not single and settings.m < 2:
        raise InputError(f"Multiple imputation needs m of 2 or more, not {settings.m}.")
    m, domains = 1 if single else settings.m, list(cases.domains.values())
    means, risk = [], np.zeros(len(cases.outcome))
    for table in imputed_tables(cases, settings, imputer, m):
        risk += (filled := table.iloc[:, -1].to_numpy(dtype=float)) / m
        y = cases.spread(filled, cases.y)
        means.append([weighted_mean(cases.design, y[rows], rows) for rows in domains])
    if single:
        return Figures([report(cases, r, *x) for r, x in zip(domains, means[0], strict=True)], risk)
    estimates, variances = np.moveaxis(np.array(means), 2, 0)
    pooled = pool(estimates, variances, [max(cases.design.df(rows), 1) for rows in domains])
    figures = [
        report(cases, rows, p.estimate, p.se**2, p.df) | {"fmi": p.fmi, "mc_error": p.mc_error}
        for rows, p in zip(domains, pooled.itertuples(), strict=True)
    ]
    return Figures(figures, risk)

"""How far the totals rest on the countries without data, and where a new study would help."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gbdimpute.arrays import Floats
from gbdimpute.models.links import Link
from gbdimpute.outputs.totals import quantiles
from gbdimpute.outputs.wording import number_text

if TYPE_CHECKING:
    from gbdimpute.outputs.fit import Fit

STUDY_LOG_SE = 0.2  # about that of a study with 25 cases
_FACTORS = np.geomspace(1 / 100, 100, 369)


def missingness(fit: Fit) -> pd.DataFrame:
    """By region and income group, how many countries of a one-year fit have data."""
    countries = fit.countries[fit.countries["status"] != "disease_free"]
    has_data = (countries["status"] == "observed").to_numpy()
    rate, size = countries[["median", "denominator"]].fillna(0).to_numpy(float).T
    rows = []
    for level in ["world", *fit.run["hierarchy"][:1], *({"income_group"} & set(fit.units))]:
        labels = fit.groups(level)[countries["iso3"]].to_numpy()
        for group in np.unique(labels):
            members = labels == group
            seen, unseen = members & has_data, members & ~has_data
            rates = [np.median(rate[each]) if each.any() else np.nan for each in (seen, unseen)]
            covered = size[seen].sum() / (size[members].sum() or np.nan)
            rows.append((level, group, members.sum(), seen.sum(), covered, *rates))
    names = ["countries", "with_data", "denominator_share_with_data"]
    return pd.DataFrame(rows, columns=["level", "group", *names, "median_with", "median_without"])


def shifted(fit: Fit, factor: float) -> Floats:
    """The draws with each imputed rate (or, for a proportion, its odds) times `factor`."""
    is_imputed = (fit.countries["status"] == "imputed").to_numpy()
    if fit.run["link"] == "log":
        return fit.samples * np.where(is_imputed, factor, 1)
    link, samples = Link(fit.run["whole"]), fit.samples.copy("K")
    samples[:, is_imputed] = link.inverse(link(samples[:, is_imputed]) + np.log(factor))
    return samples


def tipping_points(fit: Fit, threshold: float | None) -> pd.DataFrame:
    """The smallest factor on the imputed rates, down and up, that overturns each conclusion."""
    countries, samples = fit.countries, fit.samples
    is_imputed = (countries["status"] == "imputed").to_numpy()
    regions = countries["iso3"].map(fit.groups((fit.run["hierarchy"] or ["world"])[0]))
    weights = pd.get_dummies(regions).mul(countries["denominator"].fillna(0), axis=0)
    weights = weights.loc[:, weights.any()]
    names, size = list(weights), weights.to_numpy(float)
    size = np.column_stack([size, size.sum(axis=1)]) / np.append(size.sum(axis=0), size.sum())
    known, imputed = (samples @ (size * each[:, None]) for each in (~is_imputed, is_imputed))

    def rates(factor: float) -> Floats:
        return known + factor * imputed if fit.run["link"] == "log" else shifted(fit, factor) @ size

    def world(factor: float) -> float:
        return float(quantiles(rates(factor)[:, -1], 0.5))

    def highest(factor: float) -> int:
        return int(np.argmax([quantiles(region, 0.5) for region in rates(factor).T[:-1]]))

    lower, upper = quantiles(rates(1)[:, -1], [0.025, 0.975])
    leader, now = highest(1), world(1)
    conclusions: dict[str, Callable[[float], bool]] = {
        f"The overall rate lies between {number_text(lower)} and {number_text(upper)}": (
            lambda factor: lower <= world(factor) <= upper
        )
    }
    if len(names) > 1:
        conclusions[f"{names[leader]} has the highest rate"] = lambda f: highest(f) == leader
    if threshold is not None:
        text = f"The overall rate is {'above' if now > threshold else 'below'} {threshold:g}"
        conclusions[text] = lambda factor: (world(factor) > threshold) == (now > threshold)
    middle = len(_FACTORS) // 2
    rows = [
        (
            text,
            _first_failure(holds, _FACTORS[middle::-1]),
            _first_failure(holds, _FACTORS[middle:]),
        )
        for text, holds in conclusions.items()
    ]
    return pd.DataFrame(rows, columns=["conclusion", "factor_down", "factor_up"])


def priorities(fit: Fit) -> pd.DataFrame:
    """Countries by how much one new study there is expected to narrow the overall total.

    A study is simulated from each draw; the share of the log total's variance that its result
    explains is what it would remove (Strong et al. 2015, Med Decis Making 35:570).
    """
    is_open = ~fit.countries["fixed"].to_numpy(bool)
    total = np.log(fit.samples @ fit.countries["denominator"].fillna(0).to_numpy(float) + 1e-300)
    total -= total.mean()
    noise = STUDY_LOG_SE * np.random.default_rng(fit.run["seed"]).standard_normal(len(total))
    scores = ndtri((np.arange(len(total)) + 0.5) / len(total))
    basis = np.linalg.qr(np.vander(scores, 5, increasing=True))[0][:, 1:]
    order = np.argsort(np.log(fit.samples.T[is_open] + 1e-300) + noise, axis=1)
    explained = ((total[order] @ basis) ** 2).sum(axis=1) / max(total @ total, 1e-12)
    # Less what four free coefficients explain by chance.
    narrowing = 1 - np.sqrt(1 - np.clip(explained - 4 / len(total), 0, 1))
    table = fit.countries.loc[is_open, ["iso3", "country", "status"]].assign(narrowing=narrowing)
    return table.sort_values("narrowing", ascending=False, kind="stable", ignore_index=True)


def _first_failure(holds: Callable[[float], bool], factors: Floats) -> float:
    """By bisection from a factor of 1; NaN if the conclusion survives the last factor."""
    if holds(factors[-1]):
        return np.nan
    return float(factors[bisect_left(factors, True, 1, key=lambda factor: not holds(factor))])

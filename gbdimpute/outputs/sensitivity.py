"""How far the totals rest on the countries without data, and where a new study would help."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gbdimpute.arrays import Floats
from gbdimpute.models.links import Link
from gbdimpute.outputs.wording import number_text

if TYPE_CHECKING:
    from gbdimpute.outputs.fit import Fit

STUDY_LOG_SE = 0.2  # about that of a study with 25 cases
_FACTORS = np.geomspace(1 / 100, 100, 369)


def missingness(fit: Fit) -> pd.DataFrame:
    """By region and income group, how many countries have data."""
    countries = _latest(fit)[0].query("status != 'disease_free'")
    has_data = countries["status"] == "observed"
    rows = []
    for level in ["world", *fit.run["hierarchy"][:1], *({"income_group"} & set(fit.units))]:
        labels = countries["iso3"].map(fit.groups(level))
        for group, members in countries.groupby(labels):
            seen, size = has_data[members.index], members["denominator"]
            rates = [members["median"][each].median() for each in (seen, ~seen)]
            covered = size[seen].sum() / size.sum() if size.notna().all() else np.nan
            rows.append((level, group, len(members), seen.sum(), covered, *rates))
    names = ["countries", "with_data", "denominator_share_with_data"]
    return pd.DataFrame(rows, columns=["level", "group", *names, "median_with", "median_without"])


def shifted(fit: Fit, factor: float) -> Floats:
    """The draws with each imputed rate (or, for a proportion, its odds) times `factor`."""
    is_imputed = (fit.countries["status"] == "imputed").to_numpy()
    samples = fit.samples.copy()
    samples[:, is_imputed] = _times(fit, samples[:, is_imputed], factor)
    return samples


def tipping_points(fit: Fit, threshold: float | None) -> pd.DataFrame:
    """The smallest factor on the imputed rates, down and up, that overturns each conclusion."""
    countries, samples = _latest(fit)
    is_imputed = (countries["status"] == "imputed").to_numpy()
    regions = countries["iso3"].map(fit.groups((fit.run["hierarchy"] or ["world"])[0]))
    weights = pd.get_dummies(regions).mul(countries["denominator"], axis=0)
    names, size = list(weights), weights.to_numpy(float)
    size = np.column_stack([size, size.sum(axis=1)]) / np.append(size.sum(axis=0), size.sum())
    known, imputed = samples[:, ~is_imputed] @ size[~is_imputed], samples[:, is_imputed]

    def rates(factor: float) -> Floats:
        return known + _times(fit, imputed, factor) @ size[is_imputed]

    def world(factor: float) -> float:
        return float(np.median(rates(factor)[:, -1]))

    def highest(factor: float) -> int:
        return int(np.median(rates(factor)[:, :-1], axis=0).argmax())

    lower, upper = np.quantile(rates(1)[:, -1], [0.025, 0.975])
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
    countries, samples = _latest(fit)
    total = np.log(samples @ countries["denominator"].to_numpy(float) + 1e-300)
    total -= total.mean()
    noise = STUDY_LOG_SE * np.random.default_rng(fit.run["seed"]).standard_normal(len(total))
    scores = ndtri((np.arange(len(total)) + 0.5) / len(total))
    basis = np.linalg.qr(np.vander(scores, 5, increasing=True))[0][:, 1:]
    order = np.argsort(np.log(samples.T + 1e-300) + noise, axis=1)
    explained = ((total[order] @ basis) ** 2).sum(axis=1) / max(total @ total, 1e-12)
    # Less what four free coefficients explain by chance.
    explained = np.clip(explained - 4 / len(total), 0, 1) * ~countries["fixed"].to_numpy(bool)
    table = countries[["iso3", "country", "status"]].assign(narrowing=1 - np.sqrt(1 - explained))
    table = table[~countries["fixed"]]
    return table.sort_values("narrowing", ascending=False, kind="stable", ignore_index=True)


def _latest(fit: Fit) -> tuple[pd.DataFrame, Floats]:
    is_latest = (fit.countries["year"] == fit.run["years"][-1]).to_numpy()
    return fit.countries[is_latest], fit.samples[:, is_latest]


def _times(fit: Fit, rates: Floats, factor: float) -> Floats:
    if fit.run["link"] == "log":
        return rates * factor
    link = Link(fit.run["whole"])
    return link.inverse(link(rates) + np.log(factor))


def _first_failure(holds: Callable[[float], bool], factors: Floats) -> float:
    """By bisection from a factor of 1; NaN if the conclusion survives the last factor."""
    if holds(factors[-1]):
        return np.nan
    good, bad = 0, len(factors) - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(factors[middle]) else (good, middle)
    return float(factors[bad])

"""Why each country has its number: evidence tier, donors, terms and extrapolation."""

import numpy as np
import pandas as pd

from gbdimpute.arrays import Floats
from gbdimpute.engines.explanation import Explanation
from gbdimpute.models.dataset import Dataset

TIERS = (
    "own data",
    "own data, other years",
    "data in subregion",
    "data in region",
    "data elsewhere",
    "disease-free",
)
_DONORS = 3
# Among dozens of covariates one is always a little out of range; this many SDs is not a little.
_OUTSIDE_MARGIN = 1.0


def reasons(data: Dataset, explanation: Explanation) -> pd.DataFrame:
    """Columns for the country table, one row for each modelled unit and year."""
    years = np.searchsorted(data.span, data.years)
    has_data = np.isin(np.arange(len(data.units)), data.row_unit)
    tier = np.full((len(data.units), len(years)), TIERS[4], object)
    levels = data.hierarchy
    for names, label in ((levels[:1], TIERS[3]), (levels[1:][-1:], TIERS[2])):
        for name in names:
            tier[np.isin(data.codes(name), data.codes(name)[has_data])] = label
    tier[has_data] = TIERS[1]
    is_current = np.isin(data.row_year, years)
    tier[data.row_unit[is_current], np.searchsorted(years, data.row_year[is_current])] = TIERS[0]

    is_imputed = np.repeat(~has_data, len(years))
    codes = data.units.index.to_numpy()
    donors = [
        _donors(weights, codes) if imputed else ""
        for weights, imputed in zip(explanation.weights, is_imputed, strict=True)
    ]
    outside = np.where(is_imputed, _outside(data, explanation.covariates, years), "")
    return pd.DataFrame(
        {
            "tier": tier.ravel(),
            "borrows_from": donors,
            "extrapolated": outside != "",
            "outside_data": outside,
        }
    )


def contributions(
    data: Dataset, explanation: Explanation, estimates: pd.DataFrame, median: Floats
) -> pd.DataFrame:
    """For imputed countries, factors that multiply to the median (to its odds, for proportions).

    `baseline` is the average of the countries with data, the same for all. `remainder` is what
    averaging over the SDs adds to the fit at their medians.
    """
    is_imputed = (estimates["status"] == "imputed").to_numpy()
    parts = {name: part for name, part in explanation.parts.items() if part[is_imputed].any()}
    if not parts:
        return pd.DataFrame(columns=["iso3", "year", "term", "factor"])
    # Only differences between countries can be read: a term's level trades with the intercept.
    levels = {name: part[~is_imputed].mean() for name, part in explanation.parts.items()}
    table = pd.DataFrame({"baseline": np.full(len(median), sum(levels.values()))})
    for name, part in parts.items():
        if name != "intercept":
            table[name] = part - levels[name]
    table["remainder"] = median - table.sum(axis=1)
    table = np.exp(table).set_index([estimates["iso3"], estimates["year"]])[is_imputed]
    return table.rename_axis(columns="term").stack().rename("factor").reset_index()


def _donors(weights: Floats, codes: Floats) -> str:
    """Weights sum to one but can be negative, so shares are of the positive ones."""
    shares = np.maximum(weights, 0) / np.maximum(weights, 0).sum()
    order = np.argsort(-shares.round(6), kind="stable")[:_DONORS]
    return "; ".join(f"{codes[i]} {shares[i]:.0%}" for i in order if shares[i] >= 0.005)


def _outside(data: Dataset, used: list[str], years: Floats) -> list[str]:
    if not used or data.covariates is None:
        return [""] * (len(data.units) * len(years))
    values = data.covariate_values[..., [data.covariates.names.index(name) for name in used]]
    seen, wanted = values[data.row_unit, data.row_year], values[:, years].reshape(-1, len(used))
    margin = _OUTSIDE_MARGIN * seen.std(axis=0) + 1e-9
    is_outside = (wanted < seen.min(axis=0) - margin) | (wanted > seen.max(axis=0) + margin)
    return ["; ".join(np.array(used)[row]) for row in is_outside]


def balance(data: Dataset) -> pd.DataFrame:
    """How far the countries without data lie from those with data, in SDs of each covariate."""
    has_data = np.isin(np.arange(len(data.units)), data.row_unit)
    values = data.covariate_values.mean(axis=1)
    table = pd.DataFrame(
        {"covariate": pd.Series(data.covariate_names, dtype=str), "difference": 0.0}
    )
    if has_data.all():
        return table[:0]
    gap = values[~has_data].mean(axis=0) - values[has_data].mean(axis=0)
    table["difference"] = gap / (values.std(axis=0) + 1e-12)
    return table.sort_values("difference", key=np.abs, ascending=False, ignore_index=True)

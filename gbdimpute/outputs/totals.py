"""Totals over groups of countries, summed draw by draw so that their intervals hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gbdimpute.arrays import Floats, Mask
from gbdimpute.outputs.estimates import MEAN_CAP, TAIL_SHARE

COLUMNS = [
    *("level", "group", "rate_median", "rate_lower", "rate_upper"),
    *("cases_median", "cases_lower", "cases_upper", "imputed_share", "year", "denominator"),
    *("imputed_denominator_share", "fixed_share", "driven_by", "tail_driven", "left_out"),
]
_LEVELS = (0.5, 0.025, 0.975, ndtr(MEAN_CAP))


def totals(
    countries: pd.DataFrame, draws: Floats, groupings: Sequence[pd.Series], per: float | None
) -> pd.DataFrame:
    """One row for each group and year. `draws` has a column for each row of `countries`."""
    size = countries["denominator"].fillna(0).to_numpy(float)
    codes, years = countries["iso3"].to_numpy(), countries["year"].tolist()
    is_imputed = (countries["status"] == "imputed").to_numpy()
    weights = size * np.array([np.ones_like(is_imputed), is_imputed, countries["fixed"]], bool)
    by_country, rows = np.ascontiguousarray(draws.T), []
    for level, group, year, members in _members(groupings, codes, years):
        rates, weight = by_country[members], size[members]
        if not (denominator := weight.sum()):
            continue
        total, imputed, fixed = weights[:, members] @ rates
        median, lower, upper, cap = quantiles(total, _LEVELS)
        ends, safe = np.array([median, lower, upper]), np.maximum(total, 1e-300)
        is_top, capped = total >= upper, np.minimum(total, cap)
        rows.append(
            (
                *(level, group, *(ends / denominator), *(ends / (per or np.nan))),
                quantiles(imputed / safe, 0.5),
                *(year, denominator, weights[1, members].sum() / denominator),
                quantiles(fixed / safe, 0.5),
                _driver(rates, weight, safe, is_top, codes[members]),
                bool(upper > median and capped[is_top].sum() > TAIL_SHARE * capped.sum()),
                "; ".join(codes[members][weight == 0]),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def quantiles(draws: Floats, levels: float | Sequence[float]) -> Any:
    """Those of `np.quantile`, whose set-up costs several times as much as this sort."""
    return np.interp(levels, np.arange(len(draws)) / (len(draws) - 1), np.sort(draws))


def _members(
    groupings: Sequence[pd.Series], codes: Floats, years: list[int]
) -> Iterator[tuple[Any, Any, int, list[int]]]:
    for grouping in groupings:
        group_of, found = grouping.dropna().to_dict(), defaultdict(list)
        for row, (code, year) in enumerate(zip(codes, years, strict=True)):
            if code in group_of:
                found[group_of[code], year].append(row)
        yield from ((grouping.name, *key, rows) for key, rows in sorted(found.items()))


def _driver(rates: Floats, size: Floats, total: Floats, is_top: Mask, codes: Floats) -> str:
    """The country that supplies over half of the total, usually or where it is highest."""
    for chosen in (np.ones_like(is_top), is_top):
        share = size * (rates @ (chosen / total)) / chosen.sum()
        if len(codes) > 1 and share.max() > 0.5:
            return str(codes[share.argmax()])
    return ""

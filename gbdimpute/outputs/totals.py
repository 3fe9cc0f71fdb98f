"""Totals over groups of countries, summed draw by draw so that their intervals hold."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gbdimpute.arrays import Floats, Mask
from gbdimpute.outputs.estimates import MEAN_CAP, TAIL_SHARE

COLUMNS = [
    *("level", "group", "rate_median", "rate_lower", "rate_upper"),
    *("cases_median", "cases_lower", "cases_upper", "imputed_share", "year", "denominator"),
    *("imputed_denominator_share", "fixed_share", "driven_by", "tail_driven"),
]


def totals(
    countries: pd.DataFrame, draws: Floats, groups: pd.Series, per: float | None
) -> pd.DataFrame:
    """One row for each group and year. `draws` has a column for each row of `countries`."""
    size, codes = countries["denominator"].to_numpy(float), countries["iso3"].to_numpy()
    is_imputed = (countries["status"] == "imputed").to_numpy()
    is_fixed = countries["fixed"].to_numpy(bool)
    keys = pd.DataFrame({"group": countries["iso3"].map(groups), "year": countries["year"]})
    parts = np.array([np.ones_like(is_fixed), is_imputed, is_fixed])
    by_country, rows = np.ascontiguousarray(draws.T), []
    for (group, year), members in sorted(keys.groupby(["group", "year"]).indices.items()):
        rates, weight = by_country[members], size[members]
        denominator = weight.sum()
        total, imputed, fixed = (weight * parts[:, members]) @ rates
        median, lower, upper, cap = np.quantile(total, [0.5, 0.025, 0.975, ndtr(MEAN_CAP)])
        ends, safe = np.array([median, lower, upper]), np.maximum(total, 1e-300)
        is_top, capped = total >= upper, np.minimum(total, cap)
        rows.append(
            (
                *(groups.name, group, *(ends / denominator), *(ends / (per or np.nan))),
                np.median(imputed / safe),
                *(year, denominator, size[members] @ is_imputed[members] / denominator),
                np.median(fixed / safe),
                _driver(rates, weight, safe, is_top, codes[members]),
                bool(upper > median and capped[is_top].sum() > TAIL_SHARE * capped.sum()),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def _driver(rates: Floats, size: Floats, total: Floats, is_top: Mask, codes: Floats) -> str:
    """The country that supplies over half of the total, usually or where it is highest."""
    for chosen in (np.ones_like(is_top), is_top):
        share = size * (rates @ (chosen / total)) / chosen.sum()
        if len(codes) > 1 and share.max() > 0.5:
            return str(codes[share.argmax()])
    return ""

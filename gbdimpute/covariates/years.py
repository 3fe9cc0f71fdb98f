"""Each unit's value of each covariate from the year nearest to a target year."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError

# Timeless values sit this far in the past, so that any dated value is nearer.
TIMELESS = -100_000
SERIES_WIDTH = 1_000_000


@dataclass(frozen=True)
class Matched:
    """Values and their true years, by unit, target year and covariate. NaN where there is none."""

    names: list[str]
    values: np.ndarray
    true_years: np.ndarray


def nearest(long: pd.DataFrame, units: Sequence[str], years: Sequence[int]) -> Matched:
    """Match years with no limit on the distance. Ties go to the later year."""
    if long.empty:
        return Matched([], *np.empty((2, len(units), len(years), 0)))
    column, labels = pd.factorize(long["covariate"].astype(str), sort=True)
    names = labels.tolist()
    code, countries = pd.factorize(long["iso3"], use_na_sentinel=False)
    unit = pd.Index(units).get_indexer(countries)[code]
    value = long["value"].to_numpy(dtype=float, na_value=np.nan)
    year = long["year"].to_numpy(dtype=float, na_value=np.nan)
    rows = np.flatnonzero((unit >= 0) & ~np.isnan(value))

    # One sorted line holds every series, far enough apart that one search serves them all.
    series = unit * len(names) + column
    place = series * SERIES_WIDTH + np.where(np.isnan(year), TIMELESS, year)
    rows = rows[np.argsort(place[rows], kind="stable")]
    clash = (np.diff(place[rows]) == 0) & (np.diff(value[rows]) != 0)
    _refuse(long, rows[1:][clash], "has two different values", "Keep one")
    _refuse(long, rows[np.isinf(value[rows])], "is infinite", "Correct it or leave it empty")
    place = np.r_[-np.inf, place[rows], np.inf]

    wanted = np.arange(len(units) * len(names)).reshape(len(units), 1, -1) * SERIES_WIDTH
    wanted = wanted + np.reshape(years, (1, -1, 1))
    later = np.searchsorted(place, wanted)
    pick = np.where(place[later] - wanted <= wanted - place[later - 1], later, later - 1)
    pick[np.abs(place[pick] - wanted) > SERIES_WIDTH / 2] = 0
    values, true_years = (np.r_[np.nan, cells[rows], np.nan][pick] for cells in (value, year))
    return Matched(names, values, true_years)


def _refuse(long: pd.DataFrame, rows: np.ndarray, cause: str, remedy: str) -> None:
    if not len(rows):
        return
    faults = [
        f"Covariate {row.covariate!r} {cause} for {row.iso3}"
        f"{'' if pd.isna(row.year) else f' in {row.year:.0f}'}. {remedy}."
        for row in long.iloc[rows[:10]].itertuples()
    ]
    if len(rows) > len(faults):
        faults.append(f"The same holds for {len(rows) - len(faults)} more rows.")
    raise InputError(*faults)


def describe(true_years: np.ndarray, years: Sequence[int]) -> tuple[str, str]:
    """Which years one covariate's values come from, and how far those lie from the target."""
    dated = ~np.isnan(true_years)
    if not dated.any():
        return "timeless", "its values have no year"
    gaps = np.abs(true_years - np.asarray(years))[dated]
    if not gaps.any():
        return "target year", "every value is from the year it stands for"
    first, last = true_years[dated].min(), true_years[dated].max()
    span = f"{first:.0f}" if first == last else f"{first:.0f} to {last:.0f}"
    return "nearest year", (
        f"values are from {span}; years from the target: "
        f"median {np.median(gaps):g}, at most {gaps.max():g}"
    )

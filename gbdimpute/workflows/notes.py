"""What a run tells the user about the choices that it made for them."""

import numpy as np
import pandas as pd

from gbdimpute import reference
from gbdimpute.models.dataset import Dataset


def default_year(rows: pd.DataFrame, covariates: pd.DataFrame, is_who: bool) -> tuple[int, str]:
    if rows["year"].notna().any():
        return int(rows["year"].max()), "the latest year of the data"
    if covariates["year"].notna().any():
        latest = int(covariates["year"].max())
        return latest, "the latest year of the covariates, as the data have none"
    latest = int(reference.populations()["year"].max())
    if is_who:
        return latest, "the latest year of the populations, as the data have none"
    return latest, "only as a label, since no file has a year. Give yours with --year"


def time_note(rows: pd.DataFrame, years: tuple[int, ...]) -> str:
    first, last = rows["year"].min(), rows["year"].max()
    others = int((~rows["year"].isin(years)).sum())
    note = f"The data are from {first}" + f" to {last}" * int(last > first)
    return note + f"; {others:,} rows are from other years than estimated" * bool(others) + "."


def covariate_note(long: pd.DataFrame, count: int, years: tuple[int, ...]) -> str:
    note = f"{count} of {long['covariate'].nunique()} covariates are usable"
    if not count:
        return f"{note}; decisions.csv says why."
    dated = long.dropna(subset=["year", "value"])
    gap = (dated["year"] - years[-1]).abs().groupby([dated["covariate"], dated["iso3"]]).min()
    if len(gap):
        typical = round(gap.median())
        note += (
            f"; their values lie a median of {typical} year{'s' * (typical != 1)} from {years[-1]}"
        )
    return note + "."


def censoring_note(data: Dataset) -> str:
    rows = data.observations
    low, high = data.link.inverse(np.array(rows.limits))
    zeros = int((rows.bare & (data.rows["value"] == 0)).sum())
    why = "the given limit" if data.limit else "the smallest positive value"
    parts = [f"{zeros} {'zero is' if zeros == 1 else 'zeros are'} read as below {low:.4g}, {why}"]
    full = f"{rows.bare.sum() - zeros} values of 100% are read as above {high:.4g}"
    parts = parts * (zeros > 0) + [full] * int(rows.bare.sum() > zeros)
    if data.rounding is not None:
        parts.append(f"those countries' estimates stay within the rounding, {data.rounding:g}")
    return "; ".join(parts) + "."

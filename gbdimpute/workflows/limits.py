"""Refusing data that are too few, too many or too alike to fit, or that are no rates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import Units
from gbdimpute.models.dataset import FEWEST_POSITIVE, Dataset

MOST_UNITS = 2000
MOST_ROWS = 200_000


def check_sizes(
    rows: pd.DataFrame, units: Units, clusters: Sequence[str], name: str, fewest: int
) -> None:
    faults = []
    if (count := rows["iso3"].nunique()) < fewest:
        found = f" (rows {', '.join(map(str, rows['row'][:10]))})" if count else ""
        faults.append(
            f"{name}: too few countries to fit. It has data for {count}{found}, and at least "
            f"{fewest} are needed. Add countries."
        )
    if len(rows) > MOST_ROWS:
        faults.append(f"{name} has {len(rows):,} usable rows; the limit is {MOST_ROWS:,}.")
    if len(units.table) > MOST_UNITS:
        faults.append(f"There are {len(units.table):,} units; the limit is {MOST_UNITS:,}.")
    faults += [
        f"Unknown cluster {level!r}. Choose from {', '.join([*units.groupings, 'world'])}, or "
        "name a column of the data, of the covariates or of --groups FILE."
        for level in clusters
        if level not in (*units.groupings, "world")
    ]
    if faults:
        raise InputError(*faults)


def check_rates(data: Dataset, name: str) -> None:
    """Refuse whole numbers that rise in step with population, as no rate does."""
    rows = data.rows[(data.rows["value"] > 0) & data.rows["denominator"].isna()]
    if "population" not in data.units or (rows["value"] % 1).any():
        return
    pairs = data.units[["population"]].assign(value=rows.groupby("iso3")["value"].median()).dropna()
    if len(pairs) < 15 or (pairs.nunique() < 5).any():
        return
    covariance = np.cov(np.log(pairs.clip(lower=1).to_numpy(float).T))
    slope = covariance[0, 1] / covariance[0, 0]
    correlation = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
    if slope > 0.7 and correlation > max(0.6, 3.3 / np.sqrt(len(pairs))):
        raise InputError(
            f"{name}: the values are whole numbers that rise in step with population, so they look "
            "like counts. If they are, give --column cases=NAME --column denominator=population. "
            "If they are rates, confirm it with --column value=NAME."
        )


def check_positive(data: Dataset, name: str) -> None:
    rows = data.rows
    count = rows["iso3"][(rows["value"] > 0) & (rows["value"] != data.link.whole)].nunique()
    if count < FEWEST_POSITIVE:
        raise InputError(
            f"{name}: too few countries to fit. Only {count} have a rate above zero"
            f"{' and below 100%' if data.link.whole else ''}, and at least {FEWEST_POSITIVE} "
            "are needed to tell how rates vary. Add countries."
        )
    if rows["value"][rows["value"] > 0].nunique() == 1:
        raise InputError(
            f"{name}: all positive values are equal, so there is no telling how rates vary. "
            "Give them unrounded."
        )
    if data.limit and data.limit >= (data.link.whole or np.inf):
        raise InputError(f"--limit {data.limit:g} is not below 100%. Give it in the data's unit.")

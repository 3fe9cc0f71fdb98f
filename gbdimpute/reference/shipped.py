"""Readers for the shipped tables. Each call returns a copy that the caller may change."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

TABLES = Path(__file__).parent / "tables"


@cache
def _table(name: str) -> pa.Table:
    return csv.read_csv(TABLES / name, csv.ReadOptions(use_threads=False))


def _frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(use_threads=False)


def members() -> pd.DataFrame:
    """The 194 Member States by ISO3 code, with their groupings and central coordinates.

    >>> members().loc["KEN", "who_subregion"]
    'AFR E'
    """
    return _frame(_table("members.csv")).set_index("iso3")


def populations() -> pd.DataFrame:
    """Mid-year population and live births of every member, in each year from 1980 to 2026.

    Births are the population times the birth rate of `birth_rate_year`. Where `population_year`
    differs from `year`, the population is that year's figure, projected or held constant.

    >>> int(populations().query("iso3 == 'KEN' and year == 2005")["population"].iloc[0])
    35843010
    """
    return _frame(_table("populations.csv"))


def starter_covariates() -> pd.DataFrame:
    """Country indicators as rows of iso3, year, covariate and value. A timeless one has no year.

    >>> starter_covariates().columns.tolist()
    ['iso3', 'year', 'covariate', 'value']
    """
    wide = _table("covariates.csv")
    values = np.array([column.to_numpy() for column in wide.columns[2:]])
    column, row = np.nonzero(~np.isnan(values))
    long = wide.select(["iso3", "year"]).take(row)
    long = long.append_column("covariate", pa.array(wide.column_names[2:]).take(column))
    return _frame(long.append_column("value", pa.array(values[column, row])))


def covariate_labels() -> dict[str, str]:
    """The label and unit of each starter covariate.

    >>> covariate_labels()["urban"]
    'Urban (% of people)'
    """
    return dict(_frame(_table("covariate_labels.csv")).to_numpy())


def outlines() -> dict[str, list[np.ndarray]]:
    """Closed rings of longitude and latitude by ISO3 code, with other land under "".

    No ring crosses the antimeridian. Drawing the countries in order leaves enclaves on top.

    >>> outlines()["KEN"][0].shape[1]
    2
    """
    shapes = json.loads((TABLES / "outlines.json").read_text(encoding="utf-8"))
    return {iso3: [np.array(ring) for ring in rings] for iso3, rings in shapes.items()}

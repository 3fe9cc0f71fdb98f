"""Readers for the shipped tables. Each call returns a copy that the caller may change."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import pandas as pd

TABLES = Path(__file__).parent / "tables"


@cache
def _table(name: str) -> pd.DataFrame:
    # Namibia's two-letter code is NA.
    return pd.read_csv(TABLES / name, keep_default_na=False, na_values=[""], encoding="utf-8")


def members() -> pd.DataFrame:
    """The 194 Member States by ISO3 code, with their groupings and central coordinates.

    >>> members().loc["KEN", "who_subregion"]
    'AFR E'
    """
    return _table("members.csv").set_index("iso3")

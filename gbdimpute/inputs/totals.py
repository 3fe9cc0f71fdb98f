"""Totals: the figures of a FERG 2025 review sheet, and national counts over populations."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gbdimpute import reference
from gbdimpute.inputs import vocabulary
from gbdimpute.inputs.columns import Roles
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import quoted
from gbdimpute.reference.names import fold


def review_figures(
    account: Account, value: np.ndarray, cases: np.ndarray, size: np.ndarray, unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In a FERG sheet VALUE_X is a count if it is whole and has a sample size, else a value."""
    has_rate = ~np.isnan(value + unit)
    is_count = (cases % 1 == 0) & (size > 0)
    is_share = ~has_rate & ~is_count & (cases >= 0) & (size > 0)
    account.convert(is_share, "VALUE_X over the sample size, as a rate")
    value = np.where(
        has_rate, value, np.where(is_count, np.nan, np.where(np.isnan(cases), value, cases))
    )
    return value, np.where(is_count, cases, np.nan), np.where(is_share, size, unit)


def over_national(
    account: Account,
    roles: Roles,
    value: np.ndarray,
    cases: np.ndarray,
    denominator: np.ndarray,
    unit: np.ndarray,
    multiple: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Divide national totals by the shipped population or births of their year."""
    for family in ("sex", "age", "age_start", "dim1", "residence"):
        if column := vocabulary.first(account.table.cells, vocabulary.DIMENSIONS[family]):
            part = account.table.test(column, lambda x: fold(x) not in vocabulary.EVERYONE)
            account.fault(
                part & np.isnan(unit) & np.isnan(denominator),
                f"{quoted(column)} covers a part of the population, so the national "
                f"{roles.national} is the wrong denominator. Add a column with the right one.",
            )
    sizes = reference.populations().set_index(["iso3", "year"])[roles.national]
    keys = pd.MultiIndex.from_arrays([account.iso3, np.nan_to_num(account.year).astype(int)])
    size = sizes.reindex(keys).to_numpy(dtype=float)
    is_total = np.where(np.isnan(value), np.isnan(denominator), np.isnan(unit))
    account.fault(
        is_total & np.isnan(size),
        f"there is no shipped {roles.national} for this country and year. Add a year or a "
        "denominator column.",
    )
    account.convert(is_total, f"divided by the national {roles.national}")
    denominator = np.where(is_total, size, denominator)
    return value, cases, denominator, np.where(is_total & ~np.isnan(value), size / multiple, unit)

"""Fitting any imputer to columns that are already encoded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.filling.base import Imputer
from gbdimpute.filling.schema import Column


def outcome_column(classes: int) -> Column:
    """The outcome as one more column to impute from: class numbers, or a number for 0 classes."""
    return Column("(outcome)", "category" if classes else "number", tuple(range(classes)))


def fit_coded(
    imputer: Imputer, columns: Sequence[Column], values: np.ndarray, y: Any = None
) -> Imputer:
    """Fit so that `imputer.complete` takes and gives the encoding of `columns`. Names and levels
    are kept, since a delta refers to them."""
    cells = {}
    for column, codes in zip(columns, values.T, strict=True):
        levels = pd.Index(column.levels, dtype=object)
        cells[column.name] = (
            pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), levels)
            if column.levels
            else codes
        )
    kinds = {column.name: "category" if column.levels else "number" for column in columns}
    return imputer.set_params(kinds=kinds).fit(pd.DataFrame(cells), y)

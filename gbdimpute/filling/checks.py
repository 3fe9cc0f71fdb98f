"""Wording shared by the errors about tables of records."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing


def rows_at(column: pd.Series, where: np.ndarray | pd.Series) -> str:
    """Name rows by their index, which for a file is the row number that a spreadsheet shows."""
    labels = column.index[np.asarray(where)]
    return f"{'row' if len(labels) == 1 else 'rows'} {listing(labels, 5)}"


def require_choice(what: str, given: object, choices: Collection[str]) -> None:
    if given not in choices:
        raise InputError(f"There is no {what} '{given}'. Choose from: {listing(choices, 40)}.")


def require_columns(frame: pd.DataFrame, names: Iterable[object]) -> None:
    faults = [
        f"There is no column '{name}'. The columns are: {listing(frame.columns, 30)}."
        for name in dict.fromkeys(names)
        if name is not None and name not in frame.columns
    ]
    if faults:
        raise InputError(*faults)

"""Grouping rows by integer codes, without sorting or hashing where counting will do."""

from __future__ import annotations

import numpy as np
import pandas as pd


def combine(*keys: np.ndarray) -> np.ndarray:
    """Codes 0, 1, 2, ... for the distinct combinations of the keys, which are codes or years."""
    group, size = np.zeros(len(keys[0]), dtype=np.int32), 1
    for key in keys:
        codes = np.fmax(key, 0, dtype=np.float32).astype(np.int16) if key.dtype.kind == "f" else key
        least = int(codes.min())
        width = int(codes.max()) - least + 1
        if size * width > 2**30:
            group, size = _renumber(group, size)
            group = group.astype(np.int64)
        if width > 1:
            group *= width
            group += codes
            group -= least
            size *= width
    return _renumber(group, size)[0]


def _renumber(group: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    if size > 20 * len(group):
        codes, distinct = pd.factorize(group)
        return codes, len(distinct)
    present = np.zeros(size, dtype=bool)
    present[group] = True
    used = np.flatnonzero(present)
    if len(used) == size:
        return group, size
    numbers = np.empty(size, dtype=np.int32)
    numbers[used] = np.arange(len(used), dtype=np.int32)
    return numbers[group], len(used)


def examples(group: np.ndarray, *, last: bool = False) -> np.ndarray:
    """The position of each group's first row, or its last."""
    found = np.full(group.max() + 1, -1 if last else len(group), dtype=np.int32)
    (np.maximum if last else np.minimum).at(found, group, np.arange(len(group), dtype=np.int32))
    return found


def shared(group: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those of the rows that share their group with another of them."""
    if group.max() + 1 == len(group):
        return np.zeros(len(group), dtype=bool)
    return rows & (np.bincount(group[rows], minlength=group.max() + 1) > 1)[group]

"""Where the holes are, and whether they look random."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import hole_patterns
from gbdimpute.filling.schema import Kinds, Schema
from gbdimpute.records.features import independent_columns, with_intercept

MOST_WORK = 3e7  # patterns x columns squared, in Little's test


@dataclass(frozen=True)
class LittleTest:
    statistic: float
    df: int
    p: float
    patterns: int

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)])


def patterns(frame: pd.DataFrame) -> pd.DataFrame:
    """Each set of columns that are missing together, commonest first.

    >>> patterns(pd.DataFrame({"a": [1, None, None], "b": [1, 2, 3]})).missing.tolist()
    ['a', '']
    """
    holes, members = _patterns(frame.isna().to_numpy())
    names = np.array([str(name) for name in frame])
    rows = np.array([len(own) for own in members])
    table = pd.DataFrame({"rows": rows, "share": rows / len(frame), "holes": holes.sum(axis=1)})
    table["missing"] = [", ".join(names[pattern]) for pattern in holes]
    return table.sort_values(["rows", "holes"], ascending=[False, True], ignore_index=True)


def _patterns(holes: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    if not holes.size:
        raise InputError("The table has no rows, or no column that varies.")
    distinct, which, counts = hole_patterns(holes)
    return distinct, np.split(which.argsort(kind="stable"), counts.cumsum()[:-1])


def little_test(frame: pd.DataFrame, kinds: Kinds | None = None) -> LittleTest:
    """Little's (1988) test that values are missing completely at random.

    A small p says that means differ between patterns. A large one proves nothing, and no test
    can tell missing at random from missing not at random. Categories enter as indicators.

    >>> x = np.linspace(0, 9, 40)
    >>> little_test(pd.DataFrame({"x": x, "y": np.where(x < 5, np.sin(x), np.nan)})).p < 0.001
    True
    """
    schema = Schema.learn(frame, kinds)
    table = schema.indicators(schema.encode(frame))
    table = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    # An exact sum or copy with the same holes adds degrees of freedom and nothing else.
    table = table[:, independent_columns(with_intercept(np.nan_to_num(table)))[1:]]
    table = table[~np.isnan(table).all(axis=1)]
    holes, members = _patterns(np.isnan(table))
    if len(holes) * table.shape[1] ** 2 > MOST_WORK or len(table) <= table.shape[1]:
        raise InputError("Little's test needs fewer columns than this table has. Leave some out.")
    counts, seen = np.array([len(own) for own in members]), ~holes
    rows = [with_intercept(np.nan_to_num(table[own])) for own in members]
    moments = np.array([own.T @ own for own in rows])
    mean, inverses = _normal_em(moments, seen)
    gaps = (moments[:, 0, 1:] / counts[:, None] - mean) * seen
    statistic = float(np.einsum("k,ki,kij,kj", counts, gaps, inverses, gaps))
    df = int(seen.sum() - table.shape[1])
    return LittleTest(
        statistic if df else 0.0, df, float(chdtrc(df, statistic)) if df else 1.0, len(holes)
    )


def _normal_em(moments: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maximum-likelihood mean, and each pattern's inverse covariance of its seen columns.
    `moments` has each pattern's cross-products of a constant and the columns."""
    d, counts = seen.shape[1], moments[:, 0, 0]
    both, identity = seen[:, :, None] & seen[:, None], np.eye(d)
    mean, covariance = np.zeros(d), identity
    for _ in range(500):
        inverses = np.linalg.inv(np.where(both, covariance + 1e-9 * identity, identity)) * both
        slopes = covariance @ inverses
        expect = np.concatenate([(mean - slopes @ mean)[:, :, None], slopes], axis=2)
        weighted = expect @ moments
        doubt = covariance - np.tensordot(counts, slopes, 1) @ covariance / counts.sum()
        before = np.c_[mean, covariance]
        mean = weighted[:, :, 0].sum(axis=0) / counts.sum()
        squares = np.tensordot(weighted, expect, ([0, 2], [0, 2])) / counts.sum()
        covariance = squares + doubt - np.outer(mean, mean)
        covariance = (covariance + covariance.T) / 2
        if abs(np.c_[mean, covariance] - before).max() < 1e-6:
            break
    return mean, inverses

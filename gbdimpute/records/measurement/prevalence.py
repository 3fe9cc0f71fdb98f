"""The share of people whose true value is past a threshold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from gbdimpute.errors import InputError
from gbdimpute.filling.schema import Kinds
from gbdimpute.records.events import as_list
from gbdimpute.records.measurement.compatible import CompatibleImputer
from gbdimpute.records.measurement.design import (
    MeasurementError,
    needed_columns,
)
from gbdimpute.records.pooling import pool
from gbdimpute.records.results import Result


def correct_prevalence(
    frame: pd.DataFrame,
    error: MeasurementError,
    threshold: float,
    predictors: Sequence[str] = (),
    *,
    below: bool = False,
    m: int = 50,
    seed: int = 0,
    kinds: Kinds | None = None,
) -> Result:
    """The share of rows whose true value is `threshold` or more (with `below`, or less).

    `predictors` are whatever else the error depends on, or decided who was validated. The rows
    are taken as a simple random sample (van Buuren 2018, section 9.3).

    >>> read = np.random.default_rng(0).normal(size=5000) * 2**0.5
    >>> error = MeasurementError("x", variance=1)
    >>> correct_prevalence(pd.DataFrame({"x": read}), error, 1.28).table.estimate.round(1).tolist()
    [0.1, 0.2]
    """
    if not np.isfinite(threshold):
        raise InputError(f"The threshold must be a number, not {threshold}.")
    table = needed_columns(frame, error, as_list(predictors))
    imputer = CompatibleImputer(error, m=m, seed=seed, kinds=kinds).fit(table)
    sign, n = -1 if below else 1, len(table)
    shares = np.array([(sign * t[:, 0] >= sign * threshold).mean() for t in imputer.complete()])
    pooled = pool(shares, shares * (1 - shares) / n, n - 1).iloc[0]
    rows = [
        {
            "method": "mi-me",
            **_share(pooled.estimate, pooled.se, pooled.df, n),
            **pooled[["fmi", "mc_error"]],
        }
    ]
    place = imputer.schema_.names.index(error.stand_ins[0])
    if not imputer.schema_.levels[place]:
        read = imputer.values_[:, place][np.isfinite(imputer.values_[:, place])]
        share, k = (sign * read >= sign * threshold).mean(), len(read)
        rows.append(
            {"method": "naive", **_share(share, np.sqrt(share * (1 - share) / k), k - 1, k)}
        )
    note = (
        f"The share of {n:,} rows whose true '{error.column}' is {threshold:g} or "
        f"{'less' if below else 'more'}. Its error is known from {error.design}."
    )
    return Result(pd.DataFrame(rows), (note, *imputer.schema_.notes))


def _share(share: float, se: float, df: float, n: int) -> dict[str, float]:
    """An interval on the logit scale, or the exact one if all rows are on one side."""
    if share in (0, 1):
        reach = 1 - 0.025 ** (1 / n)
        lower, upper = max(share - reach, 0), min(share + reach, 1)
    else:
        margin = stdtrit(df, 0.975) * se / (share * (1 - share))
        lower, upper = expit(logit(share) + np.array([-margin, margin]))
    return {"estimate": share, "se": se, "lower": lower, "upper": upper}

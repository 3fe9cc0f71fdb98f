"""From bounds, percentiles and standard errors to the four columns that the models read."""

from __future__ import annotations

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from gbdimpute.inputs.columns import Roles
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import quoted
from gbdimpute.inputs.numerals import Numbers


def read_uncertainty(
    account: Account, roles: Roles, value: np.ndarray, inline: Numbers
) -> dict[str, np.ndarray]:
    """lower, upper, se and log_se, on the scale of the file. `inline` is the value's own cell."""
    found = {name: np.full(len(value), np.nan) for name in ("se", "log_se")}
    ranks: dict[float, np.ndarray] = {}

    def add(rank: float, values: np.ndarray) -> None:
        ranks[rank] = (
            np.where(np.isnan(ranks[rank]), values, ranks[rank]) if rank in ranks else values
        )

    for name, bound in roles.bounds.items():
        if bound.kind == "interval":
            ends = _interval(account, name)
            add(50 - bound.percent / 2, ends.lower)
            add(50 + bound.percent / 2, ends.upper)
        elif bound.kind == "percentile":
            if 0 < bound.percent < 100 and bound.percent != 50:  # extremes only give a range
                numbers = account.numbers(name)
                add(bound.percent, np.where(numbers.below & (bound.percent < 50), 0, numbers.value))
        else:
            numbers = account.numbers(name)
            found[bound.kind] = numbers.value
            account.slip(
                numbers.percent & ~inline.percent,
                f"{quoted(name)} is a percentage and the value is not",
                "Give it in the value's unit, or a relative error of 10% as a log_se of 0.1.",
            )
            account.fault(found[bound.kind] < 0, f"{quoted(name)} is negative. Correct it.")
    add(2.5, inline.lower)
    add(97.5, inline.upper)
    _check_order(account, value, ranks)

    has_interval = ~np.isnan(ranks[2.5] + ranks[97.5])
    lacking = ~has_interval & np.isnan(found["se"]) & np.isnan(found["log_se"])
    derived = np.where(lacking, _log_se(value, ranks), np.nan)
    account.convert(~np.isnan(derived), "log_se from its percentiles")
    has_any = np.logical_or.reduce([~np.isnan(values) for values in ranks.values()])
    account.convert(
        lacking & has_any & np.isnan(derived) & (value >= 0), "its bounds give no error"
    )
    return {
        "lower": np.where(has_interval, ranks[2.5], np.nan),
        "upper": np.where(has_interval, ranks[97.5], np.nan),
        "se": found["se"],
        "log_se": np.where(lacking, derived, found["log_se"]),
    }


def _interval(account: Account, name: str) -> Numbers:
    """A column of cells such as 1.2-3.4, read as the brackets after a value would be."""
    table = account.table
    texts = pd.Series(table.text(name), index=table.cells.index, dtype=object)
    has_digits = texts.str.contains(r"\d")
    cells = ("0 [" + texts.str.strip("[]() ") + "]").where(has_digits, texts)
    numbers = replace(table, cells=table.cells.assign(**{name: cells})).numbers(name)
    account.faults += table.number_faults(name, numbers, account.live)
    return numbers


def _check_order(account: Account, value: np.ndarray, ranks: dict[float, np.ndarray]) -> None:
    order = sorted(ranks)
    values = np.array([ranks[rank] for rank in order])
    account.slip(
        np.asarray((values < 0).any(axis=0)), "a bound is negative", "No rate can be: set it to 0."
    )
    crossed = np.asarray((values < np.fmax.accumulate(values)).any(axis=0))
    account.slip(crossed, "lower is above upper", "Swap or correct the bounds.")
    is_low = np.array(order)[:, None] < 50
    outside = np.where(is_low, values > value, values < value)
    # A mean can lie outside its quartiles, but hardly outside its 90% interval.
    outside = outside[np.abs(np.array(order) - 50) >= 45].any(axis=0)
    account.slip(
        outside & ~crossed & (value >= 0),
        "the value lies outside its own bounds",
        "Correct them, and give all in one unit.",
    )


def _log_se(value: np.ndarray, ranks: dict[float, np.ndarray]) -> np.ndarray:
    """The log-normal's SD through the outermost positive percentiles, or one and the value."""
    ends = []
    for side in (sorted(r for r in ranks if r < 50), sorted(r for r in ranks if r > 50)[::-1]):
        point, z = value, np.zeros(len(value))
        for rank in side[::-1]:
            usable = ranks[rank] > 0
            point = np.where(usable, ranks[rank], point)
            z = np.where(usable, NormalDist().inv_cdf(rank / 100), z)
        ends.append((point, z))
    (low, z_low), (high, z_high) = ends
    spread = np.log(high / low) / (z_high - z_low)
    return np.where((value > 0) & np.isfinite(spread) & (spread > 0), spread, np.nan)

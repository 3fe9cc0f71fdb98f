"""What each row of evidence says about its rate, on the link scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.models.links import Link

Z95 = 1.959963984540054


class Kind(IntEnum):
    MEASURED = 0  # normal, with a known variance that may be zero
    COUNT = 1  # Poisson, or binomial for a proportion
    BELOW = 2  # left-censored
    ABOVE = 3  # right-censored: a bare 100%


@dataclass(frozen=True)
class Observations:
    """One entry per row.

    `value` is the measurement, the censoring limit, or a count's empirical log rate, which only
    starts iterations and ranks covariates. `bare` marks limits taken from the other rows.
    `exposure` is a Poisson count's expected cases at a rate of 1, or a binomial one's trials.
    """

    link: Link
    kind: Ints
    value: Floats
    variance: Floats
    cases: Floats
    exposure: Floats
    bare: Mask

    def __len__(self) -> int:
        return len(self.kind)

    def take(self, rows: Mask | Ints) -> Observations:
        arrays = {name: array[rows] for name, array in vars(self).items() if name != "link"}
        return Observations(self.link, **arrays)

    @property
    def is_positive(self) -> Mask:
        """Rows that locate a rate, rather than only bounding it."""
        interior = (self.cases > 0) & ((self.cases < self.exposure) | (self.link.whole is None))
        return (self.kind == Kind.MEASURED) | ((self.kind == Kind.COUNT) & interior)

    @property
    def limits(self) -> tuple[float, float]:
        """Where bare zeros and bare 100%s begin.

        The smallest positive value shows how finely rates are told from the end of the scale.
        """
        located = self.value[self.is_positive]
        if not len(located):
            located = self.value[~self.bare]
        return located.min(), max(located.max(), -located.min())

    def with_limits(self) -> Observations:
        """Censor bare rows at the limits of these rows alone, so that no held-out one leaks."""
        if not self.bare.any():
            return self
        limit = np.where(self.kind == Kind.BELOW, *self.limits)
        return replace(self, value=np.where(self.bare, limit, self.value))

    @property
    def working(self) -> Floats:
        """A finite stand-in for each row, for starting values and covariate selection only."""
        beyond = (self.kind == Kind.ABOVE).astype(float) - (self.kind == Kind.BELOW)
        return self.value + np.log(2) * beyond

    @property
    def count_information(self) -> Floats:
        """About the precision that a count has on the link scale."""
        if self.link.whole is None:
            return self.cases + 0.5
        return 1 / (1 / (self.cases + 0.5) + 1 / (self.exposure - self.cases + 0.5))

    def log_likelihood(self, value: Floats) -> Floats:
        """Of counts and censored rows at `value` (rows x points), up to each row's constant."""
        cases, exposure = self.cases[:, None], self.exposure[:, None]
        centre = self.value[:, None]
        if self.link.whole is None:
            result = cases * (value - centre) - exposure * np.exp(np.minimum(value, 300))
        else:
            result = cases * value - exposure * np.logaddexp(0, value)
        for kind, allowed in ((Kind.BELOW, np.less_equal), (Kind.ABOVE, np.greater_equal)):
            rows = self.kind == kind
            result[..., rows, :] = np.where(allowed(value[..., rows, :], centre[rows]), 0, -np.inf)
        return result


def observe(rows: pd.DataFrame, link: Link, limit: float | None = None) -> Observations:
    """Give each row of evidence its likelihood. Bare zeros are censored at `limit` if given."""
    rate, upper, lower = (rows[name].to_numpy(float) for name in ("value", "upper", "lower"))
    below, cases = rows["below"].to_numpy(float), rows["cases"].to_numpy(float)
    is_count = np.isfinite(cases)
    is_low = ~is_count & ((rate == 0) | np.isfinite(below))
    is_full = ~is_count & (rate == (link.whole or np.inf))
    kind = np.select([is_count, is_low, is_full], [Kind.COUNT, Kind.BELOW, Kind.ABOVE], 0)

    ceiling = np.where(np.isfinite(below), below, np.where(upper > 0, upper, limit or np.nan))
    floor = np.where(lower < rate, lower, np.nan)
    value = link(np.select([is_low, is_full], [ceiling, floor], rate))
    if link.whole is None:
        exposure = rows["exposure"].to_numpy(float)
        empirical = np.log(np.maximum(cases, 0.5) / exposure)
    else:
        exposure = rows["denominator"].to_numpy(float)
        empirical = np.log(np.maximum(cases, 0.5) / np.maximum(exposure - cases, 0.5))
    value = np.where(is_count, empirical, value)

    return Observations(
        link,
        kind,
        value,
        variance=np.where(kind == Kind.MEASURED, np.mean(spreads(rows, link), axis=0) ** 2, 0.0),
        cases=np.where(is_count, cases, 0.0),
        exposure=np.where(is_count, exposure, 1.0),
        bare=np.isnan(value),
    ).with_limits()


def spreads(rows: pd.DataFrame, link: Link) -> tuple[Floats, Floats]:
    """Each value's SD on the link scale below it and above it; zero where it has no error."""
    rate, lower, upper, se, log_se = (
        rows[name].to_numpy(float) for name in ("value", "lower", "upper", "se", "log_se")
    )
    whole = link.whole or np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        # A bound at the edge of the scale says nothing about spread, so the other side speaks.
        down = np.where(lower > 0, link(rate) - link(lower), np.nan) / Z95
        up = np.where(upper < whole, link(upper) - link(rate), np.nan) / Z95
        rest = 1 - rate / whole
        stated = np.where(
            np.isfinite(log_se), log_se / rest, np.sqrt(np.log1p((se / rate / rest) ** 2))
        )
        # Bounds of 0% and 100%, or of 0 alone, still say that the value is far from exact.
        edge = np.where((lower == 0) | (upper == whole), 2.0, 0.0)
    stated = np.where(np.isfinite(stated), stated, edge)
    down, up = np.where(np.isnan(down), up, down), np.where(np.isnan(up), down, up)
    return np.where(np.isnan(down), stated, down), np.where(np.isnan(up), stated, up)

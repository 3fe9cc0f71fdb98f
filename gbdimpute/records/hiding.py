"""Hiding known values on purpose, to see how well a method copes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.chains import stream
from gbdimpute.filling.checks import require_choice, require_columns
from gbdimpute.filling.schema import Schema
from gbdimpute.records.events import as_list, read_events, spelling
from gbdimpute.records.features import Features, with_intercept

MECHANISMS = ("mcar", "mar", "mar-linear", "mnar", "cutoff")


@dataclass(frozen=True)
class Scenario:
    """Hide a share `rate` of each of `columns`.

    Rows get a score, the sum of `drivers`: `{"age": 0.5}` is per SD, `{"log(delay)": 0.5}` per SD
    of log(1 + delay), and `{"site=rural": 1}` is an indicator. The default,
    `{"predicted()": 1}`, is per SD of the column's prediction from those not hidden.

    - `mcar`: every row has the same chance.
    - `mar`: the score adds to the log odds of being hidden. `mar-linear`: to the probability.
    - `mnar`: as `mar`, and without drivers the score is the hidden value itself.
    - `cutoff`: every row whose score is above a quantile is hidden, and no other.

    `within`, such as `"screened=1"`, spares all other rows. `others` hides that share of every
    other column completely at random, and `size` scales the number of rows in a simulation.

    >>> Scenario(["x"], 0.5, "cutoff", {"x": 1}).hide(pd.DataFrame({"x": [1, 2, 3, 4]})).x.tolist()
    [1.0, 2.0, nan, nan]
    """

    columns: Sequence[str] = ()
    rate: float = 0.0
    mechanism: str = "mcar"
    drivers: Mapping[str, float] | None = None
    within: str | None = None
    others: float = 0.0
    size: float = 1.0
    name: str = ""

    def __post_init__(self) -> None:
        require_choice("mechanism", self.mechanism, MECHANISMS)
        object.__setattr__(self, "columns", as_list(self.columns))
        drivers = self.drivers or {}
        if not isinstance(drivers, Mapping) or not all(
            isinstance(size, Real) and np.isfinite(size) for size in drivers.values()
        ):
            raise InputError(f"The drivers must give each term a number, unlike {drivers}.")
        if not (0 <= self.rate < 1 and 0 <= self.others < 1 and 0 < self.size <= 1000):
            raise InputError(
                "Shares to hide must be from 0 to below 1 (0.2 for 20%), and size from 0 to 1,000; "
                f"got rate {self.rate}, others {self.others} and size {self.size}."
            )

    def hide(self, frame: pd.DataFrame, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """A copy of `frame` with holes."""
        require_columns(frame, self.columns)
        rng = seed if isinstance(seed, np.random.Generator) else stream(seed, 3)
        holed = frame.copy()
        exposed = _term(frame, self.within) > 0 if self.within else np.ones(len(frame), dtype=bool)
        for name in frame:
            rate = self.rate if name in self.columns else self.others
            if rate and name != (self.within or "").partition("=")[0]:
                chance = np.zeros(len(frame))
                chance[exposed] = (
                    self._chance(frame[exposed], name) if name in self.columns else rate
                )
                holed[name] = frame[name].mask(rng.random(len(frame)) < chance)
        return holed

    def _chance(self, frame: pd.DataFrame, name: str) -> np.ndarray | float:
        if self.mechanism == "mcar":
            return self.rate
        score = self._score(frame, name)
        if self.mechanism == "cutoff":
            return score > np.quantile(score, 1 - self.rate)
        if self.mechanism == "mar-linear":
            return self.rate + (score - score.mean()) * (1 if self.drivers else 0.06)
        limits = -40 - score.max(), 40 - score.min()
        return expit(score + brentq(lambda x: expit(x + score).mean() - self.rate, *limits))

    def _score(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        if self.mechanism == "mnar" and not self.drivers:
            return _own(frame, name)
        parts = [
            size * (self._predicted(frame, name) if term == "predicted()" else _term(frame, term))
            for term, size in (self.drivers or {"predicted()": 1}).items()
        ]
        return np.sum(parts, axis=0)

    def _predicted(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        spared = frame.drop(columns=list(self.columns))
        if spared.empty:
            raise InputError("Missing at random needs a column that is not hidden. Hide fewer.")
        values = (schema := Schema.learn(spared)).encode(spared)
        design = with_intercept(Features(schema, values).expand(values))
        return _standard(
            design @ np.linalg.lstsq(design.T @ design, design.T @ _own(frame, name))[0]
        )


def _own(frame: pd.DataFrame, name: str) -> np.ndarray:
    return _standard(Schema.learn(frame[[name]]).encode(frame).sum(axis=1))


def _term(frame: pd.DataFrame, term: str) -> np.ndarray:
    if term not in frame and "=" in term:
        name, _, level = term.partition("=")
        require_columns(frame, [name])
        if not level:
            return np.nan_to_num(read_events(frame[name], option="screen-positive")[0])
        levels = frame[name].dropna().unique()
        if not (named := [x for x in levels if spelling(x) == spelling(level)]):
            raise InputError(f"Column '{name}' has no value '{level}'. It has: {listing(levels)}.")
        return frame[name].isin(named).to_numpy(dtype=float)
    is_log = term not in frame and term.startswith("log(") and term.endswith(")")
    name = term[4:-1] if is_log else term
    require_columns(frame, [name])
    values = Schema.learn(frame[[name]], {name: "number"}).encode(frame).sum(axis=1)
    if is_log and (values < 0).any():
        raise InputError(f"'{term}' needs values of 0 or more.")
    return _standard(np.log1p(values) if is_log else values)


def _standard(values: np.ndarray) -> np.ndarray:
    spread = np.nanstd(values)
    centred = np.nan_to_num(values - np.nanmean(values))
    return centred / spread if spread > 1e-12 else 0 * centred

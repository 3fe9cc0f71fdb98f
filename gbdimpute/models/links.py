"""The scale on which a rate is modelled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from gbdimpute.arrays import Floats

# Stands for an exact zero (and, negated, for 100%) where infinities would spoil interpolation.
ZERO = -700.0


@dataclass(frozen=True)
class Link:
    """The log of a rate, or the logit of a proportion of `whole` (1, or 100 for percentages)."""

    whole: float | None = None

    @property
    def name(self) -> str:
        return "log" if self.whole is None else "logit"

    def __call__(self, rate: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            value = np.log(rate) if self.whole is None else logit(rate / self.whole)
        return np.clip(value, ZERO, -ZERO)

    def inverse(self, value: Floats) -> Floats:
        rate = np.exp(np.minimum(value, 300)) if self.whole is None else self.whole * expit(value)
        return np.where(value < ZERO / 2, 0.0, rate)

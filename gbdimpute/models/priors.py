"""Priors on standard deviations and coefficients, written as text such as `half_cauchy(1)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gbdimpute.arrays import Floats
from gbdimpute.errors import InputError

SD_FAMILIES = {
    "half_normal": ("scale",),
    "half_cauchy": ("scale",),
    "uniform": ("lower", "upper"),
    "log_normal": ("median", "log_sd"),
    "gamma_precision": ("shape", "rate"),
    "share": ("weight",),
    "fixed": ("value",),
}
COEFFICIENT_FAMILIES = {"flat": (), "normal": ("mean", "sd")}

# `share(w)` is HalfNormal(w * s), with one s^2 ~ InverseGamma(DF / 2, DF * SCALE^2 / 2) common
# to all such terms. It adapts to the outcome's spread without ever looking at the outcome.
SHARE_DF = 4.0
SHARE_SCALE = 1.6
SMALLEST_SD = 1e-4


@dataclass(frozen=True)
class Prior:
    """A family and its parameters."""

    family: str
    parameters: tuple[float, ...] = ()

    def __str__(self) -> str:
        values = ", ".join(f"{value:.4g}" for value in self.parameters)
        return f"{self.family}({values})" if values else self.family

    @property
    def largest(self) -> float:
        return self.parameters[1] if self.family == "uniform" else np.inf

    def log_density(self, sd: Floats) -> Floats:
        """The log density of a standard deviation, up to a constant."""
        a, b = self.parameters[0], self.parameters[-1]
        match self.family:
            case "half_normal":
                return -0.5 * (sd / a) ** 2
            case "half_cauchy":
                return -np.log1p((sd / a) ** 2)
            case "uniform":
                return np.where((sd >= a) & (sd <= b), 0.0, -np.inf)
            case "log_normal":
                return -np.log(sd) - 0.5 * (np.log(sd / a) / b) ** 2
            case "gamma_precision":
                return -(2 * a + 1) * np.log(sd) - b / sd**2
        raise ValueError(f"{self} has no density of its own")

    def from_score(self, score: Floats) -> Floats:
        """The standard deviation at an unbounded score; for most families, a normal score."""
        a, b = self.parameters[0], self.parameters[-1]
        match self.family:
            case "half_normal":
                return a * _half_normal(score)
            case "share":
                return a * SHARE_SCALE * _half_normal(score)
            case "half_cauchy":
                return a * np.tan(np.pi / 2 * ndtr(np.minimum(score, 4.5)))
            case "uniform":
                return a + (b - a) * ndtr(score)
            case "log_normal":
                return a * np.exp(np.minimum(b * score, 10))
        return np.exp(np.clip(score, -9, 9))


FLAT = Prior("flat")


def parse_prior(text: str, *, coefficient: bool = False) -> Prior:
    """Read a prior, such as `uniform(0, 10)` for an SD or `normal(0, 1)` for a coefficient."""
    families = COEFFICIENT_FAMILIES if coefficient else SD_FAMILIES
    choices = ", ".join(f"{f}({', '.join(p)})" if p else f for f, p in families.items())
    fault = InputError(f"The prior {text!r} is not valid here. Write one of: {choices}.")
    match = re.fullmatch(r"\s*([a-z_]+)\s*(?:\((.*)\))?\s*", text.lower())
    if not match or match[1] not in families:
        raise fault
    try:
        values = tuple(float(part) for part in match[2].split(",")) if match[2] else ()
    except ValueError:
        raise fault from None
    if len(values) != len(families[match[1]]):
        raise fault
    scales = values[1:] if match[1] in ("normal", "uniform") else values
    is_sized = all(abs(v) <= 1e4 for v in values) and all(v >= SMALLEST_SD for v in scales)
    if not is_sized or (match[1] == "uniform" and not 0 <= values[0] < values[1]):
        raise InputError(
            f"The prior {text!r} is out of range: scales lie between {SMALLEST_SD:g} and 10000, "
            "and a lower limit lies between 0 and the upper one."
        )
    return Prior(match[1], values)


class JointPrior:
    """The prior of all SDs on unbounded scores, where the posterior is close to normal.

    A posterior that piles up near zero has a long tail on the log scale, which is what defeats
    importance sampling there. On the prior's own normal scores it has none.
    """

    def __init__(self, priors: Sequence[Prior]) -> None:
        self.priors = priors
        self.free = [k for k, prior in enumerate(priors) if prior.family != "fixed"]

    def at(self, scores: Floats) -> tuple[Floats, Floats]:
        """The SDs (points x terms) and the log density at scores (points x free terms)."""
        sds = np.tile([prior.parameters[0] for prior in self.priors], (len(scores), 1))
        density = np.zeros(len(scores))
        shares = []
        for score, k in zip(scores.T, self.free, strict=True):
            prior = self.priors[k]
            sds[:, k] = prior.from_score(score)
            if prior.family == "gamma_precision":
                outside = np.maximum(np.abs(score) - 9, 0)
                density += prior.log_density(sds[:, k]) + np.log(sds[:, k]) - 10 * outside
            else:
                density -= 0.5 * score**2
            if prior.family == "share":
                shares.append((sds[:, k] / (prior.parameters[0] * SHARE_SCALE)) ** 2)
        if shares:
            total = np.sum(shares, axis=0)
            density += total / 2 - (SHARE_DF + len(shares)) / 2 * np.log1p(total / SHARE_DF)
        return np.maximum(sds, SMALLEST_SD), density


def _half_normal(score: Floats) -> Floats:
    return -ndtri(ndtr(-np.minimum(score, 30)) / 2)

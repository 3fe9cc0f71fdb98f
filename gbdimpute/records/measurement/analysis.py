"""The analysis model: a linear or logistic regression whose terms may be products."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import Layout
from gbdimpute.filling.logistic import fit_logistic, scatter, weak_prior
from gbdimpute.filling.schema import Schema

# From a neighbouring chain's mode, one or two Newton steps land well within the noise.
ROUGHLY = 2


def factors(term: str, columns: Sequence) -> list[str]:
    """The one column of a term, or the two of a product such as `dose*age` or `dose*dose`."""
    parts = [term] if term in columns else [part.strip() for part in str(term).split("*")]
    if len(parts) > 2:
        raise InputError(f"The term '{term}' multiplies more than two columns. Use one or two.")
    return parts


@dataclass(frozen=True)
class Terms:
    """Each coefficient belongs to the product of two columns of a `Layout`'s design, of which
    the second is usually the constant. A product brings its two main effects with it."""

    labels: list[str]
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, terms: Sequence[str], schema: Schema, layout: Layout) -> Terms:
        parts = {}
        for column, block in zip(schema.used, layout.blocks, strict=False):
            labels = [f"{column.name}={level}" for level in column.levels[1:]] or [str(column.name)]
            parts[column.name] = dict(enumerate(labels, block.stop - len(labels)))
        split = [factors(term, list(parts)) for term in terms]
        found = {(0, 0): "intercept"}
        for name in (name for names in split for name in names):
            found |= {(place, 0): label for place, label in parts[name].items()}
        for first, second in (names for names in split if len(names) == 2):
            for (i, a), (j, b) in product(parts[first].items(), parts[second].items()):
                found.setdefault((max(i, j), min(i, j)), f"{a}*{b}")
        return cls(list(found.values()), *np.array(list(found)).T)

    def matrix(self, design: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        matrix = design.take(self.left[which], axis=-1)
        return matrix * design.take(self.right[which], axis=-1) if self.right.any() else matrix

    def touching(self, block: slice) -> np.ndarray:
        """The coefficients whose term changes with one table column."""
        ends = np.array([self.left, self.right])
        return np.flatnonzero(((block.start <= ends) & (ends < block.stop)).any(axis=0))


class OutcomeModel:
    """The regression of `y` in each of several chains. `y` is a standardised number if `classes`
    is 0, and else a class number. Where it is NaN, a row says nothing."""

    def __init__(self, y: np.ndarray, classes: int) -> None:
        self.classes, self.known = classes, np.isfinite(y).astype(float)
        y = np.nan_to_num(y)[:, None]
        self.targets = (y == np.arange(1, classes)).astype(float) if classes else y
        self.mode: np.ndarray | None = None

    def draw(self, matrices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A posterior draw for each chain, of the coefficients and of the residual SD."""
        drawn, sds = [], np.ones(len(matrices))
        for chain, matrix in enumerate(matrices):
            if self.classes:
                ridge = weak_prior(matrix.shape[1])
                mode, precision = fit_logistic(
                    matrix, self.targets, ridge, self.known, self.mode, ROUGHLY
                )
                self.mode = mode
            else:
                weighted = matrix.T * self.known
                precision = weighted @ matrix + 1e-6 * np.eye(matrix.shape[1])
                mode = np.linalg.solve(precision, weighted @ self.targets)
                squares = self.known @ (self.targets - matrix @ mode)[:, 0] ** 2
                df = max(self.known.sum() - matrix.shape[1], 1)
                sds[chain] = np.sqrt((squares + 1e-12) / rng.chisquare(df))
            drawn.append(mode + sds[chain] * scatter(precision, mode.shape, rng))
        return np.array(drawn), sds

    def log_likelihood(self, linear: np.ndarray, rows: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """Chains x rows, from linear predictors of chains x rows x later classes."""
        targets = self.targets[rows]
        if not self.classes:
            return -self.known[rows] * ((linear - targets)[..., 0] / sds[:, None]) ** 2 / 2
        linear = linear.clip(-300, 300)
        own = (linear * targets).sum(axis=-1)
        return self.known[rows] * (own - np.log1p(np.exp(linear).sum(axis=-1)))

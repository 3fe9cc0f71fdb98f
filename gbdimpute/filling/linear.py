"""Bayesian linear regression from cross-products: the heart of the linear and PMM steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from gbdimpute.filling.chains import Visit

RIDGE = 1e-5  # per row, as in mice: enough for exact collinearity, too little to bias
# A level never seen with the target gets an effect of about three residual SDs, not hundreds.
UNSEEN_RIDGE = 0.1


@dataclass(frozen=True)
class Regression:
    """Each chain's least-squares coefficients, and one posterior draw of them and of the SD."""

    fitted: np.ndarray
    drawn: np.ndarray
    sd: np.ndarray
    centre: float
    scale: float

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        mean = (rows @ self.drawn[:, :, None])[:, :, 0]
        return self.centre + self.scale * rng.normal(mean, self.sd[:, None])


def regress(visit: Visit, rng: np.random.Generator) -> Regression:
    """Regress a column on all the others (Rubin 1987, p. 167).

    A column with several categories is first scored by its leading canonical variate.
    """
    layout, column = visit.layout, visit.column
    block, n = layout.blocks[column], len(visit.y)
    gram = visit.gram()
    cross, squares = gram[:, :, block].copy(), gram[:, block, block].copy()
    counts = gram[0, 0, block].copy()
    ridge, df = _prior(visit, gram)
    # Blanking the target's own rows gives it a zero coefficient without copying the rest.
    cross[:, block] = gram[:, block, :] = gram[:, :, block] = 0
    diagonal = np.arange(layout.width)
    gram[:, diagonal, diagonal] += ridge

    # LAPACK's own calls, in place, cost half of NumPy's batched ones at these sizes.
    roots = [dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)[0] for matrix in gram]
    explained = _solve(roots, cross, transposed=False)
    if cross.shape[2] > 1:
        score = _canonical_scores(explained[:, 1:], counts, n)
        explained, squares = explained @ score, score.mT @ squares @ score
    residual = np.maximum(squares[:, 0, 0] - (explained**2).sum(axis=(1, 2)), 0)
    sd = np.sqrt(residual / rng.chisquare(df, len(gram)))
    noise = sd[:, None, None] * rng.standard_normal(explained.shape)
    noise[:, block] = 0
    both = _solve(roots, np.concatenate([explained, explained + noise], axis=2), transposed=True)
    return Regression(both[:, :, 0], both[:, :, 1], sd, layout.centre[column], layout.scale[column])


def _solve(roots: list[np.ndarray], right: np.ndarray, transposed: bool) -> np.ndarray:
    pairs = zip(roots, right, strict=True)
    return np.array([dtrtrs(root, side, 1, int(transposed))[0] for root, side in pairs])


def _prior(visit: Visit, gram: np.ndarray) -> tuple[np.ndarray, int]:
    """The ridge on each coefficient, and the residual degrees of freedom."""
    layout, n = visit.layout, len(visit.y)
    rank = int(layout.ranks.sum() - layout.ranks[visit.column])
    spread = np.diagonal(gram, axis1=1, axis2=2) - gram[:, 0] ** 2 / n
    ridge = np.where(layout.is_indicator | (spread < RIDGE), UNSEEN_RIDGE, RIDGE * n)
    df = n - 1 - rank
    if n <= 2.5 * rank:
        # Least squares would chase noise, so use a proper prior (R-squared near 0.9).
        ridge, df = np.maximum(ridge, rank / 10), n - 1
    ridge[:, 0] = 0
    ridge[:, ~visit.predictors] = 1
    return ridge, max(df, 1)


def _canonical_scores(explained: np.ndarray, counts: np.ndarray, n: int) -> np.ndarray:
    """The scores for a category's levels that the predictors explain best."""
    weights = 1 / np.sqrt(np.maximum(counts, 1))
    scaled = explained * weights
    leading = np.linalg.eigh(scaled.mT @ scaled)[1][:, :, -1:]
    return leading * weights[:, None] * np.sqrt(n)

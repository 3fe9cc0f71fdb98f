"""Compiled inner loops: the exact LASSO path, and backward elimination.

Both take `rows`, in which each row is a centred covariate and the last is the centred outcome.
Plain loops, and arrays allocated outside them, keep the first compilation short.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from numba.extending import register_jitable

# A covariate with less than this share of its variance left counts as collinear.
COLLINEAR = 1e-9
_OPTIONS: dict = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_inner = register_jitable(**_OPTIONS)


def _compiled(function: Callable) -> Callable:
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder can be written, as in a read-only container
        return njit(**_OPTIONS)(function)


@_inner
def _product(rows: np.ndarray, a: int, b: int) -> float:
    total = 0.0
    for i in range(rows.shape[1]):
        total += rows[a, i] * rows[b, i]
    return total


def lasso_path(rows: np.ndarray, alphas: np.ndarray, most: int) -> np.ndarray:
    """The coefficients at each of the falling `alphas`.

    Follows the piecewise linear solution (Efron et al. 2004). Once more than `most` covariates
    would be active, the remaining alphas keep the last solution.
    """
    p = len(rows) - 1
    path, gram, inverse = np.zeros((len(alphas), p)), np.zeros((most, p)), np.zeros((most, most))
    _follow(rows, alphas, path, gram, inverse, np.zeros(most, int), *np.zeros((7, p + 1)))
    return path


@_compiled
def _follow(
    rows: np.ndarray,
    alphas: np.ndarray,
    path: np.ndarray,
    gram: np.ndarray,
    inverse: np.ndarray,
    active: np.ndarray,
    barred: np.ndarray,  # active, or collinear with those that are
    slope: np.ndarray,
    beta: np.ndarray,
    sign: np.ndarray,
    step: np.ndarray,
    gradient: np.ndarray,
    work: np.ndarray,
) -> None:
    p, n, most = rows.shape[0] - 1, rows.shape[1], len(active)
    alpha = alphas[0]
    for j in range(p):
        gradient[j] = _product(rows, j, p) / n
        alpha = max(alpha, abs(gradient[j]))
    k = done = 0
    for _ in range(50 * most + 2 * p + 2):
        for j in range(p):
            slope[j] = 0.0
        for a in range(k):
            total = 0.0
            for b in range(k):
                total += inverse[a, b] * sign[b]
            step[a] = total
            for j in range(p):
                slope[j] += total * gram[a, j]

        # How far can alpha fall before a covariate enters or leaves?
        fall, enters, leaves = alpha, -1, -1
        for j in range(p):
            if barred[j] == 0:
                for side in (1.0, -1.0):
                    closing, gap = 1 - side * slope[j], max(alpha - side * gradient[j], 0.0)
                    if closing > 1e-9 and gap < fall * closing * (1 - 1e-12):
                        fall, enters = gap / closing, j
        for a in range(k):
            if step[a] * sign[a] < 0 and abs(beta[a] / step[a]) < fall:
                fall, enters, leaves = abs(beta[a] / step[a]), -1, a

        while done < len(alphas) and alphas[done] >= (alpha - fall) * (1 - 1e-12):
            for a in range(k):
                path[done, active[a]] = beta[a] + (alpha - alphas[done]) * step[a]
            done += 1
        if done == len(alphas) or (enters >= 0 and k == most):
            break
        alpha -= fall
        for a in range(k):
            beta[a] += fall * step[a]
        for j in range(p):
            gradient[j] -= fall * slope[j]

        if enters >= 0:
            for j in range(p):
                gram[k, j] = _product(rows, enters, j) / n
            left = gram[k, enters]
            for a in range(k):
                total = 0.0
                for b in range(k):
                    total += inverse[a, b] * gram[k, active[b]]
                work[a] = total
                left -= total * gram[k, active[a]]
            barred[enters] = 1
            if left > COLLINEAR:
                work[k] = -1.0
                for a in range(k + 1):
                    inverse[a, k] = inverse[k, a] = 0.0
                active[k], beta[k], sign[k] = enters, 0.0, math.copysign(1.0, gradient[enters])
                k += 1
                _update(inverse, k, work, 1 / left)
        elif leaves >= 0:
            for a in range(k):
                work[a] = inverse[leaves, a]
            _update(inverse, k, work, -1 / work[leaves])
            k -= 1
            active[leaves], beta[leaves], sign[leaves] = active[k], beta[k], sign[k]
            for j in range(p):
                gram[leaves, j], barred[j] = gram[k, j], 0
            for a in range(k + 1):
                inverse[leaves, a] = inverse[k, a]
            for a in range(k):
                inverse[a, leaves] = inverse[a, k]
                barred[active[a]] = 1
    for later in range(max(done, 1), len(alphas)):
        for j in range(p):
            path[later, j] = path[later - 1, j]


@_inner
def _update(matrix: np.ndarray, size: int, vector: np.ndarray, weight: float) -> None:
    for a in range(size):
        scaled = weight * vector[a]
        for b in range(size):
            matrix[a, b] += scaled * vector[b]


@_compiled
def eliminate(
    swept: np.ndarray, n: int, penalty: float, kept: np.ndarray, work: np.ndarray
) -> None:
    """Drop covariates while that lowers n log(RSS) + penalty * count, as R's `step` does.

    `swept` comes in as the cross-products of `rows`. Among the `kept`, it leaves as minus their
    inverse, bordered by the coefficients and the residual sum of squares.
    """
    k = len(kept)
    floor = 1e-14 * swept[k, k]  # an exact fit leaves only rounding error
    for j in range(k):
        kept[j] = swept[j, j] > COLLINEAR * n
        if kept[j]:
            _sweep(swept, j, work)
    while True:
        worst, least = -1, max(swept[k, k], floor) * math.expm1(penalty / n)
        for j in range(k):
            if kept[j] and swept[j, k] * swept[j, k] / -swept[j, j] < least:
                worst, least = j, swept[j, k] * swept[j, k] / -swept[j, j]
        if worst < 0:
            return
        kept[worst] = False
        _sweep(swept, worst, work)


@_inner
def _sweep(matrix: np.ndarray, j: int, work: np.ndarray) -> None:
    """Goodnight's sweep: it adds covariate j to a regression, or takes it out again."""
    size, pivot = len(work), matrix[j, j]
    for a in range(size):
        work[a] = matrix[j, a]
    _update(matrix, size, work, -1 / pivot)
    for a in range(size):
        matrix[a, j] = matrix[j, a] = work[a] / abs(pivot)
    matrix[j, j] = -1 / pivot

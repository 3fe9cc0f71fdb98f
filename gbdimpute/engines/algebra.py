"""Linear algebra on stacks of matrices. One that rounding has broken gives NaN, not an error."""

import numpy as np
from scipy.linalg import lapack

from gbdimpute.arrays import Floats, Ints

_SMALL = 12  # up to this size, a loop over rows beats one over matrices


def times(left: Floats, right: Floats) -> Floats:
    """`left @ right`, which NumPy is slow at when there is nothing to sum."""
    return left * right if left.shape[-1] == 1 else left @ right


def sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """Sums along the last axis, by index."""
    count = values.size // len(index)
    flat = (index + size * np.arange(count)[:, None]).ravel()
    return np.bincount(flat, values.ravel(), size * count).reshape(*values.shape[:-1], size)


def whiten(matrices: Floats) -> tuple[Floats, Floats]:
    """For each positive definite A, a W with W A W' = I, and log det A. Overwrites `matrices`."""
    size = matrices.shape[-1]
    if size > _SMALL:
        result = np.ascontiguousarray(matrices)
        for each in result.reshape(-1, size, size):
            # Transposed, it is in Fortran's order, and LAPACK works in place.
            if lapack.dpotrf(each.T, overwrite_a=1)[1]:
                each[:] = np.nan
            lapack.dtrtri(each.T, overwrite_c=1)
    else:
        result = np.zeros(matrices.shape)
        for j in range(size):
            known = result[..., :j, :j]
            shared = np.einsum("...ik,...k->...i", known, matrices[..., j, :j])
            scale = (matrices[..., j, j] - np.einsum("...i,...i", shared, shared)) ** -0.5
            result[..., j, :j] = np.einsum("...i,...ik->...k", shared, known) * -scale[..., None]
            result[..., j, j] = scale
    return result, -2 * np.log(diagonal(result)).sum(axis=-1)


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """The inverse and log determinant of each positive definite matrix, which is overwritten."""
    whitener, log_determinant = whiten(matrices)
    # A copy, as NumPy takes a slower route for a matrix times its own transpose.
    return times(whitener.mT.copy(), whitener), log_determinant


def diagonal(matrices: Floats) -> Floats:
    """A view that can be written to."""
    return np.einsum("...ii->...i", matrices)


def square_root(covariance: Floats) -> Floats:
    """Of covariances that may be singular."""
    padded = covariance.copy()
    diagonal(padded)[:] += 1e-9 * diagonal(covariance) + 1e-14
    return np.linalg.cholesky(padded)

"""Cholesky-based linear algebra on stacks of matrices.

Each member of a stack goes to LAPACK by itself. That is faster than NumPy's stacked LU routines,
is unaffected by the units of the variables, and lets one member fail without failing the rest.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Array = NDArray[np.float64]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]

# glibc hands freed memory back to the system, and faults it in again, until it has seen a large block freed.
# Showing it one makes the mid-sized temporaries of an iteration about twice as cheap. The block is never touched.
np.empty(1 << 21)


def diagonal(matrices: NDArray[Any]) -> NDArray[Any]:
    """The diagonals of (..., p, p) as a writable view (..., p)."""
    return np.einsum("...ii->...i", matrices)


def cholesky(matrices: Array) -> tuple[Array, Array]:
    """Lower factors (..., p, p) and log-determinants (...).

    A matrix that is not positive definite gets the identity as its factor and NaN as its log-determinant.
    """
    roots = np.array(matrices, dtype=float, order="C")
    stack = roots.reshape(math.prod(roots.shape[:-2]), *roots.shape[-2:])
    failed = [member for member, root in enumerate(stack) if lapack.dpotrf(root.T, 0, 1, 1)[1]]
    for member in failed:
        stack[member] = np.eye(stack.shape[-1])
    log_determinants = 2 * np.log(stack.diagonal(0, 1, 2)).sum(-1)
    if failed:
        log_determinants[failed] = np.nan
    return roots, log_determinants.reshape(roots.shape[:-2])


def invert(matrices: Array) -> tuple[Array, Array]:
    """Inverses (..., p, p) and log-determinants (...), with failures marked as by `cholesky`."""
    roots, log_determinants = cholesky(matrices)
    if roots.size:
        for root in roots.reshape(-1, *roots.shape[-2:]):
            lapack.dtrtri(root.T, 0, 0, 1)
    return roots.mT @ roots, log_determinants


def solve(matrices: Array, vectors: Array) -> Array:
    """Solutions (members, k) of positive definite systems (members, k, k); NaN where one is not."""
    solutions = np.array(vectors, order="C")
    for matrix, solution in zip(matrices, solutions, strict=True):
        if lapack.dposv(matrix.T, solution, 1, 0, 1)[2]:
            solution[:] = np.nan
    return solutions


def correlations(covariances: Array) -> Array:
    """(..., p, p) scaled by its diagonal. Rows with a zero diagonal are left as they are."""
    scale = np.sqrt(np.abs(diagonal(covariances)))
    scale[scale == 0] = 1
    return covariances / outer(scale)


def reciprocal_condition(matrix: Array) -> float:
    """An estimate of smallest over largest eigenvalue after scaling to a unit diagonal; 0 if not positive definite."""
    if not matrix.size:
        return 1.0
    scaled = correlations(matrix)
    norm = np.abs(scaled).sum(0).max()
    root, failed = lapack.dpotrf(scaled.T, 1, 0, 1)
    return 0.0 if failed or not np.isfinite(norm) else float(lapack.dpocon(root, norm, "L")[0])


def null_space(matrix: Array, tolerance: float) -> Array:
    """Directions (k, d), in units of the diagonal, along which a symmetric matrix is flat or curves down."""
    values, vectors = np.linalg.eigh(np.nan_to_num(correlations(matrix), posinf=0, neginf=0))
    return vectors[:, values < tolerance]


def power(matrix: Array, exponent: float) -> Array:
    """The symmetric power of a correlation matrix, or of one in like units."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-12) ** exponent) @ vectors.T


@lru_cache(maxsize=64)
def lower_triangle(size: int, offset: int = 0) -> tuple[Index, Index]:
    rows, columns = np.tril_indices(size, offset)
    return rows, columns


def slices(length: int, cost: int, budget: int = 1 << 17) -> Iterator[slice]:
    """Cut `length` things of `cost` numbers each into slices of about `budget` numbers, which suits the cache."""
    step = max(1, budget // max(1, cost))
    return (slice(first, first + step) for first in range(0, length, step))


def psd_root(matrix: Array) -> Array:
    """R with R Rᵀ = the symmetric matrix, its negative eigenvalues taken as 0."""
    sizes, axes = np.linalg.eigh(matrix)
    return axes * np.sqrt(np.maximum(sizes, 0))


def outer(vectors: Array) -> Array:
    """v vᵀ: (..., p) to (..., p, p)."""
    return vectors[..., :, None] * vectors[..., None, :]

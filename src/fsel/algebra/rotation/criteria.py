"""Rotation criteria. Each takes loadings (..., p, k) to the value (...) to minimize and its gradient (..., p, k)."""

from collections.abc import Callable

import numpy as np

from fsel.algebra.linalg import Array

Criterion = Callable[[Array], tuple[Array, Array]]

GEOMIN_EPSILON = 0.01


def orthomax(loadings: Array, weight: float = 1.0) -> tuple[Array, Array]:
    """Quartimax at weight 0, varimax at 1 (Kaiser 1958). For orthogonal rotation only."""
    squares = loadings**2
    excess = squares - weight * squares.mean(-2, keepdims=True)
    return -(squares * excess).sum((-2, -1)) / 4, -loadings * excess


def oblimin(loadings: Array) -> tuple[Array, Array]:
    """Direct oblimin with γ = 0, or quartimin (Jennrich and Sampson 1966)."""
    squares = loadings**2
    others = squares.sum(-1, keepdims=True) - squares
    return (squares * others).sum((-2, -1)) / 4, loadings * others


def geomin(loadings: Array, epsilon: float = GEOMIN_EPSILON) -> tuple[Array, Array]:
    """The sum over items of the geometric mean of squared loading + ε (Yates 1987; Browne 2001)."""
    padded = loadings**2 + epsilon
    means = np.exp(np.log(padded).mean(-1, keepdims=True))
    return means.sum((-2, -1)), 2 / loadings.shape[-1] * loadings / padded * means


def target(loadings: Array, values: Array) -> tuple[Array, Array]:
    """The squared distance from `values` (p, k), which are NaN where a loading is left free (Browne 1972)."""
    distance = np.where(np.isnan(values), 0, loadings - values)
    return (distance**2).sum((-2, -1)), 2 * distance

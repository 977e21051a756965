"""Gradient projection (Jennrich 2001, 2002) from many starts at once, with the step of Barzilai and Borwein (1988)."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.algebra.rotation.criteria import Criterion

_ITERATIONS = 5_000
_TOLERANCE = 1e-7
_MEMORY = 10


class Optima(NamedTuple):
    """Where each start ended. With T (s, k, k) for `axes`, the pattern is A T⁻ᵀ and the correlations are TᵀT."""

    axes: Array
    value: Array
    converged: Mask


def random_starts(factors: int, count: int, seed: int) -> Array:
    """(count, k, k): no rotation, then uniformly random orthogonal ones."""
    starts = _nearest(np.random.default_rng(seed).normal(size=(count, factors, factors)), oblique=False)
    starts[0] = np.eye(factors)
    return starts


def pattern(unrotated: Array, axes: Array) -> Array:
    return unrotated @ np.linalg.inv(axes).mT


def descend(unrotated: Array, criterion: Criterion, starts: Array, oblique: bool) -> Optima:
    """A step must beat the worst of the last few values, and is halved until it does."""
    axes = starts.copy()
    value, gradient = _slope(unrotated, axes, criterion, oblique)
    recent = np.repeat(value[:, None], _MEMORY, axis=1)
    length = 0.5 / np.maximum(_size(gradient), 1e-12)
    tolerance = _TOLERANCE * (unrotated**2).sum(-1).mean() ** 2
    for iteration in range(_ITERATIONS):
        live = np.flatnonzero(_size(gradient) > tolerance)
        if not len(live):
            break
        size = _size(gradient[live])
        step = np.minimum(length[live], 0.5 / size)
        trial = _nearest(axes[live] - step[:, None, None] * gradient[live], oblique)
        new_value, new_gradient = _slope(unrotated, trial, criterion, oblique)
        good = new_value <= recent[live].max(-1) - 1e-4 * step * size**2 + 1e-14 * np.abs(new_value)
        move, change = trial - axes[live], new_gradient - gradient[live]
        curvature = np.abs((move * change).sum((-2, -1)))
        length[live] = np.where(good, _size(move) ** 2 / np.maximum(curvature, 1e-300), step / 2)
        moved = live[good]
        axes[moved], value[moved], gradient[moved] = trial[good], new_value[good], new_gradient[good]
        recent[live, iteration % _MEMORY] = value[live]
    return Optima(axes, value, _size(gradient) <= 100 * tolerance)


def _slope(unrotated: Array, axes: Array, criterion: Criterion, oblique: bool) -> tuple[Array, Array]:
    """The criterion, and its gradient along the rotations that are allowed."""
    if not oblique:
        value, by_loading = criterion(unrotated @ axes)
        inner = axes.mT @ (unrotated.T @ by_loading)
        return value, axes @ (inner - inner.mT) / 2
    inverse = np.linalg.inv(axes)
    loadings = unrotated @ inverse.mT
    value, by_loading = criterion(loadings)
    gradient = -(loadings.mT @ by_loading @ inverse).mT
    return value, gradient - axes * (axes * gradient).sum(-2, keepdims=True)


def _nearest(axes: Array, oblique: bool) -> Array:
    if oblique:
        return axes / np.linalg.norm(axes, axis=-2, keepdims=True)
    q, r = np.linalg.qr(axes)
    return q * np.sign(r.diagonal(0, -2, -1))[..., None, :]


def _size(matrices: Array) -> Array:
    return np.sqrt((matrices**2).sum((-2, -1)))

"""ML and ULS discrepancies as functions of the uniquenesses alone (Jöreskog 1967; Jennrich and Robinson 1969).

Given the uniquenesses, the best loadings are leading eigenvectors, and the discrepancy, its gradient and its
Hessian all follow from the other eigenpairs.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal

FLOOR = 1e-4
"""The least share of an item's variance that may be unique. An item held there is a Heywood case."""

_NEARLY_COMMON = 0.3


class ProfilePoint(NamedTuple):
    """A batch of uniquenesses (b, p), with the eigenvalues (b, p) and eigenvectors (b, p, p) there, largest last."""

    unique: Array
    roots: Array
    vectors: Array
    value: Array

    def take(self, members: Index | Mask) -> "ProfilePoint":
        return ProfilePoint(*(part[members] for part in self))

    def put(self, members: Index, other: "ProfilePoint") -> None:
        for own, new in zip(self, other, strict=True):
            own[members] = new


class Slope(NamedTuple):
    """Derivatives by relative change in each uniqueness: by its logarithm, or where `linear` by its own size."""

    gradient: Array
    hessian: Array
    information: Array
    linear: Mask


class Profile(ABC):
    def __init__(self, factors: int) -> None:
        self.factors = factors

    @abstractmethod
    def at(self, matrices: Array, unique: Array) -> ProfilePoint: ...

    @abstractmethod
    def slope(self, point: ProfilePoint) -> Slope: ...

    @abstractmethod
    def loadings(self, point: ProfilePoint) -> Array: ...

    def _left(self, roots: Array, least: float) -> Mask:
        """The eigenvalues that no factor takes up."""
        left = roots < least
        left[:, : -self.factors] = True
        return left

    def _coupling(self, vectors: Array, weights: Array) -> Array:
        """Σ weight · (w∘v)(w∘v)ᵀ over each factor's eigenvector w and every other v. `weights` is (b, k, p − k)."""
        size, k = vectors.shape[-1], self.factors
        columns = np.ascontiguousarray(vectors.mT, dtype=np.float32)  # it only steers the search
        products = (columns[:, -k:, None] * columns[:, None, :-k]).reshape(len(vectors), -1, size)
        return products.mT @ (products * weights.reshape(len(vectors), -1, 1).astype(np.float32))


class ProfileLikelihood(Profile):
    """For correlation matrices R, through the eigenpairs of Ψ^(−1/2) R Ψ^(−1/2)."""

    def at(self, matrices: Array, unique: Array) -> ProfilePoint:
        scale = unique**-0.5
        roots, vectors = np.linalg.eigh(matrices * scale[:, :, None] * scale[:, None, :])
        roots = np.maximum(roots, 1e-300)
        return ProfilePoint(unique, roots, vectors, ((roots - np.log(roots) - 1) * self._left(roots, 1)).sum(-1))

    def slope(self, point: ProfilePoint) -> Slope:
        roots, k = point.roots, self.factors
        rest = point.vectors * self._left(roots, 1)[:, None]
        projection, remainder = rest @ rest.mT, (rest * roots[:, None]) @ rest.mT
        gradient = diagonal(projection) - diagonal(remainder)
        top, others = roots[:, -k:, None], roots[:, None, :-k]
        weights = (top > 1) * (1 - others) * (top + others) / np.maximum(top - others, 1e-6)
        hessian = remainder * projection + self._coupling(point.vectors, weights)
        linear = diagonal(projection) < _NEARLY_COMMON  # by its logarithm, it would never reach the floor or leave it
        diagonal(hessian)[:] -= gradient * linear
        return Slope(gradient, hessian, projection**2, linear)

    def loadings(self, point: ProfilePoint) -> Array:
        return np.sqrt(point.unique)[:, :, None] * axes(point.roots - 1, point.vectors, self.factors)


class LeastSquares(Profile):
    """For correlation or covariance matrices S, through the eigenpairs of S − Ψ."""

    def at(self, matrices: Array, unique: Array) -> ProfilePoint:
        roots, vectors = np.linalg.eigh(reduced(matrices, unique))
        return ProfilePoint(unique, roots, vectors, 0.5 * (roots**2 * self._left(roots, 0)).sum(-1))

    def slope(self, point: ProfilePoint) -> Slope:
        roots, k = point.roots, self.factors
        rest = point.vectors * self._left(roots, 0)[:, None]
        top, others = roots[:, -k:, None], roots[:, None, :-k]
        weights = -2 * (top > 0) * others / np.maximum(top - others, 1e-9)
        information = (rest @ rest.mT) ** 2
        scale = point.unique[:, :, None] * point.unique[:, None, :]
        hessian = (information + self._coupling(point.vectors, weights)) * scale
        gradient = -(rest**2 * roots[:, None]).sum(-1) * point.unique
        return Slope(gradient, hessian, information * scale, np.ones(gradient.shape, dtype=bool))

    def loadings(self, point: ProfilePoint) -> Array:
        return axes(point.roots, point.vectors, self.factors)


def axes(roots: Array, vectors: Array, factors: int) -> Array:
    """The leading eigenvectors (b, p, k), largest first, each times the root of its eigenvalue if that is positive."""
    leading = slice(-1, -factors - 1, -1)
    return vectors[..., leading] * np.sqrt(np.maximum(roots[..., None, leading], 0))


def reduced(matrices: Array, unique: Array) -> Array:
    """With communalities on the diagonal."""
    result = matrices.copy()
    diagonal(result)[:] -= unique
    return result

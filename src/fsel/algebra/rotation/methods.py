"""Rotations by name: the best of many starts, with its rivals, in one order and sign."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, diagonal
from fsel.algebra.rotation import criteria
from fsel.algebra.rotation.projection import Optima, descend, pattern, random_starts

ORTHOMAX = ("varimax", "quartimax", "equamax", "parsimax")
PROMAX_STARTS = (*ORTHOMAX, "harris-kaiser")
ROTATIONS = (
    "none",
    *PROMAX_STARTS,
    "promax",
    *(f"promax:{start}" for start in PROMAX_STARTS),
    "oblimin",
    "geomin",
    "target",
)
UNWEIGHTED = ("none", "oblimin", "geomin", "target")
"""By custom, these go without Kaiser's row weights."""

_SAME_VALUE = 1e-7


@dataclass(frozen=True, eq=False)
class Rotation:
    name: str
    normalize: bool | None = None
    """None follows custom."""
    power: float = 3.0
    epsilon: float = criteria.GEOMIN_EPSILON
    orthogonal: bool = False
    """For geomin and target."""
    target: Array | None = None
    starts: int = 100
    seed: int = 0

    @property
    def weighted(self) -> bool:
        return self.name not in UNWEIGHTED if self.normalize is None else self.normalize

    @property
    def oblique(self) -> bool:
        return self.name not in ("none", *ORTHOMAX) and not self.orthogonal


class Optimum(NamedTuple):
    criterion: float
    starts: int
    """How many starts ended here."""
    loadings: Array
    """(p, k), the pattern."""
    correlations: Array
    order: Index
    """For each factor, its column in the target."""


class Rotated(NamedTuple):
    optima: tuple[Optimum, ...]
    """The best, then its rivals."""
    converged: bool

    @property
    def best(self) -> Optimum:
        return self.optima[0]


def rotate(unrotated: Array, rotation: Rotation) -> Rotated:
    """Rotate loadings (p, k) of full rank. Factors fall by sum of squared loadings, and each has a positive sum."""
    factors = unrotated.shape[1]
    if rotation.name == "none" or factors < 2:
        return Rotated((_arranged(unrotated, np.eye(factors), False, np.nan, 1),), True)
    found = _search(unrotated, rotation)
    usable = np.flatnonzero(found.converged) if found.converged.any() else np.argsort(found.value)[:1]
    ranked = usable[np.argsort(found.value[usable], kind="stable")]
    values = found.value[ranked]
    alike = np.split(ranked, np.flatnonzero(np.diff(values) > _SAME_VALUE * (np.abs(values[1:]) + 1e-3)) + 1)
    optima = (
        _arranged(unrotated, found.axes[own.min()], rotation.oblique, found.value[own[0]], len(own)) for own in alike
    )
    return Rotated(tuple(optima), bool(found.converged.any()))


def criterion_of(rotation: Rotation, items: int, factors: int) -> criteria.Criterion:
    """For the orthomax family, oblimin, geomin and target."""
    if rotation.name == "oblimin":
        return criteria.oblimin
    if rotation.name == "geomin":
        return partial(criteria.geomin, epsilon=rotation.epsilon)
    if rotation.target is not None:
        return partial(criteria.target, values=rotation.target)
    weights = 1, 0, factors / 2, items * (factors - 1) / (items + factors - 2)
    return partial(criteria.orthomax, weight=weights[ORTHOMAX.index(rotation.name)])


def _search(unrotated: Array, rotation: Rotation) -> Optima:
    if rotation.name.startswith("promax"):
        first = _search(unrotated, replace(rotation, name=rotation.name.partition(":")[2] or "varimax"))
        return first._replace(axes=_promax(unrotated, first.axes, rotation))
    lengths = _row_lengths(unrotated, rotation)
    weighted = unrotated / lengths
    starts = random_starts(unrotated.shape[1], rotation.starts, rotation.seed)
    if rotation.name == "harris-kaiser":  # Harris and Kaiser's (1964) case II, for independent clusters
        columns = np.linalg.norm(weighted, axis=0)
        found = descend(weighted / columns, criteria.orthomax, starts, oblique=False)
        return found._replace(axes=_unit_axes(found.axes / columns[:, None]))
    if rotation.target is not None:
        rotation = replace(rotation, target=rotation.target / lengths)
    return descend(weighted, criterion_of(rotation, *unrotated.shape), starts, rotation.oblique)


def _promax(unrotated: Array, axes: Array, rotation: Rotation) -> Array:
    """Hendrickson and White (1964): least squares towards a power of the first rotation's loadings."""
    first = pattern(unrotated, axes)
    base = first / _row_lengths(first, rotation)
    base /= np.abs(base).max(-2, keepdims=True)
    return _unit_axes(np.linalg.pinv(unrotated) @ (np.sign(base) * np.abs(base) ** rotation.power))


def _row_lengths(loadings: Array, rotation: Rotation) -> Array:
    lengths = np.linalg.norm(loadings, axis=-1, keepdims=True)
    return np.where(rotation.weighted & (lengths > 1e-12), lengths, 1)


def _unit_axes(transformation: Array) -> Array:
    """The axes of the pattern A M, with its columns rescaled so that the factors have variance 1."""
    axes = np.linalg.inv(transformation).mT
    return axes / np.linalg.norm(axes, axis=-2, keepdims=True)


def _arranged(unrotated: Array, axes: Array, oblique: bool, value: float, starts: int) -> Optimum:
    loadings = pattern(unrotated, axes)
    order = np.argsort(-(loadings**2).sum(0), kind="stable")
    signs = np.where(loadings.sum(0) < 0, -1.0, 1.0)
    axes = (axes * signs)[:, order]
    correlations = axes.T @ axes if oblique else np.eye(len(axes))
    diagonal(correlations)[:] = 1
    return Optimum(float(value), starts, (loadings * signs)[:, order], correlations, order)

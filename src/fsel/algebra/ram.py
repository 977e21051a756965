"""Implied moments in RAM form (McArdle and McDonald 1984): Σ = F (I − A)⁻¹ S (I − A)⁻ᵀ Fᵀ.

Means need no algebra of their own. A model with means has one more observed variable, the constant 1,
and each intercept is a path from it. Σ is then the matrix of second moments about a chosen centre,
and the normal likelihood of that matrix equals the likelihood of the means and covariances together.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, diagonal

PATH, COVARIANCE, THRESHOLD, SCALE = range(4)


class Directions(NamedTuple):
    """The derivative of Σ by each of some cells is weight · (u vᵀ + v uᵀ), u and v being columns of the basis."""

    u: Index
    v: Index
    weight: Array
    cells: Index


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each of a group's c values sits. Variables run: observed, the constant if `means`, latent.

    A path leads from its `column` to its `row`. A threshold or scale belongs to the item in its `row`.
    """

    observed: int
    latent: int
    means: bool
    kind: Index
    row: Index
    column: Index
    given: Index = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    """The covariates that a model of ordered items is conditional on."""
    theta: bool = False
    """Whether their scales follow from their residual variances, and not the other way round."""

    @property
    def manifest(self) -> int:
        """The order of Σ."""
        return self.observed + self.means

    @property
    def variables(self) -> int:
        return self.manifest + self.latent

    @cached_property
    def paths(self) -> Index:
        return np.flatnonzero(self.kind == PATH)

    @cached_property
    def covariances(self) -> Index:
        return np.flatnonzero(self.kind == COVARIANCE)

    @cached_property
    def variances(self) -> Index:
        return np.flatnonzero((self.kind == COVARIANCE) & (self.row == self.column))

    @cached_property
    def covarying(self) -> Index:
        """The variables that have a covariance cell."""
        rows, columns = self.row[self.covariances], self.column[self.covariances]
        return np.flatnonzero(np.bincount(np.concatenate([rows[rows != columns], columns[rows != columns]])))

    @cached_property
    def intercepts(self) -> Index:
        return np.flatnonzero((self.kind == PATH) & (self.column == self.observed) & self.means)

    @cached_property
    def thresholds(self) -> Index:
        return np.flatnonzero(self.kind == THRESHOLD)

    @cached_property
    def scales(self) -> Index:
        return np.flatnonzero(self.kind == SCALE)

    @cached_property
    def ordered(self) -> Index:
        """The ordered items, in the order of their scales."""
        return self.row[self.scales]

    @cached_property
    def variance_cell(self) -> Index:
        """For each variable, the cell of its (residual) variance; -1 for the constant."""
        cells = np.full(self.variables, -1)
        cells[self.row[self.variances]] = self.variances
        return cells

    @cached_property
    def derived(self) -> Index:
        """Each ordered item's cell that follows from the other values."""
        return self.scales if self.theta else self.variance_cell[self.ordered]

    @cached_property
    def ordered_sources(self) -> bool:
        """Whether an ordered item predicts anything."""
        return bool(np.isin(self.ordered, self.sources).any())

    @cached_property
    def sources(self) -> Index:
        """The q variables that paths leave from: the only columns of A that are not zero."""
        return np.flatnonzero(np.bincount(self.column[self.paths], minlength=self.variables))

    @cached_property
    def source_number(self) -> Index:
        numbers = np.zeros(self.variables, dtype=np.intp)
        numbers[self.sources] = np.arange(len(self.sources))
        return numbers

    @cached_property
    def depth(self) -> int | None:
        """The longest chain of paths among the sources, or None if they form a loop."""
        linked = self.path_matrix(np.ones(len(self.kind)))[self.sources]
        reach = np.ones(len(self.sources))
        for depth in range(len(self.sources) + 1):
            reach = np.sign(linked @ reach)
            if not reach.any():
                return depth
        return None

    @cached_property
    def _slots(self) -> tuple[Index, Index, Index]:
        paths, covariances = self.paths, self.covariances
        in_a = self.row[paths] * len(self.sources) + self.source_number[self.column[paths]]
        rows, columns = self.row[covariances], self.column[covariances]
        in_s = np.concatenate([rows * self.variables + columns, columns * self.variables + rows])
        return in_a, in_s, np.concatenate([covariances, covariances])

    def path_matrix(self, values: Array) -> Array:
        """The columns of A for the sources: (..., c) to (..., t, q)."""
        flat = np.zeros((*values.shape[:-1], self.variables * len(self.sources)), dtype=values.dtype)
        flat[..., self._slots[0]] = values[..., self.paths]
        return flat.reshape(*values.shape[:-1], self.variables, len(self.sources))

    def covariance_matrix(self, values: Array) -> Array:
        """S: (..., c) to (..., t, t)."""
        flat = np.zeros((*values.shape[:-1], self.variables**2), dtype=values.dtype)
        flat[..., self._slots[1]] = values[..., self._slots[2]]
        if self.means:
            flat[..., self.observed * (self.variables + 1)] = 1
        return flat.reshape(*values.shape[:-1], self.variables, self.variables)

    def directions(self, cells: Index) -> Directions:
        row, column, path = self.row[cells], self.column[cells], self.kind[cells] == PATH
        v = np.where(path, self.variables + self.source_number[column], column)
        in_sigma = self.kind[cells] < THRESHOLD
        return Directions(row, v, np.where(row == v, 0.5, 1.0) * in_sigma, cells)


class Implied(NamedTuple):
    """What a set of values implies, for t variables of which p are manifest and q are sources."""

    sigma: Array
    """(..., p, p)"""
    basis: Array
    """(..., p, t + q): each variable's residual's effect on the manifest ones, then their moments with each source."""
    source_effects: Array
    """(..., q, t): the rows of (I − A)⁻¹ for the sources."""
    source_moments: Array
    """(..., q, q)"""


def total_effects(layout: Layout, values: Array) -> Array:
    """(I − A)⁻¹: (..., c) to (..., t, t)."""
    effects = np.zeros((*values.shape[:-1], layout.variables, layout.variables))
    effects[..., layout.sources] = _reach(layout, values)
    diagonal(effects)[...] += 1
    return effects


def _reach(layout: Layout, values: Array) -> Array:
    """The sources' columns (..., t, q) of (I − A)⁻¹ − I. The others are zero."""
    direct = reach = layout.path_matrix(values)
    if layout.depth is None:
        loop = np.eye(len(layout.sources)) - direct[..., layout.sources, :]
        loop[np.linalg.slogdet(np.nan_to_num(loop))[0] == 0] = np.nan
        reach = direct @ np.linalg.inv(loop)
    for _ in range(layout.depth or 0):
        reach = direct + direct @ reach[..., layout.sources, :]
    return reach


def implied(layout: Layout, values: Array, centre: Array | None = None) -> Implied:
    """With means, moments are about `centre` (..., observed): near the means, it keeps Σ well conditioned."""
    effects, residuals = total_effects(layout, values), layout.covariance_matrix(values)
    sources = effects[..., layout.sources, :]
    if layout.means and centre is not None:
        effects[..., : layout.observed, layout.observed] -= centre
    return _implied(effects[..., : layout.manifest, :], sources, residuals)


def conditional(layout: Layout, values: Array) -> Implied:
    """With the constant and the covariates `given` held: Σ has covariances, and the basis the means and slopes."""
    if len(layout.given):
        values = np.where(np.isin(layout.row, layout.given), 0, values)
    effects, residuals = total_effects(layout, values), layout.covariance_matrix(values)
    if layout.means:
        residuals[..., layout.observed, layout.observed] = 0
    return _implied(effects[..., : layout.manifest, :], effects[..., layout.sources, :], residuals)


def _implied(manifest: Array, sources: Array, residuals: Array) -> Implied:
    weighted = manifest @ residuals
    basis = np.concatenate([manifest, weighted @ sources.mT], axis=-1)
    return Implied(weighted @ manifest.mT, basis, sources, sources @ residuals @ sources.mT)


def all_moments(layout: Layout, values: Array) -> tuple[Array, Array]:
    """Means (..., t) and covariances (..., t, t) of all the variables, latent ones too."""
    reach, cov = _reach(layout, values), layout.covariance_matrix(values)
    means = np.zeros(cov.shape[:-1])
    if layout.means:
        means[..., layout.observed] = 1
        means += (reach @ means[..., layout.sources, None])[..., 0]
        cov[..., layout.observed, layout.observed] = 0
    cov += reach @ cov[..., layout.sources, :]
    cov += cov[..., layout.sources] @ reach.mT
    return means, cov


def observed_moments(layout: Layout, values: Array) -> tuple[Array, Array]:
    """Means (..., observed), zero if they are not modelled, and covariances (..., observed, observed)."""
    means, covariances = all_moments(layout, values)
    return means[..., : layout.observed], covariances[..., : layout.observed, : layout.observed]


def with_constant(covariances: Array) -> Array:
    """Second moments about the mean, of the variables and the constant: (..., p, p) to (..., p + 1, p + 1)."""
    size = covariances.shape[-1]
    moments = np.zeros((*covariances.shape[:-2], size + 1, size + 1))
    moments[..., :size, :size] = covariances
    moments[..., size, size] = 1
    return moments

"""The statistics that least squares fits, as a model implies them, and their derivatives.

An ordered item is a cut latent response y*. Given the covariates, y* has the SD 1/δ, δ being its scaling factor.
Under the delta parameterization (Muthén 1984) its residual variance follows from the other values, and under theta
(Muthén and Asparouhov 2002) δ does.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel.algebra.derivatives import jacobian
from fsel.algebra.linalg import Array, Index, diagonal, lower_triangle
from fsel.algebra.ram import PATH, Directions, Implied, Layout, conditional


def with_derived(layout: Layout, values: Array) -> Array:
    """Values (..., c) with the derived cells filled in."""
    values = values.copy()
    values[..., layout.derived] = 0
    moments = conditional(layout, values)
    if layout.theta:
        totals = diagonal(moments.sigma)[..., layout.ordered]
        values[..., layout.scales] = np.where(totals > 0, totals, np.nan) ** -0.5
        return values
    left = values[..., layout.scales] ** -2.0 - diagonal(moments.sigma)[..., layout.ordered]
    values[..., layout.derived] = _undo_spillover(layout, moments, left[..., None])[..., 0]
    return values


def derived_slopes(layout: Layout, values: Array, moments: Implied, directions: Directions) -> Array:
    """The derivatives (..., ordered items, m) of those cells by m others. `moments` are the conditional ones."""
    if layout.theta:
        return (
            -0.5
            * values[..., layout.scales, None] ** 3
            * jacobian(moments.basis, directions, layout.ordered, layout.ordered)
        )
    own = (layout.scales[:, None] == directions.cells) * (2 * values[..., layout.scales, None] ** -3.0)
    return -_undo_spillover(layout, moments, own + jacobian(moments.basis, directions, layout.ordered, layout.ordered))


def _undo_spillover(layout: Layout, moments: Implied, totals: Array) -> Array:
    """An ordered item that predicts another adds its residual variance to the other's total."""
    if not layout.ordered_sources:
        return totals
    spill = np.nan_to_num(moments.basis[..., layout.ordered[:, None], layout.ordered] ** 2)
    return np.linalg.pinv(spill, 1e-14) @ totals


@dataclass(frozen=True, eq=False)
class Statistics:
    """The s statistics of one group, in this order.

    First, item by item, its thresholds or mean and its slopes on the covariates that are conditioned on.
    Then the variances of the continuous items, and the covariances (1, 0), (2, 0), (2, 1), ...
    """

    layout: Layout
    thresholds: Index
    """The threshold cells, by item and then by number."""

    @cached_property
    def items(self) -> Index:
        return np.setdiff1d(np.arange(self.layout.observed), self.layout.given)

    @cached_property
    def first(self) -> tuple[Index, Index, Index]:
        """For each first-order statistic: its item, the constant or covariate, and its threshold cell or -1."""
        layout = self.layout
        entries = []
        for item in self.items.tolist() if layout.means else []:
            cells = self.thresholds[layout.row[self.thresholds] == item].tolist() or [-1]
            entries += [(item, layout.observed, cell) for cell in cells] + [(item, x, -1) for x in layout.given]
        item, source, cell = np.array(entries, dtype=np.intp).reshape(-1, 3).T
        return item, source, cell

    @cached_property
    def second(self) -> tuple[Index, Index]:
        """The two items of each variance and covariance."""
        continuous = np.setdiff1d(self.items, self.layout.ordered)
        rows, columns = lower_triangle(len(self.items), -1)
        return np.r_[continuous, self.items[rows]], np.r_[continuous, self.items[columns]]

    def __len__(self) -> int:
        return len(self.first[0]) + len(self.second[0])

    def of_moments(self, mean: Array, cov: Array) -> Array:
        """(..., s) from the means (..., p) and covariances (..., p, p) of continuous variables."""
        return np.concatenate([mean[..., self.first[0]], cov[..., self.second[0], self.second[1]]], axis=-1)

    def implied(self, values: Array, moments: Implied) -> Array:
        """(..., s) from values (..., c) and their conditional moments."""
        (item, source, cell), (rows, columns) = self.first, self.second
        effects = moments.basis[..., item, source]
        first = np.where(cell < 0, effects, values[..., cell] - effects)
        return np.concatenate([first, moments.sigma[..., rows, columns]], axis=-1) * self.units(values)

    def units(self, values: Array) -> Array:
        """(..., s) the product of the scaling factors that each statistic carries."""
        scale = np.ones((*values.shape[:-1], self.layout.observed))
        scale[..., self.layout.ordered] = values[..., self.layout.scales]
        rows, columns = self.second
        return np.concatenate([scale[..., self.first[0]], scale[..., rows] * scale[..., columns]], axis=-1)

    def slopes(self, layout: Layout, values: Array, moments: Implied, directions: Directions) -> Array:
        """The derivatives (..., s, m) by m cells of `layout`, which may have more cells than the model's own."""
        (item, source, cell), (rows, columns) = self.first, self.second
        result = np.zeros((*values.shape[:-1], len(self), len(directions.cells)))
        first, second = result[..., : len(item), :], result[..., len(item) :, :]
        first[...] = effect_slopes(layout, moments, directions, item, source) * np.where(cell < 0, 1, -1)[:, None]
        first += cell[:, None] == directions.cells
        own = np.flatnonzero(directions.weight)
        second[..., own] = jacobian(moments.basis, layout.directions(directions.cells[own]), rows, columns)
        if layout.ordered_sources and not layout.theta:
            spill = jacobian(moments.basis, layout.directions(layout.derived), rows, columns)
            second += spill @ derived_slopes(layout, values, moments, directions)
        if (values[..., layout.scales] != 1).any():
            result *= self.units(values)[..., None]
        if layout.theta:
            growth = np.zeros((*values.shape[:-1], layout.observed, len(directions.cells)))
            growth[..., layout.ordered, :] = (
                derived_slopes(layout, values, moments, directions) / values[..., layout.scales, None]
            )
            total = np.concatenate([growth[..., item, :], growth[..., rows, :] + growth[..., columns, :]], axis=-2)
            result += self.implied(values, moments)[..., None] * total
        elif len(own := np.flatnonzero(np.isin(directions.cells, layout.scales))):
            scaled = layout.row[directions.cells[own]]
            involved = np.r_[item[:, None] == scaled, (rows[:, None] == scaled) | (columns[:, None] == scaled)]
            growth = involved / values[..., None, directions.cells[own]]
            result[..., own] += self.implied(values, moments)[..., None] * growth
        return result


def effect_slopes(layout: Layout, moments: Implied, directions: Directions, item: Index, source: Index) -> Array:
    """The derivatives (..., effects, m) of the total effects of sources on items. A mean is that of the constant."""
    paths = np.flatnonzero(layout.kind[directions.cells] == PATH)
    result = np.zeros((*moments.basis.shape[:-2], len(item), len(directions.cells)))
    before = moments.source_effects[..., directions.v[paths] - layout.variables, source[:, None]]
    result[..., paths] = moments.basis[..., item[:, None], directions.u[paths]] * before
    return result


def mean_slopes(layout: Layout, moments: Implied, directions: Directions) -> Array:
    """The derivatives (..., p, m) of the means: zeros if they are not modelled."""
    items = np.arange(layout.observed)
    if not layout.means:
        return np.zeros((*moments.basis.shape[:-2], len(items), len(directions.cells)))
    return effect_slopes(layout, moments, directions, items, np.full(len(items), layout.observed))

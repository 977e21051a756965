"""The completely standardized solution (lavaan's std.all) and its derivatives."""

import numpy as np

from fsel.algebra.linalg import Array, Index, diagonal
from fsel.algebra.ram import COVARIANCE, PATH, Directions, Layout, conditional, total_effects
from fsel.algebra.statistics import derived_slopes


class Standardized:
    """Values (..., c) when every variable has variance 1. A covariance becomes the correlation of the residuals.

    Each value is multiplied by powers of two spreads: total variances (the first t) or residual ones (the next t).
    """

    def __init__(self, layout: Layout, values: Array) -> None:
        self._layout, self._raw = layout, values
        self._effects = total_effects(layout, values)
        residuals = layout.covariance_matrix(values)
        if layout.means:
            residuals[..., layout.observed, layout.observed] = 0
        self._weighted = self._effects @ residuals
        totals = np.einsum("...ij,...ij->...i", self._weighted, self._effects)
        if layout.means:
            totals[..., layout.observed] = 1
        self._spreads = np.concatenate([totals, diagonal(residuals)], axis=-1)
        self._first, self._second, self._first_power, self._second_power = _powers(layout)
        sizes = np.concatenate([totals, np.abs(diagonal(residuals))], axis=-1)
        with np.errstate(all="ignore"):
            self._factor = sizes[..., self._first] ** self._first_power * sizes[..., self._second] ** self._second_power
            self.values: Array = np.where(values == 0, 0.0, values * self._factor)
        self.values[..., layout.scales] = 1

    def slopes(self, directions: Directions) -> Array:
        """The derivatives (..., c, m) by m cells, which move the residual variances of ordered items with them."""
        layout, size = self._layout, len(directions.cells)
        if layout.theta or not len(layout.scales):
            slopes = self._partial_slopes(directions)
        else:
            slopes = self._partial_slopes(layout.directions(np.r_[directions.cells, layout.derived]))
            with np.errstate(all="ignore"):
                following = derived_slopes(layout, self._raw, conditional(layout, self._raw), directions)
                slopes = slopes[..., :size] + slopes[..., size:] @ following
        slopes[..., layout.scales, :] = 0
        return slopes

    def _partial_slopes(self, directions: Directions) -> Array:
        layout = self._layout
        u, v, weight, cells = directions
        basis = np.concatenate([self._effects, self._weighted @ self._effects[..., layout.sources, :].mT], axis=-1)
        growth = np.zeros((*self._spreads.shape, len(cells)))
        growth[..., : layout.variables, :] = basis.take(u, -1) * basis.take(v, -1) * (2 * weight)
        variances = np.flatnonzero((layout.kind[cells] == COVARIANCE) & (u == v))
        growth[..., layout.variables + u[variances], variances] = 1
        with np.errstate(all="ignore"):
            growth /= np.where(self._spreads == 0, np.inf, self._spreads)[..., None]
            slopes = growth.take(self._first, -2) * (self._first_power * self.values)[..., None]
            slopes += growth.take(self._second, -2) * (self._second_power * self.values)[..., None]
            slopes[..., cells, np.arange(len(cells))] += self._factor[..., cells]
        return slopes


def _powers(layout: Layout) -> tuple[Index, Index, Array, Array]:
    shift = layout.variables * ((layout.kind == COVARIANCE) & (layout.row != layout.column))
    first = np.full(len(layout.kind), -0.5)
    second = 0.5 * (layout.kind == PATH) - 0.5 * (layout.kind == COVARIANCE)
    return layout.row + shift, layout.column + shift, first, second

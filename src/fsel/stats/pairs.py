"""Correlations of latent responses from the rows themselves, with the margins held at their estimates.

Two ordered items have a polychoric correlation, an ordered and a continuous one a polyserial correlation
(Olsson, Drasgow and Dorans 1982), and two continuous ones Pearson's.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fsel.algebra.bivariate import between, density
from fsel.algebra.linalg import Array, Index, Mask, lower_triangle, slices
from fsel.stats.margins import Margin
from fsel.stats.polychoric import CrossTables, Slope, cell_terms, rough_correlations, solve_correlations

_BOTH_ORDERED = 3


class Pairs:
    """The pairs among p items.

    `rows` (n, p) hold category numbers for the `ordered` (p,) ones, and NaN where missing.
    """

    def __init__(self, rows: Array, ordered: Mask, margins: Sequence[Margin], tables: CrossTables | None) -> None:
        """The `tables` of the ordered items stand in for their rows, if there are no covariates."""
        self._ordered, self._margins, self._tables = ordered, margins, tables
        self._seen = ~np.isnan(rows.T)
        self._bounds = np.array([margin.bounds for margin in margins])
        self.together: Array = self._seen.astype(float) @ self._seen.T
        """(p, p) how many people gave both"""
        self.adjusted: Mask = np.zeros(self.together.shape, dtype=bool)
        if tables is not None:
            self.adjusted[np.ix_(ordered, ordered)] = tables.adjusted

    @cached_property
    def correlations(self) -> Array:
        """(p, p), with 0 for a pair that nobody gave together."""
        pulls = (margin.pulls for margin in self._margins)
        expected = np.array(
            [-own.sum(0) if ordered else own[0] for own, ordered in zip(pulls, self._ordered, strict=True)]
        )
        result = rough_correlations(expected @ expected.T, self.together)
        first, second = lower_triangle(len(result), -1)
        kinds = np.where(self.together[first, second] > 0, self._kinds(first, second), -1)
        if self._tables is not None:
            result[np.ix_(self._ordered, self._ordered)] = self._tables.correlations
        for kind in range(_BOTH_ORDERED + (self._tables is None)):
            own = np.flatnonzero(kinds == kind)
            for part in slices(len(own), 4 * self._seen.shape[1]):
                i, j = first[own[part]], second[own[part]]
                result[i, j] = result[j, i] = solve_correlations(self._slope(i, j), result[i, j])
        return result

    def terms(self, item: int, rho: Array) -> Array:
        """For the pairs of an item with each earlier one, the derivatives (5, pairs, n) of the rows' log-likelihoods.

        They are by the correlation, by the item's two channels and by the other's two (see `Margin`).
        """
        others, own = np.arange(item), np.full(item, item)
        kinds = self._kinds(own, others)
        if (kinds == kinds[0]).all():
            return self._terms(own, others, rho, True)
        result = np.empty((5, item, self._seen.shape[1]))
        for chosen in (kinds == kind for kind in np.unique(kinds)):
            result[:, chosen] = self._terms(own[chosen], others[chosen], rho[chosen], True)
        return result

    def _kinds(self, i: Index, j: Index) -> Index:
        return 2 * self._ordered[i] + self._ordered[j]

    def _slope(self, i: Index, j: Index) -> Slope:
        def slope(live: Index, rho: Array) -> tuple[Array, Array]:
            scores = self._terms(i[live], j[live], rho, False)[0]
            return scores.sum(1), (scores**2).sum(1)

        return slope

    def _terms(self, i: Index, j: Index, rho: Array, channels: bool) -> Array:
        """(5, pairs, n) for pairs of one kind, or without `channels` at least the first of the five."""
        kind = self._kinds(i[:1], j[:1])[0]
        if kind == _BOTH_ORDERED and self._tables is not None:
            place = self._ordered.cumsum() - 1
            return self._tables.row_terms(place[i], place[j], rho)
        a, b, rho = self._bounds[i], self._bounds[j], rho[:, None]
        if kind == _BOTH_ORDERED:
            terms = cell_terms(a, b, rho, channels)[..., 0, 0]
        elif kind == 0:
            terms = _pearson(a[..., 0], b[..., 0], rho)
        else:
            terms = _polyserial(a, b[..., 0], rho) if kind == 2 else _polyserial(b, a[..., 0], rho)[[0, 3, 4, 1, 2]]
        return terms * (self._seen[i] & self._seen[j])


def _polyserial(bounds: Array, z: Array, rho: Array) -> Array:
    root = np.sqrt(1 - rho * rho)
    lower, upper = bounds[..., 0], bounds[..., 1]
    below, above = (lower - rho * z) / root, (upper - rho * z) / root
    share = root * between(below, above)
    by_upper, by_lower = density(above) / share, -density(below) / share
    by_rho = (by_upper * (rho * upper - z) + by_lower * (rho * lower - z)) / root**2
    by_mean = z + rho * (by_upper + by_lower)
    return np.array([by_rho, by_upper, by_lower, by_mean, z * by_mean - 1])


def _pearson(z: Array, w: Array, rho: Array) -> Array:
    rest = 1 - rho * rho
    by_z, by_w = (z - rho * w) / rest, (w - rho * z) / rest
    return np.array([rho / rest + by_z * by_w, by_z, z * by_z - 1, by_w, w * by_w - 1])

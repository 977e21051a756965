"""Polychoric correlations (Olsson 1979) of ordered items without covariates, from the tables of their pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import special

from fsel.algebra import bivariate
from fsel.algebra.bivariate import EDGE, between, density
from fsel.algebra.linalg import Array, Index, Mask, lower_triangle, slices
from fsel.stats.gamma import Gamma

BOUND = 0.999
"""No correlation is estimated beyond this."""
_STEPS = 100


class CrossTables:
    """Of rows (n, p) of category numbers, NaN where missing, whose items have `thresholds` (p,).

    Every table is w × w, with a last row and column for the missing values. Pairs run (1, 0), (2, 0), (2, 1), ...
    """

    def __init__(self, rows: Array, thresholds: Index) -> None:
        self._thresholds, self._width = thresholds, int(thresholds.max()) + 2
        self._codes = np.fmin(rows.T, self._width - 1).astype(np.uint8, order="C")
        self._i, self._j = lower_triangle(len(thresholds), -1)
        self.margins: Index = np.array([np.bincount(own, minlength=self._width) for own in self._codes])
        """(p, w)"""
        self._counts = np.zeros((len(self._i), self._width, self._width))
        for part in slices(len(rows), len(thresholds)):
            for pairs, cells in self._cells(part):
                own = self._counts[pairs].reshape(-1)
                own += np.bincount(cells.ravel(), minlength=len(own))
        self._answered = self.margins[:, :-1].sum(1, keepdims=True)
        self._below = self.margins[:, :-2].cumsum(1) / self._answered
        self._grid = padded_bounds(self.thresholds)

    @cached_property
    def thresholds(self) -> list[Array]:
        return [special.ndtri(own[:count]) for own, count in zip(self._below, self._thresholds, strict=True)]

    @cached_property
    def together(self) -> Array:
        """(p, p) how many people gave both."""
        return self._square(self._counts[:, :-1, :-1].sum((1, 2)), self._answered[:, 0])

    @cached_property
    def adjusted(self) -> Mask:
        """(p, p) the pairs of binary items whose table has one empty cell."""
        binary = self._thresholds == 1
        return np.outer(binary, binary) & (self._square((self._counts[:, :2, :2] == 0).sum((1, 2)), 0) == 1)

    @cached_property
    def correlations(self) -> Array:
        """(p, p), with 0 for a pair that nobody gave together."""
        rho, seen = self._rough(), np.flatnonzero(self.together[self._i, self._j])
        for part in slices(len(seen), self._width**2):
            rho[seen[part]] = solve_correlations(self._slope(seen[part]), rho[seen[part]])
        return self._square(rho, 1)

    def row_terms(self, i: Index, j: Index, rho: Array) -> Array:
        """`cell_terms` (5, pairs, n) for the cell of each row, and 0 where it has a missing value."""
        cells = self._codes[i].astype(np.intp) * self._width + self._codes[j]
        cells += np.arange(len(i))[:, None] * self._width**2
        return self._terms(i, j, rho).reshape(5, -1).take(cells, axis=1)

    def gamma(self) -> Gamma:
        """A row's influence on a statistic depends only on its cell, so the variances need no rows."""
        real = np.arange(self._width - 2) < self._thresholds[:, None]
        steps = (np.arange(self._width) <= np.arange(self._width - 2)[:, None]) - self._below[..., None]
        own = steps / np.where(real, self._answered * density(self._grid[:, 1:-1]), np.inf)[..., None]
        own[..., -1] = 0
        first, items = own[real], np.nonzero(real)[0]
        second = np.empty(self._counts.shape)
        for part in slices(len(second), 5 * self._width**2):
            second[part] = self._pair_influences(part, own)
        variances = np.r_[(self.margins[items] * first**2).sum(1), (self._counts * second**2).sum((1, 2))]
        return Gamma(self._codes.shape[1], variances, partial(self._influences, first, items, second))

    def _influences(self, first: Array, items: Index, second: Array, rows: slice) -> Array:
        """(s, rows), looked up in the tables of the thresholds, which belong to `items`, and of the pairs."""
        codes = self._codes[:, rows]
        found = np.empty((len(first) + len(second), codes.shape[1]))
        found[: len(first)] = first.take(codes[items] + np.arange(len(first))[:, None] * self._width)
        for pairs, cells in self._cells(rows):
            second[pairs].take(cells, out=found[len(first) :][pairs], mode="clip")
        return found

    def _pair_influences(self, pairs: slice, own: Array) -> Array:
        """(pairs, w, w), from the influences (p, w − 2, w) of each category on its item's thresholds."""
        i, j = self._i[pairs], self._j[pairs]
        terms = self._terms(i, j, self.correlations[i, j])
        products = terms * (terms[0] * self._counts[pairs])
        by_first = products[1, :, :-2].sum(2) + products[2, :, 1:-1].sum(2)
        by_second = products[3, :, :, :-2].sum(1) + products[4, :, :, 1:-1].sum(1)
        scores = terms[0] - (by_first[:, None] @ own[i]).mT - by_second[:, None] @ own[j]
        information = products[0].sum((1, 2), keepdims=True)
        return scores / np.where(information > 0, information, np.inf)

    def _cells(self, rows: slice) -> Iterator[tuple[slice, Index]]:
        """For each item, its pairs with the earlier ones, and where the rows fall (pairs, rows) in their tables."""
        codes = self._codes[:, rows].astype(np.intp)
        shifted = codes + np.arange(len(codes))[:, None] * self._width**2
        for item in range(1, len(codes)):
            yield slice(item * (item - 1) // 2, item * (item + 1) // 2), shifted[:item] + codes[item] * self._width

    def _terms(self, i: Index, j: Index, rho: Array) -> Array:
        terms = np.zeros((5, len(i), self._width, self._width))
        terms[..., :-1, :-1] = cell_terms(self._grid[i], self._grid[j], rho, True)
        return terms

    def _rough(self) -> Array:
        expected = -np.diff(density(self._grid)) / between(self._grid[:, :-1], self._grid[:, 1:])
        squares = (self.margins[:, :-1] * expected**2).sum(1)
        products = (expected[self._i, None] @ self._counts[:, :-1, :-1] @ expected[self._j, :, None])[:, 0, 0]
        return rough_correlations(self._square(products, squares), self.together)[self._i, self._j]

    def _slope(self, pairs: Index) -> "Slope":
        """An empty cell of a 2 × 2 table would put the correlation at ±1: it gets half a case, the margins kept."""
        i, j, counts = self._i[pairs], self._j[pairs], self._counts[pairs, :-1, :-1]
        own = np.flatnonzero(self.adjusted[i, j])
        on_diagonal = (counts[own, 0, 0] == 0) | (counts[own, 1, 1] == 0)
        counts[own, :2, :2] += np.where(on_diagonal, 0.5, -0.5)[:, None, None] * [[1, -1], [-1, 1]]

        def slope(live: Index, rho: Array) -> tuple[Array, Array]:
            scores = cell_terms(self._grid[i[live]], self._grid[j[live]], rho, False)[0]
            return (counts[live] * scores).sum((1, 2)), (counts[live] * scores**2).sum((1, 2))

        return slope

    def _square(self, pairs: Array, own: Array | float) -> Array:
        matrix = np.eye(len(self._codes)) * own
        matrix[self._i, self._j] = matrix[self._j, self._i] = pairs
        return matrix


def rough_correlations(products: Array, together: Array) -> Array:
    """From the summed products (p, p) of expected latent responses, corrected for the variance that categories lose."""
    products = products / np.maximum(together, 1)
    rough = np.clip(products / np.outer(np.diag(products), np.diag(products)), -0.9, 0.9)
    np.fill_diagonal(rough, 1)
    return rough


Slope = Callable[[Index, Array], tuple[Array, Array]]
"""(which pairs, their correlations) to the sums of the scores and of their squares."""


def solve_correlations(slope: Slope, start: Array) -> Array:
    """Secant steps, kept inside a bracket and never more than three quarters of the way to ±1."""
    rho, live = start.copy(), np.arange(len(start))
    low, high = np.full(len(rho), -1.0), np.full(len(rho), 1.0)
    last_x, last_score = np.full((2, len(rho)), np.nan)
    for _ in range(_STEPS):
        x = rho[live]
        score, information = slope(live, x)
        low[live], high[live] = np.where(score > 0, x, low[live]), np.where(score < 0, x, high[live])
        secant = (last_score[live] - score) / (x - last_x[live])
        step = np.nan_to_num(score / np.where(secant > 0, secant, information))
        new = x + np.clip(step, -0.75 * (1 + x), 0.75 * (1 - x))
        new = np.where((new >= low[live]) & (new <= high[live]), new, (low[live] + high[live]) / 2)
        last_x[live], last_score[live], rho[live] = x, score, np.clip(new, -BOUND, BOUND)
        live = live[np.abs(rho[live] - x) > 1e-7]
        if not len(live):
            break
    return rho


def cell_terms(a: Array, b: Array, rho: Array, channels: bool) -> Array:
    """(5, ..., A, B) the derivatives of the cells' log-probabilities: by rho, then by the bounds if `channels`."""
    slopes = [bivariate.by_correlation(a, b, rho)]
    if channels:
        slopes += [*bivariate.by_bounds(a, b, rho), *(slope.mT for slope in bivariate.by_bounds(b, a, rho))]
    return np.array(slopes) / bivariate.cell_probabilities(a, b, rho)


def padded_bounds(thresholds: Sequence[Array]) -> Array:
    """Each item's thresholds between −∞ and as many ∞ as fill the row: (p, most categories + 1)."""
    grid = np.full((len(thresholds), max(map(len, thresholds)) + 2), EDGE)
    grid[:, 0] = -EDGE
    for row, own in zip(grid, thresholds, strict=True):
        row[1 : len(own) + 1] = own
    return grid


def pairwise_logl(rows: Array, thresholds: Sequence[Array], correlations: Array) -> Array:
    """Each row's log-likelihood (n,) summed over the pairs of items that it has (Jöreskog and Moustaki 2001).

    `rows` (n, p) hold category numbers from 0, and NaN where missing. Thresholds are of standardized responses.
    """
    grid = padded_bounds(thresholds)
    absent = grid.shape[1] - 1
    codes = np.where(np.isnan(rows.T), absent, rows.T).astype(np.intp)
    total = np.zeros(len(rows))
    for item in range(1, len(grid)):
        rho = np.clip(correlations[item, :item], -BOUND, BOUND)
        logs = np.zeros((item, absent + 1, absent + 1))
        logs[:, :-1, :-1] = np.log(bivariate.cell_probabilities(grid[item], grid[:item], rho))
        total += logs[np.arange(item)[:, None], codes[item], codes[:item]].sum(0)
    return total

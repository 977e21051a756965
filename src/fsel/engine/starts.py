"""Starting values that follow the data's units and signs.

Factors are extracted from the correlations of their indicators, lower orders first, and a general
factor before those within it. The standardized values are then put into the units that the model asks for.
"""

from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, cholesky, diagonal, solve
from fsel.algebra.ram import implied
from fsel.compiler.rescaling import factor_levels
from fsel.engine.block_starts import with_block_starts
from fsel.engine.loss import Problem


class Starts:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._layout = layout = problem.model.layout
        table = problem.model.table
        present = ((problem.map.member >= 0) | (problem.map.fixed != 0)).any(0)
        self._loadings = table.loadings[present[table.loadings]]
        present[table.loadings] = present[layout.intercepts] = False
        self._regressions = layout.paths[present[layout.paths]]
        self._levels = factor_levels(table)
        self._pattern = np.zeros((layout.variables, layout.variables))
        self._pattern[layout.row[self._loadings], layout.column[self._loadings]] = 1

    def __call__(self, members: Index, attempt: int = 0) -> Array:
        """Coordinates (b, k). Each attempt after 0 disturbs them in a way of its own, the same for every member."""
        moments, layout = self._problem.loss.moments, self._layout
        share = moments.n[members] / moments.n[members].sum(-1, keepdims=True)
        pooled = (moments.cov[members] * share[..., None, None]).sum(1)
        sd = np.ones((len(members), layout.variables))
        sd[:, : layout.observed] = spread = np.sqrt(diagonal(pooled))
        related = np.zeros((len(members), layout.variables, layout.variables))
        related[:, : layout.observed, : layout.observed] = pooled / (spread[:, :, None] * spread[:, None, :])
        values = self._standardized(related, np.random.default_rng(attempt) if attempt else None)
        if layout.theta:  # the residuals have SD 1
            sd[:, layout.ordered] = np.maximum(values[:, layout.variance_cell[layout.ordered]], 0.15) ** -0.5
        values = np.repeat(self._in_units(values, sd)[:, None], len(self._problem.map.fixed), axis=1)
        if self._problem.model.axes:
            values = with_block_starts(self._problem.model, values, moments.cov[members], attempt)
        own = layout.intercepts[layout.row[layout.intercepts] < layout.observed]
        values[..., own] = moments.mean[members][..., layout.row[own]]
        if len(layout.scales):
            values[..., layout.scales] = 1
            return self._fit_means(self._problem.map.nearest(values), members)
        x = self._positive_definite(values, members)
        return self._fit_means(x, members) if layout.means else x

    def _standardized(self, related: Array, random: np.random.Generator | None) -> Array:
        """Values (b, c) for variables of variance 1. `related` (b, t, t) gains the factors' correlations."""
        layout = self._layout
        effects = np.zeros(related.shape)
        for layers in self._layers:
            self._extract(layers, related, effects)
        rows, columns = layout.row[self._regressions], layout.column[self._regressions]
        if len(rows):
            phantom = (columns >= layout.manifest) & ~self._pattern[:, columns].any(0)
            effects[:, rows, columns] = np.where(phantom, 0.5, related[:, rows, columns]) / np.bincount(rows)[rows]
        if random is not None:
            rows, columns = (
                np.r_[side[self._loadings], side[self._regressions]] for side in (layout.row, layout.column)
            )
            moved = effects[:, rows, columns] * random.uniform(0.3, 1.2, len(rows)) + random.normal(0, 0.3, len(rows))
            effects[:, rows, columns] = np.clip(moved, -0.9, 0.9)
        residuals = 0.95 * related * self._both_exogenous
        diagonal(residuals)[...] = np.maximum(1 - (effects**2).sum(-1), 0.1)
        if random is not None:
            self._turn_negative(residuals, random)
        values = effects[:, layout.row, layout.column]
        values[:, layout.covariances] = residuals[:, layout.row[layout.covariances], layout.column[layout.covariances]]
        return values

    def _extract(self, layers: list[Index], related: Array, effects: Array) -> None:
        left = related.copy()
        for factors in layers:
            diagonal(left)[...] = 0
            loadings = _one_factor_each(left, self._pattern[:, factors])
            weights = loadings / np.maximum((loadings**2).sum(-2, keepdims=True), 1e-12)
            with_factors = left @ weights + (loadings**2).max(-1, keepdims=True) * weights
            with_factors[:, factors] = weights.mT @ with_factors
            related[:, :, factors] = with_factors = np.clip(with_factors, -0.9, 0.9)
            related[:, factors] = with_factors.mT
            loadings *= np.sqrt(loadings**2 / np.maximum((loadings**2).sum(-1, keepdims=True), 1e-12))
            if factors is not layers[-1]:
                loadings *= 0.85  # leave the narrower factors something to explain
                left -= loadings @ loadings.mT
            effects[:, :, factors] = loadings

    def _turn_negative(self, residuals: Array, random: np.random.Generator) -> None:
        """Start some weak factors beyond a variance of 0, where an improper optimum may lie."""
        scalings = self._problem.model.rescalings.scalings
        factors = [self._layout.column[rescaling.loadings[0] % len(self._layout.kind)] for rescaling in scalings]
        for factor in factors:
            if random.random() < 1 / (1 + len(factors)):
                residuals[:, factor, :] = residuals[:, :, factor] = 0
                residuals[:, factor, factor] = -0.1

    def _in_units(self, values: Array, sd: Array) -> Array:
        """Give each factor the SD (negative to reverse it) at which its fixed loadings or variance suit the data."""
        layout, fixed = self._layout, self._problem.map.fixed[0]
        for cell in layout.variances[(layout.row[layout.variances] >= layout.manifest) & (fixed[layout.variances] > 0)]:
            sd[:, layout.row[cell]] = np.sqrt(fixed[cell] / np.abs(values[:, cell]))
        anchored = self._loadings[self._anchors[self._loadings] != 0]
        for factor in sorted(set(layout.column[anchored].tolist()), key=self._levels.__getitem__):
            cells = anchored[layout.column[anchored] == factor]
            terms = (
                values[:, cells] * sd[:, layout.row[cells]] * self._anchors[cells] / (self._anchors[cells] ** 2).sum()
            )
            sd[:, factor] = np.copysign(np.maximum(np.abs(terms.sum(-1)), 0.2 * np.abs(terms).sum(-1)), terms.sum(-1))
        powers = np.full(len(layout.kind), 1.0)
        powers[layout.paths] = -1
        return values * sd[:, layout.row] * sd[:, layout.column] ** powers

    @cached_property
    def _anchors(self) -> Array:
        """(c,) the first group's values nearest to zero that obey the map: fixed values, or a constraint's average."""
        parameter_map = self._problem.map
        if parameter_map.elimination is None:
            return parameter_map.fixed[0]
        nearest = parameter_map.values(parameter_map.nearest(np.zeros(parameter_map.fixed.shape)))[0]
        return np.where(np.abs(nearest) > 1e-9, nearest, 0)

    def _positive_definite(self, values: Array, members: Index) -> Array:
        """Shrink the covariances and widen the variances of any member whose Σ is not positive definite."""
        problem, layout = self._problem, self._layout
        x = problem.map.nearest(values)
        failing = np.arange(len(x))
        for _ in range(40):
            own = members[failing]
            sigma = implied(layout, problem.values(x[failing], own), problem.loss.moments.mean[own]).sigma
            failing = failing[np.isnan(cholesky(sigma)[1]).any(-1)]
            if not len(failing):
                break
            factors = np.ones(len(layout.kind))
            factors[layout.covariances], factors[layout.variances] = 0.5, 2.0
            values[failing] *= np.where((values[failing] < 0) & (factors > 1), 0.1, factors)
            x[failing] = problem.map.nearest(values[failing])
        return x

    def _fit_means(self, x: Array, members: Index) -> Array:
        """The loss is quadratic in the intercepts and thresholds, so one step puts them where they belong."""
        problem = self._problem
        linear = np.concatenate([self._layout.intercepts, self._layout.thresholds])
        own = np.flatnonzero(np.isin(problem.map.basis % len(self._layout.kind), linear))
        if len(own):
            local = problem(x, members, False)
            information = local.information[:, own[:, None], own]
            diagonal(information)[...] *= 1 + 1e-12
            x[:, own] -= np.nan_to_num(solve(information, local.gradient[:, own]))
        return x

    @cached_property
    def _both_exogenous(self) -> Mask:
        exogenous = self._pattern.sum(1) == 0
        exogenous[self._layout.row[self._regressions]] = False
        return exogenous[:, None] & exogenous

    @cached_property
    def _layers(self) -> list[list[Index]]:
        """For each order of factors, the sets to extract in turn. A factor follows any that covers most of it."""
        factors = np.flatnonzero(self._pattern.any(0))
        overlap = self._pattern[:, factors].T @ self._pattern[:, factors]
        sizes, depth = np.diag(overlap), np.full(len(factors), -1)
        covers = (overlap > sizes[:, None] / 2) & (self._levels[factors][:, None] == self._levels[factors])
        for factor in np.argsort(-sizes, kind="stable"):
            depth[factor] = depth[covers[factor]].max() + 1
        layers: dict[int, dict[int, list[int]]] = {}
        for level, deep, factor in sorted(zip(self._levels[factors].tolist(), depth.tolist(), factors, strict=True)):
            layers.setdefault(level, {}).setdefault(deep, []).append(int(factor))
        return [[np.array(layer) for layer in by_depth.values()] for by_depth in layers.values()]


def _one_factor_each(related: Array, pattern: Array) -> Array:
    """Least-squares loadings (b, t, f) of one factor in each block of `related`, whose diagonal is 0."""
    lead = (((related**2) @ pattern + 1) * pattern).argmax(-2)
    members, factors = np.arange(len(related))[:, None], np.arange(pattern.shape[1])
    loadings = related[members, lead].mT * pattern
    loadings[members, lead, factors] = np.abs(loadings).max(-2) + 1e-3
    loadings /= np.sqrt(np.abs(loadings).max(-2, keepdims=True))
    for _ in range(3):
        squares = loadings**2
        others = squares.sum(-2, keepdims=True) - squares + 1e-9
        loadings = np.clip((loadings + (related @ loadings) * pattern / others) / 2, -0.95, 0.95)
    loadings = np.where(pattern.sum(0) == 1, 0.9, np.copysign(np.maximum(np.abs(loadings), 0.05), loadings)) * pattern
    return loadings * np.sign(loadings[members, pattern.argmax(0), factors])[:, None]

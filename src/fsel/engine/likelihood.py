"""The maximum-likelihood discrepancy F = log|Σ| + tr(Σ⁻¹ C) − log|C| − p (Jöreskog 1969), and its form with missing
values.

With missing values, C is the matrix of expected second moments given the observed values. The complete-data gradient
at that C is the exact gradient (Fisher's identity), and the Hessian loses the missing information.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fsel.algebra import fiml
from fsel.algebra.derivatives import bend, blocks, bordered_traces, pair_traces, project, square_traces, traces
from fsel.algebra.linalg import Array, Index, invert
from fsel.algebra.normal import LOG_2PI
from fsel.algebra.ram import Directions, Layout, implied, observed_moments, with_constant
from fsel.engine.loss import Loss


@dataclass(frozen=True, eq=False)
class Likelihood(Loss):
    as_if_complete: bool = False
    """Leave the missing information out of the Hessian, which is then far cheaper (Lange 1995)."""

    def at(self, layout: Layout, values: Array, members: Index) -> "LikelihoodPoint":
        return LikelihoodPoint(self, layout, values, members)

    def by_group(self, layout: Layout, values: Array) -> Array:
        return 2 * (self.moments.saturated_logl - self.moments.logl(*observed_moments(layout, values)))[0]

    @property
    def approximation(self) -> Loss | None:
        """The EM moments, as if complete rows had given them."""
        return None if self.moments.patterns is None else Likelihood(self.moments.as_complete())

    @property
    def rough(self) -> Loss | None:
        return None if self.moments.patterns is None else replace(self, as_if_complete=True)

    @cached_property
    def weights(self) -> Array:
        """(b, g) each group's share of the rows"""
        return self.moments.n / self.moments.n.sum(-1, keepdims=True)

    @cached_property
    def floor(self) -> Array:
        """(b, g) the least that log|Σ| + tr(Σ⁻¹ C) can be"""
        moments = self.moments
        return (-2 * moments.saturated_logl - moments.answered.sum(-1) * LOG_2PI) / moments.n


class LikelihoodPoint:
    def __init__(self, loss: Likelihood, layout: Layout, values: Array, members: Index) -> None:
        moments = loss.moments
        self.implied = implied(layout, values, moments.margins[0][members])
        self._precision, log_determinant = invert(self.implied.sigma)
        self._weights, self._rough = loss.weights[members], loss.as_if_complete
        self._filled: dict[tuple[int, int], tuple[fiml.Patterns, fiml.Filled]] = {}
        self._target = with_constant(moments.cov[members]) if layout.means else moments.cov[members]
        misfit = np.einsum("...ij,...ij->...", self._precision, self._target) - layout.means
        if moments.patterns is not None:
            for index, group in np.argwhere(np.isfinite(log_determinant)):
                misfit[index, group] = self._expect(moments.patterns[members[index]][group], (index, group))
        self.value = (self._weights * (log_determinant + misfit - loss.floor[members])).sum(-1)

    def _expect(self, patterns: fiml.Patterns, where: tuple[int, int]) -> float:
        try:
            filled = fiml.fill(patterns, self._precision[where])
        except np.linalg.LinAlgError:
            return np.nan
        self._filled[where] = patterns, filled
        self._target[where], misfit = fiml.expected_moments(patterns, filled, self._precision[where])
        return misfit

    @cached_property
    def _pulls(self) -> Array:
        return self._precision @ self.implied.basis

    @cached_property
    def _metric(self) -> Array:
        """The projection of Σ⁻¹."""
        return self.implied.basis.mT @ self._pulls

    @cached_property
    def _slope(self) -> Array:
        """The projection of dF/dΣ = Σ⁻¹ (Σ − C) Σ⁻¹."""
        return self._pulls.mT @ ((self.implied.sigma - self._target) @ self._pulls)

    def gradient(self, directions: Directions) -> Array:
        return self._weights[..., None] * traces(self._slope, directions)

    def curvatures(self, directions: Directions, exact: bool) -> tuple[Array, Array | None]:
        information = square_traces(blocks(self._metric, directions))
        if not exact:
            return self._weighted(information), None
        bent = 2 * (bend(self.implied) - self._metric)
        hessian = pair_traces(blocks(self._slope, directions), blocks(bent, directions))
        hessian += information
        for where, lost in () if self._rough else self._missing_information(directions, observed=True):
            hessian[where] -= lost
        return self._weighted(information), self._weighted(hessian)

    def expected_hessian(self, directions: Directions) -> Array:
        metric = blocks(self._metric, directions)
        hessian = square_traces(metric)
        for where, lost in self._missing_information(directions, observed=False):
            patterns, filled = self._filled[where]
            spread = self._pulls[where].T @ fiml.total_spread(patterns, filled) @ self._pulls[where] / patterns.n
            own = (metric[0][where], metric[1][where], metric[2][where])
            hessian[where] += lost - 2 * pair_traces(own, blocks(spread, directions))
        return self._weighted(hessian)

    def bordered_hessian(self, free: Directions, others: Directions, group: int) -> tuple[Array, Array]:
        metric, pulls, weight = self._metric[0, group], self._pulls[0, group], self._weights[0, group]
        other, lost = metric, (np.zeros(1), np.zeros(1))
        if (0, group) in self._filled:
            patterns, filled = self._filled[0, group]
            other = metric - 2 * project(pulls, fiml.total_spread(patterns, filled)) / patterns.n
            lost = fiml.bordered_loss(patterns, filled, pulls, free, others)
        cross, own = bordered_traces(metric, other, free, others)
        return weight * (cross + lost[0]), weight * (own + lost[1])

    def _missing_information(self, directions: Directions, observed: bool) -> Iterator[tuple[tuple[int, int], Array]]:
        for where, (patterns, filled) in self._filled.items():
            try:
                yield where, fiml.missing_information(patterns, filled, self._pulls[where], directions, observed)
            except np.linalg.LinAlgError:
                yield where, np.full(1, np.nan)

    def _weighted(self, curvature: Array) -> Array:
        if self._weights.shape[-1] > 1:
            curvature *= self._weights[..., None, None]
        return curvature

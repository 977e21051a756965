"""Least-squares losses: with a weight for each statistic (ULS, DWLS), a full matrix (WLS), or normal theory's (GLS).

Each group counts by n − 1, as is usual for these estimators, so that n · F is the test statistic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, cast

import numpy as np

from fsel.algebra.derivatives import bend, blocks, bordered_traces, pair_traces, project, square_traces, traces
from fsel.algebra.linalg import Array, Index, diagonal, invert
from fsel.algebra.ram import Directions, Implied, Layout, conditional, implied
from fsel.algebra.statistics import Statistics, mean_slopes
from fsel.compiler.model import CompiledModel
from fsel.diagnostics import DataError
from fsel.engine.loss import SINGLE_FIT, Loss
from fsel.stats.moments import Moments

MOST_DERIVATIVES = 200_000_000
"""Of statistics times parameters, for the losses that weight each statistic."""


def group_shares(moments: Moments) -> Array:
    """(b, g)"""
    return (moments.n - 1) / moments.n.sum(-1, keepdims=True)


class _SquaresPoint:
    """The Hessian takes the second derivatives of Σ alone. Those of means and scales only slow the last steps."""

    by_group: Array
    """(b, g) the parts of the value"""

    def __init__(self, layout: Layout, values: Array) -> None:
        self._layout, self._values, self._moments = layout, values, conditional(layout, values)

    @property
    def value(self) -> Array:
        return self.by_group.sum(-1)

    @cached_property
    def implied(self) -> Implied:
        return implied(self._layout, self._values) if len(self._layout.given) else self._moments

    @property
    def _slope(self) -> Array:
        """The projection of dF/dΣ."""
        raise NotImplementedError

    def expected_hessian(self, directions: Directions) -> Array:
        raise NotImplementedError

    def curvatures(self, directions: Directions, exact: bool) -> tuple[Array, Array | None]:
        information = self.expected_hessian(directions)
        if not exact:
            return information, None
        own = np.flatnonzero(directions.weight)
        bending = self._layout.directions(directions.cells[own])
        hessian = information.copy()
        bent = pair_traces(blocks(self._slope, bending), blocks(bend(self._moments), bending))
        hessian[..., own[:, None], own] += 2 * bent
        return information, hessian


class _Squares(Loss):
    def by_group(self, layout: Layout, values: Array) -> Array:
        return self.moments.n.sum() * cast(_SquaresPoint, self.at(layout, values, SINGLE_FIT)).by_group[0]


@dataclass(frozen=True, eq=False)
class DwlsLoss(_Squares):
    """F = Σ w (s − σ)² over the statistics."""

    statistics: Statistics
    targets: Array
    """(b, g, s)"""
    weights: Array
    """(b, g, s), the groups' shares included"""

    def at(self, layout: Layout, values: Array, members: Index) -> "DwlsPoint":
        return DwlsPoint(self, layout, values, members)

    def weigh(self, members: Index, residuals: Array) -> Array:
        """W r, for r (b, g, s)."""
        return self.weights[members] * residuals

    def whiten(self, members: Index, columns: Array, group: int | slice = slice(None)) -> Array:
        """R X with RᵀR = W, for X (b, g, s, m)."""
        return np.sqrt(self.weights[members, group])[..., None] * columns[:, group]

    def for_model(self, model: CompiledModel) -> Self:
        if (size := self.width * len(model.map.moving)) > MOST_DERIVATIVES:
            cause = f"Statistics times parameters come to {size:,}; this estimator's limit is {MOST_DERIVATIVES:,}."
            raise DataError("model-too-large", cause, "Fit fewer items at a time, or use maximum likelihood.")
        return self if self.statistics is model.statistics else replace(self, statistics=model.statistics)

    def take(self, members: Index) -> Self:
        return replace(super().take(members), targets=self.targets[members], weights=self.weights[members])

    def joined(self, others: Sequence[Self]) -> Self:
        targets, weights = (
            np.concatenate([getattr(loss, name) for loss in (self, *others)]) for name in ("targets", "weights")
        )
        return replace(super().joined(others), targets=targets, weights=weights)

    @property
    def width(self) -> int:
        return self.targets[0].size


@dataclass(frozen=True, eq=False)
class WlsLoss(DwlsLoss):
    """F = (s − σ)ᵀ W (s − σ). Here `weights` (b, g, s, s) holds roots R, with RᵀR = W."""

    def weigh(self, members: Index, residuals: Array) -> Array:
        roots = self.weights[members]
        return (roots.mT @ (roots @ residuals[..., None]))[..., 0]

    def whiten(self, members: Index, columns: Array, group: int | slice = slice(None)) -> Array:
        return self.weights[members, group] @ columns[:, group]


class DwlsPoint(_SquaresPoint):
    def __init__(self, loss: DwlsLoss, layout: Layout, values: Array, members: Index) -> None:
        super().__init__(layout, values)
        self._statistics, self._whiten = loss.statistics, partial(loss.whiten, members)
        self.residuals = loss.targets[members] - loss.statistics.implied(values, self._moments)
        self._pulls = loss.weigh(members, self.residuals)
        self.by_group = (self._pulls * self.residuals).sum(-1)
        self._known: list[tuple[Directions, Array]] = []

    def slopes(self, directions: Directions) -> Array:
        """(b, g, s, m) the derivatives of the implied statistics"""
        for known, slopes in self._known:
            if known is directions:
                return slopes
        self._known.append((directions, self._statistics.slopes(self._layout, self._values, self._moments, directions)))
        return self._known[-1][1]

    def gradient(self, directions: Directions) -> Array:
        return -2 * (self._pulls[..., None, :] @ self.slopes(directions))[..., 0, :]

    def expected_hessian(self, directions: Directions) -> Array:
        whitened = self._whiten(self.slopes(directions))
        return 2 * (whitened.mT @ whitened)

    def bordered_hessian(self, free: Directions, others: Directions, group: int) -> tuple[Array, Array]:
        of_free, of_others = (self._whiten(self.slopes(cells), group)[0] for cells in (free, others))
        return 2 * of_others.T @ of_free, 2 * (of_others**2).sum(0)

    @property
    def _slope(self) -> Array:
        rows, columns = self._statistics.second
        pulls = self._pulls * self._statistics.units(self._values)
        half = np.zeros(self._moments.sigma.shape)
        half[..., rows, columns] = -pulls[..., len(self._statistics.first[0]) :]
        if self._layout.theta:  # each scale is its item's variance to the power of −1/2
            shares, item = (
                self._pulls * self._statistics.implied(self._values, self._moments),
                self._statistics.first[0],
            )
            involved = (np.r_[item, rows][:, None] == self._layout.ordered) | (
                np.r_[item, columns][:, None] == self._layout.ordered
            )
            diagonal(half)[..., self._layout.ordered] += (
                shares @ involved * self._values[..., self._layout.scales] ** 2 / 2
            )
        return project(self._moments.basis, half + half.mT)


@dataclass(frozen=True, eq=False)
class GlsLoss(_Squares):
    """F = ½ tr[(S − Σ) S⁻¹]² + (m − μ)ᵀ S⁻¹ (m − μ) (Jöreskog and Goldberger 1972)."""

    def at(self, layout: Layout, values: Array, members: Index) -> "GlsPoint":
        return GlsPoint(self, layout, values, members)

    @cached_property
    def precision(self) -> Array:
        inverse, log_determinant = invert(self.moments.cov)
        inverse[np.isnan(log_determinant)] = np.nan
        return inverse


class GlsPoint(_SquaresPoint):
    def __init__(self, loss: GlsLoss, layout: Layout, values: Array, members: Index) -> None:
        super().__init__(layout, values)
        size, self._precision = layout.observed, loss.precision[members]
        self._shares = group_shares(loss.moments)[members][..., None, None]
        self._basis = self._moments.basis[..., :size, :]
        self._excess = self._precision @ (self._moments.sigma[..., :size, :size] - loss.moments.cov[members])
        shift = (self._basis[..., size] - loss.moments.mean[members] if layout.means else np.zeros(size))[..., None]
        self._pull = self._precision @ shift
        misfit = (self._excess * self._excess.mT).sum((-2, -1)) / 2 + (shift * self._pull).sum((-2, -1))
        self.by_group = self._shares[..., 0, 0] * misfit

    @property
    def _slope(self) -> Array:
        return self._shares * project(self._basis, self._excess @ self._precision)

    def gradient(self, directions: Directions) -> Array:
        means = (self._shares * self._pull).mT @ mean_slopes(self._layout, self._moments, directions)
        return traces(self._slope, directions) + 2 * means[..., 0, :]

    def expected_hessian(self, directions: Directions) -> Array:
        means = project(mean_slopes(self._layout, self._moments, directions), self._precision)
        return self._shares * (square_traces(blocks(project(self._basis, self._precision), directions)) + 2 * means)

    def bordered_hessian(self, free: Directions, others: Directions, group: int) -> tuple[Array, Array]:
        precision, share = self._precision[0, group], self._shares[0, group, 0, 0]
        metric = project(self._basis[0, group], precision)
        cross, own = bordered_traces(metric, metric, free, others)
        of_free, of_others = (mean_slopes(self._layout, self._moments, cells)[0, group] for cells in (free, others))
        pulls = 2 * precision @ of_others
        return share * (cross + pulls.T @ of_free), share * (own + (pulls * of_others).sum(0))

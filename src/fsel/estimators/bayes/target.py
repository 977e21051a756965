"""What is sampled: a model, one data set and a prior. The likelihood has the factors integrated out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, diagonal
from fsel.algebra.ram import all_moments
from fsel.compiler.model import CompiledModel
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.search import fit_model
from fsel.engine.starts import Starts
from fsel.estimators.bayes.assign import assign_priors
from fsel.estimators.bayes.likelihood import DrawLikelihood
from fsel.estimators.bayes.mirrors import Mirrors
from fsel.estimators.bayes.prior import Prior
from fsel.estimators.bayes.settings import PriorSettings
from fsel.estimators.bayes.space import Space
from fsel.estimators.bayes.transform import Unbounded
from fsel.estimators.bayes.units import Units, units_of
from fsel.stats.moments import Moments

_LEAST_VARIANCE, _LARGEST_VARIANCE = 0.02, 10.0
"""For a start, in units of the variable's own variance."""


@dataclass(frozen=True, eq=False)
class Target:
    space: Space
    prior: Prior
    moments: Moments
    """A batch of one."""
    rows: Sequence[Array]
    """(n, p) for each group, NaN where missing. Empty if only the moments are known."""
    units: Units
    settings: PriorSettings

    @property
    def model(self) -> CompiledModel:
        return self.space.model

    @cached_property
    def n(self) -> float:
        return float(self.moments.n.sum())

    @cached_property
    def unbounded(self) -> Unbounded:
        return Unbounded(self.space, self.prior, self.units)

    @cached_property
    def likelihood(self) -> DrawLikelihood:
        return DrawLikelihood(self.space, self.moments, self.rows)

    @cached_property
    def mirrors(self) -> Mirrors:
        return Mirrors(self.space, self.prior, self.units.spread, self._proper_start())

    @property
    def start(self) -> Array:
        """(k,) a proper point near the maximum of the likelihood."""
        return self.mirrors.reference

    def with_settings(self, settings: PriorSettings) -> "Target":
        prior = assign_priors(self.space, self.units, settings)
        return Target(self.space, prior, self.moments, self.rows, self.units, settings)

    def slope(self, u: Array, signs: Array | float = 1.0, density: bool = True) -> tuple[Array, Array, Array]:
        """At u (b, k): the log density up to a constant, its gradient, and the values (b, g, c).

        The prior is taken at the mirror image `signs`. The density ignores what `space.allows` forbids.
        If it is not wanted, the log-likelihood stands in its place.
        """
        x = self.unbounded.parameters(u)
        values = self.space.values(x)
        logl, gradient = self.logl_slope(values)
        if density:
            logl += self.prior.log_density(x * signs) + self.unbounded.log_jacobian(u)
        gradient = self.unbounded.pull(u, x, gradient + self.prior.gradient(x * signs) * signs)
        return logl, gradient + self.unbounded.jacobian_gradient(u), values

    def logl_slope(self, values: Array) -> tuple[Array, Array]:
        """The log-likelihood (b,), up to a constant, and its gradient (b, k) by the parameters."""
        point = self._loss.at(self.model.layout, values, np.zeros(len(values), dtype=np.intp))
        gradient = self.space.restrict(self.model.map.pull(point.gradient(self.model.directions))[:, None], values)
        return -self.n / 2 * point.value, -self.n / 2 * gradient[:, 0]

    def normal_root(self, u: Array) -> Array:
        """A root (k, k) of the covariance that the information and the prior would give near u (k,)."""
        x = self.unbounded.parameters(u[None])
        values = self.space.values(x)
        point = Likelihood(self.moments.as_complete()).at(self.model.layout, values, SINGLE_FIT)
        matrix = self.model.map.pull_matrix(point.expected_hessian(self.model.directions)) * self.n / 2
        matrix = self.space.restrict(self.space.restrict(matrix, values).mT, values)[0]
        matrix = matrix + np.diag(self.prior.curvature(x[0]))
        matrix = self.unbounded.pull(u[None], x, self.unbounded.pull(u[None], x, matrix).T)
        scale = np.sqrt(np.diag(matrix))
        sizes, axes = np.linalg.eigh(matrix / np.outer(scale, scale))
        return (axes / np.sqrt(np.maximum(sizes, 1e-14))) @ axes.T / scale[:, None]

    @cached_property
    def _loss(self) -> Likelihood:
        return Likelihood(self.moments)

    def _rescaled_anchor(self) -> Array:
        """The anchor, flat, with any factor that a weak marker has shrunk to nothing given a size again."""
        layout, flat = self.model.layout, self.space.anchor.ravel().copy()
        totals = np.abs(diagonal(all_moments(layout, self.space.anchor)[1])) / self.units.spread**2
        for rescaling in self.model.rescalings.scalings:
            group, cell = divmod(rescaling.markers[0], len(layout.kind))
            if 0 < (total := totals[group, layout.column[cell]]) < _LEAST_VARIANCE:
                flat[rescaling.rows] *= (_LEAST_VARIANCE / total) ** (rescaling.powers / 2)
        return flat

    def _proper_start(self) -> Array:
        space, (variances, covariances) = self.space, self.space.kinds
        x = self._rescaled_anchor()[space.rows]
        whole = self.units.spread[self.model.layout.row[space.cells[variances]]] ** 2
        x[variances] = np.clip(x[variances], _LEAST_VARIANCE * whole, _LARGEST_VARIANCE * whole)
        with np.errstate(all="ignore"):
            for _ in range(40):
                if space.proper(space.values(x[None]))[0]:
                    break
                x[covariances] *= 0.8
        return x


def make_target(
    model: CompiledModel, moments: Moments, rows: Sequence[Array], settings: PriorSettings | None = None
) -> Target:
    """`model` is suited to the data, and has means unless `rows` is empty; `moments` is a batch of one."""
    settings = settings or PriorSettings()
    solution = fit_model(model, Likelihood(moments.as_complete()))
    anchor = solution.values[0]
    if not (solution.converged[0] and (solution.admissible[0] or model.restrictions)):
        with np.errstate(all="ignore"):
            anchor = solution.problem.values(Starts(solution.problem)(SINGLE_FIT), SINGLE_FIT)[0]
    space, units = Space(model, solution.problem.fixed[0], anchor), units_of(model, moments)
    return Target(space, assign_priors(space, units, settings), moments, rows, units, settings)

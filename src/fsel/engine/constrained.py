"""Non-linear equalities and inequalities, by an augmented Lagrangian (Hestenes 1969; Rockafellar 1973)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal
from fsel.engine.loss import Local, Problem
from fsel.engine.newton import Minimum, minimize

_ROUNDS, _PATIENCE = 30, 5
_FEASIBLE = 1e-9
"""Violations are measured in units of the information, like the optimizer's steps."""


@dataclass(frozen=True, eq=False)
class Restrictions:
    """A model's r restrictions as functions of a problem's coordinates: 0 for an equality, at least 0 otherwise."""

    problem: Problem

    @cached_property
    def equality(self) -> Mask:
        return np.array([restriction.equality for restriction in self.problem.model.restrictions])

    @cached_property
    def _slopes(self) -> Array:
        return self.problem.map.slopes(self.problem.model.restriction_functions.rows)

    def __call__(self, x: Array, members: Index) -> tuple[Array, Array]:
        """The margins (b, r) and their derivatives (b, r, k)."""
        margins, slopes = self.problem.model.restriction_functions(self.problem.values(x, members))
        return margins, slopes @ self._slopes

    def curvature(self, x: Array, members: Index, multipliers: Array, scale: Array) -> Array | float:
        """The Hessian (b, k, k) of the margins summed with these multipliers. `scale` is the information's diagonal."""
        if not self._curved:
            return 0.0
        steps = 1e-7 / np.sqrt(np.where(scale > 0, scale, 1)) @ np.abs(self._slopes.T)
        by_rows = self.problem.model.restriction_functions.curvature(
            self.problem.values(x, members), multipliers, steps
        )
        total = self._slopes.T @ by_rows @ self._slopes
        return (total + total.mT) / 2

    @cached_property
    def _curved(self) -> bool:
        return max(self.problem.model.restriction_functions.degrees()) > 1


def reach(slopes: Array, scale: Array) -> Array:
    """(b, r) how far each margin moves for a unit step, given the information's diagonal (b, k)."""
    squares = (slopes**2 / np.where(scale > 0, scale, 1)[:, None, :]).sum(-1)
    return np.sqrt(np.where(squares > 0, squares, 1))


def minimize_within(problem: Problem, start: Array, members: Index, rescalings: Sequence[Index]) -> Minimum:
    """The value is infinite for a member that ends far outside the restrictions."""
    margins = Restrictions(problem)
    unit = reach(margins(start, members)[1], diagonal(problem(start, members, False).information))
    multipliers, penalties = np.zeros(unit.shape), 3 / unit**2

    def objective(x: Array, runs: Index, exact: bool) -> Local:
        local = problem(x, members[runs], exact)
        violations, slopes = margins(x, members[runs])
        binding = margins.equality | ~(multipliers[runs] <= penalties[runs] * violations)
        pull = np.where(binding, multipliers[runs] - penalties[runs] * violations, 0)
        extra = (
            -np.where(binding, violations * (multipliers[runs] + pull), multipliers[runs] ** 2 / penalties[runs]) / 2
        )
        stiffness = slopes.mT @ (slopes * (binding * penalties[runs])[..., None])
        hessian = local.hessian
        if hessian is not None:
            hessian = hessian + stiffness - margins.curvature(x, members[runs], pull, diagonal(local.information))
        gradient = local.gradient - (pull[..., None] * slopes).sum(-2)
        return Local(local.value + extra.sum(-1), gradient, local.information + stiffness, hessian, local.runaway)

    runs = np.arange(len(start))
    best = found = minimize(objective, start, runs, rescalings)
    violation = np.full(len(start), np.inf)
    for number in range(_ROUNDS):
        violations = margins(found.x, members[runs])[0]
        shortfall = np.where(margins.equality, violations, np.minimum(violations, multipliers[runs] / penalties[runs]))
        multipliers[runs] -= penalties[runs] * shortfall
        penalties[runs] = np.minimum(penalties[runs] * 10, 1e5 / unit[runs] ** 2)
        before, violation[runs] = violation[runs], (np.abs(shortfall) / unit[runs]).max(-1)
        stuck = (number > _PATIENCE) & (violation[runs] > 0.95 * before)
        runs = runs[(violation[runs] > _FEASIBLE) & ~stuck & np.isfinite(found.value)]
        if not len(runs):
            break
        found = minimize(objective, best.x[runs], runs, rescalings, scoring_steps=0)
        best.iterations[runs] += found.iterations
        best.x[runs], best.converged[runs] = found.x, found.converged
    best.converged[~(violation <= _FEASIBLE)] = False
    final = problem(best.x, members, False)
    return best._replace(
        value=final.value + np.where(violation > 1e-3, np.inf, 0), curvature=diagonal(final.information)
    )


def binding(problem: Problem, x: Array, members: Index, scale: Array) -> tuple[Mask, Array]:
    """Which restrictions (b, r) hold with equality at x, and their derivatives (b, r, k) in units of `reach`."""
    margins = Restrictions(problem)
    violations, slopes = margins(x, members)
    unit = reach(slopes, scale)
    active = margins.equality | (violations < 1e-6 * unit)
    return active, np.where(active[..., None], slopes / unit[..., None], 0)

"""The one engine: fit a compiled model to a batch of data sets. A single fit is a batch of one."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.compiler.model import CompiledModel
from fsel.engine.admissibility import admissible
from fsel.engine.anchors import anchored_start
from fsel.engine.constrained import minimize_within
from fsel.engine.loss import Loss, Problem
from fsel.engine.newton import Minimum, minimize
from fsel.engine.restarts import LEAPS, leap
from fsel.engine.solution import Solution
from fsel.engine.starts import Starts

_ENTRIES_AT_ONCE = 2_000_000
"""Bounds the members in hand, by the numbers in their k × k matrices."""
_RESTARTS = (5, 13)
"""How many starts a doubtful member gets, and how many, in a thorough search, one that has still not converged."""
_LAPS = 4
_ROUGH_STEPS, _LARGE = 12, 80
_WEAK = 12.0
_POOR_RMSEA = 0.15

_Method = Callable[[Array, Index], Minimum]


def fit_model(model: CompiledModel, loss: Loss, start: Array | None = None, thorough: bool = True) -> Solution:
    """Minimize a loss for each of its data sets, from `start`, values (g, c) or (b, g, c), if given.

    A member that fails is tried again from other starts. If `thorough`, so is one whose optimum is
    inadmissible or rests on a weak factor, and the lowest converged optimum is kept.
    Exploratory blocks are left in any rotation, which is enough for their fit but not for their estimates.
    """
    loss = loss.for_model(model)
    if model.axes:
        anchored, start = anchored_start(model, loss, start)
        return replace(fit_model(anchored, loss, start, thorough), model=model)
    if start is None and (approximation := loss.approximation) is not None:
        start, thorough = fit_model(model, approximation, None, thorough).values, False
    search = _Search(Problem(model, loss, model.search_map), thorough)
    members = np.arange(len(loss.moments))
    given = None if start is None else np.broadcast_to(search.problem.map.coordinates(start), search.shape)
    parts = np.array_split(members, -(-len(members) // search.capacity))
    with np.errstate(all="ignore"):
        found = _joined([search.run(part, None if given is None else given[part]) for part in parts])
        values = model.rescalings.orient(model.rescalings.restore(search.problem.values(found.x, members)))
    converged = found.converged & np.isfinite(values).all((-2, -1))
    return Solution(model, loss, values, np.maximum(found.value, 0), converged, found.iterations)


class _Search:
    def __init__(self, problem: Problem, thorough: bool) -> None:
        self.problem, self._thorough = problem, thorough
        self.shape = len(problem.loss.moments), problem.map.size
        self.capacity = max(1, _ENTRIES_AT_ONCE // (1 + problem.map.size**2))
        self._rescalings = [self._coordinates(rescaling.loadings) for rescaling in problem.model.rescalings.scalings]

    @cached_property
    def _starts(self) -> Starts:
        return Starts(self.problem)

    def run(self, members: Index, given: Array | None) -> Minimum:
        start = self._with_user_values(self._starts(members), members) if given is None else given
        best = self._descend(start, members, scoring_steps=2 if given is None else 1)
        possible = np.isfinite(self.problem.loss.moments.saturated_logl[members]).all(-1) | np.isfinite(best.value)
        again = ~best.converged | (self._thorough and self._doubtful(best, members))
        for attempts in (range(int(given is None), _RESTARTS[0]), range(*_RESTARTS))[: 1 + self._thorough]:
            if len(runs := np.flatnonzero(again & possible)):
                starts = [self._starts(members[runs], attempt) for attempt in attempts]
                self._improve(best, runs, members[runs], starts, self._descend)
            again = ~best.converged
        return best

    def _descend(self, start: Array, members: Index, scoring_steps: int = 2) -> Minimum:
        """Minimize; whatever has not converged by then goes on, and also tries leaps along a ridge."""
        best = self._minimize(start, members, scoring_steps)
        for _ in range(_LAPS):
            runs = np.flatnonzero(~best.converged & np.isfinite(best.value))
            if not len(runs):
                break
            values = self.problem.values(best.x[runs], members[runs])
            leaps = (leap(self.problem.model.table, values, factor) for factor in LEAPS if self._rescalings)
            starts = [best.x[runs], *map(self.problem.map.nearest, leaps)]
            self._improve(best, runs, members[runs], starts, self._minimize)
        return best

    def _minimize(self, start: Array, members: Index, scoring_steps: int = 2) -> Minimum:
        if self.problem.model.restrictions:
            return minimize_within(self.problem, start, members, self._rescalings)
        if self._rough is None:
            return minimize(self.problem, start, members, self._rescalings, scoring_steps)
        best = minimize(self._rough, start, members, self._rescalings, scoring_steps, _ROUGH_STEPS, rough=True)
        if len(runs := np.flatnonzero(~best.converged & np.isfinite(best.value))):
            for kept, new in zip(
                best, minimize(self.problem, best.x[runs], members[runs], self._rescalings, 0), strict=True
            ):
                kept[runs] = new
        return best

    @cached_property
    def _rough(self) -> Problem | None:
        """In a large model, many steps with a rough Hessian cost less than one with the exact one."""
        loss = self.problem.loss.rough
        return replace(self.problem, loss=loss) if loss and len(self.problem.map.moving) >= _LARGE else None

    def _improve(self, best: Minimum, runs: Index, members: Index, starts: list[Array], method: _Method) -> None:
        """Try each set of starts for these runs. A converged optimum beats any other; else the lower wins."""
        together = max(1, self.capacity // len(runs))
        for first in range(0, len(starts), together):
            part = starts[first : first + together]
            found = method(np.concatenate(part), np.tile(members, len(part)))
            for tried in np.arange(len(found.x)).reshape(len(part), -1):
                lower = ~(found.value[tried] >= best.value[runs] - 1e-9) & np.isfinite(found.value[tried])
                better = np.where(found.converged[tried] == best.converged[runs], lower, found.converged[tried])
                for kept, new in zip(best, found, strict=True):
                    kept[runs[better]] = new[tried[better]]

    def _doubtful(self, best: Minimum, members: Index) -> Mask:
        """Optima that may have a better rival: inadmissible ones, very poor ones, and those of weak factors."""
        model = self.problem.model
        doubtful = ~admissible(model.layout, self.problem.values(best.x, members))
        n = self.problem.loss.moments.n[members].sum(-1)
        evidence = best.x**2 * best.curvature * n[:, None] / 2  # each coordinate's z², were the others known
        for own in self._factor_loadings if (evidence < _WEAK).any() else ():
            doubtful |= np.sort(evidence[:, own])[:, -min(3, len(own))] < _WEAK
        poor = best.value > _POOR_RMSEA**2 * max(1, model.df) / model.table.groups
        return (doubtful | poor) & (best.value > 1e-12)

    @cached_property
    def _factor_loadings(self) -> list[Index]:
        rescalings = self.problem.model.rescalings
        return self._rescalings + [
            own for rescaling in rescalings.reflections if len(own := self._coordinates(rescaling.loadings))
        ]

    def _coordinates(self, rows: Index) -> Index:
        chosen = np.zeros(self.problem.map.fixed.size, dtype=bool)
        chosen[rows] = True
        return np.flatnonzero(chosen[self.problem.map.basis])

    def _with_user_values(self, x: Array, members: Index) -> Array:
        """start() speaks of the model as written, so the default start is first put into those units."""
        model = self.problem.model
        given = {row: p.start for row, p in enumerate(model.table.parameters) if p.start is not None and p.free}
        if not given:
            return x
        values = model.rescalings.restore(self.problem.values(x, members))
        values.reshape(len(x), -1)[:, list(given)] = list(given.values())
        return self.problem.map.nearest(values)


def _joined(parts: list[Minimum]) -> Minimum:
    return parts[0] if len(parts) == 1 else Minimum._make(map(np.concatenate, zip(*parts, strict=True)))

"""Fit and cross-validate structures, each from the solutions of a neighbour."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, diagonal, invert
from fsel.algebra.ram import all_moments
from fsel.analyses.refine.polish import polish
from fsel.analyses.refine.structure import Signs, Structure
from fsel.compiler.identification import null_space_of
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.options import ModelOptions
from fsel.compiler.table import key_of
from fsel.data.folds import Folds
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.inference.lcv import HeldOut, Score, Validation, cross_validate_model, implied_moments
from fsel.inference.standardize import Standardized

_SAME = 1e-8
"""Scores closer than this share differ only by the optimizer's tolerance."""


def compile_structure(structure: Structure, means: bool, unit: Signs | None = None) -> CompiledModel:
    return compile_model(structure.statements(unit), ModelOptions(std_lv=unit is None, meanstructure=means))


@dataclass(frozen=True, eq=False)
class Trial:
    """A structure fitted to all the rows. The folds are fitted when their score is first read."""

    structure: Structure
    folds: Folds
    solution: Solution
    drift: Array | None = None
    """(k, 1, c) how a neighbour's estimates in each fold differ from its estimates for all the rows."""

    @property
    def model(self) -> CompiledModel:
        return self.solution.model

    @cached_property
    def validation(self) -> Validation:
        start = self._fold_starts()
        if self.model.table.means or self.folds.complete:
            return cross_validate_model(self.model, self.folds, start)
        training = self.folds.training.as_complete()
        fits = fit_model(self.model, Likelihood(training), start, thorough=False)
        return Validation(Score(self.folds, *implied_moments(self.model, fits.values, training)), fits)

    @property
    def score(self) -> HeldOut:
        return self.validation.score

    @cached_property
    def lcv(self) -> float:
        """NaN unless every fit converged."""
        return self.score.lcv if self.solution.converged[0] and not self.validation.failed else np.nan

    def as_proper_as(self, other: "Trial") -> bool:
        """A step never leads from an admissible solution to a negative variance or a correlation beyond 1."""
        return bool(self.solution.admissible[0] >= other.solution.admissible[0])

    def beats(self, other: "Trial") -> bool:
        """Any score beats none."""
        return self.as_proper_as(other) and self.lcv > np.nan_to_num(other.lcv) * (1 + _SAME)

    def standardized(self, lhs: str, op: str, rhs: str) -> float:
        return float(self._standardized[self.model.table.cell_of[key_of(lhs, op, rhs)]])

    def covariances_within(self, scale: str) -> Array:
        """The sample's, among a scale's items."""
        places = [self.structure.items.index(item) for item in self.structure.items_of(scale)]
        return self.solution.moments.cov[0, 0][np.ix_(places, places)]

    def neighbour(self, structure: Structure) -> "Trial | None":
        """Another structure with estimated loadings, started from this one. None if it is not identified."""
        model = compile_structure(structure, self.model.table.means)
        if null_space_of(model, exact=False).dimension:
            return None
        solution = fit_model(
            model, Likelihood(self.solution.moments), self._start_for(model, structure), thorough=False
        )
        return Trial(structure, self.folds, self.turned_alike(solution), self._carried(model, self._drift))

    def turned_alike(self, solution: Solution) -> Solution:
        """A solution of this model or a neighbour, with each factor pointing the way that it does here."""
        reference = self._carried(solution.model, self.solution.values)
        return replace(solution, values=solution.model.rescalings.aligned(solution.values, reference))

    @cached_property
    def _standardized(self) -> Array:
        return Standardized(self.model.layout, self.solution.values[0, 0]).values

    @cached_property
    def _drift(self) -> Array:
        fits, whole = self.validation.solution, self.solution.values
        usable = (fits.converged & fits.admissible)[:, None, None]
        return np.where(usable, self.turned_alike(fits).values - whole, 0)

    @cached_property
    def _lone_loadings(self) -> Array:
        """(p, q) the loading that each item would have on each factor alone, by one EM step (Rubin and Thayer 1982)."""
        size, sample = len(self.structure.items), self.solution.moments.cov[0, 0]
        cov = all_moments(self.model.layout, self.solution.values[0, 0])[1]
        with_factors = cov[:size, -len(self.structure.scales) :]
        return sample @ invert(cov[:size, :size])[0] @ with_factors

    def _fold_starts(self) -> Array:
        if self.drift is None:
            return self.solution.values
        start = self.solution.values + self.drift
        if self.structure.simple and not self.model.table.means and np.isfinite(start).all():
            return polish(self.model, start, self.folds.training.cov[:, 0])
        return start

    def _carried(self, model: CompiledModel, values: Array) -> Array:
        """Values (b, 1, c) in the cells of another model, with 0 in those that are new."""
        own = self.model.table.cell_of
        cells = np.array([own.get(key, -1) for key in model.table.cell_of])
        return np.where(cells >= 0, values[..., cells], 0)

    def _start_for(self, model: CompiledModel, structure: Structure) -> Array | None:
        start, cell_of = self._carried(model, self.solution.values), model.table.cell_of
        variances = diagonal(self.solution.moments.cov[0, 0])
        for _, item in self.structure.members ^ structure.members:
            row, scales = structure.items.index(item), structure.scales_of(item)
            loadings = [self._lone_loadings[row, structure.scales.index(scale)] / len(scales) for scale in scales]
            start[..., [cell_of[scale, "=~", item] for scale in scales]] = loadings
            start[..., cell_of[item, "~~", item]] = max(variances[row] - np.dot(loadings, loadings), variances[row] / 4)
        return start if self.solution.converged[0] else None


def first_trial(structure: Structure, folds: Folds, unit: Signs | None = None, quick: bool = False) -> Trial:
    """`quick` fits rows with missing values through their EM moments, not by full information.

    The scoring is the same.
    """
    means = not folds.complete and not quick
    moments = folds.sample.moments if means else folds.sample.moments.as_complete()
    return Trial(structure, folds, fit_model(compile_structure(structure, means, unit), Likelihood(moments)))

"""Cross-validation for ordered items, by the pairwise likelihood of the held-out answers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.compiler.model import CompiledModel
from fsel.data.categories import category_numbers
from fsel.data.folds import Folds
from fsel.diagnostics import Progress
from fsel.engine.embedding import fit_to
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.search import Solution
from fsel.estimators.least_squares import implied_responses
from fsel.estimators.registry import joined, summarize
from fsel.inference.lcv import percent_gain
from fsel.stats.polychoric import pairwise_logl


class PairwiseScore(NamedTuple):
    rows: Array
    """(n,) each person's held-out log-likelihood, summed over pairs of items"""
    answers: Array
    """(n,) twice the number of those pairs"""

    @property
    def lcv(self) -> float:
        return float(np.exp(self.rows.sum() / self.answers.sum()))

    @property
    def se(self) -> float:
        return percent_gain(self.rows, self.answers)[1] / 100

    def percent_above(self, other: "PairwiseScore") -> tuple[float, float]:
        return percent_gain(self.rows - other.rows, self.answers)


class PairwiseValidation(NamedTuple):
    score: PairwiseScore
    solution: Solution
    """A batch with a member for each fold."""

    @property
    def failed(self) -> int:
        return int((~self.solution.converged).sum())


def all_ordered(model: CompiledModel) -> bool:
    return len(model.table.thresholds) == len(model.observed)


def cross_validate_ordered(
    solutions: Mapping[str, Solution], folds: Folds, estimator: str, progress: Progress | None = None
) -> dict[str, PairwiseValidation]:
    """The models are on one footing, so each fold's thresholds and correlations serve them all."""
    if not solutions:
        return {}
    sample, model, losses = folds.sample, next(iter(solutions.values())).model, []
    numbers = [category_numbers(rows, sample.names, sample.categories) for rows in sample.rows]
    for fold in range(len(folds)):
        kept = (_training(own, members, fold) for own, members in zip(numbers, folds.membership, strict=True))
        rows = tuple(own[keep] for own, keep in zip(sample.rows, kept, strict=True))
        losses.append(summarize(model, replace(sample, rows=rows), estimator).loss)
        if progress:
            progress("Cross-validating", fold + 1, len(folds))
    training, found = joined(losses), {}
    assert isinstance(training, DwlsLoss)
    for name, solution in solutions.items():
        refitted = fit_to(solution.model, training, solution.values, thorough=False)
        rows_logl = np.concatenate([_held_out(refitted, own, folds, group) for group, own in enumerate(numbers)])
        found[name] = PairwiseValidation(PairwiseScore(rows_logl, folds.answers * (folds.answers - 1)), refitted)
    return found


def _training(numbers: Array, membership: Index, fold: int) -> Mask:
    """The rows outside a fold. Where it holds everyone who chose some category, one of them is lent back."""
    kept: Mask = membership != fold
    for item in numbers.T:
        for category in np.setdiff1d(item[~kept & ~np.isnan(item)], item[kept]):
            kept[np.argmax(item == category)] = True
    return kept


def _held_out(solution: Solution, numbers: Array, folds: Folds, group: int) -> Array:
    logl = np.empty(len(numbers))
    for fold, own in enumerate(folds.members[group]):
        implied = implied_responses(replace(solution, values=solution.values[fold : fold + 1]), group)
        with np.errstate(all="ignore"):
            logl[own] = pairwise_logl(numbers[own], *implied)
    return logl

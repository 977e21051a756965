"""Cross-validation for ordered items, by the pairwise likelihood of the held-out answers."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, correlations
from fsel.algebra.ram import conditional
from fsel.data.categories import category_numbers
from fsel.data.folds import Folds
from fsel.diagnostics import Progress
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimator
from fsel.inference.lcv import HeldOut, Validation, by_person
from fsel.stats.polychoric import pairwise_logl


def cross_validate_ordered(
    solutions: Mapping[str, Solution], folds: Folds, estimator: Estimator, progress: Progress | None
) -> dict[str, Validation]:
    """The models are on one footing, so each fold's thresholds and correlations serve them all."""
    sample, model, losses = folds.sample, next(iter(solutions.values())).model, []
    numbers = [category_numbers(rows, sample.names, sample.categories) for rows in sample.rows]
    for fold in range(len(folds)):
        held = [~_training(rows, members, fold) for rows, members in zip(numbers, folds.membership, strict=True)]
        losses.append(estimator.summarize(model, sample.without(held, "held out")).loss)
        if progress:
            progress("Cross-validating", fold + 1, len(folds))
    training, found = losses[0].joined(losses[1:]), {}
    for name, solution in solutions.items():
        refitted = fit_model(solution.model, training, solution.values, thorough=False)
        rows = by_person(folds, numbers, partial(_pairwise_logl, refitted))
        found[name] = Validation(HeldOut(rows, folds.answers * (folds.answers - 1)), refitted)
    return found


def _pairwise_logl(solution: Solution, numbers: Array, fold: int, group: int) -> Array:
    layout, statistics, values = solution.model.layout, solution.model.statistics, solution.values[fold, group]
    with np.errstate(all="ignore"):
        moments, (item, _, cell) = conditional(layout, values), statistics.first
        first = statistics.implied(values, moments)[: len(item)]
        thresholds = [first[(item == each) & (cell >= 0)] for each in statistics.items]
        return pairwise_logl(
            numbers, thresholds, correlations(moments.sigma[np.ix_(statistics.items, statistics.items)])
        )


def _training(numbers: Array, membership: Index, fold: int) -> Mask:
    """The rows outside a fold. Where it holds everyone who chose some category, one of them is lent back."""
    kept: Mask = membership != fold
    for item in numbers.T:
        for category in np.setdiff1d(item[~kept & ~np.isnan(item)], item[kept]):
            kept[np.argmax(item == category)] = True
    return kept

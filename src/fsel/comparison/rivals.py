"""Fit rival models to the same data, so that none fits worse than one that it contains."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fsel.algebra.linalg import Array
from fsel.comparison.nesting import Relation, relations
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import Progress
from fsel.engine.embedding import no_worse
from fsel.engine.loss import Loss
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimation, Estimator

_SAME_FIT = 1e-7


class FittedRivals(NamedTuple):
    estimations: dict[str, Estimation]
    solutions: dict[str, Solution]
    """What relations and bootstraps rest on, which for some estimators are the ML fits."""
    relations: Sequence[Relation]


def fit_rivals(
    models: Mapping[str, CompiledModel],
    loss: Loss,
    known: Sequence[Relation] | None = None,
    starts: Mapping[str, Array | None] | None = None,
    thorough: bool = True,
    progress: Progress | None = None,
) -> tuple[dict[str, Solution], Sequence[Relation]]:
    """Each model's solutions for a batch, and each pair's relation. For a single sample those need not be `known`.

    A search that is not `thorough` mends only regular pairs: at a boundary the general model is slow to refit.
    """
    solutions: dict[str, Solution] = {}
    for name, model in models.items():
        solutions[name] = fit_model(model, loss, starts[name] if starts else None, thorough)
        if progress:
            progress("Fitting the models", len(solutions), len(models))
    found = relations(models, solutions) if known is None else known
    for restricted, general, kind, *_ in sorted(found, key=lambda relation: -models[relation.general].df):
        if kind == "nested" or (thorough and kind != "non-nested"):
            solutions[general] = no_worse(solutions[general], solutions[restricted])
        if thorough and kind == "equivalent":
            solutions[restricted] = no_worse(solutions[restricted], solutions[general])
    return solutions, [_as_fitted(relation, solutions) for relation in found] if known is None else known


def estimate_rivals(
    models: Mapping[str, CompiledModel], sample: Dataset, estimator: Estimator, progress: Progress | None = None
) -> FittedRivals:
    """For models on one footing. The sample is summarized once."""
    summary = estimator.summarize(next(iter(models.values())), sample)
    loss = estimator.loss_for_relations(sample, summary)
    solutions, found = fit_rivals(models, loss, progress=progress)
    proper = solutions if loss is summary.loss else fit_rivals(models, summary.loss, found)[0]
    return FittedRivals(
        {name: estimator.infer(each, sample, summary) for name, each in proper.items()}, solutions, found
    )


def start_from(limit: Solution) -> Array | None:
    """A model's solution in a population, as the start for samples from it."""
    return limit.values[0] if limit.converged[0] and limit.admissible[0] else None


def _as_fitted(relation: Relation, solutions: Mapping[str, Solution]) -> Relation:
    """Containment is found at typical values. It can fail where a model cannot take the signs that the data have."""
    first, second = solutions[relation.restricted], solutions[relation.general]
    gain = float(first.discrepancy[0] - second.discrepancy[0])
    if not (first.converged[0] and second.converged[0]) or abs(gain) < _SAME_FIT:
        return relation
    if relation.kind == "equivalent":
        worse, better = relation[:2] if gain > 0 else relation[1::-1]
        return Relation(
            worse, better, "boundary", (), "the models are equivalent only within bounds that these data pass"
        )
    return Relation(*relation[:2], "non-nested") if gain < 0 else relation

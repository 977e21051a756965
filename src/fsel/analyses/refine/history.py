"""A whole refinement: variants, realignment, removal and additions, and a test on rows that were kept back."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.analyses.refine import search
from fsel.analyses.refine.additions import Nominee, add_parameters, halve
from fsel.analyses.refine.key import keyed_loadings, signs_of
from fsel.analyses.refine.search import Move, Step
from fsel.analyses.refine.structure import Pair, read_structure, written_signs
from fsel.analyses.refine.trials import Trial, compile_structure, first_trial
from fsel.analyses.refine.variants import Variant, variant_of, variants
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.folds import Folds
from fsel.diagnostics import DataError, Diagnostic, Progress
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.inference.lcv import held_out_logl, implied_moments


@dataclass(frozen=True, eq=False)
class History:
    variants: list[Variant]
    """Of the allocation that was given."""
    path: list[Step]
    """From the model as written to the final one."""
    moves: list[Move]
    """The last pass of realignment."""
    worth: dict[str, float]
    """After realignment."""
    nominees: list[Nominee]
    loadings: dict[Pair, float]
    """Standardized, in the final model, with each scale pointing the way of its key."""
    miskeyed: list[Pair]
    """Members whose fixed loading has the opposite sign to their estimate."""
    summated: Trial
    """The final allocation with unit loadings and nothing added."""
    notes: list[Diagnostic]

    @property
    def final(self) -> Trial:
        return self.path[-1].trial

    @cached_property
    def short_form(self) -> Solution:
        """The final model as it is written out and reported: without the items that were removed."""
        final = self.final
        return (
            final.turned_alike(_fit_short_form(final, final.folds.sample))
            if final.structure.unplaced
            else final.solution
        )


class Confirmation(NamedTuple):
    """Each model of the path, on rows that the search never saw."""

    rows: list[Array]
    """(n,) log-likelihoods at the estimates from the other rows."""
    answers: Array
    refits: list[Solution]
    """The first and the last model, estimated anew. Empty if the rows are too few."""


def refine(
    model: CompiledModel, folds: Folds, tolerance: float, additions: int, progress: Progress | None = None
) -> History:
    """`model` is suited to the folds' sample, and `tolerance` is in percent."""
    structure, written = read_structure(model), written_signs(model.table)
    path = [Step("start", first_trial(structure, folds))]
    signs = signs_of(keyed_loadings(path[0].trial, written))
    table = variants(structure, folds, signs, progress)
    if model.npar < path[0].trial.model.npar:
        given = Trial(structure, folds, fit_model(model, Likelihood(folds.sample.moments)))
        path = [Step("start", given), Step("free", path[0].trial)]
    if len(path) > 1 or 1 < len(structure.uncorrelated) < len(structure.scale_pairs):
        table.insert(0, variant_of(path[0].trial, "as written", "as written"))
    steps, moves = search.realign(path[-1].trial, progress)
    path += steps
    worth = search.item_worth(path[-1].trial, structure.items, progress)
    path += search.remove(path[-1].trial, worth, tolerance)
    allocation = path[-1].trial.structure
    steps, nominees, notes = _additions(path[-1].trial, additions, progress)
    path += steps
    loadings = keyed_loadings(path[-1].trial, written)
    miskeyed = [pair for pair, sign in signs_of(loadings).items() if written.get(pair, sign) != sign]
    summated = first_trial(allocation, folds, signs_of(loadings))
    return History(table, path, moves, worth, nominees, loadings, miskeyed, summated, notes)


def confirm(history: History, sample: Dataset) -> Confirmation:
    (rows,) = sample.rows
    trials = [step.trial for step in history.path]
    implied = (implied_moments(t.model, t.solution.values, t.solution.moments) for t in trials)
    logl = [held_out_logl(rows, mean[0, 0], cov[0, 0], history.final.folds.t_df) for mean, cov in implied]
    try:
        given = trials[0].model.with_options(meanstructure=sample.moments.patterns is not None)
        refits = [fit_model(given, Likelihood(sample.moments)), _fit_short_form(trials[-1], sample)]
    except DataError:
        refits = []
    return Confirmation(logl, np.isfinite(rows).sum(1).astype(float), refits)


def _fit_short_form(trial: Trial, sample: Dataset) -> Solution:
    structure = trial.structure.short_form()
    moments = sample.narrowed(structure.items).moments
    return fit_model(compile_structure(structure, moments.patterns is not None), Likelihood(moments))


def _additions(
    current: Trial, most: int, progress: Progress | None
) -> tuple[list[Step], list[Nominee], list[Diagnostic]]:
    if not most or np.isnan(current.lcv):
        return [], [], []
    halves = halve(current.folds)
    try:
        halves.training  # noqa: B018  (refuses halves that cannot be fitted)
    except DataError:
        cause = "Residual covariances and cross-loadings were not searched: half of the rows cannot support a fit."
        return [], [], [Diagnostic("no-additions", cause, "Each half needs more rows than there are items.")]
    return *add_parameters(current, halves, most, progress), []

"""Realignment and removal of items, one at a time (Knafl and Grey 2007, sections 5.6 and 5.7)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fsel.algebra.linalg import correlations, lower_triangle
from fsel.analyses.refine.trials import Trial, first_trial
from fsel.compiler.identification import null_space_of
from fsel.compiler.table import Key
from fsel.data.folds import Folds
from fsel.diagnostics import Progress

Thing = TypeVar("Thing")

_ALWAYS_SCORED = 2
_HOPELESS = 40.0
"""A move that adds more than this to the deviance of all the rows is cross-validated only among an item's best two."""
_NEGLIGIBLE_CORRELATION = 0.25
_CHANCE = 3.0
"""A useless item gains about z² / 2 − 1 in held-out log-likelihood, and so more than this once in 200 times."""


class Step(NamedTuple):
    action: str
    """start, free (the fixed loadings), drop (a scale), move, remove or add"""
    trial: Trial
    item: str | None = None
    source: str | None = None
    target: str | None = None
    parameter: Key | None = None


class Move(NamedTuple):
    item: str
    source: str
    target: str
    gain: float
    """In percent of the current score."""


def tracked(things: Sequence[Thing], task: str, progress: Progress | None) -> Iterator[Thing]:
    for done, thing in enumerate(things, 1):
        yield thing
        if progress:
            progress(task, done, len(things))


def realignment_pass(current: Trial, task: str = "Realigning", progress: Progress | None = None) -> list[Move]:
    """Score the moves of each item to each other scale, best first."""
    if not current.folds.complete:
        current = first_trial(current.structure, current.folds, quick=True)
    structure = current.structure
    movable = [(s, item) for s in structure.scales if structure.can_spare(s) for item in structure.items_of(s)]
    moves = [move for source, item in tracked(movable, task, progress) for move in _moves(current, item, source)]
    return sorted((move for move in moves if np.isfinite(move.gain)), key=lambda move: -move.gain)


def realign(current: Trial, progress: Progress | None = None) -> tuple[list[Step], list[Move]]:
    """The moves made, and the last pass, in which none improved the score.

    The moves that a pass finds promising are tried in turn, each against the model as it then stands.
    """
    steps: list[Step] = []
    passes = 0
    while True:
        while dropped := _drop_hollow_scale(current):
            steps.append(dropped)
            current = dropped.trial
        before, passes = len(steps), passes + 1
        moves = realignment_pass(current, f"Realigning, pass {passes}", progress)
        for item, source, target, gain in moves:
            structure = current.structure
            placed = structure.scales_of(item)
            if gain > 0 and source in placed and target not in placed and structure.can_spare(source):
                trial = current.neighbour(structure.moved(item, source, target))
                if trial and trial.beats(current) and _credible(trial, current):
                    steps.append(Step("move", trial, item, source, target))
                    current = trial
        if len(steps) == before:
            return steps, moves


def _credible(trial: Trial, current: Trial) -> bool:
    """Whether a gain is more than chance gives a useless change, and more than its standard error."""
    if np.isnan(current.lcv):
        return True
    gains = trial.score.rows - current.score.rows
    return bool(gains.sum() > max(_CHANCE, gains.std() * np.sqrt(len(gains))))


def item_worth(current: Trial, items: Sequence[str], progress: Progress | None = None) -> dict[str, float]:
    """The percentage of the score lost when an item's loadings are zero. An item that cannot be spared is left out."""
    if np.isnan(current.lcv):
        return {}
    trials = ((item, _without(current, item)) for item in tracked(items, "Weighing items", progress))
    worth = {item: 100 * (1 - trial.lcv / current.lcv) for item, trial in trials if trial}
    return {item: loss for item, loss in worth.items() if np.isfinite(loss)}


def default_tolerance(folds: Folds) -> float:
    """In percent: a loss that chance could explain, and no more than the worth of an item that correlates .25."""
    negligible = -folds.sample.n * np.log1p(-(_NEGLIGIBLE_CORRELATION**2)) / 2
    return float(f"{100 * min(_CHANCE, negligible) / folds.answers.sum():.2g}")


def remove(current: Trial, worth: dict[str, float], tolerance: float) -> list[Step]:
    """Keep taking out the least valuable item, while the score stays within `tolerance` percent of its peak."""
    steps: list[Step] = []
    peak, worth = current.lcv, dict(worth)
    while worth:
        item = min(worth, key=worth.__getitem__)
        trial = _without(current, item)
        if trial is None or not trial.as_proper_as(current) or np.isnan(trial.lcv):
            del worth[item]
            continue
        if trial.lcv < peak * (1 - tolerance / 100):
            break
        steps.append(Step("remove", trial, item, current.structure.scales_of(item)[0]))
        current, peak = trial, max(peak, trial.lcv)
        worth = item_worth(current, [other for other in worth if other != item])
    return steps


def _drop_hollow_scale(current: Trial) -> Step | None:
    """A factor of unrelated items is not identified. Left in, it fails to converge or feeds on other scales' items."""
    structure = current.structure
    cohesion = {scale: _cohesion(current, scale) for scale in structure.scales}
    weakest = min(cohesion, key=cohesion.__getitem__)
    if len(cohesion) == 1 or cohesion[weakest] > _NEGLIGIBLE_CORRELATION:
        return None
    trial = first_trial(structure.dropping(weakest), current.folds)
    worse = not trial.score.lcv > np.nan_to_num(current.score.lcv)
    return None if worse or null_space_of(trial.model, exact=False).dimension else Step("drop", trial, source=weakest)


def _cohesion(current: Trial, scale: str) -> float:
    """The mean absolute correlation among a scale's items."""
    cov = current.covariances_within(scale)
    return float(np.abs(correlations(cov)[lower_triangle(len(cov), -1)]).mean())


def _without(current: Trial, item: str) -> Trial | None:
    structure = current.structure
    scales = structure.scales_of(item)
    return current.neighbour(structure.without(item)) if scales and all(map(structure.can_spare, scales)) else None


def _moves(current: Trial, item: str, source: str) -> Iterator[Move]:
    structure = current.structure
    targets = (scale for scale in structure.scales if (scale, item) not in structure.members)
    trials = ((target, current.neighbour(structure.moved(item, source, target))) for target in targets)
    fitted = [(_deviance(trial), target, trial) for target, trial in trials if trial and trial.solution.converged[0]]
    sound = np.isfinite(current.lcv)  # if not, only a move that fits better can mend it, and failing fits are slow
    for rank, (deviance, target, trial) in enumerate(sorted(fitted, key=lambda entry: entry[0])):
        promising = deviance < _deviance(current) + _HOPELESS * sound or (sound and rank < _ALWAYS_SCORED)
        if promising and trial.as_proper_as(current):
            yield Move(item, source, target, 100 * (trial.lcv / current.score.lcv - 1))


def _deviance(trial: Trial) -> float:
    return float(trial.solution.discrepancy[0]) * trial.folds.sample.n

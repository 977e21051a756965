"""Cross-loadings and residual covariances, accepted only if they are credible and large enough to matter.

Each half of the rows nominates the parameters with its largest modification indices. The two halves' tests are
pooled, corrected for the data's kurtosis and for the number of parameters that could have been nominated.
Cross-validation alone would not do: training sets overlap, so the largest of hundreds of chance indices is the same in
most of them, and then seems to predict well.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fsel.analyses.refine.search import Step, tracked
from fsel.analyses.refine.trials import Trial
from fsel.compiler.table import Key
from fsel.data.folds import Folds
from fsel.diagnostics import Progress
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.inference.score_tests import ModificationIndex, modification_indices
from fsel.stats.moments import mardia

NOMINEES = 3
"""From each half, in each round."""
LEVELS = {"=~": 0.04, "~~": 0.01}
"""For all cross-loadings together, and for all residual covariances."""
_BOTH = 1.0
"""The index that each half must reach, so that a few odd rows cannot decide."""
SMALLEST = 0.2
"""The least standardized size that is worth a parameter."""


class Nominee(NamedTuple):
    lhs: str
    op: str
    rhs: str
    round: int
    mi_suggesting: float
    mi_confirming: float
    pvalue: float
    """Of both halves together, by Bonferroni among the parameters of its kind."""
    verdict: str
    """added, not confirmed, too small, no gain, or runner-up"""

    @property
    def key(self) -> Key:
        return self.lhs, self.op, self.rhs


def halve(folds: Folds) -> Folds:
    """The odd folds against the even ones."""
    return Folds(folds.sample, tuple(own % 2 for own in folds.membership), ("1", "2"))


def add_parameters(
    current: Trial, halves: Folds, most: int, progress: Progress | None = None
) -> tuple[list[Step], list[Nominee]]:
    """One parameter a round: of those confirmed, the one with the best score. Also returns all that were nominated."""
    steps: list[Step] = []
    record: list[Nominee] = []
    for number in range(1, most + 1):
        small = {nominee.key for nominee in record if nominee.verdict == "too small"}
        nominees = list(_nominees(current, halves, small, number))
        judged = [_judged(current, nominee) for nominee in tracked(nominees, f"Additions, round {number}", progress)]
        passed = [(nominee, trial) for nominee, trial in judged if trial]
        winner, trial = max(passed, key=lambda entry: entry[1].lcv, default=(None, current))
        record += [nominee._replace(verdict="added") if nominee is winner else nominee for nominee, _ in judged]
        if winner is None:
            break
        steps.append(Step("add", trial, parameter=winner.key))
        current = trial
    return steps, record


def _nominees(current: Trial, halves: Folds, barred: set[Key], number: int) -> Iterator[Nominee]:
    """A parameter that both halves nominate appears once, with its stronger confirmation."""
    indices = [_indices(current, halves, half) for half in (0, 1)]
    found, kinds, sample = [], Counter(key[1] for key in indices[0]), halves.sample
    kurtosis = mardia(sample.rows, sample.moments.mean[0], sample.moments.cov[0])
    inflation = max(1.0, kurtosis.kurtosis / kurtosis.expected)
    for suggesting, confirming in (indices, indices[::-1]):
        for key in [key for key in suggesting if key in confirming and key not in barred][:NOMINEES]:
            first, second = suggesting[key], confirming[key]
            z = (np.sqrt(first.mi) + np.sqrt(second.mi)) / np.sqrt(2 * inflation)
            pvalue = (
                min(1.0, float(2 * ndtr(-z) * kinds[key[1]]))
                if min(first.mi, second.mi) > _BOTH and first.epc * second.epc > 0
                else 1.0
            )
            found.append(Nominee(*key, number, first.mi, second.mi, pvalue, "not confirmed"))
    seen = set()
    for nominee in sorted(found, key=lambda nominee: nominee.pvalue):
        if nominee.key not in seen:
            seen.add(nominee.key)
            yield nominee


def _indices(current: Trial, halves: Folds, half: int) -> dict[Key, ModificationIndex]:
    """Largest first, for items that are on a scale. Factors point as they do in `current`, so signs are comparable."""
    solution = fit_model(
        current.model, Likelihood(halves.training.take([half])), current.solution.values, thorough=False
    )
    if not solution.converged[0]:
        return {}
    placed = {item for _, item in current.structure.members}
    return {
        (index.lhs, index.op, index.rhs): index
        for index in modification_indices(current.turned_alike(solution))
        if index.rhs in placed and (index.op == "=~" or (index.op == "~~" and index.lhs in placed))
    }


def _judged(current: Trial, nominee: Nominee) -> tuple[Nominee, Trial | None]:
    if not nominee.pvalue < LEVELS[nominee.op]:
        return nominee, None
    trial = current.neighbour(current.structure.adding(nominee.key))
    if trial and trial.solution.converged[0] and abs(trial.standardized(*nominee.key)) < SMALLEST:
        return nominee._replace(verdict="too small"), None
    if trial is None or not trial.beats(current):
        return nominee._replace(verdict="no gain"), None
    return nominee._replace(verdict="runner-up"), trial

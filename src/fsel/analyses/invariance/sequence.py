"""Fit the steps, judge each against the one before, and free what breaks them (Byrne, Shavelson and Muthén 1989)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fsel.analyses.invariance.steps import Steps
from fsel.comparison.criteria import size_of_difference
from fsel.comparison.nesting import Relation
from fsel.comparison.pairs import Pair, nested_pair
from fsel.comparison.rivals import fit_rivals
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.compiler.table import Key
from fsel.data.dataset import Dataset
from fsel.diagnostics import Progress
from fsel.engine.embedding import no_worse
from fsel.engine.search import fit_model
from fsel.estimators.base import Estimation, Estimator, Summary
from fsel.inference.score_tests import Releases, ScoreTest

CFI_DROP = 0.01
"""A larger fall in CFI speaks against a step (Cheung and Rensvold 2002)."""
TOLERABLE = 0.10
"""A step is shown to hold if the RMSEA of its difference in χ² is below this, with 95% confidence."""
_ANCHORS = 2


class TestedStep(NamedTuple):
    """A step's fit, judged against the one before."""

    step: str
    fit: Estimation
    previous: Estimation
    pair: Pair
    freed: tuple[Key, ...]
    holds: bool | None
    """None if there is nothing to judge by."""

    @property
    def size(self) -> tuple[float, float]:
        """The RMSEA of the difference, and its upper bound."""
        if not self.pair.df_diff:
            return np.nan, np.nan
        return size_of_difference(self.pair.chisq_diff, self.pair.df_diff, self.fit.solution.moments.n.mean())

    @property
    def shown(self) -> bool:
        """Whether it holds on evidence, and not only for want of evidence against it."""
        return bool(self.holds and self.size[1] < TOLERABLE)

    def change(self, index: str) -> float:
        return index_of(self.fit, index) - index_of(self.previous, index)


class Release(NamedTuple):
    test: ScoreTest
    tested: TestedStep
    """The step once that parameter is free."""


class Partial(NamedTuple):
    tested: TestedStep
    releases: tuple[Release, ...]


def index_of(fit: Estimation, name: str) -> float:
    """The version that a report leads with."""
    return float(fit.estimator.headline(fit.measures)[name][0])


def related(restricted: str, general: str, one: Estimation, other: Estimation) -> Pair:
    """The steps are nested by construction, and the same model if they have the same df."""
    if one.solution.model.df == other.solution.model.df:
        return Pair(Relation(restricted, general, "equivalent"), 0, 0.0)
    return nested_pair(Relation(restricted, general, "nested"), one, other)


@dataclass(frozen=True, eq=False)
class StepSequence:
    steps: Steps
    sample: Dataset
    estimator: Estimator
    exempt: tuple[Key, ...] = ()
    """What the user leaves free from the start."""
    alpha: float = 0.05
    rule: str = "test"
    progress: Progress | None = None
    _tests: dict[int, tuple[Estimation, list[ScoreTest]]] = field(default_factory=dict)

    @cached_property
    def models(self) -> dict[str, CompiledModel]:
        return {step: self.steps.model(step, self.exempt) for step in self.steps.names}

    @cached_property
    def level(self) -> float:
        """Of each step's test, so that all together keep `alpha`."""
        return self.alpha / max(1, sum(one.df != other.df for one, other in pairwise(self.models.values())))

    @cached_property
    def summary(self) -> Summary:
        return self.estimator.summarize(self.steps.configural, self.sample)

    @cached_property
    def fits(self) -> dict[str, Estimation]:
        nested = [Relation(step, before, "nested") for before, step in pairwise(self.models)]
        solutions = fit_rivals(self.models, self.summary.loss, nested, progress=self.progress)[0]
        return {step: self.estimator.infer(solution, self.sample, self.summary) for step, solution in solutions.items()}

    @cached_property
    def pairs(self) -> list[Pair]:
        fits = list(self.fits.items())
        return [related(a, b, one, other) for i, (b, other) in enumerate(fits) for a, one in fits[i + 1 :]]

    @cached_property
    def tested_steps(self) -> list[TestedStep]:
        names, pairs = self.steps.names, {pair.relation[:2]: pair for pair in self.pairs}
        return [
            self._judged(step, self.fits[step], self.fits[before], pairs[step, before], self.exempt)
            for before, step in pairwise(names)
        ]

    def fit(self, model: CompiledModel, contained: Estimation | None = None) -> Estimation:
        solution = fit_model(model, self.summary.loss)
        return self.estimator.infer(
            no_worse(solution, contained.solution) if contained else solution, self.sample, self.summary
        )

    def score_tests(self, tested: TestedStep) -> list[ScoreTest]:
        """Of the equalities that the step adds."""
        keys = [key for key in self.steps.held(tested.step) if key not in tested.freed]
        if not (keys and tested.pair.df_diff and tested.fit.solution.converged[0]):
            return []
        if id(tested.fit) not in self._tests:
            found = Releases(tested.fit.solution, keys).tests(partial(self.estimator.score_covariance, fit=tested.fit))
            self._tests[id(tested.fit)] = tested.fit, found
        return self._tests[id(tested.fit)][1]

    def partial(self) -> Iterator[Partial]:
        """Each step with all that earlier ones set free. It ends at the first step that cannot be made to hold."""
        last: TestedStep | None = None
        for whole in self.tested_steps:
            tested, releases = whole, []
            if last and last.freed != self.exempt:
                tested = self._tested(whole.step, last.fit, last.freed, whole.fit)
            while tested.holds is False and (release := self._release(tested)):
                releases.append(release)
                tested = release.tested
                if self.progress:
                    self.progress(f"Partial {tested.step} invariance", len(releases), len(self.steps.held(tested.step)))
            if self.progress and releases:
                self.progress(f"Partial {tested.step} invariance", 1, 1)
            yield Partial(tested, tuple(releases))
            if not _passes(tested):
                return
            last = tested

    def _release(self, tested: TestedStep) -> Release | None:
        """The clearest violation, if it is significant and enough stays equal to link the groups."""
        for test in self.score_tests(tested):
            freed = (*tested.freed, test.key, *self._dependent(test.key, tested.freed))
            wanted = test.pvalue_adjusted < self.alpha and self._anchored(tested.step, test.key, freed)
            if wanted and identify(self.steps.model(tested.step, freed)).identified:
                return Release(test, self._tested(tested.step, tested.previous, freed, tested.fit))
        return None

    def _dependent(self, key: Key, freed: Sequence[Key]) -> list[Key]:
        """Where slopes differ, the gap between intercepts depends on the factor's arbitrary origin."""
        intercept = (key[2], "~1", "")
        return [intercept] * (key[1] == "=~" and intercept in self.steps.held("scalar") and intercept not in freed)

    def _anchored(self, step: str, key: Key, freed: Sequence[Key]) -> bool:
        """At least half of a step's parameters stay equal, and two loadings and intercepts of each factor."""
        held = self.steps.held(step)
        if 2 * sum(own in freed for own in held) > len(held):
            return False
        if step not in ("metric", "scalar"):
            return True
        item = key[2] or key[0]
        return all(
            sum((factor, "=~", y) not in freed and (y, "~1", "") not in freed for y in names) >= _ANCHORS
            for factor, names in self.steps.configural.table.roles.indicators.items()
            if item in names
        )

    def _tested(self, step: str, previous: Estimation, freed: tuple[Key, ...], contained: Estimation) -> TestedStep:
        fit, names = self.fit(self.steps.model(step, freed), contained), self.steps.names
        return self._judged(step, fit, previous, related(step, names[names.index(step) - 1], fit, previous), freed)

    def _judged(
        self, step: str, fit: Estimation, previous: Estimation, pair: Pair, freed: tuple[Key, ...]
    ) -> TestedStep:
        tested = TestedStep(step, fit, previous, pair, freed, None)
        margin = pair.pvalue - self.level if self.rule == "test" else tested.change("cfi") + CFI_DROP
        return tested if np.isnan(margin) or not pair.df_diff else tested._replace(holds=bool(margin >= 0))


def _passes(tested: TestedStep) -> bool:
    """A step that adds no restriction is no obstacle to the next."""
    return bool(tested.holds or (not tested.pair.df_diff and tested.fit.solution.converged[0]))


def reached(tested_steps: Sequence[TestedStep]) -> TestedStep | None:
    """The last step that was tested and holds, with no failure before it."""
    found = None
    for tested in tested_steps:
        if not _passes(tested):
            break
        found = tested if tested.holds else found
    return found

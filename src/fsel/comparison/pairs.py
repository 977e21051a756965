"""Give each pair of fitted models the test that its relation allows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from fsel.comparison.bootstrap import Bootstrap, bootstrap, chisq_difference
from fsel.comparison.criteria import lrt_pvalue, size_of_difference
from fsel.comparison.nesting import Relation
from fsel.comparison.rivals import FittedRivals
from fsel.diagnostics import Progress
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimation
from fsel.inference.vuong import Casewise, Vuong, vuong


class Pair(NamedTuple):
    relation: Relation
    df_diff: int
    chisq_diff: float = np.nan
    test: str | None = None
    """lrt, lrt-per-df, bootstrap, vuong, or the estimator's difference test; None if nothing can be tested."""
    pvalue: float = np.nan
    bootstrap: Bootstrap | None = None
    """In samples from the restricted model."""
    reverse_bootstrap: Bootstrap | None = None
    """For a non-nested pair, in samples from the general one."""
    vuong: Vuong | None = None
    note: str = ""
    scaling_factor: float | None = None
    by_priors: bool = False
    """Whether a model has priors of its own, by which Bayesian criteria can separate equivalent likelihoods."""

    @property
    def twins(self) -> bool:
        return self.relation.kind == "equivalent" and not self.by_priors

    def size(self, n: float) -> float:
        """How much the restrictions matter: the RMSEA of the difference, at n rows in each group."""
        return (
            size_of_difference(self.chisq_diff, self.df_diff, n)[0]
            if self.relation.contained and self.df_diff
            else np.nan
        )

    def favours(self, alpha: float) -> str | None:
        """The model that the test speaks for. A restriction that is not rejected is retained."""
        relation = self.relation
        if relation.contained:
            return None if np.isnan(self.pvalue) else relation.general if self.pvalue < alpha else relation.restricted
        if self.bootstrap and self.reverse_bootstrap:
            rejected = self.bootstrap.pvalue < alpha, self.reverse_bootstrap.pvalue < alpha
            if rejected[0] != rejected[1]:
                return relation.general if rejected[0] else relation.restricted
        if self.vuong and self.vuong.pvalue < alpha:
            return relation.general if self.vuong.z > 0 else relation.restricted
        return None


def nested_pair(relation: Relation, restricted: Estimation, general: Estimation) -> Pair:
    """The estimator's own test of a regular nested pair."""
    pair = Pair(relation, restricted.solution.model.df - general.solution.model.df)
    for name, fit in zip(relation[:2], (restricted, general), strict=True):
        if not fit.solution.converged[0]:
            return pair._replace(note=f"There is no test, because {name} did not converge.")
    found = general.estimator.difference_test(restricted, general)
    if np.isnan(found.pvalue):
        return pair._replace(note="There is no test, because its scaling factor is undefined or not positive.")
    return pair._replace(**found._asdict())


@dataclass(frozen=True, eq=False)
class Tester:
    rivals: FittedRivals
    seed: int
    alpha: float
    """The level at which a slow bootstrap's answer must be plain before it stops."""
    samples: int | None = None
    """If given, every pair that can be is bootstrapped, with this many samples."""
    per_df: bool = False
    progress: Progress | None = None

    def test(self, relation: Relation) -> Pair:
        if relation.kind == "nested" and not self.samples:
            pair = nested_pair(relation, *(self.rivals.estimations[name] for name in relation[:2]))
            if self.per_df and pair.test:
                pvalue = float(lrt_pvalue(np.array(pair.chisq_diff), np.array(pair.df_diff), per_df=True))
                return pair._replace(test="lrt-per-df", pvalue=pvalue)
            return pair
        pair = self._irregular(relation)
        if pair.bootstrap or (pair.test and not self._first.estimator.has_likelihood):
            return pair._replace(note=f"{pair.note} {self._first.estimator.bootstrap_note}".strip())
        return pair

    @property
    def _solutions(self) -> Mapping[str, Solution]:
        return self.rivals.solutions

    @property
    def _first(self) -> Estimation:
        return next(iter(self.rivals.estimations.values()))

    def _irregular(self, relation: Relation) -> Pair:
        restricted, general = self._solutions[relation.restricted], self._solutions[relation.general]
        pair = Pair(relation, restricted.model.df - general.model.df)
        if relation.kind == "equivalent":
            return pair._replace(chisq_diff=0.0)
        failed = [name for name in relation[:2] if not self._solutions[name].converged[0]]
        # Where a model is not identified its estimates often drift, in the simulated samples as in the real one.
        drifts = relation.singular and failed == [relation.general] and np.isfinite(general.discrepancy[0])
        if failed and not drifts:
            return pair._replace(note=f"There is no test, because {failed[0]} did not converge.")
        if not relation.contained:
            return self._non_nested(pair)
        note = f"{failed[0]} did not converge; the test uses the lowest χ² that it reached." if drifts else ""
        result, chisq = self._bootstrap(relation), float(chisq_difference(restricted, general)[0])
        return pair._replace(chisq_diff=chisq, test="bootstrap", pvalue=result.pvalue, bootstrap=result, note=note)

    def _non_nested(self, pair: Pair) -> Pair:
        relation = pair.relation
        one, other = (self._casewise(name) if self._first.sample.rows else None for name in relation[:2])
        if one and other:
            result = vuong(one, other)
            note = "Vuong's first test cannot be computed, because an information matrix is singular."
            pair = pair._replace(
                test="vuong", pvalue=result.pvalue, vuong=result, note=note if np.isnan(result.pvalue) else ""
            )
        elif not self.samples and self._first.sample.rows:
            return pair._replace(note="Vuong's tests need a likelihood. --bootstrap tests ordered items too.")
        elif not self.samples:
            return pair._replace(note="Vuong's tests need the rows of data. --bootstrap tests from a matrix too.")
        if not self.samples:
            return pair
        forward = self._bootstrap(relation)
        reverse = self._bootstrap(Relation(relation.general, relation.restricted, relation.kind))
        return pair._replace(test="bootstrap", pvalue=forward.pvalue, bootstrap=forward, reverse_bootstrap=reverse)

    def _bootstrap(self, relation: Relation) -> Bootstrap:
        null, rival, first = self._solutions[relation.restricted], self._solutions[relation.general], self._first
        draw = first.estimator.null_samples(null, first.sample, first.summary)
        return bootstrap(null, rival, relation, first.sample, self.seed, self.samples, self.progress, draw, self.alpha)

    @cached_property
    def _casewise(self) -> Callable[[str], Casewise | None]:
        return cache(lambda name: self._first.estimator.casewise(self._solutions[name], self._first.sample))

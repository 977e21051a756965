"""Fit rival models to one sample, and give each pair the test that its relation allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsel.comparison.bootstrap import Bootstrap, bootstrap, chisq_difference
from fsel.comparison.criteria import lrt_pvalue
from fsel.comparison.nesting import Relation, relations
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import Progress
from fsel.engine.embedding import Target, fit_to, no_worse
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.search import Solution
from fsel.estimators.difference_tests import Difference, difference_test, satorra_bentler_2010
from fsel.estimators.null_samples import Draw, bollen_stine, perturbed_statistics
from fsel.estimators.registry import LIKELIHOOD, Estimation, Summary, estimate, summarize, with_inference
from fsel.inference.vuong import Casewise, Vuong, casewise, vuong

_SAME_FIT = 1e-7


class Pair(NamedTuple):
    relation: Relation
    df_diff: int
    chisq_diff: float = np.nan
    test: str | None = None
    """lrt, lrt-per-df, bootstrap, vuong, or a test of `scaled_difference`; None if nothing can be tested."""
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


class Fitted(NamedTuple):
    estimations: dict[str, Estimation]
    solutions: dict[str, Solution]
    """What relations and bootstraps rest on: for continuous items the ML fits, whatever the estimator."""
    relations: list[Relation]
    summary: Summary


def estimate_rivals(
    models: Mapping[str, CompiledModel], sample: Dataset, estimator: str, progress: Progress | None = None
) -> Fitted:
    """For models on one footing. The sample is summarized once."""
    summary = summarize(next(iter(models.values())), sample, estimator)
    ordinal = summary.loss if summary.gammas and isinstance(summary.loss, DwlsLoss) else None
    solutions, found = fit_rivals(models, ordinal or sample.moments, progress)
    estimations = {
        name: with_inference(own, sample, estimator, summary._replace(loss=own.loss))  # type: ignore[arg-type]
        if ordinal or estimator in LIKELIHOOD
        else estimate(own.model, sample, estimator)
        for name, own in solutions.items()
    }
    return Fitted(estimations, solutions, found, summary)


def scaled_pair(relation: Relation, restricted: Estimation, general: Estimation) -> Pair:
    """The test of a nested pair under any estimator."""
    pair = Pair(relation, restricted.solution.model.df - general.solution.model.df)
    for name, own in zip(relation[:2], (restricted, general), strict=True):
        if not own.solution.converged[0]:
            return pair._replace(note=f"There is no test, because {name} did not converge.")
    found = difference_test(restricted, general)
    if np.isnan(found.pvalue):
        return pair._replace(note="There is no test, because its scaling factor is undefined or not positive.")
    test = "lrt" if general.estimator == "ml" else found.test
    factor = None if found.test == "difference" else found.scaling_factor
    pair = pair._replace(note=_second_opinion(found, restricted, general))
    return pair._replace(chisq_diff=found.chisq_diff, test=test, pvalue=found.pvalue, scaling_factor=factor)


def _second_opinion(found: Difference, restricted: Estimation, general: Estimation) -> str:
    """The factor of 2001 is a difference, which can come near 0 and inflate the statistic."""
    if found.test != "satorra-bentler-2001" or found.scaling_factor > restricted.measures["chisq_scaling_factor"] / 3:
        return ""
    other = satorra_bentler_2010(restricted, general)
    text = f"The scaling factor is only {found.scaling_factor:.2g}, so this Δχ² is unstable."
    second = f" By the form of 2010 it is {other.chisq_diff:.2f}, with p = {other.pvalue:.3g}."
    return text + second * bool(np.isfinite(other.pvalue))


def fit_rivals(
    models: Mapping[str, CompiledModel], target: Target, progress: Progress | None = None
) -> tuple[dict[str, Solution], list[Relation]]:
    """Each model's solution and each pair's relation. No model fits worse than one that it contains, if that can be."""
    solutions: dict[str, Solution] = {}
    for name, model in models.items():
        if progress:
            progress("Fitting the models", len(solutions), len(models))
        solutions[name] = fit_to(model, target)
    found = relations(models, solutions)
    for relation in sorted(found, key=lambda relation: -models[relation.general].df):
        first, second = relation.restricted, relation.general
        if relation.contained:
            solutions[second] = no_worse(solutions[second], solutions[first])
        if relation.kind == "equivalent":
            solutions[first] = no_worse(solutions[first], solutions[second])
    if progress:
        progress("Fitting the models", len(models), len(models))
    return solutions, [_as_fitted(relation, solutions) for relation in found]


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


@dataclass(frozen=True, eq=False)
class Tester:
    solutions: Mapping[str, Solution]
    sample: Dataset
    seed: int
    samples: int | None = None
    """If given, every pair that can be is bootstrapped, with this many samples."""
    per_df: bool = False
    progress: Progress | None = None
    fitted: Fitted | None = None
    """If given, the tests are those that suit its estimator."""
    alpha: float = 0.05
    """The level at which a slow bootstrap's answer must be plain before it stops."""
    _casewise: dict[str, Casewise] = field(default_factory=dict)

    def all(self, found: Sequence[Relation]) -> list[Pair]:
        return [self.test(relation) for relation in found]

    @property
    def _estimator(self) -> str:
        return next(iter(self.fitted.estimations.values())).estimator if self.fitted else "ml"

    def test(self, relation: Relation) -> Pair:
        if not self.fitted or self._estimator == "ml" or relation.kind == "equivalent":
            return self._test(relation)
        if relation.kind == "nested" and not self.samples:
            return scaled_pair(relation, *(self.fitted.estimations[name] for name in relation[:2]))
        pair = self._test(relation)
        if self.sample.categories:
            basis = "Δχ² is not scaled: the samples have the sampling errors of the real thresholds and correlations."
        elif self._estimator in LIKELIHOOD:
            basis = "Δχ² is not scaled: the samples are of the real rows, turned to fit the model (Bollen and Stine)."
        else:
            return pair._replace(note=f"{pair.note} This test is of the two ML fits.".strip()) if pair.test else pair
        return pair._replace(note=f"{pair.note} {basis}".strip()) if pair.bootstrap else pair

    def _test(self, relation: Relation) -> Pair:
        restricted, general = self.solutions[relation.restricted], self.solutions[relation.general]
        pair = Pair(relation, restricted.model.df - general.model.df)
        if relation.kind == "equivalent":
            return pair._replace(chisq_diff=0.0)
        failed = [name for name in relation[:2] if not self.solutions[name].converged[0]]
        # Where a model is not identified its estimates often drift, in the simulated samples as in the real one.
        drifts = relation.singular and failed == [relation.general] and np.isfinite(general.discrepancy[0])
        if failed and not drifts:
            return pair._replace(note=f"There is no test, because {failed[0]} did not converge.")
        if not relation.contained:
            return self._non_nested(pair)
        pair = pair._replace(chisq_diff=float(chisq_difference(restricted, general)[0]))
        if drifts:
            pair = pair._replace(note=f"{failed[0]} did not converge; the test uses the lowest χ² that it reached.")
        if relation.kind == "boundary" or self.samples:
            result = self._bootstrap(relation)
            return pair._replace(test="bootstrap", pvalue=result.pvalue, bootstrap=result)
        pvalue = float(lrt_pvalue(np.array(pair.chisq_diff), np.array(pair.df_diff), self.per_df))
        return pair._replace(test="lrt-per-df" if self.per_df else "lrt", pvalue=pvalue)

    def _non_nested(self, pair: Pair) -> Pair:
        relation = pair.relation
        if self.sample.categories:
            if not self.samples:
                return pair._replace(note="Vuong's tests need a likelihood. --bootstrap tests ordered items too.")
        elif self.sample.rows:
            result = vuong(*map(self._people, relation[:2]))
            note = "Vuong's first test cannot be computed, because an information matrix is singular."
            pair = pair._replace(
                test="vuong", pvalue=result.pvalue, vuong=result, note=note if np.isnan(result.pvalue) else ""
            )
        elif not self.samples:
            return pair._replace(note="Vuong's tests need the rows of data. --bootstrap tests from a matrix too.")
        if not self.samples:
            return pair
        forward = self._bootstrap(relation)
        reverse = self._bootstrap(Relation(relation.general, relation.restricted, relation.kind))
        return pair._replace(test="bootstrap", pvalue=forward.pvalue, bootstrap=forward, reverse_bootstrap=reverse)

    def _bootstrap(self, relation: Relation) -> Bootstrap:
        null, rival = self.solutions[relation.restricted], self.solutions[relation.general]
        draw = self._draw(null)
        return bootstrap(null, rival, relation, self.sample, self.seed, self.samples, self.progress, draw, self.alpha)

    def _draw(self, null: Solution) -> Draw | None:
        if self.fitted and self.fitted.summary.gammas:
            return perturbed_statistics(null, self.fitted.summary.gammas)
        return bollen_stine(null, self.sample) if self._estimator in ("mlm", "mlr") else None

    def _people(self, name: str) -> Casewise:
        if name not in self._casewise:
            self._casewise[name] = casewise(self.solutions[name], self.sample)
        return self._casewise[name]

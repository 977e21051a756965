"""`Estimator`: all that the commands need to know of a way to fit. Nothing else asks which one it is."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from fsel.algebra.linalg import Array
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.folds import Folds
from fsel.data.options import refuse_pairwise
from fsel.diagnostics import Diagnostic, OptionError, Progress
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import SINGLE_FIT, Loss
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.null_samples import Draw, normal_samples
from fsel.inference.corrections import Sandwich, Traces, correction
from fsel.inference.errors import ml_covariance
from fsel.inference.esem import rotated
from fsel.inference.fit_indices import Measures, chisq_pvalue, ml_measures, srmr_by_group
from fsel.inference.lcv import Validation, cross_validate_model
from fsel.inference.vuong import Casewise, casewise
from fsel.stats.gamma import Gamma


class Summary(NamedTuple):
    """What an estimator takes from one sample."""

    loss: Loss
    gammas: tuple[Gamma, ...] = ()
    """Each group's asymptotic covariance of the statistics, if the estimator uses it."""
    notes: tuple[Diagnostic, ...] = ()


class Estimation(NamedTuple):
    """One model fitted to one sample. Arrays have a leading axis of 1, as for any batch."""

    estimator: "Estimator"
    sample: Dataset
    summary: Summary
    solution: Solution
    measures: Measures
    covariance: Array
    """(1, k, k) of the map's coordinates"""
    sandwich: Sandwich | None
    notes: tuple[Diagnostic, ...]


class Difference(NamedTuple):
    """The test of a nested pair. `chisq_diff` is NaN if it cannot be had."""

    chisq_diff: float
    df_diff: int
    pvalue: float
    test: str
    scaling_factor: float | None = None
    note: str = ""


class Estimator:
    """The defaults are those of maximum likelihood for continuous items. A subclass changes what differs."""

    name: str
    label: str
    """For a report's heading,"""
    description: str
    """and for a methods paragraph."""
    reason = ""
    """Why fsel chose it, if the user did not."""
    test_note = ""
    """What a reader must know of its χ²."""
    bootstrap_note = ""
    """What a reader must know of a bootstrap test under it."""

    for_ordered = False
    """Whether it is for models with ordered items, or for those without."""
    needs_rows = False
    keeps_missing_values = True
    has_likelihood = True
    has_modindices = True
    has_scaled_test = False
    assumes_normality = True
    is_plain_ml = False
    """If so, all its results follow from moments alone, for a whole batch at a time."""
    samples_posterior = False
    leading_indices: tuple[str, ...] = ()
    """The endings of the versions of the fit indices that reports lead with, the first choice first."""

    def because(self, reason: str) -> Self:
        chosen = copy.copy(self)
        chosen.reason = reason
        return chosen

    def check(self, model: CompiledModel, sample: Dataset) -> None:
        """Refuse data that it cannot take."""
        if not self.for_ordered:
            refuse_pairwise(sample.missing)
        if sample.matrix is not None and self.needs_rows:
            cause = f"The estimator {self.name} needs the rows of data, and --cov gives none."
            raise OptionError("ignored-option", cause, "Give the rows, or use ml, gls or uls.")
        if sample.missing == "fiml" and not self.keeps_missing_values:
            rows = f"the {sample.incomplete:,} rows with missing values" if sample.incomplete else "rows by FIML"
            remedy = "Leave them out with --missing listwise, or keep them with --estimator mlr."
            raise OptionError("gaps-not-kept", f"The estimator {self.name} cannot keep {rows}.", remedy)

    def adapted(self, model: CompiledModel, rows: bool) -> CompiledModel:
        """The model as this estimator fits it, to `rows` of data or to a matrix."""
        return model

    def summarize(self, model: CompiledModel, sample: Dataset) -> Summary:
        return Summary(Likelihood(sample.moments))

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, Sandwich | None]:
        """The test and the indices, and the sandwich if the inverse information will not do for errors."""
        return ml_measures(solution), None

    def by_group(self, solution: Solution) -> dict[str, Array]:
        """(g,) each group's part of χ², and its SRMR."""
        chisq = solution.loss.by_group(solution.model.layout, solution.values)
        return {"chisq": np.maximum(chisq, 0), "srmr": srmr_by_group(solution)[0]}

    def score_covariance(self, solution: Solution, fit: Estimation) -> Array | None:
        """(k, k) of the scores at a fit's estimates, in the coordinates of `solution`.

        None if it is the information.
        """
        return None

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        return scaled_difference(restricted, general, None, "difference")

    def loss_for_relations(self, sample: Dataset, summary: Summary) -> Loss:
        """What rival models are fitted to, to find out how they are related and to bootstrap their difference."""
        return summary.loss

    def samples_from(self, world: tuple[Array, Array], fit: Estimation) -> Draw:
        """For an estimator with a likelihood: samples like the real one, with these means and covariances."""
        return normal_samples(fit.solution, fit.sample, world)

    def null_samples(self, null: Solution, sample: Dataset, summary: Summary) -> Draw | None:
        """Samples in which a fitted model is true. None stands for normal ones."""
        return None

    def casewise(self, solution: Solution, sample: Dataset) -> Casewise | None:
        """Each row's log-likelihood and scores, if `loss_for_relations` is a likelihood."""
        return casewise(solution, sample)

    def can_cross_validate(self, model: CompiledModel) -> bool:
        return self.has_likelihood

    def cross_validate(
        self, solutions: Mapping[str, Solution], folds: Folds, progress: Progress | None
    ) -> dict[str, Validation]:
        found: dict[str, Validation] = {}
        for name, solution in solutions.items():
            found[name] = cross_validate_model(solution.model, folds, solution.values)
            if progress:
                progress("Cross-validating", len(found), len(solutions))
        return found

    def leading_version(self, measures: Mapping[str, Any]) -> str:
        """The first of `leading_indices` that is defined, or the empty ending of the plain indices."""
        defined = (
            end for end in self.leading_indices if not np.isnan(np.array(measures.get(f"cfi{end}"), float)).all()
        )
        return next(defined, self.leading_indices[-1] if self.leading_indices else "")

    def headline(self, measures: Mapping[str, Any]) -> dict[str, Any]:
        """The measures, with the leading version of each in the place of the plain one."""
        endings = (self.leading_version(measures), "_scaled", "")
        return {name: measures[next(name + end for end in endings if name + end in measures)] for name in measures}

    def estimate(self, model: CompiledModel, sample: Dataset) -> Estimation:
        """`model` is compiled for the sample's groups and categories."""
        model = self.adapted(model, sample.matrix is None)
        summary = self.summarize(model, sample)
        return self.infer(fit_model(model, summary.loss), sample, summary)

    def infer(self, solution: Solution, sample: Dataset, summary: Summary) -> Estimation:
        """The standard errors and fit indices of a solution, a batch of one."""
        solution, notes = rotated(solution), summary.notes
        with np.errstate(all="ignore"):
            measures, sandwich = self.measures(solution, sample, summary)
            covariance = ml_covariance(solution, SINGLE_FIT) if sandwich is None else sandwich.covariance[None]
        if not solution.converged[0]:
            covariance[:] = np.nan
        elif measures["df"][0] > 0 and np.isnan(measures.get("chisq_scaled", 0)).any():
            cause = "The scaled test cannot be computed: its scaling factor is undefined or not positive."
            remedy = "The sample is too small or sparse for it, or the model is empirically under-identified."
            notes += (Diagnostic("no-scaled-test", cause, remedy),)
        return Estimation(self, sample, summary, solution, measures, covariance, sandwich, notes)

    def infer_each(self, batch: Solution, samples: Iterable[Dataset], summaries: Iterable[Summary]) -> list[Estimation]:
        members = enumerate(zip(samples, summaries, strict=True))
        return [
            self.infer(batch.of_members(SINGLE_FIT + at, summary.loss), sample, summary)
            for at, (sample, summary) in members
        ]


def joined_loss(summaries: Iterable[Summary]) -> Loss:
    first, *others = (summary.loss for summary in summaries)
    return first.joined(others)


def joined_solution(fits: Sequence[Estimation]) -> Solution:
    """The solutions of one model as one batch."""
    first, *others = solutions = [fit.solution for fit in fits]
    parts = map(np.concatenate, zip(*(solution.by_member for solution in solutions), strict=True))
    return Solution(first.model, first.loss.joined([other.loss for other in others]), *parts)


def fit_by_group(fit: Estimation) -> dict[str, Any]:
    """Columns (g,): each group's size, its part of the test statistic, and its SRMR."""
    n, measures = fit.solution.moments.n[0], fit.measures
    with np.errstate(all="ignore"):
        columns = fit.estimator.by_group(fit.solution)
    if "chisq_scaled" in measures:
        shift = measures.get("chisq_shift", 0) * n / n.sum()
        columns["chisq_scaled"] = columns["chisq"] / measures["chisq_scaling_factor"] + shift
    return {"value": fit.sample.group_names, "group": np.arange(len(n)) + 1, "n": n.astype(np.intp), **columns}


def scaled_difference(restricted: Estimation, general: Estimation, traces: Traces | None, test: str) -> Difference:
    """The difference in χ², corrected by the traces of its own distribution if there are any."""
    df = int(restricted.measures["df"][0] - general.measures["df"][0])
    factor, shift = correction(traces or Traces(df), df)
    chisq = np.maximum(restricted.measures["chisq"] - general.measures["chisq"], 0) / factor + shift
    return Difference(
        float(chisq[0]), df, float(chisq_pvalue(chisq, np.array([df]))[0]), test, factor if traces else None
    )


def joined_measures(fits: Sequence[Estimation]) -> dict[str, Any]:
    names = dict.fromkeys(name for fit in fits for name in fit.measures)
    return {name: np.concatenate([fit.measures.get(name, [np.nan]) for fit in fits]) for name in names}

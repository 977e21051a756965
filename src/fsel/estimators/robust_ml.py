"""Maximum-likelihood estimates, with errors and tests that do not assume normal data."""

from collections.abc import Sequence

import numpy as np

from fsel.algebra.linalg import Array
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import DataError
from fsel.engine.solution import Solution
from fsel.estimators.base import Difference, Estimation, Estimator, Summary, scaled_difference
from fsel.estimators.difference_tests import difference_traces, satorra_bentler_2001, satorra_bentler_2010
from fsel.estimators.expected_traces import exact_traces_are_affordable, with_expected_traces
from fsel.estimators.filled_traces import with_filled_traces
from fsel.estimators.null_samples import Draw, bollen_stine
from fsel.estimators.robust_traces import (
    MOST_VARIABLES_UNDER_FIML,
    Robust,
    mlm,
    mlr,
    score_sandwich,
    with_second_traces,
)
from fsel.inference.corrections import Misfit, Sandwich, robust_measures, scaled_measures
from fsel.inference.fit_indices import Measures, ml_measures, rmsea_measures


class RobustMl(Estimator):
    needs_rows = has_scaled_test = True
    assumes_normality = False
    leading_indices = ("_robust", "_scaled")
    bootstrap_note = "Δχ² is not scaled: the samples are of the real rows, turned to fit the model (Bollen and Stine)."

    def corrections(self, solution: Solution, rows: Sequence[Array], observed: bool = True) -> Robust:
        """Without `observed`, the expected information is used whatever the estimator's custom."""
        raise NotImplementedError

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, Sandwich]:
        plain, found, n = ml_measures(solution), self.corrections(solution, sample.rows), solution.moments.n
        chisq = float(n.sum() * solution.discrepancy[0])
        misfit = found.misfit or (
            Misfit(chisq, found.own.first),
            Misfit(plain["baseline_chisq"][0], found.baseline.first),
        )
        scaled = scaled_measures(plain, found.own, found.baseline, n.mean(-1))
        return plain | scaled | robust_measures(plain, *misfit, n.mean(-1)), found.sandwich

    def score_covariance(self, solution: Solution, fit: Estimation) -> Array:
        return score_sandwich(solution, fit.sample.rows).meat

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        """That of 2001, or of 2010 if its factor is not positive.

        One near 0 inflates the statistic, and gets a note.
        """
        usual = satorra_bentler_2001(restricted, general)
        factor = usual.scaling_factor or np.nan
        if factor > restricted.measures["chisq_scaling_factor"][0] / 3:
            return usual
        other = satorra_bentler_2010(restricted, general, self.corrections)
        if not factor > 0:
            return other
        note = f"The scaling factor is only {factor:.2g}, so this Δχ² is unstable."
        if np.isfinite(other.pvalue):
            note += f" By the form of 2010 it is {other.chisq_diff:.2f}, with p = {other.pvalue:.3g}."
        return usual._replace(note=note)

    def null_samples(self, null: Solution, sample: Dataset, summary: Summary) -> Draw:
        return bollen_stine(null, sample)

    def samples_from(self, world: tuple[Array, Array], fit: Estimation) -> Draw:
        return bollen_stine(fit.solution, fit.sample, world)


class Mlm(RobustMl):
    name = "mlm"
    label = "maximum likelihood, robust errors and Satorra-Bentler test (MLM)"
    description = "maximum likelihood with robust standard errors and the Satorra–Bentler scaled test statistic (MLM)"
    keeps_missing_values = False

    def corrections(self, solution: Solution, rows: Sequence[Array], observed: bool = True) -> Robust:
        return mlm(solution, rows)

    def score_covariance(self, solution: Solution, fit: Estimation) -> Array:
        """From the fourth moments, which only complete rows have."""
        if solution.moments.patterns is not None:
            return super().score_covariance(solution, fit)
        return mlm(solution, fit.sample.rows).sandwich.meat


class Mlmv(Mlm):
    name = "mlmv"
    keeps_missing_values = True
    label = "maximum likelihood, robust errors and mean- and variance-adjusted test (MLMV)"
    description = (
        "maximum likelihood with robust standard errors and a mean- and variance-adjusted test statistic (MLMV)"
    )

    def corrections(self, solution: Solution, rows: Sequence[Array], observed: bool = True) -> Robust:
        if solution.moments.patterns is None:
            return with_second_traces(mlm(solution, rows), solution, rows)
        if exact_traces_are_affordable(solution):
            return with_expected_traces(mlr(solution, rows), solution, rows)
        return with_filled_traces(solution, rows)

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, Sandwich]:
        """The robust RMSEA's interval comes from the shifted statistic (Savalei 2018)."""
        found, sandwich = super().measures(solution, sample, summary)
        if found["df"][0] > 0 and solution.moments.patterns is None:
            limits = rmsea_measures(
                found["chisq_scaled"], found["df"], solution.moments.n.mean(-1) / found["chisq_scaling_factor"]
            )
            found |= {f"{name}_robust": value for name, value in limits.items()}
        return found, sandwich

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        return scaled_difference(restricted, general, difference_traces(restricted, general), "satorra-2000")


class Mlr(RobustMl):
    name = "mlr"
    label = "maximum likelihood, robust errors and Yuan-Bentler test (MLR)"
    description = "maximum likelihood with robust standard errors and the Yuan–Bentler scaled test statistic (MLR)"

    def check(self, model: CompiledModel, sample: Dataset) -> None:
        super().check(model, sample)
        if sample.missing == "fiml" and (size := len(model.observed)) > MOST_VARIABLES_UNDER_FIML:
            cause = f"With missing values, MLR takes up to {MOST_VARIABLES_UNDER_FIML} variables, not {size}."
            raise DataError("data-too-large", cause, "Use --missing listwise, or --estimator ml with --bootstrap.")

    def corrections(self, solution: Solution, rows: Sequence[Array], observed: bool = True) -> Robust:
        return mlr(solution, rows, observed)

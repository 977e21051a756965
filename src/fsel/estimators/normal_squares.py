"""Least squares for continuous items, under normal theory."""

from dataclasses import replace

import numpy as np

from fsel.algebra.linalg import Array, diagonal
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import Diagnostic
from fsel.engine.least_squares import DwlsLoss, GlsLoss, group_shares
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import Loss
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimation, Estimator, Summary
from fsel.estimators.squares_inference import gls_baseline, residual_test, squares_measures, uls_sandwich
from fsel.inference.corrections import Sandwich
from fsel.inference.fit_indices import Measures, srmr_by_group
from fsel.stats.moments import Moments

_UNLIKE_UNITS = 5.0


class Gls(Estimator):
    name = "gls"
    label = description = "generalized least squares"
    keeps_missing_values = has_likelihood = False
    bootstrap_note = "This test is of the two ML fits."

    def adapted(self, model: CompiledModel, rows: bool) -> CompiledModel:
        """Unlike the likelihood, its loss is not least at the covariates' sample moments, so it estimates them."""
        return model.with_options(random_x=True) if model.table.roles.covariates else model

    def summarize(self, model: CompiledModel, sample: Dataset) -> Summary:
        return Summary(GlsLoss(unbiased_moments(sample)))

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, Sandwich | None]:
        return squares_measures(solution, gls_baseline(solution), srmr_by_group(solution)[0]), None

    def loss_for_relations(self, sample: Dataset, summary: Summary) -> Loss:
        return Likelihood(sample.moments)


class Uls(Gls):
    name = "uls"
    label = description = "unweighted least squares"
    test_note = "χ² is Browne's residual test, which assumes normal data."
    has_modindices = False

    def summarize(self, model: CompiledModel, sample: Dataset) -> Summary:
        moments = unbiased_moments(sample)
        targets = model.statistics.of_moments(moments.mean, moments.cov)
        unit = np.exp(np.log(diagonal(moments.cov)).mean())  # keeps the engine's tolerances meaningful
        weights = np.broadcast_to(group_shares(moments)[..., None] / unit**2, targets.shape)
        return Summary(DwlsLoss(moments, model.statistics, targets, weights), notes=_unlike_units(model, moments))

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, Sandwich]:
        srmr = srmr_by_group(solution)[0]
        return squares_measures(solution, gls_baseline(solution), srmr, residual_test(solution)), uls_sandwich(solution)

    def by_group(self, solution: Solution) -> dict[str, Array]:
        """The residual test is no sum over groups."""
        return {"srmr": srmr_by_group(solution)[0]}

    def score_covariance(self, solution: Solution, fit: Estimation) -> Array:
        return uls_sandwich(solution).meat


def unbiased_moments(sample: Dataset) -> Moments:
    n = sample.moments.n
    return replace(sample.moments, cov=sample.moments.cov * (n / (n - 1))[..., None, None])


def _unlike_units(model: CompiledModel, moments: Moments) -> tuple[Diagnostic, ...]:
    sd = np.sqrt(diagonal(moments.cov)[0].mean(0))
    if sd.max() < _UNLIKE_UNITS * sd.min():
        return ()
    wide, narrow = model.observed[sd.argmax()], model.observed[sd.argmin()]
    cause = f"The SD of {wide} is {sd.max() / sd.min():,.0f} times that of {narrow}, and ULS depends on the units."
    return (Diagnostic("unlike-units", cause, "Rescale the variables, or use ml or gls."),)

"""Weighted least squares with the inverse of the whole Γ, for continuous items (ADF; Browne 1984) and ordered ones."""

from collections.abc import Sequence

import numpy as np

from fsel.algebra.linalg import Array, correlations
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import DataError, Diagnostic
from fsel.engine.least_squares import DwlsLoss, WlsLoss, group_shares
from fsel.engine.solution import Solution
from fsel.estimators.base import Difference, Estimation, Summary, scaled_difference
from fsel.estimators.normal_squares import Gls, unbiased_moments
from fsel.estimators.null_samples import Draw, bollen_stine
from fsel.estimators.ordered_squares import Wlsmv
from fsel.estimators.squares_inference import baseline_zeros, ordinal_srmr, squares_measures
from fsel.inference.fit_indices import Measures, srmr_by_group
from fsel.stats.moments import Moments

MOST_STATISTICS = 2_000
_ROWS_FOR_EACH = 20
"""With fewer rows than this for each statistic, the test rejects a true model too often."""


class Wls(Gls):
    name = "wls"
    label = "weighted least squares, full weights (WLS)"
    description = "weighted least squares with a full, asymptotically distribution-free weight matrix (WLS)"
    needs_rows = True
    assumes_normality = False
    bootstrap_note = "This test is of the two ML fits, in samples of the real rows turned to fit (Bollen and Stine)."

    def summarize(self, model: CompiledModel, sample: Dataset) -> Summary:
        moments, statistics = unbiased_moments(sample), model.statistics
        _refuse_too_many(len(statistics), sample)
        gammas, (rows, columns) = [], statistics.second
        for group in sample.rows:
            centred = group - group.mean(0)
            terms = np.hstack([centred[:, statistics.first[0]], centred[:, rows] * centred[:, columns]])
            gammas.append(np.cov(terms.T, bias=True) / len(group))
        return _fully_weighted(model, sample, moments, statistics.of_moments(moments.mean, moments.cov), gammas)

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, None]:
        return squares_measures(solution, _baseline(solution), srmr_by_group(solution)[0]), None

    def null_samples(self, null: Solution, sample: Dataset, summary: Summary) -> Draw:
        return bollen_stine(null, sample)


class OrderedWls(Wlsmv):
    name, label, description = Wls.name, Wls.label, Wls.description
    has_scaled_test = False
    leading_indices = ()

    def summarize(self, model: CompiledModel, sample: Dataset) -> Summary:
        _refuse_too_many(len(model.statistics), sample)
        loss, gammas, notes = super().summarize(model, sample)
        assert isinstance(loss, DwlsLoss)
        full = _fully_weighted(
            model, sample, loss.moments, loss.targets, [gamma.times(np.eye(len(model.statistics))) for gamma in gammas]
        )
        return Summary(full.loss, gammas, (*notes, *full.notes))

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, None]:
        return squares_measures(solution, _baseline(solution), ordinal_srmr(solution)), None

    def score_covariance(self, solution: Solution, fit: Estimation) -> None:
        return None

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        return scaled_difference(restricted, general, None, "difference")


def _refuse_too_many(statistics: int, sample: Dataset) -> None:
    if statistics >= min(*sample.sizes, MOST_STATISTICS):
        cause = f"WLS needs more rows than statistics in every group, and under {MOST_STATISTICS:,} statistics."
        raise DataError(
            "too-few-rows", cause, f"There are {statistics:,}, for {min(sample.sizes):,} rows. Use wlsmv or mlr."
        )


def _fully_weighted(
    model: CompiledModel, sample: Dataset, moments: Moments, targets: Array, gammas: Sequence[Array]
) -> Summary:
    """`gammas` holds each group's covariance matrix (s, s) of the statistics."""
    roots = []
    for group, (gamma, n) in enumerate(zip(gammas, sample.sizes, strict=True)):
        sd = np.sqrt(np.diag(gamma))
        values, vectors = np.linalg.eigh(correlations(gamma)) if sd.all() else (np.zeros(1), gamma)
        if not values[0] > 1e-10:
            cause = f"The weight matrix of WLS is singular{sample.where(group)}."
            raise DataError(
                "singular-weights",
                cause,
                "Some pair of items is too sparse, or a variable is binary. Use wlsmv or mlr.",
            )
        roots.append((vectors / np.sqrt(values * n / group_shares(moments)[0, group])).T / sd)
    notes = []
    if min(sample.sizes) < _ROWS_FOR_EACH * len(model.statistics):
        cause = (
            f"With under {_ROWS_FOR_EACH} rows for each of its {len(model.statistics):,} statistics, WLS "
            "inflates χ² and understates errors."
        )
        notes.append(Diagnostic("small-for-wls", cause, "Prefer wlsmv or mlr."))
    return Summary(WlsLoss(moments, model.statistics, targets, np.array([roots])), notes=tuple(notes))


def _baseline(solution: Solution) -> float:
    """The baseline model leaves some statistics free and puts the rest at 0, so a regression fits it."""
    loss, free = solution.loss, ~baseline_zeros(solution)
    assert isinstance(loss, WlsLoss)
    total = 0.0
    for root, targets in zip(loss.weights[0], loss.targets[0], strict=True):
        whitened, basis = root @ targets, np.linalg.qr(root[:, free])[0]
        total += np.sum((whitened - basis @ (basis.T @ whitened)) ** 2)
    return float(total * loss.moments.n.sum())

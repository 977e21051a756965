"""Least squares on thresholds and polychoric correlations (Muthén 1984; Muthén, du Toit and Spisic 1997)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.folds import Folds
from fsel.diagnostics import Progress
from fsel.engine.least_squares import DwlsLoss, group_shares
from fsel.engine.solution import Solution
from fsel.estimators.base import Difference, Estimation, Estimator, Summary, scaled_difference
from fsel.estimators.difference_tests import difference_traces, satorra_bentler_2001
from fsel.estimators.null_samples import Draw, perturbed_statistics
from fsel.estimators.pairwise_lcv import cross_validate_ordered
from fsel.estimators.squares_inference import (
    ordinal_baseline,
    ordinal_meat,
    ordinal_robust,
    ordinal_srmr,
    squares_measures,
)
from fsel.inference.corrections import Sandwich, Traces, robust_measures, scaled_measures
from fsel.inference.fit_indices import Measures
from fsel.inference.lcv import Validation
from fsel.stats.moments import Moments


@dataclass(frozen=True, eq=False)
class _LatentMoments(Moments):
    """The moments of latent responses. They give starts and residuals; the loss has the statistics."""

    absent: Mask | None = None

    @property
    def unseen(self) -> Mask:  # type: ignore[override]
        return super().unseen if self.absent is None else self.absent


class Wlsmv(Estimator):
    name = "wlsmv"
    label = "diagonally weighted least squares, robust errors (WLSMV)"
    description = (
        "diagonally weighted least squares with robust standard errors and a mean- and variance-adjusted test "
        "statistic (WLSMV)"
    )
    bootstrap_note = "Δχ² is not scaled: the samples have the sampling errors of the real thresholds and correlations."
    for_ordered = needs_rows = has_scaled_test = True
    has_likelihood = assumes_normality = False
    leading_indices: tuple[str, ...] = ("_scaled",)
    """The robust indices often do not exist here, and the scaled ones are the customary ones."""

    def weights(self, variances: Array) -> Array:
        """From the asymptotic variances of the statistics."""
        return 1 / variances

    def used(self, traces: Traces) -> Traces:
        """Those that its test is corrected by."""
        return traces

    def summarize(self, model: CompiledModel, sample: Dataset) -> Summary:
        groups = sample.polychorics(model.layout.given.tolist())
        gammas = tuple(group.gamma() for group in groups)
        mean, cov = (np.array([part]) for part in zip(*(group.joint_moments() for group in groups), strict=True))
        n = np.array([sample.sizes], dtype=float)
        moments = _LatentMoments(n, mean, cov, absent=np.array([[group.unseen for group in groups]]))
        variances = np.array([[gamma.variances for gamma in gammas]]) * n[..., None]
        known = variances > 0
        weights = known * group_shares(moments)[..., None] * self.weights(np.where(known, variances, 1))
        loss = DwlsLoss(moments, model.statistics, np.array([[group.statistics for group in groups]]), weights)
        return Summary(loss, gammas, tuple(note for group in groups for note in group.notes()))

    def measures(self, solution: Solution, sample: Dataset, summary: Summary) -> tuple[Measures, Sandwich | None]:
        plain = squares_measures(solution, ordinal_baseline(solution), ordinal_srmr(solution))
        plain["pvalue"] = plain["rmsea_pvalue"] = np.array([np.nan])  # the plain statistic is not χ²
        found, n = ordinal_robust(solution, summary.gammas), solution.moments.n
        measures = plain | scaled_measures(plain, self.used(found.own), self.used(found.baseline), (n - 1).mean(-1))
        return measures | (robust_measures(plain, *found.misfit, n.mean(-1)) if found.misfit else {}), found.sandwich

    def by_group(self, solution: Solution) -> dict[str, Array]:
        return super().by_group(solution) | {"srmr": ordinal_srmr(solution)}

    def score_covariance(self, solution: Solution, fit: Estimation) -> Array | None:
        return ordinal_meat(solution, fit.summary.gammas)

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        return scaled_difference(restricted, general, difference_traces(restricted, general), "satorra-2000")

    def null_samples(self, null: Solution, sample: Dataset, summary: Summary) -> Draw:
        return perturbed_statistics(null, summary.gammas)

    def casewise(self, solution: Solution, sample: Dataset) -> None:
        return None

    def can_cross_validate(self, model: CompiledModel) -> bool:
        return len(model.table.thresholds) == len(model.observed)

    def cross_validate(
        self, solutions: Mapping[str, Solution], folds: Folds, progress: Progress | None
    ) -> dict[str, Validation]:
        return cross_validate_ordered(solutions, folds, self, progress) if solutions else {}


class Dwls(Wlsmv):
    """The plain statistic is not χ², so the corrected test is added here too, and leads."""

    name = "dwls"


class Wlsm(Wlsmv):
    name = "wlsm"
    label = "diagonally weighted least squares, robust errors and mean-adjusted test (WLSM)"
    description = (
        "diagonally weighted least squares with robust standard errors and a mean-adjusted test statistic (WLSM)"
    )

    def used(self, traces: Traces) -> Traces:
        return Traces(traces.first)

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        usual = satorra_bentler_2001(restricted, general)
        return usual if np.isfinite(usual.pvalue) else super().difference_test(restricted, general)


class OrderedUls(Wlsmv):
    name = "uls"
    label = description = "unweighted least squares"
    has_modindices = False

    def weights(self, variances: Array) -> Array:
        return np.ones(variances.shape)


class Ulsmv(OrderedUls):
    name = "ulsmv"

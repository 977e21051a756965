"""Every estimator by name: a compiled model and a sample in; the solution, measures and covariance out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal
from fsel.algebra.ram import observed_moments
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.options import refuse_pairwise
from fsel.diagnostics import DataError, Diagnostic, OptionError
from fsel.engine.least_squares import DwlsLoss, GlsLoss, group_shares
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.search import Solution, fit, fit_ml
from fsel.estimators import least_squares as weighted
from fsel.estimators import robust_ml as robust
from fsel.inference.corrections import Misfit, Sandwich, robust_measures, scaled_measures
from fsel.inference.errors import ml_covariance
from fsel.inference.fit_indices import Measures, ml_measures, srmr_by_group
from fsel.stats.gamma import Gamma
from fsel.stats.moments import Moments

LIKELIHOOD = ("ml", "mlm", "mlr")
Estimator = Literal["ml", "mlm", "mlr", "gls", "uls", "wlsmv"]
ESTIMATORS = get_args(Estimator)
MOST_DERIVATIVES = 200_000_000
"""Of statistics times parameters, for the estimators that weight each statistic."""
_UNLIKE_UNITS = 5.0

AnyLoss = Likelihood | GlsLoss | DwlsLoss


class Estimation(NamedTuple):
    """One model fitted to one sample. Arrays have a leading axis of 1, as for any batch."""

    estimator: str
    sample: Dataset
    solution: Solution
    measures: Measures
    covariance: Array
    """(1, k, k) of the map's coordinates"""
    sandwich: Sandwich | None = None
    notes: tuple[Diagnostic, ...] = ()


class Summary(NamedTuple):
    """What an estimator takes from one sample."""

    loss: AnyLoss
    gammas: tuple[Gamma, ...] = ()
    notes: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True, eq=False)
class _LatentMoments(Moments):
    """The moments of latent responses. They give starts and residuals; the loss has the statistics."""

    absent: Mask | None = None

    @property
    def unseen(self) -> Mask:  # type: ignore[override]
        return super().unseen if self.absent is None else self.absent


def estimate(
    model: CompiledModel, sample: Dataset, estimator: str | None = None, start: Array | None = None
) -> Estimation:
    """`model` is suited to the sample, as by `api.prepare.prepare`. None is the default estimator for it."""
    estimator = choose_estimator(model, sample, estimator)
    model = _with_free_covariates(model, estimator)
    summary = summarize(model, sample, estimator)
    return with_inference(fit_loss(model, summary.loss, start), sample, estimator, summary)


def estimate_usable(
    model: CompiledModel, samples: Mapping[int, Dataset], estimator: str | None = None
) -> tuple[dict[int, Estimation], dict[int, Diagnostic]]:
    """Fit samples with the same groups, categories and treatment of missing values as one batch.

    Also says why any could not be summarized. If that holds for all, the first one's error is raised.
    """
    for sample in samples.values():
        estimator = choose_estimator(model, sample, estimator)
    estimator = estimator or "ml"
    model = _with_free_covariates(model, estimator)
    summaries, errors = dict[int, Summary](), dict[int, DataError]()
    for number, sample in samples.items():
        try:
            summaries[number] = summarize(model, sample, estimator)
        except DataError as error:
            errors[number] = error
    if not summaries:
        raise next(iter(errors.values()))
    batch = fit_loss(model, joined([summary.loss for summary in summaries.values()]))
    fits = {
        number: with_inference(batch.of_members(SINGLE_FIT + member, summary.loss), samples[number], estimator, summary)
        for member, (number, summary) in enumerate(summaries.items())
    }
    return fits, {number: error.diagnostic for number, error in errors.items()}


def estimate_many(model: CompiledModel, samples: Sequence[Dataset], estimator: str | None = None) -> list[Estimation]:
    """For samples that are known to be usable."""
    return list(estimate_usable(model, dict(enumerate(samples)), estimator)[0].values())


def at_covariate_means(estimation: Estimation) -> Estimation:
    """The same model with its covariates centred, so that scores and reliability do not depend on their origin.

    The fit itself, if nothing would change, or if the model is about that origin and so fits differently.
    """
    model, sample = estimation.solution.model, estimation.sample
    names = [name for name in model.without_origin if name not in sample.centre]
    if not (names and model.table.means and sample.rows):
        return estimation
    centred = estimate(model, sample.centred(names), estimation.estimator)
    same = np.allclose(centred.solution.discrepancy, estimation.solution.discrepancy, 1e-4, 1e-7)
    return centred if centred.solution.converged[0] and (same or model.table.thresholds) else estimation


def _with_free_covariates(model: CompiledModel, estimator: str) -> CompiledModel:
    """Unlike the likelihood, GLS and ULS are not least at the covariates' sample moments, so they estimate them."""
    fixed = estimator in ("gls", "uls") and model.table.roles.covariates and not model.table.thresholds
    return model.with_options(random_x=True) if fixed else model


def choose_estimator(model: CompiledModel, sample: Dataset, estimator: str | None) -> str:
    """The estimator's name, once it is known to suit the model and the data."""
    ordinal = bool(model.table.thresholds)
    estimator = estimator or ("wlsmv" if ordinal else "ml")
    if ordinal and estimator not in ("wlsmv", "uls"):
        cause = f"The estimator {estimator} treats items as continuous, and this model has ordered ones."
        raise OptionError("ignored-option", cause, "Use --estimator wlsmv, or leave out --ordered and thresholds.")
    if estimator == "wlsmv" and not ordinal:
        raise OptionError(
            "missing-option", "WLSMV is for ordered items.", "Name them with --ordered, or --ordered all."
        )
    if not ordinal:
        refuse_pairwise(sample.missing)
    if sample.matrix is not None and estimator in ("mlm", "mlr"):
        cause = f"The estimator {estimator} needs the rows of data, and --cov gives none."
        raise OptionError("ignored-option", cause, "Give the rows, or use ml, gls or uls.")
    if sample.missing == "fiml" and estimator not in ("ml", "mlr"):
        rows = f"the {sample.incomplete:,} rows with missing values" if sample.incomplete else "rows by FIML"
        remedy = "Leave them out with --missing listwise, or keep them with --estimator mlr."
        raise OptionError("gaps-not-kept", f"The estimator {estimator} cannot keep {rows}.", remedy)
    if sample.missing == "fiml" and estimator == "mlr":
        robust.refuse_too_many_for_fiml(len(model.observed))
    return estimator


def summarize(model: CompiledModel, sample: Dataset, estimator: str) -> Summary:
    if estimator in LIKELIHOOD:
        return Summary(Likelihood(sample.moments))
    if model.table.thresholds:
        return _ordinal_summary(model, sample, estimator)
    n = sample.moments.n
    moments = replace(sample.moments, cov=sample.moments.cov * (n / (n - 1))[..., None, None])
    if estimator == "gls":
        return Summary(GlsLoss(moments))
    targets = model.statistics.of_moments(moments.mean, moments.cov)
    unit = np.exp(np.log(diagonal(moments.cov)).mean())  # keeps the engine's tolerances meaningful
    weights = np.broadcast_to(group_shares(moments)[..., None] / unit**2, targets.shape)
    return Summary(DwlsLoss(moments, model.statistics, targets, weights), notes=_unlike_units(model, moments))


def _unlike_units(model: CompiledModel, moments: Moments) -> tuple[Diagnostic, ...]:
    sd = np.sqrt(diagonal(moments.cov)[0].mean(0))
    if sd.max() < _UNLIKE_UNITS * sd.min():
        return ()
    wide, narrow = model.observed[sd.argmax()], model.observed[sd.argmin()]
    cause = f"The SD of {wide} is {sd.max() / sd.min():,.0f} times that of {narrow}, and ULS depends on the units."
    return (Diagnostic("unlike-units", cause, "Rescale the variables, or use ml or gls."),)


def _ordinal_summary(model: CompiledModel, sample: Dataset, estimator: str) -> Summary:
    groups = sample.polychorics(model.layout.given.tolist())
    gammas = tuple(group.gamma() for group in groups)
    mean, cov = (np.array([part]) for part in zip(*(group.joint_moments() for group in groups), strict=True))
    n = np.array([sample.sizes], dtype=float)
    moments = _LatentMoments(n, mean, cov, absent=np.array([[group.unseen for group in groups]]))
    variances = np.array([[gamma.variances for gamma in gammas]]) * n[..., None]
    known = variances > 0
    weights = known * group_shares(moments)[..., None] / (np.where(known, variances, 1) if estimator == "wlsmv" else 1)
    loss = DwlsLoss(moments, model.statistics, np.array([[group.statistics for group in groups]]), weights)
    return Summary(loss, gammas, tuple(note for group in groups for note in group.notes()))


def joined(losses: Sequence[AnyLoss]) -> AnyLoss:
    """Losses of one kind as one batch."""
    parts = [loss.moments for loss in losses]
    n, mean, cov = (np.concatenate([getattr(part, name) for part in parts]) for name in ("n", "mean", "cov"))
    patterns = tuple(own for part in parts for own in part.patterns or ()) or None
    moments, first = Moments(n, mean, cov, patterns, all(part.settled for part in parts)), losses[0]
    if not isinstance(first, DwlsLoss):
        return type(first)(moments)
    targets, weights = (np.concatenate([getattr(loss, name) for loss in losses]) for name in ("targets", "weights"))
    return DwlsLoss(moments, first.statistics, targets, weights)


def fit_loss(model: CompiledModel, loss: AnyLoss, start: Array | None = None, thorough: bool = True) -> Solution:
    """Exploratory blocks are left to `with_inference` to rotate, but a mere refit keeps to the rotation of its
    start.
    """
    if model.axes:
        from fsel.inference.esem import fit_anchored, rotated

        found = fit_anchored(model, loss, start, thorough, fit_loss)
        return found if start is None or thorough else rotated(found, start)
    if isinstance(loss, Likelihood):
        return fit_ml(model, loss.moments, start, thorough)
    if isinstance(loss, DwlsLoss) and (size := loss.targets[0].size * len(model.map.moving)) > MOST_DERIVATIVES:
        cause = f"Statistics times parameters come to {size:,}; this estimator's limit is {MOST_DERIVATIVES:,}."
        raise DataError("model-too-large", cause, "Fit fewer items at a time, or use maximum likelihood.")
    return fit(model, loss, start, thorough)


def with_rotation(solution: Solution, guide: Array | None = None) -> Solution:
    """The engine leaves exploratory blocks in any rotation, which is enough for their fit but not for estimates."""
    if not solution.model.axes:
        return solution
    from fsel.inference.esem import rotated

    return rotated(solution, guide)


def joined_solution(fits: Sequence[Estimation]) -> Solution:
    """The solutions of one model as one batch."""
    solutions = [own.solution for own in fits]
    loss = joined([cast(AnyLoss, solution.loss) for solution in solutions])
    parts = map(np.concatenate, zip(*(solution.by_member for solution in solutions), strict=True))
    return Solution(solutions[0].model, loss, *parts)


def with_inference(
    solution: Solution, sample: Dataset, estimator: str | None = None, summary: Summary | None = None
) -> Estimation:
    """The measures and the covariance of a solution, a batch of one, that the estimator's loss gave."""
    solution = with_rotation(solution)
    if summary is None or estimator is None:
        estimator = choose_estimator(solution.model, sample, estimator)
        summary = summarize(solution.model, sample, estimator)
    with np.errstate(all="ignore"):
        measures, sandwich = _measures(estimator, sample, summary, solution)
        covariance = ml_covariance(solution, SINGLE_FIT) if sandwich is None else sandwich.covariance[None]
    if not solution.converged[0]:
        covariance[:] = np.nan
    notes = summary.notes
    if solution.converged[0] and measures["df"][0] > 0 and np.isnan(measures.get("chisq_scaled", 0)).any():
        cause = "The scaled test cannot be computed: its scaling factor is undefined or not positive."
        remedy = "The sample is too small or sparse for it, or the model is empirically under-identified."
        notes += (Diagnostic("no-scaled-test", cause, remedy),)
    return Estimation(estimator, sample, solution, measures, covariance, sandwich, notes)


def _measures(
    estimator: str, sample: Dataset, summary: Summary, solution: Solution
) -> tuple[Measures, Sandwich | None]:
    if estimator == "ml":
        return ml_measures(solution), None
    n = solution.moments.n
    chisq = float(n.sum() * solution.discrepancy[0])
    if estimator in LIKELIHOOD:
        plain = ml_measures(solution)
        found = (robust.mlm if estimator == "mlm" else robust.mlr)(solution, sample.rows)
        usual = Misfit(chisq, found.own.first), Misfit(plain["baseline_chisq"][0], found.baseline.first)
        return _corrected(plain, found._replace(misfit=found.misfit or usual), n.mean(-1), n.mean(-1)), found.sandwich
    if summary.gammas:
        plain = weighted.squares_measures(solution, chisq, weighted.ordinal_baseline(solution), group_srmr(solution))
        plain["pvalue"] = plain["rmsea_pvalue"] = np.array([np.nan])  # the plain statistic is not χ²
        found = weighted.ordinal_robust(solution, summary.gammas)
        return _corrected(plain, found, (n - 1).mean(-1), n.mean(-1)), found.sandwich
    if estimator == "uls":
        chisq = weighted.residual_test(solution)
    measures = weighted.squares_measures(solution, chisq, weighted.gls_baseline(solution), group_srmr(solution))
    return measures, weighted.uls_sandwich(solution) if estimator == "uls" else None


def _corrected(plain: Measures, found: robust.Robust, test_n: Array, n: Array) -> Measures:
    measures = plain | scaled_measures(plain, found.own, found.baseline, test_n)
    return measures if found.misfit is None else measures | robust_measures(plain, *found.misfit, n)


def group_srmr(solution: Solution) -> Array:
    """(g,)"""
    return weighted.ordinal_srmr(solution) if solution.model.table.thresholds else srmr_by_group(solution)[0]


def fit_by_group(estimation: Estimation) -> dict[str, Array | Index]:
    """Columns (g,): each group's size, its part of the test statistic, and its SRMR."""
    solution, measures = estimation.solution, estimation.measures
    loss, moments, layout = solution.loss, solution.moments, solution.model.layout
    with np.errstate(all="ignore"):
        if isinstance(loss, DwlsLoss | GlsLoss):
            chisq = moments.n.sum() * loss.at(layout, solution.values, SINGLE_FIT).by_group[0]
        else:
            chisq = 2 * (moments.saturated_logl - moments.logl(*observed_moments(layout, solution.values)))[0]
        columns = {"chisq": np.maximum(chisq, 0), "srmr": group_srmr(solution)}
    if estimation.estimator == "uls" and not solution.model.table.thresholds:
        del columns["chisq"]  # the residual test is no sum over groups
    if "chisq_scaled" in measures:
        shift = measures.get("chisq_shift", 0) * moments.n[0] / moments.n.sum()
        columns["chisq_scaled"] = columns["chisq"] / measures["chisq_scaling_factor"] + shift
    return {"group": np.arange(len(chisq)) + 1, "n": moments.n[0].astype(np.intp), **columns}

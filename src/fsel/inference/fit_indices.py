"""The test of fit, the fit indices and the information criteria, as lavaan defines them. Each is an array (b,)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, diagonal, lower_triangle
from fsel.algebra.normal import LOG_2PI
from fsel.algebra.ram import observed_moments
from fsel.compiler.model import CompiledModel
from fsel.engine.solution import Solution
from fsel.stats.moments import Moments

Measures = dict[str, Array]

_CLOSE_FIT = 0.05
_PERCENTILES = np.array([[0.95], [0.05]])


class Baseline(NamedTuple):
    """The model in which nothing covaries but the covariates among themselves."""

    logl: Array
    df: Array
    covariate_logl: Array
    """The part of every log-likelihood that the covariates alone account for."""


def chisq_and_indices(
    npar: int, chisq: Array, df: Array, baseline: tuple[Array, Array], n: Array, intervals: bool = True
) -> Measures:
    """What every estimator reports, from its χ² and the baseline model's χ² and df. `n` is the mean group size."""
    return {
        "npar": np.full(len(chisq), npar),
        "chisq": chisq,
        "df": df,
        "pvalue": chisq_pvalue(chisq, df),
        "baseline_chisq": baseline[0],
        "baseline_df": baseline[1],
        **incremental_fit(chisq, df, *baseline),
        **rmsea_measures(chisq, df, n, intervals),
    }


def likelihood_criteria(unrestricted: Array, chisq: Array, npar: int, n: Array) -> Measures:
    logl = unrestricted - chisq / 2
    penalties: dict[str, Array | int] = {"aic": 2, "bic": np.log(n), "abic": np.log((n + 2) / 24)}
    criteria = {name: -2 * logl + penalty * npar for name, penalty in penalties.items()}
    return {"logl": logl, "unrestricted_logl": unrestricted, **criteria}


def chisq_of(solution: Solution, df: Array, chisq: Array | None = None) -> Array:
    """n · F unless it is given: NaN if the fit did not converge, and 0 for the rounding error of a saturated model."""
    n = solution.moments.n.sum(-1)
    chisq = np.where(solution.converged, n * solution.discrepancy if chisq is None else chisq, np.nan)
    return np.where((df == 0) & (chisq < 1e-9 * n), 0.0, chisq)


def ml_measures(solution: Solution, intervals: bool = True) -> Measures:
    """Log-likelihoods are conditional on the fixed covariates. A fit that did not converge has NaN for its measures."""
    model, moments = solution.model, solution.moments
    n, saturated, baseline = moments.n.sum(-1), moments.saturated_logl.sum(-1), independence(model, moments)
    chisq = chisq_of(solution, df := degrees_of_freedom(model, moments))
    against = np.maximum(2 * (saturated - baseline.logl), 0), baseline.df
    return {
        **chisq_and_indices(model.npar, chisq, df, against, n / model.table.groups, intervals),
        **likelihood_criteria(saturated - baseline.covariate_logl, chisq, model.npar, n),
        "srmr": np.where(solution.converged, (srmr_by_group(solution) * moments.n).sum(-1) / n, np.nan),
    }


def degrees_of_freedom(model: CompiledModel, moments: Moments) -> Any:
    """A covariance that nobody was seen on is no statistic to account for."""
    unseen = moments.unseen
    return model.df - (model.count_unseen(unseen) if unseen.any() else np.zeros(len(moments), dtype=int))


def count_baseline_df(model: CompiledModel, moments: Moments) -> Array:
    """(b,) the covariances that were seen, and that the baseline model puts at 0."""
    exogenous = model.exogenous
    free = exogenous[:, None] | exogenous if len(model.layout.given) else np.outer(exogenous, exogenous)
    rows, columns = np.nonzero(np.tril(~free, -1))
    return (~moments.unseen[..., rows, columns]).sum((1, 2))


def independence(model: CompiledModel, moments: Moments) -> Baseline:
    covariate = model.exogenous
    means, variances = moments.margins
    with np.errstate(all="ignore"):
        separate = (-0.5 * moments.answered * (LOG_2PI + 1 + np.log(variances)))[..., ~covariate].sum((1, 2))
    logl = separate
    if covariate.any():
        cov = moments.cov * np.outer(covariate, covariate)
        diagonal(cov)[..., ~covariate] = variances[..., ~covariate]
        logl = moments.logl(np.where(covariate, moments.mean, means), cov).sum(-1)
    return Baseline(logl, count_baseline_df(model, moments), (logl - separate) * (not model.options.random_x))


def chisq_pvalue(chisq: Array, df: Array) -> Array:
    return np.where(df > 0, special.chdtrc(np.where(df > 0, df, 1), np.maximum(chisq, 0)), np.nan)


def incremental_fit(chisq: Array, df: Array, baseline_chisq: Array, baseline_df: Array) -> Measures:
    """CFI (Bentler 1990) and TLI (Tucker and Lewis 1973)."""
    excess, baseline_excess = chisq - df, baseline_chisq - baseline_df
    worst = np.maximum(np.maximum(excess, baseline_excess), 0)
    with np.errstate(all="ignore"):
        cfi = np.where(worst == 0, 1.0, 1 - np.maximum(excess, 0) / worst)
        tli = np.where((df <= 0) & ~np.isnan(chisq), 1.0, 1 - excess * baseline_df / (baseline_excess * df))
    return {"cfi": cfi, "tli": tli}


def rmsea_measures(chisq: Array, df: Array, n: Array, intervals: bool = True) -> Measures:
    """RMSEA with its 90% interval and test of close fit (Browne and Cudeck 1992). `n` is the mean group size."""
    tested = df > 0
    df = np.where(tested, df, 1.0)
    size = np.where(tested, n * df, np.inf)
    with np.errstate(all="ignore"):
        measures = {"rmsea": np.sqrt(np.maximum(chisq - df, 0) / size)}
        if intervals:
            central = special.chdtr(df, chisq) <= _PERCENTILES
            lower, upper = np.sqrt(np.where(central, 0, special.chndtrinc(chisq, df, _PERCENTILES)) / size)
            close = np.where(tested, 1 - special.chndtr(chisq, df, _CLOSE_FIT**2 * n * df), np.nan)
            measures |= {"rmsea_ci_lower": lower, "rmsea_ci_upper": upper, "rmsea_pvalue": close}
    return measures


def residual_moments(solution: Solution) -> tuple[Array, Array]:
    """Sample less implied means (b, g, p) and covariances (b, g, p, p), in sample SDs. NaN for an unseen pair."""
    moments, layout = solution.moments, solution.model.layout
    with np.errstate(all="ignore"):
        mean, cov = observed_moments(layout, solution.values)
        sd = np.sqrt(diagonal(moments.cov))
        residuals = (moments.cov - cov) / (sd[..., :, None] * sd[..., None, :])
        return (moments.mean - mean) / sd * layout.means * ~diagonal(moments.unseen), np.where(
            moments.unseen, np.nan, residuals
        )


def srmr_by_group(solution: Solution) -> Array:
    """(b, g), Bentler's (1995) form. Means count if they are modelled."""
    means, residuals = residual_moments(solution)
    rows, columns = lower_triangle(means.shape[-1])
    seen = ~solution.moments.unseen[..., rows, columns]
    total = (np.where(seen, residuals[..., rows, columns], 0) ** 2).sum(-1) + (means**2).sum(-1)
    return np.sqrt(total / (seen.sum(-1) + seen[..., rows == columns].sum(-1) * solution.model.layout.means))

"""The test of fit, the fit indices and the information criteria, as lavaan defines them. Each is an array (b,)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, diagonal, lower_triangle
from fsel.algebra.normal import LOG_2PI
from fsel.algebra.ram import observed_moments
from fsel.compiler.model import CompiledModel
from fsel.engine.search import Solution
from fsel.stats.moments import Moments

Measures = dict[str, Array]

_CLOSE_FIT = 0.05
_PERCENTILES = np.array([0.95, 0.05])
_EXACT_NONCENTRALITY = 1e5
"""Past this χ², the noncentral distribution is as good as normal, and much quicker taken so."""


class Baseline(NamedTuple):
    """The model in which nothing covaries but the covariates among themselves."""

    logl: Array
    df: Array
    covariate_logl: Array
    """The part of every log-likelihood that the covariates alone account for."""


def ml_measures(solution: Solution) -> Measures:
    """Log-likelihoods are conditional on the fixed covariates. A fit that did not converge has NaN for its measures."""
    model, moments = solution.model, solution.moments
    n = moments.n.sum(-1)
    baseline = independence(model, moments)
    saturated = moments.saturated_logl.sum(-1)
    df, chisq = degrees_of_freedom(model, moments), np.where(solution.converged, n * solution.discrepancy, np.nan)
    chisq[(df == 0) & (chisq < 1e-11 * n)] = 0
    baseline_chisq = np.maximum(2 * (saturated - baseline.logl), 0)
    logl = saturated - baseline.covariate_logl - chisq / 2
    return {
        "npar": np.full(len(n), model.npar),
        "chisq": chisq,
        "df": df,
        "pvalue": chisq_pvalue(chisq, df),
        "baseline_chisq": baseline_chisq,
        "baseline_df": baseline.df,
        **incremental_fit(chisq, df, baseline_chisq, baseline.df),
        "logl": logl,
        "unrestricted_logl": saturated - baseline.covariate_logl,
        **information_criteria(logl, model.npar, n),
        **rmsea_measures(chisq, df, n / model.table.groups),
        "srmr": np.where(solution.converged, srmr(solution), np.nan),
    }


def information_criteria(logl: Array, npar: int, n: Array) -> Measures:
    penalties: dict[str, Array | int] = {"aic": 2, "bic": np.log(n), "abic": np.log((n + 2) / 24)}
    return {name: -2 * logl + penalty * npar for name, penalty in penalties.items()}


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


def rmsea_measures(chisq: Array, df: Array, n: Array) -> Measures:
    """RMSEA with its 90% interval and test of close fit (Browne and Cudeck 1992). `n` is the mean group size."""
    tested = df > 0
    df = np.where(tested, df, 1.0)
    size = np.where(tested, n * df, np.inf)
    close = _CLOSE_FIT**2 * n * df
    with np.errstate(all="ignore"):
        lower, upper = np.sqrt(_noncentralities(chisq, df) / size)
        return {
            "rmsea": np.sqrt(np.maximum(chisq - df, 0) / size),
            "rmsea_ci_lower": lower,
            "rmsea_ci_upper": upper,
            "rmsea_pvalue": np.where(tested, 1 - special.chndtr(chisq, df, close), np.nan),
        }


def _noncentralities(chisq: Array, df: Array) -> Array:
    """(2, b) those at which `chisq` is the 95th and the 5th percentile, or 0 if it is a lower one even at 0.

    Newton's method from the normal approximation; the derivative is half the difference to df + 2.
    """
    result = np.where(np.isnan(chisq), np.nan, np.zeros((2, 1)))
    side, own = np.nonzero(special.chdtr(df, chisq) > _PERCENTILES[:, None])
    x, df, probability = chisq[own], df[own], _PERCENTILES[side]
    z = special.ndtri(probability)
    guess = np.maximum(x - df + 2 * z * z - z * np.sqrt(np.maximum(4 * x - 2 * df + 4 * z * z, 0)), 0)
    live = np.flatnonzero(x < _EXACT_NONCENTRALITY)
    for _ in range(50):
        below = special.chndtr(x[live], df[live], guess[live])
        step = 2 * (below - probability[live]) / (below - special.chndtr(x[live], df[live] + 2, guess[live]))
        guess[live] = np.maximum(guess[live] + step, guess[live] / 10)
        live = live[np.abs(step) > 1e-4 * np.minimum(guess[live], 1) + 1e-9]
        if not len(live):
            break
    result[side, own] = guess
    return result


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


def srmr(solution: Solution) -> Array:
    n = solution.moments.n
    return (srmr_by_group(solution) * n).sum(-1) / n.sum(-1)

"""Difference tests for nested models under the robust estimators, as functions of the two fits.

Both must be fits of the same rows by the same estimator. They may name the variables in different orders.
"""

from collections.abc import Callable, Sequence

import numpy as np

from fsel.algebra.linalg import Array, Index, correlations, diagonal, invert, reciprocal_condition
from fsel.algebra.ram import observed_moments
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.base import Difference, Estimation, scaled_difference
from fsel.estimators.robust_traces import Robust
from fsel.estimators.squares_inference import statistic_slopes
from fsel.inference.corrections import Traces
from fsel.inference.errors import information, within_moves
from fsel.stats.moments import Moments


def satorra_bentler_2001(restricted: Estimation, general: Estimation) -> Difference:
    """The factor is (df₀ c₀ − df₁ c₁) / (df₀ − df₁), which a small sample can make negative."""
    return scaled_difference(restricted, general, Traces(_trace(restricted) - _trace(general)), "satorra-bentler-2001")


def satorra_bentler_2010(
    restricted: Estimation, general: Estimation, corrections: Callable[[Solution, Sequence[Array], bool], Robust]
) -> Difference:
    """As in 2001, with the general model's factor taken at the restricted estimates, which keeps it positive.

    There the observed information of MLR need not be positive definite. Both models then use the expected one.
    """
    pair = (restricted.solution, restricted.sample.rows), (_embedded(restricted, general), general.sample.rows)
    trace = np.nan
    with np.errstate(all="ignore"):
        for observed in (True, False):
            if not trace > 0:
                found = [corrections(*fit, observed) for fit in pair]
                trace = found[0].own.first - found[1].own.first
    return scaled_difference(restricted, general, Traces(trace), "satorra-bentler-2010")


def difference_traces(restricted: Estimation, general: Estimation) -> Traces:
    """From the directions in which the general model can move and the restricted one cannot (Satorra 2000)."""
    assert general.sandwich is not None
    assert restricted.sandwich is not None
    known, bread, meat = general.sandwich.for_tests or (
        information(general.solution, SINGLE_FIT, observed=False)[0],
        *general.sandwich[:2],
    )
    if not (np.isfinite(bread).all() and np.isfinite(restricted.sandwich.bread).all()):
        return Traces(np.nan)
    shared = _matching_moves(restricted.solution, general.solution)
    if restricted.solution.model.restrictions or restricted.solution.model.axes:
        shared = shared @ _free_directions(restricted.sandwich.bread)
    product = (bread - within_moves(known, shared)) @ meat
    return Traces(float(np.trace(product)), float(np.vdot(product, product.T)))


def _trace(fit: Estimation) -> float:
    df = fit.measures["df"][0]
    return float(df * fit.measures["chisq_scaling_factor"][0]) if df else 0.0


def _embedded(restricted: Estimation, general: Estimation) -> Solution:
    """The general model at the values that imply the restricted model's moments."""
    own, other = general.solution, restricted.solution
    order = np.array([other.model.observed.index(name) for name in own.model.observed])
    mean, cov = observed_moments(other.model.layout, other.values)
    mean = mean[..., order] if other.model.layout.means else own.moments.mean
    found = fit_model(own.model, Likelihood(Moments(own.moments.n, mean, cov[..., order[:, None], order])), own.values)
    return Solution(own.model, own.loss, found.values, other.discrepancy, found.converged, found.iterations)


def _matching_moves(restricted: Solution, general: Solution) -> Array:
    """(k₁, k₀) by least squares, the general model's moves that change the statistics as each restricted one does."""
    inner, outer = restricted.model.map, general.model.map
    gram, crossed = np.zeros((outer.size, outer.size)), np.zeros((outer.size, inner.size))
    for one, other, (own, _), (used, _) in zip(
        _slopes(restricted), _slopes(general), inner.blocks, outer.blocks, strict=True
    ):
        gram[np.ix_(used, used)] += other.T @ other
        crossed[np.ix_(used, own)] += other.T @ one
    sizes, gram = np.sqrt(diagonal(gram))[:, None], correlations(gram)
    inverse = invert(gram)[0] if reciprocal_condition(gram) > 1e-12 else np.linalg.pinv(gram, 1e-12, hermitian=True)
    return inverse @ (crossed / sizes) / sizes


def _slopes(solution: Solution) -> list[Array]:
    """Each group's Δ in standard units, with the statistics in an order that depends on the variables' names alone."""
    statistics, order = solution.model.statistics, _by_name(solution)
    sd = np.r_[np.sqrt(diagonal(solution.moments.cov[0]).mean(0)), 1]
    sd[solution.model.layout.ordered] = 1
    (item, source, _), (rows, columns) = statistics.first, statistics.second
    units = np.r_[sd[item] / sd[source], sd[rows] * sd[columns]]
    return [(own / units[:, None])[order] for own in statistic_slopes(solution)]


def _by_name(solution: Solution) -> Index:
    statistics = solution.model.statistics
    rank = np.argsort(np.argsort([*solution.model.observed, ""]))
    (item, source, _), (rows, columns) = statistics.first, statistics.second
    low, high = np.sort([rank[rows], rank[columns]], axis=0)
    return np.r_[np.lexsort((rank[source], rank[item])), len(item) + np.lexsort((low, high))]


def _free_directions(bread: Array) -> Array:
    """A basis (k, d) of the coordinates' moves that the non-linear restrictions allow."""
    values, vectors = np.linalg.eigh(correlations(bread))
    return vectors[:, values > 1e-11] * np.sqrt(diagonal(bread))[:, None]

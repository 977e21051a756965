"""Errors, tests and fit indices for the least-squares estimators. All is for a batch of one."""

from collections.abc import Sequence

import numpy as np

from fsel.algebra.derivatives import blocks, square_traces, traces
from fsel.algebra.linalg import Array, Mask, diagonal, invert, solve
from fsel.algebra.ram import Directions, conditional
from fsel.engine.least_squares import DwlsLoss, GlsLoss
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.estimators.robust_indices import ordinal_misfit
from fsel.estimators.robust_traces import Robust
from fsel.inference.corrections import Sandwich, Traces
from fsel.inference.errors import information, inverse_information
from fsel.inference.fit_indices import (
    Measures,
    chisq_and_indices,
    chisq_of,
    count_baseline_df,
    degrees_of_freedom,
)
from fsel.stats.gamma import Gamma


def squares_measures(solution: Solution, baseline_chisq: float, srmr: Array, chisq: float | None = None) -> Measures:
    """`srmr` is by group. χ² is n · F unless it is given."""
    model, moments, n = solution.model, solution.moments, solution.moments.n
    df, baseline = degrees_of_freedom(model, moments), (np.array([baseline_chisq]), count_baseline_df(model, moments))
    test = chisq_of(solution, df, None if chisq is None else np.array([chisq]))
    measures = chisq_and_indices(model.npar, test, df, baseline, (n - 1).mean(-1))
    return measures | {"srmr": np.where(solution.converged, srmr @ n[0] / n.sum(), np.nan)}


def gls_baseline(solution: Solution) -> float:
    """The statistic of the model in which only the covariates covary. It is linear, so one solve fits it."""
    moments = solution.moments
    exogenous = solution.model.exogenous
    rows, columns = np.nonzero(np.tril(np.outer(exogenous, exogenous)) | np.eye(len(exogenous), dtype=bool))
    directions = Directions(rows, columns, np.where(rows == columns, 0.5, 1.0), rows)
    precision = invert(moments.cov[0])[0]
    pulls = traces(precision, directions)
    explained = (pulls * solve(square_traces(blocks(precision, directions)), pulls)).sum(-1)
    return float((moments.n[0] - 1) @ np.maximum(len(exogenous) - explained, 0) / 2)


def residual_test(solution: Solution) -> float:
    """Browne's (1984) normal-theory test of any consistent estimates: what a Gauss-Newton step leaves of GLS."""
    model = solution.model
    weighted = Solution(
        model, GlsLoss(solution.moments), solution.values, solution.discrepancy, solution.converged, SINGLE_FIT
    )
    local, n = weighted.problem(model.map.coordinates(solution.values), SINGLE_FIT, False), solution.moments.n.sum()
    inverse = inverse_information(solution, SINGLE_FIT, local.information * n / 2)[0]
    score = local.gradient[0] * n / 2
    return float(np.maximum(n * local.value[0] - score @ inverse @ score, 0))


def statistic_slopes(solution: Solution) -> list[Array]:
    """For each group, the derivatives (s, its coordinates) of the implied statistics."""
    model, values = solution.model, solution.values[0]
    slopes = model.statistics.slopes(model.layout, values, conditional(model.layout, values), model.directions)
    return list(slopes) if model.map.plain else [s @ own for s, (_, own) in zip(slopes, model.map.blocks, strict=True)]


def _weights(solution: Solution) -> Array:
    """(g, s), such that the statistic is the weighted sum of squared residuals."""
    assert isinstance(solution.loss, DwlsLoss)
    return solution.loss.weights[0] * solution.moments.n.sum()


def _bread(solution: Solution) -> Array:
    return inverse_information(solution, SINGLE_FIT, information(solution, SINGLE_FIT, observed=False))[0]


def uls_sandwich(solution: Solution) -> Sandwich:
    """With the covariance that normal data give the statistics, applied as S X S so that it is never formed."""
    model, moments = solution.model, solution.moments
    first, (rows, columns) = len(model.statistics.first[0]), model.statistics.second
    meat = np.zeros((model.map.size, model.map.size))
    for group, (slopes, weights) in enumerate(zip(statistic_slopes(solution), _weights(solution), strict=True)):
        cov, used, pulls = moments.cov[0, group], model.map.blocks[group][0], slopes * weights[:, None]
        spread = np.empty(pulls.shape)
        spread[:first] = cov[:first, :first] @ pulls[:first]
        for column, pull in enumerate(pulls[first:].T):
            half = np.zeros(cov.shape)
            half[rows, columns] = pull
            half += half.T
            spread[first:, column] = (cov @ half @ cov)[rows, columns]
        meat[np.ix_(used, used)] += pulls.T @ spread / (moments.n[0, group] - 1)
    return Sandwich(_bread(solution), meat)


def ordinal_robust(solution: Solution, gammas: Sequence[Gamma]) -> Robust:
    """With U = W − WΔ(ΔᵀWΔ)⁻¹ΔᵀW, both traces of UΓ come from ΓWΔ and k × k matrices."""
    model, n = solution.model, solution.moments.n[0]
    meat, cubed = np.zeros((2, model.map.size, model.map.size))
    whole, baseline = np.zeros((2, 2))
    by_group, all_moved = statistic_slopes(solution), []
    for group, (slopes, weights) in enumerate(zip(by_group, _weights(solution), strict=True)):
        spread, used = gammas[group], np.ix_(*[model.map.blocks[group][0]] * 2)
        unbiased = n[group] / (n[group] - 1)
        pulls = slopes * weights[:, None]
        moved = spread.times(pulls) * unbiased
        all_moved.append(moved)
        meat[used] += pulls.T @ moved
        cubed[used] += moved.T @ (moved * weights[:, None])
        own, pairs = weights * unbiased, baseline_zeros(solution)
        squares = spread.square_traces(own, pairs)
        whole += own @ spread.variances, squares[0]
        baseline += (own * pairs) @ spread.variances, squares[1]
    sandwich = Sandwich(_bread(solution), meat)
    second = sandwich.second_trace(whole[1], cubed)
    all_ordered = len(model.table.thresholds) == len(model.observed) > 1 and not solution.moments.unseen.any()
    misfit = ordinal_misfit(solution, gammas, by_group, all_moved, sandwich) if all_ordered else None
    return Robust(sandwich, Traces(whole[0] - sandwich.trace, second), Traces(*baseline), misfit)


def ordinal_meat(solution: Solution, gammas: Sequence[Gamma]) -> Array:
    """ΔᵀWΓWΔ (k, k), the covariance of the scores."""
    model, n = solution.model, solution.moments.n[0]
    meat = np.zeros((model.map.size, model.map.size))
    for group, (slopes, weights) in enumerate(zip(statistic_slopes(solution), _weights(solution), strict=True)):
        pulls, used = slopes * weights[:, None], model.map.blocks[group][0]
        meat[np.ix_(used, used)] += pulls.T @ gammas[group].times(pulls) * n[group] / (n[group] - 1)
    return meat


def baseline_zeros(solution: Solution) -> Mask:
    """(s,) the statistics that the baseline model puts at 0."""
    statistics, exogenous = solution.model.statistics, solution.model.exogenous
    rows, columns = statistics.second
    return np.r_[np.zeros(len(statistics.first[0]), bool), (rows != columns) & ~(exogenous[rows] & exogenous[columns])]


def ordinal_baseline(solution: Solution) -> float:
    assert isinstance(solution.loss, DwlsLoss)
    return float((_weights(solution) * baseline_zeros(solution) * solution.loss.targets[0] ** 2).sum())


def ordinal_srmr(solution: Solution) -> Array:
    """(g,) over the items' variances and covariances given the covariates, in sample SDs."""
    loss, statistics = solution.loss, solution.model.statistics
    assert isinstance(loss, DwlsLoss)
    first, (rows, columns) = len(statistics.first[0]), statistics.second
    residuals = loss.at(solution.model.layout, solution.values, SINGLE_FIT).residuals[0, :, first:]
    variances = np.ones(solution.moments.mean[0].shape)
    variances[:, rows[rows == columns]] = loss.targets[0, :, first:][:, rows == columns]
    seen = ~solution.moments.unseen[0][:, rows, columns]
    asked = ~diagonal(solution.moments.unseen[0])[:, solution.model.layout.ordered]
    variances[variances == 0] = 1
    squares = seen * (rows != columns) * residuals**2 / (variances[:, rows] * variances[:, columns])
    return np.sqrt(squares.sum(-1) / (seen.sum(-1) + asked.sum(-1)))

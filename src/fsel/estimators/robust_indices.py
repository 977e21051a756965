"""What robust fit indices need when the statistic is not the ML discrepancy of complete, continuous data.

With missing values (Zhang and Savalei 2023) and with ordered items (Savalei 2021), the usual indices estimate other
population values than the ones that the cut-offs are for. The remedy is the same: take the complete-data ML
discrepancy at the estimates, and subtract what sampling alone contributes to it. With residuals R(s − σ), where
R = I − Δ(ΔᵀWΔ)⁻¹ΔᵀW, and the normal-theory weights V, that is tr(V R Γ Rᵀ).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsel.algebra.derivatives import jacobian
from fsel.algebra.linalg import Array, Index, cholesky, correlations, invert, lower_triangle
from fsel.algebra.ram import conditional, observed_moments
from fsel.algebra.statistics import mean_slopes
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.inference.corrections import Misfit, Sandwich
from fsel.inference.errors import inverse_information
from fsel.stats.gamma import Gamma

_ROWS_AT_ONCE = 64


class Unrestricted(NamedTuple):
    """One group's q unrestricted moments under missing values, and three matrices (q, q) for its whole sample."""

    rows: Index
    columns: Index
    """Of each moment. Row p is the mean."""
    information: Array
    inverse: Array
    meat: Array
    complete: Array
    """The information that complete rows would have."""


def _sampling_part(whole: float, sandwich: Sandwich, crossed: Array, normal: Array) -> float:
    """tr(V R Γ Rᵀ) from tr(VΓ), ΔᵀWΓVΔ and ΔᵀVΔ."""
    return float(whole - 2 * np.vdot(sandwich.bread, crossed) + np.vdot(sandwich.covariance, normal))


class FimlMisfit:
    """Takes the groups one at a time, so that only one group's large matrices are held."""

    def __init__(self, solution: Solution) -> None:
        self._solution, size = solution, solution.model.map.size
        self._whole, self._baseline, self._sums = 0.0, 0.0, np.zeros((4, size, size))

    def add(self, group: int, own: Unrestricted) -> None:
        model, size = self._solution.model, len(self._solution.model.observed)
        moments = conditional(model.layout, self._solution.values[0, group])
        slopes = jacobian(moments.basis, model.directions, own.rows, own.columns)
        slopes[own.rows == size] = mean_slopes(model.layout, moments, model.directions)[own.columns[own.rows == size]]
        used, by_coordinates = model.map.blocks[group]
        spill = own.meat @ (own.inverse @ own.complete)
        whole = float(np.vdot(own.inverse, spill))
        matrices = own.information, own.meat, spill, own.complete
        slopes = slopes @ by_coordinates
        self._whole += whole
        self._sums[:, used[:, None], used] += [slopes.T @ matrix @ slopes for matrix in matrices]
        exogenous = np.r_[model.exogenous, False]
        free = (own.rows == own.columns) | (own.rows == size) | (exogenous[own.rows] & exogenous[own.columns])
        information, meat, crossed, normal = (matrix[np.ix_(free, free)] for matrix in matrices)
        self._baseline += _sampling_part(whole, Sandwich(invert(information)[0], meat), crossed, normal)

    def result(self) -> tuple[Misfit, Misfit]:
        """Of the model and of the baseline."""
        solution, (information, meat, crossed, normal) = self._solution, self._sums
        model, moments = solution.model, solution.moments.as_complete()
        bread = inverse_information(solution, SINGLE_FIT, information[None])[0]
        exogenous, (means, variances) = model.exogenous, solution.moments.margins
        cov = moments.cov * np.outer(exogenous, exogenous) + (variances * ~exogenous)[..., None] * np.eye(
            len(exogenous)
        )
        fitted = observed_moments(model.layout, solution.values), (np.where(exogenous, moments.mean, means), cov)
        own, baseline = (2 * float((moments.saturated_logl - moments.logl(*implied)).sum()) for implied in fitted)
        trace = _sampling_part(self._whole, Sandwich(bread, meat), crossed, normal)
        return Misfit(own, trace), Misfit(baseline, self._baseline)


def ordinal_misfit(
    solution: Solution, gammas: Sequence[Gamma], slopes: Sequence[Array], moved: Sequence[Array], sandwich: Sandwich
) -> tuple[Misfit, Misfit]:
    """For ordered items alone. By group, `slopes` are Δ and `moved` ΓWΔ. NaN unless all is positive definite."""
    model, moments = solution.model, solution.moments
    pairs = len(model.statistics.second[0])
    precision, log_determinant = invert(correlations(observed_moments(model.layout, solution.values[0])[1]))
    sample, n = moments.cov[0], moments.n[0]
    floor = cholesky(sample)[1]
    own = log_determinant + (precision * sample).sum((1, 2)) - floor - len(model.observed)
    crossed, normal = np.zeros((2, *sandwich.bread.shape))
    whole = baseline = 0.0
    for group, gamma in enumerate(gammas):
        used, last = np.ix_(*[model.map.blocks[group][0]] * 2), slice(-pairs, None)
        pulled = n[group] * _normal_weights(precision[group], slopes[group][last].T)
        crossed[used] += pulled @ moved[group][last]
        normal[used] += pulled @ slopes[group][last]
        size = n[group] ** 2 / (n[group] - 1)  # Γ is taken with n − 1, as in the sandwich
        whole += size * _normal_trace(precision[group], gamma, last)
        baseline += size * gamma.variances[last].sum()
    trace = _sampling_part(whole, sandwich, crossed, normal)
    biased = (n - 1).sum() / n.sum()  # the discrepancy counts by n
    return Misfit(float(n @ own), trace * biased), Misfit(float(-n @ floor), baseline * biased)


def _normal_weights(precision: Array, vectors: Array) -> Array:
    """V x for rows (r, pairs) of changes in the correlations: the entries of P X P."""
    rows, columns = lower_triangle(len(precision), -1)
    result = np.zeros(vectors.shape)
    moving = np.flatnonzero(vectors.any(1))
    for part in np.split(moving, range(_ROWS_AT_ONCE, len(moving), _ROWS_AT_ONCE)):
        matrices = np.zeros((len(part), *precision.shape))
        matrices[:, rows, columns] = matrices[:, columns, rows] = vectors[part]
        result[part] = (precision @ matrices @ precision)[:, rows, columns]
    return result


def _normal_trace(precision: Array, gamma: Gamma, pairs: slice) -> float:
    """tr(VΓ) over the correlations."""
    if gamma.matrix is None:
        parts = np.array_split(gamma.root[pairs].T, 1 + gamma.n // _ROWS_AT_ONCE)
        return sum(float(np.vdot(part, _normal_weights(precision, part))) for part in parts)
    rows, columns = lower_triangle(len(precision), -1)
    by_row, by_column = precision[rows], precision[columns]
    weights = by_row.take(rows, 1) * by_column.take(columns, 1) + by_row.take(columns, 1) * by_column.take(rows, 1)
    return float(np.einsum("ij,ij->", weights, gamma.matrix[pairs, pairs]))

"""Standard errors: of the parameters from the information, and of functions of them by the delta method."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, correlations, diagonal, invert
from fsel.compiler.model import CompiledModel
from fsel.engine.constrained import binding
from fsel.engine.solution import Solution
from fsel.inference.esem import condition_slopes
from fsel.inference.standardize import Standardized

_SINGULAR = 1e11
"""A variance this many times what it would be were the other parameters known is rounding error."""


class Estimates(NamedTuple):
    """Arrays (b, rows + definitions): the table's rows, then the defined parameters."""

    est: Array
    se: Array
    std: Array
    std_se: Array


def information(solution: Solution, members: Index, observed: bool) -> Array:
    """The observed or expected information (b, k, k) of the whole sample, in the written model's coordinates."""
    problem = solution.problem
    with np.errstate(all="ignore"):
        point = problem.loss.at(problem.model.layout, solution.values[members], members)
        hessian = point.curvatures(problem.directions, True)[1] if observed else None
        hessian = point.expected_hessian(problem.directions) if hessian is None else hessian
        return problem.map.pull_matrix(hessian) * (solution.moments.n[members].sum(-1) / 2)[:, None, None]


def inverse_information(solution: Solution, members: Index, matrix: Array) -> Array:
    """The inverse within the restrictions that bind (Aitchison and Silvey 1958); NaN where it is singular."""
    slopes = None
    with np.errstate(all="ignore"):
        if solution.model.restrictions:
            x = solution.model.map.coordinates(solution.values[members])
            n = solution.moments.n[members].sum(-1)[:, None]
            slopes = (
                np.nan_to_num(binding(solution.problem, x, members, diagonal(matrix) / n)[1]) * np.sqrt(n)[..., None]
            )
        if solution.model.axes:
            slopes = _with_rotations(solution, members, matrix, slopes)
        if slopes is not None:
            matrix = matrix + slopes.mT @ slopes
        inverse, log_determinant = invert(matrix)
        singular = np.isnan(log_determinant) | ~(diagonal(inverse) * diagonal(matrix) < _SINGULAR).all(-1)
    if slopes is not None:
        inverse[singular] = 0
        across = slopes @ inverse
        before = diagonal(inverse).copy()
        inverse = inverse - across.mT @ np.linalg.pinv(across @ slopes.mT, 1e-10, hermitian=True) @ across
        left = diagonal(inverse) > 1e-9 * before
        inverse *= left[:, :, None] & left[:, None, :]
    inverse[singular] = np.nan
    return inverse


def _with_rotations(solution: Solution, members: Index, matrix: Array, slopes: Array | None) -> Array:
    """The restrictions' derivatives (b, r, k), then those of the rotations, made orthonormal in the matrix's units."""
    unit = np.sqrt(np.abs(diagonal(matrix)))[:, None]
    conditions = np.nan_to_num(condition_slopes(solution.model, solution.values[members]) / unit)
    rotations = np.linalg.qr(conditions.mT)[0].mT * unit
    return rotations if slopes is None else np.concatenate([slopes, rotations], axis=1)


def within_moves(information: Array, moves: Array) -> Array:
    """The inverse (k, k) of an information matrix for estimates that can only make these moves (k, d)."""
    restricted = moves.T @ information @ moves
    moves = moves / np.sqrt(diagonal(restricted))
    return moves @ np.linalg.solve(correlations(restricted), moves.T)


def ml_covariance(solution: Solution, members: Index) -> Array:
    """(b, k, k), from the expected information, or with missing values the observed (Kenward and Molenberghs 1998)."""
    return inverse_information(solution, members, information(solution, members, solution.moments.patterns is not None))


def point_estimates(model: CompiledModel, values: Array) -> tuple[Array, Array]:
    """The raw and standardized values (..., rows + definitions) of values (..., g, c)."""
    return _with_defined(model, values), _with_defined(model, Standardized(model.layout, values).values)


def estimates(model: CompiledModel, values: Array, covariance: Array) -> Estimates:
    """From values (b, g, c) and the covariance (b, k, k) of the map's coordinates."""
    parameter_map = model.map
    standardized = Standardized(model.layout, values)
    slopes = standardized.slopes(model.directions)
    variance, std_variance = np.zeros(values.shape), np.zeros(values.shape)
    with np.errstate(all="ignore"):
        for group in range(model.table.groups):
            among_cells = parameter_map.push_matrix(covariance, group)
            variance[:, group, parameter_map.moving] = diagonal(among_cells)
            std_variance[:, group] = np.einsum("bcm,bcm->bc", slopes[:, group] @ among_cells, slopes[:, group])
        variances = [variance.reshape(len(values), -1), std_variance.reshape(len(values), -1)]
        if len(model.defined):
            raw = model.defined(values)[1] @ parameter_map.slopes(model.defined.rows)
            std = model.defined(standardized.values)[1] @ _by_coordinates(model, slopes, model.defined.rows)
            for index, gradient in enumerate((raw, std)):
                variances[index] = np.hstack([variances[index], (gradient @ covariance * gradient).sum(-1)])
        se, std_se = (np.sqrt(np.maximum(variance, 0)) for variance in variances)
    std_se[std_se < 1e-9] = 0  # values that standardizing fixes, such as an exogenous variance
    return Estimates(_with_defined(model, values), se, _with_defined(model, standardized.values), std_se)


def _with_defined(model: CompiledModel, values: Array) -> Array:
    flat = values.reshape(*values.shape[:-2], len(model.table.parameters))
    return np.concatenate([flat, model.defined(values)[0]], axis=-1) if len(model.defined) else flat


def _by_coordinates(model: CompiledModel, slopes: Array, rows: Index) -> Array:
    """Chosen rows (b, rows, k) of derivatives (b, g, c, m) that are by each group's own moving cells."""
    groups, cells = np.divmod(rows, slopes.shape[-2])
    spread = np.zeros((len(slopes), len(rows), *slopes.shape[1::2]))
    spread[:, np.arange(len(rows)), groups] = slopes[:, groups, cells]
    return model.map.pull(spread)

"""Both traces of UΓ under FIML, from the expected information at the fitted moments (Savalei and Rosseel 2022).

With complete data they are those of MLMV. MLR's trace, a difference of two observed ones, rejects too often.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from fsel.algebra.derivatives import jacobian
from fsel.algebra.linalg import Array, cholesky, invert, lower_triangle
from fsel.algebra.ram import conditional, observed_moments
from fsel.algebra.statistics import mean_slopes
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.estimators.robust_traces import Robust
from fsel.inference.corrections import Sandwich, Traces
from fsel.inference.errors import inverse_information
from fsel.stats.moments import observed_means

_MOST_VARIABLES, _MOST_ROWS = 30, 5_000


def exact_traces_are_affordable(solution: Solution) -> bool:
    """Or needed: pairs that nobody answered leave nothing to fill the rows from."""
    return bool(solution.moments.unseen.any()) or (
        len(solution.model.observed) <= _MOST_VARIABLES and solution.moments.n.max() <= _MOST_ROWS
    )


class _Whitened(NamedTuple):
    """One group, in units of the statistics in which their information is I."""

    scores: Array
    """(n, s)"""
    slopes: Array
    """(s, m)"""


def with_expected_traces(found: Robust, solution: Solution, rows: Sequence[Array]) -> Robust:
    """The errors stay those of the observed information, which hold for values missing at random."""
    model, size = solution.model, len(solution.model.observed)
    one, other = lower_triangle(size)
    means, covs = observed_moments(model.layout, solution.values[0])
    directions = model.layout.directions(np.r_[model.directions.cells, model.table.covariate_cells])
    joint = conditional(model.layout, solution.values[0])
    slopes = np.concatenate(
        [mean_slopes(model.layout, joint, directions), jacobian(joint.basis[:, :size], directions, one, other)], axis=1
    )
    block, count = np.outer(model.exogenous, model.exogenous) | np.eye(size, dtype=bool), len(model.directions.cells)
    in_baseline = np.eye(size + len(one))[:, np.r_[np.ones(size, bool), block[one, other]]]
    groups, baseline = [], np.zeros(2)
    for group, own in enumerate(rows):
        groups.append(_beyond(_whitened(own, means[group], covs[group], slopes[group]), count))
        rest = _beyond(
            _whitened(own, np.nan_to_num(observed_means(own)), solution.moments.cov[0, group] * block, in_baseline), 0
        ).scores
        baseline += np.array([np.vdot(rest, rest), _square_trace(rest)])
    pulls = [group.scores @ group.slopes for group in groups]
    information, meat, cubed = (
        model.map.pull_matrix(np.array([part.T @ part for part in parts]))
        for parts in (
            [group.slopes for group in groups],
            pulls,
            [group.scores.T @ pull for group, pull in zip(groups, pulls, strict=True)],
        )
    )
    expected = Sandwich(inverse_information(solution, SINGLE_FIT, information[None])[0], meat)
    first = sum(np.vdot(group.scores, group.scores) for group in groups) - expected.trace
    second = expected.second_trace(sum(_square_trace(group.scores) for group in groups), cubed)
    sandwich = found.sandwich._replace(for_tests=(information, expected.bread, meat))
    return found._replace(sandwich=sandwich, own=Traces(float(first), second), baseline=Traces(*baseline))


def _whitened(rows: Array, mean: Array, cov: Array, slopes: Array) -> _Whitened:
    """The statistics are the means, then the lower triangle of the covariances."""
    size, seen, (one, other) = len(mean), ~np.isnan(rows), lower_triangle(len(mean))
    patterns, which, counts = np.unique(seen, axis=0, return_inverse=True, return_counts=True)
    both = patterns[:, :, None] & patterns[:, None, :]
    precisions = np.nan_to_num(invert(np.where(both, cov, np.eye(size)))[0]) * both
    pulled = np.einsum("nij,nj->ni", precisions[which.ravel()], np.where(seen, rows - mean, 0))
    halves, flat = np.where(one == other, 0.5, 1.0), precisions[:, one, other]
    scores = np.hstack([pulled, (pulled[:, one] * pulled[:, other] - flat[which.ravel()]) * halves])
    place = np.zeros((size, size), dtype=np.intp)
    place[one, other] = place[other, one] = np.arange(len(one))
    products = (flat.T * counts) @ flat
    crossed = (
        products[place[np.ix_(one, one)], place[np.ix_(other, other)]]
        + products[place[np.ix_(one, other)], place[np.ix_(other, one)]]
    )
    information = block_diag(np.tensordot(counts, precisions, 1), crossed * np.outer(halves, halves))
    known = np.r_[seen.any(0), both.any(0)[one, other]]
    root = cholesky(information[np.ix_(known, known)])[0]
    centred = (scores - scores.mean(0))[:, known]
    return _Whitened(solve_triangular(root, centred.T, lower=True, check_finite=False).T, root.T @ slopes[known])


def _beyond(whitened: _Whitened, kept: int) -> _Whitened:
    """With the directions after the first `kept` estimated, and so partialled out of the rest."""
    scores, slopes = whitened
    free = slopes[:, kept:]
    basis = np.linalg.qr(np.nan_to_num(free[:, free.any(0)]))[0]
    return _Whitened(scores - scores @ basis @ basis.T, slopes[:, :kept] - basis @ (basis.T @ slopes[:, :kept]))


def _square_trace(scores: Array) -> float:
    products = scores.T @ scores if len(scores) > scores.shape[1] else scores @ scores.T
    return float(np.vdot(products, products))

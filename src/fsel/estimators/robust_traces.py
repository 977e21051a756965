"""Errors and tests for maximum likelihood that do not assume normal data. All is for a batch of one.

MLM takes the fourth moments of the rows (Satorra and Bentler 1994). MLR takes their scores and the observed
information (Yuan and Bentler 2000), in the form of Asparouhov and Muthén (2005). Neither forms Γ.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fsel.algebra import fiml
from fsel.algebra.derivatives import blocks, half_squares, jacobian, square_traces, traces
from fsel.algebra.linalg import Array, Mask, invert, lower_triangle, slices
from fsel.algebra.normal import constant_precision
from fsel.algebra.ram import Directions, conditional, implied
from fsel.algebra.row_scores import ROWS_AT_ONCE, arranged, row_scores
from fsel.algebra.statistics import mean_slopes
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.estimators.robust_indices import FimlMisfit, Unrestricted
from fsel.inference.corrections import Misfit, Sandwich, Traces
from fsel.inference.errors import information, inverse_information
from fsel.stats.gamma import Gamma
from fsel.stats.moments import complete_moments
from fsel.stats.saturated import saturate

MOST_VARIABLES_UNDER_FIML = 130


class Robust(NamedTuple):
    sandwich: Sandwich
    own: Traces
    baseline: Traces
    misfit: tuple[Misfit, Misfit] | None = None
    """Of the model and the baseline, where the test statistics do not measure it."""


def mlm(solution: Solution, rows: Sequence[Array]) -> Robust:
    """`rows` are each group's, and complete."""
    model, size = solution.model, len(solution.model.observed)
    covariate = np.isin(model.observed, model.table.roles.covariates)
    moments = conditional(model.layout, solution.values[0])
    precision = invert(moments.sigma[:, :size, :size])[0]
    pulls = precision @ moments.basis[:, :size]
    mean_pulls = precision @ mean_slopes(model.layout, moments, model.directions)
    meats, whole, baseline = [], 0.0, 0.0
    for group, own in enumerate(rows):
        centred, cov = own - solution.moments.mean[0, group], solution.moments.cov[0, group]
        fourth = _FourthMoments(centred, cov, covariate, model.layout.means)
        meats.append(fourth.meat(pulls[group], mean_pulls[group], model.directions))
        whole += fourth.trace(precision[group])
        baseline += fourth.baseline_trace(model.exogenous)
    sandwich = _sandwich(solution, meats, observed=False)
    return Robust(sandwich, Traces(whole - sandwich.trace), Traces(baseline))


def with_second_traces(found: Robust, solution: Solution, rows: Sequence[Array]) -> Robust:
    """Adds tr(UΓUΓ) to what `mlm` found. The statistics are whitened, so that the weight matrix is I."""
    model, size, means = solution.model, len(solution.model.observed), solution.model.layout.means
    covariate, (one, other) = np.isin(model.observed, model.table.roles.covariates), lower_triangle(size)
    moments, block = conditional(model.layout, solution.values[0]), np.outer(model.exogenous, model.exogenous)
    zeros = np.r_[np.zeros(size * means, bool), (one != other) & ~block[one, other]]  # of the baseline model
    of_means = mean_slopes(model.layout, moments, model.directions)
    whole, baseline, cubed = 0.0, 0.0, []
    for group, own in enumerate(rows):
        cov = solution.moments.cov[0, group]
        fourth = _FourthMoments(own - solution.moments.mean[0, group], cov, covariate, means)
        root = np.linalg.inv(np.linalg.cholesky(moments.sigma[group, :size, :size]))
        slopes = (
            jacobian(root @ moments.basis[group, :size], model.directions, one, other) * _whitened_units(size)[:, None]
        )
        gamma = fourth.whitened(root)
        moved = gamma.times(np.vstack([(root @ of_means[group])[: size * means], slopes]))
        cubed.append(len(own) * moved.T @ moved)
        whole += gamma.square_traces(np.ones(len(zeros)), zeros)[0]
        separate = np.linalg.inv(np.linalg.cholesky(cov * (block | np.eye(size, dtype=bool))))
        baseline += fourth.whitened(separate).square_traces(np.ones(len(zeros)), zeros)[1]
    second = found.sandwich.second_trace(whole, model.map.pull_matrix(np.array(cubed)))
    return found._replace(own=Traces(found.own.first, second), baseline=Traces(found.baseline.first, baseline))


def _whitened_units(size: int) -> Array:
    """Of the variances and covariances of standard normal variables: one over their asymptotic SDs."""
    return np.where(np.equal(*lower_triangle(size)), 0.5**0.5, 1.0)


class _FourthMoments:
    """Γ is the covariance of z and of z zᵀ, each less its prediction ẑ or ẑ ẑᵀ from the fixed covariates."""

    def __init__(self, centred: Array, cov: Array, covariate: Mask, means: bool) -> None:
        self._z, self._cov, self._covariate, self._means = centred, cov, covariate, means
        slopes = invert(cov[np.ix_(covariate, covariate)])[0] @ cov[covariate]
        self._predicted = centred[:, covariate] @ slopes
        self._left = cov - cov[:, covariate] @ slopes

    def meat(self, pulls: Array, mean_pulls: Array, directions: Directions) -> Array:
        expected = traces(pulls.T @ self._left @ pulls, directions) / 2
        total = np.zeros((len(expected), len(expected)))
        for part in slices(len(self._z), 1, ROWS_AT_ONCE):
            z, predicted = self._z[part], self._predicted[part]
            scores = half_squares(z @ pulls, directions) - expected
            if self._covariate.any():
                scores -= half_squares(predicted @ pulls, directions)
            if self._means:
                scores += (z - predicted) @ mean_pulls
            total += scores.T @ scores
        return total

    def whitened(self, root: Array) -> Gamma:
        """Γ of the means, variances and covariances of the variables `root` z."""
        (n, size), (one, other) = self._z.shape, lower_triangle(len(root))
        expected = (root @ self._left @ root.T)[one, other]

        def influences(part: slice) -> Array:
            z, predicted = root @ self._z[part].T, root @ self._predicted[part].T
            products = (z[one] * z[other] - predicted[one] * predicted[other] - expected[:, None]) * _whitened_units(
                size
            )[:, None]
            return np.vstack([(z - predicted)[: size * self._means], products]) / np.sqrt(n)

        return Gamma(n, np.ones(size * self._means + len(one)), influences)

    def trace(self, precision: Array) -> float:
        """tr(WΓ) for the normal-theory weights at a precision matrix."""
        pulled, left = self._z @ precision, precision @ self._left
        squares = _dots(pulled, self._z) ** 2
        if self._covariate.any():
            squares += _dots(self._predicted @ precision, self._predicted) ** 2
            squares -= 2 * _dots(pulled, self._predicted) ** 2
        return float((squares.mean() - np.vdot(left, left.T)) / 2 + self._means * np.trace(left))

    def baseline_trace(self, exogenous: Mask) -> float:
        free, variances = ~exogenous, np.diag(self._cov)
        cov = self._cov * np.outer(exogenous, exogenous) + np.diag(variances * free)
        random = _complete_trace(self._z[:, exogenous & ~self._covariate], self._means)
        own = (self._z**2 - self._predicted**2).var(0) / (2 * variances**2)
        own += self._means * np.diag(self._left) / variances
        return self.trace(invert(cov)[0]) - float(own[free].sum()) - random


def mlr(solution: Solution, rows: Sequence[Array], observed: bool = True) -> Robust:
    """tr(UΓ) is tr(A⁻¹B) of the unrestricted model less that of this one: A the information, B the scores' products."""
    model, moments = solution.model, solution.moments
    covariate = np.isin(model.observed, model.table.roles.covariates)
    whole, separate = 0.0, 0.0
    misfit = None if moments.patterns is None else FimlMisfit(solution)
    for group, own in enumerate(rows):
        centre = moments.margins[0][0, group]

        if misfit is None:
            whole += _complete_trace(own, model.layout.means) - _complete_trace(own[:, covariate], model.layout.means)
        else:
            unrestricted = _unrestricted(
                arranged(own, centre, model.layout.means), moments.mean[0, group], moments.cov[0, group], covariate
            )
            whole += float(np.vdot(unrestricted.inverse, unrestricted.meat))
            misfit.add(group, unrestricted)
        separate += _separate_trace(own[:, ~model.exogenous] - centre[~model.exogenous], model.layout.means)
        separate += _block_trace(own[:, model.exogenous & ~covariate], model.layout.means)
    sandwich = score_sandwich(solution, rows, observed)
    return Robust(
        sandwich, Traces(whole - sandwich.trace), Traces(whole - separate), None if misfit is None else misfit.result()
    )


def score_sandwich(solution: Solution, rows: Sequence[Array], observed: bool = True) -> Sandwich:
    """With the products of the rows' scores in its middle."""
    model, centres = solution.model, solution.moments.margins[0][0]
    at = implied(model.layout, solution.values[0], centres)
    groups = zip(rows, centres, invert(at.sigma)[0], at.basis, strict=True)
    meats = [
        _score_products(arranged(own, centre, model.layout.means), precision, basis, model.directions)
        for own, centre, precision, basis in groups
    ]
    return _sandwich(solution, meats, observed)


def _sandwich(solution: Solution, meats: list[Array], observed: bool) -> Sandwich:
    bread = inverse_information(solution, SINGLE_FIT, information(solution, SINGLE_FIT, observed))[0]
    return Sandwich(bread, solution.model.map.pull_matrix(np.array(meats)))


def _score_products(patterns: fiml.Patterns, precision: Array, basis: Array, directions: Directions) -> Array:
    """B (m, m)"""
    return reduce(np.add, (scores.T @ scores for scores in row_scores(patterns, precision, basis, directions)))


def _separate_trace(centred: Array, means: bool) -> float:
    """tr(A⁻¹B) of variables that are independent of each other."""
    centred = centred[:, ~np.isnan(centred).all(0)]
    squares = np.nan_to_num(centred * centred)
    kurtosis = (~np.isnan(centred)).sum(0) * (squares * squares).sum(0) / squares.sum(0) ** 2
    return float(((kurtosis - 1) / 2 + means).sum())


def _block_trace(rows: Array, means: bool) -> float:
    """tr(A⁻¹B) of variables that covary freely among themselves alone."""
    if not np.isnan(rows).any():
        return _complete_trace(rows, means)
    patterns = arranged(rows, np.nanmean(rows, axis=0), means)
    own = _unrestricted(patterns, *saturate(patterns)[:2], np.zeros(rows.shape[1], dtype=bool))
    return float(np.vdot(own.inverse, own.meat))


def _complete_trace(rows: Array, means: bool) -> float:
    """From the mean fourth power of the Mahalanobis distances."""
    if not rows.size:
        return 0.0
    mean, cov = complete_moments(rows)
    centred = rows - mean
    return float((_dots(centred @ invert(cov)[0], centred) ** 2).mean() + (2 * means - 1) * rows.shape[1]) / 2


def _unrestricted(patterns: fiml.Patterns, mean: Array, cov: Array, covariate: Mask) -> Unrestricted:
    """A and B of the unrestricted model, with the moments of the covariates held fixed."""
    size = len(mean)
    rows, columns = (side[:-1] for side in lower_triangle(size + 1))
    fixed = np.r_[covariate, True]
    kept = ~(fixed[rows] & fixed[columns]) & (patterns.pairs[np.where(rows == size, columns, rows), columns] > 0)
    rows, columns = rows[kept], columns[kept]
    directions = Directions(rows, columns, np.where(rows == columns, 0.5, 1.0), rows)
    precision = constant_precision(mean - patterns.centre, cov)[0]
    basis = np.eye(size + 1)
    basis[:size, size] = mean - patterns.centre  # so that a mean moves with the covariances held
    pulls = precision @ basis
    complete = square_traces(blocks(basis.T @ pulls, directions)) * (patterns.n / 2)
    left = complete - fiml.missing_information(patterns, fiml.fill(patterns, precision), pulls, directions) * (
        patterns.n / 2
    )
    inverse, log_determinant = invert(left)
    inverse[np.isnan(log_determinant)] = np.nan
    return Unrestricted(rows, columns, left, inverse, _score_products(patterns, precision, basis, directions), complete)


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->i", left, right)

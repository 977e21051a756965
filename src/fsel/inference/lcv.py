"""Likelihood cross-validation (Knafl and Grey 2007, section 3).

Each fold is scored by the density that the other folds imply for it, and
LCV = exp(sum of held-out log-likelihoods / number of responses). Higher is better.

    folds = assign_folds(sample, 10, seed)
    score(folds, covariances_fitted_to(folds.training)).lcv
    cross_validate_model(model, folds).score.lcv
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fsel.algebra.linalg import Array, cholesky, diagonal
from fsel.algebra.normal import row_terms, summary_logl
from fsel.algebra.ram import observed_moments
from fsel.compiler.model import CompiledModel
from fsel.data.folds import Folds
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.stats.moments import Moments

COMPETITIVE = 1.0
"""A score within this percentage of the best is as good for practical purposes."""


class HeldOut:
    """How well each person's answers were predicted by a fit to the other folds."""

    rows: Array
    """(n,) the held-out log-likelihoods, group after group"""
    answers: Array
    """(n,) how many answers each of those counts"""

    def __init__(self, rows: Array, answers: Array) -> None:
        self.rows, self.answers = rows, answers

    @property
    def logl(self) -> float:
        return float(self.rows.sum())

    @cached_property
    def lcv(self) -> float:
        return float(np.exp(self.logl / self.answers.sum()))

    @property
    def se(self) -> float:
        """Of `lcv`, from the spread among people. It ignores that the training sets overlap."""
        return self.lcv * _ratio_error(self.rows, self.answers)

    def percent_above(self, other: "HeldOut") -> tuple[float, float]:
        """The percentage by which this score exceeds another on the same folds, and its paired standard error."""
        return percent_gain(self.rows - other.rows, self.answers)


class Score(HeldOut):
    """Under normal or t densities with means (k, g, p) and covariances (k, g, p, p), each fitted without one fold.

    Everything is NaN if one of the covariance matrices is not positive definite.
    """

    def __init__(self, folds: Folds, mean: Array, cov: Array) -> None:
        self.folds, self.mean, self.cov, self.answers = folds, mean, cov, folds.answers

    @property
    def logl(self) -> float:
        if self.folds.complete and self.folds.t_df is None:
            return float(summary_logl(*self.folds.held, self.mean, self.cov).sum())
        return super().logl

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        def logl(rows: Array, fold: int, group: int) -> Array:
            return held_out_logl(rows, self.mean[fold, group], self.cov[fold, group], self.folds.t_df)

        return by_person(self.folds, self.folds.sample.rows, logl)


def by_person(folds: Folds, groups: Sequence[Array], logl: Callable[[Array, int, int], Array]) -> Array:
    """(n,) from a function of a fold's rows in one group, the fold's number and the group's."""
    parts = [np.empty(len(rows)) for rows in groups]
    for group, (rows, members) in enumerate(zip(groups, folds.members, strict=True)):
        for fold, held in enumerate(members):
            if len(held):
                parts[group][held] = logl(rows[held], fold, group)
    return np.concatenate(parts)


class Validation(NamedTuple):
    """A model refitted without each fold. Folds that did not converge are scored where their search ended."""

    score: HeldOut
    solution: Solution
    """A batch of k."""

    @property
    def failed(self) -> int:
        return int((~self.solution.converged).sum())

    @property
    def inadmissible(self) -> int:
        return int((self.solution.converged & ~self.solution.admissible).sum())


def score(folds: Folds, cov: Array, mean: Array | None = None) -> Score:
    """Score covariances (k, g, p, p), or (k, p, p) for one group. The means default to the other folds' means."""
    training = folds.training
    return Score(
        folds, training.mean if mean is None else mean.reshape(training.mean.shape), cov.reshape(training.cov.shape)
    )


def independence_score(folds: Folds) -> Score:
    mean, variances = folds.training.margins
    cov = np.zeros(folds.training.cov.shape)
    diagonal(cov)[...] = variances
    return score(folds, cov, mean)


def unstructured_score(folds: Folds) -> Score:
    return score(folds, folds.training.cov)


def cross_validate_model(model: CompiledModel, folds: Folds, start: Array | None = None) -> Validation:
    """Refit a model, suited to the sample, without each fold. Its variables may be in any order.

    `start` is the solution (g, c) or (1, g, c) for all the rows, or values (k, g, c); by default the former is found.
    """
    folds = folds.select(model.observed)
    if start is None:
        start = fit_model(model, Likelihood(folds.sample.moments)).values
    solution = fit_model(model, Likelihood(folds.training), start if np.isfinite(start).all() else None, thorough=False)
    return Validation(Score(folds, *implied_moments(model, solution.values, folds.training)), solution)


def implied_moments(model: CompiledModel, values: Array, fitted_to: Moments) -> tuple[Array, Array]:
    """The means (b, g, p) and covariances (b, g, p, p) that values predict. Unmodelled means are the sample's."""
    mean, cov = observed_moments(model.layout, values)
    return mean if model.table.means else fitted_to.mean, cov


def held_out_logl(rows: Array, mean: Array, cov: Array, t_df: float | None = None) -> Array:
    """The log-density (n,) of rows (n, p) over the values they have: normal, or t with the same covariances."""
    if not np.isfinite(cholesky(cov)[1] + mean.sum()):
        return np.full(len(rows), np.nan)
    distances, volumes = row_terms(rows, mean, cov)
    if t_df is None:
        return -0.5 * (distances + volumes)
    half = np.isfinite(rows).sum(1) / 2
    constant = gammaln(t_df / 2 + half) - gammaln(t_df / 2) - half * np.log(t_df / 2 - 1)
    logl: Array = constant - volumes / 2 - (t_df / 2 + half) * np.log1p(distances / (t_df - 2))
    return logl


def percent_gain(differences: Array, answers: Array) -> tuple[float, float]:
    """What differences (n,) in held-out log-likelihood add to a score, in percent, and the standard error of that."""
    ratio = float(np.exp(differences.sum() / answers.sum()))
    return 100 * (ratio - 1), 100 * ratio * _ratio_error(differences, answers)


def percent_below_best(scores: Sequence[float] | Array) -> Array:
    """NaN stays NaN."""
    values = np.asarray(scores, dtype=float)
    below: Array = 100 * (1 - values / np.fmax.reduce(values))
    return below


def simplest_competitive(
    scores: Sequence[float] | Array, sizes: Sequence[float] | Array, within: float = COMPETITIVE
) -> int | None:
    """The index of the smallest model within `within` percent of the best; among equals the higher score wins."""
    below = percent_below_best(scores)
    competitive = np.flatnonzero(below <= within).tolist()
    return min(competitive, key=lambda index: (sizes[index], below[index]), default=None)


def _ratio_error(logl: Array, answers: Array) -> float:
    """The standard error of sum(logl) / sum(answers) over independent people."""
    residuals = logl - answers * logl.sum() / answers.sum()
    return float(np.sqrt(residuals @ residuals * len(logl) / (len(logl) - 1)) / answers.sum())

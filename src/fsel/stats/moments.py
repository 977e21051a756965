"""Sufficient statistics: all that an estimator sees of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.fiml import Patterns, sort_rows
from fsel.algebra.linalg import Array, Index, Mask, cholesky, diagonal
from fsel.algebra.normal import LOG_2PI, fiml_logl, row_terms, summary_logl
from fsel.stats.saturated import observed_variances, saturate

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Moments:
    """A batch of b data sets, each with g groups and p variables. Covariances have divisor n."""

    n: Array
    """(b, g)"""
    mean: Array
    """(b, g, p)"""
    cov: Array
    """(b, g, p, p). With missing values, `mean` and `cov` are the unrestricted maximum-likelihood estimates."""
    patterns: tuple[tuple[Patterns, ...], ...] | None = None
    """By data set and group, if the likelihood is to be taken over incomplete rows."""
    settled: bool = True
    """Whether EM converged everywhere."""

    def __len__(self) -> int:
        return len(self.n)

    def take(self, members: Index | Sequence[int]) -> "Moments":
        patterns = self.patterns and tuple(self.patterns[member] for member in members)
        return Moments(self.n[members], self.mean[members], self.cov[members], patterns, self.settled)

    def joined(self, others: Sequence["Moments"]) -> "Moments":
        parts = [self, *others]
        n, mean, cov = (np.concatenate([getattr(part, name) for part in parts]) for name in ("n", "mean", "cov"))
        patterns = tuple(groups for part in parts for groups in part.patterns or ()) or None
        return Moments(n, mean, cov, patterns, all(part.settled for part in parts))

    def as_complete(self) -> "Moments":
        """The same means and covariances, as if complete rows had given them."""
        return replace(self, patterns=None)

    def logl(self, mean: Array, cov: Array) -> Array:
        """The log-likelihood (b, g) at means (b, g, p) and covariances (b, g, p, p)."""
        if self.patterns is None:
            return summary_logl(self.n, self.mean, self.cov, mean, cov)
        return np.array(
            [[fiml_logl(own, mean[b, g], cov[b, g]) for g, own in enumerate(by)] for b, by in enumerate(self.patterns)]
        )

    @cached_property
    def saturated_logl(self) -> Array:
        """(b, g), NaN where the covariance matrix is singular."""
        if self.patterns is not None:
            return self.logl(self.mean, self.cov)
        return -0.5 * self.n * (self.mean.shape[-1] * (LOG_2PI + 1) + cholesky(self.cov)[1])

    @cached_property
    def answered(self) -> Array:
        """(b, g, p) how many people gave each value."""
        if self.patterns is None:
            return np.broadcast_to(self.n[..., None], self.mean.shape)
        return np.array([[np.diag(own.pairs) for own in by] for by in self.patterns])

    @cached_property
    def margins(self) -> tuple[Array, Array]:
        """The means and variances (b, g, p) of each variable's own observed values."""
        if self.patterns is None:
            return self.mean, diagonal(self.cov)
        means = np.array([[own.centre for own in by] for by in self.patterns])
        variances = np.array([[observed_variances(own) for own in by] for by in self.patterns])
        return means, np.where(self.answered > 0, variances, diagonal(self.cov))

    @cached_property
    def unseen(self) -> Mask:
        """(b, g, p, p) the pairs of variables that nobody gave together."""
        if self.patterns is None:
            return np.broadcast_to(False, self.cov.shape)
        return np.array([[own.pairs == 0 for own in by] for by in self.patterns])


def complete_moments(rows: Array) -> tuple[Array, Array]:
    """Means (..., p) and covariances (..., p, p) of complete rows (..., n, p)."""
    n = rows.shape[-2]
    mean = np.ones(n) @ rows / n
    parts = (
        rows[..., first : first + _ROWS_AT_ONCE, :] - mean[..., None, :] for first in range(0, n or 1, _ROWS_AT_ONCE)
    )
    return mean, reduce(np.add, (part.mT @ part for part in parts)) / n


def observed_means(rows: Array) -> Array:
    """(p,) of rows (n, p), NaN for a column without values."""
    with np.errstate(invalid="ignore"):
        return np.nansum(rows, axis=0) / (~np.isnan(rows)).sum(0)


def moments_of(data_sets: Sequence[Sequence[Array]], fiml: bool = False) -> Moments:
    """From the rows (n, p) of each group of each data set. Without `fiml` the rows must be complete."""
    n = np.array([[len(rows) for rows in groups] for groups in data_sets], dtype=float)
    patterns, settled = None, True
    if fiml:
        patterns = tuple(map(sorted_by_pattern, data_sets))
        solutions = [saturate(own) for by in patterns for own in by]
        settled = all(solution.converged for solution in solutions)
        pairs = [solution[:2] for solution in solutions]
    else:
        pairs = [complete_moments(rows) for groups in data_sets for rows in groups]
    mean, cov = (np.array(part) for part in zip(*pairs, strict=True))
    moments = Moments(n, mean.reshape(*n.shape, -1), cov.reshape(*n.shape, *cov.shape[1:]), patterns, settled)
    if fiml and n.shape[1] > 1:
        variances = diagonal(moments.cov)
        variances[...] = _from_other_groups(np.where(moments.answered > 0, variances, np.nan))
    return moments


def sorted_by_pattern(groups: Sequence[Array]) -> tuple[Patterns, ...]:
    centres = _from_other_groups(np.array([observed_means(rows) for rows in groups]))
    return tuple(map(sort_rows, groups, centres))


def _from_other_groups(values: Array) -> Array:
    """(..., g, p). A variable that a group was not asked gets the others' mean value, as a stand-in for starts."""
    known = ~np.isnan(values)
    usual = np.where(known, values, 0).sum(-2, keepdims=True) / np.maximum(known.sum(-2, keepdims=True), 1)
    return np.where(known, values, usual)


class Kurtosis(NamedTuple):
    kurtosis: float
    expected: float
    """For normal data."""
    z: float
    pvalue: float


def mardia(groups: Sequence[Array], means: Array, covs: Array) -> Kurtosis:
    """Mardia's (1970) kurtosis over the groups' rows (n, p).

    With missing values as in Yuan, Lambert and Fouladi (2004).
    """
    found = expected = variance = 0.0
    for rows, mean, cov in zip(groups, means, covs, strict=True):
        sizes = (~np.isnan(rows)).sum(1)
        normal = float(sizes @ (sizes + 2))
        found += float((row_terms(rows, mean, cov)[0] ** 2).sum())
        expected += normal * (len(rows) - 1) / (len(rows) + 1)
        variance += 8 * normal
    n, z = sum(map(len, groups)), (found - expected) / variance**0.5
    return Kurtosis(found / n, expected / n, z, float(2 * special.ndtr(-abs(z))))

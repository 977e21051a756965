"""The log-likelihood of many draws at once, in total and row by row.

With z = [y − centre, 1], a row's squared distance is zᵀ P z, which is linear in the lower triangle of P. So one
matrix product serves all rows and draws. Rows with missing values then get a correction. As for maximum likelihood,
the likelihood is conditional on fixed covariates.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, invert, lower_triangle, slices
from fsel.algebra.normal import LOG_2PI, row_logl, summary_logl
from fsel.algebra.ram import implied, observed_moments, with_constant
from fsel.estimators.bayes.space import Space
from fsel.stats.moments import Moments

_ROWS_AT_ONCE = 256


class Precisions(NamedTuple):
    """What s draws imply in each group."""

    triangles: Array
    """(g, s, entries) the lower triangle of P"""
    log_determinants: Array
    """(g, s) NaN where Σ is not positive definite"""


class DrawLikelihood:
    def __init__(self, space: Space, moments: Moments, rows: Sequence[Array]) -> None:
        self._space, self._layout, self._moments, self._rows = space, space.model.layout, moments, rows
        self._centre = moments.margins[0][0]
        self._i, self._j = lower_triangle(self._layout.manifest)
        self._twice = np.where(self._i == self._j, 1.0, 2.0)
        self._covariates = np.array([space.model.table.position[x] for x in space.model.table.roles.covariates], int)

    @property
    def entries(self) -> int:
        """How many numbers `total` needs for each draw."""
        return len(self._i) * len(self._centre) + sum(map(len, self._incomplete))

    def precisions(self, values: Array) -> Precisions:
        """From values (s, g, c)."""
        shape = values.shape[1::-1]
        found = Precisions(np.empty((*shape, len(self._i))), np.empty(shape))
        for part in slices(len(values), shape[0] * self._layout.variables**2):
            inverse, log_determinants = invert(implied(self._layout, values[part], self._centre).sigma)
            found.triangles[:, part] = inverse[..., self._i, self._j].swapaxes(0, 1)
            found.log_determinants[:, part] = log_determinants.T
        return found

    def total(self, precisions: Precisions) -> Array:
        """(s,)"""
        n, deviance = self._moments.n[0], self._moments.answered.sum() * LOG_2PI
        for group, (triangles, log_determinants) in enumerate(zip(*precisions, strict=True)):
            deviance += triangles @ self._products[group] + n[group] * (log_determinants - self._layout.means)
            incomplete = self._incomplete[group]
            for part in slices(len(incomplete), len(triangles) // 8):
                deviance += _missing_terms(incomplete[part], triangles).sum(0)
        return -0.5 * deviance - self.covariate_logl

    def pointwise(self, precisions: Precisions) -> Iterator[Array]:
        """Slices (rows, s) that run through the rows of each group in turn, and sum to `total`."""
        for group, (triangles, log_determinants) in enumerate(zip(*precisions, strict=True)):
            for part in slices(len(self._rows[group]), 1, _ROWS_AT_ONCE):
                z = self._centred(group, self._rows[group][part])
                absent, filled = np.isnan(z).sum(1), np.nan_to_num(z)
                terms = (filled[:, self._i] * filled[:, self._j] * self._twice) @ triangles.T
                terms += log_determinants
                own = (self._layout.observed - absent) * LOG_2PI - 1 + 2 * self._covariate_rows(group, part)
                terms += own[:, None]
                if absent.any():
                    terms[absent > 0] += _missing_terms(z[absent > 0], triangles)
                terms *= -0.5
                yield from (terms[some] for some in slices(len(terms), len(triangles) // 2))

    @cached_property
    def covariate_logl(self) -> float:
        moments, own = self._moments, self._covariates
        if not len(own):
            return 0.0
        if self._rows:
            return float(sum(self._covariate_rows(group, slice(None)).sum() for group in range(len(self._rows))))
        mean, cov = moments.mean[..., own], moments.cov[..., own[:, None], own]
        return float(summary_logl(moments.n, mean, cov, mean, cov).sum())

    def _covariate_rows(self, group: int, part: slice) -> Array:
        own, rows = self._covariates, self._rows[group][part]
        if not len(own):
            return np.zeros(len(rows))
        mean, cov = observed_moments(self._layout, self._space.fixed[group])
        return row_logl(rows[:, own], mean[own], cov[np.ix_(own, own)])

    def _centred(self, group: int, rows: Array) -> Array:
        return np.column_stack([rows - self._centre[group], np.ones(len(rows))])

    @cached_property
    def _products(self) -> Array:
        """(g, entries) Σ z zᵀ with 0 where missing, weighted to meet a triangle."""
        moments = self._moments
        if moments.patterns is not None:
            products = np.array([patterns.rows.T @ patterns.rows for patterns in moments.patterns[0]])
        else:
            products = with_constant(moments.cov[0]) * moments.n[0, :, None, None]
        return products[:, self._i, self._j] * self._twice

    @cached_property
    def _incomplete(self) -> list[Array]:
        if self._moments.patterns is None:
            return [np.zeros(0)] * len(self._centre)
        return [self._centred(group, rows[np.isnan(rows).any(1)]) for group, rows in enumerate(self._rows)]


def _missing_terms(z: Array, triangles: Array) -> Array:
    from fsel.estimators.bayes.kernels import missing_terms

    absent = np.isnan(z)
    order = np.argsort(~absent, axis=1, kind="stable")
    terms = np.empty((len(triangles), len(z)))
    missing_terms(np.nan_to_num(np.ascontiguousarray(z)), np.ascontiguousarray(order), absent.sum(1), triangles, terms)
    return terms.T

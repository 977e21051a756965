"""What a fitted model implies for its items and factors, in the latent responses or in the answers themselves."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Index, diagonal
from fsel.algebra.ram import all_moments
from fsel.compiler.table import ParameterTable

_TERMS = 120
"""Of the tetrachoric series. At a correlation of 0.95 the rest is below 1e-5."""


class Measurement(NamedTuple):
    """In one group, for p observed variables and k factors. Each array may have further axes in front."""

    mean: Array
    cov: Array
    factor_mean: Array
    factor_cov: Array
    crossed: Array
    """(p, k) covariances"""
    loadings: Array
    """(p, k)"""
    residual: Array
    """(p, p) the covariances that the loadings leave"""


def measurement_of(table: ParameterTable, values: Array) -> Measurement:
    """From one group's values (..., c)."""
    layout = table.layout
    items, factors = slice(layout.observed), slice(layout.manifest, None)
    means, cov = all_moments(layout, values)
    cells = table.loadings[layout.row[table.loadings] < layout.observed]
    loadings = np.zeros((*values.shape[:-1], layout.observed, layout.latent))
    loadings[..., layout.row[cells], layout.column[cells] - layout.manifest] = values[..., cells]
    own, among = cov[..., items, items], cov[..., factors, factors]
    residual = own - loadings @ among @ loadings.mT
    return Measurement(means[..., items], own, means[..., factors], among, cov[..., items, factors], loadings, residual)


def thresholds_of(table: ParameterTable, values: Array, item: str) -> Array:
    return values[..., [table.cell_of[item, "|", f"t{k + 1}"] for k in range(table.thresholds[item])]]


class Answers:
    """Covariances of the answers to some items, from those of their latent responses (Green and Yang 2009).

    An answer is a step function of a normal variable. In Hermite polynomials with coefficients c, two answers
    have the covariance Σ cₘ c'ₘ ρᵐ (Pearson 1900). A continuous item has only the first term.
    """

    def __init__(
        self, table: ParameterTable, values: Array, model: Measurement, items: Index, categories: Mapping[str, Array]
    ) -> None:
        self._sd = np.sqrt(diagonal(model.cov)[..., items])
        self._terms = np.zeros((_TERMS, *self._sd.shape))
        self._terms[0], self._variances = self._sd, self._sd**2
        for place, item in enumerate(items):
            if (name := table.roles.observed[item]) in categories:
                cuts = (thresholds_of(table, values, name) - model.mean[..., [item]]) / self._sd[..., [place]]
                self._terms[..., place], self._variances[..., place] = _step_function(cuts, np.diff(categories[name]))

    @property
    def slopes(self) -> Array:
        """(..., p) of each answer's linear regression on its response."""
        return self._terms[0] / self._sd

    def shared(self, part: Array) -> Array:
        """What a part (..., p, p) of the responses' covariances explains of the answers' covariances."""
        correlations = (part / (self._sd[..., :, None] * self._sd[..., None, :])).clip(-1, 1)
        total = np.zeros(correlations.shape)
        for term in self._terms[::-1]:
            total = (total + term[..., :, None] * term[..., None, :]) * correlations
        return total

    def total(self, cov: Array) -> Array:
        total = self.shared(cov)
        diagonal(total)[...] = self._variances
        return total


def in_answers(
    table: ParameterTable, values: Array, model: Measurement, categories: Mapping[str, Array]
) -> Measurement:
    """With the covariances of the answers in place of those of their latent responses."""
    answers = Answers(table, values, model, np.arange(len(model.cov)), categories)
    cov = answers.total(model.cov)
    residual = cov - answers.shared(model.cov - model.residual)
    return model._replace(cov=cov, crossed=answers.slopes[:, None] * model.crossed, residual=residual)


def _step_function(cuts: Array, rises: Array) -> tuple[Array, Array]:
    """The coefficients (terms, ...) and the variance (...) of a function that rises at cuts (..., t)."""
    before, here = np.zeros(cuts.shape), np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    terms = []
    for degree in range(1, _TERMS + 1):
        terms.append(here @ rises / degree**0.5)
        before, here = here, (cuts * here - (degree - 1) ** 0.5 * before) / degree**0.5
    above = special.ndtr(-cuts)
    joint = np.minimum(above[..., :, None], above[..., None, :])
    return np.array(terms), joint @ rises @ rises - (above @ rises) ** 2

"""Coordinates u in which the posterior is unbounded and close to normal.

A variance is taken as its logarithm, a covariance as the inverse tanh of its correlation, and a loading on an
exogenous factor in units of that factor's SD, which straightens the ridge that a weak marker leaves. An intercept is
taken as its variable's mean.
"""

import numpy as np

from fsel.algebra.linalg import Array
from fsel.estimators.bayes.centring import Centring
from fsel.estimators.bayes.prior import Prior
from fsel.estimators.bayes.space import Space
from fsel.estimators.bayes.units import Units


class Unbounded:
    """x = link(u) · exp(Σ power · log variance), for batches (b, k)."""

    def __init__(self, space: Space, prior: Prior, units: Units) -> None:
        self._centring = Centring(space, units.centre) if units.remoteness and space.model.layout.means else None
        self._logged = np.flatnonzero(space.kinds[0])
        self._squeezed = np.flatnonzero(prior.sides[0] >= 0)
        powers = np.zeros((space.size + len(prior.constants), space.size))
        for side in prior.sides:
            powers[side[self._squeezed], self._squeezed] += 0.5
        layout = space.model.layout
        explained = layout.row[np.setdiff1d(layout.paths, layout.intercepts)]
        factors = layout.column[space.cells]
        variances = space.parameter_of[space.rows // len(layout.kind), layout.variance_cell[factors]]
        own = np.isin(space.cells, space.model.table.loadings) & ~np.isin(factors, explained) & (variances >= 0)
        powers[variances[own], np.flatnonzero(own)] = -0.5
        self._powers, self._offset = powers[self._logged], np.log(prior.constants) @ powers[space.size :]
        self._growth = 1 + self._powers.sum(1)

    def parameters(self, u: Array) -> Array:
        x = u.copy()
        x[:, self._squeezed] = np.tanh(u[:, self._squeezed])
        x[:, self._logged] = np.exp(u[:, self._logged])
        x *= self._factors(u[:, self._logged])
        return x - self._centring.carried(x) if self._centring else x

    def coordinates(self, x: Array) -> Array:
        logs = np.log(x[:, self._logged])
        u = (x + self._centring.carried(x) if self._centring else x) / self._factors(logs)
        u[:, self._logged] = logs
        u[:, self._squeezed] = np.arctanh(u[:, self._squeezed])
        return u

    def log_jacobian(self, u: Array) -> Array:
        """(b,) log |dx/du|"""
        return u[:, self._logged] @ self._growth + self._offset.sum() - 2 * np.log(np.cosh(u[:, self._squeezed])).sum(1)

    def jacobian_gradient(self, u: Array) -> Array:
        gradient = np.zeros(u.shape)
        gradient[:, self._logged] = self._growth
        gradient[:, self._squeezed] = -2 * np.tanh(u[:, self._squeezed])
        return gradient

    def pull(self, u: Array, x: Array, gradient: Array) -> Array:
        """Gradients (b, k) by x as gradients by u. One point (1, k) may serve many gradients."""
        gradient = self._centring.pull(x, gradient) if self._centring else gradient
        pulled, by_log = gradient * self._factors(u[:, self._logged]), gradient * x
        pulled[:, self._squeezed] /= np.cosh(u[:, self._squeezed]) ** 2
        pulled[:, self._logged] = by_log[:, self._logged] + by_log @ self._powers.T
        return pulled

    def _factors(self, logs: Array) -> Array:
        return np.exp(logs @ self._powers + self._offset)

"""The joint prior density of the k parameters, before it is cut to the values that the model allows.

A prior may depend on variances. Those are named by their place in the extended vector [x, constants].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Index, cholesky, invert, lower_triangle
from fsel.algebra.normal import LOG_2PI


class Normals(NamedTuple):
    """x ~ N(mean, variance · the extended value at `scale`)"""

    places: Index
    mean: Array
    variance: Array
    scale: Index


class Gammas(NamedTuple):
    """x^power ~ gamma(shape, rate)"""

    places: Index
    shape: Array
    rate: Array
    power: Array


class Betas(NamedTuple):
    """(1 + r) / 2 ~ beta(a, b), where r is the correlation that the covariance x stands for"""

    places: Index
    a: Array
    b: Array


class InverseWishart(NamedTuple):
    places: Index
    """(d, d)"""
    df: float
    scale: Array


@dataclass(frozen=True, eq=False)
class Prior:
    constants: Array
    normals: Normals
    gammas: Gammas
    betas: Betas
    wisharts: tuple[InverseWishart, ...]
    sides: Index
    """(2, k) the extended places of each covariance's two variances; -1 if unknown, or not a covariance"""

    def extended(self, x: Array) -> Array:
        extended = np.empty((len(x), x.shape[1] + len(self.constants)))
        extended[:, : x.shape[1]], extended[:, x.shape[1] :] = x, self.constants
        return extended

    def log_density(self, x: Array) -> Array:
        """(b, k) to (b,); NaN outside the support."""
        return self.log_paths_and_variances(x) + self.log_correlations(x) + self.log_wisharts(x)

    def log_paths_and_variances(self, x: Array) -> Array:
        places, mean, variance, scale = self.normals
        spread = variance * self.extended(x)[:, scale]
        total = -0.5 * (LOG_2PI + np.log(spread) + (x[:, places] - mean) ** 2 / spread).sum(1)
        places, shape, rate, power = self.gammas
        logs = np.log(x[:, places])
        total += logs @ (shape * power - 1) - np.exp(logs * power) @ rate
        return total + self._gamma_constant

    def log_correlations(self, x: Array) -> Array | float:
        places, a, b = self.betas
        if not len(places):
            return 0.0
        limit = self.limits(x, places)
        share = (1 + x[:, places] / limit) / 2
        return ((a - 1) * np.log(share) + (b - 1) * np.log1p(-share) - np.log(2 * limit) - special.betaln(a, b)).sum(1)

    def log_wisharts(self, x: Array) -> Array:
        total = np.full(len(x), self._wishart_constant)
        for places, df, scale in self.wisharts:
            inverse, log_determinant = invert(x[:, places])
            total -= 0.5 * ((df + len(scale) + 1) * log_determinant + (inverse * scale).sum((1, 2)))
        return total

    @cached_property
    def _gamma_constant(self) -> float:
        _, shape, rate, power = self.gammas
        return float((shape * np.log(rate) - special.gammaln(shape) + np.log(np.abs(power))).sum())

    @cached_property
    def _wishart_constant(self) -> float:
        return sum(
            0.5 * df * cholesky(scale / 2)[1] - special.multigammaln(df / 2, len(scale))
            for _, df, scale in self.wisharts
        )

    def limits(self, x: Array, places: Index) -> Array:
        """(b, places) the product of the two SDs, for these covariances."""
        return np.sqrt(self.extended(x)[:, self.sides[:, places]].prod(1))

    def gradient(self, x: Array) -> Array:
        """(b, k)"""
        extended = self.extended(x)
        total, by_log = np.zeros(x.shape), np.zeros(extended.shape)
        places, mean, variance, scale = self.normals
        away = x[:, places] - mean
        total[:, places] = pull = -away / (variance * extended[:, scale])
        np.add.at(by_log.T, scale, -0.5 * (1 + pull * away).T)
        places, shape, rate, power = self.gammas
        by_log[:, places] += shape * power - 1 - rate * power * x[:, places] ** power
        places, a, b = self.betas
        if len(places):
            limit = self.limits(x, places)
            r = x[:, places] / limit
            slope = (a - 1) / (1 + r) - (b - 1) / (1 - r)
            total[:, places] = slope / limit
            np.add.at(by_log.T, self.sides[:, places], -0.5 * (1 + slope * r).T)
        for places, df, matrix in self.wisharts:
            inverse, (i, j) = invert(x[:, places])[0], lower_triangle(len(matrix))
            slope = inverse @ matrix @ inverse - (df + len(matrix) + 1) * inverse
            total[:, places[i, j]] = slope[:, i, j] * np.where(i == j, 0.5, 1.0)
        return total + by_log[:, : x.shape[1]] / np.where(x == 0, 1.0, x)

    def curvature(self, x: Array) -> Array:
        """(k,) roughly the precision that the prior gives each parameter near x (k,)."""
        total = np.zeros(len(x))
        places, _, variance, scale = self.normals
        total[places] = 1 / (variance * self.extended(x[None])[0, scale])
        places, shape, _, power = self.gammas
        total[places] = shape * (power / x[places]) ** 2
        places, a, b = self.betas
        total[places] = (a + b) / self.limits(x[None], places)[0] ** 2
        for places, df, _ in self.wisharts:
            variances = x[np.diag(places)]
            total[places] = (df - len(places) + 1) / 2 / np.outer(variances, variances)
        return total

"""The eight ways to extract factors, each for a whole batch of covariance matrices at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask, correlations, diagonal, invert
from fsel.measurement.efa.profile import FLOOR, LeastSquares, Profile, ProfileLikelihood, axes, reduced
from fsel.measurement.efa.search import minimize

METHODS = ("ml", "pc", "pf", "ipf", "uls", "alpha", "harris", "image")
CORRELATIONS_ONLY = ("alpha", "harris")
ITERATED = ("ml", "ipf", "uls", "alpha")
"""These fit the common factor model, and so need degrees of freedom."""

_NUMBERS_AT_ONCE = 1_000_000
_PLAIN_ROUNDS = 8
_ALPHA_ROUNDS = 600
_RESTARTS = 12


class Extraction(NamedTuple):
    """Unrotated solutions for b matrices of p items."""

    loadings: Array
    """(b, p, k), standardized, in the method's own orientation."""
    converged: Mask
    """(b,)"""

    @property
    def uniqueness(self) -> Array:
        """(b, p)"""
        return 1 - (self.loadings**2).sum(-1)

    @property
    def heywood(self) -> Mask:
        """(b, p) the items left with no unique variance."""
        return self.uniqueness < 1.5 * FLOOR

    def implied(self, cov: Array) -> Array:
        """V^½ (ΛΛᵀ + Ψ) V^½ (b, p, p), with V the variances in `cov` (Knafl and Grey 2007, section 3.2)."""
        scaled = self.loadings * np.sqrt(diagonal(cov))[..., None]
        implied = scaled @ scaled.mT
        diagonal(implied)[:] = diagonal(cov)
        return implied


def extract(
    cov: Array, factors: int, method: str = "ml", matrix: str = "correlation", start: Array | None = None
) -> Extraction:
    """Factor positive definite matrices (b, p, p). `start` holds standardized uniquenesses, (p,) or (b, p)."""
    members, size = cov.shape[:2]
    if factors == 0:
        return Extraction(np.zeros((members, size, 0)), np.ones(members, dtype=bool))
    matrices = _factored(cov, method, matrix)
    variances = diagonal(matrices)
    starts = None if start is None else start * variances
    width = max(1, _NUMBERS_AT_ONCE // (size * size * factors))
    batches = (slice(first, first + width) for first in range(0, members, width))
    parts = [_SOLVERS[method](matrices[own], factors, None if starts is None else starts[own]) for own in batches]
    loadings, converged = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Extraction(_standardized(loadings, variances, method), converged)


def extract_best(cov: Array, factors: int, method: str = "ml", matrix: str = "correlation") -> Extraction:
    """A batch of one, for one matrix (p, p). ML and ULS can have several optima, and take the best of fixed starts."""
    if method not in ("ml", "uls") or factors == 0:
        return extract(cov[None], factors, method, matrix)
    ceiling = _unexplained(correlations(cov)[None])
    shares = np.random.default_rng(0).uniform(0.05, 1, (_RESTARTS, len(cov)))
    starts = np.vstack([_usual_start(correlations(cov)[None], factors), ceiling * shares])
    matrices = np.broadcast_to(cov, (len(starts), *cov.shape))
    found = extract(matrices, factors, method, matrix, starts)
    factored = _factored(matrices, method, matrix)
    profile = ProfileLikelihood(factors) if method == "ml" else LeastSquares(factors)
    values = profile.at(factored, found.uniqueness * diagonal(factored)).value
    values[~found.converged & found.converged.any()] = np.inf
    best = np.flatnonzero(values <= values.min() + 1e-9)[:1]
    return Extraction(found.loadings[best], found.converged[best])


def factor_df(items: int, factors: int) -> int:
    return ((items - factors) ** 2 - items - factors) // 2


def most_factors(items: int, method: str) -> int:
    """Ledermann's (1937) bound for the methods that fit the factor model; one less than the items for the others."""
    return max(k for k in range(items) if method not in ITERATED or factor_df(items, k) >= 0)


def _factored(cov: Array, method: str, matrix: str) -> Array:
    if matrix == "correlation" or method == "ml":
        return correlations(cov)
    return cov / diagonal(cov).mean(-1)[:, None, None]


def _standardized(loadings: Array, variances: Array, method: str) -> Array:
    """A row whose communality passes the bound is shortened to it, so that every solution implies a distribution."""
    loadings = loadings / np.sqrt(variances)[..., None]
    ceiling = 1 - (1e-12 if method == "pc" else FLOOR)
    return loadings / np.sqrt(np.maximum((loadings**2).sum(-1, keepdims=True) / ceiling, 1))


def _unexplained(matrices: Array) -> Array:
    """(b, p) the variance of each item that its regression on the others leaves."""
    return 1 / diagonal(invert(matrices)[0])


def _usual_start(matrices: Array, factors: int) -> Array:
    """Jöreskog's (1967)."""
    return (1 - 0.5 * factors / matrices.shape[-1]) * _unexplained(matrices)


def _principal(matrices: Array, factors: int) -> Array:
    return axes(*np.linalg.eigh(matrices), factors)


def _direct(loadings: Array) -> Extraction:
    return Extraction(loadings, np.ones(len(loadings), dtype=bool))


def _optimum(profile: Profile, matrices: Array, start: Array | None) -> Extraction:
    point, converged = minimize(profile, matrices, _usual_start(matrices, profile.factors) if start is None else start)
    return Extraction(profile.loadings(point), converged)


def _harris(matrices: Array, factors: int, _: Array | None) -> Extraction:
    """Harris (1962): the ML loadings for uniquenesses taken from the squared multiple correlations."""
    profile = ProfileLikelihood(factors)
    return _direct(profile.loadings(profile.at(matrices, _unexplained(matrices))))


def _image(matrices: Array, factors: int, _: Array | None) -> Extraction:
    """Components of the covariances of the items' regressions on each other (Guttman 1953)."""
    inverse = invert(matrices)[0]
    unique = 1 / diagonal(inverse)
    return _direct(_principal(reduced(matrices, 2 * unique) + inverse * unique[:, None] * unique[..., None], factors))


def _iterated_principal(matrices: Array, factors: int, start: Array | None) -> Extraction:
    """The fixed point of the iteration is a ULS optimum, so Newton's method finishes what its first rounds begin."""
    if start is None:
        start = np.zeros(matrices.shape[:2])
        for _ in range(_PLAIN_ROUNDS):
            start = np.maximum(diagonal(matrices) - (_principal(reduced(matrices, start), factors) ** 2).sum(-1), 0)
    return _optimum(LeastSquares(factors), matrices, start)


def _alpha(matrices: Array, factors: int, start: Array | None) -> Extraction:
    """Kaiser and Caffrey (1965). Their iteration often swings for ever, so its steps are scaled by a secant rule."""

    def loadings(own: Array, log_common: Array) -> Array:
        scale = np.exp(log_common / 2)[..., None]
        return scale * _principal(reduced(own, 1 - np.exp(log_common)) / (scale * scale.mT), factors)

    def bounded_log(common: Array) -> Array:
        return np.log(np.clip(common, 1e-8, 1 - FLOOR))

    position = bounded_log(1 - (_unexplained(matrices) if start is None else start))
    step, last, live = np.zeros_like(position), np.zeros_like(position), np.arange(len(matrices))
    for _ in range(_ALPHA_ROUNDS):
        change = bounded_log((loadings(matrices[live], position[live]) ** 2).sum(-1)) - position[live]
        turn = last[live] - change
        length = np.abs((step[live] * turn).sum(-1)) / np.maximum((turn**2).sum(-1), 1e-300)
        moved = position[live] + np.clip(np.clip(length, 0.01, 100)[:, None] * change, -0.5, 0.5)
        moved = bounded_log(np.exp(moved))
        step[live], last[live], position[live] = moved - position[live], change, moved
        live = live[np.abs(change).max(-1) > 1e-8]
        if not len(live):
            break
    return Extraction(loadings(matrices, position), ~np.isin(np.arange(len(matrices)), live))


_SOLVERS: dict[str, Callable[[Array, int, Array | None], Extraction]] = {
    "ml": lambda matrices, k, start: _optimum(ProfileLikelihood(k), matrices, start),
    "pc": lambda matrices, k, _: _direct(_principal(matrices, k)),
    "pf": lambda matrices, k, _: _direct(_principal(reduced(matrices, _unexplained(matrices)), k)),
    "ipf": _iterated_principal,
    "uls": lambda matrices, k, start: _optimum(LeastSquares(k), matrices, start),
    "alpha": _alpha,
    "harris": _harris,
    "image": _image,
}

"""Normal approximations to the posterior, in unbounded coordinates."""

import numpy as np

from fsel.algebra.linalg import Array
from fsel.estimators.bayes.target import Target

_STEPS = 0.5 ** np.arange(10)


def posterior_mode(target: Target) -> Array:
    """(k,) by Fisher scoring, without regard to inequalities. It need only be close."""
    u = target.unbounded.coordinates(target.start[None])[0]
    density, gradient, _ = (part[0] for part in target.slope(u[None]))
    for _ in range(50 if np.isfinite(density) else 0):
        root = target.normal_root(u)
        trials = u + _STEPS[:, None] * (root @ (gradient @ root))
        densities, gradients, values = target.slope(trials)
        gains = np.where(target.space.proper(values) & np.isfinite(densities), densities - density, -np.inf)
        best = int(gains.argmax())
        if gains[best] < 0.01:
            break
        u, density, gradient = trials[best], densities[best], gradients[best]
    return u


def refined_root(root: Array, draws: Array) -> Array:
    """Correct a root (k, k) of the covariance by draws (chains, d, k), as far as their two halves agree.

    With many parameters the sample covariance is mostly noise, and the information is the better guide.
    """
    white = (draws - draws.mean((0, 1))) @ np.linalg.inv(root).T
    halves = [half.reshape(-1, len(root)) for half in np.array_split(white, 2, axis=1)]
    one, other = (half.T @ half / len(half) for half in halves)
    spread = np.sqrt(np.maximum(np.diag(one + other) / 2, 1e-6))
    one, other = ((matrix - np.diag(np.diag(matrix))) / np.outer(spread, spread) for matrix in (one, other))
    both = (one + other) / 2
    weight = np.clip(np.vdot(one, other) / (np.vdot(both, both) + 1e-300), 0, 0.995)
    return (root * spread) @ np.linalg.cholesky(np.eye(len(root)) + weight * both)

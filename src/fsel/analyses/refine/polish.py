"""Starts so close to the optimum that the engine has only to confirm them.

With each item on at most one of some freely correlated factors, an EM step (Rubin and Thayer 1982) costs a small part
of a Newton step. Letting the factor variances move within the step makes it converge fast (Liu, Rubin and Wu 1998).
"""

import numpy as np

from fsel.algebra.linalg import Array, diagonal
from fsel.compiler.model import CompiledModel

_STEPS = 25
_SETTLED = 2e-8


def polish(model: CompiledModel, start: Array, cov: Array) -> Array:
    """Better values (b, 1, c) for covariances (b, p, p). The model has simple structure, `std_lv` and no means."""
    layout, size = model.layout, model.layout.observed
    paths, spreads = layout.paths, layout.covariances
    free = layout.path_matrix(np.array([float(parameter.free) for parameter in model.table.cells]))[:size]
    loadings, residuals = layout.path_matrix(start[:, 0])[:, :size], layout.covariance_matrix(start[:, 0])
    unique, related = diagonal(residuals)[:, :size], residuals[:, size:, size:]
    if not ((unique > 0).all() and (np.linalg.eigvalsh(related) > 0).all()):
        return start
    for _ in range(_STEPS):
        before = unique
        loadings, unique, related = _step(cov, free, loadings, unique, related)
        if np.abs(unique / before - 1).max() < _SETTLED:
            break
    diagonal(residuals)[:, :size], residuals[:, size:, size:] = unique, related
    values = np.empty_like(start)
    values[:, 0, paths] = loadings[:, layout.row[paths], layout.column[paths] - size]
    values[:, 0, spreads] = residuals[:, layout.row[spreads], layout.column[spreads]]
    return values


def _step(cov: Array, free: Array, loadings: Array, unique: Array, related: Array) -> tuple[Array, Array, Array]:
    """Loadings (b, p, q), unique variances (b, p) and factor correlations (b, q, q); `free` is 1 for a member."""
    pulls = loadings / unique[..., None]
    doubt = np.linalg.solve(np.eye(related.shape[-1]) + related @ (loadings.mT @ pulls), related)
    weights = pulls @ doubt
    crossed = cov @ weights
    factors = doubt + weights.mT @ crossed
    sd = np.sqrt(diagonal(factors))[:, None]
    loadings = crossed * free / sd
    return loadings, diagonal(cov) - np.einsum("bpq,bpq->bp", loadings, loadings), factors / (sd * sd.mT)

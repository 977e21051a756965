"""Starting values for exploratory blocks, from the principal axes of their items."""

import numpy as np

from fsel.algebra.linalg import Array, correlations, diagonal
from fsel.compiler.model import CompiledModel


def with_block_starts(model: CompiledModel, values: Array, cov: Array, attempt: int) -> Array:
    """Values (b, g, c) with each block begun anew from the covariances (b, g, p, p). Later attempts are disturbed."""
    layout, ties = model.layout, np.array(model.table.ties)
    values = values.copy()
    flat = values.reshape(len(values), -1)
    for axes in model.axes:
        for group, factors in axes.members:
            inward, outward = np.isin(layout.row, factors), np.isin(layout.column, factors)
            values[:, group, inward | outward] = 0
            values[:, group, layout.variances[inward[layout.variances]]] = 1
        own = cov[:, axes.group][:, axes.items[:, None], axes.items]
        standard = _principal_axes(np.nan_to_num(correlations(own)), len(axes.covariances))
        if attempt:
            standard = 0.8 * standard + np.random.default_rng(attempt).normal(0, 0.15, standard.shape[1:])
        by_tie = np.full(flat.shape, np.nan)
        by_tie[:, ties[axes.group * len(layout.kind) + axes.loadings]] = standard * np.sqrt(diagonal(own))[..., None]
        np.copyto(flat, by_tie[:, ties], where=~np.isnan(by_tie[:, ties]))
        residuals = [model.table.cell_of[item, "~~", item] for item in axes.block.items]
        values[:, :, residuals] = (np.maximum(1 - (standard**2).sum(-1), 0.1) * diagonal(own))[:, None]
    return values


def _principal_axes(matrix: Array, size: int) -> Array:
    """Loadings (b, p, k) from a few rounds of principal factoring."""
    reduced = matrix.copy()
    diagonal(reduced)[...] = 0
    diagonal(reduced)[...] = np.abs(reduced).max(-1)
    for _ in range(4):
        roots, vectors = np.linalg.eigh(reduced)
        loadings = (vectors * np.sqrt(np.maximum(roots, 0.05))[:, None])[..., : -size - 1 : -1]
        diagonal(reduced)[...] = np.minimum((loadings**2).sum(-1), 0.9)
    return loadings

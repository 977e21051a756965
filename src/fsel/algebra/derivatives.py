"""Derivatives of a function of Σ by the model's cells, without a Jacobian or a Kronecker product.

The derivative Σₐ of Σ by a cell is u vᵀ + v uᵀ for two columns of the basis U. So every trace
tr(Σₐ X) or tr(Σₐ X Σᵦ Y) is a few entries of the small matrices Uᵀ X U and Uᵀ Y U, here called projections.
"""

import numpy as np

from fsel.algebra.linalg import Array, Index, slices
from fsel.algebra.ram import Directions, Implied

Blocks = tuple[Array, Array, Array]


def project(basis: Array, matrix: Array) -> Array:
    """Uᵀ X U: (..., p, w) and (..., p, p) to (..., w, w)."""
    return basis.mT @ (matrix @ basis)


def traces(projection: Array, directions: Directions) -> Array:
    """tr(Σₐ X) for each direction: (..., k)."""
    return 2 * directions.weight * projection[..., directions.u, directions.v]


def blocks(projection: Array, directions: Directions) -> Blocks:
    """The entries uu, vv and uv (..., k, k) of a projection, with the weights folded in."""
    u, v, weight, _ = directions
    rows_u = projection.take(u, axis=-2)
    columns_v = projection.take(v, axis=-1) * weight
    vv = (columns_v.take(v, axis=-2)) * weight[:, None]
    return rows_u.take(u, axis=-1), vv, columns_v.take(u, axis=-2)


def square_traces(x: Blocks) -> Array:
    """tr(Σₐ X Σᵦ X) for each pair of directions: (..., k, k). With X = Σ⁻¹ this is the expected information."""
    uu, vv, uv = x
    result = uu * vv
    result += uv * uv.mT
    result *= 2
    return result


def pair_traces(x: Blocks, y: Blocks) -> Array:
    """tr(Σₐ X Σᵦ Y) for each pair of directions: (..., k, k)."""
    crossed = x[2] * y[2].mT
    result = crossed + crossed.mT
    result += np.multiply(x[0], y[1], out=crossed)
    result += np.multiply(x[1], y[0], out=crossed)
    return result


def bend(moments: Implied) -> Array:
    """The projection E (..., w, w) for which tr(Σₐᵦ X) = 2 pair_traces(Uᵀ X U, E), Σₐᵦ being a second derivative."""
    variables, width = moments.source_effects.shape[-1], moments.basis.shape[-1]
    result = np.zeros((*moments.basis.shape[:-2], width, width))
    result[..., variables:, :variables] = moments.source_effects
    result[..., :variables, variables:] = moments.source_effects.mT
    result[..., variables:, variables:] = moments.source_moments
    return result


def bilinear(left: Array, right: Array, directions: Directions) -> Array:
    """xᵀ Σₐ y for rows of vectors given as xᵀ U and yᵀ U: (..., w) twice to (..., k)."""
    u, v, weight, _ = directions
    return weight * (left.take(u, -1) * right.take(v, -1) + left.take(v, -1) * right.take(u, -1))


def jacobian(basis: Array, directions: Directions, rows: Index, columns: Index) -> Array:
    """The derivatives (..., entries, k) of chosen entries of Σ, for losses that weight each entry by itself."""
    return bilinear(basis[..., rows, :], basis[..., columns, :], directions)


def bordered_traces(x: Array, y: Array, free: Directions, others: Directions) -> tuple[Array, Array]:
    """tr(Σₐ X Σᵦ Y) from projections (w, w), for many others: each with the free (m, k), and with itself (m,)."""
    u, v, weight, _ = others
    cross = np.empty((len(u), len(free.u)))
    x_u, x_v, y_u, y_v = x[:, free.u], x[:, free.v], y[:, free.u] * free.weight, y[:, free.v] * free.weight
    for part in slices(len(u), 4 * len(free.u)):
        i, j = u[part], v[part]
        cross[part] = x_u[i] * y_v[j] + x_v[i] * y_u[j] + x_u[j] * y_v[i] + x_v[j] * y_u[i]
    return cross * weight[:, None], weight**2 * (x[u, u] * y[v, v] + x[v, v] * y[u, u] + 2 * x[u, v] * y[u, v])


def half_squares(projected: Array, directions: Directions) -> Array:
    """½ xᵀ Σₐ x for rows given as xᵀ U."""
    return projected.take(directions.u, -1) * projected.take(directions.v, -1) * directions.weight

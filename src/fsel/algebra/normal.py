"""The multivariate normal log-likelihood, from summaries or row by row."""

import numpy as np
from scipy import special

from fsel.algebra.fiml import Patterns, expected_moments, fill, sort_rows
from fsel.algebra.linalg import Array, invert, slices

LOG_2PI = float(np.log(2 * np.pi))
Z_95 = float(special.ndtri(0.975))
"""A 95% interval reaches this many standard errors to each side."""
_ROWS_AT_ONCE = 16_384


def summary_logl(n: Array, sample_mean: Array, sample_cov: Array, mean: Array, cov: Array) -> Array:
    """The log-likelihood (...) of n complete rows with the given means (..., p) and divisor-n covariances."""
    precision, log_determinant = invert(cov)
    shift = sample_mean - mean
    distance = (precision * (sample_cov + shift[..., :, None] * shift[..., None, :])).sum((-2, -1))
    return -0.5 * n * (cov.shape[-1] * LOG_2PI + log_determinant + distance)


def constant_precision(shift: Array, cov: Array) -> tuple[Array, float]:
    """The inverse (p + 1, p + 1) of the second moments of [y − centre, 1], and log|cov|. `shift` is mean − centre."""
    inverse, log_determinant = invert(cov)
    residual = np.column_stack([np.eye(len(shift)), -shift])
    precision = residual.T @ inverse @ residual
    precision[-1, -1] += 1
    return precision, float(log_determinant)


def fiml_logl(patterns: Patterns, mean: Array, cov: Array) -> float:
    """The log-likelihood of one group's rows at a mean (p,) and covariance matrix (p, p)."""
    precision, log_determinant = constant_precision(mean - patterns.centre, cov)
    misfit = expected_moments(patterns, fill(patterns, precision), precision)[1]
    return -0.5 * float(patterns.n * (misfit + log_determinant) + np.trace(patterns.pairs) * LOG_2PI)


def row_terms(data: Array, mean: Array, cov: Array) -> tuple[Array, Array]:
    """For each row of data (n, p), over the values it has: its squared Mahalanobis distance, and log|2πΣ|."""
    found, (precision, log_determinant) = np.empty((2, len(data))), constant_precision(np.zeros(len(mean)), cov)
    for part in slices(len(data), 1, _ROWS_AT_ONCE):
        patterns = sort_rows(data[part], mean, compress=False)
        filled = fill(patterns, precision)
        distances = np.einsum("ij,ij->i", filled.rows @ precision, filled.rows) - 1
        volumes = (
            log_determinant + gain + (len(mean) - block.missing.shape[1]) * LOG_2PI
            for block, gain in zip(patterns.blocks, filled.log_determinants, strict=True)
        )
        by_row = np.concatenate([volume[block.pattern] for block, volume in zip(patterns.blocks, volumes, strict=True)])
        found[:, part.start + patterns.order] = distances, by_row
    return found[0], found[1]


def row_logl(data: Array, mean: Array, cov: Array) -> Array:
    """The log-likelihood (n,) of each row of data (n, p), NaN where missing. The rows sum to `fiml_logl`."""
    distances, volumes = row_terms(data, mean, cov)
    return -0.5 * (distances + volumes)

"""Unrestricted means and covariances of rows with missing values, by EM (Dempster, Laird and Rubin 1977)."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.fiml import Patterns, expected_moments, fill
from fsel.algebra.linalg import Array, invert

_CYCLES = 500
_TOLERANCE = 1e-8


class Saturated(NamedTuple):
    mean: Array
    cov: Array
    converged: bool


def observed_variances(patterns: Patterns) -> Array:
    """1 for a variable without values."""
    answered = np.diag(patterns.pairs)
    return np.where(answered > 0, np.einsum("ij,ij->j", patterns.rows, patterns.rows)[:-1] / np.maximum(answered, 1), 1)


def saturate(patterns: Patterns) -> Saturated:
    """Each cycle extrapolates from two EM steps (Varadhan and Roland 2008), which pays when much is missing."""
    scale = np.sqrt(np.r_[observed_variances(patterns), 1])
    units = np.outer(scale, scale)
    moments, converged = np.diag(scale**2), False
    for _ in range(_CYCLES):
        once, before = _step(patterns, moments)
        change = (once - moments) / units
        converged = bool(np.abs(change).max() < _TOLERANCE)
        twice, after = _step(patterns, once)
        if converged or not after <= before + 1e-9:
            break
        bend = (twice - once) / units - change
        stride = max(1.0, float(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300)))
        settled, value = _step(patterns, moments + (2 * stride * change + stride**2 * bend) * units)
        moments = settled if value <= after else twice
    shift = once[:-1, -1]
    return Saturated(patterns.centre + shift, once[:-1, :-1] - np.outer(shift, shift), converged)


def _step(patterns: Patterns, moments: Array) -> tuple[Array, float]:
    """The next moments, and the deviance per person at these, up to a constant."""
    precision, log_determinant = invert(moments)
    if np.isnan(log_determinant):
        return moments, np.nan
    try:
        expected, misfit = expected_moments(patterns, fill(patterns, precision), precision)
    except np.linalg.LinAlgError:
        return moments, np.nan
    return expected, misfit + float(log_determinant)

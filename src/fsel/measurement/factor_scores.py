"""Factor scores and item means, each from whatever a row has answered."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Mask, diagonal, outer, psd_root, slices
from fsel.algebra.patterns import sort_patterns
from fsel.measurement.implied import Measurement

_NEWTON_STEPS = 50


class Scored(NamedTuple):
    """(n, k), NaN where a row's answers say nothing."""

    values: Array
    se: Array


Weigh = Callable[[Measurement, Mask], tuple[Array, Array]]
"""For patterns (m, p) of answered variables: the weights (m, p, k) and the error variances (m, k)."""


def regression_weights(model: Measurement, seen: Mask) -> tuple[Array, Array]:
    """The factors' expectations given the answers (Thurstone 1935), and their variances given the answers."""
    weights = _solved(model.cov, model.crossed, seen)
    return weights, diagonal(model.factor_cov) - (weights * model.crossed).sum(-2)


def bartlett_weights(model: Measurement, seen: Mask) -> tuple[Array, Array]:
    """Generalized least squares (Bartlett 1937). Σ gives the same weights as Θ, which may be singular."""
    sd = np.sqrt(diagonal(model.factor_cov))
    seen, loadings = seen & model.loadings.any(1), model.loadings * sd
    solved = _solved(model.cov, loadings, seen)
    inner = loadings.T @ solved
    inverse = np.linalg.pinv(inner, 1e-10, hermitian=True)
    weights = solved @ inverse * sd
    determined = diagonal(inverse @ inner) > 1 - 1e-6
    return weights, np.where(determined, (weights * (model.residual @ weights)).sum(-2), np.nan)


def linear_scores(model: Measurement, rows: Array, weigh: Weigh) -> Scored:
    """Of rows (n, p) with NaN where missing. Each pattern of missing values is solved once."""
    seen = ~np.isnan(rows)
    order, starts = sort_patterns(~seen)
    first, by_pattern = order[starts], np.split(order, starts)[1:]
    centred = np.where(seen, rows - model.mean, 0)
    values, variances = np.empty((2, len(rows), len(model.factor_mean)))
    for part in slices(len(first), model.cov.size):
        for own, weights, variance in zip(by_pattern[part], *weigh(model, seen[first[part]]), strict=True):
            values[own], variances[own] = centred[own] @ weights, variance
    variances[~seen[:, model.loadings.any(1)].any(1)] = np.nan
    return Scored(np.where(np.isnan(variances), np.nan, values + model.factor_mean), _root(variances, model))


def determinacy(model: Measurement, weights: Array) -> Array:
    """The correlation (k,) of each factor with the sum of the variables by weights (p, k) (Guttman 1955)."""
    with np.errstate(all="ignore"):
        spread = (weights * (model.cov @ weights)).sum(0) * diagonal(model.factor_cov)
        return (weights * model.crossed).sum(0) / np.sqrt(spread)


def item_means(model: Measurement, rows: Array, key: Array, ends: Array) -> Scored:
    """The means of the answered items of rows (n, p).

    `key` (p, k) holds 1, or −1 for a reversed item, which becomes `ends` (k,) less its value. The error is the
    standard error of measurement: the SD of the mean of those items' residuals.
    """
    seen = ~np.isnan(rows)
    count = seen @ np.abs(key)
    count[count == 0] = np.nan
    totals = np.where(seen, rows, 0) @ key + seen @ (key < 0).astype(float) * ends
    errors = np.empty(count.shape)
    for scale, own in enumerate(map(np.flatnonzero, key.T)):
        signs = seen[:, own] * key[own, scale]
        errors[:, scale] = (signs @ model.residual[np.ix_(own, own)] * signs).sum(1)
    return Scored(totals / count, np.sqrt(np.where(errors < 0, np.nan, errors)) / count)


def modal_scores(model: Measurement, lower: Array, upper: Array) -> Scored:
    """Posterior modes for ordered items with uncorrelated residuals (Samejima 1969), by Newton's method.

    Each latent response lies between `lower` and `upper` (n, p). They are equal for a continuous item, NaN where
    missing.
    """
    root = psd_root(model.factor_cov)
    sd = np.sqrt(diagonal(model.residual))
    slopes = model.loadings @ root / sd[:, None]
    values, se = np.full((2, len(lower), len(root)), np.nan)
    usable = np.flatnonzero(~np.isnan(lower).all(1))
    for own in (usable[part] for part in slices(len(usable), 4 * len(slopes))):
        modes, covariance = _modes(slopes, (lower[own] - model.mean) / sd, (upper[own] - model.mean) / sd)
        values[own], se[own] = model.factor_mean + modes @ root.T, np.sqrt(diagonal(root @ covariance @ root.T))
    return Scored(values, se)


def _root(variances: Array, model: Measurement) -> Array:
    """An inadmissible solution can make an error variance negative, and then there is no standard error."""
    return np.sqrt(np.where(variances < -1e-9 * diagonal(model.factor_cov), np.nan, np.abs(variances)))


def _solved(cov: Array, right: Array, seen: Mask) -> Array:
    """Σ⁻¹ R among the variables seen, and 0 for the others: (m, p, k)."""
    both = seen[:, :, None] & seen[:, None, :]
    return np.linalg.solve(np.where(both, cov, np.eye(len(cov))), right * seen[..., None]).astype(float, copy=False)


def _modes(slopes: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """For standard normal factors and residuals. The log-posterior is concave."""
    size, live = slopes.shape[1], np.arange(len(lower))
    modes, precision = np.zeros((len(lower), size)), np.empty((len(lower), size, size))
    squares = outer(slopes)
    for _ in range(_NEWTON_STEPS):
        expected = modes[live] @ slopes.T
        pull, bend = _truncated(lower[live] - expected, upper[live] - expected)
        precision[live] = np.eye(size) + np.tensordot(bend, squares, 1)
        step = np.linalg.solve(precision[live], (pull @ slopes - modes[live])[..., None])[..., 0]
        length = np.abs(step).max(1, keepdims=True)
        modes[live] += step / np.maximum(length, 1)
        if not len(live := live[length[:, 0] > 1e-8]):
            break
    return modes, np.linalg.inv(precision).astype(float, copy=False)


def _truncated(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The mean, and 1 less the variance, of a standard normal between two bounds. Logarithms keep the tails exact."""
    with np.errstate(all="ignore"):
        side = np.where(lower + upper > 0, -1.0, 1.0)
        ends = np.array([np.minimum(side * lower, side * upper), np.maximum(side * lower, side * upper)]).clip(
            -1e4, 1e4
        )
        below, above = special.log_ndtr(ends)
        ratios = np.exp(-(ends**2) / 2 - above - np.log1p(-np.exp(below - above))) / np.sqrt(2 * np.pi)
        mean = ratios[0] - ratios[1]
        bend = mean**2 + ends[1] * ratios[1] - ends[0] * ratios[0]
    exact = lower == upper
    return np.nan_to_num(np.where(exact, lower, side * mean)), np.nan_to_num(np.where(exact, 1, bend))

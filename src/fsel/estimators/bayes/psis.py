"""Leave-one-out by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017), and WAIC (Watanabe 2010).

All rows of a slice are smoothed at once, which is some twenty times faster than a call for each row.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array

_FACTORS = 8
"""A sum of logarithms is taken as the logarithm of products of this many terms."""


class Pointwise(NamedTuple):
    """For each row."""

    lppd: Array
    """the log posterior predictive density"""
    p_waic: Array
    elpd_loo: Array
    pareto_k: Array


def pointwise_criteria(slices: Iterable[Array]) -> Pointwise:
    """From log-likelihoods (rows, draws), which are overwritten."""
    with np.errstate(all="ignore"):
        return Pointwise(*np.hstack([_criteria(logl) for logl in slices]))


def _criteria(logl: Array) -> Array:
    draws = logl.shape[1]
    length = int(np.ceil(min(0.2 * draws, 3 * np.sqrt(draws))))
    logl.partition(length, axis=1)
    logl[:, :length].sort(axis=1)
    lowest, highest = logl[:, 0].copy(), logl.max(1)
    drop = np.subtract(lowest[:, None], logl, out=logl)
    p_waic = (np.einsum("ij,ij->i", drop, drop) - drop.sum(1) ** 2 / draws) / (draws - 1)
    lppd = highest + np.log(np.exp((lowest - highest)[:, None] - drop).mean(1))
    ratios = np.exp(drop, out=drop)
    cutoff, tail = ratios[:, length, None], ratios[:, length - 1 :: -1]
    shape, scale = _fit_pareto(tail - cutoff)
    quantiles = np.expm1(-shape[:, None] * np.log1p(-(np.arange(length) + 0.5) / length)) * (scale / shape)[:, None]
    smoothed = np.where(np.isfinite(quantiles), np.minimum(cutoff + quantiles, 1.0), tail)
    weighted = draws - length + (smoothed / np.maximum(tail, 1e-300)).sum(1)
    elpd = lowest + np.log(weighted / (ratios[:, length:].sum(1) + smoothed.sum(1)))
    return np.array([lppd, p_waic, np.minimum(elpd, lppd), np.where(np.isnan(shape) & (p_waic > 1), np.inf, shape)])


def _fit_pareto(excess: Array) -> tuple[Array, Array]:
    """Shapes and scales for ascending rows, by Zhang and Stephens (2009), with the shape drawn a little to 0.5."""
    rows, length = excess.shape
    points = 30 + int(np.sqrt(length))
    quartile = excess[:, max(0, int(length / 4 + 0.5) - 1), None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    padded = np.pad(excess, ((0, 0), (0, -length % _FACTORS))).reshape(rows, _FACTORS, 1, -1)
    products = np.ones((rows, points, padded.shape[-1]))
    for part in range(_FACTORS):
        products *= 1 - grid[..., None] * padded[:, part]
    shapes = np.log(products).sum(-1) / length
    profile = length * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(1, keepdims=True))
    theta = (weights * grid).sum(1) / weights.sum(1)
    shape = np.log1p(-theta[:, None] * excess).mean(1)
    return (length * shape + 5) / (length + 10), -shape / theta

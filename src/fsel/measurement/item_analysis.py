"""Classical item analysis, and whether items are worth factoring."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Index, correlations, diagonal, invert

FEWEST_FOR_A_LINE = 4
"""With fewer items, identical answers are nothing unusual."""


class Margins(NamedTuple):
    """Arrays (p,), each from the people who answered the item. Floor and ceiling are shares of them."""

    n: Index
    missing: Index
    mean: Array
    sd: Array
    skew: Array
    kurtosis: Array
    min: Array
    max: Array
    floor: Array
    ceiling: Array


class Sphericity(NamedTuple):
    chisq: float
    df: int
    pvalue: float


def margins(rows: Array, low: Array, high: Array) -> Margins:
    """Of rows (n, p) whose scales run from `low` to `high` (p,). SDs have divisor n − 1; kurtosis is the excess."""
    n, mean = (~np.isnan(rows)).sum(0), np.nanmean(rows, axis=0)
    centred = np.nan_to_num(rows - mean)
    squares = centred * centred
    variance = squares.sum(0) / n
    shape = (squares * centred).sum(0) / n / variance**1.5, (squares * squares).sum(0) / n / variance**2 - 3
    extremes = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0), (rows == low).sum(0) / n, (rows == high).sum(0) / n
    return Margins(n, len(rows) - n, mean, np.sqrt(variance * n / (n - 1)), *shape, *extremes)


def majority_key(pull: Array) -> Array:
    """±1 by the sign of each item's loading. The scale points the way of most of its items, or else of its first."""
    key = np.where(pull < 0, -1.0, 1.0)
    return key if key.sum() > 0 or (key.sum() == 0 and key[0] > 0) else -key


def first_component(cov: Array) -> Array:
    return np.linalg.eigh(correlations(cov))[1][:, -1]


def item_rest(cov: Array, key: Array) -> tuple[Array, Array]:
    """For each keyed item (p,): its correlation with the sum of the others, and their alpha."""
    keyed, size = cov * np.outer(key, key), len(key)
    own = diagonal(keyed)
    shared = keyed.sum(1) - own
    rest = keyed.sum() - 2 * shared - own
    with np.errstate(all="ignore"):
        without = (size - 1) / (size - 2) * (1 - (own.sum() - own) / rest) if size > 2 else np.full(size, np.nan)
        return shared / np.sqrt(own * rest), without


def mean_correlation(cov: Array, key: Array) -> float:
    return float((key @ correlations(cov) @ key - len(key)) / (len(key) * (len(key) - 1)))


def cronbach_alpha(cov: Array, key: Array) -> float:
    return float(len(key) / (len(key) - 1) * (1 - np.trace(cov) / (key @ cov @ key)))


def alpha_interval(cov: Array, key: Array, n: float) -> tuple[float, float, float]:
    """Alpha, and its 95% interval from the F distribution (Feldt, Woodruff and Salih 1987)."""
    alpha = cronbach_alpha(cov, key)
    lower, upper = 1 - (1 - alpha) * special.fdtri(n - 1, (n - 1) * (len(key) - 1), [0.975, 0.025])
    return alpha, float(lower), float(upper)


def sampling_adequacy(cov: Array) -> tuple[float, Array]:
    """Kaiser's (1970) measure, overall and by item (p,): squared correlations against squared partial ones."""
    plain, partial = (correlations(matrix) ** 2 - np.eye(len(cov)) for matrix in (cov, invert(cov)[0]))
    with np.errstate(all="ignore"):
        return float(plain.sum() / (plain + partial).sum()), plain.sum(0) / (plain + partial).sum(0)


def sphericity(cov: Array, n: float) -> Sphericity:
    """Bartlett's (1950) test that all the correlations are zero."""
    size = len(cov)
    chisq, df = -(n - 1 - (2 * size + 5) / 6) * float(invert(correlations(cov))[1]), size * (size - 1) // 2
    return Sphericity(chisq, df, float(special.chdtrc(df, chisq)))


def straight_lines(rows: Array) -> Index:
    """The rows (n, p) with one answer throughout, given to at least half of the items."""
    answered = (~np.isnan(rows)).sum(1)
    enough = answered >= max(FEWEST_FOR_A_LINE, rows.shape[1] / 2)
    return np.flatnonzero(enough & (np.fmin.reduce(rows, axis=1) == np.fmax.reduce(rows, axis=1)))

"""Random normal samples from given moments, a whole batch at a time."""

import numpy as np

from fsel.algebra.linalg import Array, Mask, diagonal
from fsel.algebra.patterns import by_pattern
from fsel.data.dataset import Dataset
from fsel.stats.moments import Moments, moments_of


def wishart_root(df: Array, size: int, random: np.random.Generator) -> Array:
    """Lower factors (..., size, size) of standard Wishart draws with `df` (...), by Bartlett's (1933) decomposition."""
    root = np.tril(random.standard_normal((*df.shape, size, size)), -1)
    diagonal(root)[...] = np.sqrt(random.chisquare(df[..., None] - np.arange(size)) + 1e-300)
    return root


def draw_moments(
    mean: Array, cov: Array, n: Array, count: int, random: np.random.Generator, fixed: Mask | None = None
) -> Moments:
    """The moments of `count` samples, without drawing their rows.

    The population has means (g, p) and covariances (g, p, p), and the groups have sizes n (g,), each above p.
    The variables marked `fixed` (p,) have exactly their population moments in every sample.
    """
    groups, size = mean.shape
    fixed = np.zeros(size, dtype=bool) if fixed is None else fixed
    order, held = np.argsort(~fixed, kind="stable"), int(fixed.sum())
    root = np.linalg.cholesky(cov[:, order[:, None], order])[:, np.argsort(order)]
    spread = wishart_root(np.tile(n - 1, (count, 1)), size, random)
    shift = random.standard_normal((count, groups, size, 1))
    scale = np.sqrt(n)[:, None, None]
    spread[..., :held, :], shift[..., :held, :] = scale * np.eye(held, size), 0
    half = root / scale @ spread
    return Moments(np.tile(n.astype(float), (count, 1)), mean + (root / scale @ shift)[..., 0], half @ half.mT)


def draw_rows(mean: Array, cov: Array, n: int, count: int, random: np.random.Generator) -> Array:
    """Rows (count, n, p) from one population with means (p,) and covariances (p, p)."""
    return mean + random.standard_normal((count, n, len(mean))) @ np.linalg.cholesky(cov).T


def rows_like(
    rows: Array, mean: Array, cov: Array, count: int, random: np.random.Generator, fixed: Mask | None = None
) -> Array:
    """Rows (count, n, p) with the missing values of `rows` (n, p), drawn given its values of the `fixed` (p,)
    variables.
    """
    drawn, absent = draw_rows(mean, cov, len(rows), count, random), np.isnan(rows)
    if fixed is not None and fixed.any():
        for own, known in by_pattern(~absent & fixed):
            slopes = np.linalg.solve(cov[np.ix_(known, known)], cov[known])
            drawn[:, own] += (rows[own][:, known] - drawn[:, own][..., known]) @ slopes
    drawn[:, absent] = np.nan
    return drawn


def moments_like(
    sample: Dataset, mean: Array, cov: Array, count: int, random: np.random.Generator, fixed: Mask | None = None
) -> Moments:
    """Samples with a real one's group sizes, missing values and `fixed` variables, from each group's means and
    covariances.
    """
    if sample.moments.patterns is None:
        return draw_moments(mean, cov, sample.moments.n[0], count, random, fixed)
    groups = [rows_like(rows, mean[g], cov[g], count, random, fixed) for g, rows in enumerate(sample.rows)]
    return moments_of(list(zip(*groups, strict=True)), fiml=True)

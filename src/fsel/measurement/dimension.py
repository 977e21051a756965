"""The ways to choose a number of factors that need no cross-validation."""

import numpy as np

from fsel.algebra.linalg import Array, correlations, diagonal
from fsel.data.dataset import Dataset
from fsel.data.generate import wishart_root
from fsel.data.latent import latent_responses, smoothed
from fsel.diagnostics import Progress
from fsel.stats.moments import Moments

VARIANCE_SHARES = (50, 60, 70, 80, 90)
_SIMULATIONS = 200
_SHUFFLES, _MOST_SHUFFLED = 100, 10_000
_QUANTILE = 0.95


def eigenvalues(cov: Array) -> Array:
    """Of the correlation matrices (..., p, p), largest first."""
    return np.asarray(np.linalg.eigvalsh(correlations(cov)), dtype=float)[..., ::-1]


def kaiser(roots: Array) -> int:
    return int((roots > 1 + 1e-12).sum())


def components_for(roots: Array, percent: float) -> int:
    """The fewest principal components that hold this much of the variance."""
    return int(np.searchsorted(np.cumsum(roots) / roots.sum(), percent / 100 - 1e-12)) + 1


def chance_eigenvalues(moments: Moments, seed: int) -> Array:
    """(p,) the 95th percentile of each eigenvalue among independent normal items (Horn 1965; Glorfeld 1995).

    Each matrix is one Wishart draw. With missing values, n is the harmonic mean of the numbers who gave each pair of
    items.
    """
    size, n = moments.cov.shape[-1], moments.n[0, 0]
    if moments.patterns is not None:
        pairs = moments.patterns[0][0].pairs[np.triu_indices(size, 1)]
        n = max(1 / np.mean(1 / pairs[pairs > 0]), size + 1)
    random, draws = np.random.default_rng(seed), []
    for _ in range(_SIMULATIONS):
        root = wishart_root(np.array(n - 1), size, random)
        draws.append(eigenvalues(root @ root.T))
    return np.quantile(draws, _QUANTILE, axis=0)


def shuffled_eigenvalues(sample: Dataset, seed: int, progress: Progress | None = None) -> Array:
    """The same for ordered items, whose correlations vary more: each is shuffled (Buja and Eyuboglu 1992).

    Chance correlations shrink as 1 / √n, so a large sample is stood in for by evenly spaced quantiles of its items.
    """
    random, draws, rows = np.random.default_rng(seed), [], sample.rows[0]
    if len(rows) > _MOST_SHUFFLED:
        spaced = np.sort(rows, axis=0)[np.linspace(0, len(rows) - 1, _MOST_SHUFFLED).astype(int)]
        rows = np.vstack([spaced, np.fmax.reduce(rows)])
    shrink = np.sqrt(len(rows) / sample.n)
    for done in range(1, _SHUFFLES + 1):
        matrix = latent_responses(random.permuted(rows, axis=0), sample.names, sample.categories).correlations
        draws.append(1 + shrink * (eigenvalues(smoothed(matrix)) - 1))
        if progress:
            progress("Parallel analysis", done, _SHUFFLES)
    return np.quantile(draws, _QUANTILE, axis=0)


def parallel(roots: Array, chance: Array) -> int:
    """How many eigenvalues beat chance before the first that does not."""
    return int(np.cumprod(roots > chance).sum())


def average_partials(cov: Array) -> Array:
    """Velicer's (1976) mean squared correlation with 0, 1, … components partialled out. Its minimum is the choice."""
    remainder, size = correlations(cov), len(cov)
    roots, vectors = np.linalg.eigh(remainder)
    averages = []
    for root, vector in zip(roots[:0:-1], vectors.T[:0:-1], strict=True):
        if diagonal(remainder).min() < 1e-10:
            break
        averages.append(((correlations(remainder) ** 2).sum() - size) / (size * (size - 1)))
        remainder = remainder - root * np.outer(vector, vector)
    return np.array(averages)


def components_above(roots: Array, percent: float) -> int:
    """How many principal components each hold this much of the variance."""
    return int((roots / roots.sum() >= percent / 100).sum())

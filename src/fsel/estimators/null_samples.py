"""Samples in which a fitted model is true, for data that need not be normal."""

from collections.abc import Callable, Sequence

import numpy as np

from fsel.algebra.linalg import Array, power
from fsel.algebra.patterns import by_pattern
from fsel.algebra.ram import observed_moments
from fsel.data.dataset import Dataset
from fsel.engine.embedding import Target, implied_statistics, take
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.search import Solution
from fsel.stats.gamma import Gamma
from fsel.stats.moments import moments_of

Draw = Callable[[int, np.random.Generator], Target]
"""Gives that many samples."""


def bollen_stine(null: Solution, sample: Dataset) -> Draw:
    """Resamples of the rows, once those are turned to fit the model exactly (Bollen and Stine 1992).

    Rows with missing values are turned pattern by pattern (Savalei and Yuan 2009).
    """
    moments = sample.moments
    mean, cov = observed_moments(null.model.layout, null.values[0])
    mean = mean if null.model.table.means else moments.mean[0]
    groups = [_turned(*own) for own in zip(sample.rows, moments.mean[0], moments.cov[0], mean, cov, strict=True)]

    def draw(count: int, random: np.random.Generator) -> Target:
        sets = [[rows[random.integers(len(rows), size=len(rows))] for rows in groups] for _ in range(count)]
        return moments_of(sets, moments.patterns is not None)

    return draw


def perturbed_statistics(null: Solution, gammas: Sequence[Gamma]) -> Draw:
    """The implied thresholds and correlations, plus normal errors with the covariance that the real ones have."""
    loss, centre = null.loss, implied_statistics(null.model, null.values)
    assert isinstance(loss, DwlsLoss)

    def draw(count: int, random: np.random.Generator) -> Target:
        errors = [random.standard_normal((count, own.root.shape[1])) @ own.root.T for own in gammas]
        copies = take(loss, np.zeros(count, dtype=np.intp))
        assert isinstance(copies, DwlsLoss)
        return DwlsLoss(copies.moments, loss.statistics, centre + np.stack(errors, axis=1), copies.weights)

    return draw


def _turned(rows: Array, mean: Array, cov: Array, new_mean: Array, new_cov: Array) -> Array:
    sd, turned = np.sqrt(np.diag(cov)), rows.copy()
    for own, seen in by_pattern(~np.isnan(rows)):
        block, units = np.ix_(own, seen), np.outer(sd[seen], sd[seen])
        turn = power(cov[np.ix_(seen, seen)] / units, -0.5) @ power(new_cov[np.ix_(seen, seen)] / units, 0.5)
        turned[block] = (rows[block] - mean[seen]) / sd[seen] @ turn * sd[seen] + new_mean[seen]
    return turned

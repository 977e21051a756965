"""Samples in which a fitted model is true, for data that need not be normal."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fsel.algebra.linalg import Array, power
from fsel.algebra.patterns import by_pattern
from fsel.algebra.ram import observed_moments
from fsel.data.dataset import Dataset
from fsel.data.generate import moments_like
from fsel.engine.embedding import implied_statistics
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import Loss
from fsel.engine.solution import Solution
from fsel.stats.gamma import Gamma
from fsel.stats.moments import moments_of

Draw = Callable[[int, np.random.Generator], Loss]
"""Gives that many samples."""


def bollen_stine(null: Solution, sample: Dataset, world: tuple[Array, Array] | None = None) -> Draw:
    """Resamples of the rows, once those are turned to fit the model exactly (Bollen and Stine 1992).

    Rows with missing values are turned pattern by pattern (Savalei and Yuan 2009).
    """
    moments = sample.moments
    mean, cov = world or observed_moments(null.model.layout, null.values[0])
    mean = mean if null.model.table.means else moments.mean[0]
    groups = [_turned(*own) for own in zip(sample.rows, moments.mean[0], moments.cov[0], mean, cov, strict=True)]

    turned = replace(sample, rows=tuple(groups))

    def draw(count: int, random: np.random.Generator) -> Loss:
        return Likelihood(
            moments_of([turned.resampled(random).rows for _ in range(count)], moments.patterns is not None)
        )

    return draw


def perturbed_statistics(null: Solution, gammas: Sequence[Gamma]) -> Draw:
    """The implied thresholds and correlations, plus normal errors with the covariance that the real ones have."""
    loss, centre = null.loss, implied_statistics(null.model, null.values)
    assert isinstance(loss, DwlsLoss)

    def draw(count: int, random: np.random.Generator) -> Loss:
        errors = [random.standard_normal((count, own.root.shape[1])) @ own.root.T for own in gammas]
        return replace(loss.take(np.zeros(count, dtype=np.intp)), targets=centre + np.stack(errors, axis=1))

    return draw


def _turned(rows: Array, mean: Array, cov: Array, new_mean: Array, new_cov: Array) -> Array:
    sd, turned = np.sqrt(np.diag(cov)), rows.copy()
    for own, seen in by_pattern(~np.isnan(rows)):
        block, units = np.ix_(own, seen), np.outer(sd[seen], sd[seen])
        turn = power(cov[np.ix_(seen, seen)] / units, -0.5) @ power(new_cov[np.ix_(seen, seen)] / units, 0.5)
        turned[block] = (rows[block] - mean[seen]) / sd[seen] @ turn * sd[seen] + new_mean[seen]
    return turned


def normal_samples(null: Solution, sample: Dataset, world: tuple[Array, Array] | None = None) -> Draw:
    """Like the real sample in sizes, missing values and covariates, from the model's moments or another world's."""
    mean, cov = world or observed_moments(null.model.layout, null.values[0])
    fixed = np.isin(null.model.observed, null.model.table.roles.covariates)
    return lambda count, random: Likelihood(moments_like(sample, mean, cov, count, random, fixed))

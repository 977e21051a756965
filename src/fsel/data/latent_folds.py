"""Folds of ordered items, for cross-validation on the scale of their latent responses.

A held-out fold enters the normal log-likelihood only through its cross-products, and linearly. A fold is too small
to have polychoric correlations of its own, so its jackknife pseudo-value stands in: (n R − m R₋) / (n − m), where
R₋ is from the m rows outside it. For cross-products of observed values, that identity is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array
from fsel.data.folds import Folds, Held
from fsel.data.latent import as_latent, latent_responses, standard_moments
from fsel.diagnostics import Progress
from fsel.stats.moments import Moments


@dataclass(frozen=True, eq=False)
class LatentFolds(Folds):
    matrices: Array = field(kw_only=True)
    """(1 + k, p, p) the latent correlations of all rows, then of those outside each fold."""

    @property
    def complete(self) -> bool:
        return True

    @cached_property
    def answers(self) -> Array:
        return np.full(self.sample.n, float(len(self.names)))

    @cached_property
    def training(self) -> Moments:
        return standard_moments(self.sample.n - self.held.n[:, 0], self.matrices[1:])

    @cached_property
    def held(self) -> Held:
        sizes = np.bincount(self.membership[0]).astype(float)
        whole, outside = self.matrices[0], self.matrices[1:]
        pseudo = whole + (self.sample.n / sizes - 1)[:, None, None] * (whole - outside)
        return Held(sizes[:, None], np.zeros((len(self), 1, len(self.names))), pseudo[:, None])

    def select(self, names: Sequence[str]) -> "LatentFolds":
        columns = np.array([self.names.index(name) for name in names])
        matrices = self.matrices[:, columns[:, None], columns]
        whole = standard_moments(np.array([float(self.sample.n)]), matrices[:1])
        sample = replace(self.sample.select(names), matrix=whole)
        return replace(self, sample=sample, matrices=matrices)


def latent_folds(folds: Folds, progress: Progress | None = None) -> Folds:
    """The same division of one group's rows; itself if no item is ordered."""
    sample = folds.sample
    if not sample.categories:
        return folds
    latent, matrices = as_latent(sample), [sample.polychorics()[0].correlations]
    for fold, label in enumerate(folds.labels):
        rows = sample.rows[0][folds.membership[0] != fold]
        matrices.append(latent_responses(rows, sample.names, sample.categories, f" outside fold {label}").correlations)
        if progress:
            progress("Estimating polychoric correlations", fold + 1, len(folds))
    return LatentFolds(latent, folds.membership, folds.labels, matrices=np.array(matrices))

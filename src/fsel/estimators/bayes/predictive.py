"""The posterior predictive p of the likelihood-ratio χ² (Gelman, Meng and Stern 1996; Scheines et al. 1999).

For normal rows replicated from any parameters, that statistic has one distribution, which Bartlett's decomposition
gives without drawing rows. With missing values the same distribution serves as an approximation.
"""

import numpy as np

from fsel.algebra.linalg import Array
from fsel.estimators.bayes.target import Target

_REPLICATES = 4000


def predictive_p(target: Target, logl: Array, random: np.random.Generator) -> float:
    """The share of replicated statistics above the observed ones, for draws with log-likelihoods `logl`."""
    observed = 2 * (target.moments.saturated_logl.sum() - target.likelihood.covariate_logl - logl.ravel())
    replicated = np.sort(sum(_replicate(target, group, random) for group in range(target.model.table.groups)))
    return float(1 - np.searchsorted(replicated, observed).mean() / _REPLICATES)


def _replicate(target: Target, group: int, random: np.random.Generator) -> Array:
    layout, n = target.model.layout, target.moments.n[0, group]
    covariates = len(target.model.table.roles.covariates)
    size = layout.observed - covariates
    pivots = random.chisquare(np.maximum(n - 1 - covariates - np.arange(size), 1), (_REPLICATES, size)) / n
    others = size * (size - 1) // 2 + size * (covariates + layout.means)
    statistic = n * (pivots - 1 - np.log(pivots)).sum(1) + random.gamma(others / 2, 2, _REPLICATES)
    return statistic * (1 - target.moments.unseen[0, group].sum() / 2 / (others + size))

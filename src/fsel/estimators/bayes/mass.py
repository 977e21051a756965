"""Draws from the prior, and the share of it that positive definiteness and inequalities leave.

Among many correlations almost no independent draws are positive definite, so they are built from partial
correlations (Lewandowski, Kurowicka and Joe 2009) and weighted.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Index
from fsel.data.generate import wishart_root
from fsel.estimators.bayes.prior import InverseWishart, Prior
from fsel.estimators.bayes.space import Space

_DRAWS, _ROUNDS, _GOOD_ENOUGH = 4000, 25, 0.01


class LogEstimate(NamedTuple):
    """The logarithm of an integral, and its Monte Carlo error."""

    value: float
    error: float


def log_prior_mass(space: Space, prior: Prior, random: np.random.Generator) -> LogEstimate:
    """What the log density must be lowered by, to integrate to 1 over the values that the model allows."""
    if not _cut(space, prior):
        return LogEstimate(0.0, 0.0)
    logs = np.zeros(0)
    for _ in range(_ROUNDS):
        logs = np.r_[logs, draw_prior(space, prior, _DRAWS, random)[1]]
        if np.isfinite(logs.max()):
            weights = np.exp(logs - logs.max())
            error = float(weights.std() / weights.mean() / np.sqrt(len(logs)))
            if error < _GOOD_ENOUGH:
                break
    if not np.isfinite(logs.max()):
        return LogEstimate(np.nan, np.nan)
    return LogEstimate(float(logs.max() + np.log(weights.mean())), error)


def draw_prior(space: Space, prior: Prior, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Draws (count, k) and their log importance weights, which are -inf where the model forbids the draw."""
    x = np.zeros((count, space.size))
    with np.errstate(all="ignore"):
        places, shape, rate, power = prior.gammas
        x[:, places] = random.gamma(shape, 1 / rate, (count, len(places))) ** (1 / power)
        for wishart in prior.wisharts:
            x[:, wishart.places] = _inverse_wishart(wishart, count, random)
        places, mean, variance, scale = prior.normals
        x[:, places] = random.normal(mean, np.sqrt(variance * prior.extended(x)[:, scale]))
        logs = -_draw_correlations(space, prior, x, random) + prior.log_correlations(x)
        return x, np.where(space.allows(space.values(x)) & np.isfinite(logs), logs, -np.inf)


def _cut(space: Space, prior: Prior) -> bool:
    """Whether the model forbids any value that the prior would give."""
    layout = space.model.layout
    if space.model.restrictions or space.derived[:, layout.covariances].any():
        return True
    whole = [place for wishart in prior.wisharts for place in np.diag(wishart.places)]
    for group, variables in enumerate(space.covarying):
        cells = layout.variance_cell[variables]
        settled = np.isin(space.parameter_of[group, cells], whole) | np.isin(cells, space.model.table.covariate_cells)
        if not settled.all():
            return True
    return False


def _inverse_wishart(wishart: InverseWishart, count: int, random: np.random.Generator) -> Array:
    standard = wishart_root(np.full(count, wishart.df), len(wishart.scale), random)
    root = np.linalg.cholesky(wishart.scale) @ np.linalg.inv(standard).mT
    return root @ root.mT


def _draw_correlations(space: Space, prior: Prior, x: Array, random: np.random.Generator) -> Array:
    """Fill in the covariances that have beta priors, and return the log density of that choice."""
    pending = dict(zip(prior.betas.places.tolist(), (prior.betas.a + prior.betas.b) / 2, strict=True))
    logs = np.zeros(len(x))
    if pending and not space.derived[:, space.model.layout.covariances].any():
        for group, variables in enumerate(space.covarying):
            logs += _walk(space, group, space.cell_matrix(variables), x, pending, random)
    for place, shape in pending.items():
        x[:, place], density = _within(0.0, prior.limits(x, np.array([place]))[:, 0], shape, random)
        logs += density
    return logs


def _walk(
    space: Space, group: int, cells: Index, x: Array, pending: dict[int, float], random: np.random.Generator
) -> Array:
    """Build a Cholesky factor entry by entry, drawing each pending covariance within what the earlier ones leave."""
    places, fixed = np.r_[space.parameter_of[group], -1][cells], np.r_[space.fixed[group], 0][cells]
    open_ = np.tril(np.isin(places, list(pending)), -1)
    root, logs = np.zeros((*cells.shape, len(x))), np.zeros(len(x))
    for i in range(len(cells)):
        left = x[:, places[i, i]].copy() if places[i, i] >= 0 else np.full(len(x), fixed[i, i])
        for j in range(i):
            centre, place = (root[i, :j] * root[j, :j]).sum(0), int(places[i, j])
            if place in pending:
                shape = pending.pop(place) + (open_[i, j + 1 :].sum() + open_[:, i].sum()) / 2
                x[:, place], density = _within(centre, root[j, j] * np.sqrt(left), shape, random)
                logs += density
            root[i, j] = ((x[:, place] if place >= 0 else fixed[i, j]) - centre) / root[j, j]
            left -= root[i, j] ** 2
        root[i, i] = np.sqrt(left)
    return logs


def _within(centre: Array | float, reach: Array, shape: float, random: np.random.Generator) -> tuple[Array, Array]:
    """A symmetric beta draw within centre ± reach, and its log density."""
    share = random.beta(shape, shape, len(reach))
    density = (shape - 1) * np.log(share * (1 - share)) - special.betaln(shape, shape) - np.log(2 * reach)
    return centre + reach * (2 * share - 1), density

"""The marginal likelihood by bridge sampling (Meng and Wong 1996), with the error of Frühwirth-Schnatter (2004).

A normal proposal is fitted to the first half of each chain, and bridged to the second half.
"""

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Mask
from fsel.algebra.normal import LOG_2PI
from fsel.estimators.bayes.approximation import posterior_mode, refined_root
from fsel.estimators.bayes.mass import LogEstimate, log_prior_mass
from fsel.estimators.bayes.mixing import mean_error
from fsel.estimators.bayes.target import Target

_MOVED_DRAWS, _MOVED_ERROR = 2_000, 0.05
_UNEVEN = 1.0
"""Weights whose SD is this many times their mean are not trusted."""


def log_marginal(target: Target, draws: Array, logl: Array, random: np.random.Generator) -> LogEstimate:
    """From aligned draws (chains, d, k) and their log-likelihoods (chains, d)."""
    half, size = draws.shape[1] // 2, draws.shape[2]
    with np.errstate(all="ignore"):
        u = target.unbounded.coordinates(draws.reshape(-1, size)).reshape(draws.shape)
        centre = u[:, :half].mean((0, 1))
        root = refined_root(_first_guess(target, centre), u[:, :half])
        constant = np.linalg.slogdet(root)[1] + size * LOG_2PI / 2
        held = u[:, half:].reshape(-1, size)
        distances = (((held - centre) @ np.linalg.inv(root).T) ** 2).sum(1)
        at_draws = logl[:, half:].ravel() + _log_prior(target, held) + distances / 2 + constant
        white = random.standard_normal(held.shape)
        at_proposals = _log_posterior(target, centre + white @ root.T) + (white**2).sum(1) / 2 + constant
        value, error = bridge(at_draws.reshape(len(draws), -1), at_proposals)
    mass = log_prior_mass(target.space, target.prior, random)
    return LogEstimate(value - mass.value, float(np.hypot(error, mass.error)))


def log_marginal_change(target: Target, other: Target, draws: Array, logl: Array) -> LogEstimate | None:
    """What other loading priors add to the log marginal likelihood, without sampling again. None if too uncertain.

    The draws are moved by the distance between the two modes, and weighted (Meng and Schilling 2002).
    """
    if target.model.restrictions or target.space.derived.any():  # the prior's cut may depend on the loadings
        return None
    step = -(-logl.size // _MOVED_DRAWS)
    draws, logl = draws[:, ::step], logl[:, ::step]
    with np.errstate(all="ignore"):
        u = target.unbounded.coordinates(draws.reshape(-1, draws.shape[2]))
        shift = posterior_mode(other) - posterior_mode(target)
        gains = _log_posterior(other, u + shift) - _log_prior(target, u) - logl.ravel()
        weights = np.exp(gains - gains.max()).reshape(logl.shape)
        error = float(mean_error(weights) / weights.mean())
        back = target.unbounded.parameters(u - shift)
        covered = np.isfinite(gains).all() and _inside(target, back, target.space.values(back)).all()
    if not (covered and weights.std() < _UNEVEN * weights.mean() and error < _MOVED_ERROR):
        return None
    return LogEstimate(float(gains.max() + np.log(weights.mean())), error)


def bridge(at_draws: Array, at_proposals: Array) -> LogEstimate:
    """From log(posterior / proposal) at posterior draws (chains, d) and at as many proposals."""
    value = float(np.median(at_draws))
    for _ in range(500):
        from_proposals, from_draws = special.expit(at_proposals - value), special.expit(value - at_draws)
        step = float(np.log(from_proposals.mean() / from_draws.mean()))
        if not np.isfinite(step):
            return LogEstimate(np.nan, np.nan)
        value += step
        if abs(step) < 1e-8:
            break
    spread = from_proposals.std() / from_proposals.mean() / np.sqrt(from_proposals.size)
    return LogEstimate(value, float(np.hypot(spread, mean_error(from_draws) / from_draws.mean())))


def _first_guess(target: Target, centre: Array) -> Array:
    """The information at the centre, unless the centre of a curved region lies outside it."""
    inside = np.isfinite(target.slope(centre[None])[0][0])
    return target.normal_root(centre if inside else target.unbounded.coordinates(target.start[None])[0])


def _log_prior(target: Target, u: Array) -> Array:
    """Of the folded posterior, in which every mirror image counts."""
    x = target.unbounded.parameters(u)
    return target.prior.log_density(x) + target.mirrors.log_images(x) + target.unbounded.log_jacobian(u)


def _log_posterior(target: Target, u: Array) -> Array:
    x, likelihood = target.unbounded.parameters(u), target.likelihood
    values = target.space.values(x)
    density = likelihood.total(likelihood.precisions(values)) + _log_prior(target, u)
    return np.where(_inside(target, x, values) & np.isfinite(density), density, -np.inf)


def _inside(target: Target, x: Array, values: Array) -> Mask:
    return target.space.allows(values) & target.mirrors.aligned(x)

"""Draws from a posterior, and everything that follows from them. Each piece is computed when first read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, slices
from fsel.estimators.bayes.bridge import log_marginal
from fsel.estimators.bayes.likelihood import Precisions
from fsel.estimators.bayes.mass import LogEstimate
from fsel.estimators.bayes.mixing import LOOSE_EFFECTIVE, LOOSE_RHAT, Mixing, mixing_of
from fsel.estimators.bayes.predictive import predictive_p
from fsel.estimators.bayes.psis import Pointwise, pointwise_criteria
from fsel.estimators.bayes.target import Target
from fsel.inference.errors import point_estimates

_KEPT, _KEPT_AT_LEAST, _KEPT_ENTRIES = 10_000, 1_000, 30_000_000
"""Criteria use evenly spaced draws: at most this many, and fewer if each costs many numbers."""


class PosteriorSummary(NamedTuple):
    """Arrays (rows + definitions,): the posterior mean, SD and central 95% interval."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False)
class Posterior:
    target: Target
    draws: Array
    """(chains, draws, k), with signs aligned"""
    seed: int
    sampler: str
    """gibbs or hmc"""
    warmup: int
    open_ended: bool
    """Whether the run was to go on until the chains had mixed."""
    divergent: int = 0

    def measure(self, name: str) -> float:
        """One of `MEASURES`. Those that need rows are NaN for a covariance matrix."""
        return float(MEASURES[name](self))

    @property
    def mixed(self) -> bool:
        return self.mixing.reaches() if self.open_ended else self.mixing.reaches(LOOSE_RHAT, LOOSE_EFFECTIVE)

    @cached_property
    def mixing(self) -> Mixing:
        """For the table's rows, then the defined parameters."""
        others = self._followers.reshape(*self.draws.shape[:2], -1)
        found = np.column_stack([np.hstack([mixing_of(self.draws), mixing_of(others)]), np.full(3, np.nan)])
        return Mixing(*found[:, self._sources])

    @cached_property
    def summary(self) -> PosteriorSummary:
        found = np.hstack(
            [summarize_draws(self.draws.reshape(-1, self.draws.shape[-1])), summarize_draws(self._followers)]
        )
        fixed = np.r_[self.target.space.fixed.ravel(), np.zeros(len(self.target.model.defined))]
        return PosteriorSummary(*np.where(self._sources < 0, [fixed, 0 * fixed, fixed, fixed], found[:, self._sources]))

    @cached_property
    def standardized(self) -> PosteriorSummary:
        model = self.target.model
        parts = slices(len(self._values), model.table.groups * model.layout.variables**2)
        return PosteriorSummary(
            *summarize_draws(np.vstack([point_estimates(model, self._values[part])[1] for part in parts]))
        )

    @cached_property
    def kept(self) -> Array:
        """(chains, d, k) the draws that the criteria use."""
        return self.draws[:, _thinned(self.draws, self.target.likelihood.entries)]

    @cached_property
    def logl(self) -> Array:
        """(chains, d) of the kept draws"""
        return self.target.likelihood.total(self._precisions).reshape(self.kept.shape[:2])

    @cached_property
    def deviance_at_mean(self) -> float:
        likelihood, values = self.target.likelihood, self.target.space.values(self.draws.mean((0, 1))[None])
        return float(-2 * likelihood.total(likelihood.precisions(values))[0])

    @cached_property
    def pointwise(self) -> Pointwise:
        """For the rows of each group in turn."""
        if not self.target.rows:
            return Pointwise(*np.full((4, 2), np.nan))
        some = np.arange(self.logl.size).reshape(self.logl.shape)[:, _thinned(self.logl, self.target.n)].ravel()
        precisions = self._precisions
        if len(some) < self.logl.size:
            precisions = Precisions(*(part.take(some, axis=1) for part in precisions))
        found = pointwise_criteria(self.target.likelihood.pointwise(precisions))
        gain = (self.logl.mean() - self.logl.flat[some].mean()) / self.target.n  # all the draws know the total better
        return found._replace(lppd=found.lppd + gain, elpd_loo=found.elpd_loo + gain)

    @cached_property
    def log_marginal(self) -> LogEstimate:
        return log_marginal(self.target, self.kept, self.logl, np.random.default_rng([self.seed, 1]))

    @cached_property
    def ppp(self) -> float:
        return predictive_p(self.target, self.logl, np.random.default_rng([self.seed, 2]))

    @cached_property
    def _values(self) -> Array:
        return self.target.space.values(self.kept.reshape(-1, self.draws.shape[-1]))

    @cached_property
    def _precisions(self) -> Precisions:
        return self.target.likelihood.precisions(self._values)

    @cached_property
    def _followers(self) -> Array:
        """(all draws, ·) the rows that follow from equations, then the defined parameters."""
        space, x = self.target.space, self.draws.reshape(-1, self.draws.shape[-1])
        if not space.derived.any() and not len(space.model.defined):
            return x[:, :0]
        values = (space.values(x[part]) for part in slices(len(x), space.fixed.size))
        return np.vstack([np.hstack([own[:, space.derived], space.model.defined(own)[0]]) for own in values])

    @cached_property
    def _sources(self) -> Index:
        """For each row and definition, its place among the parameters and then the followers; -1 if fixed."""
        space = self.target.space
        count = len(space.model.defined)
        sources = np.r_[space.parameter_of.ravel(), np.full(count, -1)]
        follows = np.r_[space.derived.ravel(), np.ones(count, dtype=bool)]
        sources[follows] = space.size + np.arange(follows.sum())
        return sources


def _thinned(draws: Array, cost: float) -> slice:
    """Of each chain, for draws (chains, d, ...) that cost this many numbers each."""
    most = int(np.clip(_KEPT_ENTRIES // cost, _KEPT_AT_LEAST, _KEPT))
    return slice(None, None, -(-draws.shape[1] // max(20, most // len(draws))))


def summarize_draws(draws: Array) -> Array:
    """(s, m) to (4, m)"""
    with np.errstate(all="ignore"):
        constant = np.ptp(draws, axis=0) <= 1e-12 * np.abs(draws[0])
        spread = np.where(constant, 0.0, draws.std(0, ddof=1))
        return np.vstack(
            [np.where(constant, draws[0], draws.mean(0)), spread, *np.quantile(draws.T, [0.025, 0.975], 1)]
        )


def _p_dic(posterior: Posterior) -> float:
    return -2 * posterior.logl.mean() - posterior.deviance_at_mean


def deviance_error(pointwise: Array) -> float:
    """The standard error of −2 times a sum over rows."""
    return float(2 * np.sqrt(len(pointwise) * pointwise.var(ddof=1)))


MEASURES: dict[str, Callable[[Posterior], float]] = {
    "npar": lambda p: p.target.model.npar,
    "bic": lambda p: p.deviance_at_mean + p.target.model.npar * np.log(p.target.n),
    "dic": lambda p: p.deviance_at_mean + 2 * _p_dic(p),
    "p_dic": _p_dic,
    "waic": lambda p: -2 * (p.pointwise.lppd - p.pointwise.p_waic).sum(),
    "waic_se": lambda p: deviance_error(p.pointwise.lppd - p.pointwise.p_waic),
    "p_waic": lambda p: p.pointwise.p_waic.sum(),
    "looic": lambda p: -2 * p.pointwise.elpd_loo.sum(),
    "looic_se": lambda p: deviance_error(p.pointwise.elpd_loo),
    "p_loo": lambda p: (p.pointwise.lppd - p.pointwise.elpd_loo).sum(),
    "pareto_k_max": lambda p: np.fmax.reduce(p.pointwise.pareto_k),
    "log_marginal": lambda p: p.log_marginal.value,
    "log_marginal_se": lambda p: p.log_marginal.error,
    "ppp": lambda p: p.ppp,
}

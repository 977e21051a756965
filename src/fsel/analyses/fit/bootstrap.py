"""The nonparametric bootstrap (Efron 1979): rows are drawn anew within each group, and refitted in batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, slices
from fsel.compiler.remedies import identify
from fsel.diagnostics import DataError, Diagnostic, Progress
from fsel.engine.replicate import collected, replicate, rounds_of
from fsel.engine.search import fit_model
from fsel.estimators.base import Estimation, Summary, joined_loss
from fsel.inference.errors import Estimates, point_estimates
from fsel.inference.esem import rotated

_AT_ONCE = 100
_CELLS_AT_ONCE = 10_000_000
_ENOUGH = 0.5
"""With a smaller share of usable samples, those that remain say nothing reliable."""


class BootstrapDraws(NamedTuple):
    requested: int
    seed: int
    inadmissible: int
    """These are kept: dropping them would narrow the intervals."""
    coordinates: Array
    """(usable, k)"""
    raw: Array
    """(usable, rows + definitions)"""
    std: Array

    @property
    def reliable(self) -> bool:
        return len(self.raw) >= max(2, _ENOUGH * self.requested)

    @property
    def covariance(self) -> Array:
        """(1, k, k)"""
        size = self.coordinates.shape[1]
        return np.cov(self.coordinates.T).reshape(1, size, size) if self.reliable else np.full((1, size, size), np.nan)

    def errors(self, found: Estimates) -> Estimates:
        """The same estimates, with the draws' SDs as their errors. What has no error keeps none."""
        se, std_se = (self._over_draws(draws)[0] for draws in (self.raw, self.std))
        return found._replace(se=np.where(found.se == 0, 0, se), std_se=np.where(found.std_se == 0, 0, std_se))

    def intervals(self) -> dict[str, Array]:
        """95% percentile intervals."""
        limits = (*self._over_draws(self.raw)[1:], *self._over_draws(self.std)[1:])
        return dict(zip(("ci_lower", "ci_upper", "std_ci_lower", "std_ci_upper"), limits, strict=True))

    def _over_draws(self, draws: Array) -> Array:
        """The SD and both limits (3, columns), over the draws in which a value is defined."""
        result = np.full((3, draws.shape[1]), np.nan)
        defined = np.isfinite(draws)
        own = defined.sum(0) >= max(2, _ENOUGH * self.requested)
        if own.any():
            draws = np.where(defined, draws, np.nan)[:, own]
            result[0, own] = np.nanstd(draws, axis=0, ddof=1)
            result[1:, own] = np.nanquantile(draws, [0.025, 0.975], axis=0, method="weibull")
        return result

    def notes(self) -> Iterator[Diagnostic]:
        if failed := self.requested - len(self.raw):
            cause = f"{failed:,} of {self.requested:,} bootstrap samples could not be fitted and were left out."
            remedy = "The intervals may be too narrow." if self.reliable else "Too few remain for errors or intervals."
            yield Diagnostic("bootstrap-failures", cause, remedy)


def bootstrap(estimation: Estimation, samples: int, seed: int, progress: Progress | None = None) -> BootstrapDraws:
    """Each sample starts from the estimates and has a random stream of its own."""
    model, original = estimation.solution.model, estimation.solution.values[0]
    streams = np.random.SeedSequence(seed).spawn(samples)
    step = int(np.clip(_CELLS_AT_ONCE // (estimation.sample.n * len(model.observed)), 1, _AT_ONCE))

    def refit(summaries: list[Summary]) -> tuple[Array, int]:
        if not summaries:
            return np.zeros((0, *original.shape)), 0
        solution = rotated(fit_model(model, joined_loss(summaries), original, thorough=False), original)
        return solution.values[solution.converged], int((solution.converged & ~solution.admissible).sum())

    found = replicate(
        lambda each: list(_summaries(estimation, streams[each.first : each.first + each.size])),
        refit,
        collected,
        rounds_of(samples, step),
        "Bootstrap",
        progress,
    )
    values = model.rescalings.aligned(np.concatenate([values for values, _ in found]), original)
    with np.errstate(all="ignore"):
        parts = slices(len(values) or 1, model.table.groups * model.layout.variables**2, _CELLS_AT_ONCE // 10)
        raw, std = map(np.concatenate, zip(*(point_estimates(model, values[part]) for part in parts), strict=True))
    return BootstrapDraws(samples, seed, sum(count for _, count in found), model.map.coordinates(values), raw, std)


def _summaries(estimation: Estimation, streams: list[np.random.SeedSequence]) -> Iterator[Summary]:
    """A sample is passed over if it lacks a category or a pair that the model needs, or if it is singular."""
    model, sample = estimation.solution.model, estimation.sample
    unasked = {one for _, one, other in sample.unseen if one == other}
    for stream in streams:
        drawn = sample.resampled(np.random.default_rng(stream))
        try:
            if drawn.missing != "listwise":
                drawn.check_groups(unasked)
            if drawn.unseen == sample.unseen or identify(model.with_options(unseen=drawn.unseen)):
                yield estimation.estimator.summarize(model, drawn)
        except DataError:
            continue

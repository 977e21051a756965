"""Search among cross-loadings with a point-mass spike-and-slab prior (Lu, Chow and Loken 2016, 2017)."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.analyses.select.candidates import Loading, submodel
from fsel.diagnostics import ModelError, Progress
from fsel.estimators.bayes.gibbs import Gibbs, candidates_of, obstacles, prior_inclusion
from fsel.estimators.bayes.mixing import batch_means, mean_error
from fsel.estimators.bayes.posterior import Posterior
from fsel.estimators.bayes.run import Plan, require_finite, sample
from fsel.estimators.bayes.target import Target, make_target
from fsel.stats.moments import moments_of

ERROR, LOOSE_ERROR = 0.02, 0.05
"""The Monte Carlo error that every inclusion probability must be under, in a run of open and of given length."""
LIMIT = 2_560_000
"""Sweeps, over all chains."""
_FINE_ERROR, _CHEAP = 0.005, 80_000
"""A run goes on to this smaller error while it is shorter than so many sweeps."""
_STORED, _WARMUP, _AT_ONCE, _ENOUGH_VISITS = 20_000, 2_000, 2_000, 200


class SubmodelFactor(NamedTuple):
    """A log Bayes factor between two sets of candidates."""

    value: float
    error: float
    method: str


@dataclass(frozen=True, eq=False)
class Search:
    posterior: Posterior
    """Averaged over the models: a candidate is exactly 0 in the draws that leave it out."""
    chances: Array
    """(chains, draws, candidates) conditional probabilities of inclusion, whose mean is the better estimate"""
    sweeps: int
    """In each chain."""

    @cached_property
    def places(self) -> Index:
        return candidates_of(self.posterior.target)

    @cached_property
    def candidates(self) -> list[Loading]:
        target = self.posterior.target
        return [(p.lhs, p.rhs) for p in (target.model.table.parameters[row] for row in target.space.rows[self.places])]

    @cached_property
    def included(self) -> Mask:
        """(chains, draws, candidates)"""
        return self.posterior.draws[..., self.places] != 0

    @cached_property
    def inclusion(self) -> Array:
        return self.chances.mean((0, 1))

    @cached_property
    def errors(self) -> Array:
        return mean_error(self.chances)

    @property
    def settled(self) -> bool:
        return bool(self.errors.max() < (ERROR if self.posterior.open_ended else LOOSE_ERROR))

    @property
    def median_model(self) -> list[Loading]:
        """The candidates that are more likely in than out (Barbieri and Berger 2004)."""
        return [loading for loading, chance in zip(self.candidates, self.inclusion, strict=True) if chance > 0.5]

    def most_probable(self, count: int) -> list[list[Loading]]:
        visits = Counter(map(bytes, self.included.reshape(-1, len(self.places))))
        return [[c for c, on in zip(self.candidates, key, strict=True) if on] for key, _ in visits.most_common(count)]

    def visits(self, model: Collection[Loading]) -> Array:
        """(chains, draws) 1 where exactly these candidates are in."""
        return (self.included == self._mask(model)).all(-1).astype(float)

    def log_bayes_factor(self, general: Collection[Loading], restricted: Collection[Loading]) -> SubmodelFactor:
        """From the odds of the visits, or by bridge sampling if either model was seldom visited."""
        visits = np.stack([self.visits(general), self.visits(restricted)], axis=-1)
        shares, batches = visits.mean((0, 1)), batch_means(visits)
        if visits.sum((0, 1)).min() < _ENOUGH_VISITS:
            one, other = (self._fitted(model).log_marginal for model in (general, restricted))
            return SubmodelFactor(one.value - other.value, float(np.hypot(one.error, other.error)), "bridge")
        chance = prior_inclusion(self.posterior.target)
        prior_odds = np.log(chance / (1 - chance)) @ (1.0 * self._mask(general) - self._mask(restricted))
        error = (batches / shares @ [1, -1]).std(ddof=1) / np.sqrt(len(batches))
        return SubmodelFactor(float(np.log(shares[0] / shares[1]) - prior_odds), float(error), "visits")

    def _mask(self, model: Collection[Loading]) -> Mask:
        return np.array([loading in model for loading in self.candidates])

    def _fitted(self, included: Collection[Loading]) -> Posterior:
        target = self.posterior.target
        model = submodel(target.model, included, keep_marks=True)
        order = [target.model.observed.index(name) for name in model.observed]
        rows = [own[:, order] for own in target.rows]
        moments = moments_of([rows], target.moments.patterns is not None)
        return sample(make_target(model, moments, rows, target.settings), Plan(), self.posterior.seed)


def require_searchable(target: Target) -> None:
    if found := obstacles(target):
        cause = f"The spike-and-slab search needs the Gibbs sampler, which these rule out: {'; '.join(found)}."
        remedy = (
            "Search in a model of first-order factors scaled by markers, in one group, and add the rest afterwards. "
            "Or write out the rivals for fsel compare --bayes."
        )
        raise ModelError("no-gibbs-step", cause, remedy)


def search(target: Target, plan: Plan, seed: int, progress: Progress | None = None) -> Search:
    """Without `plan.draws` the run doubles until the errors are small, and is thinned so that memory stays the same."""
    require_searchable(target)
    plan.check_size(2 * target.space.size)
    sampler = Gibbs(target, plan.chains, np.random.SeedSequence([seed, 0]), search=True)
    warmup = (sampler.warmup * 2 if plan.draws else _WARMUP) if plan.warmup is None else plan.warmup
    sampler.warm(warmup)
    count, thin = plan.draws or _STORED // plan.chains // 2 * 2, 1
    draws, chances = _run(sampler, count, thin, progress)
    while True:
        found = Search(Posterior(target, draws, seed, sampler.name, warmup, not plan.draws), chances, count * thin)
        spent = found.sweeps * plan.chains
        if plan.draws or 2 * spent > LIMIT or found.errors.max() < (_FINE_ERROR if spent < _CHEAP else ERROR):
            return found
        thin *= 2
        more = _run(sampler, count // 2, thin, progress)
        draws = np.concatenate([draws[:, 1::2], more[0]], axis=1)
        chances = np.concatenate([(chances[:, ::2] + chances[:, 1::2]) / 2, more[1]], axis=1)


def _run(sampler: Gibbs, count: int, thin: int, progress: Progress | None) -> tuple[Array, Array]:
    parts, step = [], max(1, _AT_ONCE // thin)
    for first in range(0, count, step):
        parts.append(sampler.run(min(step, count - first), thin))
        require_finite(parts[-1][0])
        if progress:
            progress("Searching" if thin == 1 else f"Searching {thin} times as long", min(count, first + step), count)
    draws, chances = (np.concatenate(own, axis=1) for own in zip(*parts, strict=True))
    return draws, chances

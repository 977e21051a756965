"""Choose a sampler, and run it for a given length or until its chains have mixed."""

from dataclasses import dataclass

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import EstimationError, OptionError, Progress
from fsel.estimators.bayes.gibbs import Gibbs, obstacles
from fsel.estimators.bayes.hamiltonian import Hamiltonian
from fsel.estimators.bayes.mixing import EFFECTIVE, RHAT
from fsel.estimators.bayes.posterior import Posterior
from fsel.estimators.bayes.target import Target

LIMITS = {"gibbs": 120_000, "hmc": 40_000}
"""The draws, over all chains, at which a run of open length stops."""
_FIRST = {"gibbs": 10_000, "hmc": 3_000}
_AT_ONCE = {"gibbs": 2_000, "hmc": 50}
_MOST_NUMBERS = 250_000_000

Sampler = Gibbs | Hamiltonian


@dataclass(frozen=True)
class Plan:
    chains: int = 4
    draws: int | None = None
    """For each chain. None goes on until the chains have mixed."""
    warmup: int | None = None

    def check_size(self, parameters: int) -> None:
        most = _MOST_NUMBERS // (self.chains * max(25, parameters))
        if (self.draws or 0) > most:
            cause = f"{self.draws:,} draws in each chain would not fit in memory."
            raise OptionError("bad-option", cause, f"With this model and {self.chains} chains the limit is {most:,}.")


def sample(target: Target, plan: Plan, seed: int, progress: Progress | None = None) -> Posterior:
    """Gibbs sampling where it applies. In a run of open length, HMC takes over if Gibbs mixes too slowly."""
    plan.check_size(target.space.size)
    if not obstacles(target):
        posterior = sample_with(Gibbs, target, plan, seed, progress)
        if plan.draws or posterior.mixed:
            return posterior
    return sample_with(Hamiltonian, target, plan, seed, progress)


def sample_with(
    kind: type[Sampler], target: Target, plan: Plan, seed: int, progress: Progress | None = None
) -> Posterior:
    sampler = kind(target, plan.chains, np.random.SeedSequence([seed, 0]))
    warmup = sampler.warmup if plan.warmup is None else plan.warmup
    sampler.warm(warmup)
    limit = min(LIMITS[sampler.name], _MOST_NUMBERS // 2 // target.space.size) // plan.chains
    wanted = plan.draws or min(limit, _FIRST[sampler.name] // plan.chains)
    draws = np.empty((plan.chains, 0, target.space.size))
    while True:
        draws = _extended(sampler, draws, wanted, progress)
        divergent = sampler.divergent if isinstance(sampler, Hamiltonian) else 0
        posterior = Posterior(target, draws, seed, sampler.name, warmup, plan.draws is None, divergent)
        if plan.draws or posterior.mixed or wanted >= limit:
            return posterior
        needed = wanted * EFFECTIVE / posterior.mixing.least_effective
        if kind is Gibbs and needed > limit:
            return posterior
        slow = 2.0 if posterior.mixing.worst_rhat >= RHAT else 1.3
        wanted = int(min(limit, np.clip(1.2 * needed, slow * wanted, 4 * wanted)))


def require_finite(draws: Array) -> None:
    if not np.isfinite(draws).all():
        cause = "The sampler left the range of numbers that a computer can hold."
        raise EstimationError("overflow", cause, "Check that the priors are in the units of the data.")


def _extended(sampler: Sampler, draws: Array, wanted: int, progress: Progress | None) -> Array:
    longer = np.empty((len(draws), wanted, draws.shape[2]))
    longer[:, : draws.shape[1]] = draws
    for first in range(draws.shape[1], wanted, _AT_ONCE[sampler.name]):
        last = min(wanted, first + _AT_ONCE[sampler.name])
        longer[:, first:last] = sampler.draw(last - first)
        require_finite(longer[:, first:last])
        if progress:
            progress("Sampling", last, wanted)
    return longer

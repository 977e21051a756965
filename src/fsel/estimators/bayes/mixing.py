"""Whether chains have mixed: rank-normalized R-hat, effective sizes (Vehtari et al. 2021) and Monte Carlo errors."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array

RHAT, EFFECTIVE = 1.01, 1000
"""What a run of open length must reach."""
LOOSE_RHAT, LOOSE_EFFECTIVE = 1.05, 100
"""Short of these, a run of given length has not mixed."""
_BATCHES = 40


class Mixing(NamedTuple):
    """For each quantity. NaN for a constant."""

    rhat: Array
    ess_bulk: Array
    ess_tail: Array

    @property
    def worst_rhat(self) -> float:
        return float(np.fmax.reduce(self.rhat, initial=0.0))

    @property
    def least_effective(self) -> float:
        return float(np.fmin.reduce(np.r_[self.ess_bulk, self.ess_tail], initial=np.inf))

    def reaches(self, rhat: float = RHAT, effective: float = EFFECTIVE) -> bool:
        return self.worst_rhat < rhat and effective < self.least_effective < np.inf


def mixing_of(draws: Array) -> Mixing:
    """From draws (chains, d, quantities). One chain is compared with itself in quarters."""
    from arviz_stats.base import array_stats  # type: ignore[attr-defined]

    found = np.full((3, draws.shape[-1]), np.nan)
    for index in range(draws.shape[-1]):
        own = np.ascontiguousarray(draws[..., index])
        if np.isfinite(own).all() and np.ptp(own) > 1e-12 * np.abs(own).max():
            chains = own if len(own) > 1 else own[0, : own.size // 2 * 2].reshape(2, -1)
            with np.errstate(all="ignore"):
                sizes = array_stats.ess(own, method="bulk"), array_stats.ess(own, method="tail", prob=(0.05, 0.95))
                found[:, index] = array_stats.rhat(chains), *sizes
    return Mixing(*found)


def batch_means(draws: Array) -> Array:
    """The means (batches, ...) of about 40 nearly independent stretches of draws (chains, d, ...)."""
    chains, length = draws.shape[:2]
    each = min(length, -(-_BATCHES // chains))
    return draws[:, : length // each * each].reshape(chains * each, length // each, *draws.shape[2:]).mean(1)


def mean_error(draws: Array) -> Array:
    """The Monte Carlo error (...) of the mean of draws (chains, d, ...). Chains that disagree raise it."""
    means = batch_means(draws)
    return means.std(0, ddof=1) / np.sqrt(len(means))

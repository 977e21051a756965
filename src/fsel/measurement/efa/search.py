"""Newton's method on the uniquenesses, for a batch of matrices, within the bounds that a variance has."""

import numpy as np

from fsel.algebra.linalg import Array, Mask, diagonal, solve
from fsel.measurement.efa.profile import FLOOR, Profile, ProfilePoint, Slope

_ITERATIONS = 200
_HALVINGS = 25
_TOLERANCE = 1e-5
"""On the change still to come in any uniqueness, as a share of the item's variance."""
_SHARES_OF_INFORMATION = (0.1, 0.3, 0.6, 1.0)
_LONGEST_STEP = 0.7


def minimize(profile: Profile, matrices: Array, start: Array) -> tuple[ProfilePoint, Mask]:
    """The optima reached from uniquenesses (b, p), and which members converged."""
    variances = diagonal(matrices)
    point = profile.at(matrices, np.clip(start, FLOOR * variances, variances))
    converged = np.zeros(len(matrices), dtype=bool)
    live = np.arange(len(matrices))
    for _ in range(_ITERATIONS):
        here = point.take(live)
        slope = profile.slope(here)
        step = _step(slope, here.unique <= FLOOR * variances[live])
        gain = -(step * slope.gradient).sum(-1)
        done = (np.abs(step) * here.unique / variances[live]).max(-1) < _TOLERANCE
        converged[live[done]] = True
        moved = _advance(profile, matrices[live], here, step, slope.linear, ~done)
        converged[live[~moved & (gain < 1e-10)]] = True  # rounding hides what is left to gain
        point.put(live, here)
        live = live[moved]
        if not len(live):
            break
    return point, converged


def _step(slope: Slope, at_floor: Mask) -> Array:
    """Newton's step. Where the surface is not convex, the Hessian is mixed with the information until it is."""
    free = ~(at_floor & (slope.gradient > 0))
    hessian, information, downhill = slope.hessian, slope.information, -slope.gradient * free
    if not free.all():
        for matrix in (hessian, information):
            matrix *= free[:, :, None] & free[:, None, :]
            diagonal(matrix)[~free] = 1
    step = solve(hessian, downhill)
    for share in _SHARES_OF_INFORMATION:
        failed = np.flatnonzero(np.isnan(step[:, 0]))
        if not len(failed):
            break
        mixed = (1 - share) * hessian[failed] + share * information[failed]
        diagonal(mixed)[:] += 1e-8 * diagonal(information[failed]) + 1e-30
        step[failed] = solve(mixed, downhill[failed])
    return np.where(np.isnan(step), downhill, step)


def _advance(profile: Profile, matrices: Array, here: ProfilePoint, step: Array, linear: Mask, wanted: Mask) -> Mask:
    """Move the wanted members of `here` downhill, halving steps as needed, and say which could be moved."""
    variances = diagonal(matrices)
    reach = np.abs(np.where(linear, step * here.unique / variances, step)).max(-1, keepdims=True)
    step = step / np.maximum(reach / _LONGEST_STEP, 1)
    moved, trying = np.zeros(len(step), dtype=bool), np.flatnonzero(wanted)
    for halving in range(_HALVINGS):
        if not len(trying):
            break
        own, straight = step[trying] / 2**halving, linear[trying]
        bent = (own + own**2 / 2) * ~straight  # the second term suits log ψ + c/ψ, the likelihood's shape in one ψ
        unique = here.unique[trying] * np.where(straight, 1 + own, np.exp(bent))
        trial = profile.at(matrices[trying], np.clip(unique, FLOOR * variances[trying], variances[trying]))
        better = trial.value < here.value[trying]
        here.put(trying[better], trial.take(better))
        moved[trying[better]] = True
        trying = trying[~better]
    return moved

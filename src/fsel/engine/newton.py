"""A damped Newton method that minimizes many objectives side by side.

It begins with Fisher scoring, which is safe far from the optimum, and goes on with the exact Hessian
wherever that is positive definite. Damping is in units of the information's diagonal (Marquardt 1963),
so the iterates do not depend on the units of the data. A member's course does not depend on the others.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal, solve
from fsel.engine.loss import Local

Objective = Callable[[Array, Index, bool], Local]
"""(points, which member each is for, whether the exact Hessian is wanted) to the quadratic models there."""

ITERATIONS = 30
_LEAST_DAMPING = 1e-10
_HELD = 1e30
_PATIENCE = 8
_NEAR = 0.1
"""Once a step promises less than this, Newton steps need not wait for the scoring steps."""


class Minimum(NamedTuple):
    x: Array
    value: Array
    """NaN if the objective was undefined at the start."""
    converged: Mask
    iterations: Index
    curvature: Array
    """The diagonal of the information."""


def minimize(
    objective: Objective,
    start: Array,
    members: Index,
    rescalings: Sequence[Index] = (),
    scoring_steps: int = 2,
    iterations: int = ITERATIONS,
    rough: bool = False,
) -> Minimum:
    """`rescalings` are sets of coordinates with one too many: each step leaves the best determined one of each alone.

    With a `rough` Hessian, no step is taken on trust.
    """
    count = len(start)
    best = Minimum(
        start.copy(), np.full(count, np.nan), np.zeros(count, bool), np.zeros(count, np.intp), np.ones(start.shape)
    )
    active, x, damping = np.arange(count), start, np.full(count, _LEAST_DAMPING)
    held = _padded(rescalings)
    here = objective(x, members, scoring_steps == 0)
    for iteration in range(1, iterations + 1):
        scale = np.abs(here.information.diagonal(0, -2, -1))
        step, exact = _step(here, x, scale, damping, held)
        gain = -np.einsum("bk,bk->b", here.gradient, step)
        # The error after a small Newton step is of its square, so that step can be taken unchecked.
        small = (gain < 3e-8) & (damping < 1e-8) & ((step * step * scale).max(-1, initial=0) < 1e-6)
        close = exact & small & (not rough)
        done = (close | ((gain < 1e-14) & (damping < 1e-3))) & np.isfinite(here.value)
        over = done | ~np.isfinite(here.value) | (damping > 1e8) | (iteration == iterations)
        if iteration > _PATIENCE:
            over |= here.runaway
        if over.any():
            ended = active[over]
            best.x[ended] = np.where(done[:, None], x + step, x)[over]
            best.value[ended] = np.where(done, here.value - gain / 2, here.value)[over]
            best.converged[ended] = (done & ~here.runaway)[over]
            best.iterations[ended], best.curvature[ended] = iteration, scale[over]
            if over.all():
                break
            active, x, damping, step, gain = (array[~over] for array in (active, x, damping, step, gain))
            here = Local._make(None if field is None else field[~over] for field in here)
        ready = (gain < _NEAR) | (iteration >= scoring_steps)
        trial = objective(x + step, members[active], bool(ready.any()))
        if trial.hessian is not None:
            trial.hessian[~ready] = np.nan
        share = (here.value - trial.value + 1e-12) / (gain / 2)  # of the decrease that was promised
        accepted = (share > 1e-3) & np.isfinite(trial.gradient).all(-1)
        if accepted.all() and share.min() > 0.3 and damping.max() == _LEAST_DAMPING:  # the usual case
            x, here = x + step, trial
            continue
        damping = _next_damping(damping, share, accepted)
        x, here = np.where(accepted[:, None], x + step, x), _merged(accepted, trial, here)
    return best


def _padded(rescalings: Sequence[Index]) -> Index:
    width = max(map(len, rescalings), default=1)
    return np.array(
        [[*rescaling, *[rescaling[0]] * (width - len(rescaling))] for rescaling in rescalings], np.intp
    ).reshape(-1, width)


def _step(here: Local, x: Array, scale: Array, damping: Array, rescalings: Index) -> tuple[Array, Mask]:
    """The damped step (b, k), and whether it came from the exact Hessian."""
    ridge = np.where(scale > 0, damping[:, None] * scale, 1.0)
    if len(rescalings):
        strongest = rescalings[np.arange(len(rescalings)), (x * x * scale)[:, rescalings].argmax(-1)]
        where = np.arange(len(x))[:, None], strongest
        ridge[where] += _HELD * scale[where]
    if here.hessian is None:
        return _solve_damped(here.information, ridge, here.gradient), np.zeros(len(x), dtype=bool)
    step = _solve_damped(here.hessian, ridge, here.gradient)
    exact = np.isfinite(step.sum(-1))
    if not exact.all():
        step[~exact] = _solve_damped(here.information[~exact], ridge[~exact], here.gradient[~exact])
    return step, exact


def _solve_damped(matrix: Array, ridge: Array, gradient: Array) -> Array:
    entries = diagonal(matrix)
    saved = entries.copy()
    entries += ridge
    step = solve(matrix, -gradient)
    entries[...] = saved
    return step


def _next_damping(damping: Array, share: Array, accepted: Mask) -> Array:
    eased = np.where(share > 0.75, damping / 6, np.where(share > 0.3, damping / 1.5, np.maximum(damping * 2, 1e-4)))
    eased[eased < 1e-6] = _LEAST_DAMPING
    raised = np.maximum(damping * 6, np.where(share > -30, 1e-3, 3e-2))
    return np.where(accepted, eased, raised)


def _merged(accepted: Mask, trial: Local, here: Local) -> Local:
    """The trial, with the rejected members put back where they were."""
    if not accepted.all():
        for new, old in zip(trial, here, strict=True):
            if new is not None:
                new[~accepted] = np.nan if old is None else old[~accepted]
    return trial

"""Exploratory blocks are fitted with some zeros that rule out rotation, which converges much faster than without."""

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, cholesky, diagonal
from fsel.compiler.model import CompiledModel
from fsel.compiler.rotations import Axes, turned
from fsel.engine.loss import Loss, Problem
from fsel.engine.starts import Starts


def anchored_start(model: CompiledModel, loss: Loss, start: Array | None) -> tuple[CompiledModel, Array]:
    """The model with zeros on the items that tell the factors apart best, and starting values turned to suit it."""
    members = np.arange(len(loss.moments))
    problem, anchors = Problem(model, loss, model.map), []
    with np.errstate(all="ignore"):
        values = problem.values(Starts(problem)(members), members) if start is None else start
        values = np.broadcast_to(values, (len(members), *model.map.fixed.shape))
        for axes in model.axes:
            values = uncorrelated(model, values, axes)[0]
            sd = np.sqrt(diagonal(loss.moments.cov)[:, axes.group, axes.items, None])
            unrotated = np.nan_to_num(values[:, axes.group, axes.loadings] / sd, posinf=0, neginf=0)
            anchors.append(_anchors((unrotated @ unrotated.mT).mean(0), len(axes.covariances)))
            values = turned(model.layout, values, axes, np.linalg.qr(unrotated[:, anchors[-1]].mT)[0].mT)
    return model.anchored(anchors), values


def uncorrelated(model: CompiledModel, values: Array, axes: Axes) -> tuple[Array, Mask]:
    """Values (b, g, c) turned so that the block's factors are uncorrelated, and for which members that is possible."""
    root, log_determinant = cholesky(np.nan_to_num(values[:, axes.group, axes.covariances]))
    return turned(model.layout, values, axes, np.linalg.inv(root).astype(float)), np.isfinite(log_determinant)


def _anchors(common: Array, size: int) -> Index:
    """In turn, the item with the most common variance that the earlier ones leave: a pivoted Cholesky factor."""
    left, chosen = common.copy(), np.zeros(size, dtype=np.intp)
    for step in range(size):
        variances = np.diag(left).copy()
        variances[chosen[:step]] = -np.inf
        chosen[step] = item = variances.argmax()
        left -= np.outer(left[item], left[item]) / max(variances[item], 1e-12)
    return chosen

"""The rotation of exploratory blocks once they are fitted.

Standard errors treat the conditions for the criterion's optimum as constraints (Jennrich 1973, 1974).
Criteria see each loading over its item's model-implied SD, so the items' units do not matter.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.algebra.rotation import criteria
from fsel.algebra.rotation.methods import Rotation, criterion_of
from fsel.algebra.rotation.projection import descend, pattern, random_starts
from fsel.compiler.blocks import rotation_of
from fsel.compiler.key import stated_key
from fsel.compiler.model import CompiledModel
from fsel.compiler.rotations import Axes, turned
from fsel.engine.anchors import uncorrelated
from fsel.engine.solution import Solution

EPSILON = 0.001
STARTS = 40
_STEP = 1e-6
_SALIENT = 0.8
"""Of a factor's largest loading. Factors follow the mean place of such items (Asparouhov and Muthén 2009)."""


def rotated(solution: Solution, guide: Array | None = None) -> Solution:
    """The solution at the best rotation. A member whose rotation is not found has not converged.

    With a `guide` (g, c) or (b, g, c), such as the estimates that were resampled, it is the optimum nearest to that.
    """
    model, values = solution.model, solution.values
    if not model.axes:
        return solution
    found, guides = solution.converged.copy(), None if guide is None else np.broadcast_to(guide, values.shape)
    with np.errstate(all="ignore"):
        for axes in model.axes:
            values, proper = uncorrelated(model, values, axes)
            sd = _item_sds(model, values, axes)[..., None]
            unrotated = values[:, axes.group, axes.loadings] / sd
            matrices = np.tile(np.eye(len(axes.covariances)), (len(values), 1, 1))
            found &= proper & np.isfinite(unrotated).all((-2, -1))
            for member in np.flatnonzero(found):
                near = None if guides is None else guides[member, axes.group, axes.loadings] / sd[member]
                best, found[member] = _best_axes(model, axes, unrotated[member], near)
                matrices[member] = best.T
            values = turned(model.layout, values, axes, matrices)
        exact = model.map.values(model.map.coordinates(values))  # without rounding error in fixed and tied values
    supplied = np.reshape([not p.free and p.value is None for p in model.table.parameters], model.map.fixed.shape)
    return replace(solution, values=np.where(supplied, values, exact), converged=found)


def condition_slopes(model: CompiledModel, values: Array) -> Array:
    """The derivatives (b, r, k) of the rotations' conditions by the map's coordinates, at values (b, g, c)."""
    parts = []
    for axes in model.axes:
        by_cell = np.zeros((len(values), axes.conditions, *model.map.fixed.shape))
        for member in np.flatnonzero(np.isfinite(values).all((-2, -1)) & (axes.conditions > 0)):
            by_cell[member] = _by_values(model, axes, values[member])
        parts.append(model.map.pull(by_cell[..., model.map.moving]))
    return np.concatenate(parts, axis=1)


def rotation_rows(model: CompiledModel, values: Array) -> list[dict[str, Any]]:
    """How each block was rotated, and the criterion's value at values (g, c)."""
    rows = []
    for axes in model.axes:
        block, name = axes.block, _name(model, axes)
        with np.errstate(all="ignore"):
            loadings = values[axes.group, axes.loadings] / _item_sds(model, values, axes)[:, None]
            criterion = float(_criterion(model, axes)(_weighted(model, loadings))[0])
        epsilon = (model.options.epsilon or EPSILON) if name == "geomin" else None
        naming = {"name": block.name, "group": axes.group + 1, "factors": block.factors, "items": block.items}
        how = {"rotation": name, "orthogonal": axes.orthogonal, "epsilon": epsilon, "criterion": criterion}
        rows.append(naming | how)
    return rows


def _name(model: CompiledModel, axes: Axes) -> str:
    return rotation_of(axes.block, model.options.rotation)


def _item_sds(model: CompiledModel, values: Array, axes: Axes) -> Array:
    """(..., g, c) to (..., p): the root of ΛΨΛᵀ plus the groups' mean residual variance, or 1 where that is the
    unit.
    """
    loadings, among = values[..., axes.group, axes.loadings], values[..., axes.group, axes.covariances]
    groups, cells = _residuals(model, axes)
    variances = (loadings @ among * loadings).sum(-1) + values[..., groups, cells].mean(-2)
    return np.where(_standard(model, axes), 1.0, np.sqrt(np.abs(variances)))


def _standard(model: CompiledModel, axes: Axes) -> Mask:
    """(p,) the ordered items, under delta."""
    return np.isin(axes.items, model.layout.ordered) & (not model.layout.theta)


def _residuals(model: CompiledModel, axes: Axes) -> tuple[Index, Index]:
    """The groups (h, 1) that share the block's rotation, and the cells (p,) of its items' residual variances."""
    own = model.table.position[axes.block.factors[0]]
    groups = [[group] for group, factors in axes.members if factors[0] == own]
    return np.array(groups), np.array([model.table.cell_of[item, "~~", item] for item in axes.block.items])


def _meant(axes: Axes) -> Mask:
    """(p, k) the loadings that are written."""
    return np.array([[item in own for own in axes.block.listed] for item in axes.block.items])


def _criterion(model: CompiledModel, axes: Axes) -> criteria.Criterion:
    name = _name(model, axes)
    target = np.where(_meant(axes), np.nan, 0) if name == "target" else None
    return criterion_of(Rotation(name, epsilon=model.options.epsilon or EPSILON, target=target), *axes.loadings.shape)


def _weighted(model: CompiledModel, loadings: Array) -> Array:
    """Varimax has Kaiser's row weights."""
    if model.options.rotation != "varimax":
        return loadings
    return loadings / np.maximum(np.linalg.norm(loadings, axis=-1, keepdims=True), 1e-12)


def _best_axes(model: CompiledModel, axes: Axes, unrotated: Array, near: Array | None) -> tuple[Array, bool]:
    """The axes T (k, k) of the pattern A T⁻ᵀ."""
    starts = random_starts(unrotated.shape[1], STARTS, 0) if near is None else _towards(unrotated, near, axes)
    found = descend(_weighted(model, unrotated), _criterion(model, axes), starts, not axes.orthogonal)
    if not found.converged.any():
        return (found.axes[0], False) if near is None else _best_axes(model, axes, unrotated, None)
    best = found.axes[np.where(found.converged, found.value, np.inf).argmin()]
    if near is not None:
        return best, True
    if _name(model, axes) != "target":
        best = best[:, _order(pattern(unrotated, best), axes)]
    return best * _signs(model, axes, pattern(unrotated, best) * _meant(axes)), True


def _signs(model: CompiledModel, axes: Axes, loadings: Array) -> Array:
    """A factor's loadings sum to a positive number. With a key it is the keyed ones, and the large ones count most."""
    if (reverse := model.table.roles.reversed) is not None:
        loadings = stated_key(axes.block.items, reverse)[:, None] * loadings * np.abs(loadings)
    return np.where(loadings.sum(0) < 0, -1.0, 1.0)


def _towards(unrotated: Array, loadings: Array, axes: Axes) -> Array:
    """One start (1, k, k), by least squares."""
    left, sizes, right = np.linalg.svd(np.linalg.pinv(unrotated) @ np.nan_to_num(loadings))
    if axes.orthogonal or not sizes[-1] > 1e-3 * sizes[0]:
        return (left @ right)[None]
    start = left / sizes @ right
    return (start / np.linalg.norm(start, axis=0))[None]


def _order(loadings: Array, axes: Axes) -> Index:
    """For each factor as named, its column: the one that suits its items, or else in the order of the items."""
    if axes.block.assigns:
        from scipy.optimize import linear_sum_assignment

        return np.asarray(linear_sum_assignment(_meant(axes).T @ loadings**2, maximize=True)[1])
    salient = np.abs(loadings) >= _SALIENT * np.abs(loadings).max(0)
    return np.argsort(np.arange(len(loadings)) @ salient / salient.sum(0), kind="stable")


def _conditions(model: CompiledModel, axes: Axes, loadings: Array, among: Array) -> Array:
    """(..., r), zero at an optimum: ΛᵀG is symmetric if the factors are orthogonal, and else ΛᵀGΦ⁻¹ is diagonal."""
    loadings = _weighted(model, loadings)
    inner = loadings.mT @ _criterion(model, axes)(loadings)[1]
    if axes.orthogonal:
        return (inner - inner.mT)[(..., *np.triu_indices(len(axes.covariances), 1))]
    return (inner @ np.linalg.inv(among))[..., ~np.eye(len(axes.covariances), dtype=bool)]


def _by_values(model: CompiledModel, axes: Axes, values: Array) -> Array:
    """The conditions' derivatives (r, g, c) by values (g, c). The criterion's own are by central differences."""
    (items, size), sd = axes.loadings.shape, _item_sds(model, values, axes)[:, None]
    raw, among = values[axes.group, axes.loadings], values[axes.group, axes.covariances]
    loadings, steps = raw / sd, _STEP * np.eye(items * size).reshape(-1, items, size)
    by_loading = np.subtract(*_conditions(model, axes, np.array([loadings + steps, loadings - steps]), among))
    by_loading = by_loading.T.reshape(-1, items, size) / (2 * _STEP)
    by_variance = -(by_loading * loadings / (2 * sd**2)).sum(-1) * ~_standard(model, axes)
    slopes, (groups, residuals) = np.zeros((len(by_loading), *values.shape)), _residuals(model, axes)
    slopes[:, groups, residuals] = by_variance[:, None] / len(groups)
    slopes[:, axes.group, axes.loadings] = by_loading / sd + 2 * by_variance[..., None] * (raw @ among)
    if not axes.orthogonal:
        one, other = np.triu_indices(size, 1)
        cells = axes.covariances[one, other]
        steps = _STEP * (axes.covariances == cells[:, None, None])
        direct = np.subtract(*_conditions(model, axes, loadings, np.array([among + steps, among - steps])))
        slopes[:, axes.group, cells] = direct.T / (2 * _STEP) + 2 * by_variance @ (raw[:, one] * raw[:, other])
    return slopes

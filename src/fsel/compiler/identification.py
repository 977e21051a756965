"""Local identification: whether the Jacobian of the moments has full rank at an arbitrary point.

Full rank at one point proves full rank almost everywhere (Bekker, Merckens and Wansbeek 1994). The rank
is that of JᵀJ, which needs no Jacobian. Floating point settles a well-conditioned case; any other is
settled exactly, in integers modulo a prime.
"""

from typing import NamedTuple

import numpy as np

from fsel.algebra import modular
from fsel.algebra.derivatives import blocks, square_traces
from fsel.algebra.linalg import Array, Index, null_space, reciprocal_condition
from fsel.algebra.modular import PRIME, Residues
from fsel.algebra.ram import conditional, implied
from fsel.algebra.statistics import with_derived
from fsel.compiler.model import CompiledModel

_CLEARLY_REGULAR = 1e-10
_FLAT = 1e-12
_SLOW_EXACTLY = 200


class NullSpace(NamedTuple):
    dimension: int
    """How many more constraints the model needs."""
    rows: Index
    """The rows of the table that can move without changing the implied moments."""


def null_space_of(model: CompiledModel, exact: bool = True) -> NullSpace:
    """A model with non-linear equalities, ordered items or unseen moments has no exact form here."""
    model = model.anchored() if model.axes else model
    gram = _gram(model, model.typical_values)
    if reciprocal_condition(gram) > _CLEARLY_REGULAR or _regular_with_mixed_signs(model):
        return NullSpace(0, np.zeros(0, dtype=np.intp))
    slopes = model.map.slopes(np.arange(model.map.fixed.size))
    if exact and not model.equality_slopes.size and not _by_statistics(model):
        basis = _exact_null_space(model)
        moves = modular.product(modular.residues(slopes), basis).any(1)
    else:
        basis = null_space(gram, _FLAT)
        scale = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        moves = np.abs(slopes / scale @ basis).sum(1) > 1e-7 * np.abs(slopes / scale).sum(1)
    return NullSpace(basis.shape[1], np.flatnonzero(moves))


def _regular_with_mixed_signs(model: CompiledModel) -> bool:
    """Many positive cross-loadings make the factors look alike, which is poor conditioning and no loss of rank."""
    if model.restrictions or model.map.size < _SLOW_EXACTLY:
        return False
    values, cells = model.typical_values.copy(), model.table.loadings
    values[:, cells] *= np.random.default_rng(0).choice([-0.5, 0.5], len(cells))
    fixed = model.map.fixed.copy()
    fixed[:, model.table.covariate_cells] = values[:, model.table.covariate_cells]
    return reciprocal_condition(_gram(model, model.map.values(model.map.nearest(values), fixed))) > _CLEARLY_REGULAR


def _gram(model: CompiledModel, values: Array) -> Array:
    with np.errstate(all="ignore"):
        gram = model.map.pull_matrix((_statistics_gram if _by_statistics(model) else _normal_gram)(model, values))
    slopes = model.equality_slopes
    return gram + slopes.T @ slopes if slopes.size else gram


def _normal_gram(model: CompiledModel, values: Array) -> Array:
    basis = implied(model.layout, values).basis
    return square_traces(blocks(basis.mT @ basis, model.directions))


def _by_statistics(model: CompiledModel) -> bool:
    return bool(model.table.thresholds or model.options.unseen)


def _statistics_gram(model: CompiledModel, values: Array) -> Array:
    """From the derivatives of the statistics one by one, without those that the data lack."""
    layout, statistics = model.layout, model.statistics
    values = with_derived(layout, values) if model.table.thresholds else values
    slopes = statistics.slopes(layout, values, conditional(layout, values), model.directions)
    slopes[np.abs(slopes) < 1e-13] = 0  # what cancels must not be scaled up to look like information
    if model.options.unseen:
        rows, columns = (np.r_[statistics.first[0], side] for side in statistics.second)
        slopes[model.unseen[:, rows, columns]] = 0
    return slopes.mT @ slopes


def _exact_null_space(model: CompiledModel) -> Residues:
    random = np.random.default_rng(0)
    size = model.map.size
    x = random.integers(1, PRIME, size)
    values = modular.residues(model.map.values(np.zeros(size)))
    values[:, model.table.covariate_cells] = random.integers(1, PRIME, values[:, model.table.covariate_cells].shape)
    gram = np.zeros((size, size), dtype=np.int64)
    for group, (used, slopes) in enumerate(model.map.blocks):
        exact = modular.residues(slopes)
        values[group, model.map.moving] += modular.product(exact, x[used])
        own = _exact_gram(model, values[group] % PRIME)
        gram[np.ix_(used, used)] += own if model.map.plain else modular.product(exact.T, own, exact)
    return modular.null_space(gram)


def _exact_gram(model: CompiledModel, values: Residues) -> Residues:
    layout = model.layout
    system = np.eye(layout.variables, dtype=np.int64)
    system[:, layout.sources] -= layout.path_matrix(values).astype(np.int64)
    effects = modular.inverse(system)
    manifest = effects[: layout.manifest]
    crossed = modular.product(manifest, layout.covariance_matrix(values), effects[layout.sources].T)
    basis = np.hstack([manifest, crossed])
    inner = modular.product(basis.T, basis)
    u, v, weight, _ = model.directions
    mixed = inner[np.ix_(u, v)]
    twice = (2 * weight).astype(np.int64)
    return (inner[np.ix_(u, u)] * inner[np.ix_(v, v)] + mixed * mixed.T) * np.outer(twice, twice) % PRIME

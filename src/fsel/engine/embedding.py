"""One model's solutions as solutions of another: the step on which nesting tests and their refits rest."""

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.algebra.ram import conditional, observed_moments
from fsel.compiler.model import CompiledModel
from fsel.compiler.table import key_of
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import Loss
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.stats.moments import Moments

EXACT = 1e-9
"""A discrepancy below this is rounding error."""
_POPULATION = 1000.0


def populations(model: CompiledModel, values: Array) -> Moments:
    """The populations that values (b, g, c) describe."""
    return Moments(np.full(values.shape[:2], _POPULATION), *observed_moments(model.layout, values))


def implied_statistics(model: CompiledModel, values: Array) -> Array:
    """(b, g, s)"""
    return model.statistics.implied(values, conditional(model.layout, values))


def implied_loss(model: CompiledModel, values: Array) -> Loss:
    """What values (b, g, c) imply, as data that the model fits exactly."""
    moments = populations(model, values)
    if not model.table.thresholds:
        return Likelihood(moments)
    targets = implied_statistics(model, values)
    return DwlsLoss(moments, model.statistics, targets, np.full(targets.shape, 1 / model.table.groups))


def embed(general: CompiledModel, restricted: CompiledModel, values: Array) -> Solution:
    """The general model fitted to the moments that the restricted one implies at values (b, g, c)."""
    target = implied_loss(restricted, values)
    found = fit_model(general, target, thorough=False)
    if len(missed := _missed(found)):
        start = _carried(restricted, values[missed], general, found.values[missed])
        found = lower_of(found, missed, fit_model(general, target.take(missed), start))
    return found


def no_worse(general: Solution, restricted: Solution) -> Solution:
    """The general solutions, refitted from the restricted ones wherever those fit better."""
    worse = np.flatnonzero(~(general.discrepancy <= restricted.discrepancy + EXACT) & restricted.converged)
    if not len(worse):
        return general
    start = embed(general.model, restricted.model, restricted.values[worse]).values
    return lower_of(general, worse, fit_model(general.model, general.loss.take(worse), start, thorough=False))


def lower_of(solution: Solution, members: Index, rival: Solution) -> Solution:
    """`rival` holds other solutions for those members; each is taken if its discrepancy is lower."""
    lower = ~(rival.discrepancy >= solution.discrepancy[members]) & np.isfinite(rival.discrepancy)
    merged = solution.of_members(np.arange(len(solution)), solution.loss)
    for own, other in zip(merged.by_member, rival.by_member, strict=True):
        own[members[lower]] = other[lower]  # type: ignore[index]
    return merged


def _missed(solution: Solution) -> Index:
    return np.flatnonzero(~(solution.discrepancy < EXACT))


def _carried(source: CompiledModel, values: Array, target: CompiledModel, otherwise: Array) -> Array:
    """Values for the target: the source's where it has the parameter, 0 where it has only the variables."""
    carried, known = np.nan_to_num(otherwise), source.table.position
    for cell, parameter in enumerate(target.table.cells):
        if (own := source.table.cell_of.get(key_of(*parameter[:3]))) is not None:
            carried[..., cell] = values[..., own]
        elif parameter.lhs in known and parameter.rhs in known:
            carried[..., cell] = 0
    return target.map.values(target.map.nearest(carried))

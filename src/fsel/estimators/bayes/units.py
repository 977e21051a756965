"""The scale of each variable, which default priors follow so that a change of units changes no conclusion."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.compiler.model import CompiledModel
from fsel.compiler.rescaling import factor_levels
from fsel.stats.moments import Moments


class Units(NamedTuple):
    """For the t variables of the layout."""

    centre: Array
    """(t,) the mean over all groups; 0 for a factor"""
    spread: Array
    """(t,) an observed variable's SD over all groups; for a factor, the SD that its marker would give it"""
    remoteness: float
    """How far from 0 the means lie that paths carry into intercepts, as a sum of squared z values."""


def units_of(model: CompiledModel, moments: Moments) -> Units:
    layout = model.layout
    weights = moments.n[0] / moments.n.sum()
    means, variances = (margin[0] for margin in moments.margins)
    centre, spread = np.zeros(layout.variables), np.ones(layout.variables)
    centre[: layout.observed] = weights @ means
    spread[: layout.observed] = np.sqrt(weights @ (variances + (means - centre[: layout.observed]) ** 2))
    for factor in np.argsort(factor_levels(model.table), kind="stable"):
        if factor >= layout.manifest:
            spread[factor] = _factor_spread(model, int(factor), spread)
    distances = (centre / spread) ** 2
    pinned = layout.intercepts[(model.map.member[:, layout.intercepts] < 0).any(0)]
    pinned = np.setdiff1d(pinned, model.table.covariate_cells)
    return Units(centre, spread, distances[layout.sources].sum() + distances[layout.row[pinned]].max(initial=0))


def _factor_spread(model: CompiledModel, factor: int, spread: Array) -> float:
    layout, fixed = model.layout, np.abs(model.map.fixed).max(0)
    loadings = model.table.loadings[layout.column[model.table.loadings] == factor]
    if len(markers := loadings[fixed[loadings] > 0]):
        return (spread[layout.row[markers]] / fixed[markers]).min()
    if variance := fixed[layout.variances[layout.row[layout.variances] == factor]].sum():
        return np.sqrt(variance)
    return np.exp(np.log(spread[layout.row[loadings]]).mean()) if len(loadings) else 1.0

"""Leaps along the ridge on which a weak factor collapses onto one indicator.

There the factor's variance φ grows, its other loadings shrink as 1/φ, and the indicator's residual variance
falls to match. The implied moments are smooth in 1/φ, so the optimum may lie far out, or past infinity at a
negative φ. Newton steps only crawl along such a curve; a leap follows it exactly.
"""

import numpy as np

from fsel.algebra.linalg import Array, diagonal
from fsel.algebra.ram import all_moments
from fsel.compiler.table import ParameterTable

LEAPS = (4.0, -1.0, -0.2)
"""What φ is multiplied by."""


def leap(table: ParameterTable, values: Array, factor: float) -> Array:
    """Values (b, g, c) moved along the ridge of the factor that most exceeds an indicator's variance."""
    layout, cells = table.layout, table.loadings
    own, items = layout.variance_cell[layout.column[cells]], layout.row[cells]
    explained = values[..., cells] ** 2 * values[..., own]
    excess = np.abs(explained / diagonal(all_moments(layout, values)[1])[..., items]).max(1)
    lead = np.nan_to_num(excess).argmax(-1)
    inside = (own == own[lead, None])[:, None]
    shrink = np.where(inside & (np.arange(len(cells)) != lead[:, None, None]), 1 / factor, 1.0)
    moved = values.copy()
    moved[..., cells] *= shrink
    moved[np.arange(len(values)), :, own[lead]] *= factor
    lost = np.where(inside, explained * (1 - factor * shrink**2), 0)
    np.add.at(moved.T, layout.variance_cell[items], lost.T)
    return moved

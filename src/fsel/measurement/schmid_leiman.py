"""The Schmid and Leiman (1957) solution: each item's loadings on the residuals of the factors of every order."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, diagonal
from fsel.algebra.ram import all_moments, total_effects
from fsel.compiler.table import ParameterTable
from fsel.measurement.hierarchy import higher_order_factors


class SchmidLeiman(NamedTuple):
    factors: list[str]
    """Higher-order ones first."""
    loadings: Array
    """(g, p, factors) standardized; NaN for a factor whose residual variance is negative"""
    uniqueness: Array
    """(g, p)"""


def schmid_leiman(table: ParameterTable, values: Array) -> SchmidLeiman | None:
    """From values (g, c). None unless this is a measurement model with a higher-order factor."""
    above = higher_order_factors(table)
    if not above or any(parameter.op == "~" for parameter in table.cells):
        return None
    layout, factors = table.layout, [*above, *(name for name in table.roles.latent if name not in above)]
    places, items = [table.position[name] for name in factors], slice(layout.observed)
    residual, total = diagonal(layout.covariance_matrix(values)), diagonal(all_moments(layout, values)[1])
    effects = total_effects(layout, values)[:, items][..., places]
    with np.errstate(invalid="ignore"):
        loadings = effects * np.sqrt(residual[:, None, places] / total[:, items, None])
    return SchmidLeiman(factors, np.where(effects == 0, 0.0, loadings), residual[:, items] / total[:, items])

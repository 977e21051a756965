"""Whether values could be those of real variables: no negative variance or scale, no impossible correlations."""

import numpy as np

from fsel.algebra.linalg import Array, Mask, cholesky, diagonal
from fsel.algebra.ram import Layout, all_moments

TOLERANCE = 1e-7


def relative_residuals(layout: Layout, values: Array) -> Array:
    """S (..., t, t) in units of each variable's total SD, so that a variance held at 0 by a bound counts as 0."""
    total = np.sqrt(np.abs(diagonal(all_moments(layout, values)[1])))
    total[~(total > 0)] = 1
    return layout.covariance_matrix(values) / (total[..., :, None] * total[..., None, :])


def admissible(layout: Layout, values: Array) -> Mask:
    """(b, g, c) to (b,)."""
    own = layout.covarying
    block = layout.covariance_matrix(values)[..., own[:, None], own]
    fine = np.asarray((values[..., layout.variances] > 0).all((-2, -1)) & np.isfinite(cholesky(block)[1]).all(-1))
    if not fine.all():  # look closer: a boundary is admissible
        with np.errstate(all="ignore"):
            residuals = relative_residuals(layout, values[~fine])
        diagonal(residuals)[...] += TOLERANCE
        fine[~fine] = np.isfinite(cholesky(residuals)[1]).all(-1)
    return fine & np.isfinite(values).all((-2, -1)) & (values[..., layout.scales] > 0).all((-2, -1))

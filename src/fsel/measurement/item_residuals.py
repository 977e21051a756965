"""Standardized item residuals, one for each response (Knafl and Grey 2007, section 5.8).

Under the model they are uncorrelated with unit variance. The paper whitens by a triangular root, which makes an item's
residual depend on the order of the items. The symmetric root of the correlations does not, and of all roots it keeps
each residual closest to its own item (Kessy, Lewin and Strimmer 2018).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from fsel.algebra.linalg import Array, Index, correlations, diagonal, power
from fsel.algebra.patterns import by_pattern


@dataclass(frozen=True, eq=False)
class ItemResiduals:
    values: Array
    """(n, p), NaN where there was no response"""
    means: Array
    """(p,)"""

    @cached_property
    def pooled(self) -> Array:
        """All of them, in rising order."""
        return np.sort(self.values[~np.isnan(self.values)])

    def shape(self) -> tuple[float, float, float]:
        """Their SD, skewness and excess kurtosis."""
        centred = self.pooled - self.pooled.mean()
        squares = centred * centred
        variance = squares.mean()
        return variance**0.5, (squares * centred).mean() / variance**1.5, (squares * squares).mean() / variance**2 - 3

    def beyond(self, limit: float) -> Index:
        """The rows and columns (m, 2) of residuals larger than ±limit, the most extreme first."""
        cells = np.argwhere(np.abs(self.values) > limit)
        return cells[np.argsort(-np.abs(self.values[tuple(cells.T)]), kind="stable")]

    def expected_beyond(self, limit: float) -> float:
        return float(2 * ndtr(-limit) * len(self.pooled))


def item_residuals(rows: Array, mean: Array, cov: Array) -> ItemResiduals:
    """Of rows (n, p) at a model's means and covariances.

    A row with missing values is whitened over the items that it has.
    """
    values, matrix = (rows - mean) / np.sqrt(diagonal(cov)), correlations(cov)
    for own, items in by_pattern(~np.isnan(rows)):
        values[np.ix_(own, items)] = values[np.ix_(own, items)] @ power(matrix[np.ix_(items, items)], -0.5)
    return ItemResiduals(values, mean)

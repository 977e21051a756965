"""The asymptotic covariance Γ of s statistics, which is ZᵀZ for the influences Z (n, s) of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Mask, psd_root, slices

_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Gamma:
    """Only the smaller of Z and Γ is formed, and only when first needed."""

    n: int
    variances: Array
    """(s,)"""
    influences: Callable[[slice], Array]
    """Zᵀ (s, rows) for some of the rows."""

    @cached_property
    def matrix(self) -> Array | None:
        if len(self.variances) > self.n:
            return None
        total = np.zeros((len(self.variances),) * 2)
        for block in map(self.influences, slices(self.n, 1, _AT_ONCE)):
            total += block @ block.T
        return total

    @cached_property
    def root(self) -> Array:
        """R (s, r) with R Rᵀ = Γ."""
        return self.influences(slice(None)) if self.matrix is None else psd_root(self.matrix)

    def times(self, columns: Array) -> Array:
        """Γ X for X (s, k)."""
        return self.root @ (self.root.T @ columns) if self.matrix is None else self.matrix @ columns

    def square_traces(self, weights: Array, among: Mask) -> tuple[float, float]:
        """tr(WΓWΓ) for a diagonal W (s,), and the same `among` (s,) some of the statistics."""
        if self.matrix is not None:
            squares = self.matrix**2
            return float(weights @ squares @ weights), float((weights * among) @ squares @ (weights * among))
        products, sums = np.zeros((self.n, self.n)), []
        for chosen in map(np.flatnonzero, (among, ~among)):
            for part in slices(len(chosen), 1, _AT_ONCE):
                weighted = self.root[chosen[part]] * np.sqrt(weights[chosen[part], None])
                products += weighted.T @ weighted
            sums.append(float(np.vdot(products, products)))
        return sums[1], sums[0]

"""The k parameters that are sampled, and how every value of the table follows from them.

They are the map's coordinates, less one for each non-linear equality, which is solved for by Newton's method.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from fsel.algebra.linalg import Array, Index, Mask, cholesky
from fsel.algebra.ram import COVARIANCE
from fsel.compiler.model import CompiledModel

_NEWTON_STEPS = 25


class Space:
    def __init__(self, model: CompiledModel, fixed: Array, anchor: Array) -> None:
        """`fixed` (g, c) includes the covariates' moments. The values `anchor` (g, c) pick among several roots."""
        self.model, self.fixed, self.anchor = model, fixed, anchor
        self._equal = np.array([restriction.equality for restriction in model.restrictions], dtype=bool)
        self._slopes = model.map.slopes(model.restriction_functions.rows)
        self._solved = self._choose_solved()
        self._kept = np.setdiff1d(np.arange(model.map.size), self._solved)
        self.rows: Index = model.map.basis[self._kept]
        """(k,) the row of the table that each parameter is"""
        self.size = len(self.rows)
        self.cells = self.rows % fixed.shape[1]
        self.bounded = not self._equal.all()
        """Whether the model has inequalities."""

    @cached_property
    def parameter_of(self) -> Index:
        """(g, c) the parameter that each row equals, or -1 if it is fixed or follows from an equation."""
        member = self.model.map.member
        numbers = np.full(member.max() + 2, -1)
        numbers[member.ravel()[self.rows]] = np.arange(self.size)
        return numbers[member]

    @cached_property
    def derived(self) -> Mask:
        """(g, c) the rows that follow from an equation."""
        return (self.model.map.member >= 0) & (self.parameter_of < 0)

    @cached_property
    def kinds(self) -> tuple[Mask, Mask]:
        """(k,) which parameters are variances, and which are covariances."""
        layout = self.model.layout
        second, same = layout.kind[self.cells] == COVARIANCE, layout.row[self.cells] == layout.column[self.cells]
        return second & same, second & ~same

    def values(self, x: Array) -> Array:
        """(b, k) to (b, g, c). NaN where the equalities have no solution."""
        if not len(self._solved):
            return self.model.map.values(x, self.fixed)
        full = np.repeat(self.model.map.coordinates(self.anchor)[None], len(x), axis=0)
        full[:, self._kept] = x
        for _ in range(_NEWTON_STEPS):
            misses, slopes = self._equalities(self.model.map.values(full, self.fixed))
            step = (_inverse(slopes[..., self._solved]) @ misses[..., None])[..., 0]
            full[:, self._solved] -= step
            unsettled = (np.abs(step) > 1e-9 * np.abs(full[:, self._solved])).any(-1)
            if not unsettled.any():
                break
        full[unsettled] = np.nan
        return self.model.map.values(full, self.fixed)

    def restrict(self, gradients: Array, values: Array) -> Array:
        """Derivatives (b, r, ·) by the map's coordinates at values (b, g, c), as (b, r, k) by the parameters."""
        if not len(self._solved):
            return gradients
        slopes = self._equalities(values)[1]
        following = _inverse(slopes[..., self._solved]) @ slopes[..., self._kept]
        return gradients[..., self._kept] - gradients[..., self._solved] @ following

    def margins(self, values: Array) -> tuple[Array, Array]:
        """How far (b, r) values (b, g, c) are inside each inequality, and the derivatives (b, r, k)."""
        margins, slopes = self.model.restriction_functions(values)
        return margins[:, ~self._equal], self.restrict(slopes[:, ~self._equal] @ self._slopes, values)

    def proper(self, values: Array) -> Mask:
        """(b,) whether the free variances are positive and the covariance matrices positive definite."""
        layout = self.model.layout
        free = self.model.map.member[:, layout.variances] >= 0
        fine = ((values[..., layout.variances] > 0) | ~free).all((-2, -1)) & np.isfinite(values).all((-2, -1))
        for group, own in enumerate(self.covarying):
            if len(own):
                fine &= np.isfinite(cholesky(self._block(values[:, group], own))[1])
        return np.asarray(fine)

    def allows(self, values: Array) -> Mask:
        """(b,) whether values (b, g, c) are proper and obey the inequalities."""
        proper = self.proper(values)
        return proper & (self.margins(values)[0].min(-1) >= 0) if self.bounded else proper

    def cell_matrix(self, variables: Index) -> Index:
        """(d, d) the cells of the covariances among these variables, -1 where there is none."""
        return self._cell_matrix[np.ix_(variables, variables)]

    @cached_property
    def covarying(self) -> list[Index]:
        """For each group, the variables with a covariance that is not fixed at 0."""
        candidates = self.model.layout.covarying
        return [candidates[self.links(group, candidates).any(0)] for group in range(len(self.fixed))]

    def links(self, group: int, variables: Index) -> Mask:
        """(d, d) which pairs of these variables covary."""
        present = np.r_[(self.model.map.member[group] >= 0) | (self.fixed[group] != 0), False]
        return present[self.cell_matrix(variables)] & ~np.eye(len(variables), dtype=bool)

    @cached_property
    def _cell_matrix(self) -> Index:
        layout = self.model.layout
        return layout.covariance_matrix(np.arange(1.0, len(layout.kind) + 1)).astype(np.intp) - 1

    def _block(self, values: Array, variables: Index) -> Array:
        cells = self.cell_matrix(variables)
        return values[:, cells] * (cells >= 0)

    def _equalities(self, values: Array) -> tuple[Array, Array]:
        misses, slopes = self.model.restriction_functions(values)
        return misses[:, self._equal], slopes[:, self._equal] @ self._slopes

    def _choose_solved(self) -> Index:
        """A coordinate in which the equalities are linear is preferred, since it has one root."""
        model = self.model
        if not self._equal.any():
            return np.zeros(0, dtype=np.intp)
        one, other = np.nan_to_num(self._equalities(model.typical_values * np.array([1.0, 1.1])[:, None, None])[1])
        weights = np.where(np.isclose(one, other).all(0), 1e3, 1.0)
        return np.sort(linalg.qr(model.equality_slopes * weights, pivoting=True)[2][: model.map.size - model.npar])


def _inverse(matrices: Array) -> Array:
    """The pseudo-inverse, since an equality may repeat another."""
    return np.linalg.pinv(np.nan_to_num(matrices, posinf=0, neginf=0))

"""The changes of a factor's unit and sign that leave the implied moments as they are.

A marker loading fixes a unit, and a weak marker fixes it badly: the other loadings run off to infinity.
So estimators search with the markers released, and `restore` returns to the units of the model as written.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.algebra.ram import COVARIANCE, PATH
from fsel.compiler.table import ParameterTable
from fsel.compiler.ties import representatives


class Rescaling(NamedTuple):
    """A factor, or several whose loadings are tied, that can be multiplied by s."""

    rows: Index
    """The rows whose values change,"""
    powers: Array
    """each by this power of s."""
    loadings: Index
    """Those rows that are its loadings,"""
    markers: Index
    """and those of them that the model fixes."""


@dataclass(frozen=True, eq=False)
class Rescalings:
    table: ParameterTable
    pinned: Index
    """Rows that constraints or bounds speak of."""

    @cached_property
    def scalings(self) -> list[Rescaling]:
        """Those whose unit nothing but markers fixes. Higher-order factors come before their indicators."""
        found: list[Rescaling] = []
        nonzero, ties = self._nonzero.copy(), np.array(self.table.ties)
        for powers, loadings in sorted(self._candidates, key=lambda candidate: -self._height(candidate[1])):
            markers = loadings[nonzero[loadings]]
            others = nonzero.copy()
            others[markers] = False
            if 0 < len(markers) < len(loadings) and self._allowed(powers, others, ties):
                nonzero, ties[markers] = others, markers[0]
                rows = np.flatnonzero(powers)
                found.append(Rescaling(rows, powers[rows].astype(float), loadings, markers))
        return found

    @cached_property
    def reflections(self) -> list[Rescaling]:
        """Those whose sign the model leaves open. Lower-order factors come first."""
        found = []
        for powers, loadings in sorted(self._candidates, key=lambda candidate: self._height(candidate[1])):
            if not self._nonzero[loadings].any() and self._allowed(
                powers % 2, self._nonzero, np.array(self.table.ties)
            ):
                rows = np.flatnonzero(powers % 2)
                found.append(Rescaling(rows, np.ones(len(rows)), loadings, loadings[:0]))
        return found

    def restore(self, values: Array) -> Array:
        """Values (..., g, c) found with the markers released, in the units that the markers set."""
        flat = values.reshape(*values.shape[:-2], len(self.table.parameters)).copy()
        for rescaling in reversed(self.scalings):
            written = [self.table.parameters[row].value for row in rescaling.markers]
            flat[..., rescaling.rows] *= (flat[..., rescaling.markers[:1]] / written[0]) ** rescaling.powers
            flat[..., rescaling.markers] = written
        return flat.reshape(values.shape)

    def orient(self, values: Array) -> Array:
        """Values (..., g, c) with each factor of open sign turned so that its first loading is positive.

        That of a reversed item is made negative. If the user gave a loading a starting value, its sign decides.
        """
        flat = values.reshape(*values.shape[:-2], len(self.table.parameters)).copy()
        for rescaling in self.reflections:
            starts = [(row, start) for row in rescaling.loadings if (start := self.table.parameters[row].start)]
            row, wanted = starts[0] if starts else self._keyed(rescaling.loadings[0])
            flat[..., rescaling.rows] *= np.where(flat[..., [row]] * wanted < 0, -1.0, 1.0)
        return flat.reshape(values.shape) + 0.0  # adding zero turns -0.0 into 0.0

    def aligned(self, values: Array, reference: Array) -> Array:
        """Values (b, g, c) with each factor of open sign turned to agree with a reference on all its loadings."""
        flat, reference = (
            values.reshape(len(values), len(self.table.parameters)).copy(),
            reference.reshape(-1, len(self.table.parameters)),
        )
        for reflection in self.reflections:
            agreement = (flat[:, reflection.loadings] * reference[:, reflection.loadings]).sum(-1, keepdims=True)
            flat[:, reflection.rows] *= np.where(agreement < 0, -1.0, 1.0)
        return flat.reshape(values.shape) + 0.0

    def _keyed(self, row: int) -> tuple[int, float]:
        return row, -1.0 if self.table.parameters[row].rhs in (self.table.roles.reversed or ()) else 1.0

    @cached_property
    def _free(self) -> Mask:
        return np.array([parameter.free for parameter in self.table.parameters])

    @cached_property
    def _nonzero(self) -> Mask:
        return np.array([bool(parameter.value) for parameter in self.table.parameters])

    def _allowed(self, powers: Index, nonzero: Mask, ties: Index) -> bool:
        varies = self._free | (self._nonzero & ~nonzero)
        return not (powers[nonzero].any() or powers[self.pinned].any() or (powers != powers[ties])[varies].any())

    def _height(self, loadings: Index) -> int:
        layout = self.table.layout
        return int(self._levels[layout.column[loadings[0] % len(layout.kind)]])

    @cached_property
    def _levels(self) -> Index:
        return factor_levels(self.table)

    @cached_property
    def _candidates(self) -> list[tuple[Index, Index]]:
        return list(self._components())

    def _components(self) -> Iterator[tuple[Index, Index]]:
        """For each set of factors joined by tied loadings: every row's power, and the loadings that are not zero."""
        layout, groups = self.table.layout, self.table.groups
        shift = np.arange(groups)[:, None] * layout.variables
        row, column = (layout.row + shift).ravel(), (layout.column + shift).ravel()
        rows = (self.table.loadings + np.arange(groups)[:, None] * len(layout.kind)).ravel()
        rows = rows[(self._free | self._nonzero)[rows]]
        ties = np.array(self.table.ties)
        tied = rows[(ties[rows] != rows) & self._free[rows]]
        pairs = zip(column[tied].tolist(), column[ties[tied]].tolist(), strict=True)
        component = np.array(representatives(groups * layout.variables, pairs))
        component[np.arange(len(component)) % layout.variables < layout.manifest] = -1
        row, column = component[row], component[column]
        sign = np.tile((layout.kind == COVARIANCE).astype(np.intp) - (layout.kind == PATH), groups)
        for number in sorted(set(column[rows].tolist())):
            powers = (row == number) + sign * (column == number)
            loadings = rows[column[rows] == number]
            if (powers[loadings] == -1).all():
                yield powers, loadings


def factor_levels(table: ParameterTable) -> Index:
    """For each variable: 0 if it has no indicators, else one more than the highest of its indicators."""
    layout = table.layout
    factors, indicators = layout.column[table.loadings], layout.row[table.loadings]
    levels = np.zeros(layout.variables, dtype=np.intp)
    for _ in range(layout.latent):
        before = levels.copy()
        np.maximum.at(levels, factors, before[indicators] + 1)
        if (levels == before).all():
            break
    return levels

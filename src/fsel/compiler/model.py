"""A compiled model: the table, and everything that follows from it without data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal
from fsel.algebra.ram import COVARIANCE, Directions, Layout
from fsel.algebra.statistics import Statistics
from fsel.compiler.blocks import require_target
from fsel.compiler.build import build_table
from fsel.compiler.expressions import Functions, Restriction, restrictions_of
from fsel.compiler.options import ModelOptions
from fsel.compiler.parameter_map import ParameterMap, build_map, unsatisfiable
from fsel.compiler.rescaling import Rescalings
from fsel.compiler.roles import assign_roles
from fsel.compiler.rotations import Axes, anchored_table, axes_of, require_rotatable
from fsel.compiler.table import ParameterTable
from fsel.syntax.tree import Formula, Name, Statement


@dataclass(frozen=True, eq=False)
class CompiledModel:
    statements: tuple[Statement, ...]
    options: ModelOptions
    table: ParameterTable
    map: ParameterMap
    """The model as written."""
    linear: tuple[Restriction, ...]
    """The equalities that the map has absorbed."""
    restrictions: tuple[Restriction, ...]
    """What the optimizer must enforce: non-linear equalities, inequalities and bounds."""
    restriction_functions: Functions
    defined: Functions
    """The defined parameters, in the order of `table.definitions`."""

    @property
    def layout(self) -> Layout:
        return self.table.layout

    @property
    def observed(self) -> tuple[str, ...]:
        return self.table.roles.observed

    @cached_property
    def directions(self) -> Directions:
        """Of the map's moving cells."""
        return self.layout.directions(self.map.moving)

    @cached_property
    def exogenous(self) -> Mask:
        """(p,) the covariates, fixed or random: a baseline model leaves their covariances free."""
        names = self.table.roles.covariates
        if self.options.random_x:
            formulas = [statement for statement in self.statements if isinstance(statement, Formula)]
            names = assign_roles(formulas, [p[:3] for p in self.table.cells if p.span is not None]).covariates
        return np.array([name in names and name not in self.table.thresholds for name in self.observed])

    @property
    def without_origin(self) -> list[str]:
        """The continuous variables that predict something and are no items. Where their zero lies is arbitrary."""
        table = self.table
        predicting = {p.rhs for p in table.cells if p.op == "~"} - {*table.roles.items, *table.thresholds}
        return [name for name in self.observed if name in predicting]

    @cached_property
    def statistics(self) -> Statistics:
        """What least squares fits."""
        table = self.table
        cells = [
            table.cell_of[item, "|", f"t{k + 1}"] for item, count in table.thresholds.items() for k in range(count)
        ]
        return Statistics(self.layout, np.array(cells, dtype=np.intp))

    @cached_property
    def rescalings(self) -> Rescalings:
        expressions = [restriction.expression for restriction in self.linear + self.restrictions]
        return Rescalings(self.table, Functions(self.table, expressions).rows)

    @cached_property
    def axes(self) -> list[Axes]:
        """What there is to rotate."""
        return axes_of(self.table) if self.table.roles.blocks else []

    def anchored(self, anchors: Sequence[Index] | None = None) -> "CompiledModel":
        """With zeros in place of rotation, on these items of each block or else on its first ones."""
        first = [np.arange(len(axes.covariances)) for axes in self.axes]
        table = anchored_table(self.table, self.axes, anchors or first)
        return replace(self, table=table, map=build_map(table, self.linear))

    @cached_property
    def search_map(self) -> ParameterMap:
        """The map with the markers released wherever `rescalings` can restore them."""
        released = [rescaling.markers for rescaling in self.rescalings.scalings]
        return build_map(self.table, self.linear, released) if released else self.map

    @cached_property
    def typical_values(self) -> Array:
        """Values (g, c) that obey the map and are otherwise arbitrary, but the same on every run."""
        layout = self.layout
        values = np.random.default_rng(0).uniform(0.4, 0.9, self.map.fixed.shape)
        values[:, (layout.kind == COVARIANCE) & (layout.row != layout.column)] *= 0.3
        fixed = self.map.fixed.copy()
        fixed[:, self.table.covariate_cells] = values[:, self.table.covariate_cells]
        x = self.map.nearest(values)
        return self.map.values(self._within_equalities(x, fixed) if self.restrictions else x, fixed)

    def _within_equalities(self, x: Array, fixed: Array) -> Array:
        """A nearby x that obeys the non-linear equalities, if short Newton steps find one.

        Elsewhere an equality such as a*c == b^2 would seem to set a scale, which it does not.
        """
        functions, moved = self.restriction_functions, x
        equality = [restriction.equality for restriction in self.restrictions]
        for _ in range(100):
            violations, slopes = (own[equality] for own in functions(self.map.values(moved, fixed)))
            if not (np.isfinite(violations).all() and np.isfinite(slopes).all()):
                break
            step = np.linalg.lstsq(slopes @ self.map.slopes(functions.rows), violations)[0]
            if (length := np.abs(step).max(initial=0)) < 1e-14 * np.abs(moved).max(initial=1):
                return moved if np.abs(moved).min(initial=1) > 1e-6 else x  # zeros would make the point special
            moved = moved - step * min(1, 0.3 * np.abs(moved).max() / length)
        return x

    @cached_property
    def equality_slopes(self) -> Array:
        """The derivatives (r, k) of the non-linear equalities at the typical values."""
        functions = self.restriction_functions
        if not self.restrictions:
            return np.zeros((0, self.map.size))
        slopes = functions(self.typical_values)[1] @ self.map.slopes(functions.rows)
        slopes = np.nan_to_num(slopes[[restriction.equality for restriction in self.restrictions]], nan=1.0)
        return slopes / np.abs(slopes).max(1, keepdims=True, initial=1e-300)

    @cached_property
    def npar(self) -> int:
        """Free parameters after every equality."""
        slopes, rotation = self.equality_slopes, sum(axes.conditions for axes in self.axes)
        return self.map.size - rotation - (int(np.linalg.matrix_rank(slopes)) if slopes.size else 0)

    @property
    def moment_count(self) -> int:
        """How many sample statistics the model accounts for."""
        table = self.table
        size = len(self.observed)
        ordinal = sum(table.thresholds.values()) - 2 * len(table.thresholds)
        return table.groups * (size * (size + 1) // 2 + size * table.means + ordinal - len(table.covariate_cells))

    @property
    def df(self) -> int:
        return self.moment_count - self.npar

    @cached_property
    def unseen(self) -> Mask:
        """(g, p, p) the pairs that nobody gave together. On the diagonal, the variables that a group was not asked."""
        unseen, place = np.zeros((self.table.groups, *[len(self.observed)] * 2), dtype=bool), self.table.position
        for group, one, other in self.options.unseen:
            if one in place and other in place:
                unseen[group, place[one], place[other]] = unseen[group, place[other], place[one]] = True
        return unseen

    @property
    def unseen_count(self) -> int:
        return int(self.count_unseen(self.unseen)) if self.options.unseen else 0

    def count_unseen(self, unseen: Mask) -> Index:
        """(...) how many of the moments in `moment_count` are lost with these pairs (..., g, p, p)."""
        table = self.table
        modelled = ~np.isin(self.observed, table.roles.covariates)
        own = np.array([table.thresholds.get(name, 1 + table.means) for name in self.observed])
        pairs = np.triu(unseen & (modelled[:, None] | modelled), 1).sum((-3, -2, -1))
        return pairs + (diagonal(unseen) * own).sum((-2, -1))

    def with_options(self, **changes: Any) -> "CompiledModel":
        """The same statements under changed `ModelOptions`."""
        return compile_model(self.statements, self.options.replace(**changes))

    def extended(self, statements: Sequence[Statement]) -> "CompiledModel":
        return compile_model((*self.statements, *statements), self.options)


def compile_model(statements: Sequence[Statement], options: ModelOptions) -> CompiledModel:
    options = options.with_directives(statements)
    options.validate()
    table = build_table(statements, options)
    defined = Functions(table, [Name(definition.name) for definition in table.definitions])
    every = restrictions_of(table)
    degrees = Functions(table, [restriction.expression for restriction in every]).degrees()
    linear = tuple(r for r, degree in zip(every, degrees, strict=True) if r.equality and degree <= 1)
    parameter_map = build_map(table, linear)
    constant = [r for r, degree in zip(every, degrees, strict=True) if not r.equality and not degree]
    if constant:
        margins = Functions(table, [restriction.expression for restriction in constant])(parameter_map.fixed)[0]
        if not (margins >= 0).all():
            raise unsatisfiable(constant[int(np.argmin(margins >= 0))])
    rest = tuple(r for r, degree in zip(every, degrees, strict=True) if degree > r.equality)
    functions = Functions(table, [restriction.expression for restriction in rest])
    model = CompiledModel(tuple(statements), options, table, parameter_map, linear, rest, functions, defined)
    for axes in model.axes:
        require_rotatable(table, parameter_map, model.typical_values, axes, model.rescalings.pinned)
        require_target(axes.block, options.rotation, axes.orthogonal)
    return model

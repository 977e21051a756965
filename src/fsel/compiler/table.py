"""The parameter table: the one representation of a model that every later step reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Index
from fsel.algebra.ram import COVARIANCE, PATH, SCALE, THRESHOLD, Layout
from fsel.compiler.blocks import Block
from fsel.diagnostics import Diagnostic, Span
from fsel.syntax.printer import name_text
from fsel.syntax.tree import Constraint, Definition

Key = tuple[str, str, str]


def key_of(lhs: str, op: str, rhs: str) -> Key:
    """One key for both ways to write a covariance."""
    return (rhs, op, lhs) if op == "~~" and rhs < lhs else (lhs, op, rhs)


def formula_text(lhs: str, op: str, rhs: str) -> str:
    return f"{name_text(lhs)} ~ 1" if op == "~1" else f"{name_text(lhs)} {op} {name_text(rhs)}"


class Parameter(NamedTuple):
    """One row of the table."""

    lhs: str
    op: str
    rhs: str
    group: int
    """Counted from 1."""
    free: bool
    value: float | None
    """The fixed value. None when free, and when the data or the other parameters supply it."""
    label: str = ""
    start: float | None = None
    lower: float | None = None
    upper: float | None = None
    prior: str | None = None
    candidate: bool = False
    """Marked with ssp()."""
    inclusion: float | None = None
    """The prior probability given in ssp()."""
    span: Span | None = None
    """Where the user wrote it; None for a default."""


@dataclass(frozen=True, eq=False)
class Roles:
    """The part that each variable plays."""

    observed: tuple[str, ...]
    latent: tuple[str, ...]
    indicators: Mapping[str, tuple[str, ...]]
    covariates: tuple[str, ...]
    """Observed variables that only predict, and whose moments are not modelled."""
    exogenous_factors: tuple[str, ...]
    outcomes: tuple[str, ...]
    """Variables that are regressed, and neither predict nor measure anything."""
    mentions: Mapping[str, Span | None]
    """Where each variable is first named."""
    blocks: tuple[Block, ...] = ()
    predictors: tuple[str, ...] = ()
    """Observed variables that predict and that nothing explains: the covariates, be their moments modelled or not."""
    reversed: frozenset[str] | None = None
    """The items that the scoring key reverses. None if no key is stated."""

    @property
    def items(self) -> tuple[str, ...]:
        """The observed indicators."""
        measured = {name for names in self.indicators.values() for name in names}
        return tuple(name for name in self.observed if name in measured)


@dataclass(frozen=True, eq=False)
class ParameterTable:
    """Every group has the same c parameters in the same order, so values are arrays (..., groups, c).

    A cell is a position within a group; a row is a position in `parameters`, group · c + cell.
    """

    parameters: tuple[Parameter, ...]
    ties: tuple[int, ...]
    """For each row, the first row that it is held equal to: itself, if none comes earlier."""
    roles: Roles
    groups: int
    means: bool
    thresholds: Mapping[str, int]
    """Each ordered item's number of thresholds."""
    definitions: tuple[Definition, ...]
    constraints: tuple[Constraint, ...]
    notes: tuple[Diagnostic, ...]
    theta: bool = False
    """Whether the ordered items' residual variances are parameters, in place of their scaling factors."""

    @property
    def cells(self) -> tuple[Parameter, ...]:
        """The first group's parameters."""
        return self.parameters[: len(self.parameters) // self.groups]

    @cached_property
    def cell_of(self) -> Mapping[Key, int]:
        return {key_of(*parameter[:3]): cell for cell, parameter in enumerate(self.cells)}

    @cached_property
    def position(self) -> Mapping[str, int]:
        """Each variable's place in the layout. The constant is the empty name."""
        names = (*self.roles.observed, *[""] * self.means, *self.roles.latent)
        return {name: place for place, name in enumerate(names)}

    @cached_property
    def layout(self) -> Layout:
        return self.layout_of([parameter[:3] for parameter in self.cells])

    def layout_of(self, keys: list[Key]) -> Layout:
        """A layout of the same variables with these cells."""
        place = self.position
        slots = [
            (PATH, place[rhs], place[lhs]) if op == "=~" else (_KINDS[op], place[lhs], place[lhs if op == "|" else rhs])
            for lhs, op, rhs in keys
        ]
        kind, row, column = np.array(slots, dtype=np.intp).reshape(-1, 3).T
        given = np.array(sorted(place[name] for name in self.roles.covariates if self.thresholds), dtype=np.intp)
        return Layout(
            len(self.roles.observed), len(self.roles.latent), self.means, kind, row, column, given, self.theta
        )

    @cached_property
    def loadings(self) -> Index:
        return np.array([cell for cell, parameter in enumerate(self.cells) if parameter.op == "=~"], dtype=np.intp)

    @cached_property
    def covariate_cells(self) -> Index:
        """The cells that take their values from the sample."""
        covariates = set(self.roles.covariates)
        return np.array([cell for cell, p in enumerate(self.cells) if p.lhs in covariates], dtype=np.intp)

    def name(self, row: int) -> str:
        """A row as the user would write it, with its group if there are several."""
        parameter = self.parameters[row]
        return formula_text(*parameter[:3]) + (f" (group {parameter.group})" if self.groups > 1 else "")


_KINDS = {"~": PATH, "~1": PATH, "~~": COVARIANCE, "|": THRESHOLD, "~*~": SCALE}

"""What a fit returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fsel.algebra.linalg import Array, Index, Mask
from fsel.compiler.model import CompiledModel
from fsel.engine.admissibility import admissible
from fsel.engine.loss import Loss, Problem
from fsel.stats.moments import Moments


@dataclass(frozen=True, eq=False)
class Solution:
    """The estimates for b data sets."""

    model: CompiledModel
    loss: Loss
    values: Array
    """(b, g, c) every value of the parameter table, as the model was written"""
    discrepancy: Array
    """(b,) NaN if the data set could not be fitted at all"""
    converged: Mask
    iterations: Index

    def __len__(self) -> int:
        return len(self.values)

    @property
    def by_member(self) -> tuple[Array, Array, Mask, Index]:
        """The fields after the model and the loss."""
        return self.values, self.discrepancy, self.converged, self.iterations

    def of_members(self, members: Index, loss: Loss | None = None) -> "Solution":
        """Some of the batch. `loss` is that of their data sets, if it is at hand."""
        parts: list[Any] = [part[members] for part in self.by_member]
        return Solution(self.model, self.loss.take(members) if loss is None else loss.for_model(self.model), *parts)

    @property
    def moments(self) -> Moments:
        return self.loss.moments

    @cached_property
    def admissible(self) -> Mask:
        return admissible(self.model.layout, self.values)

    @cached_property
    def problem(self) -> Problem:
        """The loss in the coordinates of the model as written."""
        return Problem(self.model, self.loss, self.model.map)

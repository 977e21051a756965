"""What the engine needs to know of an estimator, and a model joined with such a loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal
from fsel.algebra.ram import Directions, Implied, Layout
from fsel.algebra.statistics import with_derived
from fsel.compiler.model import CompiledModel
from fsel.compiler.parameter_map import ParameterMap
from fsel.stats.moments import Moments

SINGLE_FIT = np.zeros(1, dtype=np.intp)
"""The members of a batch of one."""

_CACHED_ENTRIES = 60_000
"""Members are evaluated in slices whose k × k matrices hold about this many numbers, to stay in the cache."""
_RUNAWAY = 1000.0


class Point(Protocol):
    """A loss at the values (b, g, c) of b members. Derivatives are by m cells, one term for each group."""

    @property
    def value(self) -> Array:
        """(b,) the discrepancy: 0 at a perfect fit, and NaN where it is undefined."""

    @property
    def implied(self) -> Implied: ...

    def gradient(self, directions: Directions) -> Array:
        """(b, g, m)"""

    def curvatures(self, directions: Directions, exact: bool) -> tuple[Array, Array | None]:
        """(b, g, m, m): a positive semi-definite stand-in for the Hessian, and with `exact` the Hessian."""

    def expected_hessian(self, directions: Directions) -> Array:
        """(b, g, m, m)"""

    def bordered_hessian(self, free: Directions, others: Directions, group: int) -> tuple[Array, Array]:
        """For a batch of one, the expected Hessian of m other cells with k free ones (m, k), and its diagonal (m,)."""


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """A discrepancy F between a batch of data sets and implied moments. n · F is the test statistic."""

    moments: Moments

    @abstractmethod
    def at(self, layout: Layout, values: Array, members: Index) -> Point:
        """`members` says which data set each of the b sets of values is for, and may repeat."""

    @abstractmethod
    def by_group(self, layout: Layout, values: Array) -> Array:
        """(g,) the parts of n · F, for a batch of one."""

    def for_model(self, model: CompiledModel) -> Self:
        """The same data, for any model that has the same variables in the same order."""
        return self

    def take(self, members: Index) -> Self:
        return replace(self, moments=self.moments.take(members))

    def joined(self, others: Sequence[Self]) -> Self:
        """This batch followed by others."""
        return replace(self, moments=self.moments.joined([other.moments for other in others]))

    @property
    def approximation(self) -> "Loss | None":
        """A much cheaper loss whose optimum lies near this one's, on which to do the search."""
        return None

    @property
    def rough(self) -> "Loss | None":
        """The same loss with a cheaper stand-in for its Hessian."""
        return None

    @property
    def width(self) -> int:
        """How many numbers the derivative by one more cell takes, if that is many."""
        return 0


class Local(NamedTuple):
    """The quadratic model of an objective at b points of k coordinates."""

    value: Array
    gradient: Array
    information: Array
    hessian: Array | None
    runaway: Mask
    """Whether a residual variance dwarfs its variable's variance, as on a ridge that leads to infinity."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A loss as a function of a map's coordinates."""

    model: CompiledModel
    loss: Loss
    map: ParameterMap

    @cached_property
    def directions(self) -> Directions:
        return self.model.layout.directions(self.map.moving)

    @cached_property
    def fixed(self) -> Array:
        """(b, g, c) the map's fixed values, with each data set's covariate moments."""
        moments, layout, cells = self.loss.moments, self.model.layout, self.model.table.covariate_cells
        fixed = np.repeat(self.map.fixed[None], len(moments), axis=0)
        if len(cells):
            with_means = np.concatenate([moments.cov, moments.mean[..., None]], axis=-1)
            fixed[..., cells] = with_means[..., layout.row[cells], layout.column[cells]]
        return fixed

    def values(self, x: Array, members: Index) -> Array:
        values = self.map.values(x, self.fixed[members])
        return with_derived(self.model.layout, values) if self.model.table.thresholds else values

    def __call__(self, x: Array, members: Index, exact: bool) -> Local:
        step = max(1, _CACHED_ENTRIES // (1 + self.model.table.groups * len(self.map.moving) ** 2))
        if len(x) <= step:
            return self._local(x, members, exact)
        parts = [self._local(x[i : i + step], members[i : i + step], exact) for i in range(0, len(x), step)]
        return Local._make(None if field[0] is None else np.concatenate(field) for field in zip(*parts, strict=True))

    def _local(self, x: Array, members: Index, exact: bool) -> Local:
        values = self.values(x, members)
        point = self.loss.at(self.model.layout, values, members)
        information, hessian = point.curvatures(self.directions, exact)
        return Local(
            point.value,
            self.map.pull(point.gradient(self.directions)),
            self.map.pull_matrix(information),
            None if hessian is None else self.map.pull_matrix(hessian),
            self._runaway(values, point.implied),
        )

    def _runaway(self, values: Array, implied: Implied) -> Mask:
        totals = np.concatenate([diagonal(implied.sigma), diagonal(implied.source_moments)], axis=-1)
        cells, places = self._watched
        return (np.abs(values[..., cells]) > _RUNAWAY * np.abs(totals[..., places])).any((-2, -1))

    @cached_property
    def _watched(self) -> tuple[Index, Index]:
        """Variance cells, and where their variable stands among the manifest variables followed by the sources."""
        layout = self.model.layout
        place = np.full(layout.variables, -1)
        place[layout.sources] = layout.manifest + np.arange(len(layout.sources))
        place[: layout.manifest] = np.arange(layout.manifest)
        places = place[layout.row[layout.variances]]
        return layout.variances[places >= 0], places[places >= 0]

"""Score tests (Rao 1948): of the parameters that a model leaves out or fixes, and of its equalities across groups.

The first are the modification indices of Sörbom (1989). They are many, so only their own variances are formed.
The second take the generalized form of Boos (1992) if the estimator is robust."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Index, slices
from fsel.algebra.ram import Directions
from fsel.algebra.statistics import with_derived
from fsel.compiler.parameter_map import ParameterMap
from fsel.compiler.table import Key, ParameterTable, key_of
from fsel.engine.loss import SINGLE_FIT, Point
from fsel.engine.solution import Solution
from fsel.inference.errors import information, inverse_information

_ENTRIES_AT_ONCE = 16_000_000
_REDUNDANT = 1e-8
"""A candidate with less of its information left, once the free parameters are allowed for, would not be identified."""


class ModificationIndex(NamedTuple):
    lhs: str
    op: str
    rhs: str
    group: int
    mi: float
    epc: float
    """The expected change of the parameter, were it freed."""


def modification_indices(solution: Solution) -> list[ModificationIndex]:
    """For a batch of one, largest first."""
    table = solution.model.table
    inverse = inverse_information(solution, SINGLE_FIT, information(solution, SINGLE_FIT, observed=False))[0]
    keys = list(dict.fromkeys(_candidates(table)))
    found = []
    width = len(inverse) + solution.loss.width
    for part in (keys[own] for own in slices(len(keys), width, _ENTRIES_AT_ONCE)):
        score, left, whole = _score_tests(solution, part, inverse)
        for group, index in np.argwhere(left > _REDUNDANT * whole).tolist():
            cell = table.cell_of.get(key_of(*part[index]))
            if cell is None or not table.parameters[group * len(table.cells) + cell].free:
                change = float(score[group, index] / left[group, index])
                found.append(ModificationIndex(*part[index], group + 1, change * float(score[group, index]), change))
    return sorted(found, key=lambda index: -index.mi)


def scores_at(solution: Solution, point: Point, directions: Directions) -> Array:
    """(g, m) the derivatives of the log-likelihood, or of what stands for it, by some cells."""
    return -solution.moments.n.sum() / 2 * point.gradient(directions)[0]


def _score_tests(solution: Solution, keys: list[Key], inverse: Array) -> tuple[Array, Array, Array]:
    """For each group and candidate (g, m): the score, and its variance with and without allowing for the free ones."""
    model, table = solution.model, solution.model.table
    added = [key for key in keys if key_of(*key) not in table.cell_of]
    cell_of = {**table.cell_of, **{key_of(*key): len(table.cells) + index for index, key in enumerate(added)}}
    layout = table.layout_of([parameter[:3] for parameter in table.cells] + added)
    values = np.concatenate([solution.values, np.zeros((1, table.groups, len(added)))], axis=-1)
    free = layout.directions(model.map.moving)
    others = layout.directions(np.array([cell_of[key_of(*key)] for key in keys]))
    point, half_n = solution.loss.at(layout, values, SINGLE_FIT), solution.moments.n.sum() / 2
    shared, whole = np.empty((2, table.groups, len(keys)))
    for group in range(table.groups):
        cross, whole[group] = point.bordered_hessian(free, others, group)
        shared[group] = np.einsum("mk,mk->m", cross @ model.map.push_matrix(inverse, group), cross)
    return scores_at(solution, point, others), half_n * (whole - half_n * shared), half_n * whole


def _candidates(table: ParameterTable) -> Iterator[Key]:
    """Loadings, covariances and regressions among variables that already play such parts, and whatever is fixed."""
    roles = table.roles
    fixed = {key_of(*p[:3]): p[:3] for p in table.parameters if p.value is not None}
    measured = dict.fromkeys(name for names in roles.indicators.values() for name in names)
    first_order = [factor for factor, names in roles.indicators.items() if set(names) - set(roles.latent)]
    regressions = [p[:3] for p in table.cells if p.op == "~"]
    structural = dict.fromkeys(name for lhs, _, rhs in regressions for name in (lhs, rhs))
    absent = [
        *product(
            [factor for factor, names in roles.indicators.items() if names],
            ["=~"],
            [name for name in measured if name not in roles.indicators],
        ),
        *((a, "~~", b) for a, b in combinations([n for n in roles.observed if n not in roles.covariates], 2)),
        *((a, "~~", b) for a, b in combinations(roles.latent, 2)),
        *((a, "~", b) for a in structural for b in structural if a != b and a not in roles.covariates),
    ]
    yield from fixed.values()
    for lhs, op, rhs in absent:
        twin = (rhs, {"~": "=~", "=~": "~"}.get(op, op), lhs)
        repeated = op == "~" and rhs in first_order and lhs in measured and lhs not in roles.indicators
        if key_of(lhs, op, rhs) not in table.cell_of and key_of(*twin) not in table.cell_of and not repeated:
            yield lhs, op, rhs


class ScoreTest(NamedTuple):
    key: Key
    chisq: float
    df: int
    pvalue: float
    pvalue_adjusted: float
    """By Bonferroni, for the tests of its step."""


class Releases:
    """What would follow if some parameters of a fit could differ among the groups.

    All is worked out in wide coordinates: one for each group and each cell that moves or might be set free.
    """

    def __init__(self, solution: Solution, keys: Sequence[Key]) -> None:
        self._solution, self._keys, model = solution, keys, solution.model
        self._cells = np.union1d(model.map.moving, [self._cell(key) for key in keys]).astype(np.intp)
        member = np.full(model.map.fixed.shape, -1)
        member[:, self._cells] = np.arange(len(member) * len(self._cells)).reshape(len(member), -1)
        self._member, rows = member, np.flatnonzero(member.ravel() >= 0)
        wide = ParameterMap(np.where(member < 0, model.map.fixed, 0), member, np.ones(member.shape), None)
        self._wide = replace(solution, model=replace(model, map=wide, linear=(), restrictions=()))
        point = solution.loss.at(model.layout, solution.values, SINGLE_FIT)
        self._score = scores_at(solution, point, self._wide.model.directions).ravel()
        self._information = information(self._wide, SINGLE_FIT, observed=False)[0]
        self._slopes = model.map.slopes(rows)
        within = self._slopes.T @ self._information @ self._slopes
        self._inverse = inverse_information(solution, SINGLE_FIT, within[None])[0]

    def tests(self, score_covariance: Callable[[Solution], Array | None]) -> list[ScoreTest]:
        """Of each parameter that is identified once free, the clearest first. The function is the estimator's."""
        found, moves = [], self._moves[0]
        with np.errstate(all="ignore"):
            meat = score_covariance(self._wide)
        scores, variances = self._score @ moves, moves.T @ ((self._information if meat is None else meat) @ moves)
        for key in self._keys:
            own, mixing = self._identified([key])
            if mixing.size:
                score, variance = scores[own] @ mixing, mixing.T @ variances[np.ix_(own, own)] @ mixing
                chisq, df = float(score @ np.linalg.pinv(variance, hermitian=True) @ score), mixing.shape[1]
                found.append((key, chisq, df, float(special.chdtrc(df, chisq))))
        tests = (ScoreTest(*own, min(1.0, own[3] * len(found))) for own in found)
        return sorted(
            tests, key=lambda test: (float(f"{test.pvalue:.7g}"), -round(test.chisq, 5))
        )  # ties keep their order

    def values(self, keys: Sequence[Key]) -> Array:
        """The estimates (g, c) after one scoring step with these parameters free."""
        (own, mixing), solution = self._identified(keys), self._solution
        moves = self._moves[0][:, own] @ mixing
        values = solution.values[0].copy()
        values[:, self._cells] += (moves @ (self._score @ moves)).reshape(len(values), -1)
        return with_derived(solution.model.layout, values) if solution.model.table.thresholds else values

    def _cell(self, key: Key) -> int:
        """Under delta, an ordered item's residual variance moves with its scaling factor."""
        table = self._solution.model.table
        derived = key[1] == "~~" and key[0] in table.thresholds and not table.theta
        return table.cell_of[(key[0], "~*~", key[0]) if derived else key]

    @cached_property
    def _moves(self) -> tuple[Array, Array]:
        """A direction (wide, d) for each key and later group, at right angles to the fit's; and their information."""
        columns: Index = self._member[1:, [self._cell(key) for key in self._keys]].T.ravel()
        moves = -self._slopes @ (self._inverse @ (self._slopes.T @ self._information[:, columns]))
        moves[columns, np.arange(len(columns))] += 1
        with np.errstate(all="ignore"):
            moves /= np.sqrt(self._information[columns, columns])
        moves[:, ~np.isfinite(moves).all(0)] = 0
        return moves, moves.T @ (self._information @ moves)

    def _identified(self, keys: Sequence[Key]) -> tuple[Index, Array]:
        """The places of these keys' directions, and the mixtures of them that have unit information."""
        own = np.arange(self._moves[0].shape[1]).reshape(len(self._keys), -1)[list(map(self._keys.index, keys))].ravel()
        left, vectors = np.linalg.eigh(self._moves[1][np.ix_(own, own)])
        return own, vectors[:, left > _REDUNDANT] / np.sqrt(left[left > _REDUNDANT])

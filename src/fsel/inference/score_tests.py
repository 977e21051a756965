"""Modification indices: the score test for each parameter that a model leaves out or fixes (Sörbom 1989)."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, slices
from fsel.compiler.table import Key, ParameterTable, key_of
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.search import Solution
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
    width = len(inverse) + (solution.loss.targets[0].size if isinstance(solution.loss, DwlsLoss) else 0)
    for part in (keys[own] for own in slices(len(keys), width, _ENTRIES_AT_ONCE)):
        score, left, whole = _score_tests(solution, part, inverse)
        for group, index in np.argwhere(left > _REDUNDANT * whole).tolist():
            cell = table.cell_of.get(key_of(*part[index]))
            if cell is None or not table.parameters[group * len(table.cells) + cell].free:
                change = float(score[group, index] / left[group, index])
                found.append(ModificationIndex(*part[index], group + 1, change * float(score[group, index]), change))
    return sorted(found, key=lambda index: -index.mi)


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
    return -half_n * point.gradient(others)[0], half_n * (whole - half_n * shared), half_n * whole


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

"""The normal likelihood of rows with missing values (Arbuckle 1996).

Everything follows from the precision matrix P = Σ⁻¹ of all the variables: a pattern with missing set m
needs only the inverse of the small block P[m, m]. Patterns with equally many missing values are handled together.
Rows are centred, end in the constant 1 (see `ram`), and hold 0 where missing.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsel.algebra.derivatives import bilinear, project, traces
from fsel.algebra.linalg import Array, Index, cholesky, lower_triangle, slices
from fsel.algebra.patterns import sort_patterns
from fsel.algebra.ram import Directions


class PatternBlock(NamedTuple):
    """The r patterns that lack m values each, and their rows."""

    missing: Index
    """(r, m) columns"""
    people: Array
    """(r,) how many have each"""
    rows: slice
    pattern: Index
    """the pattern of each of those rows"""


@dataclass(frozen=True, eq=False)
class Patterns:
    """One group's rows, sorted by pattern."""

    n: int
    centre: Array
    """(p,) the mean of each variable's observed values"""
    rows: Array
    """(rows, p + 1). If compressed, a common pattern has a root of its cross-products in place of its rows."""
    blocks: tuple[PatternBlock, ...]
    order: Index
    """(n,) where each sorted row stood in the input"""
    pairs: Array
    """(p, p) how many people gave both values"""


class Filled(NamedTuple):
    """Rows with each missing value replaced by its conditional mean."""

    rows: Array
    spreads: list[Array]
    """for each block, the conditional covariances (r, m, m) of its missing values"""
    log_determinants: list[Array]
    """for each block, log|P[m, m]| (r,): what log|Σ| gains when the missing variables are left out"""


def sort_rows(data: Array, centre: Array, compress: bool = True) -> Patterns:
    """Arrange data (n, p), NaN where missing, by pattern."""
    data = np.ascontiguousarray(data)
    absent = np.isnan(data)
    order, starts = sort_patterns(absent)
    counts = np.diff(np.r_[starts, len(data)])
    masks = absent[order[starts]]
    rows = np.ones((len(data), data.shape[1] + 1))
    for part in slices(len(data), data.shape[1]):
        np.subtract(data[order[part]], centre, out=rows[part, :-1])
        rows[part, :-1][absent[order[part]]] = 0
    kept = counts.copy()
    if compress:
        keep = np.ones(len(rows), dtype=bool)
        for pattern in np.flatnonzero(counts > 2 * rows.shape[1]):
            own = slice(starts[pattern], starts[pattern] + counts[pattern])
            kept[pattern] = _compress(rows[own], np.flatnonzero(np.r_[~masks[pattern], True]))
            keep[own][kept[pattern] :] = False
        rows = rows[keep]
    sizes, ends = masks.sum(1), np.r_[0, np.cumsum(kept)]
    blocks = []
    for size in np.unique(sizes):
        which = np.flatnonzero(sizes == size)
        missing = np.nonzero(masks[which])[1].reshape(len(which), size)
        own = slice(ends[which[0]], ends[which[-1] + 1])
        blocks.append(
            PatternBlock(missing, counts[which].astype(float), own, np.repeat(np.arange(len(which)), kept[which]))
        )
    seen = (~masks).astype(float)
    return Patterns(len(data), centre, rows, tuple(blocks), order, (seen.T * counts) @ seen)


def _compress(rows: Array, seen: Index) -> int:
    """Overwrite the first rows by a root of the cross-products, and return how many rows now carry them."""
    root, log_determinant = cholesky((rows.T @ rows)[np.ix_(seen, seen)])
    if np.isnan(log_determinant):
        return len(rows)
    rows[: len(seen), seen] = root.T
    return len(seen)


def fill(patterns: Patterns, precision: Array) -> Filled:
    """The E step at a precision matrix (p + 1, p + 1)."""
    rows, pulls = patterns.rows.copy(), patterns.rows @ precision
    spreads: list[Array] = []
    log_determinants = []
    for block in patterns.blocks:
        corner = precision[block.missing[:, :, None], block.missing[:, None, :]]
        spreads.append(np.asarray(np.linalg.inv(corner), dtype=float))
        log_determinants.append(np.linalg.slogdet(corner)[1])
        cells = np.arange(block.rows.start, block.rows.stop)[:, None], block.missing[block.pattern]
        rows[cells] = -np.einsum("nij,nj->ni", spreads[-1][block.pattern], pulls[cells])
    return Filled(rows, spreads, log_determinants)


def total_spread(patterns: Patterns, filled: Filled) -> Array:
    """The conditional covariances of the missing values, summed over people: (p + 1, p + 1)."""
    size = patterns.rows.shape[1]
    total = np.zeros(size * size)
    for block, spread in zip(patterns.blocks, filled.spreads, strict=True):
        slots = block.missing[:, :, None] * size + block.missing[:, None, :]
        total += np.bincount(slots.ravel(), (spread * block.people[:, None, None]).ravel(), size * size)
    return total.reshape(size, size)


def expected_moments(patterns: Patterns, filled: Filled, precision: Array) -> tuple[Array, float]:
    """The expected second moments (p + 1, p + 1), and the deviance per person less log|Σ| and the 2π term."""
    products = filled.rows.T @ filled.rows
    left_out = sum(
        block.people @ values for block, values in zip(patterns.blocks, filled.log_determinants, strict=True)
    )
    misfit = (np.vdot(precision, products) + left_out) / patterns.n - 1
    return (products + total_spread(patterns, filled)) / patterns.n, float(misfit)


def missing_information(
    patterns: Patterns, filled: Filled, pulls: Array, directions: Directions, observed: bool = True
) -> Array:
    """What the missing values take from the complete-data Hessian of the deviance per person (Louis 1982): (k, k).

    `pulls` is P U (p + 1, w). Without `observed`, only the part that does not depend on the values seen.
    """
    total = np.zeros((len(directions.u), len(directions.u)))
    scores = filled.rows @ pulls
    for block, spread in zip(patterns.blocks, filled.spreads, strict=True):
        size = block.missing.shape[1]
        if not size:
            continue
        roots = np.linalg.cholesky(spread).mT
        first, second = lower_triangle(size)
        twice = np.where(first == second, 1.0, 2.0)
        for part in slices(len(roots), len(first) * len(total)):
            lost = roots[part] @ pulls[block.missing[part]]
            terms = bilinear(lost[:, first], lost[:, second], directions)
            terms *= np.sqrt(block.people[part, None] * twice)[..., None]
            total += _gram(terms)
        for part in slices(len(block.pattern) * observed, size * len(total)):
            pattern = block.pattern[part]
            lost = roots[pattern] @ pulls[block.missing[pattern]]
            total += 2 * _gram(bilinear(lost, scores[block.rows][part, None], directions))
    return total / patterns.n


def _gram(terms: Array) -> Array:
    flat = terms.reshape(math.prod(terms.shape[:-1]), terms.shape[-1])
    return flat.T @ flat


def bordered_loss(
    patterns: Patterns, filled: Filled, pulls: Array, free: Directions, others: Directions
) -> tuple[Array, Array]:
    """`missing_information` without `observed`, for many others: each with the free (m, k), and with itself (m,)."""
    size, width = pulls.shape
    cross, own = np.zeros((len(others.u), len(free.u))), np.zeros((width, width))
    blocks = [(block, spread) for block, spread in zip(patterns.blocks, filled.spreads, strict=True) if spread.size]
    for block, spread in blocks:
        for part in slices(len(spread), spread[0].size * width):
            lost = np.linalg.cholesky(spread[part]).mT @ pulls[block.missing[part]]
            lost *= block.people[part, None, None] ** 0.25
            own += _gram(lost[:, :, None] * lost[:, None]) + _gram((lost * lost).sum(1))
    moved = [np.ascontiguousarray((spread @ pulls[block.missing]).transpose(2, 0, 1)) for block, spread in blocks]
    slots = [(block.missing[:, :, None] * size + block.missing[:, None, :]).ravel() for block, _ in blocks]
    for number, (u, v, weight, _) in enumerate(zip(*free, strict=True)):
        total = np.zeros(size * size)
        for (block, _), each, cells in zip(blocks, moved, slots, strict=True):
            total += np.bincount(
                cells, ((each[u] * block.people[:, None])[..., None] * each[v, :, None]).ravel(), size**2
            )
        half = project(pulls, total.reshape(size, size))
        cross[:, number] = weight * traces(half + half.T, others)
    return cross / patterns.n, others.weight * traces(own, others) / patterns.n

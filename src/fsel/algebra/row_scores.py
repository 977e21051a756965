"""Each row's derivatives of the normal log-likelihood, over the values that it has."""

from collections.abc import Iterator

import numpy as np

from fsel.algebra.derivatives import half_squares, traces
from fsel.algebra.fiml import PatternBlock, Patterns, fill, sort_rows
from fsel.algebra.linalg import Array, slices
from fsel.algebra.ram import Directions

ROWS_AT_ONCE = 512


def arranged(rows: Array, centre: Array, means: bool) -> Patterns:
    """Rows (n, p) as `row_scores` takes them. Without means there are no missing values, and no constant."""
    if means:
        return sort_rows(rows, centre, compress=False)
    block = PatternBlock(
        np.zeros((1, 0), np.intp), np.array([len(rows)], float), slice(0, len(rows)), np.zeros(len(rows), np.intp)
    )
    return Patterns(len(rows), centre, rows - centre, (block,), np.arange(len(rows)), np.zeros((0, 0)))


def row_scores(patterns: Patterns, precision: Array, basis: Array, directions: Directions) -> Iterator[Array]:
    """Slices (rows, m) in `patterns.order`.

    A score is ½ (aᵀ Σₐ a − tr(P Σₐ)), P being the row's precision and a = P y.
    """
    pulls, filled = precision @ basis, fill(patterns, precision)
    expected = traces(basis.T @ pulls, directions) / 2
    for block, spread in zip(patterns.blocks, filled.spreads, strict=True):
        own = filled.rows[block.rows]
        for part in slices(len(own), 1, ROWS_AT_ONCE):
            scores = half_squares(own[part] @ pulls, directions) - expected
            if block.missing.shape[1]:
                pattern, back = np.unique(block.pattern[part], return_inverse=True)
                lost = np.linalg.cholesky(spread[pattern]).mT @ pulls[block.missing[pattern]]
                scores += sum(half_squares(each, directions) for each in lost.swapaxes(0, 1))[back]  # type: ignore[index]
            yield scores

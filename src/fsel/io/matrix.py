"""A covariance or correlation matrix in place of rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, correlations
from fsel.diagnostics import DataError, Diagnostic, Span, counted, listing
from fsel.io.frames import ArrayTable
from fsel.io.published import Published, read_published
from fsel.io.table import DataTable
from fsel.stats.moments import Moments


class MatrixTable(ArrayTable):
    """A matrix whose `columns` are its variables: v1, v2 and so on if it names none."""

    def __init__(self, published: Published, name: str) -> None:
        numbered = [f"v{at + 1}" for at in range(len(published.entries))]
        super().__init__(published.entries, published.names or numbered, name)
        self.published = published


def as_matrix(table: DataTable) -> MatrixTable:
    return (
        table if isinstance(table, MatrixTable) else MatrixTable(read_published(table.grid(), table.name), table.name)
    )


def read_matrix(
    table: DataTable, names: Sequence[str], n: int, spans: Mapping[str, Span | None] | None
) -> tuple[Moments, list[Diagnostic]]:
    """The divisor is n − 1. The means are 0 unless the source gives them."""
    table, notes = as_matrix(table), list[Diagnostic]()
    published = table.published
    if published.names or all(map(table.has, names)):
        order = [table.find(name, spans.get(name) if spans else None) for name in names]
    else:
        order = _as_mentioned(table, names, spans, notes)
    matrix = _symmetric(published.entries[np.ix_(order, order)], names, table.name)
    standardized = np.allclose(np.diag(matrix), 1, rtol=0, atol=1e-6)
    if published.sd is not None:
        matrix = _scaled(matrix, published.sd[order], standardized, names, table.name)
    elif len(names) > 1 and standardized:
        cause = (
            "This is a correlation matrix, analysed as if it held covariances. Standard errors and intervals of the "
            "unstandardized estimates are then wrong, and so is χ² if loadings or variances are held equal."
        )
        notes.append(Diagnostic("correlation-matrix", cause, "Rely on the standardized solution, or give covariances."))
    mean = np.zeros(len(names)) if published.mean is None else published.mean[order]
    _refuse_statistic(~np.isfinite(mean), "mean", "is missing", names, table.name)
    cov = matrix * (n - 1) / max(n, 1)
    return Moments(np.full((1, 1), float(n)), mean[None, None], cov[None, None]), notes


def _as_mentioned(
    table: DataTable, names: Sequence[str], spans: Mapping[str, Span | None] | None, notes: list[Diagnostic]
) -> list[int]:
    """A matrix without names has the model's variables in the order in which the model first names them."""
    if len(names) != len(table.columns):
        cause = f"{table.name} has no names, and {counted(len(table.columns), 'row')} for {len(names)} variables."
        raise DataError("unnamed-matrix", cause, "Put the names in a first row.")
    mentioned = [name for name in dict.fromkeys([*(spans or ()), *names]) if name in names]
    cause = f"{table.name} has no names. Its rows were taken to be {listing(mentioned, 100)}, in this order."
    notes.append(Diagnostic("unnamed-matrix", cause, "If they are not, put the names in a first row."))
    return [mentioned.index(name) for name in names]


def _symmetric(matrix: Array, names: Sequence[str], source: str) -> Array:
    """Either triangle may be left empty, and so may the diagonal of correlations."""
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if np.isnan(np.diag(matrix)).all() and not (np.abs(matrix) > 1).any():
        np.fill_diagonal(matrix, 1)
    faults = (
        (~np.isfinite(matrix), "is missing"),
        (np.diag(np.diag(matrix) <= 0), "is not positive"),
    )
    for fault, what in faults:
        _refuse(np.argwhere(fault), what, names, source)
    scaled = correlations(matrix)
    _refuse(np.argwhere(np.abs(scaled - scaled.T) > 1e-4), "differs from its mirror image", names, source)
    return (matrix + matrix.T) / 2


def _scaled(matrix: Array, sd: Array, standardized: bool, names: Sequence[str], source: str) -> Array:
    _refuse_statistic(~(np.isfinite(sd) & (sd > 0)), "SD", "is missing or not positive", names, source)
    if standardized:
        return matrix * np.outer(sd, sd)
    apart = ~np.isclose(np.sqrt(np.diag(matrix)), sd, rtol=0.01, atol=0.006)
    _refuse_statistic(apart, "diagonal entry", "is neither 1 nor the square of its SD", names, source)
    return matrix


def _refuse(entries: Index, what: str, names: Sequence[str], source: str) -> None:
    if len(entries):
        row, column = (names[index] for index in entries[0])
        raise DataError("bad-matrix", f"{source}: the entry for {row} and {column} {what}.", "Check the matrix.")


def _refuse_statistic(faulty: Mask, kind: str, what: str, names: Sequence[str], source: str) -> None:
    if faulty.any():
        raise DataError(
            "bad-matrix", f"{source}: the {kind} of {names[int(faulty.argmax())]} {what}.", "Check the matrix."
        )

"""Rows of means, SDs, counts or totals above or below the data, which would pass for people."""

import math
import re
from collections.abc import Iterator

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.diagnostics import DataError
from fsel.io.cells import tidy
from fsel.io.table import DataTable

DEPTH = 12
"""How many rows at each end are looked at."""
_COLUMNS = 8
_BEYOND_ANSWERS = 8.0
"""In SDs from the mean."""
_BY_CHANCE = 1e-6
"""A row is a summary by its values alone if a person would match the statistic less often than this."""
_STATISTICS = {
    "mean": ("m", "mean", "means", "avg", "average", "mw"),
    "SD": ("sd", "s", "std", "stdev", "stddev", "stddeviation"),
    "SD with divisor n": ("sd", "std", "stdev", "stdevp"),
    "variance": ("var", "variance"),
    "count": ("n", "count", "valid", "validn"),
    "sum": ("sum", "total"),
}
"""With the labels that confirm each where the values alone do not."""
_STEPS = 10.0 ** -np.arange(7)


def refuse_summary_rows(table: DataTable, values: Array, kept: Index | None = None) -> None:
    """`values` (n, p) are columns of the table. Only the rows `kept` matter, if some are chosen."""
    size = len(values)
    depth = min(DEPTH, size // 2)
    if size < 5:
        return
    some = values[:, :: -(-values.shape[1] // _COLUMNS)]
    for rows, order in ((some, range(size)), (some[::-1], range(size - 1, -1, -1))):
        for place, statistic, certain in _matches(rows, depth):
            row = order[place]
            if (kept is None or row in kept) and (certain or _labelled(table, row, statistic)):
                cause = f"{table.name}, {table.place(row)} holds each column's {statistic}, so it is a summary of the "
                remedy = "Delete the rows of statistics. If it is a case, move it among the others."
                raise DataError("summary-row", cause + "other rows, and no case.", remedy)


def _matches(rows: Array, depth: int) -> Iterator[tuple[int, str, bool]]:
    """Those of the last rows that equal a statistic of the rows above them, as far as they are printed."""
    tail = rows[-depth:]
    with np.errstate(all="ignore"):
        statistics = _statistics(rows, depth)
        rounded = np.abs(np.round(tail[..., None] / _STEPS) * _STEPS - tail[..., None]) < 1e-10
        tolerance = 0.5001 * np.where(rounded, _STEPS, _STEPS[-1]).max(-1)
        equal = np.abs(statistics[:, :, None] - tail) <= tolerance
    hits, filled = equal.sum(-1), (~np.isnan(tail)).sum(-1)
    for kind, end, place in np.argwhere((hits >= 2) & (3 * hits >= 2 * filled)).tolist():
        if place >= end:
            body, own = rows[: len(rows) - depth + end], equal[kind, end, place]
            mean, sd = statistics[:2, end]
            chances = _chances(body[:, own], tail[place, own], tolerance[place, own], mean[own], sd[own])
            if (chance := chances.prod() * math.comb(filled[place], len(chances))) < 0.1:
                yield len(rows) - depth + place, list(_STATISTICS)[kind], bool(chance < _BY_CHANCE)


def _statistics(rows: Array, depth: int) -> Array:
    """(statistics, depth, p) of the rows above each of the last ones, in the order of `_STATISTICS`."""
    centre = np.fmin.reduce(rows[: 4 * DEPTH])
    shifted = rows - np.where(np.isnan(centre), 0, centre)
    seen = ~np.isnan(shifted)
    shifted[~seen] = 0
    powers = np.array([seen, shifted, shifted * shifted])
    n, total, squares = powers.sum(1, keepdims=True) - powers[:, : -depth - 1 : -1].cumsum(1)[:, ::-1]
    mean, scatter = total / n + np.nan_to_num(centre), squares - total**2 / n
    return np.array([mean, np.sqrt(scatter / (n - 1)), np.sqrt(scatter / n), scatter / (n - 1), n, mean * n])


def _chances(body: Array, values: Array, tolerance: Array, mean: Array, sd: Array) -> Array:
    """How likely a person is to have each value. A common one, or a whole number near the rest, is no evidence."""
    with np.errstate(all="ignore"):
        chances = 2 * tolerance / sd * np.exp(-(((values - mean) / sd) ** 2) / 2) / np.sqrt(2 * np.pi)
    sample = body[:1000]
    chances[(values % 1 != 0) & ~(sample % 1 > 0).any(0)] = 0
    chances[(values % 1 == 0) & ~(np.abs(values - mean) > _BEYOND_ANSWERS * sd)] = 1
    chances = np.maximum(chances, (np.abs(sample - values) <= tolerance).mean(0))
    return np.where(chances < 0.1, np.maximum(chances, 1e-4), 1)


def _labelled(table: DataTable, row: int, statistic: str) -> bool:
    labels = (re.sub(r"[\W_]", "", tidy(cell).lower()) for cell in table.first_cells(row))
    return any(label in _STATISTICS[statistic] for label in labels)

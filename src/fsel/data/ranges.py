"""Responses held against the range of their scale."""

from collections.abc import Iterable, Sequence

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.compiler.key import Range
from fsel.data.categories import MOST_RATINGS, has_few_values
from fsel.data.table import Table
from fsel.diagnostics import DataError, counted


def refuse_outside(
    table: Table, positions: Index, rows: Array, names: Sequence[str], items: Sequence[str], span: Range | None
) -> None:
    """`rows` (n, p) of the columns `names` stand at `positions` in the table. The range holds for the `items`."""
    if span is None:
        return
    outside = ((rows < span[0]) | (rows > span[1])) & np.isin(names, items)
    if not outside.any():
        return
    row, column = np.argwhere(outside)[0]
    value, others = rows[row, column], int(outside.sum()) - 1
    cause = f"{table.name}, {table.place(int(positions[row]))}: {names[column]} is {value:g}, outside the range "
    cause += f"{span[0]:g} to {span[1]:g}" + (f" (with {counted(others, 'other value')})." if others else ".")
    raise DataError("out-of-range", cause, f"Correct it or the range or, if it marks a gap, pass --na {value:g}.")


def observed_range(rows: Array) -> Range:
    return float(np.nanmin(rows)), float(np.nanmax(rows))


def shared_range(rows: Array, names: Sequence[str], scales: Iterable[Sequence[str]]) -> Range | None:
    """The range of the rows (n, p), if they hold ratings and every scale reaches both of its ends."""
    parts = [rows[:, [names.index(item) for item in items]] for items in scales]
    ranges = {observed_range(part) for part in parts}
    return ranges.pop() if len(ranges) == 1 and all(map(are_ratings, parts)) else None


def are_ratings(rows: Array) -> bool:
    return has_few_values(rows, MOST_RATINGS)

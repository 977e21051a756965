"""A chosen part of a table's rows, and the one seeded split that every command shares."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.data.table import Table
from fsel.diagnostics import OptionError


class Part(Table):
    """Some rows of another table. Messages still cite the places in the whole."""

    def __init__(self, whole: Table, rows: Index) -> None:
        self.name, self.columns, self.whole, self.rows = whole.name, whole.columns, whole, rows

    def cells(self, column: int) -> Sequence[object]:
        cells = self.whole.cells(column)
        return [cells[row] for row in self.rows]

    @cached_property
    def size(self) -> int:
        return len(self.rows)

    def place(self, row: int) -> str:
        return self.whole.place(int(self.rows[row]))

    def floats(self, columns: Sequence[int], na: Sequence[str]) -> Array:
        return self.whole.floats(columns, na)[self.rows]


def split(table: Table, holdout: float, seed: int) -> tuple[Part, Part]:
    """The rows to search on, and the share `holdout` kept back. They depend only on the row count and the seed."""
    if not 0 < holdout < 1:
        raise OptionError("bad-option", f"--holdout is a share between 0 and 1, not {holdout:g}.", "Try 0.5.")
    order = np.random.default_rng(seed).permutation(table.size)
    kept_back = round(holdout * len(order))
    return Part(table, np.sort(order[kept_back:])), Part(table, np.sort(order[:kept_back]))

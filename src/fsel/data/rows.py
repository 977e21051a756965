"""The rows that `--where` and `--part` leave for an analysis."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.data.missing_codes import MissingCodes
from fsel.data.options import DataOptions
from fsel.data.where import meets
from fsel.diagnostics import DataError
from fsel.io.summary_rows import refuse_summary_rows
from fsel.io.table import DataTable


class Part(DataTable):
    """Some rows of another table. Messages cite the places in the whole, and text in the other rows does not matter."""

    def __init__(self, whole: DataTable, rows: Index) -> None:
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
        try:
            values = self.whole.floats(columns, na)
        except DataError:
            return super().floats(columns, na)
        refuse_summary_rows(self.whole, values, self.rows)
        return values[self.rows]


class Chosen(NamedTuple):
    table: DataTable
    """The rows that are kept,"""
    positions: Index | None
    """and where they stand in the whole. None if no choice was asked for."""
    dropped: Mapping[str, int]


def choose_rows(table: DataTable, options: DataOptions, codes: MissingCodes) -> Chosen:
    """The file is split before anything is filtered, so no row changes sides from one command to the next."""
    if options.where is None and options.part is None:
        return Chosen(table, None, {})
    wanted = np.ones(table.size, bool) if options.where is None else meets(table, options.where, codes)
    kept = wanted
    if options.part is not None:
        kept = wanted & (held_back(table.size, options.split_share, options.split_seed) == (options.part == "confirm"))
    if not kept.any():
        where = " that meets --where" if options.where is not None else ""
        raise DataError("no-rows", f"{table.name} has no row{where}{' in this part' if wanted.any() else ''}.")
    dropped = {"not meeting --where": int((~wanted).sum()), "in the other part": int((wanted & ~kept).sum())}
    positions = np.flatnonzero(kept)
    return Chosen(Part(table, positions), positions, {reason: count for reason, count in dropped.items() if count})


def choice_of(options: DataOptions) -> dict[str, Any]:
    """What a result records, so that the same rows can be had again."""
    choice: dict[str, Any] = {} if options.where is None else {"where": options.where}
    if options.part is not None:
        choice |= {"part": options.part, "split_seed": options.split_seed, "split_share": options.split_share}
    return choice


def held_back(size: int, share: float, seed: int) -> Mask:
    """A random share of so many rows. It depends on nothing else."""
    chosen = np.zeros(size, dtype=bool)
    chosen[np.random.default_rng(seed).permutation(size)[: round(share * size)]] = True
    return chosen

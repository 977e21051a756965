"""The rows that `--where` and `--part` leave for an analysis."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.data.options import PARTS, DataOptions
from fsel.data.split import Part, split
from fsel.data.table import Table
from fsel.data.where import meets
from fsel.diagnostics import DataError


class Kept(Part):
    """Text in the rows that are left out does not matter."""

    def floats(self, columns: Sequence[int], na: Sequence[str]) -> Array:
        try:
            return super().floats(columns, na)
        except DataError:
            return Table.floats(self, columns, na)


class Chosen(NamedTuple):
    table: Table
    """The rows that are kept,"""
    positions: Index | None
    """and where they stand in the whole. None if no choice was asked for."""
    dropped: Mapping[str, int]


def choose_rows(table: Table, options: DataOptions) -> Chosen:
    """The file is split before anything is filtered, so no row changes sides from one command to the next."""
    if options.where is None and options.part is None:
        return Chosen(table, None, {})
    wanted = np.ones(table.size, bool) if options.where is None else meets(table, options.where, options.na)
    kept = wanted if options.part is None else wanted & _in_part(table, options)
    if not kept.any():
        where = " that meets --where" * (options.where is not None)
        raise DataError("no-rows", f"{table.name} has no row{where}{' in this part' * bool(wanted.any())}.")
    dropped = {"not meeting --where": int((~wanted).sum()), "in the other part": int((wanted & ~kept).sum())}
    positions = np.flatnonzero(kept)
    return Chosen(Kept(table, positions), positions, {reason: count for reason, count in dropped.items() if count})


def choice_of(options: DataOptions) -> dict[str, Any]:
    """What a result records, so that the same rows can be had again."""
    choice: dict[str, Any] = {} if options.where is None else {"where": options.where}
    if options.part is not None:
        choice |= {"part": options.part, "split_seed": options.split[1], "split_share": options.split[0]}
    return choice


def _in_part(table: Table, options: DataOptions) -> Mask:
    if isinstance(table, Part):
        return _in_part(table.whole, options)[table.rows]
    inside = np.zeros(table.size, dtype=bool)
    inside[split(table, *options.split)[PARTS.index(str(options.part))].rows] = True
    return inside

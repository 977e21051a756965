"""A pandas DataFrame or a plain array as a table."""

import copy
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.io.table import DataTable


class FrameTable(DataTable):
    def __init__(self, frame: Any, name: str = "the data") -> None:
        self.name, self.frame = name, frame
        self.columns = [str(column) for column in frame.columns.tolist()]

    def cells(self, column: int) -> Sequence[object]:
        series = self.frame.iloc[:, column]
        return series.astype(object).where(series.notna(), None).tolist()

    def place(self, row: int) -> str:
        return f"row {self.frame.index[row]}"

    def grid(self) -> list[Sequence[object]]:
        header, *rows = super().grid()
        labels = self.frame.index.tolist()
        if not all(isinstance(label, str) for label in labels):
            return [header, *rows] if isinstance(self.frame.columns[0], str) else rows
        return [["", *header], *([label, *row] for label, row in zip(labels, rows, strict=True))]

    def plain_numbers(self, columns: Sequence[int]) -> Array | None:
        whole = list(columns) == list(range(len(self.columns)))
        values = (self.frame if whole else self.frame.take(columns, axis=1)).to_numpy()
        return np.array(values, dtype=float) if values.dtype.kind in "fiub" else None

    def snapshot(self) -> "FrameTable":
        """From version 3, pandas puts off the copy until either frame changes."""
        lazy = int(sys.modules["pandas"].__version__.partition(".")[0]) >= 3
        kept = copy.copy(self)
        kept.frame = self.frame.copy(deep=not lazy)
        return kept

    def first_cells(self, row: int) -> list[object]:
        return [self.frame.index[row], *self.frame.iloc[row, :3]]

    @cached_property
    def size(self) -> int:
        return len(self.frame)

    @property
    def index(self) -> Any:
        return self.frame.index


class ArrayTable(DataTable):
    def __init__(self, values: Array, columns: Sequence[str], name: str = "the data") -> None:
        self.name, self.columns, self._values = name, columns, values

    def cells(self, column: int) -> Sequence[object]:
        return self._values[:, column].tolist()

    def place(self, row: int) -> str:
        return f"row {row}"

    def plain_numbers(self, columns: Sequence[int]) -> Array | None:
        return self._values[:, columns].astype(float, copy=False) if self._values.dtype.kind in "fiub" else None

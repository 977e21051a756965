"""Data as an Mplus input file declares them: free format, named by NAMES, with its missing codes and groups."""

import copy
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, counted
from fsel.io.cells import is_number, number_of, tidy
from fsel.io.delimited import DelimitedTable
from fsel.io.matrix import MatrixTable, as_matrix
from fsel.io.published import Published
from fsel.io.table import DataTable
from fsel.syntax.mplus.setup import Setup


class Declared(DataTable):
    """A table in which the declared codes are missing, and so is the group of a row outside the declared groups."""

    def __init__(self, whole: DataTable, setup: Setup) -> None:
        self.name, self.columns, self._whole, self._marks = whole.name, whole.columns, whole, setup.marks
        codes = {name.casefold(): ranges for name, ranges in setup.codes.items()}
        self._codes = [codes.get(tidy(column).casefold(), []) for column in whole.columns]
        self._grouping = None if setup.grouping is None else whole.find(setup.grouping)
        self._groups = list(setup.groups.values())

    def cells(self, column: int) -> Sequence[object]:
        if column == self._grouping:
            return self.floats([column], ())[:, 0].tolist()
        cells = self._whole.cells(column)
        coded = {cell for cell in set(cells) if cell in self._marks or self._is_code(cell, column)}
        return [None if cell in coded else cell for cell in cells]

    def place(self, row: int) -> str:
        return self._whole.place(row)

    def snapshot(self) -> DataTable:
        kept = copy.copy(self)
        kept._whole = self._whole.snapshot()
        return kept

    @property
    def index(self) -> Any:
        return self._whole.index

    def floats(self, columns: Sequence[int], na: Sequence[str]) -> Array:
        values = self._whole.floats(columns, (*na, *self._marks))
        absent = np.zeros(values.shape, dtype=bool)
        for at, column in enumerate(columns):
            for low, high in self._codes[column]:
                absent[:, at] |= (low <= values[:, at]) & (values[:, at] <= high)
            if column == self._grouping:
                absent[:, at] |= ~np.isin(values[:, at], self._groups)
        return np.where(absent, np.nan, values) if absent.any() else values

    def _is_code(self, cell: object, column: int) -> bool:
        plain = is_number(cell) and "," not in str(cell)
        return plain and any(low <= number_of(cell) <= high for low, high in self._codes[column])


def declared(table: DataTable, setup: Setup) -> DataTable:
    """A table with a header keeps it."""
    if setup.summaries:
        return _summary(table, setup)
    if setup.names and table.headerless and isinstance(table, DelimitedTable):
        table = _free_format(table, setup.names)
    return Declared(table, setup) if setup.codes or setup.marks or setup.grouping else table


def named_file(file: str, folder: Path) -> Path:
    """The file that FILE names, from the input file's folder. Input files move between machines, and Windows ignores
    letter case, so a file that is not where it is said to be is looked for by its name beside the input file."""
    path = folder / file.replace("\\", "/")
    if os.path.exists(path):
        return path
    name = PureWindowsPath(file).name.casefold()
    places = [path.parent, folder] if PureWindowsPath(file).root else [path.parent]
    alike = [own for place in places if os.path.isdir(place) for own in place.iterdir() if own.name.casefold() == name]
    if len(alike) != 1:
        raise DataError(
            "unreadable-file", f"There is no file {path}.", "Correct FILE, or name the data after the model."
        )
    return alike[0]


def _free_format(table: DelimitedTable, names: Sequence[str]) -> DataTable:
    """A case starts on a new line and may run over several."""
    separator = table.separator
    if separator in ",\t " and (len(table.columns) != len(names) or any(" " in cell for cell in table.columns)):
        return DelimitedTable("\n".join(_cases(table, len(names))), table.name, names)
    return DelimitedTable(table.text, table.name, names)


def _values(table: DelimitedTable) -> Iterator[list[str]]:
    return (re.findall(r"[^\s,]+", line) for line in table.text.split("\n"))


def _cases(table: DelimitedTable, width: int) -> Iterator[str]:
    """Each case on the line where it ends."""
    case: list[str] = []
    for line, values in enumerate(_values(table), 1):
        case += values
        if len(case) > width:
            cause = f"{table.name}, line {line}: the case has {len(case)} values, but NAMES lists {width}."
            raise DataError("ragged-row", cause, f"The first line has {len(table.columns)}. Check NAMES against it.")
        yield " ".join(case) if len(case) == width else ""
        case = case if len(case) < width else []
    if case:
        cause = f"{table.name}: the last case has {counted(len(case), 'value')}, but NAMES lists {width}."
        raise DataError("ragged-row", cause, "Check NAMES, and that no cell is left empty.")


def _summary(table: DataTable, setup: Setup) -> DataTable:
    """Means, then standard deviations, then the matrix by rows, in the order of NAMES."""
    if not (isinstance(table, DelimitedTable) and table.headerless):
        return as_matrix(table)
    size = len(setup.names)
    words = [word for values in _values(table) for word in values]
    full = any(kind.startswith("FULL") for kind in setup.summaries)
    kinds = [kind for kind in ("MEANS", "STDEVIATIONS") if kind in setup.summaries]
    wanted = size * len(kinds) + (size * size if full else size * (size + 1) // 2)
    if len(words) != wanted or not all(map(is_number, words)):
        cause = f"{table.name} has {sum(map(is_number, words))} numbers in {counted(len(words), 'value')}"
        raise DataError("not-a-matrix", f"{cause}, but NAMES and TYPE call for {wanted}.", "Check the matrix.")
    values = np.array([number_of(word) for word in words])
    vectors = dict(zip(kinds, values[: size * len(kinds)].reshape(-1, size), strict=True))
    entries = np.full((size, size), np.nan)
    entries[np.tri(size, k=size * full, dtype=bool)] = values[size * len(kinds) :]
    return MatrixTable(Published(setup.names, entries, vectors.get("MEANS"), vectors.get("STDEVIATIONS")), table.name)

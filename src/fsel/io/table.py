"""What every data source looks like once it is open: named columns that can be read as numbers or labels."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, Span, did_you_mean, listing
from fsel.io.cells import Numbers, Unreadable, decimal_mark, is_error, is_number, label_of, tidy

Spans = Mapping[str, Span | None]
"""Where a model names each variable, so that an error can point there."""


class DataTable(ABC):
    name: str
    """How messages refer to the source."""
    columns: Sequence[str]

    @abstractmethod
    def cells(self, column: int) -> Sequence[object]:
        """A column as it is stored, with None or NaN for what the source itself knows to be missing."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user finds a row, such as 'line 12'."""

    @cached_property
    def size(self) -> int:
        """How many rows it has."""
        return len(self.cells(0))

    def plain_numbers(self, columns: Sequence[int]) -> Array | None:
        """The columns (rows, columns) if the source can convert them in bulk, else None."""
        return None

    def floats(self, columns: Sequence[int], na: Sequence[str]) -> Array:
        """The columns (rows, columns), with NaN for the marks in `na`."""
        values = self.plain_numbers(columns)
        if values is not None:
            return values
        cells = [self.cells(column) for column in columns]
        decimal = decimal_mark(cell for own in cells for cell in own[:1000])
        return np.column_stack(
            [self.converted(own, column, na, decimal, self.place) for own, column in zip(cells, columns, strict=True)]
        )

    def grid(self) -> list[Sequence[object]]:
        """Every row as it stands, with the header, for sources that hold a matrix."""
        return [self.columns, *zip(*map(self.cells, range(len(self.columns))), strict=True)]

    @property
    def headerless(self) -> bool:
        """Whether what stands for the header is a row of data."""
        filled = [column for column in self.columns if column != "*" and label_of(column) is not None]
        return 2 * sum(map(is_number, filled)) > len(filled)

    def find(self, name: str, span: Span | None = None) -> int:
        """The column of this name or, if there is none, of this name in another letter case."""
        found = self._numbers_by_name.get(name) or self._alike(name)
        if len(found) == 1:
            return found[0]
        if found:
            cause = f"{self.name} has {len(found)} columns named {name}: {listing(number + 1 for number in found)}."
            raise DataError("duplicate-column", cause, "Rename all but one.", span)
        remedy = did_you_mean(name, self.columns, f"Its columns are {listing(filter(None, self.columns), 12)}.")
        if self.headerless:
            remedy = "Its first row holds numbers. Add a row of names above it."
        raise DataError("unknown-variable", f"{self.name} has no column {name}.", remedy, span)

    def has(self, name: str) -> bool:
        """Whether a column has exactly this name."""
        return name in self._numbers_by_name

    def find_all(self, names: Sequence[str], spans: Spans | None = None) -> list[int]:
        columns = [self.find(name, spans.get(name) if spans else None) for name in names]
        if len(set(columns)) < len(set(names)):
            twins = dict.fromkeys(name for name, own in zip(names, columns, strict=True) if columns.count(own) > 1)
            cause = f"{listing(twins)} differ in letter case, but {self.name} has one column for them."
            raise DataError("unknown-variable", cause, "Spell each variable in one way.")
        return columns

    def numbers(self, names: Sequence[str], marks: Sequence[str] = (), spans: Spans | None = None) -> Array:
        """The named columns (rows, names), NaN where missing. `marks` are further words for missing."""
        return self.floats(self.find_all(names, spans), marks)

    def snapshot(self) -> "DataTable":
        """The table as it is now, whatever becomes of its source. A file is already held in memory."""
        return self

    def first_cells(self, row: int) -> list[object]:
        """Where a row's label would stand."""
        return [self.cells(column)[row] for column in range(min(3, len(self.columns)))]

    @property
    def index(self) -> Any:
        """The labels of the rows, if the source has any."""
        return None

    def labels(self, name: str, codes: Sequence[str] = (), keep_na: bool = False) -> list[str | None]:
        """A column of categories as text, None where missing. 1 and 1.0 are the same category."""
        cells = self.cells(self.find(name))
        missing = {None, *map(label_of, codes)}
        text = {cell: label_of(cell, keep_na) for cell in dict.fromkeys(cells)}
        if errors := [row for row, cell in enumerate(cells) if is_error(cell)] if any(map(is_error, text)) else []:
            cause = f"{self.name}, {self.place(errors[0])}: column {name} holds {cells[errors[0]]}."
            raise DataError("not-a-category", cause, "Mend the formula and save the workbook, or empty the cell.")
        self._refuse_respellings(name, set(text.values()) - missing)
        return [None if (label := text.get(cell)) in missing else label for cell in cells]

    def converted(
        self, cells: Sequence[object], column: int, na: Sequence[str], decimal: str | None, place: Callable[[int], str]
    ) -> Array:
        """Cells of a column as numbers. `place` says where the user finds each."""
        known = Numbers(na, decimal)
        try:
            return np.fromiter(map(known.__getitem__, cells), float, len(cells))
        except (TypeError, Unreadable) as error:
            fault, remedy = error.args if isinstance(error, Unreadable) else ("is not a number", "Correct it.")
        row = next(row for row, cell in enumerate(cells) if cell.__hash__ is None or cell not in known)
        cause = f"{self.name}, {place(row)}: column {self.columns[column]} holds {str(cells[row])[:40]!r}"
        raise DataError("not-a-number", f"{cause}, which {fault}.", remedy)

    @cached_property
    def _numbers_by_name(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, column in enumerate(self.columns):
            numbers.setdefault(tidy(column), []).append(number)
        return numbers

    def _refuse_respellings(self, name: str, labels: set[str | None]) -> None:
        """'Girl' and 'girl.' would be two groups. Single letters may well differ by case alone."""
        seen: dict[str, str] = {}
        for label in sorted(label for label in labels if label and len(label) > 1 and label.lower() != "na"):
            other = seen.setdefault(
                " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split()), label
            )
            if other != label:
                cause = f"{self.name}: column {name} holds both {other!r} and {label!r}."
                raise DataError(
                    "respelled-category", cause, "Spell each category in one way, and different ones apart."
                )

    def _alike(self, name: str) -> list[int]:
        wanted = name.casefold().split()
        return [number for number, column in enumerate(self.columns) if tidy(column).casefold().split() == wanted]

"""Delimited text as a table. pandas takes longer to import than most models take to fit, so it is not used.

The text is read in blocks, each in bulk if its lines are regular, and else by the csv module.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, counted
from fsel.io import layout
from fsel.io.cells import Numbers, Unreadable, decimal_mark, is_number, tidy
from fsel.io.scan import cut
from fsel.io.summary_rows import DEPTH
from fsel.io.table import DataTable

_SEPARATORS = (",", "\t", ";", "|", " ")
_BLOCK = 1 << 19
_FOOT = 100_000
"""How many characters at the end are searched for rows of statistics."""
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_DECLARED = re.compile(r'"?sep=([,;|:\t ])"?[^\w\n]*\n', re.IGNORECASE)
_STARS = re.compile(r"[*†]+$")

Record = tuple[list[str], int]
"""The cells of a row, and the line on which it ends."""


class DelimitedTable(DataTable):
    def __init__(self, text: str, name: str, names: Sequence[str] | None = None) -> None:
        """With `names`, the text has no header."""
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.name, self.text = name, text.removesuffix("\x1a")
        if not re.search(r"[^\s,;\ufeff]", self.text):
            raise DataError("empty-file", f"{name} is empty.")
        declared = _DECLARED.match(text)
        self.separator = declared[1] if declared else _separator(self._first_lines(layout.HEAD_ROWS))
        self._head = list(islice(self._records(self._lines(), 0, strict=False), layout.HEAD_ROWS))
        rows = [cells for cells, _ in self._head]
        header, first = layout.find_header(rows) if names is None else (0, 0)
        self.columns = _names(rows[header], rows[first:]) if names is None else list(names)
        self._skipped = self._head[first - 1][1] if first else 0
        self._start = sum(map(len, self._first_lines(self._skipped)))
        if names is None and self._has_row_names(rows[first:]):
            self.columns = ["", *self.columns]

    def cells(self, column: int) -> Sequence[object]:
        shared: dict[str, str] = {}
        cells: list[str] = []
        for block, line in self._blocks():
            read = cut(block, self.separator, len(self.columns))
            own = (
                [row[column] for row, _ in self._rows(block, line)] if read is None else read.columns([column]).texts()
            )
            cells += map(shared.setdefault, own, own)
        return cells

    def place(self, row: int) -> str:
        return f"line {self._row_lines[row]}"

    @cached_property
    def size(self) -> int:
        return len(self._row_lines)

    def grid(self) -> list[Sequence[object]]:
        return [cells for cells, _ in self._records(self._lines(), 0)]

    def floats(self, columns: Sequence[int], na: Sequence[str]) -> Array:
        values = np.empty((sum(_line_count(block) + 1 for block, _ in self._blocks()), len(columns)))
        size = 0
        for block, line in self._blocks():
            read = self._in_bulk(block, columns, Numbers(na, self._decimal))
            if read is None:
                read = self._by_cell(list(self._rows(block, line)), columns, na)
            values[size : size + len(read)] = read
            size += len(read)
        return values[:size]

    @cached_property
    def _decimal(self) -> str | None:
        rows = self._records(self._lines(self._start), 0, strict=False)
        return decimal_mark(islice((cell for cells, _ in rows for cell in cells), 2000))

    @cached_property
    def _end(self) -> int:
        """Where the rows end and the notes below them begin."""
        end = len(self.text)
        while end > self._start:
            begin = max(self.text.rfind("\n", self._start, end - 1) + 1, self._start)
            line = self.text[begin:end]
            rows = [cells for cells, _ in self._records([line], 0, strict=False)]
            if rows and (line.count('"') % 2 or not (layout.is_note(rows[0]) or line.startswith(("# ", "```")))):
                foot = self.text[max(self._start, end - _FOOT) : end].split("\n")[-DEPTH - 1 :]
                rows = [cells for cells, _ in self._records(foot, 0, strict=False)]
                layout.refuse_summary(rows, [cells for cells, _ in self._head], self.name)
                break
            end = begin
        return end

    def _has_row_names(self, rows: Sequence[list[str]]) -> bool:
        """R's write.table() puts a quoted name before each row, and none above them."""
        longer = bool(rows) and all(len(row) == len(self.columns) + 1 for row in rows)
        return longer and self.text.startswith('"', self._start) and len({row[0] for row in rows}) == len(rows)

    def _lines(self, start: int = 0) -> Iterator[str]:
        return (match[0] for match in _LINE.finditer(self.text, start))

    def _first_lines(self, count: int) -> list[str]:
        return list(islice(self._lines(), count))

    def _blocks(self) -> Iterator[tuple[str, int]]:
        """Runs of whole rows, each with the number of lines before it."""
        start, line = self._start, self._skipped
        while start < self._end:
            end, quotes = start, 0
            while end < self._end and (end == start or quotes % 2):
                after = self.text.find("\n", end + (_BLOCK if end == start else 0), self._end) + 1 or self._end
                quotes += self.text.count('"', end, after) if self.text.find('"', end, after) >= 0 else 0
                end = after
            yield (block := self.text[start:end]), line
            start, line = end, line + _line_count(block)

    @cached_property
    def _row_lines(self) -> list[int]:
        """The line on which each row ends."""
        lines: list[int] = []
        for block, line in self._blocks():
            cells, first = (
                cut(block, self.separator, len(self.columns)),
                line + 1 + len(block) - len(block.lstrip("\n")),
            )
            lines += (
                (end for _, end in self._rows(block, line))
                if cells is None
                else range(first, first + len(cells.starts))
            )
        return lines

    def _records(self, lines: Iterable[str], before: int, strict: bool = True) -> Iterator[Record]:
        """The rows that are not blank. A quoted cell that holds a line break must be closed as CSV asks."""
        taken: list[str] = []

        def noted() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        reader = _reader(noted(), self.separator)
        try:
            for cells in reader:
                if strict and len(taken) > 1:
                    list(_reader(taken, self.separator, strict=True))
                if len(cells) > 1 or (cells and tidy(cells[0])):
                    yield cells, before + reader.line_num
                taken.clear()
        except csv.Error as error:
            cause = f"{self.name}, line {before + reader.line_num - len(taken) + 1}: {error}."
            raise DataError("bad-csv", cause, "Is a quotation mark left open?") from None

    def _rows(self, block: str, before: int) -> Iterator[Record]:
        """The records of a block, each with a cell for every column."""
        width = len(self.columns)
        for cells, line in self._records(_LINE.findall(block), before):
            if len(cells) != width:
                if any(map(tidy, cells[width:] if len(cells) > width else cells)):
                    cause = f"{self.name}, line {line}: {counted(len(cells), 'value')} for {counted(width, 'column')}."
                    remedy = "Give every row one value, or an empty cell, for each column."
                    raise DataError("ragged-row", cause, remedy)
                cells = (cells + [""] * width)[:width]
            yield cells, line

    def _by_cell(self, rows: list[Record], columns: Sequence[int], na: Sequence[str]) -> Array:
        def place(row: int) -> str:
            return f"line {rows[row][1]}"

        return np.column_stack(
            [self.converted([cells[at] for cells, _ in rows], at, na, self._decimal, place) for at in columns]
        )

    def _in_bulk(self, block: str, columns: Sequence[int], known: Numbers) -> Array | None:
        """None if the block is irregular, or has a fault whose place must be found."""
        cells = cut(block, self.separator, len(self.columns))
        if cells is None:
            return None
        cells = cells.columns(list(columns))
        values, unread = cells.decimals(self._decimal or ".")
        try:
            if unread.any():
                values[unread] = list(map(known.__getitem__, cells.texts(unread)))
        except Unreadable:
            return None
        return values


def _line_count(block: str) -> int:
    """Several times quicker than str.count."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(lines: Sequence[str]) -> str:
    """The one that leaves most of the text as numbers. Spaces must do clearly better than the rest."""

    def score(separator: str) -> tuple[float, int]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows += filter(None, _reader(lines, separator))
        sample = rows[-max(3, min(len(rows) // 2, 300 // max(map(len, rows), default=1))) :]
        digits = sum(len(cell.strip()) + 1 for row in sample for cell in row if is_number(_STARS.sub("", cell)))
        share = digits / max(1, sum(len(cell.strip()) + 1 for row in sample for cell in row))
        width = max(map(len, rows), default=0)
        return share * (0.8 if separator == " " else 1) * (width > 1), width * (separator != " ")

    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text] or [","]
    return present[0] if len(present) == 1 else max(present, key=score)


def _names(header: Sequence[str], rows: Sequence[list[str]]) -> list[str]:
    """The header's names, without those that a separator at its end leaves empty above no cells."""
    names = [tidy(name) for name in header]
    width = layout.usual_width(rows) if rows else len(names)
    while len(names) > width and not names[-1]:
        names.pop()
    return [names[0].removeprefix("# "), *names[1:]]

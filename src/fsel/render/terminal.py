"""A document for a terminal of 80 columns. Nothing is ever cut: long text wraps, and a wide table goes on below."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from fsel.diagnostics.spelling import spelled
from fsel.io.inert import printable
from fsel.render.document import Cell, Document, Numeral, Passage, Table, prose, text_of

WIDTH = 80
_GAP, _NARROWEST = 2, 14


def terminal_text(document: Document) -> str:
    sections = [
        _passage(Passage(document.title, document.about)),
        _passage(Passage(document.verdict, document.findings)),
    ]
    for part in document.parts:
        if isinstance(part, Passage):
            sections.append(_passage(part) if any(part.lines) else "")
        elif part.rows and part.shown != 0:
            sections.append(_table(part))
    return "\n\n".join(filter(None, sections))


def paragraph(text: str, indent: str = "  ", first: str | None = None) -> str:
    lead = indent if first is None else first
    return "\n".join(_wrapped(printable(spelled(text)), WIDTH, initial_indent=lead, subsequent_indent=indent))


def _wrapped(text: str, width: int, **indents: Any) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False, **indents)


def _passage(passage: Passage) -> str:
    lines = (
        f"  {printable(line)}" if passage.code else paragraph(line, "    " if passage.listed else "  ", "  ")
        for line in passage.lines
        if line
    )
    return "\n".join(filter(None, [paragraph(passage.title, ""), *lines]))


def _table(table: Table) -> str:
    rows, note = table.rows[: table.shown], table.note
    if left_out := len(table.rows) - len(rows):
        note = prose(note, f"{left_out:,} more rows are not shown; --json lists all.")
    marked = {place for row in rows for place, cell in enumerate(row) if isinstance(cell, Numeral) and cell.bold}
    lines = [[_text(cell, place in marked) for place, cell in enumerate(row)] for row in (table.header, *rows)]
    numeric, indent = table.numeric, "  " * any(len(row) < len(table.header) for row in rows)
    full = [[indent + cells[0], *cells[1:]] for cells in lines if len(cells) == len(numeric)]
    widths = [max(map(_breadth, column)) for column in zip(*full, strict=True)]
    widest = max(range(len(widths)), key=lambda place: 0 if numeric[place] else widths[place])
    if not numeric[widest] and widths[widest] > _NARROWEST:
        widths[widest] = max(
            min(widths[widest], 2 * _NARROWEST), widths[widest] - max(0, sum(widths) + _GAP * len(widths) - WIDTH)
        )
    blocks = (
        "\n".join(text for cells in lines for text in _row(cells, block, widths, numeric, indent))
        for block in _blocks(widths)
    )
    return "\n".join(filter(None, [paragraph(table.title, ""), "\n\n".join(blocks), paragraph(note)]))


def _text(cell: Cell, marked_column: bool) -> str:
    return text_of(cell).replace("−", "-") + ("*" if isinstance(cell, Numeral) and cell.bold else " ") * marked_column


def _blocks(widths: Sequence[int]) -> Iterator[list[int]]:
    """The columns that fit side by side, each time after the first."""
    block = [0]
    for place in range(1, len(widths)):
        if len(block) > 1 and sum(widths[each] + _GAP for each in (*block, place)) > WIDTH:
            yield block
            block = [0]
        block.append(place)
    yield block


def _row(
    cells: Sequence[str], block: Sequence[int], widths: Sequence[int], numeric: Sequence[bool], indent: str
) -> Iterator[str]:
    if len(cells) < len(widths):
        yield paragraph(cells[0])
        return
    cells = [indent + cells[0], *cells[1:]]
    columns = [[cells[at]] if _breadth(cells[at]) <= widths[at] else _wrapped(cells[at], widths[at]) for at in block]
    while columns[0] and _breadth(columns[0][0]) > widths[0]:  # a long name gets a line of its own
        yield "  " + columns[0].pop(0)
    for parts in zip_longest(*columns, fillvalue=""):
        padding = (" " * (widths[at] - _breadth(part)) for at, part in zip(block, parts, strict=True))
        padded = (
            pad + part if numeric[at] else part + pad for at, part, pad in zip(block, parts, padding, strict=True)
        )
        yield ("  " + (" " * _GAP).join(padded)).rstrip()


def _breadth(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)

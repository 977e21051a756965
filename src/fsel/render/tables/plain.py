"""Tables as Markdown and CSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from fsel.io.inert import inert
from fsel.render.document import Cell, Numeral, Symbol, Table, text_of

_MARKUP = re.compile(r"[\\`*_{}|~$#^@]|\](?=[(\[:{])|\[(?![-\d.])|:(?=\S)|(?<=www)\.")


def markdown(tables: Sequence[Table]) -> str:
    return "\n".join(line for number, table in enumerate(tables, 1) for line in _markdown_lines(number, table))


def _markdown_lines(number: int, table: Table) -> Iterator[str]:
    yield from (f"**Table {number}**", "", f"*{_marked(table.title)}*", "")
    yield _markdown_row([_marked(cell) for cell in table.header])
    yield _markdown_row(["---:" if numeric else ":---" for numeric in table.numeric])
    for row in table.rows:
        cells = [_marked(cell) for cell in row]
        yield _markdown_row(
            [f"**{cells[0]}**", *[""] * (len(table.header) - 1)] if len(row) < len(table.header) else cells
        )
    yield from ("", f"*Note.* {_marked(table.note)}", "") if table.note else ("",)


def _markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _marked(cell: Cell) -> str:
    """No emphasis, link, image, formula or HTML can come from the text."""
    if isinstance(cell, Numeral):
        return f"**{cell.text}**" if cell.bold else cell.text
    text = _MARKUP.sub(r"\\\g<0>", text_of(cell).strip())
    text = re.sub(r"<(?! )", "&lt;", re.sub(r"&(?! )", "&amp;", text))
    return f"*{text}*" if isinstance(cell, Symbol) else text


def comma_separated(tables: Sequence[Table]) -> str:
    """The tables one below another, with numbers unrounded. The byte-order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for number, table in enumerate(tables, 1):
        note = [[f"Note. {table.note}"]] * bool(table.note)
        rows: list[Sequence[Cell]] = [[f"Table {number}. {table.title}"], table.header, *table.rows, *note, []]
        writer.writerows([c.value if isinstance(c, Numeral) else inert(text_of(c)) for c in row] for row in rows)
    return "\ufeff" + text.getvalue()

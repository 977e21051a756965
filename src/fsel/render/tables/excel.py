"""Tables as an Excel workbook: a sheet for each, with unrounded numbers that display as they are printed."""

import io
from collections.abc import Sequence
from typing import Any

from fsel.io.inert import inert
from fsel.render.document import Cell, Numeral, Symbol, Table, text_of

_HEADER_ROW = 3


def excel(tables: Sequence[Table]) -> bytes:
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    book.properties.creator = None
    for number, table in enumerate(tables, 1):
        _fill_sheet(book.create_sheet(f"Table {number}"), table)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _fill_sheet(sheet: Any, table: Table) -> None:
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.utils import get_column_letter

    bold, italic, rule, last = Font(bold=True), Font(italic=True), Side("thin"), _HEADER_ROW + len(table.rows)
    _put(sheet.cell(1, 1), sheet.title).font = bold
    _put(sheet.cell(2, 1), table.title).font = italic
    for line, row in enumerate([table.header, *table.rows], _HEADER_ROW):
        for column, content in enumerate(row, 1):
            cell = _put(sheet.cell(line, column), content)
            if isinstance(content, Symbol) or len(row) < len(table.header):
                cell.font = italic
            elif isinstance(content, Numeral) and content.bold:
                cell.font = bold
    for column, (width, numeric) in enumerate(zip(table.widths, table.numeric, strict=True), 1):
        sheet.column_dimensions[get_column_letter(column)].width = width + 2
        sheet.cell(last, column).border = Border(bottom=rule)
        sheet.cell(_HEADER_ROW, column).border = Border(top=rule, bottom=rule)
        sheet.cell(_HEADER_ROW, column).alignment = Alignment(horizontal="right" if numeric else "left")
    if table.note:
        _put(sheet.cell(last + 1, 1), f"Note. {table.note}")


def _put(cell: Any, content: Cell) -> Any:
    if isinstance(content, Numeral):
        cell.value, cell.number_format = content.value, _number_format(content.text)
    elif text := text_of(content):
        cell.value, cell.data_type = text, "s"  # openpyxl takes text that begins with = for a formula
        cell.quotePrefix = inert(text) != text  # and so would Excel, once the cell is edited
    return cell


def _number_format(text: str) -> str:
    if text.startswith("<"):
        return '[<0.001]"< .001";.000'
    if "e" in text:
        return "0.00E+00"
    whole, point, fraction = text.removeprefix("-").partition(".")
    return "0" * bool(whole) + point + "0" * len(fraction)

"""Tables as a Word document: rules above and below the header and below the last row, and no others."""

import io
from collections.abc import Sequence
from typing import Any

from fsel.render.document import Cell, Numeral, Symbol, Table, text_of

_POINTS = 10
_CHARACTER = 4.9
"""The mean width of a character, in points."""
_UPRIGHT, _SIDEWAYS = 468, 648


def word(tables: Sequence[Table]) -> bytes:
    from docx import Document
    from docx.shared import Pt

    document = Document()
    style = document.styles["Normal"]
    style.font.name, style.font.size = "Times New Roman", Pt(_POINTS)
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(2)
    style.paragraph_format.line_spacing = 1
    document.core_properties.author = document.core_properties.comments = ""
    room = _set_page(document.sections[0], max(table.width for table in tables) * _CHARACTER > _UPRIGHT)
    for number, table in enumerate(tables, 1):
        label, title = document.add_paragraph(), document.add_paragraph()
        label.add_run(f"Table {number}").bold = True
        title.add_run(text_of(table.title)).italic = True
        label.paragraph_format.space_before = Pt(18 if number > 1 else 0)
        label.paragraph_format.keep_with_next = title.paragraph_format.keep_with_next = True
        _add_table(document, table, room)
        if table.note:
            note = document.add_paragraph()
            note.add_run("Note.").italic = True
            note.add_run(" " + text_of(table.note))
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _set_page(section: Any, sideways: bool) -> int:
    """Returns the width between the margins, in points."""
    from docx.enum.section import WD_ORIENT
    from docx.shared import Inches

    section.left_margin = section.right_margin = Inches(1)
    if sideways:
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = section.page_height, section.page_width
    return _SIDEWAYS if sideways else _UPRIGHT


def _add_table(document: Any, table: Table, room: int) -> None:
    from docx.shared import Pt

    grid, numeric = document.add_table(rows=0, cols=len(table.header)), table.numeric
    grid.autofit = False
    margins = _element("tblCellMar")  # Word's own would break the numbers of a narrow column
    margins.extend(_element(side, w="50", type="dxa") for side in ("left", "right"))
    grid._tbl.tblPr.insert_element_before(margins, "w:tblLook")
    for column, width in zip(grid.columns, table.widths, strict=True):
        column.width = Pt(room * width / table.width)
    for place, row in enumerate([table.header, *table.rows]):
        line = grid.add_row()
        cells, heading = line.cells, len(row) < len(numeric)
        for cell, content, right in zip([cells[0].merge(cells[-1])] if heading else cells, row, numeric, strict=False):
            _fill(cell, content, right and not heading, heading)
            _rule(cell, ["top", "bottom"] if place == 0 else ["bottom"] * (place == len(table.rows)))
        if heading or place in (0, len(table.rows) - 1, len(table.rows)):  # no page ends on these, or before the note
            cells[0].paragraphs[0].paragraph_format.keep_with_next = True
        if place == 0:
            line._tr.get_or_add_trPr().append(_element("tblHeader"))  # repeated on each page


def _fill(cell: Any, content: Cell, right: bool, heading: bool) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH

    paragraph, figure = cell.paragraphs[0], isinstance(content, Numeral)
    run = paragraph.add_run(text_of(content).replace("-", "−") if figure else text_of(content))
    if heading or isinstance(content, Symbol):
        run.italic = True
    if isinstance(content, Numeral) and content.bold:
        run.bold = True
    if right:
        paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _rule(cell: Any, sides: Sequence[str]) -> None:
    if sides:
        borders = _element("tcBorders")
        borders.extend(_element(side, val="single", sz="6", color="000000") for side in sides)
        cell._tc.get_or_add_tcPr().append(borders)


def _element(tag: str, **attributes: str) -> Any:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})

"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import islice
from typing import Any
from xml.etree import ElementTree

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, did_you_mean, listing
from fsel.io import layout
from fsel.io.cells import UNSAVED_FORMULA, is_number, tidy
from fsel.io.layout import Row
from fsel.io.stored import reading
from fsel.io.summary_rows import DEPTH
from fsel.io.table import DataTable

_UNSAVED = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</(?:\w+:)?f>)\s*"
    rb"(<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
"""A cell of an .xlsx file that has a formula and no value, which the reader cannot tell from an empty one."""
_ROWS_TO_CHOOSE_BY = 1000


class SheetTable(DataTable):
    """Only the columns that are asked for become Python objects."""

    def __init__(self, content: bytes, title: str, name: str, sheet: Any = None) -> None:
        self.name, self._content, self._title, self._sheet = name, content, title, sheet
        self._unsaved = _unsaved_formulas(content, title)
        self._columns: dict[int, list[object]] = {}
        head, foot, numbers = list[Row](), deque[Row](maxlen=layout.HEAD_ROWS), list[int]()
        for number, row in self._filled_rows():
            numbers.append(number)
            foot.append(row)
            if len(head) < layout.HEAD_ROWS:
                head.append(row)
        header, self._first = layout.find_header(head)
        self.columns = [tidy(cell) for cell in head[header]]
        while len(numbers) > self._first and foot and layout.is_note(foot[-1]):
            del numbers[-1], foot[-1]
        self._numbers, self._head = numbers[self._first :], head
        self._foot = list(foot)[-min(DEPTH, len(self._numbers)) :] if self._numbers else []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sheet": None}

    def cells(self, column: int) -> Sequence[object]:
        self._load([column])
        return self._columns[column]

    def floats(self, columns: Sequence[int], na: Sequence[str]) -> Array:
        self._load(columns)
        return super().floats(columns, na)

    def place(self, row: int) -> str:
        return f"row {self._numbers[row]}"

    @cached_property
    def size(self) -> int:
        return len(self._numbers)

    def grid(self) -> list[Sequence[object]]:
        return [row for _, row in self._filled_rows()]

    def _load(self, columns: Sequence[int]) -> None:
        layout.refuse_summary(self._foot, self._head, self.name)
        if wanted := [column for column in columns if column not in self._columns]:
            body = islice(self._filled_rows(), self._first, self._first + self.size)
            rows = [[row[column] for column in wanted] for _, row in body]
            self._columns |= {column: [row[place] for row in rows] for place, column in enumerate(wanted)}

    def _filled_rows(self) -> Iterator[tuple[int, Row]]:
        from python_calamine import CellError

        self._sheet = self._sheet or _sheet(_book(self._content), self._title)
        left = self._sheet.start[1]
        for number, cells in enumerate(self._sheet.iter_rows(preserve_errors=True), 1):
            row = [cell.value if type(cell) is CellError else cell for cell in cells]
            for column in self._unsaved.get(number, ()):
                if 0 <= column - left < len(row):
                    row[column - left] = UNSAVED_FORMULA
            if any(map(tidy, row)):
                yield number, row


def open_workbook(content: bytes, name: str, title: str | None) -> DataTable:
    """The table is named after its sheet if the workbook has several."""
    from python_calamine import SheetVisibleEnum

    with reading(name, "a workbook", "Save it again, without a password, or export it as CSV."):
        book = _book(content)
        if title is not None and title not in book.sheet_names:
            remedy = did_you_mean(title, book.sheet_names, f"Its sheets are {listing(book.sheet_names)}.")
            raise DataError("unknown-sheet", f"{name} has no sheet {title}.", remedy)
        shown = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        sheets = {own: _sheet(book, own) for own in (shown if title is None else [title])}
        title = _data_sheet({own: sheet.to_python(nrows=_ROWS_TO_CHOOSE_BY) for own, sheet in sheets.items()}, name)
        return SheetTable(content, title, f"{name}#{title}" if len(book.sheet_names) > 1 else name, sheets[title])


def _book(content: bytes) -> Any:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _sheet(book: Any, title: str) -> Any:
    return book.get_sheet_by_name(title, load_merged_cells=False)


def _data_sheet(sheets: Mapping[str, Sequence[Row]], name: str) -> str:
    """The one sheet that holds data. Notes and codebooks have under a tenth of its numbers, and other columns."""
    counts = {title: sum(is_number(cell) for row in rows for cell in row) for title, rows in sheets.items()}
    if not any(counts.values()):
        raise DataError("empty-file", f"{name} holds no numbers.")
    largest = max(counts, key=counts.__getitem__)
    headers = {title: _header(sheets[title]) for title, count in counts.items() if count}
    titles = [t for t, own in headers.items() if 10 * counts[t] > counts[largest] or len(own & headers[largest]) > 1]
    if len(titles) > 1:
        cause = f"{name} has data on several sheets: {listing(titles)}."
        raise DataError("several-sheets", cause, f'Name one, as in "{name}#{titles[0]}".')
    return largest


def _header(rows: Sequence[Row]) -> set[str]:
    head = [row for row in rows[: layout.HEAD_ROWS] if any(map(tidy, row))] or [[""]]
    return {tidy(cell).casefold() for cell in head[layout.find_header(head)[0]] if not is_number(cell)} - {""}


def _unsaved_formulas(content: bytes, title: str) -> dict[int, list[int]]:
    """By row from 1, the columns from 0. Programs that write formulas often leave it to Excel to work them out."""
    found: dict[int, list[int]] = {}
    for attributes, empty_value in _UNSAVED.findall(_sheet_xml(content, title)):
        place = re.search(rb'\br="([A-Z]+)([0-9]+)"', attributes)
        if place and not (empty_value and b't="str"' in attributes):  # a formula may rightly give ""
            column = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, place[1], 0)
            found.setdefault(int(place[2]), []).append(column - 1)
    return found


def _sheet_xml(content: bytes, title: str) -> bytes:
    """Empty unless the workbook is an .xlsx file."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return b""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        about = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
        link = next(value for key, value in about.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(own.attrib["Target"] for own in links if own.get("Id") == link)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")

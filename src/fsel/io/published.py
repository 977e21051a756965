"""A matrix as papers print it: a triangle or a square, with or without names, means and standard deviations."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, counted, listing
from fsel.io.cells import DASHES, MISSING_MARKS, Unreadable, decimal_mark, is_number, number_of, tidy

_STATISTICS = {
    **dict.fromkeys(("m", "mean", "means"), "mean"),
    **dict.fromkeys(
        ("sd", "sds", "std", "stdev", "stddev", "stddeviation", "standarddeviation", "standarddeviations"), "sd"
    ),
    **dict.fromkeys(("n", "alpha", "α", "ω", "skewness", "kurtosis"), "other"),
}
_NUMBERING = re.compile(r"\(?[0-9]+[.)]\s+")
_STARS = re.compile(r"\s*[*†]+$")
_NO_ENTRY = MISSING_MARKS | {"none"}


@dataclass(frozen=True, eq=False)
class Published:
    names: list[str]
    """Empty if the source gives none."""
    entries: Array
    """(p, p), NaN where nothing is printed."""
    mean: Array | None = None
    sd: Array | None = None


@dataclass
class _Row:
    label: str
    cells: list[str]


def read_published(grid: Sequence[Sequence[object]], source: str) -> Published:
    lines = [cells for row in grid if (cells := _trimmed(row))]
    while lines and not any(cells[0] for cells in lines):
        lines = [cells[1:] for cells in lines]
    header, rows = _header_and_rows(_names_first(lines), source)
    decimal = decimal_mark(cell for row in rows for cell in row.cells) or "."
    columns = _take_columns(header, rows)
    statistics = columns | _take_rows(header, rows)
    names = _names(header, rows, source)
    size = len(rows)
    _check_shape([len(row.cells) for row in rows], source)
    if [len(row.cells) for row in rows] == list(range(size, 0, -1)):
        rows = [_Row(row.label, [""] * at + row.cells) for at, row in enumerate(rows)]
    titles = names or [f"variable {at + 1}" for at in range(size)]
    entries = [_numbers(row.cells, titles, f"{source}, row {titles[at]}", decimal) for at, row in enumerate(rows)]
    mean, sd = (
        _numbers(statistics[kind], titles, f"{source}, {kind}", decimal) if kind in statistics else None
        for kind in ("mean", "sd")
    )
    return Published(names, np.array(entries), mean, sd)


def _trimmed(row: Sequence[object]) -> list[str]:
    cells = [_STARS.sub("", tidy(cell)) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _names_first(lines: list[list[str]]) -> list[list[str]]:
    """If one column repeats the header's names, it goes first, and the columns that hold no entries go."""
    header = lines[0] if lines else []
    columns = [list(column) for column in zip_longest(*lines, fillvalue="")]
    named = [at for at, column in enumerate(columns) if len(set(column[1:]) & set(header) - {""}) > 1]
    if len(named) != 1 or any(map(_is_entry, header)) or len(columns) > len(header) + bool(named[0]):
        return lines
    names = columns.pop(named[0])
    kept = [column for column in columns if column[0] in names[1:] or any(map(_is_entry, column[1:]))]
    return [cells for row in zip(names, *kept, strict=True) if (cells := _trimmed(row))]


def _is_entry(cell: str) -> bool:
    return cell in DASHES or is_number(cell.strip("()"))


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether the numbers in a row are the 1, 2, 3 that head columns."""
    numbers = [cell.strip("().") for cell in cells if _is_entry(cell)]
    return len(numbers) > 1 and numbers == [str(at + 1) for at in range(len(numbers))]


def _header_and_rows(lines: list[list[str]], source: str) -> tuple[list[str], list[_Row]]:
    """Titles above and notes below are left out. The header comes without the title of the column of names."""
    numeric = [at for at, cells in enumerate(lines) if _has_entries(cells)]
    if not numeric:
        raise DataError("not-a-matrix", f"{source} has no rows of numbers.", "Check the matrix.")
    tops = [at for at in range(numeric[0]) if sum(map(bool, lines[at])) > 1 and not _is_title(lines[at])]
    width = max(len(_labelled(lines[at]).cells) for at in numeric)
    tops = [at for at in tops if sum(map(bool, lines[at])) >= width] or tops
    rows = [_labelled(cells) for cells in lines[tops[-1] + 1 if tops else numeric[0] : numeric[-1] + 1]]
    header = [cell for cell in lines[tops[-1]] if cell] if tops else []
    labels = {row.label.casefold() for row in rows}
    if header and all(labels) and lines[tops[-1]][0]:
        named = header[0].casefold() in labels or _is_entry(header[0]) or _statistic(header[0])
        omitted_row = len(header) == len(rows) + 1 and rows[0].cells[:1] and abs(_loose(rows[0].cells[0])) < 1
        header = header if named or (omitted_row and len(rows[0].cells) == 1) else header[1:]
    if header and all(labels) and len(lines) > numeric[-1] + 1 and lines[numeric[-1] + 1] == header[-1:]:
        rows.append(_Row(header[-1], []))
    return header, rows


def _is_title(cells: Sequence[str]) -> bool:
    return cells[0].lower().rstrip(".:") in ("table", "note")


def _has_entries(cells: list[str]) -> bool:
    entries = list(filter(None, _labelled(cells).cells))
    numeric = any(map(_is_entry, entries)) or (len(entries) == 1 and entries[0].lower() in _NO_ENTRY)
    return numeric and not (_counts_up(cells) or _is_title(cells) or "=" in cells)


def _loose(cell: str) -> float:
    return number_of(cell.replace(",", "."), ".") if re.fullmatch(r"-?[0-9]*[.,]?[0-9]+", cell) else math.inf


def _labelled(cells: list[str]) -> _Row:
    """A row as its name, without the number before it, and its entries."""
    if len(cells) > 1 and re.fullmatch(r"[0-9]+\.?", cells[0]) and cells[1][:1].isalpha() and cells[1].lower() != "na":
        cells = cells[1:]
    words = next((at for at, cell in enumerate(cells) if not _is_word(cell, at)), len(cells))
    label = " ".join(cells[:words])
    numbering = _NUMBERING.match(label)
    return _Row(label[numbering.end() :] if numbering else label, cells[words:])


def _is_word(cell: str, place: int) -> bool:
    """Whether a cell can be part of a row's name, which spaces may have cut into several."""
    if not place:
        return bool(cell) and not _is_entry(cell)
    return cell[:1].isalpha() and " " not in cell and cell.lower() not in _NO_ENTRY and not _is_entry(cell)


def _statistic(label: str) -> str | None:
    return _STATISTICS.get(re.sub(r"[\s._]", "", label.casefold()))


def _take_columns(header: list[str], rows: list[_Row]) -> dict[str, list[str]]:
    """Remove the columns of means and the like, which have no row of their own."""
    taken = {}
    labels = {row.label.casefold() for row in rows}
    variables = set() if _counts_up(header) else labels
    room = all(labels) or max(len(row.cells) for row in rows) > len(rows)
    for at in reversed(range(len(header))):
        kind = _statistic(header[at])
        if kind and header[at].casefold() not in variables and room:
            del header[at]
            taken[kind] = [row.cells.pop(at) if at < len(row.cells) else "" for row in rows]
    for row in rows:
        row.cells = _trimmed(row.cells)
    return taken


def _take_rows(header: list[str], rows: list[_Row]) -> dict[str, list[str]]:
    """Remove the rows of means and the like from both ends. A variable may be named M or N too."""
    taken = {}
    size = max(len(row.cells) for row in rows)
    for end in (-1, 0):
        while len(rows) > max(0, size - bool(header)) and (kind := _statistic(rows[end].label)):
            if rows[end].label in header or (len(rows) == size and len(rows[end].label) == 1 and kind != "mean"):
                break
            taken[kind] = rows.pop(end).cells
    return taken


def _names(header: list[str], rows: list[_Row], source: str) -> list[str]:
    """Puts the rows in the header's order, with an empty first one if the triangle begins at the second."""
    if not rows:
        raise _not_square(0, len(header), source)
    if _counts_up(header):
        header = []
    if len(header) == len(rows) + 1 and [len(row.cells) for row in rows] == list(range(1, len(header))):
        rows.insert(0, _Row(header[0] if rows[0].label else "", []))
    labels = [row.label for row in rows]
    if not all(labels):
        if header and len(header) != len(rows):
            raise _not_square(len(rows), len(header), source)
        return header
    folded = [label.casefold() for label in labels]
    wanted = [name.casefold() for name in header]
    if header and wanted != folded[: len(wanted)] and set(wanted) & set(folded):
        if sorted(wanted) != sorted(folded):
            odd = sorted(set(wanted) ^ set(folded)) or ["a repeated name"]
            cause = f"{source}: the rows and columns have different names: {listing(odd)}."
            raise DataError("not-a-matrix", cause, "If it holds rows of data, leave out --cov and --n.")
        rows[:] = [rows[folded.index(name)] for name in wanted]
    return [row.label for row in rows]


def _check_shape(lengths: list[int], source: str) -> None:
    if not lengths or max(lengths) not in (len(lengths), len(lengths) - (not lengths[0])):
        raise _not_square(len(lengths), max(lengths, default=0), source)


def _not_square(rows: int, columns: int, source: str) -> DataError:
    cause = f"{source} has {counted(rows, 'row')} and {counted(columns, 'column')}, so it is not a square matrix."
    remedy = "If it holds rows of data, leave out --cov and --n. Rows of means and SDs need the names M and SD."
    return DataError("not-a-matrix", cause, remedy)


def _numbers(cells: Sequence[str], titles: Sequence[str], where: str, decimal: str) -> Array:
    """A number in parentheses is a reliability, not an entry."""
    if len(cells) > len(titles):
        raise DataError("bad-matrix", f"{where} has {len(cells)} values for {len(titles)} variables.")
    values = np.full(len(titles), np.nan)
    for at, cell in enumerate(cells):
        try:
            values[at] = (
                math.nan
                if cell.lower() in _NO_ENTRY or (cell.startswith("(") and _is_entry(cell))
                else number_of(cell, decimal)
            )
        except Unreadable as error:
            cause = f"{where}: column {titles[at]} holds {cell[:40]!r}, which {error.args[0]}."
            raise DataError("not-a-number", cause, "Correct it.") from None
    return values

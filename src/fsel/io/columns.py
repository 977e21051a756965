"""Lists of columns as users write them: names, and ranges such as q1:q20."""

import re
import unicodedata
from collections.abc import Sequence

from fsel.diagnostics import OptionError
from fsel.io.table import DataTable
from fsel.syntax.literals import numbered

_RANGE_MARK = re.compile(r"\s*(?:\.{2,3}|[:–-])\s*")


def expanded(table: DataTable, words: Sequence[str]) -> list[str]:
    """The columns that names and ranges stand for."""
    columns = column_names(table)
    return [name for word in words for name in _meaning(table, columns, unicodedata.normalize("NFC", word))]


def column_names(table: DataTable) -> list[str]:
    return [unicodedata.normalize("NFC", column.strip()) for column in table.columns]


def _meaning(table: DataTable, columns: Sequence[str], word: str) -> Sequence[str]:
    """A column's own name wins over its reading as a range."""
    if not table.has(word):
        ends = [(word[: mark.start()], word[mark.end() :]) for mark in _RANGE_MARK.finditer(word[:1000])]
        for first, last in sorted(ends, key=lambda pair: -sum(map(table.has, pair)))[:1]:
            if table.has(first) or table.has(last):
                return _range(table, columns, first, last)
    return [columns[table.find(word)]]


def _range(table: DataTable, columns: Sequence[str], first: str, last: str) -> Sequence[str]:
    """By number if the ends differ only in one, as in a model; else the columns from one to the other."""
    places = table.find(first), table.find(last)
    start, end = _numbered(first), _numbered(last)
    if start and end and start[0] == end[0]:
        family = sorted((own[1], name) for name in columns if (own := _numbered(name)) and own[0] == start[0])
        names = [name for number, name in family if start[1] <= number <= end[1]]
    else:
        names = list(columns[places[0] : places[1] + 1])
    if not names:
        raise OptionError("bad-range", f"The range from {first} to {last} runs backwards.", f"Write {last}:{first}.")
    return names


def _numbered(name: str) -> tuple[tuple[str, str], int] | None:
    match = numbered(name)
    return ((match[1], match[3]), int(match[2])) if match else None

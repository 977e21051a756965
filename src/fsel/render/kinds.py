"""From a result's JSON to its paper."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from fsel.analyses.check.text import Json
from fsel.render.document import Cell, Column, Document, Table, as_text, count, in_units, prose, tabulate
from fsel.render.wording import fault


def paper_of(kind: str | None, result: Json, name: str) -> Document:
    if kind is None:
        paper = Document(name, findings=[fault(result)] * bool(fault(result)), tables=list(_plain_tables(result)))
    else:
        paper = import_module(
            "fsel.analyses." + ("fit.bayes_document" if kind == "bayes" else f"{kind}.document")
        ).paper(result)
    # A table is often copied out alone, so each carries the warning.
    return paper._replace(tables=[t._replace(note=prose(fault(result), t.note)) for t in paper.tables if t.rows])


def _plain_tables(result: Json) -> Iterator[Table]:
    for name, rows in result.items():
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
            keys = [key for key, value in rows[0].items() if not isinstance(value, dict | list)]
            if len(keys) > 1:
                yield tabulate(name.replace("_", " ").title(), rows, [Column(key, key, _any) for key in keys])


def _any(value: Any) -> Cell:
    return {int: count, float: in_units}.get(type(value), as_text)(value)

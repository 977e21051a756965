"""The one way in for data, whatever form they come in."""

import os
import sys
from pathlib import Path
from typing import Any

from fsel.diagnostics import DataError
from fsel.diagnostics.ledger import record_input
from fsel.io import stored
from fsel.io.delimited import DelimitedTable
from fsel.io.frames import FrameTable
from fsel.io.table import DataTable
from fsel.syntax.source import decode, read_bytes

Data = Any
"""A path, `-` for standard input, a DataFrame or an open `DataTable`."""

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(data: Data) -> DataTable:
    if isinstance(data, DataTable):
        return data
    if isinstance(data, str | os.PathLike):
        return _open_file(Path(data))
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        return FrameTable(data)
    cause = f"Data must be a path or a pandas DataFrame, not {type(data).__name__}."
    raise DataError("not-a-table", cause, "The columns need names: pandas.DataFrame(values, columns=names).")


def _open_file(path: Path) -> DataTable:
    """`book.xlsx#Wave 2` names a sheet."""
    sheet = None
    if "#" in path.name and not os.path.exists(path):
        file, _, sheet = path.name.rpartition("#")
        path = path.parent / file
    if piped := str(path) == "-":
        record_input("/dev/stdin")
    name = "standard input" if piped else str(path)
    content = sys.stdin.buffer.read() if piped else read_bytes(path, DataError)
    if path.suffix.lower() in stored.PACKAGE_READERS and sheet is None:
        return stored.PackageTable(content, name, path.suffix.lower())
    if content.startswith(_WORKBOOK_SIGNATURES):
        from fsel.io.workbook import open_workbook

        return open_workbook(content, name, sheet)
    if sheet is not None:
        raise DataError("unknown-sheet", f"{name} is not a workbook, so it has no sheet {sheet}.")
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return stored.ParquetTable(content, name, ".parquet")
    text = decode(content, name, DataError)
    del content  # a large file is not held twice
    return DelimitedTable(text, name)

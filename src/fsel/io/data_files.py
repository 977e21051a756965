"""Columns of numbers and text as a data file, in the format that its name gives."""

import io
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fsel.diagnostics import OptionError
from fsel.diagnostics.extras import need
from fsel.diagnostics.ledger import PathLike
from fsel.io.files import check_target, write_file
from fsel.io.inert import csv_text, inert, printable

Columns = Mapping[str, Any]
"""Each is an array of numbers, or a list of cells with None for a missing one."""

_PACKAGE_WRITERS = {".sav": "write_sav", ".zsav": "write_sav", ".dta": "write_dta"}
_EXTRAS = {".xlsx": ("openpyxl", "report"), ".parquet": ("pyarrow", "parquet")}
_OTHER_FORMATS = frozenset(
    [
        ".xls",
        ".xlsb",
        ".xlsm",
        ".ods",
        ".por",
        ".sas7bdat",
        ".xpt",
        ".rds",
        ".rda",
        ".rdata",
        ".json",
        ".feather",
        ".arrow",
        ".pkl",
        ".npz",
        ".nc",
        ".h5",
        ".zip",
        ".gz",
        ".bz2",
        ".xz",
        ".doc",
        ".docx",
        ".odt",
        ".rtf",
        ".pdf",
        ".html",
        ".htm",
        ".xml",
        ".tex",
        ".png",
        ".svg",
    ]
)
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384


def check_data_target(path: PathLike) -> None:
    """A name whose ending stands for no format is written as CSV."""
    suffix = check_target(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        remedy = "End its name in .csv, .tsv, .xlsx, .sav, .dta or .parquet."
        raise OptionError("bad-option", f"Cannot write data as {suffix}, as {path} asks.", remedy)
    if suffix in _EXTRAS:
        need(*_EXTRAS[suffix], f"A {suffix} file")


def check_model_target(path: PathLike, syntax: str = "lavaan") -> None:
    suffix, own = check_target(path).suffix.lower(), ".inp" if syntax == "mplus" else ".fa"
    if suffix in {*_OTHER_FORMATS, *_PACKAGE_WRITERS, *_EXTRAS, ".csv", ".tsv", ".inp"} - {own}:
        cause = f"The model is text in {syntax} syntax, which is not what {path} stands for."
        raise OptionError("bad-option", cause, f"End its name in {own}. fsel convert changes the syntax.")


def write_data(path: PathLike, columns: Columns, number_format: str = "") -> None:
    """`number_format` is for the arrays in a text file. Other formats hold the numbers themselves."""
    check_data_target(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        write_file(path, _workbook(columns, path))
    elif suffix == ".parquet" or suffix in _PACKAGE_WRITERS:
        write_file(path, _package_file(columns, path))
    else:
        write_file(path, delimited_text(columns, number_format, "\t" if suffix in (".tsv", ".tab") else ","))


def delimited_text(columns: Columns, number_format: str = "", separator: str = ",") -> str:
    cells = (_texts(column, number_format) for column in columns.values())
    return csv_text(columns, zip(*cells, strict=True), separator)


def _texts(column: Any, number_format: str) -> list[str]:
    if isinstance(column, list):
        return [_copied(cell) for cell in column]
    return ["" if math.isnan(value) else format(value, number_format) for value in column.tolist()]


def _copied(cell: object) -> str:
    if _is_missing(cell):
        return ""
    text = repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
    return text if isinstance(cell, float) or text.removeprefix("-").isdecimal() else inert(text)


def _is_missing(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _workbook(columns: Columns, path: PathLike) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    lists = [column if isinstance(column, list) else column.tolist() for column in columns.values()]
    if len(lists[0]) > _SHEET_ROWS or len(lists) > _SHEET_COLUMNS:
        cause = f"{len(lists[0]):,} rows of {len(lists):,} columns do not fit on a sheet of {path}."
        raise OptionError("unwritable-file", cause, "Write .csv or .parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Data")

    def stored(cell: object) -> object:
        if isinstance(cell, int) and abs(cell) >= 10**15:  # a sheet would round such an id
            cell = str(cell)
        if not isinstance(cell, str):
            return None if _is_missing(cell) else cell
        text = WriteOnlyCell(sheet, printable(cell))
        text.data_type, text.quotePrefix = "s", inert(cell) != cell  # never a formula
        return text

    for row in chain([list(columns)], zip(*lists, strict=True)):
        sheet.append(list(map(stored, row)))
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _package_file(columns: Columns, path: PathLike) -> bytes:
    import pandas as pd
    import pyreadstat

    suffix = Path(path).suffix.lower()
    frame = pd.DataFrame({name: _uniform(column) for name, column in columns.items()})
    if suffix == ".parquet":
        return frame.to_parquet(index=False)
    frame.columns = _package_names(list(columns))
    with tempfile.TemporaryDirectory() as folder:
        draft, options = Path(folder, f"data{suffix}"), {"compress": True} if suffix == ".zsav" else {}
        try:
            getattr(pyreadstat, _PACKAGE_WRITERS[suffix])(frame, draft, column_labels=list(columns), **options)
        except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError) as error:
            raise OptionError("unwritable-file", f"Cannot write {path}: {error}.", "Write .csv or .xlsx.") from None
        return draft.read_bytes()


def _uniform(column: Any) -> Any:
    """A typed file needs a column to be all numbers or all text."""
    if not isinstance(column, list):
        return column
    if all(cell is None or (isinstance(cell, int | float) and not abs(cell) >= 2**53) for cell in column):
        return np.array(column, dtype=float)
    return ["" if _is_missing(cell) else str(cell) for cell in column]


def _package_names(names: Sequence[str]) -> list[str]:
    """Names that SPSS and Stata accept. The full names become the variables' labels."""
    found: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        short = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:26]
        short = short if short[:1].isalpha() else f"v{short}"
        while short.lower() in found:
            short = f"{short[:26]}_{number}"
        found[short.lower()] = short
    return list(found.values())

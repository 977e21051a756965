"""Which writer a file's name calls for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fsel.diagnostics import OptionError
from fsel.diagnostics.extras import need
from fsel.diagnostics.ledger import PathLike
from fsel.render.document import Table
from fsel.render.tables.excel import excel
from fsel.render.tables.latex import latex
from fsel.render.tables.plain import comma_separated, markdown
from fsel.render.tables.word import word

Writer = Callable[[Sequence[Table]], str | bytes]

_WRITERS: dict[str, Writer] = {".docx": word, ".tex": latex, ".md": markdown, ".csv": comma_separated, ".xlsx": excel}
_PACKAGES = {".docx": "docx", ".xlsx": "openpyxl"}


def table_writer(path: PathLike) -> Writer:
    """Refuses an unknown format, or one whose package is not installed."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise OptionError(
            "bad-option", f"Cannot write tables to {path}.", "End its name in .docx, .tex, .md, .csv or .xlsx."
        )
    if suffix in _PACKAGES:
        need(_PACKAGES[suffix], "report", f"A {suffix} file")
    return _WRITERS[suffix]

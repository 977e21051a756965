"""The files that a call is asked to write, checked before its work begins."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fsel.diagnostics import OptionError
from fsel.diagnostics.extras import need
from fsel.diagnostics.ledger import PathLike, claim_output
from fsel.diagnostics.spelling import flag, spelled
from fsel.io.files import check_target
from fsel.render.document import Table


def claim(option: str, path: PathLike | None, check: Callable[[PathLike], object] = check_target) -> None:
    """`check` refuses a name that does not suit what is to be written. None is no file."""
    if path is not None:
        check(path)
        claim_output(path, spelled(flag(option)))


def check_table_target(path: PathLike) -> Callable[[Sequence[Table]], str | bytes]:
    """Gives the writer that the name calls for."""
    from fsel.render.tables.formats import table_writer

    return table_writer(check_target(path))


def check_report_target(path: PathLike) -> None:
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() not in (".html", ".htm"):
        raise OptionError("bad-option", f"Cannot write a report to {path}.", "End its name in .html.")
    check_target(path)
    need("matplotlib", "report", "A report")

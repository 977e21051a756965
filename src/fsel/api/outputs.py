"""The files that a call is asked to write, checked before its work begins."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from fsel.api.options import flag
from fsel.compiler.model import CompiledModel
from fsel.data.table import Table
from fsel.diagnostics import OptionError
from fsel.report.files import check_target
from fsel.report.plots import check_plot_target


def input_files(model: CompiledModel, table: Table, *others: object) -> list[object]:
    """What no output may overwrite."""
    return [table.name, *others, *{p.span.source.name for p in model.table.parameters if p.span}]


def check_outputs(files: Mapping[str, object], inputs: Iterable[object]) -> None:
    """`files` are by option, and None where none is wanted."""
    named: dict[Path, str] = {}
    for name, path in files.items():
        if path is None:
            continue
        if not isinstance(path, str | os.PathLike):
            raise OptionError("bad-option", f"{flag(name)} takes the name of a file, not {path!r}.")
        (check_plot_target if name == "plot" else check_target)(path, inputs)
        if (other := named.setdefault(Path(path).resolve(), name)) != name:
            cause = f"{flag(other)} and {flag(name)} both name {path}."
            raise OptionError("bad-option", cause, "Give each its own file.")

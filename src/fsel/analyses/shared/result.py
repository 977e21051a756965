"""What every result has in common."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from fsel.analyses.shared.origin import PublicCall, leaves, model_texts, python_call
from fsel.analyses.shared.outputs import check_report_target, check_table_target
from fsel.diagnostics import Diagnostic, FselWarning, OptionError
from fsel.diagnostics.ledger import PathLike, current_ledger, run_ledger
from fsel.io.files import write_file
from fsel.render.document import Column, Document, Passage, Style, Table, as_text, count, in_units, tabulate
from fsel.render.plots import check_plot_target, live_text, saved
from fsel.render.terminal import terminal_text

if TYPE_CHECKING:
    from fsel.render.plots import Figure

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def keeps_inputs(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make the call a run, which overwrites nothing that it reads or that the results given to it came from."""

    @wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        given = (value for value in leaves([args, kwargs]) if isinstance(value, Result))
        with run_ledger(path for result in given for path in result.inputs):
            return function(*args, **kwargs)

    return run


class Result(ABC):
    diagnostics: tuple[Diagnostic, ...] = ()
    origin: PublicCall | None = None
    """The call that returned it."""
    inputs: set[str]
    """The files that the run which made it has read."""

    def __new__(cls, *_: Any, **__: Any) -> Self:
        result = super().__new__(cls)
        result.inputs = current_ledger().inputs
        return result

    @property
    def warnings(self) -> list[str]:
        return [str(diagnostic) for diagnostic in self.diagnostics]

    @property
    def trustworthy(self) -> bool:
        """If not, the command exits with status 3."""
        return True

    @property
    def seed_used(self) -> int | None:
        return getattr(self, "seed", None)

    def piped(self) -> str | None:
        """Data that the command prints in place of the report, which then goes to stderr."""
        return None

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def document(self, full: bool = False) -> Document:
        """What the result says. A `full` one, for a page or for tables, adds what takes time to work out."""

    def __str__(self) -> str:
        return terminal_text(self.document())

    def __repr__(self) -> str:
        return str(self)

    @keeps_inputs
    def save_report(self, path: PathLike, command: str = "") -> None:
        """Write one self-contained .html page: the verdict, figures, tables, methods, and how to reproduce it.

        `command` is the shell command that made the result. Without one, the page shows the Python call.
        """
        from fsel.render.html.page import Provenance, html_page

        check_report_target(path)
        made = Provenance(
            command or python_call(self, self.origin, self.seed_used), self.seed_used, model_texts(self, self.origin)
        )
        write_file(path, html_page(self.document(full=True), self.warnings, made))

    @keeps_inputs
    def save_tables(self, path: PathLike) -> None:
        """Write APA-style tables as .docx, .tex, .md, .csv or .xlsx."""
        writer = check_table_target(path)
        if not (tables := self.document(full=True).tables):
            raise OptionError("no-tables", f"This result has no tables, so {path} was not written.")
        write_file(path, writer(tables))

    def _repr_html_(self) -> str | None:
        """For Jupyter."""
        from fsel.render.html.page import html_fragment

        return html_fragment(self.document(full=True), self.warnings)


class PlainResult(Result):
    """One that is a few lines of text. Its tables are the lists of rows in its JSON."""

    @abstractmethod
    def __str__(self) -> str: ...

    def document(self, full: bool = False) -> Document:
        styles: dict[type, Style] = {int: count, float: in_units}
        parts: list[Table | Passage] = [Passage("", str(self).split("\n"), code=True)]
        for name, rows in self.to_dict().items():
            if isinstance(rows, list) and rows and isinstance(rows[0], dict):
                columns = [Column(key, key, lambda value: styles.get(type(value), as_text)(value)) for key in rows[0]]
                parts.append(tabulate(name.title(), rows, columns))
        return Document(type(self).__name__, parts=parts)

    def _repr_html_(self) -> None:
        """Jupyter shows the text."""


class Notice(PlainResult):
    """What a command that only writes files has to say."""

    def __init__(self, text: str, facts: dict[str, Any], about: Result | None = None, failed: bool = False) -> None:
        self._text, self._facts, self._failed = text, facts, failed
        self.diagnostics = about.diagnostics if about else ()

    @property
    def trustworthy(self) -> bool:
        return not self._failed

    def to_dict(self) -> dict[str, Any]:
        return self._facts

    def __str__(self) -> str:
        return self._text


class Drawable(Result):
    """One model, or one fit."""

    @keeps_inputs
    def diagram(self, path: PathLike | None = None) -> "Figure":
        """The path diagram as a matplotlib figure, also written to a .svg, .png or .pdf."""
        from fsel.render.diagram.draw import path_diagram

        if path is not None:
            check_plot_target(path)
        figure = path_diagram(self.to_dict())
        with live_text():
            return saved(figure, path)


def warn(diagnostics: Iterable[Diagnostic], depth: int = 0) -> None:
    """Raise each as a `FselWarning`, attributed to the caller of the public function."""
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), FselWarning, stacklevel=4 + depth)


def one_thread(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The matrices are small, so BLAS threads cost more than they gain, and would make rounding depend on the cores."""

    @keeps_inputs
    @wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        with nullcontext() if os.environ.get("OPENBLAS_NUM_THREADS") == "1" else _blas().limit(limits=1):
            return function(*args, **kwargs)

    return limited


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")

"""What every result has in common."""

import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

import numpy as np

from fsel.analyses.shared.origin import PublicCall, leaves, record_call
from fsel.diagnostics import Diagnostic, FselWarning
from fsel.diagnostics.ledger import current_ledger, run_ledger

if TYPE_CHECKING:
    import pandas as pd

    from fsel.analyses.shared.publish import Publication
    from fsel.render.plots import Figure

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
_PLAIN = frozenset([str, int, bool, type(None)])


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

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def __str__(self) -> str:
        """What the command prints without it."""

    def __repr__(self) -> str:
        return str(self)

    @keeps_inputs
    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained .html page: the verdict, figures, tables, methods, and how to reproduce it."""
        self._publication().save_report(path)

    @keeps_inputs
    def save_tables(self, path: str | os.PathLike[str]) -> None:
        """Write APA-style tables as .docx, .tex, .md, .csv or .xlsx."""
        self._publication().save_tables(path)

    def _repr_html_(self) -> str | None:
        """For Jupyter, which shows the text of a result that has no paper."""
        from fsel.analyses.shared.publish import kind_of

        return self._publication().fragment() if kind_of(self) else None

    def _publication(self) -> "Publication":
        from fsel.analyses.shared.publish import Publication

        return Publication(self)


class Drawable(Result):
    """One model, or one fit."""

    @keeps_inputs
    def diagram(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """The path diagram as a matplotlib figure, also written to a .svg, .png or .pdf."""
        return self._publication().diagram(path)


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    """Raise each as a `FselWarning`, attributed to the caller of the public function."""
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), FselWarning, stacklevel=4)


def plain(value: Any) -> Any:
    """Records, arrays and NumPy scalars as JSON's own types, with None for an undefined number."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Columns of equal length as JSON rows."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*map(plain, columns.values()), strict=True)]


def frame(data: Any, **options: Any) -> "pd.DataFrame":
    """pandas is imported only here, when a caller first asks for a DataFrame."""
    import pandas as pd

    return pd.DataFrame(data, **options)


def one_thread(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The matrices are small, so BLAS threads cost more than they gain, and would make rounding depend on the cores.

    Every public function passes through here, so this is also where a result learns its `origin`.
    """

    @keeps_inputs
    @wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        with nullcontext() if os.environ.get("OPENBLAS_NUM_THREADS") == "1" else _blas().limit(limits=1):
            returned = function(*args, **kwargs)
        if isinstance(returned, Result):
            returned.origin = record_call(function.__qualname__, args, kwargs)
        return returned

    return limited


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")

"""What all plots share. matplotlib is imported on first use; pyplot, with its windows and global state, never."""

import io
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from fsel.diagnostics import OptionError
from fsel.diagnostics.extras import need
from fsel.diagnostics.ledger import PathLike
from fsel.io.files import check_target, write_file

Figure = Any
"""A `matplotlib.figure.Figure`."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
"""After Okabe and Ito: they stay distinct under colour blindness."""

_UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "fsel",
}


@contextmanager
def drawing(width: float = 7.0, height: float = 4.0) -> Iterator[Figure]:
    """A new figure, sized in inches. Draw inside the `with` block: there, a `$` in a name is only a dollar sign."""
    with _styled():
        yield _matplotlib("matplotlib.figure").Figure(figsize=(width, height), layout="constrained")


def check_plot_target(path: PathLike) -> None:
    """Refuse, before long work, a plot that could not be written."""
    check_target(path)
    plot_format(path)
    _matplotlib()


def plot_format(path: PathLike) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _UNDATED:
        raise OptionError("bad-option", f"Cannot write a plot to {path}.", "End its name in .png, .svg or .pdf.")
    return kind


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """`kind` is png, svg or pdf. The same figure always gives the same bytes."""
    buffer = io.BytesIO()
    with _styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)
        figure.savefig(buffer, format=kind, dpi=200, metadata=_UNDATED[kind])
    return buffer.getvalue()


def saved(figure: Figure, path: PathLike | None) -> Figure:
    """The figure, once it is written to `path`, if there is one, in the format that its suffix gives."""
    if path is not None:
        write_file(path, figure_bytes(figure, plot_format(path)))
    return figure


def _matplotlib(module: str = "matplotlib") -> Any:
    return need(module, "report", "A plot")


def _styled() -> Any:
    return _matplotlib().rc_context(_STYLE)


def live_text() -> AbstractContextManager[Any]:
    """Within this, SVG holds text, not outlines: it can be edited, and the viewer's fonts cover every script."""
    return _matplotlib().rc_context({"svg.fonttype": "none"})

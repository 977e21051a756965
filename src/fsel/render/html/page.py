"""The page has no script and asks for nothing from outside: its figures are images within it."""

import base64
import platform
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from fsel.diagnostics import FselError
from fsel.diagnostics.spelling import spelled
from fsel.io.inert import printable
from fsel.render.document import Document, Numeral, Plot, Symbol, text_of
from fsel.render.plots import figure_bytes, live_text

_PACKAGES = ("fsel", "numpy", "scipy", "numba", "pandas", "matplotlib")


class Provenance(NamedTuple):
    command: str = ""
    """A shell command or a Python call."""
    seed: int | None = None
    models: Sequence[tuple[str, str]] = ()
    """Each model's name and text."""


class _Picture(NamedTuple):
    title: str
    note: str
    source: str = ""
    width: int = 0


def html_page(paper: Document, warnings: Sequence[str], provenance: Provenance) -> str:
    versions = [f"{name} {version(name)}" for name in _PACKAGES] + [f"Python {platform.python_version()}"]
    pictures = list(_pictures(paper.plots))
    return _render("page", paper=paper, warnings=warnings, pictures=pictures, made=provenance, versions=versions)


def html_fragment(paper: Document, warnings: Sequence[str]) -> str:
    """The verdict, the first figure if it can be drawn, and the tables."""
    pictures = [picture for picture in _pictures(paper.plots[:1]) if picture.source]
    return _render("fragment", paper=paper, warnings=warnings, pictures=pictures)


def _pictures(plots: Sequence[Plot]) -> Iterator[_Picture]:
    """A figure that is refused, as a diagram past the size limit is, leaves its reason in its place."""
    for plot in plots:
        try:
            figure = plot.draw()
        except FselError as error:
            yield _Picture(plot.title, f"Not drawn. {error}")
            continue
        with live_text():
            encoded = base64.b64encode(figure_bytes(figure, "svg")).decode()
        yield _Picture(
            plot.title, plot.note, f"data:image/svg+xml;base64,{encoded}", round(104 * figure.get_figwidth())
        )


def _render(name: str, **values: Any) -> str:
    return _environment().get_template(f"{name}.html").render(values)


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("fsel.render.html")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = lambda cell: (
        cell.text.replace("-", "−") if isinstance(cell, Numeral) else text_of(cell)
    )
    environment.filters["spelled"] = spelled
    environment.filters["lines"] = lambda text: "\n".join(map(printable, text.strip("\n").split("\n")))
    environment.tests["symbol"] = lambda cell: isinstance(cell, Symbol)
    environment.tests["bold"] = lambda cell: isinstance(cell, Numeral) and cell.bold
    return environment

"""A result as a page, as tables and as a diagram."""

import os
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from fsel.analyses.shared.columns import estimate_columns, naming_columns
from fsel.analyses.shared.keywords import MODEL_KEYWORDS
from fsel.analyses.shared.origin import leaves
from fsel.analyses.shared.result import Result, plain, records
from fsel.diagnostics import OptionError, Source
from fsel.diagnostics.extras import need
from fsel.diagnostics.ledger import PathLike
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.search import Solution
from fsel.inference.errors import estimates, ml_covariance
from fsel.io.files import check_target, write_file
from fsel.render.diagram.draw import path_diagram
from fsel.render.document import Document
from fsel.render.html.page import Provenance, html_fragment, html_page
from fsel.render.kinds import paper_of
from fsel.render.plots import Figure, check_plot_target, live_text, saved
from fsel.render.tables.formats import table_writer

_KINDS = {
    "Model": "check",
    "Fit": "fit",
    "BayesFit": "bayes",
    "Invariance": "invariance",
    "Comparison": "compare",
    "Selection": "select",
    "Description": "describe",
    "Scores": "scores",
    "Efa": "efa",
    "Simulation": "simulate",
    "Exploration": "explore",
    "Refinement": "refine",
}
"""Each class of result, and its module in `report.paper`."""


def check_report_target(path: PathLike) -> None:
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() not in (".html", ".htm"):
        raise OptionError("bad-option", f"Cannot write a report to {path}.", "End its name in .html.")
    check_target(path)
    need("matplotlib", "report", "A report")


def check_table_target(path: PathLike) -> None:
    table_writer(check_target(path))


class Publication:
    def __init__(self, result: Result) -> None:
        self._result, self._json = result, result.to_dict()

    @cached_property
    def paper(self) -> Document:
        kind = kind_of(self._result)
        return paper_of(kind, self._json | _extras(self._result, kind), type(self._result).__name__)

    @property
    def seed(self) -> int | None:
        """A fit keeps its seed in the part that drew random numbers."""
        parts = (part for part in (self._json, *self._json.values()) if isinstance(part, dict))
        return next((part["seed"] for part in parts if part.get("seed") is not None), None)

    def fragment(self) -> str:
        return html_fragment(self.paper, self._result.warnings, str(self._result))

    def save_report(self, path: PathLike, command: str = "") -> None:
        """`command` is the shell command that made the result. Without one, the page shows the Python call."""
        check_report_target(path)
        models = [(name, source.text) for name, source in _sources(self._result).items()]
        made = Provenance(command or _python_call(self._result, self.seed), self.seed, models)
        write_file(path, html_page(self.paper, self._result.warnings, str(self._result), made))

    def save_tables(self, path: PathLike) -> None:
        check_table_target(path)
        if not self.paper.tables:
            raise OptionError("no-tables", f"This result has no tables, so {path} was not written.")
        write_file(path, table_writer(path)(self.paper.tables))

    def diagram(self, path: PathLike | None = None) -> Figure:
        if path is not None:
            check_plot_target(path)
        figure = path_diagram(self._json)
        with live_text():
            return saved(figure, path)


def kind_of(result: Result) -> str | None:
    return next((_KINDS[own.__name__] for own in type(result).__mro__ if own.__name__ in _KINDS), None)


def _extras(result: Any, kind: str | None) -> dict[str, Any]:
    """What a paper shows, and the JSON holds only on request or not at all."""
    if kind == "fit" and result.converged:
        names = {"residuals": "residuals", "reliability": "reliability", "htmt": "htmt", "general_by_group": "general"}
        found = {key: plain(getattr(result, name).to_dict("records")) for key, name in names.items()}
        return found | ({"general": found["general_by_group"][0]} if found["general_by_group"] else {})
    if kind == "bayes":
        return {"traces": {"draws": result.draws, "names": result.names}}
    if kind == "compare" and result.verdict.outcome == "preferred":
        return {"preferred": result.fits[result.verdict.models[0]].to_dict()}
    if kind == "refine" and result.trustworthy:
        return {"figure": result.plot, "parameters": _parameters(result.history.short_form)}
    return {}


def _parameters(solution: Solution) -> list[dict[str, Any]]:
    found = estimates(solution.model, solution.values, ml_covariance(solution, SINGLE_FIT))
    return records(naming_columns(solution.model.table) | estimate_columns(found))


def _models(result: Result) -> Iterator[Any]:
    """The compiled models that the result is, or that its call was given."""
    given = leaves([result, result.origin[1:3] if result.origin else ()])
    return (value for value in given if isinstance(value, Result) and kind_of(value) == "check")


def _source(model: Any) -> Source:
    spans = (parameter.span for parameter in model.compiled.table.parameters if parameter.span)
    return next((span.source for span in spans), None) or Source(model.text)


def _sources(result: Result) -> dict[str, Source]:
    return {model.name: _source(model) for model in _models(result)}


def _python_call(result: Result, seed: int | None) -> str:
    if result.origin is None:
        return _literal(result) if kind_of(result) == "check" else ""
    name, arguments, keywords = result.origin
    values = [_literal(value) for value in arguments]
    owner, _, function = name.rpartition(".")
    target = values.pop(0) if owner else "fsel"
    keywords = {**keywords, **({} if seed is None else {"seed": seed})}
    return f"{target}.{function}({', '.join([*values, *(f'{key}={_literal(v)}' for key, v in keywords.items())])})"


def _literal(value: Any) -> str:
    """Python text for an argument."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Result) and kind_of(value) == "check":
        source, options = _source(value), value.compiled.options  # type: ignore[attr-defined]
        own = {field.name: getattr(options, field.name) for field in fields(options) if field.name in MODEL_KEYWORDS}
        text = source.name if source.name.endswith((".fa", ".inp")) else source.text
        return f"fsel.compile({', '.join([repr(text), *(f'{key}={_literal(v)}' for key, v in own.items() if v)])})"
    return repr(os.fspath(value) if isinstance(value, os.PathLike) else plain(value))

"""From an analysis and its record of options to a Python function, and to a command."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fsel.analyses.shared.origin import record_call
from fsel.analyses.shared.result import Result, one_thread, warn
from fsel.analyses.shared.written import MODEL_SUFFIXES
from fsel.options.declaration import Options

Returned = TypeVar("Returned")


class Command(NamedTuple):
    """What the command line needs to build a command. An analysis declares one as COMMAND in its run.py."""

    usage: str
    """Its arguments, as in 'MODEL [DATA]'. With '...', or an optional one first, they come as one list."""
    options: type[Options]
    run: Callable[..., Result]
    """Takes the arguments, and the options as keywords."""
    details: str = ""
    """For its help, after the summary."""
    publishes: bool = True
    """Whether it takes --report and --table."""


def public(record: type[Options], warns: bool = True) -> Callable[[Callable[..., Returned]], Callable[..., Returned]]:
    """Offer the fields of a record as named keywords, in place of the function's parameter `options`.

    A result learns its `origin` here, and its warnings are raised if the function `warns`.
    """

    def decorate(function: Callable[..., Returned]) -> Callable[..., Returned]:
        signature = inspect.signature(function)
        named = {name: parameter for name, parameter in signature.parameters.items() if name != "options"}
        offered = {name: field for name, field in record.declared.items() if field.offered in ("both", "python")}

        @one_thread
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Returned:
            given = {name: value for name, value in keywords.items() if name not in named and value is not None}
            record.refuse_unknown(given, function.__name__)
            returned = function(
                *arguments, **{name: keywords[name] for name in named.keys() & keywords}, options=record(**given)
            )
            if isinstance(returned, Result) and warns:
                returned.origin = record_call(function.__qualname__, arguments, keywords)
                warn(returned.diagnostics, depth=1)
            return returned

        keywords = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.annotation)
            for name, field in offered.items()
            if name not in named
        )
        call.__signature__ = signature.replace(parameters=[*named.values(), *keywords])  # type: ignore[attr-defined]
        described = (f"{name}\n    {field.description}" for name, field in offered.items())
        call.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Keywords", "--------", *described])
        return call

    return decorate


def models_and_data(files: Sequence[str]) -> tuple[list[Path], str | None]:
    """The last of several files is the data, unless it is named like a model."""
    if len(files) == 1 or files[-1].lower().endswith(MODEL_SUFFIXES):
        return [Path(file) for file in files], None
    return [Path(file) for file in files[:-1]], files[-1]

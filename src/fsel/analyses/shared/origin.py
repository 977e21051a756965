"""The call that made a result: enough to repeat it."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fsel.analyses.shared.export import plain
from fsel.analyses.shared.written import MODEL_SUFFIXES, WrittenModel


class PublicCall(NamedTuple):
    name: str
    """The function's qualified name."""
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any]


class Placeholder(str):
    """Stands for data in memory, which a result must not keep alive."""

    def __repr__(self) -> str:
        return str(self)


def record_call(name: str, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> PublicCall:
    given = {key: _kept(value, key) for key, value in keywords.items() if value is not None and key != "progress"}
    kept = tuple(_kept(value, "data") for value in arguments)
    return PublicCall(name, kept, given)


def leaves(value: Any) -> Iterator[Any]:
    """What nested lists and mappings hold."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def _kept(value: Any, name: str) -> Any:
    if hasattr(value, "shape") and value.shape != ():
        return Placeholder(name)
    many = isinstance(value, list | tuple) and any(hasattr(item, "iloc") for item in value[:1])
    return Placeholder(name) if many or isinstance(value, Iterator) or hasattr(value, "cells") else value


def model_texts(result: object, call: PublicCall | None) -> list[tuple[str, str]]:
    """The name and text of each compiled model that the result is, or that its call was given."""
    given = leaves([result, call[1:] if call else ()])
    return list({model.name: model.source.text for model in given if isinstance(model, WrittenModel)}.items())


def python_call(result: object, call: PublicCall | None, seed: int | None) -> str:
    if call is None:
        return _literal(result) if isinstance(result, WrittenModel) else ""
    values = [_literal(value) for value in call.arguments]
    owner, _, function = call.name.rpartition(".")
    target = values.pop(0) if owner else "fsel"
    keywords = {**call.keywords, **({} if seed is None else {"seed": seed})}
    return f"{target}.{function}({', '.join([*values, *(f'{key}={_literal(v)}' for key, v in keywords.items())])})"


def _literal(value: Any) -> str:
    """Python text for an argument."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, WrittenModel):
        source, options = value.source, value.compiled.options
        chosen = (
            f"{name}={_literal(given)}"
            for name, given in options.given.items()
            if given and options.declared[name].offered == "both"
        )
        text = source.name if source.name.endswith(MODEL_SUFFIXES) else source.text
        return f"fsel.compile({', '.join([repr(text), *chosen])})"
    return repr(os.fspath(value) if isinstance(value, os.PathLike) else plain(value))

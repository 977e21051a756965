"""The call that made a result: enough to repeat it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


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

"""Checked access to a study file's tables, so that every mistake is reported by its key."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fsel.diagnostics import FselError, OptionError, did_you_mean

_WORDS = {int: "a whole number", float: "a number", str: "text", bool: "true or false", list: "a list", dict: "a table"}


class Section:
    def __init__(self, content: Mapping[str, Any], source: str, path: str = "") -> None:
        self.content, self._source, self._path = content, source, path

    def __contains__(self, key: str) -> bool:
        return key in self.content

    def error(self, key: str, cause: str, remedy: str = "") -> OptionError:
        return OptionError("bad-study", f"{self._where(key)}: {cause}", remedy)

    def only(self, known: Collection[str]) -> None:
        for key in self.content:
            if key not in known:
                raise self.error(key, "there is no such key.", did_you_mean(key, known, f"Use {', '.join(known)}."))

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        return self._checked(key, self.content[key], kind) if key in self else default

    def count(self, key: str, low: int, high: int, default: Any = None) -> Any:
        value = self.get(key, int, default)
        if key in self and not low <= value <= high:
            raise self.error(key, f"it must be from {low:,} to {high:,}, not {value:,}.")
        return value

    def several(self, key: str, kind: type) -> list[Any]:
        """A list without repeats. One value stands for a list of one."""
        given = self.content.get(key, [])
        values = [self._checked(key, value, kind) for value in (given if isinstance(given, list) else [given])]
        if key in self and not 0 < len(set(map(repr, values))) == len(values):
            raise self.error(key, "the list is empty, or repeats a value.")
        return values

    def choice(self, key: str, value: str, choices: Collection[str]) -> str:
        if value not in choices:
            remedy = did_you_mean(value, choices, f"Choose from {', '.join(choices)}.")
            raise self.error(key, f"{value!r} is not known here.", remedy)
        return value

    def section(self, key: str) -> "Section":
        return Section(self.get(key, dict, {}), self._source, self._joined(key))

    def sections(self, key: str) -> list["Section"]:
        """The tables of [[key]], numbered from 1."""
        tables = enumerate(self.several(key, dict), 1)
        return [Section(table, self._source, f"{self._joined(key)}[{number}]") for number, table in tables]

    @contextmanager
    def blaming(self, key: str = "", when: str = "") -> Iterator[None]:
        """Put the key in front of any refusal from within."""
        try:
            yield
        except FselError as error:
            code, cause, remedy, span = error.diagnostic
            if code == "bad-study":
                raise
            raise type(error)(code, f"{self._where(key)}{when}: {cause}", remedy, span) from None

    def _checked(self, key: str, value: Any, kind: type) -> Any:
        if kind is float and type(value) in (int, float) and abs(value) < 1e100 and not math.isnan(value):
            return value
        if type(value) is not kind or kind is float:
            raise self.error(key, f"it must be {_WORDS[kind]}, not {repr(value)[:60]}.")
        return value

    def _joined(self, key: str) -> str:
        return ".".join(filter(None, (self._path, key)))

    def _where(self, key: str) -> str:
        return f"{self._source}, key {self._joined(key)}"

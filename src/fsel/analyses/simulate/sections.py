"""Checked access to a study file's tables, so that every mistake is reported by its key."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fsel.diagnostics import FselError, OptionError, did_you_mean
from fsel.options.values import Bounds, Unsuitable, checked_value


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

    def get(self, key: str, kind: type, default: Any = None, bounds: Bounds | None = None) -> Any:
        return self._checked(key, self.content[key], kind, bounds) if key in self else default

    def several(self, key: str, kind: type) -> list[Any]:
        """A list without repeats. One value stands for a list of one."""
        given = self.content.get(key, [])
        values = [self._checked(key, value, kind) for value in (given if isinstance(given, list) else [given])]
        if key in self and not 0 < len(set(map(repr, values))) == len(values):
            raise self.error(key, "the list is empty, or repeats a value.")
        return values

    def choice(self, key: str, value: str, choices: Collection[str]) -> str:
        return self._checked(key, value, str, None, choices)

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

    def _checked(
        self, key: str, value: Any, kind: type, bounds: Bounds | None = None, choices: Collection[str] = ()
    ) -> Any:
        try:
            return checked_value(value, kind, bounds, choices)
        except Unsuitable as error:
            raise self.error(key, f"it {error.fault}.", error.remedy) from None

    def _joined(self, key: str) -> str:
        return ".".join(filter(None, (self._path, key)))

    def _where(self, key: str) -> str:
        return f"{self._source}, key {self._joined(key)}"

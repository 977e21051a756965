"""What a message is made of, and how it reads as plain text."""

from collections.abc import Callable
from typing import NamedTuple, Self

from fsel.diagnostics.spelling import spelled

Progress = Callable[[str, int, int], None]
"""How long work reports: (what is being done, steps done, steps in all)."""

_EXCERPT_WIDTH = 72


class Source(NamedTuple):
    """A text that the user wrote, and the name under which messages cite it."""

    text: str
    name: str = "<model>"


class Span(NamedTuple):
    """A stretch of one line of a source. Lines and columns count from 1."""

    source: Source
    line: int
    column: int
    length: int = 1

    def __repr__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line, cut to fit a terminal, with carets under the span."""
        text = self.source.text.split("\n")[self.line - 1]
        first = max(0, min(self.column - 1 - _EXCERPT_WIDTH // 2, len(text) + 1 - _EXCERPT_WIDTH))
        shown = "".join(char if char.isprintable() else " " for char in text[first : first + _EXCERPT_WIDTH])
        indent = self.column - 1 - first
        carets = "^" * max(1, min(self.length, len(shown) - indent))
        return f"  {self.line} | {shown.rstrip()}\n  {' ' * len(str(self.line))} | {' ' * indent}{carets}"


class _Parts(NamedTuple):
    code: str
    cause: str
    remedy: str
    span: Span | None


class Diagnostic(_Parts):
    """One thing that is wrong or doubtful. `code` is stable; the wording is not."""

    def __new__(cls, code: str, cause: str, remedy: str = "", span: Span | None = None) -> Self:
        return super().__new__(cls, code, spelled(cause), spelled(remedy), span)

    def __str__(self) -> str:
        if self.span is None:
            return f"{self.cause} {self.remedy}".rstrip()
        return f"{self.span!r}: {self.cause}\n{self.span.excerpt()}\n{self.remedy}".rstrip()

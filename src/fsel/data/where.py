"""`--where`: comparisons of columns with values, joined by `and` and `or`. The text is parsed, never evaluated."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.data.missing_codes import MissingCodes
from fsel.diagnostics import DataError, OptionError, Source, Span, did_you_mean, limits, listing
from fsel.io.cells import label_of
from fsel.io.table import DataTable

MOST_CHARACTERS = 100_000

_TOKEN = re.compile(
    r"""(?P<quoted>`[^`]*`|'[^']*'|"[^"]*")|(?P<sign>[<>=!]=|[<>=(),]|&&?|\|\|?)|(?P<word>[^\s`'"<>=!(),&|]+)|(?P<stray>\S)"""
)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SPELLINGS = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "%in%": "in"}
_EXAMPLE = "Write comparisons such as: age >= 18 and site in (A, 'New York') and sex != NA."


class _Token(NamedTuple):
    kind: str
    text: str
    span: Span

    @property
    def keyword(self) -> str:
        return "" if self.kind == "quoted" else _SPELLINGS.get(self.text, self.text.lower())

    @property
    def absent(self) -> bool:
        return self.kind == "word" and self.text == "NA"


class _Comparison(NamedTuple):
    column: _Token
    op: str
    """One of the orders, `in` or `not in`."""
    values: tuple[_Token, ...]


class _Joined(NamedTuple):
    every: bool
    parts: tuple["_Joined | _Comparison", ...]


def meets(table: DataTable, condition: str, codes: MissingCodes) -> Mask:
    """Which rows meet the condition. A missing value fails every comparison but `== NA`."""
    if len(condition) > MOST_CHARACTERS:
        raise OptionError("bad-where", f"--where is longer than {MOST_CHARACTERS:,} characters, which is the limit.")
    return _holds(table, _Parser(condition).whole(), codes)


class _Parser:
    def __init__(self, text: str) -> None:
        source = Source(text.replace("\n", " "), "--where")
        self._tokens = [_Token("end", "", Span(source, 1, len(text) + 1))]
        for match in reversed(list(_TOKEN.finditer(source.text))):
            kind, span = str(match.lastgroup), Span(source, 1, match.start() + 1, len(match[0]))
            self._tokens.append(_Token(kind, match[0][1:-1] if kind == "quoted" else match[0], span))

    def whole(self) -> _Joined:
        condition = self._either(0)
        if self._tokens[-1].kind != "end":
            raise self._expected("`and` or `or`")
        return condition

    def _either(self, depth: int) -> _Joined:
        return self._joined("or", lambda: self._joined("and", lambda: self._part(depth)))

    def _joined(self, word: str, part: Callable[[], _Joined | _Comparison]) -> _Joined:
        parts = [part()]
        while self._takes(word):
            parts.append(part())
        return _Joined(word == "and", tuple(parts))

    def _part(self, depth: int) -> _Joined | _Comparison:
        if depth == limits.NESTING or not self._takes("("):
            return self._comparison()
        inner = self._either(depth + 1)
        self._require(")")
        return inner

    def _comparison(self) -> _Comparison:
        column = self._word("A column's name")
        if op := self._takes(*_ORDERS, "==", "!="):
            return _Comparison(column, {"==": "in", "!=": "not in"}.get(op, op), (self._word("A value"),))
        negated = self._takes("not")
        if not self._takes("in"):
            raise self._expected("One of ==, !=, <, <=, >, >=, in and not in")
        self._takes("c")
        self._require("(")
        values = [self._word("A value")]
        while self._takes(","):
            values.append(self._word("A value"))
        self._require(")")
        return _Comparison(column, "not in" if negated else "in", tuple(values))

    def _takes(self, *keywords: str) -> str:
        return self._tokens.pop().keyword if self._tokens[-1].keyword in keywords else ""

    def _require(self, sign: str) -> None:
        if not self._takes(sign):
            raise self._expected(f"`{sign}`")

    def _word(self, what: str) -> _Token:
        if self._tokens[-1].kind not in ("word", "quoted"):
            raise self._expected(what)
        return self._tokens.pop()

    def _expected(self, what: str) -> OptionError:
        return OptionError("bad-where", f"{what} was expected here.", _EXAMPLE, self._tokens[-1].span)


def _holds(table: DataTable, node: _Joined | _Comparison, codes: MissingCodes) -> Mask:
    if isinstance(node, _Joined):
        join = np.logical_and if node.every else np.logical_or
        return np.asarray(join.reduce([_holds(table, part, codes) for part in node.parts]))
    name = node.column.text
    table.find(name, node.column.span)
    if node.op in _ORDERS:
        if not _NUMBER.fullmatch((bound := node.values[0]).text):
            raise OptionError("bad-where", f"{node.op} compares with a number.", "For text, use == or in.", bound.span)
        return np.asarray(_ORDERS[node.op](codes.numbers(table, [name])[:, 0], float(bound.text)))
    values = [value for value in node.values if not value.absent]
    numbers = _numbers(table, name, codes) if all(_NUMBER.fullmatch(value.text) for value in values) else None
    if numbers is None:
        equal, missing = _among_labels(
            name, codes.labels(table, name, any(value.text.lower() == "na" for value in values)), values
        )
    else:
        equal, missing = np.isin(numbers, [float(value.text) for value in values]), np.isnan(numbers)
    return ~equal & ~missing if node.op == "not in" else equal | (missing & (len(values) < len(node.values)))


def _numbers(table: DataTable, name: str, codes: MissingCodes) -> Array | None:
    """None for a column of text."""
    try:
        return codes.numbers(table, [name])[:, 0]
    except DataError as error:
        if error.diagnostic.code != "not-a-number":
            raise
        return None


def _among_labels(name: str, labels: Sequence[str | None], values: Sequence[_Token]) -> tuple[Mask, Mask]:
    """A value that never occurs is refused: mistyped after `!=`, it would quietly keep every row."""
    known = dict.fromkeys(label for label in labels if label is not None)
    for value in values:
        if label_of(value.text, keep_na=True) not in known:
            remedy = did_you_mean(value.text, known, f"Its values are {listing(known, 12)}.")
            raise DataError("bad-where", f"The column {name} has no value {value.text!r}.", remedy, value.span)
    wanted = {label_of(value.text, keep_na=True) for value in values}
    return np.array([label in wanted for label in labels], bool), np.array([label is None for label in labels], bool)

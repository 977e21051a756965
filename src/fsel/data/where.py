"""`--where`: comparisons of columns with values, joined by `and` and `or`. The text is parsed, never evaluated."""

import operator
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from lark import Lark, UnexpectedInput

from fsel.algebra.linalg import Array, Mask
from fsel.data.missing_codes import MissingCodes
from fsel.diagnostics import DataError, OptionError, Source, Span, did_you_mean, limits, listing
from fsel.diagnostics.spelling import ON_COMMAND_LINE
from fsel.io.cells import label_of
from fsel.io.table import DataTable
from fsel.syntax.source import grammar_text

MOST_CHARACTERS = 100_000

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXAMPLE = "Write comparisons such as: age >= 18 and site in (A, 'New York') and sex != NA."


_EXPECTED = {
    "ORDER": "One of ==, !=, <, <=, >, >=, in and not in",
    "_OR": "`and` or `or`",
    "RPAR": "`)`",
    "_IN": "`in`",
}


class _Value(NamedTuple):
    text: str
    span: Span
    absent: bool
    """Whether it is a bare NA."""


def meets(table: DataTable, condition: str, codes: MissingCodes) -> Mask:
    """Which rows meet the condition. A missing value fails every comparison but `== NA`."""
    if len(condition) > MOST_CHARACTERS:
        raise OptionError("bad-where", f"--where is longer than {MOST_CHARACTERS:,} characters, which is the limit.")
    source = Source(condition.replace("\n", " "), "--where" if ON_COMMAND_LINE.get() else "where")
    try:
        tree = _parser().parse(source.text)
    except UnexpectedInput as error:
        raise _unexpected(error, source) from None
    return _holds(table, tree, source, codes, 0)


@cache
def _parser() -> Lark:
    return Lark(grammar_text("where"), parser="lalr")


def _unexpected(error: Any, source: Source) -> OptionError:
    accepted = error.interactive_parser.accepts() if error.interactive_parser else error.allowed
    ended = getattr(getattr(error, "token", None), "type", "") == "$END"
    if "WORD" in accepted:
        what = "A column's name" if "LPAR" in accepted else "A value"
    else:
        what = next((_EXPECTED[name] for name in ("ORDER", "RPAR", "_OR", "_IN") if name in accepted), "`(`")
    span = Span(source, 1, len(source.text) + 1 if ended else error.column)
    return OptionError("bad-where", f"{what} was expected here.", _EXAMPLE, span)


def _holds(table: DataTable, node: Any, source: Source, codes: MissingCodes, depth: int) -> Mask:
    if depth > 2 * limits.NESTING:
        raise OptionError("bad-where", f"--where is nested more than {limits.NESTING} deep, which is the limit.")
    if node.data in ("either", "both"):
        join = np.logical_and if node.data == "both" else np.logical_or
        return np.asarray(join.reduce([_holds(table, part, source, codes, depth + 1) for part in node.children]))
    column, *values = (
        _Value(
            token[1:-1] if token.type == "QUOTED" else str(token),
            Span(source, 1, token.column, len(token)),
            token == "NA",
        )
        for token in node.children
        if token.type in ("WORD", "QUOTED")
    )
    name, sign = column.text, node.children[1]
    table.find(name, column.span)
    if node.data == "ordering":
        if not _NUMBER.fullmatch(values[0].text):
            raise OptionError("bad-where", f"{sign} compares with a number.", "For text, use == or in.", values[0].span)
        return np.asarray(_ORDERS[sign](codes.numbers(table, [name])[:, 0], float(values[0].text)))
    present = [value for value in values if not value.absent]
    numbers = _numbers(table, name, codes) if all(_NUMBER.fullmatch(value.text) for value in present) else None
    if numbers is None:
        labels = codes.labels(table, name, any(value.text.lower() == "na" for value in present))
        equal, missing = _among_labels(name, labels, present)
    else:
        equal, missing = np.isin(numbers, [float(value.text) for value in present]), np.isnan(numbers)
    return ~equal & ~missing if sign.type in ("UNEQUAL", "NOT") else equal | (missing & (len(present) < len(values)))


def _numbers(table: DataTable, name: str, codes: MissingCodes) -> Array | None:
    """None for a column of text."""
    try:
        return codes.numbers(table, [name])[:, 0]
    except DataError as error:
        if error.diagnostic.code != "not-a-number":
            raise
        return None


def _among_labels(name: str, labels: Sequence[str | None], values: Sequence[_Value]) -> tuple[Mask, Mask]:
    """A value that never occurs is refused: mistyped after `!=`, it would quietly keep every row."""
    known = dict.fromkeys(label for label in labels if label is not None)
    for value in values:
        if label_of(value.text, keep_na=True) not in known:
            remedy = did_you_mean(value.text, known, f"Its values are {listing(known, 12)}.")
            raise DataError("bad-where", f"The column {name} has no value {value.text!r}.", remedy, value.span)
    wanted = {label_of(value.text, keep_na=True) for value in values}
    return np.array([label in wanted for label in labels], bool), np.array([label is None for label in labels], bool)

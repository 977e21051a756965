"""Parse lavaan's syntax by `grammar/lavaan.lark`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from fsel.diagnostics import ModelError, Source, Span, did_you_mean, limits
from fsel.syntax import lines
from fsel.syntax.literals import number
from fsel.syntax.source import grammar_text
from fsel.syntax.terms import read_terms
from fsel.syntax.tree import (
    FUNCTIONS,
    Call,
    Chain,
    Constraint,
    Definition,
    Directive,
    Expression,
    Formula,
    Name,
    Number,
    Statement,
    Text,
    children,
)

_OPERATORS = {"MEASURED_BY": "=~", "REGRESSED_ON": "~", "COVARIES": "~~", "THRESHOLD": "|", "SCALE": "~*~"}


def parse(source: Source) -> tuple[Statement, ...]:
    """The statements of a model text. Raises a located `ModelError` at the first fault."""
    feed = _parser().parse_interactive("").feed_token
    for statement in lines.statements(_tokens(source), source):
        if len(statement) > limits.NESTING:
            _refuse_towers(statement, source)
        for position, token in enumerate([*statement, Token("_END", "")]):
            token.value = lines.span_of(token, source)  # the builder has no other way to know the source
            try:
                feed(token)
            except UnexpectedToken:
                raise lines.unexpected_token(statement, position, source) from None
    statements: tuple[Statement, ...] = feed(Token("$END", ""))
    return statements


@cache
def _parser() -> Lark:
    return Lark(grammar_text("lavaan"), parser="lalr", lexer="basic", transformer=_Builder())


def _tokens(source: Source) -> Iterator[Token]:
    try:
        yield from _parser().lex(source.text)
    except UnexpectedCharacters as error:
        raise lines.unexpected_character(source, error.line, error.column) from None


def _refuse_towers(tokens: list[Token], source: Source) -> None:
    """Signs and powers nest without parentheses; count them along each path, as the parser will."""
    depths = [0]
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        if token.type == "_OPEN":
            depths.append(depths[-1] + 1)
        elif token.type == "_CLOSE":
            depths = depths[:-1] or depths
        elif token.type == "POWER" or (token.type == "MINUS" and before.type in ("MINUS", "POWER")):
            depths[-1] += 1
        elif token.type not in ("NAME", "QUOTED_NAME", "NUMBER", "STRING"):
            depths[-1] = depths[-2] + 1 if len(depths) > 1 else 0
        if depths[-1] > limits.NESTING:
            cause = f"This expression is nested more than {limits.NESTING} deep."
            raise ModelError("nested-too-deep", cause, "Name its parts with :=.", lines.span_of(token, source))


class _Builder(Transformer[Token, Any]):
    """Turns each rule into a node as the parser reduces it. A token's `value` is its span."""

    def start(self, items: list[Any]) -> tuple[Statement, ...]:
        return tuple(part for item in items for part in (item if isinstance(item, list) else [item]))

    def formula(self, items: list[Any]) -> Formula:
        left, op, right = items
        operator = _OPERATORS[op.type]
        return Formula(read_terms(left, None), operator, read_terms(right, operator), span=op.value)

    def definition(self, items: list[Any]) -> Definition:
        left, _, right = items
        if not isinstance(left, Name):
            raise ModelError("bad-definition", "Left of := stands one new name.", "Write total := a + b.", left.span)
        return Definition(left.name, _arithmetic(right), span=left.span)

    def constraint(self, items: list[Any]) -> Constraint:
        left, op, right = items
        return Constraint(_arithmetic(left), "==" if op == "==" else op[0], _arithmetic(right), span=op.value)

    def directive(self, items: list[Token]) -> list[Directive]:
        span: Span = items[0].value
        text = items[0].partition(":")[2].partition("#")[0]
        settings = (item.partition("=") for item in text.split(",") if item.strip())
        return [
            Directive(name.strip().lstrip("-").replace("-", "_").replace(".", "_"), tuple(words.split()), span=span)
            for name, _, words in settings
        ]

    def sum(self, items: list[Any]) -> Chain:
        operators = tuple("..." if token.type == "RANGE" else str(token) for token in items[1::2])
        return Chain(tuple(items[::2]), operators, span=items[0].span)

    product = power = sum

    def negation(self, items: list[Any]) -> Expression:
        sign, operand = items
        if isinstance(operand, Number):
            return Number(-operand.value, span=sign.value)
        return Call("-", (operand,), span=sign.value)

    def name(self, items: list[Token]) -> Name:
        return Name(str(items[0]), span=items[0].value)

    def quoted_name(self, items: list[Token]) -> Name:
        return Name(items[0][1:-1], quoted=True, span=items[0].value)

    def number(self, items: list[Token]) -> Number:
        return Number(number(items[0], items[0].value), span=items[0].value)

    def string(self, items: list[Token]) -> Text:
        return Text(items[0][1:-1], span=items[0].value)

    def call(self, items: list[Any]) -> Call:
        return Call(str(items[0]), items[1], span=items[0].value)

    def arguments(self, items: list[Expression]) -> tuple[Expression, ...]:
        return tuple(items)


def _arithmetic(node: Expression) -> Expression:
    """The expression itself, once it is known to hold nothing that belongs in formulas only."""
    if isinstance(node, Text) or (isinstance(node, Chain) and {"?", "..."} & set(node.operators)):
        remedy = "Definitions and constraints hold labels, numbers, functions and + - * / ^."
        raise ModelError("not-arithmetic", "This is not arithmetic.", remedy, node.span)
    if isinstance(node, Call) and node.function != "-":
        if node.function not in FUNCTIONS:
            remedy = did_you_mean(node.function, FUNCTIONS, f"The functions are {', '.join(FUNCTIONS)}.")
            raise ModelError("unknown-function", f"There is no function {node.function}().", remedy, node.span)
        if len(node.arguments) != 1:
            cause = f"{node.function}() takes one argument."
            raise ModelError("bad-arguments", cause, f"Write {node.function}(a).", node.span)
    for child in children(node):
        _arithmetic(child)
    return node

"""MODEL CONSTRAINT and MODEL INDIRECT, as definitions and constraints."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

from lark import Token, Transformer
from lark.exceptions import VisitError

from fsel.diagnostics import ModelError, Source, Span, did_you_mean, limits, listing
from fsel.syntax.lines import span_of
from fsel.syntax.literals import number
from fsel.syntax.mplus.commands import Command, unsupported
from fsel.syntax.mplus.defaults import MplusParameter, path_label
from fsel.syntax.mplus.mentions import Key, Reader
from fsel.syntax.mplus.names import counted_off
from fsel.syntax.tree import Call, Chain, Constraint, Definition, Expression, Name, Number

FUNCTIONS = {name: name for name in ("exp", "log", "log10", "sqrt", "abs", "sin", "cos", "tan")} | {"phi": "pnorm"}
"""Mplus's functions, and their names in lavaan's syntax."""

_PLOTTING = re.compile(r"\b(plot|loop)\s*\(", re.IGNORECASE)


def constraints(commands: Sequence[Command], reader: Reader) -> list[Definition | Constraint]:
    """The first equation with a NEW name alone on its left defines that name. The others constrain."""
    undefined: dict[str, Span] = {}
    comparisons = []
    for command in commands:
        if plotting := _PLOTTING.search(command.body):
            raise unsupported(plotting[1].upper(), command.span, "Remove it, with the equations that it plots.")
        builder = _Arithmetic(command.span.source, reader.label)
        for statement in command.parse("constraints"):
            if statement.data == "new":
                undefined |= builder.declared(statement)
            else:
                comparisons.append(builder.built(statement))
    statements: list[Definition | Constraint] = []
    for comparison in comparisons:
        left = comparison.left
        defines = comparison.op == "==" and isinstance(left, Name) and undefined.pop(left.name, None)
        statements.append(Definition(left.name, comparison.right, span=left.span) if defines else comparison)
    for name, span in undefined.items():
        remedy = f"Define it from labelled parameters, as in {name} = a*b;"
        raise unsupported(f"A NEW parameter without an equation of its own ({name})", span, remedy)
    return statements


class _Arithmetic(Transformer[Token, Any]):
    def __init__(self, source: Source, label: Callable[[str], str]) -> None:
        super().__init__()
        self._source, self._label = source, label

    def declared(self, statement: Any) -> dict[str, Span]:
        names: dict[str, Any] = {}
        for item in statement.children:
            first, *last = (token for token in item.children if token.type != "MARK")
            span = span_of(first, self._source)
            names |= {self._label(str(name)): span for name in (counted_off(first, last[0], span) if last else [first])}
        return names

    def built(self, statement: Any) -> Any:
        try:
            return self.transform(statement)
        except VisitError as error:
            raise error.orig_exc from None

    def comparison(self, items: list[Any]) -> Constraint:
        left, op, right = items
        return Constraint(left, "==" if op == "=" else str(op), right, span=span_of(op, self._source))

    def sum(self, items: list[Any]) -> Chain:
        return Chain(tuple(items[::2]), tuple(op.replace("**", "^") for op in items[1::2]), span=items[0].span)

    product = power = sum

    def negation(self, items: list[Any]) -> Expression:
        span = span_of(items[0], self._source)
        return Number(-items[1].value, span=span) if isinstance(items[1], Number) else Call("-", (items[1],), span=span)

    def name(self, items: list[Token]) -> Name:
        return Name(self._label(str(items[0])), span=span_of(items[0], self._source))

    def number(self, items: list[Token]) -> Number:
        span = span_of(items[0], self._source)
        return Number(number(items[0], span), span=span)

    def call(self, items: list[Any]) -> Call:
        function, span = items[0].lower(), span_of(items[0], self._source)
        if function not in FUNCTIONS:
            remedy = did_you_mean(function, FUNCTIONS, f"The functions are {', '.join(FUNCTIONS).upper()}.")
            raise unsupported(f"The function {function.upper()}", span, remedy)
        return Call(FUNCTIONS[function], (items[1],), span=span)


def effects(
    commands: Sequence[Command], reader: Reader, cells: Mapping[Key, list[MplusParameter]], groups: Sequence[str]
) -> list[Definition]:
    """A definition for each effect in each group. The paths that they pass along get labels in `cells`."""
    steps = {(key[0], key[2]) if key[1] == "=~" else (key[2], key[0]): key for key in cells if key[1] in ("=~", "~")}
    definitions: dict[str, Definition] = {}
    for command in commands:
        for statement in command.parse("indirect"):
            tokens: Any = statement.children
            span = span_of(tokens[1], command.span.source)
            outcome, *via, cause = (reader.variable(str(token), span) for token in (tokens[0], *tokens[2:]))
            for name, routes in _requested(cause, via, outcome, tokens[1].type, steps, span).items():
                for group, title in enumerate(groups or [""]):
                    paths = [[_path(steps[step], cells, group, title) for step in pairwise(route)] for route in routes]
                    full = f"{name}.{title}" if title else name
                    definitions[full] = Definition(full, _joined([_joined(own, "*") for own in paths], "+"), span=span)
    return list(definitions.values())


def _requested(
    cause: str, via: list[str], outcome: str, kind: str, steps: Mapping[tuple[str, str], Key], span: Span
) -> dict[str, list[list[str]]]:
    """The routes that each effect adds up. IND lists its mediators from the outcome back to the cause."""
    causes = {outcome}
    while more := {start for start, target in steps if target in causes} - causes:
        causes |= more
    leading = [step for step in steps if step[1] in causes]
    every = list(islice(_routes([cause], outcome, leading, span), limits.SYMBOLIC_ROUTES + 1))
    if len(every) > limits.SYMBOLIC_ROUTES:
        raise unsupported(f"An effect along more than {limits.SYMBOLIC_ROUTES} routes", span)
    routes = [route for route in every if len(route) > 2 and set(via) <= set(route[1:-1])]
    if via and kind == "IND":
        routes = [route for route in routes if len(route) == len(via) + 2]
    if not routes:
        through = f" through {listing(via)}" if via else ""
        raise ModelError("no-route", f"No indirect route leads from {cause} to {outcome}{through}.", "", span)
    specific = {f"ind.{'.'.join(route)}": [route] for route in routes}
    if not via:
        return {f"total.{cause}.{outcome}": every, f"ind.{cause}.{outcome}": routes} | specific
    return specific if kind == "IND" else {f"via.{cause}.{'.'.join(via)}.{outcome}": routes} | specific


def _routes(route: list[str], end: str, steps: Sequence[tuple[str, str]], span: Span) -> Iterator[list[str]]:
    if route[-1] == end:
        yield route
    for target in [target for start, target in steps if start == route[-1]]:
        if target in route or len(route) > limits.NESTING:
            raise unsupported("MODEL INDIRECT in a model with a feedback loop", span)
        yield from _routes([*route, target], end, steps, span)


def _path(key: Key, cells: Mapping[Key, list[MplusParameter]], group: int, title: str) -> Expression:
    cell = cells[key][group]
    if cell.fixed is not None:
        return Number(cell.fixed)
    cells[key][group] = cell._replace(label=cell.label or path_label(key) + (f".{title}" if title else ""))
    return Name(cells[key][group].label)


def _joined(operands: list[Expression], operator: str) -> Expression:
    return operands[0] if len(operands) == 1 else Chain(tuple(operands), (operator,) * (len(operands) - 1))

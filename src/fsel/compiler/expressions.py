"""Defined parameters and constraints as functions of the table's values, with exact first derivatives.

The parse tree is walked with value and gradient side by side, so no text is ever run as code.
Rows that share no expression share a colour, which is one place in the gradient (Curtis, Powell and Reid 1974).
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.bivariate import density
from fsel.algebra.linalg import Array, Index, Mask, slices
from fsel.compiler.table import ParameterTable
from fsel.diagnostics import ModelError, Span, did_you_mean, listing
from fsel.syntax.printer import expression_text
from fsel.syntax.tree import Call, Chain, Definition, Expression, Name, Number, children, names_in

Dual = tuple[Array, Array]
"""A value (..., 1) and its gradient (..., colours)."""


_ENTRIES_AT_ONCE = 2_000_000
_FUNCTIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array, Array], Array | float]]] = {
    "-": (np.negative, lambda x, y: -1.0),
    "sqrt": (np.sqrt, lambda x, y: 0.5 / y),
    "exp": (np.exp, lambda x, y: y),
    "log": (np.log, lambda x, y: 1 / x),
    "log10": (np.log10, lambda x, y: 1 / (x * np.log(10))),
    "abs": (np.abs, lambda x, y: np.sign(x)),
    "sin": (np.sin, lambda x, y: np.cos(x)),
    "cos": (np.cos, lambda x, y: -np.sin(x)),
    "tan": (np.tan, lambda x, y: 1 + y * y),
    "tanh": (np.tanh, lambda x, y: 1 - y * y),
    "atanh": (np.arctanh, lambda x, y: 1 / (1 - x * x)),
    "pnorm": (special.ndtr, lambda x, y: density(x)),
    "qnorm": (special.ndtri, lambda x, y: 1 / density(y)),
    "plogis": (special.expit, lambda x, y: y * (1 - y)),
}
"""Each function, and its derivative from its argument x and its value y."""


class Restriction(NamedTuple):
    """expression = 0 if `equality`, else expression ≥ 0."""

    expression: Expression
    equality: bool
    text: str
    span: Span | None


def restrictions_of(table: ParameterTable) -> list[Restriction]:
    """The model's constraints, and its bounds as inequalities."""
    found = []
    for constraint in table.constraints:
        sides = (constraint.right, constraint.left) if constraint.op == "<" else (constraint.left, constraint.right)
        text = f"{expression_text(constraint.left)} {constraint.op} {expression_text(constraint.right)}"
        found.append(Restriction(Chain(sides, ("-",)), constraint.op == "==", text, constraint.span))
    for row, parameter in enumerate(table.parameters):
        for bound, op in ((parameter.lower, ">"), (parameter.upper, "<")):
            if bound is not None and parameter.free:
                pair = (Name(f".p{row + 1}."), Number(bound))
                expression = Chain(pair if op == ">" else pair[::-1], ("-",))
                found.append(Restriction(expression, False, f"{table.name(row)} {op} {bound:g}", parameter.span))
    return found


class Functions:
    """Expressions over labels, lavaan's row labels (.p3.) and defined parameters."""

    def __init__(self, table: ParameterTable, expressions: Sequence[Expression]) -> None:
        self._table, self._expressions = table, expressions
        rows = reversed(list(enumerate(table.parameters))) if expressions else ()
        labels = {p.label: row for row, p in rows if p.label}  # a shared label stands for its first parameter
        definitions = _definitions(table.definitions, labels)
        self._row: dict[str, int] = {}
        needs: dict[str, list[str]] = {}
        pending = [name for expression in expressions for name in names_in(expression)]
        while pending:
            name = pending.pop()
            if name.name not in definitions:
                self._row[name.name] = self._find(name, labels, definitions)
            elif name.name not in needs:
                pending += (used := names_in(definitions[name.name].expression))
                needs[name.name] = [other.name for other in used if other.name in definitions]
        self._definitions = _in_order(needs, definitions)
        self.rows = np.array(list(self._row.values()), dtype=np.intp)
        """The rows of the table that the expressions depend on."""

    def __len__(self) -> int:
        return len(self._expressions)

    def __call__(self, values: Array) -> tuple[Array, Array]:
        """At values (..., groups, c): the results (..., r) and their derivatives (..., r, rows) by `rows`."""
        results, by_colour = self._evaluated(self._used(values))
        slopes = np.zeros((*results.shape, len(self.rows) + 1))
        slopes[..., np.arange(len(self))[:, None], self._colouring[1]] = by_colour
        return results, slopes[..., :-1]

    def curvature(self, values: Array, weights: Array, steps: Array) -> Array:
        """The Hessian (b, rows, rows) of the sum by `weights` (b, r), from gradients `steps` (b, rows) apart."""
        (colours, places), used = self._colouring, self._used(values)
        base, size = self._evaluated(used)[1], len(self.rows)
        total, moves = np.zeros((size + 1, size + 1, len(used))), np.eye(places.shape[1])[:, None, colours] * steps
        for part in slices(len(moves), base.size, _ENTRIES_AT_ONCE):
            changes = (self._evaluated(used + moves[part])[1] - base) * weights[..., None]
            np.add.at(total, (places.T[part, :, None], places), np.moveaxis(changes, 1, -1))
        return np.moveaxis(total[:-1, :-1], -1, 0) / np.where(steps == 0, np.inf, steps)[..., None]

    def _used(self, values: Array) -> Array:
        return values.reshape(*values.shape[:-2], values.shape[-2] * values.shape[-1])[..., self.rows]

    def _evaluated(self, used: Array) -> tuple[Array, Array]:
        """The results (..., r) and their derivatives (..., r, colours)."""
        colours, places = self._colouring
        unit = np.eye(places.shape[1])
        known: dict[str, Dual] = {name: (used[..., i : i + 1], unit[colours[i]]) for i, name in enumerate(self._row)}
        results = np.empty((*used.shape[:-1], len(self)))
        slopes = np.empty((*results.shape, len(unit)))
        with np.errstate(all="ignore"):
            for definition in self._definitions:
                known[definition.name] = _evaluate(definition.expression, known)
            for index, expression in enumerate(self._expressions):
                results[..., index : index + 1], slopes[..., index, :] = _evaluate(expression, known)
        return results, slopes

    @cached_property
    def _colouring(self) -> tuple[Index, Index]:
        """Each row's colour, and for each expression and colour its place among the `rows`, or -1."""
        reaches = dict(zip(self._row, np.eye(len(self._row), dtype=bool), strict=True))

        def reach(expression: Expression) -> Mask:
            return reduce(
                np.logical_or, (reaches[n.name] for n in names_in(expression)), np.zeros(len(self.rows), bool)
            )

        for definition in self._definitions:
            reaches[definition.name] = reach(definition.expression)
        uses = np.array([*map(reach, self._expressions)], dtype=bool).reshape(len(self), len(self.rows))
        places, colours = np.full(uses.shape, -1), np.zeros(len(self.rows), dtype=np.intp)
        for row, own in enumerate(map(np.flatnonzero, uses.T)):
            colours[row] = (places[own, : row + 1] < 0).all(0).argmax()
            places[own, colours[row]] = row
        return colours, places[:, : colours.max(initial=-1) + 1]

    def degrees(self) -> list[int]:
        """For each expression: 0 if it is constant in the free parameters, 1 if linear, 2 if neither."""
        known = {name: int(self._table.parameters[row].value is None) for name, row in self._row.items()}
        for definition in self._definitions:
            known[definition.name] = _degree(definition.expression, known)
        return [_degree(expression, known) for expression in self._expressions]

    def _find(self, name: Name, labels: dict[str, int], definitions: dict[str, Definition]) -> int:
        if name.name in labels:
            return labels[name.name]
        numbered = re.fullmatch(r"\.p([1-9][0-9]{0,8})\.", name.name)
        if numbered and int(numbered[1]) <= len(self._table.parameters):
            return int(numbered[1]) - 1
        remedy = did_you_mean(name.name, [*labels, *definitions], f"Label a parameter, as in y ~ {name.name}*x.")
        if name.name in self._table.position:
            remedy = f"{name.name} is a variable. Expressions use the labels of parameters, as the b in y ~ b*x."
        raise ModelError("unknown-label", f"No parameter has the label {name.name}.", remedy, name.span)


def _definitions(definitions: Sequence[Definition], labels: dict[str, int]) -> dict[str, Definition]:
    by_name: dict[str, Definition] = {}
    for definition in definitions:
        if definition.name in by_name or definition.name in labels:
            remedy = "Choose a new name. To constrain a parameter, use ==."
            raise ModelError("redefinition", f"The name {definition.name} is already in use.", remedy, definition.span)
        by_name[definition.name] = definition
    return by_name


def _in_order(needs: dict[str, list[str]], definitions: dict[str, Definition]) -> list[Definition]:
    try:
        return [definitions[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        names = error.args[1][1:]
        cause = f"The definition of {listing(names)} goes round in a circle."
        remedy = "Define each in terms of labelled parameters."
        raise ModelError("circular-definition", cause, remedy, definitions[names[0]].span) from None


def _evaluate(node: Expression, known: dict[str, Dual]) -> Dual:
    if isinstance(node, Name):
        return known[node.name]
    if isinstance(node, Number):
        return np.full(1, node.value), np.zeros(1)[0]
    value, slope = _evaluate(children(node)[0], known)
    if isinstance(node, Call):
        function, derivative = _FUNCTIONS[node.function]
        result = function(value)
        return result, _chained(derivative(value, result), slope)
    assert isinstance(node, Chain)
    for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
        value, slope = _combine(symbol, (value, slope), _evaluate(operand, known))
    return value, slope


def _combine(symbol: str, left: Dual, right: Dual) -> Dual:
    (a, da), (b, db) = left, right
    if symbol in "+-":
        return (a + b, da + db) if symbol == "+" else (a - b, da - db)
    if symbol == "*":
        return a * b, da * b + a * db
    if symbol == "/":
        return a / b, (da - a / b * db) / b
    return a**b, _chained(b * a ** (b - 1), da) + _chained(a**b * np.log(a), db)


def _chained(outer: Array | float, inner: Array) -> Array:
    """The chain rule, where an undefined outer derivative does not spoil an inner one of zero."""
    return np.where(inner == 0, 0.0, outer * inner)


def _degree(node: Expression, known: dict[str, int]) -> int:
    if isinstance(node, Name):
        return known[node.name]
    degrees = [_degree(child, known) for child in children(node)]
    if not any(degrees):
        return 0
    if isinstance(node, Call):
        return degrees[0] if node.function == "-" else 2
    assert isinstance(node, Chain)
    if node.operators[0] in "+-":
        return max(degrees)
    divides = any(degree and symbol == "/" for symbol, degree in zip(node.operators, degrees[1:], strict=True))
    return 2 if divides or node.operators[0] == "^" else min(2, sum(degrees))

"""Read the arithmetic on each side of a lavaan formula as terms with modifiers."""

import math
import operator
from collections.abc import Callable
from typing import Any

from fsel.diagnostics import ModelError, did_you_mean, limits
from fsel.syntax.literals import numbered
from fsel.syntax.tree import CONSTANT, Call, Chain, Expression, Modifier, Name, Number, Setting, Term, Text

_NUMERIC = ("start", "lower", "upper", "ssp")
_TEXTUAL = ("label", "equal", "prior", "efa")
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
}
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "-": operator.neg,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
}


def read_terms(side: Expression, op: str | None) -> tuple[Term, ...]:
    """The terms of one side of a formula. `op` is the formula's operator for its right side, None for its left."""
    if not (isinstance(side, Chain) and side.operators[0] in ("+", "-", "...")):
        return (_term(side, op),)
    terms = [_term(side.operands[0], op)]
    for joiner, operand in zip(side.operators, side.operands[1:], strict=True):
        if joiner == "-":
            remedy = "Join terms with +. For a negative value write + -1*x; for a range, y1 ... y4."
            raise ModelError("minus-in-formula", "A term cannot be subtracted.", remedy, operand.span)
        term = _term(operand, op)
        if joiner == "...":
            terms += _between(terms[-1], term)
        terms.append(term)
    return tuple(terms)


def _term(node: Expression, op: str | None) -> Term:
    modifiers: list[Modifier] = []
    if isinstance(node, Chain) and node.operators[-1] in ("*", "?"):
        modifiers, node = _modifiers(node), node.operands[-1]
    if isinstance(node, Name):
        return Term(node.name, tuple(modifiers), span=node.span)
    if isinstance(node, Number) and (op, node.value) in (("~", 1), ("~", 0), ("=~", 0)):
        if op == "~" and node.value == 0:
            modifiers.append(Modifier("value", (0.0,), span=node.span))
        return Term(CONSTANT, tuple(modifiers), span=node.span)
    remedy = "A term is a name with its modifiers in front, as in 0.5*x1. An intercept is y ~ 1."
    raise ModelError("not-a-variable", "A variable's name was expected here.", remedy, node.span)


def _modifiers(product: Chain) -> list[Modifier]:
    """One modifier for each operand but the last; operands joined by / make one number."""
    modifiers = []
    first = 0
    for last, joiner in enumerate(product.operators):
        if joiner == "/":
            continue
        node = product.operands[first]
        if last > first:
            node = Chain(product.operands[first : last + 1], product.operators[first:last], span=node.span)
        modifiers.append(_modifier(Call("start", (node,), span=node.span) if joiner == "?" else node))
        first = last + 1
    return modifiers


def _modifier(node: Expression) -> Modifier:
    if not isinstance(node, Call) or node.function in _FUNCTIONS or node.function == "c":
        return Modifier("value", tuple(map(_setting, _by_group((node,)))), span=node.span)
    if node.function not in _NUMERIC + _TEXTUAL:
        known = ("c", *_NUMERIC, *_TEXTUAL)
        remedy = did_you_mean(node.function, known, f"The modifiers are {'(), '.join(known)}().")
        raise ModelError("unknown-modifier", f"{node.function}() is not a modifier.", remedy, node.span)
    if node.function == "ssp" and not node.arguments:
        return Modifier("ssp", (None,), span=node.span)
    settings = tuple(map(_setting, _by_group(node.arguments or (node,))))
    wanted = float if node.function in _NUMERIC else str
    if not all(setting is None or isinstance(setting, wanted) for setting in settings):
        kind, example = ("a number", "0.5") if wanted is float else ("text", '"name"')
        remedy = f"Write {node.function}({example})."
        raise ModelError("bad-modifier", f"{node.function}() takes {kind}.", remedy, node.span)
    return Modifier("value" if node.function == "label" else node.function, settings, span=node.span)


def _by_group(nodes: tuple[Expression, ...]) -> tuple[Expression, ...]:
    first = nodes[0]
    if len(nodes) == 1 and isinstance(first, Call) and first.function == "c" and first.arguments:
        return first.arguments
    return nodes


def _setting(node: Expression) -> Setting:
    if isinstance(node, Name):
        return None if node.name == "NA" and not node.quoted else node.name
    if isinstance(node, Text):
        return node.text.replace("`", "")
    try:
        value = _constant(node)
    except (ArithmeticError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        remedy = "A modifier is a number, NA or a label. To relate labels, write a constraint such as a == 2*b."
        raise ModelError("bad-modifier", "This does not work out to a number.", remedy, node.span)
    return value


def _constant(node: Expression) -> float:
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Call) and node.function in _FUNCTIONS and len(node.arguments) == 1:
        return _FUNCTIONS[node.function](_constant(node.arguments[0]))
    if not (isinstance(node, Chain) and set(node.operators) <= set(_ARITHMETIC)):
        return math.nan
    value = _constant(node.operands[0])
    for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
        value = _ARITHMETIC[symbol](value, _constant(operand))
    return value


def _between(first: Term, last: Term) -> list[Term]:
    """The terms that `first ... last` leaves unwritten. They take the modifiers that both ends share."""
    start, end = numbered(first.name), numbered(last.name)
    if not start or not end or start.group(1, 3) != end.group(1, 3) or int(start[2]) >= int(end[2]):
        cause = f"{first.name} ... {last.name} is not a range."
        remedy = "Its ends differ only in a number, which rises: y1 ... y4."
        raise ModelError("bad-range", cause, remedy, last.span)
    if int(end[2]) - int(start[2]) >= limits.VARIABLES:
        cause = f"This range has more than {limits.VARIABLES:,} variables, which is the limit."
        raise ModelError("range-too-long", cause, "", last.span)
    shared = tuple(modifier for modifier in first.modifiers if modifier in last.modifiers)
    numbers = range(int(start[2]) + 1, int(end[2]))
    return [Term(f"{start[1]}{number:0{len(start[2])}}{start[3]}", shared, span=first.span) for number in numbers]

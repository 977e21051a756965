"""Thresholds that a model writes, held against the answers that the data have.

They are numbered over the answers that occur, so an item that lacks the lowest answer has its t1 where others have t2.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from fsel.algebra.linalg import Array
from fsel.compiler.table import Parameter, ParameterTable, formula_text
from fsel.diagnostics import ModelError, listing
from fsel.syntax.printer import name_text
from fsel.syntax.tree import Name

Categories = Mapping[str, Array]


def refuse_misnumbered_thresholds(table: ParameterTable, categories: Categories) -> None:
    written = [(row, p) for row, p in enumerate(table.parameters) if p.op == "|" and p.span is not None]
    tied: dict[int, list[Parameter]] = {}
    for row, parameter in written:
        tied.setdefault(table.ties[row], []).append(parameter)
    pairs = [pair for own in tied.values() for pair in combinations(own, 2)] + _equated(table, written)
    for one, other in pairs:
        if _misaligned(one, other, categories):
            raise _misalignment(table, one, other, categories)
    for _, parameter in written:
        if _between(parameter, categories) is None:
            item, values = parameter.lhs, categories[parameter.lhs]
            cause = f"{item} has {len(values)} categories, so its last threshold is t{len(values) - 1}."
            partners = (pair[0] if pair[1] is parameter else pair[1] for pair in pairs if parameter in pair)
            partner = next((other for other in partners if other.lhs != item), None)
            remedy = f"Its answers are {_answers(values)}, and t1 lies between the first two. "
            remedy += (
                _repair(table, item, partner, categories)
                if partner
                else f"Number the others so, and remove {parameter.rhs}."
            )
            raise ModelError("bad-threshold", cause, remedy, parameter.span)


def _equated(table: ParameterTable, written: Sequence[tuple[int, Parameter]]) -> list[tuple[Parameter, Parameter]]:
    """The thresholds that a constraint such as a == b holds equal."""
    labelled = {parameter.label: parameter for _, parameter in written if parameter.label}
    sides = ((c.left, c.right) for c in table.constraints if c.op == "==")
    names = [(left.name, right.name) for left, right in sides if isinstance(left, Name) and isinstance(right, Name)]
    return [(labelled[left], labelled[right]) for left, right in names if left in labelled and right in labelled]


def _between(threshold: Parameter, categories: Categories) -> tuple[float, float] | None:
    """The answers on either side of it. None if the item has too few."""
    values, number = categories[threshold.lhs], int(threshold.rhs[1:])
    return (values[number - 1], values[number]) if number < len(values) else None


def _misaligned(one: Parameter, other: Parameter, categories: Categories) -> bool:
    """Items with the same answers may be tied in any way, and so may items whose answers are coded differently."""
    first, second = (set(categories[own.lhs].tolist()) for own in (one, other))
    here, there = _between(one, categories), _between(other, categories)
    if here is None or there is None or first == second or len(first & second) < 2:
        return False
    return here[0] != there[0] and here[1] != there[1]


def _misalignment(table: ParameterTable, one: Parameter, other: Parameter, categories: Categories) -> ModelError:
    short, full = sorted((other, one), key=lambda own: len(categories[own.lhs]))
    places = (
        f"{formula_text(*own[:3])} lies between the answers {_answers(_between(own, categories) or ())}"
        for own in (full, short)
    )
    cause = f"Thresholds that separate different answers are held equal: {', and '.join(places)}."
    remedy = f"The answers to {short.lhs} are {_answers(categories[short.lhs])}. "
    return ModelError("misaligned-thresholds", cause, remedy + _repair(table, short.lhs, full, categories), short.span)


def _repair(table: ParameterTable, item: str, partner: Parameter, categories: Categories) -> str:
    """The item's thresholds, each with the label of the partner's that follows the same answer."""
    theirs = (p for p in table.parameters if (p.lhs, p.op, p.group) == (partner.lhs, "|", partner.group))
    labels = {sides[0]: p.label for p in theirs if p.label and (sides := _between(p, categories))}
    terms = (
        f"{labels[answer]}*t{number}" if answer in labels else f"t{number}"
        for number, answer in enumerate(categories[item][:-1], 1)
    )
    return f"To line it up with {partner.lhs}, write:\n  {name_text(item)} | {' + '.join(terms)}"


def _answers(values: Iterable[float]) -> str:
    return listing((f"{value:g}" for value in values), 12)

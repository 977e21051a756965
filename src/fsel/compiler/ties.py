"""Equalities among rows of the table: shared labels, equal() and equality across groups."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fsel.compiler.table import Key, Parameter, formula_text
from fsel.diagnostics import Diagnostic, ModelError, OptionError, did_you_mean, listing


def representatives(size: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """For each of `size` things, the first one that the pairs join it to."""
    parent = list(range(size))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    for one, other in pairs:
        low, high = sorted((root(one), root(other)))
        parent[high] = low
    for item in range(size):
        parent[item] = parent[parent[item]]
    return parent


def label_pairs(rows: Sequence[Parameter]) -> Iterator[tuple[int, int]]:
    first: dict[str, int] = {}
    return ((first.setdefault(row.label, index), index) for index, row in enumerate(rows) if row.label)


def equal_pairs(rows: Sequence[Parameter], targets: dict[int, str]) -> Iterator[tuple[int, int]]:
    """`targets` holds the argument of equal() by row: a label, or a formula with .g2 and so on for later groups."""
    if not targets:
        return
    known = {row.label: index for index, row in enumerate(rows) if row.label}
    for index, row in enumerate(rows):
        known |= {f"{text}{f'.g{row.group}' if row.group > 1 else ''}": index for text in _spellings(row[:3])}
    for index, target in targets.items():
        found = known.get(target, known.get(squeezed(target)))
        if found is None:
            remedy = did_you_mean(target, known, 'Name it by its formula, as in equal("f=~x2").')
            raise ModelError("unknown-parameter", f"The model has no parameter {target}.", remedy, rows[index].span)
        yield found, index


def exempt_cells(cells: Sequence[Key], group_partial: Sequence[str]) -> set[int]:
    """The cells that `group_partial` names."""
    known = {text: cell for cell, row in enumerate(cells) for text in _spellings(row)} if group_partial else {}
    for text in group_partial:
        if squeezed(text) not in known:
            remedy = did_you_mean(text, known, "Name parameters by their formulas, as in f=~x2,x3~1.")
            raise OptionError("unknown-parameter", f"--group-partial: the model has no parameter {text}.", remedy)
    return {known[squeezed(text)] for text in group_partial}


def exempt_thresholds(group_partial: Sequence[str]) -> dict[str, int]:
    """The highest threshold of each item that `group_partial` names, by the item's name without spaces."""
    named = (re.fullmatch(r"(.+)\|t([1-9][0-9]?)", squeezed(text)) for text in group_partial)
    return dict(sorted((match[1], int(match[2])) for match in named if match))


def spread_fixed_values(rows: list[Parameter], ties: Sequence[int], notes: list[Diagnostic]) -> None:
    """A free row that is tied to a fixed one takes its value."""
    members: dict[int, list[int]] = {}
    for index, first in enumerate(ties):
        if index != first:
            members.setdefault(first, [first]).append(index)
    for tied in members.values():
        fixed = [rows[index] for index in tied if rows[index].value is not None]
        freed = [index for index in tied if rows[index].free]
        if clash := next((row for row in fixed if row.value != fixed[0].value), None):
            cause = (
                f"{formula_text(*fixed[0][:3])} is fixed at {fixed[0].value:g} and {formula_text(*clash[:3])} "
                f"at {clash.value:g}, yet they are held equal."
            )
            raise ModelError("conflicting-modifiers", cause, "Give them different labels.", clash.span)
        if fixed and freed:
            names = listing(dict.fromkeys(formula_text(*rows[index][:3]) for index in freed))
            cause = f"Held equal to {formula_text(*fixed[0][:3])}, and so also fixed at {fixed[0].value:g}: {names}."
            remedy = "To estimate them, free the fixed one with NA* and set the scale another way."
            notes.append(Diagnostic("tied-to-fixed", cause, remedy))
            for index in freed:
                rows[index] = rows[index]._replace(free=False, value=fixed[0].value)


def _spellings(key: Key) -> list[str]:
    lhs, op, rhs = key
    sides = [(lhs, rhs), (rhs, lhs)] if op == "~~" else [(lhs, rhs)]
    return [squeezed(f"{one}{op}{other}") for one, other in sides]


def squeezed(text: str) -> str:
    return re.sub(r"[\s`]", "", text)

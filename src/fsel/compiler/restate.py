"""A model's statements with other values or labels for some of its parameters."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.table import Key
from fsel.syntax.tree import CONSTANT, Formula, Modifier, Setting, Statement, Term

Settings = tuple[Setting, ...]
"""For each group or for all: a value, a label, or None for free."""


def restated(statements: Iterable[Statement], values: Mapping[Key, Settings]) -> Iterator[Statement]:
    """These values take the place of all that was written about those parameters, but for their labels."""
    for statement in statements:
        if not isinstance(statement, Formula):
            yield statement
            continue
        for left in statement.lhs:
            terms = (_bare(term) if _key(left, statement.op, term) in values else term for term in statement.rhs)
            yield replace(statement, lhs=(left,), rhs=tuple(terms))
    yield from formulas(values)


def formulas(values: Mapping[Key, Settings]) -> Iterator[Formula]:
    for (lhs, op, rhs), settings in values.items():
        yield Formula((Term(lhs),), "~" if op == "~1" else op, (Term(rhs, (Modifier("value", settings),)),))


def _key(left: Term, op: str, term: Term) -> Key:
    return left.name, "~1" if term.name == CONSTANT and op == "~" else op, term.name


def _bare(term: Term) -> Term:
    labels = (m for m in term.modifiers if m.kind == "value" and all(isinstance(own, str) for own in m.settings))
    return replace(term, modifiers=tuple(labels))


def with_priors_fixed(model: CompiledModel) -> CompiledModel:
    """Each parameter with a prior of its own is fixed instead, to ask whether the rest are identified."""

    def rewrite(_left: str, _op: str, term: Term) -> Term:
        if all(modifier.kind != "prior" for modifier in term.modifiers):
            return term
        labels = (m for m in term.modifiers if m.kind == "value" and all(isinstance(s, str) for s in m.settings))
        return replace(term, modifiers=(*labels, _NOMINAL))

    return compile_model(list(rewritten(model.statements, rewrite)), model.options)


def rewritten(statements: Sequence[Statement], rewrite: Callable[[str, str, Term], Term | None]) -> Iterator[Statement]:
    for statement in statements:
        if not isinstance(statement, Formula):
            yield statement
            continue
        for left in statement.lhs:
            terms = tuple(filter(None, (rewrite(left.name, statement.op, term) for term in statement.rhs)))
            if terms:
                yield replace(statement, lhs=(left,), rhs=terms)


_NOMINAL = Modifier("value", (0.3,))

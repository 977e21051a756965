"""A model's statements with other values or labels for some of its parameters."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.table import Key
from fsel.estimators.bayes.settings import own_prior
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


def at_prior_means(model: CompiledModel) -> CompiledModel:
    """Each parameter with a normal prior of its own is fixed at that prior's mean."""
    values: dict[Key, list[Setting]] = {}
    for p in model.table.parameters:
        if p.prior is not None:
            family, mean, *_ = own_prior(p)
            if family == "normal":
                values.setdefault(p[:3], [None] * model.table.groups)[p.group - 1] = float(mean)
    settings = {key: tuple(own) for key, own in values.items()}
    return compile_model(list(restated(model.statements, settings)), model.options)


def _key(left: Term, op: str, term: Term) -> Key:
    return left.name, "~1" if term.name == CONSTANT and op == "~" else op, term.name


def _bare(term: Term) -> Term:
    labels = (m for m in term.modifiers if m.kind == "value" and all(isinstance(own, str) for own in m.settings))
    return replace(term, modifiers=tuple(labels))

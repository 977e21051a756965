"""The verdict on identification, with constraints that have been tried and make the model identified."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from fsel.compiler.identification import NullSpace, null_space_of
from fsel.compiler.model import CompiledModel
from fsel.compiler.table import Parameter, ParameterTable
from fsel.diagnostics import FselError, IdentificationError, counted, listing
from fsel.syntax.printer import statement_text
from fsel.syntax.tree import Formula, Modifier, Setting, Term

_ALTERNATIVES = 3
_DROPS_A_LOADING = "drops a loading"
_EFFORT = 3e10
"""Trials are limited to about this many operations in all."""


class _Step(NamedTuple):
    formulas: tuple[Formula, ...]
    reason: str


@dataclass(frozen=True, eq=False)
class Identification:
    """Whether data could determine every free parameter. True in a condition if they could."""

    _model: CompiledModel
    _null: NullSpace

    @property
    def identified(self) -> bool:
        return not self._null.dimension

    @property
    def missing_constraints(self) -> int:
        return self._null.dimension

    @property
    def unidentified(self) -> list[Parameter]:
        """The parameters that can move together without changing the implied moments."""
        return [self._model.table.parameters[row] for row in self._null.rows]

    @cached_property
    def suggestions(self) -> list[str]:
        """Lines of model text. Adding any one of them identifies the model."""
        return _Repairs(self._model).alternatives(self._null) if self._null.dimension else []

    def __bool__(self) -> bool:
        return self.identified

    def __repr__(self) -> str:
        return "Identified." if self.identified else str(self.error())

    def error(self) -> IdentificationError:
        names = listing((self._model.table.name(row) for row in self._null.rows), 12)
        needs = counted(self.missing_constraints, "more constraint")
        cause = f"The model is not identified: it needs {needs}. No data can tell these parameters apart: {names}."
        if unseen := _unseen_in_words(self._model):
            cause = f"The model is not identified by these data: it needs {needs}. {unseen} That leaves open {names}."
        remedy = "Fix one of them, hold two equal, or add indicators."
        if self.suggestions:
            remedy = "Adding any one of these lines identifies it:" + "".join(f"\n  {s}" for s in self.suggestions)
        return IdentificationError("not-identified", cause, remedy)

    def require(self) -> None:
        if not self.identified:
            raise self.error()


def identify(model: CompiledModel) -> Identification:
    return Identification(model, null_space_of(model))


class _Repairs:
    """Adds constraints one at a time, keeping each that shrinks the null space."""

    def __init__(self, model: CompiledModel) -> None:
        self._model = model
        self._trials = int(min(300, _EFFORT / (1 + model.map.size) ** 3))

    def alternatives(self, null: NullSpace) -> list[str]:
        found = self._orthogonal(null)
        first_steps: list[_Step] = []
        for _ in range(_ALTERNATIVES - len(found)):
            steps = self._complete(null, first_steps)
            if not steps:
                break
            first_steps.append(steps[0])
            found |= self._confirmed(steps)
        return sorted(found.values(), key=lambda line: _DROPS_A_LOADING in line)

    def _orthogonal(self, null: NullSpace) -> dict[frozenset[Formula], str]:
        """The usual form of a bifactor model. Unlike the other repairs, it fixes more than it must."""
        if (step := _orthogonal_factors(self._model.table, null)) is None:
            return {}
        try:
            model = self._model.extended(step.formulas)
        except FselError:
            return {}
        left = null_space_of(model, exact=False)
        return self._confirmed([step, *(self._complete(left, [], model) if left.dimension else ())])

    def _confirmed(self, steps: list[_Step]) -> dict[frozenset[Formula], str]:
        """The steps as a line of model text, if together they identify the model."""
        formulas = [formula for step in steps for formula in step.formulas]
        if null_space_of(self._model.extended(formulas)).dimension:
            return {}
        reasons = listing(dict.fromkeys(step.reason for step in steps))
        return {frozenset(formulas): f"{'; '.join(map(statement_text, formulas))}  # {reasons}"}

    def _complete(self, null: NullSpace, banned: list[_Step], start: CompiledModel | None = None) -> list[_Step]:
        model, steps = start or self._model, []
        for step in _steps(model.table, null):
            if step in banned or not self._trials:
                continue
            self._trials -= 1
            try:
                tried = model.extended(step.formulas)
            except FselError:
                continue
            left = null_space_of(tried, exact=False)
            if null.dimension - left.dimension == model.npar - tried.npar > 0:  # so the model's df are unchanged
                model, null = tried, left
                steps.append(step)
            if not null.dimension:
                return steps
        return []


def _steps(table: ParameterTable, null: NullSpace) -> Iterator[_Step]:
    """Candidate constraints on the entangled parameters, the most usual first."""
    entangled = [table.parameters[row] for row in null.rows]
    loadings = [p for p in entangled if p.op == "=~"]
    variances = [p for p in entangled if p.op == "~~" and p.lhs == p.rhs]
    marked = {(p.lhs, p.group) for p in table.parameters if p.op == "=~" and p.value}
    factors = table.roles.indicators
    for p in variances:
        if p.lhs in factors and (p.lhs, p.group) not in marked:
            yield _Step((_set(table, p, 1.0),), f"sets the scale of {p.lhs}")
    for p in loadings:
        if len(factors[p.lhs]) == 2 and (p.lhs, p.group) in marked:
            yield _Step((_set(table, p, 1.0),), f"equal loadings for {p.lhs}")
    for one, other in pairwise(loadings):
        if one.lhs == other.lhs and len(factors[one.lhs]) == 2:
            yield _equal(table, one, other, f"equal loadings for {one.lhs}")
    for p in sorted((p for p in entangled if p.op == "~1"), key=lambda p: p.lhs not in factors):
        yield _Step((_set(table, p, 0.0),), "sets the origin")
    for p in entangled:
        if p.op == "~~" and p.lhs != p.rhs:
            yield _Step((_set(table, p, 0.0),), "removes a covariance")
    for p in entangled:
        if p.op == "~":
            yield _Step((_set(table, p, 0.0),), "removes a path")
    for one, other in pairwise(variances):
        if (one.lhs in factors) == (other.lhs in factors):
            yield _equal(table, one, other, "equal variances")
    yield from (_Step((_set(table, p, 1.0),), "fixes a loading") for p in loadings)
    for p in variances:
        if p.lhs in table.roles.exogenous_factors:
            yield _Step((_set(table, p, 1.0),), f"fixes the variance of {p.lhs}")
        else:
            yield _Step((_set(table, p, 0.0),), f"no residual for {p.lhs}")
    for p in loadings:
        if sum(p.rhs in names for names in factors.values()) > 1:
            yield _Step((_set(table, p, 0.0),), _DROPS_A_LOADING)


def _orthogonal_factors(table: ParameterTable, null: NullSpace) -> _Step | None:
    """Zero covariances among a general factor and the factors within it, if some of those are entangled."""
    items = {factor: set(names) for factor, names in table.roles.indicators.items()}
    nested = [{general, *(f for f, own in items.items() if own and own < items[general])} for general in items]
    rows = [
        row
        for row, p in enumerate(table.parameters)
        if p.op == "~~" and p.free and p.lhs != p.rhs and any({p.lhs, p.rhs} <= family for family in nested)
    ]
    if not set(rows) & set(null.rows.tolist()):
        return None
    others: dict[str, dict[str, None]] = {}
    for p in map(table.parameters.__getitem__, rows):
        others.setdefault(p.lhs, {})[p.rhs] = None
    zero = (Modifier("value", (0.0,)),)
    formulas = (Formula((Term(f),), "~~", tuple(Term(other, zero) for other in own)) for f, own in others.items())
    return _Step(tuple(formulas), "orthogonal factors")


def _unseen_in_words(model: CompiledModel) -> str:
    def where(group: int) -> str:
        return f" in group {group + 1}" if model.table.groups > 1 else ""

    unseen = model.options.unseen
    if unasked := [one + where(group) for group, one, other in unseen if one == other]:
        return f"Nobody answered {listing(unasked, 5)}."
    pairs = [f"{one} with {other}{where(group)}" for group, one, other in unseen]
    return f"Some variables are never observed together: {listing(pairs, 4)}." if pairs else ""


def _equal(table: ParameterTable, one: Parameter, other: Parameter, reason: str) -> _Step:
    label = one.label or other.label or f"equal{table.parameters.index(one) + 1}"
    return _Step((_set(table, one, label), _set(table, other, label)), reason)


def _set(table: ParameterTable, parameter: Parameter, setting: Setting) -> Formula:
    """The formula that gives a value or label to the parameter in its own group, and says nothing of the others."""
    settings = tuple(setting if group == parameter.group else "" for group in range(1, table.groups + 1))
    term = Term(parameter.rhs, (Modifier("value", settings),))
    return Formula((Term(parameter.lhs),), "~" if parameter.op == "~1" else parameter.op, (term,))

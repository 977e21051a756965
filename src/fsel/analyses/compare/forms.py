"""The rival structures of one measurement model, from one factor to bifactor, ESEM and a random intercept."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.compiler.key import key_directives
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.options import ModelOptions, switched_on
from fsel.compiler.remedies import identify
from fsel.compiler.table import ParameterTable
from fsel.diagnostics import ModelError, listing
from fsel.measurement.hierarchy import general_factors, higher_order_factors, indicators_of
from fsel.measurement.item_analysis import first_component, majority_key
from fsel.syntax.tree import Directive, Formula, Modifier, Statement, Term

Factors = Mapping[str, tuple[str, ...]]


class Form(NamedTuple):
    name: str
    model: CompiledModel | None
    """None if this form is not identified."""
    constraints: tuple[str, ...]
    """What was added to identify it, in words."""


def rival_structures(model: CompiledModel, related: Array) -> list[Form]:
    """`related` (p, p) holds the items' correlations, whose signs say which way equal loadings point."""
    factors, forms = _first_order(model.table), []
    reverse = _reversed_items(model, factors, related)
    names = ["one_factor", "orthogonal", "correlated", "higher_order", "bifactor", "esem"]
    for name in names + ["random_intercept"] * bool(reverse):
        writer = _FormWriter(model, factors, related)
        statements = [*getattr(writer, name)(), *writer.rest(unrelated=name in ("orthogonal", "bifactor"))]
        keyed = name != "one_factor"  # a key says nothing of how the scales go with each other
        statements += key_directives(reverse if keyed else (), model.options.range, None)
        options = model.options.replace(orthogonal=False, reverse=model.options.reverse if keyed else ())
        forms.append(Form(name, _identified(statements, options), tuple(writer.constraints)))
    return forms


def _identified(statements: Sequence[Statement], options: ModelOptions) -> CompiledModel | None:
    try:
        form = compile_model(statements, options)
    except ModelError as error:
        if error.diagnostic.code not in ("bad-block", "bad-target", "not-rotatable"):
            raise
        return None
    return form if identify(form) else None


def _reversed_items(model: CompiledModel, factors: Factors, related: Array) -> list[str]:
    """As the key states or, without one, by the signs on each scale's first principal component."""
    if (stated := model.table.roles.reversed) is not None:
        return [item for item in model.table.roles.items if item in stated]
    found: list[str] = []
    for items in factors.values():
        places = [model.observed.index(item) for item in items]
        key = majority_key(first_component(related[np.ix_(places, places)]))
        found += [item for item, sign in zip(items, key, strict=True) if sign < 0]
    return list(dict.fromkeys(found))


def _first_order(table: ParameterTable) -> Factors:
    if regression := next((p for p in table.cells if p.op == "~"), None):
        cause = "--structures needs a measurement model, and this one has regressions."
        raise ModelError("not-a-measurement-model", cause, "Keep only the =~ and ~~ lines.", regression.span)
    above = general_factors(table) + higher_order_factors(table)
    factors = {factor: items for factor, items in indicators_of(table).items() if items and factor not in above}
    for block in table.roles.blocks:
        if not block.assigns:
            cause = "--structures needs to know which items are meant for which factor."
            raise ModelError("not-a-measurement-model", cause, "Write a line for each subscale.", block.span)
        written = zip(block.factors, block.listed, strict=True)
        factors |= {factor: tuple(item for item in block.items if item in own) for factor, own in written}
    if len(factors) < 2:
        cause = "--structures needs at least two first-order factors to rearrange."
        raise ModelError("not-a-measurement-model", cause, "Write a line for each subscale.", table.cells[0].span)
    return factors


class _FormWriter:
    """Writes one form, and notes the constraints that it needs."""

    def __init__(self, model: CompiledModel, factors: Factors, related: Array) -> None:
        self._model, self._factors, self._related = model, factors, related
        loading = {name for names in indicators_of(model.table).values() for name in names}
        self._items = tuple(name for name in model.table.roles.mentions if name in loading and name in model.observed)
        self._general = self._unused("general")
        self.constraints: list[str] = []

    def one_factor(self) -> Iterator[Formula]:
        """Its marker is the first item that goes the way of most."""
        places = [self._model.observed.index(item) for item in self._items]
        marker = self._items[majority_key(first_component(self._related[np.ix_(places, places)])).argmax()]
        yield _measured(self._general, sorted(self._items, key=marker.__ne__))

    def correlated(self) -> Iterator[Formula]:
        yield from (_measured(factor, items) for factor, items in self._factors.items())

    def orthogonal(self) -> Iterator[Formula]:
        for factor, items in self._factors.items():
            yield from self._alone(factor, items)

    def higher_order(self) -> Iterator[Formula]:
        yield from self.correlated()
        yield from self._alone(self._general, tuple(self._factors))

    def bifactor(self) -> Iterator[Formula]:
        yield from self.one_factor()
        for factor, items in self._factors.items():
            if len(items) > 1:
                yield from self._alone(factor, items)
            else:
                self.constraints.append(f"{factor} is left out, because one item cannot define a group factor.")

    def esem(self) -> Iterator[Statement]:
        """Every item loads on every factor, rotated towards the scales (Asparouhov and Muthén 2009)."""
        for factor, items in self._factors.items():
            yield Formula((Term(factor, (Modifier("efa", ("scales",)),)),), "=~", tuple(map(Term, items)))
        if rotation := self._model.options.rotation:
            yield Directive("rotation", (rotation,))
        if epsilon := self._model.options.epsilon:
            yield Directive("epsilon", (repr(epsilon),))

    def random_intercept(self) -> Iterator[Formula]:
        """A leaning to agree with every item, reversed or not (Maydeu-Olivares and Coffman 2006)."""
        yield from self.correlated()
        style = Term(self._unused("acquiescence"))
        yield Formula((style,), "=~", tuple(_fixed(item, 1.0) for item in self._items))
        yield Formula((style,), "~~", (_fixed(style.name, None), *(_fixed(factor, 0.0) for factor in self._factors)))

    def rest(self, unrelated: bool) -> Iterator[Statement]:
        """What the original says about the items alone, and its options."""
        observed = {*self._model.observed, ""}
        for statement in self._model.statements:
            if isinstance(statement, Formula) and statement.op != "=~":
                lhs, rhs = (tuple(t for t in side if t.name in observed) for side in (statement.lhs, statement.rhs))
                if lhs and rhs:
                    yield Formula(lhs, statement.op, rhs)
        yield from (Formula((Term(n),), "~~", (Term(n),)) for n in self._model.observed if n not in self._items)
        yield from map(Directive, switched_on(self._model.options.replace(orthogonal=unrelated)))

    def _unused(self, stem: str) -> str:
        names = (f"{stem}{number or ''}" for number in count())
        return next(name for name in names if name not in self._factors and name not in self._model.observed)

    def _alone(self, factor: str, indicators: Sequence[str]) -> Iterator[Formula]:
        """A factor that nothing else helps to identify. Two indicators must then load equally (Morgan et al. 2015)."""
        if len(indicators) != 2:
            yield _measured(factor, indicators)
            return
        first, second = (self._model.observed.index(self._factors.get(name, (name,))[0]) for name in indicators)
        sign = float(np.copysign(1, self._related[first, second]))
        how = "equal" if sign > 0 else "equal and opposite"
        self.constraints.append(f"The loadings of {listing(indicators)} on {factor} are held {how}.")
        yield Formula((Term(factor),), "=~", (_fixed(indicators[0], 1.0), _fixed(indicators[1], sign)))
        if self._model.options.std_lv:
            yield Formula((Term(factor),), "~~", (_fixed(factor, None),))


def _measured(factor: str, indicators: Sequence[str]) -> Formula:
    return Formula((Term(factor),), "=~", tuple(map(Term, indicators)))


def _fixed(name: str, value: float | None) -> Term:
    return Term(name, (Modifier("value", (value,)),))

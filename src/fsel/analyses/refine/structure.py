"""Which item is on which scale: the kind of model that refinement changes, read from a table and written back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from fsel.compiler.model import CompiledModel
from fsel.compiler.table import Key, Parameter, ParameterTable, formula_text, key_of
from fsel.diagnostics import ModelError, Span
from fsel.syntax.printer import model_text
from fsel.syntax.tree import Formula, Modifier, Term

Pair = tuple[str, str]
Signs = Mapping[Pair, float]
"""+1 or −1 by (scale, item)."""

FEWEST_ITEMS = 2


@dataclass(frozen=True)
class Structure:
    """A first-order factor model. An item on no scale keeps its mean and variance, so all scores are comparable."""

    items: tuple[str, ...]
    scales: tuple[str, ...]
    members: frozenset[Pair]
    """(scale, item)"""
    uncorrelated: frozenset[Pair] = frozenset()
    """Among `scale_pairs`."""
    covariances: tuple[Pair, ...] = ()
    """The residual covariances that the user wrote."""
    added: tuple[Key, ...] = ()
    """The cross-loadings and residual covariances that the search added. They put no item on a scale."""

    @property
    def scale_pairs(self) -> list[Pair]:
        return list(combinations(self.scales, 2))

    @property
    def unplaced(self) -> list[str]:
        placed = {item for _, item in self.members}
        return [item for item in self.items if item not in placed]

    @property
    def simple(self) -> bool:
        """No item is on two scales, all scales may correlate, and no residuals do."""
        shared = len(self.members) > len({item for _, item in self.members})
        return not (shared or self.uncorrelated or self.covariances or self.added)

    def items_of(self, scale: str) -> list[str]:
        return [item for item in self.items if (scale, item) in self.members]

    def scales_of(self, item: str) -> list[str]:
        return [scale for scale in self.scales if (scale, item) in self.members]

    def can_spare(self, scale: str) -> bool:
        return len(self.items_of(scale)) > FEWEST_ITEMS

    def moved(self, item: str, source: str, target: str) -> "Structure":
        return replace(self, members=self.members - {(source, item)} | {(target, item)})

    def without(self, item: str) -> "Structure":
        """The item's loadings are zero. Its residual covariances stay."""
        return replace(self, members=frozenset(pair for pair in self.members if pair[1] != item))

    def short_form(self) -> "Structure":
        """Without the items that are on no scale. They stay in a structure only so that its score is comparable."""
        gone = set(self.unplaced)
        return replace(
            self,
            items=tuple(item for item in self.items if item not in gone),
            covariances=tuple(pair for pair in self.covariances if not gone & set(pair)),
            added=tuple(key for key in self.added if not gone & {key[0], key[2]}),
        )

    def dropping(self, scale: str) -> "Structure":
        return replace(
            self,
            scales=tuple(other for other in self.scales if other != scale),
            members=frozenset(pair for pair in self.members if pair[0] != scale),
            uncorrelated=frozenset(pair for pair in self.uncorrelated if scale not in pair),
        )

    def adding(self, key: Key) -> "Structure":
        return replace(self, added=(*self.added, key))

    def correlated_except(self, pairs: Iterable[Pair]) -> "Structure":
        return replace(self, uncorrelated=frozenset(pairs))

    def statements(self, unit: Signs | None = None) -> list[Formula]:
        """Every scale names every item, mostly with 0*, so that all structures order their variables alike.

        With `unit`, the members' loadings are fixed at those signs. Without, the scales need `std_lv`.
        """
        crossed = {(lhs, rhs) for lhs, op, rhs in self.added if op == "=~"}

        def term(pair: Pair) -> Term:
            if pair in self.members:
                return _term(pair[1], None if unit is None else unit[pair])
            return _term(pair[1], None if pair in crossed else 0.0)

        loadings = [Formula((Term(s),), "=~", tuple(term((s, item)) for item in self.items)) for s in self.scales]
        return [*loadings, *self._covariances(), *(_formula(*key) for key in self.added if key[1] == "~~")]

    def text(self, markers: Mapping[str, str]) -> str:
        """A model file. Each scale begins with its marker, which gives the factor its unit and direction."""
        ordered = {s: sorted(self.items_of(s), key=markers[s].__ne__) for s in self.scales}
        loadings = [Formula((Term(s),), "=~", tuple(map(Term, items))) for s, items in ordered.items()]
        text = model_text([*loadings, *self._covariances()])
        remark = "# Exploratory: suggested by the data. Keep only what theory can justify."
        return f"{text}\n{remark}\n{model_text([_formula(*key) for key in self.added])}" if self.added else text

    def _covariances(self) -> list[Formula]:
        zeros = [
            _formula(one, "~~", other, 0.0) for one, other in self.scale_pairs if (one, other) in self.uncorrelated
        ]
        return zeros + [_formula(one, "~~", other) for one, other in self.covariances]


def read_structure(model: CompiledModel) -> Structure:
    """The allocation of a one-group model. Whatever a structure could not carry is refused, except fixed loadings."""
    table = model.table
    items, scales = table.roles.observed, table.roles.latent
    for term in (term for statement in model.statements if isinstance(statement, Formula) for term in statement.lhs):
        if any(modifier.kind == "efa" for modifier in term.modifiers):
            raise _unsupported(f"{term.name} is in an efa() block, where items have no one scale", term.span)
    if not scales:
        raise _unsupported("it has no scales", None)
    for statement in (*table.constraints, *table.definitions):
        raise _unsupported("it has constraints or defined parameters", statement.span)
    members = frozenset((p.lhs, p.rhs) for p in table.cells if p.op == "=~" and p.value != 0)
    for scale in scales:
        if sum(owner == scale for owner, _ in members) < FEWEST_ITEMS:
            raise _unsupported(f"{scale} has fewer than {FEWEST_ITEMS} items", table.roles.mentions[scale])
    for row, parameter in enumerate(table.parameters):
        if reason := _obstacle(parameter, scales, table.ties[row] != row):
            raise _unsupported(f"{formula_text(*parameter[:3])} {reason}", parameter.span)
    zeros = frozenset(
        (one, other)
        for one, other in combinations(scales, 2)
        if not table.cells[table.cell_of[key_of(one, "~~", other)]].free
    )
    free = [p for p in table.cells if p.op == "~~" and p.free and p.lhs != p.rhs and p.lhs not in scales]
    return Structure(items, scales, members, zeros, tuple((p.lhs, p.rhs) for p in free))


def written_signs(table: ParameterTable) -> dict[Pair, float]:
    """The scoring that the model states: its key, or else the signs of its fixed loadings beyond markers of 1."""
    signs: dict[Pair, float] = {}
    if (reverse := table.roles.reversed) is not None:
        return {(p.lhs, p.rhs): -1.0 if p.rhs in reverse else 1.0 for p in table.cells if p.op == "=~" and p.value != 0}
    for scale in table.roles.latent:
        fixed = {(scale, p.rhs): p.value for p in table.cells if p.op == "=~" and p.lhs == scale and p.value}
        if len(fixed) > 1 or min(fixed.values(), default=1) < 0:
            signs |= {pair: 1.0 if value > 0 else -1.0 for pair, value in fixed.items()}
    return signs


def _obstacle(p: Parameter, scales: tuple[str, ...], tied: bool) -> str:
    if p.group > 1:
        return "is written for several groups"
    if p.op == "~":
        return "is a regression"
    if p.op == "=~" and p.rhs in scales:
        return "makes a higher-order factor"
    if tied or p.lower is not None or p.upper is not None:
        return "is bounded or held equal to another parameter"
    if p.op == "~1":
        return "constrains the means" if (p.value != 0 if p.lhs in scales else not p.free) else ""
    if p.op == "~~" and (p.lhs in scales) != (p.rhs in scales):
        return "joins an item and a scale"
    if p.op == "~~" and not p.free and (p.lhs not in scales if p.lhs == p.rhs else p.value != 0):
        return "is fixed"
    return ""


def _unsupported(reason: str, span: Span | None) -> ModelError:
    remedy = "Give only the scales and their items, as in f =~ a + b + c, and add the rest to the refined model."
    return ModelError("not-an-allocation", f"This model cannot be refined: {reason}.", remedy, span)


def _term(name: str, value: float | None) -> Term:
    return Term(name, () if value is None else (Modifier("value", (value,)),))


def _formula(lhs: str, op: str, rhs: str, value: float | None = None) -> Formula:
    return Formula((Term(lhs),), op, (_term(rhs, value),))

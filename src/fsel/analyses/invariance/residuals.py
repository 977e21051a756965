"""Equal residual variances for ordered items, as constraints: they are 1/δ² less what the model explains."""

from collections.abc import Iterator, Sequence
from itertools import product

from fsel.compiler.restate import Settings
from fsel.compiler.table import Key, ParameterTable
from fsel.syntax.tree import Chain, Constraint, Expression, Name, Number


def obstacle(table: ParameterTable) -> str:
    """Why the constraints cannot be written, if they cannot."""
    if table.layout.depth is None:
        return "the model has a loop"
    if table.layout.ordered_sources:
        return "an ordered item predicts another variable"
    if table.roles.blocks:
        return "the loadings of an exploratory block cannot be constrained"
    return ""


def equal_residuals(table: ParameterTable, items: Sequence[str]) -> tuple[dict[Key, Settings], list[Constraint]]:
    """The labels to add, which keep the table's ties, and the constraints on them."""
    writer = _Writer(table)
    constraints = [
        Constraint(writer.residual(item, 0), "==", writer.residual(item, group))
        for item in items
        for group in range(1, table.groups)
    ]
    return writer.labels(), constraints


class _Writer:
    def __init__(self, table: ParameterTable) -> None:
        self._table, self._used = table, set[int]()
        self._written = {tie: p.label for tie, p in zip(table.ties, table.parameters, strict=True) if p.label}
        self._causes: dict[str, list[tuple[str, int]]] = {}
        for cell, p in enumerate(table.cells):
            if p.op in ("=~", "~"):
                effect, cause = (p.rhs, p.lhs) if p.op == "=~" else (p.lhs, p.rhs)
                if cause not in table.roles.covariates:
                    self._causes.setdefault(effect, []).append((cause, cell))

    def residual(self, item: str, group: int) -> Expression:
        scale = self._value(self._table.cell_of[item, "~*~", item], group)
        terms: list[Expression] = [Chain((Number(1.0), scale, scale), ("/", "/"))]
        for (one, up), (other, down) in product(self._routes(item), repeat=2):
            bridge = self._table.cell_of.get((min(one, other), "~~", max(one, other)))
            if bridge is not None and (up or down):
                factors = tuple(self._value(cell, group) for cell in (*up, bridge, *down))
                if Number(0.0) not in factors:
                    terms.append(Chain(factors, ("*",) * (len(factors) - 1)))
        return Chain(tuple(terms), ("-",) * (len(terms) - 1)) if len(terms) > 1 else terms[0]

    def labels(self) -> dict[Key, Settings]:
        table, size = self._table, len(self._table.cells)
        found: dict[Key, Settings] = {}
        for cell, first in enumerate(table.cells):
            rows = range(cell, len(table.parameters), size)
            own = tuple(self._label(row) * (table.ties[row] in self._used) for row in rows)
            if any(own):
                found[first[:3]] = own
        return found

    def _routes(self, name: str) -> Iterator[tuple[str, tuple[int, ...]]]:
        """Each variable whose residual reaches this one, with the cells on the way (Wright 1934)."""
        yield name, ()
        for cause, cell in self._causes.get(name, ()):
            yield from ((source, (cell, *cells)) for source, cells in self._routes(cause))

    def _value(self, cell: int, group: int) -> Expression:
        row = group * len(self._table.cells) + cell
        if (value := self._table.parameters[row].value) is not None:
            return Number(value)
        self._used.add(self._table.ties[row])
        return Name(self._label(row))

    def _label(self, row: int) -> str:
        tie = self._table.ties[row]
        return self._table.parameters[row].label or self._written.get(tie, f"strict.{tie + 1}")

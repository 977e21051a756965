"""The models of each step (Meredith 1993), with ordered items identified as by Wu and Estabrook (2016)."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.restate import Settings, restated
from fsel.compiler.table import Key, Parameter, formula_text
from fsel.compiler.ties import representatives
from fsel.syntax.tree import Constraint, Name

FAMILY = {"thresholds": "thresholds", "metric": "loadings", "scalar": "intercepts", "strict": "residuals"}
"""What each step adds to the equalities of the steps before it."""
_OPERATOR = {"thresholds": "|", "metric": "=~", "scalar": "~1", "strict": "~~"}


@dataclass(frozen=True, eq=False)
class Steps:
    configural: CompiledModel
    """Suited to the sample, with no equality across groups but those written."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Equal thresholds are a step of their own only if some item has more than the two that set its scale."""
        absent = ["thresholds"] * (max(self._ordered.values(), default=0) < 3) + ["strict"] * self.no_strict
        return ("configural", *(step for step in FAMILY if step not in absent))

    @cached_property
    def no_strict(self) -> bool:
        """The strict step of ordered items is under theta, where a constraint written under delta has another
        meaning.
        """
        table = self.configural.table
        on_items = (p for p in table.parameters if p.lhs in self._ordered or p.rhs in self._ordered)
        written = (p.label or (p.span and (p.op == "~*~" or (p.value and not self._identifies(p)))) for p in on_items)
        return not table.theta and (any(written) or (self._unit_written_twice and bool(self._ordered)))

    @property
    def _unit_written_twice(self) -> bool:
        factors = (
            factor
            for factor, names in self.configural.table.roles.indicators.items()
            if set(names) & set(self._ordered)
        )
        return any(len(self._markers(factor)) + self._fixed((factor, "~~", factor)) > 1 for factor in factors)

    @cached_property
    def items(self) -> tuple[str, ...]:
        roles = self.configural.table.roles
        measured = {name for names in roles.indicators.values() for name in names}
        return tuple(name for name in roles.observed if name in measured)

    @cached_property
    def higher_order(self) -> tuple[str, ...]:
        """The factors that only other factors measure, and whose means the model leaves at a fixed value."""
        indicators = self.configural.table.roles.indicators
        found = (factor for factor, names in indicators.items() if names and not set(names) & set(self.items))
        return tuple(factor for factor in found if self._fixed((factor, "~1", "")))

    @cached_property
    def exploratory(self) -> tuple[str, ...]:
        """The factors of efa() blocks. One of their loadings means nothing apart from the rotation."""
        return tuple(factor for block in self.configural.table.roles.blocks for factor in block.factors)

    def held(self, step: str) -> list[Key]:
        """The parameters that a step holds equal, and that could be set free again."""
        found = [p for p in self.configural.table.cells if p.op == _OPERATOR[step] and self._measures(p)]
        found = [p for p in found if p.lhs not in self.exploratory]
        return [p[:3] for p in found if self._separate(p[:3]) or self._identifies(p)]

    def model(self, step: str, freed: Collection[Key] = (), through_factors: bool = False) -> CompiledModel:
        """`through_factors` holds the lower factors' intercepts equal too, and frees the higher-order means."""
        if step == "configural":
            return self.configural
        if step == "strict" and self._ordered and not self.configural.table.theta:
            return Steps(self.configural.with_options(parameterization="theta")).model(step, freed)
        taken = list(FAMILY)[: list(FAMILY).index(step) + 1]
        families = [FAMILY[own] for own in taken if own != "thresholds" or self._ordered]
        held = [key for own in taken for key in self.held(own)]
        values = dict(self._released(taken, [key for key in held if key in freed]))
        if "scalar" in taken:
            values |= self._means(through_factors)
        cells = self.configural.table.cells
        outside = [p[:3] for p in cells if p.op in ("~1", "~~") and self._beside_measurement(p)]
        options = self.configural.options.replace(
            group_equal=tuple(families),
            group_partial=tuple(formula_text(*key) for key in (*freed, *outside)),
        )
        equal = [key for key in held if key not in freed]
        statements = [*restated(self.configural.statements, values), *self._equal_labels(equal)]
        return compile_model(statements, options)

    @property
    def _ordered(self) -> Mapping[str, int]:
        return self.configural.table.thresholds

    def _rows(self, key: Key) -> Sequence[Parameter]:
        table = self.configural.table
        return table.parameters[table.cell_of[key] :: len(table.cells)]

    def _fixed(self, key: Key) -> bool:
        """At one value in all groups."""
        values = {row.value for row in self._rows(key)}
        return len(values) == 1 and None not in values

    def _later_free(self, key: Key) -> Settings:
        first, *later = self._rows(key)
        return (first.value, *[None] * len(later))

    def _measures(self, p: Parameter) -> bool:
        return p.op == "=~" or (p.lhs in self.items and (p.op != "~~" or p.lhs == p.rhs))

    def _beside_measurement(self, p: Parameter) -> bool:
        """The intercept or variance of an observed variable that is no item."""
        return p.lhs in self.configural.observed and p.lhs not in self.items and p.rhs in ("", p.lhs)

    def _separate(self, key: Key) -> bool:
        """Whether the configural model estimates it in each group."""
        table = self.configural.table
        ties = table.ties[table.cell_of[key] :: len(table.cells)]
        return all(row.free for row in self._rows(key)) and len(set(ties)) == len(ties)

    def _markers(self, factor: str) -> list[Key]:
        keys = ((factor, "=~", name) for name in self.configural.table.roles.indicators[factor])
        return [key for key in keys if self._rows(key)[0].value]

    def _identifies(self, p: Parameter) -> bool:
        """Whether it is fixed only to identify the configural model."""
        if p.op == "=~":
            unit = (p.lhs, "~~", p.lhs)
            return self._markers(p.lhs) == [p[:3]] and self._fixed(p[:3]) and self._separate(unit)
        return p.lhs in self._ordered and (p.op == "~~" or (p.op == "~1" and p.span is None))

    def _released(self, taken: list[str], freed: list[Key]) -> Iterator[tuple[Key, Settings]]:
        """What is fixed in the first group only, now that equalities carry its units to the others."""
        keys = [key for key in freed if self._fixed(key)]
        if "metric" in taken:
            unit_op = "~~" if self.configural.table.theta else "~*~"
            for factor, names in self.configural.table.roles.indicators.items():
                unit = (factor, "~~", factor)
                written = self._rows(unit)[0].span and self._rows(unit)[0].value and factor not in self.exploratory
                if names and written and not self._markers(factor):
                    keys.append(unit)
            anchors = () if "scalar" in taken else self._binary_anchors
            binary = [y for y, count in self._ordered.items() if count == 1 and y not in anchors]
            keys += [(y, unit_op, y) for y in binary if "strict" not in taken or y not in self.items]
        yield from ((key, self._later_free(key)) for key in keys if self._fixed(key))

    @cached_property
    def _binary_anchors(self) -> list[str]:
        """Until intercepts are equal, linked factors whose items are all binary need one item's scale fixed."""
        table = self.configural.table
        links = [(table.position[p.lhs], table.position[p.rhs]) for p in table.cells if p.op == "=~" and p.value != 0]
        links = [(factor, item) for factor, item in links if item < len(table.roles.observed)]
        linked: dict[int, list[str]] = {}
        for name, first in zip(table.roles.observed, representatives(len(table.position), links), strict=False):
            linked.setdefault(first, []).append(name)
        return [names[0] for names in linked.values() if all(self._ordered.get(name) == 1 for name in names)]

    def _means(self, through_factors: bool) -> dict[Key, Settings]:
        """Item intercepts identify the means of the factors that they measure, and of no factor above those."""
        indicators = self.configural.table.roles.indicators
        lower = {name for factor in self.higher_order for name in indicators[factor]}
        found: dict[Key, Settings] = {}
        for factor, names in indicators.items():
            if self._fixed(key := (factor, "~1", "")):
                free = bool(names) and factor not in (lower if through_factors else self.higher_order)
                found[key] = self._later_free(key) if free else (self._rows(key)[0].value,)
        return found

    def _equal_labels(self, keys: Iterable[Key]) -> Iterator[Constraint]:
        """Equality across groups passes over labelled parameters, so those are tied by their labels."""
        for key in keys:
            labels = dict.fromkeys(row.label for row in self._rows(key) if row.label and row.free)
            yield from (Constraint(Name(one), "==", Name(other)) for one, other in pairwise(labels))

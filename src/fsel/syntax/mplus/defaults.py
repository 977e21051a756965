"""What Mplus assumes of a parameter that a model does not mention (Muthén and Muthén, Mplus User's Guide, ch. 14)."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from fsel.syntax.mplus.mentions import Growth, Key
from fsel.syntax.tree import CONSTANT


class MplusParameter(NamedTuple):
    """A parameter in one group."""

    fixed: float | None = None
    """None if free."""
    start: float | None = None
    label: str = ""


FREE, ZERO, ONE = MplusParameter(), MplusParameter(0.0), MplusParameter(1.0)


class MplusDefaults:
    def __init__(
        self,
        keys: Iterable[Key],
        factors: Collection[str],
        groups: int,
        growths: Sequence[Growth] = (),
        covariances: bool = True,
    ) -> None:
        """`keys` are the parameters that the model mentions."""
        paths = [key for key in keys if key[1] in ("=~", "~") and key[2] != CONSTANT]
        self._factors, self._groups, self._covariances = factors, groups, covariances
        self._measured = {rhs for _, op, rhs in paths if op == "=~"}
        regressed = dict.fromkeys(lhs for lhs, op, _ in paths if op == "~")
        predictors = dict.fromkeys(rhs for _, op, rhs in paths if op == "~")
        explained = self._measured | set(regressed)
        self.predictors = [name for name in predictors if name not in explained and name not in factors]
        """The observed variables that only predict."""
        self.correlated = (
            [name for name in factors if name not in explained],
            [name for name in regressed if name not in predictors and name not in self._measured],
            self.predictors,
        )
        """The sets within which every pair covaries."""
        self._set_of = {name: at for at, names in enumerate(self.correlated) for name in names}
        self._growth_of = {name: growth for growth in growths for name in (*growth.outcomes, *growth.factors)}

    def cell(self, key: Key, group: int) -> MplusParameter:
        """`group` counts from 0, in the order of the groups' values."""
        lhs, op, rhs = key
        if op == "~~":
            together = lhs in self._set_of and self._set_of[lhs] == self._set_of.get(rhs)
            return FREE if lhs == rhs or (together and (self._covariances or self._set_of[lhs] == 2)) else ZERO
        if op == "~*~":
            return FREE if self._rescaled(lhs, group) else ONE
        if op == "|" or rhs == CONSTANT:
            return self._location(key, group)._replace(label=self.equality(key))
        return ZERO

    def equality(self, key: Key) -> str:
        """The label that holds a parameter equal across groups or over time, or nothing."""
        lhs, op, rhs = key
        growth = self._growth_of.get(lhs)
        if op == "|" and growth:
            return f"{growth.outcomes[0]}.{rhs}"
        if self._groups > 1 and op == "=~" and rhs not in self._factors:
            return path_label(key)
        if self._groups > 1 and lhs in self._measured and lhs not in self._factors and (op == "|" or rhs == CONSTANT):
            return f"{lhs}.{rhs or 'int'}"
        return ""

    def unlike_lavaan(self, observed: Sequence[str], thresholds: Mapping[str, int], means: bool) -> Iterator[Key]:
        """The parameters to write out, because lavaan's defaults might treat them otherwise."""
        yield from ((item, "|", f"t{step + 1}") for item, count in thresholds.items() for step in range(count))
        yield from ((item, "~*~", item) for item in thresholds if self._rescaled(item, self._groups - 1))
        for names in () if self._covariances else self.correlated[:2]:
            yield from ((one, "~~", other) for one, other in combinations(names, 2))
        for name in (*observed, *self._factors) if means else ():
            grouped = self._groups > 1 and (name in self._measured or name in self._factors)
            if name not in thresholds and (grouped or name in self._growth_of):
                yield name, "~", CONSTANT

    def _rescaled(self, item: str, group: int) -> bool:
        growth = self._growth_of.get(item)
        return item in self._measured and (group > 0 or (growth is not None and item != growth.outcomes[0]))

    def _location(self, key: Key, group: int) -> MplusParameter:
        name, op, _ = key
        growth = self._growth_of.get(name)
        if op == "|" or (growth is None and name not in self._factors):
            return FREE
        if growth is None:
            return FREE if group else ZERO
        if name in growth.outcomes:
            return ZERO
        return ZERO if name == growth.factors[0] and not growth.anchored and not group else FREE


def path_label(key: Key) -> str:
    return f"{key[0]}.{'by' if key[1] == '=~' else 'on'}.{key[2]}"

"""The parameters that lavaan's sem() adds to a model, and which parameters it fixes unasked."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

from fsel.compiler.options import ModelOptions
from fsel.compiler.table import Key, Roles


class Status(NamedTuple):
    free: bool
    value: float | None


FREE, ZERO, ONE = Status(True, None), Status(False, 0.0), Status(False, 1.0)
MINUS_ONE = Status(False, -1.0)
"""The loading of a marker that the key reverses, so that the factor points the way of its scale."""
SUPPLIED = Status(False, None)
"""Neither estimated nor fixed by the model: a covariate's moment, or what an ordered item's unit implies."""


class Defaults:
    def __init__(
        self, roles: Roles, options: ModelOptions, thresholds: Mapping[str, int], means: bool, off_curve: set[str]
    ) -> None:
        """`off_curve` holds the variables whose means the option `growth` leaves alone."""
        self.exempt: set[Key] = set()
        """What `group_partial` names."""
        self._growing = {*roles.observed, *roles.latent} - off_curve if options.growth else set()
        self._roles, self._options, self._thresholds, self._means = roles, options, thresholds, means
        self._covariates = set(() if options.random_x else roles.covariates)
        factors_of = Counter(name for names in roles.indicators.values() for name in names)
        self._lone = {names[0] for names in roles.indicators.values() if len(names) == 1 and factors_of[names[0]] == 1}
        self._block_of = {factor: block for block in roles.blocks for factor in block.factors}

    def keys(self) -> Iterator[Key]:
        """Every parameter that the model has without being told, in lavaan's order."""
        roles = self._roles
        yield from ((item, "|", f"t{k + 1}") for item, count in self._thresholds.items() for k in range(count))
        yield from ((name, "~~", name) for name in roles.observed + roles.latent if name not in roles.covariates)
        sets = roles.exogenous_factors, roles.outcomes, *(block.factors for block in roles.blocks)
        yield from dict.fromkeys((one, "~~", other) for names in sets for one, other in combinations(names, 2))
        yield from ((one, "~~", other) for one, other in combinations_with_replacement(roles.covariates, 2))
        yield from ((item, "~*~", item) for item in self._thresholds)
        if self._means:
            yield from ((name, "~1", "") for name in roles.observed + roles.latent)

    def status(self, key: Key, group: int, written: bool) -> Status:
        """Whether a parameter without a value or NA is free. `group` counts from 0."""
        lhs, op, rhs = key
        if op == "=~":
            return FREE if self._released(key, group) else self._loading(lhs, rhs)
        if op == "~~" and lhs in self._block_of and rhs in self._block_of[lhs].factors:
            return self._within_block(key, group, written)
        if op in ("~~", "~*~") and lhs == rhs and lhs in self._thresholds:
            return self._unit(key, group, written) if self.sets_unit(key) else SUPPLIED
        if op == "~~" and lhs == rhs and lhs in self._roles.indicators and self._options.std_lv:
            if self._shared("loadings", group) and not self._held(key, "lv.variances", group):
                return FREE
            return ZERO if lhs in self._lone and not written else ONE

        if written or op == "|":
            return FREE
        if lhs in self._covariates:
            return SUPPLIED
        return self._intercept(lhs, group) if op == "~1" else self._covariance(lhs, rhs)

    def sets_unit(self, key: Key) -> bool:
        """Whether it is an ordered item's scaling factor under delta, or its residual variance under theta."""
        op = "~~" if self._options.parameterization == "theta" else "~*~"
        return key[0] in self._thresholds and key[1:] == (op, key[0])

    def family(self, key: Key) -> str:
        """The name under which `group_equal` knows a parameter."""
        lhs, op, rhs = key
        latent = lhs in self._roles.indicators
        if lhs in self._roles.predictors and (op == "~1" or (op == "~~" and rhs in self._roles.predictors)):
            return ""  # a covariate's own moments are no part of what is compared
        if op == "~~" and latent and rhs in self._roles.indicators:
            return "lv.variances" if lhs == rhs else "lv.covariances"
        if op == "~~" and not latent and rhs not in self._roles.indicators:
            return "residuals" if lhs == rhs else "residual.covariances"
        if op == "~1":
            return "means" if latent else "intercepts"
        return {"=~": "loadings", "~": "regressions", "|": "thresholds"}.get(op, "")

    def _shared(self, family: str, group: int) -> bool:
        return group > 0 and family in self._options.group_equal

    def _held(self, key: Key, family: str, group: int) -> bool:
        return self._shared(family, group) and key not in self.exempt

    def _released(self, key: Key, group: int) -> bool:
        """Whether `group_partial` sets it free of the first group's value."""
        return key in self.exempt and self._shared(self.family(key), group)

    def _unit(self, key: Key, group: int, written: bool) -> Status:
        """Two equal thresholds carry an item's unit to the later groups."""
        if written or self._released(key, group):
            return FREE
        if key[1] == "~~" and self._held(key, "residuals", group):
            return ONE
        return FREE if self._shared("thresholds", group) and self._thresholds[key[0]] > 1 else ONE

    def _loading(self, factor: str, item: str) -> Status:
        if self._options.std_lv or factor in self._block_of or self._roles.indicators[factor][0] != item:
            return FREE
        return MINUS_ONE if item in self._options.reverse else ONE

    def _within_block(self, key: Key, group: int, written: bool) -> Status:
        """Where loadings equal the first group's, the factors are free to have other variances and covariances."""
        if self._shared("loadings", group) and not self._held(key, "lv.variances", group):
            return FREE
        uncorrelated = (self._options.orthogonal and not written) or self._options.rotation == "varimax"
        return ONE if key[0] == key[2] else ZERO if uncorrelated else FREE

    def _covariance(self, lhs: str, rhs: str) -> Status:
        if lhs == rhs:
            return ZERO if lhs in self._lone else FREE
        factors = self._roles.indicators
        return ZERO if self._options.orthogonal and lhs in factors and rhs in factors else FREE

    def _intercept(self, name: str, group: int) -> Status:
        key = (name, "~1", "")
        if name in self._roles.indicators:
            shifted = self._shared("intercepts", group) and not self._held(key, "means", group)
            return FREE if name in self._growing or shifted else ZERO
        if name in self._thresholds:
            return FREE if self._shared("thresholds", group) and not self._held(key, "intercepts", group) else ZERO
        return ZERO if name in self._growing and not self._released(key, group) else FREE

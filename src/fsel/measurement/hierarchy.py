"""Which factors stand above others, in bifactor and higher-order models."""

from fsel.compiler.table import ParameterTable
from fsel.measurement.keys import method_factors


def indicators_of(table: ParameterTable) -> dict[str, tuple[str, ...]]:
    """Each factor's indicators, less those whose loading is fixed at 0. A method factor has none."""
    methods = method_factors(table)
    loading = {
        (p.lhs, p.rhs) for p in table.parameters if p.op == "=~" and (p.free or p.value) and p.lhs not in methods
    }
    return {f: tuple(name for name in names if (f, name) in loading) for f, names in table.roles.indicators.items()}


def general_factors(table: ParameterTable) -> list[str]:
    """The factors of a bifactor model that cover the items of at least two narrower ones."""
    items = {factor: set(names) for factor, names in indicators_of(table).items() if names}
    return [factor for factor, own in items.items() if sum(other < own for other in items.values()) >= 2]


def higher_order_factors(table: ParameterTable) -> list[str]:
    return [factor for factor, names in indicators_of(table).items() if set(names) & set(table.roles.latent)]

"""An Mplus input file brought together with its data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fsel.data.missing_codes import MissingCodes
from fsel.data.options import DataOptions
from fsel.data.rows import choose_rows
from fsel.diagnostics import DataError, OptionError
from fsel.io.cells import tidy
from fsel.io.declared import declared
from fsel.io.read import Data, open_table
from fsel.io.table import DataTable
from fsel.syntax.mplus.script import Script
from fsel.syntax.mplus.setup import Setup
from fsel.syntax.tree import Statement


class Binding(NamedTuple):
    statements: tuple[Statement, ...]
    table: DataTable
    options: dict[str, Any]


def bind_script(script: Script, data: Data, options: Mapping[str, Any]) -> Binding:
    """The options given override those that the file implies, except its groups, on which the model is built."""
    setup = script.setup
    table = declared(open_table(data), setup)
    options = setup.options | dict(options)
    if options.get("cov") and not setup.summaries:
        return Binding(script.statements(means=False), table, options)
    spelling = {name: tidy(table.columns[table.find(name)]) for name in script.observed}
    by_rows = DataOptions().over(options)
    codes = MissingCodes(table, by_rows.na)
    rows = choose_rows(table, by_rows, codes).table if setup.grouping or setup.categorical else table
    thresholds, order = None, None
    if setup.grouping is not None:
        column = tidy(table.columns[table.find(setup.grouping)])
        if str(options.get("group", column)).casefold() != column.casefold():
            raise OptionError("ignored-option", f"--group conflicts with GROUPING IS {column}.", "Leave one out.")
        options["group"] = column
        options.setdefault("reference", tidy(min(setup.groups.values())))
        order = _group_order(rows, setup, column, codes, options["reference"])
    if setup.categorical:
        options.setdefault("ordered", [spelling[name] for name in setup.categorical])
        thresholds = _threshold_counts(rows, script, codes, options)
    return Binding(script.statements(spelling, thresholds, order), table, options)


def _group_order(table: DataTable, setup: Setup, column: str, codes: MissingCodes, reference: object) -> list[int]:
    """The declared groups as results number them: the reference, then in order of first appearance."""
    found = list(dict.fromkeys(codes.numbers(table, [column])[:, 0].tolist()))
    for label, value in setup.groups.items():
        if value not in found:
            cause = f"No row of {table.name} is in the group {label} ({column} = {value:g})."
            raise DataError("bad-groups", cause, "Check GROUPING.")
    values = list(setup.groups.values())
    found.sort(key=lambda value: tidy(value) != tidy(reference))
    return [values.index(value) for value in found if value in values]


def _threshold_counts(
    table: DataTable, script: Script, codes: MissingCodes, options: Mapping[str, Any]
) -> dict[str, int]:
    """One less than the number of categories in the rows that will be used."""
    setup = script.setup
    values = codes.numbers(table, setup.categorical, setup.categorical)
    required = (script.observed if options.get("missing") == "listwise" else []) + [setup.grouping or ""]
    if names := list(filter(None, required)):
        values = values[~np.isnan(codes.numbers(table, names, script.observed)).any(1)]
    sizes = (len(np.unique(column[~np.isnan(column)])) for column in values.T)
    return {name: min(max(1, size - 1), 999) for name, size in zip(setup.categorical, sizes, strict=True)}

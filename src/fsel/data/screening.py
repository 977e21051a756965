"""Checks on the values of the columns that a model uses."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from fsel.algebra.linalg import Array, null_space, reciprocal_condition
from fsel.diagnostics import DataError, Diagnostic, counted, listing
from fsel.io.table import DataTable

_LIKELY_CODE = re.compile(r"-[1-9]|[89]|-?(9+[5-9]|77+|88+|66+)")
_SINGULAR = 1e-12
LARGEST = 1e50


def looks_like_code(value: float) -> bool:
    return value % 1 == 0 and bool(_LIKELY_CODE.fullmatch(f"{value:.0f}"))


def refuse_infinite(table: DataTable, names: Sequence[str], values: Array) -> None:
    wild = np.abs(values) > LARGEST
    if wild.any():
        row, column = np.argwhere(wild)[0]
        cause = f"{table.name}, {table.place(row)}: column {names[column]} holds {values[row, column]:g}."
        raise DataError("infinite-value", cause, "Correct it, or leave the cell empty.")


def refuse_uninformative(
    names: Sequence[str], low: Array, high: Array, where: str, may_be_empty: Collection[str] = ()
) -> None:
    """`low` and `high` are each column's extremes; `where` names the rows, as in ' in group A'."""
    if (high - low >= 1 / LARGEST).all():
        return
    if empty := [name for name, value in zip(names, low, strict=True) if np.isnan(value) and name not in may_be_empty]:
        cause = f"There are no observed values of {listing(empty)}{where}."
        raise DataError("empty-column", cause, "Take it out of the model, or check the file.")
    if constant := [name for name, same in zip(names, low == high, strict=True) if same]:
        cause = f"There is no variance in {listing(constant)}{where}: every row has the same value."
        raise DataError("constant-column", cause, "Take it out of the model.")
    if tiny := [name for name, spread in zip(names, high - low, strict=True) if spread < 1 / LARGEST]:
        cause = f"The values of {listing(tiny)}{where} differ by less than {1 / LARGEST:g}, too little to compute with."
        raise DataError("tiny-values", cause, "Multiply them by a power of ten.")


def likely_codes(names: Sequence[str], values: Array, low: Array, high: Array) -> Iterator[Diagnostic]:
    """Extremes such as 99 or -9 that lie far from a column's other values."""
    suspects: dict[float, dict[str, str]] = {}
    for extremes in (low, high):
        for column in np.flatnonzero(extremes == np.round(extremes)).tolist():
            code = extremes[column]
            if looks_like_code(code) and _stands_apart(values[:, column], code):
                times = counted(int((values[:, column] == code).sum()), "row")
                suspects.setdefault(code, {})[names[column]] = f"{names[column]} ({times})"
    for code, columns in suspects.items():
        cause = (
            f"{code:.0f} in {listing(columns.values())} lies far from the other values and looks like a missing code."
        )
        remedy = f"It was used as a number. If it is a code, pass --na '{','.join(columns)}={code:.0f}'."
        yield Diagnostic("likely-missing-code", cause, remedy)


def _stands_apart(column: Array, code: float) -> bool:
    distinct = np.unique(column[~np.isnan(column)])
    coded = [value for value in distinct[[0, 1, -2, -1]] if abs(value) > 60 and looks_like_code(value)]
    rest = column[~np.isnan(column) & ~np.isin(column, [code, *coded])]
    return len(distinct) > 2 and len(rest) > 1 and bool(np.abs(rest - code).min() > 2.5 * rest.std() > 0)


def refuse_singular(names: Sequence[str], cov: Array, n: float, where: str, incomplete: bool = False) -> None:
    if n <= len(names):
        cause = f"There are {counted(int(n), 'usable row')}{where} for {counted(len(names), 'variable')}."
        raise DataError(
            "too-few-rows", cause, "The likelihood needs more rows than variables, and many more to mean much."
        )
    if reciprocal_condition(cov) > _SINGULAR:
        return
    weights = np.abs(null_space(cov, _SINGULAR * len(names) ** 2)).max(1, initial=0)
    involved = listing(name for name, weight in zip(names, weights, strict=True) if weight > 0.02 * weights.max())
    cause = f"The covariance matrix{where} is not positive definite, because of {involved}."
    remedy = "One of them is a copy or a sum of the others, or a value is mistyped. Take one out of the model."
    if incomplete:
        remedy += " With missing values, too few rows that hold all of them have the same effect."
    raise DataError("singular-data", cause, remedy)

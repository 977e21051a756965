"""The categories of ordered items: finding them, numbering them, and checking that every group has them all."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from fsel.algebra.linalg import Array, slices
from fsel.diagnostics import DataError, Diagnostic, listing

_FIRST_ROWS = 64
FEW_CATEGORIES = 4
"""From five categories on, robust ML does about as well as WLSMV (Rhemtulla, Brosseau-Liard and Savalei 2012)."""
MOST_CATEGORIES = 50
MOST_RATINGS = 12
"""With more distinct values than this, a column is hardly a rating scale."""


def find_categories(
    rows: Sequence[Array], names: Sequence[str], ordered: Sequence[str], groups: Sequence[str]
) -> dict[str, Array]:
    """Each ordered item's distinct values, rising, over the rows (n, p) of all the groups."""
    found = {}
    for name in ordered:
        column = names.index(name)
        by_group = [own[~np.isnan(own)] for own in (np.unique(group[:, column]) for group in rows)]
        found[name] = values = np.unique(np.concatenate(by_group))
        if len(values) > MOST_CATEGORIES:
            cause = f"{name} has {len(values):,} distinct values; an ordered item may have {MOST_CATEGORIES}."
            raise DataError("too-many-categories", cause, "It looks continuous: name only the others in --ordered.")
        for group, own in zip(groups, by_group, strict=False):
            if 0 < len(own) < len(values):
                absent = listing(f"{value:g}" for value in np.setdiff1d(values, own))
                cause = f"Nobody in group {group} answered {absent} to {name}, so it lacks a threshold there."
                raise DataError("absent-category", cause, "Merge that category with its neighbour, in every group.")
    return found


def category_numbers(rows: Array, names: Sequence[str], categories: Mapping[str, Array]) -> Array:
    """Rows (n, p) with each ordered item's values replaced by 0, 1, ... Missing values stay NaN."""
    numbers = np.array(rows, order="F")
    for name, values in categories.items():
        column = numbers[:, names.index(name)]
        column[:] = np.where(np.isnan(column), np.nan, (column > values[:-1, None]).sum(0, dtype=np.uint8))
    return numbers


def has_few_values(values: Array, most: int) -> bool:
    """Missing values aside. Continuous values are told from their first rows."""
    found = np.zeros(0)
    for part in (slice(_FIRST_ROWS), *slices(len(values), 16 * values[:1].size)):
        found = np.union1d(found, values[part])
        if np.count_nonzero(~np.isnan(found)) > most:
            return False
    return True


def category_notes(categories: Mapping[str, Array]) -> list[Diagnostic]:
    notes = []
    if many := [f"{name} ({len(values)})" for name, values in categories.items() if len(values) > MOST_RATINGS]:
        cause = f"Some ordered items have more than {MOST_RATINGS} categories: {listing(many)}."
        notes.append(Diagnostic("many-categories", cause, "They are usually better treated as continuous."))
    skipping = [n for n, v in categories.items() if len(v) <= MOST_RATINGS and np.diff(v).min() == 1 < np.diff(v).max()]
    if skipping:
        cause = f"Nobody chose one of the middle categories of {listing(skipping)}."
        notes.append(Diagnostic("skipped-category", cause, "Thresholds are numbered over the categories that occur."))
    return notes


def merged_categories(
    rows: Sequence[Array], names: Sequence[str], ordered: Sequence[str]
) -> tuple[list[Array], list[str]]:
    """The groups' rows, with each answer that some group never gave counted as its neighbour; and those changes."""
    rows, changes = [group.copy() for group in rows], []
    for name in ordered:
        columns = [group[:, names.index(name)] for group in rows]
        seen = [np.unique(column[~np.isnan(column)]) for column in columns]
        shared, middle = (
            reduce(np.intersect1d, [values for values in seen if len(values)]),
            np.nanmedian(np.concatenate(columns)),
        )
        if len(shared) < 2:
            raise DataError("absent-category", f"The groups share fewer than two answers to {name}.")
        for value in np.setdiff1d(np.concatenate(seen), shared):
            neighbour = min(shared, key=lambda other: (abs(other - value), abs(other - middle)))
            changes.append(f"{name}: {value:g} with {neighbour:g}")
            for column in columns:
                column[column == value] = neighbour
    return rows, changes

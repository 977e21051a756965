"""Many data sets as one batch. One that cannot be used is set aside with its reason, and does not stop the others."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from fsel.data.dataset import Dataset
from fsel.data.options import DataOptions
from fsel.data.ranges import are_ratings, observed_range
from fsel.diagnostics import DataError, Diagnostic, FselError, IdentificationError, listing
from fsel.io.frames import ArrayTable
from fsel.io.read import Data, open_table
from fsel.io.table import DataTable
from fsel.stats.moments import Moments, complete_moments

Failures = dict[int, Diagnostic]
"""Why each of some data sets, by number, cannot be fitted."""


def sources_of(data_sets: Iterable[Data], names: Sequence[str]) -> list[Data]:
    """Each as a path or a table. A bare array has the columns `names`."""
    if isinstance(data_sets, str | os.PathLike) or hasattr(data_sets, "columns") or not isinstance(data_sets, Iterable):
        raise DataError("not-a-batch", "fit_many takes a list of data sets.", "For a single one, use fit.")
    sources: list[Data] = []
    for number, data in enumerate(data_sets):
        if isinstance(data, np.ndarray) and data.shape[1:] != (len(names),):
            cause = f"Data set {number} has the shape {data.shape}, not (rows, {len(names)})."
            raise DataError("bad-shape", cause, f"The columns are model.observed: {listing(names)}.")
        if not isinstance(data, str | os.PathLike | DataTable):
            data = ArrayTable(data, names) if isinstance(data, np.ndarray) else open_table(data)
            data.name = f"data set {number}"
        sources.append(data)
    if not sources:
        raise DataError("no-rows", "There are no data sets.")
    return sources


def read_many(sources: Sequence[Data], read: Callable[[Data], Dataset]) -> tuple[dict[int, Dataset], Failures]:
    """The data sets that have the commonest groups and categories, with those groups in one order."""
    found, errors = dict[int, Dataset](), dict[int, FselError]()
    for number, source in enumerate(sources):
        try:
            found[number] = read(source)
        except (DataError, IdentificationError) as error:
            errors[number] = error
    if not found:
        raise errors[0]
    shapes = {number: _shape(dataset) for number, dataset in found.items()}
    usual = Counter(shapes.values()).most_common(1)[0][0]
    model = next(found[number] for number, shape in shapes.items() if shape == usual)
    failures = {number: error.diagnostic for number, error in errors.items()}
    failures |= {number: _unlike(found[number], model) for number, shape in shapes.items() if shape != usual}
    missing = next(
        (own.missing for n, own in found.items() if n not in failures and own.missing != "listwise"), "listwise"
    )
    return {n: _in_group_order(own, model, missing) for n, own in found.items() if n not in failures}, failures


def plain_moments(sources: Sequence[Data], first: Dataset) -> Moments | None:
    """The quick way, for complete numbers in memory whose ratings keep to the range of the first data set.

    None if some data set needs a closer look.
    """
    if first.options != DataOptions() or first.missing != "listwise" or first.categories:
        return None
    ratings, span, summaries = are_ratings(first.rows[0]), observed_range(first.rows[0]), []
    for source in sources:
        try:
            rows = source.plain_numbers(source.find_all(first.names)) if isinstance(source, DataTable) else None
        except DataError:
            return None
        if (
            rows is None
            or len(rows) <= len(first.names)
            or (ratings and not span[0] <= rows.min() <= rows.max() <= span[1])
        ):
            return None
        with np.errstate(all="ignore"):
            summaries.append((len(rows), *complete_moments(rows)))
    n, mean, cov = (np.array(part, dtype=float)[:, None] for part in zip(*summaries, strict=True))
    moments = Moments(n, mean, cov)
    return moments if np.isfinite(cov).all() and np.isfinite(moments.saturated_logl).all() else None


def _shape(dataset: Dataset) -> Hashable:
    return frozenset(dataset.group_names), tuple(tuple(values.tolist()) for values in dataset.categories.values())


def _unlike(dataset: Dataset, usual: Dataset) -> Diagnostic:
    name = dataset.source.name
    if set(dataset.group_names) != set(usual.group_names):
        cause = f"{name} has the groups {listing(dataset.group_names)}, not {listing(usual.group_names)}."
        return Diagnostic("bad-groups", cause)
    items = (item for item, values in usual.categories.items() if not np.array_equal(values, dataset.categories[item]))
    return Diagnostic("absent-category", f"In {name}, {listing(items)} has other categories than in most data sets.")


def _in_group_order(dataset: Dataset, usual: Dataset, missing: str) -> Dataset:
    if dataset.group_names == usual.group_names:
        return dataset if dataset.missing == missing else replace(dataset, missing=missing)
    order = [dataset.group_names.index(name) for name in usual.group_names]
    rows, positions = tuple(dataset.rows[g] for g in order), tuple(dataset.positions[g] for g in order)
    return replace(
        dataset, rows=rows, positions=positions, group_names=usual.group_names, missing=missing, unfitted=None
    )

"""Many data sets as one batch of moments."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fsel.data.frames import ArrayTable
from fsel.data.moments import Moments, complete_moments, moments_of
from fsel.data.options import DataOptions
from fsel.data.read import Data, open_table
from fsel.data.sample import Sample, draw_sample
from fsel.data.table import Table
from fsel.diagnostics import DataError, Diagnostic, listing


def tables_of(data_sets: Iterable[Data], names: Sequence[str]) -> list[Table]:
    """A bare array has the columns `names`."""
    if isinstance(data_sets, str | os.PathLike) or hasattr(data_sets, "columns") or not isinstance(data_sets, Iterable):
        raise DataError("not-a-batch", "fit_many takes a list of data sets.", "For a single one, use fit.")
    tables: list[Table] = []
    for number, data in enumerate(data_sets):
        if isinstance(data, np.ndarray) and data.shape[1:] != (len(names),):
            cause = f"Data set {number} has the shape {data.shape}, not (rows, {len(names)})."
            raise DataError("bad-shape", cause, f"The columns are model.observed: {listing(names)}.")
        tables.append(ArrayTable(data, names) if isinstance(data, np.ndarray) else open_table(data))
        if not isinstance(data, str | os.PathLike | Table):
            tables[-1].name = f"data set {number}"
    if not tables:
        raise DataError("no-rows", "There are no data sets.")
    return tables


def many_moments(
    tables: Sequence[Table], names: Sequence[str], options: DataOptions
) -> tuple[Moments, Sample, list[Diagnostic]]:
    """The moments, a sample that stands for all as to groups and gaps, and what was noticed in screening.

    Complete numeric data sets after the first are not screened: one that cannot be fitted fails by itself.
    """
    first = draw_sample(tables[0], names, options)
    if options == DataOptions(na=options.na) and first.missing == "listwise":
        with np.errstate(all="ignore"):
            summaries = [(len(rows := table.numbers(names, options.na)), *complete_moments(rows)) for table in tables]
        n, mean, cov = (np.array(part, dtype=float)[:, None] for part in zip(*summaries, strict=True))
        if np.isfinite(cov).all():
            return Moments(n, mean, cov), first, list(first.notes)
    samples = [first, *(with_group_order(draw_sample(table, names, options), first) for table in tables[1:])]
    notes = list(dict.fromkeys(note for sample in samples for note in sample.notes))
    example = next((sample for sample in samples if sample.missing != "listwise"), first)
    if options.cov:
        parts = [(sample.moments.n, sample.moments.mean, sample.moments.cov) for sample in samples]
        n, mean, cov = map(np.concatenate, zip(*parts, strict=True))
        return Moments(n, mean, cov), first, notes
    return moments_of([sample.rows for sample in samples], example.missing != "listwise"), example, notes


def with_group_order(sample: Sample, first: Sample) -> Sample:
    """The sample with its groups in the order of the first data set's."""
    if set(sample.group_names) != set(first.group_names):
        cause = f"{sample.table.name} has the groups {listing(sample.group_names)}, not {listing(first.group_names)}."
        raise DataError("bad-groups", cause, "Every data set needs the same groups.")
    for name, values in first.categories.items():
        if not np.array_equal(values, sample.categories[name]):
            cause = f"The categories of {name} in {sample.table.name} are not those in {first.table.name}."
            raise DataError("absent-category", cause, "Merge the rare ones, or fit these data sets one by one.")
    order = [sample.group_names.index(name) for name in first.group_names]
    return replace(sample, rows=tuple(sample.rows[group] for group in order)) if order else sample

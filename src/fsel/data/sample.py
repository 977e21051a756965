"""The rows and columns that an analysis uses, checked and sorted into groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.data import screening
from fsel.data.categories import category_notes, category_numbers, find_categories
from fsel.data.matrix import read_matrix
from fsel.data.moments import Moments, complete_moments, moments_of
from fsel.data.options import DataOptions
from fsel.data.ordinal import Responses
from fsel.data.rows import choose_rows
from fsel.data.table import Table
from fsel.diagnostics import DataError, Diagnostic, OptionError, Span, counted, did_you_mean, limits, listing


@dataclass(frozen=True, eq=False)
class Sample:
    table: Table
    names: tuple[str, ...]
    rows: tuple[Array, ...]
    """(n, p) for each group, NaN where missing. Empty if the data are a covariance matrix."""
    positions: tuple[Index, ...]
    """For each group, where its rows stand in the table."""
    group_names: tuple[str, ...] = ()
    """Empty without groups."""
    missing: str = "listwise"
    """What becomes of gaps: fiml, pairwise, or listwise if none are left."""
    rows_read: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows were left out, by reason."""
    notes: tuple[Diagnostic, ...] = ()
    matrix: Moments | None = None
    categories: Mapping[str, Array] = field(default_factory=dict)
    """Each ordered item's distinct values, rising."""
    options: DataOptions = field(default_factory=DataOptions)
    """How it was drawn."""

    @property
    def sizes(self) -> list[int]:
        return [len(rows) for rows in self.rows] if self.matrix is None else [int(self.matrix.n.sum())]

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @cached_property
    def incomplete(self) -> int:
        """How many of the rows used have a gap."""
        return 0 if self.missing == "listwise" else sum(int(np.isnan(rows).any(1).sum()) for rows in self.rows)

    @cached_property
    def moments(self) -> Moments:
        """A batch of one, known to be positive definite."""
        if self.categories:
            cause = "This analysis treats items as continuous, and cannot take ordered ones."
            raise OptionError(
                "ignored-option", cause, "Leave out --ordered and thresholds, or use fsel fit with WLSMV."
            )
        moments = moments_of([self.rows], self.missing != "listwise") if self.matrix is None else self.matrix
        for group, n in enumerate(self.sizes):
            where = _where(self.group_names, group)
            screening.refuse_singular(self.names, moments.cov[0, group], n, where, self.incomplete > 0)
        return moments

    def select(self, names: Sequence[str]) -> "Sample":
        """The same rows for some of the variables, or for all in another order."""
        if tuple(names) == self.names:
            return self
        columns = [self.names.index(name) for name in names]
        own = self.matrix
        matrix = own and replace(own, mean=own.mean[..., columns], cov=own.cov[..., columns, :][..., columns])
        return replace(self, names=tuple(names), rows=tuple(rows[:, columns] for rows in self.rows), matrix=matrix)

    def score_covariances(self) -> Array:
        """(g, p, p) of the answers themselves, each pair from the rows that have it."""
        centred = [(np.nan_to_num(own - np.nanmean(own, axis=0)), 1.0 - np.isnan(own)) for own in self.rows]
        return np.array([own.T @ own / np.maximum(seen.T @ seen, 1) for own, seen in centred])

    def responses(self, given: Sequence[int] = ()) -> list[Responses]:
        """Each group's thresholds and latent correlations, conditional on the columns `given`."""
        counts = np.array([len(self.categories.get(name, [0])) - 1 for name in self.names])
        found = []
        for group, rows in enumerate(self.rows):
            where = _where(self.group_names, group)
            if given:
                covariates = [self.names[column] for column in given]
                screening.refuse_singular(covariates, complete_moments(rows[:, given])[1], len(rows), where)
            found.append(
                Responses(category_numbers(rows, self.names, self.categories), self.names, counts, given, where)
            )
        return found


def draw_ordered(
    table: Table,
    names: Sequence[str],
    options: DataOptions,
    ordered: Sequence[str],
    covariates: Sequence[str] = (),
    spans: Mapping[str, Span | None] | None = None,
) -> Sample:
    """As `draw_sample`, with ordered items. Gaps are kept pairwise, but a row needs all the `covariates`."""
    if options.cov:
        raise OptionError("ignored-option", "Ordered items need rows of data, and --cov gives none.", "Give the rows.")
    if options.missing == "fiml":
        cause = "FIML is for continuous items."
        raise OptionError("ignored-option", cause, "Leave --missing out: gaps in ordered items are kept pairwise.")
    sample = draw_sample(table, names, options, spans)
    if sample.missing != "listwise":
        sample = _with_covariates(replace(sample, missing="pairwise"), [names.index(name) for name in covariates])
    categories = find_categories(sample.rows, names, ordered, sample.group_names)
    return replace(sample, categories=categories, notes=(*sample.notes, *category_notes(categories)))


def _with_covariates(sample: Sample, columns: list[int]) -> Sample:
    """Without the rows that lack a covariate or have nothing else."""
    gaps = [np.isnan(rows) for rows in sample.rows]
    lacking = [own[:, columns].any(1) for own in gaps]
    empty = [~lacks & np.delete(own, columns, 1).all(1) for own, lacks in zip(gaps, lacking, strict=True)]
    reasons = {"without a covariate": lacking, "with covariates only": empty}
    dropped = {reason: count for reason, masks in reasons.items() if (count := int(sum(map(np.sum, masks))))}
    if not dropped:
        return sample
    kept = [~(one | other) for one, other in zip(lacking, empty, strict=True)]
    rows = tuple(own[keep] for own, keep in zip(sample.rows, kept, strict=True))
    for number, own in enumerate(rows):
        _check_subset(sample.names, own, _where(sample.group_names, number))
    positions = tuple(own[keep] for own, keep in zip(sample.positions, kept, strict=True))
    cause = (
        f"{counted(sum(dropped.values()), 'row')} had to be left out: ordered items are fitted given the covariates."
    )
    note = Diagnostic("covariate-gaps", cause, "--random-x keeps them, by treating the covariates as normal.")
    return replace(
        sample, rows=rows, positions=positions, dropped={**sample.dropped, **dropped}, notes=(*sample.notes, note)
    )


def draw_sample(
    table: Table, names: Sequence[str], options: DataOptions, spans: Mapping[str, Span | None] | None = None
) -> Sample:
    """`spans` lets the error for an unknown variable point into the model."""
    if options.n is not None:
        matrix, remarks = read_matrix(table, names, options.n, spans)
        return Sample(table, tuple(names), (), (), rows_read=options.n, notes=tuple(remarks), matrix=matrix)
    chosen = choose_rows(table, options)
    sample = _draw_rows(chosen.table, names, options, spans)
    if chosen.positions is None:
        return sample
    positions = tuple(chosen.positions[own] for own in sample.positions)
    read, dropped = sample.rows_read + sum(chosen.dropped.values()), {**chosen.dropped, **sample.dropped}
    return replace(sample, table=table, positions=positions, rows_read=read, dropped=dropped)


def _draw_rows(
    table: Table, names: Sequence[str], options: DataOptions, spans: Mapping[str, Span | None] | None
) -> Sample:
    values = table.numbers(names, options.na, spans)
    if not len(values):
        raise DataError("no-rows", f"{table.name} has no rows of data.")
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.nan_to_num(np.maximum(-low, high)).max() > screening.LARGEST:
        screening.refuse_infinite(table, names, values)
    screening.refuse_uninformative(names, low, high, "")
    notes = list(screening.likely_codes(names, values, low, high))
    group, group_names = _groups(table, names, options, len(values))
    absent = np.isnan(values).sum(1) if np.isnan(values.sum()) else np.zeros(len(values), dtype=np.intp)
    reasons = {
        "without a group": group < 0,
        "wholly empty": (absent == len(names)) & (group >= 0),
        "incomplete": (absent > 0) & (absent < len(names)) & (group >= 0) & (options.missing == "listwise"),
    }
    dropped = {reason: int(mask.sum()) for reason, mask in reasons.items() if mask.any()}
    group[reasons["wholly empty"] | reasons["incomplete"]] = -1
    positions = tuple(np.flatnonzero(group == number) for number in range(len(group_names) or 1))
    rows = tuple(values[own] if len(own) < len(values) else values for own in positions)
    for number, own in enumerate(rows):
        if own is not values:
            _check_subset(names, own, _where(group_names, number))
    missing = options.missing or ("fiml" if absent[group >= 0].any() else "listwise")
    counts = len(values), dropped
    return Sample(table, tuple(names), rows, positions, group_names, missing, *counts, tuple(notes), options=options)


def _groups(table: Table, names: Sequence[str], options: DataOptions, size: int) -> tuple[Index, tuple[str, ...]]:
    """Each row's group in order of first appearance after the reference, -1 for none, and the groups' values."""
    if options.group is None:
        return np.zeros(size, dtype=np.intp), ()
    if options.group in names:
        cause = f"{options.group} is both the grouping column and a variable of the model."
        raise DataError("group-in-model", cause, "It is constant within each group: take it out of the model.")
    labels = table.labels(options.group, options.na)
    found = tuple(label for label in dict.fromkeys(labels) if label is not None)
    if not 2 <= len(found) <= limits.GROUPS:
        cause = f"The grouping column {options.group} has {counted(len(found), 'value')}: {listing(found, 5)}."
        raise DataError("bad-groups", cause, f"It needs from 2 to {limits.GROUPS}.")
    if (first := options.reference) is not None:
        if first not in found:
            cause = f"The grouping column {options.group} has no value {first!r} to serve as --reference."
            raise DataError("bad-groups", cause, did_you_mean(first, found, f"Its values are {listing(found, 12)}."))
        found = (first, *(label for label in found if label != first))
    number = {label: index for index, label in enumerate(found)}
    return np.array([-1 if label is None else number[label] for label in labels], dtype=np.intp), found


def _check_subset(names: Sequence[str], rows: Array, where: str) -> None:
    if len(rows) < 2:
        cause = f"Only {counted(len(rows), 'row')}{where} can be used."
        raise DataError("too-few-rows", cause, "Keep incomplete rows, or merge or drop small groups.")
    screening.refuse_uninformative(names, np.fmin.reduce(rows), np.fmax.reduce(rows), where or " in the rows used")


def _where(group_names: Sequence[str], group: int) -> str:
    return f" in group {group_names[group]}" if group_names else ""

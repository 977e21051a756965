"""`Dataset`: the rows of an analysis. It holds its own copy of them, and it splits and resamples itself."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.data import screening
from fsel.data.categories import category_numbers, find_categories, merged_categories
from fsel.data.missing_codes import MissingCodes
from fsel.data.options import DataOptions
from fsel.data.rows import Part, held_back
from fsel.diagnostics import DataError, Diagnostic, OptionError, counted, listing
from fsel.io.table import DataTable
from fsel.stats.moments import Moments, complete_moments, moments_of, observed_means
from fsel.stats.ordinal import PartialPolychorics, Polychorics


class Rows(NamedTuple):
    """Some rows of the source, of any group."""

    values: Array
    """(n, p)"""
    positions: Index
    group: Index


@dataclass(frozen=True, eq=False)
class Dataset:
    source: DataTable
    """A snapshot of what the rows came from. It gives their places, ids and other labels, never their values."""
    names: tuple[str, ...]
    rows: tuple[Array, ...]
    """(n, p) for each group, NaN where missing. Empty if the data are a covariance matrix."""
    positions: tuple[Index, ...]
    """For each group, where its rows stand in the source."""
    group_names: tuple[str, ...] = ()
    """Empty without groups."""
    missing: str = "listwise"
    """What becomes of missing values: fiml, pairwise, or listwise if none are left."""
    rows_read: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows were left out, by reason."""
    notes: tuple[Diagnostic, ...] = ()
    matrix: Moments | None = None
    categories: Mapping[str, Array] = field(default_factory=dict)
    """Each ordered item's distinct values, rising."""
    options: DataOptions = field(default_factory=DataOptions)
    """How it was read."""
    unfitted: Rows | None = None
    """The rows that were chosen but lack too many values to be fitted. They can still be scored."""
    centre: Mapping[str, float] = field(default_factory=dict)
    """What has been subtracted from some of the variables."""

    @property
    def sizes(self) -> list[int]:
        return [len(rows) for rows in self.rows] if self.matrix is None else [int(self.matrix.n.sum())]

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @cached_property
    def incomplete(self) -> int:
        """How many of the rows used have a missing value."""
        return 0 if self.missing == "listwise" else sum(int(np.isnan(rows).any(1).sum()) for rows in self.rows)

    @cached_property
    def unseen(self) -> tuple[tuple[int, str, str], ...]:
        """The pairs of variables that nobody in a group gave together, as (group from 0, name, name).

        A variable that the group was never asked is also paired with itself.
        """
        found: list[tuple[int, str, str]] = []
        for group, rows in enumerate(self.rows if self.missing != "listwise" else ()):
            seen = ~np.isnan(rows)
            if not seen.all(1).any():
                together = seen.T.astype(np.float32) @ seen.astype(np.float32)
                found += ((group, self.names[i], self.names[j]) for i, j in np.argwhere(np.triu(together == 0)))
        return tuple(found)

    def never_asked(self, group: int) -> list[str]:
        return [one for own, one, other in self.unseen if own == group and one == other]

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
            screening.refuse_singular(self.names, moments.cov[0, group], n, self.where(group), self.incomplete > 0)
        return moments

    def where(self, group: int) -> str:
        """A group as messages name it."""
        return f" in group {self.group_names[group]}" if self.group_names else ""

    def labels(self, column: str) -> list[list[str | None]]:
        """By group, each row's value in another column of the source."""
        order = np.concatenate(self.positions)
        labels = MissingCodes(self.source, self.options.na).labels(Part(self.source, order), column)
        return [labels[end - size : end] for size, end in zip(self.sizes, np.cumsum(self.sizes), strict=True)]

    def select(self, names: Sequence[str]) -> "Dataset":
        """The same rows for some of the variables, or for all in another order."""
        if tuple(names) == self.names:
            return self
        columns = [self.names.index(name) for name in names]
        own, unfitted = self.matrix, self.unfitted
        return replace(
            self,
            names=tuple(names),
            rows=tuple(rows[:, columns] for rows in self.rows),
            matrix=own and replace(own, mean=own.mean[..., columns], cov=own.cov[..., columns, :][..., columns]),
            unfitted=unfitted and unfitted._replace(values=unfitted.values[:, columns]),
        )

    def without(self, left_out: Sequence[Mask], reason: str) -> "Dataset":
        """Less the rows that each group's mask marks."""
        count = int(sum(mask.sum() for mask in left_out))
        if not count:
            return self
        rows = tuple(own[~mask] for own, mask in zip(self.rows, left_out, strict=True))
        positions = tuple(own[~mask] for own, mask in zip(self.positions, left_out, strict=True))
        dropped = {**self.dropped, reason: self.dropped.get(reason, 0) + count}
        return replace(self, rows=rows, positions=positions, dropped=dropped)

    def narrowed(self, names: Sequence[str]) -> "Dataset":
        """Some of the variables, in the rows that have any of them."""
        chosen = self.select(names)
        return chosen.without(
            [np.isnan(np.fmin.reduce(rows, axis=1)) for rows in chosen.rows], "wholly empty"
        )._settled()

    def split(self, share: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """The rows to search on, and a random share of the rows kept back."""

        back = np.sort(np.concatenate(self.positions))[held_back(self.n, share, seed)]
        masks = [np.isin(own, back) for own in self.positions]
        searched, held = self.without(masks, "held out"), self.without([~mask for mask in masks], "searched on")
        return searched._settled(), replace(held._settled(), notes=())

    def resampled(self, random: np.random.Generator) -> "Dataset":
        """As many rows again, drawn with replacement within each group."""
        picks = [random.integers(0, size, size) for size in self.sizes]
        rows = tuple(own.take(pick, 0) for own, pick in zip(self.rows, picks, strict=True))
        return replace(self, rows=rows, positions=tuple(map(np.take, self.positions, picks)))

    def centred(self, names: Collection[str]) -> "Dataset":
        """With these variables less their means over all the groups."""
        if not names:
            return self
        shift = np.nanmean(np.concatenate(self.rows), axis=0) * np.isin(self.names, list(names))
        centre = {name: self.centre.get(name, 0.0) + own for name, own in zip(self.names, shift, strict=True) if own}
        unfitted = self.unfitted and self.unfitted._replace(values=self.unfitted.values - shift)
        rows = tuple(own - shift for own in self.rows)
        return replace(self, rows=rows, unfitted=unfitted, centre={**self.centre, **centre})

    def as_ordered(self, items: Sequence[str]) -> "Dataset":
        """With these items ordered. A category that some group lacks is merged with its neighbour."""
        rows, merged = merged_categories(self.rows, self.names, items)
        cause = f"Categories that some group never chose were merged with their neighbours: {listing(merged, 12)}."
        return replace(
            self,
            rows=tuple(rows),
            categories=find_categories(rows, self.names, items, self.group_names),
            missing="pairwise" if self.incomplete else "listwise",
            notes=(*self.notes, *[Diagnostic("merged-categories", cause)] * bool(merged)),
        )

    @property
    def shift(self) -> Array:
        """(p,) what new rows must have subtracted to be like these."""
        return np.array([self.centre.get(name, 0.0) for name in self.names])

    def in_source_order(self) -> tuple[Array, Index]:
        """A row (p,) for each row of the source, and its group. One that was not chosen is NaN, in group −1."""
        values, groups = np.full((self.rows_read, len(self.names)), np.nan), np.full(self.rows_read, -1)
        for group, (rows, positions) in enumerate(zip(self.rows, self.positions, strict=True)):
            values[positions], groups[positions] = rows, group
        if (unfitted := self.unfitted) is not None:
            values[unfitted.positions], groups[unfitted.positions] = unfitted.values, unfitted.group
        return values, groups

    def check_groups(self, may_be_empty: Collection[str] = ()) -> None:
        """Refuse a group with too few rows, or in which a variable does not vary."""
        for group, rows in enumerate(self.rows):
            if len(rows) < 2:
                cause = f"Only {counted(len(rows), 'row')}{self.where(group)} can be used."
                raise DataError("too-few-rows", cause, "Keep incomplete rows, or merge or drop small groups.")
            where = self.where(group) or " in the rows used"
            screening.refuse_uninformative(self.names, np.fmin.reduce(rows), np.fmax.reduce(rows), where, may_be_empty)

    def _settled(self) -> "Dataset":
        """Checked anew after rows have gone, and complete if no missing value is left."""
        self.check_groups()
        return self if self.incomplete or self.options.missing else replace(self, missing="listwise")

    def score_covariances(self) -> Array:
        """(g, p, p) of the answers themselves, each pair from the rows that have it."""
        centred = [(np.nan_to_num(own - observed_means(own)), 1.0 - np.isnan(own)) for own in self.rows]
        return np.array([own.T @ own / np.maximum(seen.T @ seen, 1) for own, seen in centred])

    def polychorics(self, given: Sequence[int] = ()) -> list[Polychorics]:
        """Each group's thresholds and latent correlations, conditional on the columns `given`."""
        counts = np.array([len(self.categories.get(name, [0])) - 1 for name in self.names])
        found: list[Polychorics] = []
        for group, rows in enumerate(self.rows):
            if given:
                covariates = [self.names[column] for column in given]
                screening.refuse_singular(covariates, complete_moments(rows[:, given])[1], len(rows), self.where(group))
            kind = PartialPolychorics if self.never_asked(group) else Polychorics
            numbers = category_numbers(rows, self.names, self.categories)
            found.append(kind(numbers, self.names, counts, given, self.where(group)))
        return found

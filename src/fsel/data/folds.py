"""The folds of a cross-validation: who is held out when, and the moments of everybody else."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, diagonal, outer
from fsel.data import screening
from fsel.data.dataset import Dataset
from fsel.diagnostics import DataError, OptionError, counted
from fsel.options.declaration import Options, option
from fsel.options.values import Bounds
from fsel.stats.moments import Moments, moments_of, sorted_by_pattern

DEFAULT_FOLDS = 10
LEAVE_ONE_OUT = "loo"
_MOST_ENTRIES = 100_000_000
"""Bounds the numbers that the training sets of all folds hold together."""


class FoldOptions(Options):
    folds: int | str | None = option("The number of random folds (10), or loo for one for each row.", metavar="K")
    fold_column: str | None = option("Read each row's fold from this column.", metavar="COLUMN")
    t_df: float | None = option(
        "Score by a multivariate t on these df, for heavy tails.",
        bounds=Bounds(2, 1e6, open=True),
        hint="4 to 10 is usual.",
    )


class Held(NamedTuple):
    """The complete rows of each fold and group, summarized: (k, g), (k, g, p) and (k, g, p, p)."""

    n: Array
    mean: Array
    cov: Array


@dataclass(frozen=True, eq=False)
class Folds:
    """A sample whose rows are divided among k folds."""

    sample: Dataset
    membership: tuple[Index, ...]
    """For each group, the fold of each row, from 0."""
    labels: tuple[str, ...]
    """What messages call each fold."""
    t_df: float | None = None
    """Score held-out rows by a multivariate t with these degrees of freedom, not by the normal density."""
    _selections: dict[tuple[str, ...], "Folds"] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> tuple[str, ...]:
        return self.sample.names

    @property
    def complete(self) -> bool:
        return not self.sample.incomplete

    @cached_property
    def answers(self) -> Array:
        """(n,) how many responses each person gave, group after group."""
        return np.concatenate([np.isfinite(rows).sum(1) for rows in self.sample.rows]).astype(float)

    @cached_property
    def members(self) -> list[list[Index]]:
        """By group and fold, the rows held out."""
        return [
            np.split(np.argsort(own, kind="stable"), np.cumsum(np.bincount(own, minlength=len(self)))[:-1])
            for own in self.membership
        ]

    @cached_property
    def held(self) -> Held:
        """Only for complete rows."""
        shape, size = (len(self), len(self.members)), len(self.names)
        held = Held(np.zeros(shape), np.zeros((*shape, size)), np.zeros((*shape, size, size)))
        for group, (rows, members) in enumerate(zip(self.sample.rows, self.members, strict=True)):
            for fold, own in enumerate(members):
                if len(own):
                    mean = rows[own].mean(0)
                    centred = rows[own] - mean
                    held.n[fold, group], held.mean[fold, group] = len(own), mean
                    held.cov[fold, group] = centred.T @ centred / len(own)
        return held

    @cached_property
    def training(self) -> Moments:
        """A batch of k: member h holds the moments of all rows outside fold h. Each is positive definite."""
        whole = self.sample.moments
        self._refuse_small()
        training = self._by_difference(whole) if self.complete else moments_of(self._training_rows(), fiml=True)
        for fold, group in np.ndindex(training.n.shape):
            cov, n = training.cov[fold, group], training.n.item(fold, group)
            if (diagonal(cov) < 1e-9 * diagonal(whole.cov[0, group])).any():
                self._rows_outside(fold, group)
            screening.refuse_singular(self.names, cov, n, self._where(fold, group), not self.complete)
        return training

    def select(self, names: Sequence[str]) -> "Folds":
        """The same folds for some of the variables, or for all in another order. Work already done is reused."""
        names = tuple(names)
        if names == self.names:
            return self
        if names not in self._selections:
            columns = np.array([self.names.index(name) for name in names])
            chosen = replace(self, sample=self.sample.select(names))
            if not self.complete and len(names) == len(self.names):
                vars(chosen.sample)["moments"] = _reordered(self.sample.moments, columns, [chosen.sample.rows])
                vars(chosen)["training"] = _reordered(self.training, columns, chosen._training_rows())
            self._selections[names] = chosen
        return self._selections[names]

    def _by_difference(self, whole: Moments) -> Moments:
        held = self.held
        n, offset = whole.n - held.n, held.mean - whole.mean
        shift = -offset * (held.n / n)[..., None]
        removed = held.n[..., None, None] * (held.cov + outer(offset))
        cov = (whole.n[..., None, None] * whole.cov - removed) / n[..., None, None] - outer(shift)
        return Moments(n, whole.mean + shift, cov)

    def _training_rows(self) -> list[list[Array]]:
        return [[self._rows_outside(fold, group) for group in range(len(self.members))] for fold in range(len(self))]

    def _rows_outside(self, fold: int, group: int) -> Array:
        rows: Array = self.sample.rows[group][self.membership[group] != fold]
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        screening.refuse_uninformative(self.names, low, high, self._where(fold, group), self.sample.never_asked(group))
        return rows

    def _refuse_small(self) -> None:
        for group, own in enumerate(self.membership):
            sizes = np.bincount(own)
            if (left := len(own) - int(sizes.max())) <= len(self.names):
                where = self._where(int(sizes.argmax()), group)
                cause = f"There are {counted(left, 'row')}{where} for {counted(len(self.names), 'variable')}."
                remedy = "Every fit needs more rows than variables. Use more folds, or --folds loo."
                raise DataError("too-few-rows", cause, remedy)

    def _where(self, fold: int, group: int) -> str:
        return f"{self.sample.where(group)} outside fold {self.labels[fold]}"


def assign_folds(
    sample: Dataset,
    folds: int | str | None = None,
    seed: int | None = None,
    column: str | None = None,
    t_df: float | None = None,
) -> Folds:
    """`folds` is a number (10 if None), which needs a `seed`, or "loo". Else they are read from a `column`.

    Random folds differ in size by at most one row, within each group and overall.
    """
    if sample.matrix is not None:
        cause = "Cross-validation holds out rows, and a covariance matrix has none."
        raise OptionError("needs-rows", cause, "Give the rows of data in place of --cov.")
    if column is not None and folds is not None:
        raise OptionError("ignored-option", "--folds would be ignored beside --fold-column.", "Give one of them.")
    if column is not None:
        membership, labels = _read(sample, column)
    else:
        count = fold_count(folds, sample.n)
        membership, labels = _dealt(sample.sizes, count, seed), tuple(str(fold + 1) for fold in range(count))
    size = len(sample.names)
    if len(labels) * size * (size * len(sample.sizes) + sample.n * bool(sample.incomplete)) > _MOST_ENTRIES:
        cause = f"{len(labels):,} folds of {sample.n:,} rows and {size} variables are too many to hold in memory."
        raise OptionError("too-many-folds", cause, "With so many rows, 10 or 20 folds give the same answer.")
    return Folds(sample, membership, labels, t_df)


def fold_count(folds: int | str | None, n: int) -> int:
    """The number of folds that the value of --folds asks for among n rows."""
    text = str(min(DEFAULT_FOLDS, n) if folds is None else folds).strip().lower()
    if text == LEAVE_ONE_OUT:
        return n
    if not (text.isdecimal() and len(text) < 12 and 2 <= int(text) <= n):
        remedy = f"Give a number from 2 to the {n:,} rows used, or {LEAVE_ONE_OUT} to leave one out at a time."
        raise OptionError("bad-option", f"--folds cannot be {folds}.", remedy)
    return int(text)


def _dealt(sizes: Sequence[int], count: int, seed: int | None) -> tuple[Index, ...]:
    dealt = np.split(np.arange(sum(sizes)) % count, np.cumsum(sizes)[:-1])
    if count == sum(sizes):
        return tuple(dealt)
    if seed is None:
        raise OptionError("missing-option", "Random folds need a seed.", "Give one with --seed.")
    random = np.random.default_rng(seed)
    return tuple(random.permutation(own) for own in dealt)


def _read(sample: Dataset, column: str) -> tuple[tuple[Index, ...], tuple[str, ...]]:
    if column in sample.names:
        cause = f"{column} is both the fold column and one of the variables analysed."
        raise DataError("bad-folds", cause, "Leave it out of the variables.")
    number: dict[str, int] = {}
    membership = tuple(np.empty(len(own), dtype=np.intp) for own in sample.positions)
    for folds, positions, labels in zip(membership, sample.positions, sample.labels(column), strict=True):
        for place, (row, label) in enumerate(zip(positions.tolist(), labels, strict=True)):
            if label is None:
                cause = f"{sample.source.name}, {sample.source.place(row)}: the fold column {column} is empty."
                raise DataError("bad-folds", cause, "Give every row a fold.")
            folds[place] = number.setdefault(label, len(number))
    if len(number) < 2:
        raise DataError("bad-folds", f"The fold column {column} has one value.", "It needs at least 2.")
    return membership, tuple(number)


def _reordered(moments: Moments, columns: Index, data_sets: Sequence[Sequence[Array]]) -> Moments:
    """EM estimates in another order of the variables, without running EM again."""
    patterns = tuple(map(sorted_by_pattern, data_sets))
    cov = np.ascontiguousarray(moments.cov[..., columns[:, None], columns])
    return replace(moments, mean=moments.mean[..., columns], cov=cov, patterns=patterns)

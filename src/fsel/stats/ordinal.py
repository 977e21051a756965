"""Thresholds, slopes and latent correlations of one group's rows, with their asymptotic covariance (Muthén 1984)."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import compress

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, invert, lower_triangle, reciprocal_condition
from fsel.diagnostics import DataError, Diagnostic, listing
from fsel.stats.gamma import Gamma
from fsel.stats.margins import Margin, linear_margin, probit_margin
from fsel.stats.moments import complete_moments
from fsel.stats.pairs import Pairs
from fsel.stats.polychoric import BOUND, CrossTables

MOST_ENTRIES = 500_000_000
"""Of rows times statistics. From tables, rows beyond the number of statistics do not count."""


class Polychorics:
    """The latent responses behind rows (n, p) with NaN where missing, each pair taken from everyone who gave it.

    `thresholds` (p,) counts each item's, 0 if it is continuous; an ordered item holds category numbers from 0.
    The columns `given` are complete covariates, and everything is conditional on them.
    """

    def __init__(
        self, rows: Array, names: Sequence[str], thresholds: Index, given: Sequence[int] = (), where: str = ""
    ) -> None:
        self._given = np.array(given, dtype=np.intp)
        self._items = np.setdiff1d(np.arange(len(names)), self._given)
        self._names, self._where = [names[item] for item in self._items], where
        self._counts, self._covariates = thresholds[self._items], rows[:, self._given]
        with np.errstate(all="ignore"):
            self._pairs: CrossTables | Pairs
            if self._counts.all() and not len(given):
                self._pairs = CrossTables(rows, self._counts)
                for number, counts in enumerate(self._pairs.margins):
                    self._require_categories(number, int(np.count_nonzero(counts[:-1])))
                self._estimates = self._pairs.thresholds
            else:
                items, ordered = rows[:, self._items], self._counts > 0
                self._margins = [self._margin(item, number) for number, item in enumerate(items.T)]
                tables = CrossTables(items[:, ordered], self._counts[ordered]) if ordered.any() and not given else None
                self._pairs = Pairs(items, ordered, self._margins, tables)
                self._estimates = [margin.estimates for margin in self._margins]
            self.correlations: Array = self._pairs.correlations
            """Among the items, given the covariates."""

    def _require_categories(self, number: int, found: int) -> None:
        if found <= self._counts[number]:
            raise DataError("absent-category", f"A category of {self._names[number]} is empty{self._where}.")

    def _margin(self, item: Array, number: int) -> Margin:
        count = self._counts[number]
        if count:
            self._require_categories(number, len(np.unique(item[~np.isnan(item)])))
        margin = probit_margin(item, count, self._covariates) if count else linear_margin(item, self._covariates)
        if not np.isfinite(margin.estimates).all():
            cause = f"The covariates predict some categories of {self._names[number]} perfectly{self._where}."
            raise DataError("separation", cause, "Merge rare categories, or drop a covariate that repeats another.")
        return margin

    @property
    def thresholds(self) -> list[Array]:
        return [own[:count] for own, count in zip(self._estimates, self._counts, strict=True)]

    @cached_property
    def _sd(self) -> Array:
        return np.sqrt([1.0 if count else own[-1] for own, count in zip(self._estimates, self._counts, strict=True)])

    @cached_property
    def _first_sizes(self) -> Index:
        return np.maximum(self._counts, 1) + len(self._given)

    @cached_property
    def statistics(self) -> Array:
        """(s,) in the order of `algebra.statistics.Statistics`."""
        first = [own[:size] for own, size in zip(self._estimates, self._first_sizes, strict=True)]
        cov = self.correlations * np.outer(self._sd, self._sd)
        return np.concatenate([*first, self._sd[self._counts == 0] ** 2, cov[lower_triangle(len(cov), -1)]])

    @cached_property
    def unseen(self) -> Mask:
        """(p, p) the pairs that nobody gave together."""
        unseen = np.zeros((len(self._items) + len(self._given),) * 2, dtype=bool)
        unseen[np.ix_(self._items, self._items)] = self._pairs.together == 0
        return unseen

    def joint_moments(self) -> tuple[Array, Array]:
        """The means (p,) and covariances (p, p) of the latent responses and the covariates together."""
        items, given, size = self._items, self._given, len(self.unseen)
        mean, cov, effects = np.zeros(size), np.zeros((size, size)), np.eye(size)
        cov[np.ix_(items, items)] = self.correlations * np.outer(self._sd, self._sd)
        mean[given], cov[np.ix_(given, given)] = complete_moments(self._covariates)
        cov[np.ix_(given, given)] *= len(self._covariates) / (len(self._covariates) - 1)
        for item, own, count, end in zip(items, self._estimates, self._counts, self._first_sizes, strict=True):
            mean[item] = 0 if count else own[0]
            effects[item, given] = own[end - len(given) : end]
        return effects @ mean, effects @ cov @ effects.T

    def gamma(self) -> Gamma:
        """Each stage's information is the sum of its scores' products, as in Muthén and Satorra (1995)."""
        n, size = len(self._covariates), len(self.statistics)
        tables = self._pairs if isinstance(self._pairs, CrossTables) else None
        if size * (n if tables is None else min(n, size)) > MOST_ENTRIES:
            cause = f"{n:,} rows of {size:,} thresholds and correlations need more than {MOST_ENTRIES:,} numbers held."
            raise DataError("data-too-large", cause, "Fit fewer items at a time, or a random part of the rows.")
        if tables is not None:
            with np.errstate(all="ignore"):
                return tables.gamma()
        design, own = self._first_stage()
        influence = np.empty((size, n))
        first = [rows[:count] for rows, count in zip(own, self._first_sizes, strict=True)]
        variances = own[np.arange(len(own)), np.minimum(self._first_sizes, own.shape[1] - 1)]
        leading = np.concatenate([*first, variances[self._counts == 0]])
        influence[: len(leading)] = leading
        growth = variances * ((self._counts == 0) / (2 * self._sd**2))[:, None]  # of each log SD
        with np.errstate(all="ignore"):
            for item in range(1, len(own)):
                start = len(leading) + item * (item - 1) // 2
                influence[start : start + item] = self._second_stage(item, design, own, growth)
        return Gamma(n, np.einsum("sn,sn->s", influence, influence), partial(_columns, influence))

    def _first_stage(self) -> tuple[Array, Array]:
        """The margins' designs (2, p, n, q) and influences (p, q, n), padded with zeros."""
        n, width = len(self._covariates), max(len(margin.estimates) for margin in self._margins)
        design, influence = np.zeros((2, len(self._margins), n, width)), np.zeros((len(self._margins), width, n))
        for item, margin in enumerate(self._margins):
            scores = margin.scores
            information = scores.T @ scores
            if reciprocal_condition(information) < 1e-12:
                cause = (
                    f"{self._names[item]} has too few distinct values{self._where} for its estimates to have errors."
                )
                raise DataError(
                    "too-few-values", cause, "If it is binary, name it in --ordered; else merge categories."
                )
            design[:, item, :, : len(information)] = margin.design
            influence[item, : len(information)] = invert(information)[0] @ scores.T
        return design, influence

    def _second_stage(self, item: int, design: Array, own: Array, growth: Array) -> Array:
        """The influences (item, n) on the covariances of an item with each earlier one."""
        rho = self.correlations[item, :item]
        assert isinstance(self._pairs, Pairs)
        terms = self._pairs.terms(item, rho)
        scores = terms[0]
        terms[1:] *= scores
        by_item = (terms[1:3] @ design[:, item]).sum(0)
        by_other = (terms[3:, :, None] @ design[:, :item]).sum(0)
        information = np.einsum("pn,pn->p", scores, scores)
        scores -= by_item @ own[item] + (by_other @ own[:item])[:, 0]
        scores /= np.where(information > 0, information, np.inf)[:, None]
        if not self._counts.all():
            scores += rho[:, None] * (growth[item] + growth[:item])
            scores *= (self._sd[item] * self._sd[:item])[:, None]
        return scores

    def notes(self) -> Iterator[Diagnostic]:
        if pairs := self._named(self._pairs.adjusted):
            cause = f"The 2 × 2 table has an empty cell{self._where} for {pairs}."
            yield Diagnostic("empty-cell", cause, "Half a case was moved into it, so that correlation is rough.")
        if pairs := self._named(np.abs(self.correlations) > BOUND - 0.009):
            cause = f"The latent correlation is all but perfect{self._where} for {pairs}."
            yield Diagnostic(
                "perfect-correlation", cause, "Tests and errors are unreliable: drop or merge one of each."
            )
        if pairs := self._named(self._pairs.together == 0):
            cause = f"Some variables are never observed together{self._where}: {pairs}."
            yield Diagnostic("unseen-pair", cause, "Their correlations are left out of the fit and of its df.")

    def _named(self, pairs: Mask) -> str:
        found = [f"{self._names[j]} with {self._names[i]}" for i, j in np.argwhere(np.tril(pairs, -1))]
        return listing(found, 5) if found else ""


class PartialPolychorics(Polychorics):
    """Of a group that was not asked some of the items. Their statistics are 0 and have no variance, so no weight."""

    def __init__(
        self, rows: Array, names: Sequence[str], thresholds: Index, given: Sequence[int] = (), where: str = ""
    ) -> None:
        self._asked = asked = np.asarray(~np.isnan(rows).all(0))
        own_names, own_given = list(compress(names, asked)), (asked.cumsum() - 1)[list(given)].tolist()
        self._own = Polychorics(rows[:, asked], own_names, thresholds[asked], own_given, where)
        items = np.setdiff1d(np.arange(len(names)), given)
        has, counts = asked[items], thresholds[items]
        one, other = lower_triangle(len(items), -1)
        self._known = np.r_[np.repeat(has, np.maximum(counts, 1) + len(given)), has[counts == 0], has[one] & has[other]]

    @cached_property
    def statistics(self) -> Array:
        return _scattered(self._known, self._own.statistics)

    @cached_property
    def unseen(self) -> Mask:
        unseen: Mask = np.full((len(self._asked),) * 2, True)
        unseen[np.ix_(self._asked, self._asked)] = self._own.unseen
        return unseen

    def joint_moments(self) -> tuple[Array, Array]:
        (mean, own), cov = self._own.joint_moments(), np.eye(len(self._asked))
        cov[np.ix_(self._asked, self._asked)] = own
        return _scattered(self._asked, mean), cov

    def gamma(self) -> Gamma:
        own = self._own.gamma()
        return Gamma(own.n, _scattered(self._known, own.variances), partial(_scattered_influences, self._known, own))

    def notes(self) -> Iterator[Diagnostic]:
        return self._own.notes()


def _columns(matrix: Array, part: slice) -> Array:
    return matrix[:, part]


def _scattered(known: Mask, values: Array) -> Array:
    """The values (k, ...) in the places that are `known`, and 0 in the others."""
    whole = np.zeros((len(known), *values.shape[1:]))
    whole[known] = values
    return whole


def _scattered_influences(known: Mask, gamma: Gamma, rows: slice) -> Array:
    return _scattered(known, gamma.influences(rows))

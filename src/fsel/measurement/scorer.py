"""A fitted model as a way to score rows: one key for all groups, and scores that point the way of their scales."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array, Index, correlations, diagonal
from fsel.compiler.key import Range
from fsel.data.dataset import Dataset
from fsel.data.ranges import observed_range
from fsel.diagnostics import DataError, Diagnostic, EstimationError, ModelError, OptionError, listing
from fsel.engine.solution import Solution
from fsel.io.table import DataTable
from fsel.measurement import factor_scores as scores
from fsel.measurement.factor_scores import Scored
from fsel.measurement.implied import Measurement, in_answers, measurement_of, thresholds_of
from fsel.measurement.keys import Keyed, contrary_items, directions, scales_of

METHODS = ("regression", "bartlett", "summated")
_ENOUGH_ROWS = 20_000
"""For the mean of their error variances."""
_WEIGHTS = {"regression": scores.regression_weights, "bartlett": scores.bartlett_weights}


class Scorer:
    def __init__(self, solution: Solution, sample: Dataset, method: str, min_items: int | None) -> None:
        self._table, self._values, self._sample = solution.model.table, solution.values[0], sample
        self._method, self._stated_range = method, solution.model.options.span
        self._models = [measurement_of(self._table, values) for values in self._values]
        if not self._table.means:
            self._models = [self._models[0]._replace(mean=solution.moments.mean[0, 0])]
        self.scales = [scale for scale in scales_of(self._table, self._models[0]) if self._scorable(scale)]
        self._refuse_impossible()
        self._factors = [self._table.roles.latent.index(scale.name) for scale in self.scales]
        self._signs = [directions(self._table, model, self.scales)[self._factors] for model in self._models]
        self._key = np.zeros((len(sample.names), len(self.scales)))
        for column, scale in enumerate(self.scales):
            self._key[scale.items, column] = scale.key
        sizes = (self._key != 0).sum(0)
        usual = (sizes + 1) // 2 * (method == "summated")
        self._fewest = usual if min_items is None else np.clip(min_items, method == "summated", sizes)
        self._ranges = [self._range(scale) for scale in self.scales]

    def __call__(self, rows: Array, group: Index) -> tuple[Scored, Index]:
        """The scores of rows (n, p), and how many of each scale's items they answered. Group −1 is not scored."""
        answered = (~np.isnan(rows) @ np.abs(self._key)).astype(np.intp)
        scored = Scored(*np.full((2, *answered.shape), np.nan))
        for number in np.unique(group[group >= 0]):
            scored.values[group == number], scored.se[group == number] = self._in_group(number, rows[group == number])
        scored.values[answered < self._fewest] = scored.se[answered < self._fewest] = np.nan
        return scored, answered

    def summary(self, scored: Scored, groups: Index) -> list[dict[str, Any]]:
        """A row for each scale in each group."""
        names, summated = self._sample.names, self._method == "summated"
        rows = []
        for group, signs in enumerate(self._signs):
            own = scored.values[groups == group]
            for column, determinacy in enumerate(self._determinacy(group)):
                scale, values = self.scales[column], own[~np.isnan(own[:, column]), column]
                rows.append(
                    {
                        "name": scale.name,
                        "group": group + 1,
                        "items": [names[item] for item in scale.items],
                        "reversed": scale.reversed(names),
                        "range": self._ranges[column] if summated else None,
                        "reversed_scales": scale.turned,
                        "turned": bool(signs[column] < 0) and not summated,
                        "min_items": int(self._fewest[column]),
                        "scored": len(values),
                        "mean": values.mean() if len(values) else np.nan,
                        "sd": values.std(ddof=1) if len(values) > 1 else np.nan,
                        "determinacy": determinacy,
                    }
                )
        return rows

    def notes(self) -> Iterator[Diagnostic]:
        yield from contrary_items(self._table, self._models[0], self.scales)
        reverse = dict.fromkeys(name for scale in self.scales for name in scale.reversed(self._sample.names))
        if reverse and self._table.roles.reversed is None:
            cause = f"No key was given, so the signs of the loadings made one. Reversed: {listing(reverse, 99)}."
            yield Diagnostic("inferred-key", cause, "If your key differs, state it with --reverse.")
        used = dict.fromkeys(own for own, s in zip(self._ranges, self.scales, strict=True) if s.key.min() < 0)
        if used and self._method == "summated" and self._stated_range is None:
            seen = listing(f"{low:g} to {high:g}" for low, high in used)
            cause = f"No range was given, so items were reversed within the answers seen in their scale, {seen}."
            yield Diagnostic("inferred-range", cause, "If other answers were possible, state that with --range.")

    def refuse_unscorable(self, table: DataTable, rows: Array) -> None:
        """An ordered item's answer has a place among the thresholds only if the fit has met it."""
        for name, values in self._sample.categories.items() if self._method != "summated" else ():
            column = rows[:, self._sample.names.index(name)]
            for row in np.flatnonzero(~np.isnan(column) & ~np.isin(column, values))[:1]:
                cause = f"{table.name}, {table.place(int(row))}: {name} is {column[row]:g}, a category new to the fit."
                raise DataError("unknown-category", cause, "Merge it with its neighbour, or use --method summated.")

    def _scorable(self, scale: Keyed) -> bool:
        """A higher-order factor has no loadings for Bartlett's method to use."""
        loaded = self._models[0].loadings[:, self._table.roles.latent.index(scale.name)].any()
        return self._method != "bartlett" or bool(loaded)

    def _refuse_impossible(self) -> None:
        if not self.scales:
            raise ModelError("no-factors", "The model has no factor with items, so there is nothing to score.")
        if self._method == "summated":
            return
        instead = "Use --method summated."
        if any((diagonal(model.factor_cov) < 0).any() for model in self._models):
            raise EstimationError("inadmissible", "A factor's variance is negative, so it has no scores.", instead)
        if self._sample.categories and self._method == "bartlett":
            cause = "With ordered items, Bartlett's scores are infinite for anyone who gives only extreme answers."
            raise OptionError("ignored-option", cause, "Use --method regression or summated.")
        for model in self._models if self._sample.categories else ():
            if np.abs(correlations(model.residual) - np.eye(len(model.cov))).max() > 1e-8:
                cause = "With ordered items, factor scores need positive, uncorrelated residuals and no covariates."
                raise ModelError("unsupported", cause, instead)

    def _range(self, scale: Keyed) -> Range:
        return self._stated_range or observed_range(np.concatenate([own[:, scale.items] for own in self._sample.rows]))

    def _observed(self, group: int) -> Measurement:
        model, categories = self._models[group], self._sample.categories
        return in_answers(self._table, self._values[group], model, categories) if categories else model

    def _in_group(self, group: int, rows: Array) -> Scored:
        model = self._models[group]
        if self._method == "summated":
            return scores.item_means(self._observed(group), rows, self._key, np.sum(self._ranges, axis=1))
        if self._sample.categories:
            values, se = scores.modal_scores(model, *self._bounds(group, rows))
        else:
            values, se = scores.linear_scores(model, rows, _WEIGHTS[self._method])
        return Scored(values[:, self._factors] * self._signs[group], se[:, self._factors])

    def _bounds(self, group: int, rows: Array) -> Array:
        """(2, n, p) between which the latent responses lie."""
        bounds = np.array([rows, rows])
        for name, values in self._sample.categories.items():
            column = self._sample.names.index(name)
            cuts = np.r_[-np.inf, thresholds_of(self._table, self._values[group], name), np.inf]
            seen = ~np.isnan(rows[:, column])
            bounds[:, seen, column] = cuts[np.searchsorted(values, rows[seen, column]) + np.array([[0], [1]])]
        return bounds

    def _determinacy(self, group: int) -> Array:
        """For someone who answered everything. That of modal scores comes from the errors of the rows fitted."""
        model = self._observed(group)
        if self._method == "summated":
            weights = np.zeros(model.crossed.shape)
            weights[:, self._factors] = self._key * self._signs[group]
        elif self._sample.categories:
            rows = self._sample.rows[group]
            errors = np.nanmean(self._in_group(group, rows[:: 1 + len(rows) // _ENOUGH_ROWS]).se ** 2, axis=0)
            return np.sqrt(np.maximum(1 - errors / diagonal(model.factor_cov)[self._factors], 0))
        else:
            weights = _WEIGHTS[self._method](model, np.ones((1, len(model.cov)), dtype=bool))[0][0]
        return scores.determinacy(model, weights)[self._factors]

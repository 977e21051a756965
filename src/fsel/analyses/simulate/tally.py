"""Running totals over a cell's blocks, and the tables that they give. Memory does not grow with replications."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.algebra.normal import Z_95
from fsel.analyses.simulate.study import Cell
from fsel.comparison.rules import Block, Rule, choices
from fsel.compiler.table import formula_text, key_of
from fsel.engine.embedding import EXACT
from fsel.engine.solution import Solution
from fsel.inference.errors import point_estimates
from fsel.inference.fit_indices import ml_measures

Row = dict[str, Any]

_WORST = {"rhat_max": np.fmax, "ess_min": np.fmin}


class _Sums:
    """The count, mean and SD of each column over its finite values."""

    def __init__(self) -> None:
        self._totals: Any = 0
        self._origin: Array | None = None

    def add(self, values: Array) -> None:
        known = np.isfinite(values)
        if self._origin is None:  # summing about a value near the mean keeps the SD accurate
            self._origin = np.where(known, values, 0).sum(0) / np.maximum(known.sum(0), 1)
        centred = np.where(known, values - self._origin, 0)
        self._totals = self._totals + np.array([known.sum(0), centred.sum(0), (centred**2).sum(0)])

    def result(self) -> tuple[Array, Array, Array]:
        count, total, squares = self._totals
        with np.errstate(all="ignore"):
            return count, self._origin + total / count, np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))


class Tally:
    def __init__(self, cell: Cell) -> None:
        self._cell, self._names = cell, list(cell.candidates)
        self._npar = np.array([model.npar for model in cell.candidates.values()], dtype=float)
        self._correct = [name for name, limit in cell.limits.items() if limit.discrepancy[0] < EXACT]
        self._replications = 0
        self._measures: dict[str, _Sums] = {}
        self._worst: dict[str, Array] = {}
        self._chosen = {rule: np.zeros((3, len(rule.among))) for rule in cell.rules}
        self._usable = dict.fromkeys(cell.rules, 0)
        self._parameters: dict[int, _Sums] = {}

    def add(self, block: Block) -> None:
        self._replications += len(block["converged"])
        for name, values in measures_in(block).items():
            if name in _WORST:
                self._worst[name] = _WORST[name].reduce([*values, self._worst.get(name, values[0])])
            else:
                self._measures.setdefault(name, _Sums()).add(values)
        for rule, counts in self._chosen.items():
            chosen, usable = choices(rule, block, self._names, self._npar)
            larger = self._sizes(rule) > self._sizes(rule)[:, None]
            counts += [chosen.sum(0), chosen[chosen.sum(-1) == 1].sum(0), (chosen[:, None] & larger).any(-1).sum(0)]
            self._usable[rule] += int(usable.sum())
        for place in range(len(self._names)):
            if f"est {place}" in block:
                est, se, true = block[f"est {place}"], block[f"se {place}"], self._true_values[place]
                tested = np.where(np.isfinite(est) & (se > 0), 1.0, np.nan)
                outcomes = [
                    est,
                    se * tested,
                    (np.abs(est - true) <= Z_95 * se) * tested,
                    (np.abs(est) > Z_95 * se) * tested,
                ]
                self._parameters.setdefault(place, _Sums()).add(np.stack(outcomes, axis=1))

    def selection(self) -> Iterator[Row]:
        """How often each rule chose each candidate: at all, and among the replications with a sole winner."""
        for rule, (chosen, sole, _) in self._chosen.items():
            for place, name in enumerate(rule.among):
                counts = {"candidate": name, "true": name in self._truths(rule), "usable": self._usable[rule]}
                alone = _rate("sole_rate", sole[place], sole.sum()) | {"sole_winners": int(sole.sum())}
                yield _named(rule) | counts | _rate("rate", chosen[place], self._usable[rule]) | alone

    def error_rates(self) -> Iterator[Row]:
        """A false positive chooses a model larger than the true one; a true positive, the true one over a smaller."""
        for rule, (chosen, _, larger) in self._chosen.items():
            if truths := self._truths(rule):
                place, sizes, usable = rule.among.index(truths[0]), self._sizes(rule), self._usable[rule]
                false = _rate("false_positive", larger[place], usable * (sizes.max() > sizes[place]))
                true = _rate("true_positive", chosen[place], usable * (sizes.min() < sizes[place]))
                yield _named(rule) | {"true_model": truths[0], "usable": usable} | false | true

    def indices(self) -> Iterator[Row]:
        """Failures, the mean of each measure over the converged fits, and the indices of the population itself."""
        sums = {name: own.result() for name, own in self._measures.items()}
        for place, (name, limit) in enumerate(self._cell.limits.items()):
            means = {measure: mean[place] for measure, (_, mean, _) in sums.items()}
            converged, admissible = (
                round(means.pop(key, 0) * self._replications) for key in ("converged", "admissible")
            )
            counts = {"replications": self._replications, "failed": self._replications - converged}
            worst = {measure: values[place] for measure, values in self._worst.items()}
            found = {
                "candidate": name,
                "correct": name in self._correct,
                **counts,
                "inadmissible": converged - admissible,
            }
            yield found | means | worst | _population_indices(limit)

    def parameters(self) -> Iterator[Row]:
        """Against the values that each candidate takes in the population, whether or not it fits there."""
        for place, sums in self._parameters.items():
            (count, *_), (mean, se, coverage, power), (sd, *_) = sums.result()
            table, true = self._cell.candidates[self._names[place]].table, self._true_values[place]
            rows = [(formula_text(*p[:3]), p.group, p.free) for p in table.parameters]
            for row, (name, group, free) in enumerate(rows + [(d.name, 0, True) for d in table.definitions]):
                if free and np.isfinite(true[row]):
                    yield {
                        **{"candidate": self._names[place], "parameter": name, "group": group, "true": true[row]},
                        **{
                            "mean": mean[row],
                            "bias": mean[row] - true[row],
                            "bias_se": sd[row] / np.sqrt(count[row] or np.nan),
                        },
                        **{"sd": sd[row], "mean_se": se[row], "coverage": coverage[row], "power": power[row]},
                    }

    def _sizes(self, rule: Rule) -> Array:
        return self._npar[[self._names.index(name) for name in rule.among]]

    def _truths(self, rule: Rule) -> list[str]:
        """The simplest of the rule's candidates that fit the population exactly."""
        sizes = {name: self._npar[self._names.index(name)] for name in rule.among if name in self._correct}
        return [name for name, size in sizes.items() if size == min(sizes.values())]

    @cached_property
    def _true_values(self) -> list[Array]:
        return [self._in_population(name) for name in self._names]

    def _in_population(self, name: str) -> Array:
        limit, table = self._cell.limits[name], self._cell.candidates[name].table
        cut = len(self._cell.distribution.thresholds) > 0
        values = np.r_[point_estimates(limit.model, limit.values[0])[cut], np.nan]
        known, size = limit.model.table.cell_of, len(limit.model.table.cells)
        rows = [
            (p.group - 1) * size + known[key] if (key := key_of(*p[:3])) in known and not (cut and p.op == "~1") else -1
            for p in table.parameters
        ]
        defined = len(limit.model.table.parameters) + np.arange(len(table.definitions))
        return (
            values[np.r_[rows, defined].astype(np.intp)]
            if limit.converged[0]
            else np.full(len(rows) + len(defined), np.nan)
        )


def measures_in(block: Block) -> Block:
    """Those arrays that hold one number for each fit."""
    return {name: own for name, own in block.items() if own.ndim == 2 and not name.startswith(("est ", "se "))}


def _population_indices(limit: Solution) -> Row:
    """The limits of the indices as n grows."""
    measures = {name: own[0] for name, own in ml_measures(limit).items()}
    share, df, groups = (
        measures["chisq"] / (measures["baseline_chisq"] or np.nan),
        measures["df"],
        limit.values.shape[1],
    )
    return {
        "population_cfi": 1 - share,
        "population_tli": 1 - share * measures["baseline_df"] / df if df else 1.0,
        "population_rmsea": np.sqrt(groups * measures["chisq"] / limit.moments.n.sum() / df) if df else 0.0,
        "population_srmr": measures["srmr"],
    }


def _named(rule: Rule) -> Row:
    settings = {"cutoff": rule.cutoff, "digits": rule.digits, "ties": rule.ties if rule.kind == "best" else None}
    return {"among": " ".join(rule.among), "rule": rule.kind, "criterion": rule.criterion, **settings}


def _rate(name: str, count: float, total: float) -> Row:
    """With its Monte Carlo error."""
    rate = count / total if total else np.nan
    return {name: rate, f"{name}_se": np.sqrt(rate * (1 - rate) / total) if total else np.nan}

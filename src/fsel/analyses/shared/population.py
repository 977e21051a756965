"""A population: a model in which every parameter has a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsel.algebra.linalg import Array, Mask, cholesky, diagonal
from fsel.algebra.ram import all_moments, observed_moments, total_effects
from fsel.compiler.model import CompiledModel
from fsel.compiler.table import formula_text
from fsel.diagnostics import ModelError, listing
from fsel.engine.admissibility import admissible
from fsel.syntax.printer import model_text
from fsel.syntax.tree import Formula, Modifier, Term


@dataclass(frozen=True, eq=False)
class Population:
    model: CompiledModel
    values: Array
    """(g, c)"""
    filled: tuple[str, ...] = ()
    """The parameters that the user left without a value."""
    free_means: Array | None = None
    """(g, p), for a model that says nothing of means."""

    def moments(self, names: Sequence[str]) -> tuple[Array, Array]:
        """The means (g, p) and covariances (g, p, p) of some observed variables."""
        mean, cov = observed_moments(self.model.layout, self.values)
        mean = mean if self.model.table.means or self.free_means is None else self.free_means
        own = np.array([self.model.observed.index(name) for name in names])
        return mean[:, own], cov[:, own[:, None], own]

    @cached_property
    def text(self) -> str:
        """Every value, defaults included, as model syntax."""
        terms: dict[tuple[str, str, str], list[Term]] = {}
        for (lhs, op, rhs, *_), values in zip(self.model.table.cells, self.values.T, strict=True):
            settings = tuple(float(f"{value:.6g}") for value in values)
            modifier = Modifier("value", settings[:1] if len(set(settings)) == 1 else settings)
            terms.setdefault((lhs, op, "variance" * (lhs == rhs)), []).append(Term(rhs, (modifier,)))
        return model_text(Formula((Term(lhs),), op.rstrip("1"), tuple(own)) for (lhs, op, _), own in terms.items())


def complete(model: CompiledModel, standardized: bool) -> Population:
    """Fill in what the text leaves open. Covariances and means become 0.

    Variances become 1 or, if `standardized`, whatever makes the variable's total variance 1.
    """
    table, layout = model.table, model.layout
    if table.thresholds or model.linear or model.restrictions:
        cause = "A population cannot have thresholds or constraints."
        raise ModelError("bad-population", cause, "Write each value as a number, and cut items with `categories`.")
    given = [p.start if p.value is None else p.value for p in table.parameters]
    for parameter, value in zip(table.parameters, given, strict=True):
        if value is None and parameter.span is not None:
            cause = f"{formula_text(*parameter[:3])} has no value, and a population needs one."
            raise ModelError("bad-population", cause, "Put a number in front, as in 0.7*x.", parameter.span)
    unknown = np.array([value is None for value in given]).reshape(table.groups, -1)
    values = np.array([value or 0.0 for value in given]).reshape(table.groups, -1)
    for own, open_cells in zip(values, unknown, strict=True):
        cells = layout.variances[open_cells[layout.variances]]
        own[cells] = _unit_totals(model, own, open_cells) if standardized else 1
    filled = [table.name(row) for row, value in enumerate(given) if value is None or _unasked(model, row)]
    return checked(Population(model, values, tuple(filled)))


def checked(population: Population) -> Population:
    model = population.model
    with np.errstate(all="ignore"):
        possible = np.isfinite(cholesky(population.moments(model.observed)[1])[1]).all()
    if not (possible and admissible(model.layout, population.values[None])[0]):
        cause = "No variables can have these values: a variance is not positive, or the correlations cannot all hold."
        raise ModelError("bad-population", cause, "Lower the covariances, or raise the variances.")
    return population


def _unasked(model: CompiledModel, row: int) -> bool:
    """A first loading that is 1 only because it is first."""
    lhs, op, rhs = model.table.parameters[row][:3]
    formulas = (s for s in model.statements if isinstance(s, Formula) and s.op == op and Term(lhs) in s.lhs)
    return op == "=~" and not any(term.modifiers for f in formulas for term in f.rhs if term.name == rhs)


def _unit_totals(model: CompiledModel, values: Array, unknown: Mask) -> Array:
    """Total variances are linear in the residual ones, so one system gives them all."""
    layout = model.layout
    cells = layout.variances[unknown[layout.variances]]
    own = layout.row[cells]
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(total_effects(layout, values)[np.ix_(own, own)] ** 2, posinf=0)
        left = np.nan_to_num(1 - diagonal(all_moments(layout, values)[1])[own])
        variances = np.linalg.lstsq(shares, left)[0] if len(own) else left
    if over := [model.table.cells[cell].lhs for cell in cells[~(variances > 1e-9)]]:
        cause = f"In a standardized population, nothing is left of the variance of {listing(over)}."
        remedy = "Lower its loadings, give its residual variance, or set standardized to false."
        raise ModelError("bad-population", cause, remedy)
    return np.asarray(variances, dtype=float)

"""Rules for choosing among models, applied to a block of replications."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.comparison.criteria import best_fitting, lrt_pvalue, simplest, threshold_choice
from fsel.comparison.nesting import Relation
from fsel.engine.solution import Solution
from fsel.inference.fit_indices import ml_measures

Block = dict[str, Array]
"""The results of r replications for m candidates, NaN where there is none.

A measure is (r, m). A test is (r, m, m): the p-value of the evidence against the first candidate that the second
gives. `est 0` and `se 0` are (r, parameters) for candidate 0.
"""

INDICES = ("chisq", "pvalue", "cfi", "tli", "rmsea", "srmr")
SCALED = ("chisq_scaled", "pvalue_scaled", "cfi_scaled", "tli_scaled", "rmsea_scaled")
TESTS = ("lrt", "lrt_per_df", "lrt_scaled", "test")
"""`test` is the one that `fsel compare` would choose for each pair."""
_KEPT = ("converged", "admissible", "npar", "df", *INDICES, "logl", "aic", "bic", "abic", *SCALED)


_JUDGED_LIKE = {"pvalue": "cfi", "ppp": "cfi", "ssp": "cfi"}
"""Criteria of which, as of CFI, more is better."""


class Rule(NamedTuple):
    """One way to choose among some of a cell's candidates."""

    kind: str
    """threshold or best"""
    criterion: str
    among: tuple[str, ...]
    cutoff: float | None = None
    digits: int | None = None
    ties: str = "keep"


def choices(rule: Rule, block: Block, names: list[str], npar: Array) -> tuple[Mask, Mask]:
    """Which of its candidates the rule chooses (r, among), and in which replications (r,) it could be applied.

    It can be applied where every one of them has a value. A threshold may choose none.
    """
    own = [names.index(name) for name in rule.among]
    column = search_column(rule.among) if rule.criterion == "ssp" else rule.criterion
    if column not in block:
        return np.zeros((len(block["converged"]), len(own)), dtype=bool), np.zeros(len(block["converged"]), dtype=bool)
    values, npar = block[column][:, own], npar[own]
    name = rule.criterion.removesuffix("_scaled")
    if rule.criterion in TESTS:
        values = np.where(block["converged"][:, own] > 0, values[..., own].min(-1), np.nan)
        chosen = simplest(values >= (rule.cutoff or 0), npar)
    elif rule.cutoff is not None:
        chosen = threshold_choice(_JUDGED_LIKE.get(name, name), values, npar, rule.cutoff)
    else:
        rounded = values if rule.digits is None else values.round(rule.digits)
        chosen = best_fitting(_JUDGED_LIKE.get(name, name), rounded, npar if rule.ties == "simpler" else None)
        if rule.criterion == "ssp":
            chosen &= values > 0  # a search that visited none of them has not chosen
    usable = np.isfinite(values.sum(-1))
    return chosen & usable[:, None], usable


def search_column(among: tuple[str, ...]) -> str:
    return f"ssp({' '.join(among)})"


def measure_block(solutions: Mapping[str, Solution], measures: Iterable[Mapping[str, Array]] | None = None) -> Block:
    """`measures` holds each candidate's, for the whole batch. By default they are those of plain ML."""
    columns = [
        {"converged": solution.converged, "admissible": solution.converged & solution.admissible, **found}
        for solution, found in zip(solutions.values(), measures or map(ml_measures, solutions.values()), strict=True)
    ]
    return {
        name: np.stack([column[name] for column in columns], -1).astype(float) for name in _KEPT if name in columns[0]
    }


def ratio_tests(block: Block, names: Sequence[str], relations: Sequence[Relation], per_df: bool = False) -> Array:
    against = np.ones((*block["chisq"].shape, len(names)))
    for relation in relations:
        if relation.kind in ("nested", "boundary"):
            i, j = names.index(relation.restricted), names.index(relation.general)
            gain, df = (block[name][:, i] - block[name][:, j] for name in ("chisq", "df"))
            against[:, i, j] = lrt_pvalue(gain, df, per_df)
    return against

"""Apply a rule to a block of replications."""

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.analyses.simulate.bayesian import search_column
from fsel.analyses.simulate.study import TESTS, Rule
from fsel.analyses.simulate.tasks import Block
from fsel.comparison.criteria import best_fitting, simplest, threshold_choice

_JUDGED_LIKE = {"pvalue": "cfi", "ppp": "cfi", "ssp": "cfi"}
"""Criteria of which, as of CFI, more is better."""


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

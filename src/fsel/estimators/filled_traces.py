"""Both traces of UΓ for a large model under FIML, where the exact ones cost the sixth power of the variables.

They are those of the rows once their missing values are filled in. The estimates, χ² and errors stay those of FIML.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fsel.algebra.linalg import Array, invert, psd_root
from fsel.algebra.patterns import by_pattern
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.estimators.robust_traces import Robust, mlm, score_sandwich, with_second_traces
from fsel.inference.errors import information
from fsel.stats.moments import moments_of

MOST_WORK = 3e10
"""Multiplications for the second trace. Beyond this only the mean of χ² is corrected."""


def second_trace_is_affordable(n: int, variables: int) -> bool:
    statistics = variables * (variables + 3) / 2
    return min(n, statistics) * n * statistics < MOST_WORK


def with_filled_traces(solution: Solution, rows: Sequence[Array]) -> Robust:
    random = np.random.default_rng(0)
    filled = [
        _filled(*group, random) for group in zip(rows, solution.moments.mean[0], solution.moments.cov[0], strict=True)
    ]
    complete = replace(solution, loss=Likelihood(moments_of([filled], False)))
    found = mlm(complete, filled)
    if second_trace_is_affordable(max(map(len, rows)), len(solution.model.observed)):
        found = with_second_traces(found, complete, filled)
    for_tests = information(complete, SINGLE_FIT, observed=False)[0], found.sandwich.bread, found.sandwich.meat
    return found._replace(sandwich=score_sandwich(solution, rows)._replace(for_tests=for_tests))


def _filled(rows: Array, mean: Array, cov: Array, random: np.random.Generator) -> Array:
    """Each missing value is drawn given the rest of its row, and as far out as that row lies, to keep the tails."""
    precision, centred = invert(cov)[0], np.nan_to_num(rows - mean)
    for members, absent in by_pattern(np.isnan(rows)):
        if len(absent):
            spread, block = invert(precision[np.ix_(absent, absent)])[0], np.ix_(members, absent)
            centred[block] = -centred[members] @ precision[:, absent] @ spread
            distances = (centred[members] @ precision * centred[members]).sum(1, keepdims=True) / (
                len(mean) - len(absent)
            )
            centred[block] += (
                np.sqrt(distances) * random.standard_normal((len(members), len(absent))) @ psd_root(spread).T
            )
    return centred + mean

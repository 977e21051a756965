"""How well a comparison could choose, were each of its fitted models true."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from fsel.algebra.ram import observed_moments
from fsel.analyses.fit.cutoffs import REPLICATIONS, ROUNDS, draw_like, kind_of_samples
from fsel.comparison.criteria import lrt_pvalue
from fsel.comparison.pairs import nested_pair
from fsel.comparison.rivals import FittedRivals, fit_rivals, start_from
from fsel.comparison.rules import Block, Rule, choices, measure_block
from fsel.data.dataset import Dataset
from fsel.diagnostics import Progress
from fsel.engine.likelihood import Likelihood
from fsel.engine.replicate import collected, replicate
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.stats.moments import Moments

POWER = 0.8
_CRITERIA = ("cfi", "tli", "rmsea", "srmr", "aic", "bic", "abic")


def selection_power(
    rivals: FittedRivals, sample: Dataset, alpha: float, seed: int, progress: Progress | None
) -> dict[str, Any]:
    """With each fitted model as the truth: how often each criterion picks each model, and what the tests can detect."""
    random, names, relations = np.random.default_rng(seed), list(rivals.solutions), rivals.relations
    models = {name: solution.model for name, solution in rivals.solutions.items()}
    npar = np.array([model.npar for model in models.values()], dtype=float)
    truths = {name: solution for name, solution in rivals.solutions.items() if start_from(solution) is not None}
    picks: list[dict[str, Any]] = []
    tests: list[dict[str, Any]] = []
    for truth, solution in truths.items():
        world = observed_moments(solution.model.layout, solution.values[0])
        free_means = 0.0 if solution.model.table.means else solution.moments.mean
        whole = Likelihood(Moments(sample.moments.n, world[0][None] + free_means, world[1][None]))
        limits = {name: fit_model(model, whole) for name, model in models.items()}
        starts = {name: start_from(limit) for name, limit in limits.items()}
        refit = partial(fit_rivals, models, known=relations, starts=starts, thorough=False)
        draw = partial(draw_like, rivals.estimations[truth], [world], random)
        fits = replicate(draw, refit, collected, ROUNDS, f"Simulating from {truth}", progress)
        parts = [measure_block(solutions) for solutions, _ in fits]
        block = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for criterion in _CRITERIA:
            chosen, usable = choices(Rule("best", criterion, tuple(names), ties="simpler"), block, names, npar)
            rates = dict(zip(names, chosen.sum(0) / (usable.sum() or np.nan), strict=True))
            picks.append({"true_model": truth, "criterion": criterion, "usable": int(usable.sum()), "rates": rates})
        tests += _test_power(truth, rivals, limits, block, alpha)
    skipped = [name for name in names if name not in truths]
    return {
        "seed": seed,
        "replications": REPLICATIONS,
        "samples": kind_of_samples(rivals.estimations[names[0]]),
        "alpha": alpha,
        "picks": picks,
        "tests": tests,
        "skipped": skipped,
    }


def _test_power(
    truth: str, rivals: FittedRivals, limits: Mapping[str, Solution], block: Block, alpha: float
) -> Iterator[dict[str, Any]]:
    """The n for 80% power follows from the noncentrality in the population (Satorra and Saris 1985).

    A scaled test is taken to have the factor in every sample that it has in the real one.
    """
    names = list(limits)
    for relation in rivals.relations:
        if relation.general == truth and relation.kind == "nested":
            pair = nested_pair(relation, *(rivals.estimations[name] for name in relation[:2]))
            df, factor = pair.df_diff, pair.scaling_factor or 1.0
            gains = block["chisq"][:, names.index(relation.restricted)] - block["chisq"][:, names.index(truth)]
            pvalues, misfit = (
                lrt_pvalue(gains / factor, np.full(len(gains), df)),
                float(limits[relation.restricted].discrepancy[0]) / factor,
            )
            needed = special.chndtrinc(special.chdtri(df, alpha), df, 1 - POWER) / misfit if misfit > 1e-12 else None
            power = (pvalues < alpha).sum() / (np.isfinite(pvalues).sum() or np.nan)
            yield {
                "restricted": relation.restricted,
                "general": truth,
                "power": power,
                "n_needed": needed and int(np.ceil(needed)),
            }

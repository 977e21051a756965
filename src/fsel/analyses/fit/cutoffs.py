"""Small studies around one real analysis: what its fit indices should look like, and how well it can choose."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, diagonal
from fsel.algebra.ram import all_moments, observed_moments
from fsel.analyses.simulate.rules import choices
from fsel.analyses.simulate.study import Rule
from fsel.analyses.simulate.tasks import fit_candidates, measure_block, ratio_tests, start_of
from fsel.comparison.criteria import HIGHER_IS_BETTER
from fsel.comparison.nesting import Relation
from fsel.compiler.table import Key, key_of
from fsel.data.dataset import Dataset
from fsel.data.generate import moments_like
from fsel.diagnostics import Progress
from fsel.engine.admissibility import admissible
from fsel.engine.search import Solution, fit_ml
from fsel.inference.fit_indices import ml_measures
from fsel.stats.moments import Moments

REPLICATIONS = 500
LEFT_OUT = 0.3
"""The standardized size of the cross-loading or residual correlation that the model is made to lack."""
POWER = 0.8
_INDICES = ("chisq", "cfi", "tli", "rmsea", "srmr")
_CRITERIA = ("cfi", "tli", "rmsea", "srmr", "aic", "bic", "abic")
_PARTS = 10
"""Each part of a run has another omitted parameter."""

Normal = tuple[Array, Array]


def simulated_cutoffs(solution: Solution, sample: Dataset, seed: int, progress: Progress | None) -> dict[str, Any]:
    """Each index's 95% cut-off when the model is true, and how often it notices an omission (McNeish and Wolf 2023)."""
    random, model = np.random.default_rng(seed), solution.model
    worlds = {"true": [observed_moments(model.layout, solution.values[0])]}
    for name, keys in _omissions(solution).items():
        shuffled = (keys[index] for index in random.permutation(len(keys))[: 3 * _PARTS])
        worlds[name] = [world for key in shuffled if (world := _with(solution, key))][:_PARTS]
    worlds = {name: own for name, own in worlds.items() if own}
    found: dict[str, list[dict[str, Array]]] = {name: [] for name in worlds}
    for step in range(_PARTS * len(worlds)):
        name = list(worlds)[step // _PARTS]
        drawn = _draw(solution, sample, worlds[name][step % len(worlds[name])], random)
        found[name].append(ml_measures(fit_ml(model, drawn, solution.values[0], thorough=False)))
        if progress:
            progress("Simulating cut-offs", step + 1, _PARTS * len(worlds))
    observed = ml_measures(solution)
    indices = [
        _index(
            index,
            float(observed[index][0]),
            {name: np.concatenate([m[index] for m in own]) for name, own in found.items()},
        )
        for index in _INDICES
    ]
    failed = {name: int(sum(np.isnan(part["chisq"]).sum() for part in own)) for name, own in found.items()}
    return {"seed": seed, "replications": REPLICATIONS, "left_out": LEFT_OUT, "failed": failed, "indices": indices}


def selection_power(
    solutions: Mapping[str, Solution],
    relations: Sequence[Relation],
    sample: Dataset,
    alpha: float,
    seed: int,
    progress: Progress | None,
) -> dict[str, Any]:
    """With each fitted model as the truth: how often each criterion picks each model, and what the tests can detect."""
    random, names = np.random.default_rng(seed), list(solutions)
    models = {name: own.model for name, own in solutions.items()}
    npar = np.array([model.npar for model in models.values()], dtype=float)
    truths = [name for name, own in solutions.items() if start_of(own) is not None]
    picks: list[dict[str, Any]] = []
    tests: list[dict[str, Any]] = []
    for number, truth in enumerate(truths):
        world = observed_moments(models[truth].layout, solutions[truth].values[0])
        whole = Moments(sample.moments.n, world[0][None] + _free_means(solutions[truth]), world[1][None])
        limits = {name: fit_ml(model, whole) for name, model in models.items()}
        parts = []
        for part in range(_PARTS):
            parts.append(
                measure_block(fit_candidates(models, relations, _draw(solutions[truth], sample, world, random), limits))
            )
            if progress:
                progress("Simulating power", number * _PARTS + part + 1, len(truths) * _PARTS)
        block = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for criterion in _CRITERIA:
            chosen, usable = choices(Rule("best", criterion, tuple(names), ties="simpler"), block, names, npar)
            rates = dict(zip(names, chosen.sum(0) / (usable.sum() or np.nan), strict=True))
            picks.append({"true_model": truth, "criterion": criterion, "usable": int(usable.sum()), "rates": rates})
        against = ratio_tests(block, names, relations)
        tests += _test_power(truth, relations, limits, against, alpha)
    skipped = [name for name in names if name not in truths]
    return {
        "seed": seed,
        "replications": REPLICATIONS,
        "alpha": alpha,
        "picks": picks,
        "tests": tests,
        "skipped": skipped,
    }


def _test_power(
    truth: str, relations: Sequence[Relation], limits: Mapping[str, Solution], against: Array, alpha: float
) -> Iterator[dict[str, Any]]:
    """The n for 80% power follows from the noncentrality in the population (Satorra and Saris 1985)."""
    names = list(limits)
    for relation in relations:
        if relation.general == truth and relation.kind == "nested":
            pvalues = against[:, names.index(relation.restricted), names.index(truth)]
            df = limits[relation.restricted].model.df - limits[truth].model.df
            misfit = float(limits[relation.restricted].discrepancy[0])
            needed = special.chndtrinc(special.chdtri(df, alpha), df, 1 - POWER) / misfit if misfit > 1e-12 else None
            power = (pvalues < alpha).sum() / (np.isfinite(pvalues).sum() or np.nan)
            yield {
                "restricted": relation.restricted,
                "general": truth,
                "power": power,
                "n_needed": needed and int(np.ceil(needed)),
            }


def _free_means(solution: Solution) -> Array | float:
    return 0.0 if solution.model.table.means else solution.moments.mean


def _draw(solution: Solution, sample: Dataset, world: Normal, random: np.random.Generator) -> Moments:
    fixed = np.isin(solution.model.observed, solution.model.table.roles.covariates)
    return moments_like(sample, *world, REPLICATIONS // _PARTS, random, fixed)


def _omissions(solution: Solution) -> dict[str, list[Key]]:
    table = solution.model.table
    present = {key_of(*p[:3]) for p in table.parameters if p.free or p.value}
    factors = {f: [y for y in own if y in table.roles.observed] for f, own in table.roles.indicators.items()}
    items = list(dict.fromkeys(item for own in factors.values() for item in own))
    modelled = items or [name for name in table.roles.observed if name not in table.roles.covariates]
    loadings = [(factor, "=~", item) for factor, own in factors.items() if own for item in items]
    covariances = [key_of(one, "~~", other) for one, other in combinations(modelled, 2)]
    kinds = {"cross_loading": loadings, "residual_covariance": covariances}
    return {name: [key for key in keys if key not in present] for name, keys in kinds.items()}


def _with(solution: Solution, key: Key) -> Normal | None:
    """The moments of the estimates with one more parameter, if that is possible."""
    table, values = solution.model.table, solution.values[0]
    one, other = table.position[key[0]], table.position[key[2]]
    if key[1] == "=~":
        variances = diagonal(all_moments(table.layout, values)[1])
        size = np.sqrt(np.abs(variances[:, other] / variances[:, one]))
    else:
        variances = diagonal(table.layout.covariance_matrix(values))
        size = np.sqrt(np.abs(variances[:, one] * variances[:, other]))
    keys = [p[:3] for p in table.cells]
    kept = [cell for cell, own in enumerate(keys) if key_of(*own) != key]
    layout = table.layout_of([keys[cell] for cell in kept] + [key])
    values = np.column_stack([values[:, kept], LEFT_OUT * size])
    return observed_moments(layout, values) if size.all() and admissible(layout, values[None])[0] else None


def _index(name: str, observed: float, drawn: Mapping[str, Array]) -> dict[str, Any]:
    sign = -1 if name in HIGHER_IS_BETTER else 1
    misfit = {world: sign * values[np.isfinite(values)] for world, values in drawn.items()}
    misfit = {world: values if len(values) else np.full(1, np.nan) for world, values in misfit.items()}
    true = misfit.pop("true")
    cutoff = float(np.quantile(true, 0.95))
    row = {"name": name, "observed": observed, "median": sign * float(np.median(true)), "cutoff": sign * cutoff}
    row |= {
        "passes": bool(sign * observed <= cutoff),
        "pvalue": (1 + int((true >= sign * observed).sum())) / (1 + len(true)),
    }
    for world, values in misfit.items():
        row[world] = {"median": sign * float(np.median(values)), "detected": float((values > cutoff).mean())}
    return row

"""A small study around one fit: what its indices should look like, were the model true."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array, diagonal
from fsel.algebra.ram import all_moments, observed_moments
from fsel.comparison.criteria import HIGHER_IS_BETTER
from fsel.compiler.table import Key, key_of
from fsel.diagnostics import Progress
from fsel.engine.admissibility import admissible
from fsel.engine.loss import Loss
from fsel.engine.replicate import Round, collected, replicate, rounds_of
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimation
from fsel.inference.fit_indices import ml_measures

REPLICATIONS = 500
LEFT_OUT = 0.3
"""The standardized size of the cross-loading or residual correlation that the model is made to lack."""
_INDICES = ("chisq", "cfi", "tli", "rmsea", "srmr")
_PARTS = 10
"""Each part of a run has another omitted parameter."""

ROUNDS = rounds_of(REPLICATIONS, REPLICATIONS // _PARTS)

Normal = tuple[Array, Array]


def simulated_cutoffs(fit: Estimation, seed: int, progress: Progress | None) -> dict[str, Any]:
    """Each index's 95% cut-off when the model is true, and how often it notices an omission (McNeish and Wolf 2023)."""
    random, solution, model = np.random.default_rng(seed), fit.solution, fit.solution.model
    worlds = {"true": [observed_moments(model.layout, solution.values[0])]}
    for name, keys in _omissions(solution).items():
        shuffled = (keys[index] for index in random.permutation(len(keys))[: 3 * _PARTS])
        worlds[name] = [world for key in shuffled if (world := _with(solution, key))][:_PARTS]
    worlds = {name: own for name, own in worlds.items() if own}
    cells = list(worlds.values())
    measures = replicate(
        lambda each: draw_like(fit, cells[each.cell], random, each),
        lambda loss: ml_measures(fit_model(model, loss, solution.values[0], thorough=False)),
        collected,
        [each._replace(cell=cell) for cell in range(len(cells)) for each in ROUNDS],
        "Simulating cut-offs",
        progress,
    )
    found = {name: measures[cell * _PARTS : (cell + 1) * _PARTS] for cell, name in enumerate(worlds)}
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
    return {
        "seed": seed,
        "replications": REPLICATIONS,
        "samples": kind_of_samples(fit),
        "left_out": LEFT_OUT,
        "failed": failed,
        "indices": indices,
    }


def draw_like(fit: Estimation, worlds: Sequence[Normal], random: np.random.Generator, each: Round) -> Loss:
    """A round of samples like the real one. The worlds take turns."""
    world = worlds[(each.cell * _PARTS + each.first // each.size) % len(worlds)]
    return fit.estimator.samples_from(world, fit)(each.size, random)


def kind_of_samples(fit: Estimation) -> str:
    return (
        "normal samples like these data"
        if fit.estimator.assumes_normality
        else "resamples of these rows, turned to fit"
    )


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

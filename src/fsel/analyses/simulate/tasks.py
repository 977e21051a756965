"""One task of a study: draw a block of data sets for a cell, and fit every candidate to each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.analyses.simulate.bayesian import bayesian_measures, measure_names
from fsel.analyses.simulate.study import INDICES, SCALED, TESTS, Cell
from fsel.comparison.criteria import lrt_pvalue
from fsel.comparison.nesting import Relation
from fsel.comparison.pairs import Tester
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.folds import assign_folds
from fsel.data.generate import draw_moments
from fsel.diagnostics import DataError
from fsel.engine.embedding import no_worse
from fsel.engine.search import Solution, fit_ml
from fsel.estimators.difference_tests import difference_test
from fsel.estimators.registry import Estimation, estimate_many, joined_solution, summarize, with_rotation
from fsel.inference.errors import estimates, ml_covariance
from fsel.inference.fit_indices import ml_measures
from fsel.inference.lcv import cross_validate_model
from fsel.io.frames import ArrayTable
from fsel.stats.moments import Moments, moments_of

Block = dict[str, Array]
"""The results of r replications for m candidates, NaN where there is none.

A measure is (r, m). A test is (r, m, m): the p-value of the evidence against the first candidate that the second
gives. `est 0` and `se 0` are (r, parameters) for candidate 0.
"""

KEPT = ("converged", "admissible", "npar", "df", *INDICES, "logl", "aic", "bic", "abic", *SCALED)


class Task(NamedTuple):
    cell: int
    first: int
    """The number of its first replication, from 0."""
    size: int


def run_task(cell: Cell, task: Task, seed: int) -> Block:
    """Depends on nothing but its arguments, so any worker gives the same block."""
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(task.cell, task.first)))
    mean, cov = cell.population.moments(cell.observed)
    with np.errstate(all="ignore"):
        if cell.batched and cell.distribution.normal:
            return _by_batch(cell, draw_moments(mean, cov, np.array(cell.sizes), task.size, random))
        cause = cell.observed.index(next(name for name in cell.population.model.observed if name in cell.observed))
        sets = list(zip(*cell.distribution.draw(mean, cov, cell.sizes, task.size, random, cause), strict=True))
        samples = {number: data for number, rows in enumerate(sets) if (data := _sample(cell, rows))}
        if not samples:
            return {"converged": np.zeros((task.size, len(cell.candidates)))}
        usable = list(samples.values())
        if cell.batched:
            block = _by_batch(cell, moments_of([data.rows for data in usable], cell.distribution.missing > 0))
        else:
            block = _one_by_one(cell, usable, random.integers(2**31, size=len(usable)).tolist())
    return _spread(block, list(samples), task.size)


def fit_candidates(
    models: Mapping[str, CompiledModel],
    relations: Sequence[Relation],
    moments: Moments,
    starts: Mapping[str, Solution],
    thorough: bool = False,
) -> dict[str, Solution]:
    """By ML, from each model's solution in the population. None fits worse than one that it contains."""
    found = {name: fit_ml(model, moments, start_of(starts[name]), thorough) for name, model in models.items()}
    for relation in sorted(relations, key=lambda relation: -models[relation.general].df):
        if relation.kind == "nested":
            found[relation.general] = no_worse(found[relation.general], found[relation.restricted])
    return found


def start_of(limit: Solution) -> Array | None:
    return limit.values[0] if limit.converged[0] and limit.admissible[0] else None


def measure_block(solutions: Mapping[str, Solution]) -> Block:
    measures = [_status(own) | ml_measures(own) for own in solutions.values()]
    return {name: np.stack([own[name] for own in measures], -1).astype(float) for name in KEPT if name in measures[0]}


def ratio_tests(block: Block, names: Sequence[str], relations: Sequence[Relation], per_df: bool = False) -> Array:
    against = np.ones((*block["chisq"].shape, len(names)))
    for relation in relations:
        if relation.kind in ("nested", "boundary"):
            i, j = names.index(relation.restricted), names.index(relation.general)
            gain, df = (block[name][:, i] - block[name][:, j] for name in ("chisq", "df"))
            against[:, i, j] = lrt_pvalue(gain, df, per_df)
    return against


def _status(solution: Solution) -> Block:
    return {
        "converged": solution.converged.astype(float),
        "admissible": (solution.converged & solution.admissible).astype(float),
    }


def _by_batch(cell: Cell, moments: Moments) -> Block:
    solutions = fit_candidates(cell.candidates, cell.relations, moments, cell.limits, cell.thorough)
    block = _with_ratio_tests(cell, measure_block(solutions))
    for place, (name, solution) in enumerate(solutions.items()) if cell.parameters else ():
        turned = with_rotation(solution, cell.limits[name].values[0])
        block |= _parameters(cell, place, turned, ml_covariance(turned, np.arange(len(turned))))
    return block


def _one_by_one(cell: Cell, samples: list[Dataset], seeds: list[int]) -> Block:
    """The fits are still one batch; what follows from each is not."""
    block = Block()
    fits = {name: estimate_many(model, samples, cell.estimator) for name, model in cell.candidates.items()}
    for place, own in enumerate(fits.values()) if cell.parameters else ():
        block |= _parameters(cell, place, joined_solution(own), np.concatenate([fit.covariance for fit in own]))
    by_sample = [dict(zip(fits, own, strict=True)) for own in zip(*fits.values(), strict=True)]
    rows = [_replication(cell, own, seeds[number], spot_check=number == 0) for number, own in enumerate(by_sample)]
    return _with_ratio_tests(cell, block | {name: np.stack([row[name] for row in rows]) for name in rows[0]})


def _replication(cell: Cell, fits: Mapping[str, Estimation], seed: int, spot_check: bool) -> Block:
    measures = [_status(fit.solution) | fit.measures for fit in fits.values()]
    row = {name: np.array([own[name][0] for own in measures], dtype=float) for name in KEPT if name in measures[0]}
    data = next(iter(fits.values())).sample
    if "lcv" in cell.criteria:
        row["lcv"] = np.array([_lcv(fit.solution, data, seed) for fit in fits.values()])
    if measure_names(cell):
        row |= bayesian_measures(cell, data, seed, spot_check)
    return row | {name: _tests(cell, fits, name, seed) for name in ("lrt_scaled", "test") if name in cell.criteria}


def _lcv(solution: Solution, data: Dataset, seed: int) -> float:
    try:
        return cross_validate_model(solution.model, assign_folds(data, None, seed), solution.values).score.lcv
    except DataError:
        return np.nan


def _tests(cell: Cell, fits: Mapping[str, Estimation], criterion: str, seed: int) -> Array:
    names, against = list(fits), np.ones((len(fits), len(fits)))
    alpha = min((rule.cutoff for rule in cell.rules if rule.criterion == criterion and rule.cutoff), default=0.05)
    tester = Tester({name: fit.solution for name, fit in fits.items()}, fits[names[0]].sample, seed, alpha=alpha)
    for relation in cell.relations:
        loser, winner = relation[:2]
        wanted = any(rule.criterion == criterion and {loser, winner} <= set(rule.among) for rule in cell.rules)
        if not wanted or relation.kind == "equivalent" or not all(fits[n].solution.converged[0] for n in relation[:2]):
            continue
        if criterion == "lrt_scaled":
            pvalue = difference_test(fits[loser], fits[winner]).pvalue
        elif (pair := tester.test(relation)).vuong and not relation.contained:
            pvalue, (loser, winner) = pair.vuong.pvalue, (loser, winner) if pair.vuong.z > 0 else (winner, loser)
        else:
            pvalue = pair.pvalue
        against[names.index(loser), names.index(winner)] = pvalue
    return against


def _with_ratio_tests(cell: Cell, block: Block) -> Block:
    wanted = (name for name in TESTS[:2] if name in cell.criteria)
    return block | {name: ratio_tests(block, list(cell.candidates), cell.relations, name != "lrt") for name in wanted}


def _parameters(cell: Cell, place: int, solution: Solution, covariance: Array) -> Block:
    """Categories have lost the population's units, so their estimates are standardized."""
    found = estimates(solution.model, solution.values, covariance)
    est, se = found[2:] if len(cell.distribution.thresholds) else found[:2]
    return {f"est {place}": np.where(solution.converged[:, None], est, np.nan), f"se {place}": se}


def _sample(cell: Cell, groups: Sequence[Array]) -> Dataset | None:
    """None for data that no estimator could take, such as those with an empty category."""
    groups = [rows[~np.isnan(rows).all(1)] for rows in groups]
    ordinal = cell.estimator == "wlsmv"
    levels = np.arange(1, len(cell.distribution.thresholds) + 2, dtype=float)
    for rows in groups:
        varies = (np.fmin.reduce(rows) < np.fmax.reduce(rows)).all()
        if not varies or (ordinal and not (rows[..., None] == levels).any(0).all()):
            return None
    ends = np.cumsum([len(rows) for rows in groups])
    data = Dataset(
        ArrayTable(groups[0], cell.observed),
        cell.observed,
        tuple(groups),
        tuple(np.split(np.arange(ends[-1]), ends[:-1])),
        tuple(map(str, range(1, len(groups) + 1))) if len(groups) > 1 else (),
        "listwise" if not cell.distribution.missing else "pairwise" if ordinal else "fiml",
        categories=dict.fromkeys(cell.observed, levels) if ordinal else {},
    )
    try:
        return data if cell.batched or summarize(next(iter(cell.candidates.values())), data, cell.estimator) else None
    except DataError:
        return None


def _spread(block: Block, usable: list[int], count: int) -> Block:
    """Put the results in their places among all the replications. One that could not be fitted has failed."""
    whole = {name: np.full((count, *own.shape[1:]), np.nan) for name, own in block.items()}
    for name, own in block.items():
        whole[name][usable] = own
    return whole | {name: np.nan_to_num(whole[name]) for name in ("converged", "admissible")}

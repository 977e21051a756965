"""One round of a study: draw a block of data sets for a cell, and fit every candidate to each."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.analyses.simulate.bayesian import bayesian_measures, measure_names
from fsel.analyses.simulate.study import Cell
from fsel.comparison.pairs import Tester
from fsel.comparison.rivals import FittedRivals, fit_rivals, start_from
from fsel.comparison.rules import TESTS, Block, measure_block, ratio_tests
from fsel.data.dataset import Dataset
from fsel.data.folds import assign_folds
from fsel.data.generate import draw_moments
from fsel.diagnostics import DataError
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import Loss
from fsel.engine.replicate import Round
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimation, Summary, joined_loss, joined_measures, joined_solution
from fsel.inference.errors import estimates, ml_covariance
from fsel.inference.esem import rotated
from fsel.inference.lcv import cross_validate_model
from fsel.io.frames import ArrayTable
from fsel.stats.moments import moments_of


class Drawn(NamedTuple):
    cell: Cell
    size: int
    usable: list[int]
    """The places in the round of the data sets that could be summarized."""
    loss: Loss | None
    samples: Sequence[Dataset] = ()
    summaries: Sequence[Summary] = ()
    seeds: Sequence[int] = ()


def draw_round(seed: int, each: Round) -> Drawn:
    """Depends on nothing but its arguments, so any worker draws the same."""
    cell, random = each.design, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(each.cell, each.first)))
    mean, cov = cell.population.moments(cell.observed)
    if cell.batched and cell.distribution.normal:
        return Drawn(
            cell,
            each.size,
            list(range(each.size)),
            Likelihood(draw_moments(mean, cov, np.array(cell.sizes), each.size, random)),
        )
    cause = cell.observed.index(next(name for name in cell.population.model.observed if name in cell.observed))
    sets = zip(*cell.distribution.draw(mean, cov, cell.sizes, each.size, random, cause), strict=True)
    samples = {number: data for number, rows in enumerate(sets) if (data := _sample(cell, rows))}
    if cell.batched and samples:
        moments = moments_of([data.rows for data in samples.values()], cell.distribution.missing > 0)
        return Drawn(cell, each.size, list(samples), Likelihood(moments))
    summaries = {}
    for number, data in samples.items():
        with suppress(DataError):
            summaries[number] = cell.estimator.summarize(next(iter(cell.candidates.values())), data)
    loss, seeds = (
        joined_loss(summaries.values()) if summaries else None,
        random.integers(2**31, size=len(summaries)).tolist(),
    )
    return Drawn(
        cell,
        each.size,
        list(summaries),
        loss,
        [samples[number] for number in summaries],
        list(summaries.values()),
        seeds,
    )


def fit_round(drawn: Drawn) -> Block:
    cell = drawn.cell
    if drawn.loss is None:
        return {"converged": np.zeros((drawn.size, len(cell.candidates)))}
    block = _by_batch(cell, drawn.loss) if cell.batched else _one_by_one(cell, drawn.loss, drawn)
    block |= {
        name: ratio_tests(block, list(cell.candidates), cell.relations, name != "lrt")
        for name in TESTS[:2]
        if name in cell.criteria
    }
    return _spread(block, drawn.usable, drawn.size)


def _by_batch(cell: Cell, loss: Loss) -> Block:
    starts = {name: start_from(limit) for name, limit in cell.limits.items()}
    solutions = fit_rivals(cell.candidates, loss, cell.relations, starts, cell.thorough)[0]
    block = measure_block(solutions)
    for place, (name, solution) in enumerate(solutions.items()) if cell.parameters else ():
        turned = rotated(solution, cell.limits[name].values[0])
        block |= _parameters(cell, place, turned, ml_covariance(turned, np.arange(len(turned))))
    return block


def _one_by_one(cell: Cell, loss: Loss, drawn: Drawn) -> Block:
    """The fits are still one batch, as `fsel compare` would make them; what follows from each is not."""
    solutions = fit_rivals(cell.candidates, loss, cell.relations)[0]
    fits = {name: cell.estimator.infer_each(batch, drawn.samples, drawn.summaries) for name, batch in solutions.items()}
    block = measure_block(solutions, [joined_measures(each) for each in fits.values()])
    for place, each in enumerate(fits.values()) if cell.parameters else ():
        block |= _parameters(cell, place, joined_solution(each), np.concatenate([fit.covariance for fit in each]))
    by_sample = (dict(zip(fits, each, strict=True)) for each in zip(*fits.values(), strict=True))
    rows = [
        _replication(cell, each, drawn.seeds[number], spot_check=number == 0) for number, each in enumerate(by_sample)
    ]
    return block | {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def _replication(cell: Cell, fits: dict[str, Estimation], seed: int, spot_check: bool) -> Block:
    data, row = next(iter(fits.values())).sample, Block()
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


def _tests(cell: Cell, fits: dict[str, Estimation], criterion: str, seed: int) -> Array:
    names, against = list(fits), np.ones((len(fits), len(fits)))
    alpha = min((rule.cutoff for rule in cell.rules if rule.criterion == criterion and rule.cutoff), default=0.05)
    tester = Tester(FittedRivals(fits, {name: fit.solution for name, fit in fits.items()}, cell.relations), seed, alpha)
    for relation in cell.relations:
        loser, winner = relation[:2]
        wanted = any(rule.criterion == criterion and {loser, winner} <= set(rule.among) for rule in cell.rules)
        if not wanted or relation.kind == "equivalent" or not all(fits[n].solution.converged[0] for n in relation[:2]):
            continue
        if criterion == "lrt_scaled":
            pvalue = cell.estimator.difference_test(fits[loser], fits[winner]).pvalue
        elif (pair := tester.test(relation)).vuong and not relation.contained:
            pvalue, (loser, winner) = pair.vuong.pvalue, (loser, winner) if pair.vuong.z > 0 else (winner, loser)
        else:
            pvalue = pair.pvalue
        against[names.index(loser), names.index(winner)] = pvalue
    return against


def _parameters(cell: Cell, place: int, solution: Solution, covariance: Array) -> Block:
    """Categories have lost the population's units, so their estimates are standardized."""
    found = estimates(solution.model, solution.values, covariance)
    est, se = found[2:] if len(cell.distribution.thresholds) else found[:2]
    return {f"est {place}": np.where(solution.converged[:, None], est, np.nan), f"se {place}": se}


def _sample(cell: Cell, groups: Sequence[Array]) -> Dataset | None:
    """None for data that no estimator could take, such as those with an empty category."""
    groups = [rows[~np.isnan(rows).all(1)] for rows in groups]
    ordinal = cell.estimator.for_ordered
    levels = np.arange(1, len(cell.distribution.thresholds) + 2, dtype=float)
    for rows in groups:
        varies = (np.fmin.reduce(rows) < np.fmax.reduce(rows)).all()
        if not varies or (ordinal and not (rows[..., None] == levels).any(0).all()):
            return None
    ends = np.cumsum([len(rows) for rows in groups])
    return Dataset(
        ArrayTable(groups[0], cell.observed),
        cell.observed,
        tuple(groups),
        tuple(np.split(np.arange(ends[-1]), ends[:-1])),
        tuple(map(str, range(1, len(groups) + 1))) if len(groups) > 1 else (),
        "listwise" if not cell.distribution.missing else "pairwise" if ordinal else "fiml",
        categories=dict.fromkeys(cell.observed, levels) if ordinal else {},
    )


def _spread(block: Block, usable: list[int], count: int) -> Block:
    """Put the results in their places among all the replications. One that could not be fitted has failed."""
    whole = {name: np.full((count, *values.shape[1:]), np.nan) for name, values in block.items()}
    for name, values in block.items():
        whole[name][usable] = values
    return whole | {name: np.nan_to_num(whole[name]) for name in ("converged", "admissible")}

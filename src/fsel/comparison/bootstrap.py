"""The parametric bootstrap of a χ² difference: its distribution in samples from one fitted model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array
from fsel.comparison.nesting import Relation
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import Progress
from fsel.engine.embedding import EXACT, embed, no_worse
from fsel.engine.loss import Loss
from fsel.engine.replicate import Round, replicate, rounds_of
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.null_samples import Draw, normal_samples

SAMPLES = 1000
_ROUND = 200
_SLOW_ROUND = 50
_NUMBERS_AT_ONCE = 4_000_000
_CLEARLY_COMMON = 50
_RISK = 1e-3


class Bootstrap(NamedTuple):
    pvalue: float
    pvalue_se: float
    samples: int
    """Those that gave a difference, be their solutions admissible and converged or not."""
    inadmissible: int
    not_converged: int
    failed: int
    """Further samples to which a model could not be fitted at all."""
    spared: int
    """Those whose χ² was already below the observed difference. If any were, the next two are NaN."""
    mean: float
    critical: float
    """The 95th percentile of the differences."""


def at_floor(pvalue: float, samples: int) -> bool:
    """Whether no sample reached the observed difference, so that p is only a bound."""
    return pvalue * (1 + samples) < 1.5


def chisq_difference(restricted: Solution, general: Solution, nested: bool = True) -> Array:
    """(b,) from the lowest discrepancies reached. Rounding error counts as 0, and so does less if `nested`."""
    difference = restricted.discrepancy - general.discrepancy
    nothing = (difference if nested else np.abs(difference)) < EXACT
    return np.where(nothing, 0.0, difference * restricted.moments.n.sum(-1))


def bootstrap(
    null: Solution,
    rival: Solution,
    relation: Relation,
    sample: Dataset,
    seed: int,
    samples: int | None = None,
    progress: Progress | None = None,
    draw: Draw | None = None,
    alpha: float = 0.05,
) -> Bootstrap:
    """How often the rival gains as much on the null model as it did, when the null model is true.

    Unless `draw` makes them, the samples are normal, with the real one's group sizes, missing values and covariates.
    If their number is left open and fits are slow, only those that could reach the observed difference are
    fitted twice, and drawing stops once the answer at `alpha` is plain (after Besag and Clifford 1991).
    """
    observed = float(chisq_difference(null, rival, relation.contained)[0])
    incomplete = null.moments.patterns is not None
    thrifty = samples is None and (relation.singular or incomplete)
    random, source = np.random.default_rng(seed), draw or normal_samples(null, sample)
    starts = null.values[0], None if relation.singular else embed(rival.model, null.model, null.values).values[0]

    def until_plain(rounds: Iterator[tuple[Round, Array]]) -> Bootstrap:
        results = np.zeros((3, 0))
        for _, found in rounds:
            results = np.hstack([results, found])
            if thrifty and _plain(results[0], observed, incomplete, alpha):
                break
        return _summary(observed, *results)

    return replicate(
        lambda each: source(each.size, random),
        lambda loss: refitted(relation, null.model, rival.model, loss, starts, observed if thrifty else 0.0),
        until_plain,
        rounds_of(samples or SAMPLES, _step(null, relation, bool(draw))),
        f"Bootstrap of {relation.restricted} against {relation.general}",
        progress,
    )


def refitted(
    relation: Relation,
    null: CompiledModel,
    rival: CompiledModel,
    drawn: Loss,
    starts: tuple[Array, Array | None],
    least: float = 0.0,
) -> Array:
    """(3, b): each sample's difference, and whether a fit was inadmissible or did not converge.

    Near a singular point the rival has many optima. It then has no start, and gets the search it had on the real data.
    No difference exceeds the null model's χ². Where that is below `least`, the rival is not fitted and -inf is given.
    """
    first = fit_model(null, drawn, starts[0], thorough=False)
    results = np.array([np.full(len(first), -np.inf), ~first.admissible, ~first.converged])
    if len(needed := np.flatnonzero(~(first.discrepancy * first.moments.n.sum(-1) < least))):
        first = first.of_members(needed)
        second = fit_model(rival, first.loss, starts[1], thorough=starts[1] is None)
        second = no_worse(second, first) if relation.contained else second
        difference = chisq_difference(first, second, relation.contained)
        results[:, needed] = difference, ~(first.admissible & second.admissible), ~(first.converged & second.converged)
    return results


def _step(null: Solution, relation: Relation, by_rows: bool) -> int:
    """How many samples to fit at once: as many as memory allows, but few enough for progress to show."""
    moments, size = null.moments, len(null.model.observed)
    if by_rows or moments.patterns is not None:
        return int(np.clip(_NUMBERS_AT_ONCE // (moments.n.sum() * size), 1, _SLOW_ROUND))
    most = SAMPLES if not relation.singular else _ROUND if size <= 12 else _SLOW_ROUND
    return int(np.clip(_NUMBERS_AT_ONCE // (8 * moments.cov.size), 1, most))


def _plain(differences: Array, observed: float, incomplete: bool, alpha: float) -> bool:
    """Whether so many samples have reached the difference, or after much work so few, that p is not near alpha."""
    done, reached = int((~np.isnan(differences)).sum()), int((differences >= observed).sum())
    if reached >= _CLEARLY_COMMON and special.bdtrc(reached - 1, done, alpha) < _RISK:
        return True
    costly = done if incomplete else np.isfinite(differences).sum()
    return bool(done >= _ROUND and costly >= _SLOW_ROUND and special.bdtr(reached, done, alpha) < _RISK)


def _summary(observed: float, differences: Array, inadmissible: Array, stalled: Array) -> Bootstrap:
    """The real sample counts as one more, which makes the p-value valid at any size (Davison and Hinkley 1997)."""
    fitted = ~np.isnan(differences)
    kept = differences[fitted]
    counts = len(kept), int(inadmissible[fitted].sum()), int(stalled[fitted].sum()), int((~fitted).sum())
    if not len(kept):
        return Bootstrap(np.nan, np.nan, *counts, 0, np.nan, np.nan)
    pvalue = (1 + int((kept >= observed).sum())) / (1 + len(kept))
    error, spared = float(np.sqrt(pvalue * (1 - pvalue) / len(kept))), int(np.isinf(kept).sum())
    shape = (np.nan, np.nan) if spared else (float(kept.mean()), float(np.percentile(kept, 95)))
    return Bootstrap(pvalue, error, *counts, spared, *shape)

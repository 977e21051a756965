"""One allocation under unit or estimated loadings and correlated or independent scales (Knafl and Grey 2007, 5.5)."""

from typing import NamedTuple

from fsel.analyses.refine.search import tracked
from fsel.analyses.refine.structure import Pair, Signs, Structure
from fsel.analyses.refine.trials import Trial, compile_structure, first_trial
from fsel.compiler.identification import null_space_of
from fsel.data.folds import Folds
from fsel.diagnostics import Progress
from fsel.inference.lcv import HeldOut, independence_score, score
from fsel.measurement.efa.extraction import extract, extract_best, factor_df


class Variant(NamedTuple):
    loadings: str
    """estimated, unit, as written, efa or none"""
    scales: str
    """correlated, independent, one zero or as written; empty for the benchmarks"""
    zero: Pair | None
    """The scales whose correlation alone is zero."""
    npar: int
    """Without the means."""
    score: HeldOut
    failed: int = 0
    admissible: bool = True


def variant_of(trial: Trial, loadings: str, scales: str, zero: Pair | None = None) -> Variant:
    npar = trial.model.npar - len(trial.structure.items) * trial.model.table.means
    failed = max(trial.validation.failed, int(not trial.solution.converged[0]))
    return Variant(loadings, scales, zero, npar, trial.score, failed, bool(trial.solution.admissible[0]))


def variants(structure: Structure, folds: Folds, signs: Signs, progress: Progress | None = None) -> list[Variant]:
    """Those that are identified, then the benchmarks. `signs` are the unit loadings."""
    plans = [(plan, unit) for plan in _correlations(structure) for unit in (None, signs)]
    found = []
    for (scales, zero, uncorrelated), unit in tracked(plans, "Variants", progress):
        changed = structure.correlated_except(uncorrelated)
        if not null_space_of(compile_structure(changed, False, unit), exact=False).dimension:
            trial = first_trial(changed, folds, unit)
            found.append(variant_of(trial, "estimated" if unit is None else "unit", scales, zero))
    size, factors = len(structure.items), len(structure.scales)
    efa = [_efa(folds, factors)] if factor_df(size, factors) >= 0 else []
    return [*found, *efa, Variant("none", "", None, size, independence_score(folds))]


def _correlations(structure: Structure) -> list[tuple[str, Pair | None, list[Pair]]]:
    pairs = structure.scale_pairs
    plans: list[tuple[str, Pair | None, list[Pair]]] = [("correlated", None, [])]
    if pairs:
        plans.append(("independent", None, pairs))
    if len(pairs) > 1:
        plans += [("one zero", pair, [pair]) for pair in pairs]
    return plans


def _efa(folds: Folds, factors: int) -> Variant:
    """Maximum likelihood, with every item loading on every factor."""
    whole, training, size = (
        extract_best(folds.sample.moments.cov[0, 0], factors),
        folds.training.cov[:, 0],
        len(folds.names),
    )
    fits = extract(training, factors, start=whole.uniqueness[0])
    npar = size * (size + 1) // 2 - factor_df(size, factors)
    failed = int((~fits.converged).sum())
    return Variant("efa", "", None, npar, score(folds, fits.implied(training)), failed)

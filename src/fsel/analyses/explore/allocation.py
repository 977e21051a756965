"""From rotated loadings to keyed scales, and the choice among them (Knafl and Grey 2007, sections 5.3-5.5)."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.algebra.rotation.methods import PROMAX_STARTS, Rotation, rotate
from fsel.compiler.model import compile_model
from fsel.compiler.options import ModelOptions
from fsel.compiler.remedies import identify
from fsel.data.folds import Folds
from fsel.diagnostics import Source
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.inference.lcv import cross_validate_model
from fsel.io.table import DataTable
from fsel.measurement.efa.extraction import extract_best
from fsel.measurement.item_analysis import cronbach_alpha, first_component, majority_key
from fsel.syntax.lavaan import parse
from fsel.syntax.printer import name_text

ROTATIONS = (*PROMAX_STARTS, *(f"promax:{start}" for start in PROMAX_STARTS), "oblimin", "geomin", "none")
CUTOFFS = (0.30, 0.35, 0.40)


class Scale(NamedTuple):
    name: str
    items: tuple[str, ...]
    reversed: tuple[str, ...]
    marker: str
    """The strongest item that is not reversed."""
    alpha: float


class Discards(NamedTuple):
    """What a convention would throw out: items with no loading above the cut-off, and items with several."""

    rotation: str
    cutoff: float
    weak: list[str]
    crossing: list[str]


class Allocation(NamedTuple):
    rotations: tuple[str, ...]
    """Those that lead to it."""
    scales: tuple[Scale, ...]
    lcv: float
    """With estimated loadings and correlated scales. NaN if it is not identified, or a fit did not converge."""
    admissible: bool


def one_factor_reversals(cov: Array, names: Sequence[str]) -> list[str]:
    """The paper's rule: the items that load negatively on a single ML factor."""
    loadings = rotate(extract_best(cov, 1).loadings[0], Rotation("none")).best.loadings
    return [name for name, loading in zip(names, loadings[:, 0], strict=True) if loading < 0]


def rotated_patterns(unrotated: Array, seed: int) -> dict[str, Array]:
    """The loadings (p, k) under each rotation. A factor that nothing loads on is left out."""
    unrotated = unrotated[:, np.linalg.norm(unrotated, axis=0) > 1e-6]
    names = ROTATIONS if unrotated.shape[1] > 1 else ("none",) * unrotated.shape[1]
    return {name: rotate(unrotated, Rotation(name, starts=30, seed=seed)).best.loadings for name in names}


def discards(patterns: dict[str, Array], names: Sequence[str]) -> Iterator[Discards]:
    for rotation, loadings in patterns.items():
        for cutoff in CUTOFFS:
            salient = (np.abs(loadings) >= cutoff).sum(1)
            weak, crossing = ([names[i] for i in np.flatnonzero(mask).tolist()] for mask in (salient == 0, salient > 1))
            yield Discards(rotation, cutoff, weak, crossing)


def allocations(patterns: dict[str, Array], folds: Folds) -> list[Allocation]:
    """The distinct allocations by largest absolute loading, best first. An admissible one beats any that is not."""
    distinct: dict[tuple[tuple[int, ...], ...], list[str]] = {}
    for rotation, loadings in patterns.items():
        homes = np.abs(loadings).argmax(1)
        sets = sorted(tuple(np.flatnonzero(homes == factor).tolist()) for factor in np.unique(homes))
        distinct.setdefault(tuple(sets), []).append(rotation)
    cov, scored = folds.sample.moments.cov[0, 0], []
    for members, rotations in distinct.items():
        named = zip(factor_names(folds.sample.source), members, strict=False)
        scales = tuple(_keyed(name, [folds.names[i] for i in own], cov[np.ix_(own, own)]) for name, own in named)
        scored.append(Allocation(tuple(rotations), scales, *_validated(scales, folds)))
    return sorted(scored, key=lambda own: (np.isnan(own.lcv), not own.admissible, -np.nan_to_num(own.lcv)))


def factor_names(table: DataTable) -> Iterator[str]:
    """F1, F2, …, or another series if the data have a column such as F1."""
    stems = ("F", "Factor", *(f"Factor{'_' * length}" for length in range(1, len(table.columns) + 1)))
    taken = {column.strip().rstrip("0123456789") for column in table.columns}
    stem = next(stem for stem in stems if stem not in taken)
    return (f"{stem}{number}" for number in count(1))


def scales_text(scales: Sequence[Scale], names: Sequence[str]) -> str:
    """A model whose markers point the way of their scales. Without scales, the items are independent."""
    lines = [] if scales else [f"{name_text(name)} ~~ {name_text(name)}" for name in names]
    for scale in scales:
        items = [name_text(item) for item in sorted(scale.items, key=lambda item: item != scale.marker)]
        lines.append(f"{scale.name} =~ {' + '.join(items)}")
        if len(items) == 1:
            lines.append(f"{items[0]} ~~ 0*{items[0]}")
    return "".join(f"{line}\n" for line in lines)


def _keyed(name: str, items: Sequence[str], cov: Array) -> Scale:
    """Keyed by the signs on the scale's own first principal component, in the direction that most items take."""
    component = first_component(cov)
    key = majority_key(component)
    reverse = tuple(item for item, sign in zip(items, key, strict=True) if sign < 0)
    alpha = cronbach_alpha(cov, key) if len(items) > 1 else np.nan
    return Scale(name, tuple(items), reverse, items[int((np.abs(component) * key).round(9).argmax())], alpha)


def _validated(scales: Sequence[Scale], folds: Folds) -> tuple[float, bool]:
    statements = parse(Source(scales_text(scales, folds.names)))
    model = compile_model(statements, ModelOptions(meanstructure=not folds.complete))
    if not identify(model).identified:
        return np.nan, False
    whole = fit_model(model, Likelihood(folds.select(model.observed).sample.moments))
    if not whole.converged[0]:
        return np.nan, False
    validation = cross_validate_model(model, folds, whole.values)
    return np.nan if validation.failed else validation.score.lcv, bool(whole.admissible[0])

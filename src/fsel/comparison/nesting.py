"""How two models are related, decided on their moments and not on their text (Bentler and Satorra 2010).

One model contains another if it reproduces the other's implied moments at arbitrary values. The χ² reference
of their difference holds only if it does so at an interior point where its Jacobian has full rank (Drton 2009).
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal
from fsel.algebra.ram import PATH, all_moments
from fsel.algebra.statistics import with_derived
from fsel.comparison.restrictions import restrictions_between
from fsel.compiler.model import CompiledModel
from fsel.data.generate import draw_moments
from fsel.diagnostics import listing
from fsel.engine.admissibility import admissible, relative_residuals
from fsel.engine.embedding import embed, implied_loss, populations
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import Problem
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution

_POINTS = 4
_ENOUGH = 2
"""Exact fits that prove containment. One could be chance, and a search may miss some."""
_REPRODUCED = 1e-8
_APPROACHED = 1e-4
"""A search that runs off to infinity with so small a discrepancy is on its way to 0, as under a fixed variance."""
_EDGE = 1e-4
"""In standardized units, a variance or margin this small is 0."""
_FLAT = 1e-5
"""In standardized units, information this small is 0."""


class Relation(NamedTuple):
    restricted: str
    general: str
    kind: str
    """nested, boundary, equivalent or non-nested"""
    restrictions: tuple[str, ...] = ()
    """What turns the general model into the restricted one. Empty if only the moments show the nesting."""
    boundary: str = ""
    """Why the χ² reference fails."""
    singular: bool = False
    """Whether the general model is not identified where the restricted one holds."""

    @property
    def contained(self) -> bool:
        return self.kind != "non-nested"


def relations(models: Mapping[str, CompiledModel], fits: Mapping[str, Solution] | None = None) -> list[Relation]:
    """For every pair of identified models on the same footing.

    Fixed values may be in the units of the data. If `fits` are given, such models are also tried near them.
    """
    points = {name: typical_points(model) for name, model in models.items()}
    found = []
    for pair in combinations(models, 2):
        relation = _relate(pair, models, points)
        if fits and relation.kind in ("boundary", "non-nested") and any(_has_units(models[name]) for name in pair):
            near = {name: _points_near(fits[name]) if fits[name].converged[0] else points[name] for name in pair}
            again = _relate(pair, models, near)
            relation = again if again.kind == "nested" or not relation.contained else relation
        found.append(relation)
    return found


def typical_points(model: CompiledModel) -> Array:
    """Admissible values (points, g, c) with positive correlations, arbitrary but the same on every run."""
    layout, table = model.layout, model.table
    low, high = np.full(len(layout.kind), 0.25), np.full(len(layout.kind), 0.4)
    low[table.loadings], high[table.loadings] = 0.5, 1.0
    low[layout.variances], high[layout.variances] = 0.7, 1.0
    low[layout.scales], high[layout.scales] = 0.8, 1.0
    raw = np.random.default_rng(0).uniform(low, high, (_POINTS, *model.map.fixed.shape))
    shrink = np.ones(len(layout.kind))
    shrink[layout.covariances], shrink[layout.variances] = 0.7, 1.4
    if table.thresholds and not table.theta:  # an item's total variance is given: smaller paths leave it a residual
        shrink[layout.paths], shrink[layout.variances] = 0.9, 0.85
    for _ in range(30):
        fixed = np.repeat(model.map.fixed[None], _POINTS, axis=0)
        fixed[..., table.covariate_cells] = raw[..., table.covariate_cells]
        values = model.map.values(model.map.nearest(raw), fixed)
        values = with_derived(layout, values) if table.thresholds else values
        if not (failing := ~admissible(layout, values)).any():
            break
        raw[failing] *= shrink
    return fit_model(model, implied_loss(model, values), values).values if model.restrictions else values


def _points_near(solution: Solution) -> Array:
    """The model's estimates in large random samples from its solution, which obey all its constraints."""
    population = populations(solution.model, solution.values)
    sizes = population.n[0] + len(solution.model.observed)
    samples = draw_moments(population.mean[0], population.cov[0], sizes, _POINTS, np.random.default_rng(0))
    return fit_model(solution.model, Likelihood(samples), solution.values[0], thorough=False).values


def _has_units(model: CompiledModel) -> bool:
    if model.table.thresholds:
        return False
    return bool(model.restrictions or model.linear) or not np.isin(model.map.fixed, (-1, 0, 1)).all()


def _relate(pair: tuple[str, str], models: Mapping[str, CompiledModel], points: Mapping[str, Array]) -> Relation:
    first, second = sorted(pair, key=lambda name: -models[name].df)
    forward = _within(first, second, models, points)
    if models[first].df != models[second].df:
        return forward
    backward = _within(second, first, models, points)
    if not (forward.contained and backward.contained):
        one_way = backward if backward.contained else forward
        return _by_inequality(one_way) if one_way.contained else one_way
    bounds = [sum(not r.equality for r in models[name].restrictions) for name in (first, second)]
    if bool(bounds[0]) != bool(bounds[1]):
        return _by_inequality(forward if bounds[0] else backward)
    return Relation(first, second, "equivalent")


def _by_inequality(relation: Relation) -> Relation:
    return relation._replace(kind="boundary", boundary="the models have the same df and differ by an inequality")


def _within(
    restricted: str, general: str, models: Mapping[str, CompiledModel], points: Mapping[str, Array]
) -> Relation:
    with np.errstate(all="ignore"):
        solution = embed(models[general], models[restricted], points[restricted])
        exact = np.flatnonzero(solution.discrepancy < _REPRODUCED)
        if len(exact) < _ENOUGH:
            if (~solution.converged & (solution.discrepancy < _APPROACHED)).sum() < _ENOUGH:
                return Relation(restricted, general, "non-nested")
            reason = f"{general} reaches it only as estimates grow without bound"
            return Relation(restricted, general, "boundary", (), reason, singular=True)
        own = _least_information(models[restricted], points[restricted][exact])
        # A search stops short of a singular point, where information is left in proportion to the root of the misfit.
        flat = np.maximum(_FLAT, 30 * np.sqrt(solution.discrepancy[exact])) * np.minimum(1, 100 * own)
        singular = ~(_least_information(models[general], solution.values[exact]) > flat)
        reasons = [_boundary(solution, member, points[general][0]) for member in exact.tolist()]
    listed = restrictions_between(models[restricted], models[general])
    if any(not reason and not loose for reason, loose in zip(reasons, singular, strict=True)):
        return Relation(restricted, general, "nested", listed)
    if singular.all():
        reason = f"{general} is not identified where {restricted} holds"
        return Relation(restricted, general, "boundary", listed, reason, singular=True)
    return Relation(restricted, general, "boundary", listed, reasons[int(singular.argmin())])


def _least_information(model: CompiledModel, values: Array) -> Array:
    """(b,) the information on the worst determined direction, in standardized units so that no marker matters."""
    layout, members = model.layout, np.arange(len(values))
    problem = Problem(model, implied_loss(model, values), model.search_map)
    sd = np.sqrt(np.abs(diagonal(all_moments(layout, values)[1])))
    if layout.means:
        sd[..., layout.observed] = 1
    units = sd[..., layout.row] * sd[..., layout.column] ** np.where(layout.kind == PATH, -1, 1)
    unit = problem.map.coordinates(units)
    information = problem(problem.map.coordinates(values), members, False).information
    information = np.nan_to_num(information * unit[:, :, None] * unit[:, None, :], posinf=0, neginf=0)
    if not model.npar:
        return np.ones(len(values))
    return np.linalg.eigvalsh(information)[:, -model.npar] * model.table.groups


def _boundary(solution: Solution, member: int, typical: Array) -> str:
    """What puts one member on the edge of the admissible values, or nothing if it is inside."""
    model, values = solution.model, solution.values[member]
    if model.restrictions:
        margins = model.restriction_functions(values)[0]
        pairs = zip(model.restrictions, margins, strict=True)
        if tight := [r.text for r, margin in pairs if not r.equality and margin < _EDGE]:
            return f"it is on the edge of {listing(tight)}"
    names = list(model.table.position)
    for here, usual in zip(*(relative_residuals(model.layout, own) for own in (values, typical)), strict=True):
        (count, involved), (usual_count, always) = _degenerate(here), _degenerate(usual)
        if count > usual_count:
            fresh = involved & ~always if (involved & ~always).any() else involved
            return _edge_in_words(here, np.flatnonzero(fresh), names)
    return ""


def _degenerate(residuals: Array) -> tuple[int, Mask]:
    """How many combinations of the residuals have no positive variance, and which variables are in them."""
    variances, vectors = np.linalg.eigh(np.nan_to_num(residuals))
    flat = vectors[:, variances < _EDGE]
    return flat.shape[1], (flat**2).sum(1) > 0.01


def _edge_in_words(residuals: Array, variables: Index, names: list[str]) -> str:
    if empty := [names[v] for v in variables if residuals[v, v] < _EDGE]:
        return f"it leaves {listing(empty)} no variance of {'its' if len(empty) == 1 else 'their'} own"
    return f"it makes {listing(names[v] for v in variables)} perfectly correlated"

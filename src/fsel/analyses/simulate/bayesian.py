"""The Bayesian criteria of simulated data sets, from runs of a fixed length."""

from collections.abc import Iterable, Mapping

import numpy as np

from fsel.algebra.linalg import Array
from fsel.analyses.select.candidates import Loading
from fsel.analyses.select.spike_slab import require_searchable, search
from fsel.analyses.simulate.study import BAYESIAN, Cell
from fsel.comparison.rules import search_column
from fsel.compiler.footing import in_order
from fsel.compiler.model import CompiledModel
from fsel.compiler.table import key_of
from fsel.data.dataset import Dataset
from fsel.diagnostics import EstimationError, ModelError, listing
from fsel.estimators.bayes.run import Plan, sample
from fsel.estimators.bayes.settings import PriorSettings
from fsel.estimators.bayes.target import make_target
from fsel.stats.moments import Moments
from fsel.syntax.tree import Formula, Modifier, Term

SPOT_CHECKS = ("rhat_max", "ess_min")


def search_model(models: Mapping[str, CompiledModel]) -> CompiledModel:
    """The largest of the models, with ssp() on each loading that one of the others lacks."""
    largest = max(models.values(), key=lambda model: model.npar)
    for model in models.values():
        kept, whole = _statuses(model), _statuses(largest)
        if kept - whole or any(key[1] != "=~" or not free for key, free, _ in whole - kept):
            cause = f"A spike-and-slab search cannot choose among {listing(models)}."
            raise ModelError("no-search", cause, "They must differ only in free loadings, and one must have all.")
    shared = set.intersection(*(_loadings(model) for model in models.values()))
    marks = [
        Formula((Term(f),), "=~", (Term(y, (Modifier("ssp", (None,)),)),))
        for f, y in sorted(_loadings(largest) - shared)
    ]
    if not marks:
        raise ModelError("no-search", f"A spike-and-slab search finds no loading in which {listing(models)} differ.")
    return in_order(largest.extended(marks))


def check_priors(
    models: Iterable[CompiledModel],
    searches: Iterable[CompiledModel],
    whole: Moments,
    priors: PriorSettings,
    plan: Plan,
) -> None:
    """Refuse now what would be refused in every replication."""
    rows = tuple(whole.mean[0, :, None])  # only their presence matters here
    for model in models:
        plan.check_size(make_target(model, whole, rows, priors).space.size)
    for model in searches:
        require_searchable(make_target(model, whole, rows, priors))


def bayesian_measures(cell: Cell, data: Dataset, seed: int, spot_check: bool) -> dict[str, Array]:
    """Arrays (candidates,). A search gives the posterior probabilities of the candidates that it chooses among."""
    names = list(cell.candidates)
    found = {name: np.full(len(names), np.nan) for name in measure_names(cell)}
    for place, (name, model) in enumerate(cell.candidates.items()):
        if not (wanted := {r.criterion for r in cell.rules if r.criterion in BAYESIAN and name in r.among}):
            continue
        try:
            posterior = sample(make_target(model, data.moments, data.rows, cell.priors), cell.plan, seed)
            for criterion in wanted:
                found[criterion][place] = posterior.measure(criterion.removesuffix("_bayes"))
        except EstimationError:
            continue
        if spot_check:
            found["rhat_max"][place], found["ess_min"][place] = (
                posterior.mixing.worst_rhat,
                posterior.mixing.least_effective,
            )
    for among, model in cell.searches.items():
        try:
            run = search(make_target(model, data.moments, data.rows, cell.priors), cell.plan, seed)
        except EstimationError:
            continue
        for name in among:
            found[search_column(among)][names.index(name)] = run.visits(_loadings(cell.candidates[name])).mean()
    return found


def measure_names(cell: Cell) -> list[str]:
    criteria = [name for name in BAYESIAN if name in cell.criteria]
    return [*criteria, *SPOT_CHECKS * bool(criteria), *map(search_column, cell.searches)]


def _loadings(model: CompiledModel) -> set[Loading]:
    return {(p.lhs, p.rhs) for p in model.table.cells if p.op == "=~" and p.free}


def _statuses(model: CompiledModel) -> set[tuple[tuple[str, str, str], bool, float | None]]:
    return {(key_of(*p[:3]), p.free, p.value) for p in model.table.cells if p.free or p.value != 0}

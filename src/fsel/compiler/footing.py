"""Put models on the same footing: the same variables in the same order, and the same moments to account for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fsel.compiler.model import CompiledModel
from fsel.diagnostics import Diagnostic, ModelError, listing
from fsel.syntax.printer import name_text
from fsel.syntax.tree import Formula, Modifier, Term

Models = dict[str, CompiledModel]


def same_footing(models: Mapping[str, CompiledModel]) -> tuple[Models, list[Diagnostic]]:
    """The models, changed only so far that their likelihoods can be compared, and a note on each change."""
    notes: list[Diagnostic] = []
    _refuse_different_items(models)
    if len({frozenset(model.table.thresholds) for model in models.values()}) > 1:
        cause = "The models do not treat the same items as ordered, so their fits cannot be compared."
        raise ModelError("different-variables", cause, "Name the ordered items for all of them, with --ordered.")
    level = {name: _with_covariates(name, model, models, notes) for name, model in models.items()}
    if disputed := _disputed_covariates(level):
        cause = f"Some models fix {listing(disputed)} as a covariate and others do not, so all now model covariates."
        notes.append(Diagnostic("same-footing", cause, "This is --random-x: it changes log-likelihoods, not χ²."))
        level = _changed(level, random_x=True)
    if len(counts := {model.table.groups for model in level.values()}) > 1:
        level = _changed(level, groups=max(counts))
    if 0 < len(without := [name for name, model in level.items() if not model.table.means]) < len(level):
        cause = f"Free means were added to {listing(without)}, because another model has means."
        notes.append(Diagnostic("same-footing", cause))
        level = _changed(level, meanstructure=True)
    return {name: in_order(model) for name, model in level.items()}, notes


def in_order(model: CompiledModel) -> CompiledModel:
    """The same model with its observed variables sorted, so that one set of moments serves every rival."""
    roles = replace(model.table.roles, observed=tuple(sorted(model.observed)))
    return model if roles.observed == model.observed else replace(model, table=replace(model.table, roles=roles))


def _changed(models: Models, **changes: Any) -> Models:
    return {name: model.with_options(**changes) for name, model in models.items()}


def _predictors(model: CompiledModel) -> tuple[str, ...]:
    """The covariates, be their moments fixed or estimated."""
    explained = {p.rhs if p.op == "=~" else p.lhs for p in model.table.cells if p.op in ("=~", "~")}
    written = {name for p in model.table.cells if p.op in ("~~", "~1") and p.span for name in (p.lhs, p.rhs)}
    predicting = {p.rhs for p in model.table.cells if p.op == "~"}
    return tuple(name for name in model.observed if name in predicting - explained - written)


def _refuse_different_items(models: Mapping[str, CompiledModel]) -> None:
    for name, model in models.items():
        items = sorted(set(model.observed) - set(_predictors(model)), key=model.observed.index)
        for other, rival in models.items():
            if lacking := [item for item in items if item not in rival.observed]:
                cause = f"{name} has {listing(lacking)} and {other} does not, so their fits cannot be compared."
                first = name_text(lacking[0])
                remedy = (
                    f"Give all models the same variables. To test whether {lacking[0]} belongs, keep it in {other} "
                    f"as unrelated to the rest, with the line {first} ~~ {first} or the loading 0*{first}."
                )
                raise ModelError("different-variables", cause, remedy, model.table.roles.mentions[lacking[0]])


def _with_covariates(
    name: str, model: CompiledModel, models: Mapping[str, CompiledModel], notes: list[Diagnostic]
) -> CompiledModel:
    """To leave a covariate out is to fix its effects at 0."""
    lacking = sorted({variable for rival in models.values() for variable in rival.observed} - set(model.observed))
    if not lacking:
        return model
    cause = f"{name} now has {listing(lacking)} with effects fixed at 0, so that all models have the same variables."
    notes.append(Diagnostic("same-footing", cause))
    outcome = next(variable for variable in model.observed if variable not in _predictors(model))
    terms = tuple(Term(variable, (Modifier("value", (0.0,)),)) for variable in lacking)
    return model.extended([Formula((Term(outcome),), "~", terms)])


def _disputed_covariates(models: Models) -> list[str]:
    fixed = [set(model.table.roles.covariates) for model in models.values()]
    return sorted(set.union(*fixed) - set.intersection(*fixed))

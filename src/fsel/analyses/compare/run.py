"""`fsel.compare`: work out what may be asked of some models, then answer it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fsel.analyses.check.model import Model
from fsel.analyses.compare.bayes import fit_bayes_rivals
from fsel.analyses.compare.forms import Form
from fsel.analyses.compare.options import CompareOptions, cutoffs_of
from fsel.analyses.compare.result import Comparison, Extras, Validations
from fsel.analyses.compare.structures import derive, write_structures
from fsel.analyses.fit.bayes import BayesOptions, refuse_ordered
from fsel.analyses.fit.result import Fit, require_identified
from fsel.analyses.shared import keywords
from fsel.analyses.shared.keywords import FitOptions, flag
from fsel.analyses.shared.prepare import refuse_idle_rotation
from fsel.analyses.shared.result import one_thread, plain, warn
from fsel.analyses.shared.rivals import Candidates, Rivals, about, bind_all, input_notes, named_models, read_candidates
from fsel.comparison.criteria import CUTOFFS
from fsel.comparison.pairs import Pair, Tester, estimate_rivals
from fsel.compiler.footing import in_order
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.compiler.restate import at_prior_means
from fsel.data.folds import Folds, assign_folds
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic, FselError, OptionError, Progress, listing
from fsel.diagnostics.ledger import PathLike
from fsel.estimators.pairwise_lcv import all_ordered, cross_validate_ordered
from fsel.estimators.registry import LIKELIHOOD, Estimation, choose_estimator
from fsel.inference.lcv import cross_validate_model
from fsel.io.read import Data
from fsel.io.table import DataTable

SAMPLER_KEYWORDS = tuple(name for name in keywords.keywords_of(BayesOptions) if name != "seed")


@one_thread
def compare(
    models: Rivals,
    data: Data = None,
    *,
    cutoffs: Mapping[str, float] | str | None = None,
    write: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Compare models, given as a mapping from names or as a list, each being text, a `Path` or a `Model`.

    The keywords are the options of `fsel compare`. With `structures=True`, give a single model.
    """
    options = keywords.given(options)
    known = (*keywords.MODEL_KEYWORDS, *keywords.keywords_of(DataOptions, CompareOptions))
    keywords.refuse_unknown(options, (*known, *SAMPLER_KEYWORDS, "cutoffs", "write"), "compare")
    chosen, limits, named = keywords.pick(CompareOptions, options), cutoffs_of(cutoffs), named_models(models)
    _refuse_idle(chosen, options, len(named), write)
    candidates, table, reading, estimators = bind_all(named, data, options)
    refuse_idle_rotation(list(candidates.values()))
    chosen = settle_estimator(chosen, estimators, options)
    forms: list[Form] = []
    notes: list[Diagnostic] = []
    if chosen.structures:
        candidates, forms, notes = _derived(candidates, table, reading)
    field = read_candidates({name: for_estimator(m, chosen, reading) for name, m in candidates.items()}, table, reading)
    result = compare_candidates(field, chosen, progress, options, limits, forms, [*input_notes(named), *notes], write)
    warn(result.diagnostics)
    return result


def compare_candidates(
    field: Candidates,
    chosen: CompareOptions,
    progress: Progress | None,
    options: Mapping[str, Any] | None = None,
    limits: Mapping[str, float] = CUTOFFS,
    forms: Sequence[Form] = (),
    notes: Sequence[Diagnostic] = (),
    write: PathLike | None = None,
) -> Comparison:
    """For models that are already on one footing, with their rows."""
    notes = list(notes)
    fittable = _fittable(field, chosen.bayes, notes)
    chosen = _for_field(chosen, field)
    seed = keywords.seed_or_new(chosen.seed)
    folds = assign_folds(field.sample, chosen.folds, seed, chosen.fold_column) if chosen.lcv else None
    sampling = sampler_options(chosen, options or {}, seed)
    if write is not None:
        write_structures(forms, write)
    fitted = estimate_rivals(fittable, field.sample, str(chosen.estimator), progress)
    fits = {name: fit_of(name, own) for name, own in fitted.estimations.items()}
    tester = Tester(
        fitted.solutions, field.sample, seed, chosen.bootstrap, chosen.per_df, progress, fitted, chosen.alpha
    )
    pairs = [_with_priors(pair, field) for pair in tester.all(fitted.relations)]
    extras = Extras(
        _cross_validated(fits, folds, str(chosen.estimator), progress) if folds else {},
        forms,
        fit_bayes_rivals(field.models, field.sample, sampling, progress) if sampling else None,
    )
    if chosen.power:
        from fsel.analyses.fit.cutoffs import selection_power

        power = selection_power(fitted.solutions, fitted.relations, field.sample, chosen.alpha, seed, progress)
        extras = extras._replace(power=plain(power))
    random_folds = chosen.lcv and chosen.fold_column is None
    drew = any(pair.bootstrap for pair in pairs) or random_folds or chosen.bayes or chosen.power
    return Comparison(fits, pairs, chosen, limits, seed if drew else chosen.seed, [*notes, *field.notes], extras)


def fit_of(name: str, estimation: Estimation) -> Fit:
    return Fit(name, estimation.solution, estimation.sample, FitOptions(estimation.estimator), estimation)


def settle_estimator(
    chosen: CompareOptions, estimators: Mapping[str, str | None], options: Mapping[str, Any]
) -> CompareOptions:
    """`estimators` holds what each model asks for, as an Mplus file may. The estimator bayes is ML with --bayes."""
    asked = {name: estimator for name, estimator in estimators.items() if estimator}
    if len(set(asked.values())) > 1:
        cause = f"The models ask for different estimators: {listing(f'{e} for {name}' for name, e in asked.items())}."
        raise OptionError("different-estimators", cause, "Choose one for all with --estimator.")
    estimator = next(iter(asked.values()), None)
    bayes = chosen.bayes or estimator == "bayes"
    if bayes and estimator not in (None, "ml", "bayes"):
        cause = f"--bayes uses the normal likelihood, and cannot go with the estimator {estimator}."
        raise OptionError("ignored-option", cause, "Leave one of them out.")
    for name in SAMPLER_KEYWORDS:
        if name in options and not bayes:
            raise OptionError("ignored-option", f"{flag(name)} has no effect without --bayes.", "Add --bayes.")
    return replace(chosen, estimator="ml" if bayes else estimator, bayes=bayes)


def for_estimator(model: CompiledModel, chosen: CompareOptions, reading: DataOptions) -> CompiledModel:
    """What the estimator would change in a model is changed beforehand, so that all fits have one footing."""
    if chosen.bayes:
        refuse_ordered(model, {})
        return model if reading.cov or model.table.means else model.with_options(meanstructure=True)
    if chosen.estimator in ("gls", "uls") and model.table.roles.covariates and not model.table.thresholds:
        return model.with_options(random_x=True)
    return model


def sampler_options(chosen: CompareOptions, options: Mapping[str, Any], seed: int) -> BayesOptions | None:
    """Faults in the priors or the plan are found before anything is fitted."""
    if not chosen.bayes:
        return None
    sampling = keywords.pick(BayesOptions, {**options, "seed": seed})
    _ = sampling.settings, sampling.plan
    return sampling


def _refuse_idle(chosen: CompareOptions, options: Mapping[str, Any], count: int, write: object) -> None:
    if count < 2 and not (chosen.structures and count):
        remedy = "Give two or more and then the data, or derive rivals of one with --structures."
        raise OptionError("too-few-models", "A comparison needs at least two models.", remedy)
    if write is not None and not chosen.structures:
        raise OptionError("ignored-option", "--write saves the models that --structures derives.", "Add --structures.")
    if chosen.structures and options.get("orthogonal"):
        raise OptionError("ignored-option", "--orthogonal has no effect: --structures tries both ways.")


def _for_field(chosen: CompareOptions, field: Candidates) -> CompareOptions:
    """With the estimator named, and with cross-validation where nothing else would rank the models."""
    model = next(iter(field.models.values()))
    estimator = choose_estimator(model, field.sample, chosen.estimator)
    for name in ("power", "per_df"):
        if getattr(chosen, name) and estimator != "ml":
            cause = f"{flag(name)} is for plain maximum likelihood, and the estimator is {estimator}."
            raise OptionError("ignored-option", cause, "For another estimator, write a study for fsel simulate.")
    if chosen.lcv and estimator not in LIKELIHOOD and not all_ordered(model):
        cause = "--lcv needs maximum likelihood, or a model whose variables are all ordered."
        raise OptionError("ignored-option", cause, "Leave it out.")
    chosen = replace(chosen, estimator=estimator, lcv=chosen.lcv or all_ordered(model))
    for name in ("folds", "fold_column"):
        if getattr(chosen, name) is not None and not chosen.lcv:
            raise OptionError("ignored-option", f"{flag(name)} has no effect without --lcv.", "Add --lcv.")
    return chosen


def _fittable(field: Candidates, bayes: bool, notes: list[Diagnostic]) -> dict[str, CompiledModel]:
    """The models, each known to be identified. One that only its priors identify is fitted by ML without them."""
    models = dict(field.models)
    for name, model in field.models.items():
        try:
            if not bayes:
                require_identified(Model(model, name), model)
            elif not (verdict := identify(model)).identified:
                if not _has_priors(model):
                    raise verdict.error()
                models[name] = in_order(at_prior_means(model))
                identify(models[name]).require()
                cause = (
                    "Only its priors identify it, so its ML fit and tests fix those parameters at their prior means."
                )
                notes.append(about(name, Diagnostic("identified-by-priors", cause)))
        except FselError as error:
            raise type(error)(*about(name, error.diagnostic)) from None
    return models


def _has_priors(model: CompiledModel) -> bool:
    return any(p.prior is not None for p in model.table.parameters)


def _with_priors(pair: Pair, field: Candidates) -> Pair:
    if pair.twins and any(_has_priors(field.models[name]) for name in pair.relation[:2]):
        return pair._replace(by_priors=True, note="That is said of the ML fits. Their prior() settings can differ.")
    return pair


def _derived(
    models: Mapping[str, CompiledModel], table: DataTable, reading: DataOptions
) -> tuple[dict[str, CompiledModel], list[Form], list[Diagnostic]]:
    """The forms are worked out as for continuous items, and then have the same items ordered."""
    if not (ordered := next(iter(models.values())).options.ordered):
        return derive(models, table, reading)
    found, forms, notes = derive({name: m.with_options(ordered=()) for name, m in models.items()}, table, reading)
    return {name: model.with_options(ordered=ordered) for name, model in found.items()}, forms, notes


def _cross_validated(fits: Mapping[str, Fit], folds: Folds, estimator: str, progress: Progress | None) -> Validations:
    usable, found = {name: fit.solution for name, fit in fits.items() if fit.converged}, {}
    if folds.sample.categories:
        return cross_validate_ordered(usable, folds, estimator, progress)
    for name, solution in usable.items():
        found[name] = cross_validate_model(solution.model, folds, solution.values)
        if progress:
            progress("Cross-validating", len(found), len(usable))
    return found

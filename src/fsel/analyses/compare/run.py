"""`fsel.compare`: work out what may be asked of some models, then answer it."""

from collections.abc import Mapping, Sequence

from fsel.analyses.compare.bayes import at_prior_means, fit_bayes_rivals
from fsel.analyses.compare.forms import Form
from fsel.analyses.compare.options import CompareOptions
from fsel.analyses.compare.power import selection_power
from fsel.analyses.compare.result import Comparison, Extras
from fsel.analyses.compare.structures import derive, write_structures
from fsel.analyses.fit.result import Fit
from fsel.analyses.shared.export import plain
from fsel.analyses.shared.prepare import refuse_idle_rotation
from fsel.analyses.shared.public import Command, models_and_data, public
from fsel.analyses.shared.rivals import (
    Candidates,
    Rivals,
    about,
    bind_all,
    blaming,
    input_notes,
    named_models,
    read_candidates,
)
from fsel.analyses.shared.thresholds import as_ordered_if_needed
from fsel.analyses.shared.written import WrittenModel
from fsel.comparison.pairs import Pair, Tester
from fsel.comparison.rivals import estimate_rivals
from fsel.compiler.footing import in_order
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.data.folds import FoldOptions, assign_folds
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic, OptionError
from fsel.diagnostics.spelling import flag
from fsel.estimators.base import Estimator
from fsel.io.read import Data
from fsel.io.table import DataTable


@public(CompareOptions)
def compare(models: Rivals, data: Data = None, *, options: CompareOptions) -> Comparison:
    """Compare models, given as a mapping from names or as a list, each being text, a `Path` or a `Model`.

    With `structures=True`, give a single model.
    """
    written = named_models(models)
    if len(written) < 2 and not (options.structures and written):
        remedy = "Give two or more and then the data, or derive rivals of one with --structures."
        raise OptionError("too-few-models", "A comparison needs at least two models.", remedy)
    if options.structures and options.orthogonal:
        raise OptionError("ignored-option", "--orthogonal has no effect: --structures tries both ways.")
    compiled, table, options = bind_all(written, data, options)
    refuse_idle_rotation(list(compiled.values()))
    compiled, forms, notes = (
        _derived(compiled, table, options.subset(DataOptions)) if options.structures else (compiled, [], [])
    )
    candidates = read_candidates({name: options.adapted(model) for name, model in compiled.items()}, table, options)
    return compare_candidates(candidates, options, forms, [*input_notes(written), *notes])


COMMAND = Command(
    "MODEL MODEL... DATA", CompareOptions, lambda files, **options: compare(*models_and_data(files), **options)
)


def compare_candidates(
    candidates: Candidates, options: CompareOptions, forms: Sequence[Form] = (), notes: Sequence[Diagnostic] = ()
) -> Comparison:
    """For models that are already on one footing, with their rows."""
    ordered = None
    if not (options.sampling or options.power or options.per_df):  # these need a likelihood
        ordered = as_ordered_if_needed(list(candidates.models.values()), candidates.sample, options)
    if ordered:
        models = dict(zip(candidates.models, map(in_order, ordered.models), strict=True))
        candidates = candidates._replace(models=models, sample=ordered.sample)
    notes, sample, seed, progress = list(notes), candidates.sample, options.seed_in_use, options.progress
    fittable, first = _fittable(candidates, options.sampling, notes), next(iter(candidates.models.values()))
    estimator = ordered.estimator if ordered else options.estimator_for(first, sample)
    ranked_by_lcv = estimator.for_ordered and estimator.can_cross_validate(first)
    lcv = options.lcv or ranked_by_lcv
    _refuse_unsuited(options, estimator, first, lcv)
    folds = assign_folds(sample, options.folds, seed, options.fold_column) if lcv else None
    if options.write is not None:
        write_structures(forms, options.write)
    fitted = estimate_rivals(fittable, sample, estimator, progress)
    fits = {name: Fit(name, estimation) for name, estimation in fitted.estimations.items()}
    tester = Tester(fitted, seed, options.alpha, options.bootstrap, options.per_df, progress)
    pairs = [_with_priors(tester.test(relation), candidates) for relation in fitted.relations]
    extras = Extras(
        estimator.cross_validate({name: fit.solution for name, fit in fits.items() if fit.converged}, folds, progress)
        if folds
        else None,
        forms,
        fit_bayes_rivals(candidates.models, sample, options, seed) if options.sampling else None,
        plain(selection_power(fitted, sample, options.alpha, seed, progress)) if options.power else None,
    )
    drew = (
        any(pair.bootstrap for pair in pairs)
        or (lcv and options.fold_column is None)
        or options.sampling
        or options.power
    )
    return Comparison(fits, pairs, options, seed if drew else options.seed, [*notes, *candidates.notes], extras)


def _refuse_unsuited(options: CompareOptions, estimator: Estimator, model: CompiledModel, lcv: bool) -> None:
    for name in ("power", "per_df"):
        if getattr(options, name) and not estimator.has_likelihood:
            cause = f"{flag(name)} is for maximum likelihood, and the estimator is {estimator.name}."
            raise OptionError("ignored-option", cause, "For another estimator, write a study for fsel simulate.")
    if lcv and not estimator.can_cross_validate(model):
        cause = "--lcv needs maximum likelihood, or a model whose variables are all ordered."
        raise OptionError("ignored-option", cause, "Leave it out.")
    for name in () if lcv else options.subset(FoldOptions).given:
        raise OptionError("ignored-option", f"{flag(name)} has no effect without --lcv.", "Add --lcv.")


def _fittable(candidates: Candidates, bayes: bool, notes: list[Diagnostic]) -> dict[str, CompiledModel]:
    """The models, each known to be identified. One that only its priors identify is fitted by ML without them."""
    models = dict(candidates.models)
    for name, model in candidates.models.items():
        with blaming(name):
            if not bayes:
                WrittenModel(model).require_identified(model)
            elif not (verdict := identify(model)).identified:
                if not _has_priors(model):
                    raise verdict.error()
                models[name] = in_order(at_prior_means(model))
                identify(models[name]).require()
                cause = (
                    "Only its priors identify it, so its ML fit and tests fix those parameters at their prior means."
                )
                notes.append(about(name, Diagnostic("identified-by-priors", cause)))

    return models


def _has_priors(model: CompiledModel) -> bool:
    return any(p.prior is not None for p in model.table.parameters)


def _with_priors(pair: Pair, candidates: Candidates) -> Pair:
    if pair.twins and any(_has_priors(candidates.models[name]) for name in pair.relation[:2]):
        return pair._replace(by_priors=True, note="That is said of the ML fits. Their prior() settings can differ.")
    return pair


def _derived(
    models: Mapping[str, CompiledModel], table: DataTable, reading: DataOptions
) -> tuple[dict[str, CompiledModel], list[Form], list[Diagnostic]]:
    """The forms are worked out as for continuous items, and then have the same items ordered."""
    if not (ordered := next(iter(models.values())).options.ordered):
        return derive(models, table, reading)
    unit = next(iter(models.values())).options.parameterization
    found, forms, notes = derive(
        {name: m.with_options(ordered=(), parameterization=None) for name, m in models.items()}, table, reading
    )
    return (
        {name: model.with_options(ordered=ordered, parameterization=unit) for name, model in found.items()},
        forms,
        notes,
    )

"""`fsel.select`: which cross-loadings do the data call for?"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array
from fsel.analyses.check.model import Model
from fsel.analyses.compare.bayes import fit_bayes_rivals
from fsel.analyses.compare.options import CompareOptions
from fsel.analyses.compare.run import compare_candidates
from fsel.analyses.fit.bayes import bayesian_model, compile_notice, plan_of, priors_of
from fsel.analyses.select import candidates as marks
from fsel.analyses.select.document import selection_document
from fsel.analyses.select.links import Averaged, averaged, with_links
from fsel.analyses.select.spike_slab import ERROR, Search, require_searchable, search
from fsel.analyses.shared.columns import naming_columns
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import describe_dataset, for_dataset, prepare
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.rivals import candidates_of
from fsel.analyses.shared.written import ModelLike, WrittenModel
from fsel.compiler.footing import same_footing
from fsel.compiler.model import CompiledModel
from fsel.compiler.options import ModelOptions
from fsel.compiler.remedies import identify
from fsel.compiler.table import ParameterTable, key_of
from fsel.data.dataset import Dataset
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic, FselWarning, ModelError, OptionError
from fsel.diagnostics.ledger import PathLike
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.estimators.automatic import chosen_estimator
from fsel.estimators.bayes.describe import prior_rules
from fsel.estimators.bayes.doubts import estimate_doubts
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.bayes.gibbs import prior_inclusion
from fsel.estimators.bayes.mixing import mean_error
from fsel.estimators.bayes.run import Plan
from fsel.estimators.bayes.target import Target, make_target
from fsel.estimators.registry import BAYES, EstimatorOption, estimator_for
from fsel.inference.errors import estimates
from fsel.io.data_files import check_model_target
from fsel.io.files import write_file
from fsel.io.read import Data
from fsel.options.declaration import When, Words, option
from fsel.options.values import SHARE, Unsuitable
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd


_MODELS_LISTED, _MOST_SUBMODELS = 32, 12


_SHORT_SEARCH = 1_000
_EXPLORATORY = "# Exploratory: fsel select chose this model from data. Confirm it on other rows.\n"


def _names(given: Any) -> tuple[str, ...]:
    if not isinstance(given, str | list | tuple):
        raise Unsuitable(f"takes a list of names, not {given!r}")
    return (given,) if isinstance(given, str) else tuple(map(str, given))


class SelectOptions(ModelOptions, DataOptions, SamplerOptions):
    candidates: str = option("The loadings marked ssp(), or all cross-loadings.", "marked", choices=("marked", "all"))
    anchors: Words = option(
        "For each factor, the item without cross-loadings.",
        (),
        when=When(lambda options: options.candidates == "all", "without --candidates all"),
    )
    submodels: Sequence[str] = option(
        "Sets of candidates to get Bayes factors between, as 'F1=~y4,F2=~y1' or none.",
        (),
        parse=_names,
        spelling="--submodel",
        repeats=True,
    )
    holdout: float | None = option(
        "Keep back this share of the rows, and test the selected model on them.", bounds=SHARE
    )
    write: PathLike | None = option("Save the selected model.")


@public(SelectOptions)
def select(model: ModelLike, data: Data = None, *, options: SelectOptions) -> "Selection":
    """Search among the loadings marked ssp(), or with candidates="all" among all cross-loadings."""
    written, table, options = WrittenModel.read(model).bind(data, options)
    estimator_for(written.compiled, BAYES.name)
    claim("write", options.write, check_model_target)
    if options.cov:
        raise OptionError("needs-rows", "The search needs rows of data, and --cov gives none.")
    whole, seed = prepare(written.compiled, table, options)[1], options.seed_in_use
    first, second = (whole, None) if options.holdout is None else whole.split(options.holdout, seed)
    marked, anchors, rows = _with_candidates(written.compiled, first, options)
    named = _submodels(options.submodels, marks.marked(marked))
    found, means = _searched(marked, rows, options, plan_of(options))
    chosen = _worth_keeping(found, means, marked, rows)
    rivals = {name: marks.submodel(marked, kept) for name, kept in (("original", ()), ("selected", chosen))}
    result = Selection(written.name, found, means, chosen, rows, anchors, named, Model(rivals["selected"], "selected"))
    if anchors and chosen:
        result.other_anchors = _with_other_anchors(written.compiled, rows, anchors, options)
    if options.write is not None:
        write_file(options.write, result.selected)
    if second is not None:
        result._confirm(rivals, second, options)
    return result


COMMAND = Command("MODEL [DATA]", SelectOptions, select)


class Selection(Result):
    """Inclusion probabilities, the most probable models, and `model`, the one selected."""

    def __init__(
        self,
        name: str,
        found: Search,
        means: Averaged,
        chosen: Sequence[marks.Loading],
        rows: Dataset,
        anchors: Mapping[str, str],
        named: Sequence[frozenset[marks.Loading]],
        model: Model,
    ) -> None:
        self.name, self.search, self.sample, self.anchors, self.model = name, found, rows, dict(anchors), model
        self.seed, self.selected = found.posterior.seed, _EXPLORATORY + marks.standalone_text(model.compiled)
        self.converged, self._chosen = found.settled, chosen
        self.other_anchors: dict[str, Any] | None = None
        self.holdout: dict[str, Any] | None = None
        self._factors = [self._factor(*pair) for pair in combinations(named, 2)]
        self._means = means
        self.diagnostics = (*means.table.notes, *rows.notes, *self._doubts(), *estimate_doubts(found.posterior))

    @property
    def trustworthy(self) -> bool:
        return self.converged and (self.holdout is None or self.holdout["converged"])

    @property
    def candidates(self) -> "pd.DataFrame":
        return frame(self._candidate_columns())

    @property
    def models(self) -> "pd.DataFrame":
        return frame(self._models)

    @property
    def bayes_factors(self) -> "pd.DataFrame":
        return frame(self._factors)

    @property
    def parameters(self) -> "pd.DataFrame":
        """Averaged over the models."""
        return frame(self._parameter_columns())

    def _confirm(self, rivals: Mapping[str, CompiledModel], rows: Dataset, options: SelectOptions) -> None:
        """Compare the original and the selected model on rows that the search has not seen."""

        self.holdout = {"data": describe_dataset(rows), "converged": True, "comparison": None, "bayes": None}
        if not self._chosen:
            return
        level, footing = same_footing(rivals)
        with warnings.catch_warnings(action="ignore", category=FselWarning):  # raised below, saying where they arose
            by_ml = compare_candidates(
                candidates_of(level, rows, footing), CompareOptions(seed=self.seed, progress=options.progress)
            )
            fits, evidence = fit_bayes_rivals(
                {k: for_dataset(m, rows) for k, m in rivals.items()}, rows, options, self.seed
            )
            notes = [*by_ml.warnings, *(f"{k}: {text}" for k, fit in fits.items() for text in fit.warnings)]
        measured = [
            {"name": k, "measures": f.measures, "probability": evidence.probabilities[k]} for k, f in fits.items()
        ]
        self.holdout["converged"] = all(fit.converged for fit in fits.values())
        self.holdout["comparison"] = by_ml.to_dict()
        self.holdout["bayes"] = plain({"models": measured, **evidence.pair("original", "selected")._asdict()})
        notes += map(str, evidence.doubts)
        self.diagnostics += tuple(Diagnostic("holdout", f"In the rows held out: {note}") for note in notes)

    def to_dict(self) -> dict[str, Any]:
        found, posterior = self.search, self.search.posterior
        run = {"name": posterior.sampler, "chains": len(posterior.draws), "draws": found.sweeps}
        return {
            "name": self.name,
            "n": self.sample.n,
            "converged": self.converged,
            "warnings": self.warnings,
            "seed": self.seed,
            "data": describe_dataset(self.sample),
            "sampler": plain(run | {"warmup": posterior.warmup, "error_max": found.errors.max()}),
            "priors": plain(prior_rules(posterior.target)),
            "anchors": [{"factor": factor, "item": item} for factor, item in self.anchors.items()],
            "other_anchors": self.other_anchors,
            "candidates": records(self._candidate_columns()),
            "models": plain(self._models),
            "bayes_factors": plain(self._factors),
            "parameters": records(self._parameter_columns()),
            "selected": self.selected,
            "holdout": self.holdout,
        }

    def document(self, full: bool = False) -> Document:
        return selection_document(self.to_dict())

    def _candidate_columns(self) -> dict[str, Any]:
        found, (table, raw, standardized) = self.search, self._means
        rows = _rows_of(found, table)
        return dict(
            zip(("lhs", "op", "rhs"), zip(*map(marks.formula_of, found.candidates), strict=True), strict=True)
        ) | {
            "prior": prior_inclusion(found.posterior.target),
            "inclusion": found.inclusion,
            "inclusion_se": found.errors,
            "est": raw.mean[rows],
            "se": raw.sd[rows],
            "std_all": standardized.mean[rows],
            "std_if_included": _if_included(found, table, standardized.mean),
            "selected": [loading in self._chosen for loading in found.candidates],
            "est_if_included": _if_included(found, table, raw.mean),
        }

    def _parameter_columns(self) -> dict[str, Any]:
        table, raw, standardized = self._means
        return (
            naming_columns(table)
            | dict(zip(("est", "se", "ci_lower", "ci_upper"), raw, strict=True))
            | {"std_all": standardized.mean}
        )

    @cached_property
    def _models(self) -> list[dict[str, Any]]:
        visited = ((model, self.search.visits(model)) for model in self.search.most_probable(_MODELS_LISTED))
        return [
            {"name": marks.model_name(model), "probability": visits.mean(), "probability_se": mean_error(visits)}
            for model, visits in visited
        ]

    def _factor(self, one: frozenset[marks.Loading], other: frozenset[marks.Loading]) -> dict[str, Any]:
        restricted, general = sorted((one, other), key=len)
        value, error, method = self.search.log_bayes_factor(general, restricted)
        names = {"restricted": marks.model_name(restricted), "general": marks.model_name(general)}
        return names | {"log_bayes_factor": value, "log_bayes_factor_se": error, "method": method}

    def _doubts(self) -> Iterator[Diagnostic]:
        found = self.search
        if found.errors.max() >= ERROR:
            worst = marks.loading_name(found.candidates[int(found.errors.argmax())])
            cause = (
                f"The inclusion probability of {worst} has a Monte Carlo error of {found.errors.max():.3f} "
                f"(wanted: under {ERROR}){'' if found.settled else ', so the search cannot be trusted'}."
            )
            remedy = "Mark fewer candidates." if found.posterior.open_ended else "Leave out --draws to run until it is."
            yield Diagnostic("short-run" if found.settled else "not-mixed", cause, remedy)


def _with_candidates(
    model: CompiledModel, rows: Dataset, chosen: SelectOptions
) -> tuple[CompiledModel, dict[str, str], Dataset]:
    """The model with every candidate marked, its anchors if they were chosen here, and the rows in its order."""

    anchors: dict[str, str] = {}
    if chosen.candidates == "all":
        _target(model, rows, chosen)  # refuses a model that cannot be searched, before anchors are chosen for it
        anchors = marks.check_anchors(model, chosen.anchors) if chosen.anchors else _ranked_anchors(model, rows)[0]
        model = marks.with_all_candidates(model, anchors)
    if not marks.marked(model):
        remedy = "Mark loadings, as in F1 =~ y1 + y2 + ssp()*y4, or give --candidates all for two or more factors."
        raise ModelError("no-candidates", "The model has no candidate loading to search among.", remedy)
    return model, anchors, rows.select(model.observed)


def _target(marked: CompiledModel, rows: Dataset, options: SelectOptions) -> tuple[CompiledModel, Target]:
    """The model as it is reported, and as it is sampled. It must be identified with every candidate in it."""
    model = bayesian_model(for_dataset(marked, rows), rows)
    identify(model).require()
    linked = with_links(model)
    rows = rows.select(linked.observed)
    target = make_target(linked, rows.moments, rows.rows, priors_of(options))
    require_searchable(target)
    return model, target


def _searched(marked: CompiledModel, rows: Dataset, options: SelectOptions, plan: Plan) -> tuple[Search, Averaged]:
    model, target = _target(marked, rows, options)
    with compile_notice():
        found = search(target, plan, options.seed_in_use, options.progress)
    return found, averaged(found.posterior, model)


def _rows_of(found: Search, table: ParameterTable) -> list[int]:
    return [table.cell_of[key_of(*marks.formula_of(loading))] for loading in found.candidates]


def _if_included(found: Search, table: ParameterTable, means: Array) -> Array:
    shares = found.included.mean((0, 1))
    return means[_rows_of(found, table)] / np.where(shares > 0, shares, np.nan)


def _worth_keeping(found: Search, means: Averaged, marked: CompiledModel, rows: Dataset) -> list[marks.Loading]:
    """Those of the median-probability model that are large enough to matter.

    The search takes the data for normal. If they are not, a candidate must also pass its robust test, by Bonferroni.
    """
    sizes = dict(zip(found.candidates, np.abs(_if_included(found, means.table, means.standardized.mean)), strict=True))
    kept = [loading for loading in found.median_model if sizes[loading] >= marks.SMALLEST]
    model = for_dataset(marks.submodel(marked, kept), rows)
    rows = rows.select(model.observed)
    if not kept or (estimator := chosen_estimator(model, rows, EstimatorOption())).assumes_normality:
        return kept
    fit = estimator.estimate(model, rows)
    std, se = (values[0] for values in estimates(model, fit.solution.values, fit.covariance)[2:])
    doubtful = np.abs(std) < -special.ndtri(0.025 / len(found.candidates)) * se
    return [loading for loading in kept if not doubtful[model.table.cell_of[key_of(*marks.formula_of(loading))]]]


def _ranked_anchors(model: CompiledModel, rows: Dataset) -> list[dict[str, str]]:
    """Each factor's best anchor, and its second best."""
    rows = rows.select(model.observed)
    model = for_dataset(model, rows)
    values = fit_model(model, Likelihood(rows.moments)).values[0, 0]
    return [marks.choose_anchors(model, values, rows.moments.cov[0, 0], rank) for rank in (0, 1)]


def _with_other_anchors(
    model: CompiledModel, rows: Dataset, anchors: Mapping[str, str], options: SelectOptions
) -> dict[str, Any]:
    """What a short search selects when each factor has another anchor."""
    best, second = _ranked_anchors(model, rows)
    others = {factor: second[factor] if item == best[factor] else best[factor] for factor, item in anchors.items()}
    marked = marks.with_all_candidates(model, others)
    chosen = _worth_keeping(*_searched(marked, rows, options, Plan(options.chains, _SHORT_SEARCH)), marked, rows)
    return {"anchors": list(others.values()), "selected": list(map(marks.loading_name, chosen))}


def _submodels(names: Sequence[str], candidates: list[marks.Loading]) -> list[frozenset[marks.Loading]]:
    """One name alone is set against the model without candidates."""
    models = [marks.read_model_name(name, candidates) for name in names]
    if len(models) > _MOST_SUBMODELS:
        raise OptionError("bad-option", f"--submodel can be given at most {_MOST_SUBMODELS} times.")
    models = list(dict.fromkeys([frozenset(), *models] if len(models) == 1 else models))
    if len(models) == 1:
        raise OptionError("ignored-option", "A Bayes factor needs two different sub-models.", "Add another --submodel.")
    return models

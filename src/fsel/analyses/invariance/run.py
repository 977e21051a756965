"""`fsel.invariance`: whether a model measures the same things in several groups."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from fsel.analyses.compare.bayes import fit_bayes_rivals
from fsel.analyses.compare.options import CompareOptions, RivalOptions
from fsel.analyses.compare.result import Comparison, Extras
from fsel.analyses.fit.result import Fit
from fsel.analyses.invariance.document import invariance_document
from fsel.analyses.invariance.effects import ItemEffect, MeanDifference, item_effects, mean_differences
from fsel.analyses.invariance.sequence import Partial, StepSequence, TestedStep, reached, related
from fsel.analyses.invariance.steps import FAMILY, Steps
from fsel.analyses.invariance.verdict import verdict
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.prepare import prepare, refuse_bayesian_parts, refuse_idle_rotation
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import one_thread
from fsel.analyses.shared.rivals import about, blaming
from fsel.analyses.shared.thresholds import as_ordered_if_needed
from fsel.analyses.shared.written import ModelLike, WrittenModel
from fsel.comparison.fit_verdict import fit_verdict
from fsel.comparison.verdict import Verdict
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.compiler.table import Key, formula_text
from fsel.compiler.ties import exempt_cells
from fsel.diagnostics import Diagnostic, ModelError, OptionError, listing
from fsel.estimators.base import Estimation, fit_by_group
from fsel.inference.score_tests import ScoreTest
from fsel.io.read import Data
from fsel.options.declaration import Words, option
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd

_SET_BY_STEPS = ("group_equal", "growth")


class InvarianceOptions(RivalOptions, without=(*_SET_BY_STEPS, "cov", "n")):
    rule: str = option("What decides a step: its test, or a fall in CFI of over .01.", "test", choices=("test", "cfi"))
    partial: bool = option("Free what breaks a step, one by one. On by default.", True)
    group_partial: Words = option("What stays free in every step, as in 'f=~x2,x3~1'.", ())


@public(InvarianceOptions)
def invariance(model: ModelLike, data: Data = None, *, options: InvarianceOptions) -> "Invariance":
    """Test configural, metric, scalar and strict invariance over the groups in the column `group`."""
    written, table, options = WrittenModel.read(model).bind(data, options)
    _refuse_unsuited(written, options)
    refuse_idle_rotation([written.compiled])
    configural, sample = prepare(options.adapted(written.compiled), table, options)
    sample = sample.centred(configural.without_origin)  # intercepts are compared where the covariates are 0
    if not options.sampling and (ordered := as_ordered_if_needed([configural], sample, options, across_groups=True)):
        (configural,), sample, estimator = ordered
    else:
        estimator = options.estimator_for(configural, sample)
    steps = Steps(configural)
    if not options.sampling:
        refuse_bayesian_parts(configural)
    _refuse_some_labelled(steps)
    sequence = StepSequence(
        steps, sample, estimator, _exempt(steps, options.group_partial), options.alpha, options.rule, options.progress
    )
    _require_identified(sequence.models)
    partial, seed = (
        list(sequence.partial()) if options.partial else [],
        options.seed_in_use if options.sampling else None,
    )
    extras = Extras(bayes=None if seed is None else fit_bayes_rivals(sequence.models, sample, options, seed))
    return Invariance(sequence, partial, seed, written.input_notes, extras)


COMMAND = Command("MODEL [DATA]", InvarianceOptions, invariance)


def _refuse_unsuited(model: WrittenModel, options: InvarianceOptions) -> None:
    if options.seed is not None and not options.sampling:
        raise OptionError("ignored-option", "--seed has no use here: only --bayes draws.", "Leave it out.")
    if options.group is None:
        raise OptionError("missing-option", "Invariance is across groups.", "Name the grouping column with --group.")
    if model.script and model.script.setup.groups:
        cause = "An Mplus input with GROUPING already holds loadings and intercepts equal."
        raise OptionError("ignored-option", cause, "Take GROUPING out, and name the column with --group.")
    for name in _SET_BY_STEPS:
        if getattr(model.compiled.options, name):
            cause = f"The model has the option {name}, and the steps decide what is equal and which means are free."
            raise OptionError("ignored-option", cause, "Give the model without it.")
    if not Steps(model.compiled).items:
        raise ModelError(
            "no-factors", "The model has no factor with items to test.", "Write one, as in f =~ a + b + c."
        )


def _refuse_some_labelled(steps: Steps) -> None:
    table = steps.configural.table
    for key in (key for step in FAMILY for key in steps.held(step)):
        rows = table.parameters[table.cell_of[key] :: len(table.cells)]
        if len({bool(row.label) for row in rows}) > 1:
            cause = f"{formula_text(*key)} has a label in some groups only, so the steps cannot hold it equal."
            raise ModelError("partly-labelled", cause, "Label it in every group or in none.", rows[0].span)


def _exempt(steps: Steps, texts: Sequence[str]) -> tuple[Key, ...]:
    cells = steps.configural.table.cells
    keys = tuple(cells[cell][:3] for cell in sorted(exempt_cells([cell[:3] for cell in cells], texts)))
    held = {key for step in FAMILY for key in steps.held(step)}
    if idle := [formula_text(*key) for key in keys if key not in held]:
        cause = f"--group-partial names {listing(idle)}, which no step holds equal."
        raise OptionError("ignored-option", cause, "Name loadings, thresholds, item intercepts or residual variances.")
    return keys


def _require_identified(models: Mapping[str, CompiledModel]) -> None:
    for name, model in models.items():
        with blaming(name):
            identify(model).require()
    for (before, general), (step, restricted) in pairwise(models.items()):
        if restricted.df < general.df:
            cause = f"The {step} step would free more than it restricts in the {before} model, so it is no test."
            raise ModelError("steps-not-nested", cause, "Take out the model's own constraints across groups.")


class Invariance(Comparison):
    """A comparison of the steps. `fits` holds each step's `Fit`, and `partial_fits` those with parameters freed."""

    def __init__(
        self,
        sequence: StepSequence,
        partial: Sequence[Partial],
        seed: int | None,
        notes: Sequence[Diagnostic],
        extras: Extras,
    ) -> None:
        self._sequence, self._steps = sequence, sequence.steps
        self._searched = partial
        self._partial = [own for own in partial if own.tested.freed != sequence.exempt]
        self.partial_fits = {
            own.tested.step: Fit(f"partial {own.tested.step}", own.tested.fit) for own in self._partial
        }
        fits = {name: Fit(name, own) for name, own in sequence.fits.items()}
        self._configural_fit = (
            fit_verdict(sequence.fits["configural"]).word if fits["configural"].converged else "unknown"
        )
        scalar = [own.tested for own in self._partial if own.tested.step == "scalar"]
        self._scalar = (scalar or [tested for tested in sequence.tested_steps if tested.step == "scalar"])[0]
        super().__init__(fits, sequence.pairs, CompareOptions(alpha=sequence.alpha), seed, notes, extras)
        self.diagnostics += tuple(self._about_steps())

    @property
    def trustworthy(self) -> bool:
        return super().trustworthy and self.verdict.outcome != "no-result"

    @property
    def steps(self) -> "pd.DataFrame":
        """Each step against the one before."""
        return frame([self._step_row(tested) for tested in self._sequence.tested_steps])

    @property
    def score_tests(self) -> "pd.DataFrame":
        tested_steps = self._sequence.tested_steps
        return frame(
            [{"step": r.step, **_test_row(test)} for r in tested_steps for test in self._sequence.score_tests(r)]
        )

    @property
    def latent_means(self) -> "pd.DataFrame":
        return frame(self._means, columns=MeanDifference._fields)

    @property
    def effect_sizes(self) -> "pd.DataFrame":
        return frame(self._effects, columns=ItemEffect._fields)

    @one_thread
    def to_dict(self) -> dict[str, Any]:
        sequence = self._sequence
        whole, freed = reached(sequence.tested_steps), reached([own.tested for own in self._partial])
        more = {
            "rule": sequence.rule,
            "step_alpha": sequence.level,
            "configural_fit": self._configural_fit,
            "level": whole.step if whole else "configural",
            "partial_level": freed.step if freed else None,
            "exempt": [formula_text(*key) for key in sequence.exempt],
            "steps": [
                self._step_row(tested) | {"score_tests": [_test_row(test) for test in sequence.score_tests(tested)]}
                for tested in sequence.tested_steps
            ],
            "partial": [self._partial_row(own) for own in self._partial],
            "means_model": {
                "name": "partial " * (self._scalar.freed != sequence.exempt) + "scalar",
                "holds": self._means_hold,
            },
            "latent_means": self._means,
            "latent_means_full": self._means_of(self._sequence.fits["scalar"])
            if self._scalar.freed != sequence.exempt
            else None,
            "effect_sizes": self._effects,
            "higher_order": self._higher_order(),
            "notes": list(self._remarks()),
        }
        result = super().to_dict() | plain(more)
        del result["ranked_by"]
        return result  # type: ignore[no-any-return]

    def document(self, full: bool = False) -> Document:
        return invariance_document(self.to_dict())

    def _verdict(self) -> Verdict:
        found = verdict(self._sequence, self._searched, self._configural_fit == "poor")
        if not (self._bayes and all(self._converged.values())):
            return found
        step, share = max(self._bayes.evidence.probabilities.items(), key=lambda own: own[1])
        return found._replace(text=f"{found.text} The Bayes factors favour the {step} model (probability {share:.2f}).")

    @property
    def _means_hold(self) -> bool:
        last = reached([own.tested for own in self._searched] or self._sequence.tested_steps)
        return last is not None and last.step in ("scalar", "strict")

    @cached_property
    def _means(self) -> list[MeanDifference]:
        return self._means_of(self._scalar.fit)

    @staticmethod
    def _means_of(fit: Estimation) -> list[MeanDifference]:
        return list(mean_differences(fit, fit.solution.model.table.roles.latent)) if fit.solution.converged[0] else []

    @cached_property
    def _effects(self) -> list[ItemEffect]:
        fit, freed = self._scalar.fit, self._scalar.freed
        if not fit.solution.converged[0]:
            return []
        return list(item_effects(fit, self._steps.items, freed))

    @cached_property
    def _through_factors(self) -> Estimation | None:
        if not self._steps.higher_order:
            return None
        model = self._steps.model("scalar", self._scalar.freed, through_factors=True)
        return self._sequence.fit(model) if identify(model).identified else None

    def _higher_order(self) -> dict[str, Any] | None:
        """The test that the higher-order means account for the lower factors' differences, and those means."""
        if (fit := self._through_factors) is None or not fit.solution.converged[0]:
            return None
        pair = related("factor intercepts", "scalar", fit, self._scalar.fit)
        test = {key: getattr(pair, key) for key in ("chisq_diff", "df_diff", "pvalue", "test")}
        return test | {"latent_means": list(mean_differences(fit, self._steps.higher_order))}

    def _remarks(self) -> Iterator[str]:
        if higher := self._steps.higher_order:
            yield (
                f"From the scalar step on, the mean of {listing(higher)} stays fixed in every group and the factors "
                "below have free means: item intercepts cannot identify both."
            )
        if covariates := list(self._sample.centre):
            yield f"Covariates are centred at their mean over all groups: {listing(covariates)}."
        if rotated := self._steps.exploratory:
            yield f"The loadings of {listing(rotated)} are tested as a whole: one by one they depend on the rotation."
        if self._sample.categories:
            yield "Ordered items are identified as in Wu and Estabrook (2016), with equal thresholds before loadings."
        if self._steps.no_strict:
            yield (
                "There is no strict step: it needs --parameterization theta, under which the model's constraints "
                "would mean something else."
            )

    def _about_choices(self) -> Iterator[Diagnostic]:
        """No model is chosen by a criterion here."""
        yield from self._bayes.evidence.doubts if self._bayes else ()

    def _about_steps(self) -> Iterator[Diagnostic]:
        if self._configural_fit == "poor":
            cause = "The configural model fits poorly, so the groups may not share even this pattern of loadings."
            yield Diagnostic(
                "poor-configural", cause, "Improve it first: fsel fit --group ... --modindices shows where."
            )
        known = {note for fit in self.fits.values() for note in fit.diagnostics}
        for fit in self.partial_fits.values():
            yield from (about(fit.name, note) for note in fit.diagnostics if note not in known)

    def _model_row(self, place: int, fit: Fit) -> dict[str, Any]:
        row = {key: value for key, value in super()._model_row(place, fit).items() if key != "schmid_leiman"}
        columns = fit_by_group(fit.estimation) if fit.converged else {}
        return row | {"by_group": records(columns)}

    def _step_row(self, tested: TestedStep) -> dict[str, Any]:
        test = {key: getattr(tested.pair, key) for key in ("chisq_diff", "df_diff", "pvalue", "test")}
        changes = {f"{index}_diff": tested.change(index) for index in ("cfi", "rmsea", "srmr")}
        return {"name": tested.step, "against": tested.pair.relation.general, **test, **changes} | {
            **dict(zip(("size", "size_upper"), tested.size, strict=True)),
            "holds": tested.holds,
            "shown": tested.shown,
            "note": tested.pair.note or None,
        }

    def _partial_row(self, partial: Partial) -> dict[str, Any]:
        fit = self.partial_fits[partial.tested.step]
        return self._step_row(partial.tested) | {
            "freed": [formula_text(*key) for key in partial.tested.freed],
            "releases": [_test_row(own.test) | {"then": self._step_row(own.tested)} for own in partial.releases],
            "converged": fit.converged,
            "admissible": fit.admissible,
            "measures": fit.measures,
        }


def _test_row(test: ScoreTest) -> dict[str, Any]:
    names = dict(zip(("lhs", "op", "rhs"), test.key, strict=True), parameter=formula_text(*test.key))
    return names | {key: value for key, value in test._asdict().items() if key != "key"}

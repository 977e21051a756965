"""The options of `fsel compare`."""

from collections.abc import Mapping
from typing import Any

from fsel.analyses.fit.bayes import priors_of
from fsel.analyses.fit.options import EstimationOptions
from fsel.comparison.criteria import CUTOFFS, GOOD_FIT
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.folds import FoldOptions
from fsel.diagnostics import OptionError
from fsel.diagnostics.ledger import PathLike
from fsel.diagnostics.phrases import words
from fsel.estimators.automatic import chosen_estimator
from fsel.estimators.base import Estimator
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.registry import BAYES, ML, estimator_for, named
from fsel.options.declaration import When, option, switch
from fsel.options.values import SHARE, Bounds, checked_value


def cutoffs_of(given: Any) -> dict[str, float]:
    """The default cut-offs, changed by a mapping or by text such as 'rmsea=.06,srmr=.08'."""
    pairs = given.items() if isinstance(given, Mapping) else (word.partition("=")[::2] for word in words(given or ()))
    cutoffs = dict(GOOD_FIT)
    for key, value in pairs:
        name = str(key).strip().lower()
        checked_value(name, str, choices=CUTOFFS)
        try:
            cutoffs[name] = float(value)
        except (TypeError, ValueError):
            cutoffs[name] = -1
        if not 0 <= cutoffs[name] <= 1:
            cause = f"The cut-off for {name} must be a number from 0 to 1, not {value!r}."
            raise OptionError("bad-option", cause, "Write them as in rmsea=.06,srmr=.08.")
    return cutoffs


_DERIVING = When(
    lambda options: options.structures, "without --structures, which derives the models to save", "Add --structures."
)


class RivalOptions(EstimationOptions, SamplerOptions):
    """What `compare` and `invariance` share."""

    alpha: float = option("The level of the tests.", 0.05, bounds=SHARE)
    bayes: bool = switch("Add Bayesian criteria, Bayes factors and posterior model probabilities.")

    @property
    def sampling(self) -> bool:
        return self.bayes or self.asks_for_posterior

    def validate(self) -> None:
        if self.bayes and self.estimator and not (named(self.estimator).is_plain_ml or self.asks_for_posterior):
            cause = f"--bayes uses the normal likelihood, and cannot go with the estimator {self.estimator}."
            raise OptionError("ignored-option", cause, "Leave one of them out.")
        super().validate()
        if self.sampling:
            priors_of(self)  # its faults are found before anything is fitted

    def adapted(self, model: CompiledModel) -> CompiledModel:
        """What the estimator would change in a model is changed beforehand, so that all fits have one footing."""
        return estimator_for(model, BAYES.name if self.sampling else self.estimator).adapted(model, not self.cov)

    def estimator_for(self, model: CompiledModel, sample: Dataset) -> Estimator:
        """Bayesian criteria are added to fits by maximum likelihood."""
        return chosen_estimator(model, sample, self.replace(estimator=ML.name) if self.sampling else self)


class CompareOptions(RivalOptions, FoldOptions, without=("t_df",)):
    structures: bool = switch(
        "Derive rivals of one model: one-factor, higher-order, bifactor, ESEM and more.",
    )
    write: PathLike | None = option("Save those forms as model files.", metavar="FOLDER", when=_DERIVING)
    bootstrap: int | None = option(
        "Test every pair by a bootstrap of this many samples.", bounds=Bounds(1, 1_000_000), hint="Try 1000."
    )
    per_df: bool = switch(
        "Refer each chi-square difference per df to 1 df.",
        when=When(lambda options: not options.bootstrap, "when --bootstrap gives every p-value"),
    )
    cutoffs: Mapping[str, float] | str | None = option(
        "For the threshold rule, as in rmsea=.06,srmr=.08.", metavar="LIST", parse=cutoffs_of
    )
    ties: str = option("What the best-fitting rule does with ties.", "keep", choices=("keep", "simpler"))
    lcv: bool = switch("Add likelihood cross-validation.")
    power: bool = switch("Simulate how often each criterion and test would find each model, were it true.")

"""Every estimator. One name may stand for two: one for continuous items and one for ordered ones."""

from fsel.compiler.model import CompiledModel
from fsel.diagnostics import OptionError
from fsel.estimators.base import Estimator
from fsel.estimators.bayes.estimator import Bayes
from fsel.estimators.full_weights import OrderedWls, Wls
from fsel.estimators.ml import MaximumLikelihood
from fsel.estimators.normal_squares import Gls, Uls
from fsel.estimators.ordered_squares import Dwls, OrderedUls, Ulsmv, Wlsm, Wlsmv
from fsel.estimators.robust_ml import Mlm, Mlmv, Mlr
from fsel.options.declaration import Options, option, switch

ML, BAYES = MaximumLikelihood(), Bayes()

REGISTRY: tuple[Estimator, ...] = (
    ML,
    Mlm(),
    Mlmv(),
    Mlr(),
    Gls(),
    Uls(),
    Wls(),
    Wlsmv(),
    Wlsm(),
    Dwls(),
    OrderedUls(),
    Ulsmv(),
    OrderedWls(),
    BAYES,
)
"""The first for each kind of items is the default."""

NAMES = tuple(dict.fromkeys(estimator.name for estimator in REGISTRY))


AUTO = "auto"


class EstimatorOption(Options):
    estimator: str | None = option(
        "By default auto, which picks one that suits the data, and says why.", choices=(AUTO, *NAMES)
    )
    from_mplus: bool = switch("An Mplus input that names no estimator means ML.", offered="neither")

    @property
    def leaves_choice(self) -> bool:
        return self.estimator == AUTO or (self.estimator is None and not self.from_mplus)

    @property
    def asks_for_posterior(self) -> bool:
        return self.estimator is not None and named(self.estimator).samples_posterior

    def refuse_posterior(self, caller: str) -> None:
        if self.asks_for_posterior:
            raise OptionError(
                "bad-option", f"{caller} does not take the estimator {self.estimator}.", "Choose another."
            )


def named(name: str, ordered: bool = False) -> Estimator:
    """The one of that name for such items, or else its namesake. Until the data are seen, auto is the default."""
    return min((each for each in REGISTRY if name in (each.name, AUTO)), key=lambda each: each.for_ordered != ordered)


def estimator_for(model: CompiledModel, name: str | None) -> Estimator:
    """The estimator of that name, or the default, once it is known to suit the model's items."""
    ordered = bool(model.table.thresholds)
    estimator = named(name or AUTO, ordered)
    if ordered and estimator.samples_posterior:
        remedy = "Use --estimator wlsmv, or leave out --ordered and thresholds to treat the items as continuous."
        raise OptionError("ordered-bayes", "Bayesian estimation does not take ordered items.", remedy)
    if ordered and not estimator.for_ordered:
        cause = f"The estimator {name} treats items as continuous, and this model has ordered ones."
        raise OptionError("ignored-option", cause, "Use --estimator wlsmv, or leave out --ordered and thresholds.")
    if estimator.for_ordered and not ordered:
        cause = f"{estimator.name.upper()} is for ordered items."
        raise OptionError("missing-option", cause, "Name them with --ordered, or --ordered all.")
    return estimator

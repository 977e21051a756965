"""The options of `fsel fit`."""

from fsel.compiler.options import ModelOptions
from fsel.data.options import DataOptions
from fsel.diagnostics import OptionError
from fsel.diagnostics.ledger import PathLike
from fsel.diagnostics.spelling import flag
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.registry import EstimatorOption
from fsel.options.declaration import When, option, switch
from fsel.options.values import Bounds


class EstimationOptions(EstimatorOption, ModelOptions, DataOptions):
    """What any command takes that fits a written model."""


class FitOptions(EstimationOptions, SamplerOptions):
    modindices: bool = switch("Add modification indices.")
    residuals: bool = switch("Add residual correlations.")
    reliability: bool = switch("Add omega, alpha, AVE, HTMT, and omega-h for a general factor.")
    bootstrap: int | None = option(
        "Take errors and intervals from this many resamples of the rows.",
        bounds=Bounds(20, 100_000),
        hint="1,000 is usual.",
        when=When(
            lambda options: not options.cov, "on a covariance matrix", "It needs rows of data, and --cov gives none."
        ),
    )
    cutoffs: bool = switch("Simulate the fit indices' cut-offs for this model and n.")
    save_draws: PathLike | None = option("Bayes: write the draws to this data file.")

    @property
    def sampling(self) -> bool:
        return self.asks_for_posterior

    def validate(self) -> None:
        idle = (
            ("modindices", "residuals", "reliability", "bootstrap", "cutoffs")
            if self.sampling
            else ("priors", "chains", "draws", "warmup", "save_draws")
        )
        for name in (name for name in idle if self.given.get(name, False) is not False):
            whose = f"The estimator {self.estimator}" if self.estimator else "The default estimator"
            raise OptionError(
                "unknown-option",
                f"{whose} has no option {flag(name)}.",
                "Leave it out." if self.sampling else "It needs --estimator bayes.",
            )
        if self.seed is not None and not (self.sampling or self.bootstrap or self.cutoffs):
            raise OptionError("ignored-option", "--seed has no use here: this fit draws nothing.", "Leave it out.")
        super().validate()

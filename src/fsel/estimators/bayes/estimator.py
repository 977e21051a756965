"""Bayesian estimation as the commands see it, and its options. The samplers are loaded only when they are used."""

import os
from collections.abc import Mapping
from typing import Any

from fsel.compiler.model import CompiledModel
from fsel.diagnostics.ledger import PathLike
from fsel.estimators.base import Estimator
from fsel.options.common import RandomWork
from fsel.options.declaration import When, option
from fsel.options.values import Bounds, Unsuitable

_SAMPLING = When(lambda options: options.sampling, "without --bayes", "Add it, or leave this out.")


class Bayes(Estimator):
    name = "bayes"
    label = "Bayesian estimation"
    description = "Markov chain Monte Carlo"
    samples_posterior = True

    def adapted(self, model: CompiledModel, rows: bool) -> CompiledModel:
        """With means, if the data have any."""
        return model.with_options(meanstructure=True) if rows and not model.table.means else model


def _priors(given: Any) -> Any:
    if not isinstance(given, str | os.PathLike | Mapping):
        raise Unsuitable(f"takes a file or a mapping, not {type(given).__name__}")
    return given


class SamplerOptions(RandomWork):
    priors: PathLike | Mapping[str, Any] | None = option(
        "Bayes: a TOML file of priors, or in Python a mapping of that shape.", parse=_priors, when=_SAMPLING
    )
    chains: int = option("Bayes: how many chains.", 4, bounds=Bounds(1, 64), when=_SAMPLING)
    draws: int | None = option(
        "Bayes: the draws in each chain. By default, until the chains have mixed.",
        bounds=Bounds(20),
        hint="Leave it out to sample until the chains have mixed.",
        when=_SAMPLING,
    )
    warmup: int | None = option("Bayes: the draws to discard first.", bounds=Bounds(0, 1_000_000), when=_SAMPLING)

    @property
    def sampling(self) -> bool:
        return True

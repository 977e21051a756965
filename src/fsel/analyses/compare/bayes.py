"""Bayesian fits of several models to the same rows, and the evidence among them."""

from collections.abc import Mapping
from typing import NamedTuple

from fsel.analyses.fit.bayes import BayesFit, fit_sample
from fsel.comparison.evidence import BayesEvidence, weigh
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.restate import restated
from fsel.compiler.table import Key
from fsel.data.dataset import Dataset
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.bayes.settings import own_prior
from fsel.syntax.tree import Setting


class BayesRivals(NamedTuple):
    fits: dict[str, BayesFit]
    evidence: BayesEvidence


def fit_bayes_rivals(
    models: Mapping[str, CompiledModel], rows: Dataset, options: SamplerOptions, seed: int
) -> BayesRivals:
    """Each model is made for `rows`. All share one seed, so that a model's figures are those of its own fit."""
    fits = {name: fit_sample(name, model, rows.select(model.observed), options, seed) for name, model in models.items()}
    return BayesRivals(fits, weigh({name: fit.posterior for name, fit in fits.items()}, progress=options.progress))


def at_prior_means(model: CompiledModel) -> CompiledModel:
    """Each parameter with a normal prior of its own is fixed at that prior's mean."""
    values: dict[Key, list[Setting]] = {}
    for p in model.table.parameters:
        if p.prior is not None:
            family, mean, *_ = own_prior(p)
            if family == "normal":
                values.setdefault(p[:3], [None] * model.table.groups)[p.group - 1] = float(mean)
    settings = {key: tuple(own) for key, own in values.items()}
    return compile_model(list(restated(model.statements, settings)), model.options)

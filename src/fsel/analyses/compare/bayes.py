"""Bayesian fits of several models to the same rows, and the evidence among them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from fsel.analyses.fit.bayes import BayesFit, BayesOptions, fit_sample
from fsel.analyses.shared.keywords import seed_or_new
from fsel.comparison.evidence import BayesEvidence, weigh
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.diagnostics import Progress


class BayesRivals(NamedTuple):
    fits: dict[str, BayesFit]
    evidence: BayesEvidence


def fit_bayes_rivals(
    models: Mapping[str, CompiledModel], rows: Dataset, options: BayesOptions, progress: Progress | None = None
) -> BayesRivals:
    """Each model is suited to `rows`. All share one seed, so that a model's figures are those of its own fit."""
    options = replace(options, seed=seed_or_new(options.seed))
    fits = {
        name: fit_sample(name, model, rows.select(model.observed), options, progress) for name, model in models.items()
    }
    return BayesRivals(fits, weigh({name: fit.posterior for name, fit in fits.items()}, progress=progress))

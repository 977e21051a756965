"""Bayesian comparison of models fitted to the same rows: Bayes factors, and how much they owe to the priors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.diagnostics import Diagnostic, ModelError, Progress, listing
from fsel.estimators.bayes.bridge import log_marginal_change
from fsel.estimators.bayes.gibbs import Gibbs
from fsel.estimators.bayes.hamiltonian import Hamiltonian
from fsel.estimators.bayes.mass import LogEstimate
from fsel.estimators.bayes.posterior import Posterior, deviance_error
from fsel.estimators.bayes.run import Plan, sample_with

WIDTH = 4.0
"""The SDs of the loadings' priors are multiplied and divided by this."""
_REFIT_DRAWS = {"gibbs": 20_000, "hmc": 3_000}
POSITIVE = float(np.log(3))
"""The least log Bayes factor that is positive evidence (Kass and Raftery 1995)."""


class BayesFactor(NamedTuple):
    """Of a general model over a restricted one. The differences are general less restricted."""

    log_bayes_factor: float
    log_bayes_factor_se: float
    log_bayes_factor_wider: float
    log_bayes_factor_narrower: float
    """Under wider and narrower loading priors; NaN if they were not tried, or their chains did not mix."""
    looic_diff: float
    looic_diff_se: float


@dataclass(frozen=True, eq=False)
class BayesEvidence:
    posteriors: Mapping[str, Posterior]
    wider: Mapping[str, LogEstimate]
    narrower: Mapping[str, LogEstimate]

    @property
    def probabilities(self) -> dict[str, float]:
        """Each model's posterior probability, if all were equally probable beforehand."""
        shares = special.softmax([posterior.log_marginal.value for posterior in self.posteriors.values()])
        return dict(zip(self.posteriors, shares.tolist(), strict=True))

    def pair(self, restricted: str, general: str) -> BayesFactor:
        one, other = self.posteriors[general], self.posteriors[restricted]
        moved = (by[general].value - by[restricted].value if by else np.nan for by in (self.wider, self.narrower))
        gains = one.pointwise.elpd_loo - other.pointwise.elpd_loo
        return BayesFactor(
            one.log_marginal.value - other.log_marginal.value,
            float(np.hypot(one.log_marginal.error, other.log_marginal.error)),
            next(moved),
            next(moved),
            float(-2 * gains.sum()),
            deviance_error(gains),
        )

    @property
    def doubts(self) -> list[Diagnostic]:
        """A warning if other loading priors would clearly favour another model."""
        best = max(self.posteriors, key=lambda name: self.posteriors[name].log_marginal.value)
        changes = [
            f"{rival} under {word} ones"
            for word, by in (("wider", self.wider), ("narrower", self.narrower))
            for rival in sorted(by, key=lambda name, by=by: -np.nan_to_num(by[name].value, nan=-np.inf))[:1]  # type: ignore[misc]
            if by[rival].value - by[best].value > POSITIVE
        ]
        cause = f"The Bayes factors favour {best} under these loading priors, but {listing(changes)}."
        return [Diagnostic("prior-sensitive", cause, "Report that, and weigh LOOIC as well.")] if changes else []


def weigh(
    posteriors: Mapping[str, Posterior], sensitivity: bool = True, progress: Progress | None = None
) -> BayesEvidence:
    """With `sensitivity`, each model is also weighed under wider and narrower loading priors."""
    _require_same_data(posteriors)
    wider: dict[str, LogEstimate] = {}
    narrower: dict[str, LogEstimate] = {}
    for name, posterior in posteriors.items() if sensitivity else ():
        wider[name], narrower[name] = (_with_width(posterior, width) for width in (WIDTH, 1 / WIDTH))
        if progress:
            progress("Varying the priors", len(wider), len(posteriors))
    return BayesEvidence(posteriors, wider, narrower)


def _with_width(posterior: Posterior, width: float) -> LogEstimate:
    """The log marginal likelihood under other loading priors: from the same draws if they serve, else from new ones."""
    target, (chains, draws, _) = posterior.target, posterior.draws.shape
    other, before = target.with_settings(replace(target.settings, loading_width=width)), posterior.log_marginal
    if change := log_marginal_change(target, other, posterior.kept, posterior.logl):
        return LogEstimate(before.value + change.value, float(np.hypot(before.error, change.error)))
    plan = Plan(chains, min(draws, _REFIT_DRAWS[posterior.sampler] // chains), posterior.warmup)
    found = sample_with(Gibbs if posterior.sampler == Gibbs.name else Hamiltonian, other, plan, posterior.seed)
    return found.log_marginal if found.mixed or not posterior.mixed else LogEstimate(np.nan, np.nan)


def _require_same_data(posteriors: Mapping[str, Posterior]) -> None:
    def footing(posterior: Posterior) -> object:
        roles = posterior.target.model.table.roles
        return set(roles.observed), set(roles.covariates), posterior.target.moments.n.tolist()

    first, *others = posteriors
    for name in others:
        if footing(posteriors[name]) != footing(posteriors[first]):
            cause = f"{first} and {name} do not describe the same rows and variables, given the same covariates."
            raise ModelError("different-data", cause, "Name the same variables in both, and use --random-x.")

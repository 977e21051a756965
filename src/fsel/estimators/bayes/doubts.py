"""What a user should be told about a posterior."""

from collections.abc import Iterator

import numpy as np

from fsel.diagnostics import Diagnostic, counted, listing
from fsel.estimators.bayes.mixing import EFFECTIVE, RHAT
from fsel.estimators.bayes.posterior import Posterior
from fsel.inference.standardize import Standardized

_WEAK_MARKER = 0.2
_DIVERGENT_SHARE = 0.01
_BRIDGE_ERROR = 0.25
_PRIOR_CONFLICT = 10.0


def mixing_doubts(posterior: Posterior) -> Iterator[Diagnostic]:
    mixing, table, total = posterior.mixing, posterior.target.model.table, posterior.draws[..., 0].size
    if not mixing.reaches():
        sizes = np.fmin(mixing.ess_bulk, mixing.ess_tail)
        rows = [row for row in np.argsort(sizes) if sizes[row] <= EFFECTIVE or mixing.rhat[row] >= RHAT]
        names = [*map(table.name, range(len(table.parameters))), *(d.name for d in table.definitions)]
        verdict = "mixed only roughly" if posterior.mixed else "not mixed, so the results cannot be trusted"
        cause = (
            f"After {total:,} draws the chains have {verdict}: R-hat reaches {mixing.worst_rhat:.3f} (wanted: under "
            f"{RHAT}) and the least effective size is {np.nan_to_num(mixing.least_effective, posinf=0):,.0f} "
            f"(wanted: over {EFFECTIVE:,}). Slowest: {listing([names[row] for row in rows[:3]]) or 'all'}."
        )
        remedy = "Leave out --draws to sample until they have mixed."
        if posterior.open_ended:
            remedy = "The data say little about these. Simplify the model, narrow their priors, or give more --draws."
        yield Diagnostic("short-run" if posterior.mixed else "not-mixed", cause, remedy)
    if posterior.divergent > _DIVERGENT_SHARE * total:
        cause = f"{posterior.divergent:,} of {total:,} paths diverged, so part of the posterior may be missed."
        yield Diagnostic("divergences", cause, "A variance near 0 or a weak factor is the usual cause.")


def estimate_doubts(posterior: Posterior) -> Iterator[Diagnostic]:
    """A marker is judged by the data alone, since the priors keep its posterior away from 0."""
    model = posterior.target.model
    sizes = np.abs(Standardized(model.layout, posterior.target.space.anchor).values).ravel()
    for rescaling in model.rescalings.scalings:
        if sizes[rescaling.markers].max() < min(_WEAK_MARKER, sizes[rescaling.loadings].max() / 2):
            cause = (
                f"The marker {model.table.name(rescaling.markers[0])} is weak, so the priors shape this "
                "factor's estimates."
            )
            yield Diagnostic("weak-marker", cause, "Put a stronger indicator first, or use --std-lv.")
    yield from _prior_conflicts(posterior)


def loo_doubts(posterior: Posterior) -> Iterator[Diagnostic]:
    limit = min(0.7, 1 - 1 / np.log10(posterior.logl.size))
    if count := int((posterior.pointwise.pareto_k > limit).sum()):
        cause = f"Pareto k is above {limit:.2g} for {counted(count, 'row')}, so LOOIC and WAIC may be too low."
        yield Diagnostic("pareto-k", cause, "Such rows sway the fit: look for outliers and wrong codes.")


def bridge_doubts(posterior: Posterior) -> Iterator[Diagnostic]:
    error = posterior.log_marginal.error
    if not error < _BRIDGE_ERROR:
        state = f"has a Monte Carlo error of {error:.2f}" if np.isfinite(error) else "could not be estimated"
        yield Diagnostic("bridge-error", f"The log marginal likelihood {state}.", "More --draws may help.")


def _prior_conflicts(posterior: Posterior) -> Iterator[Diagnostic]:
    """A conjugate prior that is far from the data inflates the residual variance that it scales with."""
    target, x = posterior.target, posterior.draws.mean((0, 1))
    places, mean, variance, scale = target.prior.normals
    distances = (x[places] - mean) ** 2 / (variance * target.prior.extended(x[None])[0, scale])
    far = places[(scale < len(x)) & (distances > max(_PRIOR_CONFLICT, 0.1 * target.n))]
    if len(far):
        names = listing((target.model.table.name(row) for row in target.space.rows[far]), 4)
        cause = f"The data lie far from the prior of {names}, which inflates residual variances by over a tenth."
        yield Diagnostic("prior-conflict", cause, "Check the prior's mean and variance against the data's units.")

"""The priors in force, as text: the rule for each kind of parameter, and each parameter's numbers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fsel.estimators.bayes.assign import INTERCEPT_VARIANCE, PATH_VARIANCE, VARIANCE_SCALE, VARIANCE_SHAPE
from fsel.estimators.bayes.gibbs import INCLUSION
from fsel.estimators.bayes.target import Target

_GAMMAS = {-1.0: "invgamma({:.4g}, {:.4g})", 1.0: "gamma({:.4g}, {:.4g})[var]", 0.5: "gamma({:.4g}, {:.4g})[sd]"}


class PriorRule(NamedTuple):
    name: str
    prior: str
    source: str


def parameter_priors(target: Target) -> list[str | None]:
    """For each row of the table; None unless it is sampled."""
    prior, table, texts = target.prior, target.model.table, dict[int, str]()
    for place, mean, variance, scale in zip(*prior.normals, strict=True):
        if scale < target.space.size:
            spread = f"{variance:.4g} × [{table.name(target.space.rows[scale])}]"
        else:
            spread = f"{variance * prior.constants[scale - target.space.size]:.4g}"
        texts[place] = f"normal, mean {mean:.4g}, variance {spread}"
    texts |= {
        place: _GAMMAS[power].format(shape, rate) for place, shape, rate, power in zip(*prior.gammas, strict=True)
    }
    texts |= {place: f"beta({a:.4g}, {b:.4g}) on the correlation" for place, a, b in zip(*prior.betas, strict=True)}
    for places, df, matrix in prior.wisharts:
        for where, place in np.ndenumerate(places):
            texts[int(place)] = f"inverse Wishart of order {len(matrix)}, df {df:.4g}, scale entry {matrix[where]:.4g}"
    return [texts.get(place) for place in target.space.parameter_of.ravel().tolist()]


def prior_rules(target: Target) -> list[PriorRule]:
    """One for each kind of parameter that the model has, then one for each parameter with a prior of its own."""
    table, settings = target.model.table, target.settings
    kinds = set(_kinds(target))
    rules = [
        PriorRule(kind, text, settings.source if settings.given.get(kind) else "default")
        for kind, text in _rule_texts(target).items()
        if kind in kinds
    ]
    own = [(table.name(row), p.prior) for row, p in enumerate(table.parameters) if p.prior is not None]
    return rules + [PriorRule(name, prior, "model") for name, prior in own]


def _kinds(target: Target) -> Iterator[str]:
    table, with_beta = target.model.table, set(target.prior.betas.places.tolist())
    for place, p in enumerate(table.parameters[row] for row in target.space.rows):
        latent = p.lhs in table.roles.latent
        if p.prior is not None:
            continue
        if p.op != "~~":
            kinds = {"=~": "slab" if p.candidate else "loadings", "~": "regressions"}
            yield kinds.get(p.op, "factor means" if latent else "intercepts")
        elif place in with_beta:
            yield "factor correlations" if latent and p.rhs in table.roles.latent else "residual correlations"
        elif latent or p.lhs == p.rhs:
            yield "factors" if latent else "residuals"


def _rule_texts(target: Target) -> dict[str, str]:
    def said(section: str, key: str, default: str) -> str:
        value = target.settings.get(section, key, None)
        return default if value is None else str(value.tolist()) if np.ndim(value) else f"{value:g}"

    def normal(section: str, mean: str, variance: str) -> str:
        return f"normal, mean {said(section, 'mean', mean)}, variance residual × {said(section, 'variance', variance)}"

    factors, path = target.model.layout.latent, f"{PATH_VARIANCE:g} / (factor's unit)²"
    wide = f"{INTERCEPT_VARIANCE * (1 + target.units.remoteness):.4g}"
    df = target.settings.get("factors", "df", factors - 1 + 2 * VARIANCE_SHAPE)
    shape = (df - factors + 1) / 2
    return {
        "loadings": normal("loadings", "0", path),
        "slab": f"0, or with probability {said('slab', 'probability', str(INCLUSION))} {normal('slab', '0', path)}",
        "regressions": normal("regressions", "0", f"{PATH_VARIANCE:g} / (predictor's unit)²"),
        "intercepts": normal("intercepts", "the sample mean", wide),
        "factor means": f"normal, mean 0, variance {wide} × (factor's unit)²",
        "residuals": f"inverse gamma, shape {said('residuals', 'shape', f'{VARIANCE_SHAPE:g}')}, "
        f"scale {said('residuals', 'scale', f'{VARIANCE_SCALE:g} × the sample variance')}",
        "factors": f"inverse Wishart, df {df:g}, "
        "scale " + said("factors", "scale", f"{2 * VARIANCE_SCALE:g} × (factor's unit)²"),
        "factor correlations": f"beta({shape:g}, {shape:g}) on (-1, 1), cut to positive definite matrices",
        "residual correlations": "uniform, cut to positive definite matrices",
    }

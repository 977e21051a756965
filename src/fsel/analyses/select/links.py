"""Residual covariances in the search. The sampler needs independent residuals, so each covariance becomes a factor.

That factor, a link, is independent of all others and loads 1 on the first item and λ on the second, which then covary
by λ times its variance. A candidate covariance is a candidate λ.
"""

from typing import NamedTuple

import numpy as np

from fsel.analyses.select.candidates import loading_of
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.restate import formulas, rewritten
from fsel.compiler.table import Parameter, ParameterTable, key_of
from fsel.diagnostics import ModelError
from fsel.estimators.bayes.posterior import Posterior, PosteriorSummary, summarize_draws
from fsel.inference.errors import point_estimates
from fsel.syntax.tree import Formula, Modifier, Term

_DRAWS = 4_000


class Averaged(NamedTuple):
    """The estimates of the model as written, averaged over the models that the search visited."""

    table: ParameterTable
    raw: PosteriorSummary
    standardized: PosteriorSummary


def with_links(model: CompiledModel) -> CompiledModel:
    """A covariance that is fixed, labelled or given a prior stays, and the sampler refuses it."""
    table = model.table
    if stray := next(
        (p for p in table.cells if p.candidate and p.op == "~~" and {p.lhs, p.rhs} - set(table.roles.items)), None
    ):
        raise ModelError("misplaced-modifier", "ssp() marks covariances between items only.", "Remove it.", stray.span)
    pairs = {frozenset((p.lhs, p.rhs)): p for p in _covariances(table)}
    if not pairs:
        return model
    statements = list(
        rewritten(
            model.statements,
            lambda left, op, term: None if op == "~~" and frozenset((left, term.name)) in pairs else term,
        )
    )
    factors = list(table.roles.latent)
    for p in pairs.values():
        link, item = loading_of(p)
        marker, second = (
            Term(p.lhs, (Modifier("value", (1.0,)),)),
            Term(item, (Modifier("ssp", (p.inclusion,)),) * p.candidate),
        )
        statements += [
            Formula((Term(link),), "=~", (marker, second)),
            *formulas({(link, "~~", other): (0.0,) for other in factors}),
        ]
        factors.append(link)
    return compile_model(statements, model.options)


def averaged(posterior: Posterior, model: CompiledModel) -> Averaged:
    """`posterior` is of `model` with its links."""
    linked, table = posterior.target.model.table, model.table
    if len(linked.roles.latent) == len(table.roles.latent):
        return Averaged(linked, posterior.summary, posterior.standardized)
    draws = posterior.draws.reshape(-1, posterior.draws.shape[-1])
    sampled = posterior.target.space.values(draws[:: max(1, len(draws) // _DRAWS)])
    values = np.zeros((len(sampled), 1, len(table.cells)))
    for key, cell in table.cell_of.items():
        values[..., cell] = sampled[..., linked.cell_of[key]] if key in linked.cell_of else 0
    for p in _covariances(table):
        link, item = loading_of(p)
        variance, loading = (
            sampled[..., linked.cell_of[link, "~~", link]],
            sampled[..., linked.cell_of[link, "=~", item]],
        )
        for one, other, power in ((p.lhs, p.lhs, 0), (p.lhs, item, 1), (item, item, 2)):
            values[..., table.cell_of[key_of(one, "~~", other)]] += variance * loading**power
    return Averaged(table, *(PosteriorSummary(*summarize_draws(part)) for part in point_estimates(model, values)))


def _covariances(table: ParameterTable) -> list[Parameter]:
    items = set(table.roles.items)
    between = (p for p in table.cells if p.op == "~~" and p.lhs != p.rhs and {p.lhs, p.rhs} <= items)
    return [p for p in between if p.free and not p.label and p.prior is None]

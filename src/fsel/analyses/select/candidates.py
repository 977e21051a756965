"""Rewrite a model around its candidate loadings: add every possible one, or keep a chosen few."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fsel.algebra.linalg import Array, correlations
from fsel.algebra.ram import all_moments
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.options import switched_on
from fsel.compiler.restate import rewritten
from fsel.compiler.table import Key, Parameter, key_of
from fsel.diagnostics import ModelError, OptionError, did_you_mean, listing
from fsel.syntax.printer import model_text
from fsel.syntax.tree import Directive, Formula, Modifier, Term

Loading = tuple[str, str]
"""A factor and an item."""

SMALLEST = 0.15
"""The least standardized size at which a candidate is selected."""

_SSP = Modifier("ssp", (None,))


def marked(model: CompiledModel) -> list[Loading]:
    return [loading_of(p) for p in model.table.cells if p.candidate]


def loading_of(p: Parameter) -> Loading:
    """A residual covariance is the loading of its second item on a link, a factor that is named after it."""
    return p.lhs if p.op == "=~" else f"{p.lhs} ~~ {p.rhs}", p.rhs


def formula_of(loading: Loading) -> Key:
    """The inverse of `loading_of`."""
    factor, item = loading
    first = factor.removesuffix(f" ~~ {item}")
    return first, "=~" if first == factor else "~~", item


def loading_name(loading: Loading) -> str:
    return "".join(formula_of(loading))


def model_name(included: Collection[Loading]) -> str:
    return ",".join(sorted(map(loading_name, included))) or "none"


def read_model_name(name: str, candidates: Collection[Loading]) -> frozenset[Loading]:
    """The inverse of `model_name`, in any order and with any spacing."""
    known = {"".join(loading_name(loading).split()): loading for loading in candidates}
    parts = [] if name.strip() == "none" else "".join(name.replace("`", "").split()).split(",")
    for part in parts:
        if part not in known:
            remedy = did_you_mean(part, known, f"Join some of {listing(known)} with commas, or write none.")
            raise OptionError("unknown-candidate", f"--submodel names {part!r}, which is not a candidate.", remedy)
    return frozenset(known[part] for part in parts)


def submodel(model: CompiledModel, included: Collection[Loading], keep_marks: bool = False) -> CompiledModel:
    """The included candidates become ordinary loadings, or with `keep_marks` keep the slab. The others go."""
    dropped = {key_of(*p[:3]) for p in model.table.cells if p.candidate and loading_of(p) not in included}

    def rewrite(left: str, op: str, term: Term) -> Term | None:
        if key_of(left, op, term.name) in dropped:
            return None
        return replace(
            term, modifiers=tuple(modifier for modifier in term.modifiers if keep_marks or modifier.kind != "ssp")
        )

    return compile_model(list(rewritten(model.statements, rewrite)), model.options)


def standalone_text(model: CompiledModel) -> str:
    """Model text that carries its own switches."""
    written = {statement.name for statement in model.statements if isinstance(statement, Directive)}
    switches = [name for name in switched_on(model.options) if name not in {*written, "meanstructure"}]
    return model_text([*map(Directive, switches), *model.statements])


def choose_anchors(model: CompiledModel, values: Array, cov: Array, rank: int = 0) -> dict[str, str]:
    """For each factor the item that gets no candidates, which fixes the rotation (Peeters 2012).

    Of the items that load on that factor alone, it is the one with the least misfit to the other factors' items for
    the size of its loading. `values` (c,) are estimates of the model as written, and `cov` (p, p) is the sample's.
    A `rank` of 1 gives the next best.
    """
    table, size = model.table, model.layout.observed
    implied = all_moments(model.layout, values)[1]
    related, misfit = correlations(implied), correlations(cov) - correlations(implied[:size, :size])
    structure = related[:size, model.layout.manifest :]
    crossing = misfit @ structure @ np.linalg.pinv(structure.T @ structure)
    anchors = {}
    for number, factor in enumerate(table.roles.latent):
        pure = _pure_items(model, factor)
        places = [table.position[item] for item in pure]
        strays = np.linalg.norm(np.delete(crossing[places], number, axis=1), axis=1)
        anchors[factor] = pure[
            np.argsort(np.hypot(strays, 0.1) / structure[places, number] ** 2, kind="stable")[min(rank, len(pure) - 1)]
        ]
    return anchors


def check_anchors(model: CompiledModel, items: Sequence[str]) -> dict[str, str]:
    """Anchors that the user has named, by factor."""
    anchors = {}
    for factor in model.table.roles.latent:
        pure = _pure_items(model, factor)
        own = [item for item in items if item in pure]
        if len(own) != 1 or len(items) != len(model.table.roles.latent):
            cause = f"--anchors takes one item for each factor, that loads on no other; it has {listing(items)}."
            raise OptionError("bad-anchors", cause, f"For {factor}, name one of {listing(pure)}.")
        anchors[factor] = own[0]
    return anchors


def with_all_candidates(model: CompiledModel, anchors: Mapping[str, str]) -> CompiledModel:
    """Every loading that the model does not mention becomes a candidate, except those of the anchors."""
    roles = model.table.roles
    items = [
        name
        for name in roles.observed
        if name not in anchors.values() and any(name in own for own in roles.indicators.values())
    ]
    statements, pending = list(model.statements), set(roles.latent)
    for index, formula in reversed(list(enumerate(statements))):
        if (
            isinstance(formula, Formula)
            and formula.op == "=~"
            and len(formula.lhs) == 1
            and formula.lhs[0].name in pending
        ):
            pending.remove(factor := formula.lhs[0].name)
            statements[index] = replace(formula, rhs=formula.rhs + _missing(items, roles.indicators[factor]))
    added = {factor: _missing(items, roles.indicators[factor]) for factor in roles.latent if factor in pending}
    statements += [Formula((Term(factor),), "=~", terms) for factor, terms in added.items() if terms]
    return compile_model(statements, model.options)


def _pure_items(model: CompiledModel, factor: str) -> list[str]:
    roles = model.table.roles
    present = [p for p in model.table.cells if p.op == "=~" and (p.free or p.value) and p.rhs in roles.observed]
    counts = Counter(p.rhs for p in present)
    pure = [p.rhs for p in present if p.lhs == factor and counts[p.rhs] == 1 and not p.candidate]
    if not pure:
        cause = f"No item loads on {factor} alone, so nothing would fix the rotation."
        raise ModelError("no-anchor", cause, "Mark the candidates yourself, with ssp().", roles.mentions[factor])
    return pure


def _missing(items: Sequence[str], indicators: Collection[str]) -> tuple[Term, ...]:
    return tuple(Term(item, (_SSP,)) for item in items if item not in indicators)

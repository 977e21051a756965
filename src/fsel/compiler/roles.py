"""Work out from the formulas which variables are latent, observed, covariates and outcomes."""

from collections.abc import Sequence

from fsel.compiler.table import Key, Roles
from fsel.diagnostics import ModelError, Span, limits
from fsel.syntax.tree import CONSTANT, Formula


def assign_roles(formulas: Sequence[Formula], keys: Sequence[Key]) -> Roles:
    """Observed variables come in lavaan's order: indicators, regressed variables, predictors, the rest."""
    mentions: dict[str, Span | None] = {}
    for formula in formulas:
        for term in formula.lhs + (formula.rhs if formula.op != "|" else ()):
            mentions.setdefault(term.name, term.span)
    mentions.pop(CONSTANT, None)
    if len(mentions) > limits.VARIABLES:
        cause = f"The model has {len(mentions):,} variables; the limit is {limits.VARIABLES:,}."
        raise ModelError("model-too-large", cause, "", formulas[-1].span)
    indicators: dict[str, list[str]] = {t.name: [] for f in formulas if f.op == "=~" for t in f.lhs}
    for lhs, op, rhs in keys:
        if op == "=~":
            indicators[lhs].append(rhs)
    measured = dict.fromkeys(rhs for _, op, rhs in keys if op == "=~")
    regressed = dict.fromkeys(lhs for lhs, op, _ in keys if op == "~")
    predictors = dict.fromkeys(rhs for _, op, rhs in keys if op == "~")
    modelled = {name for lhs, op, rhs in keys if op not in ("=~", "~") for name in (lhs, lhs if op == "|" else rhs)}
    observed = tuple(name for name in {**measured, **regressed, **predictors, **mentions} if name not in indicators)
    if not observed:
        cause = "The model has no observed variables."
        raise ModelError("no-observed-variables", cause, "Give a factor indicators with =~.", formulas[0].span)
    exogenous = [name for name in (*indicators, *observed) if name not in measured and name not in regressed]
    return Roles(
        observed=observed,
        latent=tuple(indicators),
        indicators={factor: tuple(names) for factor, names in indicators.items()},
        covariates=tuple(name for name in exogenous if name not in indicators and name not in modelled),
        exogenous_factors=tuple(name for name in exogenous if name in indicators),
        outcomes=tuple(
            name
            for name in (*indicators, *observed)
            if name in regressed and name not in predictors and name not in measured
        ),
        mentions=mentions,
        predictors=tuple(name for name in exogenous if name not in indicators and name in predictors),
    )

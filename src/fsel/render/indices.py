"""Fit indices, as a table with a row for each model and as a sentence."""

from collections.abc import Sequence

from fsel.estimators.base import Estimator
from fsel.render.document import Column, Json, Table, count, decimals, interval, p_value, prose, share, tabulate
from fsel.render.fit_summary import scaling
from fsel.render.numerals import bounded, number, p_equals

INDEX_COLUMNS = (
    Column("χ²", "chisq", decimals(2)),
    Column("df", "df", count),
    Column("p", "pvalue", p_value),
    Column("CFI", "cfi", share(3)),
    Column("TLI", "tli", share(3)),
    Column("RMSEA", "rmsea", share(3)),
    Column("90% CI", interval("rmsea_ci_lower", "rmsea_ci_upper", share(3))),
    Column("SRMR", "srmr", share(3)),
)
_CRITERIA = (Column("AIC", "aic", decimals(1)), Column("BIC", "bic", decimals(1)))
_ABBREVIATIONS = (
    "CFI = comparative fit index; TLI = Tucker–Lewis index; RMSEA = root mean square error of approximation, with its "
    "confidence interval (CI); SRMR = standardized root mean square residual."
)


def marked_name(model: Json) -> str:
    if not model.get("converged", True):
        return f"{model['name']} (not converged)"
    return str(model["name"]) + ("" if model.get("admissible", True) else " (inadmissible)")


def fit_table(estimator: Estimator, models: Sequence[Json], n: int | None, criteria: bool = True) -> Table:
    """Each model has a name and measures."""
    columns = (
        Column("Model", "name"),
        *INDEX_COLUMNS,
        *(_CRITERIA if criteria else ()),
        Column("Plain χ²", "plain", decimals(2)),
    )
    rows = [
        {
            **estimator.headline(model["measures"]),
            "name": marked_name(model),
            "plain": model["measures"]["chisq"] if "chisq_scaled" in model["measures"] else None,
        }
        for model in models
    ]
    legend = prose("" if n is None else f"N = {n:,}.", _ABBREVIATIONS)
    return tabulate("Model Fit", rows, columns, scaling(estimator, models[0]["measures"]), legend)


def fit_sentence(m: Json) -> str:
    """As in 'χ²(24) = 85.31, p < .001, CFI = .931, ...', without what is undefined."""

    parts = [] if m["chisq"] is None else [f"χ²({m['df']:g}) = {number(m['chisq'], 2)}"]
    parts += [] if m["pvalue"] is None else [p_equals(m["pvalue"])]
    for name in ("cfi", "tli", "rmsea", "srmr"):
        if m.get(name) is not None:
            parts.append(f"{name.upper()} = {bounded(m[name])}")
        if name == "rmsea" and (limits := interval("rmsea_ci_lower", "rmsea_ci_upper", share(3))(m)):
            parts.append(f"90% CI {limits}")
    return ", ".join(parts)

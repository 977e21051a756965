"""The tables of a fitted model's parameters, by any estimator."""

from collections.abc import Callable, Iterator, Sequence

from fsel.render.document import (
    Column,
    Json,
    Table,
    count,
    decimals,
    in_units,
    interval,
    p_value,
    prose,
    share,
    tabulate,
    under_headings,
)
from fsel.render.numerals import bounded
from fsel.render.wording import estimator_of

_OTHERS = {"~~": "Variances", "~1": "Means and intercepts", "|": "Thresholds", "~*~": "Scaling factors"}


def estimate_tables(fit: Json) -> Iterator[Table]:
    rows = [row for row in fit["parameters"] if row["free"] or row["est"] != 0 or row["op"] == ":="]
    rows = [row for row in rows if row["op"] != "~*~" or row["free"] or row["est"] != 1]
    r2 = {(row["name"], row["group"]): row["r2"] for row in fit.get("r2", ())}
    explained = Column("R²", lambda row: r2.get((row["rhs"], row["group"])), share(2))
    loadings, paths, defined = ([row for row in rows if row["op"] == op] for op in ("=~", "~", ":="))
    covariances = [row for row in rows if row["op"] == "~~" and row["lhs"] != row["rhs"]]
    others = [row for row in rows if row["op"] in _OTHERS and (row["op"] != "~~" or row["lhs"] == row["rhs"])]

    def outcome(row: Json) -> str:
        own = r2.get((row["lhs"], row["group"]))
        return f"Predicting {row['lhs']}" + ("" if own is None else f" (R² = {bounded(own, 2)})")

    yield _table(fit, "Factor Loadings", loadings, Column("Indicator", "rhs"), lambda row: row["lhs"], explained)
    yield _table(fit, "Regression Paths", paths, Column("Predictor", "rhs"), outcome)
    yield _table(fit, "Defined Parameters", defined, Column("Parameter", lambda row: f"{row['lhs']} := {row['rhs']}"))
    yield _table(fit, "Covariances", covariances, Column("Variables", lambda row: f"{row['lhs']} with {row['rhs']}"))
    name = Column("Variable", lambda row: row["lhs"] + f", {row['rhs']}" * (row["op"] == "|"))
    yield _table(fit, "Variances and Other Parameters", others, name, lambda row: _OTHERS[row["op"]])


def group_name(result: Json, row: Json) -> str:
    groups = result["data"]["groups"]
    return f"Group {groups[row['group'] - 1]['value']}" if groups and row.get("group") else ""


def _table(
    fit: Json,
    title: str,
    rows: Sequence[Json],
    name: Column,
    heading: Callable[[Json], str] = lambda _: "",
    *more: Column,
) -> Table:
    headed = under_headings(rows, lambda row: ": ".join(filter(None, (group_name(fit, row), heading(row)))))
    fixed = "An estimate without an interval was fixed, or follows from others." * any(not row["se"] for row in rows)
    residual = "For a variable that is predicted, these are of its residual." * any(row["op"] == "~~" for row in rows)
    note = prose("Std. = completely standardized estimate.", _intervals(fit), fixed, residual)
    last = (
        Column("Std. SE", lambda row: None if "rhat" in row else row.get("std_se") or None, share(3)),
        Column("Label", lambda row: row["label"] * (row["op"] != ":=")),
    )
    return tabulate(title, headed, (name, *_columns(fit), *more, *last), legend=note)


def _columns(fit: Json) -> Iterator[Column]:
    def limits(row: Json) -> str | None:
        return interval("ci_lower", "ci_upper", lambda end: in_units(end, row["se"]))(row) if row["se"] else None

    bayes = estimator_of(fit).samples_posterior
    yield Column(
        "M" if bayes else "Estimate", lambda row: None if row["est"] is None else in_units(row["est"], row["se"])
    )
    yield Column("SD" if bayes else "SE", lambda row: row["se"] or None, in_units)
    yield Column("95% CrI" if bayes else "95% CI", limits)
    if "bootstrap" not in fit:  # a Wald test could contradict the percentile interval
        yield Column("p", "pvalue", p_value)
    yield Column("Std.", "std_all", share(3))
    yield Column("R-hat", "rhat", decimals(3))
    yield Column("ESS", lambda row: row.get("rhat") and round(min(row["ess_bulk"] or 0, row["ess_tail"] or 0)), count)


def _intervals(fit: Json) -> str:
    if estimator_of(fit).samples_posterior:
        sizes = " ESS = the smaller of the bulk and tail effective sample sizes." * ("rhat" in fit["parameters"][0])
        return f"M and SD are of the posterior; CrI = equal-tailed credible interval.{sizes}"
    if "bootstrap" in fit:
        return (
            f"SE and the percentile confidence interval (CI) are from {fit['bootstrap']['used']:,} bootstrap samples."
        )
    return "SE, the confidence interval (CI) and p are of the unstandardized estimate."

"""A comparison of models. The diagram needs the key `preferred`, with the JSON of that model's fit."""

from collections.abc import Iterator
from functools import partial

from fsel.analyses.check.text import Json
from fsel.analyses.compare.text import TESTS
from fsel.analyses.fit.bayes_document import criteria_table
from fsel.diagnostics import counted, listing
from fsel.diagnostics.phrases import label
from fsel.render import wording
from fsel.render.charts import bars, diagrams
from fsel.render.document import (
    Column,
    Document,
    Plot,
    Table,
    count,
    decimals,
    lcv_score,
    p_value,
    prose,
    share,
    tabulate,
)
from fsel.render.indices import fit_table, marked_name, model_rows
from fsel.render.sample import sample_lines

_OUTCOMES = {
    "preferred": "Preferred: {}",
    "equivalent": "Equivalent: {}",
    "too-close": "Too close to call: {}",
    "split": "The evidence is split: {}",
    "none-fits": "No model fits",
    "no-result": "No result",
}
_PLOTTED = ("aic", "bic", "dic", "waic", "looic")


def paper(result: Json) -> Document:
    models, verdict = result["models"], result["verdict"]
    preferred = result.get("preferred")
    return Document(
        f"Comparison of {counted(len(models), 'model')}",
        _OUTCOMES.get(verdict["outcome"], "{}").format(listing(verdict["models"])),
        [verdict["text"], *_constraints(result), prose(sample_lines(result["data"]))],
        [
            fit_table(models, result["n"], criteria=False),
            _criteria(result),
            *bayes_tables(result),
            _pairs(result),
        ],
        [*criteria_plots(result), *(diagrams(preferred, f"Path Diagram of {preferred['name']}") if preferred else ())],
        _methods(result),
    )


def name_of_test(pair: Json) -> str | None:
    return (TESTS | {"bootstrap": "parametric bootstrap"}).get(pair["test"], pair["test"])


def bayes_tables(result: Json) -> list[Table]:
    return [criteria_table(result["models"])] if _bayesian(result) else []


def criteria_plots(result: Json) -> Iterator[Plot]:
    panels = {}
    for key in _PLOTTED:
        values = [model["measures"].get(key) if model["converged"] else None for model in result["models"]]
        if known := [value for value in values if value is not None]:
            panels[f"Δ{label(key)}"] = [None if value is None else value - min(known) for value in values]
    names = [marked_name(model) for model in result["models"]]
    if panels:
        yield Plot("Criteria by Model", partial(bars, panels, names, 1), "Differences from the lowest: 0 is best.")
    if "lcv" in result:
        below = {"LCV, % below the best": [model["measures"]["lcv_percent_below_best"] for model in result["models"]]}
        pairwise = result["lcv"]["pairwise"]
        note = "Within two paired standard errors is competitive." if pairwise else "Within 1% is competitive."
        yield Plot("Cross-Validation by Model", partial(bars, below, names, 2, None if pairwise else 1.0), note)


def _bayesian(result: Json) -> bool:
    return "dic" in result["models"][0]["measures"]


def _constraints(result: Json) -> Iterator[str]:
    for form in result.get("structures", ()):
        yield from (f"Added to identify {form['name']}: {text}" for text in form["constraints"])


def _criteria(result: Json) -> Table:
    columns = [Column("Model", "name"), Column("Parameters", "npar", count)]
    for key in ("aic", "bic"):
        columns += [Column(label(key), key, decimals(1)), Column(f"Δ{label(key)}", f"{key}_diff", decimals(1))]
        columns.append(Column("Weight", f"{key}_weight", share(2)))
    columns += [Column("LCV", "lcv", lcv_score), Column("% below best", "lcv_percent_below_best", decimals(2))]
    rows = model_rows(result["models"])
    note = prose(
        "Δ = difference from the lowest.",
        "BIC is at the posterior means." * _bayesian(result),
        "LCV = likelihood cross-validation; higher is better." * ("lcv" in result),
    )
    known = any(row.get(key) is not None for row in rows for key in ("aic", "lcv"))
    return tabulate("Information Criteria", rows * known, columns, note)


def _pairs(result: Json) -> Table:
    columns = (
        Column("Restricted", "restricted"),
        Column("General", "general"),
        Column("Relation", "relation"),
        Column("Δχ²", "chisq_diff", decimals(2)),
        Column("Δdf", lambda pair: None if pair["chisq_diff"] is None else pair["df_diff"], count),
        Column("p", "pvalue", p_value),
        Column("Test", name_of_test),
        Column("Log BF", "log_bayes_factor", decimals(2)),
        Column("Favours", "favours"),
    )
    note = prose(
        "The restricted model has more degrees of freedom. The χ² table holds only for nested pairs, not for those",
        "nested on a boundary.",
        "Log BF = log Bayes factor, general over restricted." * _bayesian(result),
    )
    return tabulate("Pairs of Models", result["pairs"], columns, note)


def _methods(result: Json) -> str:
    names, pairs = [model["name"] for model in result["models"]], result["pairs"]
    tests = "; ".join(dict.fromkeys(filter(None, map(name_of_test, pairs))))
    samples = max((pair["bootstrap"]["samples"] for pair in pairs if pair.get("bootstrap")), default=0)
    return prose(
        f"We compared {counted(len(names), 'model')} ({listing(names, 20)}), estimated on the same cases by",
        f"{wording.estimator(result)} in {wording.software()}.",
        wording.sample(result["data"]),
        "Whether two models are nested or equivalent was decided from their implied moments (Bentler & Satorra, 2010).",
        f"Pairs were tested at α = {result['alpha']:g} by these tests: {tests}." * bool(tests),
        f"Bootstrap tests used up to {samples:,} samples." * bool(samples),
        f"The criteria were {listing((label(key) for key, best in result['best'].items() if best), 20)}.",
        "The Bayesian criteria use the likelihood with the factors integrated out." * _bayesian(result),
        wording.cross_validation(result["lcv"], result["data"]) if "lcv" in result else "",
        result["verdict"]["text"],
    )

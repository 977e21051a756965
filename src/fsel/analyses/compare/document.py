"""A comparison of models."""

from collections.abc import Callable, Iterator
from functools import partial

from fsel.comparison.criteria import HIGHER_IS_BETTER
from fsel.diagnostics import counted, listing
from fsel.diagnostics.phrases import label
from fsel.render import wording
from fsel.render.charts import bars, diagrams
from fsel.render.document import (
    Cell,
    Column,
    Document,
    Json,
    Passage,
    Plot,
    Table,
    count,
    decimals,
    grouped,
    lcv_score,
    p_value,
    percent,
    prose,
    share,
    tabulate,
)
from fsel.render.indices import fit_table, marked_name
from fsel.render.numerals import bounded
from fsel.render.posterior import criteria_table
from fsel.render.relations import findings_of, name_of_test, relation_in_words
from fsel.render.sample import group_suffix, sample_lines, seed_line
from fsel.render.wording import estimator_of

_OUTCOMES = {
    "preferred": "Preferred: {}",
    "equivalent": "Equivalent: {}",
    "too-close": "Too close to call: {}",
    "split": "The evidence is split: {}",
    "none-fits": "No model fits",
    "no-result": "No result",
}
_ALL_PAIRS = 6
_PLOTTED = ("aic", "bic", "dic", "waic", "looic")


def comparison_document(result: Json, preferred: Json | None) -> Document:
    """`preferred` is the JSON of that model's fit, for its diagram."""
    models, verdict = result["models"], result["verdict"]
    return Document(
        f"Comparison of {counted(len(models), 'model')}",
        opening(result),
        "Verdict. " + _OUTCOMES.get(verdict["outcome"], "{}").format(listing(verdict["models"])),
        [verdict["text"], *_constraints(result)],
        [
            fit_table(estimator_of(result), models, result["n"], criteria=False),
            _criteria(result),
            *bayes_tables(result),
            _lcv(result),
            _choices(result),
            _pairs(result)._replace(shown=0),
            _deciding_pairs(result),
            *(table for model in models for table in _schmid_leiman(model, result["data"])),
            *_power(result.get("power")),
        ],
        [*criteria_plots(result), *(diagrams(preferred, f"Path Diagram of {preferred['name']}") if preferred else ())],
        _methods(result),
    )


def opening(result: Json) -> list[str]:
    return [
        wording.estimator_line(result, ", and Bayes" * _bayesian(result)),
        sample_lines(result["data"]),
        seed_line(result),
    ]


def _deciding_pairs(result: Json) -> Passage:
    """Among many, only those of the model that the verdict names first."""
    pairs, leader = result["pairs"], (result["verdict"]["models"] or result["best"][result["ranked_by"]] or [""])[0]
    shown = [pair for pair in pairs if len(pairs) <= _ALL_PAIRS or leader in (pair["restricted"], pair["general"])]
    rest = f"The other {len(pairs) - len(shown):,} pairs are in --json and --table." * (len(shown) < len(pairs))
    return Passage(
        "Pairs", [*(prose(relation_in_words(pair), *findings_of(pair)) for pair in shown), rest], listed=True
    )


def bayes_tables(result: Json) -> Iterator[Table]:
    if not _bayesian(result):
        return
    yield criteria_table(result["models"])
    keys = {"Log BF": "", "MC error": "_se", "Wider": "_wider", "Narrower": "_narrower"}
    columns = (
        Column("Models", lambda pair: f"{pair['general']} over {pair['restricted']}"),
        *(Column(header, f"log_bayes_factor{end}", decimals(2)) for header, end in keys.items()),
        Column("ΔLOOIC", "looic_diff", decimals(2)),
        Column("SE", "looic_diff_se", decimals(2)),
    )
    yield tabulate(
        "Bayes Factors",
        result["pairs"],
        columns,
        "Wider and narrower: log BF with the SDs of the loadings' priors times and over 4.",
    )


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


def _model_rows(result: Json) -> list[Json]:
    return [{**model["measures"], "name": marked_name(model)} for model in result["models"]]


def _criteria(result: Json) -> Table:
    columns = [
        Column("Model", "name"),
        Column("Parameters", "npar", count),
        Column("χ² − df ln n", "bic_chisq", decimals(2)),
    ]
    for key in ("aic", "bic", "abic"):
        columns += [
            Column(label(key), key, decimals(1)),
            Column(f"Δ{label(key)}", f"{key}_diff", decimals(1)),
            Column("Weight", f"{key}_weight", share(2)),
        ]
    rows = _model_rows(result)
    note = "Δ = difference from the lowest." if "bic" in rows[0] else "This is BIC from the test statistic."
    return tabulate(
        "Information Criteria",
        rows * ("bic" in rows[0] or "bic_chisq" in rows[0]),
        columns,
        note + " BIC is at the posterior means." * _bayesian(result),
    )


def _lcv(result: Json) -> Table:
    design = result.get("lcv", {})
    kind, reach, digits = ("Pairwise Likelihood", "two SEs", 3) if design.get("pairwise") else ("Likelihood", "1%", 2)
    columns = (
        Column("Model", "name"),
        Column("LCV", "lcv", lcv_score),
        Column("SE", "lcv_se", decimals(5)),
        Column("% below best", "lcv_percent_below_best", decimals(digits)),
        Column("SE", "lcv_percent_se", decimals(digits)),
    )
    note = (
        f"In {design.get('folds')} folds; higher is better. The simplest within {reach} of the best: "
        f"{listing(design.get('simplest', ())) or 'none'}."
    )
    return tabulate(f"{kind} Cross-Validation", _model_rows(result) * bool(design), columns, note)


def _choices(result: Json) -> Table:
    names = {model["name"]: marked_name(model) for model in result["models"]}
    limits = {
        key: f"{label(key)} {'≥' if key in HIGHER_IS_BETTER else '≤'} {bounded(value)}"
        for key, value in result["cutoffs"].items()
    }

    def rows(chosen: Json, name: Callable[[str], str]) -> Iterator[list[Cell]]:
        return ([name(key), ", ".join(names[model] for model in models) or "none"] for key, models in chosen.items())

    body: list[list[Cell]] = [
        ["Best-fitting"],
        *rows(result["best"], label),
        ["Simplest that passes the cut-off"],
        *rows(result["threshold"], limits.__getitem__),
    ]
    return Table("Choice by Each Criterion", ["Criterion", "Choice"], body)


def _schmid_leiman(model: Json, data: Json) -> Iterator[Table]:
    solution = model.get("schmid_leiman", {"loadings": ()})
    for group, loadings in grouped(solution["loadings"], lambda row: row["group"]).items():
        rows = [
            [
                row["item"],
                *("n/a" if v is None else share(3)(v) if v else "" for v in (*row["values"], row["uniqueness"])),
            ]
            for row in loadings
        ]
        yield Table(
            f"Schmid-Leiman Solution of {model['name']}{group_suffix(data, group)}",
            ["Item", *solution["factors"], "Unique"],
            rows,
        )


def _power(found: Json | None) -> Iterator[Table | Passage]:
    if not found:
        return
    for truth, picks in grouped(found["picks"], lambda row: row["true_model"]).items():
        rows = [
            {"name": name, **{pick["criterion"]: pick["rates"][name] for pick in picks}} for name in picks[0]["rates"]
        ]
        columns = (
            Column("Model", "name"),
            *(Column(label(pick["criterion"]), pick["criterion"], percent) for pick in picks),
        )
        usable = f"{picks[0]['usable']:,} of {found['replications']:,} samples had every model converge."
        tests = (
            f"The test at {found['alpha']:g} rejects {test['restricted']} in {test['power'] or 0:.0%} of samples; "
            + (f"n = {test['n_needed']:,} gives 80%." if test["n_needed"] else "no n would give 80%.")
            for test in found["tests"]
            if test["general"] == truth
        )
        yield tabulate(
            f"Percent Picked by Each Criterion, Were {truth} True",
            rows,
            columns,
            prose(usable * (picks[0]["usable"] < found["replications"]), *tests),
        )
    skipped = f"{listing(found['skipped'])} failed or is inadmissible, and so cannot serve as a population." * bool(
        found["skipped"]
    )
    yield Passage(
        "",
        [
            f"Power is from {found['replications']:,} {found['samples']}, for each model's "
            f"estimates (seed {found['seed']}).",
            skipped,
        ],
    )


def _pairs(result: Json) -> Table:
    columns = (
        Column("Restricted", "restricted"),
        Column("General", "general"),
        Column("Relation", "relation"),
        Column("Δχ²", "chisq_diff", decimals(2)),
        Column("Δdf", lambda pair: None if pair["chisq_diff"] is None else pair["df_diff"], count),
        Column("p", "pvalue", p_value),
        Column("Size", "size", share(3)),
        Column("Test", name_of_test),
        Column("Log BF", "log_bayes_factor", decimals(2)),
        Column("Favours", "favours"),
    )
    note = prose(
        "The restricted model has more degrees of freedom. The χ² table holds only for nested pairs, not for those",
        "nested on a boundary. Size = the RMSEA of the difference.",
        "Log BF = log Bayes factor, general over restricted." * _bayesian(result),
    )
    return tabulate("Pairs of Models", result["pairs"], columns, note)


def _methods(result: Json) -> str:
    names, pairs = [model["name"] for model in result["models"]], result["pairs"]
    tests = "; ".join(dict.fromkeys(filter(None, map(name_of_test, pairs))))
    samples = max((pair["bootstrap"]["samples"] for pair in pairs if pair.get("bootstrap")), default=0)
    return prose(
        f"We compared {counted(len(names), 'model')} ({listing(names, 20)}), estimated on the same cases by",
        f"{estimator_of(result).description} in {wording.software()}.",
        wording.sample(result["data"]),
        "Whether two models are nested or equivalent was decided from their implied moments (Bentler & Satorra, 2010).",
        f"Pairs were tested at α = {result['alpha']:g} by these tests: {tests}." * bool(tests),
        f"Bootstrap tests used up to {samples:,} samples." * bool(samples),
        f"The criteria were {listing((label(key) for key, best in result['best'].items() if best), 20)}.",
        "The Bayesian criteria use the likelihood with the factors integrated out." * _bayesian(result),
        wording.cross_validation(result["lcv"], result["data"]) if "lcv" in result else "",
        result["verdict"]["text"],
    )

"""The report of `fsel refine`, and its scoring key as a file."""

from fsel.analyses.check.text import Json
from fsel.compiler.table import formula_text
from fsel.diagnostics import counted, listing
from fsel.render.sample import sample_lines
from fsel.render.text import number, page, paragraph, probability, section, table

_SHOWN_OUTLIERS = 8
_HEAVY_TAILS = 1.0
_BENCHMARKS = {"as written": "the model as written", "efa": "EFA, all loadings free", "none": "independent items"}


def refine_report(result: Json) -> str:
    opening = _heading(result), _variants(result)
    if not result["converged"]:
        return page(*opening, section("NOT CONVERGED", paragraph("There is no final model: see the warnings.")))
    parts = _path, _items, _additions, _fit, _key, _model, _residuals
    return page(*opening, *(part(result) for part in parts))


def _heading(result: Json) -> str:
    folds = f"{result['folds']:,} folds" + (
        f" from the column {result['fold_column']}" if result["fold_column"] else ""
    )
    seed = "" if result["seed"] is None else f", seed {result['seed']}"
    density = f", scored by a multivariate t on {result['t_df']:g} df" if result["t_df"] else ""
    holdout, items, scales = result["holdout"], len(result["items"]), _given_scales(result)
    return section(
        f"Refinement of {result['name']}: {counted(items, 'item')}, {counted(scales, 'scale')}",
        sample_lines(result["data"]),
        paragraph(f"Kept back from the search: {holdout['data']['rows_used']:,} more rows.") if holdout else "",
        paragraph(f"LCV: {folds}{seed}{density}. Higher is better; within 1% of the best is competitive."),
    )


def _given_scales(result: Json) -> int:
    return len({scale for item in result["items"] for scale in item["given"]})


def _variants(result: Json) -> str:
    single = _given_scales(result) == 1
    rows = [
        [
            variant_name(v, single),
            str(v["npar"]),
            number(v["lcv"], 5),
            number(v["percent_below_best"], 2),
            "failed" if v["failed_folds"] else "" if v["admissible"] else "improper",
        ]
        for v in sorted(
            result["variants"], key=lambda v: ("as written", "estimated", "unit", "efa", "none").index(v["loadings"])
        )
    ]
    simplest = [variant_name(v, single) for v in result["variants"] if v["simplest_competitive"]]
    return section(
        "Variants of the given allocation",
        table(["loadings, scales", "parameters", "LCV", "% below", ""], rows),
        paragraph(f"The simplest within 1% of the best: {simplest[0]}.") if simplest else "",
    )


def variant_name(variant: Json, single: bool) -> str:
    if variant["loadings"] in _BENCHMARKS:
        return _BENCHMARKS[variant["loadings"]]
    scales = "r({}, {}) = 0".format(*variant["zero"]) if variant["zero"] else variant["scales"]
    return f"{variant['loadings']} loadings" if single else f"{variant['loadings']}, {scales}"


def _path(result: Json) -> str:
    holdout = result["holdout"]
    rows = [
        [
            step_name(step),
            number(step["lcv"], 5),
            _gain(step, "gain"),
            *([_gain(step, "holdout_gain")] if holdout else []),
        ]
        for step in result["path"]
    ]
    return section(
        "Path taken",
        table(["step", "LCV", "gain % (SE)", *(["on holdout"] if holdout else [])], rows),
        paragraph(optimism(result)),
    )


def step_name(step: Json) -> str:
    names = {
        "start": "the given model",
        "free": "estimate the fixed loadings",
        "drop": "drop {from}: its items share nothing",
        "move": "move {item} from {from} to {to}",
        "remove": "remove {item} from {from}",
        "add": "add {parameter}",
    }
    return names[step["action"]].format_map(step)


def _gain(row: Json, name: str) -> str:
    return "" if row[name] is None else f"{row[name]:+.3f} ({number(row[f'{name}_se'])})"


def optimism(result: Json) -> str:
    holdout = result["holdout"]
    if not result["exploratory"]:
        return "No move, removal or addition was called for."
    caution = "The result is exploratory. These scores guided the search, so they are optimistic."
    if not holdout:
        return f"{caution} --holdout 0.5 keeps rows back for a fair test."
    gain, se = holdout["gain"], holdout["gain_se"]
    if gain is None:
        return caution
    verdict = "holds up" if gain > 2 * se else "does worse" if gain < -2 * se else "is not clearly better"
    return f"{caution} On the rows kept back the final model {verdict}: {gain:+.3f}% (SE {number(se)})."


def _items(result: Json) -> str:
    rows = [
        [
            item["item"],
            ", ".join(item["final"]) or "(none)",
            number(item["worth"]),
            item["best_move"] or "",
            number(item["best_move_gain"]),
        ]
        for item in result["items"]
    ]
    columns = 5 if any(row[3] for row in rows) else 3
    note = (
        "Worth is the share of the score lost when an item's loadings are zero, after realignment. Items are removed"
        f" only while the joint loss stays within the tolerance, {result['tolerance']:g}% (--tolerance)."
    )
    header = ["item", "scale", "worth %", "best other scale", "gain there %"]
    return section("Items", table(header[:columns], (row[:columns] for row in rows), left=2), paragraph(note))


def _additions(result: Json) -> str:
    nominees = result["additions"]
    if not nominees:
        return ""
    last = nominees[-1]["round"]
    rows = [
        [
            formula_text(n["lhs"], n["op"], n["rhs"]),
            n["verdict"],
            number(n["mi_suggesting"], 1),
            number(n["mi_confirming"], 1),
            probability(n["pvalue"]),
        ]
        for n in nominees
        if n["verdict"] == "added" or n["round"] == last
    ]
    note = "One half of the rows suggests a parameter by its modification index, and the other half must confirm it."
    if sum(n["verdict"] == "added" for n in nominees) == result["max_additions"]:
        note += f" The search stopped at --max-additions {result['max_additions']}."
        note += " If the fit is still poor, other scales may suit these items: try fsel explore."
    return section(
        "Residual covariances and cross-loadings (exploratory)",
        table(["parameter", "verdict", "suggesting", "confirming", "p"], rows, left=2),
        paragraph(note),
    )


def _fit(result: Json) -> str:
    sets = [("", result["measures"]), (", holdout", result["holdout"] and result["holdout"]["measures"])]
    shown = ("given", "final") if len(result["path"]) > 1 else ("given",)
    rows = [
        [
            name + where,
            number(m["chisq"], 1),
            str(m["df"]),
            *(number(m[k]) for k in ("cfi", "rmsea", "srmr")),
            number(m["bic"], 1),
        ]
        for where, pair in sets
        if pair
        for name, m in pair.items()
        if name in shown
    ]
    short = result["holdout"] and not result["holdout"]["measures"]
    return section(
        "Fit",
        table(["model", "χ²", "df", "CFI", "RMSEA", "SRMR", "BIC"], rows),
        paragraph("The rows kept back are too few to fit the models anew.") if short else "",
    )


def _key(result: Json) -> str:
    lines = [
        paragraph(
            f"{scale['name']} (alpha {number(scale['alpha'], 2)}): "
            + ", ".join(item + " (R)" * (item in scale["reversed"]) for item in scale["items"]),
            "    ",
            "  ",
        )
        for scale in result["scales"]
    ]
    note = f"On no scale: {listing(result['unplaced'], 99)}. " if result["unplaced"] else ""
    if result["summated_lcv"] is not None:
        below = 100 * (1 - result["summated_lcv"] / result["lcv"])
        note += (
            f"Summing these items with unit weights scores {number(result['summated_lcv'], 5)},"
            f" {abs(below):.2f}% {'below' if below > 0 else 'above'} the final model."
        )
    return section("Scoring key, (R) for reversed", *lines, paragraph(note) if note else "")


def _model(result: Json) -> str:
    lines = (line for line in result["selected"].split("\n") if line and not line.startswith("#"))
    return section("Final model (--out FILE writes it)", *(paragraph(line, "    ", "  ") for line in lines))


def _residuals(result: Json) -> str:
    r = result["residuals"]
    summary = (
        f"{r['responses']:,} standardized residuals: skewness {number(r['skewness'], 2)}, excess kurtosis"
        f" {number(r['excess_kurtosis'], 2)}. {r['beyond']:,} beyond ±{r['limit']:g}, where normal data would"
        f" have {r['expected_beyond']:,.1f}."
    )
    if r["excess_kurtosis"] > _HEAVY_TAILS and not result["t_df"]:
        summary += " The tails are heavy: see whether --t-df 5 takes the same path."
    rows = [
        [o["place"], o["item"], f"{o['response']:g}", number(o["item_mean"], 2), number(o["residual"], 2)]
        for o in r["outliers"][:_SHOWN_OUTLIERS]
    ]
    header = ["most extreme", "item", "response", "item mean", "residual"]
    return section(
        "Item residuals (--plot FILE draws them)", paragraph(summary), table(header, rows, left=2) if rows else ""
    )

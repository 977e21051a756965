"""The report of `fsel invariance`."""

from collections.abc import Iterator

from fsel.analyses.check.text import Json
from fsel.analyses.compare.text import TESTS, bayes_sections, fit_section, heading
from fsel.diagnostics import listing
from fsel.render.text import bounded, estimate, number, p_equals, page, paragraph, probability, section, table

_SHOWN = 6
_CHANGES = ["Δχ²", "Δdf", "p", "ΔCFI", "ΔRMSEA", "ΔSRMR", "holds"]


def invariance_report(result: Json) -> str:
    return page(
        heading("Measurement invariance", result),
        section("Verdict", paragraph(result["verdict"]["text"]), *map(paragraph, result["notes"])),
        fit_section(result["models"]),
        _steps(result),
        _by_group(result),
        bayes_sections(result),
        *_score_tests(result),
        _partial(result),
        _means(result),
        _higher_order(result),
        _effects(result),
    )


def _changes(step: Json) -> list[str]:
    indices = (bounded(step[f"{key}_diff"]) for key in ("cfi", "rmsea", "srmr"))
    holds = {True: "yes", False: "no", None: ""}[step["holds"]]
    return [number(step["chisq_diff"], 2), str(step["df_diff"]), probability(step["pvalue"]), *indices, holds]


def _steps(result: Json) -> str:
    rule = f"p is at least {result['alpha']:g}" if result["rule"] == "test" else "CFI falls by no more than 0.01"
    tests = listing(dict.fromkeys(TESTS[step["test"]] for step in result["steps"] if step["test"]))
    return section(
        "Each step against the one before",
        table(["", *_CHANGES], ([step["name"], *_changes(step)] for step in result["steps"])),
        paragraph(f"A step holds if {rule}." + f" Δχ²: {tests}." * bool(tests)),
        *(paragraph(f"{step['name']}: {step['note']}") for step in result["steps"] if step["note"]),
    )


def _by_group(result: Json) -> str:
    models = [model for model in result["models"] if model["by_group"]]

    def cell(own: Json) -> str:
        return f"{number(own.get('chisq_scaled', own.get('chisq')), 1)} ({bounded(own['srmr'])})".strip()

    groups = enumerate(result["data"]["groups"])
    rows = [[str(group["value"]), *(cell(model["by_group"][place]) for model in models)] for place, group in groups]
    return section("Fit by group: its part of χ² (and its SRMR)", table(["", *(m["name"] for m in models)], rows))


def _score_tests(result: Json) -> Iterator[str]:
    for step in (step for step in result["steps"] if step["holds"] is False and step["score_tests"]):
        tests = step["score_tests"]
        shown = max(_SHOWN, sum(test["pvalue_adjusted"] < result["alpha"] for test in tests))
        rows = [
            [
                t["parameter"],
                number(t["chisq"], 2),
                str(t["df"]),
                *map(probability, (t["pvalue"], t["pvalue_adjusted"])),
            ]
            for t in tests[:shown]
        ]
        title = f"What breaks the {step['name']} step: score tests" + f", {shown} of {len(tests)}" * (
            shown < len(tests)
        )
        yield section(title, table(["", "χ²", "df", "p", "Bonferroni"], rows))


def _partial(result: Json) -> str:
    rows = []
    for step in result["partial"]:
        rows += [[f"{step['name']}, free {own['parameter']}", *_changes(own["then"])] for own in step["releases"]]
        rows += [[step["name"], *_changes(step)]] * (not step["releases"])
    if not rows:
        return ""
    freed = result["partial"][-1]["freed"]
    note = "Each row keeps free what is above it, and is tested against the step before."
    note += f" Free in the end: {listing(freed, len(freed))}."
    return section("Partial invariance, step by step", table(["", *_CHANGES], rows), paragraph(note))


def _value(result: Json, group: int) -> str:
    return str(result["data"]["groups"][group - 1]["value"])


def _mean_table(result: Json, means: list[Json]) -> str:
    rows = [
        [
            f"{row['factor']}{' (adjusted)' * row['adjusted']}, {_value(result, row['group'])}",
            *(estimate(row[key], row["se"]) for key in ("est", "se", "ci_lower", "ci_upper")),
            probability(row["pvalue"]),
            number(row["d"], 2),
        ]
        for row in means
    ]
    return table(["", "estimate", "SE", "95% from", "to", "p", "d"], rows)


def _means(result: Json) -> str:
    means, model = result["latent_means"], result["means_model"]
    if not means:
        return ""
    note = f"From the {model['name']} model; d is in pooled factor SDs."
    note += " Adjusted differences are at equal values of the predictors (covariates at their means)." * any(
        row["adjusted"] for row in means
    )
    note += "" if model["holds"] else " Invariance does not reach that far, so these differences may be biased."
    return section(f"Factor means, less those of {_value(result, 1)}", _mean_table(result, means), paragraph(note))


def _higher_order(result: Json) -> str:
    if not (own := result["higher_order"]):
        return ""
    note = "These assume that the lower factors' intercepts are equal too"
    if own["pvalue"] is not None:
        finding = "which is rejected" if own["pvalue"] < result["alpha"] else "which is not rejected"
        note += f", {finding}: Δχ² = {number(own['chisq_diff'], 2)} on {own['df_diff']} df, {p_equals(own['pvalue'])}"
    return section("Higher-order means", _mean_table(result, own["latent_means"]), paragraph(f"{note}."))


def _effects(result: Json) -> str:
    largest: dict[str, Json] = {}
    for row in result["effect_sizes"]:
        largest[row["item"]] = max(largest.get(row["item"], row), row, key=lambda own: own["dmacs"] or 0)
    if not largest:
        return ""
    rows = [
        [y + " *" * r["freed"], _value(result, r["group"]), number(r["dmacs"], 2), number(r["signed"], 2)]
        for y, r in largest.items()
    ]
    note = (
        f"dMACS is the gap from {_value(result, 1)} in an item's expected score at equal factor scores, in item SDs. "
        "Signed is its mean: positive if the group scores higher. Each item is set free in turn, so with few items "
        "left to link the groups its gap mirrors theirs."
    )
    note += " * Free in the model of the means." * any(row["freed"] for row in largest.values())
    note += " Each item's largest is shown." * (len(result["data"]["groups"]) > 2)
    return section("Item effect sizes", table(["", "group", "dMACS", "signed"], rows, left=2), paragraph(note))

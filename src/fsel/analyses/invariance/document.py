"""The steps of measurement invariance."""

from collections.abc import Iterator, Sequence
from functools import partial

from fsel.analyses.compare.document import bayes_tables, criteria_plots, opening
from fsel.analyses.invariance.sequence import TOLERABLE
from fsel.diagnostics import listing
from fsel.render import wording
from fsel.render.charts import bars
from fsel.render.document import (
    Column,
    Document,
    Json,
    Plot,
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
from fsel.render.estimates import group_name
from fsel.render.indices import fit_table, marked_name
from fsel.render.numerals import bounded, number, p_equals
from fsel.render.relations import name_of_test
from fsel.render.wording import estimator_of

_TESTS_SHOWN, _BARS = 10, 40
_STEPS = (
    Column("Model", "name"),
    Column("Against", "against"),
    Column("Δχ²", "chisq_diff", decimals(2)),
    Column("Δdf", "df_diff", count),
    Column("p", "pvalue", p_value),
    *(Column(f"Δ{index.upper()}", f"{index}_diff", share(3)) for index in ("cfi", "rmsea", "srmr")),
    Column("Holds", "holds"),
    Column("Size", "size", share(3)),
    Column("At most", "size_upper", share(3)),
    Column("Shown", "shown"),
)
_SCORE_TESTS = (
    Column("Parameter", "parameter"),
    Column("χ²", "chisq", decimals(2)),
    Column("df", "df", count),
    Column("p", "pvalue", p_value),
    Column("Bonferroni p", "pvalue_adjusted", p_value),
)
_MEANS = (
    Column("Factor", lambda row: row["factor"] + " (adjusted)" * row["adjusted"]),
    Column("Difference", "est", in_units),
    Column("SE", "se", in_units),
    Column("95% CI", interval("ci_lower", "ci_upper", in_units)),
    Column("p", "pvalue", p_value),
    Column("d", "d", decimals(2)),
    Column("If all equal", "full", in_units),
    Column("d", "full_d", decimals(2)),
)


def invariance_document(result: Json) -> Document:
    names = {step["name"]: f"partial {step['name']}" for step in result["partial"]}
    freed = [
        {**step, "name": names[step["name"]], "against": names.get(step["against"], step["against"])}
        for step in result["partial"]
    ]
    level = "No result" if result["verdict"]["outcome"] == "no-result" else f"Level reached: {result['level']}"
    unshown = any(step["holds"] and not step["shown"] for step in result["partial"] or result["steps"])
    level += f"; with parameters freed, partial {result['partial_level']}" * bool(result["partial_level"])
    return Document(
        "Measurement invariance",
        opening(result),
        f"Verdict. {level}{' (not rejected, but not shown)' * unshown}",
        [result["verdict"]["text"], *result["notes"]],
        [
            fit_table(estimator_of(result), [*result["models"], *freed], result["n"], criteria=False),
            _steps(result, freed),
            _by_group(result),
            *bayes_tables(result),
            _score_tests(result),
            _releases(result),
            *_means(result),
            _effects(result),
        ],
        list(_plots(result)),
        prose(
            f"Measurement invariance was tested in {wording.software()}, by fitting the",
            f"{listing(model['name'] for model in result['models'])} models by {estimator_of(result).description}.",
            wording.sample(result["data"]),
            _rule(result),
            *result["notes"],
            result["verdict"]["text"],
        ),
    )


def _rule(result: Json) -> str:
    rule = (
        f"p was at least {result['step_alpha']:.3g} ({result['alpha']:g} over all steps)"
        if result["rule"] == "test"
        else "CFI fell by no more than .01"
    )
    tests = listing(dict.fromkeys(name_of_test(step) for step in result["steps"] if step["test"]))
    return (
        f"Each step was compared with the one before{f' ({tests})' * bool(tests)}, and held if {rule}. It "
        f"was shown to hold if its size, the RMSEA of the difference, was below {TOLERABLE:.2f} with 95% confidence."
    )


def _steps(result: Json, freed: Sequence[Json]) -> Table:
    exempt = f"Free throughout: {listing(result['exempt'], 30)}." * bool(result["exempt"])
    released = (f"Free in the {step['name']} model: {listing(step['freed'], 30)}." for step in freed)
    rows = [*result["steps"], *({**step, "name": marked_name(step)} for step in freed)]
    return tabulate(
        "Tests of Invariance",
        rows,
        _STEPS,
        prose(_rule(result), exempt, *released, *(f"{step['name']}: {step['note']}" for step in rows if step["note"])),
    )


def _releases(result: Json) -> Table:
    rows = [
        {**each["then"], "name": f"{step['name']}, free {each['parameter']}"}
        for step in result["partial"]
        for each in step["releases"]
    ]
    note = "Each row keeps free what is above it, and is tested against the step before."
    return tabulate("Partial Invariance, Step by Step", rows, (_STEPS[0], *_STEPS[2:]), note)


def _by_group(result: Json) -> Table:
    def cell(part: Json) -> str:
        return f"{number(part.get('chisq_scaled', part.get('chisq')), 1)} ({bounded(part['srmr'])})".strip()

    models = [model for model in result["models"] if model["by_group"]]
    rows = [
        [str(group["value"]), *(cell(model["by_group"][place]) for model in models)]
        for place, group in enumerate(result["data"]["groups"])
    ]
    return Table(
        "Fit by Group",
        ["Group", *(model["name"] for model in models)],
        rows * bool(models),
        "Each group's part of χ², and its SRMR.",
    )


def _score_tests(result: Json) -> Table:
    rows: list[Json | str] = []
    for step in (step for step in result["steps"] if step["holds"] is False and step["score_tests"]):
        tests = step["score_tests"]
        shown = max(_TESTS_SHOWN, sum(test["pvalue_adjusted"] < result["alpha"] for test in tests))
        rows += [f"The {step['name']} step", *tests[:shown]]
    return tabulate("Largest Score Tests of the Steps That Failed", rows, _SCORE_TESTS)


def _means(result: Json) -> Iterator[Table]:
    model, higher = result["means_model"], result["higher_order"] or {"latent_means": []}
    note = prose(
        f"Each group less {result['data']['groups'][0]['value']}; d is in pooled factor SDs.",
        "Adjusted differences are at equal values of the predictors (covariates at their means)."
        * any(row["adjusted"] for row in result["latent_means"]),
        "" if model["holds"] else "Invariance does not reach that far, so these differences may be biased.",
    )
    assumed = "These assume that the lower factors' intercepts are equal too"
    if higher.get("pvalue") is not None:
        assumed += f", which is {'' if higher['pvalue'] < result['alpha'] else 'not '}rejected: "
        assumed += f"Δχ² = {number(higher['chisq_diff'], 2)} on {higher['df_diff']} df, {p_equals(higher['pvalue'])}"
    full = {
        (row["factor"], row["group"]): {"full": row["est"], "full_d": row["d"]}
        for row in result["latent_means_full"] or ()
    }
    both = [row | full.get((row["factor"], row["group"]), {}) for row in result["latent_means"]]
    for title, means, basis in (
        (
            "Differences in Factor Means",
            both,
            f"From the {model['name']} model." + " The last two columns are from the scalar one." * bool(full),
        ),
        ("Differences in Higher-Order Means", higher["latent_means"], f"{assumed}."),
    ):
        yield tabulate(title, under_headings(means, partial(group_name, result)), _MEANS, prose(basis, note))


def _effects(result: Json) -> Table:
    columns = (
        Column("Item", "item"),
        Column("dMACS", "dmacs", decimals(2)),
        Column("Signed", "signed", decimals(2)),
        Column("Freed", lambda row: row["freed"] or None),
    )
    note = (
        f"dMACS = the gap from {result['data']['groups'][0]['value']} in an item's expected score at equal factor "
        "scores, in item SDs. Signed is positive if the group scores higher. Each item is set free "
        "in turn, so with few items left to link the groups its gap mirrors theirs."
    )
    return tabulate(
        "Item Effect Sizes", under_headings(result["effect_sizes"], partial(group_name, result)), columns, note
    )


def _plots(result: Json) -> Iterator[Plot]:
    yield from criteria_plots(result)
    largest: dict[str, float] = {}
    for row in result["effect_sizes"]:
        largest[row["item"]] = max(largest.get(row["item"], 0), row["dmacs"] or 0)
    if items := sorted(largest, key=lambda item: -largest[item])[:_BARS]:
        draw = partial(bars, {"dMACS": [largest[item] for item in items]}, items, 2)
        yield Plot("Item Effect Sizes", draw, "Each item's largest gap from the first group, in item SDs.")

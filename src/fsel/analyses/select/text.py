"""The report of `fsel select`: the candidates, the most probable models, the selected model, and its hold-out test."""

from fsel.analyses.check.text import Json, parameter_name
from fsel.analyses.fit.bayes_text import bayes_sample_lines, priors_section
from fsel.analyses.fit.text import parameter_sections
from fsel.diagnostics import counted, listing
from fsel.render.text import estimate, number, page, paragraph, printable, probability, section, table

_ALL_SHOWN, _NOTABLE, _MODELS_SHOWN, _SPREAD_THIN = 24, 0.25, 6, 0.05
_CRITERIA = {"bic": "BIC", "dic": "DIC", "waic": "WAIC", "looic": "LOOIC", "log_marginal": "log marginal likelihood"}
_ML_MEASURES = {"chisq": "χ²", "df": "df", "cfi": "CFI", "rmsea": "RMSEA", "srmr": "SRMR"}


def select_report(result: Json) -> str:
    title = f"{result['name']}: spike-and-slab search among {counted(len(result['candidates']), 'loading')}"
    return page(
        section(title, bayes_sample_lines(result["data"]), _run(result), _anchors(result)),
        _candidates(result),
        _models(result),
        _bayes_factors(result),
        section(
            "Selected: the median-probability model",
            *(f"  {printable(line)}" for line in result["selected"].splitlines()),
        ),
        _holdout(result["holdout"]),
        priors_section(result["priors"]),
        "Estimates averaged over the models",
        *_averaged(result),
    )


def _run(result: Json) -> str:
    run = result["sampler"]
    return paragraph(
        f"Gibbs sampling: {counted(run['chains'], 'chain')} of {run['draws']:,} sweeps after {run['warmup']:,} of "
        f"warm-up, seed {result['seed']}. Largest Monte Carlo error {number(run['error_max'])}"
        + ("." if result["converged"] else ": the chains DID NOT MIX.")
    )


def _anchors(result: Json) -> str:
    names = [f"{row['item']} for {row['factor']}" for row in result["anchors"]]
    text = f"Anchors, which fix the rotation by having no cross-loading: {listing(names, len(names))}."
    return paragraph(text) if names else ""


def _candidates(result: Json) -> str:
    ranked = sorted(result["candidates"], key=lambda row: -row["inclusion"])
    shown = [row for row in ranked if len(ranked) <= _ALL_SHOWN or row["inclusion"] >= _NOTABLE]
    rows = [
        [
            parameter_name(row),
            *(number(row[name]) for name in ("inclusion", "inclusion_se")),
            *(estimate(row[name], row["se"]) for name in ("est", "se", "est_if_included")),
            number(row["std_all"]),
        ]
        for row in shown
    ]
    rest = len(ranked) - len(shown)
    note = paragraph(f"{rest:,} with a probability under {_NOTABLE} are not shown; --json lists all.") if rest else ""
    header = ("", "inclusion", "error", "mean", "sd", "mean if in", "std")
    return section("Candidates", table(header, rows) if rows else "", note)


def _models(result: Json) -> str:
    models = result["models"][:_MODELS_SHOWN]
    if models[0]["probability"] < _SPREAD_THIN:
        text = f"No single model has a probability of {_SPREAD_THIN}, so read the inclusion probabilities instead."
        return section("Most probable models", paragraph(text))
    lines = [
        paragraph(
            row["name"].replace(",", ", "), " " * 19, f"  {row['probability']:.3f} ± {row['probability_se']:.3f}    "
        )
        for row in models
    ]
    return section("Most probable models", *lines)


def _bayes_factors(result: Json) -> str:
    methods = {"visits": "from the visits", "bridge": "by bridge sampling"}
    lines = (
        f"[{row['general'].replace(',', ', ')}] over [{row['restricted'].replace(',', ', ')}]: "
        f"{number(row['log_bayes_factor'], 2)} ± {number(row['log_bayes_factor_se'], 2)}, {methods[row['method']]}"
        for row in result["bayes_factors"]
    )
    return section("Log Bayes factors", *(paragraph(line, "    ", "  ") for line in lines))


def _holdout(holdout: Json | None) -> str:
    if holdout is None:
        return ""
    title = f"On the {counted(holdout['data']['rows_used'], 'row')} held out"
    if holdout["bayes"] is None:
        return section(title, paragraph("No candidate was selected, so there is nothing to compare."))
    bayes, by_ml = holdout["bayes"], holdout["comparison"]
    measures = [{model["name"]: model["measures"] for model in part["models"]} for part in (by_ml, bayes)]
    rows = [
        [
            label,
            *(
                number(own[name].get(key), 0 if key == "df" else 3 if key in ("cfi", "rmsea", "srmr") else 1)
                for name in ("original", "selected")
            ),
        ]
        for own, labels in zip(measures, (_ML_MEASURES, _CRITERIA), strict=True)
        for key, label in labels.items()
    ]
    rows.append(["posterior predictive p", *(probability(own["ppp"]) for own in measures[1].values())])
    said = {key: number(value, 2) or "unknown" for key, value in bayes.items() if key != "models"}
    verdict = (
        f"Log Bayes factor of selected over original: {said['log_bayes_factor']} ± {said['log_bayes_factor_se']} "
        f"({said['log_bayes_factor_wider']} with loading priors four times wider, {said['log_bayes_factor_narrower']} "
        f"with narrower ones). LOOIC changes by {said['looic_diff']} ± {said['looic_diff_se']}."
    )
    return section(title, table(("", "original", "selected"), rows), paragraph(verdict))


def _averaged(result: Json) -> list[str]:
    """The candidates have their own table."""
    candidates = {parameter_name(row) for row in result["candidates"]}
    rest = [row for row in result["parameters"] if parameter_name(row) not in candidates]

    def cells(row: Json) -> list[str]:
        spread = [estimate(row[name], row["se"]) for name in ("se", "ci_lower", "ci_upper")]
        return [estimate(row["est"], row["se"]), *(spread if row["se"] else ("fixed", "", "")), number(row["std_all"])]

    return list(parameter_sections({**result, "parameters": rest}, ("mean", "sd", "2.5%", "97.5%", "std"), cells))

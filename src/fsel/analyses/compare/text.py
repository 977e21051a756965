"""The report of `fsel compare`."""

from collections.abc import Iterator

from fsel.analyses.check.text import Json, relation_in_words
from fsel.analyses.fit.cutoffs_text import power_sections
from fsel.diagnostics import counted, listing
from fsel.diagnostics.phrases import label
from fsel.render.fit_summary import headline, scaling
from fsel.render.sample import group_suffix, sample_lines
from fsel.render.text import bounded, number, p_equals, page, paragraph, probability, section, table

TESTS = {
    "lrt": "likelihood-ratio test",
    "lrt-per-df": "per df, against χ² on 1 df",
    "difference": "χ² difference test",
    "satorra-bentler-2001": "scaled, Satorra and Bentler 2001",
    "satorra-bentler-2010": "scaled, Satorra and Bentler 2010",
    "satorra-2000": "scaled and shifted, Satorra 2000",
}


def heading(title: str, result: Json) -> str:
    seed = "" if result["seed"] is None else paragraph(f"Seed: {result['seed']}.")
    method = result["estimator"].upper() + " and Bayes" * ("sampler" in result["models"][0])
    return section(f"{title} by {method}", sample_lines(result["data"]), seed)


def fit_section(models: list[Json], title: str = "Fit") -> str:
    return section(title, _fit(models), _marks(models), paragraph(scaling(models[0]["measures"])))


def compare_report(result: Json) -> str:
    return page(
        heading(f"Comparison of {counted(len(result['models']), 'model')}", result),
        section("Verdict", paragraph(result["verdict"]["text"])),
        section("Constraints added for identification", *_constraints(result)),
        fit_section(result["models"]),
        _criteria(result["models"]),
        bayes_sections(result),
        _lcv(result),
        section("Choice by each criterion", _choices(result)),
        section("Pairs", *(line for pair in result["pairs"] for line in _pair(pair))),
        *(text for model in result["models"] for text in _schmid_leiman(model, result["data"])),
        power_sections(result),
    )


def bayes_sections(result: Json) -> str:
    models = result["models"]
    if "sampler" not in models[0]:
        return ""
    digits = {"bic": 1, "dic": 1, "waic": 1, "looic": 1, "log_marginal": 2, "probability": 3, "ppp": 3}
    rows = [[_name(m), *(number(m["measures"][key], own) for key, own in digits.items())] for m in models]
    note = (
        "BIC is at the posterior means. log ML is the log marginal likelihood, P the model's posterior probability "
        "from equal prior odds, and PPP the posterior predictive p."
    )
    keys = [*(f"log_bayes_factor{end}" for end in ("", "_se", "_wider", "_narrower")), "looic_diff", "looic_diff_se"]
    factors = [[f"{p['general']} over {p['restricted']}", *(number(p[k], 2) for k in keys)] for p in result["pairs"]]
    return page(
        section(
            "Bayesian criteria", table(["", "BIC", "DIC", "WAIC", "LOOIC", "log ML", "P", "PPP"], rows), paragraph(note)
        ),
        section(
            "Bayes factors",
            table(["", "log BF", "MC error", "wider", "narrower", "ΔLOOIC", "SE"], factors),
            paragraph("Wider and narrower: log BF with the SDs of the loadings' priors times and over 4."),
        ),
    )


def _name(model: Json) -> str:
    return str(model["name"]) + (" ‡" if not model["converged"] else "" if model["admissible"] else " †")


def _marks(models: list[Json]) -> str:
    marks = ["† inadmissible"] * any(m["converged"] and not m["admissible"] for m in models)
    return paragraph("; ".join(marks + ["‡ did not converge"] * any(not m["converged"] for m in models)))


def _fit(models: list[Json]) -> str:
    rows = []
    for model in models:
        m = headline(model["measures"])
        interval = "" if m["rmsea"] is None else f"{bounded(m['rmsea_ci_lower'])}-{bounded(m['rmsea_ci_upper'])}"
        test = [number(m["chisq"], 2), f"{m['df']:g}", probability(m["pvalue"])]
        rows.append(
            [_name(model), *test, *(bounded(m[key]) for key in ("cfi", "tli", "rmsea")), interval, bounded(m["srmr"])]
        )
    return table(["", "χ²", "df", "p", "CFI", "TLI", "RMSEA", "90% CI", "SRMR"], rows)


def _criteria(models: list[Json]) -> str:
    keys, rows = ("aic", "bic", "abic"), []
    if "bic_chisq" in models[0]["measures"]:
        own = [[_name(m), f"{m['measures']['npar']:g}", number(m["measures"]["bic_chisq"], 2)] for m in models]
        return section("BIC from the test statistic: χ² − df ln n", table(["", "npar", label("bic_chisq")], own))
    if "bic" not in models[0]["measures"]:
        return ""
    for model in models:
        m = model["measures"]
        cells = (cell for key in keys for cell in (number(m[f"{key}_diff"], 2), bounded(m[f"{key}_weight"])))
        rows.append([_name(model), f"{m['npar']:g}", *cells])
    values = [[m["measures"][key] for m in models if m["measures"][key] is not None] for key in keys]
    lowest = ["(lowest)", "", *(cell for own in values for cell in (number(min(own, default=None), 1), ""))]
    header = ["", "npar", *(cell for key in keys for cell in (label(key), "weight"))]
    return section("Information criteria, as differences from the best, with weights", table(header, [*rows, lowest]))


def _lcv(result: Json) -> str:
    if "lcv" not in result:
        return ""
    digits = {
        "lcv": 5,
        "lcv_se": 5,
        **dict.fromkeys(("lcv_percent_below_best", "lcv_percent_se"), 2 + result["lcv"]["pairwise"]),
    }
    rows = [[_name(m), *(number(m["measures"][key], own) for key, own in digits.items())] for m in result["models"]]
    kind, reach = ("Pairwise likelihood", "two SEs") if result["lcv"]["pairwise"] else ("Likelihood", "1%")
    return section(
        f"{kind} cross-validation, {result['lcv']['folds']} folds",
        table(["", "LCV", "SE", "% below best", "SE"], rows),
        paragraph(f"The simplest within {reach} of the best: {listing(result['lcv']['simplest']) or 'none'}."),
    )


def _choices(result: Json) -> str:
    names = {model["name"]: _name(model) for model in result["models"]}

    def line(lead: str, chosen: list[str]) -> str:
        return paragraph(", ".join(names[name] for name in chosen) or "none", " " * 18, f"    {lead:<14}")

    best = (line(label(key), chosen) for key, chosen in result["best"].items())
    passing = (
        line(f"{label(key)} {'≥' if key in ('cfi', 'tli') else '≤'} {bounded(result['cutoffs'][key])}", chosen)
        for key, chosen in result["threshold"].items()
    )
    return "\n".join(["  Best-fitting", *best, "  Simplest that passes the cut-off", *passing])


def _pair(pair: Json) -> Iterator[str]:
    yield paragraph(relation_in_words(pair), "    ", "  ")
    for text in _findings(pair):
        yield paragraph(text, "      ", "    ")


def _findings(pair: Json) -> Iterator[str]:
    if pair["test"] and pair["chisq_diff"] is not None:
        difference = f"Δχ² = {number(pair['chisq_diff'], 2)} on {pair['df_diff']} df"
        yield f"{difference}, {p_equals(pair['pvalue'])} ({TESTS.get(pair['test'], pair['test'])})."
    if own := pair.get("vuong"):
        if own["pvalue_distinguishable"] is not None:
            yield f"Vuong's test that they are distinguishable: {p_equals(own['pvalue_distinguishable'])}."
        ahead = pair["general"] if own["z"] > 0 else pair["restricted"]
        yield f"Vuong's test that {ahead} is closer: z = {abs(own['z']):.2f}, {p_equals(own['pvalue_closer'])}."
    for key, source in (("bootstrap", pair["restricted"]), ("reverse_bootstrap", pair["general"])):
        if (own := pair.get(key)) and own["samples"]:
            yield _samples(own, source, nested=pair["chisq_diff"] is not None)
    if pair["note"]:
        yield pair["note"]


def _samples(own: Json, source: str, nested: bool) -> str:
    finding = f"5% pass {number(own['critical'], 2)}" if nested else p_equals(own["pvalue"])
    if own["spared"]:
        finding = f"the difference is reached by {round(own['pvalue'] * (own['samples'] + 1)) - 1:,}"
    kinds = {"inadmissible": "inadmissible", "not_converged": "not converged"}
    kept = listing(f"{own[key]:,} {words}" for key, words in kinds.items() if own[key])
    failed = f" {own['failed']:,} more could not be fitted." if own["failed"] else ""
    finding += f" ({kept}, all kept)" if kept else ""
    return f"In {counted(own['samples'], 'sample')} from {source}, {finding}.{failed}"


def _constraints(result: Json) -> Iterator[str]:
    for form in result.get("structures", ()):
        yield from (paragraph(f"{form['name']}: {text}", "    ", "  ") for text in form["constraints"])


def _schmid_leiman(model: Json, data: Json) -> Iterator[str]:
    if not (solution := model.get("schmid_leiman")):
        return
    for group in range(1, max(1, len(data["groups"])) + 1):
        rows = [
            [
                row["item"],
                *("n/a" if v is None else bounded(v) if v else "" for v in (*row["values"], row["uniqueness"])),
            ]
            for row in solution["loadings"]
            if row["group"] == group
        ]
        title = f"Schmid-Leiman solution of {model['name']}{group_suffix(data, group)}"
        yield section(title, table(["", *solution["factors"], "unique"], rows))

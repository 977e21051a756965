"""The report of a Bayesian fit: the sampler's verdict, the criteria, the priors in force, then the estimates."""

from collections.abc import Sequence

from fsel.analyses.check.text import Json
from fsel.analyses.fit.text import parameter_sections
from fsel.diagnostics import counted
from fsel.render.sample import sample_lines
from fsel.render.text import estimate, number, p_equals, page, paragraph, section, table

SAMPLERS = {"gibbs": "Gibbs sampling", "hmc": "Hamiltonian Monte Carlo"}
_HEADER = ("mean", "sd", "2.5%", "97.5%", "std", "R-hat", "ESS")
_POOR_P = 0.05
_RULES_SHOWN = 16


def bayes_report(fit: Json) -> str:
    return page(
        section(f"{fit['name']}: Bayesian estimation", bayes_sample_lines(fit["data"]), _sampler(fit)),
        _criteria(fit["measures"]),
        priors_section(fit["priors"]),
        *parameter_sections(fit, _HEADER, _cells),
    )


def bayes_sample_lines(data: Json) -> str:
    """Missing values are integrated out here, which the wording for maximum likelihood would misname."""
    lines = sample_lines({**data, "rows_incomplete": 0})
    patterns = data["rows_incomplete"] and paragraph(
        f"{counted(data['rows_incomplete'], 'row')} with missing values kept."
    )
    return "\n".join(filter(None, (lines, patterns)))


def priors_section(rules: Sequence[Json]) -> str:
    lines = [paragraph(f"{r['name']}: {r['prior']} ({r['source']})", "    ", "  ") for r in rules[:_RULES_SHOWN]]
    if len(rules) > _RULES_SHOWN:
        lines.append(paragraph(f"... and {len(rules) - _RULES_SHOWN:,} more; --json lists all."))
    if any("unit" in rule["prior"] for rule in rules):
        lines.append(paragraph("A variable's unit is its sample SD; a factor's is its marker's, or its fixed SD."))
    return section("Priors", *lines)


def _sampler(fit: Json) -> str:
    run, verdict = fit["sampler"], "mixed" if fit["converged"] else "DID NOT MIX"
    return paragraph(
        f"{SAMPLERS[run['name']]}: {counted(run['chains'], 'chain')} of {run['draws']:,} draws after "
        f"{run['warmup']:,} of warm-up, seed {fit['seed']}. The chains {verdict}: "
        f"largest R-hat {number(run['rhat_max'])}, least effective size {run['ess_min'] or 0:,.0f}."
    )


def _criteria(measures: Json) -> str:
    def row(title: str, name: str, error: str = "", size: str = "") -> list[str]:
        digits = 2 if name == "log_marginal" else 1
        return [title, *(number(measures.get(key), digits) for key in (name, error, size))]

    rows = [
        row("BIC", "bic", size="npar"),
        row("DIC", "dic", size="p_dic"),
        row("WAIC", "waic", "waic_se", "p_waic"),
        row("LOOIC", "looic", "looic_se", "p_loo"),
        row("log marginal likelihood", "log_marginal", "log_marginal_se"),
    ]
    misfit = ": the model does not reproduce the data" if measures["ppp"] < _POOR_P else ""
    notes = f"Posterior predictive {p_equals(measures['ppp'])}{misfit}."
    if measures["pareto_k_max"] is not None:
        notes += f" Largest Pareto k {number(measures['pareto_k_max'], 2)}."
    body = table(("", "value", "error", "parameters"), [cells for cells in rows if cells[1]])
    return section("Criteria, with the factors integrated out", body, paragraph(notes))


def _cells(row: Json) -> Sequence[str]:
    mean, std = estimate(row["est"], row["se"]), number(row["std_all"])
    if row["rhat"] is None:
        return mean, "" if row["free"] or row["op"] == ":=" else "fixed", "", "", std, "", ""
    interval = (estimate(row[name], row["se"]) for name in ("ci_lower", "ci_upper"))
    effective = min(row["ess_bulk"] or 0, row["ess_tail"] or 0)
    return mean, estimate(row["se"]), *interval, std, number(row["rhat"]), f"{effective:.0f}"

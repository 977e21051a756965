"""A Bayesian fit. Its traces need the key `traces`, with the `draws` (chains, d, k) and their `names`."""

from collections.abc import Iterator, Sequence
from functools import partial

from fsel.analyses.check.text import Json, parameter_name
from fsel.analyses.fit.bayes_text import SAMPLERS, bayes_sample_lines
from fsel.analyses.fit.document import model_kind, model_sentences
from fsel.diagnostics import counted
from fsel.render import wording
from fsel.render.charts import diagrams, traces
from fsel.render.document import Column, Document, Plot, Table, decimals, p_value, prose, share, tabulate
from fsel.render.estimates import estimate_tables
from fsel.render.indices import marked_name
from fsel.render.text import number, p_equals

_TRACES = 9
_CRITERIA = (
    Column("DIC", "dic", decimals(1)),
    Column("WAIC", "waic", decimals(1)),
    Column("LOOIC", "looic", decimals(1)),
    Column("SE", "looic_se", decimals(1)),
    Column("Log ML", "log_marginal", decimals(2)),
    Column("MC error", "log_marginal_se", decimals(2)),
    Column("Probability", "probability", share(3)),
    Column("PPP", "ppp", p_value),
)
_LEGEND = (
    "All use the likelihood with the factors integrated out. BIC is at the posterior means; DIC = deviance information "
    "criterion; WAIC = widely applicable information criterion; LOOIC = leave-one-out information criterion, with its "
    "SE; Log ML = log marginal likelihood, with its Monte Carlo (MC) error; PPP = posterior predictive p."
)
KEPT_BY = "integrating out the missing values, which assumes that they are missing at random"


def paper(fit: Json) -> Document:
    check = f"Posterior predictive {p_equals(fit['measures']['ppp'])}."
    misfit = fit["converged"] and fit["measures"]["ppp"] < 0.05
    verdict = "The chains mixed" if fit["converged"] else "The chains did not mix"
    return Document(
        f"Bayesian {model_kind(fit)}: {fit['name']}",
        verdict + ", but the model does not reproduce the data" * misfit,
        [wording.fault(fit), sampler_sentences(fit["sampler"]), check, prose(bayes_sample_lines(fit["data"]))],
        [criteria_table([fit]), *estimate_tables(fit), priors_table(fit["priors"])],
        [*diagrams(fit), *_trace_plots(fit)],
        prose(
            model_sentences(fit),
            wording.sample(fit["data"], KEPT_BY),
            "The priors are listed in the table of priors.",
            sampler_sentences(fit["sampler"]),
            "Estimates are posterior means with equal-tailed 95% credible intervals.",
            check,
            wording.fault(fit),
        ),
    )


def sampler_sentences(run: Json) -> str:
    sampler, rhat = SAMPLERS[run["name"]], number(run["rhat_max"]) or "undefined"
    return (
        f"{sampler} ran {counted(run['chains'], 'chain')} of {run['draws']:,} draws after {run['warmup']:,} of "
        f"warm-up. The largest R-hat was {rhat}, and the smallest effective sample size {run['ess_min'] or 0:,.0f}."
    )


def criteria_table(models: Sequence[Json]) -> Table:
    rows = [{**model["measures"], "name": marked_name(model)} for model in models]
    columns = (Column("Model", "name"), Column("BIC", "bic", decimals(1)), *_CRITERIA)
    return tabulate("Bayesian Criteria", rows, columns, _LEGEND)


def priors_table(rules: Sequence[Json]) -> Table:
    units = "A variable's unit is its sample SD; a factor's is its marker's, or its fixed SD."
    columns = Column("Parameters", "name"), Column("Prior", "prior"), Column("Source", "source")
    return tabulate("Priors", rules, columns, units * any("unit" in rule["prior"] for rule in rules))


def _trace_plots(fit: Json) -> Iterator[Plot]:
    if "traces" not in fit:
        return
    draws, names = fit["traces"]["draws"], fit["traces"]["names"]
    sizes = {
        parameter_name(row) + f" (group {row['group']})" * bool(fit["data"]["groups"]): row["ess_bulk"] or 0
        for row in fit["parameters"]
    }
    slowest = sorted(range(len(names)), key=lambda place: sizes.get(names[place], 0))[:_TRACES]
    note = "The parameters with the smallest effective sample size, with a colour for each chain. Mixed chains overlap."
    yield Plot("Traces", partial(traces, draws[..., slowest], [names[place] for place in slowest]), note)

"""A Bayesian fit."""

from collections.abc import Sequence
from functools import partial

from fsel.algebra.linalg import Array
from fsel.analyses.fit.document import model_kind, model_sentences
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.charts import diagrams, traces
from fsel.render.document import Document, Json, Plot, parameter_name, prose
from fsel.render.estimates import estimate_tables
from fsel.render.numerals import number, p_equals
from fsel.render.posterior import criteria_table, priors_table
from fsel.render.sample import sample_lines, seed_line

_TRACES = 9
_SAMPLERS = {"gibbs": "Gibbs sampling", "hmc": "Hamiltonian Monte Carlo"}


def bayes_document(fit: Json, draws: Array, names: Sequence[str]) -> Document:
    """`draws` (chains, d, k) are of the parameters with these `names`."""
    measures, run = fit["measures"], fit["sampler"]
    check = f"Posterior predictive {p_equals(measures['ppp'])}."
    misfit = fit["converged"] and measures["ppp"] < 0.05
    sampler = (
        f"{_SAMPLERS[run['name']]} ran {counted(run['chains'], 'chain')} of {run['draws']:,} draws "
        f"after {run['warmup']:,} of warm-up. "
        f"The largest R-hat was {number(run['rhat_max']) or 'undefined'}, and the smallest effective "
        f"sample size {run['ess_min'] or 0:,.0f}."
    )
    effective = listing(
        f"{number(measures[f'p_{key}'], 1)} by {key.upper()}"
        for key in ("dic", "waic", "loo")
        if measures.get(f"p_{key}") is not None
    )
    pareto = "" if measures["pareto_k_max"] is None else f"Largest Pareto k {number(measures['pareto_k_max'], 2)}."
    return Document(
        f"Bayesian {model_kind(fit)}: {fit['name']}",
        [sample_lines(fit["data"], "integrating those out"), seed_line(fit)],
        ("The chains mixed" if fit["converged"] else "The chains DID NOT MIX")
        + ", but the model does not reproduce the data" * misfit,
        [
            wording.fault(fit),
            *fit["advice"],
            sampler,
            prose(check, pareto),
            f"{counted(measures['npar'], 'free parameter')}; in effect {effective}.",
        ],
        [criteria_table([fit]), *estimate_tables(fit), priors_table(fit["priors"])],
        [*diagrams(fit), _traces(fit, draws, names)],
        prose(
            model_sentences(fit),
            wording.sample(fit["data"], wording.BY_INTEGRATION),
            "The priors are listed in the table of priors.",
            sampler,
            "Estimates are posterior means with equal-tailed 95% credible intervals.",
            check,
            wording.fault(fit),
        ),
        wording.fault(fit),
    )


def _traces(fit: Json, draws: Array, names: Sequence[str]) -> Plot:
    sizes = {
        parameter_name(row) + f" (group {row['group']})" * bool(fit["data"]["groups"]): row["ess_bulk"] or 0
        for row in fit["parameters"]
    }
    slowest = sorted(range(len(names)), key=lambda place: sizes.get(names[place], 0))[:_TRACES]
    note = "The parameters with the smallest effective sample size, with a colour for each chain. Mixed chains overlap."
    return Plot("Traces", partial(traces, draws[..., slowest], [names[place] for place in slowest]), note)

"""A spike-and-slab search among cross-loadings."""

from collections.abc import Iterator
from functools import partial

from fsel.analyses.select.candidates import SMALLEST
from fsel.diagnostics import counted, listing
from fsel.estimators.registry import BAYES, ML
from fsel.render import wording
from fsel.render.charts import bars, diagrams
from fsel.render.document import (
    Column,
    Document,
    Json,
    Passage,
    Plot,
    Table,
    decimals,
    in_units,
    parameter_name,
    prose,
    share,
    tabulate,
)
from fsel.render.estimates import estimate_tables
from fsel.render.indices import fit_table
from fsel.render.numerals import number
from fsel.render.posterior import criteria_table, priors_table
from fsel.render.sample import sample_lines, seed_line

_BARS, _MODELS, _ALL_SHOWN = 30, 10, 24
_NOTABLE, _SPREAD_THIN = 0.25, 0.05
_MEDIAN = 0.5


def selection_document(result: Json) -> Document:
    ranked = sorted(result["candidates"], key=lambda row: -row["inclusion"])
    chosen = [_name(row) for row in ranked if row["selected"]]
    small = [_name(row) for row in ranked if row["inclusion"] > _MEDIAN and not row["selected"]]
    outcome = f"Selected: {listing(chosen, 30)}." if chosen else "No candidate was both probable and large enough."
    outcome += (
        f" Probable, but below {SMALLEST:.2f} when standardized, or not borne out by a robust test: "
        f"{listing(small, 12)}." * bool(small)
    )
    outcome += " The data chose this model, so it is exploratory." * bool(chosen)
    run, anchors = result["sampler"], [f"{row['item']} for {row['factor']}" for row in result["anchors"]]
    sampler = (
        f"Gibbs sampling ran {counted(run['chains'], 'chain')} of {run['draws']:,} sweeps after {run['warmup']:,} of "
        f"warm-up; the largest Monte Carlo error of an inclusion probability was {number(run['error_max'])}."
    )
    count = counted(len(ranked), "candidate loading" if all(row["op"] == "=~" for row in ranked) else "candidate")
    anchored = f"Anchors, which fix the rotation by having no cross-loading: {listing(anchors, len(anchors))}." * bool(
        anchors
    )
    return Document(
        f"Search among loadings: {result['name']}",
        [sample_lines(result["data"], "integrating those out"), seed_line(result), anchored],
        f"{len(chosen)} of {count} selected" if result["converged"] else "The chains DID NOT MIX",
        [wording.fault(result), outcome, _dependence(result), _confirmation(result), sampler],
        [
            *_search_tables(result, ranked),
            Passage("Selected model", result["selected"].splitlines(), code=True),
            *_holdout_tables(result["holdout"]),
            *_averaged(result),
            priors_table(result["priors"]),
        ],
        list(_plots(result, ranked)),
        prose(
            f"We searched among {count} with spike-and-slab priors in {wording.software()}.",
            wording.sample(result["data"], wording.BY_INTEGRATION),
            anchored,
            "The priors are listed in the table of priors.",
            sampler,
            "Loadings were kept if their posterior inclusion probability passed .50 and their "
            f"standardized size {SMALLEST:.2f}.",
            outcome,
            _confirmation(result),
            wording.fault(result),
        ),
        wording.fault(result),
    )


def _name(row: Json) -> str:
    return f"{row['rhs']} on {row['lhs']}" if row["op"] == "=~" else f"{row['lhs']} with {row['rhs']}"


def _dependence(result: Json) -> str:
    if not (other := result["other_anchors"]):
        return ""
    chosen = [f"{row['lhs']}{row['op']}{row['rhs']}" for row in result["candidates"] if row["selected"]]
    lost, gained = (
        [name for name in one if name not in two]
        for one, two in ((chosen, other["selected"]), (other["selected"], chosen))
    )
    changes = [f"{verb} {listing(names, 12)}" for verb, names in (("drops", lost), ("adds", gained)) if names]
    found = f"{' and '.join(changes)}, so those choices depend on the anchors" if changes else "selects the same"
    return f"With {listing(other['anchors'], 20)} as anchors instead, a short search {found}."


def _confirmation(result: Json) -> str:
    if not (holdout := result["holdout"]):
        return ""
    if not holdout["bayes"]:
        return "No candidate was selected, so there is nothing to compare on the cases held out."
    value, error, wider, narrower = (
        number(holdout["bayes"][f"log_bayes_factor{end}"], 2) or "unknown" for end in ("", "_se", "_wider", "_narrower")
    )
    looic, looic_se = (number(holdout["bayes"][key], 2) or "unknown" for key in ("looic_diff", "looic_diff_se"))
    return (
        f"On {counted(holdout['data']['rows_used'], 'further case')} held out from the search, the log Bayes factor of "
        f"the selected over the original model was {value} (Monte Carlo error {error}; {wider} with "
        f"loading priors four times wider, {narrower} with narrower ones). "
        f"LOOIC changed by {looic} (SE {looic_se})."
        + " The chains did not mix there, so do not use it."
        * (not holdout["converged"])
    )


def _search_tables(result: Json, ranked: list[Json]) -> Iterator[Table]:
    columns = (
        Column("Loading", _name),
        Column("Prior", "prior", share(2)),
        Column("Inclusion", "inclusion", share(3)),
        Column("MC error", "inclusion_se", share(3)),
        Column("M", "est", decimals(3)),
        Column("SD", "se", decimals(3)),
        Column("M if included", "est_if_included", in_units),
        Column("Std.", "std_all", share(3)),
    )
    note = "Inclusion = posterior probability, with its Monte Carlo (MC) error. M, SD and Std. average over the models."
    notable = max(1, sum(row["inclusion"] >= _NOTABLE for row in ranked))
    yield tabulate("Candidate Loadings", ranked, columns, note, shown=notable if len(ranked) > _ALL_SHOWN else None)
    name = Column("Candidates included", lambda row: row["name"].replace(",", ", "))
    odds = Column("Probability", "probability", share(3)), Column("MC error", "probability_se", share(3))
    thin = f"No single model has a probability of {_SPREAD_THIN}, so read the inclusion probabilities instead."
    yield tabulate(
        "Most Probable Models",
        result["models"][:_MODELS],
        (name, *odds),
        thin * (result["models"][0]["probability"] < _SPREAD_THIN),
    )
    sides = Column("General", "general"), Column("Restricted", "restricted")
    factor = Column("Log BF", "log_bayes_factor", decimals(2)), Column("MC error", "log_bayes_factor_se", decimals(2))
    yield tabulate(
        "Bayes Factors",
        result["bayes_factors"],
        (*sides, *factor, Column("From", "method")),
        "Log BF is general over restricted.",
    )


def _holdout_tables(holdout: Json | None) -> Iterator[Table]:
    if holdout and holdout["bayes"]:
        by_ml = fit_table(ML, holdout["comparison"]["models"], holdout["data"]["rows_used"])
        for table in (by_ml, criteria_table(holdout["bayes"]["models"])):
            yield table._replace(title=f"{table.title} in the Cases Held Out")


def _averaged(result: Json) -> Iterator[Table]:
    """The candidates have their own table."""
    candidates = set(map(parameter_name, result["candidates"]))
    others = [row for row in result["parameters"] if parameter_name(row) not in candidates]
    for table in estimate_tables({**result, "estimator": BAYES.name, "parameters": others}):
        yield table._replace(title=f"{table.title}, Averaged Over the Models")


def _plots(result: Json, ranked: list[Json]) -> Iterator[Plot]:
    shown = ranked[:_BARS]
    panel = {"Posterior inclusion probability": [row["inclusion"] for row in shown]}
    note = (
        "Candidates beyond the dashed line are more probably in than out."
        + f" These are the {_BARS} most probable." * (ranked != shown)
    )
    yield Plot("Inclusion Probabilities", partial(bars, panel, [_name(row) for row in shown], 2, _MEDIAN), note)
    dropped = {(row["lhs"], row["op"], row["rhs"]) for row in ranked if not row["selected"]}
    kept = [row for row in result["parameters"] if (row["lhs"], row["op"], row["rhs"]) not in dropped]
    yield from diagrams({**result, "parameters": kept}, "Selected Model, With Estimates Averaged Over the Models")

"""A model fitted by maximum likelihood or least squares."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fsel.analyses.fit.reliability_tables import reliability_tables
from fsel.diagnostics import counted, listing
from fsel.diagnostics.phrases import label
from fsel.render import wording
from fsel.render.charts import by_group, diagrams, heat_map
from fsel.render.document import (
    Cell,
    Column,
    Document,
    Json,
    Numeral,
    Passage,
    Plot,
    Table,
    count,
    decimals,
    in_units,
    p_value,
    parameter_name,
    percent,
    prose,
    share,
    tabulate,
)
from fsel.render.estimates import estimate_tables, group_name
from fsel.render.fit_summary import leniency, measure_lines, scaling
from fsel.render.indices import fit_sentence, fit_table
from fsel.render.numerals import bounded
from fsel.render.plots import Figure
from fsel.render.sample import group_suffix, sample_lines
from fsel.render.wording import estimator_of

_SHOWN, _LISTED = 12, 20
_NOTABLE_RESIDUAL, _NOTABLE_INDEX = 0.1, 3.84
_OMISSIONS = {"cross_loading": "cross-loading", "residual_covariance": "residual covariance"}


def fit_document(fit: Json) -> Document:
    """The key `residual_map`, with all residual correlations, adds their figure."""
    estimator, word, findings = estimator_of(fit), "NOT CONVERGED", [wording.fault(fit)]
    if fit["converged"]:
        measures = estimator.headline(fit["measures"])
        word, reasons = fit["verdict"].values()
        word += "" if fit["admissible"] else ", but INADMISSIBLE"
        findings += [
            *measure_lines(measures),
            reasons,
            prose(scaling(estimator, fit["measures"], figures=True), leniency(estimator, fit["measures"])),
        ]
    return Document(
        f"{model_kind(fit).capitalize()}: {fit['name']}",
        [wording.estimator_line(fit), sample_lines(fit["data"]), _bootstrap(fit)],
        f"Fit: {word}",
        findings,
        [
            fit_table(estimator, [fit], fit["n"])._replace(shown=0),
            *_cutoffs(fit),
            Passage("Advice", fit["advice"]),
            *_rotated_loadings(fit),
            *estimate_tables(fit),
            *reliability_tables(fit),
            _by_group(fit),
            _residuals(fit),
            _modindices(fit),
        ],
        [*diagrams(fit), *_residual_plots(fit)],
        _methods(fit),
        wording.fault(fit),
    )


def _bootstrap(fit: Json) -> str:
    if not (draws := fit.get("bootstrap")):
        return ""
    kept = f", {draws['inadmissible']:,} of them inadmissible and kept" * bool(draws["inadmissible"])
    return (
        f"Bootstrap: errors and 95% percentile intervals from {draws['used']:,} of {draws['samples']:,} "
        f"samples{kept} (seed {draws['seed']})."
    )


def _by_group(fit: Json) -> Table:
    part = Column("Part of χ²", lambda row: row.get("chisq_scaled", row.get("chisq")), decimals(3))
    return tabulate(
        "Fit by Group",
        fit.get("by_group", ()),
        (Column("Group", "value"), Column("n", "n", count), part, Column("SRMR", "srmr", share(3))),
    )


def _rotated_loadings(fit: Json) -> Iterator[Table]:
    def loading(row: Json) -> Cell:
        return (
            ""
            if row["std_all"] is None
            else Numeral(row["std_all"], bounded(row["std_all"]), row["pvalue"] is not None and row["pvalue"] < 0.05)
        )

    loadings = {(row["lhs"], row["rhs"], row["group"]): row for row in fit["parameters"] if row["op"] == "=~"}
    for block in fit.get("rotations", ()):
        rows = [
            [item, *(loading(loadings[factor, item, block["group"]]) for factor in block["factors"])]
            for item in block["items"]
        ]
        weights = "with Kaiser's" if block["rotation"] == "varimax" else "without"
        title = f"Standardized Loadings of the Block {block['name']}{group_suffix(fit['data'], block['group'])}"
        yield Table(
            title,
            ["Item", *block["factors"]],
            rows,
            f"{_rotation(block)} That was {weights} row weights. Loadings with p < .05 are marked.",
        )


def _residuals(fit: Json) -> Table:
    rows = fit.get("residuals", [])
    columns = (
        Column("Variables", lambda row: f"{row['lhs']}, {row['rhs']}"),
        Column("Group", partial(group_name, fit)),
        Column("Residual", "residual", share(3)),
    )
    large = sum(abs(row["residual"] or 0) > _NOTABLE_RESIDUAL for row in rows)
    note = f"Sample less implied. {large:,} of {len(rows):,} lie beyond ±{_NOTABLE_RESIDUAL}; --json lists all."
    return tabulate("Largest Residual Correlations", rows[:_SHOWN], columns, note)


def model_kind(fit: Json) -> str:
    operators = {row["op"] for row in fit["parameters"]}
    if fit.get("rotations"):
        return "exploratory structural equation model"
    if "=~" not in operators:
        return "path model"
    return "structural equation model" if "~" in operators else "confirmatory factor model"


def model_sentences(fit: Json) -> str:
    """What was fitted, how, and how the factors got their scale."""
    rows = [row for row in fit["parameters"] if row["group"] == 1]
    factors = dict.fromkeys(row["lhs"] for row in rows if row["op"] == "=~")
    observed = {row["lhs"] for row in rows if row["op"] == "~~"} - set(factors)
    parts = [counted(len(factors), "factor")] * bool(factors) + [counted(len(observed), "observed variable")]
    fixed = [row for row in rows if not row["free"] and row["est"] and row["lhs"] in factors]
    by_loading = {row["lhs"] for row in fixed if row["op"] == "=~"}
    by_variance = {row["lhs"] for row in fixed if row["op"] == "~~" and row["lhs"] == row["rhs"]}
    ways = [way for way, own in (("loadings", by_loading), ("factor variances", by_variance)) if own]
    return prose(
        f"The {model_kind(fit)} with {listing(parts)} ({counted(fit['measures']['npar'], 'free parameter')})",
        f"was estimated by {estimator_of(fit).description} in {wording.software()}.",
        f"The factors' scales were set by fixed {listing(ways)}." * bool(ways),
        *dict.fromkeys(map(_rotation, fit.get("rotations", ()))),
    )


def _rotation(block: Json) -> str:
    kind = "orthogonal" if block["orthogonal"] else "oblique"
    kind += f", epsilon {block['epsilon']:g}" if block["epsilon"] else ""
    return f"The factors {listing(block['factors'], 20)} were exploratory, rotated by {block['rotation']} ({kind})."


def _methods(fit: Json) -> str:
    sentences = [model_sentences(fit), wording.sample(fit["data"])]
    if draws := fit.get("bootstrap"):
        sentences.append(f"Standard errors and percentile intervals came from {draws['used']:,} bootstrap samples.")
    if fit["converged"] and fit["measures"]["df"] <= 0:
        sentences.append("The model has no degrees of freedom, so its fit could not be tested.")
    elif fit["converged"]:
        sentences += [
            "Fit was judged by the χ² test and by CFI, RMSEA and SRMR, with CFI ≥ .95, RMSEA ≤ .06 and SRMR ≤ .08",
            "taken as good (Hu & Bentler, 1999). The model gave "
            f"{fit_sentence(estimator_of(fit).headline(fit['measures']))}.",
            scaling(estimator_of(fit), fit["measures"]),
        ]
    if fit.get("reliability"):
        sentences.append(
            "Reliability was estimated by omega (McDonald, 1999) and alpha (Cronbach, 1951), and convergent validity "
            "by the average variance extracted (Fornell & Larcker, 1981)."
        )
    if fit.get("htmt"):
        sentences.append("Discriminant validity was assessed by heterotrait–monotrait ratios (Henseler et al., 2015).")
    return prose(*sentences, wording.fault(fit))


def _cutoffs(fit: Json) -> Iterator[Table]:
    if not (found := fit.get("cutoffs")):
        return
    kinds = {kind: name for kind, name in _OMISSIONS.items() if kind in found["failed"]}
    values = {"Observed": "observed", "If true": "median", "Cut-off": "cutoff"}
    rows = [row | {kind: row[kind]["detected"] for kind in kinds} for row in found["indices"]]
    columns = (
        Column("Index", lambda row: label(row["name"])),
        *(Column(header, key, decimals(3)) for header, key in values.items()),
        Column("p", "pvalue", p_value),
        Column("Passes", "passes"),
        *(Column(f"{kind.partition('_')[2].capitalize()} %", kind, percent) for kind in kinds),
    )
    failed = sum(found["failed"].values())
    note = prose(
        f"From {found['replications']:,} {found['samples']} (seed {found['seed']}). Were the model true,",
        "95% would pass the cut-off; 'if true' is their median, and p the share that fit as badly as yours.",
        f"The percentages say how often the cut-off notices one omitted {' or '.join(kinds.values())} "
        f"of {found['left_out']:g}, standardized." * bool(kinds),
        f"{failed:,} fits failed and are not counted." * bool(failed),
    )
    yield tabulate("Cut-Offs Simulated for This Model", rows, columns, note)


def _modindices(fit: Json) -> Table:
    columns = (
        Column("Parameter", parameter_name),
        Column("Group", lambda row: group_name(fit, row)),
        Column("MI", "mi", decimals(2)),
        Column("Scaled", "mi_scaled", decimals(2)),
        Column("EPC", "epc", in_units),
    )
    rows, test = fit.get("modindices", []), "the unscaled χ²" if "chisq_scaled" in fit["measures"] else "χ²"
    note = (
        f"MI = the expected fall in {test} if that parameter alone were freed; EPC = its expected change. "
        f"{sum((row.get('mi_scaled') or row['mi']) > _NOTABLE_INDEX for row in rows):,} of "
        f"{len(rows):,} pass {_NOTABLE_INDEX}; "
        "--json lists all. "
        "A change that these data suggest needs new data to confirm it."
    )
    return tabulate("Largest Modification Indices", rows[:_LISTED], columns, note)


def _residual_plots(fit: Json) -> Iterator[Plot]:
    note = "Sample less implied correlations. Those beyond ±.10 show where the model misses."
    for group, suffix, _ in by_group(fit) if fit.get("residual_map") and fit["measures"]["df"] > 0 else ():
        yield Plot(f"Residual Correlations{suffix}", partial(_residual_map, fit, group), note)


def _residual_map(fit: Json, group: int) -> Figure:
    observed = {row[side] for row in fit["residual_map"] for side in ("lhs", "rhs")}
    named = (row[side] for row in fit["parameters"] for side in ("lhs", "rhs"))
    names = [name for name in dict.fromkeys(named) if name in observed]
    place, values = {name: at for at, name in enumerate(names)}, np.full((len(names), len(names)), np.nan)
    for row in fit["residual_map"]:
        if row["group"] == group and row["residual"] is not None:
            column, line = sorted((place[row["lhs"]], place[row["rhs"]]))
            values[line, column] = row["residual"]
    limit = max(0.2, np.abs(np.nan_to_num(values)).max())
    return heat_map(values[1:, :-1], names[1:], names[:-1], limit, "Residual correlation")

"""A model fitted by maximum likelihood or least squares."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fsel.analyses.check.text import Json, parameter_name
from fsel.analyses.fit.reliability_tables import reliability_tables
from fsel.diagnostics import counted, listing
from fsel.diagnostics.phrases import label
from fsel.render import wording
from fsel.render.charts import by_group, diagrams, heat_map
from fsel.render.document import Column, Document, Plot, Table, decimals, in_units, p_value, prose, tabulate
from fsel.render.estimates import estimate_tables, group_name
from fsel.render.fit_summary import headline, scaling, verdict
from fsel.render.indices import fit_sentence, fit_table
from fsel.render.plots import Figure
from fsel.render.sample import sample_lines

_INDICES_SHOWN = 20


def paper(fit: Json) -> Document:
    word, findings = "not converged", [wording.fault(fit)]
    if fit["converged"]:
        word, reasons = verdict(headline(fit["measures"]))
        word += "" if fit["admissible"] else ", but inadmissible"
        findings += [prose(f"{fit_sentence(fit['measures'])}.", scaling(fit["measures"])), reasons]
    return Document(
        f"{model_kind(fit).capitalize()}: {fit['name']}",
        f"Fit: {word}",
        [*findings, prose(sample_lines(fit["data"])), *fit.get("advice", ())],
        [fit_table([fit], fit["n"]), *_cutoffs(fit), *estimate_tables(fit), *reliability_tables(fit), _modindices(fit)],
        [*diagrams(fit), *_residual_plots(fit)],
        _methods(fit),
    )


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
        f"was estimated by {wording.estimator(fit)} in {wording.software()}.",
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
            f"taken as good (Hu & Bentler, 1999). The model gave {fit_sentence(fit['measures'])}.",
            scaling(fit["measures"]),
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
    if found := fit.get("cutoffs"):
        values = {"Observed": "observed", "Median if true": "median", "Cut-off": "cutoff"}
        columns = (
            Column("Index", lambda row: label(row["name"])),
            *(Column(header, key, decimals(3)) for header, key in values.items()),
            Column("p", "pvalue", p_value),
            Column("Passes", "passes"),
        )
        note = f"From {found['replications']:,} normal samples. Were the model true, 95% would pass the cut-off."
        yield tabulate("Cut-Offs Simulated for This Model", found["indices"], columns, note)


def _modindices(fit: Json) -> Table:
    columns = (
        Column("Parameter", parameter_name),
        Column("Group", lambda row: group_name(fit, row)),
        Column("MI", "mi", decimals(2)),
        Column("EPC", "epc", in_units),
    )
    note = "MI = modification index, the expected fall in the unscaled χ²; EPC = expected parameter change."
    return tabulate("Largest Modification Indices", fit.get("modindices", [])[:_INDICES_SHOWN], columns, note)


def _residual_plots(fit: Json) -> Iterator[Plot]:
    note = "Sample less implied correlations. Those beyond ±.10 show where the model misses."
    for group, suffix, _ in by_group(fit) if fit.get("residuals") and fit["measures"]["df"] > 0 else ():
        yield Plot(f"Residual Correlations{suffix}", partial(_residual_map, fit, group), note)


def _residual_map(fit: Json, group: int) -> Figure:
    observed = {row[side] for row in fit["residuals"] for side in ("lhs", "rhs")}
    named = (row[side] for row in fit["parameters"] for side in ("lhs", "rhs"))
    names = [name for name in dict.fromkeys(named) if name in observed]
    place, values = {name: at for at, name in enumerate(names)}, np.full((len(names), len(names)), np.nan)
    for row in fit["residuals"]:
        if row["group"] == group and row["residual"] is not None:
            column, line = sorted((place[row["lhs"]], place[row["rhs"]]))
            values[line, column] = row["residual"]
    limit = max(0.2, np.abs(np.nan_to_num(values)).max())
    return heat_map(values[1:, :-1], names[1:], names[:-1], limit, "Residual correlation")

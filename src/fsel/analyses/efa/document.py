"""An exploratory factor analysis."""

from functools import partial

import numpy as np

from fsel.analyses.check.text import Json
from fsel.analyses.efa.text import METHOD_NAMES, SALIENT
from fsel.diagnostics import counted
from fsel.render import wording
from fsel.render.charts import heat_map
from fsel.render.document import Cell, Document, Numeral, Plot, Table, correlation_table, decimals, prose, share
from fsel.render.indices import fit_sentence, fit_table
from fsel.render.plots import COLOURS, Figure, drawing
from fsel.render.sample import sample_lines
from fsel.render.text import bounded

KEPT_BY = "estimating the covariances by EM, which assumes that values are missing at random"


def paper(result: Json) -> Document:
    factors, measures = result["factors"], result["measures"]
    explained = f"{sum(factor['share'] for factor in result['variance']):.1%} of the variance"
    tables = [_pattern(result)]
    if result["rotation"]["oblique"]:
        tables.append(correlation_table("Factor Correlations", factors, result["factor_correlations"]))
    if tested := "chisq" in measures:
        tables.append(fit_table([{**result, "name": counted(len(factors), "factor")}], result["n"]))
    fit = f"The solution gave {fit_sentence(measures)}." if tested else ""
    loadings = np.array([row["values"] for row in result["loadings"]], dtype=float)
    return Document(
        "Exploratory factor analysis",
        f"{counted(len(factors), 'factor')}, with {explained}" if result["converged"] else "Not converged",
        [wording.fault(result), _how(result), fit, prose(sample_lines(result["data"]))],
        tables,
        [
            Plot("Loadings", partial(heat_map, loadings, result["items"], factors, 1.0, "Standardized loading")),
            Plot(
                "Scree",
                partial(_scree, result["eigenvalues"], len(factors)),
                "Filled points are as many as the factors.",
            ),
        ],
        prose(
            f"An exploratory analysis of {counted(len(result['items']), 'item')} was run in {wording.software()}.",
            wording.sample(result["data"], KEPT_BY),
            _how(result),
            f"The solution accounted for {explained}.",
            fit,
            wording.fault(result),
        ),
    )


def _how(result: Json) -> str:
    rotation, factors = result["rotation"], counted(len(result["factors"]), "factor")
    text = f"We extracted {factors} from {wording.matrix(result)} by {METHOD_NAMES[result['method']]}"
    if rotation["name"] == "none":
        return f"{text}, without rotation."
    settings = ["oblique" if rotation["oblique"] else "orthogonal"]
    settings += [f"{name} {rotation[name]:g}" for name in ("power", "epsilon") if rotation[name] is not None]
    weights = "with" if rotation["normalize"] else "without"
    return (
        f"{text}, and rotated them by {rotation['name']} ({', '.join(settings)}) {weights} Kaiser normalization, "
        f"taking the best of {counted(rotation['starts'], 'start')}."
    )


def _pattern(result: Json) -> Table:
    rows: list[list[Cell]] = [
        [
            row["item"],
            *(Numeral(value, bounded(value, 2), abs(value) >= SALIENT) for value in row["values"]),
            share(2)(row["communality"]),
        ]
        for row in result["loadings"]
    ]
    rows.append(["Variance", *(decimals(2)(factor["explained"]) for factor in result["variance"]), ""])
    rows.append(["% of total", *(decimals(1)(100 * factor["share"]) for factor in result["variance"]), ""])
    note = prose(
        f"N = {result['n']:,}.", _how(result), "Loadings are standardized; those of .30 or more in size are bold."
    )
    title = "Factor Pattern" if result["rotation"]["oblique"] else "Factor Loadings"
    return Table(title, ["Item", *result["factors"], "Communality"], rows, note)


def _scree(eigenvalues: list[float], factors: int) -> Figure:
    roots = eigenvalues[: max(20, factors + 5)]
    with drawing(5.5, 3) as figure:
        axes = figure.subplots()
        axes.axhline(1, color=COLOURS[-1], linestyle=":", linewidth=1)
        axes.plot(range(1, len(roots) + 1), roots, "o-", color=COLOURS[0], markerfacecolor="white", linewidth=1)
        axes.plot(range(1, factors + 1), roots[:factors], "o", color=COLOURS[0])
        axes.set(xlabel="Component", ylabel="Eigenvalue of the correlations", ylim=(0, None))
        axes.xaxis.get_major_locator().set_params(integer=True)
        return figure

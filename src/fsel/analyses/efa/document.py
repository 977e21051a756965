"""An exploratory factor analysis."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fsel.diagnostics import counted, listing
from fsel.estimators.registry import ML
from fsel.render import wording
from fsel.render.charts import heat_map
from fsel.render.document import (
    Cell,
    Document,
    Json,
    Numeral,
    Passage,
    Plot,
    Table,
    correlation_table,
    decimals,
    prose,
    share,
)
from fsel.render.fit_summary import measure_lines
from fsel.render.indices import fit_sentence, fit_table
from fsel.render.numerals import bounded, number, p_equals
from fsel.render.plots import COLOURS, Figure, drawing
from fsel.render.sample import item_lines
from fsel.render.wording import METHOD_NAMES

SALIENT = 0.3


def efa_document(result: Json) -> Document:
    factors, measures = result["factors"], result["measures"]
    explained = f"{sum(factor['share'] for factor in result['variance']):.1%} of the variance"
    parts: list[Table | Passage] = [_pattern(result)]
    if result["rotation"]["oblique"]:
        parts.append(correlation_table("Factor Correlations", factors, result["factor_correlations"]))
    fit = [f"Root mean square residual correlation {number(measures['rmsr'])}."]
    if tested := "chisq" in measures:
        parts.append(
            fit_table(ML, [{**result, "name": counted(len(factors), "factor")}], result["n"])._replace(shown=0)
        )
        corrected = (
            f"With Bartlett's correction, χ² = {number(measures['chisq_bartlett'])}, "
            f"{p_equals(measures['pvalue_bartlett'])}."
        )
        fit = [*measure_lines(measures), corrected * (measures["df"] > 0), *fit]
    loadings = np.array([row["values"] for row in result["loadings"]], dtype=float)
    verdict = f"{counted(len(factors), 'factor')}, with {explained}" + ", but INADMISSIBLE" * bool(result["heywood"])
    return Document(
        "Exploratory factor analysis",
        item_lines(result),
        verdict if result["converged"] else "NOT CONVERGED",
        [
            wording.fault(result),
            f"Heywood case in {listing(result['heywood'])}." * bool(result["heywood"]),
            _how(result),
        ],
        [*parts, Passage("Fit", fit * result["converged"]), _rivals(result["rotation"]["optima"])],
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
            wording.sample(result["data"], wording.BY_EM),
            _how(result),
            f"The solution accounted for {explained}.",
            f"The solution gave {fit_sentence(measures)}." if tested else "",
            wording.fault(result),
        ),
        wording.fault(result),
    )


def _rivals(optima: Sequence[Json]) -> Passage:
    moves = [
        "shown above",
        *(f"moves {listing(optimum['moved'])}" if optimum["moved"] else "no item moves" for optimum in optima[1:]),
    ]
    lines = [
        f"criterion {optimum['criterion']:.5g}, from {counted(optimum['starts'], 'start')}: {move}"
        for optimum, move in zip(optima, moves, strict=False)
    ]
    return Passage(
        "Rival optima of the rotation (lower is better; --json has their loadings)",
        lines * (len(optima) > 1),
        listed=True,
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
    note = "Loadings are standardized; those of .30 or more in size are marked."
    title = "Factor Pattern" if result["rotation"]["oblique"] else "Factor Loadings"
    return Table(title, ["Item", *result["factors"], "Communality"], rows, note, f"N = {result['n']:,}. {_how(result)}")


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

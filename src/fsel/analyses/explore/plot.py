"""LCV and the scree by number of factors."""

from typing import Any

from fsel.render.document import Json
from fsel.render.plots import COLOURS, Figure, drawing

_GREY = "#777777"
_MARKERS = "osD^vP*X"


def exploration_figure(result: Json) -> Figure:
    with drawing(9, 4.3) as figure:
        left, right = figure.subplots(1, 2)
        _scores(left, result)
        _scree(right, result)
        for axes in (left, right):
            axes.xaxis.get_major_locator().set_params(integer=True)
            axes.legend(fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=4, columnspacing=1)
        return figure


def _scores(axes: Any, result: Json) -> None:
    scored = [row for row in result["scores"] if row["lcv"] is not None]
    best, basis = max(row["lcv"] for row in scored), result["basis"]
    axes.axhspan(0.99 * best, best, color="#eeeeee", label="within 1% of the best")
    methods = dict.fromkeys(row["method"] for row in scored)
    for method, colour, marker in zip(methods, COLOURS, _MARKERS, strict=False):
        points = [(row["factors"], row["lcv"] or float("nan")) for row in result["scores"] if row["method"] == method]
        axes.plot(*zip(*points, strict=True), color=colour, marker=marker, markersize=4, linewidth=1, label=method)
    if result["unstructured_lcv"] is not None:
        axes.axhline(result["unstructured_lcv"], color=_GREY, linestyle="--", linewidth=1, label="unstructured")
    if basis["lcv"] is not None:
        axes.plot(basis["factors"], basis["lcv"], "o", markersize=11, fillstyle="none", color="black", label="used")
    axes.set(title=f"Cross-validation in {result['folds']:,} folds", xlabel="Number of factors", ylabel="LCV")


def _scree(axes: Any, result: Json) -> None:
    shown = max(15, result["chosen"]["kaiser"] + 2, *(row["factors"] + 2 for row in result["scores"]))
    roots, chance = result["eigenvalues"][:shown], result["parallel_eigenvalues"][:shown]
    numbers = range(1, len(roots) + 1)
    axes.axhline(1, color=_GREY, linestyle=":", linewidth=1)
    axes.plot(numbers, roots, color=COLOURS[0], marker="o", markersize=4, linewidth=1, label="data")
    axes.plot(numbers, chance, color=COLOURS[1], linestyle="--", linewidth=1, label="chance, 95th percentile")
    axes.set(title="Scree", xlabel="Component", ylabel="Eigenvalue of the correlations", ylim=(0, None))

"""An exploration of the number of scales and their items."""

from collections.abc import Sequence
from functools import partial

from fsel.analyses.check.text import Json
from fsel.analyses.efa.document import KEPT_BY
from fsel.analyses.efa.text import METHOD_NAMES
from fsel.analyses.explore.plot import exploration_figure
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.document import Column, Document, Plot, Table, count, decimals, lcv_score, prose, share, tabulate
from fsel.render.sample import sample_lines

LCV_COLUMNS = (Column("LCV", "lcv", lcv_score), Column("% below best", "percent_below_best", decimals(2)))
LCV_NOTE = "LCV = likelihood cross-validation: higher is better, and within 1% of the best is competitive."
_CRITERIA = {
    "lcv": "Highest LCV",
    "lcv_simplest": "Fewest within 1% of the highest LCV",
    "parallel": "Parallel analysis",
    "map": "Minimum average partial",
    "bic": "BIC",
    "aic": "AIC",
    "kaiser": "Eigenvalues above 1",
}
_CAUTION = "All cases helped to allocate the items, so the model is exploratory and needs confirmation on other data."


def paper(result: Json) -> Document:
    basis, chosen, scales = result["basis"], result["chosen"], result["scales"]
    choice = (
        f"LCV was highest with {counted(chosen['lcv'], 'factor')}, and the fewest within 1% of that was "
        f"{chosen['lcv_simplest']}; parallel analysis suggested {chosen['parallel']}."
    )
    built = (
        f"The scales were built on {counted(basis['factors'], 'factor')} by {METHOD_NAMES[basis['method']]}. {_CAUTION}"
    )
    built = built if scales else "No factor model predicted 1% better than independent items."
    free = {"lcv": result["unstructured_lcv"], "percent_below_best": result["unstructured_percent_below_best"]}
    scores = Column("Method", "method"), Column("Factors", "factors", count), *LCV_COLUMNS
    criteria = [{"name": name, "factors": chosen[key]} for key, name in _CRITERIA.items()]
    methods = listing(dict.fromkeys(METHOD_NAMES[row["method"]] for row in result["scores"]))
    most = max(row["factors"] for row in result["scores"])
    return Document(
        f"Exploration of {counted(len(result['items']), 'item')}",
        counted(len(scales), "scale") if scales else "No scales",
        [choice, built, prose(sample_lines(result["data"]))],
        [
            tabulate(
                "Cross-Validation Scores", [*result["scores"], {"method": "unstructured", **free}], scores, LCV_NOTE
            ),
            tabulate("Number of Factors by Criterion", criteria, (Column("Criterion", "name"), scores[1])),
            scales_table(scales, bool(result["data"].get("ordered"))),
        ],
        [Plot("Cross-Validation and Scree", partial(exploration_figure, result))],
        prose(
            f"The dimensionality of {counted(len(result['items']), 'item')} was explored in {wording.software()}.",
            wording.sample(result["data"], KEPT_BY),
            f"Up to {counted(most, 'factor')} were extracted from {wording.matrix(result)} by {methods}.",
            wording.cross_validation(result, result["data"]),
            "For ordinal items, each fold's correlations were approximated by jackknife pseudo-values, which is "
            "fsel's own extension of that method." * bool(result["data"].get("ordered")),
            choice,
            built,
        ),
        result["selected"] if scales else "",
    )


def scales_table(scales: Sequence[Json], ordinal: bool = False) -> Table:
    items = Column("Items", lambda scale: [item + " (R)" * (item in scale["reversed"]) for item in scale["items"]])
    columns = Column("Scale", "name"), Column("α", "alpha", share(2)), items
    kind = "ordinal alpha, from the correlations of the latent responses" if ordinal else "Cronbach's alpha"
    return tabulate("Scales", scales, columns, f"α = {kind}; (R) = reversed within its scale.")

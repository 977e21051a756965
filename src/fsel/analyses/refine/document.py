"""A refinement of an allocation.

The diagram needs the key `parameters`, as in a fit, and the residual plots `figure`, a function that draws them.
"""

from collections.abc import Iterator
from functools import partial

from fsel.analyses.check.text import Json
from fsel.analyses.explore.document import LCV_COLUMNS, LCV_NOTE, scales_table
from fsel.analyses.refine.text import optimism, step_name, variant_name
from fsel.diagnostics import counted
from fsel.render import wording
from fsel.render.charts import bars, diagrams
from fsel.render.document import Column, Document, Plot, Table, count, decimals, prose, share, tabulate, under_headings
from fsel.render.indices import fit_sentence, fit_table
from fsel.render.sample import sample_lines

_STEPS = (
    Column("Step", step_name),
    LCV_COLUMNS[0],
    Column("Gain %", "gain", decimals(3)),
    Column("SE", "gain_se", decimals(3)),
    Column("Holdout gain %", "holdout_gain", decimals(3)),
    Column("SE", "holdout_gain_se", decimals(3)),
)


def paper(result: Json) -> Document:
    title, name = f"Refinement of {result['name']}", partial(variant_name, single=len(result["scales"]) == 1)
    columns = Column("Loadings, scales", name), Column("Parameters", "npar", count), *LCV_COLUMNS
    variants = tabulate("Variants of the Given Allocation", result["variants"], columns, LCV_NOTE)
    if not result["converged"]:
        return Document(title, "Not converged", ["There is no final model."], [variants])
    steps = [step_name(step) for step in result["path"][1:]]
    changes = f"The steps taken were: {'; '.join(steps)}." * bool(steps)
    holdout = result["holdout"]
    return Document(
        title,
        counted(len(steps), "change") + " to the model" if steps else "The model stands as given",
        [wording.fault(result), changes, optimism(result), prose(sample_lines(result["data"]))],
        [variants, *_tables(result)],
        list(_plots(result)),
        prose(
            f"An allocation of {counted(len(result['items']), 'item')} to scales was examined in {wording.software()}.",
            wording.sample(result["data"]),
            f"A further {holdout['data']['rows_used']:,} cases were kept back from the search." if holdout else "",
            wording.cross_validation(result, result["data"]),
            "Items could move between scales, and could be removed while the joint loss in LCV stayed within",
            f"{result['tolerance']:g}%.",
            "A residual covariance or cross-loading was added only if one half of the cases suggested it and the "
            "other half confirmed it." * bool(result["max_additions"]),
            changes or "No change was called for.",
            f"The final model gave {fit_sentence(result['measures']['final'])}.",
            "It was chosen on these cases, so it is exploratory and its fit is optimistic." * result["exploratory"],
            wording.fault(result),
        ),
        result["selected"],
    )


def _tables(result: Json) -> Iterator[Table]:
    yield tabulate("Steps of the Refinement", result["path"], _STEPS, "Gains are in percent of the step before.")
    sets = {"": result["measures"], ", holdout": (result["holdout"] or {}).get("measures") or {}}
    models = [{"name": name + where, "measures": own} for where, pair in sets.items() for name, own in pair.items()]
    yield fit_table(models, None)
    yield scales_table(result["scales"])
    worth = {row["item"]: row["worth"] for row in result["items"]}
    columns = Column("Item", "item"), Column("Loading", "loading", share(2))
    note = "Loadings are standardized. Worth is the share of LCV that is lost when the item's loadings are zero."
    rows = under_headings(result["key"], lambda row: row["scale"])
    yield tabulate("Items", rows, (*columns, Column("Worth %", lambda row: worth.get(row["item"]), decimals(3))), note)


def _plots(result: Json) -> Iterator[Plot]:
    if "parameters" in result:
        yield from diagrams(result, "Path Diagram of the Final Model")
    worth = {"Worth, % of LCV": [row["worth"] for row in result["items"]]}
    yield Plot("Worth of Each Item", partial(bars, worth, [row["item"] for row in result["items"]], 2))
    if "figure" in result:
        yield Plot("Item Residuals", result["figure"])

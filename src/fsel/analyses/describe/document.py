"""The description of items and scales."""

from functools import partial

from fsel.analyses.check.text import Json
from fsel.analyses.describe.text import WEAK, factorability, flags
from fsel.analyses.efa.document import KEPT_BY
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.charts import bars
from fsel.render.document import (
    Column,
    Document,
    Plot,
    count,
    decimals,
    interval,
    prose,
    share,
    tabulate,
    under_headings,
)
from fsel.render.sample import sample_lines
from fsel.render.text import bounded, p_equals


def _keyed(row: Json) -> str:
    return str(row["item"]) + " (R)" * row["reversed"]


_ITEMS = (
    Column("Item", _keyed),
    Column("Missing", "missing", count),
    Column("M", "mean", decimals(2)),
    Column("SD", "sd", decimals(2)),
    Column("Skewness", "skew", decimals(2)),
    Column("Kurtosis", "kurtosis", decimals(2)),
    Column("Floor %", lambda row: 100 * row["floor"], decimals(1)),
    Column("Ceiling %", lambda row: 100 * row["ceiling"], decimals(1)),
    Column("Item–total", "item_total", share(2)),
    Column("α if deleted", "alpha_if_dropped", share(2)),
)
_ITEMS_NOTE = (
    "(R) = reversed. M to Ceiling are of the answers as given. Item–total = the keyed item's correlation with the sum "
    "of the others."
)
_SCALES = (
    Column("Scale", "name"),
    Column("Items", lambda row: len(row["items"]), count),
    Column("α", "alpha", share(2)),
    Column("95% CI", interval("alpha_ci_lower", "alpha_ci_upper", share(2))),
    Column("Ordinal α", "alpha_ordinal", share(2)),
    Column("Mean correlation", "mean_correlation", share(2)),
)


def paper(result: Json) -> Document:
    rows, scales = result["items"], result["scales"]
    size = f"{counted(len({row['item'] for row in rows}), 'item')} in {counted(len(scales), 'scale')}"
    alphas = listing(
        (f"{bounded(row['alpha'], 2)} for {row['name']}" for row in scales if row["alpha"] is not None), 30
    )
    totals = {"Item–total correlation": [row["item_total"] for row in rows]}
    draw = partial(bars, totals, [_keyed(row) for row in rows], 2, WEAK)
    return Document(
        "Items and scales",
        size,
        [*flags(result), *factorability(result), prose(sample_lines(result["data"]))],
        [
            tabulate(
                "Item Statistics",
                under_headings(rows, lambda row: row["scale"]),
                _ITEMS,
                f"N = {result['n']:,}. {_ITEMS_NOTE}",
            ),
            tabulate("Internal Consistency", scales, _SCALES, "α = Cronbach's alpha of the keyed items."),
        ],
        [Plot("Item–Total Correlations", draw, "Items short of the dashed line, at .30, are worth a look.")],
        prose(
            f"We described {size} in {wording.software()}.",
            wording.sample(result["data"], KEPT_BY),
            wording.key(result),
            f"Cronbach's alpha was {alphas}." * bool(alphas),
            _adequacy(result),
        ),
    )


def _adequacy(result: Json) -> str:
    if result["kmo"] is None:
        return ""
    test = result["bartlett"]
    return (
        f"The Kaiser–Meyer–Olkin measure was {bounded(result['kmo'], 2)}, and Bartlett's test of sphericity gave "
        f"χ²({test['df']}) = {test['chisq']:.2f}, {p_equals(test['pvalue'])}."
    )

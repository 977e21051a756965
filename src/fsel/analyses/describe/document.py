"""The description of items and scales."""

from collections.abc import Callable, Iterator
from functools import partial

from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.charts import bars
from fsel.render.document import (
    Cell,
    Column,
    Document,
    Json,
    Plot,
    count,
    decimals,
    in_units,
    interval,
    prose,
    share,
    tabulate,
    under_headings,
)
from fsel.render.numerals import bounded, p_equals
from fsel.render.sample import sample_lines
from fsel.render.scales import key_passage

WEAK, _CROWDED, _LOW_KMO = 0.3, 0.4, 0.5


def _in_own_units(name: str) -> Callable[[Json], Cell]:
    return lambda row: decimals(2)(row[name]) if 0.1 < row["sd"] < 1e4 else in_units(row[name])


def _keyed(row: Json) -> str:
    return str(row["item"]) + " (R)" * row["reversed"]


_ITEMS = (
    Column("Item", _keyed),
    Column("Missing", "missing", count),
    Column("M", _in_own_units("mean")),
    Column("SD", _in_own_units("sd")),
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


def description_document(result: Json) -> Document:
    rows, scales = result["items"], result["scales"]
    size = f"{counted(len({row['item'] for row in rows}), 'item')} in {counted(len(scales), 'scale')}"
    alphas = listing(
        (f"{bounded(row['alpha'], 2)} for {row['name']}" for row in scales if row["alpha"] is not None), 30
    )
    ends = "the ends of the range" if result["range"] else "the lowest and highest answers seen"
    lumped = " The items were taken as one scale. For several, name a model: fsel describe MODEL DATA." * (
        scales[0]["name"] == "all items"
    )
    totals = {"Item–total correlation": [row["item_total"] for row in rows]}
    draw = partial(bars, totals, [_keyed(row) for row in rows], 2, WEAK)
    return Document(
        "Items and scales",
        [sample_lines(result["data"])],
        size,
        [*flags(result), *factorability(result)],
        [
            tabulate(
                "Item Statistics",
                under_headings(rows, lambda row: row["scale"]),
                _ITEMS,
                f"{_ITEMS_NOTE} Floor and ceiling are the shares at {ends}.",
                f"N = {result['n']:,}.",
            ),
            tabulate("Internal Consistency", scales, _SCALES, "α = Cronbach's alpha of the keyed items." + lumped),
            key_passage(result),
        ],
        [Plot("Item–Total Correlations", draw, "Items short of the dashed line, at .30, are worth a look.")],
        prose(
            f"We described {size} in {wording.software()}.",
            wording.sample(result["data"], wording.BY_EM),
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


def factorability(result: Json) -> Iterator[str]:
    if result["kmo"] is None:
        return
    test, mardia = result["bartlett"], result["mardia"]
    yield f"KMO = {result['kmo']:.3f}; 0.8 and more is good, and below {_LOW_KMO} the items share too little."
    yield f"Bartlett's test of no correlation: χ²({test['df']:,}) = {test['chisq']:,.1f}, {p_equals(test['pvalue'])}."
    heavy = " With such heavy tails, fit with --estimator mlr or --ordered." * (mardia["z"] > 3)
    yield (
        f"Mardia's kurtosis is {mardia['kurtosis']:,.1f}, against {mardia['expected']:,.1f} for normal data "
        f"(z = {mardia['z']:.1f}, {p_equals(mardia['pvalue'])}).{heavy}"
    )


def flags(result: Json) -> Iterator[str]:
    tests = {
        f"Item-total correlation below {WEAK}": lambda row: row["item_total"] is not None and row["item_total"] < WEAK,
        f"More than {_CROWDED:.0%} at the floor or ceiling": lambda row: (
            max(row["floor"], row["ceiling"]) > _CROWDED and row["max"] - row["min"] > 1
        ),
        f"KMO below {_LOW_KMO}": lambda row: row["kmo"] is not None and row["kmo"] < _LOW_KMO,
    }
    for text, applies in tests.items():
        if items := dict.fromkeys(row["item"] for row in result["items"] if applies(row)):
            yield f"{text}: {listing(items, 30)}."
    if lines := result["straight_lining"]:
        places = listing((row["id"] or row["place"] for row in lines), 12)
        yield f"One answer throughout, in {counted(len(lines), 'row')}: {places}. They were kept."

"""The report of `fsel describe`."""

from collections.abc import Iterator

from fsel.analyses.check.text import Json
from fsel.analyses.scores.text import key_section
from fsel.diagnostics import counted, listing
from fsel.render.sample import sample_lines
from fsel.render.text import estimate, number, p_equals, page, paragraph, section, table

WEAK = 0.3
_CROWDED = 0.4
_LOW_KMO = 0.5
_HEADER = ("missing", "mean", "SD", "skew", "floor", "ceiling", "item-total", "α without")


def describe_report(result: Json) -> str:
    items = {row["item"]: row for row in result["items"]}
    return page(
        section(counted(len(items), "item"), sample_lines(result["data"])),
        _items(result),
        _scales(result),
        key_section(result["scales"], result["key_stated"]),
        section("Worth factoring?", *map(paragraph, factorability(result))),
        section("Worth a look", *map(paragraph, flags(result))),
    )


def interval(row: Json, name: str) -> str:
    ends = [number(row.get(f"{name}_ci_{end}")) for end in ("lower", "upper")]
    return f"[{', '.join(ends)}]" if all(ends) else ""


def _items(result: Json) -> str:
    lines: list[list[str]] = []
    for scale in result["scales"]:
        lines += [[""] * (1 + len(_HEADER))] * bool(lines) + [[scale["name"], *_HEADER]]
        lines += [_item(row) for row in result["items"] if row["scale"] == scale["name"]]
    ends = "the ends of the range" if result["range"] else "the lowest and highest answers seen"
    note = (
        "(R) marks a reversed item. Means to ceilings are of the answers as given; floor and ceiling are the shares "
        f"at {ends}. Item-total is the keyed item's correlation with the sum of the others."
    )
    return page(table((), lines, indent=""), paragraph(note))


def _item(row: Json) -> list[str]:
    small = not 0.1 < row["sd"] < 1e4
    return [
        f"  {row['item']}{' (R)' * row['reversed']}",
        f"{row['missing']:,}",
        *(estimate(row[name]) if small else number(row[name], 2) for name in ("mean", "sd")),
        number(row["skew"], 2),
        *(f"{row[name]:.0%}" for name in ("floor", "ceiling")),
        *(number(row[name], 2) for name in ("item_total", "alpha_if_dropped")),
    ]


def _scales(result: Json) -> str:
    ordinal = any("alpha_ordinal" in row for row in result["scales"])
    rows = [
        [
            *(row["name"], str(len(row["items"])), number(row["alpha"]), interval(row, "alpha")),
            *[number(row.get("alpha_ordinal"))] * ordinal,
            number(row["mean_correlation"]),
        ]
        for row in result["scales"]
    ]
    lumped = [row["name"] for row in result["scales"]] == ["all items"]
    note = "The items were taken as one scale. For several, name a model: fsel describe MODEL DATA." * lumped
    header = ("", "items", "alpha", "95% interval", *["ordinal alpha"] * ordinal, "mean r")
    return section("Scales", table(header, rows), note and paragraph(note))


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

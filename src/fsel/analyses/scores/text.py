"""What `fsel scores` writes: the scores as CSV, and a summary of them."""

from collections.abc import Iterator, Sequence

from fsel.analyses.check.text import Json
from fsel.diagnostics import counted, listing
from fsel.render.sample import group_suffix, sample_lines
from fsel.render.text import estimate, number, page, paragraph, section, table

_METHODS = {"regression": "regression scores", "bartlett": "Bartlett scores", "summated": "item means"}


def scores_report(result: Json) -> str:
    modal = result["method"] == "regression" and result["data"].get("ordered")
    title = f"{result['name']}: {'posterior modes' if modal else _METHODS[result['method']]}"
    scored = f"Scored: {counted(result['scored']['rows'], 'row')} of {result['scored']['name']}."
    rows = [
        [
            row["name"] + group_suffix(result["data"], row["group"]),
            *(f"{count:,}" for count in (len(row["items"]), row["min_items"], row["scored"])),
            estimate(row["mean"], row["sd"]),
            estimate(row["sd"]),
            number(row["determinacy"]),
        ]
        for row in result["scales"]
    ]
    note = "Determinacy is the correlation of a score with its factor, for someone who answered every item."
    return page(
        section(title, sample_lines(result["data"]), paragraph(scored)),
        section("Scores", table(("", "items", "needed", "scored", "mean", "SD", "determinacy"), rows), paragraph(note)),
        key_section(result["scales"], result["key_stated"], *_remarks(result["scales"])),
    )


def key_section(scales: Sequence[Json], stated: bool, *remarks: str) -> str:
    """The reversed items of each scale."""
    reverse = {row["name"]: row["reversed"] for row in scales if row["reversed"]}
    lines = [f"Reversed in {name}: {listing(items, len(items))}." for name, items in reverse.items()]
    title = "Key, as stated" if stated else "Key, from the signs of the loadings"
    return section(title, *map(paragraph, [*(lines or ["No item is reversed."]), *remarks]))


def _remarks(scales: Sequence[Json]) -> Iterator[str]:
    if ranges := dict.fromkeys(tuple(row["range"]) for row in scales if row["range"] and row["reversed"]):
        yield f"A reversed answer x counts as {listing(f'{low + high:g} − x' for low, high in ranges)}."
    if turned := dict.fromkeys(row["name"] for row in scales if row["turned"]):
        yield f"In the fit, {listing(turned, 99)} point against the scale, so those scores have their signs changed."

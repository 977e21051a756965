"""Scales and their keys."""

from collections.abc import Sequence

from fsel.diagnostics import listing
from fsel.render.document import Column, Json, Passage, Table, decimals, lcv_score, share, tabulate

LCV_COLUMNS = (Column("LCV", "lcv", lcv_score), Column("% below best", "percent_below_best", decimals(2)))
LCV_NOTE = "LCV = likelihood cross-validation: higher is better, and within 1% of the best is competitive."


def key_passage(result: Json, *remarks: str) -> Passage:
    """From the keys `scales` and `key_stated`."""
    reverse = {row["name"]: row["reversed"] for row in result["scales"] if row["reversed"]}
    lines = [f"Reversed in {name}: {listing(items, len(items))}." for name, items in reverse.items()]
    title = "Key, as stated" if result["key_stated"] else "Key, from the signs of the loadings"
    return Passage(title, [*(lines or ["No item is reversed."]), *remarks])


def scales_table(scales: Sequence[Json], ordinal: bool = False) -> Table:
    items = Column("Items", lambda scale: [item + " (R)" * (item in scale["reversed"]) for item in scale["items"]])
    columns = Column("Scale", "name"), Column("α", "alpha", share(2)), items
    kind = "ordinal alpha, from the correlations of the latent responses" if ordinal else "Cronbach's alpha"
    return tabulate("Scales", scales, columns, f"α = {kind}; (R) = reversed within its scale.")

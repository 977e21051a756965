"""A summary of scores. No person's score enters it."""

from collections.abc import Iterator, Sequence

from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.document import Column, Document, Json, count, in_units, prose, share, tabulate, under_headings
from fsel.render.estimates import group_name
from fsel.render.sample import sample_lines
from fsel.render.scales import key_passage
from fsel.render.wording import estimator_of

_METHODS = {"regression": "regression scores", "bartlett": "Bartlett scores", "summated": "means of the answered items"}
_COLUMNS = (
    Column("Scale", "name"),
    Column("Items", lambda row: len(row["items"]), count),
    Column("Answers needed", "min_items", count),
    Column("n", "scored", count),
    Column("M", lambda row: None if row["mean"] is None else in_units(row["mean"], row["sd"])),
    Column("SD", "sd", in_units),
    Column("Determinacy", "determinacy", share(2)),
)


def scores_document(result: Json) -> Document:
    modal = result["method"] == "regression" and result["data"].get("ordered")
    method = "posterior modes" if modal else _METHODS[result["method"]]
    rows = under_headings(result["scales"], lambda row: group_name(result, row))
    note = "Determinacy = the correlation of a score with its factor, for someone who answered every item."
    return Document(
        f"Scores: {result['name']}",
        [sample_lines(result["data"])],
        f"{method[0].upper()}{method[1:]} for {counted(result['scored']['rows'], 'row')} of {result['scored']['name']}",
        [wording.fault(result)],
        [tabulate("Scores", rows, _COLUMNS, note), key_passage(result, *_remarks(result["scales"]))],
        methods=prose(
            f"The model was estimated by {estimator_of(result).description} in {wording.software()}.",
            wording.sample(result["data"]),
            f"Scores were computed as {method}.",
            wording.key(result),
            wording.fault(result),
        ),
        fault=wording.fault(result),
    )


def _remarks(scales: Sequence[Json]) -> Iterator[str]:
    if ranges := dict.fromkeys(tuple(row["range"]) for row in scales if row["range"] and row["reversed"]):
        yield f"A reversed answer x counts as {listing(f'{low + high:g} − x' for low, high in ranges)}."
    if turned := dict.fromkeys(row["name"] for row in scales if row["turned"]):
        yield f"In the fit, {listing(turned, 99)} point against the scale, so those scores have their signs changed."

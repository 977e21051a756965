"""A summary of scores. No person's score enters it."""

from fsel.analyses.check.text import Json
from fsel.diagnostics import counted
from fsel.render import wording
from fsel.render.document import Column, Document, count, in_units, prose, share, tabulate, under_headings
from fsel.render.estimates import group_name
from fsel.render.sample import sample_lines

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


def paper(result: Json) -> Document:
    modal = result["method"] == "regression" and result["data"].get("ordered")
    method = "posterior modes" if modal else _METHODS[result["method"]]
    rows = under_headings(result["scales"], lambda row: group_name(result, row))
    note = "Determinacy = the correlation of a score with its factor, for someone who answered every item."
    return Document(
        f"Scores: {result['name']}",
        f"{method[0].upper()}{method[1:]} for {counted(result['scored']['rows'], 'row')}",
        [wording.fault(result), wording.key(result), prose(sample_lines(result["data"]))],
        [tabulate("Scores", rows, _COLUMNS, note)],
        methods=prose(
            f"The model was estimated by {wording.estimator(result)} in {wording.software()}.",
            wording.sample(result["data"]),
            f"Scores were computed as {method}.",
            wording.key(result),
            wording.fault(result),
        ),
    )

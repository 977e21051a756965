"""What was analysed, in words."""

from fsel.analyses.check.text import Json
from fsel.diagnostics import counted, listing
from fsel.render.text import paragraph

_KEPT_BY = {"fiml": "full-information maximum likelihood", "pairwise": "using every observed pair"}


def sample_lines(data: Json) -> str:
    if data["kind"] == "matrix":
        return paragraph(f"Data: the covariance matrix in {data['name']}, n = {data['rows_used']:,}.")
    text = f"Data: {counted(data['rows_used'], 'row')} of {data['name']}"
    if data["rows_dropped"]:
        reasons = listing(f"{count:,} {reason}" for reason, count in data["rows_dropped"].items())
        text += f" ({data['rows_read']:,} read; left out: {reasons})"
    text += "."
    if "where" in data:
        text += f" Where {data['where']}."
    if "part" in data:
        text += f" Part: {data['part']}, of the split with seed {data['split_seed']}."
    if data["rows_incomplete"]:
        text += f" {data['rows_incomplete']:,} with missing values, kept by {_KEPT_BY[data['missing']]}."
    if ordered := data.get("ordered"):
        counts = [len(item["categories"]) for item in ordered]
        span = f"{min(counts)} to " * (min(counts) < max(counts)) + str(max(counts))
        text += f" {counted(len(ordered), 'ordered item')} with {span} categories."
    if data["groups"]:
        groups = (f"{group['value']} (n = {group['n']:,})" for group in data["groups"])
        text += f" Groups: {listing(groups, len(data['groups']))}."
    return paragraph(text)


def group_suffix(data: Json, group: int) -> str:
    """', group 2 (Grant-White)', or nothing without groups."""
    return f", group {group} ({data['groups'][group - 1]['value']})" if data["groups"] and group else ""

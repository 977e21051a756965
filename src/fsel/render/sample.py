"""What was analysed, in words."""

from fsel.diagnostics import counted, listing
from fsel.render.document import Json

_KEPT_BY = {"fiml": "full-information maximum likelihood", "pairwise": "using every observed pair"}


def sample_lines(data: Json, kept_by: str = "") -> str:
    if data["kind"] == "matrix":
        return f"Data: the covariance matrix in {data['name']}, n = {data['rows_used']:,}."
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
        text += f" {data['rows_incomplete']:,} with missing values, kept by {kept_by or _KEPT_BY[data['missing']]}."
    if ordered := data.get("ordered"):
        counts = [len(item["categories"]) for item in ordered]
        span = f"{min(counts)} to " * (min(counts) < max(counts)) + str(max(counts))
        text += f" {counted(len(ordered), 'ordered item')} with {span} categories."
    if data["groups"]:
        groups = (f"{group['value']} (n = {group['n']:,})" for group in data["groups"])
        text += f" Groups: {listing(groups, len(data['groups']))}."
    return text


def seed_line(result: Json) -> str:
    return "" if result["seed"] is None else f"Seed: {result['seed']}."


def group_suffix(data: Json, group: int) -> str:
    """', group 2 (Grant-White)', or nothing without groups."""
    return f", group {group} ({data['groups'][group - 1]['value']})" if data["groups"] and group else ""


def item_lines(result: Json) -> list[str]:
    """The rows, and every column that was factored."""
    latent = "The factors are extracted from the correlations of the latent responses." * bool(
        result["data"]["ordered"]
    )
    items = f"Items ({len(result['items'])}): {', '.join(result['items'])}."
    return [
        sample_lines(result["data"], "" if latent else "the EM covariance matrix"),
        latent,
        items,
        seed_line(result),
    ]

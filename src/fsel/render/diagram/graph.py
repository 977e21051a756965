"""The variables and arrows of one group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fsel.diagnostics import OptionError
from fsel.render.document import Json
from fsel.render.numerals import bounded

MOST_VARIABLES = 400
MOST_ARROWS = 2_000


class Arrow(NamedTuple):
    tail: str
    head: str
    op: str
    label: str = ""
    size: float = 0.0
    """The absolute standardized estimate; 0 without data."""
    fixed: bool = False


@dataclass(frozen=True)
class Graph:
    variables: tuple[str, ...]
    latent: frozenset[str]
    arrows: tuple[Arrow, ...]
    residuals: dict[str, str]
    """The label of each residual variance."""

    @property
    def paths(self) -> list[Arrow]:
        return [arrow for arrow in self.arrows if arrow.op != "~~"]

    @property
    def covariances(self) -> list[Arrow]:
        return [arrow for arrow in self.arrows if arrow.op == "~~"]


def graph_of(parameters: Sequence[Json], group: int = 1) -> Graph:
    """From rows with `std_all`, or from those of a model without data. What is fixed at 0 is not drawn."""
    rows = [row for row in parameters if row.get("group", 1) == group and row["op"] in ("=~", "~", "~~")]
    variables = tuple(dict.fromkeys(name for row in rows for name in (row["lhs"], row["rhs"])))
    drawn = [row for row in rows if row["free"] or _value(row) != 0]
    arrows = [_arrow(row) for row in drawn if row["lhs"] != row["rhs"]]
    heads = {arrow.head for arrow in arrows if arrow.op != "~~"}
    latent = frozenset(row["lhs"] for row in rows if row["op"] == "=~")
    covariates = {arrow.tail for arrow in arrows if arrow.op == "~"} - heads - latent
    # The covariances of covariates are taken from the sample: they are no part of the model.
    arrows = [a for a in arrows if not (a.op == "~~" and a.fixed and {a.tail, a.head} <= covariates)]
    if len(variables) > MOST_VARIABLES or len(arrows) > MOST_ARROWS:
        cause = f"The model has {len(variables):,} variables and {len(arrows):,} arrows, too many for a diagram."
        raise OptionError("model-too-large", cause, f"The limits are {MOST_VARIABLES} and {MOST_ARROWS:,}.")
    residuals = {row["lhs"]: _label(row) for row in drawn if row["lhs"] == row["rhs"] and row["lhs"] in heads}
    return Graph(variables, latent, tuple(arrows), residuals)


def _value(row: Json) -> float | None:
    return row["est"] if "est" in row else row["value"]


def _arrow(row: Json) -> Arrow:
    tail, head = (row["rhs"], row["lhs"]) if row["op"] == "~" else (row["lhs"], row["rhs"])
    return Arrow(tail, head, row["op"], _label(row), abs(row.get("std_all") or 0), not row["free"])


def _label(row: Json) -> str:
    if "std_all" in row:
        return bounded(row["std_all"], 2).replace("-", "−")
    return row["label"] if row["free"] or row["value"] is None else f"{row['value']:g}".replace("-", "−")

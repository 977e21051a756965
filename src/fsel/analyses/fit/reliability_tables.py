"""The tables of reliability and of discriminant validity."""

from collections.abc import Iterator

from fsel.analyses.check.text import Json
from fsel.render.document import Cell, Column, Numeral, Table, share, tabulate, triangle, under_headings
from fsel.render.estimates import group_name
from fsel.render.text import bounded

_SCALES = (
    Column("Factor", "name"),
    Column("ω", "omega", share(2)),
    Column("α", "alpha", share(2)),
    Column("AVE", "ave", share(2)),
    Column("Counted as reversed", "reversed"),
)
_GENERAL = (
    Column("Factor", "name"),
    Column("ω total", "omega_total", share(2)),
    Column("ω hierarchical", "omega_h", share(2)),
    Column("ECV", "ecv", share(2)),
)


def reliability_tables(fit: Json) -> Iterator[Table]:
    scales = fit.get("reliability", [])
    general = fit.get("general_by_group", [fit["general"]]) if "general" in fit else []
    note = "ω = McDonald's omega (composite reliability); α = Cronbach's alpha; AVE = average variance extracted."
    yield tabulate("Reliability", under_headings(scales, lambda row: group_name(fit, row)), _SCALES, note)
    note = "ECV = the general factor's share of the common variance."
    yield tabulate("General Factor", under_headings(general, lambda row: group_name(fit, row)), _GENERAL, note)
    for group in dict.fromkeys(row["group"] for row in fit.get("htmt", ())):
        yield _validity(fit, group)


def _validity(fit: Json, group: int) -> Table:
    """The table of Fornell and Larcker (1981), with HTMT in its empty half."""
    ratios = {frozenset((row["lhs"], row["rhs"])): row["htmt"] for row in fit["htmt"] if row["group"] == group}
    paired = set[str]().union(*ratios)
    ave = {row["name"]: row["ave"] for row in fit["reliability"] if row["group"] == group and row["name"] in paired}
    rows = [row for row in fit["parameters"] if row["group"] == group]
    predicted = {row["lhs"] if row["op"] == "~" else row["rhs"] for row in rows if row["op"] in ("~", "=~")}
    pairs = {frozenset((row["lhs"], row["rhs"])): row["std_all"] for row in rows if row["op"] == "~~"}
    names = list(ave)

    def cell(i: int, j: int) -> Cell:
        pair, own = frozenset((names[i], names[j])), ave[names[i]]
        if i == j:
            return "" if own is None or own < 0 else Numeral(own**0.5, bounded(own**0.5, 2), bold=True)
        value = ratios.get(pair) if j > i else None if pair & predicted else pairs.get(pair)
        return "" if value is None else share(2)(value)

    note = (
        "The diagonal holds the square root of AVE. Above it are heterotrait–monotrait ratios (HTMT), and below it "
        "the correlations of the factors that nothing predicts."
    )
    title = ", ".join(filter(None, ("Discriminant Validity", group_name(fit, {"group": group}))))
    return triangle(title, names, cell, note)

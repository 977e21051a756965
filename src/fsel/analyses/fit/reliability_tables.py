"""The tables of reliability and of discriminant validity."""

from collections.abc import Iterator

from fsel.render.document import (
    Cell,
    Column,
    Json,
    Numeral,
    Passage,
    Table,
    interval,
    share,
    tabulate,
    triangle,
    under_headings,
)
from fsel.render.estimates import group_name
from fsel.render.numerals import bounded

_SCALES = (
    Column("Factor", "name"),
    Column("ω", "omega", share(2)),
    Column("95% CI", interval("omega_ci_lower", "omega_ci_upper", share(2))),
    Column("α", "alpha", share(2)),
    Column("95% CI", interval("alpha_ci_lower", "alpha_ci_upper", share(2))),
    Column("AVE", "ave", share(2)),
    Column("Ordinal ω", "omega_ordinal", share(2)),
    Column("Ordinal α", "alpha_ordinal", share(2)),
    Column("Counted as reversed", "reversed"),
)
_GENERAL = (
    Column("Factor", "name"),
    Column("ω total", "omega_total", share(2)),
    Column("95% CI", interval("omega_total_ci_lower", "omega_total_ci_upper", share(2))),
    Column("ω hierarchical", "omega_h", share(2)),
    Column("95% CI", interval("omega_h_ci_lower", "omega_h_ci_upper", share(2))),
    Column("ECV", "ecv", share(2)),
)


def reliability_tables(fit: Json) -> Iterator[Table | Passage]:
    scales = fit.get("reliability", [])
    general = fit.get("general_by_group", [fit["general"]] if "general" in fit else [])
    if "reliability" in fit and not scales:
        yield Passage("Reliability", ["The model has no factor with two or more items."])
    note = "ω = McDonald's omega (composite reliability); α = Cronbach's alpha; AVE = average variance extracted."
    note += " The ordinal forms are of the latent responses, which nobody can sum." * any(
        "omega_ordinal" in row for row in scales
    )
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
        "the correlations of the factors that nothing predicts. With an HTMT above .85, two scales "
        "are hard to tell apart."
    )
    title = ", ".join(filter(None, ("Discriminant Validity", group_name(fit, {"group": group}))))
    return triangle(title, names, cell, note)

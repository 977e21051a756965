"""The report of `fsel explore`."""

from fsel.analyses.check.text import Json
from fsel.analyses.efa.text import METHOD_NAMES, data_lines
from fsel.diagnostics import counted, listing
from fsel.render.text import number, page, paragraph, printable, section, table

_CRITERIA = {
    "lcv": "highest LCV",
    "lcv_simplest": "fewest within 1% of that",
    "bic": "BIC",
    "aic": "AIC",
    "parallel": "parallel analysis",
    "map": "Velicer's MAP",
    "kaiser": "eigenvalues over 1",
}
_LEGEND = (
    "LCV is the geometric mean likelihood of a held-out response: higher is better. 0 factors means independent "
    "items. 'Heywood' counts the folds in which some item had no unique variance."
)
_LATENT = " With ordered items it is that of the latent responses, approximated by the jackknife."


def explore_report(result: Json) -> str:
    return page(
        section("Exploration by likelihood cross-validation (LCV)", data_lines(result), paragraph(_design(result))),
        _fold_search(result),
        _scores(result),
        _chosen(result["chosen"]),
        _allocations(result),
        _discards(result),
        _scales(result),
        section("Model", *(f"  {printable(line)}" for line in result["selected"].splitlines())),
    )


def _design(result: Json) -> str:
    if result["fold_column"]:
        folds = f"{result['folds']:,} folds from the column {result['fold_column']}"
    else:
        folds = "Leave-one-out" if result["folds"] == result["n"] else f"{result['folds']:,} random folds"
    density = f"; scored by a t with {result['t_df']:g} df" if result["t_df"] else ""
    return f"{folds}{density}; factors from {result['matrix']}s; seed {result['seed']}."


def _fold_search(result: Json) -> str:
    if not result["fold_search"]:
        return ""
    rows = (
        [str(row["folds"]), str(row["factors"]), _lcv(row["lcv"]), "used" if row["folds"] == result["folds"] else ""]
        for row in result["fold_search"]
    )
    return section("Number of folds: the first local maximum", table(["folds", "factors", "best LCV", ""], rows, 0))


def _lcv(value: float | None) -> str:
    return "no score" if value is None else f"{value:#.5g}"


def _scores(result: Json) -> str:
    rows, basis = [], result["basis"]
    for row in result["scores"]:
        notes = ["best"] * (row["percent_below_best"] == 0)
        notes += ["used"] * ((row["factors"], row["method"]) == (basis["factors"], basis["method"]))
        cells = [str(row["factors"]), _lcv(row["lcv"]), number(row["percent_below_best"], 2)]
        rows.append([row["method"], *cells, str(row["heywood_folds"] or ""), ", ".join(notes)])
    free = _lcv(result["unstructured_lcv"]), number(result["unstructured_percent_below_best"], 2)
    rows.append(["unstructured", "", *free, "", ""])
    header = ["method", "factors", "LCV", "% below best", "Heywood", ""]
    return section("Scores", table(header, rows), paragraph(_LEGEND + _LATENT * bool(result["data"]["ordered"])))


def _chosen(chosen: Json) -> str:
    rows = [[label, str(chosen[name])] for name, label in _CRITERIA.items() if chosen[name] is not None]
    shares = {name.removeprefix("variance_"): count for name, count in chosen.items() if name not in _CRITERIA}
    rows.append([f"{', '.join(shares)}% of variance", ", ".join(map(str, shares.values()))])
    return section("Number of factors by each criterion", table((), rows, 2))


def _allocations(result: Json) -> str:
    basis = result["basis"]
    if not result["allocations"]:
        return section("No scales", paragraph("No factor model predicts 1% better than independent items."))
    lines: list[str] = []
    for own in result["allocations"]:
        score = "No score: not identified or not converged"
        if own["lcv"] is not None:
            score = f"LCV {_lcv(own['lcv'])}, {number(own['percent_below_best'], 2)}% below best"
            score += "" if own["admissible"] else ", INADMISSIBLE"
        moved = _moved(own["scales"], result["scales"])
        change = f"Moves {listing(moved)}." if moved else "Selected." if not lines else "Splits a scale."
        lines.append(paragraph(f"{score}. {change} Rotations: {', '.join(own['rotations'])}.", "    ", "  "))
    note = (
        "Each is scored with estimated loadings and correlated scales. All rows helped to allocate the items, so "
        "these scores are optimistic: confirm the model on other data."
    )
    if (empty := basis["factors"] - len(result["scales"])) > 0:
        note += f" No item has its largest loading on {empty} of the factors, so there are fewer scales."
    title = f"Allocations of {counted(basis['factors'], 'factor')} by {METHOD_NAMES[basis['method']]}"
    return section(title, *lines, paragraph(note))


def _moved(scales: list[Json], selected: list[Json]) -> list[str]:
    """The items that are not in the selected scale most like their own."""
    moved = []
    for scale in scales:
        home = max((set(other["items"]) for other in selected), key=lambda items: len(items & set(scale["items"])))
        moved += [item for item in scale["items"] if item not in home]
    return moved


def _discards(result: Json) -> str:
    if not result["allocations"]:
        return ""
    rotation, lines = result["allocations"][0]["rotations"][0], []
    for row in (row for row in result["discards"] if row["rotation"] == rotation):
        reasons = {"no loading that large": row["weak"], "more than one": row["crossing"]}
        text = "; ".join(f"{', '.join(items)} ({reason})" for reason, items in reasons.items() if items)
        lines.append(paragraph(text or "none", " " * 8, f"  {row['cutoff']:.2f}  "))
    return section(f"Items that the usual cut-offs would discard (rotation: {rotation}); all are kept", *lines)


def _scales(result: Json) -> str:
    lines, coefficient = [], "ordinal alpha" if result["data"]["ordered"] else "alpha"
    for scale in result["scales"]:
        items = ", ".join(item + " (R)" * (item in scale["reversed"]) for item in scale["items"])
        alpha = "" if scale["alpha"] is None else f", {coefficient} {number(scale['alpha'], 2)}"
        lines.append(paragraph(f"{scale['name']}{alpha}: {items}", "    ", "  "))
    single = f"On a single factor, these load negatively: {', '.join(result['reverse_coded']) or 'none'}."
    if len(result["scales"]) > 1 and result["reverse_coded"]:
        single += " That rule also flips whole scales that oppose the rest, so the key does not use it."
    return section("Scoring key: (R) is reversed within its scale", *lines, paragraph(single)) if lines else ""

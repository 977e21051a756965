"""An exploration of the number of scales and their items."""

from collections.abc import Iterator
from functools import partial

from fsel.analyses.explore.plot import exploration_figure
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.document import (
    Column,
    Document,
    Json,
    Passage,
    Plot,
    count,
    prose,
    tabulate,
)
from fsel.render.numerals import number
from fsel.render.sample import item_lines
from fsel.render.scales import LCV_COLUMNS, LCV_NOTE, scales_table
from fsel.render.wording import METHOD_NAMES

_CRITERIA = {
    "retained": "Retained",
    "lcv": "Highest LCV",
    "lcv_simplest": "Fewest within 1% of the highest LCV",
    "parallel": "Parallel analysis",
    "map": "Minimum average partial",
    "bic": "BIC",
    "aic": "AIC",
    "kaiser": "Eigenvalues above 1",
    "each_5": "Components with 5% of the variance",
    "each_10": "Components with 10% of the variance",
}
_CAUTION = "All cases helped to allocate the items, so the model is exploratory and needs confirmation on other data."


def exploration_document(result: Json) -> Document:
    basis, chosen, scales = result["basis"], result["chosen"], result["scales"]
    choice = (
        f"LCV was highest with {counted(chosen['lcv'], 'factor')}, and the fewest within 1% of that was "
        f"{chosen['lcv_simplest']}; parallel analysis suggested {chosen['parallel']}. "
        f"Retained: {chosen['retained']}, the most that LCV, BIC or parallel analysis supports and "
        "that each have three clear items."
    )
    built = (
        f"The scales were built on {counted(basis['factors'], 'factor')} by {METHOD_NAMES[basis['method']]}. {_CAUTION}"
    )
    built = built if scales else "No factor model predicted clearly better than independent items."
    free = {"lcv": result["unstructured_lcv"], "percent_below_best": result["unstructured_percent_below_best"]}
    factors = Column("Factors", "factors", count)
    scores = (
        Column("Method", "method"),
        factors,
        *LCV_COLUMNS,
        Column("Heywood", lambda row: row.get("heywood_folds") or None, count),
    )
    names = _CRITERIA | {
        key: f"{key.removeprefix('variance_')}% of the variance" for key in chosen if key not in _CRITERIA
    }
    criteria = [{"name": name, "factors": chosen[key]} for key, name in names.items() if chosen[key] is not None]
    folds = (
        Column("Folds", "folds", count),
        factors,
        LCV_COLUMNS[0],
        Column("Used", lambda row: row["folds"] == result["folds"] or None),
    )
    note = (
        f"{LCV_NOTE} 0 factors means independent items. Heywood counts the folds in which some item had "
        "no unique variance."
    )
    note += " With ordered items LCV is of the latent responses, approximated by the jackknife." * bool(
        result["data"]["ordered"]
    )
    single = f"On a single factor, these load negatively: {', '.join(result['reverse_coded']) or 'none'}."
    single += " That rule also flips whole scales that oppose the rest, so the key does not use it." * bool(
        len(scales) > 1 and result["reverse_coded"]
    )
    methods = listing(dict.fromkeys(METHOD_NAMES[row["method"]] for row in result["scores"]))
    most = max(row["factors"] for row in result["scores"])
    return Document(
        f"Exploration of {counted(len(result['items']), 'item')}",
        [*item_lines(result), _design(result)],
        counted(len(scales), "scale") if scales else "No scales",
        [choice, built],
        [
            tabulate("Number of Folds", result["fold_search"], folds, "The first local maximum is used."),
            tabulate("Cross-Validation Scores", [*result["scores"], {"method": "unstructured", **free}], scores, note),
            tabulate("Number of Factors by Criterion", criteria, (Column("Criterion", "name"), factors)),
            *_allocations(result),
            scales_table(scales, bool(result["data"].get("ordered"))),
            Passage("", [single * bool(scales)]),
            Passage("Model", result["selected"].splitlines() * bool(scales), code=True),
        ],
        [Plot("Cross-Validation and Scree", partial(exploration_figure, result))],
        prose(
            f"The dimensionality of {counted(len(result['items']), 'item')} was explored in {wording.software()}.",
            wording.sample(result["data"], wording.BY_EM),
            f"Up to {counted(most, 'factor')} were extracted from {wording.matrix(result)} by {methods}.",
            wording.cross_validation(result, result["data"]),
            "For ordinal items, each fold's correlations were approximated by jackknife pseudo-values, which is "
            "fsel's own extension of that method." * bool(result["data"].get("ordered")),
            choice,
            built,
        ),
    )


def _design(result: Json) -> str:
    if result["fold_column"]:
        folds = f"{result['folds']:,} folds from the column {result['fold_column']}"
    else:
        folds = "Leave-one-out" if result["folds"] == result["n"] else f"{result['folds']:,} random folds"
    density = f"; scored by a t with {result['t_df']:g} df" if result["t_df"] else ""
    return f"{folds}{density}; factors from {result['matrix']}s."


def _moved(scales: list[Json], selected: list[Json]) -> list[str]:
    """The items that are not in the selected scale most like their own."""
    moved = []
    for scale in scales:
        home = max((set(other["items"]) for other in selected), key=lambda items: len(items & set(scale["items"])))
        moved += [item for item in scale["items"] if item not in home]
    return moved


def _allocations(result: Json) -> Iterator[Passage]:
    if not result["allocations"]:
        return
    lines: list[str] = []
    for each in result["allocations"]:
        score = "No score: not identified or not converged"
        if each["lcv"] is not None:
            score = (
                f"LCV {each['lcv']:#.5g}, {number(each['percent_below_best'], 2)}% below best"
                + ", INADMISSIBLE" * (not each["admissible"])
            )
        moved = _moved(each["scales"], result["scales"])
        change = f"Moves {listing(moved)}." if moved else "Selected." if not lines else "Splits a scale."
        lines.append(f"{score}. {change} Rotations: {', '.join(each['rotations'])}.")
    lines.append(
        "Each is scored with estimated loadings and correlated scales, on the rows that chose it, so optimistically."
    )
    if (empty := result["basis"]["factors"] - len(result["scales"])) > 0:
        lines.append(f"No item has its largest loading on {empty} of the factors, so there are fewer scales.")
    yield Passage("Allocations", lines, listed=True)
    rotation, lines = result["allocations"][0]["rotations"][0], []
    for row in (row for row in result["discards"] if row["rotation"] == rotation):
        reasons = {"no loading that large": row["weak"], "more than one": row["crossing"]}
        text = "; ".join(f"{', '.join(items)} ({reason})" for reason, items in reasons.items() if items)
        lines.append(f"{row['cutoff']:.2f}: {text or 'none'}")
    yield Passage(
        f"Items that the usual cut-offs would discard (rotation: {rotation}); all are kept", lines, listed=True
    )

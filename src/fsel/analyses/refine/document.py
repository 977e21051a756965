"""A refinement of an allocation."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fsel.diagnostics import counted
from fsel.estimators.registry import ML
from fsel.render import wording
from fsel.render.charts import bars, diagrams
from fsel.render.document import (
    Column,
    Document,
    Json,
    Passage,
    Plot,
    Table,
    count,
    decimals,
    p_value,
    parameter_name,
    prose,
    share,
    tabulate,
    under_headings,
)
from fsel.render.indices import fit_sentence, fit_table
from fsel.render.numerals import number
from fsel.render.plots import Figure
from fsel.render.sample import sample_lines, seed_line
from fsel.render.scales import LCV_COLUMNS, LCV_NOTE, scales_table

_SHOWN_OUTLIERS = 8
_HEAVY_TAILS = 1.0
_BENCHMARKS = {"as written": "the model as written", "efa": "EFA, all loadings free", "none": "independent items"}


def refinement_document(result: Json, draw_residuals: Callable[[], Figure]) -> Document:
    """The key `parameters`, as in a fit, adds the path diagram."""
    scales, holdout = len({scale for item in result["items"] for scale in item["given"]}), result["holdout"]
    title = f"Refinement of {result['name']}: {counted(len(result['items']), 'item')}, {counted(scales, 'scale')}"
    folds = f"LCV: {result['folds']:,} folds" + f" from the column {result['fold_column']}" * bool(
        result["fold_column"]
    )
    folds += f", scored by a multivariate t on {result['t_df']:g} df." if result["t_df"] else "."
    kept_back = f"A further {holdout['data']['rows_used']:,} cases were kept back from the search." if holdout else ""
    about, variants = (
        [sample_lines(result["data"]), kept_back, prose(folds, seed_line(result))],
        _variants(result["variants"], scales == 1),
    )
    if not result["converged"]:
        return Document(title, about, "NOT CONVERGED", ["There is no final model: see the warnings."], [variants])
    steps = [step_name(step) for step in result["path"][1:]]
    changes = f"The steps taken were: {'; '.join(steps)}." * bool(steps)
    worth = partial(
        bars,
        {"Worth, % of LCV": [row["worth"] for row in result["items"]]},
        [row["item"] for row in result["items"]],
        2,
    )
    return Document(
        title,
        about,
        counted(len(steps), "change") + " to the model" if steps else "The model stands as given",
        [wording.fault(result), changes, optimism(result)],
        [
            variants,
            tabulate("Steps of the Refinement", result["path"], _STEPS, "Gains are in percent of the step before."),
            _items(result),
            _additions(result),
            _fit(result),
            _scales(result),
            Passage("Final model", result["selected"].splitlines(), code=True),
            *_residuals(result),
        ],
        [
            *(diagrams(result, "Path Diagram of the Final Model") if "parameters" in result else ()),
            Plot("Worth of Each Item", worth),
            Plot("Item Residuals", draw_residuals),
        ],
        prose(
            f"An allocation of {counted(len(result['items']), 'item')} to scales was examined in {wording.software()}.",
            wording.sample(result["data"]),
            kept_back,
            wording.cross_validation(result, result["data"]),
            "Items could move between scales, and could be removed while the joint loss in LCV "
            f"stayed within {result['tolerance']:g}%.",
            "A residual covariance or cross-loading was added only if one half of the cases suggested it and the "
            "other half confirmed it." * bool(result["max_additions"]),
            changes or "No change was called for.",
            f"The final model gave {fit_sentence(result['measures']['final'])}.",
            "It was chosen on these cases, so it is exploratory and its fit is optimistic." * result["exploratory"],
            wording.fault(result),
        ),
        wording.fault(result),
    )


def _variants(variants: Sequence[Json], single: bool) -> Table:
    name = partial(variant_name, single=single)
    fault = Column("Fault", lambda row: "failed" if row["failed_folds"] else "" if row["admissible"] else "improper")
    simplest = (f"The simplest within 1% of the best: {name(row)}." for row in variants if row["simplest_competitive"])
    columns = Column("Loadings, scales", name), Column("Parameters", "npar", count), *LCV_COLUMNS, fault
    return tabulate("Variants of the Given Allocation", variants, columns, prose(LCV_NOTE, next(simplest, "")))


def _items(result: Json) -> Table:
    items = {row["item"]: row for row in result["items"]}
    unplaced = [{"item": item, "scale": "On no scale"} for item in result["unplaced"]]
    rows = [{**items.get(row["item"], {}), **row} for row in (*result["key"], *unplaced)]
    columns = (
        Column("Item", "item"),
        Column("Loading", "loading", share(2)),
        Column("Worth %", "worth", decimals(3)),
        Column("Best other scale", "best_move"),
        Column("Gain there %", "best_move_gain", decimals(3)),
    )
    note = (
        "Loadings are standardized. Worth is the share of LCV that is lost when the item's loadings "
        "are zero. Items are "
        f"removed only while the joint loss stays within the tolerance, {result['tolerance']:g}%."
    )
    return tabulate("Items", under_headings(rows, lambda row: row["scale"]), columns, note)


def _additions(result: Json) -> Table:
    nominees = result["additions"]
    columns = (
        Column("Parameter", parameter_name),
        Column("Verdict", "verdict"),
        Column("Suggesting", "mi_suggesting", decimals(1)),
        Column("Confirming", "mi_confirming", decimals(1)),
        Column("p", "pvalue", p_value),
    )
    note = (
        "Both halves of the rows must show a parameter. p pools their modification indices, and allows for the search."
    )
    if sum(row["verdict"] == "added" for row in nominees) == result["max_additions"]:
        note += f" The search stopped at --max-additions {result['max_additions']}."
        note += " If the fit is still poor, other scales may suit these items: try fsel explore."
    shown = (row for row in nominees if row["verdict"] == "added" or row["round"] == nominees[-1]["round"])
    return tabulate("Residual Covariances and Cross-Loadings (Exploratory)", shown, columns, note)


def _fit(result: Json) -> Table:
    holdout = result["holdout"]
    sets = {"": result["measures"], ", holdout": (holdout or {}).get("measures") or {}}
    models = [
        {"name": name + where, "measures": measures} for where, pair in sets.items() for name, measures in pair.items()
    ]
    short = "The rows kept back are too few to fit the models anew." * bool(holdout and not holdout["measures"])
    return fit_table(ML, models, None)._replace(note=short)


def _scales(result: Json) -> Table:
    table = scales_table(result["scales"])
    if result["summated_lcv"] is None:
        return table
    below = 100 * (1 - result["summated_lcv"] / result["lcv"])
    summed = (
        f"Summing these items with unit weights scores {number(result['summated_lcv'], 5)}, "
        f"{abs(below):.2f}% {'below' if below > 0 else 'above'} the final model."
    )
    return table._replace(note=prose(table.note, summed))


def _residuals(result: Json) -> Iterator[Table | Passage]:
    found = result["residuals"]
    summary = (
        f"{found['responses']:,} standardized residuals: skewness {number(found['skewness'], 2)}, "
        f"excess kurtosis {number(found['excess_kurtosis'], 2)}. "
        f"{found['beyond']:,} beyond ±{found['limit']:g}, where normal data would have {found['expected_beyond']:,.1f}."
    )
    heavy = found["excess_kurtosis"] > _HEAVY_TAILS and not result["t_df"]
    yield Passage(
        "Item residuals", [summary + " The tails are heavy: see whether --t-df 5 takes the same path." * heavy]
    )
    answers = (
        f"{row['place']}, {row['item']}: {row['response']:g} (mean {number(row['item_mean'], 2)}, "
        f"residual {number(row['residual'], 2)})"
        for row in found["outliers"][:_SHOWN_OUTLIERS]
    )
    yield Passage("Most extreme responses", list(answers))


def variant_name(variant: Json, single: bool) -> str:
    if variant["loadings"] in _BENCHMARKS:
        return _BENCHMARKS[variant["loadings"]]
    scales = "r({}, {}) = 0".format(*variant["zero"]) if variant["zero"] else variant["scales"]
    return f"{variant['loadings']} loadings" if single else f"{variant['loadings']}, {scales}"


def step_name(step: Json) -> str:
    names = {
        "start": "the given model",
        "free": "estimate the fixed loadings",
        "drop": "drop {from}: its items share nothing",
        "move": "move {item} from {from} to {to}",
        "remove": "remove {item} from {from}",
        "add": "add {parameter}",
    }
    return names[step["action"]].format_map(step)


def optimism(result: Json) -> str:
    holdout = result["holdout"]
    if not result["exploratory"]:
        return "No move, removal or addition was called for."
    caution = "The result is exploratory. These scores guided the search, so they are optimistic."
    if not holdout:
        return f"{caution} --holdout 0.5 keeps rows back for a fair test."
    gain, se = holdout["gain"], holdout["gain_se"]
    if gain is None:
        return caution
    verdict = "holds up" if gain > 2 * se else "does worse" if gain < -2 * se else "is not clearly better"
    return f"{caution} On the rows kept back the final model {verdict}: {gain:+.3f}% (SE {number(se)})."


_STEPS = (
    Column("Step", step_name),
    LCV_COLUMNS[0],
    Column("Gain %", "gain", decimals(3)),
    Column("SE", "gain_se", decimals(3)),
    Column("Holdout gain %", "holdout_gain", decimals(3)),
    Column("SE", "holdout_gain_se", decimals(3)),
)

"""The tables of a refinement, as rows for its JSON and its DataFrames."""

from itertools import pairwise
from typing import Any

import numpy as np

from fsel.algebra.linalg import Index
from fsel.analyses.refine.history import Confirmation, History
from fsel.analyses.refine.key import alpha, signs_of
from fsel.compiler.table import formula_text
from fsel.data.dataset import Dataset
from fsel.engine.solution import Solution
from fsel.inference.fit_indices import ml_measures
from fsel.inference.lcv import percent_below_best, percent_gain, simplest_competitive
from fsel.measurement.item_residuals import ItemResiduals

Row = dict[str, Any]

_MOST_OUTLIERS = 1000


def variant_rows(history: History) -> list[Row]:
    variants = history.variants
    scores = [np.nan if variant.failed else variant.score.lcv for variant in variants]
    proper = [lcv if variant.admissible else np.nan for variant, lcv in zip(variants, scores, strict=True)]
    simplest = simplest_competitive(proper, [variant.npar for variant in variants])
    return [
        {
            "loadings": variant.loadings,
            "scales": variant.scales,
            "zero": variant.zero,
            "npar": variant.npar,
            "lcv": lcv,
            "percent_below_best": below,
            "simplest_competitive": index == simplest,
            "failed_folds": variant.failed,
            "admissible": variant.admissible,
        }
        for index, (variant, lcv, below) in enumerate(zip(variants, scores, percent_below_best(scores), strict=True))
    ]


def path_rows(history: History, confirmation: Confirmation | None) -> list[Row]:
    """Gains are in percent of the step before."""
    nothing = np.nan, np.nan
    gains = [nothing] + [
        after.trial.score.percent_above(before.trial.score)
        if np.isfinite(before.trial.lcv + after.trial.lcv)
        else nothing
        for before, after in pairwise(history.path)
    ]
    rows = [
        {
            "action": step.action,
            "item": step.item,
            "from": step.source,
            "to": step.target,
            "parameter": step.parameter and formula_text(*step.parameter),
            "lcv": step.trial.lcv,
            "gain": gain,
            "gain_se": se,
        }
        for step, (gain, se) in zip(history.path, gains, strict=True)
    ]
    if confirmation is not None:
        logl, answers = confirmation.rows, confirmation.answers
        gains = [nothing] + [percent_gain(after - before, answers) for before, after in pairwise(logl)]
        for row, own, (gain, se) in zip(rows, logl, gains, strict=True):
            row |= {"holdout_lcv": np.exp(own.sum() / answers.sum()), "holdout_gain": gain, "holdout_gain_se": se}
    return rows


def item_rows(history: History) -> list[Row]:
    given, final = history.path[0].trial.structure, history.final.structure
    best = {move.item: move for move in reversed(history.moves)}
    return [
        {
            "item": item,
            "given": given.scales_of(item),
            "final": final.scales_of(item),
            "worth": history.worth.get(item),
            "best_move": best[item].target if item in best else None,
            "best_move_gain": best[item].gain if item in best else None,
        }
        for item in given.items
    ]


def key_rows(history: History) -> list[Row]:
    return [
        {"scale": scale, "item": item, "reversed": loading < 0, "loading": loading}
        for (scale, item), loading in history.loadings.items()
    ]


def key_columns(history: History) -> dict[str, Any]:
    scales, items = map(list, zip(*history.loadings, strict=True))
    loadings = np.array(list(history.loadings.values()))
    return {"scale": scales, "item": items, "reversed": (loadings < 0).astype(int).tolist(), "loading": loadings}


def scale_rows(history: History) -> list[Row]:
    signs, structure = signs_of(history.loadings), history.final.structure
    return [
        {
            "name": scale,
            "items": structure.items_of(scale),
            "reversed": [item for item in structure.items_of(scale) if signs[scale, item] < 0],
            "alpha": alpha(history.final, scale, signs),
        }
        for scale in structure.scales
    ]


def measure_pair(given: Solution, final: Solution) -> Row:
    return {
        name: {measure: value.item() for measure, value in ml_measures(solution).items()}
        for name, solution in (("given", given), ("final", final))
    }


def holdout_summary(confirmation: Confirmation) -> Row:
    gain, se = percent_gain(confirmation.rows[-1] - confirmation.rows[0], confirmation.answers)
    return {
        "gain": gain,
        "gain_se": se,
        "measures": measure_pair(*confirmation.refits) if confirmation.refits else None,
    }


def row_numbers(sample: Dataset) -> Index:
    """Where each row of the sample stands in the whole data, from 1."""
    return sample.positions[0] + 1


def place_of(sample: Dataset, row: int) -> str:
    return sample.source.place(int(sample.positions[0][row]))


def residual_summary(residuals: ItemResiduals, sample: Dataset, limit: float) -> Row:
    cells, numbers = residuals.beyond(limit), row_numbers(sample)
    return {
        **dict(zip(("sd", "skewness", "excess_kurtosis"), residuals.shape(), strict=True)),
        "responses": len(residuals.pooled),
        "limit": limit,
        "beyond": len(cells),
        "expected_beyond": residuals.expected_beyond(limit),
        "outliers": [
            {
                "row": numbers[row],
                "place": place_of(sample, row),
                "item": sample.names[item],
                "response": sample.rows[0][row, item],
                "item_mean": residuals.means[item],
                "residual": residuals.values[row, item],
            }
            for row, item in cells[:_MOST_OUTLIERS]
        ],
    }

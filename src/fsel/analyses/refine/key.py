"""The scoring key that a fitted structure implies: which items are summed, and which of them are reversed."""

import numpy as np

from fsel.analyses.refine.structure import Pair, Signs
from fsel.analyses.refine.trials import Trial
from fsel.measurement.item_analysis import cronbach_alpha


def keyed_loadings(trial: Trial, written: Signs) -> dict[Pair, float]:
    """The members' standardized loadings, scale by scale.

    A scale points the way that the model's own signs say, else the way of most of its items, else of its first.
    """
    loadings: dict[Pair, float] = {}
    for scale in trial.structure.scales:
        own = {(scale, item): trial.standardized(scale, "=~", item) for item in trial.structure.items_of(scale)}
        signs = signs_of(own)
        votes = sum(sign * written.get(pair, 0) for pair, sign in signs.items()), sum(signs.values()), *signs.values()
        direction = np.sign(next(filter(None, votes)))
        loadings |= {pair: float(direction * value) for pair, value in own.items()}
    return loadings


def signs_of(loadings: dict[Pair, float]) -> dict[Pair, float]:
    return {pair: -1.0 if value < 0 else 1.0 for pair, value in loadings.items()}


def markers(trial: Trial, loadings: dict[Pair, float]) -> dict[str, str]:
    """For each scale, the item with the largest positive loading."""
    return {scale: max((v, i) for (s, i), v in loadings.items() if s == scale)[1] for scale in trial.structure.scales}


def alpha(trial: Trial, scale: str, signs: Signs) -> float:
    key = np.array([signs[scale, item] for item in trial.structure.items_of(scale)])
    return cronbach_alpha(trial.covariances_within(scale), key)

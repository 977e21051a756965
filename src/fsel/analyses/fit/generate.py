"""Data sets drawn from a model's written values or from a fit's estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsel.analyses.shared import keywords
from fsel.analyses.shared.result import frame
from fsel.data.distribution import Distribution
from fsel.diagnostics import OptionError
from fsel.engine.population import Population


@dataclass(frozen=True)
class _DrawOptions:
    n: int | None = None
    sets: int | None = None
    seed: int | None = None


def data_sets(
    population: Population, options: Mapping[str, Any], sizes: Sequence[int] = (), groups: Sequence[str] = ()
) -> Any:
    """One DataFrame, or a list of `sets`. `attrs` holds the seed and the population. `n` is for each group."""
    options = keywords.given(options)
    keywords.refuse_unknown(options, keywords.keywords_of(_DrawOptions, Distribution), "simulate")
    chosen = keywords.pick(_DrawOptions, options)
    shape = keywords.pick(Distribution, {**options, "cuts": tuple(options.get("cuts", ()))})
    model, seed = population.model, keywords.seed_or_new(chosen.seed)
    sizes = list(sizes) if chosen.n is None else [chosen.n] * model.table.groups
    if not sizes or not all(sizes) or chosen.sets == 0:
        raise OptionError("missing-option", "simulate needs at least one row and one data set.", "Give n.")
    drawn = shape.draw(*population.moments(model.observed), sizes, chosen.sets or 1, np.random.default_rng(seed))
    frames = [frame(rows, columns=list(model.observed)) for rows in np.concatenate(drawn, axis=1)]
    for data in frames:
        if len(sizes) > 1:
            data["group" if "group" not in data else "group_"] = np.repeat(groups or range(1, len(sizes) + 1), sizes)
        data.attrs = {"seed": seed, "population": population.text}
    return frames if chosen.sets else frames[0]

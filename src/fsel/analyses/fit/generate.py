"""Data sets drawn from a model's written values or from a fit's estimates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fsel.analyses.shared.export import frame
from fsel.analyses.shared.population import Population
from fsel.data.distribution import Distribution
from fsel.diagnostics import OptionError
from fsel.options.common import RandomWork
from fsel.options.declaration import option
from fsel.options.values import Bounds, checked_value


class DrawOptions(RandomWork, without=("progress",)):
    n: int | None = option("The rows in each group.", bounds=Bounds(0))
    sets: int | None = option("Return a list of this many data sets.", bounds=Bounds(0))
    tails: float | None = option("Heavy tails: the df of a multivariate t.")
    categories: int | None = option("Cut each variable into this many categories.")
    cuts: Sequence[float] = option(
        "Or cut it at these points, in SDs from the mean.",
        (),
        parse=lambda cuts: tuple(checked_value(cut, float) for cut in np.ravel(cuts)),
    )
    missing: float = option("The share of values to lose at random.", 0.0)


def data_sets(
    population: "Population", chosen: DrawOptions, sizes: Sequence[int] = (), groups: Sequence[str] = ()
) -> Any:
    """One DataFrame, or a list of `sets`. `attrs` holds the seed and the population. `n` is for each group."""
    shape = Distribution(chosen.tails, chosen.categories, tuple(chosen.cuts), chosen.missing)
    model, seed = population.model, chosen.seed_in_use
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

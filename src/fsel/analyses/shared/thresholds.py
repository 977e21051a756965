"""Under `--estimator auto`, ratings become ordered items where treating them as continuous would mislead."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fsel.analyses.shared.prepare import for_dataset
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.data.dataset import Dataset
from fsel.diagnostics import FselError
from fsel.estimators.automatic import chosen_estimator, need_for_thresholds
from fsel.estimators.base import Estimator
from fsel.estimators.registry import EstimatorOption


class AsOrdered(NamedTuple):
    models: list[CompiledModel]
    sample: Dataset
    estimator: Estimator


def as_ordered_if_needed(
    models: Sequence[CompiledModel], sample: Dataset, options: EstimatorOption, across_groups: bool = False
) -> AsOrdered | None:
    """For models on one footing.

    None if the choice is not open, if there is no need, or if a model would mean something else.
    """
    table, given = models[0].table, options.given | models[0].options.given
    if (
        not (options.leaves_choice and sample.rows)
        or table.thresholds
        or "ordered" in given
        or given.get("missing") == "fiml"
    ):
        return None
    items, covariates = table.roles.items, [sample.names.index(name) for name in table.roles.covariates]
    if any(_constrains(model, items) for model in models) or any(
        np.isnan(rows[:, covariates]).any() for rows in sample.rows
    ):
        return None
    if reason := need_for_thresholds(sample, items, across_groups):
        with suppress(FselError):
            sample = sample.as_ordered(items)
            ordered = [for_dataset(model.with_options(ordered=items), sample) for model in models]
            for model in ordered:
                identify(model).require()
            reason += ", so they are treated as ordered (--ordered none prevents that)"
            return AsOrdered(ordered, sample, chosen_estimator(ordered[0], sample, options).because(reason))
    return None


def _constrains(model: CompiledModel, items: Collection[str]) -> bool:
    """Whether it says anything of the items that depends on their units. One fixed loading for a factor does not."""
    written = [p for p in model.table.parameters if p.span and (p.lhs in items or p.rhs in items)]
    fixed = Counter(p.lhs for p in written if p.value and p.group == 1)
    own_moments = any(p.op == "~1" or p.lhs == p.rhs for p in written)
    units = any(p.label or (p.value and (p.op != "=~" or fixed[p.lhs] > 1)) for p in written)
    return own_moments or units or bool(model.options.group_equal) or model.options.growth

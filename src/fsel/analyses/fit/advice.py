"""Whether the data call for another estimator."""

from collections.abc import Iterator

import numpy as np

from fsel.data.categories import has_few_values
from fsel.diagnostics import Diagnostic, listing
from fsel.estimators.automatic import departure_from_normal
from fsel.estimators.base import Estimation

_FEW_CATEGORIES = 4
"""From five categories on, robust ML does about as well as WLSMV (Rhemtulla, Brosseau-Liard and Savalei 2012)."""
_FIRST_ROWS = 64


def advice(estimation: Estimation) -> Iterator[Diagnostic]:
    sample, model = estimation.sample, estimation.solution.model
    if not sample.rows:
        return
    skipped = {*model.table.thresholds, *model.table.roles.covariates}
    rows = sample.rows[0] if len(sample.rows) == 1 else np.concatenate(sample.rows)
    items = (column for column, name in enumerate(sample.names) if name not in skipped)
    rough = (column for column in items if has_few_values(rows[:_FIRST_ROWS, column], _FEW_CATEGORIES))
    if few := [sample.names[column] for column in rough if has_few_values(rows[:, column], _FEW_CATEGORIES)]:
        cause = f"With {_FEW_CATEGORIES} or fewer categories, treating {listing(few, 5)} as continuous biases loadings."
        yield Diagnostic("few-categories", cause, "Name them with --ordered, which uses WLSMV.")
    elif (
        estimation.estimator.assumes_normality
        and not estimation.estimator.reason
        and (found := departure_from_normal(model, sample))
    ):
        cause = f"Normal-theory errors and tests may be off: {found}."
        yield Diagnostic("heavy-tails", cause, "--estimator auto corrects both.")

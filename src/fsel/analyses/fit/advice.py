"""Whether the data call for another estimator."""

from collections.abc import Iterator

import numpy as np

from fsel.data.categories import FEW_CATEGORIES, has_few_values
from fsel.diagnostics import Diagnostic, listing
from fsel.estimators.automatic import departure_from_normal
from fsel.estimators.base import Estimation


def advice(estimation: Estimation) -> Iterator[Diagnostic]:
    sample, model = estimation.sample, estimation.solution.model
    if not sample.rows:
        return
    skipped = {*model.table.thresholds, *model.table.roles.covariates}
    rows = sample.rows[0] if len(sample.rows) == 1 else np.concatenate(sample.rows)
    items = (column for column, name in enumerate(sample.names) if name not in skipped)

    if few := [sample.names[column] for column in items if has_few_values(rows[:, column], FEW_CATEGORIES)]:
        cause = f"With {FEW_CATEGORIES} or fewer categories, treating {listing(few, 5)} as continuous biases loadings."
        yield Diagnostic("few-categories", cause, "Name them with --ordered, which uses WLSMV.")
    elif (
        estimation.estimator.assumes_normality
        and not estimation.estimator.reason
        and (found := departure_from_normal(model, sample))
    ):
        cause = f"Normal-theory errors and tests may be off: {found}."
        yield Diagnostic("heavy-tails", cause, "--estimator auto corrects both.")

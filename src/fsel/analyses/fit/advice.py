"""Whether the data call for another estimator."""

from collections.abc import Iterator

import numpy as np

from fsel.data.categories import has_few_values
from fsel.diagnostics import Diagnostic, listing
from fsel.estimators.base import Estimation
from fsel.measurement.item_analysis import mardia

_FEW_CATEGORIES = 4
"""From five categories on, robust ML does about as well as WLSMV (Rhemtulla, Brosseau-Liard and Savalei 2012)."""
_FIRST_ROWS = 64
_CLEAR_Z = 3.0
_NOTABLE_EXCESS = 0.05


def advice(estimation: Estimation) -> Iterator[Diagnostic]:
    sample, table = estimation.sample, estimation.solution.model.table
    if not sample.rows:
        return
    skipped = {*table.thresholds, *table.roles.covariates}
    items = [column for column, name in enumerate(sample.names) if name not in skipped]
    rows = sample.rows[0] if len(sample.rows) == 1 else np.concatenate(sample.rows)
    rough = (column for column in items if has_few_values(rows[:_FIRST_ROWS, column], _FEW_CATEGORIES))
    if few := [sample.names[column] for column in rough if has_few_values(rows[:, column], _FEW_CATEGORIES)]:
        cause = f"With {_FEW_CATEGORIES} or fewer categories, treating {listing(few, 5)} as continuous biases loadings."
        yield Diagnostic("few-categories", cause, "Name them with --ordered, which uses WLSMV.")
    elif estimation.estimator.assumes_normality:
        ratio, z = _kurtosis(estimation, items)
        if z > _CLEAR_Z and ratio > 1 + _NOTABLE_EXCESS:
            cause = (
                f"The data have heavy tails: Mardia's kurtosis is {ratio - 1:.0%} above that of normal data "
                f"(z = {z:.1f}). That tends to inflate χ² and to shrink normal-theory standard errors."
            )
            yield Diagnostic("heavy-tails", cause, "--estimator mlr corrects both.")


def _kurtosis(estimation: Estimation, items: list[int]) -> tuple[float, float]:
    """Mardia's kurtosis over its normal value, and its z."""
    moments = estimation.sample.moments
    rows = [own if len(items) == own.shape[1] else own[:, items] for own in estimation.sample.rows]
    found = mardia(rows, moments.mean[0][:, items], moments.cov[0][:, items][..., items])
    return found.kurtosis / found.expected, found.z

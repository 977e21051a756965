"""`--estimator auto`: the one place where an estimator is chosen for the user.

docs/decisions.md has its error rates.
"""

from collections.abc import Sequence

import numpy as np

from fsel.algebra.linalg import diagonal
from fsel.compiler.model import CompiledModel
from fsel.data.categories import FEW_CATEGORIES, has_few_values
from fsel.data.dataset import Dataset
from fsel.estimators.base import Estimator
from fsel.estimators.filled_traces import second_trace_is_affordable
from fsel.estimators.registry import ML, EstimatorOption, estimator_for, named
from fsel.stats.moments import mardia

_CLEAR_Z = 3.0
_NOTABLE_EXCESS, _NOTABLE_SKEW = 0.10, 0.6
_NOTABLE_SHIFT = 0.25
"""Of the mean of χ², in its SDs. This much takes a 5% test to about 8%."""
_MANY_ROWS, _ROWS_FOR_EACH = 10_000, 30
"""With more, in all and for each statistic, the test needs no second trace."""
_MOST_WITH_UNSEEN = 60
_MOST_RATINGS, _MOST_ITEMS = 7, 60
_CROWDED = 0.2
_UNLIKE_SKEWS = 1.5
"""The mean squared difference in skewness between items that correlate."""


def chosen_estimator(model: CompiledModel, sample: Dataset, options: EstimatorOption) -> Estimator:
    """The one that was named, or else the one that the data call for. It is known to suit them."""
    estimator = estimator_for(model, options.estimator)
    if options.leaves_choice and sample.rows:
        estimator = (
            estimator.because("the items are ordered") if estimator.for_ordered else _for_continuous(model, sample)
        )
    estimator.check(model, sample)
    return estimator


def _for_continuous(model: CompiledModel, sample: Dataset) -> Estimator:
    if sample.missing == "pairwise" or not (found := departure_from_normal(model, sample)):
        return ML.because("the data are near enough to normal for its errors and tests")
    size, n = len(model.observed), max(sample.sizes)
    if sample.unseen and size > _MOST_WITH_UNSEEN:
        return ML.because(
            f"a correction would be too slow for so many variables with pairs that nobody answered, though {found}"
        )
    needed = n < max(_MANY_ROWS, _ROWS_FOR_EACH * size * (size + 3) / 2)
    name = "mlmv" if sample.missing == "fiml" or (needed and second_trace_is_affordable(n, size)) else "mlm"
    return named(name).because(f"{found}, so plain ML would misstate errors and tests")


def departure_from_normal(model: CompiledModel, sample: Dataset) -> str:
    """In words, if it is both clear and large enough to matter. Covariates may have any distribution."""
    items = [column for column, name in enumerate(sample.names) if name not in model.table.roles.covariates]
    rows = [group if len(items) == group.shape[1] else group[:, items] for group in sample.rows]
    mean, cov = sample.moments.mean[0][:, items], sample.moments.cov[0][:, items][..., items]
    found = mardia(rows, mean, cov)
    excess, df = found.kurtosis / found.expected - 1, max(len(items) * (len(items) - 3) / 2, 0)
    if found.z > _CLEAR_Z and (excess > _NOTABLE_EXCESS or excess * np.sqrt(df / 2) > _NOTABLE_SHIFT):
        return f"the data have heavy tails (Mardia's kurtosis is {excess:.0%} above normal, z = {found.z:.1f})"
    standard = (
        np.nan_to_num((group - centre) / sd)
        for group, centre, sd in zip(rows, mean, np.sqrt(diagonal(cov)), strict=True)
    )
    skew = float(np.abs(sum(np.einsum("ij,ij,ij->j", z, z, z) for z in standard) / sample.n).mean())
    return f"the items are skewed (by {skew:.1f} on average)" * bool(
        skew > max(_NOTABLE_SKEW, _CLEAR_Z * np.sqrt(6 / sample.n))
    )


def need_for_thresholds(sample: Dataset, items: Sequence[str], across_groups: bool) -> str:
    """Why treating these ratings as continuous would itself mislead, if it would.

    Items skewed in opposite directions correlate less than their factor implies, which looks like misfit. And near a
    floor or ceiling, a difference between groups in the factor's mean changes a rating's slope and variance too.
    """
    columns = [sample.names.index(item) for item in items]
    if not 1 < len(items) <= _MOST_ITEMS or not has_few_values(sample.rows[0][:, columns[0]], _MOST_RATINGS):
        return ""
    groups = [rows[:, columns] for rows in sample.rows]
    pooled = np.concatenate(groups)
    if not (has_few_values(pooled, _MOST_RATINGS) or all(has_few_values(column, _MOST_RATINGS) for column in pooled.T)):
        return ""
    if across_groups:
        if all(has_few_values(column, FEW_CATEGORIES) for column in pooled.T):
            return f"the items have {FEW_CATEGORIES} or fewer categories"
        ends = np.nanmin(pooled, axis=0), np.nanmax(pooled, axis=0)
        crowded = max(float(np.maximum(*((rows == end).mean(0) for end in ends)).mean()) for rows in groups)
        if crowded > _CROWDED:
            return f"the items are ratings with up to {crowded:.0%} of a group's answers at one end"
    standard = np.nan_to_num((pooled - np.nanmean(pooled, axis=0)) / np.nanstd(pooled, axis=0))
    skew, related = (
        np.einsum("ij,ij,ij->j", standard, standard, standard) / len(pooled),
        standard.T @ standard / len(pooled),
    )
    weights = related**2 * ~np.eye(len(items), dtype=bool)
    unlike = np.vdot(weights, (skew[:, None] - np.sign(related) * skew) ** 2) > _UNLIKE_SKEWS * weights.sum()
    return "the items are ratings skewed in opposite directions" * bool(
        unlike and (skew.min() < 0 < skew.max() or related.min() < 0)
    )

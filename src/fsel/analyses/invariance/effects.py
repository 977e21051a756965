"""What the groups differ by: in their factor means, and in what each item gives at equal factor scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, diagonal
from fsel.algebra.normal import Z_95
from fsel.algebra.ram import all_moments
from fsel.compiler.table import Key, ParameterTable
from fsel.data.categories import category_numbers
from fsel.estimators.base import Estimation
from fsel.inference.score_tests import Releases

_NODES = 41


class MeanDifference(NamedTuple):
    """A group's factor mean less the first group's."""

    factor: str
    group: int
    est: float
    se: float
    z: float
    pvalue: float
    ci_lower: float
    ci_upper: float
    d: float
    """In the factor's SD, pooled over the two groups."""
    adjusted: bool
    """Whether the factor has predictors, so that this is the difference at equal values of them."""


class ItemEffect(NamedTuple):
    item: str
    group: int
    dmacs: float
    """The root mean square gap between the two groups' expected scores, in pooled SDs (Nye and Drasgow 2011)."""
    signed: float
    """The mean gap: positive if this group scores higher than the first at equal factor scores."""
    freed: bool
    """Whether the model already lets the item differ. If not, the gap rests on the other items as anchors."""


def mean_differences(fit: Estimation, factors: Sequence[str]) -> Iterator[MeanDifference]:
    """Of those factors whose means can differ in the fit."""
    model, values, n = fit.solution.model, fit.solution.values[0], fit.solution.moments.n[0]
    table, variances = model.table, diagonal(all_moments(model.layout, values)[1])
    regressed = {p.lhs for p in table.cells if p.op == "~"}
    for factor in factors:
        cell, own = table.cell_of[factor, "~1", ""], variances[:, table.position[factor]]
        slopes = model.map.slopes(cell + len(table.cells) * np.arange(table.groups))
        for group in range(1, table.groups):
            if (contrast := slopes[group] - slopes[0]).any():
                est = values[group, cell] - values[0, cell]
                with np.errstate(all="ignore"):
                    se, sd = np.sqrt(contrast @ fit.covariance[0] @ contrast), _pooled_sd(own, n, group)
                    z, reach = est / se, Z_95 * se
                test = z, 2 * special.ndtr(-abs(z))
                yield MeanDifference(
                    factor, group + 1, est, se, *test, est - reach, est + reach, est / sd, factor in regressed
                )


def item_effects(fit: Estimation, items: Sequence[str], freed: Sequence[Key]) -> Iterator[ItemEffect]:
    """Each item's loadings and intercept are set free in turn, and the other items link the groups."""
    table, sample = fit.solution.model.table, fit.sample
    keys = {
        item: [*(p[:3] for p in table.cells if p.op == "=~" and p.rhs == item and p.value != 0), (item, "~1", "")]
        for item in items
    }
    releases = Releases(fit.solution, [key for own in keys.values() for key in own])
    scores = [category_numbers(rows, sample.names, sample.categories) for rows in sample.rows]
    variances = np.array([np.nanvar(own, axis=0, ddof=1) for own in scores])
    counts = np.array([np.isfinite(own).sum(0) for own in scores], dtype=float)
    for item, own in keys.items():
        values, column = releases.values(own), sample.names.index(item)
        means, covariances = all_moments(table.layout, values)
        factors = [table.position[key[0]] for key in own[:-1]]
        paths = values[:, [table.cell_of[key] for key in own]]
        differs = any(key in own or key[:2] == (item, "|") for key in freed)
        for group in range(1, table.groups):
            slopes, intercepts = paths[[0, group], :-1], paths[[0, group], -1]
            spread = slopes @ covariances[group][np.ix_(factors, factors)] @ slopes.T
            predicted, weights = _normal_grid(intercepts + slopes @ means[group, factors], spread)
            gap = _expected(table, values[group], item, predicted[1]) - _expected(table, values[0], item, predicted[0])
            sd = _pooled_sd(variances[:, column], counts[:, column], group)
            yield ItemEffect(item, group + 1, float(np.sqrt(weights @ gap**2) / sd), float(weights @ gap / sd), differs)


def _pooled_sd(variances: Array, n: Array, group: int) -> float:
    return float(np.sqrt(np.average(variances[[0, group]], weights=n[[0, group]] - 1)))


def _normal_grid(mean: Array, cov: Array) -> tuple[Array, Array]:
    """Gauss-Hermite points (2, q) and weights (q,) of a bivariate normal distribution, which may be singular."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    variances, vectors = np.linalg.eigh(np.nan_to_num(cov))
    points = vectors * np.sqrt(np.maximum(variances, 0)) @ np.reshape(np.meshgrid(nodes, nodes), (2, -1))
    return mean[:, None] + points, np.outer(weights, weights).ravel() / weights.sum() ** 2


def _expected(table: ParameterTable, values: Array, item: str, predicted: Array) -> Array:
    """The expected score; of an ordered item, the expected number of its category."""
    if item not in table.thresholds:
        return predicted
    cuts = values[[table.cell_of[item, "|", f"t{k + 1}"] for k in range(table.thresholds[item])]]
    with np.errstate(all="ignore"):
        sd = np.sqrt(values[table.cell_of[item, "~~", item]])
    return special.ndtr((predicted[:, None] - cuts) / sd).sum(1)  # type: ignore[no-any-return]

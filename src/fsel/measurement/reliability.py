"""Reliability and validity coefficients of a fitted measurement model.

Sums are over keyed items, so a reversed item counts as if it had been recoded. For ordered items omega and alpha
are those of the sum of the answers (Green and Yang 2009), which is what gets scored. Their ordinal forms
(Zumbo, Gadermann and Zeisser 2007), AVE, ECV and HTMT are of the latent responses.

With a stated key the sums are those that get scored. Without one, a factor's sum has every item that loads on it.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Index, correlations, diagonal, outer
from fsel.algebra.normal import Z_95
from fsel.algebra.statistics import with_derived
from fsel.compiler.table import ParameterTable
from fsel.engine.solution import Solution
from fsel.measurement.implied import Answers, Measurement, measurement_of
from fsel.measurement.item_analysis import alpha_interval, cronbach_alpha
from fsel.measurement.keys import Keyed, general_factor, scales_of

Row = dict[str, Any]

SCALE_COLUMNS = ("name", "group", "omega", "alpha", "ave", "reversed")
GENERAL_COLUMNS = ("name", "group", "omega_total", "omega_h", "ecv")

_STEP = 1e-3
"""In standard errors."""
_ENTRIES_AT_ONCE = 1_000_000


class Htmt(NamedTuple):
    """Mean absolute correlation between two scales over that within them (Henseler, Ringle and Sarstedt 2015)."""

    lhs: str
    rhs: str
    group: int
    htmt: float


class Reliability(NamedTuple):
    scales: list[Row]
    general: list[Row]
    """One for each group, if the model has a general factor."""
    htmt: list[Htmt]


def reliability(
    solution: Solution, covariance: Array, answers: Array | None = None, categories: Mapping[str, Array] | None = None
) -> Reliability:
    """For a batch of one, whose coordinates have the `covariance` (k, k).

    With ordered items, `answers` (g, p, p) are the covariances of the answers themselves.
    """
    result = Reliability([], [], [])
    with np.errstate(all="ignore"):
        for group in range(solution.model.table.groups):
            own = _Group(solution, group, covariance, categories or {})
            result.scales.extend(own.scale_rows(own.sample if answers is None else answers[group]))
            result.general.extend(own.general_rows())
            result.htmt.extend(own.htmt())
    return result


class _Group:
    def __init__(self, solution: Solution, group: int, covariance: Array, categories: Mapping[str, Array]) -> None:
        self._table, self._group, self._categories = solution.model.table, group, categories
        self._values, self._unseen = solution.values[0, group], solution.moments.unseen[0, group]
        self.sample = np.where(self._unseen, np.nan, solution.moments.cov[0, group])
        self._answered, self._model = solution.moments.answered[0, group], measurement_of(self._table, self._values)
        self._latent = _in_sds(self._table, self._values, self._model)
        self._shifts = _shifts(solution, covariance, group)
        every = scales_of(self._table, self._model, crossed=self._table.roles.reversed is None)
        self._general = general_factor(self._table, {scale.name: scale.items for scale in every})
        self._whole = [scale for scale in every if scale.name == self._general]
        self._scales = [s for s in every if len(s.items) > 1 and self._model.loadings[:, self._factor(s)].any()]

    def scale_rows(self, answers: Array) -> Iterator[Row]:
        """Omega is the share of the item sum's model-implied variance that is due to the factor (McDonald 1999).

        AVE is that share of the summed item variances (Fornell and Larcker 1981).
        """
        omegas = self._with_intervals([(scale, self._direct) for scale in self._scales])
        for scale, omega in zip(self._scales, omegas, strict=True):
            among, own = np.ix_(scale.items, scale.items), self._direct(self._latent, scale)
            seen = np.where(self._unseen, np.nan, answers)[among]
            alpha = alpha_interval(seen, scale.key, self._answered[scale.items].mean())
            ave = float(np.trace(own) / np.trace(self._latent.cov[among]))
            cells = scale.name, self._group + 1, omega[0], alpha[0], ave, scale.reversed(self._table.roles.observed)
            row = dict(zip(SCALE_COLUMNS, cells, strict=True)) | _ends("omega", omega) | _ends("alpha", alpha)
            if self._categories:
                row["omega_ordinal"] = float(_share(own, self._latent.cov[among], scale.key))
                row["alpha_ordinal"] = cronbach_alpha(correlations(self.sample[among]), scale.key)
            yield row

    def general_rows(self) -> Iterator[Row]:
        """ECV is the general factor's share of the common variance (Reise, Moore and Haviland 2010)."""
        for scale in self._whole:
            total, general = self._with_intervals([(scale, self._common), (scale, self._explained)])
            ecv = np.trace(self._explained(self._latent, scale)) / np.trace(self._common(self._latent, scale))
            row = dict(zip(GENERAL_COLUMNS, (scale.name, self._group + 1, total[0], general[0], ecv), strict=True))
            yield row | _ends("omega_total", total) | _ends("omega_h", general) | {"reversed_scales": scale.turned}

    def htmt(self) -> list[Htmt]:
        sizes, scales = np.abs(correlations(self.sample)), {scale.name: scale.items for scale in self._scales}
        within = {f: (sizes[np.ix_(i, i)].sum() - len(i)) / (len(i) * (len(i) - 1)) for f, i in scales.items()}
        return [
            Htmt(a, b, self._group + 1, float(sizes[np.ix_(one, other)].mean() / np.sqrt(within[a] * within[b])))
            for (a, one), (b, other) in combinations(scales.items(), 2)
            if not np.intersect1d(one, other).size
        ]

    def _factor(self, scale: Keyed) -> int:
        return self._table.roles.latent.index(scale.name)

    def _direct(self, model: Measurement, scale: Keyed) -> Array:
        """The covariances of the scale's items that come from their loadings on its factor."""
        factor = self._factor(scale)
        return outer(model.loadings[..., scale.items, factor]) * model.factor_cov[..., [factor], :][..., [factor]]

    def _explained(self, model: Measurement, scale: Keyed) -> Array:
        """Those that come from its factor by any route."""
        factor = self._factor(scale)
        return outer(model.crossed[..., scale.items, factor]) / model.factor_cov[..., [factor], :][..., [factor]]

    def _common(self, model: Measurement, scale: Keyed) -> Array:
        return _among(model.cov - model.residual, scale.items)

    def _with_intervals(self, parts: list[tuple[Keyed, Callable[[Measurement, Keyed], Array]]]) -> list[list[float]]:
        """Each share with its 95% interval, by the delta method on its logit (Raykov 2002)."""
        if not parts:
            return []
        points = self._values + np.concatenate([np.zeros((1, len(self._values))), self._shifts, -self._shifts])
        pieces = np.array_split(points, 1 + len(points) * self._table.layout.variables**2 // _ENTRIES_AT_ONCE)
        shares = np.concatenate([self._shares(values, parts) for values in pieces if len(values)])
        share, (above, below) = shares[0], np.split(shares[1:], 2)
        se = np.linalg.norm(above - below, axis=0) / (2 * _STEP) if len(above) else np.nan
        margin = Z_95 * se / (share * (1 - share))
        ends = (special.expit(special.logit(share) + side * margin) for side in (-1, 1))
        return list(np.column_stack([share, *ends]).tolist())

    def _shares(self, values: Array, parts: list[tuple[Keyed, Callable[[Measurement, Keyed], Array]]]) -> Array:
        """(b, parts) at values (b, c)."""
        values = with_derived(self._table.layout, values) if self._categories else values
        model, shares = measurement_of(self._table, values), []
        for scale, part_of in parts:
            part, whole = part_of(model, scale), _among(model.cov, scale.items)
            if self._categories:
                answers = Answers(self._table, values, model, scale.items, self._categories)
                part, whole = answers.shared(part), answers.total(whole)
            shares.append(_share(part, whole, scale.key))
        return np.column_stack(shares)


def _in_sds(table: ParameterTable, values: Array, model: Measurement) -> Measurement:
    """Under theta the latent responses are standardized, so that sums of them do not depend on the parameterization."""
    if not table.theta:
        return model
    unit = np.ones((len(model.mean), 1))
    unit[table.layout.ordered, 0] = values[table.layout.scales]
    return model._replace(
        cov=unit * model.cov * unit.T,
        residual=unit * model.residual * unit.T,
        crossed=unit * model.crossed,
        loadings=unit * model.loadings,
    )


def _shifts(solution: Solution, covariance: Array, group: int) -> Array:
    """Small changes (d, c) of a group's values along the principal axes of their errors. None if those are unknown."""
    parameter_map = solution.model.map
    if not np.isfinite(covariance).all():
        return np.zeros((0, parameter_map.fixed.shape[1]))
    among = parameter_map.push_matrix(covariance, group)
    variances, axes = np.linalg.eigh(correlations(among))
    kept = variances > 1e-10
    shifts = np.zeros((kept.sum(), parameter_map.fixed.shape[1]))
    shifts[:, parameter_map.moving] = (axes[:, kept] * np.sqrt(variances[kept])).T * np.sqrt(np.abs(diagonal(among)))
    return _STEP * shifts


def _share(part: Array, whole: Array, key: Array) -> Array:
    return (part @ key @ key) / (whole @ key @ key)


def _among(matrices: Array, items: Index) -> Array:
    return matrices[..., items[:, None], items]


def _ends(name: str, values: Any) -> Row:
    return {f"{name}_ci_lower": values[1], f"{name}_ci_upper": values[2]}

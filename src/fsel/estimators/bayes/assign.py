"""Give each parameter its prior: those of Lu, Chow and Loken (2017), extended to every kind of model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.compiler.ties import representatives
from fsel.diagnostics import ModelError, OptionError, counted
from fsel.estimators.bayes.prior import Betas, Gammas, InverseWishart, Normals, Prior
from fsel.estimators.bayes.settings import OwnPrior, PriorSettings, own_prior
from fsel.estimators.bayes.space import Space
from fsel.estimators.bayes.units import Units

PATH_VARIANCE = 4.0
INTERCEPT_VARIANCE = 100.0
VARIANCE_SHAPE, VARIANCE_SCALE = 1.0, 0.1
"""The defaults, for variables with SD 1."""
_TYPICAL_RESIDUAL = 0.5
_SECTIONS = {"=~": "loadings", "~": "regressions", "~1": "intercepts"}


def assign_priors(space: Space, units: Units, settings: PriorSettings) -> Prior:
    return _Assignment(space, units, settings).prior()


class _Assignment:
    def __init__(self, space: Space, units: Units, settings: PriorSettings) -> None:
        self._space, self._units, self._settings = space, units, settings
        self._layout, self._table = space.model.layout, space.model.table
        self._constants = [1.0]
        self._rows: list[list[int]] = [[] for _ in range(space.size)]
        for row, place in enumerate(space.parameter_of.ravel().tolist()):
            if place >= 0:
                self._rows[place].append(row)
        self._own = self._own_priors()
        self._df, self._scale = self._factor_prior()
        self._sides = np.full((2, space.size), -1)

    def prior(self) -> Prior:
        wisharts = tuple(self._wisharts())
        covered = {place for wishart in wisharts for place in wishart.places.ravel().tolist()}
        found: dict[str, list[tuple[Any, ...]]] = {"normal": [], "gamma": [], "beta": []}
        for place, (variance, covariance) in enumerate(zip(*self._space.kinds, strict=True)):
            rule = self._variance if variance else self._covariance if covariance else self._path
            family, *numbers = rule(place)
            if place not in covered:
                found[family].append((place, *numbers))
        return Prior(
            np.array(self._constants),
            Normals(*_columns(found["normal"], np.intp, float, float, np.intp)),
            Gammas(*_columns(found["gamma"], np.intp, float, float, float)),
            Betas(*_columns(found["beta"], np.intp, float, float)),
            wisharts,
            self._sides,
        )

    def _path(self, place: int) -> tuple[Any, ...]:
        """A path into one observed variable scales with its residual variance; any other with a constant."""
        parameter, rows = self._table.parameters[self._space.rows[place]], self._rows[place]
        width = self._settings.loading_width if parameter.op == "=~" else 1.0
        if own := self._own.get(place):
            return "normal", own.first, (own.second * width) ** 2, self._space.size
        group, target, _ = self._ends(rows[0])
        observed = target < self._layout.observed
        mean, variance = 0.0, PATH_VARIANCE / self._typical(rows, 2) ** 2
        if parameter.op == "~1":
            mean = float(np.mean([self._units.centre[self._ends(row)[1]] for row in rows]))
            variance = INTERCEPT_VARIANCE * (1 + self._units.remoteness)
        if observed or parameter.op != "~1":
            section = "slab" if parameter.candidate else _SECTIONS[parameter.op]
            mean = self._settings.get(section, "mean", mean)
            variance = self._settings.get(section, "variance", variance)
        if observed and len(rows) == 1 and (scale := self._variance_place(group, target)) >= 0:
            return "normal", mean, variance * width**2, scale
        typical = self._typical(rows, 1) ** 2 * (_TYPICAL_RESIDUAL if observed else 1.0)
        return "normal", mean, variance * width**2 * typical, self._space.size

    def _variance(self, place: int) -> tuple[Any, ...]:
        if own := self._own.get(place):
            return tuple(own)
        factor = self._ends(self._rows[place][0])[1] - self._layout.manifest
        shape, scale = VARIANCE_SHAPE, VARIANCE_SCALE * self._typical(self._rows[place], 1) ** 2
        if factor < 0:
            get = self._settings.get
            return "gamma", get("residuals", "shape", shape), get("residuals", "scale", scale), -1.0
        return "gamma", self._marginal_df(1) / 2, self._scale[factor, factor] / 2, -1.0

    def _covariance(self, place: int) -> tuple[Any, ...]:
        rows, own = self._rows[place], self._own.get(place)
        group, one, other = self._ends(rows[0])
        sides = self._variance_place(group, one), self._variance_place(group, other)
        if min(sides) >= 0:
            self._sides[:, place] = sides
        if own and own.family == "normal":
            return "normal", own.first, own.second**2, self._space.size
        if min(sides) >= 0:
            shape = self._marginal_df(1) / 2 if min(one, other) >= self._layout.manifest else 1.0
            return ("beta", own.first, own.second) if own else ("beta", shape, shape)
        if own:
            cause = "A beta prior needs both variances to be free or fixed above 0."
            raise ModelError("bad-prior", cause, "Use normal(mean, sd).", self._table.parameters[rows[0]].span)
        return "normal", 0.0, (self._typical(rows, 1) * self._typical(rows, 2)) ** 2, self._space.size

    def _wisharts(self) -> Iterator[InverseWishart]:
        """Each set of factors whose variances and covariances are all free, and tied to nothing."""
        space, first = self._space, self._layout.manifest
        for group, variables in enumerate(space.covarying):
            pairs = [(one, other) for one, other in np.argwhere(space.links(group, variables)).tolist()]
            labels = np.array(representatives(len(variables), pairs))
            for block in (variables[labels == label] for label in np.unique(labels)):
                places = np.r_[space.parameter_of[group], -1][space.cell_matrix(block)]
                alone = all(p >= 0 and len(self._rows[p]) == 1 and p not in self._own for p in places.ravel().tolist())
                if alone and block.min() >= first:
                    scale = self._scale[np.ix_(block - first, block - first)]
                    yield InverseWishart(places, self._marginal_df(len(block)), scale)

    def _marginal_df(self, size: int) -> float:
        """Some of the factors follow the margin of the inverse Wishart for all of them."""
        return self._df - self._layout.latent + size

    def _factor_prior(self) -> tuple[float, Array]:
        count, settings = self._layout.latent, self._settings
        default = 2 * VARIANCE_SCALE * np.diag(self._units.spread[self._layout.manifest :] ** 2)
        df, scale = (
            settings.get("factors", "df", count - 1 + 2 * VARIANCE_SHAPE),
            settings.get("factors", "scale", default),
        )
        scale = scale if np.ndim(scale) else scale * np.eye(count)
        if len(scale) != count:
            cause = f"{settings.source}: scale in [factors] has {len(scale)} rows, for {counted(count, 'factor')}."
            raise OptionError("bad-priors", cause, "Give a row for each factor, or one number.")
        if df <= count - 1:
            cause = f"{settings.source}: df in [factors] is {df:g}, which is improper for {counted(count, 'factor')}."
            raise OptionError("bad-priors", cause, f"It must be above {count - 1}.")
        return df, scale

    def _own_priors(self) -> dict[int, OwnPrior]:
        found: dict[int, OwnPrior] = {}
        for row, parameter in enumerate(self._table.parameters):
            if parameter.prior is None:
                continue
            place, own, name = int(self._space.parameter_of.flat[row]), own_prior(parameter), self._table.name(row)
            if place < 0:
                cause = f"{name} is fixed, or follows from a constraint, so it cannot have a prior."
                raise ModelError("bad-prior", cause, "Put the prior on a free parameter.", parameter.span)
            if found.setdefault(place, own) != own:
                cause = f"{name} is held equal to a parameter that has another prior."
                raise ModelError("bad-prior", cause, "Keep one.", parameter.span)
        return found

    def _variance_place(self, group: int, variable: int) -> int:
        """In the extended vector; -1 if the variance is fixed at 0 or follows from an equation."""
        where = group, self._layout.variance_cell[variable]
        if self._space.fixed[where] <= 0:
            return int(self._space.parameter_of[where])
        self._constants.append(float(self._space.fixed[where]))
        return self._space.size + len(self._constants) - 1

    def _ends(self, row: int) -> tuple[int, int, int]:
        group, cell = divmod(row, len(self._layout.kind))
        return group, int(self._layout.row[cell]), int(self._layout.column[cell])

    def _typical(self, rows: list[int], end: int) -> float:
        """The geometric mean of the spreads at one end of tied rows."""
        spreads = [float(self._units.spread[self._ends(row)[end]]) for row in rows]
        return spreads[0] if len(rows) == 1 else float(np.exp(np.log(spreads).mean()))


def _columns(rows: list[tuple[Any, ...]], *types: Any) -> list[Any]:
    columns: list[Array | Index] = [np.array([row[i] for row in rows], dtype=kind) for i, kind in enumerate(types)]
    return columns

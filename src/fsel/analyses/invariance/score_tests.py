"""Score tests of equalities across groups (Rao 1948), in the generalized form of Boos (1992) if the fit is robust."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from fsel.algebra.linalg import Array, Index
from fsel.algebra.statistics import with_residuals
from fsel.compiler.parameter_map import ParameterMap
from fsel.compiler.table import Key
from fsel.engine.least_squares import DwlsLoss
from fsel.engine.loss import SINGLE_FIT
from fsel.estimators import least_squares as weighted
from fsel.estimators import robust_ml as robust
from fsel.estimators.registry import Estimation
from fsel.inference.errors import information, inverse_information
from fsel.stats.gamma import Gamma

_REDUNDANT = 1e-7
"""A direction with less of its information left, once the free parameters are allowed for, is not identified."""


class ScoreTest(NamedTuple):
    key: Key
    chisq: float
    df: int
    pvalue: float
    pvalue_adjusted: float
    """By Bonferroni, for the tests of its step."""


class Releases:
    """What would follow if some parameters of a fit could differ among the groups.

    All is worked out in wide coordinates: one for each group and each cell that moves or might be set free.
    """

    def __init__(self, fit: Estimation, keys: Sequence[Key], gammas: Sequence[Gamma] = ()) -> None:
        self._fit, self._gammas, self._keys = fit, gammas, keys
        solution, model = fit.solution, fit.solution.model
        self._cells = np.union1d(model.map.moving, [self._cell(key) for key in keys]).astype(np.intp)
        member = np.full(model.map.fixed.shape, -1)
        member[:, self._cells] = np.arange(len(member) * len(self._cells)).reshape(len(member), -1)
        self._member, rows = member, np.flatnonzero(member.ravel() >= 0)
        wide = ParameterMap(np.where(member < 0, model.map.fixed, 0), member, np.ones(member.shape), None)
        self._wide = replace(solution, model=replace(model, map=wide, linear=(), restrictions=()))
        point = solution.loss.at(model.layout, solution.values, SINGLE_FIT)
        self._score = -solution.moments.n.sum() / 2 * point.gradient(self._wide.model.directions)[0].ravel()
        self._information = information(self._wide, SINGLE_FIT, observed=False)[0]
        self._slopes = model.map.slopes(rows)
        within = self._slopes.T @ self._information @ self._slopes
        self._inverse = inverse_information(solution, SINGLE_FIT, within[None])[0]

    def tests(self) -> list[ScoreTest]:
        """Of each parameter that is identified once free, the clearest first."""
        found, moves = [], self._moves[0]
        scores, variances = self._score @ moves, moves.T @ (self._meat @ moves)
        for key in self._keys:
            own, mixing = self._identified([key])
            if mixing.size:
                score, variance = scores[own] @ mixing, mixing.T @ variances[np.ix_(own, own)] @ mixing
                chisq, df = float(score @ np.linalg.pinv(variance, hermitian=True) @ score), mixing.shape[1]
                found.append((key, chisq, df, float(special.chdtrc(df, chisq))))
        tests = (ScoreTest(*own, min(1.0, own[3] * len(found))) for own in found)
        return sorted(tests, key=lambda test: (test.pvalue, -test.chisq))

    def values(self, keys: Sequence[Key]) -> Array:
        """The estimates (g, c) after one scoring step with these parameters free."""
        (own, mixing), solution = self._identified(keys), self._fit.solution
        moves = self._moves[0][:, own] @ mixing
        values = solution.values[0].copy()
        values[:, self._cells] += (moves @ (self._score @ moves)).reshape(len(values), -1)
        return with_residuals(solution.model.layout, values) if solution.model.table.thresholds else values

    def _cell(self, key: Key) -> int:
        """An ordered item's residual variance moves with its scaling factor."""
        table = self._fit.solution.model.table
        return table.cell_of[(key[0], "~*~", key[0]) if key[1] == "~~" and key[0] in table.thresholds else key]

    @cached_property
    def _moves(self) -> tuple[Array, Array]:
        """A direction (wide, d) for each key and later group, at right angles to the fit's; and their information."""
        columns: Index = self._member[1:, [self._cell(key) for key in self._keys]].T.ravel()
        moves = -self._slopes @ (self._inverse @ (self._slopes.T @ self._information[:, columns]))
        moves[columns, np.arange(len(columns))] += 1
        with np.errstate(all="ignore"):
            moves /= np.sqrt(self._information[columns, columns])
        moves[:, ~np.isfinite(moves).all(0)] = 0
        return moves, moves.T @ (self._information @ moves)

    def _identified(self, keys: Sequence[Key]) -> tuple[Index, Array]:
        """The places of these keys' directions, and the mixtures of them that have unit information."""
        own = np.arange(self._moves[0].shape[1]).reshape(len(self._keys), -1)[list(map(self._keys.index, keys))].ravel()
        left, vectors = np.linalg.eigh(self._moves[1][np.ix_(own, own)])
        return own, vectors[:, left > _REDUNDANT] / np.sqrt(left[left > _REDUNDANT])

    @cached_property
    def _meat(self) -> Array:
        """The covariance of the scores."""
        wide, estimator = self._wide, self._fit.estimator
        if self._gammas:
            assert isinstance(wide.loss, DwlsLoss)
            n = wide.moments.n[0]
            weights = wide.loss.weights[0] * n.sum()
            pulls = [own * w[:, None] for own, w in zip(weighted.statistic_slopes(wide), weights, strict=True)]
            parts = zip(pulls, self._gammas, n / (n - 1), strict=True)
            return linalg.block_diag(*(own.T @ gamma.times(own) * unbiased for own, gamma, unbiased in parts))  # type: ignore[no-any-return]
        with np.errstate(all="ignore"):
            if estimator in ("mlm", "mlr"):
                return (robust.mlm if estimator == "mlm" else robust.mlr)(wide, self._fit.sample.rows).sandwich.meat
            return weighted.uls_sandwich(wide).meat if estimator == "uls" else self._information

"""The loops that Numba compiles: the Gibbs sweep, and the likelihood of rows with missing values.

They are written as plain loops, which compile several times faster than array expressions. They share a file
because Numba's cache notices changes only in a function's own file.

There are q factors and p items. An item's coefficients are its q loadings and then its intercept.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from fsel.algebra.linalg import Array, Index, Mask

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp"},
    "no_cfunc_wrapper": True,
}
_inner = njit(**_OPTIONS, no_cpython_wrapper=True)  # type: ignore[call-overload]


def _compiled(function: Any) -> Any:
    """Cached beside the package or in the user's home. If neither can be written, it is compiled on every run."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return njit(**_OPTIONS)(function)


class Conjugate(NamedTuple):
    """The model and its priors."""

    base: Array
    """(p, q + 1) each coefficient's fixed value or prior mean"""
    precision: Array
    """(p, q + 1) its prior precision times the residual variance; 0 if it is fixed"""
    candidate: Index
    """(p, q + 1) its number among the candidates, or -1"""
    log_odds: Array
    """for each candidate, the prior log odds of inclusion"""
    shape: Array
    scale: Array
    """(p,) of the residual variances"""
    linked: Mask
    """(q, q) which factors share an inverse Wishart"""
    df: Array
    factor_scale: Array


class State(NamedTuple):
    """One chain. A sweep overwrites it."""

    table: Array
    """(q + 1 + p, r) the scores, the constant and the items, for r stored rows"""
    patterns: Index
    """(missing values, 2) item and stored row"""
    n: float
    hidden: float
    """How many people the stored rows leave out. If any, the last q stored rows are 0 and take their Wishart draw."""
    products: Array
    """(p, p) the items' cross-products"""
    coefficients: Array
    active: Mask
    """(p, q + 1) which coefficients are free and, if candidates, included"""
    residuals: Array
    factor_covariance: Array
    factor_precision: Array


@_inner
def _inverse_root(a: Array, size: int) -> None:
    """Overwrite the leading block of a, given by its lower triangle, with R = L⁻¹, so that a⁻¹ = Rᵀ R."""
    for i in range(size):
        for j in range(i + 1):
            total = a[i, j]
            for k in range(j):
                total -= a[i, k] * a[j, k]
            a[i, j] = total * a[j, j] if j < i else 1 / math.sqrt(total)
    for i in range(size):
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total -= a[i, k] * a[k, j]
            a[i, j], a[j, i] = total * a[i, i], 0.0


@_inner
def _whiten(root: Array, vector: Array, size: int) -> float:
    """Overwrite v with R v, and return its squared length."""
    length = 0.0
    for i in range(size - 1, -1, -1):
        total = 0.0
        for k in range(i + 1):
            total += root[i, k] * vector[k]
        vector[i] = total
        length += total * total
    return length


@_inner
def _scatter(random: np.random.Generator, root: Array, vector: Array, size: int, sd: float) -> None:
    """Overwrite R g with a draw from N(a⁻¹ g, sd² a⁻¹)."""
    for i in range(size):
        vector[i] += sd * random.standard_normal()
    for i in range(size):
        total = 0.0
        for k in range(i, size):
            total += root[k, i] * vector[k]
        vector[i] = total


@_inner
def _gram(a: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            total = 0.0
            for k in range(len(out)):
                total += a[k, i] * a[k, j]
            out[i, j] = total


@_inner
def _draw_scores(random: np.random.Generator, state: State, root: Array, weights: Array, white: Array) -> None:
    """Scores given the parameters, then the missing values given the scores."""
    table, coefficients, q = state.table, state.coefficients, len(white)
    for k in range(q):
        weights[k, 0] = 0.0
        for m in range(k + 1):
            root[k, m] = state.factor_precision[k, m]
        for j in range(len(coefficients)):
            weights[k, j + 1] = weight = coefficients[j, k] / state.residuals[j]
            weights[k, 0] -= weight * coefficients[j, q]
            for m in range(k + 1):
                root[k, m] += weight * coefficients[j, m]
    _inverse_root(root, q)
    np.dot(weights, table[q:], table[:q])
    np.dot(root, table[:q], white)
    stored = table.shape[1] - (q if state.hidden else 0)
    for k in range(q):
        for i in range(stored + (k if state.hidden else 0)):
            white[k, i] += random.standard_normal()
        if state.hidden:
            white[k, stored + k] = math.sqrt(2 * random.standard_gamma((state.hidden - k) / 2))
    np.dot(root.T, white, table[:q])
    for gap in range(len(state.patterns)):
        j, i = state.patterns[gap, 0], state.patterns[gap, 1]
        value = math.sqrt(state.residuals[j]) * random.standard_normal()
        for k in range(q + 1):
            value += coefficients[j, k] * table[k, i]
        before, table[q + 1 + j, i] = table[q + 1 + j, i], value
        square = state.products[j, j] + value * value - before * before
        for other in range(len(coefficients)):
            state.products[j, other] += (value - before) * table[q + 1 + other, i]
            state.products[other, j] = state.products[j, other]
        state.products[j, j] = square


@_inner
def _shift(random: np.random.Generator, model: Conjugate, state: State, cross: Array, root: Array, d: Array) -> None:
    """Move all scores by d and the intercepts by −Λ d, with d drawn from its conditional (Liu and Sabatti 2000)."""
    coefficients, q = state.coefficients, len(root)
    for k in range(q):
        d[k] = 0.0
        for m in range(q):
            root[k, m] = state.n * state.factor_precision[k, m]
            d[k] -= state.factor_precision[k, m] * cross[m, q]
        for j in range(len(coefficients)):
            if coefficients[j, k] != 0:
                weight = coefficients[j, k] * model.precision[j, q] / state.residuals[j]
                d[k] += weight * (coefficients[j, q] - model.base[j, q])
                for m in range(k + 1):
                    root[k, m] += weight * coefficients[j, m]
    _inverse_root(root, q)
    _whiten(root, d, q)
    _scatter(random, root, d, q, 1.0)
    for k in range(q):
        for column in range(cross.shape[1]):
            cross[k, column] += d[k] * cross[q, column]
        for m in range(q + 1):
            cross[m, k] += d[k] * cross[m, q]
        for j in range(len(coefficients)):
            coefficients[j, q] -= d[k] * coefficients[j, k]


@_inner
def _rescale(random: np.random.Generator, model: Conjugate, state: State, cross: Array) -> None:
    """Multiply each factor by c and divide its free loadings by c: a Metropolis step that its markers propose."""
    coefficients, inverse, q = state.coefficients, state.factor_precision, len(cross) - 1
    for k in range(q):
        curvature = slope = square = linear = 0.0
        power = model.df[k] + 1
        for j in range(len(coefficients)):
            weight = coefficients[j, k] / state.residuals[j]
            if state.active[j, k]:
                power += 1
                square += weight * model.precision[j, k] * coefficients[j, k]
                linear += weight * model.precision[j, k] * model.base[j, k]
            elif weight != 0:
                curvature += weight * coefficients[j, k] * cross[k, k]
                slope += weight * cross[k, q + 1 + j]
                for m in range(q + 1):
                    slope -= weight * coefficients[j, m] * cross[k, m] * (m != k)
        square += model.factor_scale[k, k] * inverse[k, k]
        for m in range(q):
            linear -= model.factor_scale[k, m] * inverse[k, m] * (m != k)
        c = slope / curvature + random.standard_normal() / math.sqrt(curvature)
        gain = linear * (1 / c - 1) - square * (1 / (c * c) - 1) / 2 - power * math.log(abs(c))
        c = c if random.standard_exponential() > -gain else 1.0
        if random.logistic() > 2 * (slope * c + linear / c):  # a weak marker leaves a second mode, at -c
            c = -c
        if c != 1:
            for column in range(cross.shape[1]):
                cross[k, column] *= c
            for m in range(q + 1):
                cross[m, k] *= c
            for m in range(q):
                inverse[k, m] /= c
                inverse[m, k] /= c
            for j in range(len(coefficients)):
                coefficients[j, k] /= c if state.active[j, k] else 1.0


@_inner
def _trade(random: np.random.Generator, model: Conjugate, state: State, cross: Array, along: Array) -> None:
    """Multiply each item's residuals by c, and let its main factor take up the change: a Metropolis step.

    Given the scores a small residual variance can hardly move, and given the standardized residuals it can
    (Yu and Meng 2011). `along` holds the residuals' products with the columns of `cross`.
    """
    coefficients, inverse, residuals, width = state.coefficients, state.factor_precision, state.residuals, len(cross)
    for j in range(len(coefficients)):
        k, power, square = 0, 2 * model.shape[j] + 1, 2 * model.scale[j]
        for m in range(width):
            along[m] = cross[m, width + j]
        for i in range(len(coefficients)):
            along[width + i] = state.products[j, i]
        for m in range(width):
            value = coefficients[j, m]
            if value != 0:
                for column in range(cross.shape[1]):
                    along[column] -= value * cross[m, column]
                if m < width - 1 and value * value * inverse[k, k] > coefficients[j, k] ** 2 * inverse[m, m]:
                    k = m
            if state.active[j, m]:
                power += 1
                square += model.precision[j, m] * (value - model.base[j, m]) ** 2
        own, curvature, slope = 0.0, inverse[k, k], 0.0
        for m in range(width - 1):
            slope -= inverse[k, m] * along[m]
        for i in range(len(coefficients)):
            if i == j or coefficients[i, k] != 0:
                product = along[width + i]
                for m in range(width):
                    product -= coefficients[i, m] * along[m]
                if i == j:
                    own = product
                else:
                    curvature += coefficients[i, k] ** 2 / residuals[i]
                    slope += coefficients[i, k] * product / residuals[i]
        d = slope / (curvature * own) + random.standard_normal() / math.sqrt(curvature * own)
        c = 1 - d * coefficients[j, k]
        if random.standard_exponential() > power * math.log(abs(c)) + square / residuals[j] * (1 / (c * c) - 1) / 2:
            residuals[j] *= c * c
            for column in range(cross.shape[1]):
                cross[k, column] += d * along[column]
            cross[k, k] += d * (along[k] + d * own)
            for m in range(width):
                cross[m, k] = cross[k, m]


@_inner
def _regress(
    j: int, active: Mask, precision: Array, cross: Array, pulls: Array, root: Array, vector: Array
) -> tuple[int, float]:
    """Item j on its active columns. Leaves R and R g, and returns their size and the explained sum of squares."""
    size = 0
    for k in range(len(cross)):
        if active[j, k]:
            column = 0
            for m in range(k + 1):
                if active[j, m]:
                    root[size, column] = cross[k, m]
                    column += 1
            root[size, size] += precision[j, k]
            vector[size] = pulls[k]
            size += 1
    _inverse_root(root, size)
    return size, _whiten(root, vector, size)


@_inner
def _draw_items(
    random: np.random.Generator, model: Conjugate, state: State, cross: Array, work: Array, chances: Array
) -> None:
    """Each item's indicators with its coefficients and residual variance integrated out, and then those."""
    width, base, active, precision = len(cross), model.base, state.active, model.precision
    root, pulls, vector = work[:width], work[width], work[width + 1]
    for j in range(len(base)):
        total = state.products[j, j] + 2 * model.scale[j]
        for k in range(width):
            pulls[k] = cross[k, width + j]
            for m in range(width):
                pulls[k] -= cross[k, m] * base[j, m]
            total -= base[j, k] * (pulls[k] + cross[k, width + j])
        shape, held = model.shape[j] + state.n / 2, 0.0
        for k in range(-1, width - 1):
            if k < 0 or model.candidate[j, k] >= 0:  # k = -1 scores the present set, to compare the others with
                if k >= 0:
                    active[j, k] = not active[j, k]
                size, explained = _regress(j, active, precision, cross, pulls, root, vector)
                if not len(chances):
                    break
                volume = 1.0
                for m in range(size):
                    volume *= root[m, m]
                score = math.log(volume) - shape * math.log(total - explained)
                if k >= 0:
                    gain = score - held if active[j, k] else held - score
                    odds = gain + model.log_odds[model.candidate[j, k]]
                    chance = 1 / (1 + math.exp(-odds) / math.sqrt(precision[j, k]))
                    chances[model.candidate[j, k]] += chance
                    if (random.random() < chance) != active[j, k]:
                        active[j, k], score = not active[j, k], held
                held = score
        if len(chances):
            size, explained = _regress(j, active, precision, cross, pulls, root, vector)
        state.residuals[j] = (total - explained) / 2 / random.standard_gamma(shape)
        _scatter(random, root, vector, size, math.sqrt(state.residuals[j]))
        size = 0
        for k in range(width):
            state.coefficients[j, k] = base[j, k] + (vector[size] if active[j, k] else 0.0)
            size += active[j, k]


@_inner
def _draw_factors(random: np.random.Generator, model: Conjugate, state: State, cross: Array, root: Array) -> None:
    """The inverse Wishart of each block of factors, by Bartlett's decomposition."""
    q = len(root)
    for k in range(q):
        for m in range(k + 1):
            root[k, m] = (model.factor_scale[k, m] + cross[k, m]) * model.linked[k, m]
    _inverse_root(root, q)
    for k in range(q):
        df = model.df[k] + state.n
        for m in range(k):
            df -= model.linked[k, m]
        weight = math.sqrt(2 * random.standard_gamma(df / 2))
        for column in range(q):
            root[k, column] *= weight
        for m in range(k + 1, q):
            weight = random.standard_normal() * model.linked[k, m]
            for column in range(q):
                root[k, column] += weight * root[m, column]
    _gram(root, state.factor_precision)


@_compiled
def sweeps(
    random: np.random.Generator,
    model: Conjugate,
    state: State,
    scratch: tuple[Array, Array, Array, Array, Array, Array],
    thin: int,
    flat: Array,
    places: Index,
    draws: Array,
    chances: Array,
) -> None:
    """Fill draws (d, k) with `flat[places]`, a view of the state, after every `thin` sweeps.

    `chances` (d, candidates) gains each sweep's conditional probabilities of inclusion.
    """
    root, weights, white, cross, work, along = scratch
    q = len(root)
    for draw in range(len(draws)):
        for _ in range(thin):
            _draw_scores(random, state, root, weights, white)
            np.dot(state.table[: q + 1], state.table.T, cross)
            _shift(random, model, state, cross, root, along)
            _rescale(random, model, state, cross)
            _trade(random, model, state, cross, along)
            _draw_items(random, model, state, cross, work, chances[draw])
            _draw_factors(random, model, state, cross, root)
        for k in range(q):
            for m in range(q):
                root[k, m] = state.factor_precision[k, m]
        _inverse_root(root, q)
        _gram(root, state.factor_covariance)
        for i in range(len(places)):
            draws[draw, i] = flat[places[i]]


@_compiled
def missing_terms(z: Array, order: Index, counts: Index, triangles: Array, terms: Array) -> None:
    """Fill terms (s, rows) with what each row's deviance gains when its missing values m are integrated out, not set to
    0.

    That is log|P[m, m]| − (P z)[m]ᵀ P[m, m]⁻¹ (P z)[m]. `order` lists each row's `counts` missing values first.
    """
    size = z.shape[1]
    precision, root, vector = np.empty((size, size)), np.empty((size, size)), np.empty(size)
    for draw in range(len(triangles)):
        for i in range(size):
            for j in range(i + 1):
                precision[i, j] = precision[j, i] = triangles[draw, i * (i + 1) // 2 + j]
        for row in range(len(z)):
            for i in range(counts[row]):
                gap, total = order[row, i], 0.0
                for j in range(size):
                    total += precision[gap, j] * z[row, j]
                vector[i] = total
                for j in range(i + 1):
                    root[i, j] = precision[gap, order[row, j]]
            _inverse_root(root, counts[row])
            total = -_whiten(root, vector, counts[row])
            for i in range(counts[row]):
                total -= 2 * math.log(root[i, i])
            terms[draw, row] = total

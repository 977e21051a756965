"""The covariance algebra on random models, against finite differences and SymPy."""

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import population, random_model

import fsel
from fsel.algebra.fiml import sort_rows
from fsel.algebra.normal import fiml_logl, row_logl
from fsel.algebra.ram import observed_moments
from fsel.compiler.formulas import moment_formulas, symbols_of
from fsel.engine.likelihood import Likelihood
from fsel.engine.loss import Problem
from fsel.inference.standardize import Standardized
from fsel.stats.moments import moments_of

SEEDS = st.integers(0, 10**6)
SINGLE_FIT = np.zeros(1, dtype=int)


def drawn(seed, **options):
    random = np.random.default_rng(seed)
    model = fsel.compile(random_model(random), **options).compiled
    return random, model, population(model, random)


def differences(function, x, step=1e-6):
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(len(x))], axis=-1)


def rows_from(model, values, random, n, missing=0.0):
    mean, cov = observed_moments(model.layout, values)
    rows = random.multivariate_normal(mean, cov, n)
    rows[:, 1:][random.random(rows[:, 1:].shape) < missing] = np.nan
    return rows


@given(SEEDS)
def test_sigma_is_symmetric_and_positive_definite(seed):
    _, model, values = drawn(seed)
    sigma = observed_moments(model.layout, values[0])[1]
    np.testing.assert_allclose(sigma, sigma.T, atol=1e-12)
    assert np.linalg.eigvalsh(sigma).min() > 0


@settings(max_examples=10)
@given(SEEDS)
def test_moments_agree_with_sympy(seed):
    _, model, values = drawn(seed, meanstructure=True)
    known = {s: v for s, v in zip(symbols_of(model.table), values[0], strict=True) if s.is_Symbol}
    mean, cov = observed_moments(model.layout, values[0])
    place = model.table.position
    for lhs, rhs, _, expression in moment_formulas(model.table):
        numeric = cov[place[lhs], place[rhs]] if rhs else mean[place[lhs]]
        assert float(sympy.Add(expression).xreplace(known)) == pytest.approx(numeric, abs=1e-10)


@settings(max_examples=24)
@given(SEEDS, st.sampled_from([(False, 0), (True, 0), (True, 0.2)]), st.integers(1, 2))
def test_gradient_and_hessian_agree_with_differences(seed, kind, groups):
    means, missing = kind
    random, model, values = drawn(seed, meanstructure=means, group_equal=["loadings"] * (groups - 1))
    rows = [rows_from(model, own, random, 120, missing) for own in values]
    problem = Problem(model, Likelihood(moments_of([rows], fiml=missing > 0)), model.map)
    x = model.map.coordinates(values)
    local = problem(x[None], SINGLE_FIT, True)
    np.testing.assert_allclose(
        local.gradient[0], differences(lambda y: problem(y[None], SINGLE_FIT, False).value[0], x), atol=1e-6
    )
    np.testing.assert_allclose(
        local.hessian[0], differences(lambda y: problem(y[None], SINGLE_FIT, False).gradient[0], x), atol=1e-6
    )


def test_derivatives_of_a_feedback_loop():
    model = fsel.compile("a ~ b + x\nb ~ a + z\na ~~ b").compiled
    random = np.random.default_rng(1)
    values = population(model, random)
    problem = Problem(model, Likelihood(moments_of([[rows_from(model, values[0], random, 99)]])), model.map)
    x = model.map.coordinates(values)
    slopes = differences(lambda y: problem(y[None], SINGLE_FIT, False).gradient[0], x)
    np.testing.assert_allclose(problem(x[None], SINGLE_FIT, True).hessian[0], slopes, atol=1e-6)


@settings(max_examples=15)
@given(SEEDS)
def test_standardized_slopes_agree_with_differences(seed):
    _, model, values = drawn(seed, meanstructure=True)
    moving = model.map.moving

    def standardized(cells):
        moved = values[0].copy()
        moved[moving] = cells
        return Standardized(model.layout, moved).values

    slopes = Standardized(model.layout, values[0]).slopes(model.directions)
    np.testing.assert_allclose(slopes, differences(standardized, values[0, moving]), atol=1e-6)


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([0, 0.02, 0.4]))
def test_row_likelihoods_are_the_marginal_densities_and_sum_to_the_total(seed, missing):
    random, model, values = drawn(seed, meanstructure=True)
    rows = rows_from(model, values[0], random, 150, missing)
    mean, cov = observed_moments(model.layout, values[0])
    by_row = row_logl(rows, mean, cov)
    for row, logl in zip(rows[:10], by_row, strict=False):
        seen = ~np.isnan(row)
        own, shift = cov[np.ix_(seen, seen)], (row - mean)[seen]
        assert logl == pytest.approx(-(np.linalg.slogdet(2 * np.pi * own)[1] + shift @ np.linalg.solve(own, shift)) / 2)
    assert by_row.sum() == pytest.approx(fiml_logl(sort_rows(rows, np.nanmean(rows, 0)), mean, cov), abs=1e-7)

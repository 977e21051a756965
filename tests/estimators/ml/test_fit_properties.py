import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_models import exact_rows, population, random_model
from support import by_name

import fsel

SEEDS = st.integers(0, 10**6)


def drawn(seed, noise=0.0, **options):
    random = np.random.default_rng(seed)
    model = fsel.compile(random_model(random, equalities=not noise), **options)
    values = population(model.compiled, random)[0]
    rows = exact_rows(model.compiled, values, random, 400)
    return random, model, values, pd.DataFrame(rows + noise * random.normal(size=rows.shape), columns=model.observed)


def standardized(fit):
    rows = fit.parameters
    return rows.set_index([rows.op, rows[["lhs", "rhs"]].min(axis=1), rows[["lhs", "rhs"]].max(axis=1)]).sort_index()


def assert_same_standardized(one, other):
    assert other.measures["chisq"] == pytest.approx(one.measures["chisq"], abs=1e-6)
    columns = ["std_all", "std_se"]
    np.testing.assert_allclose(standardized(other)[columns], standardized(one)[columns], atol=1e-5)


@given(SEEDS, st.booleans(), st.booleans())
def test_fitting_implied_moments_recovers_the_parameters(seed, std_lv, means):
    _, model, values, data = drawn(seed, std_lv=std_lv, meanstructure=means)
    fit = model.fit(data)
    assert fit.measures["chisq"] == pytest.approx(0, abs=1e-7)
    np.testing.assert_allclose(fit.parameters.est, values, atol=1e-6)


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([0, 0.1]))
def test_units_change_nothing_standardized(seed, missing):
    random, model, _, data = drawn(seed, noise=0.4)
    data = data.mask(random.random(data.shape) < missing)
    assert_same_standardized(model.fit(data), model.fit(data * 10 ** random.uniform(-5, 5, data.shape[1])))


@settings(max_examples=25)
@given(SEEDS)
def test_item_order_and_marker_change_nothing_standardized(seed):
    random, model, _, data = drawn(seed, noise=0.4)
    lines = [re.sub("(?<==~ ).*", lambda m: " + ".join(random.permutation(m[0].split(" + "))), line)
             for line in model.text.splitlines()]  # fmt: skip
    assert_same_standardized(model.fit(data), fsel.compile("\n".join(random.permutation(lines))).fit(data))


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([0, 0.05]))
def test_a_batch_gives_what_single_fits_give(seed, missing):
    random, model, _, data = drawn(seed, noise=0.4)
    data = data.mask(random.random(data.shape) < missing)
    sets = [data.iloc[:150], data.iloc[100:], data.iloc[::2, ::-1]]
    batch = model.fit_many(sets)
    for number, own in enumerate(sets):
        fit = model.fit(own)
        assert batch.measures.loc[number, list(fit.measures)].to_dict() == pytest.approx(fit.measures, nan_ok=True)
        rows = batch.parameters.query("set == @number")
        np.testing.assert_allclose(rows[["est", "se", "std_all"]], by_name(fit)[["est", "se", "std_all"]], atol=1e-6)

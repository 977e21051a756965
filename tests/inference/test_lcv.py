"""Folds and scores against the definitions, worked out row by row with SciPy's densities."""

import numpy as np
import pytest
from scipy import stats
from support import M3

import fsel
from fsel.analyses.shared.prepare import prepare
from fsel.data.folds import assign_folds
from fsel.data.options import DataOptions
from fsel.diagnostics import DataError, OptionError
from fsel.inference import lcv
from fsel.io.read import open_table
from fsel.stats.moments import moments_of


def prepared(data, text=M3, **options):
    return prepare(fsel.compile(text).compiled, open_table(data), DataOptions(**options))


def with_gaps(data):
    items = [f"x{i}" for i in range(1, 10)]
    return data.assign(**data[items].mask(np.random.default_rng(1).random((len(data), 9)) < 0.05))


def density(row, mean, cov, t_df):
    seen = ~np.isnan(row)
    mean, cov = mean[seen], cov[np.ix_(seen, seen)]
    if t_df is None:
        return stats.multivariate_normal(mean, cov).logpdf(row[seen])
    return stats.multivariate_t(mean, cov * (t_df - 2) / t_df, t_df).logpdf(row[seen])


@pytest.fixture
def schools(holzinger):
    return holzinger.assign(half=np.where(np.arange(301) < 140, "a", "b"))


@pytest.mark.parametrize("count", [7, "loo"])
def test_training_moments_are_those_of_the_other_rows(schools, count):
    sample = prepared(schools.assign(x1=schools.x1 + 1e6), group="half")[1]
    folds = assign_folds(sample, count, seed=1)
    groups = list(zip(sample.rows, folds.membership, strict=True))
    direct = moments_of([[rows[own != fold] for rows, own in groups] for fold in range(len(folds))])
    np.testing.assert_array_equal(folds.training.n, direct.n)
    np.testing.assert_allclose(folds.training.mean, direct.mean, rtol=1e-12)
    np.testing.assert_allclose(folds.training.cov, direct.cov, atol=1e-9)


def test_random_folds_are_seeded_and_balanced(schools):
    sample = prepared(schools, group="half")[1]
    first, again, other = (assign_folds(sample, 8, seed).membership for seed in (1, 1, 2))
    assert all(np.ptp(np.bincount(own)) <= 1 for own in (*first, np.concatenate(first)))
    assert np.array_equal(first[0], again[0])
    assert not np.array_equal(first[0], other[0])


@pytest.mark.parametrize("t_df", [None, 5])
@pytest.mark.parametrize("incomplete", [False, True])
def test_score_is_the_geometric_mean_of_held_out_densities(holzinger, incomplete, t_df):
    data = (with_gaps(holzinger) if incomplete else holzinger).assign(fold=np.arange(301) % 3)
    model, sample = prepared(data)
    found = lcv.cross_validate_model(model, assign_folds(sample, column="fold", t_df=t_df))
    rows, expected = sample.rows[0], np.empty(301)
    for fold in range(3):
        fit = fsel.compile(M3, meanstructure=True).fit(data[data.fold != fold]).solution
        mean, cov = lcv.implied_moments(fit.model, fit.values, fit.moments)
        expected[fold::3] = [density(row, mean[0, 0], cov[0, 0], t_df) for row in rows[fold::3]]
    assert found.failed == 0
    np.testing.assert_allclose(found.score.rows, expected, atol=1e-4)
    assert found.score.lcv == pytest.approx(np.exp(expected.sum() / np.isfinite(rows).sum()), abs=1e-7)
    if not incomplete:
        assert found.score.se == pytest.approx(found.score.lcv * stats.sem(expected) / 9, rel=1e-4)


@pytest.mark.parametrize("incomplete", [False, True])
def test_order_of_variables_does_not_matter(holzinger, incomplete):
    data = with_gaps(holzinger) if incomplete else holzinger
    model, sample = prepared(data)
    other = prepared(data, "c =~ x9 + x7 + x8\nb =~ x5 + x6 + x4\na =~ x3 + x1 + x2")[0]
    folds = assign_folds(sample, 5, seed=1)
    first, second = (lcv.cross_validate_model(own, folds).score for own in (model, other))
    np.testing.assert_allclose(first.rows, second.rows, atol=1e-4)
    assert first.percent_above(lcv.independence_score(folds))[0] > 10


def test_an_improper_matrix_has_no_score(holzinger):
    sample = prepared(holzinger)[1]
    for t_df in (None, 5):
        folds = assign_folds(sample, 3, seed=1, t_df=t_df)
        assert np.isnan(lcv.score(folds, -folds.training.cov).lcv)


def test_simplest_within_one_percent():
    assert lcv.simplest_competitive([0.19, 0.1985, 0.2, np.nan, 0.199], [0, 1, 2, 0, 1]) == 4
    assert lcv.simplest_competitive([np.nan], [1]) is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 1}, "from 2"),
        ({"folds": 302}, "301"),
        ({"folds": "many"}, "loo"),
        ({"folds": 5, "column": "x1"}, "ignored"),
        ({"column": "x1"}, "both"),
        ({"column": "same"}, "one value"),
        ({"column": "holed"}, "row 4"),
    ],
)
def test_bad_folds_are_refused(holzinger, options, words):
    data = holzinger.assign(same=1, holed=np.where(np.arange(301) == 4, np.nan, np.arange(301) % 2))
    with pytest.raises((OptionError, DataError), match=words):
        assign_folds(prepared(data)[1], seed=1, **options)


def test_a_training_set_that_cannot_be_fitted_is_named(holzinger):
    rare = holzinger.assign(x2=np.arange(301) == 0, fold=np.where(np.arange(301) % 2, "odd", "even")).astype(
        {"x2": float}
    )
    with pytest.raises(DataError, match="no variance in x2 outside fold even"):
        _ = assign_folds(prepared(rare)[1], column="fold").training
    with pytest.raises(DataError, match="8 rows outside fold"):
        _ = assign_folds(prepared(holzinger[:16])[1], 2, seed=1).training

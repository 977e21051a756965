import numpy as np
import pytest
from scipy import special

from fsel.comparison import criteria
from fsel.data.generate import draw_moments, rows_like
from fsel.inference.vuong import weighted_chisq_tail
from fsel.stats.moments import complete_moments

NPAR = np.array([10, 12, 12])
MEAN, COV = np.array([1.0, 2, 3]), np.array([[2, 0.6, 0.4], [0.6, 1, 0.5], [0.4, 0.5, 3]])


def test_best_fitting_keeps_ties_or_gives_them_to_the_simpler_model():
    rmsea = np.array([[0, 0, 0.1], [0.2, np.nan, 0.1], [np.nan] * 3])
    assert criteria.best_fitting("rmsea", rmsea).tolist() == [[1, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert criteria.best_fitting("rmsea", rmsea, NPAR).tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_the_threshold_rule_takes_the_simplest_that_passes():
    tli = np.array([[0.95, 0.99, 0.9], [0.9, 0.96, 0.97], [0.9, 0.9, np.nan]])
    assert criteria.threshold_choice("tli", tli, NPAR, 0.95).tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 0]]


def test_weights_skip_failed_fits():
    assert criteria.weights(np.array([1000, 1000 + 2 * np.log(3), np.nan]))[:2] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("df", [1, 2, 7, 200])
@pytest.mark.parametrize("tail", [0.9, 0.05, 0.001])
def test_equal_weights_give_chi_square(df, tail):
    assert weighted_chisq_tail(3 * special.chdtri(df, tail), np.full(df, 3.0)) == pytest.approx(tail, rel=0.01)


@pytest.mark.parametrize("fixed", [[False, False, False], [False, True, False], [True, False, True]])
def test_drawn_moments_are_distributed_as_those_of_drawn_rows(fixed):
    random, fixed, count, n = np.random.default_rng(1), np.array(fixed), 20_000, 12
    template = random.normal(size=(n, 3))
    template -= template.mean(0)
    template = MEAN + np.sqrt(n) * np.linalg.qr(template)[0] @ np.linalg.cholesky(COV).T
    direct = draw_moments(MEAN[None], COV[None], np.array([n]), count, random, fixed)
    by_rows = complete_moments(rows_like(template, MEAN, COV, count, random, fixed))
    for ours, theirs in zip((direct.mean[:, 0], direct.cov[:, 0]), by_rows, strict=True):
        assert (np.abs(ours.mean(0) - theirs.mean(0)) <= 4 * theirs.std(0) * np.sqrt(2 / count) + 1e-9).all()
        assert ours.std(0) == pytest.approx(theirs.std(0), rel=0.04, abs=1e-9)


def test_drawn_rows_keep_the_gaps_and_the_covariates():
    rows = np.array([[1, np.nan, 3], [np.nan, 5, 1], [2, 2, np.nan]])
    drawn = rows_like(rows, MEAN, COV, 4, np.random.default_rng(1), np.array([False, True, False]))
    assert (np.isnan(drawn) == np.isnan(rows)).all()
    assert drawn[:, 1:, 1] == pytest.approx(np.tile([5, 2], (4, 1)))

"""Every case of benchmarks/differential.py in which lavaan 0.7-2 and fsel do not agree, with lavaan's χ²."""

import numpy as np
import pytest
from random_models import random_case

import fsel

STOPS_EARLY = {15: 127.17, 67: 567.458, 104: 235.751, 225: 254.807, 349: 275.761, 372: 162.623, 476: 222.324}
STOPS_EARLY |= {610: 226.523, 784: 713.761, 870: 267.967}
WORSE_OPTIMUM = {286: 225.227, 402: 239.376, 499: 242.991, 809: 270.503, 824: 1636.042, 886: 231.648, 924: 101.19}


def fitted(seed):
    text, data, options = random_case(seed)
    return fsel.compile(text).fit(data, **options)


@pytest.mark.parametrize("seed", STOPS_EARLY)
def test_the_same_optimum_is_reached_more_closely(seed):
    assert STOPS_EARLY[seed] - 0.05 < fitted(seed).measures["chisq"] < STOPS_EARLY[seed]


@pytest.mark.parametrize(("seed", "bound"), [*((seed, own - 10) for seed, own in WORSE_OPTIMUM.items()), (990, 148.1)])
def test_a_better_and_admissible_optimum_is_found(seed, bound):
    fit = fitted(seed)
    assert fit.admissible
    assert fit.measures["chisq"] < bound


def test_an_improper_optimum_is_found_where_lavaan_does_not_converge():
    fit = fitted(878)
    assert (fit.converged, fit.admissible) == (True, False)


def test_a_ridge_without_an_optimum_is_not_called_convergence():
    fit = fitted(88)
    assert not fit.converged
    assert fit.solution.discrepancy[0] * fit.n == pytest.approx(97.36, abs=0.02)  # where lavaan stops too


def test_the_baseline_is_the_closed_form_that_lavaan_stops_short_of():
    data = random_case(168)[1]
    correlations = data.corr()
    covariates = correlations.loc[["x1", "x2"], ["x1", "x2"]]
    exact = len(data) * (np.linalg.slogdet(covariates)[1] - np.linalg.slogdet(correlations)[1])
    assert fitted(168).measures["baseline_chisq"] == pytest.approx(exact)
    assert exact < 122.491 - 3

import copy
import tomllib

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3

import fsel
from fsel.analyses.simulate.read import read_study

BASE = tomllib.loads((EXAMPLES / "study.toml").read_text())


def study(**changes):
    return copy.deepcopy(BASE) | {"grid": {"n": 200, "x": [0.3]}, "replications": 10} | changes


def test_rates_bias_and_coverage_are_what_theory_says():
    result = fsel.simulate(study(grid={"n": 1000, "x": [0, 0.3]}, replications=1000), jobs=1)
    errors = result.error_rates.set_index(["x", "criterion"])
    assert errors.true_model.xs("bic", level=1).tolist() == ["simple", "cross"]
    for criterion, expected in (("lrt", 0.05), ("aic", 0.157), ("bic", 0.0086)):
        error = np.sqrt(expected * (1 - expected) / 1000)
        assert errors.false_positive[0, criterion] == pytest.approx(expected, abs=3.5 * error)
    assert errors.true_positive[0.3, "bic"] == 1
    loading = result.parameters.query("x == 0.3 and candidate == 'cross' and parameter == 'f =~ d'").iloc[0]
    assert loading.true == pytest.approx(0.3 / 0.7)  # in the units of the marker
    assert abs(loading.bias) < 4 * loading.bias_se
    assert loading.coverage == pytest.approx(0.95, abs=0.025)
    assert result.indices.query("correct").eval("chisq / df").tolist() == pytest.approx([1, 1, 1], abs=0.06)


def test_the_completed_population_is_printed(run, write, tmp_path):
    text = '[grid]\nn = 50\n[populations.p]\nmodel = "f =~ .7*a + .7*b + .7*c"\n[candidates]\nm = "f =~ a + b + c"'
    done = run("simulate", write("study.toml", text), "--replications", 5, "--out", tmp_path / "out")
    assert "a ~~ 0.51*a; b ~~ 0.51*b; c ~~ 0.51*c; f ~~ 1*f" in " ".join(done.out.split())
    assert len(pd.read_csv(tmp_path / "out" / "fits.csv")) == 5


def test_a_model_gives_data_and_says_what_it_filled_in():
    with pytest.warns(fsel.FselWarning, match=r"a ~~ 0.51\*a"):
        data = fsel.compile("f =~ .7*a + .7*b + .7*c").simulate(50_000, seed=1)
    np.testing.assert_allclose(data.cov(), 0.49 + 0.51 * np.eye(3), atol=0.02)


def test_a_fit_gives_data_like_its_own(holzinger):
    model = fsel.compile(M3)
    sets = model.fit(holzinger).simulate(sets=200, seed=1)
    assert model.fit_many(sets).measures.chisq.mean() == pytest.approx(24, abs=2)
    np.testing.assert_allclose(pd.concat(sets).mean(), holzinger[model.observed].mean(), atol=0.03)


def test_distributions_have_their_shapes():
    model = fsel.compile("f =~ .7*a + .7*b + .7*c")
    heavy = model.simulate(100_000, seed=1, tails=9)
    assert heavy.var().tolist() == pytest.approx([1, 1, 1], abs=0.03)
    assert heavy.kurt().tolist() == pytest.approx([1.2] * 3, abs=0.35)
    assert model.simulate(20_000, seed=1, cuts=[0, 1]).a.value_counts(
        normalize=True
    ).sort_index().tolist() == pytest.approx([0.5, 0.341, 0.159], abs=0.01)
    incomplete = model.simulate(20_000, seed=1, missing=0.2)
    assert incomplete.isna().mean().tolist() == pytest.approx([0, 0.2, 0.2], abs=0.01)
    assert incomplete.a[incomplete.b.isna()].mean() > 0.4


@pytest.mark.parametrize(
    ("shape", "estimator", "rules"),
    [
        ({"missing": 0.1}, "ml", {"best": ["bic", "lcv"], "threshold": ["test"]}),
        ({"tails": 5}, "mlr", {"threshold": ["lrt_scaled", "lrt_per_df"]}),
        ({"categories": 4}, "wlsmv", {"threshold": ["lrt_scaled"], "best": ["rmsea_scaled"]}),
        ({}, "ml", {"best": ["bic_bayes", "dic", "waic", "looic", "log_marginal", "ssp"]}),
    ],
)
def test_every_criterion_finds_a_large_cross_loading(shape, estimator, rules):
    result = fsel.simulate(
        study(
            grid={"n": 600, "x": 0.45, "distribution": "own"},
            distributions={"own": shape},
            estimator=estimator,
            bayes={"draws": 400},
            replications=3,
            rules=[{"rule": rule, "criteria": criteria} for rule, criteria in rules.items()],
        ),
        jobs=1,
    )
    assert result.error_rates.true_positive.tolist() == [1] * sum(map(len, rules.values()))
    assert result.parameters.query("candidate == 'cross' and parameter == 'f =~ d'").bias.abs().item() < 0.1


def test_a_population_can_be_a_fit_to_data():
    population = {"model": M3, "data": str(EXAMPLES / "holzinger.csv"), "group": "school"}
    design = {"grid": {"n": 150}, "populations": {"hs": population}, "candidates": {"m3": M3}, "seed": 1}
    row = fsel.simulate(design, replications=50).indices.iloc[0]
    assert (row.correct, row.df) == (True, 48)


def test_ties_are_kept_or_go_to_the_simpler_model():
    rules = [{"rule": "best", "criteria": "cfi", "digits": 0, "ties": ties} for ties in ("keep", "simpler")]
    rows = fsel.simulate(study(rules=rules)).selection
    assert rows.rate.tolist() == [1, 1, 1, 0]
    assert rows.sole_winners.tolist() == [0, 0, 10, 10]


def test_failed_fits_are_counted():
    changes = {"distributions": {"rare": {"cuts": [2.0]}}, "grid": {"n": 30, "x": 0.1, "distribution": "rare"}}
    result = fsel.simulate(study(**changes))
    assert result.indices.failed.min() >= 8
    assert (result.fits.converged == 0).sum() == result.indices.failed.sum()
    assert "failed" in result.warnings[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"replicatons": 5}, "key replicatons: .*Did you mean replications"),
        ({"replications": "many"}, "key replications: it must be a whole number"),
        ({"format": 2}, "key format"),
        ({"grid": {"x": 0.1}}, "key grid.n: it is missing"),
        ({"grid": {"n": 5, "x": 0.1}}, "key grid.n: 5 rows are too few"),
        ({"grid": {"n": 99}}, "key populations.two_factors.model: The grid has no numbers for {x}"),
        ({"grid": {"n": 99, "x": 0.1, "y": 1}}, "nothing here uses y"),
        ({"grid": {"n": 99, "x": [0.1, 0.9]}}, r"model \(x = 0.9\): .*nothing is left of the variance of d"),
        ({"grid": {"n": 99, "x": 0.1, "distribution": "skew"}}, "key grid.distribution"),
        ({"grid": {"n": list(range(99, 200)), "x": list(range(99))}}, "over 5,000 cells"),
        ({"distributions": {"d": {"tails": 2}}}, "key distributions.d: tails must be above 2"),
        ({"candidates": {"m": "f =~ a + b"}}, "key candidates.m.*not identified"),
        ({"candidates": {"m": "f =~ a + b + z"}, "rules": [{"rule": "best", "criteria": "aic"}]}, "candidates have z"),
        ({"candidates": {"m": "absent.fa"}}, "key candidates.m.*Cannot read"),
        ({"among": [["simple", "crossed"]]}, "key among: .*Did you mean cross"),
        ({"rules": [{"rule": "best", "criteria": "lrt"}]}, r"key rules\[1\].criteria: lrt does not suit"),
        ({"rules": [{"rule": "best", "criteria": "cfi_scaled"}]}, "the estimator ml does not give cfi_scaled"),
        ({"priors": {"loading": {}}}, "key priors"),
        ({"estimator": "wlsmv", "rules": [{"rule": "best", "criteria": "srmr"}]}, "wlsmv needs categories"),
    ],
)
def test_a_mistake_is_reported_by_key_before_any_work(changes, message, tmp_path):
    with pytest.raises(fsel.FselError, match=message):
        fsel.simulate(study(**changes), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "cells"), [("lu2017/study", 72), ("lu2017/scaled", 6), ("morgan2015/study", 12)])
def test_the_papers_designs_can_be_read(name, cells):
    path = EXAMPLES / f"{name}.toml"
    assert len(read_study(tomllib.loads(path.read_text()), name, path.parent).cells) == cells


def test_simulated_cutoffs_follow_the_chi_square_distribution(holzinger):
    rows = {row["name"]: row for row in fsel.compile(M3).fit(holzinger, cutoffs=True, seed=1).cutoffs["indices"]}
    assert rows["chisq"]["cutoff"] == pytest.approx(36.4, abs=2.5)
    assert not rows["cfi"]["passes"]
    assert rows["cfi"]["cross_loading"]["median"] < rows["cfi"]["median"]


def test_power_and_the_needed_n_agree(holzinger):
    models = {"simple": M3, "cross": M3 + "textual =~ x1"}
    (test,) = fsel.compare(models, holzinger, power=True, seed=1).to_dict()["power"]["tests"]
    gain = np.subtract(*(fsel.compile(text).fit(holzinger).measures["chisq"] for text in models.values()))
    assert test["n_needed"] == pytest.approx(301 * 7.85 / gain, rel=0.15)
    assert (test["power"] > 0.8) == (test["n_needed"] < 301)

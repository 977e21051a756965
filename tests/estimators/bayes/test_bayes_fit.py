"""`fsel fit --estimator bayes` as a user meets it."""

import re

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats
from support import EXAMPLES, M3, by_name, codes

import fsel
from fsel.algebra.normal import row_logl
from fsel.algebra.ram import observed_moments
from fsel.analyses.compare.bayes import fit_bayes_rivals
from fsel.estimators.bayes import run as running
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.bayes.hamiltonian import Hamiltonian
from fsel.estimators.bayes.psis import pointwise_criteria

ONE = "f =~ x4 + x5 + x6 + x1"
HOLZINGER = ("fit", EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger.csv", "--estimator", "bayes")
PAPER = {
    "loadings": {"mean": 0, "variance": 1},
    "intercepts": {"mean": 0, "variance": 1},
    "residuals": {"shape": 11, "scale": 3},
    "factors": {"df": 7, "scale": 3},
}


def bayes(text, data, **options):
    return fsel.compile(text).fit(data, **{"estimator": "bayes", "seed": 1, "draws": 500} | options)


def short_hmc(text, data, **options):
    return bayes(text, data, chains=10, draws=80, warmup=60, **options)


def test_criteria_agree_with_jags(holzinger):
    """JAGS 4.3.2 with loo 2.9.0 and bridgesampling 1.2-1; tolerances are five Monte Carlo errors."""
    fit = bayes(M3, holzinger, priors=PAPER, draws=2500)
    expected = {"bic": (7667.352, 1), "dic": (7548.362, 2), "p_dic": (26.112, 0.84), "waic": (7549.574, 2.1)}
    expected |= {"looic": (7549.603, 2.1), "p_loo": (26.93, 1), "log_marginal": (-3963.052, 0.1)}
    for name, (value, tolerance) in expected.items():
        assert fit.measures[name] == pytest.approx(value, abs=tolerance), name
    assert fit.draws.shape == (4, 2500, 30)
    assert fit.measures["ppp"] < 0.01


def test_by_default_it_samples_until_the_chains_have_mixed(run, write):
    result = run("fit", write("one.fa", ONE), *HOLZINGER[2:], "--seed", 3, "--json")
    free = [row for row in result.json["parameters"] if row["free"]]
    assert (result.status, result.json["sampler"]["name"], result.json["seed"]) == (0, "gibbs", 3)
    assert all(row["rhat"] < 1.01 and min(row["ess_bulk"], row["ess_tail"]) > 1000 and row["prior"] for row in free)


def test_the_report_names_the_sampler_and_the_priors(run, write):
    priors = write("p.toml", "[residuals]\nshape = 11\nscale = 3.5")
    out = run("fit", write("one.fa", ONE), *HOLZINGER[2:], "--draws", 300, "--priors", priors).out
    assert "Gibbs sampling ran 4 chains of 300 draws" in out
    assert "inverse gamma, shape 11, scale 3.5" in out
    assert re.search(r"loadings +normal, mean 0", out)


def test_chains_that_have_not_mixed_exit_3(run):
    result = run(*HOLZINGER, "--draws", 20, "--warmup", 0, "--seed", 1, "--json")
    assert (result.status, result.json["converged"]) == (3, False)
    assert "not mixed" in result.err


def test_at_the_limit_the_general_sampler_takes_over_and_then_gives_up(holzinger, monkeypatch):
    monkeypatch.setattr(running, "LIMITS", {"gibbs": 200, "hmc": 200})
    fit = bayes(ONE, holzinger, draws=None, warmup=40)
    assert (fit.sampler, fit.trustworthy) == ("hmc", False)
    assert "not-mixed" in codes(fit)


@pytest.mark.parametrize("text", [M3, "f =~ x1 + x2 + x3\nf ~ x4\nx2 ~~ x4"], ids=["gibbs", "hmc"])
def test_a_change_of_units_changes_no_conclusion(holzinger, text):
    changed = holzinger.assign(x1=holzinger.x1 * 1e5, x2=holzinger.x2 / 1000, x4=holzinger.x4 * 7)
    one, other = (bayes(text, data, chains=8, draws=150, warmup=100) for data in (holzinger, changed))
    assert other.measures["log_marginal"] == pytest.approx(one.measures["log_marginal"] - 301 * np.log(700), abs=0.25)
    np.testing.assert_allclose(other.posterior.standardized.mean, one.posterior.standardized.mean, atol=0.03, rtol=0.01)


def test_asking_for_criteria_leaves_the_draws_alone(holzinger):
    one, other = bayes(ONE, holzinger), bayes(ONE, holzinger)
    assert not {"mixing", "pointwise", "log_marginal"} & vars(one.posterior).keys()
    backwards = {name: other.measures[name] for name in reversed(list(other.measures))}
    other.to_dict()
    assert (one.draws == other.draws).all()
    assert dict(one.measures) == backwards
    assert (bayes(ONE, holzinger, seed=2).draws != one.draws).any()


def test_signs_are_aligned_on_the_whole_column(holzinger, monkeypatch):
    """The first loading is near 0, and half the chains start in the mirror mode."""
    data = holzinger.assign(noise=np.random.default_rng(5).normal(size=301))
    warm = Hamiltonian.warm

    def warm_then_mirror(sampler, count):
        warm(sampler, count)
        x = sampler.draw(1)[:, 0]
        x[::2] *= sampler.target.mirrors.signs[0]
        sampler.place(x)

    monkeypatch.setattr(Hamiltonian, "warm", warm_then_mirror)
    fit = bayes("f =~ noise + x4 + x5 + x6", data, std_lv=True, chains=8, draws=150, warmup=100)
    rows = by_name(fit)
    assert rows.rhat.max() < 1.05
    assert rows.ci_lower["f=~noise"] < 0 < rows.ci_upper["f=~noise"]
    assert abs(rows.est["f=~x5"]) == pytest.approx(1.11, abs=0.05)
    assert rows.se["f=~x5"] < 0.08


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("f =~ x4 + a*x5 + a*x6\nf ~ b*x1 + x2\nab := a*b", {}),
        (ONE, {"group": "school", "group_equal": "loadings,intercepts"}),
        (ONE + "\nx4 ~~ x1", {"std_lv": True}),
    ],
)
def test_general_models_land_near_maximum_likelihood(holzinger, text, options):
    if "~ b*x1" in text:
        holzinger.loc[::9, "x5"] = holzinger.loc[::13, "x1"] = np.nan
    ml, fit = fsel.compile(text, meanstructure=True).fit(holzinger, **options), short_hmc(text, holzinger, **options)
    ours, theirs = by_name(fit), by_name(ml)
    moving = theirs.index[theirs.se > 0]
    assert fit.sampler == "hmc"
    assert (np.abs(ours.est - theirs.est) / theirs.se)[moving].max() < 0.6
    np.testing.assert_allclose(ours.se[moving], theirs.se[moving], rtol=0.2)
    assert 0 < fit.posterior.deviance_at_mean + 2 * ml.measures["logl"] < 1
    assert fit.measures["p_dic"] == pytest.approx(ml.measures["npar"], abs=1.5)


def test_a_predictor_far_from_0_mixes_like_any_other(holzinger):
    near, far = (short_hmc(ONE + "\nf ~ x7", holzinger.assign(x7=holzinger.x7 + shift)) for shift in (-4, 2000))
    assert far.posterior.mixing.least_effective > 200
    assert by_name(far).est["f~x7"] == pytest.approx(by_name(near).est["f~x7"], abs=0.015)


def test_a_covariance_matrix_gives_all_but_the_criteria_by_row(holzinger):
    matrix = holzinger[["x4", "x5", "x6", "x1"]].cov().reset_index(drop=True)
    measures = short_hmc(ONE, matrix, cov=True, n=301).to_dict()["measures"]
    assert (measures["looic"], measures["npar"]) == (None, 8)
    assert measures["dic"] == pytest.approx(fsel.compile(ONE).fit(holzinger).measures["aic"], abs=1.5)


def test_small_priors_may_stand_in_for_constraints(holzinger):
    small = 'prior("normal(0, 0.05)")'
    text = f"f =~ x1 + x2 + x3 + {small}*x4 + {small}*x5 + {small}*x6\ng =~ x4 + x5 + x6 + {small}*x1"
    fit = short_hmc(text, holzinger)
    assert "identified-by-priors" in codes(fit)
    assert by_name(fit).se["f=~x4"] < 0.055
    with pytest.raises(fsel.IdentificationError):
        bayes(text.replace(f"{small}*", ""), holzinger)


def test_row_likelihoods_with_gaps_are_the_cores_and_sum_to_the_total(holzinger):
    data = holzinger[["x4", "x5", "x6", "x1"]].mask(np.random.default_rng(0).random((301, 4)) < 0.25)
    posterior = bayes(ONE, data, draws=20).posterior
    target, values = posterior.target, posterior.target.space.values(posterior.draws[0])
    rows = np.vstack(list(target.likelihood.pointwise(target.likelihood.precisions(values))))
    np.testing.assert_allclose(
        rows[:, 3], row_logl(target.rows[0], *observed_moments(target.model.layout, values[3, 0]))
    )
    np.testing.assert_allclose(rows.sum(0), posterior.logl[0])


def test_psis_agrees_with_arviz():
    logl = -np.random.default_rng(0).chisquare(2, (6, 2000)) * np.array([0.02, 0.1, 0.2, 0.3, 0.5, 0.8])[:, None]
    weights, k = array_stats.psislw(logl.copy())
    ours = pointwise_criteria([logl.copy()])
    np.testing.assert_allclose(ours.pareto_k, k, atol=0.03)
    np.testing.assert_allclose(ours.elpd_loo, special.logsumexp(weights + logl, axis=1), rtol=0.02)
    np.testing.assert_allclose(ours.p_waic, logl.var(1, ddof=1))
    np.testing.assert_allclose(ours.lppd, np.log(np.exp(logl).mean(1)))


def test_the_predictive_p_is_that_of_replicated_rows(holzinger):
    fit, random = bayes(ONE, holzinger[:25], draws=500), np.random.default_rng(0)
    rows = random.normal(size=(2000, 25, 4))
    centred = rows - rows.mean(1, keepdims=True)
    replicated = (rows**2).sum((1, 2)) - 25 * (np.linalg.slogdet(centred.mT @ centred / 25)[1] + 4)
    observed = 2 * (fit.sample.moments.saturated_logl.sum() - fit.posterior.logl.ravel())
    assert fit.measures["ppp"] == pytest.approx(
        (replicated > observed).mean(), abs=4 * stats.sem(replicated > observed)
    )


def test_a_model_against_itself_has_a_log_bayes_factor_of_0(holzinger):
    one, other = bayes(ONE, holzinger), bayes("f =~ x4 + x1 + x6 + x5", holzinger, seed=2)
    models = {name: fit.posterior.target.model for name, fit in (("one", one), ("other", other))}
    evidence = fit_bayes_rivals(models, one.sample, SamplerOptions(draws=500), 4).evidence
    pair = evidence.pair("one", "other")
    assert abs(pair.log_bayes_factor) < 4 * pair.log_bayes_factor_se < 0.1
    assert pair.looic_diff_se < 0.02 * one.measures["looic_se"]
    assert evidence.probabilities["one"] == pytest.approx(0.5, abs=0.02)


def test_sensitivity_is_the_bayes_factor_under_wider_and_narrower_priors(holzinger):
    texts = {"equal": ONE + "\nf =~ 1*x1", "free": ONE}
    models, rows = {name: fsel.compile(text).compiled for name, text in texts.items()}, bayes(ONE, holzinger).sample
    options = SamplerOptions(priors={"loadings": {"variance": 2}}, draws=300)
    pair = fit_bayes_rivals(models, rows, options, 1).evidence.pair("equal", "free")
    for variance, found in ((32, pair.log_bayes_factor_wider), (1 / 8, pair.log_bayes_factor_narrower)):
        equal, free = (bayes(text, holzinger, priors={"loadings": {"variance": variance}}) for text in texts.values())
        assert found == pytest.approx(free.measures["log_marginal"] - equal.measures["log_marginal"], abs=0.1)
    assert pair.log_bayes_factor_wider < pair.log_bayes_factor - 1


def test_draws_are_exported(holzinger, tmp_path):
    fit = bayes(ONE, holzinger, draws=30, save_draws=tmp_path / "draws.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "draws.csv")[fit.names], fit.draws.reshape(120, -1))
    pytest.importorskip("xarray")
    assert (fit.to_arviz()["posterior"]["f =~ x5"].to_numpy() == fit.draws[..., 0]).all()


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (ONE, {"priors": {"loading": {}}}, "not a section"),
        (ONE, {"priors": {"loadings": {"varience": 1}}}, "Did you mean variance"),
        (ONE, {"priors": {"residuals": {"shape": -1}}}, "above 0"),
        (ONE, {"priors": {"slab": {"probability": 1}}}, "between 0 and 1"),
        (M3, {"priors": {"factors": {"df": 2}}}, "improper"),
        (M3, {"priors": {"factors": {"scale": [[1, 0], [0, 1]]}}}, "2 rows, for 3 factors"),
        (M3, {"priors": {"factors": {"scale": [[1, 2], [2, 1]]}}}, "positive definite"),
        (ONE, {"priors": "absent.toml"}, "Cannot read"),
        (ONE, {"priors": EXAMPLES / "holzinger.fa"}, "not valid TOML"),
        (ONE + '\nf =~ prior("cauchy(0, 1)")*x5', {}, r"normal\(mean, sd\)"),
        (ONE + '\nx5 ~~ prior("gamma(1, 1)")*x5', {}, r"\[sd\]"),
        (ONE + " + ssp()*x2", {}, "fsel select"),
        (ONE, {"ordered": "all"}, "ordered items"),
        (ONE, {"modindices": True}, "no option modindices"),
        (ONE, {"missing": "pairwise"}, "pairwise"),
        (ONE, {"draws": 10**9}, "memory"),
        (ONE, {"draws": 3}, "at least 20"),
        (ONE, {"chains": 0}, "from 1 to"),
        (ONE + "\nx5 ~~ v*x5\nv < 0", {}, "No values were found"),
    ],
)
def test_refusals(holzinger, text, options, words):
    with pytest.raises(fsel.FselError, match=words):
        bayes(text, holzinger, **options)

"""Each sampler draws from the posterior that is stated: joint-distribution tests, the prior alone, and agreement."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import M3

import fsel
from fsel.algebra.ram import observed_moments
from fsel.estimators.bayes.gibbs import Gibbs, obstacles
from fsel.estimators.bayes.hamiltonian import Hamiltonian
from fsel.estimators.bayes.mass import draw_prior, log_prior_mass
from fsel.estimators.bayes.mixing import mean_error
from fsel.estimators.bayes.run import Plan, sample_with
from fsel.estimators.bayes.settings import checked_settings
from fsel.estimators.bayes.target import Target, make_target
from fsel.stats.moments import moments_of

PRIORS = {
    "loadings": {"mean": 0.6, "variance": 0.4},
    "regressions": {"mean": 0.1, "variance": 0.3},
    "intercepts": {"mean": 0.5, "variance": 0.3},
    "residuals": {"shape": 5, "scale": 3},
    "factors": {"df": 9, "scale": 6},
    "slab": {"variance": 0.5, "probability": 0.4},
}
TWO = "f =~ a + b + c\ng =~ d + e + h\n"


def target_for(text, priors=PRIORS, n=60, **options):
    model = fsel.compile(text, meanstructure=True, **options).compiled
    random = np.random.default_rng(0)
    rows = [
        random.normal(size=(n, 1)) + random.normal(size=(n, len(model.observed))) for _ in range(model.table.groups)
    ]
    return make_target(model, moments_of([rows]), rows, checked_settings(priors))


def prior_draws(target, count, random):
    x, logs = draw_prior(target.space, target.prior, 40 * count, random)
    return x[np.log(random.random(len(x))) < logs - logs.max()][:count]


def rows_from(target, x, n, random):
    mean, cov = observed_moments(target.model.layout, target.space.values(x[None])[0, 0])
    return mean + random.normal(size=(n, len(mean))) @ np.linalg.cholesky(cov).T


def assert_same_joint_distribution(target, before, after, gains):
    """If (θ, y) follows the joint distribution, so does (θ', y) after any number of valid steps (Geweke 2004)."""
    assert (np.abs(after - before).max(1) > 0).mean() > 0.75
    u, v = target.unbounded.coordinates(before), target.unbounded.coordinates(after)
    centre = u.mean(0)
    changes = np.column_stack([v - u, np.abs(v - centre) - np.abs(u - centre), 1.0 * (v == 0) - (u == 0), gains])
    changes = changes[:, changes.any(0)]
    assert np.abs(changes.mean(0) / stats.sem(changes)).max() < 4


def misfit(target, x, rows):
    mean, cov = observed_moments(target.model.layout, target.space.values(x[None])[0, 0])
    return np.linalg.slogdet(cov)[1] + ((rows - mean) * np.linalg.solve(cov, (rows - mean).T).T).sum(1).mean()


@pytest.mark.parametrize(
    ("text", "n", "incomplete", "scale"),
    [
        ("f =~ a + b + c + e\ng =~ d + e + 0.7*h", 14, 0, [[6, 3], [3, 5]]),
        (
            "f =~ a + b + c + ssp()*d + ssp(0.7)*e\ng =~ d + e + h + ssp()*b\nk =~ i + j + ssp()*e\nk ~~ 0*f + 0*g",
            17,
            3,
            6,
        ),
        ("f =~ a + b + c", 3, 0, 6),
    ],
    ids=["compressed rows", "candidates, blocks and incomplete", "explicit rows"],
)
def test_gibbs_keeps_the_joint_distribution(text, n, incomplete, scale):
    target, random = target_for(text, PRIORS | {"factors": {"df": 9, "scale": scale}}), np.random.default_rng(1)
    assert not obstacles(target)
    before = prior_draws(target, 800, random)
    for place, row in enumerate(target.space.rows):
        if (parameter := target.model.table.parameters[row]).candidate:
            before[:, place] *= random.random(len(before)) < (parameter.inclusion or 0.4)
    after, gains = np.empty(before.shape), np.empty(len(before))
    for index, x in enumerate(before):
        seen = rows_from(target, x, n, random)
        rows = np.where(np.eye(*seen.shape) * (np.arange(n) < incomplete)[:, None], np.nan, seen)
        sampler = Gibbs(replace(target, rows=[rows]), 1, np.random.SeedSequence(index), search=True)
        sampler.place(0, x)
        after[index] = sampler.run(1, thin=30)[0][0, 0]
        gains[index] = misfit(target, after[index], seen[incomplete:]) - misfit(target, x, seen[incomplete:])
    assert_same_joint_distribution(target, before, after, gains)


def test_hamiltonian_keeps_the_joint_distribution():
    target = target_for("f =~ a + p*b + p*c + q*d\na ~~ b\nq > p", n=10)
    random = np.random.default_rng(2)
    sampler, before = Hamiltonian(target, 1, np.random.SeedSequence(2)), prior_draws(target, 300, random)
    after, gains, sampler.step = np.empty(before.shape), np.empty(len(before)), 0.35
    for index, x in enumerate(before):
        rows = rows_from(target, x, 10, random)
        sampler.target = replace(target, moments=moments_of([[rows]]))
        sampler.place(x[None])
        after[index] = sampler.draw(2)[0, -1]
        gains[index] = misfit(target, after[index], rows) - misfit(target, x, rows)
    assert_same_joint_distribution(target, before, after, gains)


def test_the_samplers_agree(holzinger):
    rows = holzinger[fsel.compile(M3).observed].to_numpy()[:200]
    target = make_target(fsel.compile(M3, meanstructure=True).compiled, moments_of([[rows]]), [rows])
    runs = sample_with(Gibbs, target, Plan(4, 10_000), 1), sample_with(Hamiltonian, target, Plan(16, 250, 100), 1)
    centre = runs[0].draws.mean((0, 1))
    for feature in (lambda x: x, lambda x: np.abs(x - centre)):
        one, other = (feature(run.draws) for run in runs)
        assert np.abs((one.mean((0, 1)) - other.mean((0, 1))) / np.hypot(mean_error(one), mean_error(other))).max() < 4
    one, other = (run.log_marginal for run in runs)
    assert abs(one.value - other.value) < 4 * np.hypot(one.error, other.error) < 0.3


def test_both_samplers_visit_both_modes_of_a_dead_marker(holzinger):
    """The marker is uncorrelated with the other items, so by symmetry each mode holds half the posterior."""
    others = np.column_stack([np.ones(301), holzinger[["x4", "x5", "x6"]]])
    data = holzinger.assign(dead=holzinger.x7 - others @ np.linalg.lstsq(others, holzinger.x7)[0])
    fit = fsel.compile("f =~ dead + x4 + x5 + x6").fit(data, estimator="bayes", draws=5000, seed=1)
    runs = fit.posterior, sample_with(Hamiltonian, fit.posterior.target, Plan(16, 100, 60), 1)
    for positive in (1.0 * (run.draws[..., 0] > 0) for run in runs):
        assert abs(positive.mean() - 0.5) < 4 * mean_error(positive) < 0.1
    assert "The marker f =~ dead is weak" in " ".join(fit.warnings)


class PriorAlone(Target):
    def logl_slope(self, values):
        return np.zeros(len(values)), np.zeros((len(values), self.space.size))

    def normal_root(self, u):
        return 0.5 * np.eye(len(u))


def assert_follows(draws, law):
    below = 1.0 * (draws[..., None] < law.ppf([0.1, 0.5, 0.9]))
    assert np.abs((below.mean((0, 1)) - [0.1, 0.5, 0.9]) / mean_error(below)).max() < 4


def by_name(target, draws):
    return {target.model.table.name(row): draws[..., place] for place, row in enumerate(target.space.rows)}


def test_gibbs_without_data_draws_the_stated_prior():
    target = target_for(TWO)
    x = by_name(target, Gibbs(replace(target, rows=[np.zeros((0, 6))]), 4, np.random.SeedSequence(1)).draw(20_000))
    assert_follows(x["b ~~ b"], stats.invgamma(5, scale=3))
    assert_follows((x["f =~ b"] - 0.6) / np.sqrt(0.4 * x["b ~~ b"]), stats.norm())
    assert_follows((x["b ~ 1"] - 0.5) / np.sqrt(0.3 * x["b ~~ b"]), stats.norm())
    assert_follows(x["g ~~ g"], stats.invgamma(4, scale=3))
    assert_follows(x["f ~~ g"] / np.sqrt(x["f ~~ f"] * x["g ~~ g"]), stats.beta(4, 4, -1, 2))


def test_hamiltonian_without_data_draws_the_stated_prior():
    own = 'f =~ prior("normal(1, 0.3)")*c + lower(0.6)*b\na ~~ prior("gamma(9, 6)[sd]")*a + prior("beta(6, 3)")*d'
    target = target_for(TWO + own)
    alone = PriorAlone(*(getattr(target, field.name) for field in fields(target)))
    x = by_name(target, sample_with(Hamiltonian, alone, Plan(40, 100, 100), 1).draws)
    assert_follows(x["f =~ c"], stats.norm(1, 0.3))
    assert_follows((x["f =~ b"] - 0.6) / np.sqrt(0.4 * x["b ~~ b"]), stats.halfnorm())
    assert_follows(np.sqrt(x["a ~~ a"]), stats.gamma(9, scale=1 / 6))
    assert_follows(x["a ~~ d"] / np.sqrt(x["a ~~ a"] * x["d ~~ d"]), stats.beta(6, 3, -1, 2))
    assert_follows(x["g ~~ g"], stats.invgamma(4, scale=3))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (TWO + "a ~~ d + e\ng ~ f + x", {}),
        (TWO, {"std_lv": True, "group_equal": "loadings,intercepts"}),
        ("f =~ a + p*b + q*c + r*d\np == q^2\nr + q == 1.8\na ~~ v*a\nb ~~ v*b + c", {}),
        (TWO + "k =~ i + j + l\ntop =~ f + g + k\ntop ~ x + 1\na ~ 0*1\ny ~ b + g", {}),
    ],
)
def test_the_gradient_is_that_of_the_density(text, options):
    target = target_for(text, **options)
    u = target.unbounded.coordinates(target.start[None]) + np.random.default_rng(0).normal(0, 0.02, target.space.size)
    steps = 1e-6 * np.eye(target.space.size)
    numeric = (target.slope(u + steps)[0] - target.slope(u - steps)[0]) / 2e-6
    np.testing.assert_allclose(target.slope(u)[1][0], numeric, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("size", [2, 3, 10])
def test_a_prior_cut_by_positive_definiteness_is_renormalized(size):
    """The volume of the correlation matrices is known (Lewandowski, Kurowicka and Joe 2009)."""
    target = target_for("".join(f"f{k} =~ a{k} + b{k} + c{k}\n" for k in range(size)), {}, std_lv=True)
    k = np.arange(1, size)
    volume = (k * (k * np.log(2) + special.betaln((k + 1) / 2, (k + 1) / 2))).sum()
    mass = log_prior_mass(target.space, target.prior, np.random.default_rng(0))
    assert mass.value == pytest.approx(volume - size * (size - 1) / 2 * np.log(2), abs=1e-8)


def test_a_sparse_pattern_of_covariances_is_renormalized():
    """Two correlations that share a variable are positive definite within the unit circle."""
    target = target_for(TWO + "a ~~ d + e")
    mass = log_prior_mass(target.space, target.prior, np.random.default_rng(0))
    assert abs(mass.value - np.log(np.pi / 4)) < 4 * mass.error < 0.05


@pytest.mark.parametrize(
    "text",
    [
        "f =~ NA*a + b + c\nf ~~ 1*f",
        'f =~ NA*a + prior("normal(0.4, 0.5)")*b + c\nf ~~ 1*f',
        "f =~ a + p*b + q*c\np > q",
        "f =~ a + p*b + q*c\np == q^2",
        "f =~ a + b + c\na ~~ 0.4*b",
    ],
    ids=["mirror modes", "uneven mirror modes", "inequality", "non-linear equality", "cut prior"],
)
def test_the_marginal_likelihood_is_the_prior_mean_of_the_likelihood(text):
    """With a few rows, plain Monte Carlo from the prior is accurate, and knows nothing of folds or cuts."""
    random = np.random.default_rng(3)
    data = pd.DataFrame(
        [[1.4, 1.1, 0.2], [-0.6, 0.4, -0.5], [0.9, -0.8, 0.6], [0.1, 0.9, 1.7], [1.2, 1.6, 1.0]], columns=list("abc")
    )
    priors = PRIORS | {"loadings": {"mean": 0, "variance": 0.7}, "intercepts": {"mean": 0.5, "variance": 0.05}}
    fit = fsel.compile(text).fit(data, estimator="bayes", priors=priors, chains=40, draws=40, warmup=40, seed=1)
    target, found = fit.posterior.target, fit.posterior.log_marginal
    x, logs = draw_prior(target.space, target.prior, 15_000, random)
    x, weights = x[np.isfinite(logs)], np.exp(logs[np.isfinite(logs)])
    terms = np.exp(target.likelihood.total(target.likelihood.precisions(target.space.values(x)))) * weights
    error = np.hypot(found.error, stats.sem(terms) / terms.mean())
    assert abs(found.value - np.log(terms.sum() / weights.sum())) < 4 * error < 0.25

import numpy as np
import pytest
from estimators.robust.cases import ALL, DATA, FITS, ITEMS, MIMIC, TWO, cut, skewed, with_gaps
from scipy import stats
from support import by_name, codes

import fsel
from fsel.algebra.bivariate import joint_cdf
from fsel.engine.embedding import implied_statistics
from fsel.stats.gamma import Gamma
from fsel.stats.ordinal import Polychorics
from fsel.stats.polychoric import pairwise_logl


@pytest.mark.parametrize(
    ("h", "k", "rho"), [(0, 0, 0.5), (0, -1, -0.3), (1.2, 0, 0.9), (-2, 1.5, 0.99), (40, 0.3, 0.2)]
)
def test_joint_cdf(h, k, rho):
    wanted = stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]]).cdf([h, k])
    assert joint_cdf(*np.array([[h], [k], [rho]], dtype=float))[0] == pytest.approx(wanted, abs=1e-7)


def test_polychoric_correlations_maximize_the_pairwise_likelihood():
    rows = with_gaps(cut(skewed()))[ITEMS[:3]].to_numpy() - 1
    found = Polychorics(rows, ITEMS[:3], np.full(3, 3))
    best = pairwise_logl(rows, found.thresholds, found.correlations).sum()
    for step in (-1e-3, 1e-3):
        assert pairwise_logl(rows, found.thresholds, found.correlations + step).sum() < best


def test_pairwise_likelihood_is_a_distribution_and_skips_gaps():
    rows = np.array([[a, b] for a in range(3) for b in range(2)] + [[1, np.nan]])
    logl = pairwise_logl(rows, [np.array([-0.5, 0.7]), np.array([0.2])], np.array([[1, 0.6], [0.6, 1]]))
    assert np.exp(logl[:-1]).sum() == pytest.approx(1)
    assert logl[-1] == 0


def test_a_saturated_model_implies_the_sample_responses():
    fit = fsel.compile("f =~ y1 + y2 + y3").fit(DATA["likert"](), ordered="all")
    implied = implied_statistics(fit.solution.model, fit.solution.values)[0, 0]
    (sample,) = fit.sample.polychorics()
    wanted = np.r_[np.hstack(sample.thresholds), sample.correlations[np.tril_indices(3, -1)]]
    np.testing.assert_allclose(np.sort(implied), np.sort(wanted), atol=1e-6)
    assert fit.measures["chisq_scaled"] == 0
    assert "not testable" in str(fit)


@pytest.mark.parametrize("shape", [(4, 9), (9, 4)])
def test_spread_is_the_same_from_rows_or_matrix(shape):
    random = np.random.default_rng(0)
    influence, weights = random.normal(size=shape), random.random(shape[0])
    weighted = influence @ influence.T * weights
    spread, among = Gamma(shape[1], (influence**2).sum(1), lambda rows: influence[:, rows]), np.arange(shape[0]) > 1
    wanted = np.trace(weighted @ weighted), np.trace(weighted[2:, 2:] @ weighted[2:, 2:])
    assert spread.square_traces(weights, among) == pytest.approx(wanted)
    np.testing.assert_allclose(spread.times(np.diag(weights)), weighted)
    np.testing.assert_allclose(spread.root @ spread.root.T, influence @ influence.T)


def test_tables_give_the_spread_that_rows_give():
    """A continuous item beside them makes the ordered ones go row by row."""
    rows = with_gaps(cut(skewed()))[ITEMS[:4]].to_numpy() - 1
    rows[:, 1] = np.minimum(rows[:, 1], 1)
    tabled = Polychorics(rows[:, :3], ITEMS[:3], np.array([3, 1, 3])).gamma()
    by_row = Polychorics(rows, ITEMS[:4], np.array([3, 1, 3, 0])).gamma()
    shared = np.r_[:7, 9:12]
    np.testing.assert_allclose(tabled.matrix, by_row.matrix[np.ix_(shared, shared)], atol=1e-12)
    np.testing.assert_allclose(tabled.variances, np.diag(tabled.matrix))


@pytest.mark.parametrize(
    "name", ["gls groups", "uls groups", "mixed covariates", "ordered mediator", "likert thresholds"]
)
def test_gradient_by_finite_differences(name):
    model, data, options = FITS[name]
    solution = fsel.compile(model).fit(DATA[data](), **options).solution
    x = solution.model.map.coordinates(solution.values)
    x = x + np.random.default_rng(0).normal(0, 0.03, x.shape)
    steps, members = 1e-6 * np.eye(x.size), np.zeros(x.size, dtype=int)
    up, down = (solution.problem(x + sign * steps, members, False).value for sign in (1, -1))
    np.testing.assert_allclose(solution.problem(x, members[:1], False).gradient[0], (up - down) / 2e-6, atol=1e-6)


def test_only_the_order_of_the_values_and_not_the_units_matter():
    data = DATA["mixed"]()
    changed = data.assign(y1=data.y1**3 - 20, y6=5 - data.y6, y2=data.y2 * 1e5, x1=data.x1 * 1e4 + 1e5)
    one, other = (fsel.compile(MIMIC).fit(rows, ordered="y1,y3,y6") for rows in (data, changed))
    assert other.measures["chisq_scaled"] == pytest.approx(one.measures["chisq_scaled"], rel=1e-5)
    assert by_name(other).std_all["g=~y6"] == pytest.approx(-by_name(one).std_all["g=~y6"], abs=1e-5)


def test_thresholds_and_comments_make_items_ordered():
    data = DATA["mixed"]()
    wanted = fsel.compile(TWO).fit(data, ordered="y1,y3").measures["chisq_scaled"]
    for line in ("y1 | t3 + t1\ny3 | t1", "# fsel: ordered = y1 y3"):
        assert fsel.compile(TWO + line).fit(data).measures["chisq_scaled"] == pytest.approx(wanted)


def test_a_pair_never_seen_together_costs_a_degree_of_freedom():
    data = DATA["likert"]().astype({"y1": float, "y5": float})
    data.loc[:249, "y1"] = data.loc[250:, "y5"] = np.nan
    fit = fsel.compile(TWO).fit(data, **ALL)
    assert (fit.measures["df"], fit.measures["baseline_df"], codes(fit)) == (12, 20, ["unseen-pair"])
    assert np.isfinite([fit.measures["chisq_scaled"], fit.measures["srmr"], *fit.parameters.se]).all()


def test_rows_without_a_covariate_are_counted():
    data = DATA["likert"]()
    data.loc[:9, "x1"] = np.nan
    fit = fsel.compile(MIMIC).fit(data, **ALL)
    assert (fit.n, fit.to_dict()["data"]["rows_dropped"]) == (490, {"without a covariate": 10})
    assert fsel.compile(MIMIC).fit(data, ordered=[*ITEMS, "x2"], random_x=True).n == 500


def test_copies_are_named():
    data = DATA["likert"]()
    fit = fsel.compile(TWO).fit(data.assign(y2=data.y1), **ALL)
    assert any("y1 with y2" in warning for warning in fit.warnings)


def test_omega_is_that_of_the_sum_score():
    random = np.random.default_rng(3)
    factor = random.normal(size=(20_000, 1))
    forms = [(0.7 * factor + 0.51**0.5 * random.normal(size=(20_000, 4)) > 0.8) * 1 for _ in range(2)]
    frame = skewed(20_000).assign(**dict(zip(ITEMS, forms[0].T, strict=False)))
    found = fsel.compile("f =~ y1 + y2 + y3 + y4").fit(frame, ordered=True).reliability
    retest = np.corrcoef(forms[0].sum(1), forms[1].sum(1))[0, 1]
    assert [found.omega[0], found.alpha[0]] == pytest.approx([retest, retest], abs=0.02)


def test_modification_index_approximates_the_fall_in_chisq():
    data = DATA["likert"]()
    fit = fsel.compile(TWO).fit(data, **ALL)
    top = fit.modindices.iloc[0]
    freed = fsel.compile(f"{TWO}{top.lhs} {top.op} {top.rhs}").fit(data, **ALL)
    assert top.mi == pytest.approx(fit.measures["chisq"] - freed.measures["chisq"], rel=0.15)


@pytest.mark.parametrize(
    ("model", "identified"),
    [(TWO, True), ("f =~ y1 + y2", False), (TWO + "y1 ~ 1", False), (TWO + "y1 ~*~ NA*y1", False),
     (TWO + "y1 ~ 1\ny1 | 0*t1", True), (MIMIC, True)],
)  # fmt: skip
def test_check(run, write, model, identified):
    for data in ([], [write("data.csv", DATA["likert"]())]):
        done = run("check", write("model.fa", model), *data, "--ordered", "all", "--json")
        assert (done.status, done.json["identified"]) == (0 if identified else 3, identified)


def absent_in_one_group():
    data = DATA["likert"]()
    return data.assign(y2=data.y2.mask((data.site == "b") & (data.y2 == 4), 3))


@pytest.mark.parametrize(
    ("model", "data", "options", "words"),
    [
        (TWO, absent_in_one_group, {"group": "site", **ALL}, "group b answered 4 to y2"),
        (TWO, skewed, ALL, "looks continuous"),
        (TWO, DATA["likert"], {"ordered": "y1,y22"}, "no column y22"),
        (TWO, DATA["likert"], {"estimator": "ml", **ALL}, "wlsmv"),
        (TWO, DATA["likert"], {"estimator": "wlsmv"}, "ordered="),
        (TWO, DATA["likert"], {"missing": "fiml", **ALL}, "pairwise"),
        (TWO, DATA["likert"], {"group": "site", "group_equal": "thresholds"}, "needs ordered items"),
        (TWO, DATA["likert"], {"group": "site", "group_equal": "residuals", **ALL}, "not parameters"),
        (TWO + "y1 | t4", DATA["likert"], ALL, "last threshold is t3"),
        (MIMIC, DATA["likert"], {"ordered": "y1,x2"}, "x2 is a covariate"),
        (MIMIC, lambda: DATA["binary"]().pipe(lambda d: d.assign(x2=d.y1)), ALL, "y1 perfectly"),
        (TWO, DATA["binary"], {"ordered": "y1,y2"}, "name it in ordered="),
    ],
)
def test_refusals(model, data, options, words):
    with pytest.raises(fsel.FselError, match=words):
        fsel.compile(model).fit(data(), **options)

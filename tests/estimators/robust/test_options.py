"""The bootstrap, groups, advice, batches and the choice of estimator."""

import numpy as np
import pandas as pd
import pytest
from estimators.robust.cases import ALL, DATA, ITEMS, SCALAR, TWO, cut, skewed, with_gaps
from support import M3, by_name, codes

import fsel
from fsel.estimators.difference_tests import satorra_bentler_2001

MEDIATION = "y1 ~ a*x1\ny2 ~ b*y1 + x1\nab := a*b"


def test_bootstrap_errors_agree_with_the_sandwich():
    model, data = fsel.compile(MEDIATION), skewed()
    drawn, robust = by_name(model.fit(data, bootstrap=800, seed=1)), by_name(model.fit(data, estimator="mlr"))
    np.testing.assert_allclose(drawn.est, robust.est)
    np.testing.assert_allclose(drawn.se, robust.se, rtol=0.1)  # 4 Monte Carlo errors
    row = drawn.loc["ab:="]
    assert row.ci_upper - row.ci_lower == pytest.approx(3.92 * row.se, rel=0.15)
    assert row.ci_lower + row.ci_upper != pytest.approx(2 * row.est)
    assert row.std_ci_lower < row.std_all < row.std_ci_upper


def test_bootstrap_reports_a_seed_that_repeats_it(run, write):
    arguments = "fit", write("model.fa", MEDIATION), write("data.csv", skewed(100)), "--bootstrap", 30
    first = run(*arguments, "--json").json
    seed = first["bootstrap"]["seed"]
    assert run(*arguments, "--seed", seed, "--json").json == first
    assert f"seed {seed}" in " ".join(run(*arguments, "--seed", seed).out.split())


@pytest.mark.parametrize(
    ("data", "options"), [("incomplete", {}), ("skewed", {"estimator": "gls", **SCALAR}), ("likert", ALL)]
)
def test_bootstrap_with_each_kind_of_loss(data, options):
    model = fsel.compile(TWO)
    drawn, plain = model.fit(DATA[data](), bootstrap=25, seed=1, **options), model.fit(DATA[data](), **options)
    free = plain.parameters.free
    assert drawn.to_dict()["bootstrap"]["used"] == 25
    assert 0.8 < (drawn.parameters.se / plain.parameters.se)[free].median() < 1.3


def test_bootstrap_keeps_the_sign_of_a_factor_whose_first_loading_is_near_zero():
    data = skewed().assign(y0=np.random.default_rng(5).normal(size=500))
    fit = fsel.compile("f =~ y0 + y1 + y2 + y3", std_lv=True).fit(data, bootstrap=60, seed=1)
    assert by_name(fit).se["f=~y1"] < 0.1


def test_bootstrap_counts_samples_that_lack_a_category():
    data = cut(skewed(200))
    data.loc[0, "y1"] = 5
    fit = fsel.compile("f =~ y1 + y2 + y3").fit(data, ordered="all", bootstrap=30, seed=1)
    assert "bootstrap-failures" in codes(fit)
    assert 10 < fit.to_dict()["bootstrap"]["used"] < 30


def test_reference_puts_a_group_first(holzinger):
    options = {"group": "school", "group_equal": "loadings,intercepts"}
    usual, turned = (fsel.compile(M3).fit(holzinger, reference=first, **options) for first in (None, "Grant-White"))
    assert list(turned.by_group.value) == ["Grant-White", "Pasteur"]
    assert by_name(turned).est["textual~1#2"] == pytest.approx(-by_name(usual).est["textual~1#2"], abs=1e-5)
    assert list(fsel.compile(M3).fit(holzinger, group="sex", reference=2).by_group.value) == ["2", "1"]


@pytest.mark.parametrize(
    ("data", "options"),
    [("skewed", {}), ("incomplete", {"estimator": "mlr"}), ("skewed", {"estimator": "gls"}), ("likert", ALL)],
)
def test_fit_by_group_is_that_of_separate_fits(data, options):
    model, rows = fsel.compile(TWO), DATA[data]()
    fit = model.fit(rows, group="site", **options)
    for own in fit.by_group.itertuples():
        alone = model.fit(rows[rows.site == own.value], meanstructure=True, **options).measures
        assert (own.chisq, own.srmr) == pytest.approx((alone["chisq"], alone["srmr"]), rel=1e-4)
    if "chisq_scaled" in fit.measures:
        assert fit.by_group.chisq_scaled.sum() == pytest.approx(fit.measures["chisq_scaled"])


def test_a_variance_fixed_in_one_group_and_labelled_in_the_other(holzinger):
    rows = by_name(fsel.compile("f =~ NA*x1 + c(a, a)*x1 + x2 + x3\nf ~~ c(1, v)*f").fit(holzinger, group="school"))
    assert (rows.free["f~~f"], rows.est["f~~f"], rows.free["f~~f#2"], rows.label["f~~f#2"]) == (False, 1, True, "v")


def test_check_shows_what_one_label_in_several_groups_implies(holzinger):
    model = fsel.compile("f =~ x1 + a*x2 + x3").for_data(holzinger, group="school")
    assert model.to_dict()["equalities"] == [["f =~ x2 (group 1)", "f =~ x2 (group 2)"]]
    assert codes(model) == ["label-across-groups"]


def test_rows_without_a_group_are_counted(holzinger):
    holzinger.loc[:4, "school"] = None
    data = fsel.compile(M3).fit(holzinger, group="school").to_dict()["data"]
    assert (data["rows_used"], data["rows_dropped"]) == (296, {"without a group": 5})


@pytest.mark.parametrize("estimator", ["mlm", "mlr", "gls"])
def test_units_do_not_matter(holzinger, estimator):
    frames = holzinger, holzinger.assign(x2=holzinger.x2 * 1e5, x5=holzinger.x5 + 1e4)
    one, other = (fsel.compile(M3).fit(frame, estimator=estimator, group="school") for frame in frames)
    assert other.measures == pytest.approx(
        one.measures | {k: v for k, v in other.measures.items() if "logl" in k or "ic" in k}, rel=1e-5, abs=1e-8
    )
    loadings = one.parameters.op == "=~"
    np.testing.assert_allclose(other.parameters.std_se[loadings], one.parameters.std_se[loadings], atol=1e-6)


def test_uls_warns_of_unlike_units(holzinger):
    frames = holzinger, holzinger.assign(x2=holzinger.x2 * 8)
    assert ["unlike-units" in codes(fsel.compile(M3).fit(frame, estimator="uls")) for frame in frames] == [False, True]


def test_advice():
    model = fsel.compile(TWO)
    normal = pd.DataFrame(np.random.default_rng(0).multivariate_normal(np.zeros(7), np.eye(7) + 1, 500), columns=ITEMS)
    assert model.fit(normal).advice == model.fit(with_gaps(normal)).advice == []
    assert "estimator='auto'" in model.fit(skewed(), estimator="ml").advice[0]
    assert "estimator='auto'" in model.fit(DATA["incomplete"](), estimator="ml").advice[0]
    assert "ordered=" in model.fit(DATA["likert"](), estimator="mlr").advice[0]
    assert model.fit(skewed(), estimator="mlr").advice == model.fit(DATA["likert"](), **ALL).advice == []


def test_the_report_leads_with_the_indices_that_suit_the_estimator(holzinger):
    text = str(fsel.compile(M3).fit(holzinger, estimator="mlm"))
    assert "χ² = 80.872 on 24 df" in text
    assert "CFI 0.932   TLI 0.897   RMSEA 0.091" in text


@pytest.mark.parametrize("options", [{"estimator": "mlr"}, {"estimator": "uls"}, ALL])
def test_a_batch_equals_single_fits(options):
    model, sets = fsel.compile(TWO), [cut(skewed(300, seed)) for seed in range(3)]
    batch, last = model.fit_many(sets, **options), model.fit(sets[2], **options)
    assert batch.measures.iloc[2][list(last.measures)].to_dict() == pytest.approx(last.measures, rel=1e-5, nan_ok=True)
    np.testing.assert_allclose(batch.parameters.query("set == 2").se, last.parameters.se, atol=1e-6)


def test_a_negative_scaled_difference_falls_back_to_the_positive_form():
    pair = [fsel.compile(text).fit(skewed(30, 23), estimator="mlr").estimation for text in (TWO, TWO + "y1 ~~ y2")]
    assert np.isnan(satorra_bentler_2001(*pair).chisq_diff)
    found = pair[1].estimator.difference_test(*pair)
    assert found.test == "satorra-bentler-2010"
    assert found.chisq_diff > 0


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ("incomplete", {"estimator": "mlm"}, "missing=.listwise."),
        ("incomplete", {"estimator": "gls"}, "missing=.listwise."),
        ("incomplete", {"missing": "pairwise"}, "for ordered items"),
        ("skewed", {"estimator": "uls", "modindices": True}, "ULS"),
        ("skewed", {"seed": 1}, "seed="),
        ("skewed", {"bootstrap": 0}, "from 20"),
        ("skewed", {"reference": "a"}, "without groups"),
        ("skewed", {"group": "site", "reference": "zzz"}, "a and b"),
    ],
)
def test_refusals(data, options, words):
    with pytest.raises(fsel.FselError, match=words):
        fsel.compile(TWO).fit(DATA[data](), **options)


@pytest.mark.parametrize("options", [{"estimator": "mlr"}, {"bootstrap": 50}, ALL])
def test_a_covariance_matrix_has_no_rows(options):
    with pytest.raises(fsel.FselError, match="rows of data"):
        fsel.compile(TWO).fit(skewed()[ITEMS].cov(), cov=True, n=500, **options)

import numpy as np
import pytest
from support import M3

import fsel
from fsel.algebra.ram import observed_moments
from fsel.analyses.compare.bayes import at_prior_means
from fsel.estimators.null_samples import bollen_stine

pytestmark = pytest.mark.filterwarnings("ignore::fsel.FselWarning")

CROSS = M3 + "visual =~ x9"
SIX = {"one": "f =~ x1 ... x6", "two": "a =~ x1 + x2 + x3\nb =~ x4 + x5 + x6"}


@pytest.fixture
def ordinal(holzinger):
    ranks = holzinger[[f"x{number}" for number in range(1, 10)]].rank(method="first")
    return (ranks // 76).astype(float)


def test_a_robust_comparison_has_the_scaled_test_and_indices(holzinger):
    result = fsel.compare({"simple": M3, "cross": CROSS}, holzinger, estimator="mlm")
    pair, models = result.pairs.iloc[0], result.models
    factor = -np.diff(models.df * models.chisq_scaling_factor)[0]
    assert pair.test == "satorra-bentler-2001"
    assert pair.chisq_diff == pytest.approx(-np.diff(models.chisq)[0] / factor)
    assert f"{models.chisq_scaled['simple']:.2f}" in str(result)


def test_a_scaling_factor_near_zero_gets_a_second_opinion(holzinger):
    pair = fsel.compare([M3, M3 + "x7 ~~ x8"], holzinger, estimator="mlr").pairs.iloc[0]
    assert pair.scaling_factor < 0.2
    assert "form of 2010" in pair.note


def test_least_squares_is_ranked_by_its_own_statistic(holzinger):
    model = M3 + "visual ~ ageyr\n"
    result = fsel.compare({"a": model, "b": model + "visual =~ x9"}, holzinger, estimator="gls")
    alone = fsel.compile(model).fit(holzinger, estimator="gls").measures
    assert result.models.bic_chisq["a"] == pytest.approx(alone["chisq"] - alone["df"] * np.log(301))
    assert (result.to_dict()["ranked_by"], result.pairs.test[0]) == ("bic_chisq", "difference")


def test_ordered_models_have_relations_and_are_ranked_by_pairwise_lcv(ordinal):
    models = {"m3": M3, "cross": CROSS, "pair": M3 + "x2 ~~ x3", "higher": M3 + "g =~ visual + textual + speed"}
    result = fsel.compare(models, ordinal, ordered="all", seed=1, folds=4)
    kinds = result.pairs.set_index(["restricted", "general"]).relation
    assert [kinds["m3", "cross"], kinds["m3", "higher"], kinds["cross", "pair"]] == [
        "nested",
        "equivalent",
        "non-nested",
    ]
    assert (result.best["lcv"], result.verdict.models[0], "bic" in result.best) == (["cross"], "cross", False)
    assert result.models.lcv["m3"] == pytest.approx(result.models.lcv["higher"], abs=1e-7)
    assert result.models.lcv.min() > 1 / 4  # what guessing among four even categories scores
    alone = fsel.compile(CROSS).fit(ordinal, ordered="all").measures
    assert result.models.chisq_scaled["cross"] == pytest.approx(alone["chisq_scaled"], abs=1e-4)


def test_a_category_that_one_person_chose_does_not_stop_cross_validation(ordinal):
    ordinal.loc[0, "x2"] = 4
    result = fsel.compare([M3, CROSS], ordinal, ordered="all", seed=1, folds=3)
    assert np.isfinite(result.models.lcv).all()


def test_the_ordinal_bootstrap_agrees_with_the_scaled_test_where_both_hold(ordinal):
    models = [SIX["two"], SIX["two"] + "\nx2 ~~ x3"]
    scaled, drawn = (
        fsel.compare(models, ordinal, ordered="all", seed=1, folds=2, bootstrap=count).pairs.iloc[0]
        for count in (None, 1000)
    )
    assert drawn.bootstrap["mean"] == pytest.approx(scaled.scaling_factor, rel=0.2)
    assert drawn.pvalue == pytest.approx(scaled.pvalue, abs=4 * drawn.bootstrap["pvalue_se"])


def test_a_boundary_pair_is_bootstrapped_under_any_estimator(holzinger, ordinal):
    for data, options in ((holzinger, {"estimator": "mlm"}), (ordinal, {"ordered": "all", "folds": 2})):
        pair = fsel.compare(SIX, data, seed=1, bootstrap=99, **options).pairs.iloc[0]
        assert (pair.relation, pair.test, pair.pvalue) == ("boundary", "bootstrap", 0.01)


def test_turned_rows_have_the_moments_of_the_model(holzinger):
    fit = fsel.compile(SIX["one"]).fit(holzinger)
    drawn = bollen_stine(fit.solution, fit.sample)(400, np.random.default_rng(0))
    implied = observed_moments(fit.solution.model.layout, fit.solution.values[0])[1]
    assert drawn.moments.cov.mean(0) == pytest.approx(implied, abs=0.03)


def test_bayes_adds_criteria_and_factors(holzinger):
    result = fsel.compare(SIX, holzinger, bayes=True, seed=1, draws=1500)
    found, models = result.to_dict(), result.models
    assert found["pairs"][0]["log_bayes_factor"] == pytest.approx(np.diff(models.log_marginal)[0])
    assert models.probability["two"] == pytest.approx(1)
    assert (models.bic > models.bic_ml).all()
    assert (models.bic - models.bic_ml).max() < 3
    assert all(found["best"][name] == ["two"] for name in ("bic", "bic_ml", "dic", "waic", "looic", "log_marginal"))
    assert "log Bayes factor for two over one" in result.verdict.text
    assert max(map(len, str(result).splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"power": True, "estimator": "gls"}, "for maximum likelihood"),
        ({"bayes": True, "estimator": "mlr"}, "cannot go with"),
        ({"bayes": True, "ordered": "all"}, "does not take ordered"),
        ({"chains": 2}, "without bayes=True"),
        ({"lcv": True, "estimator": "gls"}, "lcv=True needs"),
        ({"estimator": "wlsmv"}, "for ordered items"),
    ],
)
def test_options_that_do_not_go_together_are_refused(ordinal, options, words):
    with pytest.raises(fsel.OptionError, match=words):
        fsel.compare(SIX, ordinal, **options)


def test_structures_take_ordered_items(ordinal):
    result = fsel.compare(SIX["two"], ordinal, ordered="all", structures=True, bootstrap=1, folds=2, seed=1)
    assert result.to_dict()["estimator"] == "wlsmv"
    assert (result.models.df["one_factor"], result.models.df["correlated"]) == (9, 8)


def test_own_priors_are_fixed_at_their_means_for_ml():
    model = at_prior_means(fsel.compile(SIX["two"] + '\na =~ prior("normal(0.2, 0.1)")*x4').compiled)
    assert [(p.value, p.prior) for p in model.table.cells if p[:3] == ("a", "=~", "x4")] == [(0.2, None)]

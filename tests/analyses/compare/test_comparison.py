from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special
from support import EXAMPLES, M3, codes

import fsel
from fsel.comparison.bootstrap import chisq_difference
from fsel.engine.embedding import no_worse
from fsel.inference.vuong import casewise

pytestmark = pytest.mark.filterwarnings("ignore::fsel.FselWarning")

VUONG_Z, VUONG_P = 1.523968, 0.008929434  # from vuong_reference.R
CROSS = M3 + "visual =~ x9\n"
HIGHER = M3 + "g =~ visual + textual + speed\n"
ONE, TWO = "f =~ x1 + x2 + x3 + x4 + x5 + x6", "f =~ x1 + x2 + x3\nh =~ x4 + x5 + x6"


def only_pair(first, second, data, **options):
    return fsel.compare({"a": first, "b": second}, data, **options).to_dict()["pairs"][0]


def with_gaps(data):
    items = [f"x{i}" for i in range(1, 10)]
    return data.assign(**data[items].mask(np.random.default_rng(1).random((len(data), 9)) < 0.05))


def one_factor_rows(n=300, seed=1):
    random = np.random.default_rng(seed)
    rows = 0.7 * random.normal(size=(n, 1)) + 0.7 * random.normal(size=(n, 6))
    return pd.DataFrame(rows, columns=[f"x{i}" for i in range(1, 7)])


def test_likelihood_ratio_test_and_verdict(holzinger):
    result = fsel.compare({"cross": CROSS, "simple": M3}, holzinger)
    pair = result.to_dict()["pairs"][0]
    assert (pair["restricted"], pair["test"], pair["df_diff"]) == ("simple", "lrt", 1)
    assert pair["chisq_diff"] == pytest.approx(32.923, abs=1e-3)
    assert result.verdict[:2] == ("preferred", ["cross"])
    assert result.models.bic_weight.sum() == pytest.approx(1)
    assert result.seed is None
    assert max(map(len, str(result).splitlines())) <= 80


def test_per_df_variant(holzinger):
    pair = only_pair(M3, M3 + "x1 ~~ x4\nx2 ~~ x5", holzinger, per_df=True)
    assert pair["pvalue"] == pytest.approx(special.chdtrc(1, pair["chisq_diff"] / 2))


@pytest.mark.parametrize("options", [{}, {"group": "school"}, {"group": "school", "group_equal": "loadings"}])
@pytest.mark.parametrize("incomplete", [False, True])
def test_measures_are_those_of_single_fits_in_any_variable_order(holzinger, options, incomplete):
    data = with_gaps(holzinger) if incomplete else holzinger
    models = {"simple": M3, "cross": "speed =~ x9 + x8 + x7\ntextual =~ x6 + x5 + x4\nvisual =~ x3 + x2 + x1 + x9"}
    result = fsel.compare(models, data, **options)
    for name, text in models.items():
        alone = fsel.compile(text).fit(data, **options).measures
        assert result.fits[name].measures == pytest.approx(alone, abs=1e-5)


def test_equivalent_models_tie_and_get_no_test(holzinger):
    result = fsel.compare({"higher": HIGHER, "correlated": M3}, holzinger, lcv=True, seed=1, cutoffs="srmr=.08")
    assert all(winners == ["higher", "correlated"] for winners in result.best.values())
    assert result.to_dict()["pairs"][0]["pvalue"] is None
    assert result.verdict.outcome == "equivalent"


def test_equivalence_that_fails_for_the_signs_in_the_data_is_not_claimed():
    root = np.linalg.cholesky([[1, 0.3, 0.3], [0.3, 1, -0.3], [0.3, -0.3, 1]])
    random = np.random.default_rng(1)
    rows = np.repeat(random.normal(size=(500, 3)) @ root.T, 3, axis=1) + random.normal(size=(500, 9))
    data = pd.DataFrame(rows, columns=[f"x{i}" for i in range(1, 10)])
    result = fsel.compare({"higher": HIGHER + "g =~ NA*visual\ng ~~ 1*g", "correlated": M3}, data, bootstrap=5)
    assert result.best["bic"] == ["correlated"]
    assert result.verdict.models == ["correlated"]


def test_non_nested_models_get_vuongs_tests_and_no_difference_test(holzinger):
    pair = only_pair(M3 + "x7 ~~ x8", CROSS + "x3 ~~ x5", holzinger)
    assert (pair["relation"], pair["test"], pair["chisq_diff"]) == ("non-nested", "vuong", None)
    assert pair["vuong"]["z"] == pytest.approx(VUONG_Z, abs=1e-4)
    assert pair["vuong"]["pvalue_distinguishable"] == pytest.approx(VUONG_P, rel=1e-2)


@pytest.mark.parametrize("options", [{}, {"group": "school", "group_equal": "loadings,intercepts"}])
@pytest.mark.parametrize("incomplete", [False, True])
def test_rows_sum_to_the_log_likelihood_and_their_scores_to_zero(holzinger, options, incomplete):
    fit = fsel.compile(M3).fit(with_gaps(holzinger) if incomplete else holzinger, **options)
    people = casewise(fit.solution, fit.sample)
    assert people.logl.sum() == pytest.approx(fit.measures["logl"], abs=1e-6)
    assert np.abs(people.scores.sum(0)).max() < 1e-3
    moved = fit.solution.model.map.coordinates(fit.solution.values) + 1e-6
    nearby = casewise(replace(fit.solution, values=fit.solution.model.map.values(moved)), fit.sample)
    assert (nearby.logl - people.logl) / 1e-6 == pytest.approx(people.scores.sum(1), abs=2e-3)


def test_a_matrix_allows_the_bootstrap_but_not_vuongs_tests(holzinger):
    matrix, models = holzinger.filter(regex=r"^x\d").cov(), (M3 + "x7 ~~ x8", CROSS)
    assert "rows" in only_pair(*models, matrix, cov=True, n=301)["note"]
    pair = only_pair(*models, matrix, cov=True, n=301, bootstrap=50, seed=1)
    assert pair["bootstrap"]["samples"] == pair["reverse_bootstrap"]["samples"] == 50


def test_the_bootstrap_of_a_regular_pair_follows_chi_square(holzinger):
    found = only_pair(M3, M3 + "x1 ~~ x4\nx2 ~~ x5", holzinger, bootstrap=1000, seed=1)["bootstrap"]
    assert found["mean"] == pytest.approx(2, abs=4 * 2 / np.sqrt(1000))


def test_a_boundary_is_bootstrapped_unasked_and_correlations_above_one_are_kept():
    pair = only_pair(ONE, TWO, one_factor_rows(), seed=1)
    assert (pair["relation"], pair["test"], pair["bootstrap"]["samples"]) == ("boundary", "bootstrap", 1000)
    assert 430 < pair["bootstrap"]["inadmissible"] < 600
    assert pair == only_pair(ONE, TWO, one_factor_rows(), seed=1)


def test_an_added_unrestricted_factor_is_not_referred_to_chi_square():
    pair = only_pair(ONE, ONE + "\nh =~ x2 + x3 + x4 + x5 + x6\nf ~~ 0*h", one_factor_rows(), bootstrap=100, seed=1)
    assert (pair["relation"], pair["df_diff"]) == ("boundary", 5)
    assert pair["bootstrap"]["mean"] > 5 + 3 * np.sqrt(10 / 100)


def test_sparing_fits_leaves_the_pvalue_as_it_is():
    data = one_factor_rows(seed=2)
    data[["x4", "x5", "x6"]] += 0.35 * np.random.default_rng(0).normal(size=(300, 1))
    models = ONE, ONE + "\nh =~ x2 + x3 + x4 + x5 + x6\nf ~~ 0*h"
    thrifty = only_pair(*models, data, seed=1)["bootstrap"]
    assert thrifty["spared"] > 0
    assert thrifty["pvalue"] == only_pair(*models, data, seed=1, bootstrap=thrifty["samples"])["pvalue"]


def test_the_bootstrap_runs_with_groups_gaps_and_covariates(holzinger):
    models = M3 + "speed ~ 0*ageyr", M3 + "speed ~ ageyr"
    found = only_pair(*models, with_gaps(holzinger), group="school", bootstrap=400, seed=1)["bootstrap"]
    assert found["samples"] == 400
    assert found["mean"] == pytest.approx(2, abs=3 * 2 / np.sqrt(400))


def test_rounding_is_no_difference_and_a_worse_general_fit_is_redone(holzinger):
    fits = fsel.compare({"simple": M3, "cross": CROSS}, holzinger).fits
    restricted, general = fits["simple"].solution, fits["cross"].solution
    assert chisq_difference(restricted, replace(general, discrepancy=restricted.discrepancy + 1e-8 / 301)) == 0
    stuck = replace(general, discrepancy=restricted.discrepancy + 0.1, values=general.values * 2)
    assert no_worse(stuck, restricted).discrepancy == pytest.approx(general.discrepancy)


def test_different_items_are_refused_with_a_remedy_that_works(holzinger):
    short = M3.replace(" + x9", "")
    with pytest.raises(fsel.ModelError, match="x9 ~~ x9"):
        fsel.compare([M3, short], holzinger)
    assert only_pair(short + "x9 ~~ x9", M3, holzinger)["relation"] == "nested"


def test_a_covariate_that_one_model_lacks_is_added_and_its_gaps_count_for_both(holzinger):
    holzinger.loc[:9, "ageyr"] = np.nan
    result = fsel.compare({"without": M3, "with": M3 + "x1 ~ ageyr"}, holzinger, missing="listwise")
    assert "same-footing" in codes(result)
    assert result.n == 291
    alone = fsel.compile(M3).fit(holzinger[10:]).measures
    assert result.models.logl["without"] == pytest.approx(alone["logl"])
    assert result.pairs.restrictions[0] == ["[x1 ~ ageyr] = 0"]


@pytest.mark.parametrize("models", [("x2 ~ x1\nx3 ~ x2", "x2 ~ x3\nx1 ~ x2"), (M3, M3 + "x1 ~ 1")])
def test_covariates_and_means_are_counted_alike(holzinger, models):
    result = fsel.compare(models, holzinger)
    assert "same-footing" in codes(result)
    assert result.models.aic.iloc[0] == pytest.approx(result.models.aic.iloc[1])


def test_fixed_values_in_the_units_of_the_data(holzinger):
    data = holzinger.filter(regex=r"^x\d") * 1000
    assert only_pair(M3 + "x1 ~~ 500000*x1", M3, data)["relation"] == "nested"
    assert only_pair(M3 + "visual ~~ 400000*textual", M3, data)["relation"] == "nested"


def test_an_inadmissible_winner_is_named():
    names = ["a", "b", "c"]
    matrix = pd.DataFrame([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], names, names)
    result = fsel.compare(
        {"free": "f =~ a + b + c", "equal": "f =~ a + 1*b + 1*c\na ~~ v*a\nb ~~ v*b"}, matrix, cov=True, n=200
    )
    assert result.best["bic"] == ["free"]
    assert "inadmissible-best" in codes(result)
    assert "Passed over as inadmissible: free" in result.verdict.text


def test_a_failed_fit_is_never_best(run, write):
    impossible = M3 + "x1 ~~ 0*x1\nx2 ~~ 0*x2"
    result = run("compare", write("fine.fa", M3), write("bad.fa", impossible), EXAMPLES / "holzinger.csv", "--json")
    assert result.status == 3
    assert all(winners == ["fine"] for winners in result.json["best"].values())
    assert result.json["pairs"][0]["pvalue"] is None


@pytest.mark.parametrize(
    ("models", "outcome"),
    [
        ((M3, M3 + "# fsel: orthogonal"), "none-fits"),
        ((CROSS, M3 + "x7 ~~ x8"), "too-close"),
        ((CROSS, CROSS + "x1 ~~ x4"), "split"),
    ],
)
def test_verdicts(holzinger, models, outcome):
    assert fsel.compare(models, holzinger).verdict.outcome == outcome


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--folds", "5"], "--lcv"),
        (["--bootstrap", "0"], "--bootstrap"),
        (["--cutoffs", "rmsea=big"], "cut-off"),
        (["--cutoffs", "gfi=.9"], "gfi"),
        (["--ties", "toss"], "--ties"),
        (["--alpha", "5"], "--alpha"),
        (["--write", "forms"], "--structures"),
        (["--structures"], "one model"),
    ],
)
def test_bad_options_are_refused(run, write, arguments, words):
    result = run("compare", write("a.fa", M3), write("b.fa", CROSS), EXAMPLES / "holzinger.csv", *arguments)
    assert result.status == 2
    assert words in result.err


def test_files_with_one_stem_keep_apart(run, write, tmp_path):
    (tmp_path / "old").mkdir()
    result = run("compare", write("old/m.fa", M3), write("m.fa", CROSS), EXAMPLES / "holzinger.csv", "--json")
    assert [model["name"] for model in result.json["models"]] == ["old/m", f"{tmp_path.name}/m"]


def test_lcv_reports_the_simplest_competitive_model(holzinger):
    holzinger["fold"] = np.arange(301) % 5
    result = fsel.compare({"cross": CROSS, "simple": M3}, holzinger, lcv=True, fold_column="fold").to_dict()
    assert result["best"]["lcv"] == ["cross"]
    assert result["lcv"] == {"folds": 5, "simplest": ["simple"], "pairwise": False}

"""One clear case for each default decision. benchmarks/decisions.py measures how often they are right."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fsel

worlds = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/worlds.py")))
THREE, MODEL, SIX = worlds.simple(3, 4), worlds.text_of(3, 4), worlds.simple(1, 6)


def sample(shape, n=400, world=THREE, **design):
    return worlds.sample(world, n, shape, np.random.default_rng(1), **design)


def groups(sizes, shape, **design):
    return worlds.groups(SIX, sizes, shape, np.random.default_rng(1), **design)


def flat(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("shape", "missing", "wanted"),
    [("normal", 0, "ml"), ("even", 0, "ml"), ("t7", 0, "mlmv"), ("likert", 0.1, "mlmv"), ("mixed", 0, "wlsmv")],
)
def test_auto_suits_the_data_in_every_command_and_says_why(shape, missing, wanted):
    data = sample(shape, missing=missing)
    fit, both = fsel.compile(MODEL).fit(data), fsel.compare([MODEL, MODEL + "f1 =~ y6"], data, seed=1)
    assert fit.estimator == both.to_dict()["estimator"] == wanted
    assert fit.to_dict()["estimator_reason"].split(",")[0] in flat(fit)
    assert fit.measures == pytest.approx(fsel.compile(MODEL).fit(data, estimator="auto").measures, nan_ok=True)


def test_what_the_user_says_stands(holzinger):
    model, data = fsel.compile(MODEL), sample("mixed")
    assert model.fit(data, estimator="ml").to_dict()["estimator_reason"] is None
    assert model.fit(data, ordered="none").estimator == "mlmv"
    assert fsel.compile(MODEL + "f1 =~ a*y2 + a*y3").fit(data).estimator == "mlmv"
    assert fsel.compile(fsel.convert(MODEL).text).fit(data).estimator == "ml"
    assert fsel.compile("g =~ x1 ... x9").fit(holzinger).estimator == "ml"


def test_reversed_items_are_not_skewed_in_opposite_directions():
    data = sample("floor").assign(y2=lambda d: 6 - d.y2, y7=lambda d: 6 - d.y7, y8=lambda d: 6 - d.y8)
    assert fsel.compile(MODEL).fit(data).estimator == "mlmv"


def test_mlmv_under_fiml_is_mlmv_when_nothing_is_missing():
    fits = (
        fsel.compile(MODEL).fit(sample("t7"), estimator="mlmv", meanstructure=True, missing=how)
        for how in ("listwise", "fiml")
    )
    plain, general = (
        [fit.measures[name] for name in ("chisq_scaled", "chisq_shift", "baseline_chisq_scaled")] for fit in fits
    )
    assert general == pytest.approx(plain, rel=1e-5)


def test_simulated_cutoffs_and_indices_follow_the_choice():
    data, model = sample("t7"), fsel.compile(MODEL)
    robust, plain = (model.fit(data, estimator=name, cutoffs=True, seed=1) for name in ("auto", "ml"))
    assert robust.cutoffs["indices"][0]["median"] > 1.2 * plain.cutoffs["indices"][0]["median"]
    assert (robust.modindices.mi_scaled <= robust.modindices.mi).all()


def test_the_word_on_fit_sees_merged_factors_and_forgives_small_samples():
    merged = fsel.compile(worlds.text_of(6, 4).replace("\nf2 =~", " +")).fit(
        sample("likert", 1000, worlds.simple(6, 4, 0.7))
    )
    assert "Fit: flawed in part" in str(merged)
    assert "y1, y2, y3 and y4; y5, y6, y7 and y8" in flat(merged)
    large = fsel.compile(worlds.text_of(6, 7)).fit(sample("normal", 150, worlds.simple(6, 7)))
    assert large.measures["pvalue"] < 0.05
    assert "does not reject" in large.to_dict()["verdict"]["text"]


def test_a_significant_but_trivial_difference_does_not_overturn_bic():
    world = worlds.crossed(THREE, 5, 0, 0.03)
    result = fsel.compare({"simple": MODEL, "cross": MODEL + "f1 =~ y6"}, sample("normal", 50_000, world))
    assert result.pairs.pvalue[0] < 0.001
    assert "too small to matter" in result.verdict.text
    assert (result.verdict.outcome, result.verdict.models) != ("preferred", ["cross"])


def test_no_model_is_preferred_because_its_rival_is_inadmissible(holzinger):
    first = "a =~ x1 + x2 + x3\nb =~ x4 + x5 + x6\nc =~ x7 + x8 + x9\n"
    result = fsel.compare(
        {"correlated": first, "bifactor": f"# fsel: orthogonal\n{first}g =~ x1 ... x9"}, holzinger, seed=1
    )
    assert not result.fits["bifactor"].admissible
    assert result.verdict.outcome == "too-close"


def test_a_mean_difference_near_a_ceiling_is_not_bias():
    data = groups((1000, 1000), "likert", mean=0.5)
    by_default, continuous = (fsel.invariance(worlds.text_of(1, 6), data, group="g", ordered=o) for o in (None, "none"))
    assert (by_default.verdict.outcome, by_default.to_dict()["estimator"]) == ("invariant", "wlsmv")
    assert continuous.verdict.outcome != "invariant"


def test_a_category_that_a_group_lacks_is_merged_and_named():
    data = groups((300, 300), "likert")
    data.loc[(data.g == 1) & (data.y2 == 1), "y2"] = 2
    with pytest.warns(fsel.FselWarning, match="y2: 1 with 2"):
        result = fsel.invariance(worlds.text_of(1, 6), data, group="g")
    assert result.to_dict()["data"]["ordered"][1]["categories"] == [2, 3, 4, 5]


def test_small_groups_do_not_show_invariance():
    small, large = (
        fsel.invariance(worlds.text_of(1, 6), groups((n, n), "normal"), group="g").verdict.text for n in (60, 2000)
    )
    assert small.startswith("There is no evidence against strict invariance, but")
    assert large.startswith("Strict invariance holds")


def test_partial_invariance_gives_both_mean_differences_and_one_message():
    result = fsel.invariance(worlds.text_of(1, 6), groups((800, 800), "normal", bias=[1]), group="g")
    assert "but not means" not in result.verdict.text
    assert result.to_dict()["latent_means_full"][0]["est"] > result.latent_means.est[0] + 0.03


def test_two_nearly_identical_items_are_no_scale():
    data = sample("normal", 600)
    data["twin"] = data.y1 + 0.25 * np.random.default_rng(2).normal(size=600)
    with pytest.warns(fsel.FselWarning, match="y1 and twin"):
        result = fsel.explore(data, items=list(data), seed=1)
    assert (result.chosen["lcv"] > 3, result.chosen["retained"]) == (True, 3)
    assert result.model.fit(data).measures["pvalue"] > 0.01


def test_a_bayesian_fit_says_when_its_intervals_are_too_narrow():
    fits = (
        fsel.compile(MODEL).fit(sample(shape), estimator="bayes", draws=100, seed=1) for shape in ("floor", "normal")
    )
    assert ["too narrow" in flat(fit) for fit in fits] == [True, False]


def test_filled_rows_give_nearly_the_exact_traces(monkeypatch):
    data, model = sample("t7", 2000, missing=0.1), fsel.compile(MODEL)
    exact = model.fit(data)
    monkeypatch.setattr("fsel.estimators.expected_traces._MOST_VARIABLES", 0)
    quick = model.fit(data)
    assert quick.measures["chisq_scaled"] != exact.measures["chisq_scaled"]
    assert quick.measures["chisq_scaled"] == pytest.approx(exact.measures["chisq_scaled"], rel=0.08)
    np.testing.assert_allclose(quick.parameters.se, exact.parameters.se)

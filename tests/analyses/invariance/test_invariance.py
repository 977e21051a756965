import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3, by_name, codes

import fsel

pytestmark = pytest.mark.filterwarnings("ignore::fsel.FselWarning")

PEERS = json.loads(Path(__file__).with_name("peers.json").read_text())
ITEMS = [f"x{number}" for number in range(1, 10)]
ONE = "f =~ y1 ... y6"


def steps(model, data, **options):
    return fsel.invariance(model, data, group="school", **options)


def cut(frame, ranks):
    return frame.assign(**{y: np.searchsorted(ranks, frame[y].rank(method="first"), side="right") for y in ITEMS})


def generated(groups=2, n=1500, loading=0.8, intercept=0.0, seed=0):
    """The last group has a factor mean of .5, and this loading and intercept for y1."""
    random, parts = np.random.default_rng(seed), []
    for group in range(groups):
        last = group == groups - 1
        factor = random.normal(0.5 * last, 1, (n, 1))
        rows = factor * [loading if last else 0.8, *[0.8] * 5] + random.normal(0, 0.6, (n, 6))
        rows[:, 0] += intercept * last
        parts.append(pd.DataFrame(rows, columns=[f"y{j}" for j in range(1, 7)]).assign(school=f"g{group}"))
    return pd.concat(parts, ignore_index=True)


def agree(result, expected, names=slice(None), tests=slice(None)):
    assert list(result.models.chisq)[names] == pytest.approx(expected["chisq"], abs=2e-3)
    assert list(result.models.df)[names] == expected["df"]
    assert list(result.steps.chisq_diff)[tests] == pytest.approx(np.ravel(expected["chisq_diff"]), abs=5e-3)


def test_score_tests_partial_invariance_and_means_match_lavaan(holzinger):
    result = steps(M3, holzinger)
    scores = result.score_tests.set_index("parameter").chisq
    assert [scores[f"{y} ~ 1"] for y in ITEMS] == pytest.approx(PEERS["intercept_scores"], abs=2e-3)
    loadings = result.score_tests.query("op == '=~'").set_index("rhs").chisq
    assert list(loadings[["x2", "x3", "x5", "x6", "x8", "x9"]]) == pytest.approx(PEERS["loading_scores"], abs=2e-3)
    assert list(result.latent_means.est) == pytest.approx(PEERS["means"]["est"], abs=1e-4)
    assert list(result.latent_means.se) == pytest.approx(PEERS["means"]["se"], abs=1e-4)
    found = result.to_dict()
    assert (found["level"], found["partial_level"], result.verdict.outcome) == ("metric", "strict", "partial")
    assert found["partial"][0]["freed"] == ["x3 ~ 1", "x7 ~ 1"]
    assert "poor-configural" in codes(result)
    for model in found["models"]:
        assert sum(group["chisq"] for group in model["by_group"]) == pytest.approx(model["measures"]["chisq"])


def test_robust_steps_match_lavaan(holzinger):
    agree(steps(M3, holzinger, estimator="mlm", partial=False), PEERS["mlm"])
    for number, item in enumerate(ITEMS, 1):
        holzinger.loc[(np.arange(1, 302) + 3 * number) % 17 == 0, item] = np.nan
    agree(steps(M3, holzinger, estimator="mlr", partial=False), PEERS["mlr_incomplete"])


def test_ordinal_steps_match_semtools_and_strict_matches_the_theta_form(holzinger):
    result = steps(M3, cut(holzinger, [70, 150, 230]), ordered="all", partial=False)
    assert list(result.fits) == ["configural", "thresholds", "metric", "scalar", "strict"]
    agree(result, PEERS["ordinal"], slice(4), slice(3))
    agree(result, PEERS["ordinal_strict"], slice(3, None), slice(3, None))
    estimates = by_name(result.fits["strict"]).est
    assert [estimates[f"{y}~~{y}#2"] for y in ITEMS] == pytest.approx([estimates[f"{y}~~{y}"] for y in ITEMS], abs=1e-6)


def test_binary_items_test_loadings_and_intercepts_together():
    data = generated(n=600)
    data.iloc[:, :6] = 1.0 * (data.iloc[:, :6] > np.linspace(-0.6, 1, 6))
    result = steps(ONE, data, ordered="all", partial=False)
    assert list(result.steps.df_diff) == [0, 4, 6]
    assert result.models.chisq["metric"] == pytest.approx(result.models.chisq["configural"], abs=1e-5)
    assert result.verdict.outcome == "invariant"
    assert "adds no restriction" in result.verdict.text


@pytest.mark.parametrize(
    "model",
    [
        "# fsel: std_lv\n" + M3,
        M3.replace("=~ ", "=~ NA*") + "visual ~~ 1*visual\ntextual ~~ 1*textual\nspeed ~~ 1*speed\nspeed ~ 0*1",
        M3.replace("x1", "1*x1").replace("x2", "c(a, b)*x2"),
    ],
)
def test_nothing_depends_on_how_units_are_set(holzinger, model):
    usual, other = steps(M3, holzinger), steps(model, holzinger)
    assert list(other.models.chisq) == pytest.approx(list(usual.models.chisq), abs=1e-4)
    assert list(other.models.df) == list(usual.models.df)
    assert list(other.score_tests.chisq) == pytest.approx(list(usual.score_tests.chisq), abs=2e-3)
    assert list(other.latent_means.d) == pytest.approx(list(usual.latent_means.d), abs=1e-4)
    assert list(other.effect_sizes.dmacs) == pytest.approx(list(usual.effect_sizes.dmacs), abs=0.03)


def test_a_marker_that_differs_is_found_and_the_means_are_recovered():
    result = steps(ONE, generated(3, loading=0.4, intercept=0.3), alpha=0.01)
    first = result.to_dict()["partial"][0]
    assert (first["name"], first["freed"], first["releases"][0]["df"]) == ("metric", ["f =~ y1", "y1 ~ 1"], 2)
    assert list(result.latent_means.d) == pytest.approx([0, 0.5], abs=0.08)
    effect = result.effect_sizes.set_index(["item", "group"])
    sd = np.sqrt((1 + 0.52) / 2)
    assert effect.dmacs["y1", 3] == pytest.approx(np.hypot(0.4, 0.1) / sd, abs=0.05)
    assert effect.signed["y1", 3] == pytest.approx(0.1 / sd, abs=0.05)
    assert effect.dmacs.drop(("y1", 3)).max() < 0.08


@pytest.mark.parametrize("options", [{"estimator": "mlm"}, {"estimator": "mlr"}, {"ordered": "all"}])
def test_a_robust_score_test_anticipates_the_difference_test(options):
    data = generated(intercept=0.15)
    data.iloc[:, :6] = np.digitize(data.iloc[:, :6], [-0.5, 0.5, 1.5]).astype(float)
    held = {"group": "school", "group_equal": "loadings,intercepts" + ",thresholds" * ("ordered" in options)}
    freed = ONE + ("\ny1 ~ c(0, NA)*1" if "ordered" in options else "\ny1 ~ c(a, b)*1")
    pair = fsel.compare({"held": ONE, "freed": freed}, data, **held, **options).pairs.iloc[0]
    score = steps(ONE, data, partial=False, **options).score_tests.set_index("parameter").chisq["y1 ~ 1"]
    assert (pair.df_diff, pair.relation) == (1, "nested")
    assert score == pytest.approx(pair.chisq_diff, rel=0.1)


def test_the_reference_group_turns_the_differences(holzinger):
    usual, turned = steps(M3, holzinger), steps(M3, holzinger, reference="Grant-White")
    assert list(turned.latent_means.d) == pytest.approx(list(-usual.latent_means.d), abs=1e-4)
    assert "Each group less Grant-White" in str(turned)


def test_a_higher_order_model_keeps_its_top_mean_fixed(holzinger):
    result = steps(M3 + "g =~ visual + textual + speed", holzinger)
    found = result.to_dict()
    assert list(result.models.df) == [48, 56, 62, 71]
    assert list(result.latent_means.factor) == ["visual", "textual", "speed"]
    assert (found["higher_order"]["df_diff"], found["higher_order"]["latent_means"][0]["factor"]) == (2, "g")
    assert "mean of g stays fixed" in found["notes"][0]


def test_variables_that_are_no_items_stay_free(holzinger):
    result = steps(M3 + "ageyr ~ visual", holzinger, partial=False)
    assert list(result.steps.df_diff) == [6, 6, 9]


def test_an_exploratory_block_is_tested_as_a_whole(holzinger):
    result = steps('efa("b")*f1 + efa("b")*f2 + efa("b")*f3 =~ x1 ... x9', holzinger, partial=False)
    assert list(result.steps.df_diff) == [18, 6, 9]
    assert "=~" not in set(result.score_tests.op)


def test_given_exceptions_and_the_cfi_rule(holzinger):
    result = steps(M3, holzinger, group_partial="x3~1,x7~1", rule="cfi", partial=False)
    assert list(result.steps.df_diff) == [6, 4, 9]
    assert list(result.steps.holds) == list(result.steps.cfi_diff >= -0.01)
    assert "apart from x3 ~ 1 and x7 ~ 1" in result.verdict.text


def test_the_command(run):
    files = EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger.csv"
    done = run("invariance", *files, "--group", "school")
    assert done.status == 0
    assert max(map(len, done.out.splitlines())) <= 80
    assert len(run("invariance", *files, "--group", "school", "--json").json["pairs"]) == 6
    assert run("invariance", *files).status == 2


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (M3, {"group_equal": "loadings"}, "no option group_equal"),
        (M3, {"group_partial": "visual~~speed"}, "no step holds equal"),
        (M3, {"seed": 1}, "only bayes=True draws"),
        (M3, {"draws": 100}, "without bayes=True"),
        (M3, {"rule": "rmsea"}, "rule= cannot be"),
        ("x1 ~ x2", {}, "no factor"),
        ("f =~ x1 + x2", {}, "Model configural"),
        (M3.replace("x2", 'c("a", "")*x2'), {}, "some groups only"),
    ],
)
def test_refusals(holzinger, model, options, words):
    with pytest.raises(fsel.FselError, match=words):
        steps(model, holzinger, **options)


def test_nothing_depends_on_the_origin_of_a_covariate(holzinger):
    model = M3 + "visual ~ ageyr"
    usual, moved = (steps(model, holzinger.assign(ageyr=holzinger.ageyr + shift)) for shift in (0, 50))
    assert list(usual.latent_means.adjusted) == [True, False, False]
    assert list(moved.latent_means.est) == pytest.approx(list(usual.latent_means.est), abs=1e-5)

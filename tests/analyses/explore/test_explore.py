import json
from pathlib import Path

import numpy as np
import pytest
from planted import NINE, noise, survey
from scipy.stats import multivariate_normal, multivariate_t
from support import codes

import fsel


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(("sizes", "n", "missing"), [((10, 10, 10), 103, 0), ((6, 6), 200, 0.1), ((8,), 150, 0)])
def test_planted_scales_and_reversed_items_are_recovered(sizes, n, missing, seed):
    reverse = {"q1", "q4", "q8"}
    result = fsel.explore(survey(sizes, n, seed, sorted(reverse), missing), max_factors=4, seed=seed)
    assert {result.chosen[name] for name in ("lcv_simplest", "bic", "parallel", "map")} == {len(sizes)}
    assert result.key.groupby("scale").item.apply(list).tolist() == [
        [f"q{i}" for i in own] for own in np.split(np.arange(1, sum(sizes) + 1), np.cumsum(sizes)[:-1])
    ]
    assert set(result.key.item[result.key.reversed]) == reverse


def test_a_scale_that_opposes_the_rest_is_flipped_by_the_one_factor_rule_but_not_by_the_key():
    opposed = [f"q{i}" for i in range(13, 19)]
    result = fsel.explore(survey(reverse=["q2", *opposed], correlation=0.45), max_factors=4, seed=1)
    assert result.reverse_coded == ["q2", *opposed]
    assert result.key.item[result.key.reversed].tolist() == ["q2"]
    assert all(scale["alpha"] > 0.8 for scale in result.to_dict()["scales"])


@pytest.mark.parametrize(("method", "t_df"), [("ml", None), ("pf", None), ("ml", 5)])
def test_the_score_is_the_held_out_density_of_the_other_folds_solution(holzinger, method, t_df):
    data, fold, logl = holzinger[NINE], np.arange(301) % 4, 0
    for held in range(4):
        training = data[fold != held]
        loadings = fsel.efa(training, 3, method=method, rotation="none").loadings.to_numpy()
        scaled = loadings * training.std(ddof=0).to_numpy()[:, None]
        cov = scaled @ scaled.T
        np.fill_diagonal(cov, training.var(ddof=0))
        mean = training.mean()
        density = multivariate_t(mean, cov * (t_df - 2) / t_df, t_df) if t_df else multivariate_normal(mean, cov)
        logl += density.logpdf(data[fold == held]).sum()
    result = fsel.explore(data.assign(part=fold), fold_column="part", max_factors=3, method=method, t_df=t_df)
    assert result.scores.lcv[3] == pytest.approx(np.exp(logl / data.size), abs=1e-6)


def test_map_agrees_with_psych(holzinger):
    expected = json.loads((Path(__file__).parents[1] / "efa" / "peer_values.json").read_text())["map"]
    result = fsel.explore(holzinger[NINE], seed=1).to_dict()
    assert result["average_partials"][1:5] == pytest.approx(expected, abs=1e-6)
    assert [result["chosen"][name] for name in ("kaiser", "parallel", "variance_60", "variance_70")] == [3, 3, 3, 4]


def test_auto_takes_the_first_local_maximum():
    data = survey((5, 5), 103)
    result = fsel.explore(data, max_factors=3, folds="auto", seed=4).to_dict()
    counts, scores = zip(*((row["folds"], row["lcv"]) for row in result["fold_search"]), strict=True)
    assert counts == tuple(range(5, result["folds"] + 6, 5))
    assert (np.diff(scores) > 0).tolist() == [True] * (len(scores) - 2) + [False]
    assert result["scores"] == fsel.explore(data, max_factors=3, folds=result["folds"], seed=4).to_dict()["scores"]


def test_leave_one_out_needs_no_luck():
    first, second = (fsel.explore(survey((6,), 40), max_factors=2, folds="loo", seed=seed) for seed in (1, 2))
    assert first.scores.equals(second.scores)
    assert "Leave-one-out" in str(first)


def test_noise_gives_no_scales():
    result = fsel.explore(noise(), seed=1)
    assert (result.chosen["lcv_simplest"], result.chosen["parallel"], len(result.key)) == (0, 0, 0)
    assert fsel.compile(result.selected).df == 15
    assert "No scales" in str(result)


def test_conventions_name_weak_and_crossing_items():
    data = survey((6, 6), 600)
    extra = noise(600, 2, 9)
    data = data.assign(idle=extra.v0, both=(data.q1 + data.q2 + data.q7 + data.q8) / 4 + extra.v1)
    result = fsel.explore(data, items=list(data), max_factors=3, factors=2, seed=1).to_dict()
    rows = [(row["weak"], row["crossing"]) for row in result["discards"] if row["rotation"] == "varimax"]
    assert rows[0] == (["idle"], ["both"])
    assert sum(len(own["rotations"]) for own in result["allocations"]) == 13
    assert result["allocations"][0]["percent_below_best"] == 0


def test_the_model_file_fits_and_its_factors_point_the_way_of_their_scales(run, write, tmp_path):
    data = survey(reverse=["q1", "q7"]).rename(columns={"q1": "my item", "q2": "F1", "q3": "$x_{"})
    path, model = write("data.csv", data), tmp_path / "model.fa"
    result = run("explore", path, "--max-factors", 4, "--seed", 1, "--out", model, "--json")
    assert model.read_text() == result.json["selected"]
    loadings = [row for row in run("fit", model, path, "--json").json["parameters"] if row["op"] == "=~"]
    assert {row["rhs"] for row in loadings if row["est"] < 0} == {"my item", "q7"}
    assert len(loadings) == 18


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plot(tmp_path, suffix, start):
    result = fsel.explore(survey((4, 4)), max_factors=3, seed=1, plot=tmp_path / f"lcv.{suffix}")
    assert (tmp_path / f"lcv.{suffix}").read_bytes().startswith(start)
    assert list(result.plot().axes[0].lines[0].get_ydata()) == result.scores.lcv.tolist()


def test_every_method_at_once_and_the_report_fits_the_terminal():
    result = fsel.explore(survey((4, 4)), method="all", max_factors=6, seed=1)
    assert result.scores.groupby("method").factors.max()[["ml", "pc"]].tolist() == [4, 6]
    assert "fewer-factors" in codes(result)
    assert max(map(len, str(result).splitlines())) <= 80


def test_a_choice_at_the_edge_of_the_search_is_flagged():
    assert codes(fsel.explore(survey(), max_factors=2, seed=1)) == ["search-limit"]


def test_a_fit_that_fails_has_no_score(monkeypatch):
    monkeypatch.setattr("fsel.measurement.efa.extraction._ALPHA_ROUNDS", 1)
    result = fsel.explore(survey((4, 4)), method="alpha,ml", max_factors=3, seed=1)
    assert result.scores.lcv.isna().tolist() == [False, True, True, True, False, False, False, False]
    assert "not-converged" in codes(result)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--folds", "many"], "--folds cannot be"),
        (["--folds", "auto", "--fold-column", "q8"], "would be ignored"),
        (["--plot", "lcv.jpg"], ".png, .svg or .pdf"),
        (["--out", "DATA"], "is an input"),
        (["--max-factors", "2", "--factors", "3"], "above --max-factors"),
        (["--method", "ml,harris", "--matrix", "covariance"], "correlations only"),
    ],
)
def test_refusals(run, write, arguments, words):
    path = write("data.csv", survey((4, 4)))
    result = run("explore", path, *(path if word == "DATA" else word for word in arguments))
    assert result.status == 2
    assert words in " ".join(result.err.split())

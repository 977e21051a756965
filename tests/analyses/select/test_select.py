"""`fsel select`, on generated data."""

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3

import fsel

PLAIN = "F1 =~ y1 + y2 + y3 + y4\nF2 =~ y5 + y6 + y7 + y8\n"
MARKED = PLAIN + "F1 =~ ssp(0.2)*y7\nF2 =~ ssp()*y2\n"


def generated(n, first, second, seed=1):
    """`first` is the loading of y7 on F1, and `second` that of y2 on F2."""
    random = np.random.default_rng(seed)
    loadings = np.kron(np.eye(2), np.full((4, 1), 0.8))
    loadings[6, 0], loadings[1, 1] = first, second
    scores = random.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], n)
    return pd.DataFrame(scores @ loadings.T + random.normal(0, 0.6, (n, 8)), columns=[f"y{j}" for j in range(1, 9)])


def test_spike_and_slab_agrees_with_bridge_sampling():
    data = generated(100, 0.1, 0.15)
    data.iloc[::11, 1] = np.nan
    extras = {"none": "", "F1=~y7": "F1 =~ y7", "F2=~y2": "F2 =~ y2", "F1=~y7,F2=~y2": "F1 =~ y7\nF2 =~ y2"}
    found = fsel.select(MARKED, data, submodels=list(extras), seed=1)
    fits = {
        name: fsel.compile(PLAIN + line).fit(data, estimator="bayes", draws=1000, seed=1)
        for name, line in extras.items()
    }
    assert list(found.bayes_factors.method) == ["visits"] * 6
    for row in found.bayes_factors.itertuples():
        one, other = (fits[name].posterior.log_marginal for name in (row.general, row.restricted))
        error = np.linalg.norm([row.log_bayes_factor_se, one.error, other.error])
        assert abs(row.log_bayes_factor - (one.value - other.value)) < 4 * error < 0.4
    odds = np.exp([fit.measures["log_marginal"] - fits["none"].measures["log_marginal"] for fit in fits.values()])
    shares = odds * [0.8, 0.2, 0.8, 0.2] / (odds @ [0.8, 0.2, 0.8, 0.2])
    np.testing.assert_allclose(found.candidates.inclusion, [shares[1] + shares[3], shares[2] + shares[3]], atol=0.025)
    np.testing.assert_allclose(found.models.set_index("name").probability[list(extras)], shares, atol=0.025)


def test_a_model_never_visited_gets_its_bayes_factor_by_bridge_sampling():
    data = generated(300, 0.6, 0)
    row = fsel.select(MARKED, data, submodels="F1 =~ y7", draws=500, seed=1).bayes_factors.iloc[0]
    one, other = (
        fsel.compile(text).fit(data, estimator="bayes", draws=1000, seed=2) for text in (PLAIN + "F1 =~ y7", PLAIN)
    )
    assert (row.general, row.restricted, row.method) == ("F1=~y7", "none", "bridge")
    assert row.log_bayes_factor == pytest.approx(one.measures["log_marginal"] - other.measures["log_marginal"], abs=0.1)


def test_all_candidates_find_what_was_planted_even_on_a_marker():
    text = "F1 =~ y2 + y1 + y3 + y4\nF2 =~ y7 + y5 + y6 + y8"
    found = fsel.select(text, generated(800, 0.4, 0.4), candidates="all", seed=1)
    assert not {"y2", "y7"} & set(found.anchors.values())
    assert len(found.candidates) == 6
    assert found.candidates.inclusion_se.max() < 0.02
    assert found.selected.partition("rows.\n")[2] == "F1 =~ y2 + y1 + y3 + y4 + y7\nF2 =~ y7 + y5 + y6 + y8 + y2\n"
    assert found.selected.startswith("# Exploratory")
    assert not set(found.other_anchors["anchors"]) & set(found.anchors.values())
    assert "a short search selects the same" in " ".join(str(found).split())


def test_the_selected_model_is_saved_ready_to_fit(run, write, tmp_path):
    data, saved = write("data.csv", generated(400, 0.5, 0)), tmp_path / "selected.fa"
    arguments = ("select", write("m.fa", MARKED), data, "--orthogonal", "--draws", 500, "--seed", 1)
    result = run(*arguments, "--write", saved, "--json")
    assert (result.status, saved.read_text()) == (0, result.json["selected"])
    assert result.json == run(*arguments, "--json").json
    assert run("fit", saved, data, "--json").json["measures"]["df"] == 19
    assert run(*arguments, "--write", data).status == 2


def test_a_holdout_compares_the_two_models_on_unseen_rows(run, write):
    data = generated(600, 0.5, 0)
    found = fsel.select(PLAIN, data, candidates="all", holdout=0.5, draws=500, seed=1)
    holdout = found.to_dict()["holdout"]
    unseen = data.drop(found.sample.positions[0])
    assert found.sample.n == len(unseen) == holdout["data"]["rows_used"] == 300
    by_name = {model["name"]: model["measures"] for model in holdout["comparison"]["models"]}
    assert by_name["selected"]["chisq"] == pytest.approx(found.model.fit(unseen).measures["chisq"], abs=1e-4)
    assert holdout["bayes"]["log_bayes_factor"] > 10
    assert "On 300 further cases held out" in str(found)


def test_a_holdout_with_nothing_selected_says_so():
    assert "nothing to compare" in str(fsel.select(MARKED, generated(600, 0, 0), holdout=0.5, draws=300, seed=1))


def test_a_search_that_has_not_settled_exits_3(run):
    files = EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger.csv"
    assert run("select", *files, "--candidates", "all", "--draws", 20, "--chains", 1, "--seed", 1).status == 3


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (M3, {}, "no candidate"),
        (M3 + "visual =~ ssp()*x9\nx1 ~~ 0.2*x4", {}, r"residual covariances \(x1 ~~ x4\)"),
        (M3 + "visual =~ ssp()*x9\nspeed ~ visual", {}, r"regressions \(speed ~ visual\)"),
        (M3, {"candidates": "all", "std_lv": True}, "fixed variances"),
        (M3, {"candidates": "all", "group": "school"}, "several groups"),
        (M3, {"candidates": "some"}, "cannot be"),
        (M3, {"candidates": "all", "anchors": "x1,x2,x7"}, "one item for each factor"),
        (M3, {"anchors": "x1,x4,x7"}, "no effect"),
        (M3, {"candidates": "all", "holdout": 2}, "between 0 and 1"),
        (M3 + "visual =~ ssp()*x9", {"submodels": ["none", "visual=~x8"]}, "not a candidate"),
        ("f =~ x1 + x2 + x3 + ssp()*x4 + ssp()*x5 + ssp()*x6\ng =~ x4 + x5 + x6", {}, "not identified"),
    ],
)
def test_refusals(holzinger, text, options, words):
    with pytest.raises(fsel.FselError, match=words):
        fsel.select(text, holzinger, **options)


def with_shared_residuals(n=600):
    data, shared = generated(n, 0.4, 0), np.random.default_rng(5).normal(size=(2, n))
    return data.assign(
        y1=data.y1 + 0.5 * shared[0],
        y6=data.y6 + 0.5 * shared[0],
        y3=data.y3 + 0.5 * shared[1],
        y8=data.y8 - 0.5 * shared[1],
    )


def test_residual_covariances_may_be_fixed_parts_or_candidates():
    data = with_shared_residuals()
    found = fsel.select(
        PLAIN + "F1 =~ ssp()*y7\ny6 ~~ y1\ny8 ~~ ssp()*y3\ny2 ~~ ssp()*y5", data, seed=1, submodels="y8~~y3"
    )
    assert found.models.name[0] == "F1=~y7,y8~~y3"
    assert found.bayes_factors.log_bayes_factor[0] > 10
    assert "y2 ~~" not in found.selected
    by_ml = found.model.fit(data, meanstructure=True).parameters
    both = by_ml.merge(found.parameters, on=["lhs", "op", "rhs"], suffixes=("", "_search")).query("free and op != '~1'")
    assert (both.op == "~~").sum() == 13
    assert ((both.est - both.est_search).abs() < 0.6 * both.se).all()
    np.testing.assert_allclose(both.se_search, both.se, rtol=0.25)


def test_all_candidates_beside_a_residual_covariance():
    found = fsel.select(PLAIN + "y1 ~~ y6\ny3 ~~ y8", with_shared_residuals(), candidates="all", seed=1)
    assert found.candidates.query("selected")[["lhs", "rhs"]].to_numpy().tolist() == [["F1", "y7"]]
    assert "y1 with y6" in str(found)


def test_a_covariance_of_factors_is_no_candidate():
    with pytest.raises(fsel.ModelError, match="between items only"):
        fsel.select(PLAIN + "F1 ~~ ssp()*F2", generated(100, 0, 0))

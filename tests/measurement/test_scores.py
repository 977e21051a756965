import io

import numpy as np
import pandas as pd
import pytest
from support import M3

import fsel

SCALES = "A =~ a1 ... a5\nB =~ b1 ... b5\n"
KEYED = "# fsel: reverse = a1 b1 b2, range = 1 6\n" + SCALES
METHODS = ["regression", "bartlett", "summated"]
FACTORS = ["visual", "textual", "speed"]
SHOWN = [*range(9), *range(296, 301)]


def item_means(inventory):
    keyed = inventory.assign(**(7 - inventory[["a1", "b1", "b2"]]))
    return pd.DataFrame({scale: keyed.filter(regex=f"^{scale.lower()}[1-5]").mean(axis=1) for scale in "AB"})


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("case", ["plain", "incomplete", "groups", "esem"])
def test_scores_agree_with_lavaan(case, method, holzinger, peer):
    for number in range(1, 10) if case == "incomplete" else ():
        holzinger.loc[number - 1 :: 10 + number, f"x{number}"] = np.nan
    text = 'efa("b")*visual + efa("b")*textual + efa("b")*speed =~ x1 ... x9' if case == "esem" else M3
    options = {"group": "school", "group_equal": "loadings,intercepts"} if case == "groups" else {}
    found = fsel.compile(text).fit(holzinger, **options).scores(method=method)
    np.testing.assert_allclose(found[FACTORS].iloc[SHOWN], peer[case][method], atol=0.001)
    if case == "plain":
        np.testing.assert_allclose(found.filter(like="_se").iloc[0], peer["se"][method], atol=0.001)


def test_posterior_modes_agree_with_lavaan(graded, peer):
    found = fsel.compile(M3).fit(graded, ordered="all").scores()
    np.testing.assert_allclose(found[FACTORS].iloc[SHOWN], peer["ordinal"]["regression"], atol=0.001)


@pytest.mark.parametrize(
    ("method", "ordered"), [*((m, None) for m in METHODS), ("regression", "all"), ("summated", "all")]
)
@pytest.mark.parametrize("text", [SCALES, KEYED])
def test_scores_point_the_way_of_their_scale(text, method, ordered, inventory):
    found = fsel.compile(text).fit(inventory, ordered=ordered).scores(method=method)
    assert (found[["A", "B"]].corrwith(item_means(inventory)) > 0.97).all()
    assert all(0.85 < scale["determinacy"] < 0.95 for scale in found.attrs["scales"])


@pytest.mark.parametrize("method", METHODS)
def test_one_row_for_each_row_under_its_index(method, inventory):
    fit = fsel.compile(KEYED).fit(inventory, missing="listwise")
    whole = fit.scores(method=method)
    assert whole.A.notna().all()
    shuffled = inventory.sample(frac=1, random_state=1).iloc[:, ::-1]
    pd.testing.assert_frame_equal(fit.scores(shuffled, method=method), whole.loc[shuffled.index])
    pd.testing.assert_frame_equal(fit.scores(inventory.loc[[17]], method=method), whole.loc[[17]])
    blank = inventory.loc[[3, 3]].assign(**dict.fromkeys(inventory.columns[:10], np.nan))
    found = fit.scores(blank, method=method)
    assert (found.index.tolist(), found.id.tolist(), found.A_n.tolist()) == ([3, 3], ["p003"] * 2, [0, 0])
    assert found[["A", "B", "A_se"]].isna().all(axis=None)


def test_item_means_need_enough_answers(inventory):
    inventory.loc[0, ["a1", "a2", "a3"]] = np.nan
    fit = fsel.compile(KEYED).fit(inventory)
    usual, lenient = (fit.scores(method="summated", min_items=fewest) for fewest in (None, 2))
    np.testing.assert_allclose(lenient[["A", "B"]], item_means(inventory))
    assert (usual.A.isna().sum(), usual.A_n[0]) == (1, 2)
    assert lenient.A_se[0] > 1.4 * lenient.A_se.min()


def test_a_new_row_is_reversed_within_the_range_of_the_fit(inventory):
    row = inventory.head(1).assign(**dict.fromkeys(inventory.columns[:10], 3))
    with pytest.warns(fsel.FselWarning) as caught:
        found = fsel.compile(SCALES).fit(inventory).scores(row, method="summated")
    assert (found.A[0], found.B[0]) == pytest.approx((3.2, 3.4))
    assert "Reversed: a1, b1 and b2" in " ".join(str(warning.message) for warning in caught)


def test_bartlett_leaves_out_only_the_factor_without_answers(inventory):
    row = inventory.dropna().head(1).assign(**{f"a{number}": np.nan for number in range(1, 6)})
    found = fsel.compile(KEYED).fit(inventory).scores(row, method="bartlett")
    assert found[["A", "B"]].isna().to_numpy().tolist() == [[True, False]]


@pytest.mark.parametrize("method", METHODS)
def test_errors_and_determinacy_are_true_of_generated_factors(method):
    random = np.random.default_rng(4)
    factor, loadings = random.normal(size=20_000), np.array([0.8, 0.6, 0.5, 0.7])
    data = pd.DataFrame(np.outer(factor, loadings) + 0.7 * random.normal(size=(20_000, 4)), columns=list("abcd"))
    found = fsel.compile("f =~ a + b + c + d", std_lv=True).fit(data).scores(method=method)
    truth = factor * (loadings.mean() if method == "summated" else 1)
    assert (found.f - truth).std() == pytest.approx(found.f_se[0], rel=0.02)
    assert found.attrs["scales"][0]["determinacy"] == pytest.approx(np.corrcoef(found.f, factor)[0, 1], abs=0.006)


def test_a_cross_loading_does_not_put_an_item_into_a_second_scale(inventory):
    text = KEYED + "A =~ b1"
    fit = fsel.compile(text).fit(inventory)
    np.testing.assert_allclose(fit.scores(method="summated")[["A", "B"]], item_means(inventory))
    assert fit.reliability.reversed.tolist() == fsel.describe(inventory, text).scales.reversed.tolist()
    assert fit.reliability.reversed[0] == ["a1"]


def test_a_higher_order_factor_is_scored_from_all_its_items(holzinger):
    fit = fsel.compile(M3 + "g =~ visual + textual + speed").fit(holzinger)
    np.testing.assert_allclose(fit.scores(method="summated").g, holzinger.filter(regex="^x").mean(axis=1))
    assert "g" in fit.scores()
    assert "g" not in fit.scores(method="bartlett")


def test_the_command_keeps_ids_as_text_and_rows_in_place(inventory, run, write, tmp_path):
    inventory.loc[:1, "id"] = ["007", "=cmd()"]
    files = write("m.fa", KEYED), write("d.csv", inventory)
    printed = run("scores", *files, "--where", "age >= 18")
    found = pd.read_csv(io.StringIO(printed.out))
    assert found.id[:3].tolist() == ["007", "'=cmd()", "p002"]
    assert found.A.notna().tolist() == (inventory.age >= 18).tolist()
    saved = run("scores", *files, "--where", "age >= 18", "--out", tmp_path / "s.csv")
    assert (tmp_path / "s.csv").read_text() == printed.out
    assert "Determinacy" in saved.out
    assert len(run("scores", *files, "--new", write("new.csv", inventory.head(1)), "--json").json["scores"]) == 1
    assert run("scores", *files, "--out", files[1]).status == 2


def test_refusals(holzinger, graded):
    fit = fsel.compile(M3).fit(holzinger, group="school")
    ordinal = fsel.compile(M3).fit(graded, ordered="all")
    faults = {
        "not to Elsewhere": lambda: fit.scores(holzinger.assign(school="Elsewhere")),
        "no column x3": lambda: fit.scores(holzinger.drop(columns="x3")),
        "Did you mean bartlett": lambda: fit.scores(method="bartlet"),
        "infinite": lambda: ordinal.scores(method="bartlett"),
        "new to the fit": lambda: ordinal.scores(graded.assign(x1=5)),
        "nothing to score": lambda: fsel.compile("x1 ~ x2").fit(holzinger).scores(),
        "to a covariance matrix": lambda: (
            fsel.compile(M3).fit(holzinger.filter(regex="^x").cov(), cov=True, n=301).scores(holzinger)
        ),
    }
    for words, attempt in faults.items():
        with pytest.raises(fsel.FselError, match=words):
            attempt()

"""Planted faults are found, sound models are left alone, and what is written is what was scored."""

import runpy

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3, codes

import fsel
from fsel.analyses.shared.prepare import prepare
from fsel.data.folds import assign_folds
from fsel.data.options import DataOptions
from fsel.data.rows import held_back
from fsel.inference.lcv import cross_validate_model
from fsel.io.read import open_table

SURVEY = EXAMPLES / "survey"
TRUE = "f =~ y1 ... y5\ng =~ y6 ... y10"


def planted(seed, n=300, cross=0.0, shared=0.0):
    """Two scales of five, y2 reversed, and the useless y11. y1 may load on g too, and y7 and y8 share a residual."""
    random = np.random.default_rng(seed)
    loadings = np.zeros((11, 3))
    loadings[:5, 0], loadings[5:10, 1], loadings[1, 0], loadings[0, 1], loadings[6:8, 2] = 0.7, 0.7, -0.7, cross, shared
    factors = random.normal(size=(n, 3)) @ np.linalg.cholesky([[1, 0.3, 0], [0.3, 1, 0], [0, 0, 1]]).T
    return pd.DataFrame(3 + factors @ loadings.T + 0.7 * random.normal(size=(n, 11))).rename(
        columns=lambda i: f"y{i + 1}"
    )


def allocation(result):
    return {scale["name"]: set(scale["items"]) for scale in result.to_dict()["scales"]}


def items(first, last):
    return {f"y{i}" for i in range(first, last + 1)}


def with_removed_items(result):
    """Put back as unrelated to the rest, as they are in the search's own scores."""
    return result.selected + "".join(f"\n{item} ~~ {item}" for item in result.to_dict()["unplaced"])


def direct_lcv(text, data, **options):
    model, sample = prepare(fsel.compile(text).compiled, open_table(data), DataOptions())
    return cross_validate_model(model, assign_folds(sample, **options)).score.lcv


@pytest.mark.parametrize(("seed", "missing"), [(1, 0), (2, 0), (3, 0), (4, 0.03)])
def test_misplaced_and_useless_items_are_recovered(seed, missing):
    data = planted(seed)
    data = data.mask(np.random.default_rng(seed).random(data.shape) < missing)
    result = fsel.refine("f =~ y1 ... y4 + y11\ng =~ y5 ... y10", data, seed=seed, folds=5)
    assert allocation(result) == {"f": items(1, 5), "g": items(6, 10)}
    assert list(result.key.item[result.key.reversed]) == ["y2"]
    assert result.exploratory
    assert "optimistic" in str(result)
    assert result.lcv == pytest.approx(direct_lcv(with_removed_items(result), data, folds=5, seed=seed), abs=1e-7)


def test_a_scale_of_unrelated_items_is_dropped():
    data = planted(1).assign(z1=planted(2).y11, z2=planted(3).y11)
    result = fsel.refine(TRUE + "\nh =~ y11 + z1 + z2", data, seed=1, folds=3)
    assert list(result.path.action) == ["start", "drop"]
    assert result.to_dict()["unplaced"] == ["y11", "z1", "z2"]
    assert result.lcv == pytest.approx(direct_lcv(with_removed_items(result), data, folds=3, seed=1), abs=1e-7)


def test_a_sound_model_is_left_alone():
    results = [fsel.refine(TRUE, planted(seed), seed=seed, folds=4) for seed in range(15)]
    assert all(allocation(result) == {"f": items(1, 5), "g": items(6, 10)} for result in results)
    assert sum(result.exploratory for result in results) <= 2  # additions are tested at 5%


def test_planted_additions_are_confirmed_and_labelled():
    data = planted(1, 800, cross=0.4, shared=0.6)
    result = fsel.refine(TRUE, data, seed=1)
    assert set(result.path.parameter.dropna()) == {"g =~ y1", "y7 ~~ y8"}
    assert allocation(result)["g"] == items(6, 10)
    assert "Exploratory" in result.selected
    assert result.model.fit(data).measures["chisq"] == pytest.approx(result.to_dict()["measures"]["final"]["chisq"])
    assert not fsel.refine(TRUE, data, seed=1, max_additions=0).exploratory


def test_what_only_one_half_shows_is_not_added():
    data = pd.concat([planted(1, 400, shared=0.9).assign(fold=1), planted(2, 400).assign(fold=2)])
    fit = fsel.compile(TRUE).fit(data)
    assert tuple(fit.modindices.iloc[0][["lhs", "rhs"]]) == ("y7", "y8")
    assert fit.modindices.mi.iloc[0] > 30
    result = fsel.refine(TRUE, data, fold_column="fold").to_dict()
    assert [n["verdict"] for n in result["additions"] if (n["lhs"], n["rhs"]) == ("y7", "y8")] == ["not confirmed"]
    assert result["seed"] is None


def test_variants_moves_and_worth_are_the_scores_of_those_models(holzinger):
    result = fsel.refine(M3, holzinger, seed=1, max_additions=0)
    found = result.variants.set_index(["loadings", "scales"]).lcv.sort_index()
    worth, unit = result.items.set_index("item"), M3.replace("x", "1*x").replace("te1*x", "tex")

    def lcv(text):
        return direct_lcv(text, holzinger, seed=1)

    assert len(found) == 12
    assert found["unit", "correlated"].item() == pytest.approx(lcv(unit), abs=1e-7)
    assert found["estimated", "independent"].item() == pytest.approx(lcv(M3 + "# fsel: orthogonal"), abs=1e-7)
    assert found["estimated", "one zero"].iloc[0] == pytest.approx(lcv(M3 + "visual ~~ 0*textual"), abs=1e-7)
    echelon = "a =~ x1 ... x9\nb =~ x2 ... x9\nc =~ x2 + x3 + x5 ... x9\n# fsel: orthogonal, std_lv"
    assert found["efa", ""].item() == pytest.approx(lcv(echelon), abs=1e-6)
    assert worth.worth["x6"] == pytest.approx(100 * (1 - lcv(M3.replace("x6", "0*x6")) / lcv(M3)), abs=1e-4)
    moved = M3.replace(" + x6", "") + f"{worth.best_move['x6']} =~ x6"
    assert worth.best_move_gain["x6"] == pytest.approx(100 * (lcv(moved) / lcv(M3) - 1), abs=1e-4)


def test_removal_stays_within_the_tolerance():
    result = fsel.refine(TRUE, planted(1), seed=1, tolerance=6, max_additions=0)
    assert 1 <= (result.path.action == "remove").sum() < 6
    assert 0.94 <= result.lcv / result.path.lcv[0] < 1


def test_published_scoring_is_scored_as_written_and_its_wrong_sign_named():
    text = "f =~ -1*y1 + -1*y2 + -1*y3 + -1*y4 + -1*y5\ng =~ y6 ... y10"
    result = fsel.refine(text, planted(1), seed=1, max_additions=0)
    assert result.variants.lcv[0] == pytest.approx(direct_lcv(text, planted(1), seed=1), abs=1e-7)
    assert list(result.path.action) == ["start", "free"]
    assert codes(result) == ["opposite-sign"]
    assert "y2" in result.warnings[0]
    assert set(result.key.item[result.key.reversed]) == {"y1", "y3", "y4", "y5"}


def test_a_reversed_first_item_does_not_turn_its_scale():
    data = planted(1)
    result = fsel.refine("f =~ y2 + y1 + y3 + y4 + y5", data, seed=1)
    assert list(result.key.item[result.key.reversed]) == ["y2"]
    loadings = result.model.fit(data).parameters.query("op == '=~'")
    assert list(loadings.rhs[loadings.est < 0]) == ["y2"]


def test_rows_kept_back_have_no_say_in_the_search():
    data, text = planted(1, 400), "f =~ y1 ... y4\ng =~ y5 ... y10"
    scrambled, kept_back = data.copy(), np.flatnonzero(held_back(len(data), 0.5, 7))
    scrambled.iloc[kept_back] = data.iloc[kept_back].rename(columns={"y5": "y10", "y10": "y5"})[data.columns].to_numpy()
    true, false = (fsel.refine(text, own, holdout=0.5, seed=7) for own in (data, scrambled))
    assert list(true.path.lcv) == list(false.path.lcv)
    assert "holds up" in " ".join(str(true).split())
    assert "does worse" in " ".join(str(false).split())
    assert not set(true.residuals.index - 1) & set(kept_back)


def test_too_few_rows_for_halves_skip_only_the_additions():
    result = fsel.refine(TRUE, planted(1, 20), folds="loo", tolerance=0)
    assert "no-additions" in codes(result)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (M3 + "g =~ visual + textual + speed", {}, "higher-order"),
        (M3 + "speed ~ visual", {}, "regression"),
        ("f =~ x1 + a*x2 + a*x3", {}, "held equal"),
        ("f =~ x1 + x2 + x3\ng =~ x4", {}, "fewer than 2"),
        (M3 + "x1 ~~ 0.5*x1", {}, "x1 ~~ x1 is fixed"),
        ("x1 ~~ x2", {}, "no scales"),
        ("f =~ x1 + x2", {}, "not identified"),
        (M3, {"group": "school"}, "no option group"),
        (M3, {"tolerance": -1}, "from 0 to"),
        (M3, {"holdout": 1.5}, "between 0 and 1"),
        (M3, {"holdout": 0.01}, "too few"),
        (M3, {"outlier": 0}, "between 0 and"),
        (M3, {"plot": "plot.bmp"}, ".png"),
        (M3, {"out": "same", "key": "same"}, "own file"),
    ],
)
def test_refusals(holzinger, text, options, words):
    with pytest.raises(fsel.FselError, match=words):
        fsel.refine(text, holzinger, **options)


def test_inputs_are_never_overwritten(run, write, holzinger):
    model, data = write("m.fa", M3), write("d.csv", holzinger)
    assert run("refine", model, data, "--out", model).status == run("refine", model, data, "--key", data).status == 2
    assert model.read_text() == M3


def test_odd_names_stay_text(tmp_path):
    data = planted(1).rename(columns={"y1": "=1+1", "y2": "$a b{0}"})
    result = fsel.refine("`my scale` =~ `=1+1` + `$a b{0}` + y3 + y4 + y11", data, seed=1, key=tmp_path / "key.csv")
    assert list(pd.read_csv(tmp_path / "key.csv").item[:2]) == ["'=1+1", "$a b{0}"]
    assert "$a b{0} (R)" in str(result)
    assert result.model.fit(data).converged


def test_the_survey_example(run, tmp_path):
    generator = runpy.run_path(str(SURVEY / "generate.py"))
    pd.testing.assert_frame_equal(generator["generate"](), pd.read_csv(SURVEY / "responses.csv"))
    model, key = tmp_path / "final.fa", tmp_path / "key.csv"
    done = run(
        "refine", SURVEY / "draft.fa", SURVEY / "responses.csv", "--seed", 1, "--out", model, "--key", key, "--json"
    )
    written = pd.read_csv(key)
    assert done.json["unplaced"] == ["q30"]
    assert written.groupby("scale").item.apply(set).to_dict() == {
        scale: {f"q{i}" for i in own} for scale, own in generator["SCALES"].items()
    }
    assert set(written.item[written.reversed == 1]) == {f"q{i}" for i in generator["REVERSED"]}
    refit = run("fit", model, SURVEY / "responses.csv", "--json").json
    assert refit["measures"]["chisq"] == pytest.approx(done.json["measures"]["final"]["chisq"])

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3, by_name

import fsel
from fsel.algebra.ram import observed_moments
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.inference.esem import rotated
from fsel.stats.moments import Moments

LAVAAN = json.loads(Path(__file__).with_name("lavaan_values.json").read_text())
ITEMS = [f"x{number}" for number in range(1, 10)]
BLOCK = 'efa("b")*f1 + efa("b")*f2 + efa("b")*f3 =~ x1 ... x9\n'
TARGET = 'efa("b")*f1 =~ x1 ... x3\nefa("b")*f2 =~ x4 ... x6\nefa("b")*f3 =~ x7 ... x9\n'
PAIR = 'efa("b")*f1 + efa("b")*f2 =~ x1 ... x6\n'
CASES = {
    "geomin": (BLOCK, {}),
    "epsilon": (BLOCK + "# fsel: epsilon = 0.5", {}),
    "oblimin": (BLOCK + "# fsel: rotation = oblimin", {}),
    "orthogonal": (BLOCK, {"orthogonal": True}),
    "varimax": (BLOCK, {"rotation": "varimax"}),
    "target": (TARGET, {}),
    "mixed": (PAIR + "speed =~ x7 ... x9\nspeed ~ f1 + f2", {}),
    "mimic": (BLOCK + "f1 + f2 + f3 ~ ageyr + sex", {"rotation": "oblimin"}),
    "mlm": (BLOCK, {"estimator": "mlm", "rotation": "oblimin"}),
    "scalar": (BLOCK, {"group": "school", "group_equal": "loadings,intercepts", "rotation": "oblimin"}),
    "ordinal": (BLOCK, {"ordered": "all", "rotation": "varimax"}),
}


def beside_lavaan(fit, case):
    peer = pd.DataFrame(LAVAAN[case]["parameters"])
    both = fit.parameters.merge(peer, on=["lhs", "op", "rhs", "group"], suffixes=("", "_peer"))
    assert both.free.sum() == fit.parameters.free[fit.parameters.op != "|"].sum()
    assert fit.measures["df"] == LAVAAN[case]["measures"]["df"]
    assert fit.measures["chisq"] == pytest.approx(LAVAAN[case]["measures"]["chisq"], abs=0.001)
    return both[both.free]


def loadings(fit, column="std_all"):
    rows = fit.parameters.query("op == '=~' and group == 1")
    return rows.pivot(index="rhs", columns="lhs", values=column)


@pytest.mark.parametrize("case", CASES)
def test_estimates_and_errors_agree_with_lavaan(case, holzinger):
    items = holzinger[ITEMS]
    graded = (items > items.median()).astype(int) + (items > items.quantile(0.8))
    holzinger[ITEMS] = graded if case == "ordinal" else items
    text, options = CASES[case]
    both = beside_lavaan(fsel.compile(text).fit(holzinger, **options), case)
    np.testing.assert_allclose(both.est, both.est_peer, atol=0.001)
    if case != "geomin":  # at so small an epsilon lavaan's two methods agree with neither fsel nor each other
        np.testing.assert_allclose(both.se, both.se_peer, atol=0.001)


@pytest.mark.parametrize("text", [BLOCK, TARGET, BLOCK + "# fsel: rotation = varimax"])
def test_errors_are_those_of_differentiating_the_whole_estimator(text, holzinger):
    fit = fsel.compile(text).fit(holzinger)
    model = fit.solution.model
    sigma = observed_moments(model.layout, fit.solution.values[0, 0])[1]
    root, (rows, columns) = np.linalg.cholesky(sigma), np.tril_indices(9)
    units = np.zeros((45, 9, 9))
    units[range(45), rows, columns] = units[range(45), columns, rows] = np.where(rows == columns, 2**0.5, 1)
    steps = 1e-3 * root @ units @ root.T
    moments = Moments(np.full((90, 1), 301.0), np.zeros((90, 1, 9)), np.r_[sigma + steps, sigma - steps][:, None])
    above, below = np.split(
        rotated(
            fit_model(model, Likelihood(moments), fit.solution.values[0], thorough=False), fit.solution.values[0]
        ).values[:, 0],
        2,
    )
    np.testing.assert_allclose(fit.parameters.se, np.linalg.norm(above - below, axis=0) / 2e-3 / 301**0.5, atol=1e-4)


def test_units_and_order_of_the_items_change_nothing_standardized(holzinger):
    plain = fsel.compile(TARGET).fit(holzinger)
    shuffled = 'efa("b")*f3 =~ x9 + x7 + x8\nefa("b")*f1 =~ x2 + x3 + x1\nefa("b")*f2 =~ x4 ... x6'
    other = fsel.compile(shuffled).fit(holzinger.assign(x2=holzinger.x2 * 1e5, x7=holzinger.x7 / 1e3))
    for column in ("std_all", "std_se"):
        np.testing.assert_allclose(loadings(other, column), loadings(plain, column), atol=1e-5)


def test_first_items_that_load_alike_do_no_harm():
    random = np.random.default_rng(3)
    truth = np.kron(np.eye(4), np.full((6, 1), 0.7))
    rows = random.normal(size=(2000, 4)) @ truth.T + random.normal(size=(2000, 24)) * 0.51**0.5
    text = " + ".join(f'efa("b")*f{k}' for k in range(1, 5)) + " =~ y01 ... y24"
    fit = fsel.compile(text).fit(pd.DataFrame(rows, columns=[f"y{i:02}" for i in range(1, 25)]))
    assert not fit.warnings
    np.testing.assert_allclose(loadings(fit), truth, atol=0.07)


def test_geomin_gives_each_name_to_the_factor_of_its_items(holzinger):
    text = 'efa("b")*speed =~ x7 ... x9\nefa("b")*text =~ x4 ... x6\nefa("b")*visual =~ x1 ... x3'
    found = loadings(fsel.compile(text, rotation="geomin").fit(holzinger))
    assert found.idxmax(axis=1).tolist() == ["visual"] * 3 + ["text"] * 3 + ["speed"] * 3


def test_a_factor_follows_the_key_even_if_most_items_are_reversed(holzinger):
    flipped = holzinger.assign(x4=-holzinger.x4, x5=-holzinger.x5)
    found = loadings(fsel.compile(TARGET, reverse="x4,x5").fit(flipped))
    assert np.sign(found.f2[["x4", "x5", "x6"]]).tolist() == [-1, -1, 1]


def test_a_general_factor_needs_an_orthogonal_target(holzinger):
    text = 'efa("b")*g =~ x1 ... x9; efa("b")*textual =~ x4 ... x6; efa("b")*speed =~ x7 ... x9'
    with pytest.raises(fsel.ModelError, match="needs orthogonal=True"):
        fsel.compile(text)
    fit = fsel.compile(text, orthogonal=True).fit(holzinger)
    assert fit.measures["chisq"] == pytest.approx(22.897, abs=0.001)
    assert 0.4 < fit.general.omega_h[0] < fit.general.omega_total[0]


def test_blocks_with_equal_loadings_turn_together():
    random = np.random.default_rng(5)
    truth, factors = np.kron(np.eye(2), np.full((4, 1), 0.7)), random.normal(size=(3000, 2))
    later = 0.6 * factors + 1.2 * random.normal(size=(3000, 2))
    rows = np.hstack([factors @ truth.T, later @ truth.T]) + 0.6 * random.normal(size=(3000, 16))
    names = [f"{wave}{i}" for wave in "ab" for i in range(1, 9)]
    lines = [
        f'efa("{wave}")*{wave.upper()}{k} =~ ' + " + ".join(f"l{k}{i}*{wave}{i}" for i in range(1, 9))
        for wave in "ab"
        for k in (1, 2)
    ]
    fit = fsel.compile("\n".join([*lines, "B1 ~~ NA*B1; B2 ~~ NA*B2"])).fit(pd.DataFrame(rows, columns=names))
    found = by_name(fit).est
    assert fit.measures["df"] == 136 - (16 - 2 + 8 + 16)
    assert found[["B1~~B1", "A1~~B1", "A1~~B2", "B1=~b1"]].tolist() == pytest.approx([1.8, 0.6, 0, 0.7], abs=0.12)


def test_gaps_resampling_and_batches_keep_the_rotation(holzinger):
    model = fsel.compile(TARGET)
    whole = model.fit(holzinger)
    incomplete = model.fit(holzinger.assign(x1=holzinger.x1.mask(holzinger.index % 9 == 0)))
    np.testing.assert_allclose(loadings(incomplete), loadings(whole), atol=0.06)
    drawn = model.fit(holzinger, bootstrap=60, seed=1)
    assert np.median(loadings(drawn, "se") / loadings(whole, "se")) == pytest.approx(1, abs=0.25)
    batch = model.fit_many([holzinger.iloc[:200], holzinger]).parameters.query("set == 1")
    np.testing.assert_allclose(batch[["est", "se"]], whole.parameters[["est", "se"]], atol=1e-5)


def test_the_confirmatory_model_is_nested_in_the_block(holzinger):
    (pair,) = fsel.compare({"cfa": M3, "esem": BLOCK}, holzinger).to_dict()["pairs"]
    assert (pair["restricted"], pair["relation"], pair["df_diff"]) == ("cfa", "nested", 12)
    assert pair["chisq_diff"] == pytest.approx(85.306 - 22.897, abs=0.002)


def test_invariance_of_a_block(holzinger):
    models = fsel.invariance(BLOCK, holzinger, group="school").to_dict()["models"]
    assert [model["measures"]["df"] for model in models] == [24, 42, 48, 57]
    assert models[2]["measures"]["chisq"] == pytest.approx(LAVAAN["scalar"]["measures"]["chisq"], abs=0.001)


def test_structures_find_acquiescence_and_write_models_that_refit(tmp_path):
    random = np.random.default_rng(2)
    truth = np.kron(np.eye(3), [[0.7], [0.7], [0.7], [-0.7], [-0.7]])
    factors = 0.8 * random.normal(size=(800, 3)) + 0.6 * random.normal(size=(800, 1))
    rows = factors @ truth.T + 0.35 * random.normal(size=(800, 1))
    data = pd.DataFrame(rows + 0.6 * random.normal(size=rows.shape), columns=[f"y{i}" for i in range(1, 16)])
    result = fsel.compare("a =~ y1 ... y5; b =~ y6 ... y10; c =~ y11 ... y15", data, structures=True, write=tmp_path)
    measures = {model["name"]: model["measures"] for model in result.to_dict()["models"]}
    assert measures["random_intercept"]["df"] == measures["correlated"]["df"] - 1
    assert min(measures, key=lambda name: measures[name]["bic"]) == "random_intercept"
    for name in ("esem", "random_intercept"):
        again = fsel.compile(tmp_path / f"{name}.fa").fit(data)
        assert again.measures["chisq"] == pytest.approx(measures[name]["chisq"], abs=1e-5)
    assert again.reliability.name.tolist() == ["a", "b", "c"]


def test_no_random_intercept_without_reversed_items(holzinger):
    names = [model["name"] for model in fsel.compare(M3, holzinger, structures=True).to_dict()["models"]]
    assert "esem" in names
    assert "random_intercept" not in names


def test_the_report_shows_the_matrix_and_the_rotation(run, write):
    done = run("fit", write("m.fa", BLOCK), EXAMPLES / "holzinger.csv", "--rotation", "oblimin")
    assert "Standardized Loadings of the Block b" in done.out
    assert "oblimin (oblique)" in done.out
    assert run("check", write("m.fa", BLOCK), "--json").json["npar"] == 33


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (PAIR + "f1 =~ 0*x4", {}, "constraint on f1 =~ x4"),
        (PAIR + "f1 =~ a*x1 + a*x2", {}, "constraint on f1 =~ x2"),
        (PAIR + "f1 =~ a*x1; a > 0", {}, "constraint on f1 =~ x1"),
        (PAIR + "x9 ~ f1", {}, "needs x9 ~ f2"),
        (PAIR + "f1 ~~ 2*f1", {}, "variances of 1"),
        (PAIR + 'efa("c")*f1 =~ x7', {}, "two exploratory blocks"),
        ('efa("b")*f1 + efa("b")*f2 =~ x1 + x2', {}, "more items than factors"),
        (M3 + 'efa("b")*g =~ visual + textual + speed', {}, "observed items only"),
        (M3 + 'efa("b")*visual ~~ speed', {}, "does not belong here"),
        ('efa("b")*f1 + efa("b")*f2 =~ x1 ... x4', {}, "not identified"),
        (BLOCK, {"rotation": "target"}, "own items"),
        (BLOCK, {"rotation": "oblimn"}, "Did you mean oblimin"),
        (BLOCK + "# fsel: epsilon = small", {}, "takes a number"),
        (BLOCK, {"rotation": "oblimin", "epsilon": 0.1}, "geomin"),
        (BLOCK, {"estimator": "bayes"}, "exploratory blocks"),
        (BLOCK, {"group": "school", "group_equal": "loadings", "group_partial": "f1=~x1"}, "would undo"),
        (M3, {"rotation": "geomin"}, "no exploratory block"),
    ],
)
def test_refusals(text, options, words, holzinger):
    with pytest.raises(fsel.FselError, match=words):
        fsel.compile(text).fit(holzinger, **options)

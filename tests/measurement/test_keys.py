import numpy as np
import pytest
from support import M3, by_name, codes

import fsel
from fsel.compiler.key import key_directives
from fsel.syntax.printer import model_text

SCALES = "A =~ a1 ... a5\nB =~ b1 ... b5\n"
KEYED = "# fsel: reverse = a1 b1 b2, range = 1 6\n" + SCALES
REVERSED = ["a1", "b1", "b2"]


def recoded(inventory):
    return inventory.assign(**(7 - inventory[REVERSED]))


@pytest.mark.parametrize("text", [SCALES, KEYED])
def test_reliability_is_that_of_the_recoded_items(text, inventory):
    found, wanted = (fsel.compile(m).fit(d).reliability for m, d in ((text, inventory), (SCALES, recoded(inventory))))
    assert found.reversed.tolist() == [["a1"], ["b1", "b2"]]
    assert (found.alpha > 0.75).all()
    np.testing.assert_allclose(found.select_dtypes(float), wanted.select_dtypes(float), atol=1e-5)


@pytest.mark.parametrize("std_lv", [False, True])
def test_with_a_key_no_factor_points_against_its_scale(std_lv, inventory):
    fit = fsel.compile(KEYED, std_lv=std_lv).fit(inventory)
    std = by_name(fit).std_all
    assert std["A~~B"] > 0.25
    assert std["A=~a1"] < 0 < std["A=~a2"]
    assert std["B=~b2"] < 0 < std["B=~b3"]
    assert not fit.warnings
    assert fit.measures["chisq"] == pytest.approx(fsel.compile(SCALES).fit(inventory).measures["chisq"])


def test_without_a_key_the_fit_names_the_turned_factors_and_the_key(inventory):
    (warning,) = fsel.compile(SCALES).fit(inventory).warnings
    assert "A and B" in warning
    assert "reverse='a1,b1,b2'" in warning


def test_options_win_over_the_models_key(inventory):
    fit = fsel.compile(KEYED).fit(recoded(inventory), reverse="none")
    assert fit.reliability.reversed.tolist() == [[], []]


def test_a_key_applied_to_recoded_data_is_noticed(inventory):
    for result in (fsel.compile(KEYED).fit(recoded(inventory)), fsel.describe(recoded(inventory), KEYED)):
        assert "against-the-key" in codes(result)
        assert "a1" in " ".join(result.warnings)


@pytest.mark.parametrize("command", ["fit", "describe", "scores", "refine"])
def test_a_value_outside_the_range_is_named(command, inventory, run, write):
    inventory.loc[5, "b3"] = 9
    files = write("m.fa", KEYED), write("d.csv", inventory)
    done = run(command, *files)
    assert done.status == 2
    assert "line 7: b3 is 9, outside the range 1 to 6" in " ".join(done.err.split())
    assert run(command, *files, "--na", "9").status == 0


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (SCALES, {"reverse": "a11"}, "Did you mean a1"),
        (SCALES, {"reverse": "A1"}, "Did you mean a1"),
        (SCALES, {"range": "6,1"}, "lowest and the highest"),
        (SCALES, {"range": (1, "inf")}, "lowest and the highest"),
        ("# fsel: range = 6\n" + SCALES, {}, "lowest and the highest"),
        ("# fsel: range = 1 6, range = 0 5\n" + SCALES, {}, "twice"),
        ("# fsel: reverse = a1, b1\n" + SCALES, {}, "only spaces"),
    ],
)
def test_bad_keys_are_refused(text, options, words, inventory):
    with pytest.raises(fsel.FselError, match=words):
        fsel.compile(text).fit(inventory, **options)


@pytest.mark.parametrize("words", ["-3,3", "-3:3", "-3-3", (-3, 3)])
def test_ways_to_write_a_range(words):
    assert fsel.compile(SCALES, range=words).compiled.options.span == (-3, 3)


def test_any_name_survives_in_a_written_key():
    names = ("plain", "two words", "a, b # 5%", "wide  gap")
    text = model_text(key_directives(names, (), None)) + "f =~ " + " + ".join(f"`{name}`" for name in names)
    assert fsel.compile(text).compiled.options.reverse == names


def test_explore_and_refine_write_the_key(inventory):
    texts = (
        fsel.explore(inventory, items="a1:b5", max_factors=3, seed=1).selected,
        fsel.refine(SCALES, inventory, seed=1).selected,
    )
    for text in texts:
        options = fsel.compile(text).compiled.options
        assert (sorted(options.reverse), options.span) == (REVERSED, (1, 6))


def test_no_range_is_written_if_the_scales_differ_in_it(inventory):
    inventory[["b1", "b2", "b3", "b4", "b5"]] -= 1
    assert "range" not in fsel.refine(SCALES, inventory, seed=1).selected


def test_omega_interval_is_the_delta_method_on_its_logit(holzinger, peer):
    visual = fsel.compile(M3).fit(holzinger).reliability.iloc[0]
    assert visual[["omega", "omega_ci_lower", "omega_ci_upper"]].tolist() == pytest.approx(peer["omega"], abs=1e-5)


def test_ordered_items_get_both_forms(graded, peer):
    found = fsel.compile(M3).fit(graded, ordered="all").reliability
    np.testing.assert_allclose(found.omega, peer["categorical_omega"], atol=1e-4)
    assert found.alpha_ordinal[1] == pytest.approx(peer["ordinal_alpha"], abs=1e-4)
    assert (found.omega_ordinal > found.omega).all()
    assert ((found.omega_ci_lower < found.omega) & (found.omega < found.omega_ci_upper)).all()

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLES, M3

import fsel

pytestmark = pytest.mark.filterwarnings("ignore::fsel.FselWarning")

NINE = " + ".join(f"x{i}" for i in range(1, 10))
M4 = M3 + "memory =~ x10 + x11 + x12\n"
ORTHOGONAL = "# fsel: orthogonal\n"
BIFACTOR4 = M4 + f"g =~ {NINE} + x10 + x11 + x12\n" + ORTHOGONAL
HIGHER4 = M4 + "g =~ visual + textual + speed + memory\n"


def relation(first, second, **options):
    return fsel.check({"a": first, "b": second}, **options).to_dict()["pairs"][0]


@pytest.mark.parametrize(
    ("restricted", "general", "kind", "restrictions"),
    [
        (M3, M3 + "visual =~ x9", "nested", ["[visual =~ x9] = 0"]),
        (M3 + "# fsel: std_lv", M3 + "x7 ~~ x8", "nested", ["[x7 ~~ x8] = 0"]),
        (M3.replace("x2 + x3", "a*x2 + a*x3"), M3, "nested", ["[visual =~ x2] = [visual =~ x3]"]),
        (M3.replace("x2 + x3", "a*x2 + b*x3") + "a == b^2", M3, "nested", ["a == b^2"]),
        (M3 + "visual ~~ 0*speed", M3.replace("speed", "pace"), "nested", ["[visual ~~ pace] = 0"]),
        (M3, "textual =~ x1\n" + M3, "nested", []),  # the added loading is the marker
        (HIGHER4, M4, "nested", []),
        (HIGHER4, BIFACTOR4, "nested", []),
        (M4, BIFACTOR4, "non-nested", []),
        (M3 + "x7 ~~ x8", M3 + "visual =~ x9\nx3 ~~ x5", "non-nested", []),
        (M3 + "x1 ~~ 0*x1", M3, "boundary", ["[x1 ~~ x1] = 0"]),
        (f"g =~ {NINE}", M3, "boundary", []),
        (M3 + "visual ~~ 1*speed\n# fsel: std_lv", M3, "boundary", None),
        (M3, M3 + "visual =~ a*x9\na > 0", "boundary", ["[visual =~ x9] = 0"]),
        (M3 + "visual =~ a*x9\na > 0", M3 + "visual =~ x9", "boundary", None),
        (f"f =~ {NINE}", M3 + "g =~ visual + textual + speed\n# fsel: std_lv", "boundary", []),
        (M3 + ORTHOGONAL, M3 + "g =~ visual + textual + speed", "boundary", None),
        (f"f =~ {NINE}", f"f =~ {NINE}\nh =~ {NINE[5:]}\n" + ORTHOGONAL, "boundary", None),
    ],
)
def test_relation_in_either_order(restricted, general, kind, restrictions):
    forward, backward = relation(restricted, general), relation(general, restricted)
    assert (forward["relation"], forward["restricted"]) == (kind, "a")
    assert (backward["relation"], backward["restricted"]) == (kind, "b")
    assert restrictions is None or forward["restrictions"] == restrictions
    assert bool(forward["boundary"]) == (kind == "boundary")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (M3, M3 + "g =~ visual + textual + speed"),
        (M3, M3 + "speed ~ visual + textual"),
        (M3, M3 + "# fsel: std_lv, meanstructure"),
        ("x2 ~ x1\nx3 ~ x2", "x2 ~ x3\nx1 ~ x2"),
        ("f =~ x1 + x2 + x3 + x4\nx3 ~~ x4", "f =~ x1 + x2\nh =~ x3 + x4"),
    ],
)
def test_equivalent_models(first, second):
    for pair in relation(first, second), relation(second, first):
        assert (pair["relation"], pair["restricted"]) == ("equivalent", "a")


def test_invariance_levels_are_nested_although_they_free_factor_means():
    metric, scalar = (fsel.compile(M3, group_equal=equal) for equal in ("loadings", "loadings,intercepts"))
    pair = relation(scalar, metric)
    assert (pair["relation"], pair["df_diff"], len(pair["restrictions"])) == ("nested", 6, 9)


OWN = {f"f{k}": [f"x{3 * k + i}" for i in (1, 2, 3)] for k in range(3)}
CROSS = [(factor, "=~", item) for factor in OWN for other in OWN if other != factor for item in OWN[other]]
RESIDUAL = [(f"x{i}", "~~", f"x{j}") for i in range(1, 10) for j in range(i + 1, 10)]
additions = st.lists(st.sampled_from(CROSS + RESIDUAL), max_size=2, unique=True)


def text(extra, random=None):
    """With `random`, the factors are renamed, and factors and markers come in another order."""
    names = {factor: f"g{9 - k}" if random else factor for k, factor in enumerate(OWN)}
    order = (lambda items: random.permutation(list(items))) if random else list
    lines = [f"{names[factor]} =~ {' + '.join(order(OWN[factor]))}" for factor in order(OWN)]
    return "\n".join(lines + [f"{names.get(lhs, lhs)} {op} {rhs}" for lhs, op, rhs in extra])


@settings(max_examples=15)
@given(additions, st.sampled_from(CROSS + RESIDUAL))
def test_freeing_a_parameter_contains_the_original_and_never_fits_worse(extra, freed):
    extra = [parameter for parameter in extra if parameter != freed]
    models = {"small": fsel.compile(text(extra)), "large": fsel.compile(text([*extra, freed]))}
    if all(model.identification for model in models.values()):
        result = fsel.compare(models, EXAMPLES / "holzinger.csv", bootstrap=2, seed=1)
        pair = result.to_dict()["pairs"][0]
        assert (pair["restricted"], pair["df_diff"]) == ("small", 1)
        assert pair["relation"] in ("nested", "boundary")
        assert not result.fits["large"].measures["chisq"] > result.fits["small"].measures["chisq"] + 1e-6


@settings(max_examples=15)
@given(additions, additions, st.integers(0, 1000))
def test_the_relation_ignores_names_and_order(first, second, seed):
    random = np.random.default_rng(seed)
    plain = fsel.check({"a": text(first), "b": text(second)}).to_dict()["pairs"]
    shuffled = fsel.check({"b": text(second, random), "a": text(first, random)}).to_dict()["pairs"]
    assert [(pair["relation"], pair["df_diff"]) for pair in plain] == [(p["relation"], p["df_diff"]) for p in shuffled]


def test_check_relates_model_files(run, write):
    files = write("simple.fa", M3), write("cross.fa", M3 + "visual =~ x9")
    assert "simple is nested in cross" in run("check", *files).out
    grouped = run("check", *files, EXAMPLES / "holzinger.csv", "--group", "school", "--json").json
    assert grouped["pairs"][0]["df_diff"] == 2


def test_check_names_the_model_that_is_not_identified(run, write):
    result = run("check", write("fine.fa", M3), write("loose.fa", M3.replace("x1", "NA*x1")))
    assert result.status == 3
    assert "NOT identified" in result.out

"""Conversion in both directions keeps the parameter table."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import EXAMPLES, M3

import fsel
from fsel.compiler.table import key_of


def essence(model):
    """Each parameter's status and start, and the sets held equal. A parameter fixed at 0 is as good as absent."""
    table = model.compiled.table
    keys = [(*key_of(*p[:3]), p.group) for p in table.parameters]
    rows = {
        key: (p.free, p.value, p.start if p.free else None)
        for key, p in zip(keys, table.parameters, strict=True)
        if p.value != 0
    }
    sets = {}
    for key, p, first in zip(keys, table.parameters, table.ties, strict=True):
        if p.free:
            sets.setdefault(first, set()).add(key)
    return rows, set(map(frozenset, sets.values())), model.df, model.npar, table.definitions


MODIFIERS = st.sampled_from(["", "", "", "NA*", "0.5*", "-1e-05*", "a*", "b*", "start(0.3)*"])
GROUPED = st.sampled_from(["c(1, NA)*", "c(g, h)*", "c(NA, 0)*", 'c("", a)*'])


@st.composite
def lavaan_models(draw):
    groups = draw(st.booleans())
    modifier = st.one_of(MODIFIERS, GROUPED) if groups else MODIFIERS
    factors = [f"f{at}" for at in range(draw(st.integers(1, 3)))]
    items, lines = [], []
    for factor in factors:
        own = [f"y{len(items) + at}" for at in range(draw(st.integers(1, 4)))]
        items += own
        lines.append(f"{factor} =~ " + " + ".join(draw(modifier) + item for item in own))
    item, factor = st.sampled_from(items), st.sampled_from(factors)
    extras = st.one_of(
        st.tuples(item, st.just("~~"), modifier, item),
        st.tuples(factor, st.just("~~"), modifier, factor),
        st.tuples(factor, st.just("=~"), modifier, item),
        st.tuples(st.just("top"), st.just("=~"), modifier, factor),
        st.tuples(factor, st.just("~"), modifier, st.sampled_from([*factors, "x1", "x2"])),
        st.tuples(st.sampled_from(["z1", "z2"]), st.just("~"), modifier, factor),
        st.tuples(item | factor, st.just("~"), modifier, st.just("1")),
    )
    lines += ["{} {} {}{}".format(*parts) for parts in draw(st.lists(extras, max_size=5))]
    if "a*" in "".join(lines).replace("NA*", ""):
        lines.append(draw(st.sampled_from(["", "d := -a^2 + sqrt(2 - a)/3", "a > -4"])))
    switches = st.sampled_from(["std_lv", "orthogonal", "meanstructure", "growth", "random_x"])
    options = dict.fromkeys(draw(st.sets(switches, max_size=2)), True)
    if groups:
        options["group_equal"] = draw(st.sampled_from(["loadings", "loadings,intercepts", "residuals", "thresholds"]))
    if draw(st.integers(0, 4)) == 0:
        options["ordered"] = items[-1]
    return "\n".join(lines), options


@given(lavaan_models())
@settings(max_examples=100)
def test_a_round_trip_keeps_the_parameter_table(case):
    text, options = case
    try:
        original = fsel.compile(text, **options)
    except fsel.ModelError:
        assume(False)
    table = original.compiled.table
    assume(not any(p.op == "~1" and p.lhs in table.thresholds and p.value != 0 for p in table.parameters))
    mplus = fsel.convert(original).text
    assert max(map(len, mplus.splitlines())) <= 90
    assert essence(fsel.compile(mplus)) == essence(original)
    back = fsel.compile(fsel.convert(mplus).text).compiled.with_options(groups=table.groups)
    assert essence(fsel.Model(back)) == essence(original)


def test_the_converted_example_fits_alike(democracy):
    converted = fsel.compile(fsel.convert(EXAMPLES / "democracy.fa").text).fit(democracy)
    assert converted.measures == pytest.approx(fsel.compile(EXAMPLES / "democracy.fa").fit(democracy).measures)


def test_bounds_and_constraints_still_bind(holzinger):
    text = M3 + "visual =~ lower(0.7)*x2 + a*x3\ntextual =~ b*x5\n2*a == b + 1"
    converted = fsel.compile(fsel.convert(text).text).fit(holzinger)
    assert converted.measures["chisq"] == pytest.approx(fsel.compile(text).fit(holzinger).measures["chisq"])


def test_names_that_mplus_cannot_spell_are_changed_and_reported():
    result = fsel.convert("f =~ Q3.1 + `größe x` + a + A + on")
    assert result.renamed == {"Q3.1": "Q3_1", "größe x": "gro_e_x", "A": "A_2", "on": "on_2"}
    assert fsel.compile(result.text).df == 5


@pytest.mark.parametrize("text", ["f =~ a + b + ssp()*c", "f =~ a + l*b + c\nd := qnorm(l)"])
def test_what_has_no_translation_is_refused(text):
    with pytest.raises(fsel.ModelError, match="cannot be converted"):
        fsel.convert(text)


def test_the_command_saves_but_never_over_its_input(run, write, tmp_path):
    model = write("m.fa", M3)
    assert run("convert", model, "--out", model).status == 2
    assert run("convert", model, "--std-lv", "--out", tmp_path / "m.inp").status == 0
    assert "visual ~~ 1*visual" in run("convert", tmp_path / "m.inp", "--json").json["text"]

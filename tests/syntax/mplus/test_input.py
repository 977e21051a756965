"""Mplus input files against the same models in lavaan's syntax."""

import numpy as np
import pytest
from support import M3, by_name, codes

import fsel
from fsel.syntax.mplus.script import Script
from fsel.syntax.printer import model_text
from fsel.syntax.source import text_source

NAMES = "VARIABLE: NAMES ARE sex grade x1-x9;"
THREE = "MODEL: visual BY x1-x3; textual BY x4-x6; speed BY x7-x9;"


@pytest.fixture
def rows(holzinger):
    return holzinger[["sex", "grade", *(f"x{at}" for at in range(1, 10))]].fillna(7).copy()


@pytest.fixture
def study(write, rows):
    """An input file beside its headerless data."""

    def save(variable="USEV = x1-x9;", model=THREE, data=None, about=""):
        write("hs.dat", rows.to_string(header=False, index=False) if data is None else data)
        return write("study.inp", f"TITLE: it's a; test\nDATA: FILE IS hs.dat; {about}\n{NAMES}\n{variable}\n{model}")

    return save


def status(model):
    return {name: "free" if row.free else row.value for name, row in by_name(model).iterrows()}


def test_an_input_runs_as_it_is(run, study):
    measures = run("fit", study(), "--json").json["measures"]
    assert (measures["chisq"], measures["npar"]) == (pytest.approx(85.306, abs=1e-3), 30)


def test_data_override_the_file_and_lend_their_spelling(study, rows):
    fit = fsel.compile(study(data="1")).fit(rows.rename(columns=str.upper))
    assert by_name(fit).est["visual=~X2"] == pytest.approx(0.5535, abs=1e-4)


def test_cases_may_run_over_lines(study, rows):
    text = "".join(" ".join(map(str, row[:7])) + "\n" + ",".join(map(str, row[7:])) + "\n" for row in rows.values)
    assert fsel.compile(study(data=text)).fit().measures["chisq"] == pytest.approx(85.306, abs=1e-3)


def test_names_that_do_not_match_the_file_are_refused(study, rows):
    with pytest.raises(fsel.DataError, match="NAMES lists 11"):
        fsel.compile(study(data=rows.iloc[:, 1:].to_csv(header=False, index=False))).fit()


@pytest.mark.parametrize(
    ("declaration", "mark"),
    [("ALL (-99)", -99), ("x1 (9 99) x2-x3 (-100--98)", -99), ("x2 (97-99)", 98), (".", "."), ("*", "*")],
)
def test_missing_values_are_honoured(study, rows, declaration, mark):
    coded = rows.astype(object)
    coded.loc[:20, "x2"], rows.loc[:20, "x2"] = mark, np.nan
    path = study(f"USEV = x1-x9; MISSING ARE {declaration};", data=coded.to_csv(sep=" ", header=False, index=False))
    assert fsel.compile(path).fit().measures == pytest.approx(fsel.compile(M3).fit(rows).measures)


def test_a_first_case_of_mostly_gaps_is_no_header(study, rows):
    text = "1 7 2.5" + " *" * 8 + "\n" + rows.to_csv(sep=" ", header=False, index=False)
    assert fsel.compile(study("USEV = x1-x9; MISSING = *;", data=text)).fit().n == 302


def test_many_data_sets_take_the_options_of_the_input(study, rows):
    model = fsel.compile(study("USEV = x1-x9; GROUPING = sex (1=a 2=b);"))
    chisq = model.fit_many([rows, rows.iloc[::-1]]).measures.chisq
    assert chisq.tolist() == pytest.approx([model.fit().measures["chisq"]] * 2)


def test_a_code_for_one_variable_leaves_the_others_alone(study):
    assert fsel.compile(study("USEV = x1-x9; MISSING = grade (7);")).fit().sample.incomplete == 0


def test_groups_have_equal_loadings_and_intercepts_and_the_lowest_value_comes_first(study, rows):
    rows = rows.sort_values("sex", ascending=False)
    model = THREE + "\nMODEL girl: visual BY x3; [x3];"
    fit = fsel.compile(study("USEV = x1-x9; GROUPING = sex (2=girl 1=boy);", model)).fit(rows)
    twin = fsel.compile(M3).fit(rows, group="sex", group_equal="loadings,intercepts", group_partial="visual=~x3,x3~1")
    assert fit.measures == pytest.approx(twin.measures, abs=1e-4)
    assert fit.sample.group_names == ("1", "2")
    assert by_name(fit).est["speed~1"] == 0 != by_name(fit).est["speed~1#2"]


def test_a_group_section_follows_its_group_wherever_it_first_appears(study, rows):
    rows["sex"] = np.resize([3, 2, 1, 4], len(rows))
    path = study("USEV = x1-x9; GROUPING = sex (1=a 2=b 3=c);", THREE + "\nMODEL c: x1@0.4;")
    fit = fsel.compile(path).fit(rows)
    assert (fit.sample.group_names, fit.n) == (("1", "3", "2"), 226)
    assert by_name(fit).est["x1~~x1#2"] == 0.4


def test_categorical_items_in_groups_share_every_threshold(study, rows):
    for item in ("x4", "x5", "x6"):
        rows[item] = np.digitize(rows[item], rows[item].quantile([0.3, 0.6]))
    fit = fsel.compile(study("USEV = x4-x6; CATEGORICAL = x4-x6; GROUPING = sex (1=a 2=b);", "MODEL: f BY x4-x6;"))
    result = fit.fit(rows)
    estimates = by_name(result).est
    assert (result.estimator, result.measures["df"]) == ("wlsmv", 4)
    assert estimates["x5|t2"] == estimates["x5|t2#2"]
    assert estimates["x5~*~x5"] == 1 != estimates["x5~*~x5#2"]


def test_summary_data(study, rows):
    lower = "\n".join(" ".join(map(str, row[: at + 1])) for at, row in enumerate(rows.corr().values))
    path = study(data=" ".join(map(str, rows.std())) + "\n" + lower, about="TYPE = CORR STD; NOBS = 301;")
    assert by_name(fsel.compile(path).fit()).est["x1~~x1"] == pytest.approx(0.549, abs=1e-3)


def test_variables_outside_the_model_stay_in_the_analysis(study):
    fit = fsel.compile(study("USEV = x1-x4;", "MODEL: f BY x1-x3;")).fit()
    assert fit.measures["df"] == 3
    assert "unrelated-variables" in codes(fit)


def test_lists_follow_usevariables(study):
    assert fsel.compile(study("USEV = x1 x9 x5 x2;", "MODEL: f BY x1-x2;")).observed == ["x1", "x9", "x5", "x2"]


def test_indirect_effects(study):
    model = "MODEL: x2 x3 ON x1; x4 ON x1-x3;\nMODEL INDIRECT: x4 IND x1; x4 IND x2 x1;"
    est = by_name(fsel.compile(study("USEV = x1-x4;", model)).fit()).est
    first, second = est["x2~x1"] * est["x4~x2"], est["x3~x1"] * est["x4~x3"]
    assert est["ind.x1.x2.x4:="] == pytest.approx(first)
    assert est["total.x1.x4:="] == pytest.approx(first + second + est["x4~x1"])


@pytest.mark.parametrize(
    ("mplus", "lavaan"),
    [
        ("f BY y1-y3; f BY y4*2;", "f =~ y1 + y2 + y3 + y4"),
        ("F by Y1* y2-y3; f@1; [F]; [y1@0];", "F =~ NA*Y1 + y2 + y3; F ~~ 1*F; F ~ 1; Y1 ~ 0*1"),
        ("f BY y1-y3; y1@0; y1@.2;", "f =~ y1 + y2 + y3; y1 ~~ 0.2*y1"),
        ("f BY y1; g BY y2 y3;", "f =~ y1; g =~ y2 + y3; y1 ~~ y1"),
        ("f BY y1-y4; y1 y2 PWITH y3 y4;", "f =~ y1 + y2 + y3 + y4; y1 ~~ y3; y2 ~~ y4"),
        ("y1-y3 WITH y1-y3;", "y1 ~~ y2 + y3; y2 ~~ y3"),
        ("y1 y2 PON x1 x2;", "y1 ~ x1; y2 ~ x2"),
        ("y ON x1 x2; x1 x2;", "y ~ x1 + x2; x1 ~~ x2"),
        ("!* f BY z;\n *! f BY y1-y3; ! f BY w;", "f =~ y1 + y2 + y3"),
        (
            "i s q | y1@0 y2@1 y3@2;",
            "# fsel: growth\ni =~ 1*y1 + 1*y2 + 1*y3; s =~ 0*y1 + 1*y2 + 2*y3; q =~ 0*y1 + 1*y2 + 4*y3",
        ),
    ],
)
def test_statements_mean_what_they_do_in_mplus(mplus, lavaan):
    assert status(fsel.compile("MODEL: " + mplus)) == status(fsel.compile(lavaan, meanstructure=True))


def test_labels_apply_to_their_line_and_pass_over_the_marker():
    model = fsel.compile("MODEL: f BY y1-y3 (1)\n y4 y5 (L4-L5)\n y6;\n[y1 y2] (m);\nMODEL: y7 ON f (l4);")
    assert model.to_dict()["equalities"] == [["f =~ y2", "f =~ y3"], ["f =~ y4", "y7 ~ f"], ["y1 ~ 1", "y2 ~ 1"]]


def test_constraints_define_new_names_once():
    model = fsel.compile("MODEL: y ON a (p)\n b (q);\nMODEL CONSTRAINT: NEW(d*1); D = P**2 - PHI(q); d = 0; p > -1;")
    assert model.text.endswith("d := p^2 - pnorm(q)\nd == 0\np > -1\n")


def test_an_exploratory_block_becomes_the_efa_modifier():
    text = model_text(Script(text_source("f1-f2 BY y1-y3 (*1);")).statements())
    assert 'efa("1")*f1 + efa("1")*f2 =~ y1 + y2 + y3' in text


@pytest.mark.parametrize(
    ("variable", "model", "words"),
    [
        ("WEIGHT = grade;", THREE, "WEIGHT is not supported"),
        ("USEOBS = sex EQ 1;", THREE, "USEOBS is not supported"),
        ("DEFINE: x1 = x1/2;", THREE, "DEFINE is not supported"),
        ("ANALYSIS: TYPE = TWOLEVEL;", THREE, "TWOLEVEL is not supported"),
        ("ANALYSIS: BOOTSTRAP = 500;", THREE, "BOOTSTRAP is not supported"),
        ("CATEGORICAL = x1; ANALYSIS: ESTIMATOR = MLR;", THREE, "MLR with CATEGORICAL"),
        ("", THREE + " z | visual XWITH speed;", "XWITH is not supported"),
        ("", THREE + "\nMODEL PRIORS: a ~ N(0, 1);", "MODEL PRIORS"),
        ("", THREE + "\nMODEL CONSTRAINT: NEW(a);", "NEW parameter"),
        ("", THREE + "\nMODEL boy: x1;", "no group boy"),
        ("USEV = x1-x9\nMISSING = .;", THREE, "semicolon"),
        ("", "MODEL: f BY x1 x2\n g BY x3;", "semicolon"),
        ("", "MODEL: f BY x1 x22;", "Did you mean x2"),
        ("", "MODEL: f BY x1-x3 (a b);", "2 labels for 3"),
        ("", "MODEL: f BY x1-x3; [x1$1];", "CATEGORICAL"),
        ("", "MODEL: f BY x1-x3; [x1;", "bracket"),
    ],
)
def test_refusals_name_the_place_and_the_cause(run, study, variable, model, words):
    result = run("fit", study(variable, model))
    assert result.status == 2
    assert words in " ".join(result.err.split())
    assert "study.inp:" in result.err

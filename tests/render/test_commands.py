import html
import os
import re
import shlex
import subprocess
import sys

import pytest
from support import EXAMPLES

import fsel
from fsel.analyses.shared.result import PlainResult

MODEL, DATA = EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger.csv"
ITEMS = ("--items", "x1:x9")
SEED = ("--seed", 1)

ANALYSES = {
    "check": (("check", MODEL), 1, ["The model is identified", "21 free parameters and 24 df"]),
    "fit": (("fit", MODEL, DATA), 2, ["Fit: poor", "χ²(24) = 85.31, p < .001, CFI = .931", "Discriminant Validity"]),
    "robust": (("fit", MODEL, DATA, "--estimator", "mlm"), 2, ["χ²(24) = 80.87", "Satorra–Bentler", "robust versions"]),
    "bayes": (("fit", MODEL, DATA, "--estimator", "bayes", *SEED), 2, ["Traces", "95% CrI", "inverse Wishart"]),
    "compare": (("compare", MODEL, "cross.fa", DATA), 2, ["Criteria by Model", '<td class="number">32.92<']),
    "select": (("select", "candidates.fa", DATA, *SEED), 2, ["Inclusion Probabilities", "Selected: x9 on visual"]),
    "efa": (("efa", DATA, "--factors", 3, *ITEMS, *SEED), 2, ["Factor Pattern", "χ²(12) = 22.90", "oblimin (oblique)"]),
    "explore": (("explore", DATA, *ITEMS, *SEED), 1, ["3 scales", "Cross-Validation Scores"]),
    "simulate": (
        ("simulate", EXAMPLES / "study.toml", "--replications", 5, "--jobs", 1),
        1,
        ["4 cells of 5 replications", "Percent Chosen Among simple and cross"],
    ),
    "invariance": (
        ("invariance", MODEL, DATA, "--group", "school"),
        2,
        ["Level reached: metric", '<td class="number">40.06<', "Free in the partial scalar model"],
    ),
    "describe": (("describe", MODEL, DATA), 1, ["Item Statistics", "Cronbach's alpha was .63 for visual"]),
    "scores": (("scores", MODEL, DATA, "--out", "s.csv"), 0, ["Regression scores for 301 rows", "Determinacy"]),
    "refine": (("refine", MODEL, DATA, *SEED), 3, ["Steps of the Refinement", "Path Diagram of the Final Model"]),
}


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("cross.fa", MODEL.read_text() + "visual =~ x9")
    write("candidates.fa", MODEL.read_text() + "visual =~ ssp()*x9\nspeed =~ ssp()*x4")


def page(path="out.html"):
    with open(path, encoding="utf-8") as file:
        return html.unescape(file.read())


def command_on(text):
    return re.search(r'id="command">(.*?)</pre>', text, re.DOTALL)[1]


@pytest.mark.parametrize("name", ANALYSES)
def test_each_analysis_writes_its_page_and_tables(run, name):
    arguments, figures, phrases = ANALYSES[name]
    assert run(*arguments, "--report", "out.html", "--table", "out.md").status == 0
    text = page()
    assert [phrase for phrase in [*phrases, f"fsel {fsel.__version__}"] if phrase not in text] == []
    assert text.count("<img") == figures
    assert text.count("<table") == page("out.md").count("**Table ") > 0


def test_the_options_are_never_dropped_in_silence(run):
    done = run("scores", MODEL, DATA, "--report", "out.html")
    assert os.path.exists("out.html") == (done.status == 0)


def test_the_printed_result_does_not_change(run):
    assert run("fit", MODEL, DATA, "--json", "--table", "t.md") == run("fit", MODEL, DATA, "--json")


def test_the_command_on_the_page_makes_the_same_page(run):
    run("explore", DATA, *ITEMS, "--max-factors", 3, "--report", "my page.html")
    first = page("my page.html")
    os.remove("my page.html")
    assert "--seed" in command_on(first)
    run(*shlex.split(command_on(first))[1:])
    assert page("my page.html") == first


def test_the_call_on_the_page_gives_the_same_result(holzinger):
    fit = fsel.compile("f =~ x1 + x2 + x3 + x9", std_lv=True).fit(holzinger, bootstrap=20)
    fit.save_report("out.html")
    assert eval(command_on(page()), {"fsel": fsel, "data": holzinger}).to_dict() == fit.to_dict()


@pytest.mark.parametrize("target", ["data.csv", "./folder/../data.csv", "link.csv", "hard.csv"])
def test_an_input_is_never_overwritten(run, write, target):
    data = write("data.csv", DATA.read_bytes())
    os.mkdir("folder")
    os.symlink(data, "link.csv")
    os.link(data, "hard.csv")
    done = run("fit", MODEL, "data.csv", "--table", target)
    assert (done.status, done.out) == (2, "")
    assert "is an input" in done.err
    fit = fsel.compile(MODEL).fit("data.csv")
    os.chdir("folder")
    with pytest.raises(fsel.OptionError, match="is an input"):
        fit.save_tables(f"../{target}")
    assert data.read_bytes() == DATA.read_bytes()


def test_inputs_that_are_named_indirectly_are_safe_too(run, write, holzinger):
    holzinger.to_excel("book.xlsx", sheet_name="Wave 2", index=False)
    assert "is an input" in run("fit", MODEL, "book.xlsx#Wave 2", "--table", "book.xlsx").err
    write("rows.csv", holzinger[["x1", "x2", "x3"]].to_csv(index=False, header=False))
    write("study.inp", "DATA: FILE = rows.csv;\nVARIABLE: NAMES = x1-x3;\nMODEL: f BY x1-x3;")
    done = run("fit", "study.inp", "--table", "rows.csv")
    assert (done.out, "is an input" in done.err) == ("", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--table", "t.pdf"), "End its name in .docx"),
        (("--report", "r.docx"), "End its name in .html"),
        (("--report", ""), "End its name in .html"),
        (("--report", "absent/r.html"), "does not exist"),
        (("--key", "k.csv", "--table", "k.csv"), "named twice"),
    ],
)
def test_a_bad_target_is_refused_before_the_data_are_read(run, options, message):
    done = run("refine", MODEL, "absent.csv", *options)
    assert (done.status, message in done.err) == (2, True)


def test_a_missing_package_is_named_before_the_work(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    done = run("fit", MODEL, DATA, "--table", "t.docx")
    assert (done.status, done.out, "[report]" in done.err) == (2, "", True)


def test_a_replaced_file_keeps_its_permissions(run, write):
    write("t.md", "old").chmod(0o600)
    run("check", MODEL, "--table", "t.md")
    assert (os.stat("t.md").st_mode & 0o777, page("t.md")[:11]) == (0o600, "**Table 1**")


def test_every_table_and_the_diagram_of_an_inadmissible_fit_say_so(write):
    matrix = write("r.csv", "a,b,c\n1,.8,.7\n.8,1,.4\n.7,.4,1\n")
    fit = fsel.compile("f =~ a + b + c").fit(matrix, cov=True, n=200)
    fit.save_tables("t.md")
    assert page("t.md").count("The solution is inadmissible") == page("t.md").count("**Table ")
    assert fit.diagram().axes[0].texts[0].get_text().startswith("INADMISSIBLE")


def test_a_result_of_an_unknown_kind_gives_its_text_and_its_lists():
    class Tally(PlainResult):
        seed = 7

        def to_dict(self):
            return {"seed": 7, "counts": [{"name": "<a>", "share": 0.25}]}

        def __str__(self):
            return "One <a> in four."

    Tally().save_report("out.html")
    assert all(part in page() for part in (">One <a> in four.</pre>", "Seed: 7.", ">0.250<"))
    assert Tally()._repr_html_() is None


def test_a_notebook_gets_the_tables_without_matplotlib(holzinger, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    shown = fsel.compile(MODEL).fit(holzinger)._repr_html_()
    assert ("Factor Loadings" in shown, "<img" in shown) == (True, False)


def test_a_plain_fit_loads_nothing_for_reports():
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from fsel.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "fit", MODEL, DATA], capture_output=True, check=True)
    assert not {b"jinja2", b"matplotlib", b"fsel.analyses.shared.publish"} & set(done.stdout.split())

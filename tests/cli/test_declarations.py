"""Commands, keywords and the manual all follow the declarations. Run this to rewrite the manual's page."""

import inspect
import pickle
import pydoc
from importlib import import_module
from pathlib import Path

import pytest

import fsel
from fsel.cli import COMMANDS
from fsel.diagnostics.spelling import flag

PAGE = Path(__file__).parents[2] / "docs/options.md"
MODEL = "f =~ x1 + x2 + x3 + x4"


def record(name):
    return import_module(f"fsel.analyses.{name}.run").COMMAND.options


def options_page():
    users = {}
    for name in COMMANDS:
        for field in record(name).declared.values():
            if field.offered in ("both", "command line"):
                users.setdefault(field, []).append(name)
    rows = sorted(
        f"| `{field.spelling or flag(field.name)}` | {field.description} | {', '.join(names)} |"
        for field, names in users.items()
    )
    intro = "Every option, with the commands that take it. In Python, `--std-lv` is `std_lv=True`."
    return "\n".join(["# Options", "", intro, "", "| option | meaning | commands |", "| --- | --- | --- |", *rows, ""])


def test_the_manual_lists_every_option():
    assert PAGE.read_text(encoding="utf-8") == options_page()


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in ("check", "diagram", "example")])
def test_every_flag_is_a_named_typed_keyword_with_help(run, name):
    function = fsel.Model.fit if name == "fit" else getattr(fsel, name)
    parameters, text, usage = (
        inspect.signature(function).parameters,
        pydoc.render_doc(function),
        run(name, "--help").out,
    )
    assert all(p.kind is not p.VAR_KEYWORD for p in parameters.values())
    for field in (field for field in record(name).declared.values() if field.offered == "both"):
        assert parameters[field.name].annotation is not inspect.Parameter.empty
        assert field.description in text
        assert (field.spelling or flag(field.name)) in usage


def test_a_message_spells_an_option_as_its_caller_would(run, write, holzinger):
    with pytest.raises(fsel.OptionError, match="split_seed= has no effect without part="):
        fsel.compile(MODEL).fit(holzinger, split_seed=1)
    done = run("fit", write("m.fa", MODEL), write("d.csv", holzinger), "--split-seed", 1)
    assert "--split-seed has no effect without --part" in done.err


def test_a_result_pickles_without_its_progress_function(holzinger):
    fit = fsel.compile(MODEL).fit(holzinger, bootstrap=20, progress=lambda *_: None)
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()


def test_a_stray_byte_leaves_the_other_letters_alone(write, holzinger):
    text = holzinger.rename(columns={"x1": "größe"}).to_csv(index=False).encode().replace(b"Pasteur", b"Past\xe9ur", 1)
    assert fsel.compile(MODEL.replace("x1", "größe")).fit(write("d.csv", text)).n == 301


if __name__ == "__main__":
    PAGE.write_text(options_page(), encoding="utf-8")

"""No output replaces an input or another output, and each file is in the format that its name gives."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import EXAMPLES, M3

import fsel
from fsel.analyses.simulate.folder import StudyFolder

STUDY = """replications = 10
grid.n = [100]
candidates.one = "f =~ x1 + x2 + x3 + x4"
candidates.equal = "f =~ 1*x1 + 1*x2 + 1*x3 + 1*x4"
populations.real = {model = "f =~ x1 + x2 + x3 + x4", data = "data.csv"}
"""


@pytest.fixture
def study(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "holzinger.csv", "data.csv")
    return write("study.toml", STUDY)


@pytest.mark.parametrize("target", ["data.csv", "./out/../data.csv", "link.csv", "out/selection.csv"])
def test_a_study_s_tables_replace_neither_its_data_nor_its_results(run, study, target):
    assert run("simulate", study, "--out", "out").status == 0
    os.link("data.csv", "link.csv")
    before = Path(target).read_bytes()
    assert run("simulate", study, "--out", "out", "--table", target).status == 2
    with pytest.raises(fsel.OptionError, match="an input"):
        fsel.simulate(study, out="out").save_tables(target)
    assert Path(target).read_bytes() == before


def test_a_study_does_not_overwrite_data_that_lie_in_its_folder(study, write):
    fsel.simulate(study, out="out")
    shutil.copy("data.csv", "out/fits.csv")
    with pytest.raises(fsel.OptionError, match="an input"):
        fsel.simulate(write("other.toml", STUDY.replace("data.csv", "out/fits.csv")), out="out", overwrite=True)
    assert Path("out/fits.csv").read_bytes() == Path("data.csv").read_bytes()


def test_results_within_results_know_their_inputs(study, monkeypatch, tmp_path):
    inner = fsel.compare([M3, "g =~ x1 ... x9"], "data.csv", bootstrap=5).fits["model1"]
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(fsel.OptionError, match="an input"):
        inner.save_tables(tmp_path / "data.csv")


def test_a_folder_serves_one_run_at_a_time(run, study):
    with StudyFolder(Path("out")).locked():
        refused = run("simulate", study, "--out", "out", "--seed", 2, "--overwrite")
    assert (refused.status, "Another run" in refused.err) == (2, True)
    assert run("simulate", study, "--out", "out").status == 0


def test_a_task_file_of_another_run_is_not_used(study):
    first = fsel.simulate(study, out="out", seed=1)
    wanted, stale = first.fits, Path("out/tasks/0-0.npz").read_bytes()
    second = fsel.simulate(study, out="out", seed=2, overwrite=True).fits
    with pytest.raises(fsel.OptionError, match="another run's"):
        _ = first.fits
    Path("out/tasks/0-0.npz").write_bytes(stale)
    assert fsel.simulate(study, out="out", seed=2).fits.equals(second)
    assert not second.equals(wanted)


def test_a_folder_whose_files_do_not_name_their_run_still_opens(study):
    fsel.simulate(study, out="out", seed=1)
    manifest, task = Path("out/manifest.json"), Path("out/tasks/0-0.npz")
    manifest.write_text(json.dumps({k: v for k, v in json.loads(manifest.read_text()).items() if k != "run"}))
    with np.load(task) as stored:
        arrays = {name: stored[name] for name in stored if name != "run"}
    arrays[f"a{list(arrays['names']).index('chisq')}"][:] = 123
    np.savez(task, **arrays)
    assert set(fsel.simulate(study, out="out").fits.chisq) == {123}


READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "xlsx": pd.read_excel,
    "sav": lambda path: pyreadstat.read_sav(path)[0],
    "dta": pd.read_stata,
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("suffix", READERS)
def test_scores_and_keys_are_written_in_the_format_named(tmp_path, holzinger, suffix):
    data, path = holzinger.assign(id=["Łukasz", *map("p{}".format, range(300))]), tmp_path / f"s.{suffix}"
    result = fsel.scores(M3, data, out=path)
    found = READERS[suffix](path)
    assert list(found.id) == list(data.id)
    np.testing.assert_allclose(found.visual, result.table.visual, atol=1e-7)
    fsel.refine(M3, data, key=path, max_additions=0, seed=1)
    assert list(READERS[suffix](path).item) == [f"x{number}" for number in range(1, 10)]


def test_text_in_a_workbook_is_no_formula(tmp_path, holzinger):
    fsel.scores(M3, holzinger.assign(id="=1+1"), out=tmp_path / "s.xlsx")
    assert set(pd.read_excel(tmp_path / "s.xlsx").id) == {"=1+1"}


@pytest.mark.parametrize(
    "command",
    [
        "scores M D --out s.ods",
        "refine M D --out m.inp",
        "explore D --items x1:x9 --out m.xlsx",
        "convert M --out m.csv",
    ],
)
def test_a_name_that_promises_another_format_is_refused(run, study, command):
    files = {"M": EXAMPLES / "holzinger.fa", "D": "data.csv"}
    assert run(*(files.get(word, word) for word in command.split())).status == 2
    assert not Path(command.split()[-1]).exists()


def test_redirected_output_is_utf_8_under_any_code_page(write, holzinger):
    command = [sys.executable, "-m", "fsel", "scores", write("m.fa", M3), write("d.csv", holzinger.assign(id="Łukasz"))]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert done.stdout.decode().splitlines()[1].startswith("Łukasz,")

"""However a study is run, and whatever interrupts it, its results are the same."""

import json
import subprocess
import sys
import time

import pytest
from support import EXAMPLES

import fsel

STUDY = EXAMPLES / "study.toml"
REPLICATIONS = 2000
TASKS = 16

# Dask finds the machine's address by pointing a socket at a public one. These processes stay on loopback.
DASK = "import distributed.utils as u; u._get_ip = lambda *a, **k: '127.0.0.1'; from dask.cli import run_cli; run_cli()"
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    fsel.simulate(STUDY, replications=REPLICATIONS, out=folder, jobs=1)
    assert len(tables(folder)) == 5
    return tables(folder)


@pytest.fixture
def launch(tmp_path):
    processes = []

    def start(*arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen([sys.executable, *map(str, arguments)], cwd=tmp_path, **quiet))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_two_jobs(serial, tmp_path):
    fsel.simulate(STUDY, replications=REPLICATIONS, out=tmp_path, jobs=2)
    assert tables(tmp_path) == serial


def test_a_killed_run_resumes_without_repeating_work(serial, tmp_path, launch):
    out = tmp_path / "out"
    process = launch("-m", "fsel", "simulate", STUDY, "--replications", REPLICATIONS, "--out", out, "--jobs", 1)
    wait_for(lambda: len(list(out.glob("tasks/*.npz"))) >= 3)
    process.kill()
    process.wait()
    damaged, *kept = sorted(out.glob("tasks/*.npz"))
    assert len(kept) < TASKS - 1
    damaged.write_bytes(damaged.read_bytes()[:100])
    stamps = [path.stat().st_mtime_ns for path in kept]
    fsel.simulate(STUDY, replications=REPLICATIONS, out=out, jobs=1)
    assert tables(out) == serial
    assert [path.stat().st_mtime_ns for path in kept] == stamps


def test_a_cluster_that_loses_a_worker(serial, tmp_path, launch, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(distributed.utils, "_get_ip", lambda *args, **kwargs: "127.0.0.1")
    contact = tmp_path / "scheduler.json"
    launch("-c", DASK, "scheduler", "--port", 0, "--scheduler-file", contact, *LOOPBACK)
    wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    workers = [launch("-c", DASK, "worker", address, "--no-nanny", "--nthreads", 1, *LOOPBACK) for _ in range(2)]
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=90)

    def kill_one(task, done, total):
        if done > total / 4:
            workers[0].kill()

    fsel.simulate(STUDY, replications=REPLICATIONS, out=tmp_path / "out", scheduler=address, progress=kill_one)
    assert workers[0].poll() is not None
    assert tables(tmp_path / "out") == serial


def test_a_changed_study_never_overwrites_unasked(run, write, tmp_path):
    text, options = STUDY.read_text(), ("--replications", 5, "--out", tmp_path / "out")
    assert run("simulate", write("s.toml", text), *options).status == 0
    before = tables(tmp_path / "out")
    assert run("simulate", write("s.toml", f"# a comment\n{text}"), *options).status == 0
    changed = write("s.toml", text.replace("0.3*g", "0.4*g"))
    refused = run("simulate", changed, *options)
    assert (refused.status, "another study file" in refused.err) == (2, True)
    assert tables(tmp_path / "out") == before
    assert run("simulate", changed, *options, "--overwrite").status == 0
    assert tables(tmp_path / "out") != before


def test_files_that_are_not_a_studys_are_left_alone(run, write, tmp_path):
    mine = write("fits.csv", "mine")
    assert run("simulate", STUDY, "--out", tmp_path, "--overwrite").status == 2
    assert mine.read_text() == "mine"

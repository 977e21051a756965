"""The command line as a process, when its surroundings misbehave."""

import os
import signal
import subprocess
import sys

import pytest
from support import EXAMPLES

from fsel.cli import COMMANDS

FIT = [sys.executable, "-m", "fsel", "fit", EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger.csv"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(run, command):
    assert command in run("--help").out
    assert "--json" in run(command, "--help").out


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run(FIT, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "error: Cannot write the output: No space left on device.\n")


def test_a_closed_pipe():
    with subprocess.Popen(FIT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_an_interruption():
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": as_in_a_terminal}
    with subprocess.Popen([*FIT, "--bootstrap", "100000"], text=True, **pipes) as process:
        assert "Bootstrap" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, out, err.strip()) == (130, "", "Interrupted.")


def test_a_plain_fit_loads_no_heavy_package():
    done = subprocess.run([FIT[0], "-X", "importtime", *FIT[1:]], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not loaded & {"pandas", "sympy", "numba", "matplotlib", "scipy.stats", "scipy.optimize", "jinja2"}


def test_data_in_place_of_the_model(run):
    done = run("fit", EXAMPLES / "holzinger.csv", EXAMPLES / "holzinger.fa")
    assert (done.status, "is a data file" in done.err) == (2, True)


def test_an_example_is_copied_once_and_runs(run, tmp_path):
    assert run("example", "holzinger", tmp_path).status == 0
    assert "85.306" in run("fit", tmp_path / "holzinger.fa", tmp_path / "holzinger.csv").out
    assert run("example", "holzinger", tmp_path).status == 2

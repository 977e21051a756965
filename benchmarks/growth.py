"""Time every command and its Python call at a usual size, and with far more rows, items, groups or replications.

Run: python benchmarks/growth.py [pattern ...], where a pattern such as 'fit*:rows' picks jobs and sizes.
Each timing has a process of its own. The Python call starts from a DataFrame, after a small call has loaded the
libraries, and includes the JSON and the text report. The command starts from a CSV file, and its peak memory is given.
"""

import fnmatch
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import harness
import numpy as np
import pandas as pd

import fsel

PATIENCE = int(os.environ.get("PATIENCE", 300))
SIZES = {  # items, factors, rows, groups
    "warm": (12, 3, 300, 2),
    "usual": (20, 4, 1_000, 2),
    "rows": (20, 4, 100_000, 2),
    "items": (200, 10, 5_000, 2),
    "groups": (20, 4, 10_000, 20),
    "million": (30, 5, 1_000_000, 2),
    "tenfold": (20, 4, 1_000, 2),  # with ten times the replications or the rival models
}
PLAIN, GROUPED = ("usual", "rows", "items"), ("usual", "rows", "items", "groups")
REPEATED = (*PLAIN, "tenfold")
EXTRAS = {"modindices": True, "residuals": True, "reliability": True}
JOBS = {  # command, the share missing, options, sizes
    "check": ("check", 0, {}, PLAIN),
    "convert": ("convert", 0, {"to": "mplus"}, ("usual", "items")),
    "diagram": ("diagram", 0, {"out": "model.svg"}, ("usual", "items")),
    "fit": ("fit", 0, EXTRAS, (*PLAIN, "million")),
    "fit-gaps": ("fit", 0.02, EXTRAS, (*PLAIN, "million")),
    "fit-report": ("fit", 0, {"report": "fit.html"}, PLAIN),
    "fit-groups": ("fit", 0.02, {"group": "site", "group_equal": "loadings,intercepts"}, GROUPED),
    "fit-mlr": ("fit", 0, {"estimator": "mlr"}, PLAIN),
    "fit-mlr-gaps": ("fit", 0.02, {"estimator": "mlr"}, PLAIN),
    "fit-ordered": ("fit", 0.02, {"ordered": "all"}, PLAIN),
    "fit-bootstrap": ("fit", 0, {"bootstrap": 1000, "seed": 1}, REPEATED),
    "fit-cutoffs": ("fit", 0, {"cutoffs": True, "seed": 1}, PLAIN),
    "fit-bayes": ("fit", 0, {"estimator": "bayes", "seed": 1}, PLAIN),
    "fit-bayes-gaps": ("fit", 0.02, {"estimator": "bayes", "seed": 1}, PLAIN),
    "fit-bayes-hmc": ("fit", 0, {"estimator": "bayes", "std_lv": True, "seed": 1}, PLAIN),
    "compare": ("compare", 0, {"lcv": True, "seed": 1}, REPEATED),
    "compare-gaps": ("compare", 0.02, {"lcv": True, "seed": 1}, PLAIN),
    "compare-ordered": ("compare", 0.02, {"ordered": "all", "seed": 1}, PLAIN),
    "compare-bayes": ("compare", 0, {"bayes": True, "seed": 1}, PLAIN),
    "compare-structures": ("compare", 0, {"structures": True, "seed": 1}, PLAIN),
    "invariance": ("invariance", 0.02, {"group": "site"}, GROUPED),
    "invariance-ordered": ("invariance", 0.02, {"group": "site", "ordered": "all"}, GROUPED),
    "select": ("select", 0, {"candidates": "all", "seed": 1}, PLAIN),
    "efa": ("efa", 0.02, {"exclude": "site", "seed": 1}, PLAIN),
    "explore": ("explore", 0.02, {"exclude": "site", "seed": 1}, PLAIN),
    "explore-ordered": ("explore", 0.02, {"exclude": "site", "ordered": "all", "seed": 1}, PLAIN),
    "refine": ("refine", 0.02, {"seed": 1}, PLAIN),
    "simulate": ("simulate", 0, {"replications": 1000}, REPEATED),
    "simulate-mlr": ("simulate", 0, {"replications": 200}, ("usual", "tenfold")),
    "describe": ("describe", 0.02, {}, (*PLAIN, "million")),
    "scores": ("scores", 0.02, {}, PLAIN),
    "scores-ordered": ("scores", 0.02, {"ordered": "all"}, PLAIN),
}
LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=open("out", "w"), stderr=open("err", "w")).pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss // 1024, os.waitstatus_to_exitcode(status))
"""
"""A process starts with its parent's peak memory, so a small one starts those that are measured."""


def inputs(job, size):
    """The model files by name, generated five-point answers, and the options."""
    (command, incomplete, options, _), (items, factors, rows, groups) = JOBS[job], SIZES[size]
    data = (harness.cfa_data(items, factors, rows, seed=77, missing=incomplete) * 1.1 - 0.2).round().clip(1, 5)
    data["site"] = np.arange(rows) % groups + 1
    models = {"simple": harness.cfa_text(items, factors)}
    if command == "compare" and "structures" not in options:
        models["cross"] = models["simple"] + f"f1 =~ y{items}\n"
        models["linked"] = models["simple"] + f"y2 ~~ y{items - 1}\n"
        if size == "tenfold":
            models |= {
                f"link{item}": models["simple"] + f"y{item % 19 + 1} ~~ y{(item % 19 + 2 + item // 19) % 20 + 1}\n"
                for item in range(27)
            }
    if size == "tenfold":
        options = {key: value * 10 if key in ("bootstrap", "replications") else value for key, value in options.items()}
    if command == "simulate":
        return {"study": study(models["simple"], rows, "mlr" if "mlr" in job else "ml")}, data, options
    if command == "efa":
        options = {**options, "factors": factors}
    return ({} if command in ("efa", "explore") else models), data, options


def study(model, rows, estimator):
    population = model.replace("y", "0.7*y")
    return f"""format = 1
title = "Growth"
seed = 1
estimator = "{estimator}"
grid.n = {rows}
[populations.plain]
model = {population!r}
candidates.simple = {model!r}
candidates.linked = {model + "y1 ~~ y2"!r}
""".replace("'", '"')


def call(job, models, data, options):
    command, model = JOBS[job][0], models.get("simple")
    if command in ("check", "diagram"):
        result = fsel.compile(model)
        return result.diagram() if command == "diagram" else result
    if command == "simulate":
        return fsel.simulate(tomllib.loads(models["study"]), **options)
    if command == "fit":
        result = fsel.compile(model).fit(data, **{key: value for key, value in options.items() if key != "report"})
        if "report" in options:
            with tempfile.TemporaryDirectory() as folder:
                result.save_report(Path(folder, options["report"]))
        return result
    arguments = {"compare": (models, data), "describe": (data, model), "efa": (data,), "explore": (data,)}
    return getattr(fsel, command)(*{"convert": (model,), **arguments}.get(command, (model, data)), **options)


def python_seconds(job, size):
    for given in (inputs(job, "warm"), inputs(job, size)):
        began = time.perf_counter()
        result = call(job, *given)
        getattr(result, "to_dict", dict)(), str(result)
    return time.perf_counter() - began


def run(arguments, folder):
    """Wall seconds, peak megabytes and exit status of a process, which leaves the files out and err in the folder."""
    command = [sys.executable, "-c", LAUNCHER, "timeout", str(PATIENCE), sys.executable, *arguments]
    seconds, memory, status = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split()
    return float(seconds), int(memory), int(status)


def measure(job, size, folder):
    models, data, options = inputs(job, size)
    for name, text in models.items():
        Path(folder, f"{name}.fa").write_text(text)
    data.astype(pd.Int8Dtype()).to_csv(Path(folder, "data.csv"), index=False)
    flags = [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()]
    files = [
        *(f"{name}.fa" for name in models),
        *["data.csv"] * (JOBS[job][0] not in ("convert", "diagram", "simulate")),
    ]
    seconds, memory, status = run(["-m", "fsel", JOBS[job][0], *files, *flags], folder)
    if status == 124:
        return f"over {PATIENCE} s | | {memory:,} MB"
    if status:
        return f"{seconds:.2f} s | exit {status}: {Path(folder, 'err').read_text()[-200:]!r} | {memory:,} MB"
    run([str(Path(__file__).resolve()), "--python", job, size], folder)
    python = Path(folder, "out").read_text()
    return f"{seconds:.2f} s | {float(python or 'nan'):.3f} s | {memory:,} MB"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--python"]:
        sys.exit(print(python_seconds(*sys.argv[2:])))
    print("| job | size | command | Python | peak memory |\n| --- | --- | --- | --- | --- |")
    for size in SIZES:
        for job, (*_, sizes) in JOBS.items():
            if size in sizes and any(fnmatch.fnmatch(f"{job}:{size}", pattern) for pattern in sys.argv[1:] or "*"):
                with tempfile.TemporaryDirectory() as folder:
                    print(f"| {job} | {size} | {measure(job, size, folder)} |", flush=True)

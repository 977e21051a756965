"""Maximum likelihood against lavaan and semopy. Run: python benchmarks/ml.py"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from harness import cfa_data, cfa_text, median_seconds, r_seconds, report, report_memory

# isort: split
import pandas as pd
import semopy

import fsel

LAVAAN = "fit <- cfa(model, data{}); parameterEstimates(fit, standardized = TRUE); same_measures(fit)"


def full_fit(text, data):
    fit = fsel.compile(text).fit(data)
    assert fit.converged
    return fit.parameters, fit.measures


def semopy_fit(text, data):
    model = semopy.Model(text)
    model.fit(data)
    return model.inspect(std_est=True), semopy.calc_stats(model)


def single(items, factors, n, target):
    text, data = cfa_text(items, factors), cfa_data(items, factors, n)
    # In turns, since a shared machine's speed drifts.
    turns = [[median_seconds(partial(fit, text, data), 0.5) for fit in (full_fit, semopy_fit)] for _ in range(9)]
    ours, theirs = sorted(turns, key=lambda turn: turn[1] / turn[0])[4]
    peers = {"semopy": theirs, "lavaan": r_seconds(LAVAAN.format(""), data, model=text)}
    report(f"full fit, {items} items, {factors} factors, n = {n:,}", ours, peers, target)


def many():
    text, sets = cfa_text(12, 3), [cfa_data(12, 3, 300, seed) for seed in range(100)]

    def with_semopy():
        model = semopy.Model(text)
        for data in sets:
            model.fit(data)
            semopy.calc_stats(model)

    setup = "sets <- split(data, rep(1:100, each = 300))"
    peers = {
        "semopy": median_seconds(with_semopy),
        "lavaanList": r_seconds(
            "cfaList(model, dataList = sets, fun = same_measures)", pd.concat(sets), setup, model=text
        ),
    }
    ours = median_seconds(lambda: fsel.compile(text).fit_many(sets).measures)
    report("`fit_many`, 100 data sets of 12 items", ours, peers, 50)


def fiml():
    text, data = cfa_text(30, 5), cfa_data(30, 5, 1000, missing=0.03)
    peers = {"lavaan": r_seconds(LAVAAN.format(", missing = 'ml'"), data, model=text)}
    report("FIML, 30 items, n = 1,000, 3% missing", median_seconds(lambda: full_fit(text, data)), peers, 50)


def process():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.fa").write_text(cfa_text(9, 3))
        cfa_data(9, 3, 300).to_csv(Path(folder, "data.csv"), index=False)
        script = (
            'library(lavaan); fit <- cfa(readLines("model.fa"), read.csv("data.csv")); '
            "summary(fit, fit.measures = TRUE, standardized = TRUE)"
        )
        commands = [shutil.which("fsel"), "fit", "model.fa", "data.csv"], ["Rscript", "-e", script]
        ours, theirs = (
            median_seconds(lambda c=command: subprocess.run(c, cwd=folder, capture_output=True, check=True), 5)
            for command in commands
        )
    report("`fsel fit` as a whole process, 9 items", ours, {"Rscript with lavaan": theirs}, 1 / 1.3)


def memory():
    setup = "from harness import *; data = cfa_data(300, 30, 3000)"
    report_memory("300 items, 30 factors", setup, "fsel.compile(cfa_text(300, 30)).fit(data)")


if __name__ == "__main__":
    single(9, 3, 300, 3)
    single(30, 5, 1000, 10)
    single(100, 10, 2000, 30)
    many()
    fiml()
    process()
    memory()

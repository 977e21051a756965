"""The design of Morgan et al. (2015), whole in fsel on one core, and a sample of it in lavaan.

Run: python benchmarks/simulate.py
"""

import time
from pathlib import Path

from harness import report, run_r

# isort: split
import pandas as pd

import fsel
from fsel.analyses.simulate.read import read_study
from fsel.syntax.toml import toml_file

STUDY = Path(__file__).parents[1] / "examples" / "morgan2015" / "study.toml"
SAMPLE = 10

LAVAAN = """
fit_all <- function(set) for (model in list(bifactor, correlated, higher))
  try(same_measures(cfa(model, set, orthogonal = identical(model, bifactor), se = "none")), silent = TRUE)
sets <- split(data[-1], data$set)
fit_all(sets[[1]])
cat(system.time(for (set in sets) fit_all(set))[["elapsed"]])
"""


def lavaan_seconds(study):
    """Fits and indices only: drawing the data is not counted."""
    total = 0.0
    for seed, cell in enumerate(study.cells):
        sets = fsel.compile(cell.population.text).simulate(cell.settings["n"], sets=SAMPLE, seed=seed)
        stacked = pd.concat(sets, keys=range(SAMPLE), names=["set"]).reset_index("set")
        texts = {name: fsel.Model(model).text for name, model in cell.candidates.items()}
        total += float(run_r(LAVAAN, stacked, **texts))
    return total * study.replications / SAMPLE


if __name__ == "__main__":
    began = time.perf_counter()
    fsel.simulate(STUDY, jobs=1)
    ours = time.perf_counter() - began
    theirs = lavaan_seconds(read_study(toml_file(STUDY), str(STUDY), STUDY.parent))
    report("the Morgan design, 36,000 fits", ours, {"lavaan (from 360 fits)": theirs}, 100)

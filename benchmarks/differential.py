"""Fit random models to random data in fsel and in lavaan, and sort out the disagreements.

Run: python benchmarks/differential.py [models] [folder that keeps lavaan's answers between runs]
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import run_r

# isort: split
import pandas as pd

import fsel

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from random_models import random_case

MEASURES = ("chisq", "df", "npar", "logl", "baseline_chisq", "baseline_df", "cfi", "rmsea", "rmsea_ci_upper", "srmr")
TOLERANCE = 2e-3
"""For measures, relative above 1. Estimates may differ by ten times this, in standard errors."""

LAVAAN = """
for (path in list.files(folder, "json$", full.names = TRUE)) {
  if (file.exists(sub("json$", "out", path))) next
  case <- jsonlite::fromJSON(path)
  answer <- try(silent = TRUE, {
    fit <- do.call("sem", c(list(case$model, read.csv(sub("json$", "csv", path)), bad.marker.crit = 0), case$options))
    list(measures = as.list(fitMeasures(fit, strsplit(measures, " ")[[1]])),
         rows = parameterEstimates(fit, standardized = TRUE))
  })
  if (inherits(answer, "try-error")) answer <- NA
  jsonlite::write_json(answer, sub("json$", "out", path), auto_unbox = TRUE, digits = NA, na = "null")
}
"""


def outcome(fit, theirs):
    if theirs is None:
        return "only fsel converged" if fit.converged else "neither converged"
    if not fit.converged:
        return "only lavaan converged"
    measures = {name: theirs["measures"][name.replace("_", ".")] for name in MEASURES}
    if (
        abs(gap := fit.measures["logl"] - measures["logl"]) > 0.005
        and abs(fit.measures["chisq"] - measures["chisq"]) > 0.01
    ):
        return f"{'fsel' if gap > 0 else 'lavaan'} found the higher likelihood"
    off = [name for name, value in measures.items() if abs(fit.measures[name] - value) > TOLERANCE * max(1, abs(value))]
    rows = pd.DataFrame(theirs["rows"])
    rows = rows.assign(group=rows.get("group", 1)).merge(fit.parameters, on=["lhs", "op", "rhs", "group"])
    unit = rows.se_y.where(rows.se_y > 0)
    errors = {"est": (rows.est_x - rows.est_y) / unit / 10, "se": (rows.se_x - rows.se_y) / unit / 5}
    errors["std"] = (rows["std.all"] - rows.std_all) / rows.std_all.abs().clip(lower=1)
    off += [name for name, gap in errors.items() if gap.abs().max() > TOLERANCE]
    off += ["rows"] * (len(rows) != len(fit.parameters))
    return f"same optimum, different {', '.join(off)}" if off else "agree"


def main(count=1000, keep=None):
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or scratch
        cases = {seed: random_case(seed) for seed in range(int(count))}
        for seed, (text, data, options) in cases.items():
            theirs = {name.replace("_", "."): value for name, value in options.items()}
            theirs |= {"missing": "ml.x"} if data.isna().any(axis=None) else {}
            Path(folder, f"{seed}.json").write_text(json.dumps({"model": text, "options": theirs}))
            data.to_csv(Path(folder, f"{seed}.csv"), index=False)
        run_r(LAVAAN, folder=folder, measures=" ".join(MEASURES).replace("_", "."))
        for seed, (text, data, options) in cases.items():
            theirs = json.loads(Path(folder, f"{seed}.out").read_text())
            found[outcome(fsel.compile(text).fit(data, estimator="ml", **options), theirs)].append(seed)
    for kind, seeds in sorted(found.items(), key=lambda item: -len(item[1])):
        print(f"{len(seeds):5} {kind}" + f": seeds {seeds}" * (kind != "agree"))


if __name__ == "__main__":
    main(*sys.argv[1:])

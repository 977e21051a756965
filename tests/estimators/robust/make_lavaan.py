"""Store lavaan's results for cases.py. Needs Rscript with lavaan and jsonlite. Run: python make_lavaan.py"""

import json
import subprocess
import tempfile
from pathlib import Path

from cases import DATA, DIFFERENCES, FITS, SAME_ORDER, TWO

MEASURES = """npar chisq df baseline.chisq baseline.df cfi tli rmsea srmr chisq.scaled pvalue.scaled cfi.scaled
tli.scaled rmsea.scaled rmsea.ci.lower.scaled rmsea.ci.upper.scaled rmsea.pvalue.scaled baseline.chisq.scaled
chisq.scaling.factor cfi.robust tli.robust rmsea.robust rmsea.ci.lower.robust rmsea.ci.upper.robust"""
_SWITCHES = {True: "TRUE", False: "FALSE"}
PRELUDE = """
suppressMessages(library(lavaan))
options(warn = -1)
out <- list(version = as.character(packageVersion("lavaan")))
summarize <- function(fit, wanted) {
  measures <- unclass(fitMeasures(fit))
  rows <- parameterEstimates(fit)
  std <- standardizedSolution(fit)
  group <- if (is.null(rows$group)) 1 else rows$group
  name <- paste0(rows$lhs, rows$op, ifelse(rows$op == ":=", "", rows$rhs), ifelse(group > 1, paste0("#", group), ""))
  values <- cbind(rows$est, rows$se, std$est.std, std$se)
  list(measures = as.list(measures[intersect(wanted, names(measures))]),
       parameters = setNames(lapply(seq_along(name), function(i) values[i, ]), name))
}
"""


def r_value(value):
    return (
        f"c({', '.join(map(json.dumps, value))})"
        if isinstance(value, list)
        else _SWITCHES.get(value) or json.dumps(value)
    )


def call(model, data, options):
    options = dict(options)
    if "ordered" in options and options.get("estimator") == "uls":
        options["estimator"] = "ulsmv"
    if options.pop("random_x", False):
        options["fixed.x"] = False
    if "incomplete" in data:
        options["missing"] = "pairwise" if "ordered" in options else "ml.x" if "covariate" in data else "ml"
    arguments = "".join(f", {name.replace('_', '.')} = {r_value(value)}" for name, value in options.items())
    if "parameterization" in options:  # the loss is flat in the items' units, and lavaan's default stops short
        arguments += ", control = list(rel.tol = 1e-14, x.tol = 1e-12), optim.force.converged = TRUE"
    return f'sem({json.dumps(model)}, read.csv("{data}.csv"), bad.marker.crit = 0{arguments})'


def main():
    lines = [PRELUDE]
    for name, case in FITS.items():
        lines.append(f'try(out$fits[["{name}"]] <- summarize({call(*case)}, {r_value(MEASURES.split())}))')
    for name, (data, options, further, method) in DIFFERENCES.items():
        lines.append(f"narrow <- {call(TWO, data, options | further)}; wide <- {call(SAME_ORDER, data, options)}")
        lines.append(
            f'try(out$differences[["{name}"]] <- lavTestLRT(narrow, wide, method = "{method}")[2, "Chisq diff"])'
        )
    lines.append('cat(jsonlite::toJSON(out, auto_unbox = TRUE, digits = 6, na = "null"))')
    with tempfile.TemporaryDirectory() as folder:
        for name, make in DATA.items():
            make().to_csv(Path(folder, f"{name}.csv"), index=False)
        Path(folder, "run.R").write_text("\n".join(lines))
        done = subprocess.run(["Rscript", "run.R"], cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    Path(__file__).with_name("lavaan.json").write_text(done.stdout + "\n")


if __name__ == "__main__":
    main()

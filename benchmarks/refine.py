"""One realignment pass against the same refits in lavaan. Run: python benchmarks/refine.py

fsel does the whole pass: 51 items × 2 other scales × 15 folds = 1,530 refits, with their held-out scores.
lavaan is timed on a sample of those refits (all 15 folds of 4 moves), and its time is scaled up to 1,530.
It gets the training covariances ready made, starts from its fit to all the rows, and skips errors and tests.
"""

from harness import cfa_data, cfa_text, median_seconds, report, run_r

# isort: split
import numpy as np

import fsel
from fsel.analyses.refine.search import realignment_pass
from fsel.analyses.refine.structure import read_structure
from fsel.analyses.refine.trials import first_trial
from fsel.analyses.shared.prepare import prepare
from fsel.data.folds import assign_folds
from fsel.data.options import DataOptions
from fsel.io.read import open_table

ITEMS, FACTORS, FOLDS, PEOPLE, SAMPLED = 51, 3, 15, 103, 4

LAVAAN = """
items <- data[names(data) != "fold"]
outside <- lapply(split(seq_len(nrow(data)), data$fold), function(held) items[-held, ])
covariances <- lapply(outside, cov)
refit <- function(model, cov, n, start = "default") cfa(model, sample.cov = cov, sample.nobs = n, std.lv = TRUE,
  start = start, se = "none", test = "none", baseline = FALSE, h1 = FALSE, loglik = FALSE, check.post = FALSE)
seconds <- 0
for (model in strsplit(models, ";")[[1]]) {
  whole <- refit(model, cov(items), nrow(items))
  seconds <- seconds + system.time(
    fits <- Map(function(cov, rows) refit(model, cov, nrow(rows), whole), covariances, outside), gcFirst = FALSE
  )[["elapsed"]]
  logl <- Map(function(fit, rows, held) {
    sigma <- fitted(fit)$cov[names(items), names(items)]
    -sum(mahalanobis(held, colMeans(rows), sigma) + determinant(2 * pi * sigma)$modulus[1]) / 2
  }, fits, outside, split(items, data$fold))
  cat(format(exp(sum(unlist(logl)) / prod(dim(items))), digits = 12), "")
}
cat(seconds)
"""


def one_pass(data):
    model, sample = prepare(fsel.compile(cfa_text(ITEMS, FACTORS)).compiled, open_table(data), DataOptions())
    current = first_trial(read_structure(model), assign_folds(sample, column="fold"))
    return current, realignment_pass(current)


def lavaan_text(structure):
    return "\n".join(f"{scale} =~ {' + '.join(structure.items_of(scale))}" for scale in structure.scales)


if __name__ == "__main__":
    data = cfa_data(ITEMS, FACTORS, PEOPLE).assign(fold=np.arange(PEOPLE) % FOLDS)
    current, moves = one_pass(data)
    assert len(moves) == ITEMS * (FACTORS - 1)
    sampled = [moves[index] for index in np.random.default_rng(1).choice(len(moves), SAMPLED, replace=False)]
    models = ";".join(lavaan_text(current.structure.moved(*move[:3])) for move in sampled)
    *scores, seconds = map(float, run_r(LAVAAN, data, models=models).split())
    np.testing.assert_allclose(scores, [current.lcv * (1 + move.gain / 100) for move in sampled], atol=1e-5)
    peers = {f"lavaan (scaled up from {SAMPLED * FOLDS} of 1,530 refits)": seconds * len(moves) / SAMPLED}
    report("one realignment pass, 51 items, 3 factors, 15 folds", median_seconds(lambda: one_pass(data), 8), peers, 30)

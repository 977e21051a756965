"""The bootstrap of `fsel compare`: its speed against lavaan, and its level where the χ² test fails.

Run: python benchmarks/compare.py          the timing
     python benchmarks/compare.py level    the study of the level, which takes some minutes
"""

import sys

from harness import cfa_data, cfa_text, median_seconds, r_seconds, report

from fsel.engine.likelihood import Likelihood

# isort: split
import numpy as np

import fsel
from fsel.algebra.ram import observed_moments
from fsel.comparison.bootstrap import chisq_difference, refitted
from fsel.comparison.criteria import lrt_pvalue
from fsel.comparison.nesting import relations
from fsel.compiler.footing import same_footing
from fsel.data.generate import draw_moments
from fsel.engine.embedding import no_worse
from fsel.engine.search import fit_model
from fsel.stats.moments import Moments

SAMPLES, LAVAAN_SAMPLES = 1000, 100
LAVAAN = """
set.seed(1)
h0 <- cfa(simple, data, se = "none", baseline = FALSE)
h1 <- cfa(cross, data, se = "none", baseline = FALSE)
difference <- function(fit) {
  rival <- cfa(cross, sample.cov = lavInspect(fit, "sampstat")$cov, sample.nobs = nrow(data),
               sample.cov.rescale = FALSE, start = h1, se = "none", baseline = FALSE)
  lavInspect(fit, "test")[[1]]$stat - lavInspect(rival, "test")[[1]]$stat
}
"""


def speed():
    """lavaan's time is proportional to the number of samples, so it is timed on 100 of them and multiplied by 10."""
    simple, data = cfa_text(12, 3), cfa_data(12, 3, 300)
    cross = simple + "f1 =~ y5\n"

    def ours():
        pair = fsel.compare({"simple": simple, "cross": cross}, data, bootstrap=SAMPLES, seed=1).to_dict()["pairs"][0]
        assert pair["bootstrap"]["samples"] == SAMPLES

    call = f"stopifnot(all(lavBootstrap(h0, {LAVAAN_SAMPLES}, type = 'parametric', fun = difference) > -1e-6))"
    lavaan = r_seconds(call, data, LAVAAN, simple=simple, cross=cross) * SAMPLES / LAVAAN_SAMPLES
    peers = {f"lavaan, scaled up from {LAVAAN_SAMPLES} samples": lavaan}
    report(f"bootstrap of two 12-item models, {SAMPLES:,} samples", median_seconds(ours), peers, 100)


def level(studies=1000, samples=99, alpha=0.05, seed=1):
    """A true one-factor model of 8 items, n = 300, tested against an added unrestricted factor.

    With 99 samples the test rejects if at most 4 reach the observed difference. So a data set is settled, with
    the decision that all 99 would give, as soon as 5 have; the data sets still open are refitted as one batch.
    """
    one = cfa_text(8, 1)
    two = one + "f2 =~ y2 + y3 + y4 + y5 + y6 + y7 + y8\nf1 ~~ 0*f2\n"
    models = same_footing({"one": fsel.compile(one).compiled, "two": fsel.compile(two).compiled})[0]
    (relation,) = relations(models)
    assert relation.singular
    random, n, loadings = np.random.default_rng(seed), np.array([300]), np.linspace(0.5, 0.8, 8)
    population = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    data = draw_moments(np.zeros((1, 8)), population[None], n, studies, random)
    null = fit_model(models["one"], Likelihood(data))
    observed = chisq_difference(null, no_worse(fit_model(models["two"], Likelihood(data)), null))
    means, covs = observed_moments(models["one"].layout, null.values)
    reached, undecided = np.zeros(studies), np.arange(studies)
    for _ in range(samples):
        each = [draw_moments(means[study], covs[study], n, 1, random) for study in undecided]
        drawn = Moments(*(np.concatenate([getattr(own, part) for own in each]) for part in ("n", "mean", "cov")))
        differences = refitted(relation, *models.values(), drawn, (null.values[undecided], None))[0]
        reached[undecided] += differences >= observed[undecided]
        undecided = np.flatnonzero((1 + reached) / (1 + samples) <= alpha)
    plain = (lrt_pvalue(observed, np.array(models["one"].df - models["two"].df)) < alpha).mean()
    print(f"Of {studies:,} samples from a true one-factor model, at a nominal {alpha:.0%},")
    print(f"the χ² test rejects {plain:.1%} and the bootstrap {len(undecided) / studies:.1%} (target 2.8 to 7.4%).")


if __name__ == "__main__":
    level() if sys.argv[1:] == ["level"] else speed()

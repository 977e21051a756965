"""Effective draws against CmdStan, with the factors integrated out. Run: CMDSTAN=folder python benchmarks/bayes.py

Both sides run one chain under the same priors, and are timed to 1,000 effective draws (bulk) of the worst parameter,
warm-up included. fsel's time also includes compiling the model text and reducing the data; Stan's is its own clock.
The Stan program is compiled on the first run, and kept in a temporary folder of the user's own.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import cfa_data, cfa_text, median_seconds, report

# isort: split
import numpy as np
import pandas as pd

import fsel
from fsel.estimators.bayes.mixing import mixing_of

STAN = """
data {
  int n; int p; int q;
  array[p] int factor_of; array[p] int slot;  // slot is 0 for a marker
  vector[p] sample_mean; matrix[p, p] scatter_root;
}
parameters { vector[p - q] loading; vector[p] intercept; vector<lower=0>[p] residual; cov_matrix[q] phi; }
model {
  matrix[p, q] lambda = rep_matrix(0, p, q);
  for (j in 1:p) {
    lambda[j, factor_of[j]] = slot[j] ? loading[slot[j]] : 1;
    if (slot[j]) loading[slot[j]] ~ normal(0, 2 * sqrt(residual[j]));
  }
  intercept ~ normal(3, 10 * sqrt(residual));
  residual ~ inv_gamma(1, 0.1);
  phi ~ inv_wishart(q + 1, 0.2 * identity_matrix(q));
  matrix[p, p] root = cholesky_decompose(add_diag(tcrossprod(lambda * cholesky_decompose(phi)), residual));
  matrix[p, p + 1] white = mdivide_left_tri_low(root, append_col(scatter_root, sqrt(n) * (sample_mean - intercept)));
  target += -n * sum(log(diagonal(root))) - 0.5 * dot_self(to_vector(white));
}
"""
PRIORS = {
    "loadings": {"mean": 0, "variance": 4},
    "intercepts": {"mean": 3, "variance": 100},
    "residuals": {"shape": 1, "scale": 0.1},
    "factors": {"scale": 0.2},
}
EFFECTIVE = 1000
STAN_WARMUPS, STAN_DRAWS = (150, 400), 3000


def stan_program():
    if "CMDSTAN" not in os.environ:
        sys.exit("Set CMDSTAN to the folder that holds CmdStan's makefile.")
    folder = Path(tempfile.gettempdir(), f"fsel-stan-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        sys.exit(f"{folder} belongs to someone else.")
    program = folder / f"cfa_{hashlib.sha256(STAN.encode()).hexdigest()[:12]}"
    if not program.exists():
        program.with_suffix(".stan").write_text(STAN)
        subprocess.run(["make", "-C", os.environ["CMDSTAN"], str(program)], check=True, stdout=subprocess.DEVNULL)
    return program


def stan_run(data, factors, warmup):
    """The seconds to the wanted effective size, and the posterior means of the free loadings."""
    n, p = data.shape
    factor_of = np.repeat(np.arange(1, factors + 1), p // factors)
    free = np.r_[False, factor_of[1:] == factor_of[:-1]]
    given = {"n": n, "p": p, "q": factors, "factor_of": factor_of, "slot": np.cumsum(free) * free}
    given |= {"sample_mean": data.mean(), "scatter_root": np.linalg.cholesky(data.cov() * (n - 1))}
    start = {"loading": np.ones(p - factors), "intercept": data.mean(), "residual": data.var() / 2}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("data", given), ("start", start | {"phi": np.eye(factors) / 2})):
            Path(folder, f"{name}.json").write_text(json.dumps({k: np.asarray(v).tolist() for k, v in values.items()}))
        options = (
            f"sample num_warmup={warmup} num_samples={STAN_DRAWS} data file=data.json init=start.json random seed=1"
        )
        subprocess.run([stan_program(), *options.split()], cwd=folder, check=True, capture_output=True)
        text, draws = Path(folder, "output.csv").read_text(), pd.read_csv(Path(folder, "output.csv"), comment="#")
    warm, sampling = (float(re.search(rf"([\d.]+) seconds \({part}", text)[1]) for part in ("Warm-up", "Sampling"))
    effective = mixing_of(draws.filter(regex=r"\.").to_numpy()[None]).ess_bulk.min()
    return warm + sampling * EFFECTIVE / effective, draws.filter(like="loading").mean().to_numpy()


def fit(text, data, draws):
    return fsel.compile(text).fit(data, estimator="bayes", priors=PRIORS, chains=1, draws=draws, seed=1)


def effective_draws(items, factors, n, target):
    text, data = cfa_text(items, factors), cfa_data(items, factors, n)
    long = fit(text, data, 40_000).draws
    needed = int(EFFECTIVE * long.shape[1] / mixing_of(long).ess_bulk.min())
    seconds, loadings = min((stan_run(data, factors, warmup) for warmup in STAN_WARMUPS), key=lambda run: run[0])
    np.testing.assert_allclose(long[0, :, : len(loadings)].mean(0), loadings, atol=0.03)
    ours = median_seconds(lambda: fit(text, data, needed))
    report(f"1,000 effective draws of the worst parameter, {items} items", ours, {"Stan": seconds}, target)


def criteria():
    text, data = cfa_text(12, 3), cfa_data(12, 3, 300)
    posterior, seconds = fit(text, data, 4000).posterior, {}
    for name in ("bic", "dic", "looic", "log_marginal"):
        began = time.perf_counter()
        posterior.measure(name)
        seconds[name] = time.perf_counter() - began
    print("12 items, 4,000 draws, each in turn:", ", ".join(f"{k} {1000 * v:.0f} ms" for k, v in seconds.items()))


def search():
    data, began = cfa_data(25, 5, 2800, missing=0.007), time.perf_counter()
    found = fsel.select(cfa_text(25, 5), data, candidates="all", seed=1)
    seconds, error = time.perf_counter() - began, found.search.errors.max()
    print(
        f"select, 80 candidates, n = 2,800 with missing values: {seconds:.1f} s, largest Monte Carlo error {error:.3f}"
    )


if __name__ == "__main__":
    effective_draws(9, 3, 300, 4)
    effective_draws(30, 5, 1000, 10)
    criteria()
    search()

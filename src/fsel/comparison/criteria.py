"""Criteria, and the rules that choose by them (Lu, Chow and Loken 2017; Morgan et al. 2015).

Measures are arrays (..., m) over m models, NaN where a fit failed. A choice is a mask of the same shape.
"""

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Mask
from fsel.inference.fit_indices import chisq_pvalue, rmsea_measures

HIGHER_IS_BETTER = ("cfi", "tli", "lcv", "log_marginal")
INFORMATION_CRITERIA = ("aic", "bic", "abic")
CRITERIA = ("chisq", "cfi", "tli", "rmsea", "srmr", *INFORMATION_CRITERIA)
BAYESIAN_CRITERIA = ("dic", "waic", "looic", "log_marginal")
CUTOFFS = {"cfi": 0.95, "tli": 0.95, "rmsea": 0.05, "srmr": 0.05}
"""The conventional values of Lu, Chow and Loken (2017), with TLI's for CFI. Studies default to them."""
GOOD_FIT = {"cfi": 0.95, "tli": 0.95, "rmsea": 0.06, "srmr": 0.08}
"""Those of Hu and Bentler (1999), by which real data are judged."""
NEGLIGIBLE = 0.05
"""The RMSEA of a difference in χ², below which a restriction is as good as true."""

_ROUNDING = {"lcv": 1e-9, "cfi": 1e-8, "tli": 1e-8, "rmsea": 1e-7, "srmr": 1e-7}


def shortfall(name: str, values: Array) -> Array:
    """How far each model is behind the best."""
    losses = -values if name in HIGHER_IS_BETTER else values
    behind: Array = losses - np.fmin.reduce(losses, axis=-1, keepdims=True)
    return behind


def weights(values: Array) -> Array:
    """Akaike or Schwarz weights of an information criterion (Burnham and Anderson 2002)."""
    support = np.exp(-shortfall("", values) / 2)
    with np.errstate(invalid="ignore"):
        shares: Array = support / np.nansum(support, axis=-1, keepdims=True)
    return shares


def best_fitting(name: str, values: Array, npar: Array | None = None) -> Mask:
    """The models with the best value. Ties are kept, or with `npar` given to the simplest."""
    best = shortfall(name, values) <= _ROUNDING.get(name, 1e-5)
    return best if npar is None else simplest(best, npar)


def passes(name: str, values: Array, cutoff: float) -> Mask:
    return values >= cutoff if name in HIGHER_IS_BETTER else values <= cutoff


def threshold_choice(name: str, values: Array, npar: Array, cutoff: float) -> Mask:
    """The simplest models that pass the cut-off. There may be none."""
    return simplest(passes(name, values, cutoff), npar)


def simplest(among: Mask, npar: Array) -> Mask:
    fewest: Mask = npar == np.where(among, npar, np.inf).min(-1, keepdims=True)
    return among & fewest


def lrt_pvalue(chisq_diff: Array, df_diff: Array, per_df: bool = False) -> Array:
    """The likelihood-ratio test. `per_df` refers the difference per df to χ² on 1 df, as Lu et al. (2017) did."""
    if per_df:
        return np.where(df_diff > 0, special.chdtrc(1, chisq_diff / np.maximum(df_diff, 1)), np.nan)
    return chisq_pvalue(chisq_diff, df_diff)


def size_of_difference(chisq_diff: float, df_diff: int, n: float) -> tuple[float, float]:
    """The RMSEA of a difference (Savalei, Brace and Fouladi 2023), and its upper 95% bound. `n` is for each group."""
    found = rmsea_measures(np.array([chisq_diff]), np.array([float(df_diff)]), np.array([n]))
    return float(found["rmsea"][0]), float(found["rmsea_ci_upper"][0])

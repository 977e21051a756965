"""Tests and fit indices corrected for the distribution of the data, under the names that lavaan gives them.

The plain statistic T is a weighted sum of χ² variables, whose weights are the eigenvalues of UΓ.
"""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.inference.fit_indices import Measures, chisq_pvalue, incremental_fit, rmsea_measures


class Traces(NamedTuple):
    first: float
    """tr(UΓ)"""
    second: float | None = None
    """tr(UΓUΓ), if the variance is to be corrected too"""


class Misfit(NamedTuple):
    """n times the ML discrepancy of complete data, and its expected value were the model right."""

    chisq: float
    trace: float


class Sandwich(NamedTuple):
    """The covariance of the estimates is bread · meat · bread, each (k, k)."""

    bread: Array
    meat: Array
    for_tests: tuple[Array, Array, Array] | None = None
    """The information, bread and meat that the tests rest on, if they are others than those of the errors."""

    @property
    def covariance(self) -> Array:
        return self.bread @ self.meat @ self.bread

    @property
    def trace(self) -> float:
        return float(np.vdot(self.bread, self.meat))

    def second_trace(self, whole: float, cubed: Array) -> float:
        """tr(UΓUΓ), from tr(WΓWΓ) and ΔᵀWΓWΓWΔ (k, k)."""
        product = self.bread @ self.meat
        return float(whole - 2 * np.vdot(self.bread, cubed) + np.vdot(product, product.T))


def correction(traces: Traces, df: float) -> tuple[float, float]:
    """The factor c and shift b for which T/c + b has the mean of χ², and with a second trace its variance too.

    Satorra and Bentler (1994); Asparouhov and Muthén (2010).
    """
    if df <= 0 or not traces.first > 0:
        return np.nan, np.nan
    if traces.second is None:
        return traces.first / df, 0.0
    factor = float(np.sqrt(traces.second / df))
    return factor, df - traces.first / factor


def scaled_measures(plain: Measures, own: Traces, baseline: Traces, n: Array) -> Measures:
    """The corrected statistics, and the usual indices of them. For a batch of one; `n` is the mean group size."""
    df, baseline_df = plain["df"], plain["baseline_df"]
    (factor, shift), (baseline_factor, baseline_shift) = correction(own, df[0]), correction(baseline, baseline_df[0])
    chisq = plain["chisq"] / factor + shift if df[0] > 0 else plain["chisq"]
    baseline_chisq = plain["baseline_chisq"] / baseline_factor + baseline_shift
    tests = {"chisq": chisq, "df": df, "pvalue": chisq_pvalue(chisq, df)}
    tests |= {"baseline_chisq": baseline_chisq, "baseline_df": baseline_df}
    reference = (plain["chisq"], df * factor) if own.second is None and df[0] > 0 else (chisq, df)
    indices = incremental_fit(chisq, df, baseline_chisq, baseline_df) | rmsea_measures(*reference, n)
    result = {f"{name}_scaled": value for name, value in (tests | indices).items()}
    result |= {"chisq_scaling_factor": np.array([factor]), "baseline_chisq_scaling_factor": np.array([baseline_factor])}
    if own.second is not None:
        result["chisq_shift"] = np.array([shift])
    return result


def robust_measures(plain: Measures, own: Misfit, baseline: Misfit, n: Array) -> Measures:
    """Indices that estimate the same population values as the plain ones do with complete, normal data.

    Brosseau-Liard, Savalei and Li (2012); Brosseau-Liard and Savalei (2014).
    """
    df, baseline_df = plain["df"], plain["baseline_df"]
    chisq = np.where(np.isnan(plain["chisq"]), np.nan, own.chisq)
    trace = np.where(df > 0, own.trace if own.trace > 0 else np.nan, 0.0)
    factor = trace / df if df[0] > 0 else 1.0
    indices = incremental_fit(
        df + (chisq - trace) * (df > 0), df, baseline_df + baseline.chisq - baseline.trace, baseline_df
    )
    return {
        f"{name}_robust": value for name, value in (indices | rmsea_measures(chisq / factor, df, n / factor)).items()
    }

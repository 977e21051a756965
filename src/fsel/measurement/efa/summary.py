"""What an exploratory solution says about fit and about people."""

import numpy as np

from fsel.algebra.linalg import Array, correlations, diagonal, lower_triangle
from fsel.inference.fit_indices import (
    chisq_and_indices,
    chisq_pvalue,
    likelihood_criteria,
)
from fsel.measurement.efa.extraction import Extraction, factor_df
from fsel.measurement.implied import Measurement
from fsel.stats.moments import Moments


def residual_measures(moments: Moments, extraction: Extraction) -> dict[str, float]:
    """For any method: the root mean square of the residual correlations, without and with the diagonal."""
    cov = moments.cov[:, 0]
    rows, columns = lower_triangle(cov.shape[-1], -1)
    residuals = (correlations(cov) - correlations(extraction.implied(cov)))[0, rows, columns]
    squares = residuals[~moments.unseen[0, 0, rows, columns]] ** 2
    return {
        "rmsr": float(np.sqrt(squares.mean())),
        "srmr": float(np.sqrt(squares.sum() / (len(squares) + len(cov[0])))),
    }


def likelihood_measures(moments: Moments, extraction: Extraction) -> dict[str, float]:
    """For ML, as `fit` defines them. With missing values the likelihood is that of the observed responses."""
    items, factors = extraction.loadings.shape[1:]
    n, unseen, saturated = moments.n[0], moments.unseen.sum((1, 2, 3)) // 2, moments.saturated_logl[0]
    logl = moments.logl(moments.mean, extraction.implied(moments.cov[:, 0])[:, None])[0]
    means, variances = moments.margins
    baseline_chisq = 2 * (saturated - moments.logl(means, variances[..., None] * np.eye(items))[0])
    chisq, df = np.maximum(2 * (saturated - logl), 0), factor_df(items, factors) - unseen
    bartlett = chisq * (n - 1 - (2 * items + 5) / 6 - 2 * factors / 3) / n
    npar = items * (items + 1) // 2 - factor_df(items, factors) + items * (moments.patterns is not None)
    measures = chisq_and_indices(npar, chisq, df, (baseline_chisq, factor_df(items, 0) - unseen), n)
    measures |= {"chisq_bartlett": bartlett, "pvalue_bartlett": chisq_pvalue(bartlett, df)}
    return {name: value.item() for name, value in (measures | likelihood_criteria(saturated, chisq, npar, n)).items()}


def standard_measurement(mean: Array, cov: Array, structure: Array) -> Measurement:
    """Factors of variance 1 whose correlations with the items are `structure` (p, k), as scoring takes them."""
    crossed, size = structure * np.sqrt(diagonal(cov))[:, None], structure.shape[1]
    return Measurement(mean, cov, np.zeros(size), np.eye(size), crossed, np.ones(crossed.shape), cov)

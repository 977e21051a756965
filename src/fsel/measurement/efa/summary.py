"""What an exploratory solution says about fit and about people."""

import numpy as np

from fsel.algebra.linalg import Array, correlations, diagonal, lower_triangle
from fsel.algebra.patterns import by_pattern
from fsel.inference.fit_indices import chisq_pvalue, incremental_fit, information_criteria, rmsea_measures
from fsel.measurement.efa.extraction import Extraction, factor_df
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
    n, unseen = moments.n[0], moments.unseen.sum((1, 2, 3)) // 2
    saturated = moments.saturated_logl[0]
    logl = moments.logl(moments.mean, extraction.implied(moments.cov[:, 0])[:, None])[0]
    means, variances = moments.margins
    baseline_chisq = 2 * (saturated - moments.logl(means, variances[..., None] * np.eye(items))[0])
    df, baseline_df = factor_df(items, factors) - unseen, factor_df(items, 0) - unseen
    chisq = np.maximum(2 * (saturated - logl), 0)
    bartlett = chisq * (n - 1 - (2 * items + 5) / 6 - 2 * factors / 3) / n
    npar = items * (items + 1) // 2 - factor_df(items, factors) + items * (moments.patterns is not None)
    measures = {
        "npar": np.array([npar]),
        "chisq": chisq,
        "df": df,
        "pvalue": chisq_pvalue(chisq, df),
        "chisq_bartlett": bartlett,
        "pvalue_bartlett": chisq_pvalue(bartlett, df),
        "baseline_chisq": baseline_chisq,
        "baseline_df": baseline_df,
        **incremental_fit(chisq, df, baseline_chisq, baseline_df),
        "logl": logl,
        "unrestricted_logl": saturated,
        **information_criteria(logl, npar, n),
        **rmsea_measures(chisq, df, n),
    }
    return {name: value.item() for name, value in measures.items()}


def regression_scores(rows: Array, mean: Array, cov: Array, structure: Array) -> Array:
    """Thurstone's (1935) scores (n, k) from the values that each row (n, p) has. `structure` is ΛΦ."""
    standard, matrix = (rows - mean) / np.sqrt(diagonal(cov)), correlations(cov)
    scores = np.full((len(rows), structure.shape[1]), np.nan)
    for own, seen in by_pattern(np.isfinite(rows)):
        if len(seen):
            scores[own] = standard[own][:, seen] @ np.linalg.solve(matrix[np.ix_(seen, seen)], structure[seen])
    return scores

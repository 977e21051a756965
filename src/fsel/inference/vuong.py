"""Vuong's (1989) tests for non-nested models, as Merkle, You and Preacher (2016) apply them to SEM."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from fsel.algebra.linalg import Array, correlations, invert, psd_root
from fsel.algebra.normal import row_logl
from fsel.algebra.ram import implied, observed_moments
from fsel.algebra.row_scores import arranged, row_scores
from fsel.data.dataset import Dataset
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.inference.errors import information, inverse_information

_TERMS = 8192


class Vuong(NamedTuple):
    variance: float
    """ω², the variance among people of the difference in log-likelihood."""
    pvalue_distinguishable: float
    """Small if the models' distributions differ in the population."""
    z: float
    """Positive if the general model is closer to the truth."""
    pvalue_closer: float
    """Two-sided."""
    difference_se: float
    """Of the difference in χ², AIC or BIC."""

    @property
    def pvalue(self) -> float:
        """One model is closer only if both tests reject."""
        return float(np.maximum(self.pvalue_distinguishable, self.pvalue_closer))


class Casewise(NamedTuple):
    """What each of n people contributes to a fit with k coordinates."""

    logl: Array
    """(n,)"""
    scores: Array
    """(n, k)"""
    covariance: Array
    """(k, k) the inverse of the observed information"""


def vuong(restricted: Casewise, general: Casewise) -> Vuong:
    gains = general.logl - restricted.logl
    spread = float(np.sqrt(len(gains) * gains.var()))
    z = float(gains.sum() / spread) if spread > 1e-9 else 0.0
    both = restricted.scores, general.scores
    bread = linalg.block_diag(restricted.covariance, -general.covariance)
    distinguishable = np.nan
    if np.isfinite(bread).all():
        products = np.block([[one.T @ other for other in both] for one in both])
        root = psd_root(correlations(products)).T * np.sqrt(np.diag(products))
        distinguishable = weighted_chisq_tail(spread**2, np.linalg.eigvalsh(root @ bread @ root.T) ** 2)
    return Vuong(float(gains.var()), distinguishable, z, float(2 * special.ndtr(-abs(z))), 2 * spread)


def casewise(solution: Solution, sample: Dataset) -> Casewise:
    """For a single fit. Means that are not modelled are the sample's."""
    model, centres = solution.model, solution.moments.mean[0]
    mean, cov = observed_moments(model.layout, solution.values[0])
    moments = implied(model.layout, solution.values[0], centres)
    logl, scores = [], []
    for group, rows in enumerate(sample.rows):
        logl.append(row_logl(rows, mean[group] if model.table.means else centres[group], cov[group]))
        patterns, (used, slopes) = arranged(rows, centres[group], model.table.means), model.map.blocks[group]
        parts = row_scores(patterns, invert(moments.sigma[group])[0], moments.basis[group], model.directions)
        scores.append(np.zeros((len(rows), model.map.size)))
        scores[-1][np.ix_(patterns.order, used)] = np.concatenate([part @ slopes for part in parts])
    covariance = inverse_information(solution, SINGLE_FIT, information(solution, SINGLE_FIT, observed=True))[0]
    return Casewise(np.concatenate(logl), np.concatenate(scores), covariance)


def weighted_chisq_tail(x: float, weights: Array) -> float:
    """P(Σ wᵢ χ²₁ > x) for weights of at least 0, by inverting the characteristic function (Davies 1973)."""
    weights = weights[weights > 1e-10 * weights.max(initial=0)]
    if not len(weights) or x <= 0:
        return 1.0
    reach = weights.sum() + 10 * np.sqrt(2 * weights @ weights) + 40 * weights.max()
    if x >= reach:
        return 0.0
    steps = np.arange(_TERMS) + 0.5
    t = steps * np.pi / reach
    scaled = 2 * t[:, None] * weights
    size = np.exp(-np.log1p(scaled**2).sum(1) / 4)
    tail = 0.5 + (size * np.sin(np.arctan(scaled).sum(1) / 2 - t * x) / steps).sum() / np.pi
    return float(np.clip(tail, 0, 1))

"""Each item by itself, given the covariates: an ordered probit or a linear regression (Muthén 1984, stage one)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.bivariate import EDGE, between, density
from fsel.algebra.linalg import Array, Mask, invert

_STEPS = 50


class Margin(NamedTuple):
    """A row's likelihood depends on the q parameters through two channels.

    They are its upper and lower bound if the item is ordered, and else its mean and its variance.
    """

    estimates: Array
    """(q,) the thresholds and slopes, or the intercept, slopes and variance. NaN if they do not exist."""
    bounds: Array
    """(n, 2) the lower and upper bound of the standardized residual, which are equal for a continuous item"""
    design: Array
    """(2, n, q) the derivatives of the channels, 0 where missing"""
    pulls: Array
    """(2, n) the derivatives of the log-likelihood by the channels"""

    @property
    def scores(self) -> Array:
        """(n, q)"""
        return np.einsum("cn,cnq->nq", self.pulls, self.design)


def linear_margin(item: Array, covariates: Array) -> Margin:
    """From values (n,), NaN where missing, and complete covariates (n, x)."""
    seen = ~np.isnan(item)
    predictors = np.column_stack([np.ones(len(item)), covariates]) * seen[:, None]
    slopes = np.linalg.lstsq(predictors[seen], item[seen])[0]
    residuals = np.where(seen, item - predictors @ slopes, 0)
    variance = residuals @ residuals / seen.sum()
    z = residuals / np.sqrt(variance)
    design = np.zeros((2, len(item), len(slopes) + 1))
    design[0, :, :-1], design[1, :, -1] = predictors / np.sqrt(variance), seen / (2 * variance)
    return Margin(np.r_[slopes, variance], np.column_stack([z, z]), design, np.array([z, z * z - 1]))


def probit_margin(item: Array, thresholds: int, covariates: Array) -> Margin:
    """From category numbers 0, 1, ..., `thresholds` (n,), each of which occurs."""
    seen = ~np.isnan(item)
    design = np.zeros((2, len(item), thresholds + covariates.shape[1]))
    design[0, :, :thresholds] = item[:, None] == np.arange(thresholds)
    design[1, :, :thresholds] = item[:, None] == np.arange(1, thresholds + 1)
    design[:, :, thresholds:] = -covariates * seen[:, None]
    closed = np.array([item < thresholds, item > 0])
    estimates = np.zeros(design.shape[-1])
    estimates[:thresholds] = special.ndtri(design[0, :, :thresholds].sum(0).cumsum() / seen.sum())
    margin = _probit_at(estimates, design, closed)
    return _maximize(margin, closed) if covariates.size else margin


def _probit_at(estimates: Array, design: Array, closed: Mask) -> Margin:
    upper, lower = np.where(closed, design @ estimates, [[EDGE], [-EDGE]])
    pulls = np.array([density(upper), -density(lower)]) / between(lower, upper)
    return Margin(estimates, np.column_stack([lower, upper]), design, pulls)


def _maximize(margin: Margin, closed: Mask) -> Margin:
    """Newton's method with step halving; the log-likelihood is concave. Under separation the steps never shrink."""
    design = margin.design
    for _ in range(_STEPS):
        scores, bends = margin.scores, margin.pulls * margin.bounds.T[::-1]
        information = scores.T @ scores + ((design * bends[..., None]).mT @ design).sum(0)
        inverse, log_determinant = invert(information)
        if np.isnan(log_determinant):
            break
        step, before = inverse @ scores.sum(0), _logl(margin)
        for share in 0.5 ** np.arange(30):
            trial = _probit_at(margin.estimates + share * step, design, closed)
            if _logl(trial) >= before - 1e-9:
                break
        margin = trial
        if np.abs(design @ step).max() < 1e-6:
            return margin
    return margin._replace(estimates=margin.estimates * np.nan)


def _logl(margin: Margin) -> float:
    return float(np.log(between(*margin.bounds.T)).sum())

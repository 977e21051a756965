"""How many factors to keep: the most that the data support and that are each worth a scale."""

import numpy as np

from fsel.algebra.linalg import Array, correlations
from fsel.algebra.rotation.methods import Rotation, rotate
from fsel.measurement.efa.extraction import extract_best

_SALIENT, _FEWEST_ITEMS = 0.3, 3
_MERGED = 0.85
"""Factors that correlate more than this are one."""
_ALIKE, _SHARED = 0.75, 0.5


def redundant_pairs(cov: Array) -> tuple[list[tuple[int, int]], Array]:
    """Items so alike that they would form a factor of their own, and the covariances without that likeness.

    What a pair would correlate through the factors alone follows from its tetrads with the other items.
    """
    related, sd, pairs = correlations(cov), np.sqrt(np.diag(cov)), []
    cleaned = related.copy()
    for one, other in np.argwhere(np.triu(np.abs(related) > _ALIKE, 1)).tolist():
        rest = np.delete(np.arange(len(cov)), [one, other])
        near = rest[np.argsort(-np.abs(related[one, rest] * related[other, rest]))[:4]]
        among = related[np.ix_(near, near)] - np.eye(len(near))
        if len(near) > 1 and among.any():
            through = related[one, near] @ among @ related[other, near] / np.vdot(among, among)
            if abs(related[one, other]) - abs(through) > _SHARED * (1 - abs(through)) > 0:
                pairs.append((one, other))
                cleaned[one, other] = cleaned[other, one] = through
    return (pairs, cleaned * np.outer(sd, sd)) if pairs and np.linalg.eigvalsh(cleaned)[0] > 0 else ([], cov)


def retained(cov: Array, most: int, seed: int) -> int:
    """The largest number, up to `most`, at which every factor is the main one of three items that load on it
    clearly.
    """
    for factors in range(most, 1, -1):
        unrotated = extract_best(cov, factors).loadings[0]
        if np.linalg.norm(unrotated, axis=0).min() > 1e-6:
            best = rotate(unrotated, Rotation("oblimin", starts=10, seed=seed)).best
            sizes = np.abs(best.loadings)
            items = np.bincount(sizes.argmax(1)[sizes.max(1) >= _SALIENT], minlength=factors)
            if items.min() >= _FEWEST_ITEMS and np.abs(np.triu(best.correlations, 1)).max() < _MERGED:
                return factors
    return min(most, 1)

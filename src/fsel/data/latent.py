"""Polychoric and polyserial correlations in a form that exploratory factoring can take."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fsel.algebra.linalg import Array, correlations
from fsel.data import screening
from fsel.data.categories import category_numbers, find_categories
from fsel.data.dataset import Dataset
from fsel.diagnostics import DataError, Diagnostic
from fsel.stats.moments import Moments
from fsel.stats.ordinal import Polychorics

_SMALLEST_EIGENVALUE = 0.01


def latent_responses(rows: Array, names: Sequence[str], ordered: Collection[str], where: str = "") -> Polychorics:
    """Of any rows (n, p): thresholds lie between the categories that occur in them."""
    screening.refuse_uninformative(names, np.fmin.reduce(rows), np.fmax.reduce(rows), where)
    categories = find_categories([rows], names, list(ordered), ())
    counts = np.array([len(categories.get(name, [0])) - 1 for name in names])
    return Polychorics(category_numbers(rows, names, categories), names, counts, where=where)


def smoothed(matrices: Array) -> Array:
    """Correlations (..., p, p) estimated pair by pair need not be positive definite. Low eigenvalues are raised."""
    roots, vectors = np.linalg.eigh(matrices)
    lift = np.maximum(_SMALLEST_EIGENVALUE - roots, 0)
    return correlations(matrices + (vectors * lift[..., None, :]) @ vectors.mT)


def standard_moments(n: Array, matrices: Array) -> Moments:
    """A batch of one group each, from sizes (b,) and correlations (b, p, p)."""
    return Moments(n[:, None], np.zeros(matrices.shape[:2])[:, None], smoothed(matrices)[:, None])


def as_latent(sample: Dataset) -> Dataset:
    """The sample with the correlations of its latent responses for moments; itself if no item is ordered."""
    if not sample.categories:
        return sample
    responses = sample.polychorics()[0]
    if responses.unseen.any():
        first, second = (sample.names[item] for item in np.argwhere(responses.unseen)[0])
        cause = f"Nobody answered both {first} and {second}, so they have no polychoric correlation."
        raise DataError("unseen-pair", cause, "Leave one of them out with --exclude.")
    notes = [*sample.notes, *responses.notes()]
    moments = standard_moments(np.array([float(sample.n)]), responses.correlations[None])
    screening.refuse_singular(sample.names, moments.cov[0, 0], sample.n, "")
    if change := round(float(np.abs(moments.cov - responses.correlations).max()), 3):
        cause = f"The polychoric correlations are singular or worse, and were smoothed by up to {change:.3f}."
        notes.append(Diagnostic("smoothed", cause, "Merge rare categories, or leave out near-duplicate items."))
    return replace(sample, categories={}, matrix=moments, notes=tuple(notes))

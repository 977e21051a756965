"""Factors whose sign the model leaves open. Each doubles the posterior's modes; draws are folded onto one."""

from functools import cached_property
from itertools import combinations, product

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Mask
from fsel.estimators.bayes.prior import Prior
from fsel.estimators.bayes.space import Space


class Mirrors:
    def __init__(self, space: Space, prior: Prior, spread: Array, reference: Array) -> None:
        """`reference` (k,) lies in the mode to keep, unless the prior prefers its mirror image."""
        rescalings, layout = space.model.rescalings.reflections, space.model.layout
        self._prior = prior
        self.signs = np.array([1.0 - 2 * np.isin(space.rows, g.rows) for g in rescalings]).reshape(-1, space.size)
        """(m, k) what each reflection multiplies the parameters by"""
        for signs in self.signs:
            reference = reference * signs if self._gain(reference[None], signs)[0] > 1e-9 else reference
        self.reference = reference
        weights = (reference + 1e-9 * (reference == 0)) / spread[layout.row[space.cells]] ** 2
        self._columns = np.array([np.isin(space.rows, g.loadings) * weights for g in rescalings]).reshape(
            self.signs.shape
        )

    @cached_property
    def uneven(self) -> Array:
        """(m', k) the reflections that change the prior density."""
        return self.signs[[abs(self._gain(self._probe, signs)[0]) > 1e-9 for signs in self.signs]]

    def turns(self, x: Array) -> Array:
        """The signs (b, k) that make each factor's whole column of loadings agree with the reference."""
        turns = np.ones(x.shape)
        for signs, column in zip(self.signs, self._columns, strict=True):
            turns[(x * turns) @ column < 0] *= signs
        return turns

    def aligned(self, x: Array) -> Mask:
        return (x @ self._columns.T >= 0).all(1)

    def log_images(self, x: Array) -> Array:
        """(b,) the log of the prior summed over all mirror images of x, over the prior at x: m log 2 if it is even."""
        tangled: set[int] = set()
        for pair in combinations(range(len(self.uneven)), 2):
            one, other = self.uneven[list(pair)]
            if abs(self._gain(self._probe * one, other)[0] - self._gain(self._probe, other)[0]) > 1e-9:
                tangled.update(pair)
        total = np.full(len(x), (len(self.signs) - len(self.uneven)) * np.log(2))
        for block in [sorted(tangled), *([i] for i in range(len(self.uneven)) if i not in tangled)]:
            images = (self.uneven[block][list(chosen)].prod(0) for chosen in product((False, True), repeat=len(block)))
            total += special.logsumexp([self._gain(x, signs) for signs in images], axis=0) if block else 0.0
        return total

    @cached_property
    def _probe(self) -> Array:
        """The reference, with no value left at 0, where a reflection would go unnoticed."""
        probe = self.reference.copy()
        places, _, variance, scale = self._prior.normals
        probe[places] += 1e-2 * np.sqrt(variance * self._prior.extended(probe[None])[0, scale])
        covariances = np.flatnonzero(self._prior.sides[0] >= 0)
        probe[covariances] = 1e-3 * self._prior.limits(probe[None], covariances)[0]
        return probe[None]

    def _gain(self, x: Array, signs: Array) -> Array:
        return self._prior.log_density(x * signs) - self._prior.log_density(x)

"""Populations with known truth, and samples from them, made with NumPy alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

SHARES = {
    "likert": [0.04, 0.07, 0.14, 0.30, 0.45],
    "floor": [0.65, 0.17, 0.09, 0.055, 0.035],
    "even": [0.1, 0.2, 0.4, 0.2, 0.1],
}


class World(NamedTuple):
    loadings: np.ndarray
    factors: np.ndarray
    """Their correlations."""

    @property
    def common(self):
        return self.loadings @ self.factors @ self.loadings.T


def simple(factors, items, r=0.4, low=0.6, high=0.8):
    """Simple structure, with `items` for each factor."""
    return World(np.kron(np.eye(factors), np.linspace(high, low, items)[:, None]), r + (1 - r) * np.eye(factors))


def crossed(world, item, factor, size):
    loadings = world.loadings.copy()
    loadings[item] *= 0.8
    loadings[item, factor] = size
    return world._replace(loadings=loadings)


def higher_order(factors, items):
    second = np.linspace(0.8, 0.6, factors)
    return simple(factors, items)._replace(factors=np.outer(second, second) + np.diag(1 - second**2))


def unrelated_pairs(items):
    """Four correlated factors that no higher-order factor explains."""
    related = np.array([[1, 0.6, 0.2, 0.3], [0.6, 1, 0.3, 0.2], [0.2, 0.3, 1, 0.6], [0.3, 0.2, 0.6, 1]])
    return simple(4, items)._replace(factors=related)


def bifactor(factors, items):
    general = np.tile(np.linspace(0.7, 0.45, items), factors)
    specific = np.kron(np.eye(factors), np.linspace(0.35, 0.6, items)[:, None])
    return World(np.column_stack([general, specific]), np.eye(factors + 1))


def text_of(factors, items):
    return "".join(f"f{k + 1} =~ {' + '.join(f'y{k * items + i + 1}' for i in range(items))}\n" for k in range(factors))


def correlations(world, error, random):
    """With 50 minor factors (Tucker, Koopman and Linn 1969), scaled to about this RMSEA for the major structure."""
    unique, size = 1 - np.diag(world.common), len(world.loadings)
    exact = world.common + np.diag(unique)
    if not error:
        return exact
    minor = random.normal(size=(size, 50)) * 0.9 ** np.arange(50)
    minor *= np.sqrt(unique)[:, None] / np.linalg.norm(minor, axis=1, keepdims=True)
    extra = minor @ minor.T - np.diag(unique)

    def excess(share):
        ratio = np.linalg.solve(exact, exact + share * extra)
        return np.trace(ratio) - np.linalg.slogdet(ratio)[1] - size - error**2 * size * (size - 1) / 2

    return exact + optimize.brentq(excess, 0, 0.99) * extra


def answers(related, n, shape, random, shift=0.0, missing=0.0):
    """`shape` is normal, t7, a key of SHARES, or mixed: a floor and a ceiling in turn. Missing values depend on y1."""
    rows = random.normal(size=(n, len(related))) @ np.linalg.cholesky(related).T
    if shape == "t7":
        rows /= np.sqrt(random.chisquare(7, (n, 1)) / 5)
    rows += shift
    if shape in (*SHARES, "mixed"):
        cuts = special.ndtri(np.cumsum(SHARES.get(shape, SHARES["floor"]))[:-1])
        turned = np.where((np.arange(len(related)) % 2 == 1) & (shape == "mixed"), -1, 1)
        rows = 3 + turned * (np.digitize(rows * turned, cuts) - 2.0)
    chance = missing * np.where(rows[:, :1] > np.median(rows[:, 0]), 1.5, 0.7)
    rows[:, 1:][random.random((n, len(related) - 1)) < chance] = np.nan
    return pd.DataFrame(rows, columns=[f"y{i + 1}" for i in range(len(related))])


def sample(world, n, shape, random, error=0.0, missing=0.0):
    return answers(correlations(world, error, random), n, shape, random, missing=missing)


def groups(world, sizes, shape, random, error=0.0, mean=0.0, bias=(), missing=0.0):
    """The later groups have higher factor means by `mean`, and intercepts higher by .4 on the items in `bias`."""
    related, shift = correlations(world, error, random), mean * world.loadings.sum(1)
    shift[list(bias)] += 0.4
    parts = (answers(related, n, shape, random, shift * (g > 0), missing).assign(g=g) for g, n in enumerate(sizes))
    return pd.concat(parts, ignore_index=True)

"""Generated questionnaire data with a known structure."""

import numpy as np
import pandas as pd

NINE = [f"x{i}" for i in range(1, 10)]


def survey(sizes=(6, 6, 6), n=300, seed=1, reverse=(), missing=0.0, correlation=0.3):
    """Ratings from 1 to 5 named q1, q2, …, in scales of the given sizes."""
    random = np.random.default_rng(seed)
    homes = np.repeat(np.arange(len(sizes)), sizes)
    scores = random.multivariate_normal(np.zeros(len(sizes)), (1 - correlation) * np.eye(len(sizes)) + correlation, n)
    loadings = random.uniform(0.65, 0.85, len(homes))
    latent = scores[:, homes] * loadings + random.normal(size=(n, len(homes))) * np.sqrt(1 - loadings**2)
    data = pd.DataFrame(1.0 + np.digitize(latent, [-1.3, -0.5, 0.5, 1.3])).rename(columns=lambda i: f"q{i + 1}")
    data[list(reverse)] = 6 - data[list(reverse)]
    return data.mask(random.random(data.shape) < missing)


def noise(n=300, items=6, seed=1):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, items))).add_prefix("v")

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def peer():
    return json.loads(Path(__file__).with_name("peer_values.json").read_text())


@pytest.fixture
def graded(holzinger):
    """Holzinger's tests cut into three categories."""
    items = holzinger.filter(regex="^x")
    return holzinger.assign(**((items > items.median()).astype(int) + (items > items.quantile(0.8))))


@pytest.fixture
def inventory():
    """Generated: two correlated scales of six-point items, with missing values and other columns.

    a1, b1 and b2 are reversed.
    """
    random = np.random.default_rng(8)
    loadings = np.kron(np.eye(2), np.full((5, 1), 0.7)) * np.array([-1, 1, 1, 1, 1, -1, -1, 1, 1, 1])[:, None]
    factors = random.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 400)
    answers = 1.0 + np.digitize(factors @ loadings.T + 0.7 * random.normal(size=(400, 10)), [-1.5, -0.7, 0, 0.7, 1.5])
    answers[random.random(answers.shape) < 0.02] = np.nan
    items = pd.DataFrame(answers, columns=[f"{scale}{number}" for scale in "ab" for number in range(1, 6)])
    people = {"id": [f"p{row:03}" for row in range(400)], "gender": random.integers(1, 3, 400)}
    return items.assign(**people, age=random.integers(12, 70, 400))

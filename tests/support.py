"""Constants and small helpers that many tests share."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
ONE = "f =~ q1 + q2 + q3 + q4 + q5 + q6"
M3 = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9\n"


def by_name(result):
    """A result's parameters, indexed as in 'visual=~x2' or 'x1~1', with '#2' added for a later group."""
    rows = result.parameters
    right = rows.rhs.where(rows.op != ":=", "")
    return rows.set_index(rows.lhs + rows.op + right + rows.group.map(lambda g: f"#{g}" if g > 1 else ""))


def codes(result):
    return [diagnostic.code for diagnostic in result.diagnostics]


def ratings(n=300, seed=0, cuts=(-1.2, -0.4, 0.4, 1.2)):
    """Ratings q1 to q6, from 1, of one factor."""
    random = np.random.default_rng(seed)
    responses = 0.7 * random.normal(size=(n, 1)) + 0.7 * random.normal(size=(n, 6))
    return pd.DataFrame(np.digitize(responses, cuts) + 1, columns=[f"q{number}" for number in range(1, 7)])

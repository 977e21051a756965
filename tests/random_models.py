"""Random identified models and populations, for property tests and for the comparison with lavaan."""

import numpy as np
import pandas as pd

import fsel
from fsel.algebra.ram import observed_moments


def random_model(random, equalities=True):
    """Factors of three to five items, with some of: a higher order, cross-loadings, regressions, equalities."""
    sizes = random.integers(3, 6, random.integers(1, 5))
    blocks = np.split(np.array([f"y{i + 1}" for i in range(sizes.sum())], dtype=object), np.cumsum(sizes)[:-1])
    factors = [f"f{k + 1}" for k in range(len(blocks))]
    terms = [list(block) for block in blocks]
    if equalities and random.random() < 0.3:
        terms[0][1:3] = [f"a*{item}" for item in blocks[0][1:3]]
    lines = []
    if len(blocks) > 1 and random.random() < 0.4:
        terms[0].append(blocks[1][-1])
    if len(blocks) > 1 and random.random() < 0.4:
        lines.append(f"{blocks[0][1]} ~~ {blocks[-1][1]}")
    structure = random.random()
    if len(blocks) > 2 and structure < 0.25:
        lines.append(f"g =~ {' + '.join(factors)}")
    elif len(blocks) > 1 and structure < 0.55:
        lines.append(f"{factors[-1]} ~ {' + '.join(factors[:-1])}")
    if random.random() < 0.3:
        lines.append(f"{factors[0]} ~ x1 + x2")
    if random.random() < 0.2:
        lines.append(f"z ~ {factors[-1]}")
    return "\n".join([f"{f} =~ {' + '.join(own)}" for f, own in zip(factors, terms, strict=True)] + lines) + "\n"


def population(model, random):
    """Admissible values (groups, cells) that obey a compiled model's map."""
    table = model.table
    values = np.zeros(model.map.fixed.shape)
    for cell, (lhs, op, rhs, *_) in enumerate(table.cells):
        low, high = {"=~": (0.6, 1.2), "~": (0.2, 0.4), "~1": (-1, 1), "~~": (0.1, 0.2)}[op]
        low, high = (0.5, 1.0) if op == "~~" and lhs == rhs else (low, high)
        values[:, cell] = random.uniform(low, high, table.groups)
    fixed = model.map.fixed.copy()
    fixed[:, table.covariate_cells] = values[:, table.covariate_cells]
    return model.map.values(model.map.nearest(values), fixed)


def exact_rows(model, values, random, n):
    """Rows whose means and covariances are exactly those that one group's values imply."""
    mean, cov = observed_moments(model.layout, values)
    noise = random.normal(size=(n, len(mean)))
    white = np.linalg.qr(noise - noise.mean(0))[0] * np.sqrt(n)
    return mean + white @ np.linalg.cholesky(cov).T


def random_case(seed):
    """A model, data with some misfit, and the options."""
    random = np.random.default_rng(seed)
    text, options = random_model(random), {"std_lv": random.random() < 0.3, "meanstructure": random.random() < 0.2}
    if grouped := random.random() < 0.25:
        second = "regressions" if "g =~" in text else "intercepts"  # free means at two orders are not identified
        options["group_equal"] = ["loadings", second, "residuals"][: random.integers(1, 4)]
    model = fsel.compile(text, **options).compiled
    n, parts = int(random.choice([60, 150, 400, 1500])), []
    for group, values in enumerate(population(model, random)):
        mean, cov = observed_moments(model.layout, values)
        minor = random.normal(0, 0.15, (len(mean), 2))
        rows = random.multivariate_normal(mean, cov + minor @ minor.T, n + 20 * group, method="cholesky")
        parts.append(pd.DataFrame(rows, columns=model.observed))
    data = pd.concat(parts, ignore_index=True)
    if random.random() < 0.2:
        data = data.mask(random.random(data.shape) < random.uniform(0.01, 0.08))
    if random.random() < 0.2:
        data *= 10 ** random.uniform(-1.5, 1.5, data.shape[1]) if "a*" not in text else 30
    if grouped:
        data["site"], options["group"] = np.repeat(["a", "b"], list(map(len, parts))), "site"
    return text, data, {name: value for name, value in options.items() if value}

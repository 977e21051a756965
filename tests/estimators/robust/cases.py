"""Generated data, and the fits whose lavaan values are stored in lavaan.json (see make_lavaan.py)."""

import numpy as np
import pandas as pd

TWO = "f =~ y1 + y2 + y3 + y4\ng =~ y5 + y6 + y7\n"
MIMIC = TWO + "f ~ x1 + x2\ng ~ f + x1\n"
ITEMS = [f"y{k}" for k in range(1, 8)]


def skewed(n=500, seed=1):
    """Generated: two factors with some misfit, heavy tails, two covariates and two groups."""
    random = np.random.default_rng(seed)
    x1, x2, second = random.normal(size=n), random.integers(0, 2, n), np.arange(n) % 5 > 2
    f = 0.4 * x1 - 0.3 * x2 + 0.3 * second + random.normal(size=n)
    g = 0.4 * f + 0.2 * x1 + random.normal(size=n)
    rows = np.outer(f, [0.9, 0.7, 0.8, 0.6, 0.15, 0, 0]) + np.outer(g, [0, 0, 0.2, 0, 0.8, 0.7, 0.9])
    rows += 0.7 * random.normal(size=(n, 7)) * np.exp(0.35 * random.normal(size=(n, 1)))
    return pd.DataFrame(rows.round(4), columns=ITEMS).assign(x1=x1.round(4), x2=x2, site=np.where(second, "b", "a"))


def cut(data, items=ITEMS, cuts=(-0.9, 0.1, 1.0)):
    return data.assign(**{item: np.digitize(data[item], cuts) + 1 for item in items})


def with_gaps(data, columns=ITEMS):
    data = data.copy()
    data[columns] = data[columns].mask(np.random.default_rng(2).random((len(data), len(columns))) < 0.1)
    return data


def empty_cell():
    data = cut(skewed(200), cuts=[0.4])
    data.loc[data.y1 == 1, "y2"] = 1
    return data


DATA = {
    "skewed": skewed,
    "standard": lambda: skewed()[ITEMS].pipe(lambda items: items / items.std(ddof=0)),
    "incomplete": lambda: with_gaps(skewed()),
    "covariate incomplete": lambda: with_gaps(skewed(), [*ITEMS, "x1"]),
    "likert": lambda: cut(skewed()),
    "likert incomplete": lambda: with_gaps(cut(skewed())),
    "binary": lambda: cut(skewed(), cuts=[0.2]),
    "mixed": lambda: cut(cut(skewed(), ["y1", "y6"]), ["y3"], [0.3]),
    "mixed incomplete": lambda: with_gaps(DATA["mixed"]()),
    "empty cell": empty_cell,
}
MIXED = {"ordered": ["y1", "y3", "y6"]}
ALL = {"ordered": ITEMS}
THETA = {"parameterization": "theta"}
SCALAR = {"group": "site", "group_equal": ["loadings", "intercepts"]}
THRESHOLDS = {"group": "site", "group_equal": ["loadings", "thresholds"]}

FITS = {
    "mlm groups": (TWO, "skewed", {"estimator": "mlm", **SCALAR}),
    "mlm covariates": (MIMIC, "skewed", {"estimator": "mlm", "meanstructure": True}),
    "mlr groups": (TWO, "skewed", {"estimator": "mlr", **SCALAR}),
    "mlr covariates": (MIMIC, "skewed", {"estimator": "mlr"}),
    "mlr incomplete groups": (TWO, "incomplete", {"estimator": "mlr", **SCALAR}),
    "mlr incomplete covariates": (MIMIC, "incomplete", {"estimator": "mlr"}),
    "mlr covariate incomplete": (MIMIC, "covariate incomplete", {"estimator": "mlr"}),
    "mlm random covariates": (MIMIC, "skewed", {"estimator": "mlm", "random_x": True}),
    "mlr random covariates": (MIMIC, "incomplete", {"estimator": "mlr", "random_x": True}),
    "gls groups": (TWO, "skewed", {"estimator": "gls", **SCALAR}),
    "gls covariates": (MIMIC, "skewed", {"estimator": "gls"}),
    "uls": (TWO, "skewed", {"estimator": "uls"}),
    "uls groups": (TWO, "skewed", {"estimator": "uls", **SCALAR}),
    "uls covariates": (MIMIC, "skewed", {"estimator": "uls"}),
    "likert": (TWO + "y1 ~~ y5", "likert", {"std_lv": True, **ALL}),
    "ulsmv": (TWO, "likert", {"estimator": "uls", **ALL}),
    "likert incomplete": (TWO, "likert incomplete", ALL),
    "mixed": (TWO, "mixed", MIXED),
    "mixed incomplete": (TWO, "mixed incomplete", MIXED),
    "likert covariates": (MIMIC, "likert", ALL),
    "mixed covariates": (MIMIC, "mixed", MIXED),
    "ordered mediator": ("y1 ~ a*x1 + x2\ny6 ~ b*y1 + x1\nab := a*b", "mixed", {"ordered": ["y1", "y6"]}),
    "likert configural": (TWO, "likert", {"group": "site", **ALL}),
    "likert thresholds": (TWO, "likert", THRESHOLDS | ALL),
    "likert scalar": (TWO, "likert", {"group": "site", "group_equal": ["loadings", "thresholds", "intercepts"], **ALL}),
    "binary thresholds": (TWO, "binary", THRESHOLDS | ALL),
    "empty cell": (TWO, "empty cell", ALL),
    "mlmv": (TWO, "skewed", {"estimator": "mlmv"}),
    "mlmv groups": (TWO, "skewed", {"estimator": "mlmv", **SCALAR}),
    "mlmv covariates": (MIMIC, "skewed", {"estimator": "mlmv", "meanstructure": True}),
    "adf": (TWO, "skewed", {"estimator": "wls"}),
    "adf groups": (TWO, "skewed", {"estimator": "wls", **SCALAR}),
    "wls": (TWO, "likert", {"estimator": "wls", **ALL}),
    "wls groups": (TWO, "likert", {"estimator": "wls", **THRESHOLDS, **ALL}),
    "wls covariates": (MIMIC, "mixed", {"estimator": "wls", **MIXED}),
    "wls mixed": (TWO, "mixed", {"estimator": "wls", **MIXED}),
    "wlsm": (TWO, "likert", {"estimator": "wlsm", **ALL}),
    "dwls": (TWO, "likert", {"estimator": "dwls", **ALL}),
    "ulsmv by name": (TWO, "mixed", {"estimator": "ulsmv", **MIXED}),
    "theta": (TWO + "y1 ~~ y5", "likert", THETA | ALL),
    "theta covariates": (MIMIC, "mixed", THETA | MIXED),
    "theta mediator": ("y1 ~ a*x1 + x2\ny6 ~ b*y1 + x1\nab := a*b", "mixed", {"ordered": ["y1", "y6"], **THETA}),
    "theta thresholds": (TWO, "likert", {"std_lv": True} | THETA | THRESHOLDS | ALL),
    "theta binary": (TWO, "binary", {"std_lv": True} | THETA | THRESHOLDS | ALL),
    "theta strict": (
        TWO,
        "likert",
        {
            "group": "site",
            "group_equal": ["loadings", "thresholds", "intercepts", "residuals"],
            "std_lv": True,
            **THETA,
            **ALL,
        },
    ),
}

WIDER = "g =~ y5 + y6 + y7 + y3\nf =~ y1 + y2 + y3 + y4 + y5\n"
SAME_ORDER = TWO + "g =~ y3\nf =~ y5\n"
DIFFERENCES = {
    "mlm 2001": ("skewed", {"estimator": "mlm"}, {}, "satorra.bentler.2001"),
    "mlm 2010": ("skewed", {"estimator": "mlm"}, {}, "satorra.bentler.2010"),
    "mlr 2001": ("incomplete", {"estimator": "mlr"}, {}, "satorra.bentler.2001"),
    "mlr 2010": ("skewed", {"estimator": "mlr"}, {}, "satorra.bentler.2010"),
    "mlmv": ("standard", {"estimator": "mlmv"}, {}, "satorra.2000"),
    "wlsm": ("likert", {"estimator": "wlsm", **ALL}, {}, "satorra.bentler.2001"),
    "wlsmv": ("likert", ALL, {}, "satorra.2000"),
    "wlsmv groups": ("likert", {"group": "site", **ALL}, THRESHOLDS, "satorra.2000"),
}
"""TWO, under the further options, against SAME_ORDER."""

"""Values that make_lavaan_values.R stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES

import fsel

STORED = json.loads(Path(__file__).with_name("lavaan_values.json").read_text())


def keyed(rows):
    rows = pd.DataFrame(rows)
    rows.loc[rows.op == ":=", "rhs"] = ""
    swap = (rows.op == "~~") & (rows.lhs > rows.rhs)
    rows.loc[swap, ["lhs", "rhs"]] = rows.loc[swap, ["rhs", "lhs"]].to_numpy()
    return rows.set_index(["lhs", "op", "rhs", "group"])


@pytest.mark.parametrize("name", [name for name in STORED if name != "lavaan"])
def test_lavaans_numbers(name):
    case = STORED[name]
    data = pd.read_csv(EXAMPLES / f"{case['data']}.csv")
    for k, column in enumerate(case["incomplete"], 1):
        data.loc[(data.index + 1) % (k + 4) == 0, column] = np.nan
    fit = fsel.compile(case["model"]).fit(data, **dict(case["options"]))
    assert {name: fit.measures[name] for name in case["measures"]} == pytest.approx(case["measures"], abs=1e-3)
    assert len(fit.parameters) == len(case["parameters"]["lhs"])
    for ours, theirs in ((fit.parameters, keyed(case["parameters"])), (fit.modindices, keyed(case["modindices"]))):
        np.testing.assert_allclose(keyed(ours).loc[theirs.index, theirs.columns], theirs, atol=1e-3, rtol=1e-3)

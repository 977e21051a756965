"""Every estimator against lavaan's stored results on generated data."""

import json
from pathlib import Path

import numpy as np
import pytest
from estimators.robust.cases import DATA, DIFFERENCES, FITS, SAME_ORDER, TWO, WIDER
from support import by_name

import fsel
from fsel.estimators.difference_tests import satorra_bentler_2010

LAVAAN = json.loads(Path(__file__).with_name("lavaan.json").read_text())


@pytest.mark.parametrize("name", FITS)
def test_fit(name):
    model, data, options = FITS[name]
    fit, wanted = fsel.compile(model).fit(DATA[data](), **options), LAVAAN["fits"][name]
    # For ordered items, robust indices are given only without other variables; in groups they differ from lavaan's.
    has_robust = "ordered" not in options or (
        tuple(options["ordered"]) == fit.solution.model.table.roles.observed and "group" not in options
    )
    for measure, value in wanted["measures"].items():
        if value is not None and (has_robust or not measure.endswith("robust")):
            assert fit.measures[measure.replace(".", "_")] == pytest.approx(value, rel=2e-4, abs=2e-4), measure
    ours = by_name(fit).loc[list(wanted["parameters"]), ["est", "se", "std_all", "std_se"]].to_numpy(float)
    theirs = np.array(list(wanted["parameters"].values()), dtype=float)
    np.testing.assert_allclose(ours, np.nan_to_num(theirs), atol=2e-4)
    assert max(map(len, str(fit).split("\n"))) <= 80


@pytest.mark.parametrize("name", DIFFERENCES)
@pytest.mark.parametrize("general", [SAME_ORDER, WIDER], ids=["same order", "another order"])
def test_difference(name, general):
    data, options, further, method = DIFFERENCES[name]
    narrow = fsel.compile(TWO).fit(DATA[data](), **options | further).estimation
    wide = fsel.compile(general).fit(DATA[data](), **options).estimation
    found = (
        satorra_bentler_2010(narrow, wide, wide.estimator.corrections)
        if "2010" in method
        else wide.estimator.difference_test(narrow, wide)
    )
    assert found.test == method.replace(".", "-")
    assert found.chisq_diff == pytest.approx(LAVAAN["differences"][name], rel=1e-4)
    assert found.df_diff == narrow.measures["df"][0] - wide.measures["df"][0]

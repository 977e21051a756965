"""Theta is the delta model in other units, so all that does not depend on units must agree."""

import numpy as np
import pytest
from estimators.robust.cases import ALL, DATA, ITEMS, MIXED, TWO

import fsel

EXPLORATORY = 'efa("b")*f + efa("b")*g =~ ' + " + ".join(ITEMS)


def both(work):
    return [work(parameterization=name) for name in ("delta", "theta")]


@pytest.mark.parametrize("model", [TWO, EXPLORATORY])
def test_standardized_results_agree(model):
    delta, theta = both(lambda **unit: fsel.compile(model).fit(DATA["likert"](), **ALL, **unit))
    np.testing.assert_allclose(
        theta.parameters[["std_all", "std_se"]], delta.parameters[["std_all", "std_se"]], atol=1e-4
    )
    np.testing.assert_allclose(
        theta.reliability.select_dtypes("number"), delta.reliability.select_dtypes("number"), atol=1e-4
    )
    assert theta.scores().f.corr(delta.scores().f) == pytest.approx(1)


@pytest.mark.parametrize(("data", "ordered"), [("likert", ALL), ("mixed", MIXED)])
def test_the_steps_of_invariance_agree(data, ordered):
    delta, theta = both(lambda **unit: fsel.invariance(TWO, DATA[data](), group="site", **ordered, **unit))
    assert list(theta.steps.name)[-1] == "strict"
    np.testing.assert_allclose(theta.steps.chisq_diff, delta.steps.chisq_diff, atol=2e-3)


def test_constraints_written_under_delta_leave_the_strict_step_to_theta():
    tied = TWO + "g =~ c(a, b)*y6 + c(a, b)*y7"
    delta, theta = both(lambda **unit: fsel.invariance(tied, DATA["likert"](), group="site", **ALL, **unit))
    assert ("strict" in delta.fits, "strict" in theta.fits) == (False, True)
    assert "no strict step" in str(delta)


def test_a_negative_scaling_factor_is_inadmissible():
    with pytest.warns(fsel.FselWarning, match="scaling factor of y5, y6 and y7 is negative"):
        assert not fsel.invariance(TWO, DATA["binary"](), group="site", **ALL).fits["scalar"].admissible


@pytest.mark.parametrize(
    ("model", "data", "options", "words"),
    [
        (TWO, "skewed", {"parameterization": "theta"}, "for ordered items"),
        (TWO + "y1 ~*~ 2*y1", "likert", {"parameterization": "theta", **ALL}, "not a parameter"),
        (TWO, "skewed", {"estimator": "wlsm"}, "for ordered items"),
        (TWO, "incomplete", {"estimator": "wls"}, "cannot keep"),
        (TWO, "skewed", {"estimator": "wls", "where": "x1 > 1.8"}, "more rows than statistics"),
    ],
)
def test_refusals(model, data, options, words):
    with pytest.raises(fsel.FselError, match=words):
        fsel.compile(model).fit(DATA[data](), **options)

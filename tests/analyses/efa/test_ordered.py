import numpy as np
import pandas as pd
import pytest
from planted import noise, survey
from support import codes

import fsel


def test_polychoric_loadings_undo_the_attenuation_of_binary_items():
    random = np.random.default_rng(1)
    latent = 0.8 * random.normal(size=(5000, 1)) + 0.6 * random.normal(size=(5000, 5))
    data = pd.DataFrame(1 * (latent > np.linspace(-1, 1, 5))).add_prefix("q").assign(q4=latent[:, 4])
    result = fsel.efa(data, 1, items="q0:q4", ordered="q0:q3")
    np.testing.assert_allclose(result.loadings, 0.8, atol=0.03)
    assert fsel.efa(data, 1, items="q0:q4").loadings.F1["q0"] < 0.6
    assert "chisq" not in result.measures


@pytest.mark.parametrize(("cuts", "missing"), [([2.5], 0), ([1.5, 2.5, 3.5, 4.5], 0.1)])
def test_planted_scales_are_recovered_and_the_model_fits(cuts, missing):
    data = survey((5, 5), 400, reverse=["q2"], missing=missing)
    data = sum(1.0 * (data > cut) for cut in cuts).mask(data.isna())
    result = fsel.explore(data, ordered="all", max_factors=4, seed=1)
    assert [result.chosen[name] for name in ("lcv_simplest", "parallel", "bic")] == [2, 2, None]
    assert result.key.scale.tolist() == ["F1"] * 5 + ["F2"] * 5
    assert result.key.item[result.key.reversed].tolist() == ["q2"]
    assert "ordinal alpha" in str(result)
    assert fsel.compile(result.selected).fit(data, ordered="all").measures["cfi_scaled"] > 0.98


def test_binary_noise_gives_no_scales():
    assert fsel.explore(1 * (noise() > 0), ordered="all", seed=1).chosen["lcv_simplest"] == 0


def test_smoothing_is_reported():
    assert "smoothed" in codes(fsel.efa(1 * (survey((12,), 25) > 2), 1, ordered="all", method="uls"))


@pytest.mark.parametrize("options", [{"matrix": "covariance"}, {"t_df": 5}, {"exclude": "q1"}])
def test_refusals(options):
    with pytest.raises(fsel.OptionError, match="ordered="):
        fsel.explore(survey(), ordered="q1:q6", **options)

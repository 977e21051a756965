"""Item residuals are white under the model, and point at the odd response."""

import numpy as np
import pytest
from support import M3

import fsel
from fsel.algebra.normal import row_terms
from fsel.measurement.item_residuals import item_residuals

COV = np.array([[4, 1.2, -0.8], [1.2, 1, -0.3], [-0.8, -0.3, 2.25]])
MEAN = np.array([1.0, 2, 3])


def test_they_are_white_at_the_true_moments():
    rows = np.random.default_rng(1).multivariate_normal(MEAN, COV, 50)
    values = item_residuals(rows, rows.mean(0), np.cov(rows.T, bias=True)).values
    np.testing.assert_allclose(values.T @ values / 50, np.eye(3), atol=1e-12)


def test_with_gaps_they_sum_to_each_rows_distance_in_any_order():
    rows = np.random.default_rng(1).multivariate_normal(MEAN, COV, 40)
    rows[::3, 0], rows[::4, 2] = np.nan, np.nan
    values, order = item_residuals(rows, MEAN, COV).values, [2, 0, 1]
    assert np.array_equal(np.isnan(values), np.isnan(rows))
    np.testing.assert_allclose(np.nansum(values**2, 1), row_terms(rows, MEAN, COV)[0])
    np.testing.assert_allclose(
        item_residuals(rows[:, order], MEAN[order], COV[order][:, order]).values, values[:, order]
    )


def test_a_planted_response_is_found_by_row_and_item(run, write, holzinger):
    holzinger.loc[2, "x1":"x9"] = np.nan
    holzinger.loc[41, "x5"] += 7
    worst = run("refine", write("m.fa", M3), write("d.csv", holzinger), "--seed", 1, "--json").json["residuals"][
        "outliers"
    ][0]
    assert (worst["row"], worst["place"], worst["item"]) == (42, "line 43", "x5")
    assert worst["response"] == pytest.approx(holzinger.x5[41])


def test_the_figure_shows_every_residual_and_is_written_in_three_formats(tmp_path, holzinger):
    result = fsel.refine(M3, holzinger, seed=1, max_additions=0)
    for axes in result.plot().axes:
        drawn = np.concatenate([points.get_offsets()[:, 1] for points in axes.collections])
        np.testing.assert_allclose(np.sort(drawn), np.sort(result.residuals.to_numpy().ravel()))
    for kind, signature in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        result.save(plot=tmp_path / f"plot.{kind}")
        assert (tmp_path / f"plot.{kind}").read_bytes().startswith(signature)

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import NINE, noise, survey
from support import EXAMPLES, M3, codes

import fsel
from fsel.algebra.rotation import criteria
from fsel.algebra.rotation.methods import ROTATIONS
from fsel.measurement.efa.extraction import METHODS, extract
from fsel.measurement.efa.profile import LeastSquares, ProfileLikelihood

PEERS = json.loads(Path(__file__).with_name("peer_values.json").read_text())
CLUSTERS = pd.DataFrame(np.where(np.eye(3).repeat(3, 0), np.nan, 0), index=NINE, columns=["visual", "textual", "speed"])


@pytest.mark.parametrize("method", PEERS["methods"])
def test_extraction_agrees_with_r(holzinger, method):
    result = fsel.efa(holzinger[NINE], 3, method=method, rotation="none")
    np.testing.assert_allclose(result.loadings, PEERS["methods"][method], atol=1e-4)


@pytest.mark.parametrize("rotation", PEERS["rotations"])
def test_rotation_agrees_with_r(holzinger, rotation):
    result = fsel.efa(holzinger[NINE], 3, rotation=rotation, target=CLUSTERS if rotation == "target" else None, seed=1)
    np.testing.assert_allclose(result.loadings, PEERS["rotations"][rotation], atol=1e-4)


def test_measures_agree_with_lavaan_and_factanal(holzinger):
    measures = fsel.efa(holzinger[NINE], 3).measures
    assert {name: measures[name] for name in PEERS["measures"]} == pytest.approx(PEERS["measures"], abs=1e-4)
    assert measures["chisq_bartlett"] == pytest.approx(PEERS["bartlett"], abs=1e-4)


def test_image_components_are_those_of_each_items_prediction_from_the_others(holzinger):
    rows = ((holzinger[NINE] - holzinger[NINE].mean()) / holzinger[NINE].std()).to_numpy()
    others = [np.delete(rows, item, 1) for item in range(9)]
    images = [own @ np.linalg.lstsq(own, rows[:, item])[0] for item, own in enumerate(others)]
    loadings = fsel.efa(holzinger[NINE], 3, method="image", rotation="none").loadings.to_numpy()
    np.testing.assert_allclose(np.cov(images) @ loadings, loadings * np.linalg.eigvalsh(np.cov(images))[:-4:-1])


def test_harris_components_solve_their_eigenproblem(holzinger):
    matrix = holzinger[NINE].corr().to_numpy()
    weights = np.diag(np.linalg.inv(matrix))
    loadings = fsel.efa(holzinger[NINE], 3, method="harris", rotation="none").loadings.to_numpy()
    np.testing.assert_allclose((matrix * weights) @ loadings, loadings * (1 + weights @ loadings**2))


def test_promax_is_the_least_squares_fit_to_a_power_of_its_start(holzinger):
    options = {"normalize": False, "seed": 1}
    first = fsel.efa(holzinger[NINE], 3, rotation="equamax", **options).loadings.to_numpy()
    fitted = first @ np.linalg.lstsq(first, np.sign(first) * first**4)[0]
    result = fsel.efa(holzinger[NINE], 3, rotation="promax:equamax", power=4, **options).loadings.to_numpy()
    np.testing.assert_allclose(*(own / np.linalg.norm(own, axis=0) for own in (result, fitted)), atol=1e-6)


@pytest.mark.parametrize("rotation", ["harris-kaiser", "oblimin"])
def test_independent_clusters_are_recovered_exactly(rotation):
    loadings = np.eye(3).repeat(3, 0) * np.linspace(0.9, 0.5, 9)[:, None]
    correlations = np.array([[1, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1]])
    matrix = loadings @ correlations @ loadings.T
    np.fill_diagonal(matrix, 1)
    options = {"method": "uls", "normalize": False, "seed": 1}  # Harris-Kaiser is exact from unweighted principal axes
    result = fsel.efa(pd.DataFrame(matrix, columns=NINE), 3, cov=True, n=200, rotation=rotation, **options)
    np.testing.assert_allclose(result.loadings, loadings, atol=1e-4)
    np.testing.assert_allclose(result.factor_correlations, correlations, atol=1e-4)
    assert not result.warnings


@given(
    st.sampled_from([name for name in ROTATIONS if name not in ("none", "target")]),
    st.sampled_from(["ml", "uls", "pc"]),
    st.integers(2, 4),
    st.booleans(),
    st.integers(1, 4),
    st.integers(0, 1000),
)
def test_any_rotation_from_any_start_keeps_the_solution(rotation, method, factors, normalize, starts, seed):
    data = survey((4,) * factors, 200, seed, reverse=("q1", "q2", "q3", "q6"))
    plain = fsel.efa(data, factors, method=method, rotation="none")
    result = fsel.efa(data, factors, method=method, rotation=rotation, normalize=normalize, starts=starts, seed=seed)
    loadings, correlations = result.loadings.to_numpy(), result.factor_correlations.to_numpy()
    np.testing.assert_allclose(loadings @ correlations @ loadings.T, plain.loadings @ plain.loadings.T, atol=1e-9)
    np.testing.assert_allclose((result.loadings * result.structure).sum(axis=1), 1 - plain.uniqueness, atol=1e-9)
    assert result.measures == plain.measures
    assert (np.diff((loadings**2).sum(0)) <= 0).all()
    assert (loadings.sum(0) > 0).all()
    standard = (data - data.mean()) / data.std(ddof=0)
    np.testing.assert_allclose(standard.T @ result.scores / len(data), loadings @ correlations, atol=1e-9)
    assert (correlations == np.eye(factors)).all() == (rotation in ("varimax", "quartimax", "equamax", "parsimax"))
    assert f"{'with' if normalize else 'without'} Kaiser normalization" in " ".join(str(result).split())


@pytest.mark.parametrize(
    "criterion",
    [criteria.orthomax, criteria.oblimin, criteria.geomin, lambda own: criteria.target(own, CLUSTERS.to_numpy())],
)
def test_criterion_gradients(criterion):
    loadings, shifts = np.random.default_rng(1).normal(0, 0.5, (9, 3)), 1e-6 * np.eye(27).reshape(27, 9, 3)
    numeric = (criterion(loadings + shifts)[0] - criterion(loadings - shifts)[0]) / 2e-6
    np.testing.assert_allclose(criterion(loadings)[1].ravel(), numeric, atol=1e-7)


@pytest.mark.parametrize("profile", [ProfileLikelihood(2), LeastSquares(2)])
def test_profile_derivatives(holzinger, profile):
    matrix, unique = holzinger[NINE].corr().to_numpy()[None], np.linspace(0.8, 0.1, 9)[None]
    slope = profile.slope(profile.at(matrix, unique))

    def value(steps):
        return profile.at(matrix.repeat(9, 0), unique * np.where(slope.linear, 1 + steps, np.exp(steps))).value

    h = 1e-4 * np.eye(9)
    np.testing.assert_allclose(slope.gradient[0], (value(h) - value(-h)) / 2e-4, atol=1e-7)
    numeric = [(value(h + row) - value(h - row) - value(row - h) + value(-h - row)) / 4e-8 for row in h]
    np.testing.assert_allclose(slope.hessian[0], numeric, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_gives_what_its_members_give_alone(method):
    matrices = np.array([survey((4, 4), seed=seed).cov() for seed in range(3)])
    alone = [extract(matrix[None], 2, method).implied(matrix[None])[0] for matrix in matrices]
    np.testing.assert_allclose(extract(matrices, 2, method).implied(matrices), alone, atol=1e-7)


def test_units_matter_only_for_covariances(holzinger):
    data, scaled = holzinger[NINE], holzinger[NINE].assign(x2=holzinger.x2 * 1e5)
    np.testing.assert_allclose(
        fsel.efa(scaled, 3, items=NINE, matrix="covariance").loadings, fsel.efa(data, 3).loadings, atol=1e-5
    )
    assert fsel.efa(scaled, 1, items=NINE, method="pc", matrix="covariance").loadings.F1["x2"] == pytest.approx(1)


def test_a_heywood_case_is_named():
    matrix = pd.DataFrame([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], columns=["a", "b", "c"])
    for method in ("ml", "uls", "ipf", "alpha"):
        result = fsel.efa(matrix, 1, cov=True, n=100, method=method)
        assert (result.converged, result.admissible, result.heywood, codes(result)) == (True, False, ["a"], ["heywood"])


def test_no_convergence_exits_3(run, monkeypatch):
    monkeypatch.setattr("fsel.measurement.efa.search._ITERATIONS", 1)
    result = run("efa", EXAMPLES / "holzinger.csv", "--items", "x1:x9", "--factors", 3)
    assert result.status == 3
    assert "NOT CONVERGED" in result.out
    assert "ml did not converge" in result.err


def test_rival_optima_are_reported_and_the_seed_repeats_them():
    data = noise(120, 16)
    first, again = (fsel.efa(data, 6, rotation="geomin", starts=30, seed=7) for _ in range(2))
    optima = first.to_dict()["rotation"]["optima"]
    assert len(optima) > 1
    assert [own["criterion"] for own in optima] == sorted({own["criterion"] for own in optima})
    assert "Rival optima" in str(first)
    assert first.to_dict() == again.to_dict()


def test_gaps_are_kept_and_every_row_is_scored():
    data = survey((6,), missing=0.15).set_axis(np.arange(300)[::-1])
    data.iloc[5] = np.nan
    result, fiml = fsel.efa(data, 1), fsel.compile("f =~ q1 ... q6").fit(data)
    assert result.n == 299
    assert fiml.measures["chisq"] <= result.measures["chisq"] < fiml.measures["chisq"] + 0.5
    assert result.measures["npar"] == fiml.measures["npar"]
    assert result.scores.index.equals(data.index)
    assert result.scores.F1.isna().tolist() == [row == 5 for row in range(300)]
    assert fsel.efa(data, 1, missing="listwise").n == len(data.dropna())


def test_a_target_may_be_a_model_or_a_table_and_names_the_factors(run, write):
    arguments = "efa", EXAMPLES / "holzinger.csv", "--items", "x1:x9", "--factors", 3, "--seed", 1, "--json", "--target"
    by_model = run(*arguments, write("m.fa", M3)).json
    assert by_model == run(*arguments, write("t.csv", CLUSTERS.reset_index())).json
    homes = [by_model["factors"][np.argmax(row["values"])] for row in by_model["loadings"]]
    assert homes == list(CLUSTERS.columns.repeat(3))
    assert run(*arguments, write("m.fa", M3), "--orthogonal").json["factor_correlations"] == np.eye(3).tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"factors": 6}, "at most 5 factors"),
        ({"factors": 0}, "factors= must be"),
        ({"factors": 7, "method": "pf"}, "finds only"),
        ({"method": "mle"}, "Did you mean ml"),
        ({"method": "alpha", "matrix": "covariance"}, "correlations only"),
        ({"rotation": "varimax", "power": 4}, "power= has no effect"),
        ({"rotation": "oblimin", "orthogonal": True}, "orthogonal= has no effect"),
        ({"rotation": "promax", "power": float("nan")}, "power= must be"),
        ({"rotation": "target"}, "needs a target"),
        ({"target": CLUSTERS.iloc[1:]}, "leaves out x1"),
        ({"target": CLUSTERS * np.nan}, "does not determine"),
        ({"group": "school"}, "no option group"),
    ],
)
def test_refusals(holzinger, options, words):
    with pytest.raises(fsel.OptionError, match=words):
        fsel.efa(holzinger, **{"factors": 3, "items": NINE} | options)

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3, by_name, codes

import fsel


def with_correlations(matrix, n=200, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n, len(matrix)))
    white = np.linalg.qr(noise - noise.mean(0))[0] * np.sqrt(n)
    return pd.DataFrame(white @ np.linalg.cholesky(matrix).T, columns=list("abcdefgh"[: len(matrix)]))


def test_the_example_prints_its_chi_square_within_80_columns(run):
    done = run(
        "fit", EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger.csv", "--modindices", "--reliability", "--residuals"
    )
    assert done.status == 0
    assert "χ² = 85.306 on 24 df" in done.out
    assert max(map(len, done.out.splitlines())) <= 80


def test_json_is_the_results_dictionary(run):
    paths = EXAMPLES / "democracy.fa", EXAMPLES / "democracy.csv"
    assert run("fit", *paths, "--json").json == fsel.compile(paths[0]).fit(paths[1]).to_dict()


@pytest.mark.parametrize(
    ("text", "change"),
    [
        (M3, lambda data: data.assign(x2=data.x2 * 100_000)),
        (M3, lambda data: data.assign(x1=data.x1 + 1e7)),
        ("speed =~ x9 + x8 + x7\nvisual =~ x2 + x3 + x1\ntextual =~ x6 + x4 + x5", lambda data: data),
    ],
)
def test_units_order_and_marker_leave_the_standardized_solution(holzinger, text, change):
    usual, other = fsel.compile(M3).fit(holzinger), fsel.compile(text, meanstructure=True).fit(change(holzinger))
    assert other.measures["chisq"] == pytest.approx(85.30552, abs=1e-4)
    loadings = by_name(usual).query("op == '=~'")[["std_all", "std_se"]]
    np.testing.assert_allclose(by_name(other).loc[loadings.index, loadings.columns], loadings, atol=1e-6)


def test_a_marker_that_does_not_load_still_gives_the_optimum_and_is_named(holzinger):
    data = holzinger.assign(junk=np.random.default_rng(3).normal(size=301))
    weak, strong = (fsel.compile(f"f =~ {items}").fit(data) for items in ("junk + x4 + x5 + x6", "x4 + x5 + x6 + junk"))
    assert weak.measures["chisq"] == pytest.approx(strong.measures["chisq"], abs=1e-7)
    assert codes(weak) == ["weak-marker"]


def test_a_heywood_case_names_the_item_and_the_usual_causes():
    data = with_correlations([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]])
    with pytest.warns(fsel.FselWarning, match="residual variance of a is negative.*Usual causes"):
        fit = fsel.compile("f =~ a + b + c").fit(data)
    assert (fit.converged, fit.admissible) == (True, False)
    assert by_name(fit).est["a~~a"] == pytest.approx(-0.4)


def test_an_optimum_with_a_negative_factor_variance_is_found():
    fit = fsel.compile("f =~ a + b + c").fit(with_correlations([[1, 0.3, 0.3], [0.3, 1, -0.2], [0.3, -0.2, 1]]))
    assert by_name(fit).est["f~~f"] == pytest.approx(-0.45)
    assert "variance of f is negative" in fit.warnings[0]


def test_a_fit_without_an_optimum_exits_3_and_names_the_parameters(run, write):
    data = write("data.csv", with_correlations([[1, 0.3, 0.3], [0.3, 1, -0.2], [0.3, -0.2, 1]]))
    done = run("fit", write("model.fa", "f =~ a + b + c"), data, "--std-lv", "--json")
    assert (done.status, done.json["converged"], done.json["measures"]["chisq"]) == (3, False, None)
    assert "f =~ a" in done.err


def test_empirical_underidentification_is_named():
    matrix = np.eye(5)
    matrix[:3, :3] += 0.5 * (1 - np.eye(3))
    matrix[3, 4] = matrix[4, 3] = 0.4
    fit = fsel.compile("f =~ a + b + c\ng =~ d + e").fit(with_correlations(matrix))
    assert fit.converged
    assert "under-identified" in fit.warnings[-1]
    assert "g =~ e" in fit.warnings[-1]
    assert "f =~ b" not in fit.warnings[-1]


def test_a_model_that_is_not_identified_is_refused(holzinger):
    with pytest.raises(fsel.IdentificationError, match="f =~ 1\\*x2"):
        fsel.compile("f =~ x1 + x2").fit(holzinger)


def test_a_correlation_matrix_comes_with_its_caveat(holzinger):
    model = fsel.compile(M3)
    fit = model.fit(holzinger[model.observed].corr(), cov=True, n=301)
    assert fit.measures["chisq"] == pytest.approx(85.30552, abs=1e-4)
    assert "Standard errors" in fit.warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        {"chains": 4},
        {"seed": 1},
        {"n": 301},
        {"missing": "pairwise"},
        {"group_equal": "loadings"},
        {"group_partial": "visual=~x2"},
        {"cov": True, "n": 301, "missing": "listwise"},
        {"stdlv": True},
        {"estimator": "magic"},
    ],
)
def test_an_option_that_would_be_ignored_is_refused(holzinger, options):
    with pytest.raises(fsel.OptionError):
        fsel.compile(M3).fit(holzinger, **options)


@pytest.mark.parametrize("modifier", ["ssp()", 'prior("normal(0, 1)")'])
def test_ml_refuses_priors(holzinger, modifier):
    with pytest.raises(fsel.OptionError, match="would be ignored"):
        fsel.compile(f"{M3}visual =~ {modifier}*x9").fit(holzinger)


def test_a_factor_named_like_a_column_is_a_located_error(holzinger):
    with pytest.raises(fsel.ModelError, match="<model>:2:1: sex is a factor"):
        fsel.compile("f =~ x1 + x2 + x3\nsex =~ x4 + x5 + x6").fit(holzinger)


def test_a_missing_code_is_honoured_or_named(holzinger):
    coded, incomplete = holzinger.copy(), holzinger.copy()
    coded.loc[:4, "x2"], incomplete.loc[:4, "x2"] = 99, np.nan
    model = fsel.compile(M3)
    assert model.fit(coded, na=99).measures == pytest.approx(model.fit(incomplete).measures)
    assert "99 in x2 (5 rows)" in model.fit(coded).warnings[0]


def test_empty_rows_are_counted_and_change_nothing(holzinger):
    fit = fsel.compile(M3).fit(holzinger.reindex(range(305)))
    assert fit.measures == pytest.approx(fsel.compile(M3).fit(holzinger).measures)
    assert "301 rows of the data (305 read; left out: 4 wholly empty)" in str(fit)


def test_a_pair_never_seen_together_costs_a_degree_of_freedom(holzinger):
    holzinger.loc[:150, "x1"] = holzinger.loc[151:, "x9"] = np.nan
    fit = fsel.compile(M3).fit(holzinger)
    assert (fit.n, fit.measures["df"], fit.measures["baseline_df"]) == (301, 23, 35)
    assert codes(fit) == ["unseen-pair"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.assign(x3=data.x1 + data.x2), "x1, x2 and x3"),
        (lambda data: data.head(8), "8 usable rows for 9 variables"),
        (lambda data: data.assign(x5=data.x5.replace(5.75, np.inf)), "row 0: column x5 holds inf"),
        (lambda data: data.assign(x5=2), "no variance in x5"),
        (lambda data: data.rename(columns={"x5": "x_5"}), "no column x5"),
    ],
)
def test_data_that_cannot_be_fitted_are_refused_with_the_cause(holzinger, change, message):
    with pytest.raises(fsel.DataError, match=message):
        fsel.compile(M3).fit(change(holzinger))


def test_awkward_names_work_everywhere(holzinger):
    data = holzinger.rename(columns={"x1": "lambda", "x2": "in", "x3": "Q3.1_9", "x4": "my item"})
    text = "E =~ lambda + I*in + lambda*Q3.1_9 + `my label`*`my item`\nin := I*lambda + `my label`"
    est = by_name(fsel.compile(text).fit(data)).est
    assert est["in:="] == pytest.approx(est["E=~in"] * est["E=~Q3.1_9"] + est["E=~my item"])


@pytest.mark.parametrize("bounded", ["lower(0)*x1", "e*x1\ne > 0"])
def test_a_bound_that_binds_equals_the_fixed_parameter(holzinger, bounded):
    fit, fixed = (fsel.compile(f"f =~ x1 + x3 + x5\nx1 ~~ {rest}").fit(holzinger) for rest in (bounded, "0*x1"))
    assert (fit.admissible, codes(fit)) == (True, ["on-boundary"])
    np.testing.assert_allclose(fit.parameters[["est", "se"]], fixed.parameters[["est", "se"]], atol=1e-6)


def test_a_bound_that_does_not_bind_changes_nothing(holzinger):
    fit, free = (fsel.compile(M3 + rest).fit(holzinger) for rest in ("x1 ~~ lower(0)*upper(9)*x1", ""))
    np.testing.assert_allclose(
        by_name(fit).loc[by_name(free).index, ["est", "se"]], by_name(free)[["est", "se"]], atol=1e-6
    )


def test_contradictory_inequalities_do_not_converge(holzinger):
    fit = fsel.compile("f =~ x4 + a*x5 + x6\na > 2\na < 1").fit(holzinger)
    assert not fit.converged
    assert "satisfy" in fit.warnings[0]


def test_no_modification_index_would_unidentify_the_model(holzinger):
    text = "f =~ x1 + x2 + x3\ng =~ x4 + x5\ng ~ f + ageyr"
    indices = fsel.compile(text).fit(holzinger).modindices
    assert len(indices) > 10
    for row in indices.itertuples():
        assert fsel.compile(f"{text}\n{row.lhs} {row.op} NA*{row.rhs}").identification.identified


def test_reliability_ignores_the_direction_of_an_item(holzinger):
    usual, turned = (fsel.compile(M3).fit(data) for data in (holzinger, holzinger.assign(x4=-holzinger.x4)))
    columns = ["omega", "alpha", "ave"]
    np.testing.assert_allclose(turned.reliability[columns], usual.reliability[columns], atol=1e-7)
    np.testing.assert_allclose(turned.htmt.htmt, usual.htmt.htmt)
    assert turned.reliability.reversed.tolist() == [[], ["x4"], []]


def test_omega_h_of_a_higher_order_model_follows_schmid_and_leiman(holzinger):
    fit = fsel.compile(f"{M3}g =~ visual + textual + speed", std_lv=True).fit(holzinger)
    est = by_name(fit).est
    sums = {f: est[est.index.str.startswith(f"{f}=~")].sum() for f in ("visual", "textual", "speed")}
    general = sum(total * est[f"g=~{f}"] for f, total in sums.items()) ** 2
    common = general + sum(total**2 for total in sums.values())
    whole = common + sum(est[f"x{i}~~x{i}"] for i in range(1, 10))
    assert fit.general.loc[0, ["omega_h", "omega_total"]].tolist() == pytest.approx([general / whole, common / whole])


def test_one_hopeless_data_set_does_not_spoil_a_batch(holzinger):
    model = fsel.compile(M3)
    rows = np.stack([holzinger[model.observed].to_numpy()] * 3)
    rows[1, :, 2] = rows[1, :, 1]
    with pytest.warns(fsel.FselWarning, match="1 of 3 data sets could not be fitted"):
        batch = model.fit_many(rows)
    assert batch.measures.converged.tolist() == [True, False, True]
    assert batch.measures.chisq[2] == pytest.approx(85.30552, abs=1e-4)
    assert batch.parameters.query("set == 1").se.isna().any()


def test_weak_bifactor_models_nearly_always_converge():
    random = np.random.default_rng(9)
    loadings = np.column_stack([np.full(9, 0.55), np.kron(np.eye(3), np.full((3, 1), 0.35))])
    rows = random.multivariate_normal(np.zeros(9), loadings @ loadings.T + 0.575 * np.eye(9), (30, 150))
    model = fsel.compile(f"g =~ x1 ... x9\n{M3}", orthogonal=True)
    assert model.fit_many(rows).measures.converged.sum() >= 28

"""What the public functions and results have in common."""

import pytest
from support import EXAMPLES, M3

import fsel

ITEMS = [f"x{number}" for number in range(1, 10)]


def test_check_relates_models_without_data():
    found = fsel.check({"simple": M3, "cross": M3 + "visual =~ x9"})
    assert found.pairs[["restricted", "relation", "df_diff"]].values.tolist() == [["simple", "nested", 1]]


@pytest.mark.parametrize("models", [1, 2])
def test_check_refuses_a_rotation_with_nothing_to_rotate(run, models):
    files = (EXAMPLES / "holzinger.fa", EXAMPLES / "holzinger_cross.fa")[:models]
    done = run("check", *files, "--rotation", "varimax")
    assert (done.status, "no exploratory block" in done.err) == (2, True)


def test_searches_give_their_model_and_plot_alike(holzinger, tmp_path):
    for number, found in enumerate((fsel.explore(holzinger, items=ITEMS, seed=1), fsel.refine(M3, holzinger, seed=1))):
        assert found.model.df == fsel.compile(found.selected).df
        assert found.plot(path := tmp_path / f"{number}.svg").axes
        assert "<svg" in path.read_text()


def test_an_exploration_of_ordered_items_gives_an_ordered_model_and_names_its_alpha(holzinger, tmp_path):
    ratings = holzinger[ITEMS].rank(pct=True).mul(3.999).astype(int)
    found = fsel.explore(ratings, ordered="all", max_factors=3, seed=1)
    assert found.model.fit(ratings).estimator == "wlsmv"
    found.save_tables(tmp_path / "tables.md")
    assert "ordinal alpha" in (tmp_path / "tables.md").read_text()


def test_tables_name_the_versions_of_the_indices_that_they_show(holzinger, tmp_path):
    ratings = holzinger[ITEMS].rank(pct=True).mul(3.999).astype(int)
    for options, version in (({"ordered": "all"}, "scaled"), ({"estimator": "mlr"}, "robust")):
        fit = fsel.compile(M3).fit(ratings, **options)
        fit.save_tables(tmp_path / "tables.csv")
        text = (tmp_path / "tables.csv").read_text()
        assert str(fit.measures[f"cfi_{version}"]) in text
        assert f"are the {version} versions" in text


@pytest.mark.parametrize("command", ["scores", "refine", "convert"])
def test_no_output_replaces_the_data_that_an_mplus_input_names(command, holzinger, run, write):
    data = write("rows.dat", text := holzinger[ITEMS].to_csv(index=False, header=False))
    model = "MODEL: a BY x1-x3; b BY x4-x6; c BY x7-x9;"
    done = run(command, write("m.inp", f"DATA: FILE = rows.dat;\nVARIABLE: NAMES = x1-x9;\n{model}"), "--out", data)
    assert (done.status, data.read_text()) == (2, text)
    assert "is an input" in done.err

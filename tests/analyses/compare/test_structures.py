import numpy as np
import pytest
from support import EXAMPLES, M3, by_name

import fsel
from fsel.analyses.compare.forms import rival_structures

pytestmark = pytest.mark.filterwarnings("ignore::fsel.FselWarning")

FORMS = ["one_factor", "orthogonal", "correlated", "higher_order", "bifactor"]
SHORT = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8\n"


def structures(text, data, **options):
    return fsel.compare(text, data, structures=True, bootstrap=1, seed=1, **options)


@pytest.mark.parametrize("extra", ["g =~ visual + textual + speed", "# fsel: orthogonal"])
def test_the_forms_of_any_one_of_them(holzinger, extra):
    expected = dict(zip([*FORMS, "esem"], [27, 27, 24, 24, 18, 12], strict=True))
    assert structures(M3 + extra, holzinger).models.df.to_dict() == expected


def test_unit_variances_leave_the_forms_their_df():
    forms = [rival_structures(fsel.compile(SHORT, std_lv=std_lv).compiled, np.eye(8)) for std_lv in (False, True)]
    assert [form.model.df for form in forms[0]] == [form.model.df for form in forms[1]]


def test_two_item_factors_get_equal_loadings_that_follow_a_reversed_item(holzinger):
    result = structures(SHORT, holzinger.assign(x8=-holzinger.x8))
    needed = {form["name"]: form["constraints"] for form in result.to_dict()["structures"] if form["constraints"]}
    words = ["The loadings of x7 and x8 on speed are held equal and opposite."]
    assert needed == {"orthogonal": words, "bifactor": words}
    assert result.fits["orthogonal"].admissible
    assert result.models.df["orthogonal"] == 21


def test_a_model_that_is_none_of_the_forms_stays_a_candidate(holzinger):
    result = structures(M3.replace("x5 + x6", "a*x5 + a*x6") + "x7 ~~ x8", holzinger)
    assert result.models.df[["correlated", "as_written"]].tolist() == [23, 24]


def test_written_files_give_the_same_fits_and_replace_nothing(run, write, tmp_path):
    data, folder = EXAMPLES / "holzinger.csv", tmp_path / "forms"
    arguments = (
        "compare",
        write("m.fa", "f =~ x1 + x2\nh =~ x4 + x5"),
        data,
        "--structures",
        "--bootstrap",
        1,
        "--write",
        folder,
        "--json",
    )
    for model in run(*arguments).json["models"]:
        alone = run("fit", folder / f"{model['name']}.fa", data, "--json").json
        assert alone["measures"]["chisq"] == pytest.approx(model["measures"]["chisq"])
    (folder / "correlated.fa").write_text("my edits")
    assert run(*arguments).status == 2
    assert (folder / "correlated.fa").read_text() == "my edits"


@pytest.mark.parametrize("text", ["f =~ x1 + x2 + x3", M3 + "speed ~ visual"])
def test_only_a_measurement_model_of_several_factors_has_structures(holzinger, text):
    with pytest.raises(fsel.ModelError, match="structures=True"):
        structures(text, holzinger)


def test_schmid_leiman_splits_each_loading(holzinger):
    result = fsel.compare({"higher": M3 + "g =~ visual + textual + speed", "correlated": M3}, holzinger)
    higher, correlated = result.to_dict()["models"]
    assert "schmid_leiman" not in correlated
    assert higher["schmid_leiman"]["factors"] == ["g", "visual", "textual", "speed"]
    std, rows = by_name(result.fits["higher"]).std_all, higher["schmid_leiman"]["loadings"]
    first, second = std["textual=~x4"], std["g=~textual"]
    assert rows[3]["values"] == pytest.approx([first * second, 0, first * np.sqrt(1 - second**2), 0])
    assert [np.square(row["values"]).sum() + row["uniqueness"] for row in rows] == pytest.approx([1] * 9)

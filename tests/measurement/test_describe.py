import numpy as np
import pytest
from support import EXAMPLES, M3, codes

import fsel

SCALES = "A =~ a1 ... a5\nB =~ b1 ... b5\n"


def test_agrees_with_psych_and_semtools(holzinger, peer):
    result = fsel.describe(holzinger, M3)
    items, whole = result.items, result.to_dict()
    np.testing.assert_allclose(items["skew"], peer["skew"], atol=1e-5)
    np.testing.assert_allclose(items.sd, holzinger[items.item].std())
    np.testing.assert_allclose(items.kmo, peer["item_kmo"], atol=1e-5)
    for name in ("item_total", "alpha_if_dropped"):
        np.testing.assert_allclose(items[name][3:6], peer[name], atol=1e-5)
    np.testing.assert_allclose(result.scales.filter(like="alpha").iloc[1], peer["alpha"], atol=1e-5)
    found = whole["kmo"], whole["bartlett"]["chisq"], whole["mardia"]["kurtosis"]
    assert found == pytest.approx((peer["kmo"], peer["bartlett"], peer["mardia"]), abs=1e-5)


def test_ordinal_alpha(graded, peer):
    assert fsel.describe(graded, M3, ordered="all").scales.alpha_ordinal[1] == pytest.approx(
        peer["ordinal_alpha"], abs=1e-4
    )


def test_the_key_comes_from_the_signs_and_is_printed(inventory):
    result = fsel.describe(inventory, SCALES)
    assert (result.scales.alpha > 0.75).all()
    assert (result.items.item_total > 0.5).all()
    assert "Reversed in B: b1 and b2." in str(result)
    np.testing.assert_allclose(result.scales.alpha, fsel.compile(SCALES).fit(inventory).reliability.alpha)


def test_gaps_floor_and_ceiling(inventory):
    first = fsel.describe(inventory, SCALES).items.iloc[0]
    answers = inventory.a1.dropna()
    assert (first.missing, first.floor, first.ceiling) == (
        400 - len(answers),
        (answers == 1).mean(),
        (answers == 6).mean(),
    )
    assert fsel.describe(inventory, SCALES, range="1,7").items.ceiling.max() == 0


def test_straight_lines_are_listed_by_id(inventory):
    inventory.iloc[[3, 9, 20], :10] = 4
    inventory.iloc[9, :2] = inventory.iloc[20, :8] = np.nan
    lines = fsel.describe(inventory, SCALES, where="id != p000").to_dict()["straight_lining"]
    assert [(line["row"], line["id"], line["answer"]) for line in lines] == [(4, "p003", 4), (10, "p009", 4)]


def test_background_columns_are_not_taken_for_items(inventory, run, write):
    done = run("describe", write("d.csv", inventory))
    assert done.status == 2
    assert "--exclude id,gender,age" in done.err
    assert len(run("describe", write("d.csv", inventory), "--items", "a1:b5", "--json").json["items"]) == 10


def test_too_few_rows_to_factor_are_still_described(holzinger):
    result = fsel.describe(holzinger.head(8), M3)
    assert codes(result) == ["too-few-rows"]
    assert result.to_dict()["kmo"] is None
    assert result.items.item_total.notna().all()
    assert "Internal Consistency" in str(result)


def test_the_report_fits_the_terminal(run):
    done = run("describe", EXAMPLES / "survey/draft.fa", EXAMPLES / "survey/responses.csv", "--ordered", "all")
    assert max(map(len, done.out.splitlines())) <= 80
    assert "q30" in done.out.partition("Item-total correlation below")[2].partition("\n")[0]

import numpy as np
import pandas as pd
import pytest
from planted import NINE, survey

import fsel
from fsel.data.items import choose_items
from fsel.data.options import DataOptions
from fsel.io.read import open_table

RANDOM = np.random.default_rng(1)


def chosen(data, items=(), exclude=(), reserved=None):
    return list(choose_items(open_table(data), items, exclude, DataOptions(), reserved))


@pytest.mark.parametrize("text", ["x1:x9", "x1-x9", "x1...x9", "x1 ... x9"])
def test_ranges(holzinger, text):
    assert chosen(holzinger, [text]) == NINE


def test_ranges_go_by_number_else_by_place_and_a_name_wins():
    data = pd.DataFrame(columns=["q1", "q10", "q2", "time", "q3", "a", "a-b", "b"])
    assert chosen(data, ["q1:q3"]) == ["q1", "q2", "q3"]
    assert chosen(data, ["q2:a"], ["time"]) == ["q2", "q3", "a"]
    assert chosen(data, ["a-b", "q1", "q2", "q1"]) == ["a-b", "q1", "q2"]


@pytest.mark.parametrize(
    ("items", "words"), [(["x9:x1"], "backwards"), (["x1:x12"], "no column x12"), (["x1", "x2"], "leaves 2 items")]
)
def test_bad_lists(holzinger, items, words):
    with pytest.raises(fsel.FselError, match=words):
        chosen(holzinger, items)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("nr", RANDOM.permutation(300), "looks like an id"),
        ("PersonID", np.arange(300) // 3, "looks like an id"),
        ("education", RANDOM.integers(1, 6, 300), "is named like a background"),
        ("alter", RANDOM.integers(18, 70, 300), "runs from 18 to 69"),
        ("schule", RANDOM.integers(1, 5, 300), "runs from 1 to 4"),
        ("q19", RANDOM.integers(1, 3, 300), "runs from 1 to 2"),
        ("q19", RANDOM.integers(1, 8, 300), "runs from 1 to 7"),
        ("average", RANDOM.uniform(1, 5, 300), "runs from"),
        ("remark", ["fine"] * 300, "holds text"),
        ("version", [2] * 300, "is constant"),
    ],
)
def test_a_column_unlike_the_items_is_named(name, values, reason):
    data = survey().assign(**{name: values})
    with pytest.raises(fsel.DataError, match=f"(?s){name} {reason}.*exclude='{name}'$"):
        chosen(data)
    assert chosen(data, exclude=[name]) == chosen(data, reserved=name) == list(survey())


def test_items_that_miss_an_end_of_their_scale_pass(holzinger):
    assert len(chosen(survey().assign(q3=lambda data: data.q3.clip(2, 4)))) == 18
    assert chosen(holzinger[NINE]) == NINE


def test_a_missing_code_is_not_taken_for_another_scale():
    data = survey()
    data.loc[:4, "q2"] = 99
    with pytest.raises(fsel.DataError, match=r"q2 holds 99.*na="):
        fsel.efa(data, 3)
    assert fsel.efa(data, 3, na=99).items == list(data)


def test_the_fold_column_is_never_an_item():
    data = survey().assign(q19=np.arange(300) % 5 + 1)
    assert chosen(data, ["q1:q19"], reserved="q19") == list(survey())
    with pytest.raises(fsel.OptionError, match="fold column"):
        fsel.explore(data, items="q1,q2,q3,q19", fold_column="q19")

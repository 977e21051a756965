import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, M3

import fsel
from fsel.data.missing_codes import MissingCodes
from fsel.data.rows import held_back
from fsel.data.where import meets
from fsel.io.read import open_table

PEOPLE = pd.DataFrame({"age": [17, 18, np.nan, 40, -9], "home town": ["Oslo", "New York", "Oslo", None, "in"]})


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("age >= 18", [1, 3]),
        ("age<18", [0]),
        ("age != 18", [0, 3]),
        ("age = 18.0", [1]),
        ("age == NA", [2, 4]),
        ("age != NA & `home town` == Oslo", [0]),
        ("`home town` in ('New York', in)", [1, 4]),
        ("`home town` not in (Oslo)", [1, 4]),
        ("age %in% c(17, 40)", [0, 3]),
        ("age > 30 or age < 30 and `home town` == Oslo", [0, 3]),
        ("(age > 30 | age < 30) AND `home town` == Oslo", [0]),
    ],
)
def test_conditions(condition, rows):
    table = open_table(PEOPLE)
    assert np.flatnonzero(meets(table, condition, MissingCodes(table, ["-9"]))).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("", "name was expected"),
        ("age >", "value was expected"),
        ("18 < age < 30", "`and` or `or`"),
        ("aeg > 1", "no column aeg"),
        ("age > old", "with a number"),
        ("`home town` != Olso", "Did you mean Oslo"),
        ("`home town` > 3", "not a number"),
        ("__import__('os').getcwd() == 1", "was expected"),
        ("(" * 5000 + "age > 1", "was expected"),
    ],
)
def test_bad_conditions(condition, words):
    with pytest.raises(fsel.FselError, match=words):
        meets(table := open_table(PEOPLE), condition, MissingCodes(table, []))


def test_where_is_the_fit_of_those_rows_whatever_the_others_hold(holzinger):
    wanted = fsel.compile(M3).fit(holzinger.query("ageyr in (12, 13)"), group="ageyr")
    spoilt = holzinger.assign(x1=holzinger.x1.astype(object).mask(holzinger.ageyr > 14, "absent"))
    found = fsel.compile(M3).fit(spoilt, where="ageyr in (12, 13)", group="ageyr")
    assert found.measures["chisq"] == pytest.approx(wanted.measures["chisq"])
    assert found.to_dict()["data"]["rows_dropped"] == {"not meeting --where": 301 - wanted.n}


def test_the_parts_share_no_row_whatever_else_is_asked(holzinger):
    def rows(**options):
        return set(fsel.compile(M3).fit(holzinger, **options).sample.positions[0].tolist())

    explore, confirm = rows(part="explore"), rows(part="confirm")
    assert explore == set(range(301)) - confirm
    assert rows(part="confirm", where="sex == 1") == confirm & set(np.flatnonzero(holzinger.sex == 1))
    assert rows(part="confirm", split_seed=7, split_share=0.4) == set(np.flatnonzero(held_back(301, 0.4, 7)))


def test_a_holdout_within_a_part_stays_inside_it(holzinger):
    result = fsel.refine(M3, holzinger, part="explore", holdout=0.3, seed=3).to_dict()
    assert result["data"]["rows_used"] + result["holdout"]["data"]["rows_used"] == 151


def test_folds_read_from_a_column_stay_with_their_rows(holzinger):
    data = holzinger.assign(fold=np.arange(301) % 4)
    options = {"items": "x1:x9", "max_factors": 2, "fold_column": "fold"}
    found, wanted = fsel.explore(data, where="sex == 2", **options), fsel.explore(data[data.sex == 2], **options)
    np.testing.assert_allclose(found.scores.lcv, wanted.scores.lcv)


@pytest.mark.parametrize(
    "command",
    [
        "fit MODEL DATA",
        "fit MODEL DATA --estimator mlr",
        "compare MODEL MODEL DATA",
        "invariance MODEL DATA --group sex",
        "refine MODEL DATA",
        "describe MODEL DATA",
        "scores MODEL DATA",
        "efa DATA --items x1:x9 --factors 2",
        "explore DATA --items x1:x9 --max-factors 2",
    ],
)
def test_every_command_takes_the_same_rows(command, run, holzinger):
    files = {"MODEL": EXAMPLES / "holzinger.fa", "DATA": EXAMPLES / "holzinger.csv"}
    rows = "--where", "ageyr < 16", "--part", "confirm", "--split-seed", 2, "--split-share", 0.8
    data = run(*(files.get(word, word) for word in command.split()), *rows, "--json").json["data"]
    assert data["rows_used"] == (holzinger.ageyr[held_back(301, 0.8, 2)] < 16).sum()
    assert (data["rows_read"], data["part"], data["split_seed"]) == (301, "confirm", 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"where": "ageyr > 99"}, "no row that meets"),
        ({"part": "train"}, "explore, confirm"),
        ({"split_seed": 1}, "without part="),
        ({"part": "confirm", "split_share": 1}, "between 0 and 1"),
        ({"where": "sex == 1", "cov": True, "n": 9}, "needs rows"),
    ],
)
def test_refusals(options, words, holzinger):
    with pytest.raises(fsel.FselError, match=words):
        fsel.compile(M3).fit(holzinger, **options)

"""Files that were once read wrongly in silence give the right numbers, or a refusal with the cause."""

import pickle

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from support import M3, ONE, codes, ratings

import fsel
from fsel.io.read import open_table

ITEMS = [f"q{n}" for n in range(1, 7)]


def chisq(data, model=ONE, **options):
    return fsel.compile(model).fit(data, **options).measures["chisq"]


def with_rows(data, rows, on_top=False):
    rows = pd.DataFrame(rows).rename_axis("id").reset_index()
    parts = [data.rename_axis("id").reset_index().astype(object), rows]
    return pd.concat(parts[::-1] if on_top else parts, ignore_index=True)


@pytest.mark.parametrize("labels", [["Mean", "SD", "N"], ["M", "SD", "n"], ["", "", ""], ["Ø", "s", "Anzahl"]])
@pytest.mark.parametrize("digits", [2, 12])
@pytest.mark.parametrize("on_top", [False, True])
def test_rows_of_statistics_are_refused_whatever_their_labels(write, labels, digits, on_top):
    data = ratings()
    summary = data.agg(["mean", "std", "count"]).round(digits).set_axis(labels)
    with pytest.raises(fsel.DataError, match="summary"):
        chisq(write("d.csv", with_rows(data, summary, on_top)))


@pytest.mark.parametrize("statistic", ["mean", "std", "count", "sum", "var"])
def test_one_such_row_is_found_in_every_source(tmp_path, holzinger, statistic):
    data = holzinger.filter(like="x").drop(columns="sex")
    data = pd.concat([data, data.agg([statistic]).round(3)], ignore_index=True)
    data.to_excel(tmp_path / "d.xlsx", index=False)
    for source, options in ((data, {}), (tmp_path / "d.xlsx", {}), (data, {"where": "x1 > 0"})):
        with pytest.raises(fsel.DataError, match="summary"):
            chisq(source, M3, **options)


def test_a_coarse_mean_is_known_by_its_label(write, holzinger):
    data = holzinger[["x4", "x5", "x6"]]
    with pytest.raises(fsel.DataError, match="summary"):
        chisq(write("d.csv", with_rows(data, data.agg(["mean"]).round(1).set_axis(["M"]))), "f =~ x4 + x5 + x6")


@pytest.mark.parametrize("answer", [1, 3, 5])
def test_a_last_row_from_south_dakota_is_a_person(write, answer):
    data = ratings().assign(state="TX")[["state", *ITEMS]]
    data.loc[len(data)] = ["SD", *[answer] * 6]
    assert fsel.compile(ONE).fit(write("d.csv", data)).n == len(data)


@pytest.mark.parametrize("values", [(8, 9), (-8, -9), (997, 998, 999), (55,), (6,), (0,), (-1,), (77, 88)])
@pytest.mark.parametrize("command", ["fit", "ordered", "describe", "efa", "explore", "scores", "refine"])
def test_values_outside_the_shared_range_are_refused(values, command):
    if command == "ordered" and values in ((6,), (0,)):  # for ranks, that is one more category
        values = (7,)
    data = ratings()
    for number, value in enumerate(values):
        data.iloc[20 + 30 * number : 21 + 30 * number + 8 * (len(values) > 1), [number, 4][: len(values)]] = value
    calls = {
        "fit": lambda: chisq(data),
        "ordered": lambda: chisq(data, ordered="all"),
        "describe": lambda: fsel.describe(data),
        "efa": lambda: fsel.efa(data, 1),
        "explore": lambda: fsel.explore(data, items="q1:q6"),
        "scores": lambda: fsel.compile(ONE).fit(ratings()).scores(data.iloc[19:22]),
        "refine": lambda: fsel.refine(ONE, data),
    }
    with pytest.raises(fsel.DataError, match=f"{values[0]}.*outside the range 1 to 5.*na=.*range="):
        calls[command]()


def test_the_ways_on_from_such_values():
    data = ratings()
    data.iloc[:9, 0], data.iloc[9:20, 1] = 8, 9
    clean = chisq(data.mask(data > 5))
    assert chisq(data, na="q1:q6=8,9") == chisq(data, na=[8, 9]) == chisq(data, na={"q1,q2": [8, 9]}) == clean
    assert chisq(data, range="1,9") == chisq(data, range="any") != clean
    assert fsel.efa(data, 1, items="q1:q6", range="any").n == len(data)


@pytest.mark.parametrize("seed", range(10))
def test_counts_skewed_ratings_and_mixed_formats_are_no_strays(seed):
    random, data = np.random.default_rng(seed), ratings(seed=seed)
    counts = pd.DataFrame(random.poisson(random.gamma(2, 1, (300, 1)), (300, 6)), columns=ITEMS)
    floor = ratings(60, seed, cuts=(0.4, 0.9, 1.3, 1.8))
    mixed = data.assign(q6=ratings(seed=seed, cuts=np.linspace(-2, 2, 8)).q6, q5=data.q5 * 25 - 25)
    for own in (counts, floor, mixed, (data - 3).replace(0, 1), data.replace(3, 4)):
        assert fsel.compile(ONE).fit(own).n == len(own)


@pytest.fixture
def pupils():
    data = ratings().assign(age=np.tile(np.arange(6, 16), 30), school=np.repeat([8, 9, 10], 100))
    data.iloc[:30:2, :3] = 9
    return data


@pytest.mark.parametrize("na", ["9", "q1:q6=9"])
def test_a_code_spares_columns_in_which_it_is_ordinary(pupils, na):
    clean, model = pupils.assign(**pupils[ITEMS].mask(pupils[ITEMS] == 9)), f"{ONE}\nf ~ age"
    for options in ({}, {"group": "school"}, {"where": "age == 9 or school == 9"}):
        assert chisq(pupils, model, na=na, **options) == chisq(clean, model, **options)
    assert ("code-spared" in codes(fsel.compile(model).fit(pupils, na=na))) == (na == "9")


def test_an_unclear_code_is_refused_with_the_form_for_columns(pupils, run, write):
    young = pupils[pupils.age <= 9]
    with pytest.raises(fsel.DataError, match=r"could be a real value of age.*q1:q20=9"):
        chisq(young, f"{ONE}\nf ~ age", na=9)
    arguments = "fit", write("m.fa", f"{ONE}\nf ~ age"), write("d.csv", young), "--json"
    assert run(*arguments, "--na", "q1:q2=9", "--na", "q3=9,refused").json["data"]["rows_incomplete"] == 6


def test_a_code_next_to_the_answers_or_far_from_a_covariate_is_missing():
    data = ratings().assign(age=np.tile(np.arange(20, 50), 10))
    data.iloc[:20, 0], data.iloc[30:40, 6] = 6, 99
    assert chisq(data, f"{ONE}\nf ~ age", na="6,99") == chisq(data.replace([6, 99], np.nan), f"{ONE}\nf ~ age")


def test_a_small_sheet_with_the_same_columns_must_be_named(tmp_path):
    raw = ratings(400).join(pd.DataFrame(np.ones((400, 60))).add_prefix("v"))
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        ratings().to_excel(book, sheet_name="Cleaned", index=False)
        raw.to_excel(book, sheet_name="Raw", index=False)
    with pytest.raises(fsel.DataError, match="several sheets: Cleaned and Raw"):
        chisq(path)
    fit = pickle.loads(pickle.dumps(fsel.compile(ONE).fit(f"{path}#Cleaned")))
    assert (fit.n, fit.to_dict()["data"]["name"]) == (300, f"{path}#Cleaned")
    assert len(fit.scores(id="q1")) == 300


@pytest.mark.parametrize(
    ("cell", "words"), [("#DIV/0!", "#DIV/0!"), ("=6-C9", "formula"), ("None", "may be an answer")]
)
@pytest.mark.parametrize("corner", [0, 2])
def test_a_failed_formula_or_the_answer_none_is_not_missing(tmp_path, cell, words, corner):
    ratings().to_excel(path := tmp_path / "d.xlsx", index=False, startrow=corner, startcol=corner)
    book = openpyxl.load_workbook(path)
    book.active.cell(9, 2 + corner, cell)
    book.save(path)
    with pytest.raises(fsel.DataError, match=f"row 9: column q2 .*{words}"):
        chisq(path)
    assert fsel.compile("f =~ q3 + q4 + q5").fit(path).n == 300


def test_a_region_called_na(write):
    path = write("d.csv", ratings().assign(region=np.tile(["EU", "NA", "APAC"], 100)))
    with pytest.raises(fsel.DataError, match="may be a category"):
        chisq(path, group="region")
    sizes = [fsel.compile(ONE).fit(path, group="region", na=na).n for na in ("region=", "region=NA")]
    assert sizes == [300, 200]
    assert fsel.compile(ONE).fit(path, where="region == 'NA'").n == 100
    sexes = write("e.csv", ratings().assign(sex=["NA"] * 6 + ["boy", "girl"] * 147))
    assert fsel.compile(ONE).fit(sexes, group="sex").n == 294


@pytest.mark.parametrize(("suffix", "style"), [("sav", "DATE11"), ("dta", "%td")])
def test_an_odd_date_in_an_unused_column_does_no_harm(tmp_path, suffix, style):
    path, data = tmp_path / f"d.{suffix}", ratings().astype(float)
    getattr(pyreadstat, f"write_{suffix}")(data.assign(day=9e15), path, variable_format={"day": style})
    assert chisq(path) == pytest.approx(chisq(data))
    with pytest.raises(fsel.DataError, match="values of day") as refusal:
        open_table(path).labels("day")
    assert "password" not in str(refusal.value)


def test_values_too_small_to_compute_with_are_refused(holzinger):
    with pytest.raises(fsel.DataError, match="differ by less than"):
        fsel.compile(M3).fit(holzinger.filter(regex=r"x\d") * 1e-90, estimator="bayes")

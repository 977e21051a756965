"""Every command, with each shared data option, equals that command on a file prepared by hand.

And no reliability, score, index or verdict depends on a covariate's origin, on units, or on the order of the rows.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fsel
from fsel.data.rows import held_back

TWO = "f =~ y1 + y2 + y3\nh =~ y4 + y5 + y6"
ITEMS = [f"y{number}" for number in range(1, 7)]
MPLUS = "VARIABLE: NAMES = y1-y6; CATEGORICAL = y1-y6;\nMODEL: f BY y1-y3; h BY y4-y6;"
BAYES = "--draws 300 --chains 2 --seed 1"
COMMANDS = {
    "check": "check two.fa",
    "check several": "check two.fa cross.fa",
    "fit": "fit two.fa --reliability --modindices --bootstrap 20 --seed 1",
    "fit ordered": "fit two.fa --ordered all --reliability",
    "fit bayes": f"fit two.fa --estimator bayes {BAYES}",
    "fit mplus": "fit two.inp",
    "compare": "compare two.fa cross.fa --lcv --seed 1",
    "compare structures": "compare two.fa --structures --bootstrap 3 --seed 1",
    "invariance": "invariance two.fa",
    "select": f"select search.fa --holdout 0.4 {BAYES}",
    "efa": "efa --items y1:y6 --factors 2 --starts 3 --seed 1",
    "explore": "explore --exclude age,site,fold --max-factors 2 --fold-column fold --seed 1",
    "refine": "refine two.fa --holdout 0.4 --folds 3 --seed 1",
    "describe": "describe two.fa",
    "scores": "scores two.fa",
    "convert": "convert two.fa --ordered all",
    "diagram": "diagram two.fa --out picture.svg",
}
WITHOUT_GROUPS = ("select", "efa", "explore", "refine", "describe")
ABOUT_THE_FILE = {"data", "warnings", "scored", "row", "place"}


def people(n=500, seed=0):
    random = np.random.default_rng(seed)
    age, shared = random.integers(6, 16, n), random.normal(size=(n, 1))
    factors = 0.6 * shared + 0.8 * random.normal(size=(n, 2)) + 0.1 * (age[:, None] - 10)
    responses = 0.7 * factors[:, [0, 0, 0, 1, 1, 1]] + 0.3 * factors[:, [1]] * (np.arange(6) == 2)
    answers = np.digitize(responses + 0.6 * random.normal(size=(n, 6)), [-0.8, 0, 0.8]) + 1.0
    return pd.DataFrame(answers, columns=ITEMS).assign(
        age=age, site=["a", "b"] * (n // 2), fold=random.integers(3, size=n)
    )


def pairs(option):
    """The file as given and the option's words; then the file prepared by hand, and any words that it still needs."""
    data = people()
    holes = data.assign(y2=data.y2.mask(data.index % 11 == 3), y5=data.y5.mask(data.index % 13 == 4))
    if option == "where":
        return data.assign(y1=data.y1.mask(data.age < 8, 5)), ["--where", "age >= 8"], data[data.age >= 8], []
    if option == "part":
        return data, ["--part", "confirm", "--split-share", 0.7], data[held_back(len(data), 0.7, 0)], []
    if option == "na":
        return holes.fillna(9), ["--na", 9, "--where", "age != 9"], holes[holes.age != 9], []
    if option == "missing":
        return holes, ["--missing", "listwise"], holes.dropna(), []
    unsorted = data.assign(site=data.site.mask(data.index % 9 == 5))
    return unsorted, ["--group", "site"], unsorted.dropna().replace({"a": 1, "b": 2}), ["--group", "site"]


def comparable(value):
    """A result's JSON as a flat list, without what describes the file."""
    if isinstance(value, dict):
        return [leaf for key, own in value.items() if key not in {*ABOUT_THE_FILE, "value"} for leaf in comparable(own)]
    return [leaf for own in value for leaf in comparable(own)] if isinstance(value, list) else [value]


@pytest.mark.parametrize("option", ["where", "part", "na", "missing", "group"])
@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_equals_a_file_prepared_by_hand(command, option, run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = {"two.fa": TWO, "cross.fa": f"{TWO} + y3", "search.fa": f"{TWO} + ssp()*y3", "two.inp": MPLUS}
    for name, text in models.items():
        write(name, text)
    data, options, prepared, remaining = pairs(option)
    if command == "invariance" and option != "group":
        options, remaining = [*options, "--group", "site"], ["--group", "site"]
    if command == "fit mplus" and option == "group":
        write("two.inp", MPLUS.replace("CATEGORICAL = y1-y6;", ""))
    results = []
    for own, words in ((data, options), (prepared, remaining)):
        done = run(*COMMANDS[command].split(), write("data.csv", own), *words, "--json")
        if option == "group" and command in WITHOUT_GROUPS:
            assert done.status == 2
            return
        assert done.status in (0, 3), done.err
        results.append(done.json)
        if command == "scores":
            results[-1]["scores"] = [row for row in results[-1]["scores"] if row["f"] is not None]
        if command == "diagram":
            results[-1] = (tmp_path / "picture.svg").read_text()
    if (command, option) == ("scores", "missing"):  # incomplete rows are not fitted, but they are still scored
        results = [[row for row in own["scores"] if row["f_n"] + row["h_n"] == 6] for own in results]
    if option == "group" and command in ("invariance", "diagram"):  # their sentences and titles name the groups
        results = [own["steps"] if command == "invariance" else own.count("<path") for own in results]
    assert comparable(results[0]) == pytest.approx(comparable(results[1]), abs=1e-6)


CONDITIONS = {
    "complete": {},
    "means": {"meanstructure": True},
    "random": {"random_x": True, "meanstructure": True},
    "missing": {"estimator": "mlr"},
    "groups": {"group": "site", "reference": "a", "group_equal": "loadings,intercepts"},
    "ordered": {"ordered": "all"},
    "mixed": {"ordered": "y1,y2,y4"},
}
INDICES = ["chisq", "cfi", "tli", "rmsea", "srmr"]


def derived(data, condition, summated=True):
    """Reliabilities, scores, indices and verdicts, with the scores in their own SDs and in the order of the index."""
    options, model = CONDITIONS[condition], f"{TWO}\nf + h ~ age"
    fit = fsel.compile(model).fit(data, **options)
    numbers = [fit.measures[name] for name in INDICES]
    if summated:
        numbers += [*fit.reliability.filter(regex="omega|alpha|ave").to_numpy().ravel()]
    methods = ["summated"] * summated + ["regression", "bartlett"] * ("ordered" not in options)
    for method in methods:
        scores = fit.scores(method=method).sort_index()[["f", "h", "f_se"]]
        numbers += [*(scores / scores[["f", "h", "f"]].std().to_numpy()).to_numpy()[:20].ravel()]
    comparison = fsel.compare({"plain": model, "cross": f"{model}\nh =~ y3"}, data, **options)
    steps = fsel.invariance(model, data, group="site", reference="a", ordered=options.get("ordered"), partial=False)
    return [*numbers, comparison.pairs.pvalue[0], *steps.steps.pvalue], (comparison.verdict[:2], steps.verdict[:2])


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("change", ["origin", "units", "order", "direction"])
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 100), size=st.sampled_from([1926.0, 250.0]))
def test_what_is_derived_does_not_depend_on_how_the_data_are_written(condition, change, seed, size):
    data = people(400, seed)
    if condition == "missing":
        data.loc[25::7, "y2"] = np.nan
    changed = {
        "origin": data.assign(age=data.age + size),
        "units": data.assign(age=data.age / size, y6=data.y6 * (1 if condition == "ordered" else size)),
        "order": data.sample(frac=1, random_state=seed),
        "direction": data.assign(**(5 - data[["y4", "y5", "y6"]])),
    }[change]
    summated = change != "units" or condition == "ordered"  # a sum of items depends on their units
    (before, verdicts), (after, new_verdicts) = (derived(own, condition, summated) for own in (data, changed))
    if change == "direction":  # the scores of that scale turn with it
        before, after = (np.abs(own[:5] + own[-4:]) for own in (before, after))
    np.testing.assert_allclose(after, before, rtol=2e-3, atol=2e-4)
    assert new_verdicts == verdicts

"""How often each default decision is right, on generated data with known truth.

Run: python benchmarks/decisions.py [--samples N] [--seed S] [pattern ...], where a pattern such as 'fit*' picks rows.
It prints the table of docs/decisions.md. A refusal counts against fsel.
"""

import argparse
import fnmatch
import zlib
from functools import cache, partial
from multiprocessing import Pool

import harness  # noqa: F401  (one thread)
import numpy as np
from worlds import (
    answers,
    bifactor,
    correlations,
    crossed,
    groups,
    higher_order,
    sample,
    simple,
    text_of,
    unrelated_pairs,
)

import fsel

THREE, TWO, SIX = simple(3, 4), simple(2, 5), simple(1, 6)


@cache
def limits(shape):
    """The values that the estimates tend to, from two million rows."""
    cov = answers(correlations(THREE, 0, None), 2_000_000, shape, np.random.default_rng(0)).cov()
    return fsel.compile(text_of(3, 4)).fit(cov, cov=True, n=2_000_000).parameters.query("free").est.to_numpy()


def covered(shape, n, random, missing=0.0, **options):
    fit = fsel.compile(text_of(3, 4)).fit(sample(THREE, n, shape, random, missing=missing), **options)
    rows, truth = fit.parameters.query("free and op != '~1'"), limits(shape)
    return np.mean((rows.ci_lower <= truth) & (truth <= rows.ci_upper))


def rejected(shape, n, random, factors=3, items=4, missing=0.0, model=None, r=0.4, **options):
    data = sample(simple(factors, items, r), n, shape, random, missing=missing)
    measures = fsel.compile(model or text_of(factors, items)).fit(data, **options).measures
    return measures.get("pvalue_scaled", measures["pvalue"]) < 0.05


def called(word, world, model, shape, n, random, error=0.0):
    return fsel.compile(model).fit(sample(world, n, shape, random, error)).to_dict()["verdict"]["word"] == word


def merged(factors, items):
    """The first two factors as one."""
    return text_of(factors, items).replace("\nf2 =~", " +")


def pair_rejected(world, models, shape, n, random, missing=0.0, **options):
    data = sample(world, n, shape, random, missing=missing)
    return fsel.compare(models, data, seed=1, **options).pairs.pvalue[0] < 0.05


def forms(factors, items):
    first, general = text_of(factors, items), "g =~ " + " + ".join(f"y{i + 1}" for i in range(factors * items))
    higher = first + "g =~ " + " + ".join(f"f{k + 1}" for k in range(factors))
    return {"correlated": first, "higher_order": higher, "bifactor": f"# fsel: orthogonal, std_lv\n{first}{general}"}


def preferred(world, truth, n, error, random, wrong=False, structures=False, items=3):
    data = sample(world, n, "likert", random, error)
    models = text_of(4, items) if structures else forms(4, items)
    verdict = fsel.compare(models, data, structures=structures, seed=1).verdict
    return verdict.outcome == "preferred" and (truth in verdict.models) != wrong


def not_invariant(shape, sizes, random, **design):
    return (
        fsel.invariance(text_of(1, 6), groups(SIX, sizes, shape, random, **design), group="g").verdict.outcome
        != "invariant"
    )


def freed(shape, bias, judge, random, error=0.0):
    result = fsel.invariance(
        text_of(1, 6), groups(SIX, (500, 500), shape, random, error, bias=bias), group="g"
    ).to_dict()
    names = result["partial"][-1]["freed"] if result["partial"] else []
    found = {word for name in names for word in name.replace("~", " ").split() if word.startswith("y")}
    planted = {f"y{item + 1}" for item in bias}
    return planted <= found if judge == "all" else bool(found - planted)


def counted(world, n, random, shape="likert", error=0.03):
    return len(fsel.explore(sample(world, n, shape, random, error), seed=1).to_dict()["scales"]) == len(world.factors)


def refined(world, model, n, wanted, random, shape="likert", error=0.0):
    steps = fsel.refine(model, sample(world, n, shape, random, error), seed=1).to_dict()["path"][1:]
    return any(wanted in (step["parameter"], step["item"]) for step in steps) if wanted else bool(steps)


def selected(world, shape, n, wanted, random, error=0.0):
    data = sample(world, n, shape, random, error)
    rows = fsel.select(text_of(3, 4), data, candidates="all", seed=1, draws=1500).candidates.query("selected")
    return wanted in set(rows.lhs + "=~" + rows.rhs) if wanted else len(rows) > 0


def covariance_selected(size, shape, random):
    """Six candidates. The first has this residual correlation."""
    related, unique = correlations(THREE, 0, None), 1 - np.diag(THREE.common)
    related[[0, 5], [5, 0]] += size * np.sqrt(unique[0] * unique[5])
    model = text_of(3, 4) + "".join(f"y{item} ~~ ssp()*y{item + 5}\n" for item in range(1, 7))
    chosen = fsel.select(model, answers(related, 300, shape, random), seed=1, draws=1500).candidates.query("selected")
    return "y1" in set(chosen.lhs) if size else len(chosen) > 0


NESTED = [text_of(3, 4), text_of(3, 4) + "f1 =~ y6"]
ONE_OR_TWO = ["f =~ y1 + y2 + y3 + y4 + y5 + y6", text_of(2, 3)]
CROSS = crossed(THREE, 5, 0, 0.3)
EXPLORED = {
    "1 factor of 8, n 150": (simple(1, 8), 150),
    "1 factor of 10, n 2,000": (simple(1, 10), 2000),
    "2 of 5, r .3, n 150": (simple(2, 5, 0.3), 150),
    "2 of 6, r .7, n 500": (simple(2, 6, 0.7), 500),
    "3 of 4, r .5, n 300": (simple(3, 4, 0.5), 300),
    "3 of 10, r .3, n 2,000": (simple(3, 10, 0.3), 2000),
    "4 of 5, r .7, n 1,000": (simple(4, 5, 0.7), 1000),
    "4 of 6, r .4, n 200": (simple(4, 6), 200),
    "5 of 3, r .4, n 500": (simple(5, 3), 500),
    "3 of 6, loadings .4 to .6, n 1,000": (simple(3, 6, 0.4, 0.4, 0.6), 1000),
}
ROWS = {  # the situation: its target in percent, the share of --samples that it gets, and one trial
    "fit: 95% intervals cover; Likert, n 400": ("93 to 97", 1, partial(covered, "likert", 400)),
    "fit: 95% intervals cover; floor, n 400": ("93 to 97", 1, partial(covered, "floor", 400)),
    **{
        f"fit: true model rejected; {s}, n 300": ("≤ 7.5", 1, partial(rejected, s, 300))
        for s in ("normal", "floor", "t7", "mixed")
    },
    "fit: true model rejected; t7, 30 items, n 200": ("≤ 7.5", 1, partial(rejected, "t7", 200, factors=5, items=6)),
    "fit: true model rejected; t7, 10% missing, n 300": ("≤ 7.5", 1, partial(rejected, "t7", 300, missing=0.1)),
    **{
        f"fit: true model rejected; {s}, 36 items, 10% missing, n 1,000": (
            "≤ 7.5",
            0.25,
            partial(rejected, s, 1000, factors=6, items=6, missing=0.1),
        )
        for s in ("t7", "floor")
    },
    "fit: true model rejected; floor, WLSMV, n 300": ("≤ 7.5", 1, partial(rejected, "floor", 300, ordered="all")),
    **{
        f"fit: true model called poor; {s}, 42 items, n 200": (
            "≤ 5",
            0.5,
            partial(called, "poor", simple(6, 7), text_of(6, 7), s, 200),
        )
        for s in ("floor", "normal")
    },
    **{
        f"fit: two of six factors (r .7) merged, called good; {k} items each, n 1,000": (
            "≤ 5",
            0.5,
            partial(called, "good", simple(6, k, 0.7), merged(6, k), "likert", 1000),
        )
        for k in (3, 5)
    },
    "fit: true model called good; 3 factors of 8, Likert, error .04, n 2,000": (
        "≥ 85",
        0.5,
        partial(called, "good", simple(3, 8), text_of(3, 8), "likert", 2000, error=0.04),
    ),
    "fit: two factors (r .7) merged, and rejected; t7, n 300": (
        "≥ 85",
        0.5,
        partial(rejected, "t7", 300, model=merged(3, 4), r=0.7),
    ),
    "fit: true model called good; Likert, error .03, n 500": (
        "≥ 85",
        1,
        partial(called, "good", THREE, text_of(3, 4), "likert", 500, error=0.03),
    ),
    **{
        f"compare: true nested model rejected; {s}, n 300": ("≤ 7.5", 1, partial(pair_rejected, THREE, NESTED, s, 300))
        for s in ("floor", "t7")
    },
    "compare: true nested model rejected; floor, 10% missing, n 150": (
        "≤ 7.5",
        1,
        partial(pair_rejected, THREE, NESTED, "floor", 150, missing=0.1),
    ),
    "compare: true nested model rejected; t7, 36 items, 10% missing, n 500": (
        "≤ 7.5",
        0.5,
        partial(pair_rejected, simple(6, 6), [text_of(6, 6), text_of(6, 6) + "f1 =~ y8"], "t7", 500, missing=0.1),
    ),
    "compare: one factor rejected for two; floor, n 300": (
        "≤ 7.5",
        0.5,
        partial(pair_rejected, SIX, ONE_OR_TWO, "floor", 300, bootstrap=199),
    ),
    "compare: cross-loading of .3 detected; normal, n 200": (
        "≥ 85",
        1,
        partial(pair_rejected, CROSS, NESTED, "normal", 200),
    ),
    "compare: true higher-order model preferred; error .04, n 2,000": (
        "≥ 80",
        0.5,
        partial(preferred, higher_order(4, 3), "higher_order", 2000, 0.04),
    ),
    "structures: true higher-order form preferred; error .04, n 1,000": (
        "≥ 80",
        0.1,
        partial(preferred, higher_order(4, 3), "higher_order", 1000, 0.04, structures=True),
    ),
    "structures: true correlated form preferred; error .04, n 1,000": (
        "≥ 80",
        0.1,
        partial(preferred, unrelated_pairs(3), "correlated", 1000, 0.04, structures=True),
    ),
    **{
        f"compare: another form preferred to a true {name} model; error .03, n 200": (
            "≤ 10",
            0.5,
            partial(preferred, world, name, 200, 0.03, wrong=True),
        )
        for name, world in (
            ("bifactor", bifactor(4, 3)),
            ("higher_order", higher_order(4, 3)),
            ("correlated", unrelated_pairs(3)),
        )
    },
    **{
        f"invariance: identical groups of 300 told apart; {s}": ("≤ 7.5", 1, partial(not_invariant, s, (300, 300)))
        for s in ("normal", "likert", "floor", "t7", "mixed")
    },
    "invariance: the same; Likert, groups of 100 and 600": ("≤ 7.5", 0.5, partial(not_invariant, "likert", (100, 600))),
    "invariance: the same; Likert, five groups of 150": ("≤ 7.5", 0.5, partial(not_invariant, "likert", (150,) * 5)),
    "invariance: the same; t7, 10% missing, groups of 300": (
        "≤ 7.5",
        0.5,
        partial(not_invariant, "t7", (300, 300), missing=0.1),
    ),
    **{
        f"invariance: only the mean differs, by .5; {s}, groups of 1,000": (
            "≤ 10",
            0.5,
            partial(not_invariant, s, (1000, 1000), mean=0.5),
        )
        for s in ("likert", "even")
    },
    "invariance: the same; Likert, 10% missing, groups of 1,000": (
        "≤ 10",
        0.5,
        partial(not_invariant, "likert", (1000, 1000), mean=0.5, missing=0.1),
    ),
    "invariance: one biased item found; normal, groups of 500": ("≥ 85", 0.5, partial(freed, "normal", [2], "all")),
    "invariance: two biased items both found; Likert, error .03": (
        "≥ 80",
        0.5,
        partial(freed, "likert", [2, 4], "all", error=0.03),
    ),
    "invariance: and a wrong item freed": ("≤ 15", 0.5, partial(freed, "likert", [2, 4], "wrong", error=0.03)),
    **{f"explore: right number; {name}": ("≥ 75", 0.2, partial(counted, *design)) for name, design in EXPLORED.items()},
    "refine: a true model changed; Likert, r .7, error .03, n 150": (
        "≤ 10",
        0.5,
        partial(refined, simple(3, 4, 0.7), text_of(3, 4), 150, None, error=0.03),
    ),
    "refine: a true model changed; floor, error .03, n 1,000": (
        "≤ 10",
        0.25,
        partial(refined, THREE, text_of(3, 4), 1000, None, shape="floor", error=0.03),
    ),
    "refine: cross-loading of .3 found; Likert, n 300": (
        "≥ 70",
        0.5,
        partial(refined, CROSS, text_of(3, 4), 300, "f1 =~ y6"),
    ),
    "refine: misplaced item moved back; Likert, n 300": (
        "≥ 85",
        0.25,
        partial(refined, TWO, text_of(2, 5).replace("\nf2 =~ y6 +", " + y6\nf2 =~"), 300, "y6"),
    ),
    "select: a false loading selected; floor, n 300": ("≤ 10", 0.5, partial(selected, THREE, "floor", 300, None)),
    "select: a false loading selected; Likert, error .04, n 2,000": (
        "≤ 10",
        0.25,
        partial(selected, THREE, "likert", 2000, None, error=0.04),
    ),
    "select: cross-loading of .3 selected; normal, n 300": (
        "≥ 85",
        0.25,
        partial(selected, CROSS, "normal", 300, "f1=~y6"),
    ),
    "select: a false residual covariance selected; Likert, n 300": (
        "≤ 10",
        0.25,
        partial(covariance_selected, 0, "likert"),
    ),
    "select: residual correlation of .35 selected; normal, n 300": (
        "≥ 85",
        0.25,
        partial(covariance_selected, 0.35, "normal"),
    ),
    "Bayes: 95% intervals cover; floor, n 200": (
        "≥ 90",
        0.2,
        partial(covered, "floor", 200, estimator="bayes", draws=500, seed=1),
    ),
}


def trial(name, seed, number):
    target, _, run = ROWS[name]
    try:
        return float(run(np.random.default_rng([seed, zlib.crc32(name.encode()), number])))
    except fsel.FselError:
        return float(target.startswith("≤"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2)
    asked = parser.parse_args()
    print("| decision and situation | percent | target | samples |\n| --- | --- | --- | --- |")
    with Pool() as pool:
        for name, (target, share, _) in ROWS.items():
            if any(fnmatch.fnmatch(name, pattern) for pattern in asked.patterns):
                found = 100 * np.array(pool.map(partial(trial, name, asked.seed), range(int(share * asked.samples))))
                error = found.std(ddof=1) / np.sqrt(len(found))
                print(f"| {name} | {found.mean():.1f} ± {error:.1f} | {target} | {len(found)} |", flush=True)

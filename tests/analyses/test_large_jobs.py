"""The short cuts that large jobs take give what the long way gives."""

import numpy as np
import pandas as pd
import pytest
from support import M3

import fsel
from fsel.algebra.patterns import by_pattern
from fsel.comparison.bootstrap import _plain
from fsel.engine import search as engine
from fsel.engine.loss import SINGLE_FIT
from fsel.estimators.bayes import posterior
from fsel.estimators.bayes.bridge import log_marginal_change
from fsel.estimators.bayes.settings import PriorSettings
from fsel.io.delimited import DelimitedTable
from fsel.measurement import dimension


@pytest.mark.parametrize(
    "options", [{}, {"incomplete": 0.15}, {"estimator": "gls", "meanstructure": True}, {"ordered": "all"}]
)
def test_the_bordered_hessian_is_a_part_of_the_whole(holzinger, options):
    options, data = dict(options), holzinger.filter(regex=r"^x\d").rank(pct=True).mul(2).round()
    data = data.mask(np.random.default_rng(1).random(data.shape) < options.pop("incomplete", 0))
    solution = fsel.compile(M3).fit(data.assign(school=holzinger.school), group="school", **options).solution
    layout, cells = solution.model.layout, solution.model.map.moving
    point = solution.loss.at(layout, solution.values, SINGLE_FIT)
    whole = point.expected_hessian(layout.directions(cells))[0, 1]
    cross, own = point.bordered_hessian(layout.directions(cells[::2]), layout.directions(cells), 1)
    np.testing.assert_allclose(cross, whole[:, ::2], atol=1e-10)
    np.testing.assert_allclose(own, np.diag(whole), atol=1e-10)


def test_constraints_that_share_colours_have_their_own_derivatives():
    text = "f =~ y1 + a*y2 + b*y3 + c*y4 + d*y5\ns := c^2\na*b == 1\ns*d == 2\nexp(b) > d"
    model = fsel.compile(text).compiled
    functions, values = model.restriction_functions, np.ones((1, 1, len(model.table.cells)))
    values[..., 1:5] = a, b, c, d = 0.5, 1.5, 2.0, 3.0
    order = np.argsort(functions.rows)
    slopes = [[b, a, 0, 0], [0, 0, 2 * c * d, c * c], [0, np.exp(b), 0, -1]]
    np.testing.assert_allclose(functions(values)[1][0][:, order], slopes)
    found = functions.curvature(values, np.array([[1.0, 2.0, 3.0]]), np.full((1, 4), 1e-7))[0]
    wanted = [[0, 1, 0, 0], [1, 3 * np.exp(b), 0, 0], [0, 0, 4 * d, 4 * c], [0, 0, 4 * c, 0]]
    np.testing.assert_allclose(found[np.ix_(order, order)], wanted, atol=1e-5)


@pytest.mark.parametrize("width", [0, 3, 70])
def test_each_row_is_in_one_pattern(width):
    present = np.random.default_rng(2).random((200, width)) < 0.97
    groups = list(by_pattern(present))
    assert sorted(np.concatenate([rows for rows, _ in groups])) == list(range(200))
    assert len(groups) == len(set(map(tuple, present)))
    assert all(np.array_equal(np.flatnonzero(present[row]), own) for rows, own in groups for row in rows)


@pytest.mark.parametrize(
    ("text", "lines"),
    [("a,b\n\n1,2\n3,4\n", [3, 4]), ("a,b\n1,2\n\n3,4", [2, 4]), ('a,b\n"x\ny",2\n3,4\n\n', [3, 4])],
)
def test_rows_are_counted_and_placed(text, lines):
    table = DelimitedTable(text, "data")
    assert [table.place(row) for row in range(table.size)] == [f"line {line}" for line in lines]


def test_a_thinned_shuffle_gives_the_same_chance_eigenvalues(monkeypatch):
    rows = np.random.default_rng(3).choice(4, (8000, 6), p=[0.6, 0.25, 0.1, 0.05])
    sample = fsel.explore(pd.DataFrame(rows).add_prefix("y"), ordered="all", max_factors=1, seed=1).sample
    whole = dimension.shuffled_eigenvalues(sample, 1)
    monkeypatch.setattr(dimension, "_MOST_SHUFFLED", 1500)
    np.testing.assert_allclose(dimension.shuffled_eigenvalues(sample, 1), whole, atol=0.012)


def test_fewer_draws_give_the_same_looic(holzinger, monkeypatch):
    def looic():
        return fsel.compile(M3).fit(holzinger, estimator="bayes", draws=2500, seed=1).measures["looic"]

    whole = looic()
    monkeypatch.setattr(posterior, "_KEPT_ENTRIES", 600_000)
    assert 0 < abs(looic() - whole) < 1


def test_moved_draws_give_the_marginal_likelihood_of_a_new_run(holzinger):
    def fitted(variance):
        priors = {"loadings": {"variance": variance}}
        return fsel.compile(M3).fit(pd.concat([holzinger] * 4), estimator="bayes", priors=priors, seed=1).posterior

    first, second = fitted(4.0), fitted(1.0)
    other = first.target.with_settings(PriorSettings(second.target.settings.given))
    change = log_marginal_change(first.target, other, first.kept, first.logl)
    assert change.value == pytest.approx(second.log_marginal.value - first.log_marginal.value, abs=0.08)


@pytest.mark.parametrize("share", [0.03, 0.4])
def test_steps_without_the_missing_information_reach_the_same_optimum(holzinger, monkeypatch, share):
    data = holzinger.filter(regex=r"^x\d")
    data = data.mask(np.random.default_rng(4).random(data.shape) < share)
    usual = fsel.compile(M3).fit(data)
    monkeypatch.setattr(engine, "_LARGE", 0)
    rough = fsel.compile(M3).fit(data)
    assert rough.converged
    np.testing.assert_allclose(rough.parameters[["est", "se"]], usual.parameters[["est", "se"]], atol=1e-6)


def test_a_large_dense_model_is_identified_only_with_its_anchors():
    text = "".join(f"f{k} =~ a{k} + y1 ... y44\n" for k in range(6))
    assert fsel.compile(text).identification.identified
    assert not fsel.compile(text + "f0 =~ a1").identification.identified


@pytest.mark.parametrize(
    ("done", "reached", "alpha", "stops"),
    [
        (200, 1, 0.05, True),
        (200, 4, 0.05, False),
        (200, 0, 0.01, False),
        (150, 0, 0.1, False),
        (100, 50, 0.05, True),
        (900, 50, 0.05, False),
    ],
)
def test_a_slow_bootstrap_stops_only_far_from_its_level(done, reached, alpha, stops):
    assert _plain(np.r_[np.full(reached, 9.0), np.ones(done - reached)], 5.0, False, alpha) == stops

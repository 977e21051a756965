"""That a study's results do not depend on the workers is tested with the studies."""

import os

import pytest

from fsel.engine.replicate import Workers, collected, replicate, rounds_of


@pytest.mark.parametrize(("jobs", "here"), [(1, True), (2, False)])
def test_jobs_decides_where_the_rounds_run(jobs, here):
    found = replicate(
        lambda each: each.first,
        lambda first: (first, os.getpid()),
        collected,
        rounds_of(10, 3),
        "",
        None,
        Workers(jobs),
    )
    assert sorted(first for first, _ in found) == [0, 3, 6, 9]
    assert {process == os.getpid() for _, process in found} == {here}

"""The one loop that draws samples and refits them: for bootstraps, simulated cut-offs, power and studies.

The work comes in rounds, each a batch. It runs here, on the local cores, or on a Dask cluster.
"""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fsel.diagnostics import EstimationError, OptionError, Progress
from fsel.diagnostics.extras import need

Drawn = TypeVar("Drawn")
Fitted = TypeVar("Fitted")
Reduced = TypeVar("Reduced")

_WORTH_WORKERS = 4.0
"""Seconds of work left, below which starting processes costs more than it saves."""
_CONNECT_SECONDS = 10


class Round(NamedTuple):
    cell: int
    """Which population it draws from, where there are several."""
    first: int
    """The number of its first sample, from 0."""
    size: int
    design: Any = None
    """What this round alone needs. It goes to a worker with the round, so that none gets more than it uses."""


class Workers(NamedTuple):
    """More than one needs rounds that do not share a random stream."""

    jobs: int | None = 1
    """None uses all cores, once the work has proved long enough."""
    scheduler: str | None = None


HERE = Workers()


def rounds_of(total: int, step: int, cell: int = 0) -> list[Round]:
    return [Round(cell, first, min(step, total - first)) for first in range(0, total, step)]


def collected(results: Iterator[tuple[Round, Fitted]]) -> list[Fitted]:
    """The plainest way to reduce: all that the rounds gave."""
    return [fitted for _, fitted in results]


def replicate(
    draw: Callable[[Round], Drawn],
    fit: Callable[[Drawn], Fitted],
    reduce: Callable[[Iterator[tuple[Round, Fitted]]], Reduced],
    rounds: Sequence[Round],
    task: str,
    progress: Progress | None,
    workers: Workers = HERE,
) -> Reduced:
    """`reduce` gets each round as it ends, in any order if there are several workers. It may stop early."""
    total, work = sum(each.size for each in rounds), partial(_work, draw, fit)
    results = (
        _on_cluster(work, rounds, workers.scheduler) if workers.scheduler else _locally(work, rounds, workers.jobs)
    )

    def reported() -> Iterator[tuple[Round, Fitted]]:
        done = 0
        for each, fitted in results:
            yield each, fitted
            if (done := done + each.size) < total and progress:
                progress(task, done, total)

    with closing(results):
        reduced = reduce(reported())
    if progress and total:
        progress(task, total, total)
    return reduced


Work = Callable[[Round], tuple[Round, Any]]
Results = Generator[tuple[Round, Any], None, None]


def _work(draw: Callable[[Round], Drawn], fit: Callable[[Drawn], Fitted], each: Round) -> tuple[Round, Fitted]:
    with np.errstate(all="ignore"):
        return each, fit(draw(each))


def _locally(work: Work, rounds: Sequence[Round], jobs: int | None) -> Results:
    began, done = time.monotonic(), 0
    while done < len(rounds) and (jobs == 1 or (jobs is None and not _long(began, done, len(rounds)))):
        yield work(rounds[done])
        done += 1
    if done < len(rounds):
        from joblib import Parallel, delayed

        pool = Parallel(jobs or -1, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        yield from pool(delayed(_on_worker)(work, each) for each in rounds[done:])


def _on_cluster(work: Work, rounds: Sequence[Round], address: str) -> Results:
    """Only a few rounds for each thread are out at a time. Dask gives a dead worker's rounds to the others."""
    if not rounds:
        return
    distributed = need("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Start one with `dask scheduler`, and workers with `dask worker ADDRESS`."
        raise OptionError("no-scheduler", f"No Dask scheduler answers at {address}: {error}.", remedy) from None
    with client:
        pending, out = iter(rounds), distributed.as_completed(loop=client.loop)
        try:
            while True:
                room = 3 * max(1, sum(client.nthreads().values())) - out.count()
                for each in islice(pending, max(0, room)):
                    out.add(client.submit(_on_worker, work, each, pure=False))
                if (future := next(out, None)) is None:
                    return
                yield future.result()
                future.release()
        except (OSError, ImportError, distributed.KilledWorker, distributed.CancelledError) as error:
            remedy = "Every worker needs this version of fsel. Finished work is kept: run the same command to go on."
            raise EstimationError("cluster-failed", f"The cluster failed: {error}", remedy) from None


def _long(began: float, done: int, total: int) -> bool:
    spent = time.monotonic() - began
    return done > 0 and (os.cpu_count() or 1) > 1 and spent / done * (total - done) > _WORTH_WORKERS


def _on_worker(work: Work, each: Round) -> tuple[Round, Any]:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # for good: undoing it would race with a worker's other threads
    return work(each)

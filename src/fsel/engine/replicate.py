"""Run a study's tasks here, on the local cores, or on a Dask cluster. Blocks come back in any order."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from threadpoolctl import threadpool_limits

from fsel.analyses.simulate.study import Cell
from fsel.analyses.simulate.tasks import Block, Task, run_task
from fsel.diagnostics import EstimationError, OptionError
from fsel.diagnostics.extras import need

Done = tuple[Task, Block]

_WORTH_WORKERS = 4.0
"""Seconds of work left, below which starting processes costs more than it saves."""
_CONNECT_SECONDS = 10


def run_locally(cells: Sequence[Cell], tasks: Sequence[Task], seed: int, jobs: int | None) -> Iterator[Done]:
    """Without `jobs`, all cores are used once the work has proved long enough."""
    began, done = time.monotonic(), 0
    while done < len(tasks) and (jobs == 1 or (jobs is None and not _long(began, done, len(tasks)))):
        yield tasks[done], run_task(cells[tasks[done].cell], tasks[done], seed)
        done += 1
    if done < len(tasks):
        from joblib import Parallel, delayed

        pool = Parallel(jobs or -1, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        yield from pool(delayed(_on_worker)(cells[task.cell], task, seed) for task in tasks[done:])


def run_on_cluster(cells: Sequence[Cell], tasks: Iterable[Task], seed: int, address: str) -> Iterator[Done]:
    """Only a few tasks for each thread are out at a time. Dask gives a dead worker's tasks to the others."""
    distributed = need("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Start one with `dask scheduler`, and workers with `dask worker ADDRESS`."
        raise OptionError("no-scheduler", f"No Dask scheduler answers at {address}: {error}.", remedy) from None
    with client:
        pending, out = iter(tasks), distributed.as_completed(loop=client.loop)
        try:
            while True:
                room = 3 * max(1, sum(client.nthreads().values())) - out.count()
                for task in islice(pending, max(0, room)):
                    out.add(client.submit(_on_worker, cells[task.cell], task, seed, pure=False))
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


def _on_worker(cell: Cell, task: Task, seed: int) -> Done:
    threadpool_limits(1, "blas")  # for good: undoing it would race with a worker's other threads
    return task, run_task(cell, task, seed)

"""The same batch in series and on two workers, which are started beforehand; the best of two
rounds. Each process has one BLAS thread, and the results are compared. Dask's profiler is off, and
so is its `MALLOC_TRIM_THRESHOLD_`, which slows NumPy's allocations. On two cores the parent
process, and Dask's scheduler, take their time from the workers: each verdict has to be sent back
and unpacked, which weighs most in the sweep, where one takes a millisecond. The experiment has only
twelve jobs, of unequal length.
"""

import importlib.util
import multiprocessing
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import product
from typing import Any
from unittest import mock

import mairl
from benchmarks import games
from benchmarks.harness import Row
from examples import grid_transfer
from proofs_checks import try_claims
from proofs_checks.ledger import CLAIMS

TITLE = "Two workers"


def rewards(executor: Executor | None, count: int = 144) -> Any:
    game, policy, _ = games.standard(300).problem()
    tables = [games.standard(300, seed=seed).reward for seed in range(count)]
    return [verdict.gap for verdict in mairl.certify_all(game, policy, tables, executor=executor)]


def sweep(executor: Executor | None, count: int = 2000) -> Any:
    values = {"temptation": [f"{k}/100" for k in range(count)]}
    return [
        verdict.gap for _, verdict in mairl.sweep(mairl.catalog.grudge(), values, executor=executor)
    ]


def deep_run(executor: Executor | None, count: int = 12_500) -> Any:
    (result,) = try_claims([CLAIMS["theorem-5.1-values-repaired"]], cases=count, executor=executor)
    return repr(result)


def experiment(executor: Executor | None, count: int = 4) -> Any:
    return grid_transfer.measure(grid_transfer.Size(count, (1152,), (100,), count), 0, executor)


JOBS: dict[str, Callable[..., Any]] = {
    "144 rewards for a game of 300 states": rewards,
    "a sweep of 2,000 settings of the grudge game": sweep,
    "12,500 cases of one claim": deep_run,
    "the transfer experiment, 4 seeds": experiment,
}


@contextmanager
def processes(count: int = 2) -> Iterator[Executor]:
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        yield pool


@contextmanager
def dask() -> Iterator[Executor]:
    from dask import config
    from distributed import LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    config.set({"distributed.worker.profile.enabled": False})
    config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    with LocalCluster(host="127.0.0.1", **options) as cluster, cluster.get_client() as client:
        yield client.get_executor()


def timed(job: Callable[..., Any], executor: Executor | None) -> tuple[float, Any]:
    job(executor, 2)  # loads the libraries
    start = time.perf_counter()
    result = job(executor)
    return time.perf_counter() - start, result


def rows() -> Iterator[Row]:
    pools = {"process pool": processes} | (
        {"Dask": dask} if importlib.util.find_spec("distributed") else {}
    )
    runs: dict[tuple[str, str], list[tuple[float, Any]]] = defaultdict(list)
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"):
        for _ in range(2):
            with processes(1) as alone:
                for name, job in JOBS.items():
                    runs[name, "series"].append(alone.submit(timed, job, None).result())
            for kind, pool in pools.items():
                with pool() as executor:
                    for name, job in JOBS.items():
                        runs[name, kind].append(timed(job, executor))
    for kind, name in product(pools, JOBS):
        (ours, results), (series, expected) = (zip(*runs[name, each]) for each in (kind, "series"))
        assert results == expected, name
        yield Row(f"{name}, {kind}", min(ours), "in series", min(series), 1.7)

"""Independent jobs on any `concurrent.futures.Executor`, with the same results as in series."""

from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from typing import TypeVar

from mairl.progress import progress

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_all(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    executor: Executor | None = None,
    *,
    description: str = "",
) -> list[Result]:
    """`function(job)` for each job, in order.

    If a worker dies, finished results are kept and the jobs that it took down are run here.
    """
    pending = dict(enumerate(jobs))
    results: dict[int, Result] = {}
    with progress(total=len(pending), description=description) as bar:
        futures: dict[Future[Result], int] = {}
        try:
            if executor is not None:
                _submit(executor, function, pending, futures)
            for future in as_completed(futures):
                if not (future.cancelled() or _is_lost_worker(future.exception())):
                    results[futures[future]] = future.result()
                    bar.update()
        finally:
            for future in futures:
                future.cancel()
        for position, job in pending.items():
            if position not in results:
                results[position] = function(job)
                bar.update()
    return [results[position] for position in pending]


def _submit(
    executor: Executor,
    function: Callable[[Job], Result],
    jobs: dict[int, Job],
    futures: dict[Future[Result], int],
) -> None:
    try:
        for position, job in jobs.items():
            futures[executor.submit(function, job)] = position
    except BrokenExecutor:
        return


def _is_lost_worker(error: BaseException | None) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"  # Dask's

"""Independent jobs on any `concurrent.futures.Executor`, with the same results as in series."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing, suppress
from typing import TypeVar

from mairl.progress import progress
from verify.errors import InputError, quoted

__all__ = ["run_all", "run_each"]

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
    jobs, results = list(jobs), []
    with (
        progress(total=len(jobs), description=description) as bar,
        closing(run_each(function, jobs, executor)) as each,
    ):
        for result in each:
            results.append(result)
            bar.update()
    return results


def run_each(
    function: Callable[[Job], Result], jobs: Iterable[Job], executor: Executor | None = None
) -> Generator[Result, None, None]:
    """As `run_all`, but each result comes as soon as it is next. Closing it cancels the rest."""
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(
            f"executor: expected one such as ProcessPoolExecutor(2), got {quoted(executor)}"
        )
    jobs = list(jobs)
    futures: dict[int, Future[Result]] = {}
    try:
        if executor is not None:
            with suppress(BrokenExecutor):
                for position, job in enumerate(jobs):
                    futures[position] = executor.submit(function, job)
        for position, job in enumerate(jobs):
            is_lost = position not in futures or _is_lost(futures[position])
            yield function(job) if is_lost else futures.pop(position).result()
    finally:
        for future in futures.values():
            future.cancel()


def _is_lost(future: Future[Result]) -> bool:
    try:
        error = future.exception()
    except CancelledError:
        return True
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"  # Dask's

"""Running a few array jobs at once. NumPy and SciPy release the interpreter while they work."""

import os
from collections.abc import Callable, Sequence
from typing import Any


def together(jobs: Sequence[Callable[[], Any]], *, worthwhile: bool) -> list[Any]:
    """Each job's result. `OMP_NUM_THREADS=1` keeps them on one thread, as it does for NumPy."""
    if not worthwhile or os.environ.get("OMP_NUM_THREADS") == "1":
        return [job() for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1)) as pool:
        futures = [pool.submit(job) for job in jobs[1:]]
        results = {0: jobs[0]()}
        for position in reversed(range(1, len(jobs))):  # this thread works too, from the far end
            if futures[position - 1].cancel():
                results[position] = jobs[position]()
        return [results[k] if k in results else futures[k - 1].result() for k in range(len(jobs))]

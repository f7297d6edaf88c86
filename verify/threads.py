"""Running a few array jobs at once. NumPy and SciPy release the interpreter while they work."""

import os
from collections.abc import Callable, Sequence
from typing import Any


def together(jobs: Sequence[Callable[[], Any]], *, worthwhile: bool) -> list[Any]:
    """Each job's result. `OMP_NUM_THREADS=1` keeps them on one thread, as it does for NumPy."""
    if not worthwhile or os.environ.get("OMP_NUM_THREADS") == "1":
        return [job() for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]

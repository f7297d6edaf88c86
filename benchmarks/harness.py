"""What a suite is made of. A suite is a module in `suites/` with a `TITLE` and `rows()`.

Its docstring states the method, and is printed with its table in docs/performance.md.
"""

import gc
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One job, measured for mairl and for a peer or floor. Less is better for both.

    The ratio is `theirs / ours`, and `target` is the least that it should be: 10 means "ten times
    the peer", and 1/5 "within five times the floor". A limit, such as 1 GB, is a peer with target
    1. `theirs` is None if the peer is not installed; `capped` says that it was stopped unfinished.
    """

    job: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    unit: str = "s"
    capped: bool = False
    note: str = ""


def best_time(work: Callable[[], object], *, repeats: int = 5, budget: float = 3.0) -> float:
    """The least wall time of up to `repeats` runs; no run starts after `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command_time(
    words: Sequence[object], *, repeats: int = 5, allowed: Sequence[int] = (0,)
) -> float:
    """The least wall time of a command, which must exit with one of the `allowed` codes."""

    def run() -> None:
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
        if done.returncode not in allowed:
            raise RuntimeError(f"{words} exited with {done.returncode}: {done.stderr}")

    return best_time(run, repeats=repeats)


def isolated(
    work: Callable[..., object], *arguments: object, limit: float = 120
) -> tuple[object, float] | None:
    """`work(*arguments)` in a fresh process: its result and peak GB, or None on a time-out."""
    import multiprocessing

    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_with_peak, (work, arguments)).get(limit)
        except multiprocessing.TimeoutError:
            return None


def _with_peak(work: Callable[..., object], arguments: Sequence[object]) -> tuple[object, float]:
    result = work(*arguments)
    with open("/proc/self/status") as status:  # getrusage would report the parent's peak too
        kilobytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return result, kilobytes * 1024 / 1e9

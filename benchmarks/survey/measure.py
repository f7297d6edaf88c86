"""Times the survey's jobs, each shape in a fresh process that has one core to itself."""

import gc
import multiprocessing
import os
import queue
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.survey import Job, jobs_of
from verify.errors import TooLarge, Undecided

CAP = 20  # CPU seconds for one call
_REPEAT_FOR = 0.1  # seconds: a quicker call is run again, and its best time counts
_PRELOADED = ["mairl.core", "scipy.optimize", "scipy.sparse.linalg", "flint", "highspy"]
_COMMAND_PEAK = Path("command-peak")
_REPORT_PEAK = (
    "import atexit, runpy, sys; atexit.register(lambda: open('command-peak', 'w')"
    ".write(open('/proc/self/status').read())); del sys.argv[0]; "
    "runpy.run_module(sys.argv[0], run_name='__main__')"
)


@dataclass(frozen=True)
class Cell:
    """One job on one input. `stopped` says why there is no time: the cap, or a stated limit."""

    size: int
    seconds: float | None = None
    megabytes: float | None = None
    floor: float | None = None
    stopped: str = ""


def command(module: str, *words: object) -> Callable[[], None]:
    """A call that runs `python -m module words...`, and counts that process's time and memory."""

    def run() -> None:
        line = [sys.executable, "-c", _REPORT_PEAK, module, *map(str, words)]
        done = subprocess.run(line, capture_output=True, text=True)
        if done.returncode == -signal.SIGXCPU:
            signal.raise_signal(signal.SIGXCPU)
        if done.returncode == 2 and re.search("too large|limit", done.stderr):
            raise TooLarge(done.stderr)
        if done.returncode == 3:
            raise Undecided(done.stdout)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise RuntimeError(f"{module} {words} exited with {done.returncode}: {done.stderr}")

    return run


def measure(area: str, pairs: list[tuple[str, str]]) -> Iterator[list[Cell]]:
    """The cells of each job and shape named, as many at a time as there are cores."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    multiprocessing.set_forkserver_preload([*_PRELOADED, __name__])
    cores: queue.Queue[int] = queue.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def on_a_free_core(pair: tuple[str, str]) -> list[Cell]:
        core = cores.get()
        try:
            return _in_a_process(area, *pair, core)
        finally:
            cores.put(core)

    with ThreadPoolExecutor(cores.qsize()) as threads:
        yield from threads.map(on_a_free_core, pairs)


def _in_a_process(area: str, name: str, shape: str, core: int) -> list[Cell]:
    context, cells = multiprocessing.get_context("forkserver"), []
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        process = context.Process(target=_report, args=(area, name, shape, core, folder, sender))
        process.start()
        sender.close()
        with suppress(EOFError):
            while True:
                cells.append(receiver.recv())
        process.join()
    stopped = f"over {CAP} s" if process.exitcode == -signal.SIGXCPU else "failed"
    sizes = jobs_of(area)[name].sizes
    return cells + [Cell(size, stopped=stopped) for size in sizes[len(cells) :]]


def _report(area: str, name: str, shape: str, core: int, folder: str, sender: Connection) -> None:
    os.sched_setaffinity(0, {core})
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    job = jobs_of(area)[name]
    os.chdir(folder)
    for size in job.sizes:
        sender.send(cell(job, shape, size))


def cell(job: Job, shape: str, size: int) -> Cell:
    given = job.shapes[shape](size)
    try:
        seconds, megabytes = _cost(job.prepare, given, warm=size == job.sizes[0])
    except TooLarge:
        return Cell(size, stopped="refused as too large")
    except Undecided:
        return Cell(size, stopped="undecided")
    floor, _ = _cost(job.floor.prepare, given, warm=size == job.sizes[0])
    return Cell(size, seconds, megabytes, floor)


def _cost(prepare: Callable[[object], Callable[[], object]], given: object, warm: bool):
    """The least CPU time, and the most memory added. Each run is prepared anew, against caches."""
    times, peak, start = [], 0.0, _cpu_seconds()
    while len(times) < 1 + warm or (len(times) < 5 and _cpu_seconds() - start < _REPEAT_FOR):
        _allow(CAP)
        work = prepare(given)
        _allow(CAP)
        gc.collect(0)
        _COMMAND_PEAK.unlink(missing_ok=True)
        Path("/proc/self/clear_refs").write_text("5")  # restarts the high-water mark
        before, started = _peak(Path("/proc/self/status")), _cpu_seconds()
        work()
        times.append(_cpu_seconds() - started)
        if _COMMAND_PEAK.exists():
            peak, warm = _peak(_COMMAND_PEAK), False
        peak = max(peak, _peak(Path("/proc/self/status")) - before)
    _allow(10 * CAP)
    return min(times), peak


def _allow(seconds: int) -> None:
    limit = int(time.process_time()) + seconds + 1
    resource.setrlimit(resource.RLIMIT_CPU, (limit, resource.RLIM_INFINITY))


def _cpu_seconds() -> float:
    # Not time.process_time, which counts whole ticks while a CPU limit is set.
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _peak(status: Path) -> float:
    lines = status.read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6

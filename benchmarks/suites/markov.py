"""CPU times of one run; mairl's is from the arrays to a result whose gap is proven to be at most
1e-9. Against sGameSolver, both are means over the same seeds. It is timed after its imports, gives
an unproven float policy, and is credited on each seed with the quicker of its two homotopies; a run
is stopped at a cap, and counts as the cap.

sGameSolver needs an environment of its own. In it, run
`pip install numpy==1.26.4 scipy cython setuptools wheel` and
`pip install --no-build-isolation numpy==1.26.4 sgamesolver==1.0.2`, then set `SGAMESOLVER_PYTHON`
to its Python.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

import mairl
from benchmarks.games import Arrays, standard
from benchmarks.harness import Row, command_time

TITLE = "Larger Markov games"
PEER_SCRIPT = Path(__file__).parents[1] / "peers" / "stationary.py"
SEEDS = 100


def solve(arrays: Arrays, reward: Any = None, **options: Any) -> tuple[float, bool]:
    """The CPU time taken, and whether an equilibrium was found."""
    start = time.process_time()
    found = mairl.equilibria(arrays.game(), arrays.reward if reward is None else reward, **options)
    return time.process_time() - start, bool(found)


def sgamesolver(arrays: Arrays, cap: float) -> tuple[float, float | None]:
    """The better time of its homotopies, and that policy's gap; None if neither finished."""
    transitions = arrays.transitions.toarray().reshape(*arrays.reward.shape[1:], -1)
    best, gap = cap, None
    with tempfile.TemporaryDirectory() as folder:
        path, reward = Path(folder, "game.npz"), arrays.reward.astype(float)
        np.savez(path, transitions=transitions, reward=reward, discount=float(arrays.discount))
        for homotopy in ("LogTracing", "QRE"):
            words = [os.environ["SGAMESOLVER_PYTHON"], str(PEER_SCRIPT), str(path), homotopy]
            alone = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
            done = subprocess.run([*words, str(best)], capture_output=True, env=alone)
            if done.returncode == -signal.SIGPROF:
                continue
            done.check_returncode()
            result = json.loads(done.stdout.splitlines()[-1])
            if result["policy"] and result["seconds"] < best:
                policy = np.maximum(result["policy"], 0)
                policy /= policy.sum(axis=2, keepdims=True)
                best, gap = result["seconds"], mairl.nash_gap(arrays.game(), policy, reward)
    return best, gap


def stationary_rows(states: int, compared: int, cap: float) -> Iterator[Row]:
    games = [standard(states, seed=seed) for seed in range(SEEDS)]
    times, found = zip(*map(partial(solve, timeout=None), games))
    job, theirs, capped, note = f"one stationary equilibrium, {states} states", None, False, ""
    if "SGAMESOLVER_PYTHON" in os.environ:
        seconds, gaps = zip(*(sgamesolver(arrays, cap) for arrays in games[:compared]))
        theirs, capped = mean(seconds), None in gaps
        note = "" if capped else f"its median gap is {median(gaps):.1g}"
    ours, seeds = mean(times[:compared]), f"{compared} seed{'s' * (compared > 1)}"
    yield Row(f"{job}, {seeds}", ours, "sGameSolver", theirs, 5, capped=capped, note=note)
    note = f"proven on {sum(found)}; median {median(times):.2g} s, slowest {max(times):.2g} s"
    yield Row(f"{job}, mean of {SEEDS} seeds", mean(times), note=note)


def single(job: str, arrays: Arrays, reward: Any = None, **options: Any) -> Row:
    seconds, found = solve(arrays, reward, **options)
    return Row(job, seconds, note="" if found else "not found in this time")


def rows() -> Iterator[Row]:
    solve(standard(10, seed=SEEDS))  # loads SciPy
    yield from stationary_rows(20, compared=6, cap=10)
    yield from stationary_rows(72, compared=1, cap=15)
    yield single("the same, 720 states", standard(720), timeout=20)
    arrays = standard(7200)
    opposed = np.stack([arrays.reward[0], -arrays.reward[0]])
    yield single("zero-sum value, proven, 7,200 states", arrays, opposed)
    yield single("logit equilibrium, τ = 3, 720 states", standard(720), temperature=3)
    with tempfile.TemporaryDirectory() as folder:
        arrays, path = standard(72), Path(folder, "game.json")
        mairl.save(mairl.Problem(arrays.game(), None, arrays.reward), path)
        seconds = command_time([sys.executable, "-m", "mairl", "solve", path], repeats=1)
        yield Row("`mairl solve`, 72 states from JSON", seconds)

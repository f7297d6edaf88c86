"""Payoffs are seeded random integers from 0 to 999 unless a row says otherwise. mairl's time runs
from the arrays to the certified result. lrsnash is timed as a whole process, and its list must
equal ours. pygambit is timed in its solver alone, in rational arithmetic where the solver has it,
and is stopped after a cap.

Peers: `apt-get install lrslib` and `pip install pygambit==17.0.0b2`.

`enumpoly` gives unproven floats. mairl also proves that no other support has a solution, certifies
each equilibrium, and finds the minimal polynomial of every irrational probability.
"""

import importlib.util
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mairl
from benchmarks.harness import Row, best_time, command_time

TITLE = "Exact equilibria"
CAP = 5  # seconds for a pygambit solver


def payoffs_of(*shape: int, seed: int = 0, spread: int = 1000) -> Any:
    return np.random.default_rng(seed).integers(spread, size=(len(shape), *shape))


def without_pure_equilibrium(size: int) -> Any:
    games = (payoffs_of(size, size, seed=seed, spread=10**6) for seed in range(100))
    return next(p for p in games if not ((p[0] == p[0].max(0)) & (p[1].max(1) == p[1].T).T).any())


def solve(payoffs: Any, **options: Any) -> Any:
    problem = mairl.normal_form(*payoffs)
    result = mairl.equilibria(problem.game, problem.reward, **options)
    assert result.converged
    assert result.stopped in (None, "limit")
    return result


def lrsnash(payoffs: Any) -> tuple[float, set[tuple[Any, Any]]] | None:
    """Its wall time and its extreme equilibria."""
    if not shutil.which("lrsnash"):
        return None
    tables = ("\n".join(" ".join(map(str, row)) for row in own) for own in payoffs)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game")
        path.write_text("\n\n".join(["{} {}".format(*payoffs.shape[1:]), *tables]) + "\n")
        start = time.perf_counter()
        output = subprocess.run(["lrsnash", path], capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - start
    pairs: set[tuple[Any, Any]] = set()
    answers: list[Any] = []
    for words in map(str.split, output.stdout.splitlines()):
        if words[:1] == ["2"]:
            answers.append(tuple(map(Fraction, words[1:-1])))
        elif words[:1] == ["1"]:
            pairs |= {(tuple(map(Fraction, words[1:-1])), y) for y in answers}
            answers = []
    return seconds, pairs


def against_lrsnash(job: str, payoffs: Any, target: float | None = None) -> Row:
    results = []
    ours = best_time(lambda: results.append(solve(payoffs)), repeats=3, budget=1)
    found = {tuple(tuple(own[0]) for own in each.policy) for each in results[0]}
    theirs = lrsnash(payoffs)
    assert results[0].complete
    assert theirs is None or theirs[1] == found
    return Row(job, ours, "lrsnash", theirs and theirs[0], target, note=f"{len(found)} found")


def _run_gambit(payoffs: Any, solver: str, options: dict[str, Any], pipe: Any) -> None:
    import pygambit

    game = pygambit.StrategicGame.from_arrays(*payoffs)
    pipe.send(None)
    start = time.perf_counter()
    getattr(pygambit.nash, solver)(game, **options)
    pipe.send(time.perf_counter() - start)


def time_gambit(payoffs: Any, solver: str, options: dict[str, Any], cap: float) -> float | None:
    """The solver's time, or None past the cap, which starts once the game is built."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_gambit, args=(payoffs, solver, options, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(cap) else None
    finally:
        process.kill()
        process.join()


def against_gambit(
    job: str, payoffs: Any, ours: dict[str, Any], solver: str, theirs: dict[str, Any], **more: Any
) -> Row:
    cap, seconds = more.pop("cap", CAP), best_time(lambda: solve(payoffs, **ours), budget=1)
    if importlib.util.find_spec("pygambit") is None:
        return Row(job, seconds, f"pygambit {solver}", **more)
    measured = time_gambit(payoffs, solver, theirs, cap)
    return Row(job, seconds, f"pygambit {solver}", measured or cap, capped=not measured, **more)


def correlated_in_floats(payoffs: Any, *, coarse: bool = False) -> None:
    """The best (coarse) correlated equilibrium by HiGHS alone, with no proof."""
    from scipy.optimize import linprog
    from scipy.sparse import block_diag, csr_array, hstack, vstack

    blocks, joints = [], np.arange(payoffs[0].size).reshape(payoffs[0].shape)
    for player, count in enumerate(joints.shape):
        own = np.moveaxis(payoffs[player], player, 0).reshape(count, -1)
        gains = [csr_array(own - told) for told in own]
        order = np.moveaxis(joints, player, 0).argsort(axis=None)
        blocks.append((hstack if coarse else block_diag)(gains, "csr")[:, order])
    matrix, total = vstack(blocks), np.ones((1, joints.size))
    assert linprog(-payoffs.sum(0).ravel(), matrix, np.zeros(matrix.shape[0]), total, [1]).success


def rows() -> Iterator[Row]:
    rational = {"rational": True}
    ten = payoffs_of(10, 10)
    yield against_gambit(
        "all extreme, 10x10", ten, {}, "enummixed_solve", rational, cap=20, target=100
    )
    yield against_lrsnash("all extreme, 10x10", ten)
    for size in (14, 16):
        for seed in range(5):
            job = f"all extreme, {size}x{size}, seed {seed}"
            row = against_lrsnash(job, payoffs_of(size, size, seed=seed), 2)
            yield row
    with tempfile.TemporaryDirectory() as folder:
        mairl.save(mairl.normal_form(*payoffs_of(16, 16, seed=4)), path := Path(folder, "game.nfg"))
        seconds = command_time([sys.executable, "-m", "mairl", "solve", path, "--json"], repeats=2)
    yield Row("the last game by `mairl solve`", seconds, "lrsnash", row.theirs, 2)
    for spread in (10, 2):
        job = f"all extreme, 14x14, payoffs 0 to {spread - 1} (degenerate)"
        yield against_lrsnash(job, payoffs_of(14, 14, spread=spread))

    first = {**rational, "stop_after": 1}
    job = "one equilibrium, {0}x{0}, none pure"
    yield against_gambit(job.format(100), without_pure_equilibrium(100), {}, "lcp_solve", first)
    huge = without_pure_equilibrium(1000)
    yield Row(job.format(1000), best_time(lambda: solve(huge), repeats=2))
    for size in (30, 300):
        wins = payoffs_of(size, size)[0]
        job = f"zero-sum, {size}x{size}"
        yield against_gambit(job, np.array([wins, -wins]), {}, "lp_solve", rational)
    square = payoffs_of(30, 30)
    seconds = best_time(partial(solve, square, concept="correlated"))
    floor = best_time(partial(correlated_in_floats, square))
    yield Row("best correlated, 30x30", seconds, "HiGHS in floats", floor)

    many = payoffs_of(*[6] * 6)
    yield against_gambit(
        "all pure, 6 players, 6 actions", many, {"method": "pure"}, "enumpure_solve", {}
    )
    for shape in ((2, 2, 2), (3, 3, 3), (2, 2, 2, 2, 2)):
        job, note = f"all equilibria, {'x'.join(map(str, shape))}", "the peer works in floats"
        yield against_gambit(job, payoffs_of(*shape), {}, "enumpoly_solve", {}, note=note)

"""The job is the exact maximum of a random objective over the feasible set of the standard game.

Experts have random supports, and |R| <= 1. Our time runs from float arrays to the proven value and
its reward. Peers get the smallest LP that we know (equations on the supports, integer rows, bounds
on columns), already written. SoPlex and QSopt-ex are timed as commands, and must report our value.
HiGHS is timed in floats at the best of simplex with and without presolve and interior point.

To install the peers: `micromamba install -c conda-forge soplex` and `apt-get install qsopt-ex`.
Both `soplex` and `esolver` must be on the PATH.
"""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

import mairl
from benchmarks import games
from benchmarks.harness import Row, best_time, isolated
from mairl.feasible import priors
from verify.lp import Solver
from verify.lp.solver import integer_rows
from verify.numbers import exact

TITLE = "The feasible set"

_PEER_LIMIT = 30  # seconds


def job(states: int, seed: int = 1, **shape: Any) -> tuple[games.Arrays, Any]:
    """The game with random supports, in twelfths, and an objective."""
    arrays, rng = games.standard(states, seed=seed, **shape), np.random.default_rng(seed)
    policy = [np.zeros_like(own) for own in arrays.policy]
    for row in (row for own in policy for row in own):
        support = rng.choice(len(row), rng.integers(1, len(row) + 1), replace=False)
        row[support] = games.shares(rng, 1, len(support), 12)[0]
    return replace(arrays, policy=policy), rng.integers(-9, 10, size=arrays.reward.shape)


def optimum(arrays: games.Arrays, weights: Any) -> Any:
    best = mairl.feasible_set(arrays.game(), arrays.policy, bound=1).maximize(weights)
    assert best.reward is not None
    return best


def peers_program(arrays: games.Arrays, weights: Any) -> tuple[Any, ...]:
    """Integer rows that are <= 0 or = 0, which rows are equations, the costs, and R's size."""
    system = mairl.feasible_set(arrays.game(), arrays.policy, bound=1).system
    program = Solver(system.solvers_program).reduced
    costs = np.append(weights.ravel(), np.zeros(program.shape[1] - weights.size, dtype=int))
    return integer_rows(program)[0], program.row_limits.fixed, costs, weights.size


def lp_text(matrix: Any, equations: Any, costs: Any, bounded: int) -> str:
    rows: list[list[str]] = [[] for _ in equations]
    for row, column, value in zip(matrix.rows, matrix.columns, matrix.values):
        rows[row].append(f"{value:+d} x{column}")
    lines = [
        "Maximize",
        " obj:",
        *(f" {c:+d} x{j}" for j, c in enumerate(costs)),
        "Subject To",
    ]
    for k, (terms, is_equation) in enumerate(zip(rows, equations)):
        lines.append(f" c{k}: {' '.join(terms)} {'=' if is_equation else '<='} 0")
    limits = (f" -1 <= x{j} <= 1" if j < bounded else f" x{j} free" for j in range(len(costs)))
    return "\n".join([*lines, "Bounds", *limits, "End", ""])


def exact_peer(name: str, text: str, value: Fraction, costs: Any) -> tuple[float, bool] | None:
    """The peer's time, and whether it was stopped."""
    if not shutil.which({"SoPlex": "soplex", "QSopt-ex": "esolver"}[name]):
        return None
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "job.lp"), Path(folder, "answer.sol")
        source.write_text(text)
        words = ["esolver", "-L", "-O", answer, source]
        if name == "SoPlex":
            exactly = ["--readmode=1", "--solvemode=2", "--int:syncmode=1", "-f0", "-o0"]
            words = ["soplex", *exactly, f"-X={answer}", source]
        try:
            seconds = best_time(
                lambda: subprocess.run(words, capture_output=True, check=True, timeout=_PEER_LIMIT)
            )
        except subprocess.TimeoutExpired:
            return _PEER_LIMIT, True
        primal = answer.read_text().partition("REDUCED COST")[0]
    point = re.findall(r"^x(\d+)\s+=?\s*(-?[0-9/]+)\s*$", primal, re.MULTILINE)
    assert sum(int(costs[int(j)]) * exact(x) for j, x in point) == value, f"{name} disagrees"
    return seconds, False


def highs_time(value: Fraction, matrix: Any, equations: Any, costs: Any, bounded: int) -> float:
    import highspy

    limits = np.where(np.arange(len(costs)) < bounded, 1, np.inf)
    starts = np.searchsorted(matrix.rows, np.arange(len(equations)))
    values, lower = matrix.values.astype(float), np.where(equations, 0, -np.inf)

    def solve(method: str, presolve: str) -> None:
        highs = highspy.Highs()
        for option in ({"output_flag": False, "solver": method, "presolve": presolve}).items():
            highs.setOptionValue(*option)
        highs.addVars(len(costs), -limits, limits)
        highs.changeColsCost(len(costs), np.arange(len(costs)), -costs.astype(float))
        highs.addRows(
            len(lower), lower, np.zeros(len(lower)), len(values), starts, matrix.columns, values
        )
        highs.run()
        assert np.isclose(-highs.getObjectiveValue(), float(value))

    settings = [("simplex", "off"), ("simplex", "on"), ("ipm", "on")]
    return min(best_time(lambda each=each: solve(*each), repeats=3) for each in settings)


def against_peers(
    label: str, arrays: games.Arrays, weights: Any, exact_target: Any, float_target: Any
) -> Iterator[Row]:
    value, program = optimum(arrays, weights).value, peers_program(arrays, weights)
    ours, text = best_time(lambda: optimum(arrays, weights)), lp_text(*program)
    for name in ("SoPlex", "QSopt-ex"):
        seconds, capped = exact_peer(name, text, value, program[2]) or (None, False)
        yield Row(label, ours, f"{name}, exact", seconds, exact_target, capped=capped)
    yield Row(label, ours, "HiGHS, floats", highs_time(value, *program), float_target)


def pinned_job(states: int, count: int) -> tuple[games.Arrays, Any, list[Any]]:
    """A member with short numbers, all of whose entries are known except `count` random ones."""
    (arrays, _), rng = job(states), np.random.default_rng(2)
    shape = arrays.reward.shape
    reward = mairl.feasible_set(arrays.game(), arrays.policy).compose(
        rng.integers(-2, 3, shape[:2]),
        [rng.integers(0, 4, own.shape) for own in arrays.policy],
        rng.integers(-2, 3, shape),
    )
    known = (reward / 12).fractions()
    entries = [np.unravel_index(k, shape) for k in rng.choice(known.size, count, replace=False)]
    for entry in entries:
        known[entry] = None
    return arrays, known, entries


def ranges_row() -> Row:
    arrays, known, entries = pinned_job(72, 200)

    def rewards() -> Any:
        return mairl.feasible_set(arrays.game(), arrays.policy, bound=1, prior=priors.known(known))

    start = time.perf_counter()
    afresh = [(rewards().minimize(each).value, rewards().maximize(each).value) for each in entries]
    theirs = time.perf_counter() - start
    assert list(rewards().ranges(entries).values()) == afresh
    ours = best_time(lambda: rewards().ranges(entries))
    return Row(
        "ranges of 200 entries, 72 states, the others known", ours, "each end afresh", theirs, 5
    )


def solve_and_check(states: int) -> tuple[float, float]:
    arrays, weights = job(states)
    start = time.perf_counter()
    best = optimum(arrays, weights)
    solved = time.perf_counter()
    assert mairl.check(best.certificate).valid
    return solved - start, time.perf_counter() - solved


def rows() -> Iterator[Row]:
    yield from against_peers("certified optimum, 72 states", *job(72), 2, None)
    yield from against_peers("certified optimum, 300 states", *job(300), 10, 1 / 3)
    shape = {"actions": (3, 3, 3), "discount": Fraction(999, 1000)}
    yield from against_peers(
        "the same, 72 states, 3 players, γ = 0.999", *job(72, **shape), None, None
    )
    yield ranges_row()
    measured = isolated(solve_and_check, 1000)
    assert measured is not None, "1,000 states took over two minutes"
    (solving, checking), gigabytes = measured
    yield Row("certified optimum, 1,000 states", solving)
    yield Row("writing and checking its certificate", checking, "solving", solving)
    yield Row("peak memory of both", gigabytes, "limit", 4, 1, unit="GB")

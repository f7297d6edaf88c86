"""The job is the exact maximum of a random objective over the feasible set of the standard game.

Experts have random supports, and |R| <= 1. Our time runs from float arrays to the proven value and
its reward. Peers get the smallest LP that we know (equations on the supports, integer rows, bounds
on columns), already written. SoPlex and QSopt-ex are timed as commands, and must report our value.
HiGHS is timed in floats at the best of simplex with and without presolve and interior point.
No peer answers the other questions, so they stand beside that float LP as a floor.

To install the peers: `micromamba install -c conda-forge soplex` and `apt-get install qsopt-ex`.
Both `soplex` and `esolver` must be on the PATH.

Those more than 3x from that floor do more than it. Each LP is built and proven in exact numbers,
which is most of the cost in small games. Ranges, conflicts, dimensions, random members, the 2-norm
and the worst gap take many LPs each, and the other norms add a column or two for every entry.
"""

import re
import shutil
import subprocess
import sys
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
from benchmarks.harness import Row, best_time, command_time, isolated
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


def questions(states: int) -> Iterator[Row]:
    """Each question from a new set, beside one float LP over the same set."""
    arrays, weights = job(states)
    game, reward, pure = arrays.game(), arrays.reward, games.with_pure_policy(arrays).policy
    features = [priors.features(np.random.default_rng(0).integers(-3, 4, (8, *weights.shape)))]
    floor = highs_time(optimum(arrays, weights).value, *peers_program(arrays, weights))

    def rewards(policy: Any = arrays.policy, **options: Any) -> Any:
        return mairl.feasible_set(game, policy, **options)

    asked = {
        "membership": lambda: reward in rewards(),
        "optimum, zero-sum": lambda: rewards(bound=1, prior="zero-sum").maximize(weights),
        "optimum, correlated": lambda: rewards(bound=1, concept="correlated").maximize(weights),
        "ranges of 8 feature weights": lambda: rewards(pure, prior=features, slack=1).ranges(),
        "conflict with a known reward": lambda: rewards(prior=priors.known(reward)).conflict(),
        "least slack": lambda: rewards(prior=priors.known(reward)).least_slack(),
        "maximum margin": lambda: rewards(bound=1).max_margin(),
        "nearest, 1-norm": lambda: rewards().nearest(reward, norm=1),
        "nearest, 2-norm": lambda: rewards().nearest(reward, norm=2),
        "nearest, inf-norm": lambda: rewards().nearest(reward, norm="inf"),
        "dimension": lambda: rewards(bound=1).dimension,
        "5 random members": lambda: rewards(bound=1).sample(5),
        "LP file": lambda: rewards(bound=1).to_pulp().dumps(),
    }
    for name, work in asked.items():
        ours = best_time(work, repeats=3, budget=1)
        yield Row(f"{name}, {states} states", ours, "one float LP", floor)


def comparisons(states: int) -> Iterator[Row]:
    """These take an LP for each condition."""
    arrays, weights = job(states)
    game, pure = arrays.game(), games.with_pure_policy(arrays).policy
    floor = highs_time(optimum(arrays, weights).value, *peers_program(arrays, weights)) * 8 * states

    def rewards(where: Any = game, slack: int = 0) -> Any:
        return mairl.feasible_set(where, arrays.policy, bound=1, slack=slack)

    other = game.replace(discount="89/100")  # in the same game, inclusion would need no LP

    for name, work in (
        ("inclusion", lambda: rewards().issubset(rewards(other, 1))),
        ("worst gap", lambda: rewards().worst_gap(pure)),
    ):
        ours = best_time(work, repeats=3, budget=1)
        yield Row(f"{name}, {states} states", ours, "a float LP per condition", floor)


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
    yield Row("writing and checking its certificate", checking)
    yield Row("peak memory of both", gigabytes, "limit", 4, 1, unit="GB")
    for measure, sizes in ((questions, (15, 150)), (comparisons, (3, 30))):
        for states in sizes:
            yield from measure(states)
    grudge = Path(__file__).parents[2] / "examples" / "grudge.toml"
    ours = command_time(
        [sys.executable, "-m", "mairl", "feasible", grudge, "--unknown", "temptation"]
    )
    floor = command_time([sys.executable, "-c", "import numpy"])
    yield Row("`mairl feasible` on the grudge game", ours, "importing NumPy", floor)

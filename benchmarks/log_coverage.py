"""How often the intervals of `infer` hold the truth: `python -m benchmarks.log_coverage`.

It prints the tables of docs/log-ranges.md. Every run is seeded; all take about five minutes.
"""

import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import mairl
from benchmarks import games
from benchmarks.log_games import planted
from mairl import catalog
from mairl.logs import Log, confidence_ranges, infer, simulate
from mairl.parallel import run_all
from mairl.solvers.logit import logit

RUNS = 200
BOOTSTRAPPED_RUNS = 100
DELTA = 0.05


@cache
def range_cases() -> dict[str, tuple[Any, dict[str, Any], dict[str, Any]]]:
    """Each has a problem in equilibrium, the options of `simulate`, and those of the ranges."""
    edge = catalog.get("grudge", temptation=Fraction(111, 13))  # the hardest: the very end
    both = {"episodes": 20_000, "steps": 1, "start": "uniform"}
    rare = catalog.get("matching-pennies", prize=9999)
    rare = rare.replace(policy=mairl.equilibria(rare.game, rare.reward)[0].policy)
    mixed, features = planted(6, 2)
    long = {"episodes": 10, "steps": 20_000}
    estimated = {"known_transitions": False}
    return {
        "matching pennies, 2,000 steps": (catalog.get("matching-pennies"), {"episodes": 2000}, {}),
        "an action of chance 1/5,001, 20,000 steps": (rare, {"episodes": 20_000}, {}),
        "grudge at 111/13, 20,000 steps": (edge, both, {}),
        "the same, transitions estimated": (edge, both, estimated),
        "the same, `feud` never seen": (edge, {"episodes": 2000}, {}),
        "6 states, mixed, 2 unknowns, 200,000 steps": (mixed, long, {"features": features}),
    }


def range_run(name: str, seed: int) -> tuple[bool, float]:
    """Whether any true value is missed, and how far the first upper end is above its own."""
    problem, playing, options = range_cases()[name]
    log = simulate(problem.game, problem.policy, seed=seed, **playing)
    ranges = confidence_ranges(log, problem, delta=DELTA, **options)
    truths = {key: problem.parameters.get(key, 0) for key in ranges}
    if ranges.empty or not all(holds(ranges[key], truths[key]) for key in ranges):
        return True, np.nan
    first = next(iter(ranges))
    return False, np.inf if ranges[first][1] is None else float(ranges[first][1] - truths[first])


def holds(ends: tuple[Any, Any], value: Any) -> bool:
    return (ends[0] is None or ends[0] <= value) and (ends[1] is None or value <= ends[1])


@cache
def quantal_game() -> tuple[Any, Any, Any]:
    arrays = games.standard(5, (2, 3))
    problem = mairl.Problem(*arrays.problem())
    feature = np.random.default_rng(1).integers(-3, 4, arrays.reward.shape)
    return problem, feature, logit(problem.game, arrays.reward + feature, temperature=4).policy


def quantal_run(known: bool, seed: int) -> bool:
    problem, feature, policy = quantal_game()
    log = simulate(problem.game, policy, episodes=500, seed=seed)
    fit = infer(log, problem, features={"x": feature}, known_transitions=known).logit
    return holds(fit.intervals["x"], 1)


def laboratory(subjects: int, seed: int, **options: Any) -> Any:
    """Subjects with their own leanings, matched at random for ten repeated dilemmas each."""
    problem = mairl.load(
        Path(__file__).parents[1] / "examples" / "repeated_dilemma.toml", reward=32
    )
    rng = np.random.default_rng(seed)
    leanings = np.array([-0.5, 2.5, -0.7, -0.2, -2.5]) + rng.normal(size=(subjects, 1))
    chances, mirror = 1 / (1 + np.exp(-leanings)), np.array([0, 1, 3, 2, 4])
    pairs = np.concatenate([rng.permutation(subjects).reshape(-1, 2) for _ in range(10)])
    states, parts = np.zeros(len(pairs), int), []
    while len(pairs):
        actions = 1 * (
            rng.random(pairs.shape) > chances[pairs, np.stack([states, mirror[states]], 1)]
        )
        after = 1 + 2 * actions[:, 0] + actions[:, 1]
        parts.append((states, actions, after, pairs))
        goes_on = rng.random(len(pairs)) < 0.75
        states, pairs = after[goes_on], pairs[goes_on]
    play = [np.concatenate(part) for part in zip(*parts)]
    play[3], size = play[3] if options.pop("clustered", True) else None, len(play[0])
    log = Log(problem.game, *play, [*map(str, range(subjects))], (), np.arange(size), range(size))
    return infer(log, problem, unknown="bonus", players=0, symmetric={"cd": "dc"}, **options)


@cache
def population() -> tuple[float, float]:
    result = laboratory(200_000, 10**6, clustered=False)
    return result.logit.parameters["bonus"], result.least_slack.parameters["bonus"][0]


def laboratory_run(options: dict[str, Any], seed: int) -> tuple[bool, bool]:
    result, (by_logit, by_slack) = laboratory(44, seed, **options), population()
    ends = (result.least_slack.intervals or {}).get("bonus", (None, None))
    return holds(result.logit.intervals["bonus"], by_logit), holds(ends, by_slack)


def print_ranges(executor: Executor | None) -> None:
    print("| log | misses | median excess of the upper end |\n| --- | --- | --- |")
    for name in range_cases():
        misses, excess = np.array(run_all(partial(range_run, name), range(RUNS), executor)).T
        print(f"| {name} | {misses.sum():.0f} of {RUNS} | {np.nanmedian(excess):.2g} |", flush=True)


def print_fits(executor: Executor | None) -> None:
    def show(name: str, hits: Any) -> None:
        print(f"| {name} | {sum(hits)} of {len(hits)} |", flush=True)

    print("| play, and interval | holds the truth |\n| --- | --- |")
    for known, words in ((True, "known"), (False, "estimated")):
        hits = run_all(partial(quantal_run, known), range(RUNS), executor)
        show(f"logit equilibrium, transitions {words}: logit, sandwich", hits)
    for options, words in (({"clustered": False}, "ids dropped"), ({}, "clustered")):
        runs = run_all(partial(laboratory_run, options), range(RUNS), executor)
        show(f"44 subjects: logit, sandwich, {words}", [run[0] for run in runs])
    runs = run_all(partial(laboratory_run, {"resamples": 100}), range(BOOTSTRAPPED_RUNS), executor)
    show("44 subjects: logit, bootstrap, clustered", [run[0] for run in runs])
    show("44 subjects: least slack, bootstrap, clustered", [run[1] for run in runs])


if __name__ == "__main__":
    pool = ProcessPoolExecutor() if "--parallel" in sys.argv else None
    print_ranges(pool)
    print()
    print_fits(pool)

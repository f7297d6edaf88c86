"""Each job runs from the same arrays in memory to the answer, building included, and the answers
are compared. Storm runs its exact engine by the faster of its topological method and policy
iteration; its other exact methods take over 20 s. The FLINT script is policy iteration on Dixon's
solver from a float warm start. QuantEcon runs modified policy iteration at its best number of
sweeps, to the same accuracy as `nash_gap`. QuantEcon 0.13 needs Python 3.12. It has one thread
where `nash_gap` has two on large games, and it neither validates the input nor bounds its rounding.
At 10,000 states those checks and the set-up weigh enough to put the ratio on either side of 2.
"""

import importlib.util
import sys
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

import mairl
from benchmarks import games
from benchmarks.harness import Row, best_time, command_time, isolated
from benchmarks.peers import gap as peers

TITLE = "Certifying a reward"
GRUDGE = Path(__file__).parents[2] / "examples" / "grudge.toml"


def race(
    job: str,
    ours: Callable[[], Any],
    peer: str,
    module: str,
    theirs: list[Callable[[], Any]],
    target: float | None = None,
) -> Row:
    """Our time against the peer's best setting, once both have given the same answer."""
    answer, best = ours(), None
    if importlib.util.find_spec(module):
        answers: list[Any] = []
        best = min(best_time(lambda each=each: answers.append(each()), budget=2) for each in theirs)
        tolerance = 1e-7 * max(1, abs(answer)) if isinstance(answer, float) else 0
        assert all(abs(each - answer) <= tolerance for each in answers), job
    return Row(job, best_time(ours), peer, best, target)


def exact(job: str, arrays: games.Arrays, target: float | None = None) -> Row:
    script = [lambda: peers.flint_script(arrays)]
    return race(
        job, lambda: mairl.certify(*arrays.problem()).gap, "FLINT script", "flint", script, target
    )


def in_floats(
    job: str, arrays: games.Arrays, target: float | None = None, sweeps: tuple[int, ...] = (5, 20)
) -> Row:
    settings = [lambda k=k: peers.quantecon(arrays, k) for k in sweeps]
    return race(
        job, lambda: mairl.nash_gap(*arrays.problem()), "QuantEcon", "quantecon", settings, target
    )


def one_shot(name: str, shape: tuple[int, ...]) -> Row:
    payoffs = np.random.default_rng(0).integers(100, size=(len(shape), *shape))
    policy = [[Fraction(1, count)] * count for count in shape]
    return race(
        f"exact one-shot gap, {name}",
        lambda: mairl.certify(*mairl.normal_form(*payoffs, policy=policy)).gap,
        "pygambit",
        "pygambit",
        [lambda: peers.gambit(payoffs, policy)],
        20,
    )


def timed_certify(states: int, width: float | None) -> float:
    arrays = games.standard(states)
    start = time.perf_counter()
    mairl.certify(*arrays.problem(), width=width)
    return time.perf_counter() - start


def measured(states: int, width: float | None) -> tuple[Any, float]:
    result = isolated(timed_certify, states, width, limit=300)
    assert result is not None
    return result


def rows() -> Iterator[Row]:
    small, usual = games.standard(72), games.standard(1000)
    yield race(
        "exact gap, 72 states",
        lambda: mairl.certify(*small.problem()).gap,
        "Storm exact",
        "stormpy",
        [
            lambda method=method: peers.storm(small, method)
            for method in ("TOPOLOGICAL", "POLICY_ITERATION")
        ],
        100,
    )
    yield exact("exact gap, 72 states", small)
    yield (row := exact("exact gap, 1,000 states", usual, 10))
    yield Row("memory for that", measured(1000, None)[1], "limit", 1, 1, "GB")
    certificate = mairl.certify(*usual.problem()).certificate
    yield Row(
        "checking that certificate",
        best_time(lambda: mairl.check(certificate)),
        "certifying",
        row.ours,
        1,
    )
    for name, arrays in {
        "a pure policy": games.with_pure_policy(games.standard(400)),
        "a corridor": games.chain(400),
        "a torus": games.grid(20),
        "γ = 0.9999": games.standard(400, discount=Fraction(9999, 10000)),
        "five players": games.standard(400, (2,) * 5),
    }.items():
        yield exact(f"exact gap, 400 states, {name}", arrays)
    yield one_shot("200 x 200", (200, 200))
    yield one_shot("five players with five actions", (5,) * 5)

    if importlib.util.find_spec("quantecon"):
        peers.quantecon(small, 5)  # its compilation is not counted
    yield in_floats("float gap, 10,000 states", games.standard(10_000), 2)
    large = games.standard(100_000)
    yield (row := in_floats("float gap, 100,000 states", large, 2))
    enclosing = best_time(lambda: mairl.certify(*large.problem(), width=1e-9))
    yield Row(
        "enclosure of width 1e-9, 100,000 states", enclosing, "our float gap", row.ours, 1 / 5
    )
    seconds, memory = measured(1_000_000, 1e-9)
    yield Row("the same, 1,000,000 states", seconds, "ten times the above", 10 * enclosing)
    yield Row("memory for that", memory, "limit", 8, 1, "GB")
    for name, arrays in {
        "a pure policy": games.with_pure_policy(games.standard(10_000)),
        "unrounded floats": games.with_unrounded_floats(games.standard(10_000)),
        "all actions tied": games.with_ties(games.standard(10_000)),
        "γ = 0.9999": games.standard(10_000, discount=Fraction(9999, 10000)),
        "five players": games.standard(10_000, (2,) * 5),
        "a corridor, γ = 0.99": games.chain(10_000, discount=Fraction(99, 100)),
        "a torus": games.grid(100),
    }.items():
        yield in_floats(f"float gap, 10,000 states, {name}", arrays, sweeps=(5, 20, 100))
    yield in_floats(
        "float gap, 200 states, one player with 1,000 actions", games.standard(200, (1000,))
    )

    floor = command_time([sys.executable, "-c", "import numpy"], repeats=15)
    command = command_time([Path(sys.executable).with_name("mairl"), "certify", GRUDGE], repeats=15)
    yield Row("`mairl certify` on the grudge game", command, "importing NumPy", floor, 1 / 2)

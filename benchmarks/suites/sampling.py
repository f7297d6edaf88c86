"""Samples until G1 to G3 hold, at discount 0.9, bound 1 and epsilon = delta = 0.1, with seed 0.

The games have 72 states and 16 joint actions. The grids are the catalogue's, with their pure
experts. In the dense game, each row and each policy is drawn uniformly from its simplex. The peer
is the printed rule's count for 72 x 16 rows.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import mairl
from benchmarks.harness import Row, best_time
from mairl import sampling
from mairl.catalog import grids
from verify.game import Game

TITLE = "Sampling"
SETTINGS: dict[str, Any] = {"epsilon": 0.1, "delta": 0.1}


def dense(states: int = 72) -> tuple[Game, Any]:
    rng = np.random.default_rng(0)
    game = Game(rng.dirichlet(np.ones(states), (states, 4, 4)), "0.9")
    return game, list(rng.dirichlet(np.ones(4), (2, states)))


def grid(problem: mairl.Problem) -> tuple[Game, Any]:
    return problem.game.replace(discount="0.9"), problem.policy


def rows() -> Iterator[Row]:
    printed = 72 * 16 * sampling.printed_rounds(72, (4, 4), 0.9, **SETTINGS)
    for name, truth, target in [
        ("deterministic grid", grid(grids.grid()), 1_000_000),
        ("slippery grid", grid(grids.slippery_grid()), 10_000),
        ("dense, fully mixed", dense(), 300),
    ]:
        model = sampling.Simulator(*truth)
        adaptive = partial(sampling.adaptive_sampling, model, delta=0.1)
        for job, run, least in [
            ("adaptive", adaptive(epsilon=0.1), target),
            ("adaptive by the worst row", adaptive(epsilon=0.1, rule="worst-row"), None),
            ("uniform", sampling.uniform_sampling(model, **SETTINGS), None),
        ]:
            assert run.reached
            yield Row(f"{name}, {job}", run.samples, "printed rule", printed, least, "samples")
        coarse, fine = (best_time(partial(adaptive, epsilon=each)) for each in (1, 0.001))
        yield Row(f"{name}, time at ε = 0.001", fine, "the same at ε = 1", coarse, 1 / 3)

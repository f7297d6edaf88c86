"""Samples until G1 to G3 hold, at discount 0.9, bound 1 and epsilon = delta = 0.1, with seed 0.

The games have 72 states and 16 joint actions. The grids are the catalogue's, with their pure
experts. In the dense game, each row and each policy is drawn uniformly from its simplex. The peer
is the printed rule's count for 72 x 16 rows. Times stand beside a floor, since we know of no other
implementation. The PettingZoo row needs `pip install pettingzoo`.

A run is far above one float gap because it evaluates its bound in every round, and the occupancy
rule's bound inverts an S x S matrix and solves a decision problem per player. The exact bounds
solve several linear systems where one gap solves two. The command also runs the sampler.
"""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import mairl
from benchmarks import games
from benchmarks.harness import Row, best_time, command_time
from mairl import sampling
from mairl.catalog import grids
from verify.game import Game

TITLE = "Sampling"
SETTINGS: dict[str, Any] = {"epsilon": 0.1, "delta": 0.1}
CALLS = 50_000


def dense(states: int = 72) -> tuple[Game, Any]:
    rng = np.random.default_rng(0)
    game = Game(rng.dirichlet(np.ones(states), (states, 4, 4)), "0.9")
    return game, list(rng.dirichlet(np.ones(4), (2, states)))


def grid(problem: mairl.Problem) -> tuple[Game, Any]:
    return problem.game.replace(discount="0.9"), problem.policy


def sample_counts() -> Iterator[Row]:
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


def by_size(states: int) -> Iterator[Row]:
    arrays = games.with_ties(games.standard(states))
    game, policy, reward = arrays.problem()
    model, size = sampling.Simulator(game, policy), f"standard game, {states} states"
    rough = sampling.uniform_sampling(model, delta=0.1, budget=170 * states)

    def compared(job: str, work: Any, floor: str, floor_work: Any) -> Row:
        return Row(f"{job}, {size}", best_time(work, repeats=3), floor, best_time(floor_work))

    gap = ("one float Nash gap", lambda: mairl.nash_gap(game, policy, reward))
    for function in (sampling.uniform_sampling, sampling.adaptive_sampling):
        yield compared(function.__name__, partial(function, model, **SETTINGS), *gap)
    yield compared("plan", partial(sampling.plan, game, **SETTINGS), *gap)
    yield compared("occupancy", partial(sampling.occupancy, game, policy, 0), *gap)
    exact = ("one exact Nash gap", lambda: mairl.certify(game, policy, reward))
    moved = partial(sampling.propagate_error, game, policy, reward, rough.game, rough.policy)
    yield compared("propagate_error", moved, *exact)
    lemma = partial(sampling.simulation_bound, game, policy, reward, rough.game, reward)
    yield compared("simulation_bound", lemma, *exact)
    with TemporaryDirectory() as folder:
        path = Path(folder, "game.npz")
        mairl.save(mairl.Problem(game, policy), path)
        words = [sys.executable, "-m", "mairl", "sample", path, "--epsilon=0.1", "--delta=0.1"]
        imports = [sys.executable, "-c", "import scipy.sparse, scipy.spatial, scipy.special"]
        seconds = command_time(words, repeats=2)
        yield Row(f"mairl sample, {size}", seconds, "importing SciPy", command_time(imports))


def overheads() -> Iterator[Row]:
    def step(state: int, actions: Any, rng: np.random.Generator) -> int:
        return int(rng.random() < 0.3)

    def bare() -> None:
        rng = np.random.default_rng(0)
        for _ in range(CALLS):
            step(0, (0, 1), rng)

    def drawing(model: Any) -> float:
        rows = model.layout.playable.ravel() * (CALLS // 8)
        states = np.zeros(model.layout.n_states, int)
        return best_time(lambda: model.draw(rows, states, np.random.default_rng(0)))

    model = sampling.FunctionSimulator(step, "uniform", states=2, actions=(2, 2), discount=0.9)
    yield Row(f"{CALLS:,} draws from a function", drawing(model), "bare calls", best_time(bare))
    if find_spec("pettingzoo") is None:
        return
    from gymnasium.spaces import Discrete
    from pettingzoo import ParallelEnv

    class Coin(ParallelEnv):
        possible_agents = agents = ("a", "b")

        def action_space(self, agent: str) -> Any:
            return Discrete(2)

        def reset(self, seed: Any = None, options: Any = None) -> None:
            self.rng, self.side = np.random.default_rng(seed), 0

        def state(self) -> int:
            return self.side

        def step(self, actions: Any) -> Any:
            self.side = step(self.side, actions, self.rng)
            return [dict.fromkeys(self.agents, False) for _ in range(5)]

    env = Coin()
    ours = drawing(sampling.PettingZooSimulator(env, "uniform", states=2, discount=0.9))
    floor = best_time(lambda: [env.step({"a": 0, "b": 1})[0] for _ in range(CALLS)])
    yield Row(f"{CALLS:,} steps of PettingZoo rollouts", ours, "bare steps", floor)


def rows() -> Iterator[Row]:
    yield from sample_counts()
    yield from by_size(72)
    yield from by_size(720)
    yield from overheads()

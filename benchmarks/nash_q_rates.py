"""How often Nash Q-learning reaches an equilibrium in Hu and Wellman's grid games.

    python -m benchmarks.nash_q_rates [RUNS]

prints the measured rates of docs/markov-games.md, with the published settings and seeds from 0.
"""

import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import product

import numpy as np

from mairl.catalog.grids import WORLDS
from mairl.parallel import run_all
from mairl.solvers import certified
from mairl.solvers.nash_q import RULES, nash_q_learning

GAMES = ("hu-wellman-1", "hu-wellman-2")


def succeeds(job: tuple[str, str, int]) -> tuple[bool, bool]:
    """Whether the learned policy's exact gap is at most 1e-9: from the start, and everywhere."""
    rule, name, seed = job
    game, reward = WORLDS[name].game, WORLDS[name].reward
    policy = nash_q_learning(game, reward, rule=rule, seed=seed).policy
    verdict = certified(game, policy, reward).verdict
    return verdict.start_gap <= 1e-9, verdict.perfect_gap <= 1e-9


def table(runs: int = 50, executor: Executor | None = None) -> str:
    outcomes = run_all(succeeds, product(RULES, GAMES, range(runs)), executor, description="runs")
    rates = np.reshape(outcomes, (len(RULES), len(GAMES), runs, 2)).mean(axis=2)
    return "\n".join(
        f"| `{rule}` | " + " | ".join(f"{rate:.0%}" for rate in own.ravel()) + " |"
        for rule, own in zip(RULES, rates)
    )


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print(table(int(sys.argv[1]) if sys.argv[1:] else 50, pool))

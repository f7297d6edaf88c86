"""How often the sampling guarantee fails, by exact LP over whole feasible sets of tiny games.

    python -m benchmarks.sampling_coverage [RUNS]

prints the coverage table of docs/sampling.md. The tests use the same games and the same oracle,
which derives its programs from the definitions and shares only the LP solver with the product.
"""

import itertools
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from statistics import median
from typing import Any

import numpy as np
from flint import fmpq_mat

from mairl.parallel import run_all
from mairl.sampling import Run, Simulator, adaptive_sampling, uniform_sampling
from verify.game import Game
from verify.lp import LinearProgram, Solver
from verify.numbers import from_flint, to_flint
from verify.play import as_policy

Model = tuple[Game, Any]
EPSILON, DELTA = 0.1, 0.1


def _matrix(array: Any) -> Any:
    return fmpq_mat([[to_flint(Fraction(x)) for x in row] for row in array])


def _rows(matrix: Any) -> list[list[Fraction]]:
    return [[from_flint(x) for x in row] for row in matrix.tolist()]


class _Values:
    """Values in one model, as linear maps of one player's reward."""

    def __init__(self, model: Model) -> None:
        self.game = game = model[0]
        self.policy = [own.fractions() for own in as_policy(*model)]
        self.step = _matrix(game.transitions.dense().fractions() * game.discount)

    def averaging(self, player: int | None = None, plan: Sequence[int] = ()) -> Any:
        game = self.game
        table = np.zeros((game.n_states, *game.shape), object)
        for state, *joint in np.argwhere(game.playable).tolist():
            chances = [own[state, action] for own, action in zip(self.policy, joint)]
            if player is not None:
                chances[player] = int(joint[player] == plan[state])
            table[state, state, *joint] = np.prod(np.array(chances, object))
        return _matrix(table.reshape(game.n_states, -1))

    def of(self, averaging: Any) -> Any:
        identity = _matrix(np.eye(self.game.n_states, dtype=int).tolist())
        return (identity - averaging * self.step).solve(averaging)

    def advantages(self, player: int) -> Iterator[list[Fraction]]:
        values = self.of(self.averaging())
        for action, available in enumerate(self.game.available[player].T):
            once = self.averaging(player, [action] * self.game.n_states)
            yield from itertools.compress(
                _rows(once + once * self.step * values - values), available
            )

    def gains(self, player: int) -> Iterator[list[Fraction]]:
        values = self.of(self.averaging())
        for plan in itertools.product(*map(np.flatnonzero, self.game.available[player])):
            yield from _rows(self.of(self.averaging(player, plan)) - values)


def worst_gaps(
    source: Model, targets: Sequence[Model], slack: Fraction | int = 0
) -> list[Fraction]:
    """Each target's largest gap over all |R| <= 1 with advantages at most `slack` in the source."""
    feasible, others = _Values(source), [_Values(target) for target in targets]
    worst = [Fraction(0)] * len(targets)
    for player in range(feasible.game.n_players):
        constraints = list(feasible.advantages(player))
        solver = Solver(LinearProgram.of(constraints, row_upper=slack, lower=-1, upper=1))
        for at, other in enumerate(others):
            for gain in sorted(set(map(tuple, other.gains(player)))):
                worst[at] = max(worst[at], solver.maximize(list(gain)).value or 0)
    return worst


def guaranteed_gaps(truth: Model, estimate: Model) -> dict[str, Fraction]:
    """The worst case of each claim that a guarantee makes."""
    between = (truth[0], estimate[1])
    gaps = [*worst_gaps(estimate, [between, truth]), *worst_gaps(truth, [between, estimate])]
    return dict(zip(["G1", "G2", "G3 true game", "G3"], gaps))


def claims(guarantee: Any) -> list[float]:
    """The bounds, in the order of `guaranteed_gaps`."""
    return [guarantee.transitions, guarantee.epsilon, guarantee.policy, guarantee.epsilon]


def _leaky(leak: Fraction, row: Any) -> Model:
    """State 0 leaks to an absorbing state; the first player mixes by `row` there."""
    stay = [[[1 - leak, leak]] * 2] * 2
    return Game([stay, [[[0, 1]] * 2] * 2], "0.9"), [[row, [1, 0]], [[1, 0], [1, 0]]]


def hard_games() -> dict[str, Model]:
    rng = np.random.default_rng(5)
    dense = Game((1 + rng.multinomial(7, [1 / 3] * 3, (3, 2, 2))) / 10, "0.9")
    mixed = [(1 + rng.multinomial(10, [0.5, 0.5], 3)) / 12 for _ in range(2)]
    pure = [np.eye(2, dtype=int)[rng.integers(2, size=3)] for _ in range(2)]
    rare = Fraction(1, 5000)
    return {
        "matching pennies (γ = 0)": (Game.simultaneous([2, 2]), "uniform"),
        "deterministic, pure expert": (
            Game(np.eye(3)[rng.integers(3, size=(3, 2, 2))], "0.9"),
            pure,
        ),
        "dense, pure expert": (dense, pure),
        "dense, mixed expert": (dense, mixed),
        "leak of 1/10": _leaky(Fraction(1, 10), [1, 0]),
        "leak of 1/50,000": _leaky(rare / 10, [1, 0]),
        "action of chance 1/50,000": _leaky(Fraction(0), [1 - rare / 10, rare / 10]),
    }


def sample(truth: Model, rule: str, seed: int) -> Run:
    settings: dict[str, Any] = {"epsilon": EPSILON, "delta": DELTA, "seed": seed}
    if rule == "printed":
        return uniform_sampling(Simulator(*truth), rule=rule, pi_min="1/2", **settings)
    sampler = {"uniform": uniform_sampling, "adaptive": adaptive_sampling}[rule]
    return sampler(Simulator(*truth), **settings)


def trial(job: tuple[str, str, int]) -> tuple[int, float, bool]:
    """The samples, the worst gap, and whether a claim was false."""
    name, rule, seed = job
    truth = hard_games()[name]
    run = sample(truth, rule, seed)
    gaps = list(guaranteed_gaps(truth, (run.game, run.policy)).values())
    limits = [EPSILON] * 4 if rule == "printed" else claims(run.guarantee)
    return run.samples, float(max(gaps)), any(gap > most for gap, most in zip(gaps, limits))


def table(runs: int, executor: Executor | None = None) -> Iterator[str]:
    yield "| game | sampler | median samples | worst gap | failures |\n" + "| --- " * 5 + "|"
    for name in hard_games():
        for rule in ["printed"] * ("pennies" in name) + ["uniform", "adaptive"]:
            jobs = [(name, rule, seed) for seed in range(runs)]
            samples, gaps, failed = zip(*run_all(trial, jobs, executor))
            cells = [name, rule, f"{median(samples):.1e}", f"{max(gaps):.4f}"]
            yield f"| {' | '.join(cells)} | {sum(failed)} of {runs} |"


if __name__ == "__main__":
    for line in table(int(sys.argv[1]) if len(sys.argv) > 1 else 50):
        print(line, flush=True)

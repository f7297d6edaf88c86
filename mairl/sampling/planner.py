"""How many samples each rule may need, before any is drawn from the real system."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mairl.sampling.counts import Counts
from mairl.sampling.printed import least_whole, printed_rounds
from mairl.sampling.radii import kl_radius
from mairl.sampling.samplers import AIM, LEAST_GROWTH, adaptive_sampling, uniform_sampling
from mairl.sampling.simulator import Simulator, product_policy
from mairl.sampling.worst_row import horizon, worst_row_error
from verify.arguments import Number, positive
from verify.errors import InputError
from verify.game import Game
from verify.problem import Problem


@dataclass(frozen=True)
class Plan:
    """Total samples. The forecasts are None without a policy, or beyond what a run can count."""

    printed: int  # the published rule, whose guarantee is false
    uniform_at_least: int  # if every row is deterministic and the expert is pure
    uniform_at_most: int  # whatever the transitions and the expert are
    uniform: int | None  # a rehearsal on the given game and policy
    adaptive: int | None

    def __str__(self) -> str:
        lines = [
            ("adaptive, rehearsed on this game", self.adaptive),
            ("uniform, rehearsed on this game", self.uniform),
            ("uniform, if nothing is random", self.uniform_at_least),
            ("uniform, at most, in any such game", self.uniform_at_most),
            ("printed rule (not sound)", self.printed),
        ]
        return "\n".join(f"{name:<36}{count:>9.2e}" for name, count in lines if count is not None)


def plan(
    game: Game | Problem,
    policy: Any = None,
    *,
    epsilon: Number,
    delta: Number,
    bound: Number = 1,
    pi_min: Number | None = None,
    seed: int = 0,
) -> Plan:
    """Forecast the samples. Without a policy only the game's layout is read.

    With one, each sound rule is also rehearsed on `game` and `policy`, which may be a guess at
    the real system. `pi_min` affects the printed rule alone; it defaults to the policy's, or to 1.
    """
    if isinstance(game, Problem):
        policy, game = game.policy if policy is None else policy, game.game
    if not isinstance(game, Game):
        raise InputError(f"game: expected a Game or a layout(...), got a {type(game).__name__}")
    settings: dict[str, Any] = {"epsilon": epsilon, "delta": delta, "bound": bound}
    if pi_min is None:
        pi_min = 1 if policy is None else least_probability(game, policy)
    rounds = printed_rounds(
        game.n_states, game.action_counts, game.discount, pi_min=pi_min, **settings
    )
    counts, target = Counts.empty(game), positive(epsilon, "epsilon") / positive(bound, "bound")
    live = int((~game.terminal).sum())
    per_round = int((counts.row_laws.outcomes > 1).sum()) + live
    fewest = _uniform_rounds(counts, counts.risk(delta), target, random=False)
    most = _uniform_rounds(counts, counts.risk(delta), AIM * target, random=True)
    uniform = adaptive = None
    if policy is not None:
        model = Simulator(game, policy)
        runs = (
            each(model, seed=seed, **settings) for each in (uniform_sampling, adaptive_sampling)
        )
        uniform, adaptive = (run.samples if run.reached else None for run in runs)
    return Plan(
        printed=rounds * (int(game.playable.sum()) + live),
        uniform_at_least=fewest * per_round,
        uniform_at_most=math.ceil(most * LEAST_GROWTH + 2) * per_round,  # a last round overshoots
        uniform=uniform,
        adaptive=adaptive,
    )


def least_probability(game: Game, policy: Any) -> Number:
    """The policy's least positive probability, which the printed rule calls pi_min."""
    return min(own[own.signs > 0].min() for own in product_policy(game, policy))


def _uniform_rounds(counts: Counts, risk: float, epsilon: float, *, random: bool) -> int:
    def radius(draws: int, outcomes: int) -> float:
        distinct = np.arange(1, min(draws, outcomes) + 1) if random and draws else min(draws, 1)
        return float(kl_radius(float(draws), distinct, outcomes, risk).max())

    game = counts.game
    kinds = np.unique(counts.player_laws.outcomes, axis=1).T.tolist()
    cap = 2 * horizon(game)

    def suffices(draws: int) -> bool:
        row = radius(draws, int(counts.row_laws.outcomes.max()))
        state = max(sum(radius(draws, outcomes) for outcomes in kind) for kind in kinds)
        y, y_policy = (row, state) if random else (0.0, 0.0)
        return (
            min(sum(worst_row_error(row, y, state, y_policy, float(game.discount))), cap) <= epsilon
        )

    return least_whole(suffices)

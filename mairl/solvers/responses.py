"""Values and best responses of float policies, by policy iteration."""

from __future__ import annotations

import numpy as np

from mairl.solvers.jacobian import solve_values
from mairl.solvers.nash_equations import ROUNDING
from mairl.solvers.stages import StageGames
from verify.deadline import Deadline
from verify.integers import Floats


def evaluate(game: StageGames, policy: Floats, *, bonus: Floats | float = 0.0) -> Floats:
    """Each player's values [S, n], if each step also pays `bonus` [S, n]."""
    actions = game.actions
    joint = actions.others(policy)[:, 0] * actions.along(policy, 0, actions.players)
    earned = (game.reward * joint[:, None]).reshape(*game.reward.shape[:2], -1).sum(axis=2)
    return solve_values(game, joint[..., None, None], earned + bonus)[0]


def best_response(
    game: StageGames, policy: Floats, player: int, deadline: Deadline
) -> tuple[Floats, Floats]:
    """`policy`, changed only in the states where `player` gains by it, and everyone's values."""
    actions, block, policy = game.actions, game.actions.blocks[player], policy.copy()
    values = evaluate(game, policy)
    while True:
        deadline.check()
        averaged = actions.averaged(game.payoffs(values), policy)
        gains = actions.best(averaged, game.available) - actions.total(policy * averaged)
        noise = ROUNDING * max(1, np.abs(values[:, player]).max())
        switching = gains[:, player] > noise
        if not switching.any():
            return policy, values
        policy[switching, block] = actions.greedy(averaged, game.available)[switching, block]
        before, values = values, evaluate(game, policy)
        if not (values - before)[:, player].sum() > 0:  # the gain was an error of the solve
            return policy, values


def take_turns(game: StageGames, policy: Floats, deadline: Deadline, *, laps: int) -> Floats | None:
    """Let the players respond in turn until none wants to change; None if they go on changing."""
    players, content, seen = game.actions.players, 0, set()
    for turn in range(laps * players):
        response = best_response(game, policy, turn % players, deadline)[0]
        content = content + 1 if np.array_equal(response, policy) else 1
        policy, position = response, (turn % players, response.tobytes())
        if content == players:
            return policy
        if position in seen:
            break
        seen.add(position)
    return None

"""Zero-sum Markov games, by Shapley's operator.

(T v)(s) is the value of the matrix game R(s, ·) + γP(s, ·)v. It is a γ-contraction whose fixed
point is the value of the game. Plain iteration gains only a factor γ a sweep, so v leaps further.
While the residual keeps halving, v becomes the value of the stage strategies (Newton's method).
Otherwise it becomes the most that the first player's stage strategies have guaranteed so far (the
step of Hoffman and Karp), which is never less than T v and so always converges.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mairl.solvers.nash_equations import ROUNDING, polish, scores_of
from mairl.solvers.responses import best_response, evaluate
from mairl.solvers.stages import FloatPolicy, StageGames
from mairl.solvers.sweeps import sweep
from verify.deadline import NEVER, Deadline
from verify.errors import InputError
from verify.game import Game
from verify.integers import Floats

PATIENCE = 4  # sweeps without progress, after which rounding is taken to be the limit


@dataclass(frozen=True)
class Saddle:
    """Optimal policies and the first player's values, in floats."""

    policy: FloatPolicy
    values: Floats
    sweeps: int


def shapley(game: Game, reward: Any, *, deadline: Deadline = NEVER) -> Saddle:
    """Solve a game of two players whose rewards sum to 0. `equilibria` proves the result."""
    given = StageGames.of(game, reward)
    if game.n_players != 2 or given.reward.sum(axis=1).any():
        raise InputError("reward: Shapley iteration needs two players whose rewards sum to 0")
    model, rng = given.in_units(), np.random.default_rng(0)
    actions = model.actions
    policy = actions.greedy(np.zeros(model.available.shape), model.available)
    values = np.zeros((game.n_states, 2))
    floor, smallest, sweeps, stalls = np.full(game.n_states, -np.inf), np.inf, 0, 0
    with np.errstate(all="ignore"):
        while stalls < PATIENCE:
            sweeps += 1
            policy, worth = sweep(
                model, policy, values, rng, deadline, tries=1, steps=3, tolerance=ROUNDING
            )
            residual, noise = np.abs(worth - values).max(), ROUNDING * max(1, np.abs(values).max())
            if residual <= noise:
                break
            if residual < smallest / 2:
                smallest, values = residual, evaluate(model, policy)
            else:
                guaranteed = best_response(model, policy, 1, deadline)[1][:, 0]
                stalls = 0 if (guaranteed > floor + noise).any() else stalls + 1
                floor = np.maximum(floor, guaranteed)
                values = np.column_stack([floor, -floor])
        polished = polish(model, scores_of(actions, model.payoffs(values), policy), values)
    policy = policy if polished is None else polished
    return Saddle(actions.split(policy), evaluate(given, policy)[:, 0], sweeps)

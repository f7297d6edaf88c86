"""Zero-sum Markov games, by Shapley's operator.

(T v)(s) is the value of the matrix game R(s, ·) + γP(s, ·)v. It is a γ-contraction whose fixed
point is the value of the game. Plain iteration gains a factor γ a sweep, so each sweep is followed
by the step of Hoffman and Karp: v becomes what the first player's stage strategies guarantee. That
is never less than T v, and it usually converges in under ten sweeps whatever the discount.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mairl.solvers.nash_equations import ROUNDING, polish, scores_of
from mairl.solvers.responses import best_response, evaluate
from mairl.solvers.stages import FloatGame, FloatPolicy
from mairl.solvers.sweeps import sweep
from verify.deadline import NEVER, Deadline
from verify.errors import InputError
from verify.game import Game
from verify.integers import Floats

PATIENCE = 20  # sweeps without progress, after which rounding is taken to be the limit


@dataclass(frozen=True)
class Saddle:
    """Optimal policies and the first player's values, in floats."""

    policy: FloatPolicy
    values: Floats
    sweeps: int


def shapley(game: Game, reward: Any, *, deadline: Deadline = NEVER) -> Saddle:
    """Solve a game of two players whose rewards sum to 0. `equilibria` proves the result."""
    given = FloatGame.of(game, reward)
    if game.n_players != 2 or given.reward.sum(axis=1).any():
        raise InputError("reward: Shapley iteration needs two players whose rewards sum to 0")
    model, rng = given.in_units(), np.random.default_rng(0)
    actions = model.actions
    policy = actions.greedy(np.zeros(model.available.shape), model.available)
    values = np.zeros((game.n_states, 2))
    sweeps, stalls, guaranteed = 0, 0, -np.inf
    with np.errstate(all="ignore"):
        while stalls < PATIENCE:
            sweeps += 1
            policy, worth, lost = sweep(model, policy, values, rng, deadline, tries=1, steps=2)
            if not lost or np.abs(worth - values).max() <= 1e-9:
                scores = scores_of(actions, model.payoffs(values), policy)
                if (polished := polish(model, scores, values, patience=1)) is not None:
                    policy = polished
                    break
            values = best_response(model, policy, 1, deadline)[1]
            level = values[:, 0].mean()
            stalls = 0 if level > guaranteed + ROUNDING * abs(level) else stalls + 1
            guaranteed = max(level, guaranteed)
    return Saddle(actions.split(policy), evaluate(given, policy)[:, 0], sweeps)

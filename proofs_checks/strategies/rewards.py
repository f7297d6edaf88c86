"""Strategies for rewards, and for those that make a policy an equilibrium or do not.

Any table Q(s, a) and values V(s) give the reward R = Q - E_σ[Q] + V - γPV, under which the policy
σ is worth V and has the advantages of Q. So it is enough to choose Q: all of a player's actions
tie against the others' play, then those it never uses lose a margin of 0 or more. For a product
policy this reaches every feasible reward. A bonus for one action makes the reward infeasible.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies.tables import PAYOFFS, game_axes, pick, require_one_of, table
from proofs_checks.strategies.transcript import PLAYERS, STATES
from verify.arguments import above_zero
from verify.errors import InputError
from verify.game import Game
from verify.integers import Integers
from verify.play import JointPolicy, Policy, as_policy, as_reward, joint_table
from verify.rationals import Rationals

FREE_KINDS = ("general", "zero-sum", "common")
MARGINS = (0, 1, 2, 0, 1, 0, 3, 5)
BONUSES = (Fraction(1), Fraction(2), Fraction(1, 2), Fraction(1, 1000))


def rewards(game: Game, *, kind: str = "general", bound: Any = None) -> SearchStrategy[Rationals]:
    """Rewards [player, s, a1, ..., an], with many ties: "general", "zero-sum" or "common".

    They are small integers, unless they had to be scaled to stay within `bound`.
    """
    require_one_of(kind, FREE_KINDS, "kind")
    return st.composite(draw_reward)(game, kind, as_bound(bound))


def feasible_rewards(game: Game, policy: Any, *, bound: Any = None) -> SearchStrategy[Rationals]:
    """Rewards under which the policy is an equilibrium: a correlated one, for a joint policy."""
    return st.composite(draw_explanation)(game, as_policy(game, policy), True, as_bound(bound))


def infeasible_rewards(game: Game, policy: Any, *, bound: Any = None) -> SearchStrategy[Rationals]:
    """Rewards under which the policy fails, often narrowly, to be even a coarse equilibrium."""
    if not has_choice(game):
        raise InputError("game: no player ever has two actions, so every reward is feasible")
    return st.composite(draw_explanation)(game, as_policy(game, policy), False, as_bound(bound))


def has_choice(game: Game) -> bool:
    return any(available.sum(axis=1).max() > 1 for available in game.available)


def as_bound(bound: Any) -> Fraction | None:
    return None if bound is None else above_zero(bound, "bound")


def draw_payoffs(draw: DrawFn, game: Game, values: Sequence[int] = PAYOFFS) -> Integers:
    axes = (PLAYERS, *game_axes(game.n_players))
    return table(draw, (game.n_players, *game.shape), values, axes=axes)


def draw_reward(draw: DrawFn, game: Game, kind: str, bound: Fraction | None) -> Rationals:
    payoffs = draw_payoffs(draw, game)
    if kind == "zero-sum":
        payoffs[-1] = -payoffs[:-1].sum(axis=0)
    elif kind == "common":
        payoffs[1:] = payoffs[0]
    return within(game, Rationals(payoffs), bound)


def draw_explanation(
    draw: DrawFn, game: Game, policy: Policy, feasible: bool, bound: Fraction | None
) -> Rationals:
    joint, axes = joint_table(game, policy), tuple(range(1, game.n_players + 1))
    payoffs = draw_payoffs(draw, game)
    potentials = table(draw, (game.n_states, game.n_players), PAYOFFS, axes=(STATES, PLAYERS))
    values = Rationals(potentials * ~game.terminal[:, None])
    margins = [
        table(draw, own.shape, MARGINS, axes=(STATES, k)) for k, own in enumerate(game.available)
    ]
    if feasible:
        tempted = None
    else:
        tempted, state, action = pick(draw, _temptations(game, joint))
        margins[tempted][state, action] = 0
    future = (game.transitions @ (values * game.discount)).transpose().reshape(payoffs.shape)
    per_state = (game.n_states, *[1] * game.n_players)
    parts = []
    for player, own_axis in enumerate(axes):
        others, own_shape = tuple(k for k in axes if k != own_axis), game.axis_shape(player)
        played = joint.signs > 0
        if isinstance(policy, JointPolicy):
            q = Rationals(payoffs[player].take([0], axis=own_axis))
        else:
            q, against = Rationals(payoffs[player]), joint.sum(own_axis)
            against = against.rearranged(lambda array: np.expand_dims(array, own_axis))  # noqa: B023
            q = q - (q * against).sum(others).reshape(own_shape)
            played = played.max(axis=others, keepdims=True)
        q = q - Rationals(margins[player].reshape(own_shape) * ~played)
        if player == tempted:
            bonus = np.zeros(margins[player].shape, dtype=np.int64)
            bonus[state, action] = 1
            q = q + Rationals(bonus.reshape(own_shape)) * pick(draw, BONUSES)
        if player == tempted or isinstance(policy, JointPolicy):  # else E_σ[Q] is 0 already
            q = q - (q * joint).sum(axes).reshape(per_state)
        parts.append(q + values[:, player].reshape(per_state))
    return within(game, Rationals.stack(parts) - future, bound)


def _temptations(game: Game, joint: Rationals) -> list[tuple[int, int, int]]:
    """Each (player, state, action) that is available and is not already played for certain."""
    found = []
    for player, available in enumerate(game.available):
        others = tuple(axis for axis in range(1, joint.ndim) if axis != player + 1)
        played = (joint.signs > 0).any(axis=others)
        certain = played & (played.sum(axis=1, keepdims=True) == 1)
        found += [(player, s, a) for s, a in np.argwhere(available & ~certain).tolist()]
    return found


def within(game: Game, reward: Rationals, bound: Fraction | None) -> Rationals:
    reward = as_reward(game, reward)
    if bound is not None and (size := abs(reward).max()) > bound:
        return reward * (bound / size)
    return reward

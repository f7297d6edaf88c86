"""Play that is a softmax of the action values, at a temperature τ. Logarithms are floats.

Such play fixes each advantage D(s,b), where an equilibrium only bounds it. With H the entropy of
the player's policy in each state:

    logit     D(s,b) = τ (ln π(b|s) + H(s))
    entropy   D(s,b) = τ (ln π(b|s) - γ E[U(s') | s, b] + U(s)),   U = the discounted sum of H

since the entropy-regularised player is paid τH as well. The set admits D within `slack` of this.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from verify import bellman
from verify.arguments import above_zero
from verify.errors import InputError, quoted
from verify.feasible.experts import Expert
from verify.game import Game
from verify.integers import Floats
from verify.lp import Limit, Limits
from verify.rationals import Rationals

SMOOTHED = ("entropy", "logit")

_TOLERANCE = Fraction(1, 10**9)  # of the temperature
_BITS = 44  # kept after the point, which is well inside the tolerance


def smoothed_expert(
    game: Game, policy: Any, concept: str, temperature: Any, slack: Any, players: Any
) -> Expert:
    if temperature is None:
        raise InputError(f"temperature: the concept {quoted(concept)} needs one")
    tau = above_zero(temperature, "temperature")
    expert = Expert.of(
        game, policy, slack=tau * _TOLERANCE if slack is None else slack, players=players
    )
    limits = []
    for player, room in zip(expert.players, (each.upper for each in expert.limits)):
        scaled = np.rint(np.ldexp(_advantages(expert, player, concept), _BITS)).ravel()
        centre = Rationals(np.array([int(each) for each in scaled], dtype=object), 2**_BITS) * tau
        limits.append(
            Limits(*(Limit(centre + room.values * sign, room.finite) for sign in (-1, 1)))
        )
    return replace(expert, limits=tuple(limits))


def _advantages(expert: Expert, player: int, concept: str) -> Floats:
    """D[s, b], in units of the temperature."""
    game = expert.game
    own, available = (
        bellman.require_product(game, expert.policy)[player].floats,
        game.available[player],
    )
    for state, action in np.argwhere(available & (own == 0))[:1]:
        raise InputError(
            f"policy: under {quoted(concept)} every action has some chance, but"
            f" {quoted(game.players[player])} never plays {quoted(game.actions[player][action])}"
            f" in state {quoted(game.states[state])}"
        )
    logarithms = np.log(np.where(available, own, 1))
    entropy = -(own * logarithms).sum(axis=1)
    if concept == "logit" or game.discount == 0:
        return np.asarray(logarithms + entropy[:, None])
    from scipy.sparse.linalg import spsolve

    bonus = np.atleast_1d(spsolve(bellman.system(game, expert.joint).floats, entropy))
    ahead = bellman.own_first((game.transitions.floats @ bonus).reshape(game.shape), player)
    others = bellman.own_first(expert.joint.floats, player).sum(axis=1, keepdims=True)
    return np.asarray(
        logarithms - float(game.discount) * (ahead * others).sum(axis=2) + bonus[:, None]
    )

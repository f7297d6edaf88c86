"""Proven bounds on the value of a zero-sum game.

Against a fixed policy of the other player, each player faces a Markov decision problem, and the
game's value lies between the two optima. For any vector v, an optimum is at most
v + H max(T v - v), where T is that problem's Bellman operator and H = 1 / (1 - discount).
It is also within the player's gap of the policy's value, which is the sharper bound as H grows.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from mairl.solvers.results import Equilibrium
from mairl.solvers.search import Search
from verify import bellman
from verify.float_mdp import FloatPlay
from verify.game import Game
from verify.mixtures import FloatGame
from verify.numbers import Exact
from verify.play import Policy, joint_table
from verify.rationals import Rationals
from verify.witness import dyadic, refined_values


def near_values(game: Game, policy: Policy, reward: Rationals) -> Rationals:
    """`values[player, state]` to float precision, for rewards of size about 1."""
    chain, found = FloatPlay(game, policy).chain, []
    for own in reward.floats:
        earned = chain.expected(own)
        relative = chain.relative_values(earned, np.zeros(game.n_states), 0)
        drift = Fraction((earned + chain.matrix @ relative - relative).mean())
        found.append(dyadic(relative, Fraction(1)) + drift * bellman.horizon(game))
    return Rationals.stack(found)


def value_bounds(search: Search, equilibrium: Equilibrium) -> tuple[tuple[Fraction, Fraction], ...]:
    """Bounds on the first player's value in each state."""
    game, policy, reward = search.game, equilibrium.policy, search.reward[0]
    if equilibrium.exact:
        return tuple((value, value) for value in equilibrium.values[0].tolist())
    horizon = bellman.horizon(game)
    joint, accuracy = joint_table(game, policy), equilibrium.gap / horizon / 100
    values, residual = refined_values(FloatGame(game), joint, reward, accuracy, None)
    q = bellman.action_values(game, reward, values)
    above = (bellman.Deviations(game, policy, 0).greedy(q)[1] - values).max()
    below = (bellman.Deviations(game, policy, 1).greedy(-q)[1] + values).max()
    first, second = (own.unit or 1 for own in search.units)
    above = min(above, residual.max() + equilibrium.gap / horizon)
    below = min(below, -residual.min() + equilibrium.gap * first / second / horizon)
    # Outwards to a decimal grid well below the width, which keeps the numbers short.
    slack = horizon * (above + below) or Fraction(1)
    grid = 10 ** (4 + max(0, slack.denominator.bit_length() - slack.numerator.bit_length()) // 3)
    lows = ((values - horizon * below).where(~game.terminal) * grid).tolist()
    highs = ((values + horizon * above).where(~game.terminal) * grid).tolist()
    return tuple(
        (Exact(low // 1, grid), Exact(-(-high // 1), grid)) for low, high in zip(lows, highs)
    )

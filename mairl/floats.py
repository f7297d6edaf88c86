"""The float path: the gap as a float, at any size."""

from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from verify.arguments import require_start
from verify.game import Game
from verify.gap import Case, Certifier
from verify.numbers import to_float
from verify.play import as_reward
from verify.problem import Problem, unpacked
from verify.witness import FloatWitness

ACCURACY = Fraction(1, 10**9)
_SAMPLE = 2000


def nash_gap(
    game: Game | Problem,
    policy: Any = None,
    reward: Any = None,
    *,
    concept: str = "nash",
    from_start: bool = False,
) -> float:
    """The most that any player gains by deviating, as a float.

    Its error is below 1e-9 times the gap, or times a typical difference between a player's rewards
    if that is larger, whatever the discount. A gap too small to tell from a tie is returned as 0.
    """
    game, policy, reward = unpacked(game, policy, reward)
    case = Case(Certifier(game, policy, concept=concept), as_reward(game, reward))
    require_start(game.start, from_start)
    typical = cache(lambda player: _typical_difference(case.floats[player]))
    case.enclose(lambda player, least: ACCURACY * max(least, typical(player)))
    low, high = max((from_start and each.start_gap) or each.gap for each in case.witnesses.values())
    return to_float(*((low + high) / 2).as_integer_ratio()) if low > 0 else 0.0


def _typical_difference(search: FloatWitness) -> Fraction:
    """The lower quartile of the rewards' distances from one that the policy earns.

    Unlike their whole spread, it is blind to a few huge penalties.
    """
    game = search.game
    state = int(game.terminal.argmin())
    earned = state * game.n_joint + int(search.chain.joint[state].argmax())
    rewards, playable = search.reward.ravel(), game.playable.ravel()
    for step in (rewards.size // _SAMPLE | 1, 1):
        distances = np.abs(rewards[::step][playable[::step]] - rewards[earned])
        if (distances := distances[distances > 0]).size:
            quartile = np.partition(distances, distances.size // 4)[distances.size // 4]
            if quartile > 1e-6:
                return Fraction(quartile) * search.unit
            break
    # Floats may have rounded the differences that matter away.
    table = search.table.ravel()
    exact = abs(table[playable] - table[earned])
    return exact[exact.signs > 0].min() if exact.signs.any() else search.unit

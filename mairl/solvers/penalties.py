"""Milder stand-ins for prohibitive penalties, such as -1e12 for a crash.

Beside such a penalty floats cannot tell the other rewards apart. Raising it can only help a
deviation, so an equilibrium of the milder game that never incurs it is one of the true game.
"""

from __future__ import annotations

import numpy as np

from verify.game import Game
from verify.rationals import Rationals

PROHIBITIVE, MILD = 10**6, 10**4  # times the spread of the rewards above the penalty


def softened(game: Game, reward: Rationals) -> Rationals | None:
    """The reward with its prohibitive penalties made mild, or None if it has none."""
    rewards = list(reward)
    milder = [_softened(game, own) for own in rewards]
    return None if all(new is old for new, old in zip(milder, rewards)) else Rationals.stack(milder)


def _softened(game: Game, own: Rationals) -> Rationals:
    steps, denominator = own.common()
    levels = np.unique(steps if game.terminal.any() else steps[game.playable])  # an end pays 0
    spreads = levels[-1] - levels[1:-1]
    cliffs = np.flatnonzero(np.diff(levels)[:-1] // PROHIBITIVE > spreads)
    if not len(cliffs):
        return own
    floor = int(levels[cliffs[-1] + 1]) - MILD * int(spreads[cliffs[-1]])
    return Rationals(np.where(game.playable, np.maximum(steps, floor), 0), denominator)

"""The equilibrium conditions of a one-shot game, in integers and on the supports alone.

This is what `certify` decides, without the witness: quick enough for lists of thousands.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from verify.game import Game
from verify.numbers import Exact
from verify.rationals import Rationals


class OneShot:
    """A one-shot game and its checked reward."""

    def __init__(self, game: Game, reward: Rationals) -> None:
        self._open = [np.flatnonzero(available[0]) for available in game.available]
        numerators, self._denominator = reward.common()
        self._tables = [np.moveaxis(own[0], k, 0) for k, own in enumerate(numerators)]

    def payoffs_if_stable(self, policy: Sequence[Rationals]) -> list[Fraction] | None:
        """Each player's payoff under tables [1, action], or None if they are no equilibrium."""
        mixes = [own.common() for own in policy]
        supports = [np.flatnonzero(weights[0]) for weights, _ in mixes]
        weights = [own[0, used].astype(object) for (own, _), used in zip(mixes, supports)]
        totals = [total for _, total in mixes]
        payoffs: list[Fraction] = []
        for player, choices in enumerate(self._open):
            table = self._tables[player]
            if min(weights[player], default=0) <= 0 or sum(weights[player]) != totals[player]:
                return None
            others = [k for k in range(len(mixes)) if k != player]
            for axis, k in enumerate(others, 1):
                table = table.take(supports[k], axis)
            earned = table[choices].astype(object)
            for k in reversed(others):
                earned = earned @ weights[k]
            best = earned.max()
            if not set(supports[player].tolist()) <= set(choices[earned == best].tolist()):
                return None
            payoffs.append(
                Exact.ratio(best, self._denominator * math.prod(totals) // totals[player])
            )
        return payoffs

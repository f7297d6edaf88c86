"""Rewards in standard units, so that no solver can tell what units the user chose.

Scaling a player's reward changes no equilibrium. Nor does adding a constant, unless play can end:
a terminal state is worth 0 whatever the other states pay.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from verify import integers
from verify.game import Game
from verify.integers import Integers
from verify.rationals import Rationals


@dataclass(frozen=True)
class Units:
    """A player's reward is `offset + unit * standard`, with `standard` filling [-1, 1]."""

    offset: Fraction
    unit: Fraction
    steps: Integers  # coprime integers, proportional to `standard`

    @classmethod
    def of(cls, game: Game, own: Rationals) -> Units:
        steps, denominator = own.common()
        twice_middle = 0
        if not game.terminal.any():
            used = steps if game.all_playable else steps[game.playable]
            twice_middle = int(used.min()) + int(used.max())
        steps = integers.total(
            integers.product(steps, 2), integers.narrowed(np.array([-twice_middle], object))
        )
        steps = integers.narrowed(np.where(game.playable, steps, 0))
        unit = Fraction(integers.magnitude(steps), 2 * denominator)
        shared = int(np.gcd.reduce(steps, axis=None)) or 1
        return cls(
            Fraction(twice_middle, 2 * denominator), unit, integers.narrowed(steps // shared)
        )

    @cached_property
    def standard(self) -> Rationals:
        return Rationals(self.steps, integers.magnitude(self.steps) or 1)


def target_gap(epsilon: Fraction, units: list[Units]) -> Fraction:
    """The gap to reach: epsilon, or less where a player's payoffs are themselves small."""
    return epsilon * min([Fraction(1), *(own.unit for own in units if own.unit)])

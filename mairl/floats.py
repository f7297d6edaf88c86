"""The float path: the gap as a float, at any size."""

from fractions import Fraction
from typing import Any

from verify.errors import InputError
from verify.game import Game
from verify.gap import Case, Certifier
from verify.numbers import to_float
from verify.play import as_reward
from verify.verdict import overall

ACCURACY = Fraction(1, 10**9)


def nash_gap(
    game: Game, policy: Any, reward: Any, *, concept: str = "nash", from_start: bool = False
) -> float:
    """The most that any player gains by deviating, as a float.

    Its error is below 1e-9 times the gap, or times the spread of a player's rewards if that is
    larger, whatever the discount. A gap too small to tell from a tie is returned as 0.
    """
    case = Case(Certifier(game, policy, concept=concept), as_reward(game, reward))
    if from_start and game.start is None:
        raise InputError("from_start: the game has no start; give it one, or leave this out")

    def width(player: int, least: Fraction) -> Fraction:
        return ACCURACY * max(least, case.floats[player].spread)

    case.enclose(width)
    perfect, start = overall(case.witnesses.values())
    low, high = start if from_start and start else perfect
    return to_float(*((low + high) / 2).as_integer_ratio()) if low > 0 else 0.0

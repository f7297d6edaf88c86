"""Strategies for repeated games, as finite automata.

Actions are names or positions. By default a player's first action cooperates and its second
defects. With more than two players, "the others cooperate" means that all of them do.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from verify.errors import InputError, quoted
from verify.names import is_whole

Action = str | int
ANY = "*"
MAX_ROUNDS = 10_000


@dataclass(frozen=True)
class Automaton:
    """`play` gives each mode's action, or a table of chances; play begins in the first mode.

    Each of `moves` is (mode, own action, the others' action, next mode), where "*" matches
    anything. After a round the first that matches applies. If none does, the mode stays.
    """

    play: Mapping[str, Action | Mapping[Action, Any]]
    moves: Sequence[tuple[str, Action, Action, str]] = ()
    name: str = "an automaton"


def always(action: Action) -> Automaton:
    """The same action, whatever happens."""
    return Automaton({"always": action}, name=f"always {action}")


def grim_trigger(*, cooperate: Action = 0, defect: Action = 1) -> Automaton:
    """Cooperate until anyone, oneself included, does otherwise; then defect for ever."""
    moves = [("peace", cooperate, cooperate, "peace"), (ANY, ANY, ANY, "war")]
    return Automaton({"peace": cooperate, "war": defect}, moves, "grim trigger")


def tit_for_tat(*, cooperate: Action = 0, defect: Action = 1) -> Automaton:
    """Cooperate at first, and after each round in which the others did."""
    moves = [(ANY, ANY, cooperate, "C"), (ANY, ANY, ANY, "D")]
    return Automaton({"C": cooperate, "D": defect}, moves, "tit for tat")


def win_stay_lose_shift(*, cooperate: Action = 0, defect: Action = 1) -> Automaton:
    """Cooperate at first. Repeat one's move if the others cooperated, and else switch."""
    moves = [
        (ANY, cooperate, cooperate, "calm"),
        (ANY, ANY, cooperate, "upset"),
        (ANY, cooperate, ANY, "upset"),
        (ANY, ANY, ANY, "calm"),
    ]
    return Automaton({"calm": cooperate, "upset": defect}, moves, "win-stay lose-shift")


def limited_punishment(rounds: int, *, cooperate: Action = 0, defect: Action = 1) -> Automaton:
    """Cooperate; after anyone does otherwise, defect for so many rounds and then forgive."""
    if not is_whole(rounds) or not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"rounds: expected from 1 to {MAX_ROUNDS:,}, got {quoted(rounds)}")
    modes = ["peace", *(f"punish {number}" for number in range(1, rounds + 1))]
    moves: list[tuple[str, Action, Action, str]] = [("peace", cooperate, cooperate, "peace")]
    moves += [(mode, ANY, ANY, after) for mode, after in zip(modes, [*modes[1:], "peace"])]
    play = dict.fromkeys(modes, defect) | {"peace": cooperate}
    return Automaton(play, moves, f"{rounds} round{'s' * (rounds > 1)} of punishment")


BY_NAME: dict[str, Callable[[], Automaton]] = {
    "grim-trigger": grim_trigger,
    "tit-for-tat": tit_for_tat,
    "win-stay-lose-shift": win_stay_lose_shift,
    "always-cooperate": lambda: Automaton({"always": 0}, name="always cooperate"),
    "always-defect": lambda: Automaton({"always": 1}, name="always defect"),
}

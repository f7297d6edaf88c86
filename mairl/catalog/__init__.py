"""Small games with known answers: `catalog.get("grudge")`, or `catalog.grudge()`.

`repeated` builds more of them, from a stage game and the strategies in `catalog.automata`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from mairl.catalog import automata
from mairl.catalog.automata import Automaton
from mairl.catalog.repetition import repeated
from verify.errors import unknown_name
from verify.problem import Problem

__all__ = ["Automaton", "automata", "describe", "get", "names", "repeated", "summaries"]

# Each function takes new values for parameters, and returns a Problem. Its docstring has a
# summary, then the answer and the source.
_GAMES = {
    "matching-pennies": "one_shot:matching_pennies",
    "rock-paper-scissors": "one_shot:rock_paper_scissors",
    "prisoners-dilemma": "one_shot:prisoners_dilemma",
    "battle-of-the-sexes": "one_shot:battle_of_the_sexes",
    "stag-hunt": "one_shot:stag_hunt",
    "chicken": "one_shot:chicken",
    "entry": "one_shot:entry",
    "irrational": "one_shot:irrational",
    "grudge": "markov:grudge",
    "big-match": "markov:big_match",
    "pricing": "markov:pricing",
    "grim-trigger": "markov:grim_trigger",
    "tit-for-tat": "markov:tit_for_tat",
    "win-stay-lose-shift": "markov:win_stay_lose_shift",
    "limited-punishment": "markov:limited_punishment",
    "grid": "grids:grid",
    "grid-slippery": "grids:slippery_grid",
    "grid-obstacle": "grids:obstacle_grid",
    "hu-wellman-1": "grids:hu_wellman_1",
    "hu-wellman-2": "grids:hu_wellman_2",
}


def names() -> list[str]:
    return list(_GAMES)


def summaries() -> dict[str, str]:
    return {name: describe(name).partition("\n")[0] for name in _GAMES}


def describe(name: str) -> str:
    """A game's story, its known answer and its source."""
    from inspect import getdoc

    return getdoc(_builder(name)) or ""


def get(name: str, /, **parameters: Any) -> Problem:
    """A game by name, with any parameters changed."""
    return _builder(name)(**parameters)


def _builder(name: str) -> Callable[..., Problem]:
    key = str(name).lower().replace("_", "-").replace(" ", "-").replace("'", "")
    if key not in _GAMES:
        raise unknown_name("example", name, _GAMES, "catalogue")
    module, _, function = _GAMES[key].partition(":")
    return getattr(import_module(f"{__name__}.{module}"), function)


def __getattr__(name: str) -> Callable[..., Problem]:
    if name.replace("_", "-") not in _GAMES:
        raise AttributeError(f"the catalogue has no game {name!r}")
    return _builder(name)


def __dir__() -> list[str]:
    return sorted([*__all__, *(name.replace("-", "_") for name in _GAMES)])

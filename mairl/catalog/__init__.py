"""Small games with known answers: `catalog.get("grudge")`, or `catalog.grudge()`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from verify.errors import unknown_name
from verify.problem import Problem

# Each function returns a Problem, and its docstring's first line is the summary.
_GAMES = {
    "grudge": "classics:grudge",
    "matching-pennies": "classics:matching_pennies",
}


def names() -> list[str]:
    return list(_GAMES)


def summaries() -> dict[str, str]:
    return {name: (_builder(name).__doc__ or "").partition("\n")[0] for name in _GAMES}


def get(name: str, /, **parameters: Any) -> Problem:
    """A game by name, with any parameters changed."""
    return _builder(name)().at(**parameters)


def _builder(name: str) -> Callable[..., Problem]:
    if (location := _GAMES.get(name.lower().replace("_", "-"))) is None:
        raise unknown_name("example", name, _GAMES, "catalogue")
    module, _, function = location.partition(":")
    return getattr(import_module(f"{__name__}.{module}"), function)


def __getattr__(name: str) -> Callable[..., Problem]:
    if name.replace("_", "-") not in _GAMES:
        raise AttributeError(f"the catalogue has no game {name!r}")
    return _builder(name)

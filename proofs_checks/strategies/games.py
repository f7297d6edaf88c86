"""Strategies for games."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies.tables import (
    game_axes,
    kinds_of,
    normalised,
    pick,
    table,
    weights,
    whole,
)
from proofs_checks.strategies.transcript import PLAYERS, STATES
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Mask

DISCOUNTS = tuple(map(Fraction, ["0", "1/2", "2/3", "3/4", "1/4", "1/2", "9/10", "99/100"]))


def discounts() -> SearchStrategy[Fraction]:
    """Discounts from 0 to 99/100."""
    return st.sampled_from(DISCOUNTS)


def games(
    *,
    players: int | None = None,
    states: int | None = None,
    actions: int | Sequence[int] | None = None,
    min_players: int = 1,
    max_players: int = 3,
    min_states: int = 1,
    max_states: int = 3,
    min_actions: int = 1,
    max_actions: int = 3,
    discount: Any = None,
    transitions: str = "any",
    terminal: bool = False,
    unavailable: bool = False,
    start: bool = False,
) -> SearchStrategy[Game]:
    """Games whose sizes are fixed, or drawn between their `min_` and `max_`.

    `actions` is one count for everyone or a count per player. `discount` is a number or a
    strategy. `transitions` is "any", "pure" (deterministic), "mixed" (dense) or "uniform".
    `terminal` and `unavailable` allow terminal states and unavailable actions, though never in
    the first state. With `start`, every game has a start distribution.
    """
    return _games(Family.of(**locals()))


@dataclass(frozen=True)
class Family:
    """The games that one call of `games` describes."""

    players: Sequence[int]
    states: Sequence[int]
    actions: Sequence[Sequence[int]]  # the counts open to each player
    discounts: Sequence[Fraction] | SearchStrategy[Any]
    transitions: Sequence[str]
    terminal: bool
    unavailable: bool
    start: bool

    @staticmethod
    def of(**given: Any) -> Family:
        defaults = games.__kwdefaults__ or {}
        for name in given.keys() - defaults.keys():
            raise InputError(f"{name}: not an option; a game's are {', '.join(defaults)}")
        options = defaults | given

        def sizes(name: str, fixed: object) -> Sequence[int]:
            if fixed is not None:
                return (whole(fixed, name),)
            least = whole(options[f"min_{name}"], f"min_{name}")
            return range(least, whole(options[f"max_{name}"], f"max_{name}", least) + 1)

        players, counts = sizes("players", options["players"]), options["actions"]
        if isinstance(counts, list | tuple):
            if not counts or options["players"] not in (None, len(counts)):
                raise InputError(f"actions: expected a count per player, got {quoted(counts)}")
            players, actions = (len(counts),), [sizes("actions", count) for count in counts]
        else:
            actions = [sizes("actions", counts)] * max(players)
        if (discount := options["discount"]) is None:
            discount = DISCOUNTS
        elif not isinstance(discount, SearchStrategy):
            discount = [Game([[[1]]], discount).discount]
        return Family(
            players,
            sizes("states", options["states"]),
            actions,
            discount,
            kinds_of(options["transitions"]),
            *(bool(options[name]) for name in ("terminal", "unavailable", "start")),
        )

    def draw(self, draw: DrawFn, *, with_choice: bool = False) -> Game:
        """One game. `with_choice` gives some player two actions in the first state."""
        n_players = pick(draw, self.players, size_of=PLAYERS)
        n_states = pick(draw, self.states, size_of=STATES)
        counts = [pick(draw, self.actions[k], size_of=k, axes=(k,)) for k in range(n_players)]
        if with_choice and max(counts) == 1:
            counts[0] = 2
        options = self.discounts
        discount = draw(options) if isinstance(options, SearchStrategy) else pick(draw, options)
        anywhere = np.ones((n_states, *counts, n_states), dtype=bool)
        steps = weights(draw, anywhere, self.transitions, (*game_axes(n_players), STATES))
        extras: dict[str, Any] = {}
        if self.terminal:
            extras["terminal"] = (
                table(draw, (n_states,), (0, 0, 0, 1, 0, 1, 0, 1), axes=(STATES,)) == 1
            )
            extras["terminal"][0] = False
        if self.unavailable:
            extras["available"] = [_available(draw, k, n_states, n) for k, n in enumerate(counts)]
        if self.start:
            start = weights(draw, np.ones(n_states, dtype=bool), kinds_of("any"), (STATES,))
            extras["start"] = normalised(start)
        return Game(normalised(steps), discount, **extras)


def _available(draw: DrawFn, player: int, n_states: int, count: int) -> Mask:
    mask = table(draw, (n_states, count), (1, 1, 1, 0, 1, 0, 1, 0), axes=(STATES, player)) == 1
    mask[0] = True
    mask[~mask.any(axis=1), -1] = True
    return mask


@st.composite
def _games(draw: DrawFn, family: Family) -> Game:
    return family.draw(draw)

"""Occupancies, behaviour cloning, and how far an imitation is from equilibrium."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mairl.floats import nash_gap
from mairl.sampling.counts import Counts
from mairl.sampling.resolvent import state_visits
from verify.errors import InputError, quoted
from verify.float_mdp import FloatPlay
from verify.game import Game
from verify.integers import Floats, Integers
from verify.play import as_policy
from verify.rationals import Rationals


@dataclass(frozen=True)
class Clone:
    policy: tuple[Rationals, ...]  # each player's frequencies
    unvisited: tuple[str, ...]  # states never demonstrated: `policy` is a uniform placeholder there


def occupancy(game: Game, policy: Any, start: Any = None) -> Floats:
    """w[s, a1, ..., an]: the discounted number of times that each joint action is played.

    `(w * reward[i]).sum()` is player i's value from `start`, by default the game's. The total is
    1 / (1 - discount) unless play can end.
    """
    play = FloatPlay(game, as_policy(game, policy))
    first = game.start if start is None else game.replace(start=start).start
    if first is None and game.n_states > 1:
        raise InputError("start: the game has none; give a state or a distribution")
    law = np.ones(1) if first is None else first.floats
    by_state = state_visits(play.model, play.joint, law, 1e-12)
    return by_state.reshape(-1, *[1] * game.n_players) * play.joint * game.playable


def imitation_gap(game: Game, policy: Any, reward: Any, *, from_start: bool = False) -> float:
    """The Nash imitation gap: the most that a player gains by leaving a learned policy.

    `game` and `reward` are the true ones, under which the expert's own gap is 0.
    """
    return nash_gap(game, policy, reward, from_start=from_start)


def behaviour_cloning(game: Game, demonstrations: Any) -> Clone:
    """The likeliest product policy, from (state, actions) pairs, counts, or a log or run."""
    counts = getattr(demonstrations, "counts", demonstrations)
    if isinstance(counts, Counts):
        if counts.game.shape != game.shape:
            raise InputError(f"demonstrations: shape {counts.game.shape} is not {game.shape}")
    elif not isinstance(demonstrations, Iterable):
        raise InputError(
            f"demonstrations: expected (state, actions) pairs, got {quoted(demonstrations)}"
        )
    else:
        table = _index_table(game, demonstrations)
        counts = Counts.of(game, table[:, 0], table[:, 1:])
    unvisited = tuple(game.states[state] for state in np.flatnonzero(counts.unsampled_states))
    return Clone(counts.estimated_policy(), unvisited)


def _index_table(game: Game, steps: Iterable[Any]) -> Integers:
    """A row of the state and the actions for each step. Each distinct one is looked up once."""
    names, kinds = (game.states, *game.actions), ["state"] + ["action"] * game.n_players
    known: dict[tuple[Any, ...], int] = {}
    distinct: list[list[int]] = []
    order = []
    for at, step in enumerate(steps):
        try:
            state, joint = step
            position = known.get(key := (state, *joint))
        except (TypeError, ValueError):
            key, position = (), None
        if position is None:
            if len(key) != len(names):
                raise InputError(
                    f"step {at}: expected (state, an action per player), got {quoted(step)}"
                )
            position, where = known.setdefault(key, len(known)), f"step {at}"
            distinct.append([own.find(x, kind, where) for own, x, kind in zip(names, key, kinds)])
        order.append(position)
    return np.array(distinct, np.int64).reshape(-1, len(names))[order]

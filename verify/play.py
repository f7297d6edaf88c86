"""Policies and rewards, checked against the game that they belong to.

A product policy is a table [s, a] per player; a joint policy is one table [s, a1, ..., an].
A reward is a table [player, s, a1, ..., an], and is 0 wherever the game cannot be played.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from verify.distributions import distributions
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Mask
from verify.numbers import for_people
from verify.rationals import Rationals
from verify.reading import Tolerances, read_array


class JointPolicy:
    """Correlated play: `table[s, a1, ..., an]` is the chance of each joint action."""

    def __init__(self, table: Any) -> None:
        self.table, self.tolerances = read_array(table, "joint policy")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JointPolicy) and self.table == other.table

    def __repr__(self) -> str:
        return f"JointPolicy({self.table!r})"


Policy = tuple[Rationals, ...] | JointPolicy


def as_policy(game: Game, policy: Any) -> Policy:
    """A checked policy, from a table per player, a `JointPolicy` or "uniform"."""
    _require_game(game)
    if isinstance(policy, str) and policy == "uniform":
        return uniform_policy(game)
    if isinstance(policy, JointPolicy):
        playable = game.playable.reshape(game.n_states, -1)
        table = _shaped(policy.table, game.shape, "joint policy")
        return JointPolicy(
            _rows(game, table, policy.tolerances, playable, "joint policy", game.name_row)
        )
    tables = _per_player(game, policy, "policy")
    return tuple(own_policy(game, k, *read_array(t, f"policy[{k}]")) for k, t in enumerate(tables))


def own_policy(game: Game, player: int, table: Rationals, tolerances: Tolerances) -> Rationals:
    """One player's checked table [s, a]."""
    actions, where = game.actions[player], f"policy of {quoted(game.players[player])}"

    def name_entry(entry: int) -> str:
        state, action = divmod(entry, len(actions))
        return f"state {quoted(game.states[state])}, action {quoted(actions[action])}"

    table = _shaped(table, (game.n_states, len(actions)), where)
    return _rows(game, table, tolerances, game.available[player], where, name_entry)


def as_reward(game: Game, reward: Any) -> Rationals:
    """A checked reward, from a table [s, a1, ..., an] per player."""
    _require_game(game)
    if not isinstance(reward, Rationals | np.ndarray):
        reward = _per_player(game, reward, "reward")
    table, expected = Rationals.of(reward, "reward"), (game.n_players, *game.shape)
    if game.n_states == 1 and table.shape == (game.n_players, *game.action_counts):
        table = table.reshape(expected)
    if table.shape != expected:
        raise InputError(
            f"reward: expected shape {expected} (player, state, then each player's action),"
            f" got {table.shape}"
        )
    return table if game.all_playable else table.where(game.playable)


def uniform_policy(game: Game) -> tuple[Rationals, ...]:
    """Every player draws evenly from its available actions."""
    tables = []
    for available in game.available:
        counts = available.sum(axis=1)
        common = int(np.lcm.reduce(np.unique(counts).astype(object)))
        shares = common // counts.astype(np.int64 if common < 2**62 else object)
        tables.append(Rationals(available * shares[:, None], common))
    return tuple(tables)


def joint_table(game: Game, policy: Policy) -> Rationals:
    """The chance of each joint action, [s, a1, ..., an]."""
    if isinstance(policy, JointPolicy):
        return policy.table
    return reduce(operator.mul, (own.reshape(game.axis_shape(k)) for k, own in enumerate(policy)))


def _require_game(game: object) -> None:
    if not isinstance(game, Game):
        raise InputError(
            f"game: expected a Game, got a {type(game).__name__};"
            " arguments come in the order game, policy, reward"
        )


def _per_player(game: Game, given: Any, where: str) -> list[Any]:
    if given is None:
        raise InputError(f"{where}: none was given, and this needs one")
    if isinstance(given, Mapping):
        by_position = {game.players.find(name, "player", where): t for name, t in given.items()}
        given = [by_position[position] for position in sorted(by_position)]
    if isinstance(given, str) or not np.iterable(given):
        raise InputError(f"{where}: expected a table per player, got {quoted(given)}")
    if len(tables := list(given)) != game.n_players:
        raise InputError(
            f"{where}: expected a table for each of {game.n_players} players, got {len(tables)}"
            + "; put a lone player's table in a list" * (game.n_players == 1)
        )
    return tables


def _shaped(table: Rationals, shape: tuple[int, ...], where: str) -> Rationals:
    if table.shape == shape:
        return table
    if shape[0] == 1 and table.shape == shape[1:]:  # a lone state may go without saying
        return table.reshape(shape)
    raise InputError(f"{where}: expected shape {shape} (state, then action), got {table.shape}")


def _rows(
    game: Game,
    table: Rationals,
    tolerances: Tolerances,
    allowed: Mask,
    where: str,
    name_entry: Callable[[int], str],
) -> Rationals:
    """`table`, once each state's row is a distribution on the allowed entries."""
    width = allowed.shape[1]
    if not game.all_playable:
        used = table.signs.reshape(allowed.shape) != 0
        for entry in np.flatnonzero(used & ~allowed & ~game.terminal[:, None])[:1].tolist():
            chance = for_people(table.ravel()[entry])
            raise InputError(
                f"{where}, {name_entry(entry)}: not available, yet has chance {chance}"
            )
        placeholder = game.terminal[:, None] & (np.arange(width) == 0)
        if (table.floats.reshape(allowed.shape) != placeholder)[game.terminal].any():
            rows = table.reshape(allowed.shape).where(~game.terminal[:, None], placeholder)
            table = rows.reshape(table.shape)

    def name_row(state: int) -> str:
        return where if game.one_shot else f"{where}, state {quoted(game.states[state])}"

    return distributions(table, np.arange(0, table.size + 1, width), tolerances, name_row)

"""The players, states and actions of a game, and which of them can be played."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from verify.errors import InputError, TooLarge, quoted
from verify.integers import Mask
from verify.names import Names, is_whole
from verify.rationals import frozen

MAX_PLAYERS = 30
MAX_ROWS = 100_000_000  # states times joint actions


class Layout:
    """Who plays, in which states, with which actions: a game without its numbers."""

    def __init__(
        self,
        actions: Any,
        states: Any = 1,
        players: Any = None,
        *,
        terminal: Any = None,
        available: Any = None,
    ) -> None:
        """`states`, and each player's entry in `actions`, are names or a count."""
        if isinstance(actions, Mapping):
            keys, given = Names.of(list(actions), "actions"), list(actions.values())
            players = keys if players is None else Names.of(players, "players")
            for key in keys:
                players.position(key, "player", "actions")
            for player in (player for player in players if player not in keys):
                raise InputError(f"actions: none are listed for player {quoted(player)}")
            actions = [given[keys.index(player)] for player in players]
        if isinstance(actions, str) or not hasattr(actions, "__len__") or not len(actions):
            raise InputError(f"actions: expected one entry per player, got {quoted(actions)}")
        if len(actions) > MAX_PLAYERS:
            raise TooLarge(f"players: {len(actions)} are more than the limit of {MAX_PLAYERS}")
        self.n_players = len(actions)
        self.players = _names(self.n_players if players is None else players, "p", "players")
        if len(self.players) != self.n_players:
            raise InputError(f"players: {len(self.players)} names for {self.n_players} players")
        self.actions = tuple(
            _names(each, "a", f"actions.{player}") for player, each in zip(self.players, actions)
        )
        if not is_whole(states):
            self.states = Names.of(states, "states")
        self.n_states = _count(states, "states") if is_whole(states) else len(self.states)
        self.action_counts = tuple(map(len, self.actions))
        self.n_joint = math.prod(self.action_counts)
        self.shape = (self.n_states, *self.action_counts)
        if self.n_states * self.n_joint > MAX_ROWS:
            raise TooLarge(
                f"actions: {self.n_states:,} states times {self.n_joint:,} joint actions"
                f" is more than the limit of {MAX_ROWS:,}"
            )
        self.terminal = frozen(self._terminal(terminal))
        self.available = tuple(map(frozen, self._available(available)))

    @cached_property
    def states(self) -> Names:
        return Names.numbered("s", self.n_states)

    @cached_property
    def all_playable(self) -> bool:
        return not self.terminal.any() and all(mask.all() for mask in self.available)

    @cached_property
    def playable(self) -> Mask:
        """`playable[s, a1, ..., an]`: the state is not terminal and every action is available."""
        mask = np.ones(self.shape, dtype=bool)
        if not self.all_playable:
            mask[self.terminal] = False
            for player, available in enumerate(self.available):
                mask &= available.reshape(self.axis_shape(player))
        return frozen(mask)

    def axis_shape(self, player: int) -> tuple[int, ...]:
        """The shape in which a table [s, a_player] broadcasts over [s, a1, ..., an]."""
        counts = (count if k == player else 1 for k, count in enumerate(self.action_counts))
        return (self.n_states, *counts)

    def name_row(self, row: int) -> str:
        """A state and joint action in the user's words, from the ravel of (s, a1, ..., an)."""
        state, *joint = np.unravel_index(row, self.shape)
        actions = f"actions {[names[action] for names, action in zip(self.actions, joint)]}"
        return actions if self.n_states == 1 else f"state {quoted(self.states[state])}, {actions}"

    def _terminal(self, terminal: Any) -> Mask:
        mask = np.zeros(self.n_states, dtype=bool)
        if terminal is None:
            return mask
        if isinstance(terminal, str | dict) or not hasattr(terminal, "__iter__"):
            raise InputError(f"terminal: expected a list of states, got {quoted(terminal)}")
        states = terminal if isinstance(terminal, np.ndarray) else list(terminal)
        if len(states) and isinstance(states[0], bool | np.bool_):
            return _mask(states, mask.shape, "terminal")
        mask[[self.states.find(state, "state", "terminal") for state in states]] = True
        if mask.all() or mask.sum() < len(states):  # as a mask of 0s and 1s would
            cause = "ends play in every state" if mask.all() else "repeats a state"
            raise InputError(
                f"terminal: {quoted(terminal)} {cause}; list states, or give True or False for each"
            )
        return mask

    def _available(self, available: Any) -> list[Mask]:
        masks = [np.ones((self.n_states, count), dtype=bool) for count in self.action_counts]
        if isinstance(available, Mapping):
            for state, by_player in available.items():
                self._restrict(masks, state, by_player)
        elif available is not None:
            if not hasattr(available, "__len__") or len(available) != self.n_players:
                raise InputError(f"available: expected a table per player, got {quoted(available)}")
            masks = [_mask(available[k], m.shape, f"available[{k}]") for k, m in enumerate(masks)]
        if available is not None or self.terminal.any():
            for player, mask in zip(self.players, masks):
                mask[self.terminal] = np.arange(mask.shape[1]) == 0
                for state in np.flatnonzero(~mask.any(axis=1))[:1]:
                    raise InputError(
                        f"available: {quoted(player)} has no action in state"
                        f" {quoted(self.states[state])}; give it one, or make the state terminal"
                    )
        return masks

    def _restrict(self, masks: list[Mask], state: Any, by_player: Any) -> None:
        row, where = self.states.find(state, "state", "available"), f"available.{state}"
        if not isinstance(by_player, Mapping):
            raise InputError(f"{where}: expected actions by player, got {quoted(by_player)}")
        for name, actions in by_player.items():
            player = self.players.find(name, "player", where)
            if not isinstance(actions, list | tuple):
                raise InputError(f"{where}.{name}: expected a list, got {quoted(actions)}")
            columns = [self.actions[player].find(a, "action", f"{where}.{name}") for a in actions]
            masks[player][row] = False
            masks[player][row, columns] = True


def _count(count: Any, where: str) -> int:
    if not 1 <= count <= MAX_ROWS:
        kind = InputError if count < 1 else TooLarge
        raise kind(f"{where}: expected a count from 1 to {MAX_ROWS:,}, got {quoted(count)}")
    return int(count)


def _names(given: Any, prefix: str, where: str) -> Names:
    return (
        Names.numbered(prefix, _count(given, where)) if is_whole(given) else Names.of(given, where)
    )


def _mask(given: Sequence[Any] | Mask, shape: tuple[int, ...], where: str) -> Mask:
    mask = np.array(given, dtype=None if isinstance(given, np.ndarray) else object)
    if mask.shape != shape or not (mask.dtype == bool or np.isin(mask, (0, 1)).all()):
        raise InputError(f"{where}: expected True or False in shape {shape}, got {quoted(given)}")
    return mask.astype(bool)

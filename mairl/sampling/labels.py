"""The user's own values for states and actions, and calls of functions that take them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from mairl.sampling.counts import layout
from mairl.sampling.simulator import TabularExpert
from verify.arguments import Number
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.integers import Integers
from verify.names import is_whole

_BATCH = 10_000  # single calls between two updates of the progress bar


def hashable(value: Any) -> Hashable:
    """Arrays and lists as tuples, so that they can be looked up."""
    if type(value) is int or type(value) is str:
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(hashable, value)) if isinstance(value, list | tuple) else value


def bound_to(function: Callable[..., Any], *given: Any) -> Callable[..., Any]:
    """`partial`, with new copies of lists and arrays for each call, which may change them."""
    try:
        hash(given)
    except TypeError:
        return lambda *rest: function(*deepcopy(given), *rest)
    return partial(function, *given)


def require_function(value: Any, name: str) -> None:
    if not callable(value):
        raise InputError(f"{name}: expected a function, got {quoted(value)}")


class Labels:
    """The user's own values for states or actions: a count stands for 0, 1, ..."""

    def __init__(self, given: Any, kind: str) -> None:
        if not is_whole(given) and (isinstance(given, str | set) or not np.iterable(given)):
            raise InputError(f"{kind}s: expected a count or a list, got {quoted(given)}")
        self.kind = kind
        self.values: Sequence[Any] = range(given) if is_whole(given) else list(given)
        self.names = given if is_whole(given) else [str(hashable(each)) for each in self.values]
        try:
            self.positions = {hashable(each): at for at, each in enumerate(self.values)}
        except TypeError as error:
            raise InputError(f"{kind}s: use numbers, text, tuples or arrays ({error})") from None
        if len(self.positions) < len(self.values):
            raise InputError(f"{kind}s: a value appears twice in {quoted(given)}")

    def find(self, value: Any, where: str) -> int:
        try:
            return self.positions[hashable(value)]
        except (KeyError, TypeError):
            raise unknown_name(self.kind, value, map(str, self.values), where) from None


class LabelledGame:
    """A layout, the user's values for its states and actions, and its expert."""

    def __init__(
        self, game: Game, states: Labels, actions: Sequence[Labels], expert: Any, bulk: bool
    ) -> None:
        self.game, self.states, self.actions = game, states, actions
        self._expert = expert if callable(expert) else TabularExpert(game, expert)
        self._bulk = bulk
        self.joints = list(product(*(labels.values for labels in actions)))

    def row_values(self, row: int) -> tuple[Any, tuple[Any, ...]]:
        state, joint = divmod(row, len(self.joints))
        return self.states.values[state], self.joints[joint]

    def tally(
        self, function: Callable[..., Any], given: tuple[Any, ...], times: int, rng: Any, bar: Any
    ) -> Iterable[tuple[Any, int]]:
        """Each outcome of `times` draws, and how often it came."""
        call = bound_to(function, *given)
        if self._bulk:
            seen = call(times, rng)
            numbers: list[Any] = list(seen.values()) if isinstance(seen, Mapping) else [None]
            if not all(is_whole(n) and n >= 0 for n in numbers) or sum(numbers) != times:
                raise InputError(
                    f"at {quoted(given)}: with bulk=True, return a mapping from outcomes to"
                    f" whole counts that sum to {times}; got {quoted(seen)}"
                )
            bar.update(times)
            return [(outcome, int(count)) for outcome, count in seen.items() if count]
        seen = Counter()
        for done in range(0, times, _BATCH):
            outcomes = [self._outcome(call(rng)) for _ in range(min(_BATCH, times - done))]
            try:
                seen.update(outcomes)
            except TypeError:
                raise InputError(f"at {quoted(given)}: cannot read {quoted(outcomes[0])}") from None
            bar.update(len(outcomes))
        return seen.items()

    def _outcome(self, value: Any) -> Any:
        """A joint action may come as a mapping from the players' names."""
        if type(value) is int or type(value) is str:
            return value
        return hashable(_in_order(value, self.game.players) if isinstance(value, dict) else value)

    def expert_counts(self, states: Integers, rng: Any, bar: Any) -> tuple[Integers, ...]:
        if isinstance(self._expert, TabularExpert):
            bar.update(sum(states.tolist()))
            return self._expert.draw(states, rng)
        game = self.game
        tables = tuple(np.zeros(mask.shape, np.int64) for mask in game.available)
        for state in np.flatnonzero(states).tolist():
            where, given = f"expert, state {quoted(game.states[state])}", self.states.values[state]
            for joint, count in self.tally(self._expert, (given,), int(states[state]), rng, bar):
                if not isinstance(joint, tuple) or len(joint) != game.n_players:
                    raise InputError(f"{where}: expected an action per player, got {quoted(joint)}")
                for player, value in enumerate(joint):
                    action = self.actions[player].find(value, where)
                    if not game.available[player][state, action]:
                        raise InputError(f"{where}: the action {quoted(value)} is not available")
                    tables[player][state, action] += count
        return tables


def labelled_game(
    expert: Any,
    states: Any,
    actions: Any,
    discount: Number,
    terminal: Iterable[Any],
    available: Callable[[Any], Sequence[Iterable[Any]]] | None,
    bulk: bool = False,
) -> LabelledGame:
    """`actions` has an entry per player, in a list or under the players' names."""
    if isinstance(actions, str) or not np.iterable(actions):
        raise InputError(f"actions: expected one entry per player, got {quoted(actions)}")
    players = [str(name) for name in actions] if isinstance(actions, Mapping) else None
    by_player = actions.values() if isinstance(actions, Mapping) else actions
    state_labels = Labels(states, "state")
    own = [Labels(each, "action") for each in by_player]
    ends = [state_labels.find(state, "terminal") for state in terminal]
    masks = [np.full((len(state_labels.values), len(each.values)), not available) for each in own]
    for state, value in enumerate(state_labels.values):
        if available is not None and state not in ends:
            require_function(available, "available")
            where, offered = f"available, state {quoted(value)}", bound_to(available, value)()
            offered = (
                _in_order(offered, players) if players and isinstance(offered, dict) else offered
            )
            if not isinstance(offered, list | tuple | np.ndarray) or len(offered) != len(own):
                raise InputError(f"{where}: expected a list per player, got {quoted(offered)}")
            for mask, labels, listed in zip(masks, own, offered):
                mask[state, _offered(labels, listed, where)] = True
    names = [each.names for each in own]
    game = layout(
        state_labels.names, names, discount, players=players, terminal=ends, available=masks
    )
    return LabelledGame(game, state_labels, own, expert, bulk)


def _in_order(by_name: dict[Any, Any], players: Sequence[str]) -> Any:
    """The players' entries as a list, if the mapping has exactly those."""
    named = {str(name): entry for name, entry in by_name.items()}
    return [named[player] for player in players] if named.keys() == set(players) else by_name


def _offered(labels: Labels, listed: Any, where: str) -> Any:
    """The positions of some actions, given as values or as a mask in Gymnasium's manner."""
    if isinstance(listed, str) or not np.iterable(listed):
        raise InputError(f"{where}: expected a list of actions, got {quoted(listed)}")
    entries = list(listed)
    is_mask = all(isinstance(x, bool | np.bool_ | np.int8) and x in (0, 1) for x in entries)
    if is_mask and len(entries) == len(labels.values) and type(labels.values[0]) is not bool:
        return np.flatnonzero(entries)
    positions = [labels.find(action, where) for action in entries]
    if len(set(positions)) < len(positions):
        raise InputError(
            f"{where}: an action appears twice in {quoted(listed)}; a mask must hold True and False"
        )
    return positions

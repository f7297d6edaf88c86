"""A generative model made of the user's own functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mairl.progress import progress
from mairl.sampling.counts import Counts, layout
from mairl.sampling.simulator import TabularExpert
from verify.arguments import Number
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.integers import Integers
from verify.names import is_whole

_BATCH = 10_000  # single calls between two updates of the progress bar


def hashable(value: Any) -> Hashable:
    """Arrays and lists as tuples, so that they can be looked up."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(hashable, value)) if isinstance(value, list | tuple) else value


class Labels:
    """The user's own values for states or actions: a count stands for 0, 1, ..."""

    def __init__(self, given: Any, kind: str) -> None:
        if not is_whole(given) and (isinstance(given, str | set) or not np.iterable(given)):
            raise InputError(f"{kind}s: expected a count or a list, got {quoted(given)}")
        self.kind = kind
        self.values: Sequence[Any] = range(given) if is_whole(given) else list(given)
        self.names = given if is_whole(given) else [str(hashable(each)) for each in self.values]
        try:
            self._positions = {hashable(each): at for at, each in enumerate(self.values)}
        except TypeError as error:
            raise InputError(f"{kind}s: use numbers, text, tuples or arrays ({error})") from None
        if len(self._positions) < len(self.values):
            raise InputError(f"{kind}s: a value appears twice in {quoted(given)}")

    def find(self, value: Any, where: str) -> int:
        try:
            return self._positions[hashable(value)]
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

    def row_values(self, row: int) -> tuple[Any, tuple[Any, ...]]:
        state, *joint = map(int, np.unravel_index(row, self.game.shape))
        own = tuple(labels.values[action] for labels, action in zip(self.actions, joint))
        return self.states.values[state], own

    def tally(
        self, function: Callable[..., Any], given: tuple[Any, ...], times: int, rng: Any, bar: Any
    ) -> Iterable[tuple[Any, int]]:
        """Each outcome of `times` draws, and how often it came."""
        if self._bulk:
            seen = function(*given, times, rng)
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
            outcomes = [
                self._outcome(function(*given, rng)) for _ in range(min(_BATCH, times - done))
            ]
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
        if isinstance(value, dict) and value.keys() == set(self.game.players):
            value = [value[player] for player in self.game.players]
        return hashable(value)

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


class FunctionSimulator:
    """A generative model from `step(state, actions, rng) -> next state` and an expert.

    The expert is a policy table, or `expert(state, rng) -> actions`; its players must randomise
    independently. `states`, and each player's entry in `actions`, are a count or a list of the
    values that the functions use. With `bulk=True` both functions take a number of draws before
    `rng` and return `{outcome: count}`. `available(state)` gives each player's actions there.
    """

    def __init__(
        self,
        step: Callable[..., Any],
        expert: Any,
        *,
        states: Any,
        actions: Any,
        discount: Number,
        terminal: Iterable[Any] = (),
        available: Callable[[Any], Sequence[Iterable[Any]]] | None = None,
        bulk: bool = False,
    ) -> None:
        if not callable(step):
            raise InputError(f"step: expected a function, got {quoted(step)}")
        self._step = step
        self._labelled = labelled_game(expert, states, actions, discount, terminal, available, bulk)
        self.layout = self._labelled.game

    def draw(self, rows: Integers, states: Integers, rng: np.random.Generator) -> Counts:
        labelled, entries = self._labelled, []
        with progress(total=sum(rows.tolist() + states.tolist()), description="this round") as bar:
            for row in np.flatnonzero(rows).tolist():
                where, given = f"step, {self.layout.name_row(row)}", labelled.row_values(row)
                for outcome, count in labelled.tally(self._step, given, int(rows[row]), rng, bar):
                    entries.append((row, labelled.states.find(outcome, where), count))
            actions = labelled.expert_counts(states, rng, bar)
        row_of, next_states, times = np.array(entries, np.int64).reshape(-1, 3).T
        return Counts.from_entries(self.layout, row_of, next_states, times, actions)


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
            where = f"available, state {quoted(value)}"
            if len(offered := available(value)) != len(own):
                raise InputError(f"{where}: expected a list per player, got {quoted(offered)}")
            for mask, labels, listed in zip(masks, own, offered):
                mask[state, [labels.find(action, where) for action in listed]] = True
    names = [each.names for each in own]
    game = layout(
        state_labels.names, names, discount, players=players, terminal=ends, available=masks
    )
    return LabelledGame(game, state_labels, own, expert, bulk)

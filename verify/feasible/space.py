"""The unknowns of a feasible set, and the blocks of linear conditions on them.

Columns come in a fixed order: the named parameters, then the entries of each reward table
[player, s, a1, ..., an], then whatever the blocks ask for as they are built (values V, and the
helpers of a norm).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from verify.errors import InputError, quoted, unknown_name
from verify.integers import Integers, Mask
from verify.layout import Layout
from verify.lp import Limits
from verify.lp.matrices import from_triplets, scatter
from verify.names import tidy
from verify.numbers import Exact, exact, to_decimal, to_text
from verify.rationals import Rationals
from verify.sparse import SparseRows

Entry = tuple[str, str, tuple[str, ...]]


@dataclass(frozen=True)
class Condition:
    """One linear condition, in the user's names. `kind` is "advantage", "value" or a prior's."""

    kind: str
    text: str
    player: str | None = None
    state: str | None = None
    action: str | None = None
    expert: int | None = None  # its position, in a set with several

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Block:
    """Rows of one origin. `background` ones define things, so they are not blamed in a conflict."""

    matrix: SparseRows
    limits: Limits
    describe: Callable[[int], Condition]
    definitions: bool = False
    background: bool = False

    def __len__(self) -> int:
        return self.matrix.shape[0]


class Columns:
    """Hands out new columns."""

    def __init__(self, count: int) -> None:
        self.count = count

    def take(self, count: int) -> Integers:
        self.count += count
        return np.arange(self.count - count, self.count)


@dataclass(frozen=True, eq=False)
class Space:
    """The columns of the parameters and of one reward table, which starts at `first`.

    `playable[s, a1, ..., an]` marks what some game of the set can play. Other entries are 0.
    """

    layout: Layout
    playable: Mask
    parameters: tuple[str, ...]
    first: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.layout.n_players, *self.layout.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def end(self) -> int:
        return self.first + self.size

    @cached_property
    def live(self) -> Integers:
        """The playable entries of all players, as positions in the flattened table."""
        return np.flatnonzero(np.broadcast_to(self.playable, self.shape))

    def table(self, given: Any, where: str) -> Rationals:
        """An array shaped like a reward, flattened, with 0 where nothing can be played."""
        if isinstance(given, Mapping) and len(given) == self.layout.n_players:
            players = self.layout.players
            by_position = {players.find(name, "player", where): t for name, t in given.items()}
            given = [by_position[position] for position in sorted(by_position)]
        values = self.shaped(Rationals.of(given, where), where)
        return (values if self.playable.all() else values.where(self.playable)).ravel()

    def shaped(self, values: Rationals, where: str) -> Rationals:
        if self.shape[1] == 1 and values.shape == (self.shape[0], *self.shape[2:]):
            return values.reshape(self.shape)
        if values.shape != self.shape:
            raise InputError(
                f"{where}: expected shape {self.shape} (player, state, then each player's action),"
                f" got {values.shape}"
            )
        return values

    def parameter(self, name: str, where: str) -> int:
        if tidy(name) not in self.parameters:
            raise unknown_name("parameter", name, self.parameters, where)
        return self.parameters.index(tidy(name))

    def entry(self, reference: Any, where: str) -> int:
        """The position of (player, state, actions), by names or indices. A lone state may go."""
        layout = self.layout
        parts = list(reference) if isinstance(reference, tuple) else []
        if parts and isinstance(parts[-1], tuple | list):
            parts[-1:] = parts[-1]
        if layout.n_states == 1 and len(parts) == layout.n_players + 1:
            parts.insert(1, 0)
        if len(parts) != layout.n_players + 2:
            raise InputError(
                f"{where}: expected (player, state, ({layout.n_players} actions)),"
                f" got {quoted(reference)}"
            )
        kinds = ["player", "state"] + ["action"] * layout.n_players
        names = [layout.players, layout.states, *layout.actions]
        index = [known.find(part, kind, where) for known, part, kind in zip(names, parts, kinds)]
        position = int(np.ravel_multi_index(index, self.shape))
        if not self.playable[tuple(index[1:])]:
            raise InputError(f"{where}: {self.name(position)} cannot be played, so it is always 0")
        return position

    def linear(self, target: Any, where: str) -> Rationals:
        """A target's coefficients, on the columns up to the end of this table."""
        if is_reference(target):
            target = {as_key(target): 1}
        if not isinstance(target, Mapping) or any(map(_is_table, target.values())):
            return self.on_columns(self.table(target, where))
        terms: dict[int, Fraction] = {}
        for key, weight in target.items():
            column = (
                self.parameter(key, where)
                if isinstance(key, str)
                else self.first + self.entry(key, where)
            )
            terms[column] = terms.get(column, 0) + exact(weight, f"{where}, {quoted(key)}")
        columns = np.array(list(terms), dtype=np.int64)
        return scatter(self.end, (columns, Rationals.of(list(terms.values()))))

    def on_columns(self, table: Rationals) -> Rationals:
        return Rationals.concatenate([Rationals.zeros(self.first), table])

    def names(self, position: int) -> Entry:
        player, state, *joint = np.unravel_index(position, self.shape)
        actions = tuple(own[action] for own, action in zip(self.layout.actions, joint))
        return self.layout.players[player], self.layout.states[state], actions

    def name(self, position: int) -> str:
        player, state, actions = self.names(position)
        return entry_name(player, state if self.layout.n_states > 1 else None, actions)

    def formula(self, coefficients: Rationals, most: int = 6) -> str:
        """A target as a sum in the user's names."""

        def name(column: int) -> str:
            is_parameter = column < self.first
            return self.parameters[column] if is_parameter else self.name(column - self.first)

        columns = np.flatnonzero(coefficients.signs).tolist()
        return sum_of_terms(columns, coefficients.__getitem__, name, most)

    def read(self, point: Rationals) -> tuple[Rationals, dict[str, Exact]]:
        """The reward and the parameters in a vector over the columns."""
        reward = point[self.first : self.end].reshape(self.shape)
        return reward, dict(zip(self.parameters, point[: len(self.parameters)].tolist()))


def is_reference(target: Any) -> bool:
    """Whether a target is a parameter's name or an entry, and not a table or a sum."""
    return isinstance(target, str) or (
        isinstance(target, tuple) and len(target) > 0 and np.isscalar(target[0])
    )


def as_key(reference: Any) -> Any:
    """A name or an entry, with its list of actions made hashable."""
    if isinstance(reference, str):
        return reference
    return tuple(tuple(part) if isinstance(part, list) else part for part in reference)


def snapshot(given: Any, where: str) -> Any:
    """A target or a table, copied so that later changes to the user's arrays cannot reach it."""
    if is_reference(given):
        return as_key(given)
    if isinstance(given, Mapping):
        return {key: Rationals.of(x, where) if _is_table(x) else x for key, x in given.items()}
    return Rationals.of(given, where)


def _is_table(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray | Rationals)


def short(number: Fraction) -> str:
    """A number for use inside a formula: a fraction, or a decimal if that would be long."""
    text = to_text(number)
    return text if len(text) <= 30 else to_decimal(number, 12)


def entry_name(player: str, state: str | None, actions: Sequence[str]) -> str:
    place = "" if state is None else f"{state}; "
    return f"R[{player}]({place}{', '.join(actions)})"


def sum_of_terms(
    columns: Sequence[int], weight: Callable[[int], Any], name: Callable[[int], str], most: int = 6
) -> str:
    """The first few terms, as in `x - 2*y + 3 more terms`."""
    text = ""
    for column in columns[:most]:
        factor = "" if (size := abs(weight(column))) == 1 else f"{short(size)}*"
        text += f" {'-' if weight(column) < 0 else '+'} {factor}{name(column)}"
    text += f" + {len(columns) - most:,} more terms" * (len(columns) > most)
    return "-" + text[3:] if text.startswith(" -") else text[3:] or "0"


def inequality(subject: str, limits: Limits, row: int) -> str:
    """The row's limits around its subject, as in `0 <= x <= 1`."""
    low, high = (s.values[row] if s.finite[row] else None for s in (limits.lower, limits.upper))
    return between(low, subject, high)


def between(low: Fraction | None, subject: str, high: Fraction | None) -> str:
    if low is None:
        return f"{subject} is free" if high is None else f"{subject} <= {short(high)}"
    if high is None:
        return f"{subject} >= {short(low)}"
    return (
        f"{subject} = {short(low)}"
        if low == high
        else f"{short(low)} <= {subject} <= {short(high)}"
    )


def rows_of(n_rows: int, *terms: tuple[Integers, Integers, Rationals | int]) -> SparseRows:
    """A matrix from groups of (rows, columns, coefficients)."""
    rows, columns, weights = zip(*terms)
    data = [
        Rationals(np.full(len(places), weight)) if isinstance(weight, int) else weight
        for places, weight in zip(rows, weights)
    ]
    indices = np.concatenate(columns)
    shape = (n_rows, int(indices.max(initial=0)) + 1)
    return from_triplets(np.concatenate(rows), indices, Rationals.concatenate(data), shape)


def as_list(given: Any) -> Sequence[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]

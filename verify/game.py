"""The Markov game: states s, joint actions a = (a1, ..., an), transitions P(s'|s,a), discount γ.

Rewards are not part of it, since they are what inverse RL looks for. So that no algorithm needs
a special case, every row of P is a distribution: one that cannot be played is a self-loop, and in
a terminal state each player has action 0 as its one placeholder.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from verify import integers
from verify.distributions import distributions, was_closed
from verify.errors import InputError
from verify.integers import Integers
from verify.layout import Layout
from verify.names import is_whole, listed
from verify.numbers import Exact, exact, for_people
from verify.rationals import Rationals, frozen
from verify.reading import Deferred, Tolerances, read_array
from verify.sparse import SparseRows


class Game(Layout):
    """An immutable Markov game.

    `transitions` is dense, `[s, a1, ..., an, s']`, or a SciPy sparse matrix whose rows are the
    ravel of `(s, a1, ..., an)`; then `actions` must give each player's count or names.
    `start` is a state, a table by state or a vector. `terminal` lists states. `available` is
    `{state: {player: actions}}`, or a mask `[s, a]` per player. Unplayable rows are ignored.
    """

    def __init__(
        self,
        transitions: Any,
        discount: Any,
        *,
        actions: Any = None,
        states: Any = None,
        players: Any = None,
        start: Any = None,
        terminal: Any = None,
        available: Any = None,
    ) -> None:
        rows, tolerances, dense_counts = _read_transitions(transitions)
        if actions is None and dense_counts is None:
            raise InputError(
                f"transitions: {rows.shape} is not (S, A1, ..., An, S); "
                "rows for each state and joint action need actions=(A1, ..., An)"
            )
        super().__init__(
            dense_counts if actions is None else actions,
            rows.n_columns if states is None else states,
            players,
            terminal=terminal,
            available=available,
        )
        if dense_counts not in (None, self.action_counts):
            raise InputError(
                f"actions: {self.action_counts} are listed, but transitions has {dense_counts}"
            )
        if rows.shape != (expected := (self.n_states * self.n_joint, self.n_states)):
            raise InputError(
                f"transitions: {self.n_states} states and actions {self.action_counts} need"
                f" {expected[0]} rows of {expected[1]}, got {rows.shape[0]} rows of {rows.shape[1]}"
            )
        self.discount: Fraction = Exact(exact(discount, "discount"))
        if not 0 <= self.discount < 1:
            raise InputError(
                f"discount: must be at least 0 and below 1, got {for_people(self.discount)}"
            )
        if not self.all_playable:
            rows, tolerances = self._with_self_loops(rows, tolerances)
        data = distributions(
            rows.data, rows.indptr, tolerances, lambda row: f"transitions, {self.name_row(row)}"
        )
        self.transitions = SparseRows(
            frozen(rows.indptr), frozen(rows.indices), data, self.n_states
        )
        self.start = None if start is None else self._start(start)
        self._sealed = True

    @staticmethod
    def simultaneous(actions: Any, *, players: Any = None) -> Game:
        """The one-shot game with these actions: one state, and a discount of 0."""
        layout = Layout(actions, players=players)
        count = layout.n_joint
        ones = Rationals(np.ones(count, dtype=np.int64))
        stay = SparseRows(np.arange(count + 1), np.zeros(count, dtype=np.int64), ones, 1)
        return Game(stay, 0, actions=layout.actions, players=layout.players)

    @property
    def one_shot(self) -> bool:
        return self.n_states == 1 and self.discount == 0

    @property
    def closed_parts(self) -> list[str]:
        """The parts in which a row of floats was closed to sum to exactly 1."""
        parts = {"transitions": self.transitions.data, "start": self.start}
        return [name for name, rows in parts.items() if rows is not None and was_closed(rows)]

    def replace(self, **changes: Any) -> Game:
        """This game with some of the constructor's arguments changed."""
        names = ["transitions", "discount", "actions", "players", "start", "terminal", "available"]
        arguments = {name: getattr(self, name) for name in names}
        return Game(**{"states": vars(self).get("states"), **arguments, **changes})

    def __setattr__(self, name: str, value: object) -> None:
        if "_sealed" in vars(self):
            raise AttributeError(f"a Game cannot change; use game.replace({name}=...)")
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        compared = ("shape", "discount", "players", "actions", "states", "start", "transitions")
        return self is other or (
            all(getattr(self, name) == getattr(other, name) for name in compared)
            and np.array_equal(self.playable, other.playable)
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.discount))

    def __repr__(self) -> str:
        players = f"{self.n_players} player{'s' * (self.n_players > 1)}"
        lines = [f"One-shot game, {players}"]
        if not self.one_shot:
            states = f"{self.n_states:,} state{'s' * (self.n_states > 1)}"
            lines = [f"Markov game, {players}, {states}, discount {for_people(self.discount)}"]
            lines.append(f"  states: {listed(self.states)}")
        starts = np.zeros(0) if self.start is None else self.start.signs
        for label, mask in (("start", starts), ("terminal", self.terminal)):
            if mask.any():
                lines.append(f"  {label}: {listed([self.states[s] for s in np.flatnonzero(mask)])}")
        lines += [f"  {name} plays: {listed(own)}" for name, own in zip(self.players, self.actions)]
        return "\n".join(lines)

    def _with_self_loops(
        self, rows: SparseRows, tolerances: Tolerances
    ) -> tuple[SparseRows, Tolerances]:
        playable = self.playable.ravel()
        idle = np.flatnonzero(~playable)
        if np.array_equal(rows.indptr[idle] + 1, rows.indptr[idle + 1]):
            loops = rows.indptr[idle]
            is_loop = (rows.indices[loops] == idle // self.n_joint).all()
            if is_loop and (rows.data.floats[loops] == 1).all():
                return rows, tolerances
        indptr = integers.offsets(np.where(playable, np.diff(rows.indptr), 1))
        source = np.full(indptr[-1], len(rows.data))  # of each entry; past the end stands a 1
        source[integers.spread(playable, indptr)] = rows.entries_of(np.flatnonzero(playable))[0]
        indices = np.append(rows.indices, np.int32(0))[source]
        indices[indptr[idle]] = idle // self.n_joint
        if type(rows.data) is Deferred:
            data: Rationals = Deferred(np.append(rows.data.given, rows.data.given.dtype.type(1)))
        else:
            data = Rationals.concatenate([rows.data, Rationals.of([1])])
        if np.ndim(tolerances):
            tolerances = np.append(tolerances, 0.0)[source]
        return SparseRows(indptr, indices, data[source], self.n_states), tolerances

    def _start(self, start: Any) -> Rationals:
        if isinstance(start, str) or is_whole(start):
            is_start = np.arange(self.n_states) == self.states.find(start, "state", "start")
            return Rationals(is_start.astype(np.int64))
        if isinstance(start, Mapping):
            table, start = start, [0] * self.n_states
            for state, probability in table.items():
                start[self.states.find(state, "state", "start")] = probability
        vector, tolerances = read_array(start, "start")
        if vector.shape != (self.n_states,):
            raise InputError(f"start: expected shape ({self.n_states},), got {vector.shape}")
        return distributions(vector, np.array([0, self.n_states]), tolerances, lambda _: "start")


def _read_transitions(given: Any) -> tuple[SparseRows, Tolerances, tuple[int, ...] | None]:
    """The rows, their entries' tolerances, and the action counts if the shape tells them."""
    if isinstance(given, SparseRows):
        return given, given.data.tolerance if type(given.data) is Deferred else 0.0, None
    if hasattr(given, "tocsr"):
        counts = given.shape[1:-1] or None
        matrix = _canonical(given if given.ndim == 2 else given.reshape(-1, given.shape[-1]))

        def name(index: tuple[int, ...]) -> str:
            row = np.searchsorted(matrix.indptr, index[0], side="right") - 1
            return f"transitions[{row}, {matrix.indices[index]}]"

        data, tolerances = read_array(matrix.data, "transitions", name)
        indptr: Integers = matrix.indptr.astype(np.int64)
        return SparseRows(indptr, matrix.indices.copy(), data, matrix.shape[-1]), tolerances, counts
    table, tolerances = read_array(given, "transitions")
    if table.ndim < 2 or (table.ndim > 2 and len(table) != table.shape[-1]) or not table.size:
        raise InputError(f"transitions: expected shape (S, A1, ..., An, S), got {table.shape}")
    rows = SparseRows.from_dense(table.reshape(-1, table.shape[-1]))
    if np.ndim(tolerances):
        tolerances = np.reshape(tolerances, rows.shape)[rows.row_of_entry, rows.indices]
    return rows, tolerances, table.shape[1:-1] or None


def _canonical(given: Any) -> Any:
    """A SciPy matrix by rows, without zeros. Repeated entries add up exactly, as decimals do."""
    matrix = given.tocsr()
    if matrix is given and matrix.has_canonical_format and matrix.data.all():
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    if (
        given.format in ("coo", "csr", "csc")
        and matrix.nnz < given.nnz
        and matrix.dtype.kind == "f"
        and np.isfinite(matrix.data).all()
    ):
        entries = given.tocoo()
        places = entries.row.astype(np.int64) * matrix.shape[1] + entries.col
        _, slots, repeats = np.unique(places, return_inverse=True, return_counts=True)
        shared = np.flatnonzero(repeats[slots] > 1)
        terms = Rationals.of(entries.data[shared[slots[shared].argsort()]])
        matrix.data[repeats > 1] = terms.segment_sums(integers.offsets(repeats[repeats > 1])).floats
    matrix.eliminate_zeros()
    return matrix

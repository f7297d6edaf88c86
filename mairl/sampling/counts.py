"""Sparse counts of draws, the estimates that they give, and their confidence radii.

P^(s'|s,a) = N(s,a,s') / N(s,a) and pi^_i(a|s) = N_i(s,a) / N(s), as exact ratios. A row without
draws is estimated as a self-loop and a state without draws as uniform play; both are marked, and
their radius is infinite.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mairl.sampling.radii import kl_radius
from verify.arguments import Number, probability
from verify.errors import InputError
from verify.game import Game
from verify.integers import Floats, Integers, Mask
from verify.layout import Layout
from verify.rationals import Rationals
from verify.sparse import SparseRows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def layout(states: Any, actions: Any, discount: Number, *, start: Any = None, **names: Any) -> Game:
    """A game whose transitions are unknown: self-loops stand in for them.

    `states`, and each player's entry in `actions`, are names or a count. The other arguments are
    those of `Game`: `players`, `terminal` and `available`.
    """
    frame = Layout(actions, states, **names)
    rows = np.arange(frame.n_states * frame.n_joint + 1)
    loops = SparseRows(
        rows, rows[:-1] // frame.n_joint, Rationals(np.ones_like(rows[1:])), frame.n_states
    )
    shared = ("actions", "states", "players", "terminal", "available")
    return Game(loops, discount, start=start, **{name: getattr(frame, name) for name in shared})


def layout_of(game: Game) -> Game:
    """The game with its transitions forgotten."""
    kept = ("states", "actions", "discount", "players", "start", "terminal", "available")
    return layout(**{name: getattr(game, name) for name in kept})


@dataclass(frozen=True, eq=False)
class Radii:
    """KL radii that all hold, at all times, with probability 1 - delta."""

    rows: Floats  # [S * n_joint]
    players: Floats  # [n, S]


@dataclass(frozen=True, eq=False)
class Laws:
    """All that a radius depends on, for a family of distributions."""

    draws: Floats
    distinct: Integers
    outcomes: Integers  # 1 where there is nothing to learn

    def radii(self, risk: float) -> Floats:
        return kl_radius(self.draws, self.distinct, self.outcomes, risk)


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """How often each next state and each action was seen. `game.transitions` is never read."""

    game: Game
    transitions: csr_array  # [S * n_joint, S]
    actions: tuple[Integers, ...]  # [S, Ai] per player

    def __post_init__(self) -> None:
        self.transitions.sum_duplicates()
        self.transitions.eliminate_zeros()

    @staticmethod
    def empty(game: Game) -> Counts:
        return Counts.from_entries(game, [], [], [])

    @staticmethod
    def from_entries(
        game: Game,
        rows: ArrayLike,
        next_states: ArrayLike,
        times: ArrayLike,
        actions: tuple[Integers, ...] | None = None,
    ) -> Counts:
        """Counts from unchecked triplets, in which repeats add up."""
        from scipy.sparse import csr_array

        row, column, count = (np.asarray(x, np.int64) for x in (rows, next_states, times))
        shape = (game.n_states * game.n_joint, game.n_states)
        if actions is None:
            actions = tuple(np.zeros(mask.shape, np.int64) for mask in game.available)
        return Counts(game, csr_array((count, (row, column)), shape=shape), actions)

    @staticmethod
    def of(
        game: Game,
        states: ArrayLike,
        joint_actions: ArrayLike,
        next_states: ArrayLike | None = None,
    ) -> Counts:
        """Count the expert's steps, given by index. A next state of -1 is unknown."""
        state = _indices(states, "states", 0, game.n_states)
        played = np.asarray(joint_actions) if len(state) else np.zeros((0, game.n_players), int)
        after = np.full(len(state), -1) if next_states is None else next_states
        after = _indices(after, "next_states", -1, game.n_states)
        if played.shape != (len(state), game.n_players) or after.shape != state.shape:
            raise InputError(
                f"{len(state)} states need joint_actions of shape {(len(state), game.n_players)}"
                f" and as many next_states, got {played.shape} and {len(after)}"
            )
        own = [
            _indices(column, f"actions of {player!r}", 0, count)
            for column, player, count in zip(played.T, game.players, game.action_counts)
        ]
        rows = np.ravel_multi_index((state, *own), game.shape)
        for step in np.flatnonzero(~game.playable.ravel()[rows])[:1]:
            raise InputError(f"step {step}: {game.name_row(rows[step])} cannot be played")
        actions = tuple(
            np.bincount(state * count + action, minlength=game.n_states * count).reshape(-1, count)
            for action, count in zip(own, game.action_counts)
        )
        known = after >= 0
        return Counts.from_entries(game, rows[known], after[known], np.ones(known.sum()), actions)

    def __add__(self, other: Counts) -> Counts:
        if other.game.shape != self.game.shape:
            raise InputError(f"counts of shapes {self.game.shape} and {other.game.shape} differ")
        actions = tuple(mine + theirs for mine, theirs in zip(self.actions, other.actions))
        return Counts(self.game, self.transitions + other.transitions, actions)

    def __repr__(self) -> str:
        return f"Counts({self.samples:,} samples, shape {self.game.shape})"

    @cached_property
    def row_draws(self) -> Integers:
        return np.asarray(self.transitions.sum(axis=1), np.int64)

    @cached_property
    def state_draws(self) -> Integers:
        return self.actions[0].sum(axis=1)

    @cached_property
    def samples(self) -> int:
        """Draws of a next state, plus draws of the expert's joint action."""
        return sum(self.row_draws.tolist()) + sum(self.state_draws.tolist())

    @cached_property
    def row_laws(self) -> Laws:
        outcomes = np.where(self.game.playable.ravel(), self.game.n_states, 1)
        return Laws(self.row_draws.astype(float), np.diff(self.transitions.indptr), outcomes)

    @cached_property
    def player_laws(self) -> Laws:
        """Shaped [n, S]."""
        return Laws(
            np.array([own.sum(axis=1) for own in self.actions], float),
            np.array([np.count_nonzero(own, axis=1) for own in self.actions]),
            np.array([mask.sum(axis=1) for mask in self.game.available]),
        )

    @property
    def unsampled_rows(self) -> Mask:
        """[s, a1, ..., an]: the next state is unknown and was never drawn."""
        return ((self.row_laws.outcomes > 1) & (self.row_draws == 0)).reshape(self.game.shape)

    @property
    def unsampled_states(self) -> Mask:
        return ~self.game.terminal & (self.state_draws == 0)

    def risk(self, delta: Number) -> float:
        """Each unknown law's equal share of delta."""
        unknown = sum(int((laws.outcomes > 1).sum()) for laws in (self.row_laws, self.player_laws))
        return probability(delta, "delta") / max(unknown, 1)

    def radii(self, delta: Number) -> Radii:
        risk = self.risk(delta)
        return Radii(self.row_laws.radii(risk), self.player_laws.radii(risk))

    @cached_property
    def frequencies(self) -> SparseRows:
        """The estimated transitions."""
        idle = np.flatnonzero(self.row_draws == 0)
        loops = Counts.from_entries(self.game, idle, idle // self.game.n_joint, np.ones(len(idle)))
        filled = self.transitions + loops.transitions
        totals = np.repeat(np.maximum(self.row_draws, 1), np.diff(filled.indptr))
        ratios = Rationals(filled.data, 1, totals)
        indptr, indices = filled.indptr.astype(np.int64), filled.indices.astype(np.int64)
        return SparseRows(indptr, indices, ratios, self.game.n_states)

    def estimated_game(self) -> Game:
        return self.game.replace(transitions=self.frequencies)

    def estimated_policy(self) -> tuple[Rationals, ...]:
        tables = []
        for own, available in zip(self.actions, self.game.available):
            filled = np.where(own.any(axis=1, keepdims=True), own, available)
            lowest = filled // np.gcd.reduce(filled, axis=1, keepdims=True)
            tables.append(Rationals(lowest, 1, lowest.sum(axis=1, keepdims=True)))
        return tuple(tables)


def _indices(values: ArrayLike, name: str, low: int, high: int) -> Integers:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(
            f"{name}: expected a list of whole numbers, got {array.dtype}{array.shape}"
        )
    for step in np.flatnonzero((array < low) | (array >= high))[:1]:
        raise InputError(f"{name}, step {step}: {array[step]} is not among {low} to {high - 1}")
    return array.astype(np.int64)

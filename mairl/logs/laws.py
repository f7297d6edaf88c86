"""What counts leave open about each player's choices and about the transitions.

A law has frequencies q and a radius κ, and the true law p satisfies KL(q || p) <= κ. For any f
within `spread` of `middle`, entry by entry,

    (p - q) f <= sqrt(2 κ) (sd_q middle + rms_q spread) + κ (max f - q f),

and the last bracket alone bounds it too (docs/log-ranges.md, lemma A). Tables here have the
outcomes on their first axis and the states on their last, where NumPy reduces them fastest.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from mairl.sampling.counts import Counts
from mairl.sampling.radii import mean_error
from verify import integers
from verify.bellman import own_first
from verify.errors import TooLarge
from verify.game import Game
from verify.integers import Floats, Integers, Mask

_LONGEST_HORIZON = 10**8


@dataclass(frozen=True, eq=False)
class Choice:
    """A law on actions in each state. Where nothing was seen, the radius is infinite."""

    chances: Floats  # [outcome, S]
    radii: Floats  # [S]
    allowed: Mask  # [outcome, S]

    @staticmethod
    def together(choices: list[Choice], n_states: int) -> Choice:
        """The joint action of independent players, over whom KL adds up."""
        sure = np.ones((1, n_states))
        return reduce(Choice._joined, choices, Choice(sure, np.zeros(n_states), sure > 0))

    def _joined(self, other: Choice) -> Choice:
        shape = (-1, len(self.radii))
        return Choice(
            (self.chances[:, None] * other.chances).reshape(shape),
            self.radii + other.radii,
            (self.allowed[:, None] & other.allowed).reshape(shape),
        )

    @cached_property
    def _barred(self) -> Floats:
        return np.where(self.allowed, 0, -np.inf)

    def mean(self, table: Floats) -> Floats:
        return np.asarray(np.einsum("ks,k...s->...s", self.chances, table))

    def rise(self, middle: Floats, spread: Floats | None = None) -> Floats:
        """The most that the true mean can exceed the mean under the frequencies."""
        centred = middle - self.mean(middle)
        variance = self.mean(centred * centred)
        if spread is not None:
            variance = (np.sqrt(variance) + np.sqrt(self.mean(spread * spread))) ** 2
            centred += spread + self.mean(spread)
        centred += np.expand_dims(self._barred, tuple(range(1, middle.ndim - 1)))
        return mean_error(self.radii, variance, centred.max(axis=0))

    def greatest(self, table: Floats) -> Floats:
        return self.mean(table) + self.rise(table)


@dataclass(frozen=True, eq=False)
class Moves:
    """Laws on next states, for a table of rows. A row that was never seen is empty."""

    chances: Any  # SciPy CSR [rows, S]
    radii: Floats  # shaped as the table

    def arranged(self, rows: Integers) -> Moves:
        return Moves(self.chances[rows.ravel()], self.radii.ravel()[rows])

    def shaped(self, columns: Floats) -> Floats:
        """A matrix [rows, m] as a table [..., m, S]."""
        return np.ascontiguousarray(columns.reshape(*self.radii.shape, -1).swapaxes(-1, -2))

    def mean(self, values: Floats) -> Floats:
        """`values` is [m, S]."""
        return self.shaped(self.chances @ values.T)

    @cached_property
    def _by_entry(self) -> Any:
        matrix = self.chances
        parts = (matrix.data, np.arange(matrix.nnz), matrix.indptr)
        return type(matrix)(parts, shape=(matrix.shape[0], matrix.nnz))

    def rise(self, middle: Floats, spread: Floats | None = None) -> Floats:
        if not self.radii.any():
            return np.zeros((*self.radii.shape[:-1], *middle.shape))
        matrix, means = self.chances, self.chances @ middle.T
        centred = middle.T[matrix.indices] - integers.spread(means, matrix.indptr)
        variance, top = self._by_entry @ (centred * centred), middle
        if spread is not None:
            variance = (np.sqrt(variance) + np.sqrt(matrix @ (spread * spread).T)) ** 2
            top, means = middle + spread, means - matrix @ spread.T
        return self.shaped(mean_error(self.radii.reshape(-1, 1), variance, top.max(1) - means))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Every law that a log speaks of."""

    game: Game
    actions: tuple[Any, ...]  # counts [S, Ai]
    choices: tuple[Choice, ...]
    moves: Moves

    @staticmethod
    def within(counts: Counts, game: Game, delta: float, known_transitions: bool) -> Evidence:
        """With radii that all hold with probability 1 - delta."""
        risk = shared_risk(counts, delta, known_transitions)
        moves = _known(game) if known_transitions else _seen(game, counts.transitions)
        if not known_transitions:
            moves = Moves(moves.chances, counts.row_laws.radii(risk))
        return Evidence.of(game, counts.actions, counts.player_laws.radii(risk), moves)

    @staticmethod
    def at_face_value(game: Game, actions: tuple[Any, ...], transitions: Any = None) -> Evidence:
        """The frequencies taken for the truth, wherever there are any."""
        radii = [
            np.where(own.any(axis=1) | (allowed.sum(axis=1) == 1), 0, np.inf)
            for own, allowed in zip(actions, game.available)
        ]
        moves = _known(game) if transitions is None else _seen(game, transitions)
        return Evidence.of(game, actions, radii, moves)

    @staticmethod
    def of(game: Game, actions: tuple[Any, ...], radii: Any, moves: Moves) -> Evidence:
        if (1 - game.discount) * _LONGEST_HORIZON < 1:
            raise TooLarge(f"discount: for a log it may be at most 1 - 1/{_LONGEST_HORIZON:,}")
        choices = []
        for own, radius, allowed in zip(actions, radii, game.available):
            filled = np.ascontiguousarray(np.where(own.any(axis=1), own.T, allowed.T))
            choices.append(Choice(filled / filled.sum(axis=0), radius, allowed.T))
        return Evidence(game, actions, tuple(choices), moves)

    def others(self, player: int) -> Choice:
        rest = [choice for k, choice in enumerate(self.choices) if k != player]
        return Choice.together(rest, self.game.n_states)

    def rows(self, player: int) -> Integers:
        """The rows of the transitions, as [others' actions, own action, S]."""
        rows = np.arange(self.game.n_states * self.game.n_joint).reshape(self.game.shape)
        return np.ascontiguousarray(own_first(rows, player).T)


def shared_risk(counts: Counts, delta: float, known_transitions: bool) -> float:
    """Each unknown law's equal share of delta."""
    if not known_transitions:
        return counts.risk(delta)
    return delta / max(int((counts.player_laws.outcomes > 1).sum()), 1)


def _known(game: Game) -> Moves:
    return Moves(game.transitions.floats, np.zeros(game.n_states * game.n_joint))


def _seen(game: Game, counts: Any) -> Moves:
    """A row that cannot be played, or has only one state to go to, is known to be a loop."""
    loops = np.flatnonzero(~game.playable.ravel() | (game.n_states == 1))
    places = (loops, loops // game.n_joint)
    filled = counts + type(counts)((np.ones(len(loops)), places), shape=counts.shape)
    totals = filled.sum(axis=1)
    filled.data /= integers.spread(totals, filled.indptr)
    return Moves(filled, np.where(totals > 0, 0, np.inf))


def averaging(weights: Floats, columns: Integers, n_columns: int) -> Any:
    """The sparse matrix whose row r holds `weights[:, r]` in the columns `columns[:, r]`."""
    from scipy.sparse import csr_array

    count, weights = len(columns), np.broadcast_to(weights, columns.shape)
    data, indices = weights.reshape(count, -1).T, columns.reshape(count, -1).T
    indptr = np.arange(0, data.size + 1, count)
    matrix = csr_array((data.flatten(), indices.flatten(), indptr), shape=(len(data), n_columns))
    matrix.eliminate_zeros()
    return matrix

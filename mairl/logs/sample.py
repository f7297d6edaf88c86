"""The choices in a log, sorted into units that are independent of each other.

A unit is a subject, where the log names one, and else a single choice or transition. In a
symmetric game a choice counts for every seat, and still belongs to one unit.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mairl.logs.laws import Evidence
from mairl.logs.log import Tally
from mairl.sampling.counts import Counts
from verify import integers
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Floats, Integers

Symmetry = bool | Mapping[Any, Any]


@dataclass(frozen=True, eq=False)
class Sample:
    """`units[u, cell]` counts what unit u holds, and `repeats[u]` how many such units there are.

    The cells are each player's [s, a] in turn, and then the entries of `counts.transitions`. The
    first `n_subjects` units are subjects.
    """

    counts: Counts
    known_transitions: bool
    units: Any
    repeats: Integers
    n_subjects: int
    views: int  # how often the log lists each round

    @staticmethod
    def of(tally: Tally, known_transitions: bool, symmetric: Symmetry, both_views: bool) -> Sample:
        from scipy.sparse import csr_array

        game, moves = tally.game, tally.counts.transitions
        if both_views and (symmetric is False or not known_transitions):
            raise InputError("both_views: it needs a symmetric game with known transitions")
        mirror = None if symmetric is False else _mirror(game, symmetric)
        firsts = _firsts(game)
        n_agents, entries = len(tally.agent_names), np.arange(moves.nnz) + firsts[-1]
        repeats = np.zeros(n_agents + firsts[-1] + moves.nnz, np.int64)
        repeats[n_agents + entries] = moves.data
        parts = [(n_agents + entries, entries, moves.data)]
        for seat in range(1 if both_views else game.n_players):
            (agents, states, own, times), count = tally.choices(seat), game.action_counts[seat]
            cells = firsts[seat] + states * count + own
            units = np.where(agents >= 0, agents, n_agents + cells)
            np.add.at(repeats, units, times)
            parts.append((units, cells, times))
            if mirror is not None:
                others = np.delete(firsts[:-1], seat)
                parts += [(units, k + mirror[states] * count + own, times) for k in others]
        units, cells, times = map(np.concatenate, zip(*parts))
        repeats[:n_agents] = repeats[:n_agents] > 0
        table = csr_array((times, (units, cells)), shape=(len(repeats), firsts[-1] + moves.nnz))
        table.data //= integers.spread(repeats, table.indptr)
        actions = _tables(game, repeats @ table)
        present = np.flatnonzero(repeats)
        counts, n_subjects = Counts(game, moves, actions), int(repeats[:n_agents].sum())
        views = game.n_players if both_views else 1
        return Sample(
            counts, known_transitions, table[present], repeats[present], n_subjects, views
        )

    @cached_property
    def evidence(self) -> Evidence:
        """The frequencies, at face value."""
        counts = self.counts
        moves = None if self.known_transitions else counts.transitions
        return Evidence.at_face_value(counts.game, counts.actions, moves)

    def resampled(self, rng: np.random.Generator) -> Evidence:
        """The frequencies in one bootstrap draw of the units."""
        game, subjects = self.counts.game, self.n_subjects
        weights = np.bincount(rng.integers(subjects or 1, size=subjects), minlength=subjects)
        weights = np.append(weights, rng.poisson(self.repeats[subjects:]))
        cells, moves = weights @ self.units, None
        if not self.known_transitions:
            moves = self.counts.transitions.copy()
            moves.data = cells[_firsts(game)[-1] :]
        return Evidence.at_face_value(game, _tables(game, cells), moves)

    def covariance(self, influences: Floats) -> Floats:
        """The covariance of a sum to which each count adds its cell's `influences[cell]`."""
        totals, subjects = self.units @ influences, self.n_subjects
        weights = self.repeats.astype(float)
        weights[:subjects] = subjects / max(subjects - 1, 1)
        return np.asarray(totals.T @ (weights[:, None] * totals))


def _firsts(game: Game) -> Integers:
    return integers.offsets(game.n_states * np.array(game.action_counts))


def _tables(game: Game, cells: Integers) -> tuple[Integers, ...]:
    parts = np.split(cells, _firsts(game)[1:])[:-1]
    return tuple(part.reshape(game.n_states, -1) for part in parts)


def _mirror(game: Game, symmetric: Symmetry) -> Integers:
    """Each state as it looks from the other seat."""
    pairs = {} if symmetric is True else symmetric
    if not isinstance(pairs, Mapping) or (pairs and game.n_players != 2):
        raise InputError(
            f"symmetric: expected True, or for two players {{state: its mirror image}},"
            f" got {quoted(symmetric)}"
        )
    mirror = np.arange(game.n_states)
    for pair in pairs.items():
        states = [game.states.find(state, "state", "symmetric") for state in pair]
        mirror[states] = states[::-1]
    if (mirror[mirror] != np.arange(game.n_states)).any():
        raise InputError(f"symmetric: a state is paired twice in {quoted(symmetric)}")
    for player, names, available in list(zip(game.players, game.actions, game.available))[1:]:
        if names != game.actions[0] or (available[mirror] != game.available[0]).any():
            raise InputError(
                f"symmetric: {quoted(player)} and {quoted(game.players[0])} need the same actions,"
                " in the same order and available alike"
            )
    return mirror

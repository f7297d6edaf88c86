"""The policy and transitions that a log shows, with intervals, and what it leaves unseen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mairl.logs import checks, wording
from mairl.logs.columns import Columns
from mairl.logs.laws import shared_risk
from mairl.logs.log import Tally
from mairl.logs.players import MAX_ACTIONS
from mairl.logs.reader import as_game, read_tally
from mairl.logs.sample import Sample, Symmetry
from mairl.sampling.counts import Counts
from mairl.sampling.radii import kl_radius, probability_interval
from verify import integers
from verify.arguments import Number, probability
from verify.game import Game
from verify.integers import Floats, Integers, Mask
from verify.rationals import Rationals
from verify.sparse import SparseRows


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Frequencies as exact ratios. The intervals all hold at once with probability 1 - delta.

    Nothing is filled in: an unvisited state has a row of zeros in `policy`, and an unseen joint
    action an empty row in `transitions`. `counts` can complete both, if you ask it to.
    """

    tally: Tally
    sample: Sample
    delta: float

    @property
    def game(self) -> Game:
        """The game that was given, or else the names found in the log."""
        return self.tally.game

    @property
    def counts(self) -> Counts:
        return self.sample.counts

    @property
    def steps(self) -> int:
        return int(self.tally.times.sum())

    @property
    def visits(self) -> Integers:
        return np.bincount(self.tally.states, self.tally.times, self.game.n_states).astype(np.int64)

    @cached_property
    def policy(self) -> tuple[Rationals, ...]:
        tables = zip(self.counts.estimated_policy(), self.counts.actions, self.game.available)
        return tuple(
            own.where((seen.any(axis=1) | (allowed.sum(axis=1) == 1))[:, None])
            for own, seen, allowed in tables
        )

    @cached_property
    def intervals(self) -> tuple[Floats, ...]:
        """For each player, the least and greatest chance of each action, [s, a, 2]."""
        result = []
        for own, radius, allowed in zip(self.policy, self._radii, self.game.available):
            ends = np.stack(probability_interval(own.floats, radius[:, None]), axis=-1)
            result.append(ends * allowed[:, :, None])
        return tuple(result)

    @cached_property
    def transitions(self) -> SparseRows:
        seen = self.counts.transitions
        totals = integers.spread(self.counts.row_draws, seen.indptr)
        places = (part.astype(np.int64) for part in (seen.indptr, seen.indices))
        return SparseRows(
            next(places), next(places), Rationals(seen.data, 1, totals), seen.shape[1]
        )

    @property
    def _radii(self) -> Floats:
        laws = self.counts.player_laws
        if not self.tally.names_from_log:
            return laws.radii(shared_risk(self.counts, self.delta, self.sample.known_transitions))
        # Any state may have more actions, and the k-th state to appear has a share 1/(k(k+1)).
        players, states = laws.draws.shape
        risk = self.delta / (players * states * (states + 1))
        outcomes = np.where(self.game.terminal, 1, MAX_ACTIONS)
        return kl_radius(laws.draws, laws.distinct, outcomes, risk)

    @cached_property
    def unvisited(self) -> tuple[str, ...]:
        """The states, other than terminal ones, in which no play was seen."""
        return tuple(self.game.states[s] for s in np.flatnonzero(self.counts.unsampled_states))

    @cached_property
    def unplayed(self) -> tuple[tuple[str, str, str], ...]:
        """Each (player, state, action) that was open in a visited state and never taken."""
        game = self.game
        return tuple(
            (player, game.states[state], names[action])
            for player, names, seen, allowed in zip(
                game.players, game.actions, self.counts.actions, game.available
            )
            for state, action in np.argwhere(
                allowed & (seen == 0) & seen.any(axis=1, keepdims=True)
            )
        )

    @cached_property
    def unseen_deviations(self) -> Mask:
        """[s, a1, ..., an]: one player's choice away from play seen, with an unknown next state."""
        game = self.game
        if self.sample.known_transitions:
            return np.zeros(game.shape, dtype=bool)
        departures = np.zeros(game.shape, dtype=np.int8)
        for player, seen in enumerate(self.counts.actions):
            departures += (seen == 0).reshape(game.axis_shape(player))
        is_visited = (self.visits > 0).reshape(-1, *[1] * game.n_players)
        return self.counts.unsampled_rows & (departures <= 1) & is_visited

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the log cannot tell, and any sign in it that an assumption fails."""
        doubts = checks.doubts(self.tally, self.sample, self.delta)
        return (*wording.gaps(self), *doubts, *self.tally.notes)

    def to_dict(self) -> dict[str, Any]:
        return wording.estimate_data(self)

    def __repr__(self) -> str:
        return wording.paragraphs(wording.policy_lines(self), wording.note_lines(self.notes))


def estimate(
    log: Any,
    game: Any = None,
    *,
    columns: Columns | None = None,
    delta: Number = 0.05,
    symmetric: Symmetry = False,
) -> Estimate:
    """The policy and the transitions in a log: a path, a data frame or a `Log`.

    `game` gives only the names and the actions available. See `infer` for the other arguments.
    """
    risk = probability(delta, "delta")
    tally = read_tally(log, as_game(game), columns, known_transitions=False)
    return Estimate(tally, Sample.of(tally, False, symmetric, False), risk)

"""An expert's play in one environment, and how far its conditions can be relied on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mairl.sampling import Counts
from verify.bellman import own_first
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Mask


@dataclass(frozen=True, eq=False)
class Demonstration:
    """`features` maps names to tables shaped like a reward; `slack` is as for `feasible_set`."""

    game: Game
    policy: Any
    features: Mapping[str, Any]
    slack: Any = 0

    @staticmethod
    def from_counts(
        counts: Counts, features: Mapping[str, Any], *, slack: Any = None
    ) -> Demonstration:
        """The estimated game and policy, without the conditions that rest on unsampled rows.

        By default `slack` is 0 if nothing was seen to vary, and else 1/√N, the scale of a standard
        error, for the least sampled distribution that did. That is a rule of thumb and no bound.
        """
        if not isinstance(counts, Counts):
            raise InputError(f"counts: expected Counts, such as run.counts, got {quoted(counts)}")
        if slack is None:
            slack = _standard_error(counts)
        game, policy = counts.estimated_game(), counts.estimated_policy()
        reliable = _reliable(counts, game, [own.signs > 0 for own in policy])
        return Demonstration(game, policy, features, [np.where(m, slack, None) for m in reliable])


def _standard_error(counts: Counts) -> Fraction:
    varied = [counts.row_draws[np.diff(counts.transitions.indptr) > 1]]
    varied += [counts.state_draws[np.count_nonzero(own, axis=1) > 1] for own in counts.actions]
    draws = np.concatenate(varied)
    return Fraction(1, math.isqrt(int(draws.min()))) if len(draws) else Fraction(0)


def _reliable(counts: Counts, game: Game, supports: list[Mask]) -> list[Mask]:
    """For each player, the deviations [s, b] after which play meets nothing unsampled."""
    plays = [own.reshape(game.axis_shape(player)) for player, own in enumerate(supports)]
    strays = np.asarray(sum(~own for own in plays))
    doubtful = counts.unsampled_states
    while True:
        leads_there = (game.transitions.floats @ doubtful).reshape(game.shape) > 0
        bad_rows = counts.unsampled_rows | leads_there
        spread = doubtful | (bad_rows & (strays == 0)).reshape(game.n_states, -1).any(axis=1)
        if np.array_equal(spread, doubtful):
            break
        doubtful = spread
    return [
        ~own_first(bad_rows & (strays == ~own), player).any(axis=2) & ~doubtful[:, None]
        for player, own in enumerate(plays)
    ]

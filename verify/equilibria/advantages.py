"""A player's advantages as polynomials in the other players' probabilities.

Fix one action a(s) of the player in each state. Its value solves (I - γP)V = r, where P and r are
averaged over the others' play, so V = N / Δ by Cramer's rule, with Δ > 0. The advantage of b in s,
times Δ, is Δ r(s, b) + γ P(s, b) N - N(s). The player is content with a support that includes a(s)
exactly when this is 0 on the support and at most 0 off it. No value is left as an unknown.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from functools import cache, lru_cache
from typing import Any

import numpy as np
from flint import fmpq_mpoly_ctx

from verify.deadline import Deadline
from verify.equilibria.blocks import onward
from verify.game import Game
from verify.numbers import to_flint
from verify.rationals import Rationals

Support = tuple[int, ...]
Supports = tuple[tuple[Support, ...], ...]  # [position of the state][player]
Row = dict[int | None, Any]  # discounted chances by position of the next state; None: the reward


class Advantages:
    """Polynomials for supports on the first few of `states`, which play never leaves."""

    def __init__(
        self, game: Game, reward: Rationals, states: list[int], deadline: Deadline
    ) -> None:
        self._game, self._reward, self._states, self._deadline = game, reward, states, deadline
        self._position = {state: position for position, state in enumerate(states)}
        slots = [
            (position, player, action)
            for position, state in enumerate(states)
            for player, available in enumerate(game.available)
            for action in np.flatnonzero(available[state])[:-1].tolist()
        ]
        self._ring = fmpq_mpoly_ctx.get(("p", max(1, len(slots))))
        self._variable = {slot: k for k, slot in enumerate(slots)}
        self._one = self._ring.constant(1)
        self.mix = cache(self._mix)
        self._outcome = cache(self._read_outcome)
        self._row = lru_cache(2**16)(self._average)
        self._against = lru_cache(2**14)(self._advantages)

    def of(self, player: int, supports: Supports) -> list[dict[int, Any]]:
        """For each state, positive multiples of the advantages of the available actions."""
        fixed = tuple((*each[:player], each[player][:1], *each[player + 1 :]) for each in supports)
        return self._against(player, fixed)

    def _mix(self, position: int, player: int, support: Support) -> dict[int, Any]:
        """A variable for each action of the support but the last, which takes what is left."""
        free = {a: self._ring.gen(self._variable[position, player, a]) for a in support[:-1]}
        return free | {support[-1]: self._one - sum(free.values())}

    def _read_outcome(self, position: int, player: int, joint: Support) -> Row:
        game, state = self._game, self._states[position]
        outcome: Row = {None: to_flint(self._reward[(player, state, *joint)])}
        for successor, chance in onward(game, state, joint):
            outcome[self._position[successor]] = to_flint(chance)
        return outcome

    def _average(self, position: int, player: int, supports: tuple[Support, ...]) -> Row:
        mixes = [self.mix(position, k, support) for k, support in enumerate(supports)]
        row: Row = defaultdict(int)
        for joint in itertools.product(*supports):
            chance = math.prod(mix[action] for mix, action in zip(mixes, joint, strict=True))
            for key, number in self._outcome(position, player, joint).items():
                row[key] += chance * number
        return dict(row)

    def _advantages(self, player: int, supports: Supports) -> list[dict[int, Any]]:
        scale, values = self._values(
            [self._row(k, player, each) for k, each in enumerate(supports)]
        )
        weights: Row = {None: scale, **dict(enumerate(values))}
        found = []
        for position, each in enumerate(supports):
            self._deadline.check()
            by_action = {}
            available = self._game.available[player][self._states[position]]
            for action in np.flatnonzero(available).tolist():
                row = self._row(position, player, (*each[:player], (action,), *each[player + 1 :]))
                worth = sum(chance * weights[key] for key, chance in row.items())
                by_action[action] = self._without_shared_factor(worth - values[position], scale)
            found.append(by_action)
        return found

    def _values(self, rows: list[Row]) -> tuple[Any, list[Any]]:
        """Δ and N, by fraction-free elimination. Diagonal dominance keeps the pivots from 0."""
        count = len(rows)
        table = [
            [*(self._one * (k == place) - row.get(k, 0) for k in range(count)), row[None]]
            for place, row in enumerate(rows)
        ]
        scale = self._one
        for place, pivot_row in enumerate(table):
            for row in table:
                self._deadline.check()
                if row is not pivot_row:
                    for k in range(place + 1, count + 1):
                        row[k] = (row[k] * pivot_row[place] - row[place] * pivot_row[k]) / scale
            scale = pivot_row[place]
        return scale, [row[-1] for row in table]

    def _without_shared_factor(self, advantage: Any, scale: Any) -> Any:
        """A factor of Δ has one sign on all policies: its sign where every variable is 0."""
        if scale.is_constant() or advantage.is_zero():
            return advantage
        shared = advantage.gcd(scale)
        return advantage / shared * shared[(0,) * self._ring.nvars()]

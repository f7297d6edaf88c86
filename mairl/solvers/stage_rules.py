"""The rules by which a Nash Q-learner picks one equilibrium of a stage game.

Payoffs are `payoffs[player][joint action]`, in row-major order.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from mairl.solvers.pivoting import TIE, Table, lemke_howson
from mairl.solvers.stages import Actions
from mairl.solvers.sweeps import solve_stages
from verify.deadline import NEVER

TRIES = 8


class Choice(NamedTuple):
    mixes: Table
    values: list[float]
    joint: int | None = None  # if it was picked as a pure equilibrium


class StageRules:
    """The rules for stage games with these numbers of actions."""

    def __init__(self, counts: tuple[int, ...]) -> None:
        self.counts = counts
        self.profiles = list(product(*map(range, counts)))
        strides = [math.prod(counts[player + 1 :]) for player in range(len(counts))]
        self.alternatives = [
            [
                slice(joint - own * stride, joint + (count - own) * stride, stride)
                for own, count, stride in zip(profile, counts, strides)
            ]
            for joint, profile in enumerate(self.profiles)
        ]
        self.pure_mixes = cache(self._pure_mixes)

    def steady(self, payoffs: Table, before: Choice | None) -> Choice:
        """The pure equilibrium picked `before`, while it remains one; failing that, `welfare`."""
        if before is not None and before.joint is not None:
            return self._if_pure_equilibrium(payoffs, before.joint, {}) or self.welfare(payoffs)
        return self.welfare(payoffs)

    def welfare(self, payoffs: Table) -> Choice:
        """The pure equilibrium with the largest sum of payoffs; failing one, `first`."""
        sums = list(map(sum, zip(*payoffs)))
        best: dict[tuple[int, int], float] = {}
        for joint in sorted(range(len(sums)), key=sums.__getitem__, reverse=True):
            if choice := self._if_pure_equilibrium(payoffs, joint, best):
                return choice
        return self.first(payoffs)

    def first(self, payoffs: Table) -> Choice:
        """The end of the Lemke-Howson path that drops the first player's first action."""
        return self._valued(payoffs, next(self._equilibria(payoffs)))

    def second(self, payoffs: Table) -> Choice:
        """The first other equilibrium that the later labels lead to; failing one, `first`."""
        found = self._equilibria(payoffs)
        first = next(found)
        others = (
            each
            for each in found
            if max(math.dist(one, two) for one, two in zip(first, each)) > 1e-9
        )
        return self._valued(payoffs, next(others, first))

    def _pure_mixes(self, joint: int) -> Table:
        played = zip(self.profiles[joint], self.counts)
        return [[float(action == own) for action in range(count)] for own, count in played]

    def _if_pure_equilibrium(
        self, payoffs: Table, joint: int, best: dict[tuple[int, int], float]
    ) -> Choice | None:
        """`best` keeps the largest payoff on each line of alternatives that has been seen."""
        for player, (own, line) in enumerate(zip(payoffs, self.alternatives[joint])):
            if (key := (player, line.start)) not in best:
                best[key] = max(own[line])
            if best[key] > own[joint] + TIE:
                return None
        return Choice(self.pure_mixes(joint), [own[joint] for own in payoffs], joint)

    def _equilibria(self, payoffs: Table) -> Iterator[Table]:
        """By label, for two players; for others, or if every path is lost, by `solve_stages`."""
        found = None
        if len(self.counts) == 2:
            for label in range(sum(self.counts)):
                if (mixes := lemke_howson(payoffs, *self.counts, label=label)) is not None:
                    yield (found := mixes)
        if found is None:
            actions, available = Actions(self.counts), np.ones((1, sum(self.counts)), dtype=bool)
            table, rng = np.reshape(payoffs, (1, -1, *self.counts)), np.random.default_rng(0)
            with np.errstate(all="ignore"):
                play = solve_stages(actions, available, table, rng, NEVER, TRIES)
            yield [
                own[0].tolist() for own in actions.split(actions.project(play.scores, available))
            ]

    def _valued(self, payoffs: Table, mixes: Table) -> Choice:
        chances = [(k, p) for k, p in enumerate(map(math.prod, product(*mixes))) if p]
        return Choice(mixes, [sum(own[k] * chance for k, chance in chances) for own in payoffs])

"""All stationary equilibria of a small game with any number of players, by support enumeration.

Each equilibrium has exactly one support, on which it solves a polynomial system (`advantages`).
Supports are chosen block by block from the end of the game, small ones first, and a choice for
the later blocks that has no solution is not extended. A system falls into independent parts; in
a two-player game, for one, each player's conditions bear on the other's probabilities alone.
In a one-shot game, dominance (`sieve`) rules most supports out before any system is built.
Systems that resist are put off, and tried again with more effort once the rest are done.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from verify.deadline import NEVER, Deadline
from verify.equilibria.advantages import Advantages, Support, Supports
from verify.equilibria.algebraic import Algebraic
from verify.equilibria.blocks import blocks_of, depth_first
from verify.equilibria.sieve import Profile, Sieve
from verify.equilibria.systems import Point, Solutions, System, solve
from verify.errors import TooLarge
from verify.game import Game
from verify.rationals import Rationals

AlgebraicPolicy = tuple[tuple[tuple[Algebraic, ...], ...], ...]  # [player][state][action]
SolvedPolicy = tuple[tuple[Point, ...], ...]  # the same, with some numbers only enclosed
Slot = tuple[int, int, int]  # position of the state, player, action
Part = tuple[list[Slot], Solutions]

MAX_STATES = 100
BATCH = 500  # profiles sieved at once
ZERO, ONE = Algebraic.of(0), Algebraic.of(1)


def support_count(game: Game) -> int:
    """The most supports that one block of states has."""
    choices = np.array([available.sum(axis=1) for available in game.available])
    counts = (choices[:, block].ravel().tolist() for block in blocks_of(game))
    return max(math.prod(2**count - 1 for count in each) for each in counts)


class SupportSearch:
    """Iterate for the equilibria. Afterwards `continua` counts the supports not exhausted."""

    def __init__(self, game: Game, reward: Rationals, deadline: Deadline = NEVER) -> None:
        if game.n_states > MAX_STATES:
            raise TooLarge(
                f"method: 'supports' takes at most {MAX_STATES} states, and this game has"
                f" {game.n_states:,}; 'path' finds one equilibrium of a large game"
            )
        self._game, self._deadline = game, deadline
        self._blocks = blocks_of(game)
        self._states = [state for block in self._blocks for state in block]
        self._advantages = Advantages(game, reward, self._states, deadline)
        self._payoffs = [own[0].common()[0] for own in reward] if game.one_shot else []
        self._sieve = Sieve(reward[:, 0], [available[0] for available in game.available], deadline)
        self._dominated = lru_cache(2**16)(self._find_dominated)
        self._solved: dict[str, tuple[int, Solutions]] = {}
        self.continua = 0

    def __iter__(self) -> Iterator[SolvedPolicy]:
        none: Supports = ()
        waiting: Iterator[Supports] | list[Supports] = depth_first(
            none, self._extend, len(self._blocks)
        )
        seen: set[SolvedPolicy] = set()
        effort = 1
        while waiting:
            put_off = []
            for supports in waiting:
                parts = self._solve(supports, effort)
                if parts is None:
                    continue
                if not all(solutions.decided for _, solutions in parts):
                    put_off.append(supports)
                elif any(solutions.endless for _, solutions in parts):
                    self.continua += 1
                for policy in self._policies(supports, parts):
                    if policy not in seen:
                        seen.add(policy)
                        yield policy
            waiting, effort = put_off, 4 * effort

    def _extend(self, later: Supports, depth: int) -> Iterator[Supports]:
        if later and self._solve(later, 1) is None:
            return
        n_players = self._game.n_players
        options = [
            np.flatnonzero(available[state]).tolist()
            for state in self._blocks[depth]
            for available in self._game.available
        ]
        choices = _smallest_first(options)
        for flat in self._plausible(choices) if self._game.one_shot else choices:
            self._deadline.check()
            yield (*later, *(flat[k : k + n_players] for k in range(0, len(flat), n_players)))

    def _plausible(self, profiles: Iterator[Profile]) -> Iterator[Profile]:
        """A one-shot game's profiles, less those that dominance rules out."""
        while batch := list(itertools.islice(profiles, BATCH)):
            yield from self._sieve.kept([each for each in batch if not self._plays_dominated(each)])

    def _plays_dominated(self, supports: Profile) -> bool:
        self._deadline.check()
        return any(
            not self._dominated(supports[:player], supports[player + 1 :]).isdisjoint(own)
            for player, own in enumerate(supports)
        )

    def _find_dominated(self, before: tuple[Support, ...], after: tuple[Support, ...]) -> set[int]:
        """The actions that another one beats against every mix with these supports."""
        player = len(before)
        own, payoffs = self._game.available[player][0].nonzero()[0], self._payoffs[player]
        for axis, actions in enumerate((*before, own, *after)):
            payoffs = payoffs.take(actions, axis)
        payoffs = payoffs.swapaxes(0, player).reshape(len(own), -1)
        as_good = (payoffs[:, None] >= payoffs).all(axis=2)
        return set(own[(as_good & ~as_good.T).any(axis=0)].tolist())

    def _solve(self, supports: Supports, effort: int) -> list[Part] | None:
        """The solutions of each independent part, or None if some part is proven to have none."""
        equations, inequalities = [], []
        probabilities: dict[Slot, Any] = {}
        for player in range(self._game.n_players):
            for position, advantages in enumerate(self._advantages.of(player, supports)):
                support = supports[position][player]
                for action, advantage in advantages.items():
                    if advantage.is_zero():
                        continue
                    if not advantage.is_constant():
                        if action in support:
                            equations.append(advantage / advantage.leading_coefficient())
                        else:
                            inequalities.append(-advantage)
                    elif action in support or advantage.leading_coefficient() > 0:
                        return None
                if len(support) > 1:
                    mix = self._advantages.mix(position, player, support)
                    probabilities |= {(position, player, a): chance for a, chance in mix.items()}
        equations = list({repr(each): each for each in equations}.values())
        parts = []
        for slots, system in _independent_parts(equations, inequalities, probabilities):
            solutions = self._remembered(system, effort)
            if solutions.decided and not solutions.points:
                return None
            parts.append((slots, solutions))
        return parts

    def _remembered(self, system: System, effort: int) -> Solutions:
        key = repr(system)
        spent, solutions = self._solved.get(key, (0, Solutions((), decided=False)))
        if not solutions.decided and spent < effort:
            solutions = solve(system, effort, self._deadline)
            self._deadline.check()
            if len(self._solved) > 2**14:
                self._solved.clear()
            self._solved[key] = effort, solutions
        return solutions

    def _policies(self, supports: Supports, parts: list[Part]) -> Iterator[SolvedPolicy]:
        for points in itertools.product(*(solutions.points for _, solutions in parts)):
            self._deadline.check()
            table: list[Any] = [
                [[ZERO] * count for _ in self._states] for count in self._game.action_counts
            ]
            for state, each in zip(self._states, supports, strict=True):
                for player, support in enumerate(each):
                    table[player][state][support[0]] = ONE
            for (slots, _), point in zip(parts, points, strict=True):
                for (position, player, action), chance in zip(slots, point, strict=True):
                    table[player][self._states[position]][action] = chance
            yield tuple(tuple(map(tuple, own)) for own in table)


def _smallest_first(options: Sequence[list[int]]) -> Iterator[tuple[Support, ...]]:
    """Every choice of a non-empty subset from each list, by total size."""
    room = [*itertools.accumulate((len(each) for each in reversed(options)), initial=0)][::-1]
    for total in range(len(options), room[0] + 1):

        def extend(
            sizes: tuple[int, ...], slot: int, total: int = total
        ) -> Iterator[tuple[int, ...]]:
            left = total - sum(sizes)
            most = min(len(options[slot]), left - (len(options) - slot - 1))
            return ((*sizes, size) for size in range(max(1, left - room[slot + 1]), most + 1))

        none: tuple[int, ...] = ()
        for sizes in depth_first(none, extend, len(options)):
            yield from itertools.product(*map(itertools.combinations, options, sizes))


def _independent_parts(
    equations: list[Any], inequalities: list[Any], probabilities: dict[Slot, Any]
) -> list[tuple[list[Slot], System]]:
    """Systems that share no variable, the most constrained first."""

    def with_variables(polynomial: Any) -> tuple[Any, set[int]]:
        return polynomial, {k for k, degree in enumerate(polynomial.degrees()) if degree}

    kinds = [
        [*map(with_variables, kind)] for kind in (equations, inequalities, probabilities.values())
    ]
    groups: list[set[int]] = []
    for _, used in itertools.chain(*kinds):
        apart = [group for group in groups if group.isdisjoint(used)]
        groups = [*apart, used.union(*(group for group in groups if group not in apart))]
    parts = []
    for group in groups:
        order = sorted(group)
        terms = (
            [
                [(tuple(int(powers[k]) for k in order), c) for powers, c in polynomial.terms()]
                for polynomial, used in kind
                if used <= group
            ]
            for kind in kinds
        )
        slots = [
            slot for slot, (_, used) in zip(probabilities, kinds[2], strict=True) if used <= group
        ]
        parts.append((slots, System(*terms)))
    return sorted(
        parts, key=lambda part: (part[1].dimension - len(part[1].equations), part[1].dimension)
    )

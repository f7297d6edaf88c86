"""The worst Nash gap of a policy over the set.

The gap is convex in the reward, so it is greatest at a corner, or grows along a ray. There is more.
Against a fixed deviation, the gain from a state is the discounted sum of the advantages D met on
the way, which is linear in the reward: one LP. Giving each D its own maximum M over the set bounds
every deviation at once, so only deviations that are worth more under M than the best so far need
their LP. Limits on the entries give a second bound: deviating earns the upper ones at most, and
obeying at least the lower ones. If a sample of the M shows that to be better, the rest are spared.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial

import numpy as np

from verify import bellman, linear
from verify.feasible import optima, polyhedra
from verify.feasible.ceilings import Ceilings, stated_limits
from verify.feasible.experts import Expert, Incentives
from verify.feasible.optima import Member
from verify.feasible.space import Columns
from verify.feasible.system import System, require_same_layout
from verify.integers import Integers
from verify.lp.matrices import combine_rows, ones, scatter, stack, transpose
from verify.numbers import Exact, for_people
from verify.rationals import Rationals

Peak = Callable[[int], Fraction | float]

_STARTS = 3
_SAMPLED = 6  # states
_WORTH_A_STEP = Fraction(21, 20)  # a climb ends once a step raises the gap by less


@dataclass(frozen=True, repr=False)
class WorstGap:
    """The worst gap is proven to lie in [low, high], and `member` has the gap `low`.

    Both are `math.inf` if it has no bound. `certify` confirms `low`; `high` has no certificate.
    """

    low: Exact | float
    high: Exact | float
    member: Member | None = None

    @property
    def value(self) -> Exact | float | None:
        """The worst gap, if it is known exactly."""
        return self.low if self.low == self.high else None

    @property
    def reward(self) -> Rationals | None:
        return self.member.reward if self.member else None

    def __repr__(self) -> str:
        if isinstance(self.low, float) or isinstance(self.high, float):
            return "worst gap: no bound"
        if self.low == self.high:
            return f"worst gap: {for_people(self.low)}"
        return f"worst gap: between {for_people(self.low)} and {for_people(self.high)}"


def worst_gap(system: System, expert: Expert, effort: int) -> WorstGap:
    require_same_layout(system.space.layout, expert.game)
    system.require_members("worst_gap")
    columns = Columns(system.n_columns)
    incentives = expert.incentives(system.space, columns, None)
    joined = system.extended([rows.values for rows in incentives], columns)
    ceiling = Ceilings(joined, incentives)
    searches = [_Search(joined, rows, ceiling) for rows in incentives]
    if 0 < len(system.space.parameters) <= polyhedra.FEW_PARAMETERS:
        members, directions = polyhedra.corners(system)
        if any(search.gap(direction)[0] > 0 for direction in directions for search in searches):
            return WorstGap(math.inf, math.inf)
        gaps = [max(search.gap(member.reward)[0] for search in searches) for member in members]
        return WorstGap(max(gaps), max(gaps), members[gaps.index(max(gaps))])
    best = max(searches, key=lambda search: search.run(effort))
    return WorstGap(best.low, max(search.high for search in searches), best.member)


class _Search:
    """One player's worst gap. `low` is attained by `member`, and `high` is proven."""

    def __init__(self, system: System, rows: Incentives, ceiling: Ceilings) -> None:
        self.ceiling = ceiling
        self.system, self.rows, self.game = system, rows, rows.expert.game
        self.deviations = bellman.Deviations(self.game, rows.expert.policy, rows.player)
        self.matrix = stack([rows.advantages.matrix], system.n_columns)
        self.low: Exact | float = Exact(0)
        self.high: Exact | float = math.inf
        self.member = optima.any_member(system).member

    def gap(self, reward: Rationals) -> tuple[Exact, Integers, int]:
        """The player's gap, a plan that attains it, and from which state."""
        own = reward[self.rows.player].where(self.game.playable)
        plan, best = self.deviations.best_response(own)
        gains = best - bellman.evaluate(self.game, self.deviations.joint, own)
        return gains.max(), plan, gains.argmax()

    def run(self, effort: int, *, cheaply: bool = True) -> Exact | float:
        rows, game = self.rows, self.game
        stated = stated_limits(self.system, rows)
        if any(own.finite.all() and not own.values.signs.any() for own in stated):
            self.high = self.low  # the set itself says that no deviation gains
            return self.low
        choices = [np.flatnonzero(own) for own in game.available[rows.player]]
        is_small = math.prod(map(len, choices)) * game.n_states <= effort
        self.high, peak = self._by_limits(), cache(partial(self._peak, cheaply=cheaply))
        if not is_small and (sample := self._sample_beyond(peak)):
            self._climb_from(sample, peak)
            return self.low
        peaks = list(map(peak, range(len(rows.states))))
        if math.inf in peaks:  # the gap is at least each advantage
            self.low, self.member = math.inf, None
            return self.low
        actions, most = game.action_counts[rows.player], Rationals.of(peaks)
        table = scatter(game.n_states * actions, (rows.states * actions + rows.actions, most))
        hopes = Rationals.zeros(game.shape) + table.reshape(game.axis_shape(rows.player))
        self.high = min(self.high, self._best_values(hopes).max())
        self._climb_from(range(len(peaks)), peak)
        if is_small and self.low < self.high:
            for weights in self._promising(choices, most):
                if (best := self._best(weights)).value is not None and best.value > self.low:
                    self._climb(best.member)
            self.high = self.low
        if cheaply and self.ceiling.could_explain(self.high - self.low):
            return self.run(effort, cheaply=False)
        return self.low

    def _best_values(self, reward: Rationals) -> Rationals:
        return self.deviations.best_response(reward.where(self.game.playable))[1]

    def _by_limits(self) -> Exact | float:
        if self.ceiling.box is None:
            return math.inf
        lower, upper = (side[self.rows.player] for side in self.ceiling.box)
        obeying = bellman.evaluate(
            self.game, self.deviations.joint, lower.where(self.game.playable)
        )
        gains: Exact = (self._best_values(upper) - obeying).max()
        return gains

    def _sample_beyond(self, peak: Peak) -> list[int]:
        """Some states' rows, if earning each one's best peak for ever would be more than `high`."""
        states, enough = np.unique(self.rows.states), self.high * (1 - self.game.discount)
        sampled = states[:: len(states) // _SAMPLED + 1] if self.ceiling.box else states[:0]
        groups = [np.flatnonzero(self.rows.states == state).tolist() for state in sampled]
        is_beyond = all(max(map(peak, group)) > enough for group in groups)
        return [row for group in groups for row in group] if is_beyond else []

    def _peak(self, row: int, *, cheaply: bool) -> Fraction | float:
        """The most that one advantage can be, or a little more."""
        most = self.ceiling(self.matrix.take(np.array([row])).dense()[0]) if cheaply else None
        most = self._best_for(row).value if most is None else most
        return math.inf if most is None else most

    def _climb_from(self, rows: Iterable[int], peak: Peak) -> None:
        for row in heapq.nlargest(_STARTS, rows, key=peak):
            self._climb(self._best_for(row).member)

    def _best_for(self, row: int) -> optima.Optimum:
        return self._best(scatter(len(self.rows.states), (np.array([row]), ones(1))))

    def _promising(self, choices: list[Integers], peaks: Rationals) -> Iterator[Rationals]:
        """The visits of each deviation, from each state, that could beat the best so far."""
        for picks in itertools.product(*choices):
            visits = self._visits(np.array(picks)[:, None], np.arange(self.game.n_states))
            bounds = (visits * peaks).sum(1).tolist()
            yield from (visits[state] for state, bound in enumerate(bounds) if bound > self.low)

    def _climb(self, member: Member | None) -> None:
        """Alternate the best deviation for a reward with the worst reward for a deviation."""
        while member is not None and (found := self.gap(member.reward))[0] > self.low:
            is_rising = found[0] > self.low * _WORTH_A_STEP
            self.low, self.member = found[0], member
            member = self._best(self._visits(*found[1:])[0]).member if is_rising else None

    def _visits(self, plan: Integers, starts: Integers | int) -> Rationals:
        """How often, discounted, a plan meets each advantage from each start: [start, row]."""
        flows = transpose(bellman.system(self.game, self.deviations.following(plan)))
        begun = np.arange(self.game.n_states)[:, None] == np.atleast_1d(starts)
        visits = linear.solve(flows, Rationals(begun.astype(np.int64))).transpose()
        return visits[:, self.rows.states].where(plan[self.rows.states, 0] == self.rows.actions)

    def _best(self, weights: Rationals) -> optima.Optimum:
        return optima.answer(
            self.system, optima.Question("gain"), combine_rows(weights, self.matrix)
        )

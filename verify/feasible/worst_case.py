"""Convex maxima over the set: the worst Nash gap of a policy, and the distance to another set.

A convex function is greatest at a corner, or grows along a ray. For the gap there is more to use.
Against a fixed deviation, the gain from a state is the discounted sum of the advantages D met on
the way, which is linear in the reward: one LP. Giving each D its own maximum M over the set bounds
every deviation at once, so only deviations that are worth more under M than the best so far need
their LP.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from verify import bellman, linear
from verify.errors import InputError
from verify.feasible import optima, polyhedra, priors
from verify.feasible.ceilings import Ceilings, stated_limits
from verify.feasible.experts import Expert, Incentives
from verify.feasible.nearest import nearest
from verify.feasible.optima import Member
from verify.feasible.space import Columns
from verify.feasible.system import System, require_same_layout
from verify.integers import Integers, Mask
from verify.lp import Limit, Solver
from verify.lp.matrices import combine_rows, components, ones, scatter, stack, transpose
from verify.numbers import Exact, for_people
from verify.rationals import Rationals

_MOST_PARAMETERS = 3  # for which the corners are few, whatever the size of the game
_STARTS = 3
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


def corners(system: System) -> tuple[list[Member], list[Rationals]]:
    """The members at the set's vertices, and the rewards' directions in which it has no end."""
    shape, space = polyhedra.whole(system), system.space
    definitions = system.program.take(np.flatnonzero(system.background))

    def member(coordinates: polyhedra.Point, *, is_point: bool) -> Member:
        values = Rationals.of(coordinates)
        if not space.parameters:
            return Member(scatter(space.size, (space.live, values)).reshape(space.shape), {})
        program = definitions if is_point else definitions.homogeneous()
        return Member(
            *space.read(Solver(program.fixing(np.arange(len(values)), values)).find_point().point)
        )

    directions = [member(ray, is_point=False).reward for ray in shape.rays + shape.lines]
    directions += [-line for line in directions[len(shape.rays) :]]
    return [member(vertex, is_point=True) for vertex in shape.vertices], directions


def require_members(system: System, question: str) -> None:
    if optima.any_member(system).status == "infeasible":
        raise InputError(f"{question}: the set is empty; conflict() says why")


def hausdorff(one: System, other: System, norm: str) -> Exact | float:
    require_same_layout(one.space.layout, other.space.layout)
    require_members(one, "hausdorff")
    require_members(other, "hausdorff")
    # Both sets are products over these groups, which have far fewer corners than the whole.
    groups, distances = _unrelated_entries(one, other), []
    for source, goal in ((one, other), (other, one)):
        parts = [_furthest(source, goal, group, norm) for group in groups]
        if any(isinstance(part, float) for part in parts):
            return math.inf
        distances.append(Exact(max(parts) if norm == "inf" else sum(parts)))
    return max(distances)


def _unrelated_entries(*systems: System) -> list[Mask]:
    """Groups of entries such that no condition of either set links two of them."""
    size = systems[0].space.size
    if any(system.space.parameters for system in systems):
        return [np.ones(size, dtype=bool)]
    links = []
    for system in systems:
        matrix = system.program.matrix
        links.append(components(matrix.row_of_entry, matrix.indices, matrix.shape)[:size])
    rows = np.concatenate([labels + k * size for k, labels in enumerate(links)])
    labels = components(rows, np.tile(np.arange(size), len(links)), (len(links) * size, size))[
        :size
    ]
    return [labels == label for label in np.unique(labels)]


def _furthest(source: System, goal: System, group: Mask, norm: str) -> Exact | float:
    """How far a member of `source` can be from `goal`, counting only this group's entries."""
    space, inside = goal.space, optima.any_member(goal).reward
    if not group.all():
        held = optima.any_member(source).reward
        assert held is not None
        source = source.given(priors.known(Limit(held, ~group.reshape(space.shape))))
    members, directions = corners(source)
    entries, far = np.arange(space.first, space.end), goal.program.homogeneous()
    for direction in directions:
        if Solver(far.fixing(entries, direction.ravel())).find_point().status == "infeasible":
            return math.inf
    elsewhere = space.table(inside, "reward").where(~group)
    centres = (space.table(each.reward, "reward").where(group) + elsewhere for each in members)
    return max(nearest(goal, centre, norm).value or Exact(0) for centre in centres)


def worst_gap(system: System, expert: Expert, effort: int) -> WorstGap:
    require_same_layout(system.space.layout, expert.game)
    require_members(system, "worst_gap")
    columns = Columns(system.n_columns)
    incentives = expert.incentives(system.space, columns, None)
    joined = system.extended([rows.values for rows in incentives], columns)
    ceiling = Ceilings(joined, incentives)
    searches = [_Search(joined, rows, ceiling) for rows in incentives]
    if 0 < len(system.space.parameters) <= _MOST_PARAMETERS:
        members, directions = corners(system)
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
        peaks = [self._peak(row, cheaply=cheaply) for row in range(len(rows.states))]
        if None in peaks:  # the gap is at least each advantage
            self.low, self.member = math.inf, None
            return self.low
        actions = game.action_counts[rows.player]
        most = Rationals.of(peaks)
        table = scatter(game.n_states * actions, (rows.states * actions + rows.actions, most))
        hopes = (Rationals.zeros(game.shape) + table.reshape(game.axis_shape(rows.player))).where(
            game.playable
        )
        self.high = self.deviations.best_response(hopes)[1].max()
        for row in np.argsort(-most.floats)[:_STARTS]:
            self._climb(self._best_for(row).member)
        choices = [np.flatnonzero(own) for own in game.available[rows.player]]
        if self.low < self.high and math.prod(map(len, choices)) * game.n_states <= effort:
            for plan, state in self._promising(choices, hopes):
                self._climb(self._best_against(plan, state).member)
            self.high = self.low
        if cheaply and self.ceiling.could_explain(self.high - self.low):
            return self.run(effort, cheaply=False)
        return self.low

    def _peak(self, row: int, *, cheaply: bool) -> Fraction | None:
        """The most that one advantage can be, or a little more."""
        most = self.ceiling(self.matrix.take(np.array([row])).dense()[0]) if cheaply else None
        return self._best_for(row).value if most is None else most

    def _best_for(self, row: int) -> optima.Optimum:
        return self._best(scatter(len(self.rows.states), (np.array([row]), ones(1))))

    def _promising(
        self, choices: list[Integers], hopes: Rationals
    ) -> Iterator[tuple[Integers, int]]:
        for picks in itertools.product(*choices):
            plan = np.array(picks)[:, None]
            bounds = bellman.evaluate(self.game, self.deviations.following(plan), hopes)
            yield from ((plan, state) for state, bound in enumerate(bounds) if bound > self.low)

    def _climb(self, member: Member | None) -> None:
        """Alternate the best deviation for a reward with the worst reward for a deviation."""
        while member is not None and (found := self.gap(member.reward))[0] > self.low:
            is_rising = found[0] > self.low * _WORTH_A_STEP
            self.low, self.member = found[0], member
            member = self._best_against(found[1], found[2]).member if is_rising else None

    def _best_against(self, plan: Integers, state: int) -> optima.Optimum:
        flows = transpose(bellman.system(self.game, self.deviations.following(plan)))
        visits = linear.solve(flows, scatter(self.game.n_states, (np.array([state]), ones(1))))
        return self._best(
            visits[self.rows.states].where(plan[self.rows.states, 0] == self.rows.actions)
        )

    def _best(self, weights: Rationals) -> optima.Optimum:
        return optima.answer(
            self.system, optima.Question("gain"), combine_rows(weights, self.matrix)
        )

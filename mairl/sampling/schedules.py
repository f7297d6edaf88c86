"""Where to spend samples. Nothing here affects the guarantee, which holds under any schedule.

After N draws a law adds about A / sqrt(N) + B / N to the bound, weighted by how often the worst
deviation meets it. The fewest draws for a given sum are then near (nu A / 2)^(2/3) + sqrt(nu B),
with one multiplier nu. The weights come from multiplicative updates against the bound itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from mairl.sampling.occupancy_bound import ROUGH, OccupancyBound
from mairl.sampling.radii import indicator_variance
from mairl.sampling.worst_row import WorstRowBound, horizon
from verify.integers import Floats

MOST_DRAWS = 1e15  # from one law: beyond this, floats no longer count exactly
_FAR = 100  # a goal this many times the present total is only a waypoint
_REWEIGHTINGS, _ROUGH_REWEIGHTINGS = 12, 4
_CHOICE_RATE, _START_RATE = 4.0, 2.0


class Schedule:
    """Draws for each law, rows first and then states, that grow with one scale."""

    def __init__(self, bound: WorstRowBound, shape: Callable[[float], Floats]) -> None:
        self.bound, self._shape = bound, shape

    def spread(self, total: float) -> Floats:
        """The counts to reach, about `total` in all, and none below what was already drawn."""
        low, high = -200.0, 200.0
        while high - low > 1e-3:
            middle = (low + high) / 2
            low, high = (middle, high) if self._at(middle).sum() < total else (low, middle)
        return np.ceil(self._at(high))

    def _at(self, log_scale: float) -> Floats:
        return np.minimum(
            np.maximum(self._shape(math.exp(log_scale)), self.bound.draws), MOST_DRAWS
        )

    def needed(self, epsilon: float, most: float) -> float:
        """The total at which the bound should reach `epsilon`, or `most` if that is too few."""

        def excess(log_total: float) -> float:
            reached = self.bound.epsilon(self.spread(math.exp(log_total)))
            return math.log(max(reached, 1e-300) / epsilon)

        most = min(most, self._at(200.0).sum())
        low, high = math.log(max(self.bound.draws.sum(), 1)), math.log(max(most, 1))
        if epsilon == 0 or (below := excess(high)) > 0:
            return most
        above = excess(low)
        near = low + math.log(_FAR)
        while high - low > 0.005 and below < -0.003 and not (high > near and below > -0.2):
            # The bound is close to a power law, and a distant goal need only be rough.
            share = min(max(above / (above - below), 0.03), 0.97) if above > 0 else 0.5
            middle = low + share * (high - low)
            if (found := excess(middle)) > 0:
                low, above = middle, found
            else:
                high, below = middle, found
        return math.exp(high)


def uniform_schedule(bound: WorstRowBound) -> Schedule:
    """The same number for every state and every row whose next state is unknown."""
    game = bound.counts.game
    rows = game.playable.ravel() & (game.n_states > 1)
    drawn = np.concatenate([rows, ~game.terminal]).astype(float)
    return Schedule(bound, lambda scale: scale * drawn)


def adaptive_schedule(bound: WorstRowBound, epsilon: float, most: float) -> Schedule:
    """The better of the schedules that suit the two bounds."""
    by_radius = _by_radius(WorstRowBound(bound.counts, bound.risk))
    if not isinstance(bound, OccupancyBound):
        return by_radius
    total = by_radius.needed(epsilon, most)
    by_occupancy = _by_occupancy(bound, epsilon, total)
    return min(by_occupancy, by_radius, key=lambda each: each.bound.epsilon(each.spread(total)))


def _levels(bound: WorstRowBound) -> tuple[Floats, Floats]:
    """Each law's beta, which hardly changes with more draws."""
    rows, players = (
        radius.level(np.maximum(draws, 1)) * radius.is_unknown
        for radius, draws in zip(bound.radius_of, bound.split(bound.draws))
    )
    return rows, players


def _cheapest(bound: WorstRowBound, by_root: Floats, by_count: Floats) -> Schedule:
    """The fewest draws for a given sum of by_root / sqrt(N) + by_count / N."""
    first = (by_root / 2) ** (4 / 3)
    return Schedule(bound, lambda nu: np.sqrt(nu ** (4 / 3) * first + nu * by_count))


def _by_radius(bound: WorstRowBound) -> Schedule:
    """Only each kind's largest radius counts, so the laws of a kind share one radius."""
    rows, players = _levels(bound)
    game = bound.counts.game
    levels = np.concatenate([rows * bound.relevant, players.sum(axis=0)])
    random = np.concatenate([bound.random_rows, bound.mixed_states])
    is_row = np.arange(len(levels)) < len(rows)
    kinds = 2 * is_row + random
    share = levels / np.maximum(np.bincount(kinds, levels)[kinds], 1e-300)
    cost = 2 * np.where(is_row, float(game.discount), 1.0) * horizon(game) ** 2 * levels
    return _cheapest(bound, share * random * np.sqrt(cost * horizon(game)), share * cost)


def _by_occupancy(bound: OccupancyBound, epsilon: float, most: float) -> Schedule:
    strategies = [view.allowed / view.allowed.sum(axis=0) for view in bound.views]
    starts = np.ones((len(strategies) - 1, bound.counts.game.n_states))
    best = schedule = _weighted(bound, strategies, starts, epsilon)
    total, least = schedule.needed(epsilon, most), math.inf
    for _ in range(_ROUGH_REWEIGHTINGS if total > _FAR * bound.draws.sum() else _REWEIGHTINGS):
        totals = bound.totals(bound.step_errors(schedule.spread(total)).both, ROUGH)
        scores = np.array([each.max(axis=0) + totals[-1][0] for each in totals[:-1]])
        if scores.max() < least:
            best, least = schedule, float(scores.max())
        if least == 0:
            break
        starts = _normalised(starts * np.exp(_START_RATE * (scores / scores.max() - 1)), None)
        for player, each in enumerate(totals[:-1]):
            regret = (each - each.max(axis=0)) / scores.max()
            strategies[player] = _normalised(strategies[player] * np.exp(_CHOICE_RATE * regret), 0)
        schedule = _weighted(bound, strategies, starts, epsilon)
    return best


def _normalised(weights: Floats, axis: int | None) -> Floats:
    return weights / weights.sum(axis=axis, keepdims=True)


def _weighted(
    bound: OccupancyBound, strategies: list[Floats], starts: Floats, epsilon: float
) -> Schedule:
    """The cheapest draws against deviators who start and choose with these weights."""
    row_levels, player_levels = _levels(bound)
    row_visits = np.zeros(len(row_levels))
    by_root, by_count = np.zeros((2, player_levels.shape[1]))
    for position, start in enumerate([*starts, starts.sum(axis=0)]):
        view = bound.views[position]
        visits, by_row = view.visits(strategies[position], start)
        row_visits += by_row
        level = player_levels[view.followers].sum(axis=0)
        deviation = bound.action_deviation(position)
        by_root += np.sqrt(2 * level) * (visits * deviation).sum(axis=0)
        by_count += level * bound.action_span * visits.sum(axis=0)
    second_order = 3 * epsilon  # roughly what a unit of total variation adds through tau
    deviation = np.sqrt(bound.variance)
    deviation += second_order * np.sqrt(indicator_variance(bound.likeliest_state))
    row_visits *= bound.discount
    by_root = np.concatenate([row_visits * np.sqrt(2 * row_levels) * deviation, by_root])
    reach = bound.spread.reach + second_order
    by_count = np.concatenate([row_visits * row_levels * reach, by_count])
    return _cheapest(bound, by_root, by_count)

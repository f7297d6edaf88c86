"""The occupancy bound: each row is charged its own error, as often as play can reach it.

For |R| <= 1 the estimated values of two states differ by at most d(x, y), the L1 distance between
their discounted occupancies. That bounds the variance of the next state's value, hence the error u
of one step. U is the most u that a deviator can collect, U0 what following the policy collects, and

    epsilon = max_s (U + U0) + tau (max U + max U0 + 4 Delta) / (1 - tau)

where tau and Delta are of second order. This is theorem B of docs/guarantee.md.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mairl.sampling.choices import Choices, discounted
from mairl.sampling.counts import Counts
from mairl.sampling.radii import indicator_variance, mean_error, variation_bound
from mairl.sampling.worst_row import Guarantee, WorstRowBound, horizon
from verify.integers import Floats

MOST_STATES_COMPARED = 1024  # all pairs of states cost S^3
_BLOCK_ENTRIES = 4_000_000


@dataclass(frozen=True)
class StepErrors:
    """Tables [s, choice]: for each deviating player, and last for following the policy."""

    transitions: list[Floats]
    policy: list[Floats]
    variation: list[Floats]

    @property
    def both(self) -> list[Floats]:
        return [first + second for first, second in zip(self.transitions, self.policy)]


class OccupancyBound(WorstRowBound):
    """The lesser of the occupancy bound and the worst-row bound."""

    def __init__(self, counts: Counts, risk: float) -> None:
        super().__init__(counts, risk)
        game, rows = counts.game, counts.frequencies
        self.discount = float(game.discount)
        policy = [own.floats for own in counts.estimated_policy()]
        players = [*range(game.n_players), None]
        self.views = [Choices(game, rows.floats, policy, player) for player in players]
        self.likeliest_state = np.maximum.reduceat(rows.data.floats, rows.indptr[:-1])
        likeliest = np.array([own.max(axis=1) for own in policy])
        self.likeliest_action = [likeliest[view.followers].prod(axis=0) for view in self.views]
        self.variance, self.reach, span = self._value_spread()
        self.action_span = 2 + self.discount * span

    def _value_spread(self) -> tuple[Floats, Floats, float]:
        """By row, bounds on the variance and reach of the next state's value; and on its span."""
        game, rows = self.counts.game, self.counts.frequencies.floats
        live, moves = (~game.terminal).astype(float), self.views[-1].moves
        variance = np.where(self.random_rows, np.inf, 0.0)
        if game.n_states > MOST_STATES_COMPARED:
            size = self.views[-1].totals(live[:, None])[:, 0]
            farthest = size + size.max()
        else:
            from scipy.spatial.distance import pdist, squareform

            dense = moves if isinstance(moves, np.ndarray) else moves.toarray()
            occupancy = discounted(dense, self.discount, np.diag(live))
            distance = squareform(pdist(np.ascontiguousarray(occupancy), "cityblock"))
            farthest, squares = distance.max(axis=1), distance**2
            needed = np.flatnonzero(self.random_rows & self.relevant)
            for block in np.array_split(needed, 1 + len(needed) * game.n_states // _BLOCK_ENTRIES):
                chances = rows[block].toarray()
                variance[block] = ((chances @ squares) * chances).sum(axis=1) / 2
        span = float(farthest.max())
        variance = np.minimum(variance, indicator_variance(self.likeliest_state) * span**2)
        return variance, rows @ farthest, span

    def step_errors(self, draws: Floats) -> StepErrors:
        rows, players = self.radii(draws)
        by_row = self.discount * mean_error(rows, self.variance, self.reach)
        row_variation = variation_bound(rows, self.likeliest_state)
        by_state = [
            variation_bound(players[view.followers].sum(axis=0), likeliest)[:, None] * view.allowed
            for view, likeliest in zip(self.views, self.likeliest_action)
        ]
        return StepErrors(
            [view.average(by_row) for view in self.views],
            [self.action_span * variation for variation in by_state],
            [view.average(row_variation) + own for view, own in zip(self.views, by_state)],
        )

    def totals(self, costs: list[Floats]) -> list[Floats]:
        return [view.totals(cost) for view, cost in zip(self.views, costs)]

    def epsilon(self, draws: Floats) -> float:
        errors = self.step_errors(draws)
        total = self.totals(errors.both)
        own = _combined(total, self._tau(errors), total[-1].max())
        return min(own, super().guarantee(draws).epsilon)

    def guarantee(self, draws: Floats) -> Guarantee:
        errors, worst_row = self.step_errors(draws), super().guarantee(draws)
        tau, total = self._tau(errors), self.totals(errors.both)
        drift, cap = total[-1].max(), 2 * horizon(self.counts.game)
        epsilon = min(_combined(total, tau, drift), worst_row.epsilon, cap)
        transitions = _combined(self.totals(errors.transitions), tau, 0.0)
        policy = _combined(self.totals(errors.policy), tau, drift)
        return Guarantee(
            epsilon,
            min(transitions, worst_row.transitions, epsilon),
            min(policy, worst_row.policy, epsilon),
        )

    def _tau(self, errors: StepErrors) -> float:
        return self.discount * max(float(each.max()) for each in self.totals(errors.variation))


def _combined(totals: list[Floats], tau: float, drift: float) -> float:
    if tau >= 1:
        return math.inf
    deviating = np.max([each.max(axis=1) for each in totals[:-1]], axis=0)
    following = totals[-1][:, 0]
    second_order = deviating.max() + following.max() + 4 * drift / (1 - tau)
    return float((deviating + following).max() + tau * second_order / (1 - tau))

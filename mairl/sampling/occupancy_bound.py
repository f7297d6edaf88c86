"""The occupancy bound: each row is charged its own error, as often as play can reach it.

The radii, and how far the estimated values can differ, bound the error u of one step. U is the most
u that a deviator can collect, U0 is what following the policy collects, and for |R| <= 1

    epsilon = max_s (U + U0) + tau (max U + max U0 + 4 Delta) / (1 - tau)

where tau and Delta are of second order. This is theorem B of docs/guarantee.md.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mairl.sampling.choices import Deviating, Following
from mairl.sampling.counts import Counts
from mairl.sampling.radii import indicator_variance, mean_error, variation_bound
from mairl.sampling.value_spread import value_spread
from mairl.sampling.worst_row import Guarantee, WorstRowBound, horizon
from verify.float_mdp import FloatPlay
from verify.integers import Floats

ROUGH, _FINE = 3e-3, 1e-8  # accuracies of discounted sums: for a forecast, and for a guarantee


@dataclass(frozen=True)
class StepErrors:
    """Tables [choice, s]: for each deviating player, and last for following the policy."""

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
        policy = counts.estimated_policy()
        play = FloatPlay(counts.estimated_game(), policy)
        self.views: list[Following] = [Deviating(play, player) for player in range(game.n_players)]
        self.views.append(Following(play))
        self.likeliest_state = np.maximum.reduceat(rows.data.floats, rows.indptr[:-1])
        likeliest = np.array([own.floats.max(axis=1) for own in policy])
        self.likeliest_action = [likeliest[view.followers].prod(axis=0) for view in self.views]
        self.spread = value_spread(self.views[-1], self.relevant & (counts.row_draws > 0))
        self.variance = np.minimum(
            self.spread.variance, indicator_variance(self.likeliest_state) * self.spread.span**2
        )
        self.action_span = 2 + self.discount * self.spread.span
        self._offsets = [np.sqrt(view.average(self.spread.offset**2)) for view in self.views]

    def action_deviation(self, position: int, by_row: Floats | None = None) -> Floats:
        """[choice, s]: bounds the standard deviation of R + gamma P V^ over the joint action."""
        unit = np.sqrt(indicator_variance(self.likeliest_action[position]))
        ahead = self.discount * self._offsets[position]
        if by_row is not None:  # the errors of the rows
            ahead += np.sqrt(self.views[position].average(by_row**2))
        return np.minimum(2 * unit + ahead, self.action_span * unit)

    def step_errors(self, draws: Floats) -> StepErrors:
        rows, players = self.radii(draws)
        by_row = self.discount * mean_error(rows, self.variance, self.spread.reach)
        row_variation = variation_bound(rows, self.likeliest_state)
        errors = StepErrors([], [], [])
        for position, (view, likeliest) in enumerate(zip(self.views, self.likeliest_action)):
            radius = players[view.followers].sum(axis=0)
            variation = variation_bound(radius, likeliest) * view.allowed
            deviation = self.action_deviation(position, by_row)
            by_variance = mean_error(radius, deviation**2, self.action_span)
            errors.transitions.append(view.average(by_row))
            errors.policy.append(np.minimum(by_variance, self.action_span * variation))
            errors.variation.append(view.average(row_variation) + variation)
        return errors

    def totals(self, costs: list[Floats], accuracy: float = _FINE) -> list[Floats]:
        return [view.totals(cost, accuracy) for view, cost in zip(self.views, costs)]

    def epsilon(self, draws: Floats) -> float:
        errors = self.step_errors(draws)
        total = self.totals(errors.both, ROUGH)
        own = _combined(total, self._tau(errors, 100 * ROUGH), total[-1].max())
        return min(own, super().guarantee(draws).epsilon)

    def guarantee(self, draws: Floats) -> Guarantee:
        errors, worst_row = self.step_errors(draws), super().guarantee(draws)
        tau, total = self._tau(errors, _FINE), self.totals(errors.both)
        drift, cap = total[-1].max(), 2 * horizon(self.counts.game)
        epsilon = min(_combined(total, tau, drift), worst_row.epsilon, cap)
        transitions = _combined(self.totals(errors.transitions), tau, 0.0)
        policy = _combined(self.totals(errors.policy), tau, drift)
        return Guarantee(
            epsilon,
            min(transitions, worst_row.transitions, epsilon),
            min(policy, worst_row.policy, epsilon),
        )

    def _tau(self, errors: StepErrors, accuracy: float) -> float:
        totals = self.totals(errors.variation, accuracy)
        return self.discount * max(float(each.max()) for each in totals)


def _combined(totals: list[Floats], tau: float, drift: float) -> float:
    if tau >= 1:
        return math.inf
    deviating = np.max([each.max(axis=0) for each in totals[:-1]], axis=0)
    following = totals[-1][0]
    second_order = deviating.max() + following.max() + 4 * drift / (1 - tau)
    return float((deviating + following).max() + tau * second_order / (1 - tau))

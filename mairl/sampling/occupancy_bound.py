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

from mairl.sampling.choices import Choices
from mairl.sampling.counts import Counts
from mairl.sampling.radii import indicator_variance, mean_error, variation_bound
from mairl.sampling.value_spread import value_spread
from mairl.sampling.worst_row import Guarantee, WorstRowBound, horizon
from verify.integers import Floats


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
        self.spread = value_spread(game, rows.floats, self.views[-1], self.relevant)
        self.variance = np.minimum(
            self.spread.variance, indicator_variance(self.likeliest_state) * self.spread.span**2
        )
        self.action_span = 2 + self.discount * self.spread.span

    def action_deviation(self, position: int, by_row: Floats) -> Floats:
        """[s, choice]: bounds the standard deviation of R + gamma P V^ over the joint action."""
        view = self.views[position]
        unit = np.sqrt(indicator_variance(self.likeliest_action[position]))[:, None]
        ahead = self.discount * np.sqrt(view.average(self.spread.offset**2))
        ahead += np.sqrt(view.average(by_row**2))
        return np.minimum(2 * unit + ahead, self.action_span * unit)

    def step_errors(self, draws: Floats) -> StepErrors:
        rows, players = self.radii(draws)
        by_row = self.discount * mean_error(rows, self.variance, self.spread.reach)
        row_variation = variation_bound(rows, self.likeliest_state)
        errors = StepErrors([], [], [])
        for position, (view, likeliest) in enumerate(zip(self.views, self.likeliest_action)):
            radius = players[view.followers].sum(axis=0)[:, None] * np.ones(view.allowed.shape)
            variation = variation_bound(radius, likeliest[:, None]) * view.allowed
            deviation = self.action_deviation(position, by_row)
            by_variance = mean_error(radius, deviation**2, self.action_span)
            errors.transitions.append(view.average(by_row))
            errors.policy.append(np.minimum(by_variance, self.action_span * variation))
            errors.variation.append(view.average(row_variation) + variation)
        return errors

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

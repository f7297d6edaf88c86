"""The worst-row bound: every step is charged the largest radius (theorem A, docs/guarantee.md).

With H = 1 / (1 - gamma), x the largest radius of a row that one deviation can reach, y the largest
of those that showed two outcomes, and x', y' likewise for the summed radii of the players,

    eps_P  = 2 (sqrt(2 gamma y H^3) + 2 gamma H^2 x) / (1 - gamma H sqrt(2 y))
    eps_pi = 2 (sqrt(2 y' H^3) + 2 H^2 x') / (1 - gamma H sqrt(2 y'))

bound how far the Nash gap of any reward with |R| <= 1 moves when P, or pi, is estimated.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mairl.sampling.counts import Counts
from mairl.sampling.radii import Radius
from verify.game import Game
from verify.integers import Floats


@dataclass(frozen=True)
class Guarantee:
    """The bounds of G1 to G3, which all hold with probability 1 - delta."""

    epsilon: float  # either feasible set explains the other model's expert to within this gap
    transitions: float  # the part from estimating the transitions alone
    policy: float  # the part from estimating the policy alone


def horizon(game: Game) -> float:
    return float(1 / (1 - game.discount))


def worst_row_error(
    x: float, y: float, x_policy: float, y_policy: float, discount: float
) -> tuple[float, float]:
    """Return eps_P and eps_pi for rewards bounded by 1."""
    steps = 1 / (1 - discount)

    def error(linear: float, quadratic: float, weight: float) -> float:
        if weight == 0:
            return 0.0
        if math.isinf(linear) or (kept := 1 - discount * steps * math.sqrt(2 * quadratic)) <= 0:
            return 2 * steps
        moved = math.sqrt(2 * weight * quadratic * steps**3) + 2 * weight * steps**2 * linear
        return min(2 * moved / kept, 2 * steps)

    return error(x, y, discount), error(x_policy, y_policy, 1.0)


class WorstRowBound:
    """The bound for rewards within 1, now or after more draws that keep the frequencies.

    Draws are one vector: the rows, then the states.
    """

    def __init__(self, counts: Counts, risk: float) -> None:
        self.counts, self.risk, game = counts, risk, counts.game
        self.draws = np.concatenate([counts.row_draws, counts.state_draws]).astype(float)
        strays = sum(
            ((own == 0) & own.any(axis=1, keepdims=True)).reshape(game.axis_shape(player))
            for player, own in enumerate(counts.actions)
        )
        self.relevant = (np.asarray(strays) <= 1).ravel() & (counts.row_laws.outcomes > 1)
        self.radius_of = [
            Radius(laws.distinct, laws.outcomes, risk)
            for laws in (counts.row_laws, counts.player_laws)
        ]
        self.random_rows = counts.row_laws.distinct > 1
        self.mixed_states = (counts.player_laws.distinct > 1).any(axis=0)

    def split(self, draws: Floats) -> tuple[Floats, Floats]:
        return draws[: len(self.relevant)], draws[len(self.relevant) :]

    def radii(self, draws: Floats) -> tuple[Floats, Floats]:
        rows, players = (radius(own) for radius, own in zip(self.radius_of, self.split(draws)))
        return rows, players

    def guarantee(self, draws: Floats) -> Guarantee:
        rows, players = self.radii(draws)
        states, game = players.sum(axis=0), self.counts.game
        transitions, policy = worst_row_error(
            rows[self.relevant].max(initial=0),
            rows[self.relevant & self.random_rows].max(initial=0),
            states.max(),
            states[self.mixed_states].max(initial=0),
            float(game.discount),
        )
        return Guarantee(min(transitions + policy, 2 * horizon(game)), transitions, policy)

    def epsilon(self, draws: Floats) -> float:
        return self.guarantee(draws).epsilon

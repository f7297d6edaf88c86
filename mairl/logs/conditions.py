"""The equilibrium conditions g(θ) <= 0, each known to within an interval.

For any one model g is affine in θ. So bounds on g at an anchor a, and on its slopes, give a cut
that every θ in the true feasible set satisfies:

    low(a) + Σ_k min(low_slope_k (θ_k - a_k), high_slope_k (θ_k - a_k)) <= 0.
"""

from __future__ import annotations

import numpy as np

from mairl.logs.enclosures import Enclosure
from mairl.logs.laws import Evidence
from mairl.logs.rewards import RewardModel
from verify.integers import Floats

_ROUNDING = 1e-13  # of a reward, times the horizon squared; some 500 units in the last place


class Conditions:
    """D(s, b) <= slack in every visited state. With a slack of None, D = 0 for actions seen too."""

    def __init__(self, evidence: Evidence, model: RewardModel, slack: float | None) -> None:
        self.model, self.slack = model, slack or 0.0
        self.enclosures = {
            player: Enclosure(evidence, player, is_best_responding=slack is None)
            for player in model.players
        }
        self.rounding = _ROUNDING * float(1 / (1 - model.game.discount)) ** 2
        low, high, margins = self._bounds(np.eye(len(model.names) + 1))
        self.origin = low[:, 0] - self.slack, high[:, 0] - self.slack
        self.slopes, self.margins = (low[:, 1:], high[:, 1:]), margins

    def at(self, point: Floats) -> tuple[Floats, Floats]:
        low, high, _ = self._bounds(np.append(1, point)[None])
        return low[:, 0] - self.slack, high[:, 0] - self.slack

    def _bounds(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Bounds [condition, m] for m combinations of the model's tables, and their margins."""
        lows, highs, margins = [], [], []
        for player, enclosure in self.enclosures.items():
            tables = self.model.tables[player]
            low, high = (end.swapaxes(1, 2) for end in enclosure.advantages(weights @ tables))
            lows += [low[enclosure.at_most], -high[enclosure.at_least]]
            highs += [high[enclosure.at_most], -low[enclosure.at_least]]
            margin = self.rounding * (abs(weights) @ abs(tables).max(axis=1))
            margins.append(np.tile(margin, (len(lows[-2]) + len(lows[-1]), 1)))
        margin = np.concatenate(margins)
        return np.concatenate(lows) - margin, np.concatenate(highs) + margin, margin

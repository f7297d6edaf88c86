"""The estimated game as one player sees it: a Markov decision process over its own choices.

Tables are [choice, s]. Any v whose Bellman residual is at most r has v + r / (1 - γ) above the true
values, so an inexact solve errs on the safe side.
"""

from __future__ import annotations

import math

import numpy as np

from mairl.sampling.resolvent import state_visits
from verify.bellman import in_player_order, own_first
from verify.float_deviations import FloatDeviations
from verify.float_mdp import FloatPlay, centred, span
from verify.integers import Floats

_ROUGH_VISITS = 0.03  # they only steer the draws


class Following:
    """Everyone follows the policy, so that each state has a single choice."""

    def __init__(self, play: FloatPlay) -> None:
        self.play, game = play, play.model.game
        self.horizon = float(1 / (1 - game.discount))
        self.followers = np.ones(game.n_players, bool)
        self.allowed = np.ones((1, game.n_states), bool)
        self._guess = np.zeros(game.n_states)  # the last values, for costs of size 1

    def average(self, by_row: Floats) -> Floats:
        return self.play.chain.expected(by_row)[None]

    def totals(self, costs: Floats, accuracy: float) -> Floats:
        """An upper bound on the most discounted cost that can be collected after each choice.

        It is too high by about `accuracy` times the largest cost, at most.
        """
        if not (size := costs.max()):
            return costs
        earned = np.where(self.allowed, costs / size, -np.inf)
        values, tolerance, before = self._guess, accuracy / self.horizon, math.inf
        while True:  # plain sweeps are the cheapest, for as long as each gains much
            totals = earned + self._ahead(values)
            best = totals.max(axis=0)
            if (error := span(best - values)) <= tolerance:
                break
            values = centred(best)
            if not error < before / 2:
                values = self._values(earned, values, tolerance)
                totals = earned + self._ahead(values)
                break
            before = error
        self._guess = values
        totals += (self.horizon - 1) * (totals.max(axis=0) - values).max()
        return np.asarray(size * np.maximum(totals, 0))

    def visits(self, strategy: Floats, start: Floats) -> tuple[Floats, Floats]:
        """The discounted visits of each choice and of each row, under these chances of choices."""
        joint = self._joint(strategy).reshape(len(start), -1)
        by_state = state_visits(self.play.model, joint, start, _ROUGH_VISITS)
        return strategy * by_state, (joint * by_state[:, None]).ravel()

    def _values(self, earned: Floats, guess: Floats, tolerance: float) -> Floats:
        return self.play.chain.relative_values(earned[0], guess, tolerance)

    def _ahead(self, values: Floats) -> Floats:
        return self.play.chain.step @ values

    def _joint(self, strategy: Floats) -> Floats:
        return self.play.joint


class Deviating(Following):
    """One player picks among its actions while the others follow the policy."""

    def __init__(self, play: FloatPlay, player: int) -> None:
        super().__init__(play)
        self._own = FloatDeviations(play, player)
        self._own.steps = self._own.steps.multiplied_out()  # it serves hundreds of sweeps
        self.followers[player] = False
        self.allowed = self._own.game.available[player].T

    def average(self, by_row: Floats) -> Floats:
        table = own_first(by_row.reshape(self._own.game.shape), self._own.player)
        return np.asarray(np.einsum("sk,sbk->bs", self._own.weights[:, 0], table) * self.allowed)

    def _values(self, earned: Floats, guess: Floats, tolerance: float) -> Floats:
        obeying = earned[0]  # a stand-in: it is read for coarse equilibria alone
        return self._own.best_response(earned[:, :, None], obeying, guess, tolerance)[1]

    def _ahead(self, values: Floats) -> Floats:
        return (self._own.steps @ values).reshape(self.allowed.shape)

    def _joint(self, strategy: Floats) -> Floats:
        table = strategy.T[:, :, None] * self._own.weights
        return in_player_order(table, self._own.player, self._own.game.shape)

"""Best responses in floats, by modified policy iteration. Nothing here decides a verdict."""

from __future__ import annotations

import math

import numpy as np

from verify.bellman import OBEY, own_first
from verify.float_mdp import FloatPlay, Recurrence, centred, merged, noise, span
from verify.integers import Floats, Integers


class FloatDeviations:
    """One player's decision problem: a row of discounted transitions per option, state and signal.

    The options are its actions, and under "coarse" also obeying, which comes last.
    """

    def __init__(self, play: FloatPlay, player: int, concept: str = "nash") -> None:
        self.play, self.model, self.player, self.concept = play, play.model, player, concept
        game = self.game = play.model.game
        told = own_first(play.joint, player)
        self.weights = told if concept == "correlated" else np.einsum("sgk->sk", told)[:, None]
        self.marginal = np.einsum("sgk->gs", told)
        rows = own_first(np.arange(told.size).reshape(game.shape), player)
        self.matrix = self.model.mixtures(rows.transpose(1, 0, 2), self.weights)
        if concept == "coarse":
            self.matrix = self.model.stacked(self.matrix, play.chain.matrix)

    def rewards(self, reward: Floats) -> Floats:
        """What each option earns at once, [option, s, g]; minus infinity if it is unavailable."""
        earned = np.einsum("sgk,sbk->bsg", self.weights, own_first(reward, self.player), order="C")
        if not self.game.all_playable:
            earned[~self.game.available[self.player].T] = -np.inf
        if self.concept == "coarse":
            return np.concatenate([earned, self.play.chain.expected(reward)[None, :, None]])
        return earned

    def best_response(
        self, rewards: Floats, values: Floats, tolerance: float
    ) -> tuple[Integers, Floats, Floats]:
        """A plan[s, g], its values up to a constant, and their residual."""
        picks, rows = None, np.arange(rewards[0].size)
        lookahead, smallest, stalls, rounds_left = 0, math.inf, 0, 200 + 2 * len(values)
        while True:
            options, worth = self._sweep(rewards, values)
            size, margin, earlier = span(worth - values), noise(values), picks
            if (
                size <= max(tolerance, 4 * margin)
                or stalls > 2
                or not (rounds_left and size < math.inf)
            ):
                return self._plan(options, worth, margin), values, worth - values
            # Along a corridor a plan improves by one state a step; plain sweeps are the cheapest.
            lookahead = min(2 * lookahead + 1, 64) if size > smallest / 2 else 0
            for _ in range(lookahead // 4):
                options, worth = self._sweep(rewards, worth)
            picks = options.argmax(0).ravel() * len(rows) + rows
            is_same = earlier is not None and np.array_equal(picks, earlier)
            if not is_same:
                policy = Recurrence(self.model, merged(self.matrix[picks], rewards.shape[2]))
                earned = rewards.ravel()[picks].reshape(len(values), -1).sum(1)
            stalls = stalls + 1 if size >= smallest and (is_same or size < 1e3 * margin) else 0
            smallest, rounds_left = min(size, smallest), rounds_left - 1
            accuracy = max(tolerance / 2, 0 if is_same else min(size / 50, size**2))
            values = policy.relative_values(earned, centred(worth), accuracy)

    def _sweep(self, rewards: Floats, values: Floats) -> tuple[Floats, Floats]:
        options = (self.matrix @ values).reshape(rewards.shape)
        options += rewards
        return options, options.max(0).sum(1)

    def _plan(self, options: Floats, worth: Floats, margin: float) -> Integers:
        """The best options, or obeying wherever that is within `margin` of them."""
        plan, options = options.argmax(0), np.where(options == -np.inf, 0, options)
        if self.concept == "coarse":
            obeyed = options[-1, :, 0]
        elif self.concept == "correlated":
            obeyed = np.einsum("gsg->s", options)
        else:
            obeyed = np.einsum("bs,bs->s", self.marginal, options[..., 0])
        plan[worth <= obeyed + margin] = OBEY
        return plan

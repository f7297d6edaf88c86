"""Best responses in floats, by modified policy iteration. Nothing here decides a verdict."""

from __future__ import annotations

import math

import numpy as np

from verify.bellman import OBEY, in_player_order, own_first
from verify.float_mdp import Chain, FloatPlay, Recurrence, centred, noise, span
from verify.integers import Floats, Integers

# Above this residual plans still change, and quick plain sweeps beat building their chains.
_UNSETTLED = 1e-3
_FEW_ACTIONS = 16


class FloatDeviations:
    """One player's decision problem: discounted transitions for each action, state and signal."""

    def __init__(self, play: FloatPlay, player: int, concept: str = "nash") -> None:
        self.play, self.model, self.player, self.concept = play, play.model, player, concept
        game = self.game = play.model.game
        told = self.told = own_first(play.joint, player)
        self.weights = told if concept == "correlated" else np.einsum("sgk->sk", told)[:, None]
        self.marginal = np.einsum("sgk->gs", told)
        rows = own_first(np.arange(told.size, dtype=np.int32).reshape(game.shape), player)
        self.steps = self.model.mixture(rows.transpose(1, 0, 2), self.weights)

    def rewards(self, reward: Floats) -> Floats:
        """What each action earns at once, [b, s, g]; minus infinity if it is unavailable."""
        earned = np.einsum("sgk,sbk->bsg", self.weights, own_first(reward, self.player), order="C")
        if not self.game.all_playable:
            earned[~self.game.available[self.player].T] = -np.inf
        return earned

    def best_response(
        self, rewards: Floats, obeying: Floats, values: Floats, tolerance: float
    ) -> tuple[Integers, Floats, Floats]:
        """A plan[s, g], its values up to a constant, and their residual.

        `rewards` is what the actions earn at once, and `obeying` what the policy does.
        """
        plan, lookahead, smallest, stalls = None, 0, math.inf, 0
        for rounds_left in reversed(range(200 + 2 * len(values))):
            options, obeyed, worth = self._sweep(rewards, obeying, values)
            size, margin, earlier = span(worth - values), noise(values), plan
            is_stuck = stalls > 2 or not rounds_left or not size < math.inf
            if size <= max(tolerance, 4 * margin) or is_stuck:
                break
            if plan is None and _UNSETTLED < size < smallest * 0.6 and not self.model.is_dense:
                values, smallest = centred(worth), size
                continue
            # Along a corridor a plan improves by one state a step; plain sweeps are the cheapest.
            lookahead = min(2 * lookahead + 1, 64) if size > smallest / 2 else 0
            for _ in range(lookahead // 4):
                options, obeyed, worth = self._sweep(rewards, obeying, worth)
            plan = _best(options)
            if obeyed is not None:
                plan[worth == obeyed] = OBEY
            is_same = earlier is not None and np.array_equal(plan, earlier)
            if not is_same:
                policy, earned = self._following(plan, rewards, obeying)
            stalls = stalls + 1 if size >= smallest and (is_same or size < 1e3 * margin) else 0
            smallest = min(size, smallest)
            accuracy = max(tolerance / 2, 0 if is_same else min(size / 50, size**2))
            values = policy.relative_values(earned, centred(worth), accuracy)
        plan = _best(options)
        plan[worth <= (self._obeyed(options) if obeyed is None else obeyed) + margin] = OBEY
        return plan, values, worth - values

    def _sweep(
        self, rewards: Floats, obeying: Floats, values: Floats
    ) -> tuple[Floats, Floats | None, Floats]:
        """The worth of each action, of obeying if that can beat them all, and of the best."""
        options = (
            (self.steps @ values).reshape(rewards.shape) + rewards if values.any() else rewards
        )
        best = options.max(0)
        worth = best.sum(1) if best.shape[1] > 1 else best[:, 0]
        if self.concept != "coarse":
            return options, None, worth
        obeyed = obeying + self.play.chain.step @ values
        return options, obeyed, np.maximum(worth, obeyed)

    def _obeyed(self, options: Floats) -> Floats:
        if not self.game.all_playable:
            options = np.where(options == -np.inf, 0, options)
        if self.concept == "correlated":
            return np.einsum("gsg->s", options)
        return np.einsum("bs,bs->s", self.marginal, options[..., 0])

    def _following(
        self, plan: Integers, rewards: Floats, obeying: Floats
    ) -> tuple[Recurrence, Floats]:
        """The chain of a plan, and what it earns at once."""
        picks = plan * plan.size + np.arange(plan.size).reshape(plan.shape)
        earned = np.einsum("sg->s", rewards.ravel()[picks])
        if self.concept != "coarse":
            return Recurrence(self.model, self.steps.sums(picks)), earned
        obeys = plan == OBEY
        moved = (plan == np.arange(len(rewards)))[:, :, None] * self.weights
        joint = in_player_order(
            np.where(obeys[..., None], self.told, moved), self.player, self.game.shape
        )
        return Chain(self.model, joint), np.where(obeys[:, 0], obeying, earned)


def _best(options: Floats) -> Integers:
    """`options.argmax(0)`, which is slow along a short first axis."""
    if len(options) > _FEW_ACTIONS:
        return options.argmax(0)
    best, plan = options.max(0), np.zeros(options.shape[1:], dtype=np.int64)
    is_behind = np.ones(plan.shape, dtype=bool)
    for own in options[:-1]:
        is_behind &= own < best
        plan += is_behind
    return plan

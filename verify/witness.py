"""Proofs about one player's gap: two vectors and the bounds that their residuals give.

Take any v and w, and let δ_v = T_σ v - v and δ_w = T* w - w be their Bellman residuals under the
policy and under the best deviation. Both operators are monotone and turn a constant c into γc,
so with H = 1/(1-γ), in every state

    W - V  lies in  w - v + H·[min δ_w - max δ_v, max δ_w - min δ_v].

If v = V and w = W the interval is a point.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from verify import bellman
from verify.bellman import Deviations
from verify.float_deviations import FloatDeviations
from verify.float_mdp import ROUNDING, Chain, centred, noise, span
from verify.integers import Floats, Integers
from verify.mixtures import FloatGame
from verify.numbers import binary_exponent
from verify.rationals import Rationals
from verify.threads import together

Interval = tuple[Fraction, Fraction]


@dataclass(frozen=True)
class Witness:
    values: Rationals  # v
    best_values: Rationals  # w
    plan: Integers  # a deviation that gains at least the lower bound
    state: int  # where w - v is largest
    gap: Interval
    start_gap: Interval | None


def _witness(
    start: Rationals | None, v: Rationals, w: Rationals, plan: Integers, slack: Interval
) -> Witness:
    gains = w - v
    state = gains.argmax()

    def around(centre: Fraction) -> Interval:
        return max(Fraction(0), centre + slack[0]), centre + slack[1]

    start_gap = None
    if start is not None:
        support = start.signs.nonzero()[0]
        start_gap = around((start[support] * gains[support]).sum())
    return Witness(v, w, plan, state, around(gains[state]), start_gap)


def exact_witness(
    deviations: Deviations, reward: Rationals, values: Rationals, rough: Witness | None
) -> Witness:
    """The witness with no residual, from the exact values and perhaps a rough witness."""
    game = deviations.game
    if rough is not None and rough.gap[0] > 0:
        plan, best = deviations.best_response(reward, rough.plan)
    else:
        plan, best = deviations.greedy(bellman.action_values(game, reward, values))
        if game.discount != 0 and (plan != bellman.OBEY).any():
            plan, best = deviations.best_response(reward, plan)
        elif game.discount != 0:
            best = values
    return _witness(game.start, values, best, plan, (Fraction(0), Fraction(0)))


class FloatWitness:
    """Witnesses from floats alone, with every rounding error bounded. Each starts from the last."""

    def __init__(self, deviations: FloatDeviations, reward: Rationals) -> None:
        self.deviations, self.game, self.chain = deviations, deviations.game, deviations.play.chain
        self.table = reward
        self.reward, exponent = reward.scaled_floats()
        self.unit = Fraction(2) ** exponent
        self.earned = self.chain.expected(self.reward)
        self.rewards = deviations.rewards(self.reward)
        self.v = self.w = np.zeros(self.game.n_states)
        self.horizon, self.may_hold = bellman.horizon(self.game), False

    @cached_property
    def is_constant(self) -> bool:
        counted = ... if self.game.all_playable or self.game.terminal.any() else self.game.playable
        if span(self.reward[counted]) > 1e-12:
            return False
        return self.table[counted].max() == self.table[counted].min()

    def within(self, width: Fraction) -> Witness | None:
        """A witness about as narrow as `width`, or as near to that as floats can prove."""
        if self.is_constant:  # every policy earns the same
            zeros = Rationals.zeros(len(self.v))
            obey = np.full(self.rewards.shape[1:], bellman.OBEY)
            return _witness(self.game.start, zeros, zeros, obey, (Fraction(0), Fraction(0)))
        tolerance = float(min(width / self.unit / self.horizon / Fraction(5, 2), Fraction(1)))

        @np.errstate(all="ignore")
        def obeying() -> tuple[Floats, Floats]:
            v = self.chain.relative_values(self.earned, self.v, tolerance)
            return v, self.earned + self.chain.step @ v - v

        @np.errstate(all="ignore")
        def deviating() -> tuple[Integers, Floats, Floats]:
            return self.deviations.best_response(self.rewards, self.earned, self.w, tolerance)

        if self.may_hold:  # then W is likely to be V
            self.v, residual = self.w, _ = obeying()
            plan, self.w, best_residual = deviating()
        else:
            found = together([obeying, deviating], worthwhile=self.chain.model.is_large)
            (self.v, residual), (plan, self.w, best_residual) = found
        if not np.isfinite(span(residual) + span(best_residual)):
            return None
        error = Fraction(self._rounding_error(self.v) + self._rounding_error(self.w))
        low = Fraction(best_residual.min()) - Fraction(residual.max()) - error
        high = Fraction(best_residual.max()) - Fraction(residual.min()) + error
        scale = self.horizon * self.unit
        v, w = dyadic(self.v, self.unit), dyadic(self.w, self.unit)
        witness = _witness(self.game.start, v, w, plan, (low * scale, high * scale))
        self.may_hold = witness.gap[0] == 0
        return witness

    def _rounding_error(self, values: Floats) -> float:
        """How far a float residual can be from the exact residual of `dyadic(values)`.

        It is a weighted mean of terms no larger than 1 + 2·max|v|, and each rounding moves it by
        at most that times ROUNDING. A distribution over m outcomes is off by at most 2m + 4
        roundings, closing included, and a sum of m terms by m. The rest covers γ, the reward,
        products, second-order terms and underflow, and `noise` a near-tie settled by obeying.
        """
        game, successors = self.game, self.chain.model.most_successors
        outcomes = successors + game.n_joint + sum(game.action_counts)
        terms = game.n_joint + (
            game.n_states if self.chain.model.is_dense else game.n_joint * successors
        )
        roundings = 2 * outcomes + terms + game.n_joint + 5 * game.n_players + 24
        return roundings * ROUNDING * (1 + 2 * float(np.abs(values).max())) + noise(values)


def dyadic(floats: Floats, unit: Fraction) -> Rationals:
    """`floats * unit`, to 60 bits of the largest entry."""
    shift = 60 - math.frexp(max(np.abs(floats).max(), 2.0**-60))[1]
    return Rationals(np.rint(np.ldexp(floats, shift)).astype(np.int64)) * (
        unit / Fraction(2) ** shift
    )


def refined_witness(
    deviations: Deviations, model: FloatGame, reward: Rationals, plan: Integers, width: Fraction
) -> Witness:
    """A witness of any width: floats propose corrections, and residuals are exact."""
    game, horizon = deviations.game, bellman.horizon(deviations.game)
    # With values this accurate, switching to the greedy plan ends within the width.
    accuracy = width / horizon**3 / 16
    v, residual = refined_values(model, deviations.joint, reward, accuracy, None)
    w = v
    while True:
        w, _ = refined_values(model, deviations.following(plan), reward, accuracy, w)
        plan, worth = deviations.greedy(bellman.action_values(game, reward, w))
        best_residual = worth - w
        low = horizon * (best_residual.min() - residual.max())
        high = horizon * (best_residual.max() - residual.min())
        if high - low <= width:
            return _witness(game.start, v, w, plan, (low, high))


def refined_values(
    model: FloatGame,
    joint: Rationals,
    reward: Rationals,
    accuracy: Fraction,
    start: Rationals | None,
) -> tuple[Rationals, Rationals]:
    """Values up to a constant, and their residual, which spans at most `accuracy`."""
    game, chain = model.game, Chain(model, joint.floats)
    system, earned = bellman.system(game, joint), bellman.expected(joint, reward)
    values = Rationals.zeros(game.n_states) if start is None else start
    previous = None
    while True:
        residual = earned - system @ values
        lowest = residual.min()
        size = residual.max() - lowest
        if size <= accuracy:
            return values, residual
        if previous is not None and size > previous / 2:  # γ is too near 1 for floats
            return bellman.evaluate(game, joint, reward), Rationals.zeros(game.n_states)
        unit = Fraction(2) ** binary_exponent(size)
        scaled = centred(((residual - lowest) / unit).floats)
        with np.errstate(all="ignore"):
            correction = chain.relative_values(scaled, np.zeros_like(scaled), 0)
        values, previous = values + dyadic(np.nan_to_num(correction), unit), size

"""One stationary equilibrium of any Markov game, in floats.

From almost any prior, the curve of logit equilibria leads to a Nash equilibrium, and near its end
Newton's method jumps there. The curve winds more the more states there are, since every state's
turns disturb the others. So in a large game, damped value iteration goes first. It often finds an
equilibrium itself; if not, it settles all but a few states, and a curve that starts from its
policy winds only for those. Each failed attempt doubles the effort of the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import MarkovCurve
from mairl.solvers.nash_equations import polish, scores_near, scores_of
from mairl.solvers.responses import take_turns
from mairl.solvers.stages import FloatGame, FloatPolicy
from mairl.solvers.sweeps import sweep
from verify.deadline import NEVER, Deadline
from verify.game import Game
from verify.integers import Floats

FEW_STATES = 8
FIRST_ROUNDS = 300
FIRST_SWEEPS = 40
LAST_PRECISION = 1e13


def stationary_candidates(
    game: Game, reward: Any, *, seed: int = 0, deadline: Deadline = NEVER
) -> Iterator[FloatPolicy]:
    """Equilibria to float precision, endless and maybe repeated. `equilibria` proves them."""
    model, rng = FloatGame.of(game, reward).in_units(), np.random.default_rng(seed)
    for policy in _attempts(model, rng, deadline):
        if policy is not None:
            yield model.actions.split(policy)


def _attempts(
    game: FloatGame, rng: np.random.Generator, deadline: Deadline
) -> Iterator[Floats | None]:
    states, shape = len(game.reward), game.available.shape
    policy = game.actions.greedy(rng.random(shape), game.available)
    yield take_turns(game, policy, deadline, laps=3)
    relaxation = _Relaxation(game, policy, rng, deadline)
    for attempt in count():
        effort, prior = 2 ** min(attempt, 20), rng.normal(scale=0.3, size=shape)
        if states > FEW_STATES:
            yield relaxation.run(FIRST_SWEEPS + effort * states**2 // 200)
            prior = np.log(relaxation.policy + 1e-5) + prior * (1e-3 if attempt % 3 < 2 else 1)
        yield follow(game, prior, deadline, rounds=FIRST_ROUNDS * effort)


@np.errstate(all="ignore")
def follow(game: FloatGame, prior: Floats, deadline: Deadline, *, rounds: int) -> Floats | None:
    """The equilibrium at the end of this prior's curve, or None if it is lost or too long."""
    actions, curve = game.actions, MarkovCurve(game, prior)
    tracker, precision = Tracker(curve, curve.start(), deadline), 30.0
    while precision < LAST_PRECISION:
        arrived = tracker.advance(precision, rounds=rounds - tracker.rounds)[0]
        scores, values, reached = curve.unpack(tracker.points)
        guess = scores_near(actions, game.payoffs(values), actions.softmax(scores, game.available))
        policy = polish(game, guess, values)
        if policy is not None or not arrived:
            return policy
        precision = 3 * reached
    return None


class _Relaxation:
    """Value iteration in which a state whose value swings to and fro moves ever more slowly.

    A jump in one value upsets the stage games that lead to it, and they upset others. Slowing the
    restless states lets the rest settle.
    """

    def __init__(
        self, game: FloatGame, policy: Floats, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self.game, self.policy, self.rng, self.deadline = game, policy, rng, deadline
        self.values = np.zeros(game.reward.shape[:2])
        self.pulls = np.zeros_like(self.values)
        self.rates = np.full(len(policy), 0.5)

    @np.errstate(all="ignore")
    def run(self, sweeps: int) -> Floats | None:
        """An equilibrium, if one comes within reach of Newton's method in so many more sweeps."""
        game, calm = self.game, 0
        for _ in range(sweeps):
            self.policy, worth, lost = sweep(
                game, self.policy, self.values, self.rng, self.deadline, tries=8, steps=1
            )
            calm = 0 if lost else calm + 1
            if calm.bit_count() == 1:
                scores = scores_of(game.actions, game.payoffs(self.values), self.policy)
                if (found := polish(game, scores, self.values, patience=2)) is not None:
                    return found
            self._move(worth - self.values)
        return None

    def _move(self, change: Floats) -> None:
        # A constant added to a player's values changes no stage game, so it may leap to its limit.
        drift = change.mean(axis=0)
        pulls = change - drift
        swings = (np.vecdot(pulls, self.pulls) < 0) & (np.abs(pulls).max(axis=1) > 0.1)
        self.rates = np.clip(self.rates * np.where(swings, 0.4, 1.04), 0.01, 0.7)
        self.values += self.rates[:, None] * pulls + drift / (2 * (1 - self.game.discount))
        self.pulls = pulls

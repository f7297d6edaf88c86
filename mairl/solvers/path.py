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
MANY_STATES = 150
FIRST_ROUNDS = 300
FIRST_SWEEPS = 40
LAST_PRECISION = 1e13
RELAXATION = 0.5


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
    values = np.zeros(game.reward.shape[:2])
    for attempt in count():
        effort, prior = 2 ** min(attempt, 20), rng.normal(scale=0.3, size=shape)
        if states > FEW_STATES:
            sweeps = FIRST_SWEEPS * (1 if states <= MANY_STATES else 8)
            found, policy, values = _relax(game, policy, values, rng, deadline, sweeps)
            yield found
            prior = np.log(policy + 1e-5) + prior * (1e-3 if attempt % 3 < 2 else 1)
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


@np.errstate(all="ignore")
def _relax(
    game: FloatGame,
    policy: Floats,
    values: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    sweeps: int,
) -> tuple[Floats | None, Floats, Floats]:
    """Damped value iteration: an equilibrium if it meets one, and where it stopped."""
    calm = 0
    for _ in range(sweeps):
        policy, worth, lost = sweep(game, policy, values, rng, deadline, tries=8, steps=1)
        calm = 0 if lost else calm + 1
        if calm.bit_count() == 1:
            scores = scores_of(game.actions, game.payoffs(values), policy)
            if (found := polish(game, scores, values, patience=2)) is not None:
                return found, policy, values
        # A constant added to a player's values changes no stage game, so it may leap to its limit.
        change = worth - values
        drift = change.mean(axis=0) * game.discount / (1 - game.discount)
        values = values + RELAXATION * (change + drift)
    return None, policy, values

"""One stationary equilibrium of any Markov game, in floats.

From almost any prior, the curve of logit equilibria leads to a Nash equilibrium, and near its end
Newton's method jumps there. But the curve winds more the more states there are, since every state's
turns disturb the others. So two quicker searches with no such promise go first: best responses in
turn, and `settling`. Each failed attempt doubles the effort of the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import MarkovCurve
from mairl.solvers.nash_equations import polish, scores_near
from mairl.solvers.responses import take_turns
from mairl.solvers.settling import Relaxation, settle
from mairl.solvers.stages import FloatPolicy, StageGames
from verify.deadline import NEVER, Deadline
from verify.game import Game
from verify.integers import Floats

SWEEPS = 30
GROUP_STEPS = 50
FEW_STATES = 8
FIRST_ROUNDS = 300
CURVE_STATES = 40  # that the first allowance of rounds can be expected to cover
LAST_PRECISION = 1e13


def stationary_candidates(
    game: Game, reward: Any, *, seed: int = 0, deadline: Deadline = NEVER
) -> Iterator[FloatPolicy]:
    """Equilibria to float precision, endless and maybe repeated. `equilibria` proves them."""
    model, rng = StageGames.of(game, reward).in_units(), np.random.default_rng(seed)
    for policy in _attempts(model, rng, deadline):
        if policy is not None:
            yield model.actions.split(policy)


def _attempts(
    game: StageGames, rng: np.random.Generator, deadline: Deadline
) -> Iterator[Floats | None]:
    states, shape = len(game.reward), game.available.shape
    policy = game.actions.greedy(rng.random(shape), game.available)
    yield take_turns(game, policy, deadline, laps=3)
    relaxation = Relaxation(game, policy, rng, deadline)
    # With three players or more, a fresh start is worth more than a long run.
    steps = 100 + states if game.actions.players == 2 else GROUP_STEPS
    for attempt in count():
        effort = 2 ** min(attempt, 20)
        relaxation.run(SWEEPS)
        yield settle(relaxation, steps * effort)
        if states <= CURVE_STATES * effort:
            prior = rng.normal(scale=0.3, size=shape)
            if states > FEW_STATES:  # from nearly settled play, the curve winds only for the rest
                prior = np.log(relaxation.policy + 1e-5) + prior * (1e-3 if attempt % 3 < 2 else 1)
            yield follow(game, prior, deadline, rounds=FIRST_ROUNDS * effort)


@np.errstate(all="ignore")
def follow(game: StageGames, prior: Floats, deadline: Deadline, *, rounds: int) -> Floats | None:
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

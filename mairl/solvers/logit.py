"""Logit and entropy-regularised equilibria at a temperature τ.

In both, π_i(a|s) is proportional to exp(Q̄_i(s, a) / τ). In a logit (quantal response) equilibrium,
Q̄ counts the ordinary values of play; in an entropy-regularised one, each step also pays
τ·entropy(π_i). Where there are several, the answer is the first on the curve from uniform play.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import MarkovCurve
from mairl.solvers.responses import evaluate
from mairl.solvers.stages import FloatPolicy, StageGames
from verify.arguments import above_zero
from verify.deadline import NEVER, Deadline
from verify.errors import InputError, Undecided
from verify.game import Game
from verify.integers import Floats

COLDEST = 1e-9  # as a share of the largest reward; below it floats cannot resolve the responses
ATTEMPTS = 10
FIRST_ROUNDS = 3000


@dataclass(frozen=True)
class SoftEquilibrium:
    """A policy, its `values[player, state]`, and its largest distance from its own response."""

    policy: FloatPolicy
    values: Floats
    residual: float


def logit(
    game: Game, reward: Any, *, temperature: Any, entropy: bool = False, deadline: Deadline = NEVER
) -> SoftEquilibrium:
    """The logit equilibrium, or with `entropy` the entropy-regularised one, in floats."""
    model, heat = StageGames.of(game, reward), above_zero(temperature, "temperature")
    largest = float(np.abs(model.reward).max())
    if heat < COLDEST * largest:
        raise InputError(
            f"temperature: it is below {COLDEST} of the largest reward, which floats cannot tell"
            " from 0; ask for a Nash equilibrium instead"
        )
    unit = max(largest, float(heat))
    model = dataclasses.replace(model, reward=model.reward / unit)
    precision, rng = unit / float(heat), np.random.default_rng(0)
    bonus = 1 / precision if entropy else 0.0
    for attempt in range(ATTEMPTS):
        # If the curve from uniform play is lost, a random prior that fades away makes it regular.
        prior = rng.normal(scale=min(1, 0.01 * attempt**2), size=model.available.shape)
        curve = MarkovCurve(model, prior, bonus, fading=1 / precision, oriented=attempt > 0)
        found = _arrive(curve, precision, deadline, FIRST_ROUNDS * 2**attempt)
        if found is not None:
            return dataclasses.replace(found, values=unit * found.values)
    raise Undecided(f"the logit curve was lost {ATTEMPTS} times before this temperature")


@np.errstate(all="ignore")
def _arrive(
    curve: MarkovCurve, precision: float, deadline: Deadline, rounds: int
) -> SoftEquilibrium | None:
    """The curve's first point at this precision."""
    tracker = Tracker(curve, curve.start(), deadline, ceiling=precision)
    if not tracker.advance(precision * (1 - 1e-3), rounds=rounds)[0]:
        return None
    point = tracker.points + (precision - tracker.points[0, -1]) * curve(tracker.points).tangent
    point[0, -1] = precision
    best, actions = _judged(curve, point), curve.game.actions
    for step in range(60):  # at a bifurcation, Newton's method only halves the error
        scores = curve.unpack(point)[0]  # a view. Near 0, a score keeps all the policy's digits.
        scores -= actions.best(scores, curve.game.available)[:, actions.owner]
        point = point + curve(point).correction
        found = _judged(curve, point)
        if found.residual < best.residual:
            best = found
        elif step > 1:
            break
    return best if best.residual <= 1e-12 * (1 + precision) / (1 - curve.game.discount) else None


def _judged(curve: MarkovCurve, point: Floats) -> SoftEquilibrium:
    """The policy at a point, with values and a residual computed afresh from it."""
    game, actions = curve.game, curve.game.actions
    scores, _, precision = curve.unpack(point)
    policy = actions.softmax(scores, game.available)
    entropies = -actions.total(policy * np.log(np.maximum(policy, 1e-300)))
    values = evaluate(game, policy, bonus=curve.entropy_weight * entropies)
    averaged = actions.averaged(game.payoffs(values), policy)
    residual = np.abs(actions.softmax(precision * averaged, game.available) - policy).max()
    return SoftEquilibrium(actions.split(policy), values.T, float(residual))

"""Logit and entropy-regularised equilibria at a temperature τ.

In both, π_i(a|s) is proportional to exp(Q̄_i(s, a) / τ). In a logit (quantal response) equilibrium,
Q̄ counts the ordinary values of play; in an entropy-regularised one, each step also pays
τ·entropy(π_i). Where there are several, the answer is the first on the curve from uniform play.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import MarkovCurve
from mairl.solvers.path import FIRST_ROUNDS
from mairl.solvers.stages import FloatGame, FloatPolicy
from verify.deadline import NEVER, Deadline
from verify.errors import InputError
from verify.game import Game
from verify.integers import Floats
from verify.numbers import exact, for_people

COLDEST = 1e-9  # as a share of the largest reward; below it floats cannot resolve the responses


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
    model, heat = FloatGame.of(game, reward), exact(temperature, "temperature")
    if heat <= 0:
        raise InputError(f"temperature: must be above 0, got {for_people(heat)}")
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
    for attempt in count():
        # If the curve from uniform play is lost, a random prior that fades away makes it regular.
        prior = rng.normal(scale=min(1, 0.01 * attempt**2), size=model.available.shape)
        curve = MarkovCurve(model, prior, bonus, fading=1 / precision, oriented=attempt > 0)
        with np.errstate(all="ignore"):
            point = _arrive(curve, precision, deadline, 10 * FIRST_ROUNDS * 2**attempt)
        if point is not None:
            break
    scores, values, _ = curve.unpack(point)
    actions = model.actions
    policy = actions.softmax(scores, model.available)
    averaged = actions.interactions(model.payoffs(values), policy)[0]
    residual = np.abs(actions.softmax(precision * averaged, model.available) - policy).max()
    return SoftEquilibrium(actions.split(policy), unit * values.T, float(residual))


def _arrive(curve: MarkovCurve, precision: float, deadline: Deadline, rounds: int) -> Floats | None:
    """The curve's first point at this precision."""
    tracker = Tracker(curve, curve.start(), deadline, ceiling=precision)
    if not tracker.advance(precision * (1 - 1e-3), rounds=rounds)[0]:
        return None
    point, previous = tracker.points, np.inf
    point = point + (precision - point[0, -1]) * curve(point).tangent
    point[0, -1] = precision
    while True:
        local = curve(point)
        size = np.abs(local.measure(local.correction)).max()
        if not size < previous / 2:
            return point if size < 1e-12 * precision / (1 - curve.game.discount) else None
        point, previous = point + local.correction, size

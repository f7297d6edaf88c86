"""Solving every stage game for given values: one sweep of value iteration for games.

A stage game keeps its equilibrium from the last sweep while Newton's method can adjust it. The
rest are solved afresh along logit curves, all in one batch.
"""

from __future__ import annotations

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import StageCurves
from mairl.solvers.nash_equations import StagePlay, scores_near, scores_of, settle_stages
from mairl.solvers.stages import Actions, FloatGame
from verify.deadline import Deadline
from verify.integers import Floats, Mask

PRECISIONS = (2e1, 1e2, 1e3, 1e4, 1e6, 1e8, 1e11)
PRIOR_SPREAD = 3.0
BATCH_ENTRIES = 2_000_000
MIXING_COST = 0.2


def solve_stages(
    actions: Actions,
    available: Mask,
    payoffs: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    *,
    tries: int = 1,
    near: Floats | None = None,
) -> StagePlay:
    """An equilibrium of each stage game, from `tries` random priors.

    The one kept has values close to `near` and a small support, so that it disturbs other states
    little and survives their changes.
    """
    count = len(payoffs)
    size = count * max(payoffs[0].size, actions.identity.size)
    tries = max(1, min(tries, BATCH_ENTRIES // size))
    available, payoffs = available.repeat(tries, axis=0), payoffs.repeat(tries, axis=0)
    prior = rng.normal(scale=PRIOR_SPREAD, size=available.shape)
    curves = StageCurves(actions, available, payoffs, prior)
    tracker = Tracker(curves, curves.start(), deadline)
    scores, values = np.zeros(available.shape), np.zeros(payoffs.shape[:2])
    solved = np.zeros(len(payoffs), dtype=bool)
    for level, precision in enumerate(PRECISIONS):
        wanted = ~solved.reshape(count, tries).any(axis=1).repeat(tries)
        if not wanted.any():
            break
        tracker.advance(precision, wanted=wanted, rounds=15 * (1 + level**2))
        policy = actions.softmax(tracker.points[wanted, :-1], available[wanted])
        guess = scores_near(actions, payoffs[wanted], policy)
        play = settle_stages(actions, available[wanted], payoffs[wanted], guess, steps=3)
        scores[wanted], values[wanted], solved[wanted] = play.scores, play.values, play.solved
    costs = MIXING_COST * np.count_nonzero(actions.project(scores, available), axis=1)
    if near is not None:
        costs += np.abs(values - near.repeat(tries, axis=0)).max(axis=1)
    best = np.where(solved, costs, np.inf).reshape(count, tries).argmin(axis=1)
    kept = np.arange(count) * tries + best
    return StagePlay(scores[kept], values[kept], solved[kept])


def sweep(
    game: FloatGame,
    policy: Floats,
    values: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    *,
    tries: int,
    steps: int,
) -> tuple[Floats, Floats, int]:
    """The stage equilibria, their values, and how many `steps` from `policy` could not reach."""
    deadline.check()
    actions, available, payoffs = game.actions, game.available, game.payoffs(values)
    kept = settle_stages(
        actions, available, payoffs, scores_of(actions, payoffs, policy), steps=steps
    )
    scores, worth, lost = kept.scores, kept.values, ~kept.solved
    if lost.any():
        fresh = solve_stages(
            actions, available[lost], payoffs[lost], rng, deadline, tries=tries, near=values[lost]
        )
        scores[lost], worth[lost] = fresh.scores, fresh.values
    return actions.project(scores, available), worth, int(lost.sum())

"""Solving every stage game for given values: one sweep of value iteration for games.

A stage game keeps its equilibrium from the last sweep while Newton's method can adjust it. The
rest are solved afresh: by pivoting if they are few and small, else along logit curves in one batch.
"""

from __future__ import annotations

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import StageCurves
from mairl.solvers.nash_equations import LOOSE, StagePlay, scores_near, scores_of, settle_stages
from mairl.solvers.pivoting import lemke_howson
from mairl.solvers.stages import Actions, FloatGame
from verify.deadline import Deadline
from verify.integers import Floats, Mask

PRECISIONS = (2e1, 1e2, 1e3, 1e4, 1e6, 1e8, 1e11)
PRIOR_SPREAD = 3.0
BATCH_ENTRIES = 2_000_000
PIVOTING_WORK = 150_000  # games times actions cubed, past which one batch of curves is quicker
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
    """An equilibrium of each stage game, chosen from `tries` that are found at random.

    The one kept has values close to `near` and a small support, so that it disturbs other states
    little and survives their changes.
    """
    count = len(payoffs)
    size = count * max(payoffs[0].size, actions.identity.size)
    tries = max(1, min(tries, BATCH_ENTRIES // size))
    available, payoffs = available.repeat(tries, axis=0), payoffs.repeat(tries, axis=0)
    play = None
    if actions.players == 2 and len(payoffs) * len(actions.owner) ** 3 <= PIVOTING_WORK:
        play = _by_pivoting(actions, available, payoffs, rng)
    if play is None or not play.solved.reshape(count, tries).any(axis=1).all():
        play = _by_curves(actions, available, payoffs, rng, deadline, tries)
    costs = MIXING_COST * np.count_nonzero(actions.project(play.scores, available), axis=1)
    if near is not None:
        costs += np.abs(play.values - near.repeat(tries, axis=0)).max(axis=1)
    best = np.where(play.solved, costs, np.inf).reshape(count, tries).argmin(axis=1)
    kept = np.arange(count) * tries + best
    return StagePlay(play.scores[kept], play.values[kept], play.solved[kept])


def _by_pivoting(
    actions: Actions, available: Mask, payoffs: Floats, rng: np.random.Generator
) -> StagePlay:
    """Neighbours in the batch drop consecutive labels, so that the tries for one game differ."""
    policy, first_label = actions.greedy(np.zeros(available.shape), available), rng.integers(1000)
    rows, columns = (available[:, block] for block in actions.blocks)
    playable = rows[:, :, None] & columns[:, None]
    for k, (m, n) in enumerate(actions.total(available.astype(int)).tolist()):
        table = payoffs[k][:, playable[k]].tolist()
        if mixes := lemke_howson(table, m, n, label=int(first_label + k) % (m + n)):
            policy[k, available[k]] = mixes[0] + mixes[1]
    return settle_stages(actions, available, payoffs, scores_of(actions, payoffs, policy), steps=0)


def _by_curves(
    actions: Actions,
    available: Mask,
    payoffs: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    tries: int,
) -> StagePlay:
    """Each run of `tries` games is one game, and stops when any of its curves has arrived."""
    prior = rng.normal(scale=PRIOR_SPREAD, size=available.shape)
    curves = StageCurves(actions, available, payoffs, prior)
    tracker = Tracker(curves, curves.start(), deadline)
    scores, values = np.zeros(available.shape), np.zeros(payoffs.shape[:2])
    solved = np.zeros(len(payoffs), dtype=bool)
    for level, precision in enumerate(PRECISIONS):
        wanted = ~solved.reshape(-1, tries).any(axis=1).repeat(tries)
        if not wanted.any():
            break
        tracker.advance(precision, wanted=wanted, rounds=15 * (1 + level**2))
        policy = actions.softmax(tracker.points[wanted, :-1], available[wanted])
        guess = scores_near(actions, payoffs[wanted], policy)
        play = settle_stages(actions, available[wanted], payoffs[wanted], guess, steps=3)
        scores[wanted], values[wanted], solved[wanted] = play.scores, play.values, play.solved
    return StagePlay(scores, values, solved)


def sweep(
    game: FloatGame,
    policy: Floats,
    values: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    *,
    tries: int,
    steps: int,
    tolerance: float = LOOSE,
) -> tuple[Floats, Floats, int]:
    """The stage equilibria, their values, and how many `steps` from `policy` could not reach."""
    deadline.check()
    actions, available, payoffs = game.actions, game.available, game.payoffs(values)
    kept = settle_stages(
        actions,
        available,
        payoffs,
        scores_of(actions, payoffs, policy),
        steps=steps,
        tolerance=tolerance,
    )
    scores, worth, lost = kept.scores, kept.values, ~kept.solved
    if lost.any():
        fresh = solve_stages(
            actions, available[lost], payoffs[lost], rng, deadline, tries=tries, near=values[lost]
        )
        scores[lost], worth[lost] = fresh.scores, fresh.values
    return actions.project(scores, available), worth, int(lost.sum())

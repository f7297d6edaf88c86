"""Solving every stage game for given values: one sweep of value iteration for games.

A stage game keeps its equilibrium from the last sweep while Newton's method can adjust it. The
rest are solved afresh, all in one batch: by pivoting for two players, by damped Newton steps from
the steadiest pure profiles for others, and along logit curves where those fail.
"""

from __future__ import annotations

from functools import reduce

import numpy as np

from mairl.solvers.continuation import Tracker
from mairl.solvers.logit_curves import StageCurves
from mairl.solvers.nash_equations import LOOSE, StagePlay, scores_near, scores_of, settle_stages
from mairl.solvers.stages import Actions, StageGames
from verify.deadline import Deadline
from verify.integers import Floats, Mask

PRECISIONS = (2e1, 1e2, 1e3, 1e4, 1e6, 1e8, 1e11)
PRIOR_SPREAD = 3.0
BATCH_ENTRIES = 2_000_000
NUDGE = 1e-10  # of the right sides, against ties
NEWTON_STEPS = 12
MIXING_COST = 0.1
MARGIN_WORTH, AMPLE_MARGIN = 10.0, 0.3


def solve_stages(
    actions: Actions,
    available: Mask,
    payoffs: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    tries: int = 1,
    *,
    near: Floats | None = None,
) -> StagePlay:
    """An equilibrium of each stage game, chosen from `tries` that are found at random.

    The one kept has values close to `near`, a small support and wide margins, so that it disturbs
    other states little and survives their changes.
    """
    count = len(payoffs)
    size = count * max(payoffs[0].size, actions.identity.size)
    tries = max(1, min(tries, BATCH_ENTRIES // size))
    available, payoffs = available.repeat(tries, axis=0), payoffs.repeat(tries, axis=0)
    if actions.players == 2:
        guess, steps = (
            scores_of(actions, payoffs, _by_pivoting(actions, available, payoffs, rng)),
            0,
        )
    else:
        pure = _steadiest(actions, available[::tries], payoffs[::tries], tries)
        guess, steps = scores_near(actions, payoffs, pure), NEWTON_STEPS
    play = settle_stages(actions, available, payoffs, guess, steps=steps)
    left = ~play.solved.reshape(count, tries).any(axis=1).repeat(tries)
    if left.any():
        rest = _by_curves(actions, available[left], payoffs[left], rng, deadline, tries)
        play.scores[left], play.values[left] = rest.scores, rest.values
        play.solved[left] = rest.solved
    policy = actions.project(play.scores, available)
    # An unplayed action's score is its payoff, and a played one's exceeds the value by its chance.
    margins = np.where(available, np.abs(play.scores - play.values[:, actions.owner]), np.inf)
    costs = MIXING_COST * np.count_nonzero(policy, axis=1)
    costs -= MARGIN_WORTH * np.minimum(margins.min(axis=1), AMPLE_MARGIN)
    if near is not None:
        costs += np.abs(play.values - near.repeat(tries, axis=0)).max(axis=1)
    best = np.where(play.solved, costs, np.inf).reshape(count, tries).argmin(axis=1)
    kept = np.arange(count) * tries + best
    return StagePlay(play.scores[kept], play.values[kept], play.solved[kept])


def _by_pivoting(
    actions: Actions, available: Mask, payoffs: Floats, rng: np.random.Generator
) -> Floats:
    """The ends of Lemke-Howson paths, all followed at once.

    With both players' payoffs made positive in one matrix M, an equilibrium is a multiple of an
    x >= 0 with w = 1 - Mx >= 0 and w·x = 0. Here x_k is named k, and w_k is named ~k. A tableau has
    a column for each variable outside the basis, then the right side, plain and nudged. Neighbours
    in the batch drop consecutive labels, so that the tries for one game differ.
    """
    (count, size), (rows, columns) = available.shape, actions.blocks
    low = payoffs.min(axis=(2, 3), keepdims=True)
    span = payoffs.max(axis=(2, 3), keepdims=True) - low
    positive = 1 + (payoffs - low) / np.where(span > 0, span, 1)
    tableaux = np.zeros((count, size, size + 2))
    tableaux[:, rows, columns] = positive[:, 0]
    tableaux[:, columns, rows] = positive[:, 1].swapaxes(1, 2)
    tableaux *= available[..., None]
    tableaux[..., -2], tableaux[..., -1] = 1, 1 + NUDGE * rng.random((count, size))
    basic, outside = np.tile(~np.arange(size), (count, 1)), np.tile(np.arange(size), (count, 1))
    turn = (rng.integers(size) + np.arange(count)) % available.sum(axis=1)
    dropped = (available.cumsum(axis=1) > turn[:, None]).argmax(axis=1)
    which, entering = np.arange(count), dropped
    for _ in range(20 * size):
        table, each = tableaux[which], np.arange(len(which))
        column = (outside[which] == entering[:, None]).argmax(axis=1)
        line = table[each, :, column]
        row = (line / np.maximum(table[..., -1], 1e-300)).argmax(axis=1)
        table[each, :, column] = 0
        table[each, row, column] = 1
        pivot = table[each, row] / line[each, row, None]
        table -= line[..., None] * pivot[:, None]
        table[each, row] = pivot
        leaving = basic[which, row]
        tableaux[which], basic[which, row], outside[which, column] = table, entering, leaving
        going = np.maximum(leaving, ~leaving) != dropped[which]
        which, entering = which[going], ~leaving[going]
        if not len(which):
            break
    weights, (game, row) = np.zeros((count, size)), np.nonzero(basic >= 0)
    weights[game, basic[game, row]] = tableaux[game, row, -2]
    weights = np.where(weights > 1e-13, weights, 0)
    return np.asarray(weights / actions.total(weights)[:, actions.owner])


def _steadiest(actions: Actions, available: Mask, payoffs: Floats, tries: int) -> Floats:
    """For each game in turn, the `tries` pure profiles that leave the least regret."""
    players = range(actions.players)
    is_open = reduce(np.logical_and, (actions.along(available, i, len(players)) for i in players))
    tables = np.where(is_open[:, None], payoffs, -np.inf)
    regrets = sum(tables[:, i].max(axis=i + 1, keepdims=True) - tables[:, i] for i in players)
    ranked = np.reshape(regrets, (len(payoffs), -1)).argsort(axis=1)  # what is closed comes last
    joints = ranked[:, np.arange(tries) % ranked.shape[1]].ravel()
    policy = np.zeros((len(joints), available.shape[1]))
    for start, own in zip(actions.starts, np.unravel_index(joints, actions.counts)):
        policy[np.arange(len(joints)), start + own] = 1
    return policy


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
    game: StageGames,
    policy: Floats,
    values: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    tries: int,
    *,
    steps: int,
    tolerance: float = LOOSE,
) -> tuple[Floats, Floats]:
    """Stage equilibria and their values: those within `steps` of `policy`, where there are any."""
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
            actions, available[lost], payoffs[lost], rng, deadline, tries, near=values[lost]
        )
        scores[lost], worth[lost] = fresh.scores, fresh.values
    return actions.project(scores, available), worth

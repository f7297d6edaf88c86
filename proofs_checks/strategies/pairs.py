"""Strategies for a problem and an estimate of it."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies.problems import REWARD_KINDS, draw_reward_for, problems
from proofs_checks.strategies.rewards import as_bound, draw_payoffs, within
from proofs_checks.strategies.tables import game_axes, normalised, pick, require_one_of, weights
from proofs_checks.strategies.transcript import STATES, Axis
from verify.errors import InputError
from verify.integers import Mask
from verify.problem import Problem
from verify.rationals import Rationals

PARTS = ("transitions", "policy", "reward")
STEPS = tuple(map(Fraction, ["0", "1", "1/2", "1", "1/4", "1/10", "1/100", "1/1000"]))


class Pair(NamedTuple):
    """Two problems with the same states, actions and discount."""

    true: Problem
    estimate: Problem


def problem_pairs(
    *, vary: Collection[str] = PARTS, estimate_reward: str | None = None, **options: Any
) -> SearchStrategy[Pair]:
    """A problem, with the options of `problems`, and a perturbed copy.

    Each of "transitions", "policy" and "reward" in `vary` stays as it is, or moves a little or all
    the way to another. With `estimate_reward`, the copy has a reward of that kind of its own:
    "feasible" makes its policy an equilibrium.
    """
    parts = (vary,) if isinstance(vary, str) else tuple(vary)
    for part in parts:
        require_one_of(part, PARTS, "vary")
    if estimate_reward is not None:
        require_one_of(estimate_reward, REWARD_KINDS, "estimate_reward")
    if options.get("joint") and "policy" in parts:
        raise InputError("vary: a joint policy is not perturbed; leave 'policy' out")
    return _pairs(problems(**options), parts, estimate_reward, as_bound(options.get("bound")))


@st.composite
def _pairs(
    draw: DrawFn,
    originals: SearchStrategy[Problem],
    vary: Collection[str],
    reward_kind: str | None,
    bound: Fraction | None,
) -> Pair:
    true = draw(originals)
    game, policy, reward = true
    if "transitions" in vary and game.n_states > 1:
        rows = game.transitions.dense().reshape(*game.shape, -1)
        axes = (*game_axes(game.n_players), STATES)
        game = game.replace(transitions=_moved(draw, rows, np.ones(rows.shape, dtype=bool), axes))
    if "policy" in vary:
        policy = tuple(
            _moved(draw, own, game.available[k], (STATES, k)) for k, own in enumerate(policy)
        )
    if reward_kind is not None:
        reward = draw_reward_for(draw, game, policy, reward_kind, bound)
    elif "reward" in vary:
        noise = Rationals(draw_payoffs(draw, game, (0, 1, -1, 2)))
        reward = within(game, reward + noise * pick(draw, STEPS), bound)
    return Pair(true, Problem(game, policy, reward))


def _moved(draw: DrawFn, rows: Rationals, allowed: Mask, axes: tuple[Axis, ...]) -> Rationals:
    if allowed.shape[-1] == 1:
        return rows
    target = normalised(weights(draw, allowed, ("pure", "any"), axes))
    step = pick(draw, STEPS, axes=axes, is_law=True)
    return rows if step == 0 else target if step == 1 else rows * (1 - step) + target * step

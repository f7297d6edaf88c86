"""Strategies for a game with its policy and reward."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from proofs_checks.strategies.games import Family
from proofs_checks.strategies.policies import draw_joint_policy, draw_policy
from proofs_checks.strategies.rewards import (
    FREE_KINDS,
    as_bound,
    draw_explanation,
    draw_reward,
    has_choice,
)
from proofs_checks.strategies.tables import kinds_of, pick, require_one_of
from verify.errors import InputError
from verify.game import Game
from verify.play import Policy
from verify.problem import Problem
from verify.rationals import Rationals

REWARD_KINDS = ("any", "feasible", "infeasible", *FREE_KINDS)


def problems(
    *, policy: str = "any", reward: str = "any", joint: bool = False, bound: Any = None, **game: Any
) -> SearchStrategy[Problem]:
    """Problems; the other options are those of `games`.

    `policy` is a kind of `policies`, and `joint` makes it correlated. `reward` is "feasible",
    "infeasible", a kind of `rewards`, or "any": a mix of general, feasible and infeasible ones.
    """
    family = Family.of(**game)
    require_one_of(reward, REWARD_KINDS, "reward")
    if reward == "infeasible" and max(map(max, family.actions)) == 1:
        raise InputError("reward: with one action for every player, no reward is infeasible")
    return _problems(family, kinds_of(policy), reward, joint, as_bound(bound))


@st.composite
def _problems(
    draw: DrawFn,
    family: Family,
    policy_kinds: Sequence[str],
    reward: str,
    joint: bool,
    bound: Fraction | None,
) -> Problem:
    game = family.draw(draw, with_choice=reward == "infeasible")
    policy = (draw_joint_policy if joint else draw_policy)(draw, game, policy_kinds)
    return Problem(game, policy, draw_reward_for(draw, game, policy, reward, bound))


def draw_reward_for(
    draw: DrawFn, game: Game, policy: Policy, kind: str, bound: Fraction | None
) -> Rationals:
    if kind == "any":
        kind = pick(draw, ("general", "general", "feasible", "infeasible"))
    if kind in FREE_KINDS:
        return draw_reward(draw, game, kind, bound)
    return draw_explanation(draw, game, policy, kind == "feasible" or not has_choice(game), bound)

"""The set of rewards that explain observed play. docs/feasible.md is its manual."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from mairl.feasible.smoothed import SMOOTHED, smoothed_expert
from verify.arguments import at_least_zero
from verify.errors import InputError
from verify.feasible import priors
from verify.feasible.conflicts import Conflict, Membership
from verify.feasible.experts import Expert
from verify.feasible.optima import Member, Optimum
from verify.feasible.polyhedra import Polyhedron
from verify.feasible.ranges import Range, Ranges
from verify.feasible.rewards import FeasibleSet
from verify.feasible.space import Condition
from verify.feasible.system import Scope, read_seconds
from verify.game import Game
from verify.problem import Problem
from verify.smt import nash_smtlib

__all__ = [
    "Condition",
    "Conflict",
    "FeasibleSet",
    "Member",
    "Membership",
    "Optimum",
    "Polyhedron",
    "Range",
    "Ranges",
    "feasible_set",
    "nash_smtlib",
    "priors",
]


def feasible_set(
    game: Game | Problem,
    policy: Any = None,
    *,
    bound: Any = None,
    prior: Any = None,
    unknown: str | Sequence[str] | None = None,
    slack: Any = None,
    concept: str = "nash",
    players: Any = None,
    temperature: Any = None,
    time_limit: float | None = None,
) -> FeasibleSet:
    """All rewards under which the policy is an equilibrium of the game.

    `bound` asks for |R| <= bound, and `prior` is one or a list from `priors`. Given a problem in
    place of a game, `unknown` names the parameters of its reward that are free.

    `slack` bounds the gain from one deviation in one state. Members then have a gap of at most
    slack/(1-γ). `concept` is "nash", "correlated" or "coarse", or else "entropy" or "logit" with a
    `temperature`. `players` are those who must be best responding; by default, all.
    `time_limit` is in seconds for each LP, past which `Undecided` is raised.

    >>> pennies = Game.simultaneous([2, 2])
    >>> rewards = feasible_set(pennies, "uniform", bound=1, prior=priors.zero_sum())
    >>> [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]] in rewards
    True
    >>> rewards.dimension
    2
    """
    known = priors.as_priors(prior)
    if isinstance(game, Problem):
        if unknown is not None:
            known = (priors.parameters(game, unknown), *known)
        policy = game.policy if policy is None else policy
        game = game.game
    elif unknown is not None:
        raise InputError("unknown: parameters belong to a problem, so pass it in place of its game")
    if bound is not None and not (isinstance(bound, float) and bound == math.inf):
        size = at_least_zero(bound, "bound")
        known += (priors.bounds(-size, size),)
    if concept in SMOOTHED:
        expert = smoothed_expert(game, policy, concept, temperature, slack, players)
    elif temperature is not None:
        raise InputError('temperature: it belongs to the concepts "entropy" and "logit"')
    else:
        expert = Expert.of(game, policy, concept=concept, slack=slack, players=players)
    return FeasibleSet([Scope((expert,), known)], time_limit=read_seconds(time_limit))

"""A problem's reward as an affine function of some of its parameters."""

from __future__ import annotations

from collections.abc import Sequence

from verify.errors import InputError, quoted
from verify.problem import Problem
from verify.rationals import Rationals

_INSTEAD = "`mairl conditions` handles that, or fix its value"


def affine_reward(problem: Problem, unknown: Sequence[str]) -> tuple[Rationals, list[Rationals]]:
    """The reward with every unknown at 0, and what a unit of each adds to it."""
    template = problem.template
    places = {
        "the discount": template.discount.names,
        "the transitions": template.transitions.names,
        "the policy": template.policy_names,
    }
    if template.reward is None:
        raise InputError("unknown: the game has no reward, so it has no reward parameters")
    for name in unknown:
        for place in (place for place, names in places.items() if name in names):
            raise InputError(
                f"unknown: {quoted(name)} is in {place}, so it enters the equilibrium conditions"
                f" non-linearly; {_INSTEAD}"
            )
    try:
        forms = [each.affine(unknown, problem.parameters) for each in template.reward.expressions]
    except InputError as error:
        raise InputError(f"unknown: the reward {error}; {_INSTEAD}") from None
    codes = template.reward.codes
    tables = [Rationals.of([terms.get(name, 0) for _, terms in forms])[codes] for name in unknown]
    return Rationals.of([constant for constant, _ in forms])[codes], tables


def reward_parameters(problem: Problem) -> list[str]:
    """The parameters that appear in the reward and nowhere else."""
    template = problem.template
    elsewhere = template.play_names
    inside = template.reward.names if template.reward else frozenset()
    return [name for name in problem.parameters if name in inside and name not in elsewhere]

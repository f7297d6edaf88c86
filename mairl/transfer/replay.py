"""Play a recovered reward under new dynamics, and judge that play by the true reward.

The equilibrium is chosen by a rule that sees only the new game, the recovered reward and, if given,
a habit such as the cloned policy. Starting from the habit, the players take turns at best
responses, each keeping its present play wherever that is as good. If that does not end in a
certified equilibrium, `equilibria(method="path")` finds one.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mairl.solvers.dispatch import TIMEOUT, as_deadline, equilibria
from mairl.solvers.responses import take_turns
from mairl.solvers.results import EPSILON, Equilibrium, certified
from mairl.solvers.stages import StageGames
from mairl.solvers.units import Units, target_gap
from mairl.transfer.selection import Recovered
from verify.arguments import whole
from verify.bellman import require_product
from verify.deadline import Deadline
from verify.errors import Undecided
from verify.game import Game
from verify.gap import certify
from verify.play import Policy, as_policy, as_reward, uniform_policy
from verify.rationals import Rationals
from verify.verdict import Verdict, worded

LAPS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Transfer:
    """An `equilibrium` of the recovered `reward`, and the `verdict` of the true reward on it."""

    reward: Rationals
    equilibrium: Equilibrium
    verdict: Verdict

    @property
    def policy(self) -> Policy:
        return self.equilibrium.policy

    @property
    def gap(self) -> Fraction:
        """The Nash imitation gap over all states; with `width`, a proven upper bound on it."""
        return self.verdict.perfect_bounds[1]

    @property
    def start_gap(self) -> Fraction | None:
        """The same from the game's start, if it has one."""
        return self.verdict.start_bounds and self.verdict.start_bounds[1]

    def __repr__(self) -> str:
        lines = [f"Nash imitation gap over all states: {worded(self.verdict.perfect_bounds)}"]
        if self.verdict.start_bounds is not None:
            lines.append(f"  from the start: {worded(self.verdict.start_bounds)}")
        return "\n".join(lines)


def transfer(
    game: Game,
    recovered: Any,
    true_reward: Any,
    *,
    features: Mapping[str, Any] | None = None,
    habit: Any = None,
    width: Any = None,
    seed: int = 0,
    timeout: Any = TIMEOUT,
) -> Transfer:
    """Solve `game` for a recovered reward, and certify the result under `true_reward`.

    `recovered` is a `Recovered` or a plain reward. One with weights needs the `features` of this
    game. `habit` is uniform play by default, and also where it uses an action that this game
    lacks. `width` is as for `certify`. Raises `Undecided` if no equilibrium is found within
    `timeout` seconds.
    """
    truth = as_reward(game, true_reward)
    is_chosen = isinstance(recovered, Recovered)
    reward = recovered.reward_in(game, features) if is_chosen else as_reward(game, recovered)
    usual = uniform_policy(game) if habit is None else _carried_over(game, habit)
    deadline, seed = as_deadline(timeout), whole(seed, "seed", 0)
    found = _after_turns(game, reward, usual, deadline, exactly=width is None)
    if found is None:
        search = equilibria(game, reward, method="path", seed=seed, timeout=deadline.left)
        if not search:
            raise Undecided(f"no equilibrium of the recovered reward was found ({search.stopped})")
        found = search[0]
    return Transfer(reward, found, certify(game, found.policy, truth, width=width))


def _carried_over(game: Game, habit: Any) -> tuple[Rationals, ...]:
    """The habit, with uniform play wherever it uses an action that is no longer available."""
    lenient = game if game.all_playable else game.replace(available=None)
    carried = []
    for own, even, available in zip(
        require_product(lenient, as_policy(lenient, habit)), uniform_policy(game), game.available
    ):
        strays = ((own.signs > 0) & ~available).any(axis=1, keepdims=True)
        carried.append(own.where(~strays) + even.where(strays))
    return tuple(carried)


def _after_turns(
    game: Game,
    reward: Rationals,
    habit: tuple[Rationals, ...],
    deadline: Deadline,
    *,
    exactly: bool,
) -> Equilibrium | None:
    units = [Units.of(game, own) for own in reward]
    model = StageGames.of(game, [own.standard for own in units])
    play = take_turns(model, np.hstack([own.floats for own in habit]), deadline, laps=LAPS)
    if play is None:
        return None
    # A state's play is either the habit's, which is kept exactly, or one action.
    policy = []
    for usual, own in zip(habit, model.actions.split(play)):
        kept = (own == usual.floats).all(axis=1, keepdims=True)
        policy.append(usual.where(kept, own.astype(np.int64)))
    target = target_gap(EPSILON, units)
    found = certified(game, policy, reward, epsilon=target, width=None if exactly else target / 2)
    return found if found.gap <= target else None

"""One call of `equilibria`: its question, and the certified answers so far."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mairl.solvers.results import Equilibrium, Stable, certified
from mairl.solvers.units import Units, target_gap
from verify.deadline import Deadline
from verify.equilibria.one_shot import OneShot
from verify.game import Game
from verify.integers import Integers
from verify.play import JointPolicy, Policy
from verify.rationals import Rationals


class Enough(Exception):
    """As many equilibria were found as were asked for."""


@dataclass
class Search:
    game: Game
    reward: Rationals
    concept: str
    epsilon: Fraction
    limit: int | None
    seed: int
    deadline: Deadline
    options: dict[str, Any]
    on_found: Callable[[], object] = lambda: None

    found: dict[Hashable, Equilibrium] = field(default_factory=dict)
    method: str = "auto"
    covers: str = ""
    complete: bool = False
    is_brief: bool = False  # whether to cut short a list that can no longer be complete
    attempt: Equilibrium | None = None
    residual: float | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def units(self) -> list[Units]:
        return [Units.of(self.game, own) for own in self.reward]

    @cached_property
    def standard(self) -> Rationals:
        """The reward in standard units."""
        return Rationals.stack([own.standard for own in self.units])

    @cached_property
    def is_zero_sum(self) -> bool:
        """Whether there are two players, and one's gain is the other's loss in some units."""
        return self.game.n_players == 2 and np.array_equal(
            self.units[0].steps, -self.units[1].steps
        )

    @cached_property
    def target(self) -> Fraction:
        return target_gap(self.epsilon, self.units)

    @cached_property
    def open_actions(self) -> list[Integers]:
        """Each player's available actions in a one-shot game."""
        return [np.flatnonzero(available[0]) for available in self.game.available]

    @cached_property
    def payoffs(self) -> list[Integers]:
        """A one-shot game's payoffs as integers, over the available actions."""
        return [own.steps[0][np.ix_(*self.open_actions)] for own in self.units]

    @cached_property
    def _one_shot(self) -> OneShot:
        return OneShot(self.game, self.reward)

    def if_exact(self, policy: Policy) -> Equilibrium | None:
        """The policy as an equilibrium, if its gap is exactly 0."""
        if self.game.one_shot and not isinstance(policy, JointPolicy):
            payoffs = self._one_shot.payoffs_if_stable(policy)
            return Equilibrium(self.game, policy, Stable(self.reward, payoffs)) if payoffs else None
        found = certified(self.game, policy, self.reward, epsilon=Fraction(0), concept=self.concept)
        return found if found.exact else None

    def enclose(self, policy: Any) -> Equilibrium:
        """With the gap bounded tightly enough to compare it with the target."""
        width = self.target / 2
        return certified(
            self.game, policy, self.reward, epsilon=self.epsilon, concept=self.concept, width=width
        )

    def trial(self, game: Game, reward: Rationals, *, share: float = 1) -> Search:
        """A search in a stand-in game, with this share of the time that is left."""
        deadline = self.deadline.share(share)
        return Search(game, reward, self.concept, self.epsilon, None, self.seed, deadline, {})

    def keep(self, key: Hashable, equilibrium: Equilibrium) -> None:
        self.found[key] = equilibrium
        self.on_found()
        if len(self.found) == self.limit:
            raise Enough

    def keep_exact(self, key: Hashable, policy: Policy) -> None:
        """Keep a policy that an exact method claims to be an equilibrium."""
        if key not in self.found:
            if (equilibrium := self.if_exact(policy)) is None:
                raise AssertionError(f"{self.method} proposed a policy that is no equilibrium")
            self.keep(key, equilibrium)

    def keep_if_close(self, equilibrium: Equilibrium) -> bool:
        """Keep the result of an iteration if it meets the target; else note the best attempt."""
        if equilibrium.gap <= self.target:
            self.keep(len(self.found), equilibrium)
            return True
        if self.attempt is None or equilibrium.gap < self.attempt.gap:
            self.attempt = equilibrium
        return False

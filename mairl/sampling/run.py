"""What a sampling run found."""

from __future__ import annotations

import os
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mairl.sampling.counts import Counts
from mairl.sampling.worst_row import Guarantee
from verify.errors import InputError
from verify.game import Game
from verify.integers import Mask
from verify.numbers import for_people
from verify.rationals import Rationals

if TYPE_CHECKING:
    from mairl.feasible import FeasibleSet


@dataclass(frozen=True)
class Round:
    """The samples drawn so far, and the guarantee that they gave."""

    samples: int
    guarantee: Guarantee

    @property
    def epsilon(self) -> float:
        return self.guarantee.epsilon


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Estimates, and a guarantee that holds for all rewards within `bound` with chance 1 - delta.

    `epsilon` is always proven, even after the printed rule, which stops short of its `target`.
    """

    counts: Counts
    history: tuple[Round, ...]
    method: str  # "uniform" or "adaptive"
    rule: str
    target: float | None
    delta: float
    bound: Fraction
    seed: int
    stopped_by: str  # "guarantee", "budget", "limit", "printed rule" or, in a checkpoint, "nothing"
    source: str | None = None  # the model's fingerprint, if it has one

    @cached_property
    def game(self) -> Game:
        return self.counts.estimated_game()

    @cached_property
    def policy(self) -> tuple[Rationals, ...]:
        return self.counts.estimated_policy()

    @property
    def samples(self) -> int:
        return self.counts.samples

    @property
    def guarantee(self) -> Guarantee:
        return self.history[-1].guarantee

    @property
    def epsilon(self) -> float:
        return self.guarantee.epsilon

    @property
    def reached(self) -> bool:
        return self.target is not None and self.epsilon <= self.target

    @property
    def unsampled_rows(self) -> Mask:
        """[s, a1, ..., an]: where `game` holds a placeholder self-loop, not an estimate."""
        return self.counts.unsampled_rows

    @property
    def unsampled_states(self) -> Mask:
        """Where `policy` holds a uniform placeholder, not an estimate."""
        return self.counts.unsampled_states

    @property
    def slack(self) -> Fraction:
        """`epsilon`, rounded up to a short decimal for exact arithmetic."""
        rounding = Context(prec=6, rounding=ROUND_CEILING)
        return Fraction(rounding.create_decimal_from_float(self.epsilon))

    def recovered_set(self, **options: Any) -> FeasibleSet:
        """The bounded rewards that make the estimated policy an equilibrium of the estimated game.

        The true expert has a gap of at most `epsilon` under each. True rewards can be missing.
        `options` are `prior` and `players`, as for `feasible_set`.
        """
        return self._set(0, options)

    def outer_set(self, **options: Any) -> FeasibleSet:
        """A set that holds every bounded reward that makes the true expert an equilibrium."""
        return self._set(self.slack, options)

    def _set(self, slack: Fraction | int, options: dict[str, Any]) -> FeasibleSet:
        from mairl.feasible import feasible_set

        if "unknown" in options:
            raise InputError(
                "unknown: a run has no reward; pass prior=mairl.priors.parameters(problem, names)"
            )
        return feasible_set(self.game, self.policy, bound=self.bound, slack=slack, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run as JSON, for `load_run` or `resume=`."""
        from mairl.sampling.storage import save_run

        save_run(self, path)

    def __repr__(self) -> str:
        samples = f"{self.samples:,} sample{'s' * (self.samples != 1)}"
        asked = "" if self.target is None else f" (asked for {self.target:.6g})"
        return (
            f"{self.method.capitalize()} sampling, {self.rule} rule: {samples}\n"
            f"  epsilon {float(self.slack):.6g}{asked}, with probability at least"
            f" 1 - {self.delta:.6g}, for rewards within {for_people(self.bound)}"
        )

"""The range of a linear function over the set, and why a range may say nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from verify.feasible import optima
from verify.feasible.optima import Optimum
from verify.feasible.records import Record
from verify.feasible.space import Block, Columns, Condition, rows_of, snapshot
from verify.feasible.system import System
from verify.lp import Limits, Solver
from verify.names import listed
from verify.numbers import Exact
from verify.rationals import Rationals

_MOST_SHOWN = 20
_MOST_EXAMINED = 50


@dataclass(frozen=True, eq=False, repr=False)
class Range:
    """Both ends are attained. An end is None where there is no bound, or if the set is `empty`."""

    low: Exact | None
    high: Exact | None
    empty: bool
    system: System
    target: Any

    @staticmethod
    def of(system: System, target: Any) -> Range:
        target = snapshot(target, "target")
        terms = system.padded(system.space.linear(target, "target"))
        if system.is_empty:
            return Range(None, None, True, system, target)
        low, high = (system.quickest.maximize(each).value for each in (-terms, terms))
        return Range(None if low is None else Exact(-low), high, False, system, target)

    @property
    def terms(self) -> Rationals:
        return self.system.space.linear(self.target, "target")

    @property
    def name(self) -> str:
        return self.system.space.formula(self.terms)

    # Proofs are found again on demand, since thousands of them would fill the memory.
    @cached_property
    def lowest(self) -> Optimum:
        return optima.extreme(self.system, self.terms, -1)

    @cached_property
    def highest(self) -> Optimum:
        return optima.extreme(self.system, self.terms, 1)

    @property
    def certificate(self) -> Record:
        return Ranges(self.system, {0: self}).certificate

    @property
    def advice(self) -> str:
        return Ranges(self.system, {0: self}).advice

    def __iter__(self) -> Iterator[Exact | None]:
        return iter((self.low, self.high))

    def __getitem__(self, end: int) -> Exact | None:
        return (self.low, self.high)[end]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Range | tuple | list):
            return NotImplemented
        return tuple(self) == tuple(other) and self.empty == getattr(other, "empty", False)

    def __repr__(self) -> str:
        low, high = (None if end is None else self.system.shown(end) for end in self)
        if self.empty:
            return f"{self.name} has no value, as the set is empty"
        if low is None:
            return (
                f"{self.name} can be anything"
                if high is None
                else f"{self.name} <= {high}, with no lower end"
            )
        if high is None:
            return f"{self.name} >= {low}, with no upper end"
        return (
            f"{self.name} = {low}" if self.low == self.high else f"{low} <= {self.name} <= {high}"
        )


class Ranges(Mapping[Any, Range]):
    """The range of each target on its own. Together they bound the set, but need not fill it."""

    def __init__(self, system: System, ranges: dict[Any, Range]) -> None:
        self._system, self._ranges = system, ranges

    def __getitem__(self, key: Any) -> Range:
        return self._ranges[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._ranges)

    def __len__(self) -> int:
        return len(self._ranges)

    @property
    def empty(self) -> bool:
        return self._system.is_empty

    @cached_property
    def certificate(self) -> Record:
        """One certificate for both ends of every range."""
        ends = [end for own in self.values() for end in (own.lowest, own.highest)]
        if self.empty or not ends:
            ends = [optima.any_member(self._system)]
        return optima.certificate(self._system, [end.claim() for end in ends])

    @cached_property
    def advice(self) -> str:
        """Why the play narrows some of these ranges not at all, and what would. Else ""."""
        if self.empty:
            return ""
        system = self._system
        without_play = Solver(replace(system, incentives=()).program, time_limit=system.time_limit)
        trivial = []
        for own in list(self.values())[:_MOST_EXAMINED]:
            terms = system.padded(own.terms)
            widest = (without_play.minimize(terms).value, without_play.maximize(terms).value)
            if own == widest and (own.low is None or own.low != own.high):
                trivial.append(own)
        if not trivial:
            return ""
        names = listed([own.name for own in trivial], most=4)
        return f"The play does not narrow {names}. {_cause(system, trivial)}"

    def __repr__(self) -> str:
        if self.empty:
            return "The set is empty, so nothing has a range; conflict() says why."
        lines = [repr(own) for own in list(self.values())[:_MOST_SHOWN]]
        lines += [f"... and {len(self) - len(lines):,} more"] * (len(self) > len(lines))
        return "\n".join([*lines, self.advice]).rstrip()


def _cause(system: System, trivial: list[Range]) -> str:
    defining = np.flatnonzero(system.background)
    used = np.isin(np.arange(system.space.end), system.program.take(defining).matrix.indices)
    if system.space.parameters and not any(used[own.terms.signs != 0].any() for own in trivial):
        return (
            "The reward does not depend on it, or does only through a parameter that is itself"
            " unknown."
        )
    if _admits_constants(system):
        if any(rows.expert.game.terminal.any() for rows in system.incentives):
            return (  # where play can end, a constant is a reason to hurry or to linger
                "A reward of 0 makes every policy an equilibrium, and scaling changes no incentive."
                " To narrow the ranges, fix some rewards that are not 0, or add a prior."
            )
        return (
            "A constant reward makes every policy an equilibrium, and adding a constant or scaling"
            " changes no incentive. To narrow the ranges, fix two rewards that differ, add a prior,"
            " or ask about differences between rewards."
        )
    if all(_is_untested(system, own) for own in trivial):
        return (
            "No single player's deviation from this policy changes what is earned there. Play by"
            " another expert, or in another environment, would narrow it."
        )
    return (
        "Other unknowns can make up for any value. To narrow it, fix or bound some of them, ask"
        " about a difference, or add play from another environment."
    )


def _admits_constants(system: System) -> bool:
    """Whether the priors let each player's reward be one constant."""
    space, columns = system.space, Columns(system.n_columns)
    levels = columns.take(space.shape[0]).repeat(len(space.live) // space.shape[0])
    rows = np.arange(len(space.live))
    matrix = rows_of(len(rows), (rows, space.first + space.live, 1), (rows, levels, -1))
    flat = Block(matrix, Limits.equal_to(Rationals.zeros(len(rows))), _describe_constant)
    return optima.any_member(system.extended([flat], columns)).status == "optimal"


def _describe_constant(row: int) -> Condition:
    return Condition("constant", "the reward is constant")


def _is_untested(system: System, own: Range) -> bool:
    """Whether moving the target's own unknowns, and no others, can leave every advantage alone."""
    space, program = system.space, system.program
    unknowns = np.arange(len(space.parameters)) if space.parameters else np.arange(space.end)
    rows = np.flatnonzero(system.background & program.row_limits.fixed)
    moved = Solver(
        program.take(rows).homogeneous().fixing(unknowns, own.terms[unknowns])
    ).find_point()
    if moved.status == "infeasible" or not own.terms.signs[unknowns].any():
        return False
    advantages = (rows.advantages.matrix for rows in system.incentives)
    return not any((matrix @ moved.point).signs.any() for matrix in advantages)

"""All the linear conditions of a feasible set, and the solver that works on them.

The rows are those that the certificate checker derives, in its order. Two changes are made for
the solver's sake and undone in its answers. Where the advantages of a support must all be 0, they
become equations and replace the value row, which leaves each reward entry in one row only. And for
a discount near 1, V is written u/(1-γ) + w, since floats cannot tell I - γP from singular.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from verify import integers
from verify.arguments import at_least_zero
from verify.errors import InputError
from verify.feasible.experts import Expert, Incentives
from verify.feasible.priors import Prior
from verify.feasible.records import Record
from verify.feasible.reduced import Reduced
from verify.feasible.space import Block, Columns, Condition, Space, rows_of
from verify.integers import Integers, Mask
from verify.layout import Layout
from verify.lp import Limit, Limits, LinearProgram, Solution, Solver
from verify.lp.matrices import (
    combine_rows,
    components,
    product,
    quotient,
    scatter,
    selection,
    stack,
)
from verify.names import listed
from verify.numbers import for_people, to_decimal
from verify.rationals import Rationals
from verify.sparse import SparseRows

_PATIENT = Fraction(9999, 10000)


@dataclass(frozen=True, eq=False)
class Scope:
    """One reward table, and what is known of it. The scopes of a set share only parameters."""

    experts: tuple[Expert, ...]
    priors: tuple[Prior, ...]

    @property
    def is_parametric(self) -> bool:
        """Whether the parameters settle the reward."""
        return any(prior.defines_reward for prior in self.priors)

    def space(self, parameters: tuple[str, ...], first: int) -> Space:
        games = [expert.game for expert in self.experts]
        for game in games[1:]:
            require_same_layout(games[0], game)
        playable = reduce(np.logical_or, (game.playable for game in games))
        return Space(games[0], playable, parameters, first)

    def record(self, space: Space) -> Record:
        return {
            "experts": [expert.record() for expert in self.experts],
            "priors": [record for prior in self.priors for record in prior.records(space)],
        }


def read_seconds(given: Any) -> float | None:
    """A user's time limit. None, infinity and anything over 30 years are no limit."""
    if given is None or (isinstance(given, float) and given == math.inf):
        return None
    seconds = at_least_zero(given, "time_limit")
    return float(seconds) if seconds < 10**9 else None


def require_same_layout(one: Layout, other: Layout) -> None:
    """Rewards are compared by position, so the positions must mean the same."""
    if one.shape != other.shape:
        raise InputError(
            f"the games differ in shape (states, then actions): {one.shape} and {other.shape}"
        )
    pairs = [("players", one.players, other.players), ("states", one.states, other.states)]
    pairs += [("actions", mine, theirs) for mine, theirs in zip(one.actions, other.actions)]
    for what, mine, theirs in pairs:
        if any(name in theirs.positions and theirs[k] != name for k, name in enumerate(mine)):
            raise InputError(
                f"the games list their {what} in different orders:"
                f" {listed(mine)} and {listed(theirs)}"
            )


@dataclass(frozen=True, eq=False)
class System:
    """Each player's value and advantage rows, and then the other blocks."""

    scopes: tuple[Scope, ...]
    spaces: tuple[Space, ...]
    incentives: tuple[Incentives, ...]
    others: tuple[Block, ...]
    n_columns: int
    time_limit: float | None = None

    @staticmethod
    def of(scopes: Sequence[Scope], time_limit: float | None = None) -> System:
        names = tuple(dict.fromkeys(n for s in scopes for prior in s.priors for n in prior.names))
        spaces: list[Space] = []
        for scope in scopes:
            spaces.append(scope.space(names, spaces[-1].end if spaces else len(names)))
        columns = Columns(spaces[-1].end)
        seen = [(e, space) for scope, space in zip(scopes, spaces) for e in scope.experts]
        incentives = [
            rows
            for number, (expert, space) in enumerate(seen)
            for rows in expert.incentives(space, columns, number if len(seen) > 1 else None)
        ]
        others: list[Block] = []
        for scope, space in zip(scopes, spaces):
            others.append(_unplayable(space))
            others += [block for prior in scope.priors for block in prior.blocks(space, columns)]
        return System(
            tuple(scopes),
            tuple(spaces),
            tuple(incentives),
            tuple(others),
            columns.count,
            time_limit,
        )

    def given(self, *priors: Prior) -> System:
        """The system of the same scopes, with more priors on the first."""
        first, *others = self.scopes
        return System.of([replace(first, priors=first.priors + priors), *others], self.time_limit)

    def extended(self, blocks: Sequence[Block], columns: Columns) -> System:
        return replace(self, others=(*self.others, *blocks), n_columns=columns.count)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_solver", "reduced")
        }

    # The rows

    @property
    def space(self) -> Space:
        return self.spaces[0]

    @cached_property
    def blocks(self) -> list[Block]:
        own = [block for rows in self.incentives for block in (rows.values, rows.advantages)]
        return own + list(self.others)

    @cached_property
    def starts(self) -> Integers:
        """The first row of each block, and the number of rows."""
        return integers.offsets(np.array([len(block) for block in self.blocks]))

    def by_row(self, flags: Sequence[bool]) -> Mask:
        return integers.spread(np.array(flags, dtype=bool), self.starts)

    @cached_property
    def background(self) -> Mask:
        return self.by_row([block.background for block in self.blocks])

    @property
    def is_play(self) -> Mask:
        """The value rows and the advantage rows."""
        return np.arange(self.starts[-1]) < self.starts[2 * len(self.incentives)]

    @cached_property
    def program(self) -> LinearProgram:
        return LinearProgram(
            stack([block.matrix for block in self.blocks], self.n_columns),
            Limits.concatenate([block.limits for block in self.blocks]),
            Limits.none(self.n_columns),
            self.by_row([block.definitions for block in self.blocks]),
        )

    def locate(self, row: int | np.integer) -> tuple[int, int]:
        """A row's block, and its place in that block."""
        block = int(self.starts.searchsorted(row, side="right")) - 1
        return block, int(row - self.starts[block])

    def condition(self, row: int | np.integer) -> Condition:
        block, place = self.locate(row)
        return self.blocks[block].describe(place)

    def padded(self, coefficients: Rationals) -> Rationals:
        missing = self.n_columns - len(coefficients)
        return Rationals.concatenate([coefficients, Rationals.zeros(missing)])

    @property
    def is_exact(self) -> bool:
        return all(expert.is_exact for scope in self.scopes for expert in scope.experts)

    def shown(self, number: Fraction) -> str:
        """An answer for people. Where it rests on rounded logarithms, its fraction is noise."""
        return for_people(number) if self.is_exact else to_decimal(number, 12)

    @property
    def has_helpers(self) -> bool:
        """Whether a norm has added columns that the reward does not settle."""
        return bool(self.n_columns > self.incentives[-1].value_columns[-1] + 1)

    @cached_property
    def has_origin(self) -> bool:
        """Whether 0 is a member, as it is unless a prior says otherwise."""
        limits = self.program.row_limits
        return not limits.excess(Rationals.zeros(len(limits))).signs.any()

    @cached_property
    def is_empty(self) -> bool:
        nothing = Rationals.zeros(self.n_columns)
        return not self.has_origin and self.maximize(nothing).status == "infeasible"

    def require_members(self, question: str) -> None:
        if self.is_empty:
            raise InputError(f"{question}: the set is empty; conflict() says why")

    def record(self) -> Record:
        return {
            "parameters": list(self.space.parameters),
            "scopes": [scope.record(space) for scope, space in zip(self.scopes, self.spaces)],
        }

    # Solving

    def maximize(self, objective: Rationals) -> Solution:
        """The solver's answer, to be read with `vector` and `multipliers`."""
        change = self._change_of_variables
        return self._solver.maximize(
            objective if change is None else combine_rows(objective, change)
        )

    def vector(self, solved: Rationals) -> Rationals:
        """A solution's point or ray, in this system's columns."""
        change = self._change_of_variables
        return solved if change is None else change @ solved

    def multipliers(self, duals: Rationals) -> Rationals:
        """The duals of the leveled rows, on this system's own."""
        parts = []
        for rows, first, middle in zip(self.incentives, self.starts[::2], self.starts[1::2]):
            level = np.flatnonzero(rows.level)
            if len(level):
                # Move enough onto the value row to leave no negative multiplier on the support.
                states, starts = np.unique(rows.states[level], return_index=True)
                indptr, own = np.append(starts, len(level)), duals[middle + level]
                ratios = quotient(own, rows.chances[level])
                tops, divisors = ratios.over_segments(indptr)
                least = Rationals(np.minimum.reduceat(tops, starts), ratios.denominator, divisors)
                moved = least[integers.spread(np.arange(len(states)), indptr)] * rows.chances[level]
                parts += [(first + states, least), (middle + level, own - moved)]
        return scatter(len(duals), (np.arange(len(duals)), duals), *parts)

    @cached_property
    def reduced(self) -> Reduced | None:
        """The same set over its parameters alone, if they settle it."""
        return Reduced(self) if all(scope.is_parametric for scope in self.scopes) else None

    @property
    def quickest(self) -> System | Reduced:
        """What to optimise over when the set has members and no proof is needed."""
        return self.reduced if self.reduced and self.reduced.is_small else self

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.solvers_program, time_limit=self.time_limit)

    @property
    def solvers_program(self) -> LinearProgram:
        return self.conditioned(self.leveled)

    @cached_property
    def leveled(self) -> LinearProgram:
        """The same set, with equations for the advantages that must be 0."""
        program, limits = self.program, self.program.row_limits
        has_lower, has_upper = limits.lower.finite.copy(), limits.upper.finite.copy()
        for rows, first, middle in zip(self.incentives, self.starts[::2], self.starts[1::2]):
            level = np.flatnonzero(rows.level)
            has_lower[middle + level] = True
            has_lower[first + rows.states[level]] = has_upper[first + rows.states[level]] = False
        lower = Limit(limits.lower.values.where(limits.lower.finite), has_lower)
        return replace(program, row_limits=Limits(lower, Limit(limits.upper.values, has_upper)))

    def conditioned(self, program: LinearProgram) -> LinearProgram:
        change = self._change_of_variables
        return (
            program if change is None else replace(program, matrix=product(program.matrix, change))
        )

    @cached_property
    def _change_of_variables(self) -> SparseRows | None:
        """In each connected part of a patient game, u takes the column of the first state's w."""
        terms: list[Any] = []
        kept = np.ones(self.n_columns, dtype=bool)
        for rows in self.incentives:
            game, columns = rows.expert.game, rows.value_columns
            if game.discount > _PATIENT:
                matrix = stack([rows.values.matrix, rows.advantages.matrix], self.n_columns)
                links = (matrix.indices >= columns[0]) & (matrix.indices <= columns[-1])
                shape = (matrix.shape[0], game.n_states)
                roots = components(
                    matrix.row_of_entry[links], matrix.indices[links] - columns[0], shape
                )
                roots = columns[roots[: game.n_states]]
                kept[roots] = False
                horizon = Rationals(np.ones(len(columns), dtype=np.int64)) / (1 - game.discount)
                terms.append((columns, roots, horizon))
        if not terms:
            return None
        same = np.flatnonzero(kept)
        return replace(rows_of(self.n_columns, (same, same, 1), *terms), n_columns=self.n_columns)


def _unplayable(space: Space) -> Block:
    entries = np.flatnonzero(~np.broadcast_to(space.playable, space.shape))
    return Block(
        selection(space.first + entries, space.end),
        Limits.equal_to(Rationals.zeros(len(entries))),
        partial(_describe_unplayable, space, entries),
        background=True,
    )


def _describe_unplayable(space: Space, entries: Integers, row: int) -> Condition:
    return Condition("unplayable", f"{space.name(entries[row])} cannot be played, so it is 0")

"""A basis, and the exact primal and dual solutions that it stands for.

A basis puts each variable of the standard form at its lower limit, at its upper limit or (if it
has neither) at zero, except for one *basic* variable per row, which the equations then determine.
It is optimal when the basic variables keep their limits and no other variable would gain by
moving off its place.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from verify.integers import product
from verify.lp.square import solve_square
from verify.lp.standard import Integers, Mask, Scaled, Standard, Triplets, zeros

Status = Literal["optimal", "infeasible", "unbounded"]
Places = NDArray[np.int8]

LOWER, BASIC, UPPER, ZERO = range(4)  # as HiGHS numbers them


@dataclass(frozen=True)
class Outcome:
    """A proven answer for a standard form. `duals` has one entry a row; `point` and `ray`, a z."""

    status: Status
    point: Scaled | None = None
    duals: Scaled | None = None
    ray: Scaled | None = None


class Basis:
    """The places of all variables. Solving with a singular basis raises ZeroDivisionError."""

    def __init__(self, program: Standard, places: Places) -> None:
        self.program = program
        self.basic: Mask = places == BASIC
        # A proposal may name a limit that does not exist, so each place is made a real one.
        upper = program.has_upper & ((places == UPPER) | ~program.has_lower)
        resting = np.where(upper, UPPER, np.where(program.has_lower, LOWER, ZERO))
        self.places: Places = np.where(self.basic, BASIC, resting).astype(np.int8)
        if self.basic.sum() != program.n_rows:
            raise ZeroDivisionError("a basis needs one basic variable for each row")

    @classmethod
    def of_rows(cls, program: Standard) -> Basis:
        """The basis of all row activities, which is never singular."""
        counts = [program.n_columns, program.n_rows]
        return cls(program, np.repeat(np.array([LOWER, BASIC], dtype=np.int8), counts))

    @cached_property
    def _square(self) -> Triplets:
        n = self.program.n_columns
        return self.program.matrix.part(~self.basic[n:], self.basic[:n])

    def complete(self, resting: Integers) -> Scaled:
        """The z that meets the equations and agrees with `resting`, which is 0 where basic."""
        n, matrix = self.program.n_columns, self.program.matrix
        activity = matrix @ resting[:n]
        solved = solve_square(self._square, (resting[n:] - activity)[~self.basic[n:]])
        moved = zeros(n)
        moved[self.basic[:n]] = solved.numerators
        z = resting * solved.denominator
        z[:n][self.basic[:n]] = solved.numerators
        loose = self.basic[n:]
        rest = matrix.part(loose, np.ones(n, dtype=bool)) @ moved
        z[n:][loose] = product(activity[loose], solved.denominator) + rest
        return Scaled(z, solved.denominator)

    @cached_property
    def point(self) -> Scaled:
        at_upper = np.where(self.places == UPPER, self.program.upper, 0)
        return self.complete(np.where(self.places == LOWER, self.program.lower, at_upper))

    @cached_property
    def excess(self) -> Integers:
        """How far each variable is over (+) or under (-) its limits, times the denominator."""
        program, basic = self.program, self.basic
        z, denominator = self.point.numerators[basic], self.point.denominator
        over = np.maximum(z - product(program.upper[basic], denominator), 0)
        under = np.minimum(z - product(program.lower[basic], denominator), 0)
        excess = zeros(len(basic))
        excess[basic] = np.where(program.has_upper[basic], over, 0) + np.where(
            program.has_lower[basic], under, 0
        )
        return excess

    @property
    def is_feasible(self) -> bool:
        return not self.excess.any()

    def prices(self, cost: Integers) -> tuple[Scaled, Integers]:
        """The duals y, and over the same denominator the reduced costs, cost - (A'y, -y)."""
        n, transposed = self.program.n_columns, self.program.matrix.transposed
        duals = np.where(self.basic[n:], -cost[n:], 0)
        right = (cost[:n] - transposed @ duals)[self.basic[:n]]
        square = self._square
        # Rows of unlike sizes would give duals of unlike sizes, which floats cannot solve for.
        shifts = self.program.evening_shifts[~self.basic[n:]]
        shifts -= min(shifts, default=0)
        even = replace(square, values=square.values << shifts[square.rows])
        solved = solve_square(even.transposed, right)
        duals *= solved.denominator
        duals[~self.basic[n:]] = solved.numerators << shifts
        reduced = cost * solved.denominator
        resting = ~self.basic[:n]
        reduced[:n][resting] -= transposed.part(resting, np.ones(len(duals), dtype=bool)) @ duals
        reduced[:n][~resting] = 0
        reduced[n:] += duals
        return Scaled(duals, solved.denominator), reduced

    def improving(self, reduced: Integers) -> Mask:
        """The variables that would raise the objective by leaving their place."""
        up, down = (reduced > 0) & (self.places != UPPER), (reduced < 0) & (self.places != LOWER)
        mask: Mask = (up | down) & ~self.program.fixed
        return mask

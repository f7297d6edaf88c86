"""The dimension of the set, and the directions that no play in its games can reveal.

Both are null spaces over the parameters and the reward. The first is that of the conditions that
every member meets with equality. The second is that of all advantages and of the priors' equations:
moving along it changes no condition, so it holds potential shaping, among others.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from verify.errors import TooLarge
from verify.feasible.cones import primitive
from verify.feasible.optima import Member, sum_of
from verify.feasible.space import rows_of
from verify.feasible.system import System
from verify.integers import Integers, Mask
from verify.lp import Limit, Limits, LinearProgram, Solver
from verify.lp.presolve import presolve, restore
from verify.lp.rank import as_equations, nullity
from verify.lp.solver import integer_rows
from verify.lp.square import to_flint_matrix
from verify.rationals import Rationals
from verify.sparse import SparseRows

_MOST_BASIS_ENTRIES = 500_000


def _without_averages(system: System, rows: Mask) -> Mask:
    """The same equations, less the value rows that the others imply."""
    kept = rows.copy()
    for own, first, middle in zip(system.incentives, system.starts[::2], system.starts[1::2]):
        kept[first + own.states[own.averaging(rows[middle:][: len(own.states)])]] = False
    return kept


def _dimension(system: System, rows: Mask) -> int:
    """Of the rows' null space, leaving out what moves only the helper columns."""
    program, rows = system.program, _without_averages(system, rows)
    unseen = system.has_helpers and nullity(as_equations(program, rows, system.spaces[-1].end))
    return nullity(as_equations(program, rows)) - unseen


def dimension(system: System) -> int:
    """Of a set that is not empty."""
    return _dimension(system, _always_tight(system))


def _always_tight(system: System) -> Mask:
    """Only rows that one member touches can be. Look for a direction that leaves them.

    Give each of them room t <= 1, and maximise the total room. Scaling a direction up gives room 1
    to every row that can have any.
    """
    program, n = system.solvers_program, system.n_columns
    member = Rationals.zeros(n)
    if not system.has_origin:
        member = system.maximize(member).point
    low, high = program.row_limits.touched(program.matrix @ member)
    tight, rows = low & high, _entangled(program.matrix, low | high)
    side = high[rows].astype(np.int64) - low[rows]
    loose, own = np.flatnonzero(side), program.matrix.take(rows)
    if len(loose):
        rooms, zero = n + np.arange(len(loose)), Rationals.zeros(len(rows))
        directions = LinearProgram(
            rows_of(
                len(rows),
                (own.row_of_entry, own.indices, own.data),
                (loose, rooms, Rationals(side[loose])),
            ),
            Limits(Limit(zero, low[rows]), Limit(zero, high[rows])),
            Limits.concatenate([Limits.none(n), Limits.of(0, 1, rooms.shape, "room")]),
            program.definitions[rows],
        )
        best = Solver(directions, time_limit=system.time_limit).maximize(sum_of(rooms))
        tight[rows[loose[best.point[rooms].signs == 0]]] = True
    return tight


def _entangled(matrix: SparseRows, rows: Mask) -> Integers:
    """These rows, less those that a variable of their own can set to any value."""
    rows, owners = rows.copy(), matrix.row_of_entry
    while True:
        live = np.flatnonzero(rows[owners])
        alone = live[np.bincount(matrix.indices[live])[matrix.indices[live]] == 1]
        if not len(alone):
            return np.flatnonzero(rows)
        rows[owners[alone]] = False


@dataclass(frozen=True, eq=False)
class Unidentifiable:
    """The changes of reward that keep the priors' equations and alter no advantage."""

    dimension: int
    system: System = field(repr=False)
    rows: Mask = field(repr=False)

    @cached_property
    def basis(self) -> tuple[Member, ...]:
        """Independent directions that span them."""
        system, end = self.system, self.system.spaces[-1].end
        if self.dimension * end > _MOST_BASIS_ENTRIES:
            raise TooLarge(f"a basis would hold {self.dimension:,} rewards of {end:,} entries")
        reduced, steps = presolve(as_equations(system.program, self.rows))
        kernel, count = to_flint_matrix(integer_rows(reduced)[0]).nullspace()
        vectors = (primitive(map(int, column)) for column in kernel.transpose().tolist()[:count])
        moves = (restore(steps, Rationals.of(vector), is_point=False) for vector in vectors)
        return tuple(Member(*system.space.read(move)) for move in moves if move.signs[:end].any())


def unidentifiable(system: System) -> Unidentifiable:
    limits = system.program.row_limits
    rows = np.where(system.is_play, limits.upper.finite, limits.fixed)
    rows &= ~system.by_row([len(b) > 0 and b.describe(0).kind == "norm" for b in system.blocks])
    return Unidentifiable(_dimension(system, rows), system, rows)

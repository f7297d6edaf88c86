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
from verify.feasible.optima import Member
from verify.feasible.system import System
from verify.integers import Mask
from verify.lp import Limit, Limits, LinearProgram, Solver
from verify.lp.matrices import from_triplets, ones, scatter
from verify.lp.presolve import presolve, restore
from verify.lp.solver import integer_rows
from verify.lp.square import peel, to_flint_matrix
from verify.rationals import Rationals

_MOST_DENSE_ENTRIES = 20_000_000
_MOST_BASIS_ENTRIES = 500_000


def _equations(program: LinearProgram, rows: Mask, zeros: int = 0) -> LinearProgram:
    """These rows as equations that are 0, with the first `zeros` columns held at 0 as well."""
    matrix = program.matrix.take(np.flatnonzero(rows))
    limits = Limits.equal_to(Rationals.zeros(matrix.shape[0]))
    equations = LinearProgram(
        matrix, limits, Limits.none(matrix.n_columns), program.definitions[rows]
    )
    return equations.fixing(np.arange(zeros), Rationals.zeros(zeros))


def _nullity(equations: LinearProgram) -> int:
    matrix = integer_rows(presolve(equations)[0])[0]
    before, rows, columns, after = peel(matrix)
    used = np.bincount(matrix.columns[rows[matrix.rows]], minlength=len(columns)) > 0
    core = matrix.part(rows, columns & used)
    if core.shape[0] * core.shape[1] > _MOST_DENSE_ENTRIES:
        raise TooLarge(f"the dimension needs the rank of {core.shape[0]:,} linked equations")
    rank = sum(map(len, before + after)) + (to_flint_matrix(core).rank() if len(core.rows) else 0)
    return int(matrix.shape[1] - rank)


def _dimension(system: System, rows: Mask) -> int:
    """Of the rows' null space, leaving out what moves only the helper columns."""
    program = system.program
    return _nullity(_equations(program, rows)) - _nullity(
        _equations(program, rows, system.spaces[-1].end)
    )


def dimension(system: System) -> int:
    """Of a set that is not empty."""
    return _dimension(system, _always_tight(system))


def _always_tight(system: System) -> Mask:
    """Scale the limits by λ >= 1, give each inequality room t <= 1, and maximise the total room.

    Scaling up a point deep inside gives room 1 to every inequality that can have any.
    """
    program, n = system.conditioned(system.program), system.n_columns
    limits, tight = program.row_limits, program.row_limits.fixed.copy()
    for rows, start in zip(system.incentives, system.starts[1::2]):
        tight[start + np.flatnonzero(rows.level)] = True
    groups = [tight, limits.upper.finite & ~tight, limits.lower.finite & ~tight]
    sources = np.concatenate([np.flatnonzero(group) for group in groups])
    side = np.repeat([0, 1, -1], [group.sum() for group in groups])
    loose, own = np.flatnonzero(side), program.matrix.take(sources)
    ends = limits.upper.values[sources].where(side >= 0) + limits.lower.values[sources].where(
        side < 0
    )
    rooms, zero = n + 1 + np.arange(len(loose)), Rationals.zeros(len(sources))
    scaled = LinearProgram(
        from_triplets(  # λ is column 0, which keeps the last variable of each definition last
            np.concatenate([own.row_of_entry, np.arange(len(sources)), loose]),
            np.concatenate([own.indices + 1, np.zeros_like(sources), rooms]),
            Rationals.concatenate([own.data, -ends, Rationals(side[loose])]),
            (len(sources), n + 1 + len(loose)),
        ),
        Limits(Limit(zero, side <= 0), Limit(zero, side >= 0)),
        Limits.concatenate(
            [
                Limits.of(1, None, (1,), "scale"),
                Limits.none(n),
                Limits.of(0, 1, rooms.shape, "room"),
            ]
        ),
        program.definitions[sources],
    )
    total = scatter(scaled.shape[1], (rooms, ones(len(rooms))))
    best = Solver(scaled, time_limit=system.time_limit).maximize(total)
    tight[sources[loose[best.point[rooms].signs == 0]]] = True
    return tight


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
        reduced, steps = presolve(_equations(system.program, self.rows))
        kernel, count = to_flint_matrix(integer_rows(reduced)[0]).nullspace()
        vectors = (primitive(map(int, column)) for column in kernel.transpose().tolist()[:count])
        moves = (restore(steps, Rationals.of(vector), is_point=False) for vector in vectors)
        return tuple(Member(*system.space.read(move)) for move in moves if move.signs[:end].any())


def unidentifiable(system: System) -> Unidentifiable:
    program = system.program
    limits, is_play = (
        program.row_limits,
        np.arange(program.shape[0]) < system.starts[2 * len(system.incentives)],
    )
    rows = np.where(is_play, limits.upper.finite, limits.fixed)
    rows &= ~system.by_row([len(b) > 0 and b.describe(0).kind == "norm" for b in system.blocks])
    return Unidentifiable(_dimension(system, rows), system, rows)

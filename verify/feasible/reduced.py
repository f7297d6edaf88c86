"""A set whose parameters θ settle the reward, as a small LP over θ alone.

R is affine in θ, so V is too, and one linear solve for each player serves every later question.
A column held at 1 carries the constants. This LP gives values and points, but no multipliers for a
certificate: those come from the full system, when they are asked for.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from verify import linear
from verify.feasible.space import Block, rows_of
from verify.lp import Limit, Limits, LinearProgram, Solution, Solver
from verify.lp.matrices import column_range, combine_rows, keep_entries, product, stack, with_column
from verify.rationals import Rationals
from verify.sparse import SparseRows

if TYPE_CHECKING:
    from verify.feasible.system import System

_MOST_COLUMNS = 32  # parameters and the helpers of their norms; past this the rows are too dense


class Reduced:
    """Its columns are the parameters, the norms' helpers, and last the constant 1."""

    def __init__(self, system: System) -> None:
        self._system, count = system, len(system.space.parameters)
        helpers = np.arange(system.incentives[-1].value_columns[-1] + 1, system.n_columns)
        self._kept = np.append(np.arange(count), helpers)

    @property
    def is_small(self) -> bool:
        return len(self._kept) <= _MOST_COLUMNS

    def maximize(self, objective: Rationals) -> Solution:
        """For an objective that has no V in it. The answer is to be read with `vector`."""
        return self._solver.maximize(combine_rows(objective, self._lift))

    def vector(self, solved: Rationals) -> Rationals:
        """A point or a ray in the system's columns, with V left at 0."""
        return self._lift @ solved

    def at(self, parameters: Rationals, *, is_point: bool) -> Rationals:
        """As `vector`, from the parameters alone."""
        rest = np.zeros(self._lift.n_columns - len(parameters), dtype=np.int64)
        rest[-1] = is_point
        return self.vector(Rationals.concatenate([parameters, Rationals(rest)]))

    @cached_property
    def _lift(self) -> SparseRows:
        system, one = self._system, len(self._kept)
        terms: list[Any] = [(self._kept, np.arange(one), 1)]
        is_settled = np.zeros(system.n_columns, dtype=bool)
        for block in (each for each in system.others if each.definitions and each.background):
            matrix = block.matrix  # a row is R - Σ θ feature = offset
            entries = matrix.indices[matrix.indptr[1:] - 1]
            if not is_settled[entries].any():
                is_settled[entries] = True
                own = keep_entries(matrix, matrix.indices < len(system.space.parameters))
                terms.append((entries[own.row_of_entry], own.indices, -own.data))
                terms.append((entries, np.full(len(entries), one), block.limits.upper.values))
        return stack([rows_of(system.n_columns, *terms)], one + 1)

    @cached_property
    def advantages(self) -> list[Block]:
        """For each player of each expert, its advantage rows in terms of the parameters alone."""
        found, count = [], len(self._system.space.parameters)
        for rows in self._system.incentives:
            values, block = rows.values.matrix, rows.advantages
            on_v = int(rows.value_columns[0]), len(rows.value_columns)
            now, gains = (product(each, self._lift).dense() for each in (values, block.matrix))
            minus_v = linear.solve(column_range(values, *on_v), now)
            table = gains - column_range(block.matrix, *on_v) @ minus_v
            matrix = SparseRows.from_dense(table[:, :count])
            found.append(replace(block, matrix=matrix, limits=block.limits - table[:, -1]))
        return found

    @cached_property
    def _solver(self) -> Solver:
        system, one = self._system, len(self._kept)
        parts = [(stack([block.matrix], one + 1), block) for block in self.advantages]
        parts += [(product(block.matrix, self._lift), block) for block in system.others]
        matrix = stack([side for part in parts for side in _at_most_zero(*part)], one + 1)
        m = matrix.shape[0]
        program = LinearProgram(
            matrix,
            Limits(Limit.none(m), Limit.at(Rationals.zeros(m))),
            Limits.concatenate([Limits.none(one), Limits.of(1, 1, (1,), "one")]),
            np.zeros(m, dtype=bool),
        )
        # Presolving would put the rows' long denominators together.
        return Solver(program, time_limit=system.time_limit, simplify=False)


def _at_most_zero(matrix: SparseRows, block: Block) -> list[SparseRows]:
    """The block's conditions on these rows, as whole rows that must be at most 0."""
    found = []
    for sign, side in ((1, block.limits.upper), (-1, block.limits.lower)):
        rows = np.flatnonzero(side.finite)
        moved = with_column(matrix.take(rows), matrix.n_columns - 1, -side.values[rows])
        moved = moved.take(np.flatnonzero(np.diff(moved.indptr)))
        whole = Rationals(moved.data.over_segments(moved.indptr)[0]) * sign
        found.append(SparseRows(moved.indptr, moved.indices, whole, moved.n_columns))
    return found
